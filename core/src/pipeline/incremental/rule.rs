//! Chooses for each step of a plan the rule by which a change passes through it.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr, LogicalPlan, Sort, TableScan, Window, WindowFrameUnits};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::is_scan_of;

use super::kept::{KeptLayout, Upkeep};
use super::{Obstacle, aggregate};
use crate::bind::{Check, Reads};

/// How the change of a step `f` follows from those of its inputs `A` and `B`.
pub(super) enum ChangeRule {
    /// A table as it stands, by name. Its log tells the change.
    Table(String),
    /// Rows that do not change, unless the whole view is computed anew: `Δf = 0`.
    Fixed,
    /// Expectations, which act as a filter. The input has each one's verdict after its columns.
    Check(Arc<Check>),
    /// A step that treats each row by itself, as filters and projections do: `Δf(A) = f(ΔA)`.
    Rowwise,
    /// UNION ALL: `Δ(A + B) = ΔA + ΔB`.
    Union,
    /// A join of any kind. For an inner one, `Δ(A ⋈ B) = ΔA ⋈ B' + A ⋈ ΔB`.
    Join,
    /// A step that computes rows with the same keys together, and always with the same result:
    /// `Δf(A) = f(A'[K]) − f(A[K])`, where `K = keys(ΔA)`.
    Keyed(Vec<Expr>),
    /// A keyed step whose result `f(A)` is stored: to add to it, or because ties and rounding could
    /// give another next time.
    Kept(Box<KeptLayout>),
}

impl ChangeRule {
    pub(super) fn of(step: &LogicalPlan, reads: &Reads) -> Result<Self, Obstacle> {
        use LogicalPlan as Plan;
        match step {
            Plan::TableScan(scan) => Ok(Self::of_scan(scan, reads)),
            Plan::EmptyRelation(_) | Plan::Values(_) => Ok(Self::Fixed),
            Plan::Limit(_) | Plan::Sort(Sort { fetch: Some(_), .. }) => {
                Err("LIMIT and OFFSET depend on all rows".into())
            }
            Plan::Projection(_)
            | Plan::Filter(_)
            | Plan::Unnest(_)
            | Plan::SubqueryAlias(_)
            | Plan::Sort(_) => Ok(Self::Rowwise),
            Plan::RecursiveQuery(_) => Err("a recursive query depends on all rows".into()),
            Plan::Union(_) => Ok(Self::Union),
            Plan::Join(_) => Ok(Self::Join),
            // The optimizer writes DISTINCT as a GROUP BY without aggregates.
            Plan::Aggregate(groups) if groups.aggr_expr.is_empty() => {
                Ok(Self::Keyed(aggregate::common_keys(groups)))
            }
            Plan::Aggregate(groups) => Self::kept(aggregate::layout(groups)),
            Plan::Window(window) => Self::of_window(step, window),
            other => {
                let shown = other.display();
                Err(format!(
                    "it has a step without an incremental rule ({shown})"
                ))
            }
        }
    }

    fn of_scan(scan: &TableScan, reads: &Reads) -> Self {
        for table in &reads.tables {
            if is_scan_of(scan, &table.rows) {
                return Self::Table(table.name.clone());
            }
        }
        for check in &reads.checks {
            if is_scan_of(scan, &check.passed) {
                return Self::Check(check.clone());
            }
        }
        Self::Fixed
    }

    /// The rule of a window, whose keys are those that all its calls partition by.
    fn of_window(step: &LogicalPlan, window: &Window) -> Result<Self, Obstacle> {
        let mut calls = Vec::new();
        for expr in &window.window_expr {
            if let Expr::WindowFunction(call) = expr.clone().unalias() {
                calls.push(call);
            }
        }
        let mut keys = match calls.first() {
            Some(call) => call.params.partition_by.clone(),
            None => Vec::new(),
        };
        for call in &calls {
            keys.retain(|key| call.params.partition_by.contains(key));
        }
        if keys.is_empty() {
            return Err("a window without PARTITION BY depends on all rows".into());
        }
        let input_width = window.input.schema().fields().len();
        let mut results = calls.iter().zip(&window.schema.fields()[input_width..]);
        if results.all(|(call, result)| is_deterministic(call, result.data_type())) {
            return Ok(Self::Keyed(keys));
        }
        Self::kept(KeptLayout::new(
            step.clone(),
            keys.clone(),
            keys,
            Upkeep::Recompute,
        ))
    }

    fn kept(layout: Result<KeptLayout>) -> Result<Self, Obstacle> {
        match layout {
            Ok(layout) => Ok(Self::Kept(Box::new(layout))),
            Err(error) => Err(error.message),
        }
    }
}

/// Whether a window function gives the same values in whatever order tied rows come.
fn is_deterministic(call: &WindowFunction, result: &DataType) -> bool {
    let frame = &call.params.window_frame;
    let is_whole_partition = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded();
    let ignores_ties = frame.units != WindowFrameUnits::Rows || is_whole_partition;
    match call.fun.name() {
        "rank" | "dense_rank" | "percent_rank" | "cume_dist" => true,
        "count" | "sum" | "min" | "max" => ignores_ties && !result.is_floating(),
        _ => false,
    }
}
