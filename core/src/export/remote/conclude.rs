//! After Spark's update: fills in each dataset's report, and publishes the rows of those that have
//! completed.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::syntax::ast::{ObjectKind, Rule};

use super::SparkRun;
use super::plan::{PlannedRefresh, WrittenTable, full_refresh_help, latest_version};
use super::submit::FlowsOutcome;
use crate::export::tables::Role;
use crate::export::translator::dataset_named;
use crate::export::{Translated, rules};
use crate::pipeline::remote::NOTHING_NEW;
use crate::report::{DatasetReport, ExpectationReport, FlowReport, Refresh, Status};
use crate::storage::on_spark::OnSpark;
use crate::storage::progress::{FlowProgress, Progress};
use crate::storage::table::{self, Snapshot, changes, row_count};

/// The start of an error that the export's own SQL has raised.
const RAISED: &str = "[USER_RAISED_EXCEPTION] ";
/// The starts of the errors of a stream that cannot follow its source.
const LOST_SOURCE: [&str; 2] = ["[DELTA_SOURCE_", "[DIFFERENT_DELTA_TABLE"];

impl SparkRun<'_> {
    /// The report of a dataset, given those of the `earlier` ones. If it has completed, its rows
    /// on Spark are its rows from now on.
    pub(super) async fn conclude(
        &self,
        planned: &PlannedRefresh<'_>,
        outcome: FlowsOutcome,
        earlier: &[DatasetReport],
    ) -> DatasetReport {
        let mut report = outcome.report;
        let result = if let Some(cause) = &outcome.failure {
            Err(self.error_for(planned, cause))
        } else if outcome.open.is_empty() && report.status == Status::Completed {
            self.publish(planned, &mut report).await
        } else {
            report.status = Status::Skipped;
            report.refresh = Refresh::None;
            report.reason = reason_for_skip(planned.translated, earlier);
            Ok(())
        };
        if let Err(error) = result {
            report.fail(&error);
            self.request.report(error.at(&planned.dataset.place));
        }
        report
    }

    /// The error for a flow's failure, of the kind that a local update would give if there is one.
    fn error_for(&self, planned: &PlannedRefresh, cause: &str) -> Error {
        let cause = cause.split(" SQLSTATE: ").next().unwrap_or_default();
        if let Some(message) = cause.strip_prefix(RAISED) {
            let checked = planned.translated.checked.iter();
            let mut rules =
                checked.flat_map(|name| &dataset_named(&self.update.graph, name).spec.rules);
            let is_broken =
                |rule: &&Rule| message.contains(&format!("broke the rule `{}`", rule.name.name));
            return match rules.find(is_broken) {
                Some(rule) => Kind::Violation.error(message).at(&rule.condition.span),
                None => Kind::Data.error(message),
            };
        }
        let error = Kind::Engine.error(format!("on Spark: {cause}"));
        if LOST_SOURCE.iter().any(|class| cause.starts_with(class)) {
            return error.help(full_refresh_help(&planned.dataset.name));
        }
        error
    }

    /// Counts what Spark has written for a dataset, and points the catalog at Spark's table.
    async fn publish(
        &self,
        planned: &PlannedRefresh<'_>,
        report: &mut DatasetReport,
    ) -> Result<()> {
        let written = planned.rows_table().ok_or_else(table_not_written)?;
        let after = latest_version(self.request, written.table).await?;
        let after = after.ok_or_else(table_not_written)?;
        self.check_no_other_writer(written, &after).await?;
        self.count_rows(planned, written, &after, report).await?;

        let last = planned.on_spark.clone().unwrap_or_default();
        let mut spark = OnSpark {
            folder: written.table.folder.clone(),
            ..OnSpark::default()
        };
        if !planned.starts_over {
            spark.counted = last.counted;
        }
        self.count_checks(planned.translated, &mut spark.counted, report)
            .await?;
        report.flows.push(flow_report(planned.translated, report));
        let has_seen_rows = report.rows_written + report.rows_dropped > 0;
        if report.refresh == Refresh::Incremental && !has_seen_rows {
            report.refresh = Refresh::None;
            report.reason = NOTHING_NEW.into();
        }

        if planned.dataset.kind == ObjectKind::StreamingTable {
            let mut progress = planned.translated.progress.clone();
            progress.flows.values_mut().for_each(FlowProgress::unseal);
            spark.progress = Some(progress.save(&after.root).await?);
            // A removed flow keeps its checkpoint, and may come back.
            if !planned.starts_over {
                spark.shapes = last.shapes;
            }
            spark.shapes.extend(planned.shapes());
        }
        self.update.hand_over(&planned.stored, &spark).await?;
        if let Some(id) = last.progress {
            Progress::file(&after.root, id)?.delete().await.ok();
        }
        Ok(())
    }

    /// Fails if another update has written the table too. Spark empties a view and then appends to
    /// it, so two updates at once would leave every row twice.
    async fn check_no_other_writer(
        &self,
        written: &WrittenTable<'_>,
        after: &Snapshot,
    ) -> Result<()> {
        let first = match &written.before {
            Some(before) => before.version + 1,
            None => 0,
        };
        let store = self.request.tables.store();
        let commits = changes::commits(store, after, first..=after.version).await?;
        let appends = commits
            .iter()
            .filter(|(_, commit)| commit.changes_rows() && !commit.added.is_empty());
        if !written.table.is_streaming && appends.count() > 1 {
            return Err(table::conflict());
        }
        Ok(())
    }

    /// Reports the new version, and its rows as against those that readers saw until now.
    async fn count_rows(
        &self,
        planned: &PlannedRefresh<'_>,
        written: &WrittenTable<'_>,
        after: &Snapshot,
        report: &mut DatasetReport,
    ) -> Result<()> {
        let mut old_rows = 0;
        if let Some(before) = &written.before
            && let Some(last) = &planned.on_spark
        {
            let store = self.request.tables.store();
            if last.held_at.is_none() {
                old_rows = row_count(&before.files);
            } else if let Some(held) = store.snapshot(&before.root, last.held_at).await? {
                old_rows = row_count(&held.files);
            }
        }
        let new_rows = row_count(&after.files);
        report.version = Some(after.version);
        if report.refresh == Refresh::Full {
            report.rows_written = new_rows;
            report.rows_deleted = old_rows;
        } else {
            report.rows_written = new_rows.saturating_sub(old_rows);
            report.rows_deleted = 0;
        }
        Ok(())
    }

    /// Reports what the rules have found since the times in `counted`, and moves those times on.
    async fn count_checks(
        &self,
        translated: &Translated,
        counted: &mut BTreeMap<String, i64>,
        report: &mut DatasetReport,
    ) -> Result<()> {
        for name in translated.checked.iter().unique() {
            let Some(checks) = self.translation.datasets[name].table(Role::Checks) else {
                continue;
            };
            let rules = &dataset_named(&self.update.graph, name).spec.rules;
            let dataset = name.to_string();
            let since = counted.get(&dataset).copied().unwrap_or(0);
            let query = rules::counts_query(rules, checks, since);
            let mut numbers = self.client.sql(&query).await?.into_iter();
            if let Some(last_check) = numbers.next().flatten() {
                counted.insert(dataset.clone(), last_check);
            }
            let mut counts = numbers.map(|number| number.unwrap_or(0) as u64);
            report.rows_dropped += counts.next().unwrap_or(0);
            for (rule, (passed, failed)) in rules.iter().zip(counts.tuples()) {
                report.expectations.push(ExpectationReport {
                    name: rule.name.name.clone(),
                    dataset: dataset.clone(),
                    action: rule.action,
                    passed,
                    failed,
                    samples: Vec::new(),
                });
            }
        }
        Ok(())
    }
}

/// Why Spark has skipped a dataset: for the first of its sources that has not completed, if any.
fn reason_for_skip(translated: &Translated, earlier: &[DatasetReport]) -> String {
    let is_read = |name: &str| {
        translated
            .reads
            .iter()
            .any(|read| read.name.to_string() == name)
    };
    let mut sources = earlier.iter().filter(|report| is_read(&report.name));
    match sources.find(|source| source.status != Status::Completed) {
        Some(source) if source.status == Status::Failed => format!("{} failed", source.name),
        Some(source) => source.reason.clone(),
        None => "Spark has not run it".into(),
    }
}

/// One report for all of a dataset's flows, because Spark tells nothing of a single flow's rows.
fn flow_report(translated: &Translated, report: &DatasetReport) -> FlowReport {
    let inputs = translated.reads.iter().map(|read| read.name.to_string());
    FlowReport {
        name: report.name.clone(),
        rows: report.rows_written,
        dropped: report.rows_dropped,
        is_cdc: false,
        is_complete: translated.is_rewritten,
        inputs: inputs.unique().collect(),
        expectations: report.expectations.clone(),
    }
}

fn table_not_written() -> Error {
    Kind::Storage
        .error("Spark has not written its table here")
        .help("the cluster needs the same `storage`, at the same path")
}
