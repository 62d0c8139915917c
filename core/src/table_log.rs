//! What a host needs in order to keep the log of a table: the [`TableStore`] trait, and the records
//! that pass through it. The core reads and writes the data files itself.

pub use crate::storage::table::{
    CHANGE_FEED, CHECK_PREFIX, ColumnMeta, Commit, DELETION_VECTORS, DataFile, DeletionVector,
    Journal, MAPPING_MODE, MAX_COLUMN_ID, Mapping, Metadata, PRIVATE_FOLDER, Protocol, Snapshot,
    TableStore, is_vector_file,
};
