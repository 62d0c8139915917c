//! What an update did. The terminal, the page, the event log and `dbo.sys_dq_metrics` all show
//! this.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Remedy;
use lakeloom_sql::diagnostic::{Error, Result};
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::{Action, ObjectKind};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::location::{Document, IDLE_SUFFIX, Location};
use crate::storage::lakehouse::Lakehouse;

/// How many of the rows that break a rule are kept.
pub const MAX_SAMPLES: usize = 20;

/// A front end's listener, which is told of each event as it happens.
pub type Observer = Arc<dyn Fn(Event) + Send + Sync>;

/// A step of an update that is under way.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    UpdateStarted {
        datasets: Vec<String>,
    },
    DatasetStarted {
        name: String,
        refresh: Refresh,
        reason: String,
    },
    /// A dataset has written more rows. `rows` is the total so far.
    RowsWritten {
        name: String,
        rows: u64,
    },
    DatasetFinished(Box<DatasetReport>),
    /// What a pipeline's Python code has printed.
    Printed {
        text: String,
    },
}

/// How a dataset is brought up to date.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Refresh {
    None,
    Incremental,
    Full,
}

/// How an update, or one dataset's part in it, has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    Failed,
    Skipped,
}

/// The record of one update.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct Report {
    pub id: String,
    pub pipeline: String,
    pub status: Status,
    #[ts(type = "string")]
    pub started_at: DateTime<Utc>,
    pub duration_ms: u64,
    pub datasets: Vec<DatasetReport>,
    /// The datasets that the pipeline has stopped defining.
    pub inactive: Vec<String>,
    /// The source files, where they were found by their content and not by the settings.
    pub files: Vec<String>,
}

/// What an update did to one dataset.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct DatasetReport {
    pub name: String,
    pub kind: ObjectKind,
    pub status: Status,
    pub refresh: Refresh,
    pub reason: String,
    /// The rows that were inserted or updated.
    pub rows_written: u64,
    pub rows_deleted: u64,
    pub rows_dropped: u64,
    /// The rows that were dropped because they came after the watermark had passed them.
    #[serde(default)]
    pub rows_late: u64,
    pub version: Option<u64>,
    /// When it started, from the start of the update.
    pub started_ms: u64,
    pub duration_ms: u64,
    pub flows: Vec<FlowReport>,
    pub inputs: Vec<InputReport>,
    pub expectations: Vec<ExpectationReport>,
    pub error: Option<String>,
    #[serde(default)]
    pub remedies: Vec<Remedy>,
    /// Whether a view's rows are what its query gives, if that was checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub verified: Option<bool>,
}

/// What one flow of a dataset delivered.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct FlowReport {
    pub name: String,
    /// The rows that passed the expectations.
    pub rows: u64,
    pub dropped: u64,
    pub is_cdc: bool,
    /// Whether it is an aggregate of a stream that rewrites its table whole.
    pub is_complete: bool,
    pub inputs: Vec<String>,
    /// The counts of its expectations, without samples.
    pub expectations: Vec<ExpectationReport>,
}

/// How many rows a dataset has read from one node of the graph.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct InputReport {
    pub node: String,
    pub rows: u64,
}

/// How many rows kept and broke one rule.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct ExpectationReport {
    pub name: String,
    pub dataset: String,
    pub action: Action,
    pub passed: u64,
    pub failed: u64,
    /// The first rows that broke the rule, as JSON objects.
    pub samples: Vec<String>,
}

/// Adds what each of the `later` rules has found to what its namesake has.
pub(crate) fn add_expectations(
    rules: &mut Vec<ExpectationReport>,
    later: impl IntoIterator<Item = ExpectationReport>,
) {
    for rule in later {
        let is_same = |known: &&mut ExpectationReport| {
            known.name == rule.name && known.dataset == rule.dataset
        };
        let Some(known) = rules.iter_mut().find(is_same) else {
            rules.push(rule);
            continue;
        };
        known.passed += rule.passed;
        known.failed += rule.failed;
        if known.samples.len() < MAX_SAMPLES {
            known.samples.extend(rule.samples);
        }
    }
}

impl DatasetReport {
    /// Adds the report of a `later` batch of the same update.
    pub(crate) fn add(&mut self, later: Self) {
        self.rows_written += later.rows_written;
        self.rows_deleted += later.rows_deleted;
        self.rows_dropped += later.rows_dropped;
        self.rows_late += later.rows_late;
        self.version = later.version;
        add_expectations(&mut self.expectations, later.expectations);
        for flow in later.flows {
            let Some(known) = self.flows.iter_mut().find(|known| known.name == flow.name) else {
                self.flows.push(flow);
                continue;
            };
            known.rows += flow.rows;
            known.dropped += flow.dropped;
            add_expectations(&mut known.expectations, flow.expectations);
        }
        for input in later.inputs {
            match self
                .inputs
                .iter_mut()
                .find(|known| known.node == input.node)
            {
                Some(known) => known.rows += input.rows,
                None => self.inputs.push(input),
            }
        }
    }
    pub fn did_work(&self) -> bool {
        self.status == Status::Completed && self.refresh != Refresh::None
    }

    /// Records that the dataset has failed, and so has written nothing.
    pub fn fail(&mut self, error: &Error) {
        self.status = Status::Failed;
        self.rows_written = 0;
        self.rows_deleted = 0;
        self.reason.clone_from(&error.message);
        self.error = Some([&error.message].into_iter().chain(&error.help).join("\n"));
        self.remedies.clone_from(&error.remedies);
    }

    pub(crate) fn redact(&mut self, secrets: &Secrets) {
        secrets.redact([&mut self.reason]);
        secrets.redact(&mut self.error);
        let rules = self.expectations.iter_mut();
        secrets.redact(rules.flat_map(|rule| &mut rule.samples));
        secrets.redact(self.remedies.iter_mut().map(|remedy| &mut remedy.text));
        secrets.redact(self.inputs.iter_mut().map(|input| &mut input.node));
        secrets.redact(self.flows.iter_mut().flat_map(|flow| &mut flow.inputs));
    }

    pub fn new(name: String, kind: ObjectKind) -> Self {
        Self {
            name,
            kind,
            status: Status::Completed,
            refresh: Refresh::None,
            reason: String::new(),
            rows_written: 0,
            rows_deleted: 0,
            rows_dropped: 0,
            rows_late: 0,
            version: None,
            started_ms: 0,
            duration_ms: 0,
            flows: Vec::new(),
            inputs: Vec::new(),
            expectations: Vec::new(),
            error: None,
            remedies: Vec::new(),
            verified: None,
        }
    }
}

impl Report {
    pub fn new(pipeline: &str, started_at: DateTime<Utc>) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            pipeline: pipeline.to_owned(),
            status: Status::Completed,
            started_at,
            duration_ms: 0,
            datasets: Vec::new(),
            inactive: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Whether the update has found nothing to do.
    pub(crate) fn is_idle(&self) -> bool {
        self.status == Status::Completed && !self.datasets.iter().any(DatasetReport::did_work)
    }

    /// Removes what may quote a row: the rules' samples, and the text of errors. Says whether there
    /// was any.
    pub(crate) fn forget_rows(&mut self) -> bool {
        const FORGOTTEN: &str = "VACUUM has removed the text of this error";
        let mut had_any = false;
        for dataset in &mut self.datasets {
            for rule in &mut dataset.expectations {
                had_any |= !rule.samples.is_empty();
                rule.samples.clear();
            }
            if let Some(error) = &mut dataset.error
                && error != FORGOTTEN
            {
                had_any = true;
                *error = FORGOTTEN.into();
                dataset.reason = FORGOTTEN.into();
                dataset.remedies.clear();
            }
        }
        had_any
    }

    /// The folder that holds the reports of all pipelines.
    pub(crate) fn all_folders(lakehouse: &Lakehouse) -> Result<Location> {
        lakehouse.folder.join("_updates")
    }

    /// The folder of one pipeline's reports.
    pub fn folder(lakehouse: &Lakehouse, pipeline: &str) -> Result<Location> {
        let name = utf8_percent_encode(pipeline, NON_ALPHANUMERIC);
        Self::all_folders(lakehouse)?.join(&format!("of-{name}"))
    }

    pub async fn save(&self, lakehouse: &Lakehouse, now: DateTime<Utc>) -> Result<()> {
        let suffix = if self.is_idle() { IDLE_SUFFIX } else { ".json" };
        let name = format!("{:020}-{}{suffix}", now.timestamp_micros(), self.id);
        let file = Self::folder(lakehouse, &self.pipeline)?.join(&name)?;
        file.create_json(self).await
    }

    /// Up to `most` of a pipeline's latest reports, oldest first.
    pub async fn load(lakehouse: &Lakehouse, pipeline: &str, most: usize) -> Result<Vec<Self>> {
        let folder = Self::folder(lakehouse, pipeline)?;
        let mut reports = Vec::<Self>::new();
        for file in folder.list().await?.into_iter().rev() {
            if reports.len() == most {
                break;
            }
            reports.extend(folder.at(file.location).read_json_unless_lost().await?);
        }
        reports.reverse();
        Ok(reports)
    }
}

impl Document for Report {
    const FORMAT: u32 = 1;
}

/// The word for a value in JSON, which is also its word in the terminal.
pub fn word(value: impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(Value::String(word)) => word,
        _ => String::new(),
    }
}
