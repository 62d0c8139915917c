//! The keys that a change touches, and the rows that have them.
//!
//! `A[K]` is only a filter on `A`. It saves work because the optimizer carries the filter down to
//! the scans, which then skip files and row groups.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::concat;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, JoinType};

use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::{
    Expr, ExprSchemable, Filter, Join, LogicalPlan, LogicalPlanBuilder,
};
use datafusion::physical_expr::create_physical_expr;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::value::Value;

use super::NetChange;
use super::join::is_mirrored;
use crate::engine::plans::{columns, over};
use crate::engine::{Engine, stored_rows};
use crate::storage::table::keys::{are_among, asks_for_keys};

/// A smaller table is read sooner than its keys are found.
const WORTH_SKIPPING_ROWS: usize = 50_000;

/// A set `K` of keys, as columns of values in which a key may repeat.
pub(super) struct Keys {
    columns: Vec<ArrayRef>,
}

impl Keys {
    /// The values of `exprs` in all rows of a change, which must have some.
    pub(super) fn of(change: &NetChange, exprs: &[Expr]) -> Result<Self> {
        Self::of_all(&[(change, exprs)])
    }

    /// The keys of several changes, each with its own expressions. At least one must have rows.
    pub(super) fn of_all(changes: &[(&NetChange, &[Expr])]) -> Result<Self> {
        let (_, first_exprs) = changes[0];
        let mut columns = Vec::new();
        for index in 0..first_exprs.len() {
            let mut parts = Vec::new();
            for (change, exprs) in changes {
                parts.extend(evaluate(&exprs[index], change)?);
            }
            columns.push(concat(&parts.iter().map(AsRef::as_ref).collect_vec())?);
        }
        Ok(Self { columns })
    }

    /// The rows of `plan` in which `exprs` are one of the keys. Keys of no columns select all rows.
    pub(super) async fn select(
        &self,
        engine: &Engine,
        plan: &LogicalPlan,
        exprs: &[Expr],
    ) -> Result<LogicalPlan> {
        let condition = self.condition(exprs, plan.schema())?;
        let selected = LogicalPlan::Filter(Filter::try_new(condition, Arc::new(plan.clone()))?);
        let has_join = plan.exists(|step| Ok(matches!(step, LogicalPlan::Join(_))))?;
        if has_join && has_large_scan(plan)? {
            return pass_across_joins(engine, engine.optimize(&selected)?).await;
        }
        Ok(selected)
    }

    /// The condition that `exprs` are one of the keys.
    fn condition(&self, exprs: &[Expr], schema: &DFSchema) -> Result<Expr> {
        let exprs = exprs.iter().map(|expr| comparable(expr, schema));
        are_among(exprs.try_collect()?, &self.columns)
    }
}

/// The values of a key in each batch of a change.
fn evaluate(key: &Expr, change: &NetChange) -> Result<Vec<ArrayRef>> {
    let key = comparable(key, &change.schema)?;
    let properties = ExecutionProps::new();
    let key = create_physical_expr(&key, &change.schema, &properties, &Default::default())?;
    let mut values = Vec::new();
    for batch in change.added.iter().chain(&change.removed) {
        values.push(key.evaluate(batch)?.into_array(batch.num_rows())?);
    }
    Ok(values)
}

/// A key in the form in which it is compared: without an alias, and with one zero and one NaN.
fn comparable(key: &Expr, schema: &DFSchema) -> Result<Expr> {
    let value = Value::new(key.clone().unalias(), key.get_type(schema)?);
    Ok(value.without_negative_zero().expr)
}

/// Narrows the other side of each join of which keys have narrowed one side `L`. The plan must be
/// optimized, so that the conditions have reached its scans.
///
/// ```text
/// L ⋈ P = L ⋈ P[keys(L)]
/// ```
fn pass_across_joins(engine: &Engine, plan: LogicalPlan) -> BoxFuture<'_, Result<LogicalPlan>> {
    async move {
        let mut inputs = Vec::new();
        for input in plan.inputs() {
            inputs.push(pass_across_joins(engine, input.clone()).await?);
        }
        if let (LogicalPlan::Join(join), [left, right]) = (&plan, &mut inputs[..]) {
            pass_across(engine, join, left, right).await?;
        }
        over(&plan, inputs)
    }
    .boxed()
}

/// Narrows one input of a join to the partners of the other, where that is right and pays.
async fn pass_across(
    engine: &Engine,
    join: &Join,
    left: &mut LogicalPlan,
    right: &mut LogicalPlan,
) -> Result<()> {
    if join.on.is_empty() || join.null_aware || join.join_type == JoinType::Full {
        return Ok(());
    }
    let right_leads = match join.join_type {
        JoinType::Inner => !is_narrowed(left)?,
        kind => is_mirrored(kind),
    };
    let (left_keys, right_keys): (Vec<_>, Vec<_>) = join.on.iter().cloned().unzip();
    if right_leads {
        narrow_partner(engine, right, &right_keys, left, &left_keys).await
    } else {
        narrow_partner(engine, left, &left_keys, right, &right_keys).await
    }
}

/// Narrows `partner` to the keys that `lead` has, if the lead is narrow and the partner is large.
async fn narrow_partner(
    engine: &Engine,
    lead: &LogicalPlan,
    lead_keys: &[Expr],
    partner: &mut LogicalPlan,
    partner_keys: &[Expr],
) -> Result<()> {
    if !is_narrowed(lead)? || !has_large_scan(partner)? {
        return Ok(());
    }
    *partner = match keys_in(engine, lead, lead_keys).await? {
        Some(keys) => keys.select(engine, partner, partner_keys).await?,
        None => LogicalPlanBuilder::new(partner.clone())
            .limit(0, Some(0))?
            .build()?,
    };
    Ok(())
}

/// The distinct values of `exprs` in the rows of `plan`, if it has any rows.
async fn keys_in(engine: &Engine, plan: &LogicalPlan, exprs: &[Expr]) -> Result<Option<Keys>> {
    let by_position = |(index, expr): (usize, &Expr)| expr.clone().alias(index.to_string());
    let distinct = LogicalPlanBuilder::new(plan.clone())
        .project(exprs.iter().enumerate().map(by_position))?
        .distinct()?
        .build()?;
    let schema = distinct.schema().clone();
    let found = NetChange::of_rows(engine, distinct).await?;
    if found.is_empty() {
        return Ok(None);
    }
    Ok(Some(Keys::of(&found, &columns(&schema))?))
}

/// Whether keys have reached any scan of a plan.
fn is_narrowed(plan: &LogicalPlan) -> Result<bool> {
    Ok(plan.exists(|step| Ok(has_keys(step)))?)
}

fn has_keys(step: &LogicalPlan) -> bool {
    matches!(step, LogicalPlan::TableScan(scan) if scan.filters.iter().any(asks_for_keys))
}

/// Whether a plan reads all of a table in which skipping would pay.
fn has_large_scan(plan: &LogicalPlan) -> Result<bool> {
    let is_large =
        |step: &LogicalPlan| stored_rows(step).is_some_and(|rows| rows > WORTH_SKIPPING_ROWS);
    Ok(plan.exists(|step| Ok(is_large(step) && !has_keys(step)))?)
}
