//! Keeps an earlier ORDER BY for the steps that depend on it, such as `first` and `collect_list`.
//!
//! DataFusion drops a sort that no step asks for. So the order becomes a column, which those steps then sort by.

use std::sync::Arc;

use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, SortExpr};
use itertools::Itertools;

use crate::diagnostic::Result;
use crate::relation::{Column, Relation};
use crate::value::Value;

impl Relation {
    /// Adds a hidden column that sorts as the rows were sorted, and gives it as a sort key. Unsorted rows give no key.
    pub(crate) fn with_order(self) -> Result<(Self, Vec<SortExpr>)> {
        let rank = Column {
            hidden: true,
            ..Column::new("", DataType::Binary)
        };
        let Some(plan) = ranked(&self.plan, &rank)? else {
            return Ok((self, Vec::new()));
        };
        let (key, columns) = (
            rank.expr().sort(true, true),
            [self.columns.clone(), vec![rank]].concat(),
        );
        Ok((Self { plan, ..self }.keep(&columns)?, vec![key]))
    }
}

/// Makes those of the aggregates or window functions that see the order of rows, and name none, take that of `rows`.
pub(crate) fn keep_order<'a>(
    rows: Relation,
    calls: impl Iterator<Item = &'a mut Expr>,
) -> Result<Relation> {
    let sees_order = |name: &str| {
        matches!(
            name,
            "first_value" | "last_value" | "array_agg" | "row_number"
        )
    };
    let unordered = calls.filter_map(|call| match call {
        Expr::AggregateFunction(it) if sees_order(it.func.name()) && !it.params.distinct => {
            Some(&mut it.params.order_by)
        }
        Expr::WindowFunction(it) if sees_order(it.fun.name()) => Some(&mut it.params.order_by),
        _ => None,
    });
    let unordered: Vec<_> = unordered.filter(|keys| keys.is_empty()).collect();
    if unordered.is_empty() {
        return Ok(rows);
    }
    let (rows, order) = rows.with_order()?;
    unordered
        .into_iter()
        .for_each(|keys| keys.clone_from(&order));
    Ok(rows)
}

fn ranked(plan: &LogicalPlan, rank: &Column) -> Result<Option<LogicalPlan>> {
    let input = match plan {
        LogicalPlan::Sort(sort) => {
            let columns = plan.schema().columns().into_iter().map(Expr::Column);
            let all = columns.chain([sort_key(&sort.expr, plan.schema())?.expr.alias(&rank.id)]);
            return Ok(Some(
                LogicalPlanBuilder::new(plan.clone())
                    .project(all)?
                    .build()?,
            ));
        }
        LogicalPlan::Projection(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Window(_) => ranked(plan.inputs()[0], rank)?,
        _ => None,
    };
    let passed_on = matches!(plan, LogicalPlan::Projection(_)).then(|| rank.expr());
    let exprs = plan.expressions().into_iter().chain(passed_on);
    Ok(input
        .map(|input| plan.with_new_exprs(exprs.collect(), vec![input]))
        .transpose()?)
}

/// Bytes that compare as `keys` do. Unlike a row's number they depend on no other row, so a view can stay incremental.
fn sort_key(keys: &[SortExpr], schema: &DFSchema) -> Result<Value> {
    let values: Vec<_> = keys
        .iter()
        .map(|key| {
            key.expr
                .get_type(schema)
                .map(|ty| Value::new(key.expr.clone(), ty))
        })
        .try_collect()?;
    let options = keys
        .iter()
        .map(|key| SortOptions {
            descending: !key.asc,
            nulls_first: key.nulls_first,
        })
        .collect_vec();
    let name = format!("sort_key {}", options.iter().join(" "));
    Ok(Value::kernel_with(
        name,
        options,
        values,
        DataType::Binary,
        |options, columns| {
            let fields = columns
                .iter()
                .zip(options)
                .map(|(it, order)| SortField::new_with_options(it.data_type().clone(), *order));
            Ok(Arc::new(
                RowConverter::new(fields.collect())?
                    .convert_columns(columns)?
                    .try_into_binary()?,
            ))
        },
    ))
}
