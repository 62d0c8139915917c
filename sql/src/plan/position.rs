//! A row's position among the rows that an expression is computed for.
//!
//! A random value is a function of a seed and of that position. So it is the same wherever its
//! expression is written out again, as in BETWEEN, and whenever its query is read again, as a WITH
//! query that is used twice is.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use datafusion::arrow::array::Int64Array;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator};

use crate::diagnostic::Result;
use crate::formula::{Formula, Nature, Uncompared};
use crate::relation::{Column, Relation};
use crate::value::Value;

/// How many positions make a block. Random values are drawn in order within one, so the first of
/// a block is the quickest.
pub(crate) const BLOCK_ROWS: i64 = 1024;

/// Spark's function for the position.
const FUNCTION_NAME: &str = "monotonically_increasing_id";

/// The position, from 0. A relation [makes a column](Relation::with_positions) of it. Where there
/// is none, as in VALUES, it counts the rows that it is asked for.
pub fn position() -> Value {
    let next = Uncompared(AtomicI64::new(0));
    let counter = Formula::new(FUNCTION_NAME, next, |Uncompared(next), columns| {
        let rows = columns[0].len();
        let first = next.fetch_add(rows as i64, Ordering::Relaxed);
        Ok(Arc::new(Int64Array::from_iter_values((first..).take(rows))))
    });
    counter
        .with_nature(Nature::Random)
        .call([Value::literal(true)], DataType::Int64)
}

/// Whether `expr` reads the [`position`].
pub fn is_read_by(expr: &Expr) -> bool {
    if !expr.is_volatile() {
        return false;
    }
    let position = position().expr;
    expr.exists(|part| Ok(*part == position)).unwrap_or(false)
}

/// Gives `expr` another value for the position.
pub fn replace(expr: Expr, with: &Expr) -> Result<Expr> {
    let position = position().expr;
    let replaced = expr.transform_up(|part| {
        if part == position {
            Ok(Transformed::yes(with.clone()))
        } else {
            Ok(Transformed::no(part))
        }
    })?;
    Ok(replaced.data)
}

/// Whether a plan has values that depend on the order in which its rows are computed.
pub fn matters_to(plan: &LogicalPlan) -> Result<bool> {
    let is_random =
        |part: &Expr| Ok(Formula::of(part).is_some_and(|formula| formula.nature == Nature::Random));
    let stop_at_random = |expr: &Expr| {
        if expr.exists(is_random)? {
            Ok(TreeNodeRecursion::Stop)
        } else {
            Ok(TreeNodeRecursion::Continue)
        }
    };
    let search = plan.apply_with_subqueries(|step| step.apply_expressions(stop_at_random))?;
    Ok(search == TreeNodeRecursion::Stop)
}

impl Relation {
    /// Adds a hidden column of positions if one of `exprs` reads them, and points them at it. It
    /// is a window function, so that no later filter moves below it and changes the numbers.
    pub(crate) fn with_positions(self, exprs: &mut [Expr]) -> Result<Self> {
        if !exprs.iter().any(is_read_by) {
            return Ok(self);
        }
        let number = Column::new_hidden("", DataType::UInt64);
        let position = position_from(&number);
        for expr in exprs {
            *expr = replace(expr.clone(), &position)?;
        }
        let (rows, order) = self.with_order()?;
        let mut numbering = row_number();
        if let Expr::WindowFunction(window) = &mut numbering {
            window.params.order_by = order;
        }
        rows.window(number, numbering)
    }
}

/// The position, from a column that numbers the rows from 1. It stays marked as random, so that
/// [`matters_to`] finds it.
fn position_from(row_number: &Column) -> Expr {
    let from_one = Value::retyped(row_number.expr(), DataType::Int64);
    let from_zero = from_one.apply(Operator::Minus, Value::literal(1i64));
    let identity = Formula::new(FUNCTION_NAME, (), |(), columns| Ok(columns[0].clone()));
    let marker = identity.with_nature(Nature::Random);
    marker.call([from_zero], DataType::Int64).expr
}
