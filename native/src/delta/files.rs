//! A file of Delta's log as the core sees it.

use std::collections::HashMap;

use deltalake::kernel::{Add, AddCDCFile, DeletionVectorDescriptor, Remove};
use lakeloom_core::table_log::DataFile;
use lakeloom_sql::diagnostic::Result;
use serde_json::json;

use super::errors::invalid;

/// What the log says of a file, in any of the actions that name one.
pub(super) struct LoggedFile {
    path: String,
    size: i64,
    partition_values: HashMap<String, Option<String>>,
    stats: Option<String>,
    deletion_vector: Option<DeletionVectorDescriptor>,
    added_at: Option<i64>,
}

impl LoggedFile {
    pub(super) fn for_core(self) -> Result<DataFile> {
        let deleted = serde_json::from_value(json!(self.deletion_vector)).map_err(invalid)?;
        Ok(DataFile {
            path: self.path,
            size: self.size as u64,
            partition_values: self.partition_values.into_iter().collect(),
            stats: self.stats,
            deleted,
            added_at: self.added_at,
        })
    }
}

/// A file's deletion vector. The core describes it with the same JSON as the log.
pub(super) fn descriptor(file: &DataFile) -> Option<DeletionVectorDescriptor> {
    serde_json::from_value(json!(file.deleted)).ok()
}

impl From<Add> for LoggedFile {
    fn from(add: Add) -> Self {
        Self {
            path: add.path,
            size: add.size,
            partition_values: add.partition_values,
            stats: add.stats,
            deletion_vector: add.deletion_vector,
            added_at: Some(add.modification_time),
        }
    }
}

impl From<Remove> for LoggedFile {
    fn from(remove: Remove) -> Self {
        Self {
            path: remove.path,
            size: remove.size.unwrap_or(0),
            partition_values: remove.partition_values.unwrap_or_default(),
            stats: None,
            deletion_vector: remove.deletion_vector,
            added_at: None,
        }
    }
}

impl From<AddCDCFile> for LoggedFile {
    fn from(change: AddCDCFile) -> Self {
        Self {
            path: change.path,
            size: change.size,
            partition_values: change.partition_values,
            stats: None,
            deletion_vector: None,
            added_at: None,
        }
    }
}
