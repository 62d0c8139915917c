//! The user's wish to stop the work under way, from Ctrl-C or a page's button.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A switch that any thread can throw. Its clones share it.
#[derive(Clone, Default)]
pub struct Interrupt {
    is_requested: Arc<AtomicBool>,
    /// Whether no Python has been told of the latest request.
    is_news: Arc<AtomicBool>,
}

impl Interrupt {
    pub fn request(&self) {
        self.is_requested.store(true, Ordering::SeqCst);
        self.is_news.store(true, Ordering::SeqCst);
    }

    /// Lets the next work run.
    pub fn clear(&self) {
        self.is_news.store(false, Ordering::SeqCst);
        self.is_requested.store(false, Ordering::SeqCst);
    }

    pub fn is_requested(&self) -> bool {
        self.is_requested.load(Ordering::SeqCst)
    }

    /// Says yes once for each request.
    pub(crate) fn take_news(&self) -> bool {
        self.is_news.swap(false, Ordering::SeqCst)
    }
}
