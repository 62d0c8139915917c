//! What matters only to someone who is taking the whole project to Databricks or Fabric.

use datafusion::common::JoinType;
use lakeloom_sql::conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Concern, Error};
use lakeloom_sql::dialect::ANSI;
use lakeloom_sql::syntax::ast::{AstNode, ExprKind, Input, JoinOn, ObjectKind, Source, TableKind};

use super::refusals::{DATABRICKS, FABRIC};
use super::{Dataset, Flow, Graph, Vertex};
use crate::bind::{LOG_FUNCTIONS, Names};
use crate::request::Request;
use crate::storage::table::CHANGE_FEED;

/// Notes what either platform would refuse or treat differently.
pub(crate) async fn note_move(graph: &Graph, request: &Request) {
    note_ansi_mode(graph, request);
    for Vertex { dataset, .. } in graph.datasets.values() {
        if dataset.kind == ObjectKind::MaterializedLakeView {
            note_lake_view(dataset, &graph.names, request).await;
        } else if dataset.is_in_files() {
            note_pipeline_dataset(dataset, request);
        }
    }
}

/// Notes that ANSI mode is off, unless the user has chosen that.
fn note_ansi_mode(graph: &Graph, request: &Request) {
    let mut flows = graph
        .datasets
        .values()
        .flat_map(|Vertex { dataset, .. }| &dataset.flows);
    let is_lenient = flows.any(|flow| !flow.defined.dialect.ansi);
    if is_lenient && conf::flag(&request.settings.conf, ANSI).is_none() {
        let note = Concern::DiffersOn(DATABRICKS).note(
            "ANSI mode is off here, and on by default in Databricks Runtime 17 and later, \
             where a bad cast, an overflow or a division by zero is an error",
        );
        let fix = Fix::set_parameter(ANSI, Some("true"));
        request.report(note.remedy("try the pipeline in that mode", fix));
    }
}

async fn note_lake_view(view: &Dataset, names: &Names, request: &Request) {
    let name = &view.name.table;
    let note = Concern::RefusedBy(DATABRICKS)
        .note(format!("`{name}` is a lake view, which Databricks lacks"))
        .help("define it in a pipeline as a MATERIALIZED VIEW, with EXPECT in place of CHECK");
    request.report(note.at(&view.place));
    for flow in &view.flows {
        if let Some(note) = always_full_on_fabric(view, flow, names, request).await {
            request.report(note);
        }
    }
}

fn note_pipeline_dataset(dataset: &Dataset, request: &Request) {
    let name = &dataset.name.table;
    let kind = dataset.kind;
    let message = format!("`{name}` is a pipeline's {kind}, which Fabric lacks");
    let help = if kind == ObjectKind::StreamingTable {
        "load its rows in a notebook, and read them with a MATERIALIZED LAKE VIEW"
    } else {
        "create it in a notebook as a MATERIALIZED LAKE VIEW, with CHECK in place of EXPECT"
    };
    let note = Concern::RefusedBy(FABRIC).note(message).help(help);
    request.report(note.at(&dataset.place));

    for input in dataset.flows.iter().flat_map(|flow| &flow.defined.inputs) {
        if let Some(path) = literal_path(input)
            && is_relative(&path)
        {
            let message = format!("Databricks does not find the relative path `{path}`");
            let note = Concern::RefusedBy(DATABRICKS).note(message).at(&input.span);
            request.report(note.help("put it in a volume, as in /Volumes/main/default/landing"));
        }
    }
}

/// The path that an input reads, if it is written out.
fn literal_path(input: &Input) -> Option<String> {
    let takes_a_path = |function| function != "python_source" && !LOG_FUNCTIONS.contains(&function);
    match &input.source {
        Source::Delta { path, .. } => Some(path.clone()),
        Source::Function { name, args } if takes_a_path(name.name.as_str()) => {
            match &*args.first()?.kind {
                ExprKind::Literal(path) => Some(path.to_string()),
                _ => None,
            }
        }
        _ => None,
    }
}

fn is_relative(path: &str) -> bool {
    !path.starts_with('/') && !path.contains(":/")
}

/// A note with the first reason that Fabric never refreshes a lake view incrementally.
async fn always_full_on_fabric(
    view: &Dataset,
    flow: &Flow,
    names: &Names,
    request: &Request,
) -> Option<Error> {
    let note = |reason: &str, place: &Span| {
        let name = &view.name.table;
        let message = format!("Fabric always refreshes `{name}` in full, because {reason}");
        Concern::DiffersOn(FABRIC).note(message).at(place)
    };
    if view.notebook().is_some() {
        return Some(note("Python defines it", &view.place));
    }
    let query = AstNode::Query(&flow.defined.query);
    if let Some((construct, place)) = query.all().find_map(non_incremental_construct) {
        return Some(note(&format!("it has {construct}"), place));
    }
    for (name, input) in flow.tables_read(names) {
        if let Ok(table) = request.tables.table(&name).await
            && !table.metadata.is_on(CHANGE_FEED)
        {
            let reason = format!("`{name}` lacks `{CHANGE_FEED} = true`");
            return Some(note(&reason, &input.span));
        }
    }
    None
}

/// The name and the place of what Fabric cannot refresh incrementally in this part of a query.
fn non_incremental_construct(node: AstNode<'_>) -> Option<(&'static str, &Span)> {
    match node {
        AstNode::Query(query) => match &query.limit {
            Some(limit) => Some(("LIMIT", &limit.span)),
            None => Some(("ORDER BY", &query.order_by.first()?.value.span)),
        },
        AstNode::Select(select) if select.distinct => {
            Some(("DISTINCT", &select.items.first()?.value.span))
        }
        AstNode::Select(_) => None,
        AstNode::Table(table) => {
            let TableKind::Join {
                kind, on, right, ..
            } = &*table.kind
            else {
                return None;
            };
            match (kind, on) {
                (JoinType::Right | JoinType::Full, _) => {
                    Some(("a right or full join", &right.span))
                }
                (_, JoinOn::Nothing) => Some(("a cross join", &right.span)),
                _ => None,
            }
        }
        AstNode::Expr(expr) => match &*expr.kind {
            ExprKind::Call(call) if call.over.is_some() => Some(("a window function", &expr.span)),
            _ => None,
        },
    }
}
