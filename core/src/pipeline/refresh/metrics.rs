//! `dbo.sys_dq_metrics`, where Fabric records every refresh of a lake view.

use std::collections::HashMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::ObjectKind;
use serde_json::{Value, json};

use crate::location::Location;
use crate::report::{DatasetReport, Refresh, Report, Status, word};
use crate::request::Request;
use crate::storage::catalog::{Catalog, Entry, Storage};
use crate::storage::lakehouse::Lakehouse;
use crate::storage::table::{ColumnMeta, Metadata};

const COLUMNS: &str = "Namespace STRING, MLVName STRING, MLVID STRING, RefreshPolicy STRING, \
    RefreshDate DATE, RefreshTimestamp TIMESTAMP, Message STRING, TotalRowsProcessed BIGINT, \
    TotalRowsDropped BIGINT, TotalViolations BIGINT, ViolationsPerConstraint STRING";
/// How often a commit is tried while other updates get in its way.
const ATTEMPTS: usize = 20;

/// Adds a row for each lake view that was not skipped, to the metrics beside its schema.
pub(super) async fn record(request: &Request, report: &Report) -> Result<()> {
    let mut rows_by_table = HashMap::<TableName, Vec<Value>>::new();
    for dataset in &report.datasets {
        if dataset.kind == ObjectKind::MaterializedLakeView
            && dataset.status != Status::Skipped
            && let Ok(name) = TableName::try_from(dataset.name.clone())
        {
            let table = name.schema.sibling("dbo").table("sys_dq_metrics");
            let rows = rows_by_table.entry(table).or_default();
            rows.push(row(report, &name, dataset));
        }
    }
    for (table, rows) in rows_by_table {
        append(request, &table, rows).await?;
    }
    Ok(())
}

/// The values of [`COLUMNS`] for one lake view.
fn row(report: &Report, name: &TableName, dataset: &DatasetReport) -> Value {
    let policy = match dataset.refresh {
        Refresh::None => "NoRefresh",
        Refresh::Incremental => "IncrementalRefresh",
        Refresh::Full => "FullRefresh",
    };
    let rules = &dataset.expectations;
    let processed = match rules.first() {
        Some(rule) => rule.passed + rule.failed,
        None => dataset.rows_written,
    };
    let violations: u64 = rules.iter().map(|rule| rule.failed).sum();
    let by_rule = rules
        .iter()
        .map(|rule| (rule.name.clone(), rule.failed.into()));
    json!([
        name.schema.to_string(),
        name.table,
        dataset.name,
        policy,
        report.started_at.date_naive(),
        report.started_at,
        format!("{}: {}", word(dataset.status), dataset.reason),
        processed,
        dataset.rows_dropped,
        violations,
        Value::Object(by_rule.collect()).to_string(),
    ])
}

/// Appends rows to a table of metrics. Updates of different views meet there, so a conflict is no
/// failure.
async fn append(request: &Request, name: &TableName, rows: Vec<Value>) -> Result<()> {
    let batch = rows::batch(COLUMNS, rows)?;
    let root = find_or_register(&request.lakehouse, name).await?;
    let fields = batch.schema_ref().fields().iter();
    let columns = fields.map(|field| ColumnMeta::new(field.name(), field.data_type().clone()));
    let columns = columns.collect_vec();
    let mut attempt = 1;
    loop {
        let base = request.tables.store().snapshot(&root, None).await?;
        let metadata = match &base {
            Some(base) => Metadata::clone(&base.metadata),
            None => Metadata::new(columns.clone()),
        };
        if metadata.columns != columns {
            return Err(name_is_taken(name));
        }
        let mut transaction = request.tables.begin(&root, base, metadata, "WRITE");
        transaction.insert(&batch).await?;
        match request.tables.commit(transaction).await {
            Ok(_) => return Ok(()),
            Err(error) if error.kind == Kind::Conflict && attempt < ATTEMPTS => attempt += 1,
            Err(error) => return Err(error),
        }
    }
}

/// The folder of a table of metrics, which enters the catalog at its first use.
async fn find_or_register(lakehouse: &Lakehouse, name: &TableName) -> Result<Location> {
    let fresh = Entry {
        storage: Some(Storage::choose(name, None)),
        ..Entry::new(ObjectKind::Table)
    };
    let register = |catalog: &mut Catalog| {
        let entry = catalog.tables.entry(name.clone()).or_insert(fresh.clone());
        Ok(entry.storage.clone())
    };
    match lakehouse.update_catalog(register).await? {
        Some(storage) => lakehouse.root(&storage),
        None => Err(name_is_taken(name)),
    }
}

fn name_is_taken(name: &TableName) -> Error {
    Kind::Duplicate.error(format!(
        "`{name}` is not the table that Lakeloom made, so refreshes cannot be recorded in it"
    ))
}
