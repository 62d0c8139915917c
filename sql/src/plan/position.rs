//! A row's position among the rows that an expression is computed for.
//!
//! A random value is a function of a seed and of that position. So it is the same wherever its expression is written
//! out again, as in BETWEEN, and whenever its query is read again, as a WITH query that is used twice is.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use datafusion::arrow::array::Int64Array;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator};

use crate::diagnostic::Result;
use crate::formula::{Aside, Formula, Nature};
use crate::relation::{Column, Relation};
use crate::value::Value;

/// Random values are drawn in order within a block of so many positions, so the first of a block is the quickest.
pub(crate) const BLOCK_ROWS: i64 = 1024;

/// The position, from 0. A relation [makes a column](Relation::with_positions) of it. Where there is none, as in
/// VALUES, it counts the rows that it is asked for.
pub fn position() -> Value {
    let counter = Formula::new(
        "monotonically_increasing_id",
        Aside(AtomicI64::new(0)),
        |Aside(next), columns| {
            let rows = columns[0].len();
            let first = next.fetch_add(rows as i64, Ordering::Relaxed);
            Ok(Arc::new(Int64Array::from_iter_values((first..).take(rows))))
        },
    );
    counter
        .with_nature(Nature::Random)
        .call([Value::literal(true)], DataType::Int64)
}

pub fn is_read_by(expr: &Expr) -> bool {
    if !expr.is_volatile() {
        return false;
    }
    let position = position().expr;
    expr.exists(|part| Ok(*part == position)).unwrap_or(false)
}

/// `expr`, with another value for the position.
pub fn replace(expr: Expr, with: &Expr) -> Result<Expr> {
    let position = position().expr;
    let replace = |part: Expr| {
        Ok(if part == position {
            Transformed::yes(with.clone())
        } else {
            Transformed::no(part)
        })
    };
    Ok(expr.transform_up(replace)?.data)
}

/// Whether a plan has values that depend on the order in which its rows are computed.
pub fn matters_to(plan: &LogicalPlan) -> Result<bool> {
    let is_random =
        |part: &Expr| Ok(Formula::of(part).is_some_and(|formula| formula.nature == Nature::Random));
    let look = |expr: &Expr| {
        Ok(if expr.exists(is_random)? {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    };
    Ok(plan.apply_with_subqueries(|step| step.apply_expressions(look))? == TreeNodeRecursion::Stop)
}

impl Relation {
    /// Adds a hidden column of positions if one of `exprs` reads them, and points them at it. It is a window function,
    /// so that no later filter moves below it and changes the numbers.
    pub(crate) fn with_positions(self, exprs: &mut [Expr]) -> Result<Self> {
        if !exprs.iter().any(is_read_by) {
            return Ok(self);
        }
        let number = Column {
            hidden: true,
            ..Column::new("", DataType::UInt64)
        };
        let from_zero = Value::retyped(number.expr(), DataType::Int64)
            .apply(Operator::Minus, Value::literal(1i64));
        let marked = Formula::new("monotonically_increasing_id", (), |(), columns| {
            Ok(columns[0].clone())
        });
        let position = marked
            .with_nature(Nature::Random)
            .call([from_zero], DataType::Int64)
            .expr;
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
