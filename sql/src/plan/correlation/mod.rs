//! Turns a subquery that reads the row around it into a join, whatever it does with that row.
//!
//! The subquery is computed once for the *domain*: the distinct values of the outer columns that
//! it reads. The domain is joined in below the lowest step that needs it, and every step above
//! then works within each of its rows. [`domain`] does that, and this file joins the result to the
//! outer rows. The usual subquery takes the shorter way of [`grouped`].

mod domain;
mod grouped;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::Exists;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator};
use itertools::Itertools;

use self::domain::{Decorrelated, Domain};
use crate::diagnostic::Result;
use crate::relation::{Column, Delivery, Relation};
use crate::value::balanced;

/// Whether a plan reads the row around it.
pub fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

pub fn has_subquery(expr: &Expr) -> bool {
    use Expr::{Exists, InSubquery, ScalarSubquery};
    expr.exists(|part| {
        Ok(matches!(
            part,
            ScalarSubquery(_) | Exists(_) | InSubquery(_)
        ))
    })
    .unwrap_or(true)
}

/// Whether an expression has a scalar subquery that reads the row around it.
pub(crate) fn has_correlated_subquery(expr: &Expr) -> bool {
    expr.exists(|part| Ok(correlated_scalar(part).is_some()))
        .unwrap_or(true)
}

/// The plan of `expr`, if it is a scalar subquery that reads the row around it.
fn correlated_scalar(expr: &Expr) -> Option<&LogicalPlan> {
    match expr {
        Expr::ScalarSubquery(scalar) if is_correlated(&scalar.subquery) => Some(&scalar.subquery),
        _ => None,
    }
}

/// The id of the column that `expr` reads from the row around its subquery, if it is such a read.
fn outer_id(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::OuterReferenceColumn(_, column) => Some(&column.name),
        _ => None,
    }
}

/// The ids of the columns that an expression reads, by itself or in its subqueries.
pub fn columns_read_by(expr: &Expr) -> Vec<String> {
    let mut ids = Vec::new();
    let note_reads = |part: &Expr| {
        match part {
            Expr::Column(column) => ids.push(column.name.clone()),
            Expr::ScalarSubquery(subquery) | Expr::Exists(Exists { subquery, .. }) => {
                let outer_ids = subquery.outer_ref_columns.iter().filter_map(outer_id);
                ids.extend(outer_ids.map(str::to_owned));
            }
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    };
    expr.apply(note_reads).ok();
    ids
}

/// Joins each of `rows` with the rows that the subquery gives for it. The result has the columns
/// of both.
pub fn join(
    rows: Relation,
    subquery: Relation,
    kind: JoinType,
    on: Option<Expr>,
) -> Result<Relation> {
    join_through_domain(rows.clone(), &rows, subquery, kind, on)
}

/// Gives `rows` a hidden column for each correlated scalar subquery of `expr`, and makes `expr`
/// read those. `original` are the rows before any subquery was joined to them.
pub(crate) fn join_scalars(
    mut rows: Relation,
    original: &Relation,
    expr: Expr,
) -> Result<(Relation, Expr)> {
    let replace = |part: Expr| {
        let Some(plan) = correlated_scalar(&part) else {
            return Ok(Transformed::no(part));
        };
        if let Some((joined, value)) = grouped::join(&rows, plan)? {
            rows = joined;
            return Ok(Transformed::yes(value));
        }
        let subquery = scalar_relation(plan, rows.delivery)?;
        let value = subquery.columns[0].expr();
        rows = join_through_domain(rows.clone(), original, subquery, JoinType::Left, None)?;
        Ok(Transformed::yes(value))
    };
    let expr = expr.transform_up(replace)?.data;
    Ok((rows, expr))
}

/// The plan of a scalar subquery as a relation, whose one column is hidden and has a new id.
fn scalar_relation(plan: &LogicalPlan, delivery: Delivery) -> Result<Relation> {
    let field = plan.schema().field(0);
    let mut column = Column::new_hidden("", field.data_type().clone());
    column.id = field.name().clone();
    let scalar = Relation {
        plan: plan.clone(),
        columns: vec![column],
        delivery,
    };
    scalar.copy()
}

/// Does a [`join`], with the domain taken from `original`, which are the rows before other
/// subqueries were joined to them. Taken from `rows`, each subquery would double the plan.
fn join_through_domain(
    rows: Relation,
    original: &Relation,
    subquery: Relation,
    kind: JoinType,
    on: Option<Expr>,
) -> Result<Relation> {
    let references = subquery.plan.all_out_ref_exprs();
    let read_ids = references.iter().filter_map(outer_id).collect_vec();
    let is_read = |column: &&Column| read_ids.contains(&column.id.as_str());
    let outer = rows.columns.iter().filter(is_read).cloned().collect_vec();
    if outer.is_empty() {
        return rows.join(subquery, kind, on);
    }
    let domain = Domain::of(original, &outer)?;
    let Decorrelated { plan, keys } = domain.push_into(&subquery.plan)?;
    let mut condition = same_values(&outer, &keys);
    if let Some(on) = on {
        condition = condition.and(on);
    }
    let columns = [&rows.columns[..], &subquery.columns].concat();
    let joined = rows.join(Relation { plan, ..subquery }, kind, Some(condition))?;
    joined.keep(&columns)
}

/// The condition that each column of `left` has the value of its partner. NULL equals NULL.
fn same_values(left: &[Column], right: &[Column]) -> Expr {
    let pairs = left.iter().zip(right);
    let tests = pairs.map(|(left, right)| left.value().same_as(right.value()));
    balanced(tests.collect(), Operator::And)
}

fn is_count(call: &Expr) -> bool {
    matches!(call.clone().unalias(), Expr::AggregateFunction(call) if call.func.name() == "count")
}
