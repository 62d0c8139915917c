//! `CASE`, `AND` and `OR`, and what must be known of an expression to put it under a condition.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use itertools::Itertools;

use super::Value;
use crate::formula::{Formula, Nature};

impl Value {
    /// The value of a `CASE WHEN`, over results of one type.
    pub fn case(branches: impl IntoIterator<Item = (Expr, Self)>, otherwise: Self) -> Self {
        let branches = branches.into_iter().collect_vec();
        if branches.is_empty() {
            return otherwise;
        }
        // The optimizer turns a CASE of booleans into AND and OR, which compute both of their
        // sides.
        let needs_disguise = otherwise.ty == DataType::Boolean
            && (may_fail(&otherwise.expr) || branches.iter().any(|(_, then)| may_fail(&then.expr)));
        if needs_disguise {
            return Self::disguised(|hide| {
                let hide_result = |(when, then): (Expr, Self)| (when, hide(then.expr));
                let hidden = branches.into_iter().map(hide_result).collect_vec();
                Self::case(hidden, hide(otherwise.expr))
            });
        }
        let branches = branches
            .into_iter()
            .map(|(when, then)| (Box::new(when), Box::new(then.expr)))
            .collect();
        let case = Case::new(None, branches, Some(Box::new(otherwise.expr)));
        Self::new(Expr::Case(case), otherwise.ty)
    }

    /// A boolean that the optimizer leaves alone, because `build` makes it of conditions that are
    /// hidden as numbers. `build` is given the function that hides one.
    pub(crate) fn disguised(build: impl FnOnce(fn(Expr) -> Self) -> Self) -> Self {
        let number = build(|condition| Self::retyped(condition, DataType::Int8));
        Self::retyped(number.expr, DataType::Boolean)
    }

    /// This value, or NULL where `condition` holds.
    pub fn null_if(self, condition: Expr) -> Self {
        Self::case([(condition, Self::null(&self.ty))], self)
    }
}

/// Joins conditions as a balanced tree, so that a thousand of them are ten levels deep.
///
/// The AND of no conditions is true, and their OR is false.
pub fn balanced(mut operands: Vec<Expr>, op: Operator) -> Expr {
    match operands.len() {
        0 => lit(op == Operator::And),
        1 => operands.remove(0),
        length => {
            let right = operands.split_off(length / 2);
            binary_expr(balanced(operands, op), op, balanced(right, op))
        }
    }
}

/// Whether an expression has at most `max_size` nodes, and may be computed twice. Random values
/// are the same both times.
pub fn is_repeatable(expr: &Expr, max_size: usize) -> bool {
    let mut size = 0;
    let has_obstacle = expr.exists(|part| {
        size += 1;
        Ok(size > max_size || nature_of(part) == Some(Nature::Python))
    });
    matches!(has_obstacle, Ok(false))
}

/// Whether an expression may fail on a row that a condition should have kept from it.
pub(crate) fn may_fail(expr: &Expr) -> bool {
    let is_risky = |part: &Expr| match nature_of(part) {
        None | Some(Nature::Pure | Nature::Random) => false,
        Some(Nature::Fallible) => part.any_column_refs() || part.is_volatile(),
        Some(Nature::Assertion | Nature::Python) => true,
    };
    expr.exists(|part| Ok(is_risky(part))).unwrap_or(true)
}

/// The nature of the formula that `expr` calls at its top, if it calls one.
fn nature_of(expr: &Expr) -> Option<Nature> {
    Formula::of(expr).map(|formula| formula.nature)
}
