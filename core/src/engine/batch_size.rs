//! Fewer rows to a batch where they are wide: a column of one batch holds at most 2 GiB, and must fit the memory.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::BATCH_ROWS;

const BATCH_BYTES: usize = 64 << 20;
/// What a row's text may well shrink by in a file.
const COMPRESSION: usize = 4;

/// As far as the constants and the tables of an optimized plan tell.
pub(crate) fn for_plan(plan: &LogicalPlan) -> Result<usize> {
    let mut widest = 1;
    plan.apply_with_subqueries(|step| {
        widest = widest.max(stored_width(step).unwrap_or(0) * COMPRESSION);
        step.apply_expressions(|expr| {
            expr.apply(|part| {
                if let Expr::Literal(value, _) = part {
                    widest = widest.max(value.try_as_str().flatten().map_or(0, str::len));
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok((BATCH_BYTES / widest).clamp(1, BATCH_ROWS))
}

/// Of a table that is large enough to fill a batch.
fn stored_width(step: &LogicalPlan) -> Option<usize> {
    let LogicalPlan::TableScan(scan) = step else {
        return None;
    };
    let statistics = source_as_provider(&scan.source).ok()?.statistics()?;
    let bytes = statistics
        .total_byte_size
        .get_value()
        .filter(|bytes| **bytes > BATCH_BYTES / COMPRESSION)?;
    bytes.checked_div(*statistics.num_rows.get_value()?)
}
