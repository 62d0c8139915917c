//! Chooses fewer rows to a batch where they are wide: a column of one batch holds at most 2 GiB,
//! and must fit the memory.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::BATCH_ROWS;

/// The size that a batch should stay below.
const BATCH_BYTES: usize = 64 << 20;
/// The factor by which a row's text may well shrink in a file.
const COMPRESSION: usize = 4;
/// What a column is taken to add to a row. Several steps reserve room for a whole batch each.
const COLUMN_BYTES: usize = 64;

/// The rows to a batch, as far as the columns, constants and tables of an optimized plan tell.
pub(crate) fn for_plan(plan: &LogicalPlan) -> Result<usize> {
    let mut widest = 1;
    plan.apply_with_subqueries(|step| {
        widest = widest.max(stored_width(step).unwrap_or(0) * COMPRESSION);
        widest = widest.max(step.schema().fields().len() * COLUMN_BYTES);
        step.apply_expressions(|expr| {
            expr.apply(|part| {
                if let Expr::Literal(value, _) = part
                    && let Some(text) = value.try_as_str().flatten()
                {
                    widest = widest.max(text.len());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok((BATCH_BYTES / widest).clamp(1, BATCH_ROWS))
}

/// The bytes that a row takes in its files, if the step scans a table that can fill a batch.
fn stored_width(step: &LogicalPlan) -> Option<usize> {
    let LogicalPlan::TableScan(scan) = step else {
        return None;
    };
    let statistics = source_as_provider(&scan.source).ok()?.statistics()?;
    let bytes = *statistics.total_byte_size.get_value()?;
    if bytes <= BATCH_BYTES / COMPRESSION {
        return None;
    }
    bytes.checked_div(*statistics.num_rows.get_value()?)
}
