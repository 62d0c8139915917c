//! The usual correlated subquery: an aggregate of the rows that have the outer row's keys.
//!
//! It needs no domain. The rows are grouped by their keys, and the groups are joined to the outer
//! rows:
//!
//! ```text
//! (SELECT avg(x) FROM t WHERE t.k = o.k)  =  o LEFT JOIN (SELECT k, avg(x) FROM t GROUP BY k) ON …
//! ```

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, JoinType};
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, Filter, LogicalPlan, LogicalPlanBuilder, Operator, lit,
};
use itertools::Itertools;

use super::{has_subquery, is_correlated, is_count};
use crate::diagnostic::Result;
use crate::plan::projection::columns;
use crate::relation::{Column, Relation};
use crate::value::{balanced, is_repeatable};

/// The most nodes of the expression that a subquery computes from its aggregates.
const MAX_RESULT_SIZE: usize = 1000;

/// An equality between the subquery's row and the row around it.
struct Key {
    /// The subquery's half, as a column that is carried up to the aggregate.
    inner: Column,
    outer: Expr,
}

/// Joins the groups of a scalar subquery to `rows`, and gives its value there, if it has this form.
pub(super) fn join(rows: &Relation, subquery: &LogicalPlan) -> Result<Option<(Relation, Expr)>> {
    let Some((result, aggregate)) = result_of_aggregate(subquery)? else {
        return Ok(None);
    };
    let mut keys = Vec::new();
    let Some(input) = with_keys(&aggregate.input, &mut keys)? else {
        return Ok(None);
    };

    // The results get new ids, because a subquery may be written out twice, as in BETWEEN.
    let mut columns = keys.iter().map(|key| key.inner.clone()).collect_vec();
    let mut calls = Vec::new();
    let mut values = Vec::new();
    for (call, field) in aggregate.aggr_expr.iter().zip(aggregate.schema.fields()) {
        let column = Column::new_hidden("", field.data_type().clone());
        calls.push(call.clone().unalias().alias(&column.id));
        // A row without a group gets what the aggregate gives for no rows.
        if is_count(call) {
            values.push(coalesce(vec![column.expr(), lit(0i64)]));
        } else {
            values.push(column.expr());
        }
        columns.push(column);
    }
    let group_by = keys.iter().map(|key| key.inner.expr());
    let groups = LogicalPlanBuilder::new(input).aggregate(group_by, calls)?;
    let groups = Relation {
        plan: groups.build()?,
        columns,
        delivery: rows.delivery,
    };

    let mut on = Vec::new();
    for Key { inner, outer } in keys {
        on.push(seen_from_outside(outer)?.eq(inner.expr()));
    }
    let on = balanced(on, Operator::And);
    let joined = rows.clone().join(groups, JoinType::Left, Some(on))?;
    let result = written_out(result, &aggregate.schema, &values)?;
    Ok(Some((joined, seen_from_outside(result)?)))
}

/// The subquery's value in terms of its aggregates, if only projections come after those.
fn result_of_aggregate(mut step: &LogicalPlan) -> Result<Option<(Expr, &Aggregate)>> {
    let mut result = Expr::from(step.schema().qualified_field(0));
    while let LogicalPlan::Projection(list) = step {
        result = written_out(result, &list.schema, &list.expr)?;
        if has_subquery(&result) || !is_repeatable(&result, MAX_RESULT_SIZE) {
            return Ok(None);
        }
        step = &list.input;
    }
    match step {
        LogicalPlan::Aggregate(aggregate)
            if aggregate.group_expr.is_empty() && !step.contains_outer_reference() =>
        {
            Ok(Some((result, aggregate)))
        }
        _ => Ok(None),
    }
}

/// Puts in the place of each column of `schema` the one of the `values` that has its position.
fn written_out(expr: Expr, schema: &DFSchema, values: &[Expr]) -> Result<Expr> {
    let replace = |part: Expr| match &part {
        Expr::Column(column) => {
            let value = &values[schema.index_of_column(column)?];
            Ok(Transformed::yes(value.clone().unalias()))
        }
        _ => Ok(Transformed::no(part)),
    };
    Ok(expr.transform_up(replace)?.data)
}

/// An expression of a subquery, with the outer row's columns as plain ones.
fn seen_from_outside(expr: Expr) -> Result<Expr> {
    let replace = |part: Expr| match part {
        Expr::OuterReferenceColumn(_, column) => Ok(Transformed::yes(Expr::Column(column))),
        other => Ok(Transformed::no(other)),
    };
    Ok(expr.transform_up(replace)?.data)
}

/// The rows of `plan` for all outer rows, with a further column for each of the `keys` that it
/// finds. There are none if it reads the outer row in any other way.
fn with_keys(plan: &LogicalPlan, keys: &mut Vec<Key>) -> Result<Option<LogicalPlan>> {
    match plan {
        _ if !is_correlated(plan) => Ok(Some(plan.clone())),
        LogicalPlan::Filter(filter) => filter_with_keys(filter, keys),
        LogicalPlan::Projection(list) if !plan.contains_outer_reference() => {
            let Some(input) = with_keys(&list.input, keys)? else {
                return Ok(None);
            };
            let mut outputs = list.expr.clone();
            outputs.extend(keys.iter().map(|key| key.inner.expr()));
            Ok(Some(
                LogicalPlanBuilder::new(input).project(outputs)?.build()?,
            ))
        }
        _ => Ok(None),
    }
}

fn filter_with_keys(filter: &Filter, keys: &mut Vec<Key>) -> Result<Option<LogicalPlan>> {
    let Some(input) = with_keys(&filter.input, keys)? else {
        return Ok(None);
    };
    let mut outputs = columns(input.schema());
    let mut own_tests = Vec::new();
    for test in split_conjunction(&filter.predicate) {
        if !test.contains_outer() {
            own_tests.push(test.clone());
            continue;
        }
        let Some((inner, outer)) = halves(test) else {
            return Ok(None);
        };
        let key = Key {
            inner: Column::new_hidden("", inner.get_type(input.schema())?),
            outer: outer.clone(),
        };
        outputs.push(inner.clone().alias(&key.inner.id));
        keys.push(key);
    }
    let rows = LogicalPlanBuilder::new(input).filter(balanced(own_tests, Operator::And))?;
    Ok(Some(rows.project(outputs)?.build()?))
}

/// The half of an equality that reads only the subquery's row, and that which reads only the outer.
fn halves(test: &Expr) -> Option<(&Expr, &Expr)> {
    let Expr::BinaryExpr(equality) = test else {
        return None;
    };
    if equality.op != Operator::Eq || has_subquery(test) || test.is_volatile() {
        return None;
    }
    let left = &*equality.left;
    let right = &*equality.right;
    let is_apart = |(inner, outer): &(&Expr, &Expr)| {
        inner.any_column_refs() && !inner.contains_outer() && !outer.any_column_refs()
    };
    [(left, right), (right, left)].into_iter().find(is_apart)
}
