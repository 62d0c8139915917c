//! GROUP BY with `count(DISTINCT x)`, which a change alone cannot tell.
//!
//! A *slice* is the rows of one group that have one value of `x`. No two slices of a group share a
//! value, so the group's distinct count is the sum of theirs. Only the changed slices `S` are read,
//! as they are now, and `A[S] = A'[S] − ΔA`:
//!
//! ```text
//! T'[K] = T[K] + f(A'[S]) − f(A[S])
//! ```
//!
//! That holds for plain counts and exact sums too. But a total of 0 does not tell whether any row
//! or value is left, so a group that has one is computed again.

use datafusion::arrow::array::RecordBatch;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, LogicalPlanBuilder, Operator, lit};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::value::balanced;

use super::aggregate::Totals;
use super::keys::Keys;
use super::{Change, NetChange};
use crate::engine::Engine;
use crate::engine::plans::{columns, union};

/// The most rows of changed slices. Beyond that, their groups are hardly larger than they are.
const MAX_ROWS: usize = 200_000;

/// How an aggregate goes on from its stored values, slice by slice.
pub(super) struct Slices {
    /// What tells the slices apart, as expressions over the input.
    keys: Vec<Expr>,
    pub totals: Totals,
    /// Whether none of a group's totals is 0 or NULL.
    is_certain: Expr,
}

impl Slices {
    /// There are none unless each call adds up, and all that are DISTINCT have one argument.
    pub(super) fn of(groups: &Aggregate) -> Option<Self> {
        if matches!(groups.group_expr[..], [Expr::GroupingSet(_)]) {
            return None;
        }
        let results = columns(&groups.schema).into_iter();
        let results = results.zip(groups.schema.fields());
        let results = results.skip(groups.group_expr.len());
        let mut distinct = Vec::new();
        let mut are_not_zero = Vec::new();
        for (call, (total, field)) in groups.aggr_expr.iter().zip(results) {
            let Expr::AggregateFunction(call) = call.clone().unalias_nested().data else {
                return None;
            };
            let ty = field.data_type();
            let is_exact = ty.is_numeric() && !ty.is_floating();
            if !is_exact || !["count", "sum"].contains(&call.func.name()) {
                return None;
            }
            if call.params.distinct {
                distinct.push(call.params.args);
            }
            are_not_zero.push(total.not_eq(lit(ScalarValue::new_zero(ty).ok()?)));
        }
        let arguments = distinct.into_iter().all_equal_value().ok()?;
        Some(Self {
            keys: [groups.group_expr.clone(), arguments].concat(),
            totals: Totals::adding_up(groups),
            is_certain: balanced(are_not_zero, Operator::And),
        })
    }

    /// The slices that a `change` touches, as they are in the `input` and as they were. None if
    /// they have too many rows.
    pub(super) async fn touched_by(
        &self,
        engine: &Engine,
        change: &NetChange,
        input: &LogicalPlan,
    ) -> Result<Option<Change>> {
        let touched = Keys::of(change, &self.keys)?;
        let new = LogicalPlanBuilder::new(touched.select(engine, input, &self.keys).await?);
        let new = NetChange::of_rows(engine, new.limit(0, Some(MAX_ROWS))?.build()?).await?;
        if new.added.iter().map(RecordBatch::num_rows).sum::<usize>() == MAX_ROWS {
            return Ok(None);
        }
        let new = new.added_rows()?;
        let Change { added, removed } = change.to_plans()?;
        let undone = Change {
            added: union([Some(new.clone()), removed], input.schema())?,
            removed: added,
        };
        let old = undone.net(engine, input.schema()).await?;
        Ok(Some(Change::between(old.added_rows()?, new)))
    }

    /// Those of the `groups` whose totals can be trusted.
    pub(super) fn certain(&self, groups: LogicalPlan) -> Result<LogicalPlan> {
        let certain = LogicalPlanBuilder::new(groups).filter(self.is_certain.clone());
        Ok(certain?.build()?)
    }

    /// The others, which have to be computed again.
    pub(super) fn doubtful(&self, groups: LogicalPlan) -> Result<LogicalPlan> {
        let condition = self.is_certain.clone().is_not_true();
        Ok(LogicalPlanBuilder::new(groups).filter(condition)?.build()?)
    }
}
