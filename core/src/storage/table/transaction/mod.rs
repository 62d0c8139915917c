//! One change to a table, and the only way to make one. Nothing is visible until the [`commit`].
//!
//! A caller says which rows arrive, change and go. The transaction checks them, has an [`Edit`]
//! carry that out in the files, and writes the change [`feed`].

mod commit;
mod feed;
mod metrics;

use std::sync::Arc;

pub(crate) use commit::conflict;
use datafusion::arrow::array::{Array, RecordBatch};
use feed::Recorder;
use futures::TryStreamExt;
use lakeloom_sql::constraint::Constraint;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::plan::scan::Batches;
use lakeloom_sql::relation::Relation;
pub(crate) use metrics::bytes_of;
use serde_json::json;

use super::changes::ChangeType;
use super::log::version_after;
use super::{
    Commit, DataFile, Edit, Metadata, Snapshot, StoredRows, TableStore, Writer, discard, row_count,
    scan,
};
use crate::engine::Engine;
use crate::location::Location;

/// The next version of a table, while its files are written.
pub(crate) struct Transaction {
    store: Arc<dyn TableStore>,
    /// The version that it starts from. A new table has none.
    base: Option<Snapshot>,
    /// The metadata that the table has afterwards.
    metadata: Metadata,
    edit: Edit,
    recorder: Recorder,
    /// The commit so far, without its files.
    commit: Commit,
    /// Whether the table has just taken deletion vectors by itself.
    takes_vectors: bool,
    /// The dialect in which the table's checks are tested.
    pub dialect: Dialect,
    /// The conditions on new rows, once the first have come.
    constraints: Option<Vec<Constraint>>,
}

impl Transaction {
    /// Starts from `base`, or creates the table. Afterwards it has this `metadata`.
    pub(in crate::storage) fn new(
        store: Arc<dyn TableStore>,
        engine: &Engine,
        root: &Location,
        base: Option<Snapshot>,
        mut metadata: Metadata,
        operation: &str,
    ) -> Self {
        let mut files = Vec::new();
        if let Some(base) = &base {
            metadata.id.clone_from(&base.metadata.id);
            metadata.count_on_from(Some(&base.metadata));
            files = base.files.to_vec();
        }
        metadata.complete_mapping(base.as_ref().map(|base| &*base.metadata));
        let version = version_after(base.as_ref());
        let writer = Writer::new(root, "", version, &metadata);
        Self {
            store,
            base,
            edit: Edit::new(engine, &metadata, files, writer),
            recorder: Recorder::new(root, &metadata, version),
            metadata,
            commit: Commit {
                operation: operation.to_owned(),
                ..Commit::default()
            },
            takes_vectors: false,
            dialect: Dialect::STORAGE,
            constraints: None,
        }
    }

    pub(crate) fn root(&self) -> &Location {
        self.edit.root()
    }

    pub(crate) fn base(&self) -> Option<&Snapshot> {
        self.base.as_ref()
    }

    pub(crate) fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub(crate) fn changes_metadata(&self) -> bool {
        match &self.base {
            Some(base) => *base.metadata != self.metadata,
            None => true,
        }
    }

    /// The commit's name in the table's history.
    pub(crate) fn operation(&self) -> &str {
        &self.commit.operation
    }

    pub(crate) fn set_operation(&mut self, operation: &str) {
        self.commit.operation = operation.to_owned();
    }

    /// Sets one of the parameters that the history shows for the commit.
    pub(crate) fn describe(&mut self, parameter: &str, value: impl ToString) {
        let parameters = &mut self.commit.parameters;
        parameters.insert(parameter.to_owned(), value.to_string());
    }

    /// Sets the parameters of a commit that defines the table.
    pub(crate) fn describe_definition(&mut self) {
        self.describe("partitionBy", json!(self.metadata.partitioned_by));
        self.describe("clusterBy", json!(self.metadata.clustered_by));
        self.describe("properties", json!(self.metadata.properties));
        if let Some(comment) = self.metadata.comment.clone() {
            self.describe("description", comment);
        }
    }

    pub(crate) fn set_user(&mut self, user: String) {
        self.commit.user = Some(user);
    }

    pub(crate) fn set_intakes(&mut self, intakes: serde_json::Value) {
        self.commit.intakes = Some(intakes);
    }

    pub(crate) fn set_user_metadata(&mut self, text: String) {
        self.commit.user_metadata = Some(text);
    }

    /// Sets one of the commit's metrics.
    pub(crate) fn count(&mut self, metric: &str, value: u64) {
        self.commit.metrics.insert(metric.to_owned(), value);
    }

    /// Names the file of the progress that takes effect with this commit.
    pub(in crate::storage) fn set_progress(&mut self, id: i64) {
        self.commit.progress = Some(id);
    }

    /// Lets the identity columns go on from where they stand in `table`, or else start anew.
    pub(crate) fn count_on_from(&mut self, table: Option<&Metadata>) {
        self.metadata.count_on_from(table);
    }

    /// The conditions that each new row must meet. At first they are the table's checks.
    pub(crate) fn constraints(&mut self) -> Result<&mut Vec<Constraint>> {
        let constraints = match self.constraints.take() {
            Some(constraints) => constraints,
            None => self.metadata.constraints(self.dialect)?,
        };
        Ok(self.constraints.insert(constraints))
    }

    /// Completes the files of the rows that have been inserted, and gives those.
    pub(crate) async fn inserted_files(&mut self) -> Result<Vec<DataFile>> {
        self.edit.output().flush().await
    }

    /// The positions of the columns by which rewritten rows are sorted.
    pub(crate) fn order(&mut self) -> &mut Vec<usize> {
        &mut self.edit.output().order
    }

    /// The rows that the table had, unless their files have been removed.
    pub(crate) fn rows(&self) -> Result<Relation> {
        scan::read(self.root(), &self.metadata, self.edit.kept())
    }

    /// The same, with the address of each in a hidden last column.
    pub(crate) fn rows_with_addresses(&self) -> Result<Relation> {
        self.edit.rows_with_addresses()
    }

    pub(crate) async fn insert(&mut self, rows: &RecordBatch) -> Result<()> {
        let rows = self.checked(rows)?;
        if self.recorder.is_on {
            self.recorder.write(ChangeType::Insert, &rows).await?;
        }
        self.edit.insert(&rows).await
    }

    /// Inserts all rows of a stream, and says how many there were.
    pub(crate) async fn insert_all(&mut self, mut batches: Batches) -> Result<u64> {
        let mut rows = 0;
        while let Some(batch) = batches.try_next().await? {
            self.insert(&batch).await?;
            rows += batch.num_rows() as u64;
        }
        Ok(rows)
    }

    pub(crate) async fn delete(&mut self, rows: &StoredRows) -> Result<()> {
        if rows.addresses.is_empty() {
            return Ok(());
        }
        self.start_recording().await?;
        self.recorder
            .write(ChangeType::Delete, &rows.values)
            .await?;
        self.edit.delete(&rows.addresses);
        Ok(())
    }

    /// Gives each of the `old` rows the values of the `new` row in its place.
    pub(crate) async fn update(&mut self, old: &StoredRows, new: &RecordBatch) -> Result<()> {
        if old.addresses.is_empty() {
            return Ok(());
        }
        let new = self.checked(new)?;
        self.start_recording().await?;
        let recorder = &mut self.recorder;
        recorder
            .write(ChangeType::UpdatePreimage, &old.values)
            .await?;
        recorder.write(ChangeType::UpdatePostimage, &new).await?;
        self.edit.update(&old.addresses, &new).await
    }

    /// Takes whole files out of the table, and puts others in that it has had before.
    pub(crate) fn replace_files(&mut self, old: &[DataFile], new: Vec<DataFile>) {
        self.edit.replace_files(old, new);
    }

    /// Removes all files of the base, and says how many rows they have.
    pub(crate) fn remove_all(&mut self) -> u64 {
        let files = self.edit.kept().to_vec();
        self.replace_files(&files, Vec::new());
        row_count(&files)
    }

    /// Adds a file of another table, which has the same columns and partitions.
    pub(crate) async fn copy(&mut self, root: &Location, file: &DataFile) -> Result<()> {
        self.edit.output().writer.copy(root, file).await
    }

    /// Puts the rows of some files into new ones, and says how many those are. A transaction that
    /// does so changes no rows.
    pub(crate) async fn rewrite(&mut self, files: &[DataFile]) -> Result<usize> {
        self.commit.keeps_rows = true;
        self.edit.rewrite(files);
        self.settle().await?;
        Ok(self.edit.added().len())
    }

    /// The rows as they are stored, with their identities. It fails if one breaks a rule.
    pub(crate) fn checked(&mut self, rows: &RecordBatch) -> Result<RecordBatch> {
        let rows = self.metadata.number(rows)?;
        for (column, values) in self.metadata.columns.iter().zip(rows.columns()) {
            if column.not_null && values.logical_null_count() > 0 {
                bail!(
                    Violation,
                    "the column `{}` is NOT NULL, and a row has no value for it",
                    column.name
                );
            }
            column.restrictions.check(values, &column.name)?;
        }
        for constraint in self.constraints()? {
            constraint.check(&rows)?;
        }
        Ok(rows)
    }

    /// Passes a result on. After an error, the files written so far are deleted.
    pub(crate) async fn unless_failed<T>(&self, result: Result<T>) -> Result<T> {
        if result.is_err() {
            self.abandon().await;
        }
        result
    }

    async fn abandon(&self) {
        discard(self.root(), self.edit.written_paths()).await;
        discard(self.root(), self.recorder.written_paths()).await;
    }
}
