//! One update: every chosen dataset after those that it reads, independent ones at once.

mod cdc;
mod dataset;
mod explain;
mod metrics;
mod rounding;
mod selection;
mod stateful;
mod streaming;
mod verify;
mod view;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub(crate) use cdc::{check_whole_keys, erase_events};
use chrono::{DateTime, Utc};
pub(crate) use explain::explain;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;
pub(crate) use selection::Chosen;
pub use selection::Selection;
use tokio::task::JoinSet;

pub(crate) use self::stateful::erase_groups;
use crate::bind::Names;
use crate::location::Location;
use crate::pipeline::graph::{self, Dataset, Definitions, Graph};
use crate::project::settings::Settings;
use crate::report::{DatasetReport, Event, Report, Status};
use crate::request::Request;
use crate::storage::catalog::{Catalog, Definition, Entry, Storage};

/// What the datasets of one update share.
pub(crate) struct Update {
    request: Arc<Request>,
    names: Names,
    /// By the host's clock, which moves even when the update's is fixed.
    started: DateTime<Utc>,
    verifies: bool,
}

pub fn nothing_defined() -> Error {
    let error =
        Kind::NotFound.error("the project defines no datasets, and its catalog has no lake views");
    error
        .help("put SQL or Python files under transformations/")
        .remedy("or start from an example", Fix::StartFromExample)
}

/// With any error in the pipeline's definitions, nothing is written.
pub(crate) async fn run(
    request: Arc<Request>,
    definitions: Definitions,
    selection: &Selection,
    started: DateTime<Utc>,
) -> Result<Report> {
    let (graph, chosen, mut report) = resolve(&request, definitions, selection).await?;
    if request.diagnostics.has_errors() {
        return Ok(Report {
            status: Status::Failed,
            ..report
        });
    }
    report.inactive = request
        .lakehouse
        .update_catalog(|catalog| register(catalog, &graph, &request.settings))
        .await?;
    if !chosen.resets.is_empty() {
        selection::warn_of_streams_below(&graph, &chosen.resets, &request).await;
    }
    for name in &chosen.resets {
        request
            .tables
            .abandon_unreadable(
                graph.names.stored_as.get(name).unwrap_or(name),
                &request.diagnostics,
            )
            .await?;
    }
    let update = Arc::new(Update {
        request,
        names: graph.names.clone(),
        started,
        verifies: selection.verify,
    });
    report.datasets = update
        .schedule(&graph, &chosen.datasets, &chosen.resets)
        .await?;
    update.finish(report).await
}

/// What an update is to do, and its blank report.
pub(crate) async fn resolve(
    request: &Request,
    definitions: Definitions,
    selection: &Selection,
) -> Result<(Graph, Chosen, Report)> {
    let mut report = Report::new(&request.settings.name, request.now);
    if definitions.datasets.is_empty()
        && definitions.left_out.is_empty()
        && !request.diagnostics.has_errors()
        && request
            .lakehouse
            .catalog()
            .owned_by(&request.settings)
            .is_empty()
    {
        return Err(nothing_defined());
    }
    report.files = if definitions.guessed {
        definitions.files.clone()
    } else {
        Vec::new()
    };
    // A dataset that an error has kept out cannot be chosen, and that error is the one to show.
    let chosen = selection.apply(&definitions, request).await;
    let chosen = if request.diagnostics.has_errors() || !definitions.left_out.is_empty() {
        chosen.unwrap_or_default()
    } else {
        chosen?
    };
    request
        .tables
        .open_all(graph::tables_used(
            &definitions,
            &chosen.datasets,
            &request.settings.name,
        ))
        .await;
    Ok((
        Graph::resolve(request, definitions, &chosen.resets).await?,
        chosen,
        report,
    ))
}

/// After a local refresh, a dataset's rows are the local ones again.
pub(crate) async fn take_back(request: &Request, name: &TableName) -> Result<()> {
    if request.lakehouse.entry(name)?.spark.is_none() {
        return Ok(());
    }
    let forget = |catalog: &mut Catalog| {
        Ok(catalog
            .tables
            .get_mut(name)
            .and_then(|entry| entry.spark.take()))
    };
    request.lakehouse.update_catalog(forget).await.map(drop)
}

/// Gives each dataset its entry, and names those that the pipeline has stopped defining.
pub(crate) fn register(
    catalog: &mut Catalog,
    graph: &Graph,
    settings: &Settings,
) -> Result<Vec<String>> {
    catalog.adopt(
        settings,
        &graph::stored_names(&graph.datasets, &settings.name),
    );
    let mut active = HashSet::new();
    for (dataset, _) in graph
        .datasets
        .values()
        .filter(|(dataset, _)| dataset.kind != ObjectKind::TemporaryView)
    {
        let (Some(body), name) = (dataset.body.clone(), dataset.stored_as(&settings.name)) else {
            continue;
        };
        let old = catalog.tables.get(&name);
        old.map_or(Ok(()), |old| old.check_owner(&name, settings))?;
        let fresh = || {
            dataset
                .kind
                .has_rows()
                .then(|| Storage::choose(&name, dataset.spec.location.as_ref()))
        };
        let entry = Entry {
            storage: old.and_then(|old| old.storage.clone()).or_else(fresh),
            definition: dataset.as_view().map(|view| Definition {
                body,
                schema: view.defined.schema,
                dialect: view.defined.dialect,
            }),
            owner: Some(settings.name.clone()),
            home: settings.home.clone(),
            private: dataset.private,
            spark: old.and_then(|old| old.spark.clone()),
            ..Entry::new(dataset.kind)
        };
        catalog.add_schema(&name.schema);
        catalog.tables.insert(name.clone(), entry);
        active.insert(name);
    }
    let inactive = catalog
        .owned_by(settings)
        .into_iter()
        .filter(|name| !active.contains(name))
        .map(|name| {
            catalog
                .tables
                .entry(name.clone())
                .and_modify(|entry| entry.inactive = true);
            name.to_string()
        });
    Ok(inactive.collect())
}

impl Update {
    pub(crate) fn new(request: Arc<Request>) -> Self {
        Self {
            started: request.host.now(),
            request,
            names: Names::default(),
            verifies: false,
        }
    }

    pub(crate) fn elapsed_ms(&self) -> u64 {
        (self.request.host.now() - self.started)
            .num_milliseconds()
            .max(0) as u64
    }

    /// An update of one lake view, as CREATE and REFRESH ask for.
    pub(crate) async fn only(
        &self,
        dataset: &Dataset,
        root: &Location,
        full: bool,
    ) -> (DatasetReport, Result<()>) {
        self.request.announce(Event::UpdateStarted {
            datasets: vec![dataset.name.to_string()],
        });
        self.refresh(dataset, root, full).await
    }

    async fn schedule(
        self: &Arc<Self>,
        graph: &Graph,
        chosen: &HashSet<TableName>,
        resets: &HashSet<TableName>,
    ) -> Result<Vec<DatasetReport>> {
        let in_order = || graph.datasets.keys().filter(|name| chosen.contains(*name));
        self.request.announce(Event::UpdateStarted {
            datasets: in_order().map(TableName::to_string).collect(),
        });
        let mut waiting: Vec<_> = graph.datasets.values().collect();
        // For each dataset that is over: the failed one that it is, or that it lies below.
        let mut over = HashMap::<TableName, Option<TableName>>::new();
        let (mut reports, mut running) = (HashMap::new(), JoinSet::new());
        while !waiting.is_empty() || !running.is_empty() {
            let has_room = running.len() < 2 * self.request.host.parallelism() - 1;
            let ready = waiting.iter().position(|(_, upstream)| {
                has_room && upstream.iter().all(|name| over.contains_key(name))
            });
            let Some((dataset, upstream)) = ready.map(|index| waiting.remove(index)) else {
                let Some(done) = running.join_next().await else {
                    break;
                };
                let (name, report): (TableName, DatasetReport) =
                    done.map_err(|error| Kind::Engine.error(error.to_string()))?;
                if report.status == Status::Completed {
                    let stored = graph.names.stored_as.get(&name).unwrap_or(&name);
                    take_back(&self.request, stored).await?;
                }
                over.insert(
                    name.clone(),
                    (report.status == Status::Failed).then(|| name.clone()),
                );
                reports.insert(name, report);
                continue;
            };
            let (name, failed) = (
                dataset.name.clone(),
                upstream.iter().find_map(|name| over[name].clone()),
            );
            match (chosen.contains(&name), &failed) {
                (false, _) => {}
                (true, Some(failed)) => {
                    let report = DatasetReport {
                        status: Status::Skipped,
                        reason: format!("{failed} failed"),
                        ..DatasetReport::new(name.to_string(), dataset.kind)
                    };
                    self.request
                        .announce(Event::DatasetFinished(Box::new(report.clone())));
                    reports.insert(name.clone(), report);
                }
                (true, None) => {
                    let (update, dataset, root, full) = (
                        self.clone(),
                        dataset.clone(),
                        self.root_of(dataset)?,
                        resets.contains(&name),
                    );
                    running.spawn(async move {
                        let (mut report, result) = update.refresh(&dataset, &root, full).await;
                        let diagnostics = &update.request.diagnostics;
                        if diagnostics.check(result).is_some()
                            && update.verifies
                            && dataset.kind != ObjectKind::StreamingTable
                        {
                            report.verified =
                                match diagnostics.check(update.verify(&dataset, &root).await) {
                                    Some(was_compared) => was_compared.then_some(true),
                                    None => Some(false),
                                };
                        }
                        (name, report)
                    });
                    continue;
                }
            }
            over.insert(name, failed);
        }
        Ok(in_order().filter_map(|name| reports.remove(name)).collect())
    }

    fn root_of(&self, dataset: &Dataset) -> Result<Location> {
        let storage = self
            .request
            .lakehouse
            .entry(&dataset.stored_as(&self.request.settings.name))?
            .storage;
        self.request.lakehouse.root(&storage.ok_or_else(|| {
            Kind::Storage.error(format!("the catalog has no folder for `{}`", dataset.name))
        })?)
    }

    /// A continuous run tries a failed dataset again and again. Only the first failure is news.
    async fn is_news(&self, report: &Report) -> Result<bool> {
        let errors = |report: &Report| {
            report
                .datasets
                .iter()
                .filter_map(|dataset| dataset.error.clone())
                .collect::<Vec<_>>()
        };
        Ok(report.datasets.iter().any(DatasetReport::did_work)
            || (report.status == Status::Failed
                && Report::load(&self.request.lakehouse, &report.pipeline, 1)
                    .await?
                    .first()
                    .map(errors)
                    != Some(errors(report))))
    }

    /// Records the update in the event log and in `dbo.sys_dq_metrics`.
    pub(crate) async fn finish(&self, mut report: Report) -> Result<Report> {
        if report
            .datasets
            .iter()
            .any(|dataset| dataset.status == Status::Failed || dataset.verified == Some(false))
        {
            report.status = Status::Failed;
        }
        report.duration_ms = self.elapsed_ms();
        for dataset in &mut report.datasets {
            dataset.redact(&self.request.settings.secrets);
        }
        if !self.request.context.is_continuous || self.is_news(&report).await? {
            let recorded = futures::join!(
                report.save(&self.request.lakehouse, self.request.host.now()),
                metrics::record(&self.request, &report)
            );
            // The rows are committed, so the report must still reach the user.
            for error in [recorded.0, recorded.1].into_iter().filter_map(Result::err) {
                self.request.report(error.help(
                    "the datasets were refreshed as reported, but the update is not on record",
                ));
            }
        }
        Ok(report)
    }
}
