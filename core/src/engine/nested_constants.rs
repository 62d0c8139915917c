//! Hides from DataFusion the constants that it cannot compare with themselves, such as an array of
//! structs.
//!
//! It takes each constant for a range from itself to itself, and fails where it finds no order
//! between the two ends.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::value::Value;

/// Wraps each such constant in a call. The plan must be optimized already, because the optimizer
/// would bring the constants back.
pub(super) fn hide(plan: LogicalPlan) -> Result<LogicalPlan> {
    let in_step = |step: LogicalPlan| {
        let names = NamePreserver::new(&step);
        step.map_expressions(|expr| {
            let name = names.save(&expr);
            let hidden = expr.transform_up(|part| Ok(hide_one(part)))?;
            Ok(hidden.update_data(|expr| name.restore(expr)))
        })
    };
    Ok(plan.transform_up_with_subqueries(in_step)?.data)
}

fn hide_one(expr: Expr) -> Transformed<Expr> {
    match expr {
        Expr::Literal(value, _) if !value.is_null() && value.partial_cmp(&value).is_none() => {
            let ty = value.data_type();
            let row = Value::literal(true);
            let call = Value::kernel_with("constant", value, [row], ty, |value, columns| {
                Ok(value.to_array_of_size(columns[0].len())?)
            });
            Transformed::yes(call.expr)
        }
        other => Transformed::no(other),
    }
}
