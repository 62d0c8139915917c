//! What works here, and Databricks or Fabric would refuse or treat differently.

use datafusion::common::JoinType;
use lakeloom_sql::conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Concern, Error, Platform};
use lakeloom_sql::dialect::ANSI;
use lakeloom_sql::name::TableName;
use lakeloom_sql::resolve::is_generator;
use lakeloom_sql::syntax::ast::*;

use super::{Dataset, Flow, Graph, Ordered, order};
use crate::bind::Names;
use crate::request::Request;
use crate::storage::table::CHANGE_FEED;

const DATABRICKS: &[Platform] = &[Platform::Databricks];
const FABRIC: &[Platform] = &[Platform::Fabric];

/// Notes what the platform that a dataset is written for would refuse.
pub(crate) fn note_refusals(
    dataset: &Dataset,
    datasets: &Ordered,
    names: &Names,
    request: &Request,
) {
    let is_view = |name: &TableName| {
        let kind = datasets
            .get(name)
            .map(|(source, _)| source.kind)
            .or_else(|| Some(request.lakehouse.entry(name).ok()?.kind));
        kind == Some(ObjectKind::MaterializedView)
    };
    for flow in &dataset.flows {
        let mut refuse = |platform, place: &Span, message: &str| {
            request.report(Concern::RefusedBy(platform).note(message).at(place));
        };
        match dataset.kind {
            ObjectKind::MaterializedLakeView => in_lake_view(flow, request, &mut refuse),
            _ if dataset.body.is_some() => in_pipeline(dataset, flow, &mut refuse),
            _ => continue,
        }
        for (name, input) in order::tables_read(flow, names) {
            match (&input.source, dataset.kind) {
                (Source::Table { as_of: Some(_), .. }, ObjectKind::MaterializedLakeView) => refuse(
                    FABRIC,
                    &input.span,
                    "Fabric allows no time travel in a lake view",
                ),
                (Source::Table { as_of: Some(_), .. }, _) if is_view(&name) => refuse(
                    DATABRICKS,
                    &input.span,
                    "Databricks keeps no earlier versions of a materialized view",
                ),
                _ => {}
            }
        }
    }
}

type Refuse<'a> = dyn FnMut(&'static [Platform], &Span, &str) + 'a;

/// The parts of a query that the user wrote in SQL. Python's SQL stands for calls that the platforms have.
fn written(flow: &Flow) -> impl Iterator<Item = Node<'_>> {
    Node::Query(&flow.defined.query).all_where(|_| !flow.defined.query.span.is_generated())
}

fn readers(flow: &Flow) -> impl Iterator<Item = &Ident> {
    flow.defined
        .inputs
        .iter()
        .filter(|input| !input.span.is_generated())
        .filter_map(|input| match &input.source {
            Source::Function { name, .. } => Some(name),
            _ => None,
        })
}

fn in_pipeline(dataset: &Dataset, flow: &Flow, refuse: &mut Refuse) {
    for node in Node::Query(&flow.defined.query).all() {
        if let Node::Table(table) = node
            && let TableKind::Pivot { column, .. } = &*table.kind
        {
            refuse(
                DATABRICKS,
                &column.span,
                "Databricks allows no PIVOT in a pipeline",
            );
        }
        if let Node::Expr(expr) = node
            && matches!(&*expr.kind, ExprKind::Call(call) if call.function.name == "input_file_name")
        {
            refuse(
                DATABRICKS,
                &expr.span,
                "Databricks has `_metadata.file_path` in place of `input_file_name`",
            );
        }
    }
    for key in written(flow).filter_map(distinct_on) {
        refuse(DATABRICKS, &key.span, "Databricks has no DISTINCT ON");
    }
    for name in readers(flow)
        .filter(|name| ["python_source", "expectation_violations"].contains(&&*name.name))
    {
        refuse(
            DATABRICKS,
            &name.span,
            &format!("Databricks has no `{}`", name.name),
        );
    }
    if flow
        .cdc
        .as_ref()
        .is_some_and(|cdc| cdc.from_snapshot && !cdc.span.is_generated())
    {
        refuse(
            DATABRICKS,
            &flow.place,
            "FROM SNAPSHOT is Lakeloom's spelling of `create_auto_cdc_from_snapshot_flow`",
        );
    }
    if dataset.kind == ObjectKind::MaterializedView && dataset.spec.columns.is_empty() {
        let query = &flow.defined.query;
        for item in outputs(query)
            .iter()
            .filter(|item| !query.span.is_generated() && !has_name(item))
        {
            refuse(
                DATABRICKS,
                &item.value.span,
                "on Databricks, a materialized view's computed column needs an alias",
            );
        }
    }
}

fn in_lake_view(flow: &Flow, request: &Request, refuse: &mut Refuse) {
    for name in readers(flow)
        .filter(|name| ["read_files", "event_log", "expectation_violations"].contains(&&*name.name))
    {
        refuse(
            FABRIC,
            &name.span,
            &format!("Fabric has no `{}`", name.name),
        );
    }
    for node in written(flow) {
        match node {
            _ if let Some(key) = distinct_on(node) => {
                refuse(FABRIC, &key.span, "Fabric has no DISTINCT ON")
            }
            Node::Expr(expr) => match &*expr.kind {
                ExprKind::JsonPath(..) => refuse(
                    FABRIC,
                    &expr.span,
                    "Fabric reads JSON with `get_json_object`, not `:`",
                ),
                ExprKind::Call(call)
                    if request.context.functions.get(&call.function.name).is_some() =>
                {
                    refuse(
                        FABRIC,
                        &call.function.span,
                        "Fabric allows no UDF in a lake view's SQL",
                    )
                }
                _ => {}
            },
            _ => {}
        }
    }
}

fn distinct_on(node: Node<'_>) -> Option<&Expr> {
    if let Node::Select(select) = node {
        select.distinct_on.first()
    } else {
        None
    }
}

/// The items that name a query's columns.
fn outputs(query: &Query) -> &[SelectItem] {
    match &*query.body {
        QueryBody::Select(select) => &select.items,
        QueryBody::Nested(inner) => outputs(inner),
        QueryBody::Set { operands, .. } => operands.first().map_or(&[], outputs),
        QueryBody::Values(_) => &[],
    }
}

fn has_name(item: &SelectItem) -> bool {
    let mut value = &item.value;
    while let ExprKind::Cast { value: inner, .. } = &*value.kind {
        value = inner;
    }
    !item.names.is_empty()
        || match &*value.kind {
            ExprKind::Name(_)
            | ExprKind::Star { .. }
            | ExprKind::Field(..)
            | ExprKind::JsonPath(..) => true,
            ExprKind::Call(call) => is_generator(&call.function.name),
            _ => false,
        }
}

/// Notes what matters only to someone who is taking the whole project to Databricks or Fabric.
pub(crate) async fn note_move(graph: &Graph, request: &Request) {
    let is_lenient = graph
        .datasets
        .values()
        .flat_map(|(dataset, _)| &dataset.flows)
        .any(|flow| !flow.defined.dialect.ansi);
    if is_lenient && conf::flag(&request.settings.conf, ANSI).is_none() {
        let note = Concern::DiffersOn(DATABRICKS).note(
            "ANSI mode is off here, and on by default in Databricks Runtime 17 and later, where a bad cast, an overflow \
             or a division by zero is an error",
        );
        request.report(note.remedy(
            "try the pipeline in that mode",
            Fix::set_parameter(ANSI, Some("true")),
        ));
    }
    for (dataset, _) in graph.datasets.values() {
        let (name, is_lake_view) = (
            &dataset.name.table,
            dataset.kind == ObjectKind::MaterializedLakeView,
        );
        let foreign = match dataset.kind {
            ObjectKind::MaterializedLakeView => Concern::RefusedBy(DATABRICKS)
                .note(format!("`{name}` is a lake view, which Databricks lacks"))
                .help("define it in a pipeline as a MATERIALIZED VIEW, with EXPECT in place of CHECK"),
            _ if dataset.body.is_none() => continue,
            kind => Concern::RefusedBy(FABRIC)
                .note(format!("`{name}` is a pipeline's {kind}, which Fabric lacks"))
                .help(match kind {
                    ObjectKind::StreamingTable => {
                        "load its rows in a notebook, and read them with a MATERIALIZED LAKE VIEW"
                    }
                    _ => "create it in a notebook as a MATERIALIZED LAKE VIEW, with CHECK in place of EXPECT",
                }),
        };
        request.report(foreign.at(&dataset.place));
        for flow in &dataset.flows {
            let notes = match is_lake_view {
                true => full_on_fabric(dataset, flow, &graph.names, request)
                    .await
                    .into_iter()
                    .collect(),
                false => flow
                    .defined
                    .inputs
                    .iter()
                    .filter_map(relative_path)
                    .collect::<Vec<_>>(),
            };
            notes.into_iter().for_each(|note| request.report(note));
        }
    }
}

fn relative_path(input: &Input) -> Option<Error> {
    let path = match &input.source {
        Source::Delta { path, .. } => path.clone(),
        Source::Function { name, args }
            if ![
                "table_changes",
                "event_log",
                "expectation_violations",
                "python_source",
            ]
            .contains(&&*name.name) =>
        {
            let ExprKind::Literal(path) = &*args.first()?.kind else {
                return None;
            };
            path.to_string()
        }
        _ => return None,
    };
    (!path.starts_with('/') && !path.contains(":/")).then(|| {
        let note = Concern::RefusedBy(DATABRICKS).note(format!(
            "Databricks does not find the relative path `{path}`"
        ));
        note.at(&input.span)
            .help("put it in a volume, as in /Volumes/main/default/landing")
    })
}

/// The first reason that a lake view is never refreshed incrementally there.
async fn full_on_fabric(
    view: &Dataset,
    flow: &Flow,
    names: &Names,
    request: &Request,
) -> Option<Error> {
    let note = |reason: &str, place: &Span| {
        let message = format!(
            "Fabric always refreshes `{}` in full, because {reason}",
            view.name.table
        );
        Some(Concern::DiffersOn(FABRIC).note(message).at(place))
    };
    if view.notebook().is_some() {
        return note("Python defines it", &view.place);
    }
    if let Some((construct, place)) = Node::Query(&flow.defined.query)
        .all()
        .find_map(not_followed)
    {
        return note(&format!("it has {construct}"), place);
    }
    for (name, input) in order::tables_read(flow, names) {
        if request
            .tables
            .table(&name)
            .await
            .is_ok_and(|table| !table.metadata.is_on(CHANGE_FEED))
        {
            return note(
                &format!("`{name}` lacks `{CHANGE_FEED} = true`"),
                &input.span,
            );
        }
    }
    None
}

fn not_followed(node: Node<'_>) -> Option<(&'static str, &Span)> {
    match node {
        Node::Query(Query {
            limit: Some(limit), ..
        }) => Some(("LIMIT", &limit.span)),
        Node::Query(query) => Some(("ORDER BY", &query.order_by.first()?.value.span)),
        Node::Select(select) => Some((
            "DISTINCT",
            &select.items.first().filter(|_| select.distinct)?.value.span,
        )),
        Node::Table(table) => match &*table.kind {
            TableKind::Join {
                kind: JoinType::Right | JoinType::Full,
                right,
                ..
            } => Some(("a right or full join", &right.span)),
            TableKind::Join {
                on: JoinOn::Nothing,
                right,
                ..
            } => Some(("a cross join", &right.span)),
            _ => None,
        },
        Node::Expr(expr) => matches!(&*expr.kind, ExprKind::Call(call) if call.over.is_some())
            .then_some(("a window function", &expr.span)),
    }
}
