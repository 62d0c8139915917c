//! DESCRIBE, with Spark's and Delta's columns, and EXPLAIN.

use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Describe, Input, Path, Query};
use serde_json::{Value, json};

use super::Execution;
use crate::storage::about::{About, Object};
use crate::storage::catalog::Entry;
use crate::storage::reference::TableRef;
use crate::storage::table::{ColumnMeta, Metadata, Snapshot};

const COLUMNS: &str = "col_name STRING, data_type STRING, comment STRING";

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
            Describe::History { limit } => {
                self.binder().history(&self.open(path).await?, limit).await
            }
            Describe::Detail => {
                let table = self.open(path).await?;
                self.binder().detail(&self.reference(path)?, &table).await
            }
        }
    }

    /// The latest version of a Delta table that the user may read.
    pub(super) async fn open(&self, path: &Path) -> Result<Snapshot> {
        let reference = self.reference(path)?;
        self.binder()
            .open_reference(&reference)
            .await
            .at(&path.span)
    }

    pub(super) async fn describe_query(&self, query: &Query) -> Result<RecordBatch> {
        let columns = ColumnMeta::all_of(&self.resolve_query(query).await?);
        rows::batch(COLUMNS, columns.iter().map(column_row))
    }

    /// The steps by which this engine would compute a query.
    pub(super) async fn explain(&self, query: &Query) -> Result<RecordBatch> {
        let rows = self.resolve_query(query).await?;
        let plan = self.request.engine.optimize(&rows.plan)?;
        let text = format!("== Optimized Logical Plan ==\n{}", plan.display_indent());
        rows::batch("plan STRING", [json!([text])])
    }

    /// The columns of a table, or of whatever else a query could read by this name.
    pub(super) async fn columns_of(&self, path: &Path) -> Result<Vec<ColumnMeta>> {
        if let Ok(table) = self.open(path).await {
            return Ok(table.metadata.columns.clone());
        }
        if let TableRef::Named(name) = self.reference(path)?
            && let Ok(Entry {
                files: Some(table), ..
            }) = self.request.lakehouse.entry(&name)
        {
            return Ok(table.metadata.columns);
        }
        let bound = self
            .binder()
            .inputs(&[Input::of_table(path)], &self.session.schema)
            .await?;
        Ok(bound.iter().flat_map(ColumnMeta::all_of).collect())
    }

    /// The rows that DESCRIBE EXTENDED adds below the columns. A temporary view has none.
    async fn extended_facts(&self, path: &Path) -> Result<Vec<Value>> {
        let mut facts = vec![fact("", ""), fact("# Detailed Table Information", "")];
        match self.reference(path)? {
            TableRef::At(_) => {
                let table = self.open(path).await?;
                facts.extend(storage_facts(
                    &table.root.to_string(),
                    "delta",
                    &table.metadata,
                ));
            }
            TableRef::Named(name) => match self.request.lakehouse.entry(&name) {
                Ok(entry) => facts.extend(self.entry_facts(&name, &entry).await?),
                Err(_) => facts.clear(),
            },
        }
        Ok(facts)
    }

    async fn entry_facts(&self, name: &TableName, entry: &Entry) -> Result<Vec<Value>> {
        let lakehouse = &self.request.lakehouse;
        let about = lakehouse.catalog().about(&Object::Table(name.clone()));
        let table = self.request.tables.rows_of(entry).await?;
        let mut facts = vec![
            fact("Name", &name.to_string()),
            fact("Type", &entry.table_type()),
            fact("Owner", about.owner()),
        ];
        let own_comment = table
            .as_ref()
            .and_then(|table| table.metadata.comment.as_ref());
        if let Some(comment) = own_comment.or(about.comment.as_ref()) {
            facts.push(fact("Comment", comment));
        }
        if let Some(pipeline) = &entry.owner {
            let status = if entry.inactive { "inactive" } else { "active" };
            facts.push(fact("Pipeline", pipeline));
            facts.push(fact("Status", status));
        }
        if let Some(table) = &table {
            facts.extend(storage_facts(
                &table.root.to_string(),
                "delta",
                &table.metadata,
            ));
        }
        if let (Some(files), Some(storage)) = (&entry.files, &entry.storage) {
            let location = lakehouse.root(storage)?.to_string();
            facts.extend(storage_facts(
                &location,
                &files.format.to_uppercase(),
                &files.metadata,
            ));
        }
        if let Some(statement) = entry.statement(name) {
            facts.push(fact("View Text", &statement));
        }
        facts.extend(guard_facts(&about));
        Ok(facts)
    }

    /// DESCRIBE of a catalog, a schema or a volume.
    pub(super) fn describe_container(
        &self,
        object: &Object,
        is_extended: bool,
    ) -> Result<RecordBatch> {
        let lakehouse = &self.request.lakehouse;
        let catalog = lakehouse.catalog();
        let about = catalog.about(object);
        let comment = about.comment.as_deref().unwrap_or_default();
        let mut facts = Vec::new();
        match object {
            Object::Volume(name) => {
                let location = catalog.volumes.get(name).cloned().flatten();
                let kind = catalog.volume_type(name);
                let schema = &name.schema;
                let columns = "name STRING, catalog STRING, database STRING, owner STRING, \
                    storage_location STRING, volume_type STRING, comment STRING";
                let row = json!([
                    name.table,
                    schema.catalog,
                    schema.schema,
                    about.owner(),
                    location,
                    kind,
                    about.comment
                ]);
                return rows::batch(columns, [row]);
            }
            Object::Schema(name) => {
                let location = about.location.clone().or(lakehouse.warehouse_address(name));
                facts.push(json!(["Catalog Name", name.catalog]));
                facts.push(json!(["Namespace Name", name.schema]));
                facts.push(json!(["Comment", comment]));
                facts.push(json!(["Location", location.unwrap_or_default()]));
            }
            _ => {
                facts.push(json!(["Catalog Name", object.name()]));
                facts.push(json!(["Comment", comment]));
            }
        }
        facts.push(json!(["Owner", about.owner()]));
        if is_extended {
            let pairs = about
                .properties
                .iter()
                .map(|(key, value)| format!("({key},{value})"))
                .join(", ");
            let listed = if pairs.is_empty() {
                pairs
            } else {
                format!("({pairs})")
            };
            facts.push(json!(["Properties", listed]));
        }
        rows::batch("info_name STRING, info_value STRING", facts)
    }
}

fn storage_facts(location: &str, format: &str, table: &Metadata) -> Vec<Value> {
    let mut facts = vec![fact("Location", location), fact("Provider", format)];
    let partition_columns = table.partitioned_by.join(", ");
    if !partition_columns.is_empty() {
        facts.push(fact("Partition Columns", &partition_columns));
    }
    let pairs = table
        .properties
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .join(",");
    facts.push(fact("Table Properties", &format!("[{pairs}]")));
    facts
}

fn guard_facts(about: &About) -> Vec<Value> {
    let mut facts = Vec::new();
    if let Some(filter) = &about.row_filter {
        facts.push(fact("Row Filter", &filter.call(None)));
    }
    for (column, mask) in about.masks() {
        facts.push(fact("Column Mask", &mask.call(Some(column.clone()))));
    }
    facts
}

fn fact(label: &str, value: &str) -> Value {
    json!([label, value, ""])
}

fn column_row(column: &ColumnMeta) -> Value {
    json!([column.name, column.type_name(), column.comment])
}
