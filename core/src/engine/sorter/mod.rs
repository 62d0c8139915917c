//! Sorts any number of rows by a key, on all cores and in little memory.
//!
//! DataFusion's sort ends in one merge on one thread. This one ends in ranges of keys, each of
//! which is a task:
//!
//! 1. Rows are gathered in chunks, and a task sorts each chunk into a [`Run`].
//! 2. The keys are cut into [`ranges`] of about equal size.
//! 3. A task sorts the pieces that all runs have of one range, and goes on to work on those rows.
//!
//! Rows with equal keys are always in one range, in no particular order.

mod order;
mod ranges;
mod run;
mod turns;

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::relabel;
use order::SortKey;
pub(crate) use order::SortedRows;
use run::{Run, Shelf};
pub(super) use turns::Turns;

use super::{Engine, joined, size_of};

/// A chunk is one part in so many of the memory.
const CHUNKS_IN_MEMORY: usize = 64;
/// A larger chunk sorts more slowly, since it outgrows the processor's cache.
const MAX_CHUNK_BYTES: usize = 16 << 20;
/// The most tasks of one sorter, each of which holds a few chunks' worth of memory.
const MAX_TASKS: usize = 8;
/// Each run is an open file, so at this many the smaller ones are merged.
const MAX_RUNS: usize = 64;

/// A sort that is taking rows.
pub(crate) struct Sorter {
    shelf: Arc<Shelf>,
    /// How many chunks or ranges are worked on at once.
    tasks: usize,
    /// The size at which a chunk is sorted.
    chunk_bytes: usize,
    /// The rows of the next chunk.
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    sorting: VecDeque<SpawnedTask<Result<Run>>>,
    runs: Vec<Run>,
    /// The turns to wait for once it has proved large, unless it takes none or has its turn.
    turns: Option<Turns>,
}

impl Sorter {
    /// Sorts by the columns at these positions, ascending and with NULL first.
    pub(crate) fn new(engine: &Engine, schema: SchemaRef, columns: Vec<usize>) -> Self {
        let chunk_bytes = (engine.memory / CHUNKS_IN_MEMORY).min(MAX_CHUNK_BYTES);
        let key = SortKey { schema, columns };
        Self {
            shelf: Arc::new(Shelf::new(engine, key, chunk_bytes)),
            tasks: (engine.cores + 1).min(MAX_TASKS),
            chunk_bytes,
            waiting: Vec::new(),
            waiting_bytes: 0,
            sorting: VecDeque::new(),
            runs: Vec::new(),
            turns: None,
        }
    }

    /// A sorter that takes [`turns`] with others like it. It must not work for one of them, which
    /// would then wait for itself.
    pub(crate) fn taking_turns(engine: &Engine, schema: SchemaRef, columns: Vec<usize>) -> Self {
        Self {
            turns: Some(engine.turns_to_sort.clone()),
            ..Self::new(engine, schema, columns)
        }
    }

    pub(crate) async fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let bytes = size_of(batch);
        if self.waiting_bytes + bytes > self.chunk_bytes {
            if let Some(turns) = self.turns.take() {
                *self.shelf.turn.lock() = turns.wait().await;
            }
            self.sort_chunk();
            self.catch_up(self.tasks - 1).await?;
        }
        self.waiting.push(relabel(&self.shelf.key.schema, batch)?);
        self.waiting_bytes += bytes;
        Ok(())
    }

    /// Calls `work` for each range of keys, in tasks. The results come in the order of the keys.
    pub(crate) async fn finish<T: Send + 'static>(
        mut self,
        work: impl Fn(SortedRows) -> Result<T> + Send + Sync + 'static,
    ) -> Result<BoxStream<'static, Result<T>>> {
        if self.runs.is_empty() && self.sorting.is_empty() {
            let only_range = self.shelf.key.sort(&self.waiting)?;
            return Ok(stream::iter([work(only_range)]).boxed());
        }
        self.sort_chunk();
        self.catch_up(0).await?;
        let runs = std::mem::take(&mut self.runs);
        self.for_each_range(runs, work)
    }

    /// Starts to make a run of the rows that wait.
    fn sort_chunk(&mut self) {
        let chunk = std::mem::take(&mut self.waiting);
        let bytes = std::mem::take(&mut self.waiting_bytes);
        if chunk.is_empty() {
            return;
        }
        let shelf = Arc::clone(&self.shelf);
        self.sorting.push_back(SpawnedTask::spawn(async move {
            let sorted = shelf.key.sort(&chunk);
            drop(chunk);
            shelf.store(bytes, stream::iter([sorted]).boxed()).await
        }));
    }

    /// Waits until at most so many chunks are being sorted.
    async fn catch_up(&mut self, most: usize) -> Result<()> {
        while self.sorting.len() > most
            && let Some(task) = self.sorting.pop_front()
        {
            self.runs.push(joined(task).await?);
            if self.runs.len() == MAX_RUNS {
                self.merge_smaller_runs().await?;
            }
        }
        Ok(())
    }

    /// Makes one run of the smaller half.
    async fn merge_smaller_runs(&mut self) -> Result<()> {
        self.runs.sort_by_cached_key(Run::bytes);
        let smaller: Vec<_> = self.runs.drain(..MAX_RUNS / 2).collect();
        let bytes = smaller.iter().map(Run::bytes).sum();
        let merged = self.for_each_range(smaller, Ok)?;
        self.runs.push(self.shelf.store(bytes, merged).await?);
        Ok(())
    }

    fn for_each_range<T: Send + 'static>(
        &self,
        runs: Vec<Run>,
        work: impl Fn(SortedRows) -> Result<T> + Send + Sync + 'static,
    ) -> Result<BoxStream<'static, Result<T>>> {
        let shelf = Arc::clone(&self.shelf);
        let work = Arc::new(work);
        let start = move |pieces: Vec<RecordBatch>| {
            let shelf = Arc::clone(&shelf);
            let work = Arc::clone(&work);
            joined(SpawnedTask::spawn(async move {
                let sorted = shelf.key.sort(&pieces)?;
                drop(pieces);
                work(sorted)
            }))
        };
        let ranges = ranges::of(&self.shelf, runs, self.chunk_bytes / 2)?;
        Ok(ranges.map_ok(start).try_buffered(self.tasks).boxed())
    }
}
