//! A file of Delta's log as the core sees it.

use std::collections::HashMap;
use std::sync::Arc;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor as KernelDescriptor;
use deltalake::kernel::{Add, AddCDCFile, DeletionVectorDescriptor, LogicalFileView, Remove};
use deltalake::logstore::LogStoreRef;
use lakeloom_core::table_log::{DataFile, DeletionVector};
use lakeloom_sql::diagnostic::{Kind, Result};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::errors::failure;

/// What the log says of a file, in any of the actions that name one.
pub(super) struct LoggedFile {
    path: String,
    size: i64,
    partition_values: HashMap<String, Option<String>>,
    stats: Option<String>,
    deletion_vector: Option<DeletionVectorDescriptor>,
}

impl LoggedFile {
    /// The core's form of the file, for which its deletion vector is read.
    pub(super) async fn load(self, log: &LogStoreRef) -> Result<DataFile> {
        if is_absolute(&self.path) {
            return Err(Kind::Unsupported.error(
                "a table with files outside its folder, as a shallow clone has, is not supported",
            ));
        }
        let deleted = match self.deletion_vector {
            Some(descriptor) => Some(Arc::new(read_deletion_vector(descriptor, log).await?)),
            None => None,
        };
        Ok(DataFile {
            path: self.path,
            size: self.size as u64,
            partition_values: self.partition_values.into_iter().collect(),
            stats: self.stats,
            deleted,
        })
    }
}

/// Whether a path starts at the root, or with a URL's scheme.
fn is_absolute(path: &str) -> bool {
    let first_part = path.split('/').next().unwrap_or_default();
    path.starts_with('/') || first_part.ends_with(':')
}

async fn read_deletion_vector(
    descriptor: DeletionVectorDescriptor,
    log: &LogStoreRef,
) -> Result<DeletionVector> {
    let storage = log.engine(None).storage_handler();
    let root = log.root_url().clone();
    let vector = KernelDescriptor::try_from(descriptor.clone());
    let task = spawn_blocking(move || Ok(vector?.row_indexes(storage, &root)?));
    let rows = task
        .await
        .map_err(|error| Kind::Engine.error(error.to_string()))?;
    Ok(DeletionVector {
        descriptor: json!(descriptor),
        rows: rows.map_err(failure)?,
    })
}

/// A file's deletion vector, as the log that it came from described it.
pub(super) fn descriptor(file: &DataFile) -> Option<DeletionVectorDescriptor> {
    serde_json::from_value(file.deleted.as_ref()?.descriptor.clone()).ok()
}

impl From<&LogicalFileView> for LoggedFile {
    fn from(file: &LogicalFileView) -> Self {
        Self {
            path: file.path().into_owned(),
            size: file.size(),
            partition_values: file.partition_values_map(),
            stats: file.stats(),
            deletion_vector: file.deletion_vector_descriptor(),
        }
    }
}

impl From<Add> for LoggedFile {
    fn from(add: Add) -> Self {
        Self {
            path: add.path,
            size: add.size,
            partition_values: add.partition_values,
            stats: add.stats,
            deletion_vector: add.deletion_vector,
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
        }
    }
}
