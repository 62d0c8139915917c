//! From the sorted events of a key to its rows, for both SCD types.
//!
//! With `E` for the events of one key, in order of their sequence:
//!
//! ```text
//! live(E) = the last arrival for each sequence, if that is above the latest truncate's;
//!           in type 1 without IGNORE NULL UPDATES, only the last of those
//!
//! rows(E) = a row for each run of upserts e₁ … eₙ that agree on the tracked columns, with
//!               the payload of eₙ
//!               __START_AT = the sequence of e₁
//!               __END_AT   = the sequence of the event after eₙ, or NULL;
//!           in type 1, only the row that no event ends
//! ```
//!
//! For example, in type 2 with the city tracked and the phone not:
//!
//! ```text
//! events                            rows
//! 1  upsert  Oslo  111     ┐
//! 2  upsert  Oslo  222     ┘        Oslo  222  from 1 to 4
//! 4  upsert  Rome  222              Rome  222  from 4 to 7
//! 7  delete
//! 9  upsert  Rome  333              Rome  333  from 9
//! ```

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, DynComparator, RecordBatch, StructArray, UInt32Array, make_comparator,
};
use datafusion::arrow::compute::{SortOptions, concat_batches, take_record_batch};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::Rows;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::nested::{self, pick};
use lakeloom_sql::kernels::text::to_text;
use lakeloom_sql::name::same;
use lakeloom_sql::syntax::ast::{Cdc, ColumnSet};
use lakeloom_sql::types;

use super::EventColumns;
use super::difference::Difference;
use crate::pipeline::graph::cdc::{END_AT, Operation, START_AT};
use crate::storage::table::{ColumnMeta, Metadata};

/// The fold of all touched keys. It takes events sorted by key, sequence and arrival, a batch at a
/// time.
pub(super) struct Fold<'a> {
    columns: &'a EventColumns,
    cdc: &'a Cdc,
    target: &'a Metadata,
    /// The latest truncate, as one event.
    truncate: Option<RecordBatch>,
    /// The events of the last key so far, which may go on in the next batch.
    pending: Vec<RecordBatch>,
    /// What changes in the target, for the keys that are complete.
    pub difference: Difference,
    /// How many events had the key and the sequence of an earlier one.
    pub ties: u64,
}

/// A row of the target, as positions among the live events.
struct Version {
    /// The upsert that starts it.
    first: usize,
    /// The upsert whose values it has.
    last: usize,
    /// The event that ends it.
    next: Option<usize>,
}

impl<'a> Fold<'a> {
    pub(super) fn new(
        columns: &'a EventColumns,
        cdc: &'a Cdc,
        target: &'a Metadata,
        truncate: Option<RecordBatch>,
    ) -> Self {
        Self {
            columns,
            cdc,
            target,
            truncate,
            pending: Vec::new(),
            difference: Difference::default(),
            ties: 0,
        }
    }

    /// Takes the next events. It folds the keys that are complete, and gives their events to store.
    pub(super) fn push(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let keys = self.keys_of(batch)?;
        let starts_key = |row: &usize| keys.row(*row) != keys.row(row - 1);
        let Some(start) = (1..batch.num_rows()).rfind(starts_key) else {
            self.pending.push(batch.clone());
            return Ok(RecordBatch::new_empty(self.columns.stored.schema()));
        };
        self.pending.push(batch.slice(0, start));
        let live = self.flush()?;
        self.pending
            .push(batch.slice(start, batch.num_rows() - start));
        Ok(live)
    }

    /// Folds the pending events `S + N`. It adds `rows(live(S + N)) − rows(S)` to the difference,
    /// for the keys that have news, and gives `live(S + N)` to be stored.
    pub(super) fn flush(&mut self) -> Result<RecordBatch> {
        let columns = self.columns;
        let events = concat_batches(&columns.with_arrival(), &std::mem::take(&mut self.pending))?;
        let keys = self.keys_of(&events)?;
        let sequences = comparable(&events, [columns.sequence_index()])?;
        let against_truncate = self.comparator_with_truncate(&events)?;
        let touches_all_keys = self.has_new_truncate();
        let is_new = |row: &usize| columns.is_new(&events, *row);

        let mut all_live = Vec::new();
        let mut before = Vec::new();
        let mut after = Vec::new();
        let positions = (0..events.num_rows()).collect_vec();
        for of_key in positions.chunk_by(|a, b| keys.row(*a) == keys.row(*b)) {
            let live = self.live(of_key, &sequences, against_truncate.as_ref());
            if touches_all_keys || of_key.iter().any(is_new) {
                before.extend(of_key.iter().filter(|row| !is_new(row)));
                after.extend(&live);
            }
            all_live.extend(live);
        }

        let old_rows = self.rows(&take(&events, before)?)?;
        let new_rows = self.rows(&take(&events, after)?)?;
        self.add_difference(&old_rows, &new_rows)?;
        columns.without_arrival(&take(&events, all_live)?)
    }

    /// The function `live`, on the positions of one key's events. It also counts the ties.
    fn live(
        &mut self,
        of_key: &[usize],
        sequences: &Rows,
        against_truncate: Option<&DynComparator>,
    ) -> Vec<usize> {
        let by_sequence = of_key.chunk_by(|a, b| sequences.row(*a) == sequences.row(*b));
        let mut live = by_sequence.filter_map(<[_]>::last).copied().collect_vec();
        self.ties += (of_key.len() - live.len()) as u64;
        if let Some(compare) = against_truncate {
            live.retain(|row| compare(*row, 0).is_gt());
        }
        // In plain type 1, no event can ever matter again once a later one is known.
        if !self.cdc.keeps_history && self.cdc.ignore_null_updates.is_none() {
            live.drain(..live.len().saturating_sub(1));
        }
        live
    }

    /// The function `rows`: the target's rows for these events, of which no two tie.
    fn rows(&self, events: &RecordBatch) -> Result<RecordBatch> {
        let keys = self.keys_of(events)?;
        let operations = self.columns.operations(events);
        let is_delete = |row: usize| operations.value(row) == Operation::Delete as i8;
        let next_of_key = |row: usize| {
            let next = row + 1;
            (next < events.num_rows() && keys.row(next) == keys.row(row)).then_some(next)
        };
        // An event starts afresh if its key has no row just before it.
        let starts_afresh = (0..events.num_rows())
            .map(|row| row == 0 || next_of_key(row - 1).is_none() || is_delete(row - 1))
            .collect_vec();
        let events = self.fill_ignored_nulls(events, &starts_afresh)?;

        let tracked = comparable(&events, self.tracked_columns())?;
        let upserts = (0..events.num_rows()).filter(|row| !is_delete(*row));
        let upserts = upserts.collect_vec();
        let goes_on =
            |a: &usize, b: &usize| !starts_afresh[*b] && tracked.row(*a) == tracked.row(*b);
        let mut versions = Vec::new();
        for run in upserts.chunk_by(goes_on) {
            let first = run[0];
            let last = run[run.len() - 1];
            let next = next_of_key(last);
            if self.cdc.keeps_history || next.is_none() {
                versions.push(Version { first, last, next });
            }
        }

        let mut values = Vec::new();
        for column in &self.target.columns {
            values.push(self.column_of(&versions, &column.name, &events)?);
        }
        Ok(RecordBatch::try_new(self.target.schema(), values)?)
    }

    /// The values that one column of the target has in these versions.
    fn column_of(
        &self,
        versions: &[Version],
        name: &str,
        events: &RecordBatch,
    ) -> Result<ArrayRef> {
        let versions = versions.iter();
        let payload = self.columns.payload();
        let sequences = self.columns.sequences(events);
        if let Some(index) = payload.iter().position(|column| column.name == name) {
            pick(
                events.column(index),
                versions.map(|version| Some(version.last)),
            )
        } else if same(name, END_AT) {
            pick(sequences, versions.map(|version| version.next))
        } else {
            pick(sequences, versions.map(|version| Some(version.first)))
        }
    }

    /// The events with their NULLs filled in, in the columns that IGNORE NULL UPDATES names.
    fn fill_ignored_nulls(
        &self,
        events: &RecordBatch,
        starts_afresh: &[bool],
    ) -> Result<RecordBatch> {
        let mut filled = events.columns().to_vec();
        if let Some(ignored) = &self.cdc.ignore_null_updates {
            for (column, values) in self.columns.payload().iter().zip(&mut filled) {
                if ignored.contains(&column.name) {
                    *values = carry_forward(values, starts_afresh)?;
                }
            }
        }
        Ok(RecordBatch::try_new(events.schema(), filled)?)
    }

    /// The positions of the columns in which a change starts a new version, and of the keys.
    fn tracked_columns(&self) -> Vec<usize> {
        let all = ColumnSet::ALL;
        let tracked = self.cdc.track_history.as_ref().unwrap_or(&all);
        let payload = self.columns.payload().iter();
        let positions = payload.positions(|column| tracked.contains(&column.name));
        positions.chain(self.columns.keys.iter().copied()).collect()
    }

    /// Adds `new − old` to the difference. Two rows with one primary key are an update, or cancel.
    fn add_difference(&mut self, old: &RecordBatch, new: &RecordBatch) -> Result<()> {
        let both = concat_batches(&old.schema(), [old, new])?;
        let columns = self.target.columns.iter();
        let primary_key = columns.positions(|column| self.is_in_primary_key(column));
        let keys = comparable(&both, primary_key)?;
        let contents = comparable(&both, 0..both.num_columns())?;

        let old_rows = 0..old.num_rows();
        let new_rows = old.num_rows()..both.num_rows();
        let mut unmatched: HashMap<_, _> = old_rows.map(|row| (keys.row(row), row)).collect();
        let mut preimages = Vec::new();
        let mut postimages = Vec::new();
        let mut inserted = Vec::new();
        for new_row in new_rows {
            match unmatched.remove(&keys.row(new_row)) {
                None => inserted.push(new_row),
                Some(old_row) if contents.row(old_row) == contents.row(new_row) => {}
                Some(old_row) => {
                    preimages.push(old_row);
                    postimages.push(new_row);
                }
            }
        }
        let deleted = unmatched.into_values().sorted().collect();

        let difference = &mut self.difference;
        difference.deleted.push(take(&both, deleted)?);
        difference.preimages.push(take(&both, preimages)?);
        difference.postimages.push(take(&both, postimages)?);
        difference.inserted.push(take(&both, inserted)?);
        Ok(())
    }

    /// Whether a column helps to tell the target's rows apart: a key, or in type 2 the start.
    fn is_in_primary_key(&self, column: &ColumnMeta) -> bool {
        let name = &column.name;
        self.cdc.keys.iter().any(|key| same(&key.name, name))
            || (self.cdc.keeps_history && same(name, START_AT))
    }

    fn keys_of(&self, events: &RecordBatch) -> Result<Rows> {
        comparable(events, self.columns.keys.iter().copied())
    }

    /// Whether the latest truncate is among the new events.
    fn has_new_truncate(&self) -> bool {
        let truncate = self.truncate.as_ref();
        truncate.is_some_and(|truncate| self.columns.is_new(truncate, 0))
    }

    /// Compares the sequence of an event with that of the latest truncate, which is at position 0.
    fn comparator_with_truncate(&self, events: &RecordBatch) -> Result<Option<DynComparator>> {
        let Some(truncate) = &self.truncate else {
            return Ok(None);
        };
        let sequences = self.columns.sequences(events);
        let limit = self.columns.sequences(truncate);
        Ok(Some(make_comparator(
            sequences,
            limit,
            SortOptions::default(),
        )?))
    }
}

/// IGNORE NULL UPDATES: a NULL takes the value before it, also in a struct's fields.
fn carry_forward(values: &ArrayRef, starts_afresh: &[bool]) -> Result<ArrayRef> {
    let mut latest = 0;
    let sources = (0..values.len()).map(|row| {
        if starts_afresh[row] || values.is_valid(row) {
            latest = row;
        }
        Some(latest)
    });
    let carried = pick(values, sources)?;
    let DataType::Struct(fields) = values.data_type() else {
        return Ok(carried);
    };
    let mut members = Vec::new();
    for member in nested::members(values)? {
        members.push(carry_forward(&member, starts_afresh)?);
    }
    let structs = StructArray::try_new(fields.clone(), members, carried.nulls().cloned())?;
    Ok(Arc::new(structs))
}

/// The rows of a batch at these positions.
fn take(batch: &RecordBatch, rows: Vec<usize>) -> Result<RecordBatch> {
    let rows = UInt32Array::from_iter_values(rows.into_iter().map(|row| row as u32));
    Ok(take_record_batch(batch, &rows)?)
}

/// These columns as rows that can be compared. A map has no order, so it is compared as text.
fn comparable(batch: &RecordBatch, positions: impl IntoIterator<Item = usize>) -> Result<Rows> {
    let mut columns = Vec::<ArrayRef>::new();
    for index in positions {
        let column = batch.column(index);
        if types::is_orderable(column.data_type()) {
            columns.push(column.clone());
        } else {
            columns.push(Arc::new(to_text(column, Dialect::STORAGE)?));
        }
    }
    nested::comparable(&columns)
}
