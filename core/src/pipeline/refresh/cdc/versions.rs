//! From the live events of keys to their rows, for both SCD types.
//!
//! With `E` for the events of one key, in order of their sequence:
//!
//! ```text
//! rows(E) = a row for each stretch of upserts e₁ … eₙ that agree on the tracked columns, with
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

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, DynComparator, RecordBatch, StructArray, UInt32Array, make_comparator,
};
use datafusion::arrow::compute::{SortOptions, take, take_record_batch};
use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::nested::{self, pick};
use lakeloom_sql::syntax::ast::{Cdc, ColumnSet};

use super::EventColumns;
use super::records::{Record, Records};
use crate::pipeline::graph::cdc::Operation;

/// A live event.
#[derive(Clone, Copy)]
pub(super) struct Event {
    /// The number of its key in the range.
    pub key: u32,
    pub record: Record,
    /// The record that has its payload.
    pub payload: Record,
}

/// A row of the target, as positions among the live events.
pub(super) struct Version {
    /// The upsert that starts it.
    pub first: usize,
    /// The upsert whose values it has.
    pub last: usize,
    /// The event that ends it.
    next: Option<usize>,
}

/// The clauses that decide how events become rows, as positions in the payload.
pub(super) struct Versioning {
    /// The columns in which a change starts a new version.
    tracked: Vec<usize>,
    /// The columns in which a NULL takes the value before it.
    carried: Vec<usize>,
}

impl Versioning {
    pub(super) fn new(columns: &EventColumns, cdc: &Cdc) -> Self {
        let positions_of = |set: &ColumnSet| {
            let is_in_set = |index: &usize| set.contains(&columns.payload()[*index].name);
            columns.content().filter(is_in_set).collect_vec()
        };
        Self {
            tracked: positions_of(cdc.track_history.as_ref().unwrap_or(&ColumnSet::ALL)),
            carried: cdc
                .ignore_null_updates
                .iter()
                .flat_map(positions_of)
                .collect(),
        }
    }

    /// The function `rows`, for events in the order of key and sequence. It gives the versions, and
    /// the same in the target's columns.
    pub(super) fn rows(
        &self,
        columns: &EventColumns,
        records: &Records,
        events: &[Event],
    ) -> Result<(Vec<Version>, RecordBatch)> {
        let mut payload = columns.only_payload(records.batch)?;
        let mut payload_rows = events.iter().map(|event| event.payload).collect_vec();
        if !self.carried.is_empty() {
            let in_order = take_record_batch(&payload, &UInt32Array::from(payload_rows))?;
            payload = self.with_nulls_filled(&in_order, records, events)?;
            payload_rows = (0..events.len() as u32).collect();
        }

        let tracked = payload.project(&self.tracked)?;
        let equality = Equality::new(tracked.columns(), tracked.columns())?;
        let agree =
            |a: usize, b: usize| equality.holds(payload_rows[a] as usize, payload_rows[b] as usize);
        let mut versions = versions_of(records, events, agree);
        if !columns.layout.keeps_history {
            versions.retain(|version| version.next.is_none());
        }

        let last_rows = versions.iter().map(|version| payload_rows[version.last]);
        let last_rows = UInt32Array::from_iter_values(last_rows);
        let sequences = columns.sequences(records.batch);
        let record_of = |event: usize| events[event].record as usize;
        let mut values = Vec::new();
        for index in columns.of_target() {
            let versions = versions.iter();
            values.push(if index == columns.sequence_index() {
                pick(
                    sequences,
                    versions.map(|version| Some(record_of(version.first))),
                )?
            } else if index == columns.end_index() {
                pick(
                    sequences,
                    versions.map(|version| version.next.map(record_of)),
                )?
            } else {
                take(payload.column(index), &last_rows, None)?
            });
        }
        let rows = RecordBatch::try_new(columns.target.schema(), values)?;
        Ok((versions, rows))
    }

    /// IGNORE NULL UPDATES, on the `payload` of the events.
    fn with_nulls_filled(
        &self,
        payload: &RecordBatch,
        records: &Records,
        events: &[Event],
    ) -> Result<RecordBatch> {
        let afresh = (0..events.len()).map(|index| starts_afresh(records, events, index));
        let afresh = afresh.collect_vec();
        let mut filled = payload.columns().to_vec();
        for index in &self.carried {
            filled[*index] = carry_forward(&filled[*index], &afresh)?;
        }
        Ok(RecordBatch::try_new(payload.schema(), filled)?)
    }
}

/// Whether the key of an event has no row just before it.
fn starts_afresh(records: &Records, events: &[Event], index: usize) -> bool {
    let Some(before) = events[..index].last() else {
        return true;
    };
    before.key != events[index].key || records.is(before.record, Operation::Delete)
}

/// All stretches of upserts in which each event and the one before it `agree`.
fn versions_of(
    records: &Records,
    events: &[Event],
    agree: impl Fn(usize, usize) -> bool,
) -> Vec<Version> {
    let mut versions = Vec::<Version>::with_capacity(events.len());
    for (index, event) in events.iter().enumerate() {
        let is_upsert = !records.is(event.record, Operation::Delete);
        if !starts_afresh(records, events, index)
            && let Some(open) = versions.last_mut()
        {
            if is_upsert && agree(index - 1, index) {
                open.last = index;
                continue;
            }
            open.next = Some(index);
        }
        if is_upsert {
            versions.push(Version {
                first: index,
                last: index,
                next: None,
            });
        }
    }
    versions
}

/// A NULL takes the value before it, also in a struct's fields.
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

/// Tells whether a row of some columns equals a row of others. NULL equals NULL.
pub(super) struct Equality(Vec<DynComparator>);

impl Equality {
    pub(super) fn new(left: &[ArrayRef], right: &[ArrayRef]) -> Result<Self> {
        // Numbers are the quickest to tell two rows apart.
        let pairs = left.iter().zip(right);
        let pairs = pairs.sorted_by_key(|(column, _)| !column.data_type().is_primitive());
        let comparators = pairs.map(|(a, b)| make_comparator(a, b, SortOptions::default()));
        Ok(Self(comparators.try_collect()?))
    }

    pub(super) fn holds(&self, left: usize, right: usize) -> bool {
        self.0.iter().all(|compare| compare(left, right).is_eq())
    }
}
