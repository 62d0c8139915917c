//! Cuts sorted runs at the same keys, into ranges that can be worked on apart.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::Batches;

use super::order::SortKey;
use super::run::{Run, Shelf};

/// For each range in turn, the pieces that the runs have of it. They hold about `range_bytes`.
pub(super) fn of(
    shelf: &Arc<Shelf>,
    runs: Vec<Run>,
    range_bytes: usize,
) -> Result<BoxStream<'static, Result<Vec<RecordBatch>>>> {
    let last_keys = last_keys(&runs, range_bytes).into_iter();
    let mut cursors = Vec::new();
    for run in runs {
        let blocks = shelf.read(run)?;
        cursors.push(Cursor { blocks, rest: None });
    }
    let cutter = Cutter {
        shelf: Arc::clone(shelf),
        last_keys,
        cursors,
    };
    Ok(stream::try_unfold(cutter, Cutter::next_range).boxed())
}

/// The key at which each range ends.
fn last_keys(runs: &[Run], range_bytes: usize) -> Vec<Vec<u8>> {
    let blocks = runs.iter().flat_map(|run| &run.index);
    let mut blocks = blocks.sorted_by_key(|block| &block.last_key).peekable();
    let mut keys = Vec::new();
    let mut bytes = 0;
    while let Some(block) = blocks.next() {
        bytes += block.bytes;
        if bytes >= range_bytes || blocks.peek().is_none() {
            keys.push(block.last_key.clone());
            bytes = 0;
        }
    }
    keys.dedup();
    keys
}

/// Reads all runs side by side.
struct Cutter {
    shelf: Arc<Shelf>,
    /// The ends of the ranges that are still to come.
    last_keys: std::vec::IntoIter<Vec<u8>>,
    cursors: Vec<Cursor>,
}

impl Cutter {
    async fn next_range(mut self) -> Result<Option<(Vec<RecordBatch>, Self)>> {
        let Some(last_key) = self.last_keys.next() else {
            return Ok(None);
        };
        let mut pieces = Vec::new();
        for cursor in &mut self.cursors {
            pieces.extend(cursor.take_through(&last_key, &self.shelf.key).await?);
        }
        Ok(Some((pieces, self)))
    }
}

/// A place in a run.
struct Cursor {
    blocks: Batches,
    /// What the last range has left of a block.
    rest: Option<RecordBatch>,
}

impl Cursor {
    /// The next rows whose keys are at most `last_key`.
    async fn take_through(&mut self, last_key: &[u8], key: &SortKey) -> Result<Vec<RecordBatch>> {
        let mut pieces = Vec::new();
        while let Some(block) = self.next_block().await? {
            let rows = rows_through(last_key, &block, key)?;
            pieces.push(block.slice(0, rows));
            if rows < block.num_rows() {
                self.rest = Some(block.slice(rows, block.num_rows() - rows));
                break;
            }
        }
        Ok(pieces)
    }

    async fn next_block(&mut self) -> Result<Option<RecordBatch>> {
        match self.rest.take() {
            Some(rest) => Ok(Some(rest)),
            None => self.blocks.try_next().await,
        }
    }
}

/// How many rows of a block have keys that are at most `last_key`, by binary search.
fn rows_through(last_key: &[u8], block: &RecordBatch, key: &SortKey) -> Result<usize> {
    let mut at_least = 0;
    let mut at_most = block.num_rows();
    while at_least < at_most {
        let middle = at_least.midpoint(at_most);
        if key.of_row(block, middle)?.as_slice() <= last_key {
            at_least = middle + 1;
        } else {
            at_most = middle;
        }
    }
    Ok(at_least)
}
