//! One change to a table. Nothing is visible until the commit.

use std::collections::HashSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::plan::scan::Batches;

use super::changes::{ChangeType, change_type_column};
use super::log::version_after;
use super::{
    CHANGE_FEED, Commit, DataFile, Metadata, Snapshot, TableStore, Writer, discard, row_count,
    schema_of, statistics,
};
use crate::location::Location;

/// The folder of Lakeloom's own files in a table's. Delta's VACUUM leaves names with a leading
/// underscore alone.
pub const PRIVATE_FOLDER: &str = "_lakeloom/";

/// The next version of a table, while its files are written.
pub struct Transaction {
    pub root: Location,
    /// The version that it starts from. A new table has none.
    pub base: Option<Snapshot>,
    /// The metadata that the table has afterwards.
    pub metadata: Metadata,
    /// The writer of the new data files.
    pub rows: Writer,
    /// The writer of the change files.
    changes: Writer,
    /// The commit so far, without the files of the two writers.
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
        let version = version_after(base.as_ref());
        // Changes are always kept. Only a change feed that was asked for is shown to other engines.
        let change_folder = if metadata.is_on(CHANGE_FEED) {
            "_change_data/".into()
        } else {
            format!("{PRIVATE_FOLDER}changes/")
        };
        let mut change_columns = metadata.columns.clone();
        change_columns.push(change_type_column());
        let writer = |folder: &str, schema| {
            Writer::new(root, folder, version, schema, &metadata.partitioned_by)
        };
        Self {
            root: root.clone(),
            rows: writer("", metadata.schema()),
            changes: writer(&change_folder, schema_of(&change_columns)),
            commit: Commit {
                operation: operation.to_owned(),
                ..Commit::default()
            },
            base,
            metadata,
        }
    }

    /// Starts from `base`, and keeps its metadata.
    pub fn on(base: &Snapshot, operation: &str) -> Self {
        let metadata = (*base.metadata).clone();
        Self::new(&base.root, Some(base.clone()), metadata, operation)
    }

    /// The files of the base that are not removed so far.
    pub fn files(&self) -> Vec<DataFile> {
        let Some(base) = &self.base else {
            return Vec::new();
        };
        let removed: HashSet<_> = self.commit.removed.iter().map(|file| &file.path).collect();
        let stays = |file: &&DataFile| !removed.contains(&file.path);
        base.files.iter().filter(stays).cloned().collect()
    }

    /// Removes all files of the base, and says how many rows they have.
    pub(crate) fn remove_all(&mut self) -> u64 {
        let files = self.files();
        self.commit.removed.extend(files.iter().cloned());
        row_count(&files)
    }

    /// Checks and writes rows, and gives them as they are stored, with their identities.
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
        self.rows.write(&batch).await?;
        Ok(batch)
    }

    /// Adds all rows of a stream, and says how many there were.
    pub(crate) async fn add_all(&mut self, mut batches: Batches) -> Result<u64> {
        let mut rows = 0;
        while let Some(batch) = batches.try_next().await? {
            self.add(&batch).await?;
            rows += batch.num_rows() as u64;
        }
        Ok(rows)
    }

    /// Writes rows to the change files. A commit that records any change must record all of them.
    pub async fn record(&mut self, change: ChangeType, rows: &RecordBatch) -> Result<()> {
        let labels = std::iter::repeat_n(change.name(), rows.num_rows());
        let labels: ArrayRef = Arc::new(StringArray::from_iter_values(labels));
        let columns = rows.columns().iter().cloned().chain([labels]).enumerate();
        // The writer gives the columns their names.
        let numbered = columns.map(|(index, column)| (index.to_string(), column));
        let batch = RecordBatch::try_from_iter(numbered)?;
        self.changes.write(&batch).await
    }

    /// Sets one of the commit's metrics.
    pub fn count(&mut self, metric: &str, value: u64) {
        self.commit.metrics.insert(metric.to_owned(), value);
    }

    pub(crate) fn changes_metadata(&self) -> bool {
        match &self.base {
            Some(base) => *base.metadata != self.metadata,
            None => true,
        }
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
        discard(&self.root, &self.rows.written).await;
        discard(&self.root, &self.changes.written).await;
    }

    /// Completes the files, and makes them the table's next version.
    pub async fn commit(
        &mut self,
        store: &dyn TableStore,
        timestamp: DateTime<Utc>,
    ) -> Result<Snapshot> {
        if self.breaks_append_only() {
            self.abandon().await;
            bail!(
                Violation,
                "the table has `delta.appendOnly = true`, so its rows cannot be changed or removed"
            );
        }
        let id = uuid::Uuid::new_v4().to_string();
        let mut commit = self.commit.clone();
        commit.id = Some(id.clone());
        commit.timestamp = timestamp;
        commit.metadata = self.changes_metadata().then(|| self.metadata.clone());
        commit.added.extend(self.rows.finish().await?);
        let changes = self.changes.finish().await?;
        commit.changes = changes.into_iter().map(without_ranges).collect();
        match store.commit(&self.root, self.base.as_ref(), commit).await {
            Err(error) if error.kind == Kind::Conflict => self.settle_conflict(store, id).await,
            // After any other error the commit may have taken effect, so its files must stay.
            result => result,
        }
    }

    fn breaks_append_only(&self) -> bool {
        let Some(base) = &self.base else {
            return false;
        };
        let removes_rows = !self.commit.removed.is_empty() && !self.commit.keeps_rows;
        base.metadata.is_append_only() && removes_rows
    }

    /// Fails unless the commit in the way has this `id`. A client that sends a request again finds
    /// its own commit in the way.
    async fn settle_conflict(&self, store: &dyn TableStore, id: String) -> Result<Snapshot> {
        let version = version_after(self.base.as_ref());
        let Some(winner) = store.commit_at(&self.root, version).await? else {
            return Err(conflict());
        };
        if winner.id != Some(id) {
            self.abandon().await;
            return Err(conflict());
        }
        let committed = store.snapshot(&self.root, Some(version)).await?;
        committed.ok_or_else(conflict)
    }
}

/// The error of a writer that another has overtaken.
pub(crate) fn conflict() -> Error {
    Kind::Conflict
        .error("another writer changed the table first")
        .help("nothing was written; try again")
}

/// A change file with no statistics but its number of rows. The least and greatest values of a few
/// deleted rows are those rows, and the log would keep them.
fn without_ranges(file: DataFile) -> DataFile {
    let stats = statistics::row_count(&file).map(|rows| format!(r#"{{"numRecords":{rows}}}"#));
    DataFile { stats, ..file }
}
