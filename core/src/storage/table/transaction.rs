//! One change to a table. Nothing is visible until the commit.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::DataType;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::plan::scan::Batches;

use super::changes::{CHANGE_TYPE, ChangeType};
use super::{
    CHANGE_FEED, ColumnMeta, Commit, DataFile, Metadata, Snapshot, TableStore, Writer, discard,
    row_count, schema_of, statistics,
};
use crate::location::Location;

/// Lakeloom's own files in a table's folder. Delta's VACUUM leaves names with a leading underscore alone.
pub const PRIVATE_FOLDER: &str = "_lakeloom/";

pub struct Transaction {
    pub root: Location,
    pub base: Option<Snapshot>,
    pub metadata: Metadata,
    pub rows: Writer,
    changes: Writer,
    pub commit: Commit,
}

impl Transaction {
    /// Starts from `base`, or creates the table. Afterwards it has this `metadata`.
    pub fn new(
        root: &Location,
        base: Option<Snapshot>,
        mut metadata: Metadata,
        operation: &str,
    ) -> Self {
        if let Some(base) = &base {
            metadata.id.clone_from(&base.metadata.id);
            metadata.count_on_from(Some(&base.metadata));
        }
        let version = base.as_ref().map_or(0, |base| base.version + 1);
        // Changes are always kept. Only a change feed that was asked for is shown to other engines.
        let folder = if metadata.is_on(CHANGE_FEED) {
            "_change_data/".into()
        } else {
            format!("{PRIVATE_FOLDER}changes/")
        };
        let change_columns = [
            metadata.columns.clone(),
            vec![ColumnMeta::new(CHANGE_TYPE, DataType::Utf8)],
        ]
        .concat();
        Self {
            root: root.clone(),
            rows: Writer::new(
                root,
                "",
                version,
                metadata.schema(),
                &metadata.partitioned_by,
            ),
            changes: Writer::new(
                root,
                &folder,
                version,
                schema_of(&change_columns),
                &metadata.partitioned_by,
            ),
            commit: Commit {
                operation: operation.to_owned(),
                ..Commit::default()
            },
            base,
            metadata,
        }
    }

    pub fn on(base: &Snapshot, operation: &str) -> Self {
        Self::new(
            &base.root,
            Some(base.clone()),
            (*base.metadata).clone(),
            operation,
        )
    }

    /// The files of the base that are not removed so far.
    pub fn files(&self) -> Vec<DataFile> {
        let removed: std::collections::HashSet<_> =
            self.commit.removed.iter().map(|file| &file.path).collect();
        self.base
            .iter()
            .flat_map(|base| base.files.iter())
            .filter(|file| !removed.contains(&file.path))
            .cloned()
            .collect()
    }

    /// Says how many rows that removes.
    pub(crate) fn remove_all(&mut self) -> u64 {
        let files = self.files();
        self.commit.removed.extend(files.iter().cloned());
        row_count(&files)
    }

    /// Gives the rows as they are stored, with their identities.
    pub async fn add(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let batch = self.metadata.number(batch)?;
        for (column, values) in self.metadata.columns.iter().zip(batch.columns()) {
            if column.not_null && values.null_count() > 0 {
                bail!(
                    Violation,
                    "the column `{}` is NOT NULL, and a row has no value for it",
                    column.name
                );
            }
            column.restrictions.check(values, &column.name)?;
        }
        self.rows.write(&batch).await.map(|()| batch)
    }

    /// Says how many rows there were.
    pub(crate) async fn add_all(&mut self, mut batches: Batches) -> Result<u64> {
        let mut rows = 0;
        while let Some(batch) = batches.try_next().await? {
            self.add(&batch).await?;
            rows += batch.num_rows() as u64;
        }
        Ok(rows)
    }

    /// A commit that records any change must record all of them.
    pub async fn record(&mut self, change: ChangeType, rows: &RecordBatch) -> Result<()> {
        let label: ArrayRef = Arc::new(StringArray::from_iter_values(std::iter::repeat_n(
            change.name(),
            rows.num_rows(),
        )));
        let columns = rows.columns().iter().cloned().chain([label]).enumerate();
        self.changes
            .write(&RecordBatch::try_from_iter(
                columns.map(|(index, column)| (index.to_string(), column)),
            )?)
            .await
    }

    pub fn count(&mut self, metric: &str, value: u64) {
        self.commit.metrics.insert(metric.to_owned(), value);
    }

    pub(crate) fn changes_metadata(&self) -> bool {
        self.base
            .as_ref()
            .is_none_or(|base| *base.metadata != self.metadata)
    }

    /// Passes a result on. After an error, the files written so far are deleted.
    pub(crate) async fn unless_failed<T>(&self, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.abandon().await;
        }
        result
    }

    /// Deletes the files written so far.
    pub(crate) async fn abandon(&self) {
        discard(
            &self.root,
            &[&self.rows.written[..], &self.changes.written].concat(),
        )
        .await;
    }

    pub async fn commit(
        &mut self,
        store: &dyn TableStore,
        timestamp: DateTime<Utc>,
    ) -> Result<Snapshot> {
        let was_append_only = self
            .base
            .as_ref()
            .is_some_and(|base| base.metadata.is_append_only());
        if was_append_only && !self.commit.removed.is_empty() && !self.commit.keeps_rows {
            self.abandon().await;
            bail!(
                Violation,
                "the table has `delta.appendOnly = true`, so its rows cannot be changed or removed"
            );
        }
        let id = Some(uuid::Uuid::new_v4().to_string());
        // The least and greatest values of a few deleted rows are those rows, and the log would keep them.
        let uncharted = |file: DataFile| {
            let stats =
                statistics::row_count(&file).map(|rows| format!(r#"{{"numRecords":{rows}}}"#));
            DataFile { stats, ..file }
        };
        let commit = Commit {
            id: id.clone(),
            timestamp,
            metadata: self.changes_metadata().then(|| self.metadata.clone()),
            added: [self.commit.added.clone(), self.rows.finish().await?].concat(),
            changes: self
                .changes
                .finish()
                .await?
                .into_iter()
                .map(uncharted)
                .collect(),
            ..self.commit.clone()
        };
        // After any other error the commit may have taken effect, so its files must stay.
        let version = self.base.as_ref().map_or(0, |base| base.version + 1);
        match store.commit(&self.root, self.base.as_ref(), commit).await {
            Err(error) if error.kind == Kind::Conflict => {
                // A client that sends a request again finds its own commit in the way.
                let winner = store
                    .commit_at(&self.root, version)
                    .await?
                    .ok_or_else(conflict)?;
                if winner.id == id {
                    return store
                        .snapshot(&self.root, Some(version))
                        .await?
                        .ok_or_else(conflict);
                }
                self.abandon().await;
                Err(conflict())
            }
            result => result,
        }
    }
}

pub(crate) fn conflict() -> Error {
    Kind::Conflict
        .error("another writer changed the table first")
        .help("nothing was written; try again")
}
