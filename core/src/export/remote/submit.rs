//! Hands the project to Spark, and follows its flows until the update ends.

use std::collections::HashSet;

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::quote;

use super::SparkRun;
use super::client::FlowEvent;
use super::plan::PlannedRefresh;
use crate::export::tables::{self, SparkTable};
use crate::pipeline::remote::ASKED;
use crate::report::{DatasetReport, Event, Refresh, Status};

/// How a dataset's flows have fared.
pub(super) struct FlowsOutcome {
    pub report: DatasetReport,
    has_started: bool,
    /// The flows that have not completed.
    pub open: Vec<String>,
    /// The cause of the first failure. Spark calls a failed stream completed just before it
    /// reports the failure.
    pub failure: Option<String>,
}

/// The full names of the tables that Spark is asked to refresh.
#[derive(Default)]
struct TableSelection {
    refresh: Vec<String>,
    full_refresh: Vec<String>,
}

impl SparkRun<'_> {
    /// Runs the update on Spark. Gives an outcome for each dataset of the `plan`.
    pub(super) async fn submit(&self, plan: &[PlannedRefresh<'_>]) -> Result<Vec<FlowsOutcome>> {
        let TableSelection {
            refresh,
            full_refresh,
        } = self.prepare_tables(plan).await?;
        let mut outcomes = plan.iter().map(FlowsOutcome::new).collect_vec();
        let names = outcomes.iter().map(|outcome| outcome.report.name.clone());
        let datasets = names.collect();
        self.request.announce(Event::UpdateStarted { datasets });
        if plan.is_empty() {
            return Ok(outcomes);
        }

        let listen = |flow: &str, event: FlowEvent| {
            for (planned, outcome) in plan.iter().zip(&mut outcomes) {
                if planned.flows().any(|own| own == flow) {
                    self.follow(outcome, flow, &event);
                }
            }
        };
        let files = &self.translation.files;
        let result = self
            .client
            .run(files, &refresh, &full_refresh, listen)
            .await;
        // Spark ends with the error of a flow, which is reported with its dataset.
        if outcomes.iter().all(|outcome| outcome.failure.is_none()) {
            result?;
        }
        Ok(outcomes)
    }

    /// Empties the tables that cannot go on, and chooses the kind of refresh for each table.
    async fn prepare_tables(&self, plan: &[PlannedRefresh<'_>]) -> Result<TableSelection> {
        let mut selection = TableSelection::default();
        // Datasets share the checks of a view. One that starts over decides for those.
        let mut seen = HashSet::new();
        for planned in plan.iter().sorted_by_key(|planned| !planned.starts_over) {
            for written in &planned.tables {
                let table = written.table;
                if !seen.insert(&table.folder) {
                    continue;
                }
                // Spark forgets a checkpoint before it empties the table, and a failure between
                // the two would double its rows.
                let starts_over = table.is_streaming && planned.starts_over;
                if (starts_over && written.before.is_some()) || written.must_be_replaced() {
                    self.replace_with_empty(table).await?;
                }
                if starts_over && !planned.dataset.forbids_full_refresh() {
                    selection.full_refresh.push(table.full_name());
                } else {
                    selection.refresh.push(table.full_name());
                }
            }
        }
        Ok(selection)
    }

    async fn replace_with_empty(&self, table: &SparkTable) -> Result<()> {
        let root = self.request.lakehouse.folder.join(&table.folder)?;
        let url = quote(&tables::url(&root));
        let columns = table.column_list();
        let clauses = table.clauses();
        let statement = format!("REPLACE TABLE delta.{url} ({columns}) USING delta {clauses}");
        self.client.sql(&statement).await?;
        Ok(())
    }

    /// Takes in an event of one of a dataset's flows, and announces the dataset's start and end.
    fn follow(&self, outcome: &mut FlowsOutcome, flow: &str, event: &FlowEvent) {
        let was_over = outcome.is_over();
        match event {
            FlowEvent::Running if outcome.has_started => {}
            FlowEvent::Running => self.start(outcome),
            FlowEvent::Completed => outcome.open.retain(|open| open != flow),
            FlowEvent::Skipped if outcome.report.status == Status::Failed => {}
            FlowEvent::Skipped => outcome.report.status = Status::Skipped,
            FlowEvent::Failed(cause) => {
                outcome.report.status = Status::Failed;
                outcome.failure.get_or_insert_with(|| cause.clone());
            }
        }
        if !was_over && outcome.is_over() {
            let report = &mut outcome.report;
            report.duration_ms = if outcome.has_started {
                self.update.elapsed_ms() - report.started_ms
            } else {
                0
            };
            let report = Box::new(report.clone());
            self.request.announce(Event::DatasetFinished(report));
        }
    }

    fn start(&self, outcome: &mut FlowsOutcome) {
        outcome.has_started = true;
        let report = &mut outcome.report;
        report.started_ms = self.update.elapsed_ms();
        self.request.announce(Event::DatasetStarted {
            name: report.name.clone(),
            refresh: report.refresh,
            reason: report.reason.clone(),
        });
    }
}

impl FlowsOutcome {
    /// The outcome before any flow has run.
    fn new(planned: &PlannedRefresh) -> Self {
        let is_streamed = planned
            .rows_table()
            .is_some_and(|rows| rows.table.is_streaming);
        let (refresh, reason) = if planned.is_reset {
            (Refresh::Full, ASKED)
        } else if planned.on_spark.is_none() || planned.starts_over {
            (Refresh::Full, "this is its first refresh on Spark")
        } else if is_streamed {
            (Refresh::Incremental, "its sources have new rows")
        } else {
            (Refresh::Full, "Spark computes it anew at each update")
        };
        let report = DatasetReport {
            refresh,
            reason: reason.into(),
            ..DatasetReport::new(planned.dataset.name.to_string(), planned.dataset.kind)
        };
        Self {
            report,
            has_started: false,
            open: planned.flows().cloned().collect(),
            failure: None,
        }
    }

    /// Whether all flows have completed, or one has failed or was skipped.
    fn is_over(&self) -> bool {
        self.open.is_empty() || self.report.status != Status::Completed
    }
}
