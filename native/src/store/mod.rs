//! The object stores behind a URL: the disk, and the three clouds.

mod cloud;
mod disk;
mod names;
mod watched;

pub use cloud::Clouds;
pub use disk::Disk;
pub use watched::{Watched, Watcher};
