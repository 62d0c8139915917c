//! The records of a range of keys, and which of a key's events still matter.
//!
//! ```text
//! live(E) = the last arrival for each sequence, if that is above the latest truncate's;
//!           in type 1 without IGNORE NULL UPDATES, only the last of those
//! ```

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, DynComparator, Int8Array, RecordBatch, UInt32Array, make_comparator,
};
use datafusion::arrow::compute::{SortOptions, take};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

use super::EventColumns;
use crate::pipeline::graph::cdc::Operation;
use crate::storage::table::BEYOND_ADDRESSES;

/// The position of a record in its batch.
pub(super) type Record = u32;

/// A batch of records, which has all that there are of its keys.
pub(super) struct Records<'a> {
    pub batch: &'a RecordBatch,
    columns: &'a EventColumns,
    operations: &'a [i8],
    places: &'a [i64],
    by_sequence: DynComparator,
    /// Compares a record's sequence with that of the latest truncate, which is at position 0.
    against_truncate: Option<DynComparator>,
}

/// The records of one key. Each list is in the order of sequence, and then of arrival.
#[derive(Default)]
pub(super) struct OfKey {
    pub rows: Vec<Record>,
    pub stored: Vec<Record>,
    pub new: Vec<Record>,
}

/// An event that goes into a run.
pub(super) struct EventToStore {
    pub record: Record,
    pub operation: Operation,
    /// The record that has its content, if the run has to keep that.
    pub content: Option<Record>,
}

impl<'a> Records<'a> {
    /// `truncate` has the sequence of the latest truncate as its one value.
    pub(super) fn new(
        columns: &'a EventColumns,
        batch: &'a RecordBatch,
        truncate: Option<&ArrayRef>,
    ) -> Result<Self> {
        let sequences = columns.sequences(batch);
        let compare_with =
            |other: &ArrayRef| make_comparator(sequences, other, SortOptions::default());
        Ok(Self {
            batch,
            columns,
            operations: columns.operations(batch).values(),
            places: columns.places(batch).values(),
            by_sequence: compare_with(sequences)?,
            against_truncate: truncate.map(compare_with).transpose()?,
        })
    }

    pub(super) fn is(&self, record: Record, operation: Operation) -> bool {
        self.operations[record as usize] == operation as i8
    }

    /// Whether an event came in this update.
    pub(super) fn is_new(&self, record: Record) -> bool {
        self.places[record as usize] >= BEYOND_ADDRESSES
    }

    pub(super) fn compare_sequences(&self, left: Record, right: Record) -> Ordering {
        (self.by_sequence)(left as usize, right as usize)
    }

    /// Sorts by sequence, and then by arrival.
    pub(super) fn sort(&self, records: &mut [Record]) {
        let place = |record: Record| self.places[record as usize];
        records.sort_unstable_by(|a, b| {
            self.compare_sequences(*a, *b)
                .then(place(*a).cmp(&place(*b)))
        });
    }

    /// Deals the records of one key out to `lists`, which is reused since most keys have only one.
    pub(super) fn deal(&self, records: &[Record], lists: &mut OfKey) {
        lists.rows.clear();
        lists.stored.clear();
        lists.new.clear();
        for &record in records {
            if self.is_new(record) {
                lists.new.push(record);
            } else if self.is(record, Operation::Row) {
                lists.rows.push(record);
            } else {
                lists.stored.push(record);
            }
        }
        self.sort(&mut lists.rows);
        self.sort(&mut lists.stored);
        self.sort(&mut lists.new);
    }

    /// The function `live`, on one key's sorted events. It says how many had lost a tie.
    pub(super) fn keep_live(&self, events: &mut Vec<Record>) -> usize {
        let all = events.len();
        events.dedup_by(|later, earlier| {
            let ties = self.compare_sequences(*later, *earlier).is_eq();
            if ties {
                *earlier = *later;
            }
            ties
        });
        let ties = all - events.len();
        if let Some(compare) = &self.against_truncate {
            events.retain(|event| compare(*event as usize, 0).is_gt());
        }
        // In plain type 1, no event can ever matter again once a later one is known.
        let layout = &self.columns.layout;
        if !layout.keeps_history && !layout.ignores_nulls && events.len() > 1 {
            events.drain(..events.len() - 1);
        }
        ties
    }

    /// The events with the columns of a run.
    pub(super) fn to_store(&self, events: &[EventToStore]) -> Result<RecordBatch> {
        let records = UInt32Array::from_iter_values(events.iter().map(|event| event.record));
        let contents: UInt32Array = events.iter().map(|event| event.content).collect();
        let is_content = self.columns.content().collect_vec();
        let mut columns = Vec::new();
        for index in 0..self.columns.operation_index() {
            let from = if is_content.contains(&index) {
                &contents
            } else {
                &records
            };
            columns.push(take(self.batch.column(index), from, None)?);
        }
        let operations = events.iter().map(|event| event.operation as i8);
        columns.push(Arc::new(Int8Array::from_iter_values(operations)));
        Ok(RecordBatch::try_new(self.columns.stored.schema(), columns)?)
    }
}
