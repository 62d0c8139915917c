//! Keeps DataFusion from merging two IN lists of one value.
//!
//! Where no item is left it gives true or false, although the answer for NULL is NULL. It also
//! overlooks a NULL or a column among the items.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use crate::value::Value;

/// The optimizer rule. It runs before each simplification, because other rules bring conditions
/// together.
#[derive(Debug)]
pub struct KeepListsApart;

impl OptimizerRule for KeepListsApart {
    fn name(&self) -> &str {
        "keep_lists_apart"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            let name = names.save(&expr);
            Ok(keep_apart(expr)?.update_data(|expr| name.restore(expr)))
        })
    }
}

/// Hides the lists in `expr` that the simplifier would merge with another.
pub(crate) fn keep_apart(expr: Expr) -> Result<Transformed<Expr>> {
    expr.transform_down(|part| match &part {
        Expr::BinaryExpr(chain) if chain.op.is_logic_operator() && !is_plain_list(&part) => {
            let op = chain.op;
            Ok(hide_in_chain(part, op, &mut Vec::new()))
        }
        _ => Ok(Transformed::no(part)),
    })
}

/// Hides each operand of a chain of AND or of OR that is a list of the same value as an earlier
/// one.
fn hide_in_chain(expr: Expr, op: Operator, earlier: &mut Vec<Expr>) -> Transformed<Expr> {
    match expr {
        Expr::BinaryExpr(chain) if chain.op == op => {
            let left = hide_in_chain(*chain.left, op, earlier);
            let right = hide_in_chain(*chain.right, op, earlier);
            let is_changed = left.transformed || right.transformed;
            Transformed::new_transformed(binary_expr(left.data, op, right.data), is_changed)
        }
        // By De Morgan's laws, a chain of the other operator under NOT is part of this one.
        Expr::Not(inner) => {
            let dual = if op == Operator::And {
                Operator::Or
            } else {
                Operator::And
            };
            hide_in_chain(*inner, dual, earlier).update_data(|inner| !inner)
        }
        operand => hide_if_second_list(operand, earlier),
    }
}

/// Hides `operand` if one of the `earlier` lists tests its value. A first list joins those.
fn hide_if_second_list(operand: Expr, earlier: &mut Vec<Expr>) -> Transformed<Expr> {
    if matches!(&operand, Expr::BinaryExpr(test) if test.op == Operator::Eq) {
        return Transformed::no(operand);
    }
    let Some(value) = listed_value(&operand) else {
        return Transformed::no(operand);
    };
    let would_merge = |other: &Expr| *other != operand && listed_value(other) == Some(value);
    if earlier.iter().any(would_merge) {
        return Transformed::yes(Value::disguised(|hide| hide(operand)).expr);
    }
    earlier.push(operand.clone());
    Transformed::no(operand)
}

/// Whether `expr` is like `x = 1 OR x IN (2, 3)`, which is rightly one list.
fn is_plain_list(expr: &Expr) -> bool {
    match expr {
        Expr::InList(list) => !list.negated,
        Expr::BinaryExpr(either) if either.op == Operator::Or => {
            is_plain_list(&either.left) && is_plain_list(&either.right)
        }
        Expr::BinaryExpr(test) => test.op == Operator::Eq,
        _ => false,
    }
}

/// The value that an IN list tests, or a chain of equalities that becomes one.
fn listed_value(expr: &Expr) -> Option<&Expr> {
    let mut value: &Expr = match expr {
        Expr::InList(list) => &list.expr,
        Expr::BinaryExpr(binary) => match binary.op {
            Operator::Or => listed_value(&binary.left).or(listed_value(&binary.right))?,
            Operator::Eq if binary.left.any_column_refs() => &binary.left,
            Operator::Eq => &binary.right,
            _ => return None,
        },
        _ => return None,
    };
    while let Expr::Cast(cast) = value {
        value = &cast.expr;
    }
    Some(value)
}
