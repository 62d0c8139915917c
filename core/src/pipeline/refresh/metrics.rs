//! `dbo.sys_dq_metrics`, where Fabric records every refresh of a lake view.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::ObjectKind;
use serde_json::{Value, json};

use crate::report::{DatasetReport, Refresh, Report, Status, word};
use crate::request::Request;
use crate::storage::catalog::{Entry, Storage};
use crate::storage::table::{ColumnMeta, Metadata, Transaction};

const COLUMNS: &str = "Namespace STRING, MLVName STRING, MLVID STRING, RefreshPolicy STRING, RefreshDate DATE, \
    RefreshTimestamp TIMESTAMP, Message STRING, TotalRowsProcessed BIGINT, TotalRowsDropped BIGINT, \
    TotalViolations BIGINT, ViolationsPerConstraint STRING";
const ATTEMPTS: usize = 20;

pub(super) async fn record(request: &Request, report: &Report) -> Result<()> {
    let refreshed = report.datasets.iter().filter(|dataset| {
        dataset.kind == ObjectKind::MaterializedLakeView && dataset.status != Status::Skipped
    });
    let named = refreshed
        .filter_map(|dataset| Some((TableName::try_from(dataset.name.clone()).ok()?, dataset)));
    for (table, views) in
        named.into_group_map_by(|(name, _)| name.schema.sibling("dbo").table("sys_dq_metrics"))
    {
        append(
            request,
            &table,
            views
                .iter()
                .map(|(name, dataset)| row(report, name, dataset))
                .collect(),
        )
        .await?;
    }
    Ok(())
}

fn row(report: &Report, name: &TableName, dataset: &DatasetReport) -> Value {
    let policy = match dataset.refresh {
        Refresh::None => "NoRefresh",
        Refresh::Incremental => "IncrementalRefresh",
        Refresh::Full => "FullRefresh",
    };
    let violations: serde_json::Map<_, _> = dataset
        .expectations
        .iter()
        .map(|rule| (rule.name.clone(), rule.failed.into()))
        .collect();
    let processed = dataset
        .expectations
        .first()
        .map_or(dataset.rows_written, |rule| rule.passed + rule.failed);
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
        dataset
            .expectations
            .iter()
            .map(|rule| rule.failed)
            .sum::<u64>(),
        Value::Object(violations).to_string(),
    ])
}

/// Updates of different views meet in this table, so a conflict is no failure.
async fn append(request: &Request, name: &TableName, rows: Vec<Value>) -> Result<()> {
    let batch = rows::batch(COLUMNS, rows)?;
    let fresh = Entry {
        storage: Some(Storage::choose(name, None)),
        ..Entry::new(ObjectKind::Table)
    };
    let entry = request
        .lakehouse
        .update_catalog(|catalog| {
            Ok(catalog
                .tables
                .entry(name.clone())
                .or_insert(fresh.clone())
                .clone())
        })
        .await?;
    let columns = batch
        .schema_ref()
        .fields()
        .iter()
        .map(|field| ColumnMeta::new(field.name(), field.data_type().clone()))
        .collect_vec();
    let taken = || {
        Kind::Duplicate.error(format!(
            "`{name}` is not the table that Lakeloom made, so refreshes cannot be recorded in it"
        ))
    };
    let root = request.lakehouse.root(&entry.storage.ok_or_else(taken)?)?;
    let mut result = Ok(());
    for _ in 0..ATTEMPTS {
        let base = request.tables.store().snapshot(&root, None).await?;
        let metadata = base.as_ref().map_or_else(
            || Metadata::new(columns.clone()),
            |base| (*base.metadata).clone(),
        );
        if metadata.columns != columns {
            return Err(taken());
        }
        let mut transaction = Transaction::new(&root, base, metadata, "WRITE");
        transaction.add(&batch).await?;
        result = request.tables.commit(&mut transaction).await.map(drop);
        if !result
            .as_ref()
            .is_err_and(|error| error.kind == Kind::Conflict)
        {
            break;
        }
    }
    result
}
