//! Keeps DataFusion from merging two IN lists of one value.
//!
//! Where no item is left it gives true or false, although the answer for NULL is NULL. It also overlooks a NULL or a
//! column among the items.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use crate::value::Value;

/// Runs before each simplification, because other rules bring conditions together.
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

pub(crate) fn keep_apart(expr: Expr) -> Result<Transformed<Expr>> {
    expr.transform_down(|part| match &part {
        Expr::BinaryExpr(BinaryExpr { op, .. })
            if op.is_logic_operator() && !is_plain_list(&part) =>
        {
            let op = *op;
            Ok(in_chain(part, op, &mut Vec::new()))
        }
        _ => Ok(Transformed::no(part)),
    })
}

/// Hides each operand of a chain of AND or of OR that is a list of the same value as an earlier one.
fn in_chain(expr: Expr, op: Operator, earlier: &mut Vec<Expr>) -> Transformed<Expr> {
    match expr {
        Expr::BinaryExpr(chain) if chain.op == op => {
            let left = in_chain(*chain.left, op, earlier);
            let right = in_chain(*chain.right, op, earlier);
            Transformed::new_transformed(
                binary_expr(left.data, op, right.data),
                left.transformed || right.transformed,
            )
        }
        Expr::Not(inner) => {
            let dual = if op == Operator::And {
                Operator::Or
            } else {
                Operator::And
            };
            in_chain(*inner, dual, earlier).update_data(|inner| !inner)
        }
        operand => {
            let is_single = matches!(&operand, Expr::BinaryExpr(test) if test.op == Operator::Eq);
            let Some(value) = listed_value(&operand).filter(|_| !is_single) else {
                return Transformed::no(operand);
            };
            if earlier
                .iter()
                .any(|other| *other != operand && listed_value(other) == Some(value))
            {
                return Transformed::yes(Value::disguised(|hide| hide(operand)).expr);
            }
            earlier.push(operand.clone());
            Transformed::no(operand)
        }
    }
}

/// `x = 1 OR x IN (2, 3)`, which is rightly one list.
fn is_plain_list(expr: &Expr) -> bool {
    match expr {
        Expr::InList(list) => !list.negated,
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::Or,
            right,
        }) => is_plain_list(left) && is_plain_list(right),
        Expr::BinaryExpr(test) => test.op == Operator::Eq,
        _ => false,
    }
}

/// The value that an IN list tests, or a chain of equalities that becomes one.
fn listed_value(expr: &Expr) -> Option<&Expr> {
    let mut value = match expr {
        Expr::InList(list) => &*list.expr,
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::Or,
            right,
        }) => listed_value(left).or(listed_value(right))?,
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::Eq,
            right,
        }) => {
            if left.any_column_refs() {
                &**left
            } else {
                &**right
            }
        }
        _ => return None,
    };
    while let Expr::Cast(cast) = value {
        value = &cast.expr;
    }
    Some(value)
}
