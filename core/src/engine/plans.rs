//! Puts other rows in the place of a step's own, under the names that the steps above it know.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::projection;
pub(crate) use lakeloom_sql::plan::projection::columns;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;

/// The types of `schema`, each under its position for a name.
pub(crate) fn by_position(schema: &DFSchema) -> SchemaRef {
    let fields = schema.fields().iter().enumerate();
    let fields = fields.map(|(index, field)| (index.to_string(), field.data_type().clone()));
    Arc::new(Schema::new(types::fields(fields)))
}

/// Gives values the names of `schema`, so that they can stand in for the step that has it.
pub(crate) fn project(
    plan: LogicalPlan,
    values: Vec<Expr>,
    schema: &DFSchema,
) -> Result<LogicalPlan> {
    let with_name = |(value, name): (Expr, Column)| {
        if value.try_as_col() == Some(&name) {
            value
        } else {
            value.alias_qualified(name.relation, name.name)
        }
    };
    let values = values.into_iter().zip(schema.columns()).map(with_name);
    projection::project(plan, values.collect())
}

/// The first columns of `plan`, under the names of `schema`.
pub(crate) fn named(plan: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    let values = columns(plan.schema());
    project(plan, values, schema)
}

/// The UNION ALL of those parts that are there, if any is.
pub(crate) fn union(
    parts: impl IntoIterator<Item = Option<LogicalPlan>>,
    schema: &DFSchema,
) -> Result<Option<LogicalPlan>> {
    let parts = parts.into_iter().flatten();
    let parts: Vec<_> = parts.map(Relation::of).try_collect()?;
    let mut parts = parts.into_iter();
    let Some(first) = parts.next() else {
        return Ok(None);
    };
    Ok(Some(named(first.union(parts)?.plan, schema)?))
}

/// The same step on other inputs with the same columns.
pub(crate) fn over(
    step: &LogicalPlan,
    inputs: impl IntoIterator<Item = LogicalPlan>,
) -> Result<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    let replace = |own| Ok(Transformed::yes(inputs.next().unwrap_or(own)));
    let step = step.clone().map_children(replace)?.data;
    Ok(step.recompute_schema()?)
}
