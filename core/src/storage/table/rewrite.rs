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

/// Fewer small files than this are left as they are.
const MIN_FILES_TO_MERGE: usize = 16;
/// Below this, a file's rows cost less to copy than the file does to open.
const TINY_FILE_ROWS: u64 = 1024;

/// Copies rows of a table's files to a writer of that table.
pub(crate) struct Rewriter<'a> {
    /// Keeps rows in their order.
    pub engine: &'a Engine,
    pub metadata: &'a Metadata,
    pub writer: &'a mut Writer,
}

impl Rewriter<'_> {
    /// Leaves out one copy of each of `rows`, and gives the files that held them. No other file is copied.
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
        let (mut leaving, mut replaced) = (Multiset::of(Sign::Removed, rows)?, Vec::new());
        // Recent rows are the ones that change, so the search tends to end early.
        for (file, _) in files
            .iter()
            .zip(candidates)
            .filter(|(_, may_hold)| *may_hold)
            .rev()
        {
            if leaving.is_empty() {
                break;
            }
            let stored = scan::read(&self.writer.root, self.metadata, std::slice::from_ref(file))?;
            let (mut batches, mut kept, mut is_touched) =
                (self.engine.run(&stored.plan).await?, Vec::new(), false);
            while let Some(batch) = batches.try_next().await? {
                let leaves = leaving.take(Sign::Removed, &batch)?;
                is_touched |= leaves.has_true();
                kept.push(filter_record_batch(&batch, &not(&leaves)?)?);
            }
            if is_touched {
                for batch in &kept {
                    self.writer.write(batch).await?;
                }
                // A large file keeps its own range of values, by which it can be skipped.
                if self.writer.is_large(file) {
                    self.writer.end_files().await?;
                }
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

    pub(crate) async fn merge(&mut self, files: &[DataFile]) -> Result<()> {
        let rows = scan::read(&self.writer.root, self.metadata, files)?;
        self.writer
            .write_all(self.engine.run(&rows.plan).await?)
            .await
    }
}

fn rows(file: &DataFile) -> u64 {
    statistics::row_count(file).unwrap_or(u64::MAX)
}

/// The latest small files of each partition that has enough of them.
///
/// A file is taken only with newer ones that outweigh it, so a row is copied a logarithmic number of times.
pub(crate) fn due_for_merging(files: &[DataFile], writer: &Writer) -> Vec<DataFile> {
    if files.len() < MIN_FILES_TO_MERGE {
        return Vec::new();
    }
    let due = |partition: Vec<usize>| {
        let small = partition
            .into_iter()
            .rev()
            .take_while(|index| !writer.is_large(&files[*index]))
            .collect_vec();
        let (mut newer, mut length) = (0, 0);
        for (position, index) in small.iter().enumerate() {
            if rows(&files[*index]) <= TINY_FILE_ROWS.max(newer) {
                length = position + 1;
            }
            newer += rows(&files[*index]);
        }
        small.into_iter().take(if length < MIN_FILES_TO_MERGE {
            0
        } else {
            length
        })
    };
    let partitions = (0..files.len()).into_group_map_by(|index| &files[*index].partition_values);
    partitions
        .into_values()
        .flat_map(due)
        .sorted()
        .map(|index| files[index].clone())
        .collect()
}
