//! Starts each dataset once those that it reads are done, and several at once where they can.
//!
//! A failure stops only the datasets below it, which are reported as skipped.

use std::collections::HashMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::TableName;

use tokio::task::JoinSet;

use super::{Chosen, Update, take_back};
use crate::location::Location;
use crate::pipeline::decide::Goal;
use crate::pipeline::graph::{Dataset, Graph, Vertex};
use crate::report::{DatasetReport, Event, Status};
use crate::request::Request;

/// Why a dataset is skipped after an interrupt.
pub(super) const STOPPED: &str = "the update was stopped";

/// The state of each dataset in an update: waiting, running or done.
struct Scheduler<'a> {
    update: &'a Arc<Update>,
    request: &'a Request,
    chosen: &'a Chosen,
    /// The datasets that have not started, in the graph's order. Those that are not chosen wait
    /// too, because the order and the failures pass through them.
    waiting: Vec<Waiting<'a>>,
    running: JoinSet<(TableName, DatasetReport)>,
    /// For each dataset that is done: the failed one that it is or that it lies below, if any.
    done: HashMap<TableName, Option<TableName>>,
    reports: HashMap<TableName, DatasetReport>,
}

/// A dataset that has not started.
struct Waiting<'a> {
    dataset: &'a Arc<Dataset>,
    /// The datasets that it reads.
    upstream: &'a [TableName],
}

/// Refreshes the chosen datasets, and gives their reports in the graph's order.
pub(super) async fn run(
    update: &Arc<Update>,
    graph: &Graph,
    chosen: &Chosen,
) -> Result<Vec<DatasetReport>> {
    let mut names: Vec<_> = graph.datasets.keys().collect();
    names.retain(|name| chosen.datasets.contains(*name));
    update.request.announce(Event::UpdateStarted {
        datasets: names.iter().map(|name| name.to_string()).collect(),
    });

    let mut scheduler = Scheduler::new(update, graph, chosen);
    loop {
        while let Some(ready) = scheduler.take_ready() {
            scheduler.start(ready)?;
        }
        let Some(joined) = scheduler.running.join_next().await else {
            break;
        };
        let (name, report) = joined.map_err(|error| Kind::Engine.error(error.to_string()))?;
        scheduler.finish(name, report).await?;
    }

    let mut reports = scheduler.reports;
    Ok(names
        .into_iter()
        .filter_map(|name| reports.remove(name))
        .collect())
}

impl<'a> Scheduler<'a> {
    fn new(update: &'a Arc<Update>, graph: &'a Graph, chosen: &'a Chosen) -> Self {
        let datasets = graph.datasets.values();
        let waiting = datasets.map(|Vertex { dataset, upstream }| Waiting { dataset, upstream });
        Self {
            update,
            request: &update.request,
            chosen,
            waiting: waiting.collect(),
            running: JoinSet::new(),
            done: HashMap::new(),
            reports: HashMap::new(),
        }
    }

    /// Takes the first dataset whose inputs are all done, if there is room for one more.
    fn take_ready(&mut self) -> Option<Waiting<'a>> {
        let max_running = 2 * self.request.host.parallelism() - 1;
        if self.running.len() >= max_running {
            return None;
        }
        let is_done = |name| self.done.contains_key(name);
        let is_ready = |waiting: &Waiting<'a>| waiting.upstream.iter().all(is_done);
        let index = self.waiting.iter().position(is_ready)?;
        Some(self.waiting.remove(index))
    }

    /// Starts a dataset. One that is not chosen, or that lies below a failure, is done at once.
    fn start(&mut self, Waiting { dataset, upstream }: Waiting) -> Result<()> {
        let failed_above = upstream.iter().find_map(|name| self.done[name].clone());
        if self.chosen.datasets.contains(&dataset.name) {
            match &failed_above {
                _ if self.request.host.is_interrupted() => self.skip(dataset, STOPPED.into()),
                Some(failed) => self.skip(dataset, format!("{failed} failed")),
                None => return self.spawn(dataset),
            }
        }
        self.done.insert(dataset.name.clone(), failed_above);
        Ok(())
    }

    fn skip(&mut self, dataset: &Dataset, reason: String) {
        let report = DatasetReport {
            status: Status::Skipped,
            reason,
            ..DatasetReport::new(dataset.name.to_string(), dataset.kind)
        };
        let event = Event::DatasetFinished(Box::new(report.clone()));
        self.request.announce(event);
        self.reports.insert(dataset.name.clone(), report);
    }

    /// Refreshes a dataset in a task of its own, and verifies it there.
    fn spawn(&mut self, dataset: &Arc<Dataset>) -> Result<()> {
        let root = self.root_of(dataset)?;
        let is_reset = self.chosen.resets.contains(&dataset.name);
        let goal = if is_reset { Goal::Full } else { Goal::UpToDate };
        let update = Arc::clone(self.update);
        let dataset = Arc::clone(dataset);
        self.running.spawn(async move {
            let (mut report, result) = update.refresh(&dataset, &root, &goal).await;
            if let Err(error) = result {
                update.request.report(error);
            } else if update.verifies && !dataset.is_streamed() {
                report.verified = update.verify(&dataset, &root).await;
            }
            (dataset.name.clone(), report)
        });
        Ok(())
    }

    /// Takes the report of a task that has ended.
    async fn finish(&mut self, name: TableName, report: DatasetReport) -> Result<()> {
        if report.status == Status::Completed {
            let stored_name = self.update.names.stored_as.get(&name).unwrap_or(&name);
            take_back(self.request, stored_name).await?;
        }
        let failed = (report.status == Status::Failed).then(|| name.clone());
        self.done.insert(name.clone(), failed);
        self.reports.insert(name, report);
        Ok(())
    }

    /// The folder of a dataset's table.
    fn root_of(&self, dataset: &Dataset) -> Result<Location> {
        let lakehouse = &self.request.lakehouse;
        let entry = lakehouse.entry(&dataset.stored_as(&self.request.settings.name))?;
        let Some(storage) = &entry.storage else {
            bail!(Storage, "the catalog has no folder for `{}`", dataset.name);
        };
        lakehouse.root(storage)
    }
}
