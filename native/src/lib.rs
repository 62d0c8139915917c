//! Lakeloom on a machine of its own: Delta tables on disk, and the command line.

pub mod cli;
pub mod delta;
mod embedded;
pub mod machine;
mod project_files;
mod python;
mod sandbox;
pub mod store;
mod ui;
