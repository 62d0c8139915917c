//! Whether a view's rows differ from its query's only because doubles were added in another order.
//!
//! That changes a sum's last digits. But a later `round` or CAST can make a whole step of those, so the query is also
//! computed with each sum a little smaller, and a little larger.

use std::collections::HashMap;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::nested;
use lakeloom_sql::plan::scan::is_scan_of;

use crate::bind::Reads;

/// Doubles that are added in another order differ by less than this share.
pub(crate) const TOLERANCE: f64 = 1e-9;

/// A row's doubles, under the bytes of its other values.
type Split = (Vec<u8>, Vec<Option<f64>>);

fn split(batch: &RecordBatch) -> Result<Vec<Split>> {
    let (floats, exact): (Vec<ArrayRef>, Vec<_>) = batch
        .columns()
        .iter()
        .cloned()
        .partition(|column| column.data_type().is_floating());
    let floats: Vec<_> = floats
        .iter()
        .map(|column| cast(column, &DataType::Float64))
        .try_collect()?;
    let keys = nested::comparable(&exact)?;
    let of_row = |row: usize| {
        let value = |column: &ArrayRef| {
            column
                .is_valid(row)
                .then(|| column.as_primitive::<Float64Type>().value(row))
        };
        let key = if exact.is_empty() {
            Vec::new()
        } else {
            keys.row(row).data().to_vec()
        };
        (key, floats.iter().map(value).collect())
    };
    Ok((0..batch.num_rows()).map(of_row).collect())
}

fn is_close(a: Option<f64>, b: Option<f64>) -> bool {
    match a.zip(b) {
        Some((a, b)) => {
            a == b
                || (a.is_nan() && b.is_nan())
                || (a - b).abs() <= 2.0 * TOLERANCE * a.abs().min(b.abs())
        }
        None => a == b,
    }
}

/// Some doubles of a row, each with its position.
type Doubles = Vec<(usize, Option<f64>)>;

/// Stored rows that the query does not give, each with those of its doubles that no run of it has come close to.
pub(super) struct Unexplained(HashMap<Vec<u8>, Vec<Doubles>>);

impl Unexplained {
    /// Without the `stored` rows that pair up with `computed` ones, and differ only in their last digits.
    pub(super) fn new(stored: &RecordBatch, computed: &RecordBatch) -> Result<Self> {
        let in_order = |a: &Vec<Option<f64>>, b: &Vec<Option<f64>>| {
            a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal)
        };
        let mut partners = split(computed)?.into_iter().into_group_map();
        let mut left = HashMap::<_, Vec<_>>::new();
        for (key, rows) in split(stored)?.into_iter().into_group_map() {
            let mut partners = partners
                .remove(&key)
                .unwrap_or_default()
                .into_iter()
                .sorted_by(in_order);
            for row in rows.into_iter().sorted_by(in_order) {
                let partner = partners.next();
                if !partner
                    .is_some_and(|partner| row.iter().zip(partner).all(|(a, b)| is_close(*a, b)))
                {
                    left.entry(key.clone())
                        .or_default()
                        .push(row.into_iter().enumerate().collect());
                }
            }
        }
        Ok(Self(left))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes rows of a nudged query. One sum of a row may have been rounded up and another down, so each counts by itself.
    pub(crate) fn explain(&mut self, batch: &RecordBatch) -> Result<()> {
        for (key, values) in split(batch)? {
            let Some(rows) = self.0.get_mut(&key) else {
                continue;
            };
            for row in rows.iter_mut() {
                row.retain(|(index, value)| !is_close(*value, values[*index]));
            }
            rows.retain(|row| !row.is_empty());
            if rows.is_empty() {
                self.0.remove(&key);
            }
        }
        Ok(())
    }
}

/// The plan with each sum of doubles multiplied by `factor`. None if it has no such sum.
pub(crate) fn nudged(
    plan: &LogicalPlan,
    reads: &Reads,
    factor: f64,
) -> Result<Option<LogicalPlan>> {
    let rewrite = |step: LogicalPlan| -> datafusion::error::Result<_> {
        let check = match &step {
            LogicalPlan::TableScan(scan) => reads
                .checks
                .iter()
                .find(|check| is_scan_of(scan, &check.passed)),
            _ => None,
        };
        if let Some(check) = check {
            let Some(verdicts) = nudged(&check.verdicts, reads, factor)? else {
                return Ok(Transformed::no(step));
            };
            return Ok(Transformed::yes(check.counted(verdicts)?));
        }
        let calls = match &step {
            LogicalPlan::Aggregate(aggregate) => &aggregate.aggr_expr[..],
            LogicalPlan::Window(window) => &window.window_expr,
            _ => &[],
        };
        let mut columns = step
            .schema()
            .columns()
            .into_iter()
            .map(Expr::Column)
            .collect_vec();
        let results = step
            .schema()
            .fields()
            .iter()
            .zip(&mut columns)
            .rev()
            .zip(calls.iter().rev());
        let mut has_sums = false;
        for ((field, column), _) in
            results.filter(|((field, _), call)| field.data_type().is_floating() && adds(call))
        {
            *column = (column.clone() * lit(factor)).alias(field.name());
            has_sums = true;
        }
        if !has_sums {
            return Ok(Transformed::no(step));
        }
        Ok(Transformed::yes(
            LogicalPlanBuilder::new(step).project(columns)?.build()?,
        ))
    };
    let rewritten = plan.clone().transform_up_with_subqueries(rewrite)?;
    Ok(rewritten.transformed.then_some(rewritten.data))
}

/// Whether an aggregate or window function computes its value, and does not pick one of its rows'.
fn adds(call: &Expr) -> bool {
    let picks = [
        "first_value",
        "last_value",
        "nth_value",
        "lag",
        "lead",
        "min",
        "max",
        "percent_rank",
        "cume_dist",
    ];
    match call.clone().unalias() {
        Expr::AggregateFunction(call) => !picks.contains(&call.func.name()),
        Expr::WindowFunction(call) => !picks.contains(&call.fun.name()),
        _ => false,
    }
}
