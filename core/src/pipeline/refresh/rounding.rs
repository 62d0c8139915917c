//! Tells whether a view's rows differ from its query's only because doubles were added in another
//! order.
//!
//! That changes a sum's last digits. But a later `round` or CAST can make a whole step of those, so
//! the query is also computed with each sum a little smaller, and a little larger.

use std::cmp::Ordering;
use std::collections::HashMap;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use itertools::{Itertools, izip};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::nested;
use lakeloom_sql::plan::scan::is_scan_of;

use crate::bind::Reads;

/// Doubles that are added in another order differ by less than this share.
pub(super) const TOLERANCE: f64 = 1e-9;

/// The bytes of all values of a row that are no doubles, and so must match exactly.
type ExactValues = Vec<u8>;
/// All doubles of a row, in the order of their columns.
type Doubles = Vec<Option<f64>>;
/// Some doubles of a row, each with its position among all of them.
type UnmatchedDoubles = Vec<(usize, Option<f64>)>;

/// Stored rows that the query does not give, each with those of its doubles that no run of the
/// query has come close to.
pub(super) struct Unexplained {
    rows: HashMap<ExactValues, Vec<UnmatchedDoubles>>,
}

impl Unexplained {
    /// The `stored` rows, less those that pair up with `computed` ones and differ only in their
    /// last digits.
    pub(super) fn new(stored: &RecordBatch, computed: &RecordBatch) -> Result<Self> {
        let in_order = |a: &Doubles, b: &Doubles| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        let mut computed = split_rows(computed)?.into_iter().into_group_map();
        let mut rows = HashMap::<_, Vec<_>>::new();
        for (exact, stored_rows) in split_rows(stored)?.into_iter().into_group_map() {
            let partners = computed.remove(&exact).unwrap_or_default();
            let mut partners = partners.into_iter().sorted_by(in_order);
            for row in stored_rows.into_iter().sorted_by(in_order) {
                if let Some(partner) = partners.next()
                    && row.iter().zip(partner).all(|(a, b)| is_close(*a, b))
                {
                    continue;
                }
                let unmatched = row.into_iter().enumerate().collect();
                rows.entry(exact.clone()).or_default().push(unmatched);
            }
        }
        Ok(Self { rows })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Strikes out the doubles that rows of a nudged query come close to. One sum of a row may have
    /// been rounded up and another down, so each counts by itself.
    pub(super) fn explain(&mut self, batch: &RecordBatch) -> Result<()> {
        for (exact, doubles) in split_rows(batch)? {
            let Some(rows) = self.rows.get_mut(&exact) else {
                continue;
            };
            for row in rows.iter_mut() {
                row.retain(|(index, value)| !is_close(*value, doubles[*index]));
            }
            rows.retain(|row| !row.is_empty());
            if rows.is_empty() {
                self.rows.remove(&exact);
            }
        }
        Ok(())
    }
}

/// Parts each row into its exact values and its doubles.
fn split_rows(batch: &RecordBatch) -> Result<Vec<(ExactValues, Doubles)>> {
    let mut double_columns = Vec::new();
    let mut exact_columns = Vec::new();
    for column in batch.columns() {
        if column.data_type().is_floating() {
            double_columns.push(cast(column, &DataType::Float64)?);
        } else {
            exact_columns.push(column.clone());
        }
    }
    let exact_rows = nested::comparable(&exact_columns)?;
    let split = |row: usize| {
        let exact = if exact_columns.is_empty() {
            Vec::new()
        } else {
            exact_rows.row(row).data().to_vec()
        };
        let doubles = double_columns.iter().map(|column| double_at(column, row));
        (exact, doubles.collect())
    };
    Ok((0..batch.num_rows()).map(split).collect())
}

fn double_at(column: &ArrayRef, row: usize) -> Option<f64> {
    let doubles = column.as_primitive::<Float64Type>();
    doubles.is_valid(row).then(|| doubles.value(row))
}

fn is_close(a: Option<f64>, b: Option<f64>) -> bool {
    let (Some(a), Some(b)) = (a, b) else {
        return a == b;
    };
    a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= 2.0 * TOLERANCE * a.abs().min(b.abs())
}

/// The plan with each sum of doubles multiplied by `factor`, if it has any such sum.
pub(super) fn nudged(
    plan: &LogicalPlan,
    reads: &Reads,
    factor: f64,
) -> Result<Option<LogicalPlan>> {
    let nudge = |step: LogicalPlan| {
        // Expectations hide the query below them in a scan.
        if let LogicalPlan::TableScan(scan) = &step
            && let Some(check) = reads
                .checks
                .iter()
                .find(|check| is_scan_of(scan, &check.passed))
            && let Some(verdicts) = nudged(&check.verdicts, reads, factor)?
        {
            return Ok(Transformed::yes(check.counted(verdicts)?));
        }
        nudge_sums(step, factor)
    };
    let rewritten = plan.clone().transform_up_with_subqueries(nudge)?;
    Ok(rewritten.transformed.then_some(rewritten.data))
}

/// Multiplies the sums of doubles that an aggregate or a window gives.
fn nudge_sums(step: LogicalPlan, factor: f64) -> DataFusionResult<Transformed<LogicalPlan>> {
    let calls = match &step {
        LogicalPlan::Aggregate(aggregate) => &aggregate.aggr_expr,
        LogicalPlan::Window(window) => &window.window_expr,
        _ => return Ok(Transformed::no(step)),
    };
    let schema = step.schema();
    let mut values = schema.columns().into_iter().map(Expr::Column).collect_vec();
    // The results of the calls are the step's last columns.
    let fields = schema.fields().iter().rev();
    let mut has_sums = false;
    for (call, field, value) in izip!(calls.iter().rev(), fields, values.iter_mut().rev()) {
        if field.data_type().is_floating() && computes_its_value(call) {
            *value = (value.clone() * lit(factor)).alias(field.name());
            has_sums = true;
        }
    }
    if !has_sums {
        return Ok(Transformed::no(step));
    }
    let nudged = LogicalPlanBuilder::new(step).project(values)?.build()?;
    Ok(Transformed::yes(nudged))
}

/// Whether an aggregate or window function computes its value, and does not pick one of its rows'.
fn computes_its_value(call: &Expr) -> bool {
    const PICKS: [&str; 9] = [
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
        Expr::AggregateFunction(call) => !PICKS.contains(&call.func.name()),
        Expr::WindowFunction(call) => !PICKS.contains(&call.fun.name()),
        _ => false,
    }
}
