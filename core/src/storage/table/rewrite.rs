//! Writes files anew: without some of their rows, or merged with their small neighbours.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::{concat_batches, filter_record_batch, not};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::plan::scan::relabel;

use super::multiset::{Multiset, Sign};
use super::{DataFile, Metadata, Writer, scan, statistics};
use crate::engine::Engine;

/// The fewest small files that are worth merging.
const MIN_FILES_TO_MERGE: usize = 16;
/// The size below which a file's rows cost less to copy than the file does to open.
const TINY_FILE_ROWS: u64 = 1024;

/// Copies rows of a table's files to a writer of that table.
pub(crate) struct Rewriter<'a> {
    /// An engine that keeps rows in their order.
    pub engine: &'a Engine,
    pub metadata: &'a Metadata,
    pub writer: &'a mut Writer,
}

impl Rewriter<'_> {
    /// Leaves out one copy of each of `rows`, and gives the files that held them. No other file is
    /// copied.
    pub(crate) async fn without(
        &mut self,
        files: &[DataFile],
        rows: &[RecordBatch],
    ) -> Result<Vec<DataFile>> {
        let schema = self.metadata.schema();
        let named: Vec<_> = rows
            .iter()
            .map(|batch| relabel(&schema, batch))
            .try_collect()?;
        let candidates = statistics::may_hold(files, &concat_batches(&schema, &named)?)?;
        let mut leaving = Multiset::of(Sign::Removed, rows)?;
        let mut replaced = Vec::new();
        // Recent rows are the ones that change, so the search tends to end early.
        for (file, may_hold) in files.iter().zip(candidates).rev() {
            if leaving.is_empty() {
                break;
            }
            if may_hold && self.copy_without(file, &mut leaving).await? {
                replaced.push(file.clone());
            }
        }
        if !leaving.is_empty() {
            bail!(
                Progress,
                "a row that has to go is not among the stored ones"
            );
        }
        Ok(replaced)
    }

    /// Takes the rows of `file` out of `leaving`. If there were any, copies its other rows and
    /// says so.
    async fn copy_without(&mut self, file: &DataFile, leaving: &mut Multiset) -> Result<bool> {
        let stored = scan::read(&self.writer.root, self.metadata, std::slice::from_ref(file))?;
        let mut batches = self.engine.run(&stored.plan).await?;
        let mut kept = Vec::new();
        let mut is_touched = false;
        while let Some(batch) = batches.try_next().await? {
            let leaves = leaving.take(Sign::Removed, &batch)?;
            is_touched |= leaves.has_true();
            kept.push(filter_record_batch(&batch, &not(&leaves)?)?);
        }
        if !is_touched {
            return Ok(false);
        }
        for batch in &kept {
            self.writer.write(batch).await?;
        }
        // A large file keeps its own range of values, by which it can be skipped.
        if self.writer.is_large(file) {
            self.writer.end_files().await?;
        }
        Ok(true)
    }

    /// Copies all rows of `files`.
    pub(crate) async fn merge(&mut self, files: &[DataFile]) -> Result<()> {
        let rows = scan::read(&self.writer.root, self.metadata, files)?;
        let batches = self.engine.run(&rows.plan).await?;
        self.writer.write_all(batches).await
    }
}

/// The latest small files of each partition that has enough of them, in the order of `files`.
pub(crate) fn due_for_merging(files: &[DataFile], writer: &Writer) -> Vec<DataFile> {
    if files.len() < MIN_FILES_TO_MERGE {
        return Vec::new();
    }
    let partitions = (0..files.len()).into_group_map_by(|index| &files[*index].partition_values);
    let mut due = Vec::new();
    for partition in partitions.into_values() {
        let newest_first = partition.into_iter().rev();
        let small = newest_first.take_while(|index| !writer.is_large(&files[*index]));
        let small = small.collect_vec();
        let count = count_worth_merging(small.iter().map(|index| &files[*index]));
        if count >= MIN_FILES_TO_MERGE {
            due.extend_from_slice(&small[..count]);
        }
    }
    due.sort_unstable();
    due.into_iter().map(|index| files[index].clone()).collect()
}

/// How many of these small files to merge, from the newest on.
///
/// A file is taken only with newer ones that outweigh it, so a row is copied a logarithmic number
/// of times.
fn count_worth_merging<'a>(newest_first: impl Iterator<Item = &'a DataFile>) -> usize {
    let mut count = 0;
    let mut newer_rows = 0;
    for (position, file) in newest_first.enumerate() {
        let rows = statistics::row_count(file).unwrap_or(u64::MAX);
        if rows <= TINY_FILE_ROWS.max(newer_rows) {
            count = position + 1;
        }
        newer_rows += rows;
    }
    count
}
