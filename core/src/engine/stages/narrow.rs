//! Takes the keys of one side of a join down to the scans of the other.
//!
//! The keys follow a column only through steps that pass it on unchanged, and in which the rows of
//! one key have no effect on those of another. So no expression meets a row that it would not have
//! met, and only rows without a partner are lost.

use std::sync::Arc;

use datafusion::common::{DFSchema, JoinType};
use datafusion::logical_expr::{
    Cast, Expr, ExprSchemable, Filter, Join, LogicalPlan, TableScan, Window,
};
use lakeloom_sql::types;

use super::key_filter::{KeyFilter, Keys};
use super::size::{Estimator, LARGE_ROWS};

/// A filter that more of the rows pass costs more than it saves.
pub(super) const MAX_SHARE: f64 = 0.6;

pub(super) struct Narrowing<'a> {
    pub keys: Arc<Keys>,
    pub estimator: &'a Estimator,
}

impl Narrowing<'_> {
    /// Lets `plan` drop the rows in which `expr` is none of the keys, where that pays.
    pub(super) fn follow(&self, expr: &Expr, plan: &mut LogicalPlan) {
        match expr {
            Expr::Alias(alias) => self.follow(&alias.expr, plan),
            Expr::Cast(cast) if widens_an_integer(cast, plan.schema()) => {
                self.follow(&cast.expr, plan);
            }
            Expr::Column(column) => {
                if let Some(index) = plan.schema().maybe_index_of_column(column) {
                    self.apply(plan, index);
                }
            }
            _ => {}
        }
    }

    /// Does the same for the column at `index`.
    fn apply(&self, plan: &mut LogicalPlan, index: usize) {
        match plan {
            LogicalPlan::TableScan(scan) => {
                if let Some(test) = self.test_for(scan, index) {
                    let scan = Arc::new(std::mem::take(plan));
                    *plan = LogicalPlan::Filter(Filter::new(test, scan));
                }
            }
            LogicalPlan::Filter(filter) => match Arc::make_mut(&mut filter.input) {
                LogicalPlan::TableScan(scan) => {
                    if let Some(test) = self.test_for(scan, index) {
                        filter.predicate = test.and(std::mem::take(&mut filter.predicate));
                    }
                }
                input => self.apply(input, index),
            },
            LogicalPlan::Projection(list) => {
                self.follow(&list.expr[index], Arc::make_mut(&mut list.input));
            }
            LogicalPlan::Aggregate(groups) => {
                if let Some(key) = groups.group_expr.get(index) {
                    self.follow(key, Arc::make_mut(&mut groups.input));
                }
            }
            LogicalPlan::Window(window) if is_partition_key(window, index) => {
                self.apply(Arc::make_mut(&mut window.input), index);
            }
            LogicalPlan::Sort(sort) if sort.fetch.is_none() => {
                self.apply(Arc::make_mut(&mut sort.input), index);
            }
            LogicalPlan::Union(union) => {
                for input in &mut union.inputs {
                    self.apply(Arc::make_mut(input), index);
                }
            }
            LogicalPlan::Join(join) => self.enter_join(join, index),
            _ => {}
        }
    }

    /// Goes on into the side that has the column, unless NULLs would take the place of its rows.
    fn enter_join(&self, join: &mut Join, index: usize) {
        use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right};
        let left_width = join.left.schema().fields().len();
        match (join.join_type, index.checked_sub(left_width)) {
            (Inner | Left | LeftSemi | LeftAnti, None) => {
                self.apply(Arc::make_mut(&mut join.left), index);
            }
            (Inner | Right, Some(index)) => self.apply(Arc::make_mut(&mut join.right), index),
            _ => {}
        }
    }

    /// The condition for the rows of a scan, if it pays. The scan gets it too, to skip files by.
    fn test_for(&self, scan: &mut TableScan, index: usize) -> Option<Expr> {
        let size = self.estimator.of_scan(scan)?;
        let share = self.keys.share_of(&size.columns[index]);
        if size.rows < LARGE_ROWS as f64 || share > MAX_SHARE || scan.fetch.is_some() {
            return None;
        }
        let column = Expr::from(scan.projected_schema.qualified_field(index));
        let column = column.cast_to(&self.keys.ty, &scan.projected_schema).ok()?;
        let test = KeyFilter::condition(&self.keys, column, share);
        scan.filters.push(test.clone());
        Some(test)
    }
}

fn widens_an_integer(cast: &Cast, schema: &DFSchema) -> bool {
    let to = cast.field.data_type();
    let widens = |from| to.is_integer() && types::widens(&from, to);
    cast.expr.get_type(schema).is_ok_and(widens)
}

/// Whether each function of a window is partitioned by the column at `index`.
fn is_partition_key(window: &Window, index: usize) -> bool {
    let column = Expr::from(window.schema.qualified_field(index));
    let is_partitioned = |call: &Expr| match call.clone().unalias() {
        Expr::WindowFunction(call) => call.params.partition_by.contains(&column),
        _ => false,
    };
    window.window_expr.iter().all(is_partitioned)
}
