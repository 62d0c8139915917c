//! Computes scalar subqueries first. As constants, their values let scans skip files.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, Subquery, lit};
use datafusion::scalar::ScalarValue;
use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use indexmap::{IndexMap, IndexSet};
use lakeloom_sql::diagnostic::Result;

use super::Stages;

impl Stages {
    /// Puts the value of each scalar subquery in its place, and optimizes the plan again.
    pub(super) async fn compute_scalars(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let mut values = IndexMap::new();
        for subquery in scalar_subqueries(&plan)? {
            let value = self
                .value_of(LogicalPlan::clone(&subquery.subquery))
                .await?;
            values.insert(subquery, value);
        }
        if values.is_empty() {
            return Ok(plan);
        }
        self.engine.optimize(&with_values(plan, &values)?)
    }

    /// The one value that a plan gives, or NULL. The resolver lets no subquery give several.
    fn value_of(&mut self, plan: LogicalPlan) -> BoxFuture<'_, Result<ScalarValue>> {
        async move {
            let mut value = ScalarValue::try_new_null(plan.schema().field(0).data_type())?;
            let mut batches = self.execute(plan).await?;
            while let Some(batch) = batches.try_next().await? {
                if batch.num_rows() > 0 {
                    value = ScalarValue::try_from_array(batch.column(0), 0)?;
                }
            }
            Ok(value)
        }
        .boxed()
    }
}

/// The scalar subqueries of a plan that do not read the row around them.
fn scalar_subqueries(plan: &LogicalPlan) -> Result<IndexSet<Subquery>> {
    let mut found = IndexSet::new();
    let mut look_at = |part: &Expr| {
        if let Expr::ScalarSubquery(subquery) = part
            && subquery.outer_ref_columns.is_empty()
        {
            found.insert(subquery.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply(|step| step.apply_expressions(|expr| expr.apply(&mut look_at)))?;
    Ok(found)
}

fn with_values(plan: LogicalPlan, values: &IndexMap<Subquery, ScalarValue>) -> Result<LogicalPlan> {
    let in_part = |part: Expr| {
        if let Expr::ScalarSubquery(subquery) = &part
            && let Some(value) = values.get(subquery)
        {
            return Ok(Transformed::yes(lit(value.clone())));
        }
        Ok(Transformed::no(part))
    };
    let in_step = |step: LogicalPlan| {
        let names = NamePreserver::new(&step);
        step.map_expressions(|expr| {
            let name = names.save(&expr);
            let replaced = expr.transform_up(in_part)?;
            Ok(replaced.update_data(|expr| name.restore(expr)))
        })
    };
    Ok(plan.transform_up(in_step)?.data)
}
