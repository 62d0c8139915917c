//! Drops the columns that nothing reads, and merges projections, before the optimizer sees a plan.
//!
//! The resolver makes a projection of all columns for each small step. DataFusion would do the same
//! clean-up, but only after each of its other rules has looked at each column, and in a time that
//! grows with the square of their number.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, HashMap};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};

use lakeloom_sql::plan::correlation::{columns_read_by, has_subquery};

/// The names of the columns that later steps read.
type Needed = HashSet<String>;

/// The same rows and columns, from fewer and narrower steps.
pub(super) fn compact(plan: LogicalPlan) -> Result<LogicalPlan> {
    let fields = plan.schema().fields().iter();
    let all = fields.map(|field| field.name().clone()).collect();
    keeping(plan, &all)
}

/// A plan with at least the `needed` ones of its columns.
fn keeping(step: LogicalPlan, needed: &Needed) -> Result<LogicalPlan> {
    use LogicalPlan::{Aggregate, Filter, Join, Limit, Sort, Window};
    let step = match step {
        LogicalPlan::Projection(list) => LogicalPlan::Projection(merged(pruned(list, needed)?)?),
        other => other,
    };
    let mut read = match step {
        LogicalPlan::Projection(_) | Aggregate(_) => Needed::new(),
        Filter(_) | Sort(_) | Limit(_) | Join(_) | Window(_) => needed.clone(),
        _ => return Ok(step.map_children(changed(compact))?.data),
    };
    step.apply_expressions(|expr| {
        read.extend(columns_read_by(expr));
        Ok(TreeNodeRecursion::Continue)
    })?;
    let step = step.map_subqueries(changed(compact))?.data;
    let step = step.map_children(changed(|input| keeping(input, &read)))?;
    match step.data {
        // These pass on the columns of their inputs, and have a list of them.
        step @ (Join(_) | Window(_)) => step.recompute_schema(),
        step => Ok(step),
    }
}

fn changed(
    rewrite: impl Fn(LogicalPlan) -> Result<LogicalPlan>,
) -> impl Fn(LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    move |plan| rewrite(plan).map(Transformed::yes)
}

fn pruned(list: Projection, needed: &Needed) -> Result<Projection> {
    let mut exprs = Vec::new();
    let mut fields = Vec::new();
    for (expr, (qualifier, field)) in list.expr.into_iter().zip(list.schema.iter()) {
        if needed.contains(field.name()) {
            exprs.push(expr);
            fields.push((qualifier.cloned(), field.clone()));
        }
    }
    let schema = DFSchema::new_with_metadata(fields, list.schema.metadata().clone())?;
    Projection::try_new_with_schema(exprs, list.input, Arc::new(schema))
}

/// Writes the projections below `list` into it, as long as nothing is then computed twice.
fn merged(mut list: Projection) -> Result<Projection> {
    let names = list.schema.columns();
    while let LogicalPlan::Projection(below) = &*Arc::clone(&list.input) {
        let values: HashMap<_, _> = below
            .schema
            .columns()
            .into_iter()
            .zip(&below.expr)
            .collect();
        if !can_merge(&list.expr, &values) {
            break;
        }
        let write_out = |part: Expr| match part.try_as_col().and_then(|read| values.get(read)) {
            Some(value) => Ok(Transformed::yes(Expr::clone(value).unalias())),
            None => Ok(Transformed::no(part)),
        };
        for (expr, name) in list.expr.iter_mut().zip(&names) {
            let value = std::mem::take(expr).unalias().transform_up(write_out)?.data;
            *expr = if value.try_as_col() == Some(name) {
                value
            } else {
                value.alias_qualified(name.relation.clone(), &name.name)
            };
        }
        list.input = below.input.clone();
    }
    Ok(list)
}

fn can_merge(exprs: &[Expr], values: &HashMap<Column, &Expr>) -> bool {
    let mut reads = HashMap::default();
    for expr in exprs {
        expr.add_column_ref_counts(&mut reads);
    }
    let is_free = |(column, times): (&Column, usize)| match values.get(column) {
        Some(value) => times == 1 || is_column(value),
        None => false,
    };
    !exprs.iter().any(has_subquery) && reads.into_iter().all(is_free)
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Alias(alias) => is_column(&alias.expr),
        other => matches!(other, Expr::Column(_)),
    }
}
