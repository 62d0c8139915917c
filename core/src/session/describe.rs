//! DESCRIBE, with Spark's and Delta's columns.

use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result};
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Describe, Input, Path, Query, Source};
use serde_json::{Value, json};

use super::Execution;
use crate::report::word;
use crate::storage::table::{ColumnMeta, Snapshot, changes};

const COLUMNS: &str = "col_name STRING, data_type STRING, comment STRING";
const DETAIL: &str = "format STRING, id STRING, name STRING, description STRING, location STRING, \
    lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, clusteringColumns ARRAY<STRING>, \
    numFiles BIGINT, sizeInBytes BIGINT, properties MAP<STRING, STRING>";
const HISTORY: &str =
    "version BIGINT, timestamp TIMESTAMP, operation STRING, operationMetrics MAP<STRING, STRING>";

impl Execution<'_> {
    pub(super) async fn describe(&self, what: Describe, path: &Path) -> Result<RecordBatch> {
        match what {
            Describe::Columns => {
                let columns = self.columns_of(path).await?;
                rows::batch(COLUMNS, columns.iter().map(column_row))
            }
            Describe::Extended => {
                let columns = self.columns_of(path).await?;
                let facts = self.extended_facts(path).await?;
                rows::batch(COLUMNS, columns.iter().map(column_row).chain(facts))
            }
            Describe::History { limit } => self.describe_history(path, limit).await,
            Describe::Detail => self.describe_detail(path).await,
        }
    }

    pub(super) async fn describe_query(&self, query: &Query) -> Result<RecordBatch> {
        let columns = ColumnMeta::all_of(&self.resolve_query(query).await?);
        rows::batch(COLUMNS, columns.iter().map(column_row))
    }

    async fn describe_history(&self, path: &Path, limit: Option<usize>) -> Result<RecordBatch> {
        let tables = &self.request.tables;
        let table = tables.table(&self.full_name(path)?).await.at(&path.span)?;
        let commits = changes::history(tables.store(), &table, limit.unwrap_or(usize::MAX)).await?;
        let history = commits.iter().map(|(version, commit)| {
            json!([version, commit.timestamp, commit.operation, commit.metrics])
        });
        rows::batch(HISTORY, history)
    }

    async fn describe_detail(&self, path: &Path) -> Result<RecordBatch> {
        let tables = &self.request.tables;
        let name = self.full_name(path)?;
        let table = tables.table(&name).await.at(&path.span)?;
        let last_commit = tables.store().commit_at(&table.root, table.version).await?;
        let bytes: u64 = table.files.iter().map(|file| file.size).sum();
        let metadata = &table.metadata;
        let row = json!([
            "delta",
            metadata.id,
            name,
            metadata.comment,
            table.root.to_string(),
            last_commit.map(|commit| commit.timestamp),
            metadata.partitioned_by,
            metadata.clustered_by,
            table.files.len(),
            bytes,
            metadata.properties
        ]);
        rows::batch(DETAIL, [row])
    }

    /// The columns of a table, or of whatever else a query could read by this name.
    pub(super) async fn columns_of(&self, path: &Path) -> Result<Vec<ColumnMeta>> {
        if let Ok(table) = self.request.tables.table(&self.full_name(path)?).await {
            return Ok(table.metadata.columns.clone());
        }
        let input = Input {
            source: Source::Table {
                name: path.clone(),
                as_of: None,
            },
            stream: false,
            options: Vec::new(),
            span: path.span.clone(),
        };
        let bound = self.binder().inputs(&[input], &self.session.schema).await?;
        Ok(bound.iter().flat_map(ColumnMeta::all_of).collect())
    }

    /// The rows that DESCRIBE EXTENDED adds below the columns. A temporary view has none.
    async fn extended_facts(&self, path: &Path) -> Result<Vec<Value>> {
        let name = self.full_name(path)?;
        let Ok(entry) = self.request.lakehouse.entry(&name) else {
            return Ok(Vec::new());
        };
        let table = self.request.tables.rows_of(&entry).await?;
        let mut facts = vec![
            fact("", ""),
            fact("# Detailed Table Information", ""),
            fact("Name", &name.to_string()),
            fact("Type", &word(entry.kind).to_uppercase()),
        ];
        if let Some(table) = &table
            && let Some(comment) = &table.metadata.comment
        {
            facts.push(fact("Comment", comment));
        }
        if let Some(pipeline) = &entry.owner {
            let status = if entry.inactive { "inactive" } else { "active" };
            facts.push(fact("Pipeline", pipeline));
            facts.push(fact("Status", status));
        }
        if let Some(table) = &table {
            facts.extend(storage_facts(table));
        }
        if let Some(statement) = entry.statement(&name) {
            facts.push(fact("View Text", &statement));
        }
        Ok(facts)
    }
}

fn storage_facts(table: &Snapshot) -> Vec<Value> {
    let mut facts = vec![fact("Location", &table.root.to_string())];
    let partition_columns = table.metadata.partitioned_by.join(", ");
    if !partition_columns.is_empty() {
        facts.push(fact("Partition Columns", &partition_columns));
    }
    let properties = table.metadata.properties.iter();
    let pairs = properties
        .map(|(key, value)| format!("{key}={value}"))
        .join(",");
    facts.push(fact("Table Properties", &format!("[{pairs}]")));
    facts
}

fn fact(label: &str, value: &str) -> Value {
    json!([label, value, ""])
}

fn column_row(column: &ColumnMeta) -> Value {
    json!([column.name, column.type_name(), column.comment])
}
