//! Has Python run a pipeline's files, and then lower each dataset that they declare to SQL.
//!
//! A dataset's function may ask for the columns of one that is not lowered yet. It is then called
//! again after that one. [`orders`] has what Python is told, and [`answers`] what it may ask.
//! [`mod@update`] runs the whole, and [`inside`] lends its views to a query.

mod afterwards;
mod answers;
mod inside;
mod orders;
mod update;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::{Result, Severity};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::syntax::parser;

use self::afterwards::Afterwards;
pub(super) use self::inside::{WithPython, session_inside};
pub(crate) use self::update::update;
pub(super) use self::update::update_for_test;
use super::link::Link;
use super::messages::Declared;
use crate::bind::Names;
use crate::pipeline::graph::{self, Dataset, Definitions, Direction, Partial};
use crate::pipeline::refresh::Selection;
use crate::request::Request;
use crate::session::Session;

/// All that the project defines: in SQL, in Python, and as lake views in the catalog. Python starts
/// only if it is needed, and is then given too.
pub(crate) async fn load(
    request: &Arc<Request>,
    selection: &Selection,
) -> Result<(Definitions, Option<Afterwards>)> {
    let (definitions, python) = load_once(request, selection).await?;
    // A full refresh changes what Python defines, and only the definitions resolve a selector.
    if python.is_some()
        && let Some(named) = selection.with_resets_named(&definitions, &request.settings.schema)
    {
        drop(python);
        return load_once(request, &named).await;
    }
    Ok((definitions, python))
}

async fn load_once(
    request: &Arc<Request>,
    selection: &Selection,
) -> Result<(Definitions, Option<Afterwards>)> {
    let is_reset = &|name: &TableName| selection.resets(name, &request.settings.schema);
    let focus = selection.focus.as_deref();
    let mut afterwards = None;
    let mut definitions = Definitions::load(request).await?;
    if focus.is_some() {
        let catalog = request.lakehouse.catalog();
        definitions.retain(|name| !graph::has_stand_in(name, &catalog));
    }
    let lake_views = python_lake_views(request)?;
    let files = std::mem::take(&mut definitions.python);
    if !files.is_empty() || !lake_views.is_empty() {
        let mut pipeline = PythonPipeline {
            request,
            link: Link::start(&request.context, "pipeline", &BTreeMap::new()).await?,
            definitions: &mut definitions,
            partial: Partial::new(request, is_reset),
            session: Session::new(&request.settings),
            own_views: Names::default(),
            focus,
            undefined: Vec::new(),
            stack: Vec::new(),
            awaited: None,
            is_blocked: false,
            has_hooks: false,
        };
        pipeline.load_files(files).await?;
        pipeline.define_all().await?;
        for view in lake_views {
            if let Err(mut warning) = pipeline.lower_again(&view).await {
                warning.severity = Severity::Warning;
                let help = format!("`{}` keeps the SQL that it was created with", view.name);
                request.report(warning.help(help));
            }
        }
        afterwards = Some(Afterwards {
            link: pipeline.link,
            has_hooks: pipeline.has_hooks,
        });
    }
    definitions.finish(&request.diagnostics)?;
    graph::add_stored(&mut definitions.datasets, &request.lakehouse.catalog())?;
    if let Some(needed) = needed_for(focus, &definitions, &definitions.names(), request) {
        definitions.retain(|name| needed.contains(name));
    }
    if request.settings.scratch.is_some() {
        for dataset in definitions.datasets.values_mut() {
            dataset.spec.location = None;
        }
    }
    Ok((definitions, afterwards))
}

/// The datasets that a test needs for the tables in its `focus`, as far as they are defined. None
/// stands for all, as when it looks at a table that no dataset's query fills.
fn needed_for(
    focus: Option<&[String]>,
    definitions: &Definitions,
    names: &Names,
    request: &Request,
) -> Option<HashSet<TableName>> {
    let mut wanted = Vec::new();
    for text in focus.filter(|tables| !tables.is_empty())? {
        let path = parser::table_path(text).ok()?;
        let name = names.complete(&path, &request.settings.schema).ok()?;
        if !names.defines(&name) {
            return None;
        }
        wanted.push(name);
    }
    let needed = definitions.reach(wanted, Direction::Upstream, names);
    (!definitions.reads_event_log(&needed)).then_some(needed)
}

/// The catalog's lake views that a notebook's function defines.
fn python_lake_views(request: &Request) -> Result<Vec<Dataset>> {
    let mut views = Vec::new();
    for (name, entry) in &request.lakehouse.catalog().tables {
        // Looking at the text first saves parsing every other view.
        if let Some(definition) = &entry.definition
            && definition.body.contains(Dataset::NOTEBOOK_PROPERTY)
            && entry.is_stored_dataset()
        {
            views.push(Dataset::stored(name, entry)?);
        }
    }
    views.retain(|view| view.notebook().is_some());
    Ok(views)
}

/// A pipeline to which Python is adding its datasets.
struct PythonPipeline<'a> {
    request: &'a Arc<Request>,
    link: Arc<Link>,
    definitions: &'a mut Definitions,
    /// The datasets that have been planned so far, to tell Python their columns.
    partial: Partial<'a>,
    session: Session,
    /// The temporary views that the code has made. Python writes them into its queries.
    own_views: Names,
    /// The tables that a test looks at.
    focus: Option<&'a [String]>,
    /// The declarations that have not been lowered yet, in the order of their files.
    undefined: Vec<Declaration>,
    /// The declarations that are being defined. Each but the last waits for the next.
    stack: Vec<Declaration>,
    /// The declaration whose columns the current one has asked for too early.
    awaited: Option<Declaration>,
    /// Whether the current declaration reads a dataset that has an error.
    is_blocked: bool,
    has_hooks: bool,
}

/// A dataset or a flow that Python has declared.
#[derive(Clone)]
struct Declaration {
    declared: Declared,
    /// The full name of its dataset.
    target: TableName,
    /// The current schema at the end of its file.
    schema: SchemaName,
    /// The settings at the end of its file.
    conf: Conf,
}
