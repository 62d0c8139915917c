//! Shares the memory among the steps of all queries.

use std::fmt;

use datafusion::arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{
    FairSpillPool, MemoryConsumer, MemoryPool, MemoryReservation,
};

/// The size of a batch in bytes. A slice counts for its own rows only.
pub(crate) fn size_of(batch: &RecordBatch) -> usize {
    let columns = batch.columns().iter();
    columns
        .map(|column| column.to_data().get_slice_memory_size().unwrap_or_default())
        .sum()
}

/// A fair pool in which every step gets a little, whatever the others hold. Otherwise one sort's
/// merge can starve the next.
#[derive(Debug)]
pub(super) struct Pool {
    fair: FairSpillPool,
    /// The bytes that no step is refused.
    guaranteed: usize,
}

impl Pool {
    pub(super) fn new(bytes: usize) -> Self {
        Self {
            fair: FairSpillPool::new(bytes),
            guaranteed: bytes / 16,
        }
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        self.fair.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.fair.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.fair.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        self.fair.grow(reservation, more);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        self.fair.shrink(reservation, less);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        // The last merge of a sort holds a batch or two of each input. It cannot spill, and is too
        // late to start again.
        let step = reservation.consumer().name();
        let is_last_merge = step.starts_with("SortPreservingMergeExec");
        if reservation.size() + more > self.guaranteed && !is_last_merge {
            return self.fair.try_grow(reservation, more);
        }
        self.grow(reservation, more);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.fair.reserved()
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fair.fmt(f)
    }
}
