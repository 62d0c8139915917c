//! What the steps of a plan tell about how it will run.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::Result;

/// Whether a plan has a step that gathers rows, and so gives them in an order of its own.
pub(crate) fn holds_rows(plan: &LogicalPlan) -> Result<bool> {
    Ok(plan.exists(|step| Ok(gathers_rows(step)))?)
}

/// Whether a plan gives the same rows each time that it runs. One that picks among rows or calls
/// Python may not.
pub(crate) fn is_repeatable(plan: &LogicalPlan) -> Result<bool> {
    Ok(!any_step(plan, may_vary)?)
}

/// Whether a plan, or one of its subqueries, has a step whose memory grows with its input.
pub(super) fn may_outgrow_memory(plan: &LogicalPlan) -> Result<bool> {
    any_step(plan, gathers_rows)
}

pub(super) fn is_recursive(plan: &LogicalPlan) -> Result<bool> {
    any_step(plan, |step| matches!(step, LogicalPlan::RecursiveQuery(_)))
}

fn gathers_rows(step: &LogicalPlan) -> bool {
    use LogicalPlan::{Aggregate, Join, Sort, Window};
    matches!(step, Join(_) | Aggregate(_) | Window(_) | Sort(_))
}

fn may_vary(step: &LogicalPlan) -> bool {
    use LogicalPlan::{Aggregate, Limit, Window};
    matches!(step, Limit(_) | Aggregate(_) | Window(_))
        || step.expressions().iter().any(Expr::is_volatile)
}

/// Whether any step passes the test, those of subqueries included.
pub(super) fn any_step(plan: &LogicalPlan, test: fn(&LogicalPlan) -> bool) -> Result<bool> {
    use TreeNodeRecursion::{Continue, Stop};
    let walk = plan.apply_with_subqueries(|step| Ok(if test(step) { Stop } else { Continue }))?;
    Ok(walk == Stop)
}
