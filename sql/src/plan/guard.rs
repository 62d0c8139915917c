//! Spark computes AND and OR from the left, and stops early. DataFusion does not, which shows where a side can fail.

use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use itertools::Itertools;

use super::correlation;
use crate::value::{Value, balanced, is_repeatable, may_fail};

/// A guard is written out twice, so a larger one could make nested conditions double at each level.
const MAX_GUARD_SIZE: usize = 200;

/// AND or OR, in which an operand runs only where those before it leave the answer open: `x <> 0 AND 1 / x > 2`.
pub(crate) fn guarded(operands: Vec<Expr>, op: Operator) -> Expr {
    if !operands.iter().skip(1).any(may_fail) {
        return balanced(operands, op);
    }
    let (mut plain, inside): (Vec<_>, Vec<_>) =
        operands.into_iter().partition(must_stay_at_the_top);
    // These also stay in sight, so that they can skip files.
    plain.extend(
        inside
            .iter()
            .filter(|operand| is_small(operand) && !may_fail(operand))
            .cloned(),
    );
    let decisive = op == Operator::Or;
    let decides =
        |operand: &Expr| binary_expr(operand.clone(), Operator::IsNotDistinctFrom, lit(decisive));
    let guards = inside
        .iter()
        .dropping_back(1)
        .filter(|operand| is_small(operand));
    let guards = guards
        .map(|guard| (decides(guard), Value::literal(decisive)))
        .collect_vec();
    plain.push(Value::case(guards, Value::boolean(balanced(inside, op))).expr);
    balanced(plain, op)
}

/// The optimizer makes joins of subqueries, and of equalities between columns.
fn must_stay_at_the_top(operand: &Expr) -> bool {
    match operand {
        _ if operand.contains_outer() || correlation::has_subquery(operand) => true,
        Expr::BinaryExpr(it) => {
            it.op == Operator::Eq && it.left.any_column_refs() && it.right.any_column_refs()
        }
        _ => false,
    }
}

fn is_small(expr: &Expr) -> bool {
    is_repeatable(expr, MAX_GUARD_SIZE)
}
