//! A project, opened. The command line and the page do everything through this.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Diagnostics, Kind, Platform, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::calendar;
use lakeloom_sql::name::TableName;
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::StatementKind;
use lakeloom_sql::syntax::parser;

use crate::engine::Engine;
use crate::export;
use crate::host::{Host, Interpreter};
use crate::location::Location;
use crate::pipeline::graph::lineage::Lineage;
use crate::pipeline::graph::{self, Definitions, Graph};
use crate::pipeline::refresh::{self, Selection};
use crate::project::code::{self, Cell};
use crate::project::paths::Paths;
use crate::project::settings::Settings;
use crate::python::{self, Notebook};
use crate::report::{Event, Observer, Report};
use crate::request::{Context, Request};
use crate::session::{self, Outcome, Output, Rows, Session};
use crate::storage::catalog::Catalog;
use crate::storage::lakehouse::Lakehouse;

/// The script that makes a new project's source tables.
pub const SETUP: &str = "setup.sql";
/// An empty file in the lakehouse.
const SETUP_UNDER_WAY: &str = "_catalog/setup-under-way";

#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default)]
pub struct Options {
    /// Overrides `configuration` in the settings.
    pub conf: Conf,
    /// Fixes the clock.
    pub now: Option<String>,
    /// Updates follow each other without end, so idle ones leave no trace.
    pub continuous: bool,
}

pub struct Workspace {
    context: Arc<Context>,
    session: Session,
}

impl Workspace {
    /// Warnings, and errors beyond the one that a call returns, go to `diagnostics`.
    pub async fn open(
        host: Arc<dyn Host>,
        folder: Location,
        options: Options,
        diagnostics: Diagnostics,
        observer: Observer,
    ) -> Result<Self> {
        let settings = Settings::load(&folder, options.conf, &diagnostics).await?;
        let session = Session::new(&settings);
        let observer = redacting(observer, settings.secrets.clone());
        let zone = Dialect::of(&settings.conf)?.zone;
        let now = options
            .now
            .map(|text| calendar::instant(&text, zone))
            .transpose()?;
        let engine = Engine::new(host.parallelism(), settings.memory, host.can_spill())?;
        let context = Arc::new(Context {
            ordered_engine: engine.ordered(),
            engine,
            paths: Arc::new(Paths::new(folder, &settings, host.clone())),
            host,
            settings: Arc::new(settings),
            diagnostics,
            observer,
            is_continuous: options.continuous,
            fixed_now: now,
            functions: Default::default(),
            inferred: Default::default(),
        });
        Ok(Self { context, session })
    }

    /// Where the lakehouse lies, or is to be made.
    pub fn storage(&self) -> Result<Location> {
        Lakehouse::folder_for(&self.context.settings, &self.context.paths)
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
        let is_reset = |name: &TableName| selection.resets(name, &self.context.settings.schema);
        python::definitions(request, &is_reset).await
    }

    /// Resolves the graph, reports every error, and writes nothing.
    pub async fn validate(&self) -> Result<Lineage> {
        let request = self.request().await?;
        let graph = self.graph(&request).await?;
        for (dataset, _) in graph.datasets.values() {
            let Ok(entry) = request
                .lakehouse
                .entry(&dataset.stored_as(&self.context.settings.name))
            else {
                continue;
            };
            // An update says so if the progress cannot be read.
            let progress = request.tables.progress_of(&entry).await.unwrap_or_default();
            graph::warn_of_misfits(dataset, &progress.misfits, &request);
        }
        Ok(graph.lineage)
    }

    async fn graph(&self, request: &Arc<Request>) -> Result<Graph> {
        let definitions = self.definitions(request, &Selection::default()).await?;
        let mut graph = Graph::resolve(request, definitions, &HashSet::new()).await?;
        graph
            .stored_errors
            .drain(..)
            .for_each(|error| request.report(error));
        graph.lineage.redact(&self.context.settings.secrets);
        Ok(graph)
    }

    /// The same, and what a platform would refuse is an error too.
    pub async fn validate_for(&self, platform: Platform) -> Result<Lineage> {
        if platform == Platform::Spark {
            return Ok(self.export().await?.0);
        }
        let request = self.request().await?;
        let graph = self.graph(&request).await?;
        graph::portability::note_move(&graph, &request).await;
        self.context.diagnostics.judge_for(platform);
        Ok(graph.lineage)
    }

    /// The files of a Spark Declarative Pipelines project, by path. They are of no use after an error.
    pub async fn export(&self) -> Result<(Lineage, BTreeMap<String, String>)> {
        let (request, mut files) = (self.request().await?, BTreeMap::new());
        let graph = self.graph(&request).await?;
        if !self.context.diagnostics.has_errors() {
            let translation = export::translate(&request, &graph, &HashSet::new()).await?;
            translation
                .differences
                .into_iter()
                .for_each(|note| request.report(note));
            files = export::without_secrets(translation.files, &self.context.settings.secrets)?;
        }
        self.context.diagnostics.judge_for(Platform::Spark);
        Ok((graph.lineage, files))
    }

    /// One update on a Spark cluster. `client` runs export/python/client.py.
    pub async fn run_on_spark(
        &self,
        selection: &Selection,
        client: &dyn Interpreter,
    ) -> Result<Report> {
        let request = self.request().await?;
        let definitions = self.definitions(&request, selection).await?;
        export::run(request, definitions, selection, client).await
    }

    /// One update.
    pub async fn run(&self, selection: &Selection) -> Result<Report> {
        let (started, request) = (self.context.host.now(), self.request().await?);
        let definitions = self.definitions(&request, selection).await?;
        refresh::run(request, definitions, selection, started).await
    }

    /// Whether the lakehouse is still to be made, and [`SETUP`] is not just one of the pipeline's sources.
    /// If so, the set-up counts as under way until [`Self::exec`] has run that script to its end.
    pub async fn begin_setup(&self) -> Result<bool> {
        let storage = self.storage()?;
        let marker = storage.join(SETUP_UNDER_WAY)?;
        if Catalog::load(&storage, &self.context.settings.secrets)
            .await?
            .1
            > 0
        {
            if marker.metadata().await?.is_none() {
                return Ok(false);
            }
            let error =
                Kind::Invalid.error(format!("{SETUP} was started, and has not reached its end"));
            let error = error.help(format!(
                "to start over, delete the folder {}",
                self.context.paths.shown(&storage)
            ));
            return Err(error.remedy(
                "or make it safe to repeat, and run it to its end",
                Fix::Execute {
                    path: Some(SETUP.into()),
                },
            ));
        }
        let cells = code::cells(code::read_document(&self.context.paths.folder, SETUP).await?)?;
        if cells.iter().any(graph::defines_a_dataset) {
            return Ok(false);
        }
        marker.write("").await.map(|()| true)
    }

    /// Runs statements until one fails. With any syntax error none runs.
    pub async fn sql(&mut self, text: &str, output: &mut dyn Output) -> Result<()> {
        let cell = Cell::new(Span::whole(Document::new("sql", text)), "sql", "sql");
        self.notebook(output).run(&[cell], &BTreeMap::new()).await
    }

    /// Runs a script or notebook, or some of its cells, which count from 1.
    pub async fn exec(
        &mut self,
        path: &str,
        chosen: Option<&[RangeInclusive<usize>]>,
        variables: &BTreeMap<String, String>,
        output: &mut dyn Output,
    ) -> Result<()> {
        let cells = code::cells(code::read_document(&self.context.paths.folder, path).await?)?;
        if let Some(beyond) = chosen
            .into_iter()
            .flatten()
            .find(|range| *range.start() > cells.len())
        {
            bail!(
                NotFound,
                "there is no cell {}: {path} has {}",
                beyond.start(),
                cells.len()
            );
        }
        let is_chosen = |number: &usize| {
            chosen.is_none_or(|ranges| ranges.iter().any(|range| range.contains(number)))
        };
        let cells = (1..)
            .zip(cells)
            .filter(|(number, _)| is_chosen(number))
            .map(|(_, cell)| cell);
        let cells = code::with_included(&self.context.paths.folder, cells.collect()).await?;
        self.notebook(output).run(&cells, variables).await?;
        if path.trim_start_matches("./") == SETUP && !self.context.diagnostics.has_errors() {
            let marker = self.storage()?.join(SETUP_UNDER_WAY)?;
            if marker.metadata().await?.is_some() {
                marker.delete().await?;
            }
        }
        Ok(())
    }

    fn notebook<'a>(&'a mut self, output: &'a mut dyn Output) -> Notebook<'a> {
        Notebook {
            context: &self.context,
            session: &mut self.session,
            output,
            has_python: false,
        }
    }

    /// The rows of exactly one query.
    pub async fn query(&mut self, text: &str) -> Result<Rows> {
        let statement = parser::statement(
            Span::whole(Document::new("sql", text.trim_end().trim_end_matches(';'))),
            Dialect::of(&self.session.conf)?,
        )?;
        if let StatementKind::Query(_) = statement.kind
            && let Outcome::Rows(rows) =
                session::execute(self.request().await?, &mut self.session, &statement).await?
        {
            return Ok(rows.redacted(&self.context.settings.secrets));
        }
        bail!(Invalid, "this needs exactly one query")
    }

    /// The datasets that this pipeline owns, active or not.
    pub async fn owned(&self) -> Result<Vec<TableName>> {
        Ok(self
            .request()
            .await?
            .lakehouse
            .catalog()
            .owned_by(&self.context.settings))
    }

    /// Drops them, with the pipeline's event log.
    pub async fn destroy(&self) -> Result<Vec<TableName>> {
        let (request, settings) = (self.request().await?, &self.context.settings);
        let dropped =
            session::drop_entries(&request, |catalog| Ok(catalog.owned_by(settings))).await?;
        // A project in another folder of the same name shares the log.
        if request
            .lakehouse
            .catalog()
            .tables
            .values()
            .all(|entry| entry.owner.as_ref() != Some(&settings.name))
        {
            Report::folder(&request.lakehouse, &settings.name)?
                .delete_folder()
                .await?;
        }
        Ok(dropped)
    }
}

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
