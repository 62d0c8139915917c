//! Lets `count(DISTINCT ...)` and its like spill.
//!
//! DataFusion keeps a set for each group, and cannot split one. A sort can find each value's first row instead.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::{Aggregate, Expr, ExprFunctionExt, LogicalPlan, Window, ident, lit};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use indexmap::IndexMap;
use itertools::Itertools;

#[derive(Debug)]
pub(super) struct BySorting;

impl OptimizerRule for BySorting {
    fn name(&self) -> &str {
        "distinct_by_sorting"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let groups = match &plan {
            LogicalPlan::Aggregate(groups) if has_steady_groups(groups) => groups,
            _ => return Ok(Transformed::no(plan)),
        };
        // Calls share a numbering, because DataFusion cannot plan two equal ones.
        let mut numbers = IndexMap::<Vec<Expr>, String>::new();
        let mut of_first_rows = |expr| match expr {
            Expr::AggregateFunction(mut call) if call.params.distinct => {
                let params = &mut call.params;
                let keys = groups
                    .group_expr
                    .iter()
                    .chain(&params.args)
                    .chain(params.filter.as_deref());
                let keys = keys.map(|key| key.clone().unalias()).unique().collect();
                let name = numbers
                    .entry(keys)
                    .or_insert_with(|| config.alias_generator().next("__occurrence"));
                let is_first = ident(name.as_str()).eq(lit(1u64));
                params.filter = Some(Box::new(
                    params
                        .filter
                        .take()
                        .into_iter()
                        .fold(is_first, |a, b| a.and(*b)),
                ));
                params.distinct = false;
                Ok(Transformed::yes(Expr::AggregateFunction(call)))
            }
            other => Ok(Transformed::no(other)),
        };
        let calls = groups
            .aggr_expr
            .iter()
            .map(|call| Ok(call.clone().transform_up(&mut of_first_rows)?.data));
        let calls = calls.collect::<Result<Vec<_>>>()?;
        if numbers.is_empty() {
            return Ok(Transformed::no(plan));
        }
        let mut rows = groups.input.clone();
        for (keys, name) in numbers {
            let number = row_number().partition_by(keys).build()?.alias(name);
            rows = Arc::new(LogicalPlan::Window(Window::try_new(vec![number], rows)?));
        }
        let groups = Aggregate::try_new_with_schema(
            rows,
            groups.group_expr.clone(),
            calls,
            groups.schema.clone(),
        )?;
        Ok(Transformed::yes(LogicalPlan::Aggregate(groups)))
    }
}

/// Whether each row has one group, and the same keys and values however often they are computed.
fn has_steady_groups(groups: &Aggregate) -> bool {
    let mut parts = groups.group_expr.iter().chain(&groups.aggr_expr);
    !parts.any(|part| matches!(part, Expr::GroupingSet(_)) || part.is_volatile())
}
