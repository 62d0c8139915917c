//! Lets `count(DISTINCT ...)` and its like spill.
//!
//! DataFusion keeps a set for each group, and cannot split one. A sort can find each value's first
//! row instead:
//!
//! ```text
//! count(DISTINCT x) GROUP BY k  =  count(x) FILTER (WHERE n = 1) GROUP BY k
//!                                  with n = row_number() OVER (PARTITION BY k, x)
//! ```

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::{Aggregate, Expr, ExprFunctionExt, LogicalPlan, Window, ident, lit};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use indexmap::IndexMap;
use itertools::Itertools;

/// The optimizer rule that makes this rewrite.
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
        let mut numberings = Numberings::new();
        let mut calls = Vec::new();
        for call in &groups.aggr_expr {
            let rewrite = |part| Ok(over_first_rows(part, groups, &mut numberings, config));
            calls.push(call.clone().transform_up(rewrite)?.data);
        }
        if numberings.is_empty() {
            return Ok(Transformed::no(plan));
        }
        let mut rows = groups.input.clone();
        for (keys, name) in numberings {
            let number = row_number().partition_by(keys).build()?.alias(name);
            rows = Arc::new(LogicalPlan::Window(Window::try_new(vec![number], rows)?));
        }
        let keys = groups.group_expr.clone();
        let groups = Aggregate::try_new_with_schema(rows, keys, calls, groups.schema.clone())?;
        Ok(Transformed::yes(LogicalPlan::Aggregate(groups)))
    }
}

/// The name of each column of row numbers, by its keys. Calls share such a column, because
/// DataFusion cannot plan two equal ones.
type Numberings = IndexMap<Vec<Expr>, String>;

/// Turns a DISTINCT call into a plain one that takes only the first row of each value.
fn over_first_rows(
    expr: Expr,
    groups: &Aggregate,
    numberings: &mut Numberings,
    config: &dyn OptimizerConfig,
) -> Transformed<Expr> {
    let mut call = match expr {
        Expr::AggregateFunction(call) if call.params.distinct => call,
        other => return Transformed::no(other),
    };
    let params = &mut call.params;
    let arguments = params.args.iter().chain(params.filter.as_deref());
    let keys = groups.group_expr.iter().chain(arguments);
    let keys = keys.map(|key| key.clone().unalias()).unique().collect();
    let number = numberings
        .entry(keys)
        .or_insert_with(|| config.alias_generator().next("__occurrence"));

    let mut condition = ident(number.as_str()).eq(lit(1u64));
    if let Some(filter) = params.filter.take() {
        condition = condition.and(*filter);
    }
    params.filter = Some(Box::new(condition));
    params.distinct = false;
    Transformed::yes(Expr::AggregateFunction(call))
}

/// Whether each row has one group, and the same keys and values however often they are computed.
fn has_steady_groups(groups: &Aggregate) -> bool {
    let mut parts = groups.group_expr.iter().chain(&groups.aggr_expr);
    !parts.any(|part| matches!(part, Expr::GroupingSet(_)) || part.is_volatile())
}
