//! One update on a Spark cluster, with the report of a local one.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::name::quote;
use lakeloom_sql::syntax::ast::{Action, ObjectKind};

use super::client::{Client, FlowEvent};
use super::moves::{self, Move};
use super::tables::{self, Table};
use super::{Translation, rules, translate};
use crate::host::Interpreter;
use crate::pipeline::graph::{Definitions, Graph};
use crate::pipeline::remote::{ASKED, NOTHING_NEW, RemoteUpdate, Selection};
use crate::report::*;
use crate::request::Request;
use crate::storage::on_spark::OnSpark;
use crate::storage::progress::Progress;
use crate::storage::table::{Snapshot, changes, row_count};

const RAISED: &str = "[USER_RAISED_EXCEPTION] ";

struct Remote<'a> {
    request: &'a Request,
    graph: &'a Graph,
    translation: &'a Translation,
    client: Client<'a>,
    update: &'a RemoteUpdate,
}

/// How a dataset's flows have fared.
struct Outcome {
    report: DatasetReport,
    has_started: bool,
    /// Those that have not completed. Spark calls a failed stream completed just before it reports the failure.
    open: Vec<String>,
    failure: Option<String>,
}

/// With any error in the pipeline's definitions, or anything that Spark cannot run, nothing is written.
pub(crate) async fn run(
    request: Arc<Request>,
    definitions: Definitions,
    selection: &Selection,
    client: &dyn Interpreter,
) -> Result<Report> {
    let update = RemoteUpdate::resolve(request.clone(), definitions, selection).await?;
    if request.diagnostics.has_errors() {
        return Ok(update.refused());
    }
    let translation = translate(&request, &update.graph, &update.chosen.resets).await?;
    if request.diagnostics.has_errors() {
        return Ok(update.refused());
    }
    let moves = moves::plan(&request, &update.graph, &translation, &update.chosen).await?;
    if request.diagnostics.has_errors() {
        return Ok(update.refused());
    }

    let remote = Remote {
        request: &request,
        graph: &update.graph,
        translation: &translation,
        client: Client(client),
        update: &update,
    };
    remote.client.connect().await?;
    let holds = moves.iter().map(Move::hold).collect_vec();
    let inactive = update.begin(&holds).await?;
    let mut datasets = Vec::new();
    for (next, outcome) in moves.iter().zip(remote.submit(&moves).await?) {
        let dataset = remote.conclude(next, outcome, &datasets).await?;
        datasets.push(dataset);
    }
    update.finish(datasets, inactive).await
}

impl Remote<'_> {
    async fn submit(&self, moves: &[Move<'_>]) -> Result<Vec<Outcome>> {
        let (mut refresh, mut full_refresh) = (Vec::new(), Vec::new());
        let tables = moves
            .iter()
            .sorted_by_key(|next| !next.starts_over)
            .flat_map(|next| next.tables.iter().map(move |it| (next, it)));
        for (next, (table, before)) in tables.unique_by(|(_, (table, _))| &table.folder) {
            let is_reset = table.is_streaming && next.starts_over;
            // Spark forgets a checkpoint before it empties the table, and a failure between the two would double its rows.
            if before
                .as_ref()
                .is_some_and(|before| is_reset || !table.extends(&before.metadata))
            {
                let url = tables::url(&self.request.lakehouse.folder.join(&table.folder)?);
                let (columns, clauses) = (table.column_list(), table.clauses().unwrap_or_default());
                self.client
                    .sql(&format!(
                        "REPLACE TABLE delta.{} ({columns}) USING delta {clauses}",
                        quote(&url)
                    ))
                    .await?;
            }
            let list = if is_reset && !next.dataset.is_shielded() {
                &mut full_refresh
            } else {
                &mut refresh
            };
            list.push(table.full_name());
        }
        let mut outcomes = moves.iter().map(|next| self.blank(next)).collect_vec();
        self.request.announce(Event::UpdateStarted {
            datasets: outcomes.iter().map(|it| it.report.name.clone()).collect(),
        });
        let listen = |flow: &str, event: FlowEvent| {
            let concerned = moves
                .iter()
                .zip(&mut outcomes)
                .filter(|(next, _)| next.flows().any(|it| it == flow));
            concerned.for_each(|(_, outcome)| self.follow(outcome, flow, &event))
        };
        if moves.is_empty() {
            return Ok(Vec::new());
        }
        match self
            .client
            .run(&self.translation.files, &refresh, &full_refresh, listen)
            .await
        {
            // Spark ends with the error of a flow, which is reported with its dataset.
            Err(error) if outcomes.iter().all(|it| it.failure.is_none()) => Err(error),
            _ => Ok(outcomes),
        }
    }

    fn blank(&self, next: &Move) -> Outcome {
        let is_streamed = next.rows().is_some_and(|(table, _)| table.is_streaming);
        let (refresh, reason) = match () {
            _ if next.was_asked => (Refresh::Full, ASKED),
            _ if next.on_spark.is_none() || next.starts_over => {
                (Refresh::Full, "this is its first refresh on Spark")
            }
            _ if is_streamed => (Refresh::Incremental, "its sources have new rows"),
            _ => (Refresh::Full, "Spark computes it anew at each update"),
        };
        let report = DatasetReport {
            refresh,
            reason: reason.into(),
            ..DatasetReport::new(next.dataset.name.to_string(), next.dataset.kind)
        };
        Outcome {
            report,
            has_started: false,
            open: next.flows().cloned().collect(),
            failure: None,
        }
    }

    fn follow(&self, outcome: &mut Outcome, flow: &str, event: &FlowEvent) {
        let report = &mut outcome.report;
        let was_over = outcome.open.is_empty() || report.status != Status::Completed;
        match event {
            FlowEvent::Running if !std::mem::replace(&mut outcome.has_started, true) => {
                report.started_ms = self.update.elapsed_ms();
                let (name, refresh, reason) =
                    (report.name.clone(), report.refresh, report.reason.clone());
                return self.request.announce(Event::DatasetStarted {
                    name,
                    refresh,
                    reason,
                });
            }
            FlowEvent::Running => return,
            FlowEvent::Completed => outcome.open.retain(|open| open != flow),
            FlowEvent::Skipped if report.status == Status::Failed => {}
            FlowEvent::Skipped => report.status = Status::Skipped,
            FlowEvent::Failed(cause) => {
                (report.status, _) = (Status::Failed, outcome.failure.get_or_insert(cause.clone()))
            }
        }
        if !was_over && (outcome.open.is_empty() || report.status != Status::Completed) {
            report.duration_ms = if outcome.has_started {
                self.update.elapsed_ms() - report.started_ms
            } else {
                0
            };
            self.request
                .announce(Event::DatasetFinished(Box::new(report.clone())));
        }
    }

    /// Fills in a dataset's report. If it has completed, its rows on Spark are its rows from now on.
    async fn conclude(
        &self,
        next: &Move<'_>,
        outcome: Outcome,
        earlier: &[DatasetReport],
    ) -> Result<DatasetReport> {
        let Outcome {
            mut report,
            open,
            failure,
            ..
        } = outcome;
        let result = match failure {
            Some(cause) => Err(self.failure(next, &cause)),
            None if open.is_empty() && report.status == Status::Completed => {
                self.publish(next, &mut report).await
            }
            None => {
                let is_read = |it: &&DatasetReport| {
                    next.translated
                        .reads
                        .iter()
                        .any(|(name, _)| name.to_string() == it.name)
                };
                let reason = match earlier
                    .iter()
                    .filter(is_read)
                    .find(|it| it.status != Status::Completed)
                {
                    Some(above) if above.status == Status::Failed => {
                        format!("{} failed", above.name)
                    }
                    Some(above) => above.reason.clone(),
                    None => "Spark has not run it".into(),
                };
                return Ok(DatasetReport {
                    status: Status::Skipped,
                    refresh: Refresh::None,
                    reason,
                    ..report
                });
            }
        };
        if let Err(error) = result {
            report.fail(&error);
            self.request.report(error.at(&next.dataset.place));
        }
        Ok(report)
    }

    fn failure(&self, next: &Move, cause: &str) -> Error {
        let cause = cause.split(" SQLSTATE: ").next().unwrap_or_default();
        if let Some(ours) = cause.strip_prefix(RAISED) {
            let mut rules = next
                .translated
                .checked
                .iter()
                .flat_map(|name| &self.graph.datasets[name].0.spec.rules);
            return match rules
                .find(|rule| ours.contains(&format!("broke the rule `{}`", rule.name.name)))
            {
                Some(rule) => Kind::Violation.error(ours).at(&rule.condition.span),
                None => Kind::Data.error(ours),
            };
        }
        let error = Kind::Engine.error(format!("on Spark: {cause}"));
        match ["[DELTA_SOURCE_", "[DIFFERENT_DELTA_TABLE"]
            .iter()
            .any(|class| cause.starts_with(class))
        {
            true => error.help(format!(
                "to build it anew from what its sources hold now, add `--full-refresh {}`",
                next.dataset.name
            )),
            false => error,
        }
    }

    async fn publish(&self, next: &Move<'_>, report: &mut DatasetReport) -> Result<()> {
        let lost = || {
            Kind::Storage
                .error("Spark has not written its table here")
                .help("the cluster needs the same `storage`, at the same path")
        };
        let (table, before) = next.rows().ok_or_else(lost)?;
        let after = moves::latest(self.request, table).await?.ok_or_else(lost)?;
        self.check_alone(table, before.as_ref(), &after).await?;
        let old = next.on_spark.clone().unwrap_or_default();
        let shown = match (before, old.held_at) {
            (Some(before), held @ Some(_)) => {
                self.request
                    .tables
                    .store()
                    .snapshot(&before.root, held)
                    .await?
            }
            (before, _) => before.clone().filter(|_| next.on_spark.is_some()),
        };
        let (had, has) = (
            shown.map_or(0, |shown| row_count(&shown.files)),
            row_count(&after.files),
        );
        report.version = Some(after.version);
        (report.rows_written, report.rows_deleted) = if report.refresh == Refresh::Full {
            (has, had)
        } else {
            (has.saturating_sub(had), 0)
        };
        let counted = self
            .count(
                next,
                report,
                if next.starts_over {
                    BTreeMap::new()
                } else {
                    old.counted
                },
            )
            .await?;
        if report.refresh == Refresh::Incremental && report.rows_written + report.rows_dropped == 0
        {
            (report.refresh, report.reason) = (Refresh::None, NOTHING_NEW.into());
        }

        let mut spark = OnSpark {
            folder: table.folder.clone(),
            counted,
            ..OnSpark::default()
        };
        if next.dataset.kind == ObjectKind::StreamingTable {
            spark.progress = Some(next.translated.progress.save(&after.root).await?);
            // A removed flow keeps its checkpoint, and may come back.
            spark.shapes = old
                .shapes
                .into_iter()
                .filter(|_| !next.starts_over)
                .chain(next.shapes())
                .collect();
        }
        self.update.hand_over(&next.stored, &spark).await?;
        if let Some(id) = old.progress {
            Progress::file(&after.root, id)?.delete().await.ok();
        }
        Ok(())
    }

    /// Spark empties a view and then appends to it, so two updates at once would leave every row twice.
    async fn check_alone(
        &self,
        table: &Table,
        before: Option<&Snapshot>,
        after: &Snapshot,
    ) -> Result<()> {
        let since = before.map_or(0, |before| before.version + 1)..=after.version;
        let commits = changes::commits(self.request.tables.store(), after, since).await?;
        let appends = commits
            .iter()
            .filter(|(_, commit)| commit.changes_rows() && !commit.added.is_empty());
        if table.is_streaming || appends.count() <= 1 {
            Ok(())
        } else {
            Err(crate::storage::table::conflict())
        }
    }

    /// Adds what the rules have found since the times in `counted`, and gives the new times.
    async fn count(
        &self,
        next: &Move<'_>,
        report: &mut DatasetReport,
        mut counted: BTreeMap<String, i64>,
    ) -> Result<BTreeMap<String, i64>> {
        for name in next.translated.checked.iter().unique() {
            let Some(checks) = self.translation.datasets[name].checks() else {
                continue;
            };
            let (rules, dataset) = (&self.graph.datasets[name].0.spec.rules, name.to_string());
            let kept = rules
                .iter()
                .filter(|rule| rule.action == Action::Drop)
                .map(rules::holds)
                .chain(["true".into()])
                .join(" AND ");
            let query = format!(
                "SELECT unix_micros(max(checked_at)), count_if(NOT ({kept})), {} FROM {} WHERE checked_at > timestamp_micros({})",
                rules.iter().map(rules::counts).join(", "),
                checks.full_name(),
                counted.get(&dataset).unwrap_or(&0)
            );
            let mut numbers = self.client.sql(&query).await?.into_iter();
            counted.extend(numbers.next().flatten().map(|last| (dataset.clone(), last)));
            let mut numbers = numbers.map(|number| number.unwrap_or(0) as u64);
            report.rows_dropped += numbers.next().unwrap_or(0);
            report
                .expectations
                .extend(
                    rules
                        .iter()
                        .zip(numbers.tuples())
                        .map(|(rule, (passed, failed))| ExpectationReport {
                            name: rule.name.name.clone(),
                            dataset: dataset.clone(),
                            action: rule.action,
                            passed,
                            failed,
                            samples: Vec::new(),
                        }),
                );
        }
        // Spark tells nothing of a single flow's rows.
        report.flows.push(FlowReport {
            name: report.name.clone(),
            rows: report.rows_written,
            dropped: report.rows_dropped,
            is_cdc: false,
            is_complete: next.translated.is_rewritten,
            inputs: next
                .translated
                .reads
                .iter()
                .map(|(name, _)| name.to_string())
                .unique()
                .collect(),
            expectations: report.expectations.clone(),
        });
        Ok(counted)
    }
}
