//! Versioned tables: Parquet files, and a log that says which of them count.
//!
//! The core reads and writes the files. A [`TableStore`] keeps only the [`log`].
//!
//! - A table is defined by its [`metadata`]: each [`mod@column`] with its [`mapping`], its
//!   [`properties`] and its [`checks`]. ALTER can [`reshape`] the columns.
//! - To read, a [`scan`] hands DataFusion a [`provider`] of the files, after [`skipping`] some by
//!   their [`statistics`] and the wanted [`keys`], by which a [`key_search`] skips pages too.
//!   [`changes`] reads what lies between two versions.
//! - To write, a [`transaction`] makes an [`edit`] of the files, and commits. New rows pass through
//!   a [`sorting_writer`] and a [`writer`] to the [`encoder`].
//! - A row that goes is named by its [`address`], which [`find`] gives for its values. The [`fate`]
//!   of its file is to be rewritten, or to get a deletion [`vector`].
//! - [`compaction`] chooses small files to merge, and [`vacuum`] those that nothing needs any more.

mod address;
pub(crate) mod changes;
mod checks;
mod column;
pub(crate) mod compaction;
mod conform;
mod edit;
mod encoder;
mod fate;
pub(crate) mod find;
mod folders;
mod identity;
mod journal;
mod key_search;
pub(crate) mod keys;
mod log;
mod mapping;
mod mark;
mod metadata;
pub(crate) mod multiset;
mod older_files;
pub(crate) mod properties;
mod provider;
mod reshape;
pub(crate) mod scan;
mod skipping;
mod sorted_keys;
mod sorting_writer;
pub(crate) mod statistics;
mod transaction;
pub(crate) mod vacuum;
mod vector;
mod writer;

pub(crate) use address::{BEYOND_ADDRESSES, StoredRows};
pub use checks::CHECK_PREFIX;
pub use column::ColumnMeta;
pub(crate) use column::schema_of;
pub(crate) use edit::Edit;
pub(crate) use encoder::Encoder;
pub(crate) use fate::Vectors;
pub(crate) use folders::partition_folders;
pub use journal::Journal;
pub use log::{Commit, DataFile, PRIVATE_FOLDER, Protocol, Snapshot, TableStore};
pub(crate) use log::{discard, row_count};
pub use mapping::{MAPPING_MODE, MAX_COLUMN_ID, Mapping};
pub use metadata::Metadata;
pub use properties::{CHANGE_FEED, DELETION_VECTORS};
pub(crate) use transaction::{Transaction, bytes_of, conflict};
pub use vector::{DeletionVector, is_vector_file};
pub(crate) use writer::Writer;
