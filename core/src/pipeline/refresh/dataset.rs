//! Refreshes one dataset: prepares its flows, runs a job, and falls back on a full refresh.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail};
use lakeloom_sql::name::same;
use lakeloom_sql::syntax::ast::ObjectKind;

use super::Update;
use super::job::Job;
use crate::bind::Purpose;
use crate::location::Location;
use crate::pipeline::decide::Goal;
use crate::pipeline::graph::{self, Checkpoint, Dataset, Prepared};
use crate::report::{DatasetReport, Event, Refresh};
use crate::request::Request;
use crate::storage::table::Metadata;

impl Update {
    /// Refreshes the dataset whose table lies at `root`. There is a report even if that fails.
    pub(super) async fn refresh(
        &self,
        dataset: &Dataset,
        root: &Location,
        goal: &Goal,
    ) -> (DatasetReport, Result<()>) {
        let request = &self.request;
        let mut report = blank_report(dataset, self.elapsed_ms());
        let result = Box::pin(self.make_commits(dataset, root, goal, &mut report)).await;
        let result = match result.at(&dataset.place) {
            Err(error) if error.kind == Kind::Progress => {
                Err(graph::needs_full_refresh(error, dataset))
            }
            Err(error) => Err(request.tables.explain(error).await),
            Ok(()) => Ok(()),
        };
        if let Err(error) = &result {
            report.fail(error);
        }
        report.redact(&request.settings.secrets);
        report.duration_ms = self.elapsed_ms().saturating_sub(report.started_ms);
        request.announce(Event::DatasetFinished(Box::new(report.clone())));
        (report, result)
    }

    /// Makes the dataset's commit, and one more for each later batch, or snapshot of a series.
    async fn make_commits(
        &self,
        dataset: &Dataset,
        root: &Location,
        goal: &Goal,
        report: &mut DatasetReport,
    ) -> Result<()> {
        let mut has_more = match self.run_job(dataset, root, goal, None, report).await {
            Err(error) if full_refresh_may_help(dataset, report, &error) => {
                *report = blank_report(dataset, report.started_ms);
                self.run_job(dataset, root, &Goal::FullAfter(error), None, report)
                    .await?
            }
            ended => ended?,
        };
        let mut batches = 1;
        while has_more {
            let checkpoint = Checkpoint::at(&self.request, root).await?;
            let mut part = DatasetReport::new(report.name.clone(), dataset.kind);
            has_more = self
                .run_job(dataset, root, &Goal::UpToDate, Some(&checkpoint), &mut part)
                .await?;
            report.add(part);
            batches += 1;
        }
        if batches > 1 {
            report.reason += &format!(", in {batches} batches");
        }
        for flow in &dataset.later_snapshots {
            let next = Dataset {
                flows: vec![flow.clone()],
                later_snapshots: Vec::new(),
                ..dataset.clone()
            };
            let mut part = DatasetReport::new(report.name.clone(), dataset.kind);
            self.run_job(&next, root, &Goal::UpToDate, None, &mut part)
                .await?;
            report.rows_written += part.rows_written;
            report.rows_deleted += part.rows_deleted;
            report.version = part.version;
        }
        Ok(())
    }

    /// Makes one commit, and says whether its streams have more. A later batch goes on from the
    /// checkpoint that is `given`.
    async fn run_job(
        &self,
        dataset: &Dataset,
        root: &Location,
        goal: &Goal,
        given: Option<&Checkpoint>,
        report: &mut DatasetReport,
    ) -> Result<bool> {
        loop {
            match self.attempt(dataset, root, goal, given, report).await {
                // The file has had its time, so the next attempt sees at once that it has changed.
                Err(error) if error.kind == Kind::Unfinished => {
                    *report = blank_report(dataset, report.started_ms);
                }
                ended => return ended,
            }
        }
    }

    async fn attempt(
        &self,
        dataset: &Dataset,
        root: &Location,
        goal: &Goal,
        given: Option<&Checkpoint>,
        report: &mut DatasetReport,
    ) -> Result<bool> {
        let request = &self.request;
        let base = request.tables.snapshot(root).await?;
        report.version = base.as_ref().map(|base| base.version);
        let checkpoint = match given {
            Some(checkpoint) => checkpoint,
            None => &checkpoint_for(request, dataset, goal).await?,
        };
        let mut prepared = self.prepare(dataset, checkpoint).await?;
        // ALTER TABLE may have given a lake view further properties.
        if dataset.body.is_none()
            && let Some(base) = &base
        {
            let altered = base.metadata.properties.clone();
            prepared.metadata.properties.extend(altered);
        }
        if let Some(base) = &base {
            prepared.metadata.keep_vectors_of(&base.metadata);
            if !matches!(goal, Goal::Full) {
                check_fixed_columns(dataset, &base.metadata, &prepared.metadata)?;
            }
        }
        let operation = match dataset.kind {
            ObjectKind::StreamingTable => "STREAMING UPDATE",
            _ => "REFRESH",
        };
        let transaction = request
            .tables
            .begin(root, base, prepared.metadata.clone(), operation);
        let job = Job::new(request, dataset, goal, transaction, report);
        job.run(&prepared, checkpoint).await?;
        Ok(prepared.flows.iter().any(|flow| flow.reads.has_more))
    }

    /// Binds a dataset's flows to the rows that they have to read after `checkpoint`.
    pub(super) async fn prepare(
        &self,
        dataset: &Dataset,
        checkpoint: &Checkpoint,
    ) -> Result<Prepared> {
        let Self { request, names, .. } = self;
        graph::prepare(request, names, dataset, checkpoint, Purpose::Refresh).await
    }
}

/// What a dataset's first commit in an update goes on from.
async fn checkpoint_for(request: &Request, dataset: &Dataset, goal: &Goal) -> Result<Checkpoint> {
    if matches!(goal, Goal::Full) {
        return Ok(Checkpoint::default());
    }
    check_progress_is_local(request, dataset)?;
    graph::checkpoint_of(request, dataset).await
}

fn blank_report(dataset: &Dataset, started_ms: u64) -> DatasetReport {
    DatasetReport {
        started_ms,
        ..DatasetReport::new(dataset.name.to_string(), dataset.kind)
    }
}

/// Whether a view has failed for being refreshed incrementally: on vacuumed files, say, or on a
/// change that outgrows the memory. If the query is at fault, it fails again.
fn full_refresh_may_help(dataset: &Dataset, report: &DatasetReport, error: &Error) -> bool {
    report.refresh == Refresh::Incremental
        && !dataset.is_streamed()
        && !matches!(error.kind, Kind::Violation | Kind::Conflict)
}

/// Fails if the files of a lake view with the `schema_mode` FIXED now have other columns.
fn check_fixed_columns(dataset: &Dataset, old: &Metadata, new: &Metadata) -> Result<()> {
    let is_fixed = dataset
        .spec
        .properties
        .iter()
        .any(|(key, mode)| same(key, "schema_mode") && same(mode, "FIXED"));
    let describe = |table: &Metadata| {
        table
            .columns
            .iter()
            .map(|column| format!("{} {}", column.name, column.type_name()))
            .join(", ")
    };
    if is_fixed && dataset.kind == ObjectKind::MaterializedLakeView && old.schema() != new.schema()
    {
        let error = Kind::Data.error(format!(
            "the schema of `{}` is FIXED as ({}), and its files now give ({})",
            dataset.name.table,
            describe(old),
            describe(new)
        ));
        return Err(error.help(
            "remove the file that differs, or create the view with the `schema_mode` DYNAMIC",
        ));
    }
    Ok(())
}

/// Fails if the dataset's streams were last read by Spark.
fn check_progress_is_local(request: &Request, dataset: &Dataset) -> Result<()> {
    let stored_name = dataset.stored_as(&request.settings.name);
    if let Ok(entry) = request.lakehouse.entry(&stored_name)
        && let Some(spark) = entry.spark
        && spark.progress.is_some()
    {
        bail!(
            Progress,
            "Spark has written the rows of `{}`, and only Spark knows how far it has read",
            dataset.name.table
        );
    }
    Ok(())
}
