//! Lets a query from outside read what only the pipeline has: its temporary views and its private
//! tables.

use std::sync::Arc;

use lakeloom_sql::diagnostic::{Diagnostics, Result};
use lakeloom_sql::syntax::ast::{Source, Statement};

use super::load;
use crate::pipeline::graph::Definitions;
use crate::pipeline::refresh::Selection;
use crate::project::code;
use crate::request::Request;
use crate::session::Session;

/// Whether the pipeline's Python may be run to find a name.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::python) enum WithPython {
    Yes,
    No,
}

/// The session with the pipeline's own names, if the statement reads one that nothing else has.
pub(in crate::python) async fn session_inside(
    request: &Request,
    session: &Session,
    statement: &Statement,
    with_python: WithPython,
) -> Result<Option<Session>> {
    let unknown = unknown_names(request, session, statement);
    if unknown.is_empty() || !statement.only_reads() {
        return Ok(None);
    }
    // The pipeline's own errors and its output are no part of this statement's.
    let mut quiet = (*request.context).clone();
    quiet.diagnostics = Diagnostics::default();
    quiet.observer = Arc::new(|_| {});
    let aside = Request::begin(&Arc::new(quiet)).await?;
    let Ok(mut definitions) = Definitions::load(&aside).await else {
        return Ok(None);
    };
    let mut python = definitions.python.iter().flat_map(|(_, cells)| cells);
    if with_python == WithPython::Yes
        && python.any(|cell| unknown.iter().any(|name| code::mentions(cell.text(), name)))
        && let Ok((whole, _)) = Box::pin(load(&aside, &Selection::default())).await
    {
        definitions = whole;
    }

    let mut inside = session.clone();
    for dataset in definitions.datasets.values() {
        if dataset.is_local() && !session.names.local.contains_key(&dataset.name.table) {
            dataset.add_to(&mut inside.names, &request.settings.name);
        }
    }
    let is_found = |name: &String| inside.names.local.contains_key(name);
    Ok(unknown.iter().any(is_found).then_some(inside))
}

/// The names without periods that a statement reads, and that no table or view has.
fn unknown_names(request: &Request, session: &Session, statement: &Statement) -> Vec<String> {
    let mut unknown = Vec::new();
    for input in &statement.inputs {
        if let Source::Table { name: path, .. } = &input.source
            && path.parts.len() == 1
            && let Ok(name) = session.names.complete(path, &session.schema)
            && !session.names.defines(&name)
            && !session.names.snapshots.contains_key(path.last())
            && !request.lakehouse.catalog().tables.contains_key(&name)
        {
            unknown.push(name.table);
        }
    }
    unknown
}
