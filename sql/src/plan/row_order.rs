//! Keeps an earlier ORDER BY for the steps that depend on it, such as `first` and `collect_list`.
//!
//! DataFusion drops a sort that no step asks for. So the order becomes a column, the *rank*, which
//! those steps then sort by.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, SortExpr};
use itertools::Itertools;

use crate::diagnostic::Result;
use crate::relation::{Column, Relation};
use crate::value::Value;

/// DataFusion's aggregates and window functions whose value depends on the order of the rows.
const ORDER_SENSITIVE: [&str; 4] = ["first_value", "last_value", "array_agg", "row_number"];

impl Relation {
    /// Adds a hidden column that sorts as the rows were sorted, and gives it as a sort key.
    /// Unsorted rows give no key.
    pub(crate) fn with_order(self) -> Result<(Self, Vec<SortExpr>)> {
        let rank = Column::new_hidden("", DataType::Binary);
        let Some(plan) = with_rank(&self.plan, &rank)? else {
            return Ok((self, Vec::new()));
        };
        let key = SortExpr {
            expr: rank.expr(),
            asc: true,
            nulls_first: true,
        };
        let mut columns = self.columns.clone();
        columns.push(rank);
        let ranked = Self { plan, ..self }.keep(&columns)?;
        Ok((ranked, vec![key]))
    }
}

/// Makes those of the aggregates or window functions that see the order of rows, and name none,
/// take that of `rows`.
pub(crate) fn keep_order<'a>(
    rows: Relation,
    calls: impl Iterator<Item = &'a mut Expr>,
) -> Result<Relation> {
    let orders = calls.filter_map(order_seen_by);
    let missing_orders = orders.filter(|keys| keys.is_empty()).collect_vec();
    if missing_orders.is_empty() {
        return Ok(rows);
    }
    let (rows, order) = rows.with_order()?;
    for keys in missing_orders {
        keys.clone_from(&order);
    }
    Ok(rows)
}

/// The ORDER BY of a call whose value depends on it.
fn order_seen_by(call: &mut Expr) -> Option<&mut Vec<SortExpr>> {
    match call {
        Expr::AggregateFunction(aggregate)
            if ORDER_SENSITIVE.contains(&aggregate.func.name()) && !aggregate.params.distinct =>
        {
            Some(&mut aggregate.params.order_by)
        }
        Expr::WindowFunction(window) if ORDER_SENSITIVE.contains(&window.fun.name()) => {
            Some(&mut window.params.order_by)
        }
        _ => None,
    }
}

/// The plan with `rank` computed above its last sort and passed on from there, if that sort's
/// order lasts to its top.
fn with_rank(plan: &LogicalPlan, rank: &Column) -> Result<Option<LogicalPlan>> {
    use LogicalPlan::{Filter, Limit, Projection, Sort, Window};
    match plan {
        Sort(sort) => {
            let key = sort_key(&sort.expr, plan.schema())?.expr.alias(&rank.id);
            let columns = plan.schema().columns().into_iter().map(Expr::Column);
            let ranked = LogicalPlanBuilder::new(plan.clone()).project(columns.chain([key]))?;
            Ok(Some(ranked.build()?))
        }
        Projection(_) | Filter(_) | Limit(_) | Window(_) => {
            let Some(input) = with_rank(plan.inputs()[0], rank)? else {
                return Ok(None);
            };
            let mut exprs = plan.expressions();
            if matches!(plan, Projection(_)) {
                exprs.push(rank.expr());
            }
            Ok(Some(plan.with_new_exprs(exprs, vec![input])?))
        }
        _ => Ok(None),
    }
}

/// Bytes that compare as `keys` do. Unlike a row's number they depend on no other row, so a view
/// can stay incremental.
fn sort_key(keys: &[SortExpr], schema: &DFSchema) -> Result<Value> {
    let mut values = Vec::new();
    let mut orders = Vec::new();
    for key in keys {
        values.push(Value::new(key.expr.clone(), key.expr.get_type(schema)?));
        orders.push(SortOptions {
            descending: !key.asc,
            nulls_first: key.nulls_first,
        });
    }
    let name = format!("sort_key {}", orders.iter().join(" "));
    let key = Value::kernel_with(name, orders, values, DataType::Binary, |orders, columns| {
        encode_rows(columns, orders)
    });
    Ok(key)
}

/// Each row in Arrow's row format, whose bytes compare as the columns do in their `orders`.
fn encode_rows(columns: &[ArrayRef], orders: &[SortOptions]) -> Result<ArrayRef> {
    let fields = columns
        .iter()
        .zip(orders)
        .map(|(column, order)| SortField::new_with_options(column.data_type().clone(), *order));
    let rows = RowConverter::new(fields.collect())?.convert_columns(columns)?;
    Ok(Arc::new(rows.try_into_binary()?))
}
