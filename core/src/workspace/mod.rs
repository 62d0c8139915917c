//! A project, opened. The command line and the page do everything through this.
//!
//! This file has the work on the pipeline, [`cells`] that on scripts and notebooks, and
//! [`first_run`] a new project's set-up.

mod cells;
mod first_run;
mod looking_back;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::{Diagnostics, Platform, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::calendar;
use lakeloom_sql::name::TableName;
use lakeloom_sql::secrets::Secrets;
use serde::Deserialize;
use ts_rs::TS;

pub use self::cells::{CellOutput, CellReport, ExecOptions};
pub use self::first_run::SETUP;
use crate::engine::{Engine, Interrupt};
use crate::export;
use crate::host::{Host, Interpreter};
use crate::location::Location;
use crate::pipeline::graph::lineage::Lineage;
use crate::pipeline::graph::{self, Definitions, Graph, Vertex};
use crate::pipeline::refresh::Selection;
use crate::project::paths::Paths;
use crate::project::settings::Settings;
use crate::python::{self, Kernel};
use crate::report::{Event, Observer, Report};
use crate::request::{Context, Request};
use crate::session::{self, Disposal, Session};
use crate::storage::catalog::Entry;
use crate::storage::lakehouse::Lakehouse;

/// What a front end can set, beyond the project's own settings.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default)]
pub struct Options {
    /// Values that override `configuration` in the settings.
    #[ts(as = "Option<Conf>", optional)]
    pub conf: Conf,
    /// The time at which the clock is fixed, such as "2025-01-31 09:00:00".
    #[ts(optional)]
    pub now: Option<String>,
    /// Whether updates follow each other without end, so that idle ones leave no trace.
    #[ts(skip)]
    pub continuous: bool,
    /// A folder that stands in for the lakehouse during a test, and is then thrown away.
    #[serde(skip)]
    pub scratch: Option<String>,
}

/// A project with its settings read, and the session that its statements share.
pub struct Workspace {
    options: Options,
    context: Arc<Context>,
    pub(crate) session: Session,
    kernel: Kernel,
}

impl Workspace {
    /// Opens the project in `folder`. Warnings, and errors beyond the one that a call returns, go
    /// to `diagnostics`.
    pub async fn open(
        host: Arc<dyn Host>,
        folder: Location,
        options: Options,
        diagnostics: Diagnostics,
        observer: Observer,
    ) -> Result<Self> {
        let context = load_context(host, folder, options.clone(), diagnostics, observer).await?;
        Ok(Self {
            options,
            session: Session::new(&context.settings),
            kernel: Kernel::default(),
            context: Arc::new(context),
        })
    }

    /// Opens the project anew: with the settings as they now are, and a session of its own.
    pub(crate) async fn afresh(&self) -> Result<Self> {
        let Context {
            host,
            paths,
            diagnostics,
            observer,
            ..
        } = &*self.context;
        Self::open(
            host.clone(),
            paths.folder.clone(),
            self.options.clone(),
            diagnostics.clone(),
            observer.clone(),
        )
        .await
    }

    /// Reads the settings again, and keeps the session. Those that have changed take effect in it.
    pub(crate) async fn reopen(
        &mut self,
        host: Arc<dyn Host>,
        options: Options,
        observer: Observer,
    ) -> Result<()> {
        self.options = options.clone();
        let old = self.context.clone();
        let folder = old.paths.folder.clone();
        let mut new =
            load_context(host, folder, options, old.diagnostics.clone(), observer).await?;
        new.functions = old.functions.clone();
        self.session.follow(&old.settings, &new.settings);
        self.context = Arc::new(new);
        Ok(())
    }

    /// Where the lakehouse lies, or is to be made.
    pub fn storage(&self) -> Result<Location> {
        Lakehouse::folder_for(&self.context.settings, &self.context.paths)
    }

    /// The settings that must be neither shown nor stored.
    pub fn secrets(&self) -> Secrets {
        self.context.settings.secrets.clone()
    }

    /// The keys of the bundle's pipelines, if it has several and none is chosen.
    pub fn unchosen_pipelines(&self) -> &[String] {
        let unchosen = self.context.settings.unchosen.as_ref();
        unchosen.map_or(&[], |pipelines| &pipelines.keys)
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    /// A fresh view of the lakehouse, with one reading of the clock.
    pub(crate) async fn request(&self) -> Result<Arc<Request>> {
        Request::begin(&self.context).await
    }

    /// The definitions in the project's files and in the catalog.
    async fn definitions(
        &self,
        request: &Arc<Request>,
        selection: &Selection,
    ) -> Result<Definitions> {
        let (definitions, _) = python::load(request, selection).await?;
        Ok(definitions)
    }

    /// Resolves the graph, reports every error, and writes nothing.
    pub async fn validate(&self) -> Result<Lineage> {
        let request = self.request().await?;
        let graph = self.graph(&request).await?;
        for Vertex { dataset, .. } in graph.datasets.values() {
            let name = dataset.stored_as(&self.context.settings.name);
            let Ok(entry) = request.lakehouse.entry(&name) else {
                continue;
            };
            // An update says so if the progress cannot be read.
            let progress = request.tables.progress_of(&entry).await.unwrap_or_default();
            graph::warn_of_misfits(dataset, &progress.misfits, &request);
        }
        Ok(graph.lineage)
    }

    /// Resolves the whole graph, and reports its errors.
    async fn graph(&self, request: &Arc<Request>) -> Result<Graph> {
        let definitions = self.definitions(request, &Selection::default()).await?;
        let mut graph = Graph::resolve(request, definitions, &HashSet::new()).await?;
        for error in graph.stored_errors.drain(..) {
            request.report(error);
        }
        graph.lineage.redact(&self.context.settings.secrets);
        Ok(graph)
    }

    /// Validates, and counts what `platform` would refuse as an error too.
    pub async fn validate_for(&self, platform: Platform) -> Result<Lineage> {
        if platform == Platform::Spark {
            let (lineage, _) = self.export().await?;
            return Ok(lineage);
        }
        let request = self.request().await?;
        let graph = self.graph(&request).await?;
        graph::portability::note_move(&graph, &request).await;
        self.context.diagnostics.judge_for(platform);
        Ok(graph.lineage)
    }

    /// The files of a Spark Declarative Pipelines project, by path. They are of no use after an
    /// error.
    pub async fn export(&self) -> Result<(Lineage, BTreeMap<String, String>)> {
        let request = self.request().await?;
        let graph = self.graph(&request).await?;
        let mut files = BTreeMap::new();
        if !self.context.diagnostics.has_errors() {
            let translation = export::translate(&request, &graph, &HashSet::new()).await?;
            for difference in translation.differences {
                request.report(difference);
            }
            files = export::without_secrets(translation.files, &self.context.settings.secrets)?;
        }
        self.context.diagnostics.judge_for(Platform::Spark);
        Ok((graph.lineage, files))
    }

    /// Runs one update on a Spark cluster. `client` runs export/python/client.py.
    pub async fn run_on_spark(
        &self,
        selection: &Selection,
        client: &dyn Interpreter,
    ) -> Result<Report> {
        let request = self.request().await?;
        let definitions = self.definitions(&request, selection).await?;
        export::run(request, definitions, selection, client).await
    }

    /// Runs one update.
    pub async fn run(&self, selection: &Selection) -> Result<Report> {
        python::update(&self.context, selection).await
    }

    /// The datasets that this pipeline owns, active or not.
    pub async fn owned(&self) -> Result<Vec<TableName>> {
        let catalog = self.request().await?.lakehouse.catalog();
        Ok(catalog.owned_by(&self.context.settings))
    }

    /// Drops the datasets that this pipeline owns, and its event log.
    pub async fn destroy(&self) -> Result<Vec<TableName>> {
        let request = self.request().await?;
        let settings = &self.context.settings;
        settings.require_one_pipeline()?;
        let dropped = session::drop_entries(&request, Disposal::Delete, |catalog| {
            Ok(catalog.owned_by(settings))
        })
        .await?;
        request
            .lakehouse
            .sink_checkpoints()?
            .delete_folder()
            .await?;
        // A project of the same name in another folder shares the log.
        let catalog = request.lakehouse.catalog();
        let has_this_name = |entry: &Entry| entry.owner.as_ref() == Some(&settings.name);
        if !catalog.tables.values().any(has_this_name) {
            let event_log = Report::folder(&request.lakehouse, &settings.name)?;
            event_log.delete_folder().await?;
        }
        Ok(dropped)
    }
}

/// Reads the settings, and sets up the engine by them.
async fn load_context(
    host: Arc<dyn Host>,
    folder: Location,
    options: Options,
    diagnostics: Diagnostics,
    observer: Observer,
) -> Result<Context> {
    let mut settings = Settings::load(&folder, options.conf, &diagnostics).await?;
    settings.scratch = options.scratch;
    let zone = Dialect::of(&settings.conf)?.zone;
    let fixed_now = match &options.now {
        Some(text) => Some(calendar::instant(text, zone)?),
        None => None,
    };
    let watched = host.clone();
    let interrupt = Interrupt::new(move || watched.is_interrupted());
    let engine = Engine::new(
        host.parallelism(),
        settings.memory,
        host.can_spill(),
        interrupt,
    )?;
    Ok(Context {
        ordered_engine: engine.ordered(),
        engine,
        paths: Arc::new(Paths::new(folder, &settings, host.clone())),
        host,
        observer: redacting(observer, settings.secrets.clone()),
        settings: Arc::new(settings),
        diagnostics,
        is_continuous: options.continuous,
        fixed_now,
        functions: Default::default(),
        inferred: Default::default(),
        settled_sources: BTreeMap::new(),
    })
}

/// An observer that hides the `secrets` from `observer`.
fn redacting(observer: Observer, secrets: Secrets) -> Observer {
    Arc::new(move |mut event| {
        match &mut event {
            Event::Printed { text } | Event::DatasetStarted { reason: text, .. } => {
                secrets.redact([text])
            }
            Event::DatasetFinished(report) => report.redact(&secrets),
            Event::UpdateStarted { .. } | Event::RowsWritten { .. } => {}
        }
        observer(event);
    })
}
