//! What works here, and the platform that a dataset is written for would refuse: Databricks for a
//! pipeline's datasets, and Fabric for lake views.

use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Concern, Platform};
use lakeloom_sql::resolve::is_generator;
use lakeloom_sql::syntax::ast::{
    AstNode, Call, Expr, ExprKind, Ident, ObjectKind, Query, QueryBody, SelectItem, Source, Spec,
    TableKind,
};

use super::{Dataset, Flow, Ordered, order};
use crate::bind::{INFORMATION_SCHEMA, Names};
use crate::request::Request;

pub(super) const DATABRICKS: &[Platform] = &[Platform::Databricks];
pub(super) const FABRIC: &[Platform] = &[Platform::Fabric];

/// Notes what the platform that a dataset is written for would refuse.
pub(super) fn note_refusals(
    dataset: &Dataset,
    datasets: &Ordered,
    names: &Names,
    request: &Request,
) {
    let Spec {
        row_filter,
        columns,
        ..
    } = &dataset.spec;
    let is_guarded = row_filter.is_some() || columns.iter().any(|column| column.mask.is_some());
    if dataset.kind == ObjectKind::MaterializedLakeView && is_guarded {
        let message = "Fabric has no row filters and no masks in SQL";
        refuse(request, FABRIC, &dataset.place, message);
    }
    for flow in &dataset.flows {
        if dataset.kind == ObjectKind::MaterializedLakeView {
            check_for_fabric(flow, names, request);
        } else if dataset.is_in_files() {
            check_for_databricks(dataset, flow, request);
            check_time_travel_for_databricks(flow, datasets, names, request);
        }
    }
}

fn refuse(request: &Request, platform: &'static [Platform], place: &Span, message: &str) {
    request.report(Concern::RefusedBy(platform).note(message).at(place));
}

fn check_for_databricks(dataset: &Dataset, flow: &Flow, request: &Request) {
    let refuse = |place: &Span, message: &str| refuse(request, DATABRICKS, place, message);
    let query = &flow.defined.query;
    for node in AstNode::Query(query).all() {
        if let AstNode::Table(table) = node
            && let TableKind::Pivot { column, .. } = &*table.kind
        {
            refuse(&column.span, "Databricks allows no PIVOT in a pipeline");
        }
        if let AstNode::Expr(expr) = node
            && let ExprKind::Call(call) = &*expr.kind
            && call.function.name == "input_file_name"
        {
            let message = "Databricks has `_metadata.file_path` in place of `input_file_name`";
            refuse(&expr.span, message);
        }
    }
    for key in written_nodes(flow).filter_map(distinct_on) {
        refuse(&key.span, "Databricks has no DISTINCT ON");
    }
    for function in written_calls(
        flow,
        &["python_source", "expectation_violations", "read_rate"],
    ) {
        let message = format!("Databricks has no `{}`", function.name);
        refuse(&function.span, &message);
    }
    if let Some(cdc) = &flow.cdc
        && cdc.from_snapshot
        && !cdc.span.is_generated()
    {
        let message =
            "FROM SNAPSHOT is Lakeloom's spelling of `create_auto_cdc_from_snapshot_flow`";
        refuse(&flow.place, message);
    }
    let needs_aliases =
        dataset.kind == ObjectKind::MaterializedView && dataset.spec.columns.is_empty();
    if needs_aliases && !query.span.is_generated() {
        for item in outputs(query).iter().filter(|item| !has_name(item)) {
            let message = "on Databricks, a materialized view's computed column needs an alias";
            refuse(&item.value.span, message);
        }
    }
}

fn check_time_travel_for_databricks(
    flow: &Flow,
    datasets: &Ordered,
    names: &Names,
    request: &Request,
) {
    for (name, input) in flow.tables_read(names) {
        if is_time_travel(&input.source)
            && order::kind_of(&name, datasets, request) == Some(ObjectKind::MaterializedView)
        {
            let message = "Databricks keeps no earlier versions of a materialized view";
            refuse(request, DATABRICKS, &input.span, message);
        }
    }
}

fn check_for_fabric(flow: &Flow, names: &Names, request: &Request) {
    let refuse = |place: &Span, message: &str| refuse(request, FABRIC, place, message);
    for function in written_calls(
        flow,
        &[
            "read_files",
            "read_kafka",
            "event_log",
            "expectation_violations",
        ],
    ) {
        let message = format!("Fabric has no `{}`", function.name);
        refuse(&function.span, &message);
    }
    for node in written_nodes(flow) {
        if let Some(key) = distinct_on(node) {
            refuse(&key.span, "Fabric has no DISTINCT ON");
        }
        let AstNode::Expr(expr) = node else {
            continue;
        };
        if let ExprKind::JsonPath(..) = &*expr.kind {
            let message = "Fabric reads JSON with `get_json_object`, not `:`";
            refuse(&expr.span, message);
        }
    }
    let catalog = request.lakehouse.catalog();
    let query = &flow.defined.query;
    let calls = AstNode::Query(query).calls();
    for Call { function, .. } in calls.filter(|_| !query.span.is_generated()) {
        let name = function.name.as_str();
        let is_udf = request.context.functions.get(name).is_some()
            || names.is_sql_function(name, &flow.defined.schema, &catalog);
        if is_udf {
            refuse(&function.span, "Fabric allows no UDF in a lake view's SQL");
        } else if matches!(name, "is_member" | "is_account_group_member") {
            refuse(&function.span, &format!("Fabric has no `{name}`"));
        }
    }
    for (name, input) in flow.tables_read(names) {
        if name.schema.schema == INFORMATION_SCHEMA {
            refuse(&input.span, "Fabric's Spark has no `information_schema`");
        }
        if is_time_travel(&input.source) {
            refuse(&input.span, "Fabric allows no time travel in a lake view");
        }
    }
}

/// The parts of a query that the user wrote in SQL. Python's SQL stands for calls that the
/// platforms have.
fn written_nodes(flow: &Flow) -> impl Iterator<Item = AstNode<'_>> {
    let query = &flow.defined.query;
    AstNode::Query(query).all_where(|_| !query.span.is_generated())
}

/// Each place where the user's own SQL calls one of these table `functions`.
fn written_calls<'a>(flow: &'a Flow, functions: &[&str]) -> Vec<&'a Ident> {
    let mut calls = Vec::new();
    for input in &flow.defined.inputs {
        if let Source::Function { name, .. } = &input.source
            && functions.contains(&name.name.as_str())
            && !input.span.is_generated()
            && !input.is_lake_files()
        {
            calls.push(name);
        }
    }
    calls
}

fn is_time_travel(source: &Source) -> bool {
    matches!(source, Source::Table { as_of: Some(_), .. })
}

/// The first key of a node's DISTINCT ON, if it has that clause.
fn distinct_on(node: AstNode<'_>) -> Option<&Expr> {
    match node {
        AstNode::Select(select) => select.distinct_on.first(),
        _ => None,
    }
}

/// The items that name a query's columns.
fn outputs(query: &Query) -> &[SelectItem] {
    match &*query.body {
        QueryBody::Select(select) => &select.items,
        QueryBody::Nested(inner) => outputs(inner),
        QueryBody::Recursive(recursion) => outputs(&recursion.first),
        QueryBody::Set { operands, .. } => operands.first().map(outputs).unwrap_or_default(),
        QueryBody::Values(_) => &[],
    }
}

/// Whether an item has an alias, or is of a kind that names its own column.
fn has_name(item: &SelectItem) -> bool {
    if !item.names.is_empty() {
        return true;
    }
    let mut value = &item.value;
    while let ExprKind::Cast { value: inner, .. } = &*value.kind {
        value = inner;
    }
    match &*value.kind {
        ExprKind::Name(_) | ExprKind::Star { .. } => true,
        ExprKind::Field(..) | ExprKind::JsonPath(..) => true,
        ExprKind::Call(call) => is_generator(&call.function.name),
        _ => false,
    }
}
