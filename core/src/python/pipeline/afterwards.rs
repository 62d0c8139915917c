//! What a pipeline's Python does once the datasets are refreshed: it feeds sinks, and calls hooks.
//!
//! A flow into a sink is a streaming view of the graph. Python reads that as a notebook's stream
//! would, with a checkpoint that lies in the lakehouse.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use lakeloom_sql::diagnostic::{At, Result};
use lakeloom_sql::name::TableName;
use serde_json::{Value, json};

use crate::bind::events_of;
use crate::pipeline::graph::{Dataset, Graph, Vertex};
use crate::pipeline::refresh::Selection;
use crate::python::link::Link;
use crate::python::messages::Done;
use crate::python::notebook::{Kernel, Notebook};
use crate::report::{DatasetReport, Event, Observer, Refresh, Report, Status};
use crate::request::Request;
use crate::session::{Outcome, Output, Session};

/// The Python that has defined a pipeline.
pub(crate) struct Afterwards {
    pub(super) link: Arc<Link>,
    pub(super) has_hooks: bool,
}

/// Shows only what Python prints.
struct Printing(Observer);

#[async_trait(?Send)]
impl Output for Printing {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        if let Outcome::Printed(text) = outcome {
            (self.0)(Event::Printed { text });
        }
        Ok(())
    }
}

impl Afterwards {
    /// Runs each flow into a sink, unless the update is of chosen datasets, and adds its report.
    pub(crate) async fn feed_sinks(
        &self,
        request: &Request,
        graph: &Graph,
        selection: &Selection,
        report: &mut Report,
    ) {
        if !selection.refresh.is_empty() || !selection.full_refresh.is_empty() {
            return;
        }
        let unfinished = report
            .datasets
            .iter()
            .filter(|dataset| dataset.status != Status::Completed);
        let mut blocked: HashSet<_> = unfinished.map(|dataset| dataset.name.clone()).collect();
        for (name, Vertex { dataset, upstream }) in &graph.datasets {
            let cause = upstream
                .iter()
                .map(TableName::to_string)
                .find(|name| blocked.contains(name));
            if cause.is_some() {
                blocked.insert(name.to_string());
            }
            let Some(sink) = dataset.sink() else {
                continue;
            };
            let started = request.host.now();
            let mut own = DatasetReport::new(name.to_string(), dataset.kind);
            if let Some(cause) = cause {
                own.status = Status::Skipped;
                own.reason = format!("{cause} is not up to date");
            } else {
                match self
                    .feed(request, graph, dataset, selection.full_refresh_all)
                    .await
                    .at(&dataset.place)
                {
                    Ok(0) => own.reason = format!("there is nothing new for the sink {sink}"),
                    Ok(rows) => {
                        own.refresh = Refresh::Incremental;
                        own.rows_written = rows;
                        own.reason = format!("its rows go to the sink {sink}");
                    }
                    Err(error) => {
                        own.fail(&error);
                        request.report(error);
                    }
                }
            }
            own.duration_ms = (request.host.now() - started).num_milliseconds().max(0) as u64;
            request.announce(Event::DatasetFinished(Box::new(own.clone())));
            report.datasets.push(own);
        }
    }

    /// Gives the number of rows that have gone to the sink.
    async fn feed(
        &self,
        request: &Request,
        graph: &Graph,
        view: &Dataset,
        starts_over: bool,
    ) -> Result<u64> {
        let name = &view.name.table;
        let checkpoint = request.lakehouse.sink_checkpoints()?.join(name)?;
        if starts_over {
            checkpoint.delete_folder().await?;
        }
        let mut session = Session::new(&request.settings);
        session.names = graph.names.clone();
        session.checkpoints.insert(name.clone(), checkpoint);
        let done = self
            .order(json!({"type": "feed", "view": name}), request, &mut session)
            .await?;
        Ok(done.rows)
    }

    /// Gives the events of an update to the hooks. A hook's failure is only a warning.
    pub(crate) async fn call_hooks(&self, request: &Request, report: &Report) -> Result<()> {
        if self.has_hooks {
            let order = json!({"type": "events", "events": events_of(report)});
            self.order(order, request, &mut Session::new(&request.settings))
                .await?;
        }
        Ok(())
    }

    async fn order(&self, order: Value, request: &Request, session: &mut Session) -> Result<Done> {
        let mut notebook = Notebook {
            context: &request.context,
            session,
            output: &mut Printing(self.link.observer.clone()),
            kernel: &mut Kernel::of(self.link.clone()),
        };
        // Boxed, since a notebook's future would nest an update's too deeply for the compiler.
        Box::pin(notebook.order(order)).await
    }
}
