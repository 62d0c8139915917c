//! GROUP BY. Where all its aggregates allow it, a group's stored totals take up those of the change.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchemaRef;
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{
    Aggregate, AggregateUDF, Expr, GroupingSet, LogicalPlan, LogicalPlanBuilder, lit,
};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Column;
use lakeloom_sql::value::Value;

use super::Change;
use super::kept::KeptLayout;
use super::plans::{columns, project, union};

/// How each aggregate of a group goes on from its stored value.
pub(crate) struct Totals {
    schema: DFSchemaRef,
    /// The first columns. The totals follow them, and the last of those counts the group's rows.
    pub keys: Vec<Expr>,
    totals: Vec<Total>,
}

enum Total {
    Count,
    /// An exact sum, with the position of the total that counts its values: without any, it is NULL.
    Sum(usize),
    /// Such as `max`, or a sum of doubles. It takes up new rows, but cannot give up old ones.
    Growing(AggregateUDF),
}

/// The keys that all grouping sets have.
pub(crate) fn common_keys(groups: &Aggregate) -> Vec<Expr> {
    match &groups.group_expr[..] {
        [Expr::GroupingSet(all @ GroupingSet::GroupingSets(sets))] => all
            .distinct_expr()
            .into_iter()
            .filter(|key| sets.iter().all(|set| set.contains(key)))
            .cloned()
            .collect(),
        [Expr::GroupingSet(_)] => Vec::new(),
        keys => keys.to_vec(),
    }
}

pub(super) fn shape(groups: &Aggregate) -> Result<KeptLayout> {
    let (input_keys, results) = (common_keys(groups), columns(&groups.schema));
    let keys = grouping_set_to_exprlist(&groups.group_expr)?
        .into_iter()
        .zip(&results);
    let keys = keys
        .filter(|(key, _)| input_keys.contains(key))
        .map(|(_, result)| result.clone())
        .collect();
    let Some((totals, counts)) = totals(groups) else {
        return KeptLayout::new(
            LogicalPlan::Aggregate(groups.clone()),
            input_keys,
            keys,
            None,
        );
    };
    let calls = [groups.aggr_expr.clone(), counts].concat();
    let counted = Aggregate::try_new(groups.input.clone(), groups.group_expr.clone(), calls)?;
    let all_keys = results[..results.len() - groups.aggr_expr.len()].to_vec();
    let totals = Totals {
        schema: counted.schema.clone(),
        keys: all_keys,
        totals,
    };
    KeptLayout::new(
        LogicalPlan::Aggregate(counted),
        input_keys,
        keys,
        Some(totals),
    )
}

/// With the counts that have to be kept as well. None if an aggregate needs its group's rows.
fn totals(groups: &Aggregate) -> Option<(Vec<Total>, Vec<Expr>)> {
    let count = |args, filter| {
        let call = AggregateFunction::new_udf(count_udaf(), args, false, filter, Vec::new(), None);
        Expr::AggregateFunction(call).alias(Column::new("", DataType::Int64).id)
    };
    let (calls, mut totals, mut counts) = (groups.aggr_expr.len(), Vec::new(), Vec::new());
    for (call, result) in groups
        .aggr_expr
        .iter()
        .zip(groups.schema.fields().iter().tail(calls))
    {
        let Expr::AggregateFunction(AggregateFunction { func, params }) =
            call.clone().unalias_nested().data
        else {
            return None;
        };
        totals.push(match func.name() {
            _ if params.distinct => return None,
            "count" => Total::Count,
            "sum" if !result.data_type().is_floating() => {
                counts.push(count(params.args, params.filter));
                Total::Sum(calls + counts.len() - 1)
            }
            "sum" | "min" | "max" | "bool_and" | "bool_or" | "bit_and" | "bit_or" | "bit_xor" => {
                Total::Growing((*func).clone())
            }
            _ => return None,
        });
    }
    counts.push(count(vec![lit(1)], None));
    totals.extend(counts.iter().map(|_| Total::Count));
    Some((totals, counts))
}

impl Totals {
    pub(crate) fn can_subtract(&self) -> bool {
        !self
            .totals
            .iter()
            .any(|total| matches!(total, Total::Growing(_)))
    }

    /// The groups `old`, after a change that is given as the totals of its rows.
    pub(crate) fn add(&self, old: LogicalPlan, change: Change) -> Result<LogicalPlan> {
        let stored = columns(&self.schema).split_off(self.keys.len());
        let negated = self
            .keys
            .iter()
            .cloned()
            .chain(stored.iter().cloned().map(|total| -total))
            .collect_vec();
        let removed = change
            .removed
            .map(|rows| project(rows, negated, &self.schema))
            .transpose()?;
        let parts = union([Some(old.clone()), change.added, removed], &self.schema)?.unwrap_or(old);

        let types = self
            .schema
            .fields()
            .iter()
            .skip(self.keys.len())
            .map(|field| field.data_type().clone());
        let merged = types.map(|ty| Column::new("", ty)).collect_vec();
        let calls =
            self.totals.iter().zip(stored).zip(&merged).map(
                |((total, stored), merged)| match total {
                    Total::Growing(function) => function.call(vec![stored]).alias(&merged.id),
                    Total::Count | Total::Sum(_) => sum_udaf().call(vec![stored]).alias(&merged.id),
                },
            );
        let mut groups = LogicalPlanBuilder::new(parts).aggregate(self.keys.clone(), calls)?;
        // Without GROUP BY there is always one row.
        if let Some(size) = merged.last().filter(|_| !self.keys.is_empty()) {
            groups = groups.filter(size.expr().gt(lit(0i64)))?;
        }
        let values = self.totals.iter().zip(&merged).map(|(total, column)| {
            let value = Value::retyped(column.expr(), column.ty.clone());
            if let Total::Sum(count) = total {
                value.null_if(merged[*count].expr().eq(lit(0i64)))
            } else {
                value
            }
            .expr
        });
        project(
            groups.build()?,
            self.keys.iter().cloned().chain(values).collect(),
            &self.schema,
        )
    }
}
