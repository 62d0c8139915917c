//! Keeps a condition from doubling on its way down through steps that read a column twice.
//!
//! To move a filter below a projection, DataFusion writes the projection's expressions into it.
//! After twenty steps such as `CASE WHEN x = 1 THEN 2 ELSE x END AS x`, that is a million copies.
//! It moves no filter past a volatile expression, so a column that has grown long becomes one.

use std::collections::HashMap;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Projection};
use datafusion::optimizer::eliminate_outer_join::EliminateOuterJoin;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use lakeloom_sql::formula::{Formula, Nature};
use lakeloom_sql::value::Value;

/// The most nodes that an expression may gain when the steps below it are written into it.
const MAX_GROWTH: usize = 200;

/// The optimizer rule that puts up the fences.
#[derive(Debug)]
pub(super) struct Fences;

/// The number of nodes that each computed column has once it is written out, by its id.
type Lengths = HashMap<String, usize>;

impl OptimizerRule for Fences {
    fn name(&self) -> &str {
        "fences"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let mut lengths = Lengths::new();
        plan.transform_up_with_subqueries(|step| match step {
            LogicalPlan::Projection(mut list) => {
                let is_changed = fence_long_columns(&mut list, &mut lengths)?;
                let step = LogicalPlan::Projection(list);
                Ok(Transformed::new_transformed(step, is_changed))
            }
            other => Ok(Transformed::no(other)),
        })
    }
}

fn fence_long_columns(list: &mut Projection, lengths: &mut Lengths) -> Result<bool> {
    let mut is_changed = false;
    for output in &mut list.expr {
        let Expr::Alias(output) = output else {
            continue;
        };
        let mut own = 0;
        let mut growth = 0;
        output.expr.apply(|part| {
            own += 1;
            if let Expr::Column(read) = part {
                growth += lengths.get(&read.name).map_or(0, |length| length - 1);
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let is_column = own == 1;
        if own + growth == 1 || output.expr.is_volatile() {
            continue;
        }
        if growth > MAX_GROWTH && !is_column {
            let ty = output.expr.get_type(list.input.schema())?;
            *output.expr = fenced(Value::new(std::mem::take(&mut output.expr), ty));
            is_changed = true;
        } else {
            // The sides of a union have the same ids.
            let length = lengths.entry(output.name.clone()).or_default();
            *length = (own + growth).max(*length);
        }
    }
    Ok(is_changed)
}

fn fenced(value: Value) -> Expr {
    let ty = value.ty.clone();
    let identity = Formula::new("fence", (), |(), columns| Ok(columns[0].clone()));
    let fence = identity.with_nature(Nature::Assertion);
    fence.call([value], ty).expr
}

/// DataFusion's rule that makes inner joins of outer ones. By itself it looks past any fence.
#[derive(Debug)]
pub(super) struct OuterJoinsUpToFences;

impl OptimizerRule for OuterJoinsUpToFences {
    fn name(&self) -> &str {
        EliminateOuterJoin.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        EliminateOuterJoin.apply_order()
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        match &plan {
            LogicalPlan::Filter(filter) if leads_to_a_join(&filter.input) => {
                EliminateOuterJoin.rewrite(plan, config)
            }
            _ => Ok(Transformed::no(plan)),
        }
    }
}

/// Whether a step is a join, or has only projections without a fence between itself and one.
fn leads_to_a_join(mut step: &LogicalPlan) -> bool {
    while let LogicalPlan::Projection(list) = step
        && !list.expr.iter().any(Expr::is_volatile)
    {
        step = &list.input;
    }
    matches!(step, LogicalPlan::Join(_))
}
