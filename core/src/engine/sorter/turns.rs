//! Large sorts take turns.
//!
//! One keeps several cores busy, so more at once would end no sooner. They would only share the
//! memory, and each spill most of its rows.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// About how many cores one sort keeps busy.
const CORES_PER_SORT: usize = 4;
/// The sorts whose turn it is may keep their runs in one part in so many of the memory.
const MEMORY_PARTS: usize = 3;

/// The turns of one engine. Clones share them.
#[derive(Clone)]
pub(crate) struct Turns {
    free: Arc<Semaphore>,
    bytes_of_each: usize,
}

/// One sort's turn, which ends when this is dropped.
pub(super) struct Turn {
    _permit: OwnedSemaphorePermit,
    /// The memory for its runs.
    pub bytes: usize,
}

impl Turns {
    pub(crate) fn new(cores: usize, memory: usize) -> Self {
        let at_once = cores.div_ceil(CORES_PER_SORT);
        Self {
            free: Arc::new(Semaphore::new(at_once)),
            bytes_of_each: memory / MEMORY_PARTS / at_once,
        }
    }

    /// Waits for a turn. There is none only if the semaphore is closed, which nothing does.
    pub(super) async fn wait(&self) -> Option<Turn> {
        let permit = Arc::clone(&self.free).acquire_owned().await.ok()?;
        Some(Turn {
            _permit: permit,
            bytes: self.bytes_of_each,
        })
    }
}
