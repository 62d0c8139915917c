//! Has Python run a pipeline's files, and then lower each dataset that they declare to SQL.
//!
//! A dataset's function may ask for the columns of one that is not lowered yet. It is then called
//! again after that one. [`orders`] has what Python is told, and [`answers`] what it may ask.

mod afterwards;
mod answers;
mod orders;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::{Result, Severity};
use lakeloom_sql::name::{SchemaName, TableName};

use self::afterwards::Afterwards;
use super::link::Link;
use super::messages::Declared;
use crate::pipeline::graph::{self, Dataset, Definitions, Partial};
use crate::request::Request;
use crate::session::Session;

/// All that the project defines: in SQL, in Python, and as lake views in the catalog. Python starts
/// only if it is needed, and is then given too.
pub(crate) async fn load(
    request: &Arc<Request>,
    is_reset: &dyn Fn(&TableName) -> bool,
) -> Result<(Definitions, Option<Afterwards>)> {
    let mut afterwards = None;
    let mut definitions = Definitions::load(request).await?;
    let lake_views = python_lake_views(request)?;
    let files = std::mem::take(&mut definitions.python);
    if !files.is_empty() || !lake_views.is_empty() {
        let mut pipeline = PythonPipeline {
            request,
            link: Link::start(&request.context, "pipeline", &BTreeMap::new()).await?,
            definitions: &mut definitions,
            partial: Partial::new(request, is_reset),
            session: Session::new(&request.settings),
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
    Ok((definitions, afterwards))
}

/// The catalog's lake views that a notebook's function defines.
fn python_lake_views(request: &Request) -> Result<Vec<Dataset>> {
    let mut stored = IndexMap::new();
    graph::add_stored(&mut stored, &request.lakehouse.catalog())?;
    let views = stored.into_values();
    Ok(views.filter(|view| view.notebook().is_some()).collect_vec())
}

/// A pipeline to which Python is adding its datasets.
struct PythonPipeline<'a> {
    request: &'a Arc<Request>,
    link: Arc<Link>,
    definitions: &'a mut Definitions,
    /// The datasets that have been planned so far, to tell Python their columns.
    partial: Partial<'a>,
    session: Session,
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
