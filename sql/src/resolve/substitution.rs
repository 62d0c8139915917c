//! Finding, inside an expression, the parts that an earlier step of the plan has computed.
//!
//! After `GROUP BY a + b` there is no `a` and no `b`, so `(b + a) * 2` must read the key's column.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{BinaryExpr, Expr as PlanExpr, Operator};

use crate::diagnostic::Result;
use crate::formula::Formula;
use crate::relation::Column;
use crate::value::Value;

/// Reads from its column each part of `expr` that is among the `computed` values.
pub(super) fn substitute(expr: PlanExpr, computed: &[(Column, Value)]) -> Result<PlanExpr> {
    let replace = |part: PlanExpr| {
        let is_literal = matches!(part, PlanExpr::Literal(..));
        let found = computed
            .iter()
            .find(|(_, value)| same_meaning(&value.expr, &part));
        match found {
            Some((column, _)) if !is_literal => Ok(Transformed::yes(column.expr())),
            _ => Ok(Transformed::no(part)),
        }
    };
    Ok(expr.transform_down(replace)?.data)
}

/// Whether two expressions are equal, but perhaps for the order of a sum's or a product's operands.
pub(super) fn same_meaning(a: &PlanExpr, b: &PlanExpr) -> bool {
    match (a, b) {
        (PlanExpr::Cast(first), PlanExpr::Cast(second)) => {
            first.field == second.field && same_meaning(&first.expr, &second.expr)
        }
        (PlanExpr::BinaryExpr(first), PlanExpr::BinaryExpr(second)) => {
            first.op == second.op && same_operands(first, second)
        }
        (PlanExpr::ScalarFunction(first), PlanExpr::ScalarFunction(second)) => {
            if first.func != second.func || first.args.len() != second.args.len() {
                return false;
            }
            same_arguments(&first.args, second.args.iter())
                || (is_sum_or_product(a) && same_arguments(&first.args, second.args.iter().rev()))
        }
        _ => a == b,
    }
}

fn same_operands(first: &BinaryExpr, second: &BinaryExpr) -> bool {
    let first_has =
        |left, right| same_meaning(&first.left, left) && same_meaning(&first.right, right);
    let commutes = matches!(first.op, Operator::Plus | Operator::Multiply | Operator::Eq);
    first_has(&second.left, &second.right) || (commutes && first_has(&second.right, &second.left))
}

fn same_arguments<'e>(first: &[PlanExpr], second: impl Iterator<Item = &'e PlanExpr>) -> bool {
    first.iter().zip(second).all(|(a, b)| same_meaning(a, b))
}

fn is_sum_or_product(call: &PlanExpr) -> bool {
    Formula::of(call).is_some_and(|formula| matches!(formula.name.as_str(), "+" | "*"))
}
