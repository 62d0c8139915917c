//! A target's stored events. Each update appends a run of them, sorted by key, and none is ever
//! changed. Of two events with one key and sequence, that of the later run counts.

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Relation;

use super::EventColumns;
use super::records::{EventToStore, OfKey, Record, Records};
use crate::engine::{Engine, SortedRows, Sorter};
use crate::location::Location;
use crate::pipeline::graph::cdc::Operation;
use crate::storage::progress::{CdcState, Run};
use crate::storage::table::compaction::count_worth_merging;
use crate::storage::table::{DataFile, StoredRows, Writer, row_count, scan};

/// The fewest runs that are worth merging.
const MIN_RUNS_TO_MERGE: usize = 8;

/// Reads and writes the runs of the target at `root`.
pub(super) struct Runs<'a> {
    pub engine: &'a Engine,
    pub root: &'a Location,
    pub columns: &'a EventColumns,
}

/// One run that stands for several.
pub(super) struct Merged {
    pub run: Run,
    /// Whether it lacks any event or value that they had.
    pub has_less: bool,
}

impl Runs<'_> {
    pub(super) fn writer(&self) -> Writer {
        Writer::for_state(self.root, &self.columns.stored)
    }

    /// The events of runs, with their addresses. Those ascend from the oldest run to the newest.
    pub(super) fn read(&self, runs: &[Run]) -> Result<Relation> {
        let files = runs.iter().flatten().enumerate();
        scan::read_with_addresses(self.root, &self.columns.stored, files)
    }

    /// Hands events that were [read](Self::read) to a sorter of records.
    pub(super) async fn push_events(&self, events: &Relation, sorter: &mut Sorter) -> Result<()> {
        let mut batches = self.engine.run(&events.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            let StoredRows { values, addresses } = StoredRows::of(&batch)?;
            let records = self.columns.records_of(&values, addresses)?;
            sorter.push(&records).await?;
        }
        Ok(())
    }

    /// The one event of these files, if there are any.
    pub(super) async fn read_truncate(&self, files: &[DataFile]) -> Result<Option<RecordBatch>> {
        if files.is_empty() {
            return Ok(None);
        }
        let event = scan::read(self.root, &self.columns.stored, files)?;
        let batches = self.engine.collect(&event.plan).await?;
        Ok(batches.into_iter().find(|batch| batch.num_rows() > 0))
    }

    /// Merges the newest runs, once there are many that outweigh each other.
    pub(super) async fn compact(&self, state: &mut CdcState) -> Result<()> {
        let sizes = state.runs.iter().rev().map(|run| row_count(run));
        let count = count_worth_merging(sizes);
        if count < MIN_RUNS_TO_MERGE {
            return Ok(());
        }
        let due = state.runs.split_off(state.runs.len() - count);
        let merged = self.merge(&due, &state.truncate, None).await?;
        state.runs.push(merged.run);
        Ok(())
    }

    /// Writes the live events of `runs` as one. Given the records of all `rows` of the target, it
    /// keeps only the deletes of a key that has none.
    pub(super) async fn merge(
        &self,
        runs: &[Run],
        truncate: &[DataFile],
        rows: Option<Relation>,
    ) -> Result<Merged> {
        let columns = self.columns;
        let mut sorter = Sorter::new(self.engine, columns.schema.clone(), columns.keys.clone());
        self.push_events(&self.read(runs)?, &mut sorter).await?;
        if let Some(rows) = &rows {
            let mut batches = self.engine.run(&rows.plan).await?;
            while let Some(batch) = batches.try_next().await? {
                sorter.push(&batch).await?;
            }
        }
        let truncate = self.read_truncate(truncate).await?;
        let sifter = Sifter {
            columns: columns.clone(),
            truncate: truncate.map(|event| columns.sequences(&event).clone()),
            knows_rows: rows.is_some(),
        };
        let mut ranges = sorter.finish(move |range| sifter.sift(&range)).await?;
        let mut writer = self.writer();
        let mut has_less = false;
        while let Some(sifted) = ranges.try_next().await? {
            writer.write(&sifted.events).await?;
            has_less |= sifted.has_less;
        }
        let run = writer.finish().await?;
        Ok(Merged { run, has_less })
    }
}

/// Chooses the events that a merged run keeps.
struct Sifter {
    columns: EventColumns,
    /// The sequence of the latest truncate, as its one value.
    truncate: Option<ArrayRef>,
    /// Whether the target's rows are among the records.
    knows_rows: bool,
}

/// A range's part of a merged run.
struct Sifted {
    events: RecordBatch,
    has_less: bool,
}

impl Sifter {
    fn sift(&self, range: &SortedRows) -> Result<Sifted> {
        let records = Records::new(&self.columns, &range.rows, self.truncate.as_ref())?;
        let content = self.columns.content().map(|index| range.rows.column(index));
        let content = content.collect_vec();
        let has_content = |record: Record| {
            content
                .iter()
                .any(|values| values.is_valid(record as usize))
        };

        let mut kept = Vec::new();
        let mut has_less = false;
        let mut lists = OfKey::default();
        for of_key in range.by_key() {
            records.deal(of_key, &mut lists);
            let all = lists.stored.len();
            records.keep_live(&mut lists.stored);
            if self.knows_rows && lists.rows.is_empty() {
                lists
                    .stored
                    .retain(|event| records.is(*event, Operation::Delete));
            }
            has_less |= lists.stored.len() < all;
            for &record in &lists.stored {
                let event = as_stored(record, &records);
                has_less |= event.content.is_none() && has_content(record);
                kept.push(event);
            }
        }
        let events = records.to_store(&kept)?;
        Ok(Sifted { events, has_less })
    }
}

/// A stored event as it is stored again. Format 1 kept the content of a delete too.
fn as_stored(record: Record, records: &Records) -> EventToStore {
    let (operation, content) = if records.is(record, Operation::Delete) {
        (Operation::Delete, None)
    } else if records.is(record, Operation::Shown) {
        (Operation::Shown, None)
    } else {
        (Operation::Upsert, Some(record))
    };
    EventToStore {
        record,
        operation,
        content,
    }
}
