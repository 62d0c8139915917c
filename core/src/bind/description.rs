//! A table's history and its details, with Delta's columns.

use datafusion::arrow::array::RecordBatch;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::Expr;
use serde_json::{Value, json};

use super::{Binder, BoundInput};
use crate::storage::reference::TableRef;
use crate::storage::table::{Commit, Snapshot, bytes_of, changes};

const DETAIL: &str = "format STRING, id STRING, name STRING, description STRING, location STRING, \
    createdAt TIMESTAMP, lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, \
    clusteringColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, \
    properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, \
    tableFeatures ARRAY<STRING>";
const HISTORY: &str = "version BIGINT, timestamp TIMESTAMP, userId STRING, userName STRING, \
    operation STRING, operationParameters MAP<STRING, STRING>, \
    job STRUCT<jobId: STRING, jobName: STRING, jobRunId: STRING, runId: STRING, \
    jobOwnerId: STRING, triggerType: STRING>, notebook STRUCT<notebookId: STRING>, \
    clusterId STRING, readVersion BIGINT, isolationLevel STRING, isBlindAppend BOOLEAN, \
    operationMetrics MAP<STRING, STRING>, userMetadata STRING, engineInfo STRING";

impl Binder<'_> {
    /// Binds `(DESCRIBE HISTORY t)` or `(DESCRIBE DETAIL t)`, where it stands for a query.
    pub(super) async fn description(
        &mut self,
        function: &str,
        table: &Expr,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        let reference = self.table_argument(table, schema)?;
        let table = self.open_reference(&reference).await?;
        let name = reference.to_string();
        self.depend_on(&name, &table);
        self.reads.histories.insert(name.clone());
        let batch = match function {
            "describe_history" => self.history(&table, None).await?,
            _ => self.detail(&reference, &table).await?,
        };
        let rows = Relation::of_batches(batch.schema(), vec![batch])?;
        Ok(BoundInput { name, rows })
    }

    /// The table's commits, newest first.
    pub(crate) async fn history(
        &self,
        table: &Snapshot,
        limit: Option<usize>,
    ) -> Result<RecordBatch> {
        let store = self.request.tables.store();
        let commits = changes::history(store, table, limit.unwrap_or(usize::MAX)).await?;
        let history = commits.iter();
        rows::batch(
            HISTORY,
            history.map(|(version, commit)| history_row(*version, commit)),
        )
    }

    pub(crate) async fn detail(
        &self,
        reference: &TableRef,
        table: &Snapshot,
    ) -> Result<RecordBatch> {
        let store = self.request.tables.store();
        let first = store.commit_at(&table.root, 0).await?;
        let last = store.commit_at(&table.root, table.version).await?;
        let protocol = store.protocol(table);
        let protocol = protocol.as_ref();
        let metadata = &table.metadata;
        let row = json!([
            "delta",
            metadata.id,
            reference.name(),
            metadata.comment,
            table.root.to_string(),
            first.map(|commit| commit.timestamp),
            last.map(|commit| commit.timestamp),
            metadata.partitioned_by,
            metadata.clustered_by,
            table.files.len(),
            bytes_of(&table.files),
            metadata.properties,
            protocol.map(|protocol| protocol.reader_version),
            protocol.map(|protocol| protocol.writer_version),
            protocol.map(|protocol| &protocol.features),
        ]);
        rows::batch(DETAIL, [row])
    }
}

fn history_row(version: u64, commit: &Commit) -> Value {
    let isolation = if commit.operation == "OPTIMIZE" {
        "SnapshotIsolation"
    } else {
        "Serializable"
    };
    let reads_rows = ["UPDATE", "DELETE", "MERGE", "RESTORE"].contains(&commit.operation.as_str());
    json!([
        version,
        commit.timestamp,
        null,
        commit.user,
        commit.operation,
        commit.parameters,
        null,
        null,
        null,
        version.checked_sub(1),
        isolation,
        commit.removed.is_empty() && !reads_rows,
        commit.metrics,
        commit.user_metadata,
        commit.foreign_engine.as_deref().unwrap_or("Lakeloom"),
    ])
}
