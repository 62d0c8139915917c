//! Which rows of one step of a plan are wanted.

use std::collections::HashMap;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::Result;

/// The size at which a condition that has been rewritten again and again gives way to its rows.
const MAX_CONDITION_PARTS: usize = 5000;

/// Its expressions read the columns of that step.
#[derive(Clone)]
pub(super) struct Goal {
    pub condition: Expr,
    /// The fingerprint of the flow's row that a wanted row becomes. Only the steps down to the
    /// first that combines rows have it.
    pub result: Option<Expr>,
}

impl From<Expr> for Goal {
    fn from(condition: Expr) -> Self {
        Self {
            condition,
            result: None,
        }
    }
}

impl Goal {
    /// The same goal, with one of `values` in place of each column of `plan`.
    pub(super) fn substituted(self, plan: &LogicalPlan, values: Vec<Expr>) -> Result<Self> {
        let columns = plan.schema().columns().into_iter();
        let known: HashMap<Column, Expr> = columns.zip(values).collect();
        let replace = |part: Expr| match part.try_as_col().and_then(|column| known.get(column)) {
            Some(value) => Ok(Transformed::yes(value.clone())),
            None => Ok(Transformed::no(part)),
        };
        let rewrite = |expr: Expr| expr.transform_up(replace).map(|new| new.data);
        Ok(Self {
            condition: rewrite(self.condition)?,
            result: self.result.map(rewrite).transpose()?,
        })
    }

    pub(super) fn is_unwieldy(&self) -> Result<bool> {
        let mut parts = 0;
        self.condition.apply(|_| {
            parts += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(parts >= MAX_CONDITION_PARTS)
    }
}
