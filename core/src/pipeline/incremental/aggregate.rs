//! GROUP BY. Where its aggregates allow it, a group's stored totals take up those of the change.
//!
//! With `added` and `removed` for the group's changed rows:
//!
//! ```text
//! count' = count + count(added) − count(removed)
//! sum'   = sum   + sum(added)   − sum(removed)      NULL if its count of values is 0
//! max'   = max(max, max(added))                     only if no row was removed
//! ```
//!
//! A group whose count of rows falls to 0 is gone. Any other aggregate, and `max` and its like
//! after a removal, is computed again for the changed groups, in [`super::kept`], or for their
//! changed [`super::slices`].

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchemaRef;
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{
    Aggregate, AggregateUDF, Expr, GroupingSet, LogicalPlan, LogicalPlanBuilder, lit,
};
use itertools::{Itertools, izip};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Column;
use lakeloom_sql::value::Value;

use super::Change;
use super::kept::{KeptLayout, Upkeep};
use super::slices::Slices;
use crate::engine::plans::{columns, project, union};

/// How each aggregate of a group goes on from its stored value.
pub(super) struct Totals {
    /// The stored columns: the keys, the query's aggregates, and the counts that those need.
    schema: DFSchemaRef,
    /// The first columns, which tell the groups apart.
    pub keys: Vec<Expr>,
    /// One for each column after the keys.
    totals: Vec<Total>,
    /// Whether the last of them counts the group's rows.
    counts_rows: bool,
}

/// How one aggregate takes up a change.
enum Total {
    /// A count, or another total that only has to be added up.
    Count,
    /// An exact sum. It is NULL without any values, which the total at `count_index` counts.
    Sum { count_index: usize },
    /// An aggregate that takes up new rows but cannot give up old ones, such as `max` or a sum of
    /// doubles.
    Growing(AggregateUDF),
}

/// The keys that all grouping sets have.
pub(super) fn common_keys(groups: &Aggregate) -> Vec<Expr> {
    match &groups.group_expr[..] {
        [Expr::GroupingSet(all @ GroupingSet::GroupingSets(sets))] => {
            let mut keys = all.distinct_expr();
            keys.retain(|key| sets.iter().all(|set| set.contains(key)));
            keys.into_iter().cloned().collect()
        }
        [Expr::GroupingSet(_)] => Vec::new(),
        keys => keys.to_vec(),
    }
}

/// How the groups of an aggregate are stored: with totals, if all its calls allow that.
pub(super) fn layout(groups: &Aggregate) -> Result<KeptLayout> {
    let input_keys = common_keys(groups);
    let results = columns(&groups.schema);
    let mut result_keys = Vec::new();
    for (key, result) in grouping_set_to_exprlist(&groups.group_expr)?
        .iter()
        .zip(&results)
    {
        if input_keys.contains(key) {
            result_keys.push(result.clone());
        }
    }
    let Some((totals, counts)) = totals_and_counts(groups) else {
        let plan = LogicalPlan::Aggregate(groups.clone());
        let upkeep = Slices::of(groups).map_or(Upkeep::Recompute, Upkeep::BySlices);
        return KeptLayout::new(plan, input_keys, result_keys, upkeep);
    };
    let calls = [groups.aggr_expr.clone(), counts].concat();
    let counted = Aggregate::try_new(groups.input.clone(), groups.group_expr.clone(), calls)?;
    let key_count = results.len() - groups.aggr_expr.len();
    let totals = Totals {
        schema: counted.schema.clone(),
        keys: results[..key_count].to_vec(),
        totals,
        counts_rows: true,
    };
    let plan = LogicalPlan::Aggregate(counted);
    KeptLayout::new(plan, input_keys, result_keys, Upkeep::ByTotals(totals))
}

/// The totals of an aggregate, and the calls of `count` that have to be kept after its own calls.
/// There are none if any call needs its group's rows.
fn totals_and_counts(groups: &Aggregate) -> Option<(Vec<Total>, Vec<Expr>)> {
    let calls = &groups.aggr_expr;
    let results = groups.schema.fields().iter().tail(calls.len());
    let mut totals = Vec::new();
    let mut counts = Vec::new();
    for (call, result) in calls.iter().zip(results) {
        let Expr::AggregateFunction(call) = call.clone().unalias_nested().data else {
            return None;
        };
        if call.params.distinct {
            return None;
        }
        totals.push(match call.func.name() {
            "count" => Total::Count,
            "sum" if !result.data_type().is_floating() => {
                let count_index = calls.len() + counts.len();
                counts.push(count_call(call.params.args, call.params.filter));
                Total::Sum { count_index }
            }
            "sum" | "min" | "max" | "bool_and" | "bool_or" | "bit_and" | "bit_or" | "bit_xor" => {
                Total::Growing((*call.func).clone())
            }
            _ => return None,
        });
    }
    counts.push(count_call(vec![lit(1)], None));
    totals.extend(counts.iter().map(|_| Total::Count));
    Some((totals, counts))
}

/// A call of `count`, as a new column.
fn count_call(args: Vec<Expr>, filter: Option<Box<Expr>>) -> Expr {
    let distinct = false;
    let call = AggregateFunction::new_udf(count_udaf(), args, distinct, filter, Vec::new(), None);
    Expr::AggregateFunction(call).alias(Column::new("", DataType::Int64).id)
}

impl Totals {
    /// Totals that are the calls of `groups` and no more, each of which is added up.
    pub(super) fn adding_up(groups: &Aggregate) -> Self {
        Self {
            schema: groups.schema.clone(),
            keys: columns(&groups.schema)[..groups.group_expr.len()].to_vec(),
            totals: groups.aggr_expr.iter().map(|_| Total::Count).collect(),
            counts_rows: false,
        }
    }
    /// Whether all totals can give up removed rows.
    pub(super) fn can_subtract(&self) -> bool {
        let is_growing = |total: &Total| matches!(total, Total::Growing(_));
        !self.totals.iter().any(is_growing)
    }

    /// The groups `old` after a change, which is given as the totals of its rows. They are merged
    /// by one more GROUP BY, over the old totals, the added ones and the negated removed ones.
    pub(super) fn merge(&self, old: LogicalPlan, subtotals: Change) -> Result<LogicalPlan> {
        let removed = subtotals
            .removed
            .map(|rows| self.negated(rows))
            .transpose()?;
        let terms = [Some(old.clone()), subtotals.added, removed];
        let terms = union(terms, &self.schema)?.unwrap_or(old);

        let fields = self.schema.fields().iter().skip(self.keys.len());
        let merged = fields.map(|field| Column::new("", field.data_type().clone()));
        let merged = merged.collect_vec();
        let calls = izip!(&self.totals, self.total_columns(), &merged)
            .map(|(total, term, column)| total.merging(term).alias(&column.id));
        let mut groups = LogicalPlanBuilder::new(terms).aggregate(self.keys.clone(), calls)?;
        // Empty groups go, but without GROUP BY there is always one row.
        if self.counts_rows
            && !self.keys.is_empty()
            && let Some(row_count) = merged.last()
        {
            groups = groups.filter(row_count.expr().gt(lit(0i64)))?;
        }

        let mut values = self.keys.clone();
        for (total, column) in self.totals.iter().zip(&merged) {
            let mut value = Value::retyped(column.expr(), column.ty.clone());
            if let Total::Sum { count_index } = total {
                value = value.null_if(merged[*count_index].expr().eq(lit(0i64)));
            }
            values.push(value.expr);
        }
        project(groups.build()?, values, &self.schema)
    }

    /// The same groups, with the sign of each total turned.
    fn negated(&self, groups: LogicalPlan) -> Result<LogicalPlan> {
        let mut values = self.keys.clone();
        values.extend(self.total_columns().into_iter().map(|total| -total));
        project(groups, values, &self.schema)
    }

    fn total_columns(&self) -> Vec<Expr> {
        columns(&self.schema).split_off(self.keys.len())
    }
}

impl Total {
    /// The call that makes one total of several, which are in the column `terms`.
    fn merging(&self, terms: Expr) -> Expr {
        match self {
            Self::Count | Self::Sum { .. } => sum_udaf().call(vec![terms]),
            Self::Growing(function) => function.call(vec![terms]),
        }
    }
}
