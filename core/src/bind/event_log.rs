//! The reports of past updates as tables: `event_log` in Databricks' shape, and
//! `expectation_violations`.

use chrono::TimeDelta;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Expr, ExprKind, ObjectKind};
use serde_json::{Value, json};

use super::{Binder, BoundInput};
use crate::digest::digest;
use crate::report::{DatasetReport, ExpectationReport, FlowReport, Refresh, Report, Status, word};
use crate::storage::progress::InputState;
use crate::storage::reference::TableRef;

const EVENT_COLUMNS: &str = "id STRING, \
    sequence STRUCT<data_plane_id: STRUCT<instance: STRING, seq_no: BIGINT>, \
        control_plane_seq_no: BIGINT>, \
    origin STRUCT<cloud: STRING, region: STRING, org_id: BIGINT, pipeline_id: STRING, \
        pipeline_type: STRING, pipeline_name: STRING, cluster_id: STRING, update_id: STRING, \
        table_name: STRING, dataset_name: STRING, sink_name: STRING, flow_id: STRING, \
        flow_name: STRING, batch_id: BIGINT, request_id: STRING>, \
    timestamp TIMESTAMP, message STRING, level STRING, maturity_level STRING, \
    error STRUCT<fatal: BOOLEAN, exceptions: ARRAY<STRUCT<class_name: STRING, message: STRING>>>, \
    details STRING, event_type STRING";
const VIOLATION_COLUMNS: &str = "update_id STRING, timestamp TIMESTAMP, dataset STRING, \
    expectation STRING, action STRING, row STRING";

impl Binder<'_> {
    /// Binds either function. The argument is `TABLE(t)`, or a pipeline's name in a string.
    pub(super) async fn event_log(
        &mut self,
        function: &str,
        args: &[Expr],
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        let [arg] = args else {
            bail!(
                Invalid,
                "`{function}` takes one table, as in {function}(TABLE(orders))"
            )
        };
        let (pipeline, table) = if let ExprKind::Name(_) = &*arg.kind {
            let TableRef::Named(table) = self.table_argument(arg, schema)? else {
                bail!(Invalid, "`{function}` takes a dataset, and not a folder");
            };
            (self.pipeline_of(&table)?, Some(table.to_string()))
        } else {
            (self.text(arg, schema)?, None)
        };
        self.log_of(function, &pipeline, table).await
    }

    /// The rows of either `function` for a pipeline, or for one `table` of it.
    pub(super) async fn log_of(
        &mut self,
        function: &str,
        pipeline: &str,
        table: Option<String>,
    ) -> Result<BoundInput> {
        let reports = Report::load(&self.request.lakehouse, pipeline, usize::MAX).await?;
        let own = &self.request.settings.name;
        if table.is_none() && reports.is_empty() && pipeline != own {
            bail!(
                NotFound,
                "no pipeline named '{pipeline}' has run here; this one is '{own}'"
            );
        }

        let name = format!("the event log of {pipeline}");
        let state = InputState::Files(digest(reports.iter().map(|report| &report.id)));
        self.reads.inputs.insert(name.clone(), state);
        let rows = if function == "event_log" {
            rows::relation(EVENT_COLUMNS, reports.iter().flat_map(events_of))?
        } else {
            let of_table = |report| violations(report, table.as_deref());
            rows::relation(VIOLATION_COLUMNS, reports.iter().flat_map(of_table))?
        };
        Ok(BoundInput { name, rows })
    }

    /// The name of the pipeline whose reports tell of a table.
    fn pipeline_of(&self, table: &TableName) -> Result<String> {
        let own = self.request.settings.name.clone();
        if self.names.defines(table) {
            return Ok(own);
        }
        let entry = self.request.lakehouse.entry(table)?;
        if entry.kind == ObjectKind::Table {
            bail!(Invalid, "`{table}` is a plain table, and no pipeline's");
        }
        Ok(entry.owner.unwrap_or(own))
    }
}

/// The rows of `expectation_violations` for one update. With a `table`, they are those that broke
/// its rules or the rules of the views that it reads.
fn violations(report: &Report, table: Option<&str>) -> Vec<Value> {
    let is_wanted = |dataset: &&DatasetReport| table.is_none_or(|table| dataset.name == table);
    let datasets = report.datasets.iter().filter(is_wanted);
    let mut rows = Vec::new();
    for rule in datasets.flat_map(|dataset| &dataset.expectations) {
        for sample in &rule.samples {
            rows.push(json!([
                report.id,
                report.started_at,
                rule.dataset,
                rule.name,
                rule.action,
                sample
            ]));
        }
    }
    rows
}

/// The rows of `event_log` for one update.
pub(crate) fn events_of(report: &Report) -> Vec<Value> {
    let mut log = EventLog {
        report,
        rows: Vec::new(),
    };
    let start = EventOrigin::default();
    let details = json!({"action": "START"});
    log.add(start, "user_action", "User started an update", details);
    let details = json!({"cause": "USER_ACTION"});
    log.add(start, "create_update", "Update started", details);
    log.add_update_progress(start, "RUNNING");
    for dataset in &report.datasets {
        log.add_dataset(dataset);
    }
    let end = start.later_by(report.duration_ms);
    log.add_update_progress(end, &word(report.status).to_uppercase());
    log.rows
}

/// Where in an update an event belongs.
#[derive(Clone, Copy, Default)]
struct EventOrigin<'a> {
    /// The time since the update started.
    millis: u64,
    dataset: Option<&'a DatasetReport>,
    flow: Option<&'a str>,
}

impl EventOrigin<'_> {
    fn later_by(mut self, millis: u64) -> Self {
        self.millis += millis;
        self
    }
}

/// The events that Databricks would have logged during an update, made up from its report.
struct EventLog<'a> {
    report: &'a Report,
    rows: Vec<Value>,
}

impl EventLog<'_> {
    fn add_update_progress(&mut self, origin: EventOrigin, state: &str) {
        let message = format!("Update is {state}");
        self.add(origin, "update_progress", &message, json!({"state": state}));
    }

    fn add_dataset(&mut self, dataset: &DatasetReport) {
        let name = &dataset.name;
        let start = EventOrigin {
            millis: dataset.started_ms,
            dataset: Some(dataset),
            flow: Some(name),
        };
        let kind = word(dataset.kind).to_uppercase();
        let message = format!("Dataset {name} is defined");
        let details = json!({"dataset_type": kind, "num_flows": dataset.flows.len()});
        self.add(start, "dataset_definition", &message, details);

        if dataset.kind != ObjectKind::StreamingTable && dataset.status == Status::Completed {
            self.add_planning(start, dataset);
        }
        if dataset.flows.is_empty() {
            let end = start.later_by(dataset.duration_ms);
            let status = word(dataset.status).to_uppercase();
            let message = format!("Flow {name} is {status}: {}", dataset.reason);
            self.add(end, "flow_progress", &message, json!({"status": status}));
        }
        for flow in &dataset.flows {
            self.add_flow(dataset, flow);
        }
    }

    /// Adds the event that says how a materialized view was refreshed.
    fn add_planning(&mut self, origin: EventOrigin, dataset: &DatasetReport) {
        let technique = match dataset.refresh {
            Refresh::None => "NO_OP",
            Refresh::Incremental if dataset.rows_deleted == 0 => "APPEND_ONLY",
            Refresh::Incremental => "ROW_BASED",
            Refresh::Full => "COMPLETE_RECOMPUTE",
        };
        let DatasetReport { name, reason, .. } = dataset;
        let message = format!("Flow {name} is planned as {technique}: {reason}");
        let details = json!({"technique_information": [{
            "maintenance_type": format!("MAINTENANCE_TYPE_{technique}"),
            "is_chosen": true,
            "is_applicable": true,
        }]});
        self.add(origin, "planning_information", &message, details);
    }

    fn add_flow(&mut self, dataset: &DatasetReport, flow: &FlowReport) {
        let name = &flow.name;
        let start = EventOrigin {
            millis: dataset.started_ms,
            dataset: Some(dataset),
            flow: Some(name),
        };
        let message = format!("Flow {name} is defined");
        let details = flow_definition(dataset, flow);
        self.add(start, "flow_definition", &message, details);
        for status in ["STARTING", "RUNNING"] {
            let message = format!("Flow {name} is {status}");
            self.add(start, "flow_progress", &message, json!({"status": status}));
        }
        let end = start.later_by(dataset.duration_ms);
        let status = word(dataset.status).to_uppercase();
        let message = format!("Flow {name} is {status}: {}", dataset.reason);
        self.add(end, "flow_progress", &message, flow_result(dataset, flow));
    }

    /// Adds a row with the [`EVENT_COLUMNS`].
    fn add(&mut self, origin: EventOrigin, event_type: &str, message: &str, details: Value) {
        let report = self.report;
        let number = self.rows.len();
        let has_failed = details["status"] == "FAILED" || details["state"] == "FAILED";
        let error = match origin.dataset.and_then(|dataset| dataset.error.as_ref()) {
            Some(cause) if has_failed => json!({
                "fatal": true,
                "exceptions": [{"class_name": "LakeloomError", "message": cause}],
            }),
            _ => Value::Null,
        };
        let dataset = origin.dataset.map(|dataset| &dataset.name);
        self.rows.push(json!([
            format!("{}-{number}", report.id),
            {"data_plane_id": {"instance": report.id, "seq_no": number}},
            {
                "pipeline_id": report.pipeline,
                "pipeline_name": report.pipeline,
                "pipeline_type": "WORKSPACE",
                "update_id": report.id,
                "table_name": dataset,
                "dataset_name": dataset,
                "flow_id": origin.flow,
                "flow_name": origin.flow,
            },
            report.started_at + TimeDelta::milliseconds(origin.millis as i64),
            message,
            if has_failed { "ERROR" } else { "INFO" },
            "STABLE",
            error,
            json!({event_type: details}).to_string(),
            event_type,
        ]));
    }
}

/// The details of a `flow_definition` event.
fn flow_definition(dataset: &DatasetReport, flow: &FlowReport) -> Value {
    let flow_type = if flow.is_cdc {
        "CHANGE"
    } else if flow.is_complete {
        "COMPLETE"
    } else if dataset.kind == ObjectKind::StreamingTable {
        "APPEND"
    } else {
        "MATERIALIZED_VIEW"
    };
    let inputs = flow.inputs.iter().map(|name| json!({"name": name}));
    json!({
        "input_datasets": inputs.collect::<Value>(),
        "output_dataset": dataset.name,
        "flow_type": flow_type,
        "language": "SQL",
    })
}

/// The details of a flow's last `flow_progress` event.
fn flow_result(dataset: &DatasetReport, flow: &FlowReport) -> Value {
    let mut details = json!({"status": word(dataset.status).to_uppercase()});
    if dataset.status == Status::Completed && dataset.refresh != Refresh::None {
        details["metrics"] = flow_metrics(dataset, flow);
    }
    if !flow.expectations.is_empty() {
        let rules: Vec<_> = flow.expectations.iter().map(rule_metrics).collect();
        details["data_quality"] = json!({"dropped_records": flow.dropped, "expectations": rules});
    }
    details
}

fn flow_metrics(dataset: &DatasetReport, flow: &FlowReport) -> Value {
    if !flow.is_cdc {
        return json!({"num_output_rows": flow.rows});
    }
    // CDC flows are applied together, so the first stands for them all.
    match dataset.flows.first() {
        Some(first) if first.name == flow.name => json!({
            "num_upserted_rows": dataset.rows_written,
            "num_deleted_rows": dataset.rows_deleted,
        }),
        _ => json!({"num_upserted_rows": 0, "num_deleted_rows": 0}),
    }
}

fn rule_metrics(rule: &ExpectationReport) -> Value {
    json!({
        "name": rule.name,
        "dataset": rule.dataset,
        "passed_records": rule.passed,
        "failed_records": rule.failed,
    })
}
