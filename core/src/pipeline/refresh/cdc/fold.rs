//! From the records of a range of keys to what changes in the target and in its runs.

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use datafusion::arrow::compute::{take, take_record_batch};
use itertools::{EitherOrBoth, Itertools};
use lakeloom_sql::diagnostic::Result;

use super::EventColumns;
use super::records::{EventToStore, OfKey, Record, Records};
use super::versions::{Equality, Event, Version, Versioning};
use crate::engine::SortedRows;
use crate::pipeline::graph::cdc::Operation;
use crate::storage::table::StoredRows;

/// What the tasks of all ranges share.
pub(super) struct Fold {
    pub columns: EventColumns,
    pub versioning: Versioning,
    /// The sequence of the latest truncate, as its one value.
    pub truncate: Option<ArrayRef>,
    /// Whether a key without a new event may change too, as after a new truncate.
    pub touches_all_keys: bool,
}

/// What a range of keys comes to.
pub(super) struct Folded {
    pub deleted: StoredRows,
    pub updated: StoredRows,
    /// The new values of the `updated` rows.
    pub updates: RecordBatch,
    pub inserted: RecordBatch,
    /// The range's part of the update's run.
    pub events: RecordBatch,
    /// How many events had the key and the sequence of an earlier one.
    pub ties: usize,
}

/// What there is of the touched keys, in the order of key and sequence.
#[derive(Default)]
struct Touched {
    /// Their live events, old and new.
    events: Vec<Event>,
    rows: Vec<OldRow>,
    ties: usize,
}

/// A row that the target has.
struct OldRow {
    /// The number of its key in the range.
    key: u32,
    record: Record,
}

/// Positions among the old rows and the new ones.
#[derive(Default)]
struct Difference {
    deleted: Vec<u32>,
    updated: Vec<u32>,
    updates: Vec<u32>,
    inserted: Vec<u32>,
}

impl Fold {
    pub(super) fn apply(&self, range: &SortedRows) -> Result<Folded> {
        let records = Records::new(&self.columns, &range.rows, self.truncate.as_ref())?;
        let touched = self.touched(range, &records);
        let (versions, new_rows) =
            self.versioning
                .rows(&self.columns, &records, &touched.events)?;
        let old_rows = self.old_rows(&records, &touched.rows)?;
        let difference = self.difference(&records, &touched, &old_rows, &versions, &new_rows)?;
        Ok(Folded {
            deleted: stored_at(&old_rows, difference.deleted)?,
            updated: stored_at(&old_rows, difference.updated)?,
            updates: rows_at(&new_rows, difference.updates)?,
            inserted: rows_at(&new_rows, difference.inserted)?,
            events: records.to_store(&self.events_to_store(&records, &touched, &versions))?,
            ties: touched.ties,
        })
    }

    fn touched(&self, range: &SortedRows, records: &Records) -> Touched {
        let mut touched = Touched::default();
        let mut lists = OfKey::default();
        for (of_key, key) in range.by_key().zip(0..) {
            records.deal(of_key, &mut lists);
            if lists.new.is_empty() && !self.touches_all_keys {
                continue;
            }
            touched.ties += self.add_new_to_stored(records, &mut lists);
            for &record in &lists.stored {
                // A shown event without its row was deleted from the target, and so is erased.
                if let Some(payload) = self.payload_of(record, records, &lists.rows) {
                    touched.events.push(Event {
                        key,
                        record,
                        payload,
                    });
                }
            }
            let rows = lists.rows.iter().map(|&record| OldRow { key, record });
            touched.rows.extend(rows);
        }
        touched
    }

    /// Makes a key's stored events into `live(S + N)`, and says how many new ones tie.
    fn add_new_to_stored(&self, records: &Records, lists: &mut OfKey) -> usize {
        let OfKey { rows, stored, new } = lists;
        records.keep_live(stored);
        // Rows that ended before all new events were not read, and their events do not count.
        if self.columns.layout.keeps_history {
            let starts = [rows.first(), new.first()];
            stored.retain(|event| {
                let mut starts = starts.iter().flatten();
                starts.any(|start| records.compare_sequences(*event, **start).is_ge())
            });
        }
        stored.extend_from_slice(new);
        records.sort(stored);
        records.keep_live(stored)
    }

    /// The record that has an event's payload: its own, or the row that shows it.
    fn payload_of(&self, event: Record, records: &Records, rows: &[Record]) -> Option<Record> {
        if !records.is(event, Operation::Shown) {
            return Some(event);
        }
        if !self.columns.layout.keeps_history {
            return rows.first().copied();
        }
        let found = rows.binary_search_by(|row| records.compare_sequences(*row, event));
        Some(rows[found.ok()?])
    }

    /// The rows in the target's columns.
    fn old_rows(&self, records: &Records, rows: &[OldRow]) -> Result<StoredRows> {
        let mut columns = self.columns.of_target();
        columns.push(self.columns.place_index());
        let positions = rows.iter().map(|row| row.record).collect();
        StoredRows::of(&rows_at(&records.batch.project(&columns)?, positions)?)
    }

    /// `new − old`. Two rows with one primary key are an update, or cancel.
    fn difference(
        &self,
        records: &Records,
        touched: &Touched,
        old_rows: &StoredRows,
        versions: &[Version],
        new_rows: &RecordBatch,
    ) -> Result<Difference> {
        let by_primary_key = |old: &u32, new: &u32| {
            let old = &touched.rows[*old as usize];
            let first = &touched.events[versions[*new as usize].first];
            let by_key = old.key.cmp(&first.key);
            if !self.columns.layout.keeps_history {
                return by_key;
            }
            by_key.then_with(|| records.compare_sequences(old.record, first.record))
        };
        let equality = Equality::new(old_rows.values.columns(), new_rows.columns())?;
        let old = 0..touched.rows.len() as u32;
        let mut difference = Difference::default();
        for pair in old.merge_join_by(0..versions.len() as u32, by_primary_key) {
            match pair {
                EitherOrBoth::Left(old) => difference.deleted.push(old),
                EitherOrBoth::Right(new) => difference.inserted.push(new),
                EitherOrBoth::Both(old, new) if equality.holds(old as usize, new as usize) => {}
                EitherOrBoth::Both(old, new) => {
                    difference.updated.push(old);
                    difference.updates.push(new);
                }
            }
        }
        Ok(difference)
    }

    /// The new events, and the stored ones that their rows no longer show.
    fn events_to_store(
        &self,
        records: &Records,
        touched: &Touched,
        versions: &[Version],
    ) -> Vec<EventToStore> {
        let mut is_shown = vec![false; touched.events.len()];
        for version in versions {
            is_shown[version.first] =
                version.first == version.last && !self.columns.layout.ignores_nulls;
        }
        let mut to_store = Vec::new();
        for (
            &Event {
                record, payload, ..
            },
            is_shown,
        ) in touched.events.iter().zip(is_shown)
        {
            let has_lost_its_row = records.is(record, Operation::Shown) && !is_shown;
            if !records.is_new(record) && !has_lost_its_row {
                continue;
            }
            let (operation, content) = if records.is(record, Operation::Delete) {
                (Operation::Delete, None)
            } else if is_shown {
                (Operation::Shown, None)
            } else {
                (Operation::Upsert, Some(payload))
            };
            to_store.push(EventToStore {
                record,
                operation,
                content,
            });
        }
        to_store
    }
}

/// The rows at these positions. They are most often all rows in their order, which takes no copy.
fn rows_at(rows: &RecordBatch, positions: Vec<u32>) -> Result<RecordBatch> {
    if positions.iter().copied().eq(0..rows.num_rows() as u32) {
        return Ok(rows.clone());
    }
    Ok(take_record_batch(rows, &UInt32Array::from(positions))?)
}

fn stored_at(rows: &StoredRows, positions: Vec<u32>) -> Result<StoredRows> {
    let addresses = take(&rows.addresses, &UInt32Array::from(positions.clone()), None)?;
    Ok(StoredRows {
        values: rows_at(&rows.values, positions)?,
        addresses: addresses.as_primitive().clone(),
    })
}
