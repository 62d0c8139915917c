//! Sorted runs, which wait in memory while there is room, and otherwise in temporary files.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::execution::SpillFile;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::SpillManager;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::Batches;
use parking_lot::Mutex;

use super::order::{SortKey, SortedRows};
use super::turns::Turn;
use crate::engine::{Engine, size_of};

/// Without a turn, a sorter's runs may stay in one part in so many of the memory.
const MEMORY_PARTS: usize = 16;
/// While runs are merged, one block of each is in memory.
const BLOCKS_IN_CHUNK: usize = 64;

/// Rows in the order of their keys, as small blocks.
pub(super) struct Run {
    /// The blocks, unless they are in the `file`.
    held: Vec<RecordBatch>,
    file: Option<Arc<dyn SpillFile>>,
    pub index: Vec<BlockEntry>,
}

/// What is known of a block without reading it.
pub(super) struct BlockEntry {
    pub last_key: Vec<u8>,
    pub bytes: usize,
}

impl Run {
    pub(super) fn bytes(&self) -> usize {
        self.index.iter().map(|block| block.bytes).sum()
    }
}

/// The keeper of one sorter's runs.
pub(super) struct Shelf {
    pub key: SortKey,
    block_bytes: usize,
    /// The memory of the runs that are held.
    reservation: MemoryReservation,
    /// How far that may grow. Without temporary files there is no limit.
    max_held_bytes: Option<usize>,
    /// The sorter's turn, which may allow more, and lasts until its last range is done.
    pub turn: Mutex<Option<Turn>>,
    files: SpillManager,
}

impl Shelf {
    pub(super) fn new(engine: &Engine, key: SortKey, chunk_bytes: usize) -> Self {
        let pool = &engine.state.runtime_env().memory_pool;
        Self {
            files: engine.temporary_files(&key.schema),
            key,
            block_bytes: chunk_bytes / BLOCKS_IN_CHUNK,
            reservation: MemoryConsumer::new("sorted runs").register(pool),
            max_held_bytes: engine.can_spill.then_some(engine.memory / MEMORY_PARTS),
            turn: Mutex::default(),
        }
    }

    /// Makes a run of `parts`, which follow each other in order and have so many `bytes` together.
    pub(super) async fn store(
        &self,
        bytes: usize,
        mut parts: BoxStream<'static, Result<SortedRows>>,
    ) -> Result<Run> {
        let mut writer = None;
        if !self.finds_room_for(bytes) {
            writer = Some(self.files.create_in_progress_file("sorted rows")?);
        }
        let mut held = Vec::new();
        let mut index = Vec::new();
        while let Some(part) = parts.try_next().await? {
            let blocks = size_of(&part.rows).div_ceil(self.block_bytes).max(1);
            let block_rows = part.order.len().div_ceil(blocks).max(1);
            for block in part.in_blocks(block_rows)? {
                index.push(BlockEntry {
                    last_key: self.key.of_row(&block, block.num_rows() - 1)?,
                    bytes: size_of(&block),
                });
                if let Some(writer) = &mut writer {
                    writer.append_batch(&block)?;
                } else {
                    held.push(block);
                }
            }
        }
        let file = match &mut writer {
            Some(writer) => writer.finish()?,
            None => None,
        };
        Ok(Run { held, file, index })
    }

    fn finds_room_for(&self, bytes: usize) -> bool {
        let Some(mut most) = self.max_held_bytes else {
            return true;
        };
        if let Some(turn) = self.turn.lock().as_ref() {
            most = most.max(turn.bytes);
        }
        self.reservation.size() + bytes <= most && self.reservation.try_grow(bytes).is_ok()
    }

    pub(super) fn read(&self, run: Run) -> Result<Batches> {
        let Some(file) = run.file else {
            return Ok(stream::iter(run.held).map(Ok).boxed());
        };
        let blocks = self.files.read_spill_as_stream_unbuffered(file, None)?;
        Ok(blocks.err_into().boxed())
    }
}
