//! The reports of past updates as tables: `event_log` in Databricks' shape, and `expectation_violations`.

use chrono::TimeDelta;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Expr, ExprKind, ObjectKind};
use serde_json::{Value, json};

use super::Binder;
use crate::digest::digest;
use crate::report::{DatasetReport, ExpectationReport, FlowReport, Refresh, Report, Status, word};
use crate::storage::progress::InputState;

const EVENTS: &str = "id STRING, \
    sequence STRUCT<data_plane_id: STRUCT<instance: STRING, seq_no: BIGINT>, control_plane_seq_no: BIGINT>, \
    origin STRUCT<cloud: STRING, region: STRING, org_id: BIGINT, pipeline_id: STRING, pipeline_type: STRING, \
        pipeline_name: STRING, cluster_id: STRING, update_id: STRING, table_name: STRING, dataset_name: STRING, \
        sink_name: STRING, flow_id: STRING, flow_name: STRING, batch_id: BIGINT, request_id: STRING>, \
    timestamp TIMESTAMP, message STRING, level STRING, maturity_level STRING, \
    error STRUCT<fatal: BOOLEAN, exceptions: ARRAY<STRUCT<class_name: STRING, message: STRING>>>, \
    details STRING, event_type STRING";
const VIOLATIONS: &str = "update_id STRING, timestamp TIMESTAMP, dataset STRING, expectation STRING, action STRING, row STRING";

impl Binder<'_> {
    /// The argument is `TABLE(t)`, or a pipeline's name in a string.
    pub(super) async fn event_log(
        &mut self,
        function: &str,
        args: &[Expr],
        schema: &SchemaName,
    ) -> Result<(String, Relation)> {
        let [arg] = args else {
            bail!(
                Invalid,
                "`{function}` takes one table, as in {function}(TABLE(orders))"
            )
        };
        let own = &self.request.settings.name;
        let (pipeline, table) = match &*arg.kind {
            ExprKind::Name(_) => {
                let name = self.table_argument(arg, schema)?;
                let is_ours = self.names.stored_as.contains_key(&name)
                    || self.names.views.contains_key(&name);
                match if is_ours {
                    None
                } else {
                    Some(self.request.lakehouse.entry(&name)?)
                } {
                    Some(entry) if entry.kind == ObjectKind::Table => {
                        bail!(Invalid, "`{name}` is a plain table, and no pipeline's")
                    }
                    entry => (
                        entry.and_then(|entry| entry.owner).unwrap_or(own.clone()),
                        Some(name.to_string()),
                    ),
                }
            }
            _ => (self.text(arg, schema)?, None),
        };
        let reports = Report::load(&self.request.lakehouse, &pipeline, usize::MAX).await?;
        if table.is_none() && reports.is_empty() && pipeline != *own {
            bail!(
                NotFound,
                "no pipeline named '{pipeline}' has run here; this one is '{own}'"
            );
        }
        let name = format!("the event log of {pipeline}");
        self.reads.inputs.insert(
            name.clone(),
            InputState::Files(digest(reports.iter().map(|report| &report.id))),
        );
        let rows = match function {
            "event_log" => rows::relation(EVENTS, reports.iter().flat_map(events)),
            _ => rows::relation(
                VIOLATIONS,
                reports
                    .iter()
                    .flat_map(|report| violations(report, table.as_ref())),
            ),
        };
        Ok((name, rows?))
    }
}

/// With a `table`, the rows that broke its rules or those of the views that it reads.
fn violations(report: &Report, table: Option<&String>) -> Vec<Value> {
    let datasets = report
        .datasets
        .iter()
        .filter(|dataset| table.is_none_or(|table| dataset.name == *table));
    let samples = datasets
        .flat_map(|dataset| &dataset.expectations)
        .flat_map(|rule| rule.samples.iter().map(move |row| (rule, row)));
    samples
        .map(|(rule, row)| {
            json!([
                report.id,
                report.started_at,
                rule.dataset,
                rule.name,
                rule.action,
                row
            ])
        })
        .collect()
}

struct Log<'a> {
    report: &'a Report,
    rows: Vec<Value>,
}

/// Where in an update an event belongs.
#[derive(Clone, Copy, Default)]
struct Origin<'a> {
    millis: u64,
    dataset: Option<&'a DatasetReport>,
    flow: Option<&'a str>,
}

fn events(report: &Report) -> Vec<Value> {
    let mut log = Log {
        report,
        rows: Vec::new(),
    };
    log.add(
        Origin::default(),
        "user_action",
        "User started an update",
        json!({"action": "START"}),
    );
    log.add(
        Origin::default(),
        "create_update",
        "Update started",
        json!({"cause": "USER_ACTION"}),
    );
    log.add(
        Origin::default(),
        "update_progress",
        "Update is RUNNING",
        json!({"state": "RUNNING"}),
    );
    report
        .datasets
        .iter()
        .for_each(|dataset| log.dataset(dataset));
    let (end, state) = (
        Origin {
            millis: report.duration_ms,
            ..Origin::default()
        },
        word(report.status).to_uppercase(),
    );
    log.add(
        end,
        "update_progress",
        &format!("Update is {state}"),
        json!({"state": state}),
    );
    log.rows
}

impl Log<'_> {
    fn dataset(&mut self, dataset: &DatasetReport) {
        let start = Origin {
            millis: dataset.started_ms,
            dataset: Some(dataset),
            flow: Some(&dataset.name),
        };
        let (kind, name) = (word(dataset.kind).to_uppercase(), &dataset.name);
        self.add(
            start,
            "dataset_definition",
            &format!("Dataset {name} is defined"),
            json!({"dataset_type": kind, "num_flows": dataset.flows.len()}),
        );
        if dataset.kind != ObjectKind::StreamingTable && dataset.status == Status::Completed {
            let technique = match dataset.refresh {
                Refresh::None => "NO_OP",
                Refresh::Incremental if dataset.rows_deleted == 0 => "APPEND_ONLY",
                Refresh::Incremental => "ROW_BASED",
                Refresh::Full => "COMPLETE_RECOMPUTE",
            };
            let kind = format!("MAINTENANCE_TYPE_{technique}");
            let chosen =
                json!({"maintenance_type": kind, "is_chosen": true, "is_applicable": true});
            self.add(
                start,
                "planning_information",
                &format!("Flow {name} is planned as {technique}: {}", dataset.reason),
                json!({"technique_information": [chosen]}),
            );
        }
        let end = Origin {
            millis: dataset.started_ms + dataset.duration_ms,
            ..start
        };
        let status = word(dataset.status).to_uppercase();
        if dataset.flows.is_empty() {
            self.add(
                end,
                "flow_progress",
                &format!("Flow {name} is {status}: {}", dataset.reason),
                json!({"status": status}),
            );
        }
        for flow in &dataset.flows {
            let flow_type = match dataset.kind {
                _ if flow.is_cdc => "CHANGE",
                _ if flow.is_complete => "COMPLETE",
                ObjectKind::StreamingTable => "APPEND",
                _ => "MATERIALIZED_VIEW",
            };
            let inputs: Vec<_> = flow
                .inputs
                .iter()
                .map(|name| json!({"name": name}))
                .collect();
            let definition = json!({"input_datasets": inputs, "output_dataset": name, "flow_type": flow_type, "language": "SQL"});
            self.add(
                Origin {
                    flow: Some(&flow.name),
                    ..start
                },
                "flow_definition",
                &format!("Flow {} is defined", flow.name),
                definition,
            );
            for status in ["STARTING", "RUNNING"] {
                let message = format!("Flow {} is {status}", flow.name);
                self.add(
                    Origin {
                        flow: Some(&flow.name),
                        ..start
                    },
                    "flow_progress",
                    &message,
                    json!({"status": status}),
                );
            }
            let message = format!("Flow {} is {status}: {}", flow.name, dataset.reason);
            self.add(
                Origin {
                    flow: Some(&flow.name),
                    ..end
                },
                "flow_progress",
                &message,
                progress(dataset, flow),
            );
        }
    }

    fn add(&mut self, origin: Origin, event_type: &str, message: &str, details: Value) {
        let (report, number) = (self.report, self.rows.len());
        let has_failed = details["status"] == "FAILED" || details["state"] == "FAILED";
        let cause = origin
            .dataset
            .and_then(|dataset| dataset.error.as_ref())
            .filter(|_| has_failed);
        let error = cause
            .map(|message| json!({"fatal": true, "exceptions": [{"class_name": "LakeloomError", "message": message}]}));
        let dataset = origin.dataset.map(|dataset| &dataset.name);
        self.rows.push(json!([
            format!("{}-{number}", report.id),
            {"data_plane_id": {"instance": report.id, "seq_no": number}},
            {
                "pipeline_id": report.pipeline, "pipeline_name": report.pipeline, "pipeline_type": "WORKSPACE",
                "update_id": report.id,
                "table_name": dataset, "dataset_name": dataset, "flow_id": origin.flow, "flow_name": origin.flow,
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

fn progress(dataset: &DatasetReport, flow: &FlowReport) -> Value {
    let mut details = json!({"status": word(dataset.status).to_uppercase()});
    if dataset.status == Status::Completed && dataset.refresh != Refresh::None {
        // CDC flows are applied together, so the first stands for them all.
        let share = u64::from(
            dataset
                .flows
                .first()
                .is_some_and(|first| first.name == flow.name),
        );
        details["metrics"] = match flow.is_cdc {
            true => {
                let (upserted, deleted) =
                    (dataset.rows_written * share, dataset.rows_deleted * share);
                json!({"num_upserted_rows": upserted, "num_deleted_rows": deleted})
            }
            false => json!({"num_output_rows": flow.rows}),
        };
    }
    if !flow.expectations.is_empty() {
        let counts = |rule: &ExpectationReport| {
            let ExpectationReport {
                name,
                dataset,
                passed,
                failed,
                ..
            } = rule;
            json!({"name": name, "dataset": dataset, "passed_records": passed, "failed_records": failed})
        };
        let rules: Vec<_> = flow.expectations.iter().map(counts).collect();
        details["data_quality"] = json!({"dropped_records": flow.dropped, "expectations": rules});
    }
    details
}
