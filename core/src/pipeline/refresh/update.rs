//! An update from start to end: resolving the pipeline, refreshing it, and putting that on record.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Error, Kind, Result};

use super::{Chosen, Selection, metrics, register, scheduler, selection};
use crate::bind::Names;
use crate::location::Location;
use crate::pipeline::decide::Goal;
use crate::pipeline::graph::{self, Dataset, Definitions, Graph};
use crate::report::{DatasetReport, Event, Report, Status};
use crate::request::Request;

/// What the datasets of one update share.
pub(crate) struct Update {
    pub(super) request: Arc<Request>,
    /// What the names of the pipeline's datasets stand for.
    pub(super) names: Names,
    /// Whether each refreshed view is compared with what its query gives.
    pub(super) verifies: bool,
    /// When it began by the host's clock, which moves even when the update's is fixed.
    started: DateTime<Utc>,
}

/// Runs one update of a pipeline. With any error in its definitions, nothing is written.
/// `conclude` follows the datasets, and may add to the report.
pub(crate) async fn run(
    request: Arc<Request>,
    definitions: Definitions,
    selection: &Selection,
    started: DateTime<Utc>,
    conclude: impl AsyncFnOnce(&Graph, &mut Report),
) -> Result<Report> {
    let (graph, chosen, mut report) = resolve(&request, definitions, selection).await?;
    if request.diagnostics.has_errors() {
        report.status = Status::Failed;
        return Ok(report);
    }
    report.inactive = request
        .lakehouse
        .update_catalog(|catalog| register(catalog, &graph, &request.settings))
        .await?;
    if !chosen.resets.is_empty() {
        selection::warn_of_streams_below(&graph, &chosen.resets, &request).await;
    }
    for name in &chosen.resets {
        let stored_name = graph.names.stored_as.get(name).unwrap_or(name);
        request
            .tables
            .abandon_unreadable(stored_name, &request.diagnostics)
            .await?;
    }
    let update = Arc::new(Update {
        request,
        names: graph.names.clone(),
        verifies: selection.verify,
        started,
    });
    report.datasets = scheduler::run(&update, &graph, &chosen).await?;
    let was_stopped = |dataset: &DatasetReport| dataset.reason == scheduler::STOPPED;
    if report.datasets.iter().any(was_stopped) {
        report.status = Status::Failed;
        update
            .request
            .diagnostics
            .check(update.request.engine.interrupt().check());
    }
    conclude(&graph, &mut report).await;
    update.finish(report).await
}

/// What an update is to do, and its blank report.
pub(crate) async fn resolve(
    request: &Request,
    definitions: Definitions,
    selection: &Selection,
) -> Result<(Graph, Chosen, Report)> {
    let settings = &request.settings;
    let mut report = Report::new(&settings.name, request.now);
    if definitions.datasets.is_empty()
        && definitions.left_out.is_empty()
        && !request.diagnostics.has_errors()
        && request.lakehouse.catalog().owned_by(settings).is_empty()
    {
        return Err(nothing_defined());
    }
    if definitions.guessed {
        report.files = definitions.files.clone();
    }
    // A dataset that an error has kept out cannot be chosen, and that error is the one to show.
    let chosen = selection.apply(&definitions, request).await;
    let chosen = if request.diagnostics.has_errors() || !definitions.left_out.is_empty() {
        chosen.unwrap_or_default()
    } else {
        chosen?
    };
    let tables = graph::tables_used(&definitions, &chosen.datasets, &settings.name);
    request.tables.open_all(tables).await;
    let graph = Graph::resolve(request, definitions, &chosen.resets).await?;
    Ok((graph, chosen, report))
}

/// The error for a project that has nothing to refresh.
pub fn nothing_defined() -> Error {
    Kind::NotFound
        .error("the project defines no datasets, and its catalog has no lake views")
        .help("put SQL or Python files under transformations/")
        .remedy("or start from an example", Fix::StartFromExample)
}

impl Update {
    /// An update that begins now, and knows no graph.
    pub(crate) fn new(request: Arc<Request>) -> Self {
        Self {
            started: request.host.now(),
            request,
            names: Names::default(),
            verifies: false,
        }
    }

    pub(crate) fn elapsed_ms(&self) -> u64 {
        let elapsed = self.request.host.now() - self.started;
        elapsed.num_milliseconds().max(0) as u64
    }

    /// Refreshes one lake view and nothing else, as CREATE and REFRESH ask for.
    pub(crate) async fn only(
        &self,
        dataset: &Dataset,
        root: &Location,
        full: bool,
    ) -> (DatasetReport, Result<()>) {
        self.request.announce(Event::UpdateStarted {
            datasets: vec![dataset.name.to_string()],
        });
        let goal = if full { Goal::Full } else { Goal::UpToDate };
        self.refresh(dataset, root, &goal).await
    }

    /// Completes the report, and records it in the event log and in `dbo.sys_dq_metrics`.
    pub(crate) async fn finish(&self, mut report: Report) -> Result<Report> {
        if report.datasets.iter().any(has_failed) {
            report.status = Status::Failed;
        }
        report.duration_ms = self.elapsed_ms();
        for dataset in &mut report.datasets {
            dataset.redact(&self.request.settings.secrets);
        }
        if !self.request.context.is_continuous || self.is_news(&report).await? {
            self.record(&report).await;
        }
        Ok(report)
    }

    /// Whether an update of a continuous run is worth recording. Such a run tries a failed dataset
    /// again and again, and only the first failure is news.
    async fn is_news(&self, report: &Report) -> Result<bool> {
        if report.datasets.iter().any(DatasetReport::did_work) {
            return Ok(true);
        }
        if report.status != Status::Failed {
            return Ok(false);
        }
        let latest = Report::load(&self.request.lakehouse, &report.pipeline, 1).await?;
        Ok(latest
            .first()
            .is_none_or(|last| errors_in(last) != errors_in(report)))
    }

    /// Stores the report. The rows are committed, so it must reach the user even if this fails.
    async fn record(&self, report: &Report) {
        let request = &self.request;
        let (in_event_log, in_metrics) = futures::join!(
            report.save(&request.lakehouse, request.host.now()),
            metrics::record(&request.tables, report)
        );
        let help = "the datasets were refreshed as reported, but the update is not on record";
        for result in [in_event_log, in_metrics] {
            if let Err(error) = result {
                request.report(error.help(help));
            }
        }
    }
}

fn has_failed(dataset: &DatasetReport) -> bool {
    dataset.status == Status::Failed || dataset.verified == Some(false)
}

fn errors_in(report: &Report) -> Vec<&String> {
    let datasets = report.datasets.iter();
    datasets
        .filter_map(|dataset| dataset.error.as_ref())
        .collect()
}
