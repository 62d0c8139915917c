//! DESCRIBE, with Spark's and Delta's columns.

use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result};
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Describe, Input, Path, Query, Source};
use serde_json::{Value, json};

use super::Command;
use crate::storage::table::{ColumnMeta, changes};

const COLUMNS: &str = "col_name STRING, data_type STRING, comment STRING";
const DETAIL: &str = "format STRING, id STRING, name STRING, description STRING, location STRING, lastModified \
    TIMESTAMP, partitionColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, properties MAP<STRING, STRING>";
const HISTORY: &str =
    "version BIGINT, timestamp TIMESTAMP, operation STRING, operationMetrics MAP<STRING, STRING>";

fn column_row(column: &ColumnMeta) -> Value {
    json!([column.name, column.type_name(), column.comment])
}

impl Command<'_> {
    pub(super) async fn describe(&self, what: Describe, path: &Path) -> Result<RecordBatch> {
        let (name, store) = (self.name(path)?, self.request.tables.store());
        match what {
            Describe::Columns => {
                rows::batch(COLUMNS, self.columns(path).await?.iter().map(column_row))
            }
            Describe::Extended => rows::batch(
                COLUMNS,
                self.columns(path)
                    .await?
                    .iter()
                    .map(column_row)
                    .chain(self.extended(path).await?),
            ),
            Describe::History { limit } => {
                let table = self.request.tables.table(&name).await.at(&path.span)?;
                let commits = changes::history(store, &table, limit.unwrap_or(usize::MAX)).await?;
                rows::batch(
                    HISTORY,
                    commits.iter().map(|(version, commit)| {
                        json!([version, commit.timestamp, commit.operation, commit.metrics])
                    }),
                )
            }
            Describe::Detail => {
                let table = self.request.tables.table(&name).await.at(&path.span)?;
                let (metadata, modified) = (
                    &table.metadata,
                    store
                        .commit_at(&table.root, table.version)
                        .await?
                        .map(|commit| commit.timestamp),
                );
                let (location, bytes) = (
                    table.root.to_string(),
                    table.files.iter().map(|file| file.size).sum::<u64>(),
                );
                let row = json!([
                    "delta",
                    metadata.id,
                    name,
                    metadata.comment,
                    location,
                    modified,
                    metadata.partitioned_by,
                    table.files.len(),
                    bytes,
                    metadata.properties
                ]);
                rows::batch(DETAIL, [row])
            }
        }
    }

    pub(super) async fn describe_query(&self, query: &Query) -> Result<RecordBatch> {
        rows::batch(
            COLUMNS,
            ColumnMeta::all_of(&self.query(query).await?)
                .iter()
                .map(column_row),
        )
    }

    pub(super) async fn columns(&self, path: &Path) -> Result<Vec<ColumnMeta>> {
        if let Ok(table) = self.request.tables.table(&self.name(path)?).await {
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
        Ok(self
            .binder()
            .inputs(&[input], &self.session.schema)
            .await?
            .iter()
            .flat_map(ColumnMeta::all_of)
            .collect())
    }

    async fn extended(&self, path: &Path) -> Result<Vec<Value>> {
        let name = self.name(path)?;
        let Ok(entry) = self.request.lakehouse.entry(&name) else {
            return Ok(Vec::new());
        };
        let table = self.request.tables.rows_of(&entry).await?;
        let metadata = table.as_ref().map(|table| &table.metadata);
        let facts = [
            ("", Some(String::new())),
            ("# Detailed Table Information", Some(String::new())),
            ("Name", Some(name.to_string())),
            ("Type", Some(crate::report::word(entry.kind).to_uppercase())),
            ("Comment", metadata.and_then(|it| it.comment.clone())),
            ("Pipeline", entry.owner.clone()),
            (
                "Status",
                entry
                    .owner
                    .as_ref()
                    .map(|_| if entry.inactive { "inactive" } else { "active" }.to_owned()),
            ),
            (
                "Location",
                table.as_ref().map(|table| table.root.to_string()),
            ),
            (
                "Partition Columns",
                metadata
                    .map(|it| it.partitioned_by.join(", "))
                    .filter(|names| !names.is_empty()),
            ),
            (
                "Table Properties",
                metadata.map(|it| {
                    format!(
                        "[{}]",
                        it.properties
                            .iter()
                            .map(|(key, value)| format!("{key}={value}"))
                            .join(",")
                    )
                }),
            ),
            ("View Text", entry.statement(&name)),
        ];
        Ok(facts
            .into_iter()
            .filter_map(|(label, value)| Some(json!([label, value?, ""])))
            .collect())
    }
}
