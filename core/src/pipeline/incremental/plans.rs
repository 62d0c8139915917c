//! Puts other rows in the place of a step's own, under the names that the steps above it know.

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Relation;

pub(super) fn columns(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

/// Gives values the names of `schema`, so that they can stand in for the step that has it.
pub(super) fn project(
    plan: LogicalPlan,
    values: Vec<Expr>,
    schema: &DFSchema,
) -> Result<LogicalPlan> {
    let name = |(value, name): (Expr, datafusion::common::Column)| match value.try_as_col() {
        Some(column) if *column == name => value,
        _ => value.alias_qualified(name.relation, name.name),
    };
    Ok(LogicalPlanBuilder::new(plan)
        .project(values.into_iter().zip(schema.columns()).map(name))?
        .build()?)
}

/// The first columns of `plan`, under the names of `schema`.
pub(super) fn named(plan: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    let values = columns(plan.schema());
    project(plan, values, schema)
}

pub(crate) fn union(
    parts: impl IntoIterator<Item = Option<LogicalPlan>>,
    schema: &DFSchema,
) -> Result<Option<LogicalPlan>> {
    let mut parts = parts
        .into_iter()
        .flatten()
        .map(Relation::of)
        .collect::<Result<Vec<_>>>()?
        .into_iter();
    parts
        .next()
        .map(|first| named(first.union(parts)?.plan, schema))
        .transpose()
}

/// The same step on other inputs with the same columns.
pub(super) fn over(
    step: &LogicalPlan,
    inputs: impl IntoIterator<Item = LogicalPlan>,
) -> Result<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    Ok(step
        .clone()
        .map_children(|input| Ok(Transformed::yes(inputs.next().unwrap_or(input))))?
        .data
        .recompute_schema()?)
}
