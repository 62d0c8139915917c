//! The object stores behind a URL: the disk, and the three clouds.

mod cloud;
mod disk;
mod watched;

pub(crate) use cloud::Clouds;
pub(crate) use disk::{Disk, flush_early};
pub use watched::{Watched, Watcher};
