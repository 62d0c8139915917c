//! Makes AND and OR stop early.
//!
//! Spark computes them from the left, and stops once the answer is known. DataFusion does not,
//! which shows where a side can fail.

use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use itertools::Itertools;

use super::correlation;
use crate::value::{Value, balanced, is_repeatable, may_fail};

/// The most nodes of a guard. It is written out twice, so a larger one could make nested
/// conditions double at each level.
const MAX_GUARD_SIZE: usize = 200;

/// AND or OR, in which an operand runs only where those before it leave the answer open.
///
/// `x <> 0 AND 1 / x > 2` becomes
/// `x <> 0 AND CASE WHEN (x <> 0) <=> false THEN false ELSE x <> 0 AND 1 / x > 2 END`.
pub(crate) fn guarded(operands: Vec<Expr>, op: Operator) -> Expr {
    if !operands.iter().skip(1).any(may_fail) {
        return balanced(operands, op);
    }
    let (mut top, in_case): (Vec<_>, Vec<_>) = operands.into_iter().partition(must_stay_at_the_top);
    // These also stay in sight, so that they can skip files.
    let is_harmless = |operand: &&Expr| is_small(operand) && !may_fail(operand);
    top.extend(in_case.iter().filter(is_harmless).cloned());

    // One true operand decides an OR, and one false operand an AND.
    let deciding_value = op == Operator::Or;
    let mut guards = Vec::new();
    for operand in in_case.iter().dropping_back(1) {
        if is_small(operand) {
            let decides = binary_expr(
                operand.clone(),
                Operator::IsNotDistinctFrom,
                lit(deciding_value),
            );
            guards.push((decides, Value::literal(deciding_value)));
        }
    }
    let undecided = Value::boolean(balanced(in_case, op));
    top.push(Value::case(guards, undecided).expr);
    balanced(top, op)
}

/// Whether the optimizer must see an operand: it makes joins of subqueries, and of equalities
/// between columns.
fn must_stay_at_the_top(operand: &Expr) -> bool {
    if operand.contains_outer() || correlation::has_subquery(operand) {
        return true;
    }
    let Expr::BinaryExpr(test) = operand else {
        return false;
    };
    test.op == Operator::Eq && test.left.any_column_refs() && test.right.any_column_refs()
}

fn is_small(expr: &Expr) -> bool {
    is_repeatable(expr, MAX_GUARD_SIZE)
}
