//! A file of Delta's log as the core sees it.

use std::collections::HashMap;
use std::sync::Arc;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor as Vector;
use deltalake::kernel::DeletionVectorDescriptor;
use deltalake::logstore::LogStoreRef;
use lakeloom_core::table_log::{DataFile, DeletionVector};
use lakeloom_sql::diagnostic::{Kind, Result};
use serde_json::json;

use super::failure;

pub(super) struct Logged {
    pub path: String,
    pub size: i64,
    pub partition_values: HashMap<String, Option<String>>,
    pub stats: Option<String>,
    pub deletion_vector: Option<DeletionVectorDescriptor>,
}

impl Logged {
    pub(super) async fn load(self, log: &LogStoreRef) -> Result<DataFile> {
        if self.path.starts_with('/')
            || self
                .path
                .split('/')
                .next()
                .is_some_and(|first| first.ends_with(':'))
        {
            return Err(Kind::Unsupported.error(
                "a table with files outside its folder, as a shallow clone has, is not supported",
            ));
        }
        let mut deleted = None;
        if let Some(descriptor) = self.deletion_vector {
            let (storage, root) = (log.engine(None).storage_handler(), log.root_url().clone());
            let (vector, descriptor) = (Vector::try_from(descriptor.clone()), json!(descriptor));
            let read =
                tokio::task::spawn_blocking(move || Ok(vector?.row_indexes(storage, &root)?));
            let rows = read
                .await
                .map_err(|error| Kind::Engine.error(error.to_string()))?
                .map_err(failure)?;
            deleted = Some(Arc::new(DeletionVector { descriptor, rows }));
        }
        let partition_values = self.partition_values.into_iter().collect();
        Ok(DataFile {
            path: self.path,
            size: self.size as u64,
            partition_values,
            stats: self.stats,
            deleted,
        })
    }
}

pub(super) fn descriptor(file: &DataFile) -> Option<DeletionVectorDescriptor> {
    serde_json::from_value(file.deleted.as_ref()?.descriptor.clone()).ok()
}
