//! The keys that a change touches, and the rows that have them.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::concat;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, JoinType};
use datafusion::datasource::source_as_provider;
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator, TableScan,
};
use datafusion::physical_expr::create_physical_expr;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::value::{Value, balanced};

use super::plans::{columns, over};
use super::{Change, Net};
use crate::engine::Engine;
use crate::storage::table::keys::is_one_of;

/// A smaller table is read sooner than its keys are found.
const WORTH_SKIPPING_ROWS: usize = 50_000;

/// Columns of key values.
pub(super) struct Keys(Vec<ArrayRef>);

impl Keys {
    /// The values of each change's expressions, in all its rows. At least one change has rows.
    pub(super) fn of(changes: &[(&Net, &[Expr])]) -> Result<Self> {
        let column = |index: usize| {
            let mut parts = Vec::new();
            for (net, exprs) in changes {
                let key = comparable(&exprs[index], &net.schema)?;
                let key = create_physical_expr(
                    &key,
                    &net.schema,
                    &ExecutionProps::new(),
                    &Default::default(),
                )?;
                for batch in net.added.iter().chain(&net.removed) {
                    parts.push(key.evaluate(batch)?.into_array(batch.num_rows())?);
                }
            }
            Ok(concat(&parts.iter().map(AsRef::as_ref).collect_vec())?)
        };
        (0..changes[0].1.len())
            .map(column)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The rows of `plan` in which `exprs` are one of the keys. Keys of no columns select all rows.
    pub(super) async fn select(
        &self,
        engine: &Engine,
        plan: &LogicalPlan,
        exprs: &[Expr],
    ) -> Result<LogicalPlan> {
        let exprs: Vec<_> = exprs
            .iter()
            .map(|expr| comparable(expr, plan.schema()))
            .try_collect()?;
        // A condition on one column can pass into one side of a join, and skip files there.
        let each = exprs
            .iter()
            .zip(self.0.chunks(1))
            .map(|(expr, values)| is_one_of(vec![expr.clone()], values));
        let together = (exprs.len() > 1).then(|| is_one_of(exprs.clone(), &self.0));
        let condition = balanced(each.chain(together).try_collect()?, Operator::And);
        let selected = LogicalPlanBuilder::new(plan.clone())
            .filter(condition)?
            .build()?;
        if !plan.exists(|step| Ok(matches!(step, LogicalPlan::Join(_))))? || !has_large_scan(plan)?
        {
            return Ok(selected);
        }
        pass_across_joins(engine, engine.optimize(&selected)?).await
    }
}

fn comparable(key: &Expr, schema: &DFSchema) -> Result<Expr> {
    Ok(Value::new(key.clone().unalias(), key.get_type(schema)?)
        .one_zero()
        .expr)
}

/// In an optimized plan: where keys have narrowed one side of a join, narrows the other to that side's partners.
fn pass_across_joins(engine: &Engine, plan: LogicalPlan) -> BoxFuture<'_, Result<LogicalPlan>> {
    use JoinType::{Full, Inner, Right, RightAnti, RightMark, RightSemi};
    async move {
        let mut inputs = Vec::new();
        for input in plan.inputs() {
            inputs.push(pass_across_joins(engine, input.clone()).await?);
        }
        let join = match &plan {
            LogicalPlan::Join(join)
                if !join.on.is_empty() && !join.null_aware && join.join_type != Full =>
            {
                join
            }
            _ => return over(&plan, inputs),
        };
        let leads = match join.join_type {
            Inner => usize::from(!is_narrowed(&inputs[0])?),
            kind => usize::from(matches!(kind, Right | RightSemi | RightAnti | RightMark)),
        };
        let (lead, partner) = (&inputs[leads], &inputs[1 - leads]);
        if is_narrowed(lead)? && has_large_scan(partner)? {
            let keys: [Vec<_>; 2] = join.on.iter().cloned().unzip().into();
            let aliased = keys[leads]
                .iter()
                .enumerate()
                .map(|(index, key)| key.clone().alias(index.to_string()));
            let found = LogicalPlanBuilder::new(lead.clone())
                .project(aliased)?
                .distinct()?
                .build()?;
            let (schema, found) = (
                found.schema().clone(),
                Change {
                    added: Some(found),
                    removed: None,
                },
            );
            inputs[1 - leads] = match found.net(engine, &schema).await? {
                none if none.is_empty() => LogicalPlanBuilder::new(partner.clone())
                    .limit(0, Some(0))?
                    .build()?,
                found => {
                    Keys::of(&[(&found, &columns(&schema))])?
                        .select(engine, partner, &keys[1 - leads])
                        .await?
                }
            };
        }
        over(&plan, inputs)
    }
    .boxed()
}

fn has_scan(plan: &LogicalPlan, test: impl Fn(&TableScan) -> bool) -> Result<bool> {
    Ok(plan.exists(|step| Ok(matches!(step, LogicalPlan::TableScan(scan) if test(scan))))?)
}

fn is_narrowed(plan: &LogicalPlan) -> Result<bool> {
    has_scan(plan, |scan| !scan.filters.is_empty())
}

fn has_large_scan(plan: &LogicalPlan) -> Result<bool> {
    let rows = |scan: &TableScan| {
        source_as_provider(&scan.source)
            .ok()?
            .statistics()?
            .num_rows
            .get_value()
            .copied()
    };
    has_scan(plan, |scan| {
        scan.filters.is_empty() && rows(scan) > Some(WORTH_SKIPPING_ROWS)
    })
}
