//! From the sorted events of a key to its rows, for both SCD types.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::compute::{SortOptions, concat_batches, take_record_batch};
use datafusion::arrow::datatypes::{DataType, Int8Type, Int64Type};
use datafusion::arrow::row::Rows;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::nested::{self, comparable, pick};
use lakeloom_sql::kernels::text::to_text;
use lakeloom_sql::name::same;
use lakeloom_sql::syntax::ast::{Cdc, ColumnSet};
use lakeloom_sql::types;

use super::EventColumns;
use crate::pipeline::graph::cdc::{END_AT, Operation, START_AT};
use crate::storage::table::Metadata;

/// Rows of the target: deleted, before an update, after it, and inserted. They stay in batches, because one batch
/// can neither spill nor hold more than 2 GiB of text in a column.
#[derive(Default)]
pub(super) struct Difference(pub [Vec<RecordBatch>; 4]);

/// Takes events sorted by key, sequence and arrival, a batch at a time.
pub(super) struct Fold<'a> {
    shape: &'a EventColumns,
    cdc: &'a Cdc,
    target: &'a Metadata,
    /// The latest truncate, as one event.
    truncate: Option<RecordBatch>,
    /// The events of the last key so far, which may go on in the next batch.
    pending: Vec<RecordBatch>,
    pub difference: Difference,
    pub ties: u64,
}

/// A row of the target, as positions among the events that count.
struct Version {
    first: usize,
    last: usize,
    /// The event that ends it.
    next: Option<usize>,
}

fn rows_at(batch: &RecordBatch, rows: impl IntoIterator<Item = usize>) -> Result<RecordBatch> {
    Ok(take_record_batch(
        batch,
        &UInt32Array::from_iter_values(rows.into_iter().map(|row| row as u32)),
    )?)
}

/// These columns as rows that can be compared. A map has no order, so it is compared as text.
fn rows_of(batch: &RecordBatch, columns: impl IntoIterator<Item = usize>) -> Result<Rows> {
    let column = |index| match batch.column(index) {
        column if types::is_orderable(column.data_type()) => Ok(column.clone()),
        column => Ok(Arc::new(to_text(column, Dialect::STORAGE)?) as ArrayRef),
    };
    comparable(
        &columns
            .into_iter()
            .map(column)
            .collect::<Result<Vec<_>>>()?,
    )
}

impl<'a> Fold<'a> {
    pub(super) fn new(
        shape: &'a EventColumns,
        cdc: &'a Cdc,
        target: &'a Metadata,
        truncate: Option<&RecordBatch>,
    ) -> Self {
        Self {
            shape,
            cdc,
            target,
            truncate: truncate.cloned(),
            pending: Vec::new(),
            difference: Difference::default(),
            ties: 0,
        }
    }

    fn is_new(&self, events: &RecordBatch, row: usize) -> bool {
        events
            .column(self.shape.sequence() + 2)
            .as_primitive::<Int64Type>()
            .value(row)
            > 0
    }

    /// Whether the latest truncate is among the new events, and so touches every key.
    pub(super) fn truncates(&self) -> bool {
        self.truncate
            .as_ref()
            .is_some_and(|truncate| self.is_new(truncate, 0))
    }

    /// Gives the events to store, of the keys that are complete.
    pub(super) fn push(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let keys = rows_of(batch, self.shape.keys.iter().copied())?;
        let last_key_starts = (1..batch.num_rows())
            .rfind(|row| keys.row(*row) != keys.row(row - 1))
            .unwrap_or(0);
        let mut stored = RecordBatch::new_empty(self.shape.stored.schema());
        if last_key_starts > 0 {
            self.pending.push(batch.slice(0, last_key_starts));
            stored = self.flush()?;
        }
        self.pending
            .push(batch.slice(last_key_starts, batch.num_rows() - last_key_starts));
        Ok(stored)
    }

    pub(super) fn flush(&mut self) -> Result<RecordBatch> {
        let events = concat_batches(&self.shape.arriving(), &std::mem::take(&mut self.pending))?;
        let sequence = self.shape.sequence();
        let (keys, sequences) = (
            rows_of(&events, self.shape.keys.iter().copied())?,
            rows_of(&events, [sequence])?,
        );
        let to_truncate = self.truncate.as_ref().map(|it| {
            make_comparator(
                events.column(sequence),
                it.column(sequence),
                SortOptions::default(),
            )
        });
        let to_truncate = to_truncate.transpose()?;
        let (mut stored, mut before, mut after) = (Vec::new(), Vec::new(), Vec::new());
        for of_key in (0..events.num_rows())
            .collect_vec()
            .chunk_by(|a, b| keys.row(*a) == keys.row(*b))
        {
            let last_arrivals = of_key
                .chunk_by(|a, b| sequences.row(*a) == sequences.row(*b))
                .filter_map(<[_]>::last)
                .copied()
                .collect_vec();
            self.ties += (of_key.len() - last_arrivals.len()) as u64;
            let mut live = last_arrivals
                .into_iter()
                .filter(|row| {
                    to_truncate
                        .as_ref()
                        .is_none_or(|compare| compare(*row, 0).is_gt())
                })
                .collect_vec();
            // In plain type 1, no event can ever matter again once a later one is known.
            if !self.cdc.keeps_history && self.cdc.ignore_null_updates.is_none() {
                live.drain(..live.len().saturating_sub(1));
            }
            if self.truncates() || of_key.iter().any(|row| self.is_new(&events, *row)) {
                before.extend(of_key.iter().filter(|row| !self.is_new(&events, **row)));
                after.extend(&live);
            }
            stored.extend(live);
        }
        self.compare(
            &self.rows(&rows_at(&events, before)?)?,
            &self.rows(&rows_at(&events, after)?)?,
        )?;
        Ok(rows_at(&events, stored)?
            .project(&(0..self.shape.stored.columns.len()).collect_vec())?)
    }

    /// The target's rows for these events, of which no two tie.
    fn rows(&self, events: &RecordBatch) -> Result<RecordBatch> {
        let (payload, sequence) = (self.shape.payload(), self.shape.sequence());
        let keys = rows_of(events, self.shape.keys.iter().copied())?;
        let operations = events.column(sequence + 1).as_primitive::<Int8Type>();
        let is_delete = |row: usize| operations.value(row) == Operation::Delete as i8;
        let next_of_key = |row: usize| {
            Some(row + 1)
                .filter(|next| *next < events.num_rows() && keys.row(*next) == keys.row(row))
        };
        let starts_a_life = (0..events.num_rows())
            .map(|row| row == 0 || next_of_key(row - 1).is_none() || is_delete(row - 1))
            .collect_vec();

        let mut columns = events.columns().to_vec();
        for (column, values) in payload.iter().zip(&mut columns) {
            if self
                .cdc
                .ignore_null_updates
                .as_ref()
                .is_some_and(|set| set.contains(&column.name))
            {
                *values = carry_forward(values, &starts_a_life)?;
            }
        }
        let events = RecordBatch::try_new(events.schema(), columns)?;

        let tracked = (0..payload.len()).filter(|index| {
            self.cdc
                .track_history
                .as_ref()
                .unwrap_or(&ColumnSet::ALL)
                .contains(&payload[*index].name)
        });
        let tracked = rows_of(&events, tracked.chain(self.shape.keys.iter().copied()))?;
        let upserts = (0..events.num_rows())
            .filter(|row| !is_delete(*row))
            .collect_vec();
        let runs =
            upserts.chunk_by(|a, b| !starts_a_life[*b] && tracked.row(*a) == tracked.row(*b));
        let versions = runs.map(|run| Version {
            first: run[0],
            last: run[run.len() - 1],
            next: next_of_key(run[run.len() - 1]),
        });
        let versions = versions
            .filter(|version| self.cdc.keeps_history || version.next.is_none())
            .collect_vec();

        let column = |name: &str| match payload.iter().position(|column| column.name == name) {
            Some(index) => pick(
                events.column(index),
                versions.iter().map(|version| Some(version.last)),
            ),
            None => pick(
                events.column(sequence),
                versions.iter().map(|version| {
                    if same(name, END_AT) {
                        version.next
                    } else {
                        Some(version.first)
                    }
                }),
            ),
        };
        Ok(RecordBatch::try_new(
            self.target.schema(),
            self.target
                .columns
                .iter()
                .map(|it| column(&it.name))
                .collect::<Result<_>>()?,
        )?)
    }

    /// A row is known by its key and, in type 2, its start.
    fn compare(&mut self, old: &RecordBatch, new: &RecordBatch) -> Result<()> {
        let is_identity = |name: &String| {
            self.cdc.keys.iter().any(|key| same(&key.name, name))
                || (self.cdc.keeps_history && same(name, START_AT))
        };
        let identity = self
            .target
            .columns
            .iter()
            .positions(|column| is_identity(&column.name));
        let both = concat_batches(&old.schema(), [old, new])?;
        let (identities, contents) = (
            rows_of(&both, identity)?,
            rows_of(&both, 0..both.num_columns())?,
        );
        let mut unmatched: HashMap<_, _> = (0..old.num_rows())
            .map(|row| (identities.row(row), row))
            .collect();
        let (mut before, mut after, mut inserted) = (Vec::new(), Vec::new(), Vec::new());
        for row in old.num_rows()..both.num_rows() {
            match unmatched.remove(&identities.row(row)) {
                None => inserted.push(row),
                Some(old) if contents.row(old) == contents.row(row) => {}
                Some(old) => {
                    before.push(old);
                    after.push(row);
                }
            }
        }
        let deleted = unmatched.into_values().sorted().collect();
        for (batches, rows) in self
            .difference
            .0
            .iter_mut()
            .zip([deleted, before, after, inserted])
        {
            batches.push(rows_at(&both, rows)?);
        }
        Ok(())
    }
}

/// IGNORE NULL UPDATES: a NULL takes the value before it, also in a struct's fields.
fn carry_forward(values: &ArrayRef, restarts: &[bool]) -> Result<ArrayRef> {
    let mut latest = 0;
    let sources = (0..values.len()).map(|row| {
        latest = if restarts[row] || values.is_valid(row) {
            row
        } else {
            latest
        };
        Some(latest)
    });
    let carried = pick(values, sources)?;
    let DataType::Struct(fields) = values.data_type() else {
        return Ok(carried);
    };
    let members = nested::members(values)?
        .iter()
        .map(|member| carry_forward(member, restarts))
        .try_collect()?;
    Ok(Arc::new(StructArray::try_new(
        fields.clone(),
        members,
        carried.nulls().cloned(),
    )?))
}
