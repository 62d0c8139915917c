//! A project, opened. The command line and the page do everything through this.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Platform, Result, bail};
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
use crate::pipeline::graph::{self, Definitions, Graph, Vertex};
use crate::pipeline::refresh::{self, Selection};
use crate::project::code::{self, Cell};
use crate::project::paths::Paths;
use crate::project::settings::Settings;
use crate::python::{self, Notebook};
use crate::report::{Event, Observer, Report};
use crate::request::{Context, Request};
use crate::session::{self, Disposal, Outcome, Output, Rows, Session};
use crate::storage::catalog::{Catalog, Entry};
use crate::storage::lakehouse::Lakehouse;

/// The script that makes a new project's source tables.
pub const SETUP: &str = "setup.sql";
/// The empty file that lies in the lakehouse until [`SETUP`] has run to its end.
const SETUP_UNDER_WAY: &str = "_catalog/setup-under-way";

/// What a front end can set, beyond the project's own settings.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default)]
pub struct Options {
    /// Values that override `configuration` in the settings.
    pub conf: Conf,
    /// The time at which the clock is fixed.
    pub now: Option<String>,
    /// Whether updates follow each other without end, so that idle ones leave no trace.
    pub continuous: bool,
}

/// A project with its settings read, and the session that its statements share.
pub struct Workspace {
    context: Arc<Context>,
    session: Session,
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
        let settings = Settings::load(&folder, options.conf, &diagnostics).await?;
        let session = Session::new(&settings);
        let observer = redacting(observer, settings.secrets.clone());
        let zone = Dialect::of(&settings.conf)?.zone;
        let fixed_now = match &options.now {
            Some(text) => Some(calendar::instant(text, zone)?),
            None => None,
        };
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
            fixed_now,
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
        let (definitions, _) = python::load(request, &is_reset).await?;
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
        let started = self.context.host.now();
        let request = self.request().await?;
        let is_reset = |name: &TableName| selection.resets(name, &self.context.settings.schema);
        let (definitions, python) = python::load(&request, &is_reset).await?;
        let feed_sinks = async |graph: &Graph, report: &mut Report| {
            if let Some(python) = &python {
                python.feed_sinks(&request, graph, selection, report).await;
            }
        };
        let report =
            refresh::run(request.clone(), definitions, selection, started, feed_sinks).await?;
        if let Some(python) = &python
            && !report.datasets.is_empty()
        {
            python.call_hooks(&request, &report).await?;
        }
        Ok(report)
    }

    /// Whether the lakehouse is still to be made, and [`SETUP`] is not just one of the pipeline's
    /// sources. If so, the set-up counts as under way until [`Self::exec`] has run that script to
    /// its end.
    pub async fn begin_setup(&self) -> Result<bool> {
        let storage = self.storage()?;
        let marker = storage.join(SETUP_UNDER_WAY)?;
        let (_, next_version) = Catalog::load(&storage, &self.context.settings.secrets).await?;
        let has_catalog = next_version > 0;
        if has_catalog {
            if marker.metadata().await?.is_some() {
                return Err(unfinished_setup(&self.context.paths.shown(&storage)));
            }
            return Ok(false);
        }
        let cells = self.read_cells(SETUP).await?;
        if cells.iter().any(graph::defines_a_dataset) {
            return Ok(false);
        }
        marker.write("").await?;
        Ok(true)
    }

    async fn end_setup(&self) -> Result<()> {
        let marker = self.storage()?.join(SETUP_UNDER_WAY)?;
        if marker.metadata().await?.is_some() {
            marker.delete().await?;
        }
        Ok(())
    }

    async fn read_cells(&self, path: &str) -> Result<Vec<Cell>> {
        code::cells(code::read_document(&self.context.paths.folder, path).await?)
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
        let mut cells = self.read_cells(path).await?;
        if let Some(ranges) = chosen {
            cells = choose_cells(cells, ranges, path)?;
        }
        let cells = code::with_included(&self.context.paths.folder, cells).await?;
        self.notebook(output).run(&cells, variables).await?;
        if path.trim_start_matches("./") == SETUP && !self.context.diagnostics.has_errors() {
            self.end_setup().await?;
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
        let document = Document::new("sql", text.trim_end().trim_end_matches(';'));
        let dialect = Dialect::of(&self.session.conf)?;
        let statement = parser::statement(Span::whole(document), dialect)?;
        if let StatementKind::Query(_) = statement.kind {
            let request = self.request().await?;
            let outcome = session::execute(request, &mut self.session, &statement).await?;
            if let Outcome::Rows(rows) = outcome {
                return Ok(rows.redacted(&self.context.settings.secrets));
            }
        }
        bail!(Invalid, "this needs exactly one query")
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

/// The cells of the script at `path` whose numbers lie in these `ranges`.
fn choose_cells(
    cells: Vec<Cell>,
    ranges: &[RangeInclusive<usize>],
    path: &str,
) -> Result<Vec<Cell>> {
    let count = cells.len();
    for range in ranges {
        let first = *range.start();
        if first > count {
            bail!(NotFound, "there is no cell {first}: {path} has {count}");
        }
    }
    let mut chosen = Vec::new();
    for (number, cell) in (1..).zip(cells) {
        if ranges.iter().any(|range| range.contains(&number)) {
            chosen.push(cell);
        }
    }
    Ok(chosen)
}

/// The error for the lakehouse in `folder`, whose set-up has stopped midway.
fn unfinished_setup(folder: &str) -> Error {
    let run_again = Fix::Execute {
        path: Some(SETUP.into()),
    };
    Kind::Invalid
        .error(format!("{SETUP} was started, and has not reached its end"))
        .help(format!("to start over, delete the folder {folder}"))
        .remedy(
            "or make it safe to repeat, and run it to its end",
            run_again,
        )
}
