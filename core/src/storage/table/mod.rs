//! Versioned tables: Parquet files, and a log that says which of them count.
//!
//! The core reads and writes the files. A [`TableStore`] keeps only the [`log`].
//!
//! - A table is defined by its [`metadata`]: each [`mod@column`], and its [`properties`].
//! - To read, a [`scan`] hands DataFusion a [`provider`] of the files, which skips some by their
//!   [`statistics`] and the wanted [`keys`]. [`changes`] reads what lies between two versions.
//! - To write, a [`transaction`] passes rows through a [`writer`] to the [`encoder`], and commits.
//!   Rows are removed by a [`rewrite`] of their files, which finds them with a [`multiset`].
//! - [`vacuum`] finds the files that nothing needs any more.

pub(crate) mod changes;
mod column;
mod conform;
mod encoder;
mod folders;
mod identity;
mod journal;
pub(crate) mod keys;
mod log;
mod mark;
mod metadata;
pub(crate) mod multiset;
mod older_files;
pub(crate) mod properties;
mod provider;
pub(crate) mod rewrite;
pub(crate) mod scan;
pub(crate) mod statistics;
mod transaction;
pub(crate) mod vacuum;
mod writer;

pub use column::ColumnMeta;
pub(crate) use column::schema_of;
pub(crate) use encoder::Encoder;
pub(crate) use folders::partition_folders;
pub use journal::Journal;
pub use log::{Commit, DataFile, DeletionVector, Snapshot, TableStore};
pub(crate) use log::{discard, row_count};
pub use metadata::Metadata;
pub use properties::CHANGE_FEED;
pub(crate) use transaction::conflict;
pub use transaction::{PRIVATE_FOLDER, Transaction};
pub(crate) use writer::Writer;
