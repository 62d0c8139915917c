//! What an update adds to `dbo.sys_dq_metrics`, where Fabric records every refresh of a lake view.

use std::collections::HashMap;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;
use serde_json::{Value, json};

use crate::report::{DatasetReport, Refresh, Report, Status, word};
use crate::storage::metrics;
use crate::storage::tables::Tables;

/// Adds a row for each lake view that was not skipped, to the metrics beside its schema.
pub(super) async fn record(tables: &Tables, report: &Report) -> Result<()> {
    let mut rows_by_table = HashMap::<TableName, Vec<Value>>::new();
    for dataset in &report.datasets {
        if dataset.kind == ObjectKind::MaterializedLakeView
            && dataset.status != Status::Skipped
            && let Ok(name) = TableName::try_from(dataset.name.clone())
        {
            let table = metrics::table_beside(&name.schema);
            let rows = rows_by_table.entry(table).or_default();
            rows.push(row(report, &name, dataset));
        }
    }
    for (table, rows) in rows_by_table {
        if report.is_idle() {
            tables.add_idle_metrics(&table, &rows).await?;
        } else {
            tables.add_metrics(&table, &rows).await?;
        }
    }
    Ok(())
}

/// The values of the table's columns for one lake view.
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
