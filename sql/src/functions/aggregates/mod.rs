//! Aggregates, made of DataFusion's and a step before or after.
//!
//! Where DataFusion has none that gives Spark's answer, the values of each group are collected
//! into an array, and a kernel computes the result from that.

mod collect;
mod percentiles;
mod pick;
mod statistics;
mod totals;

use std::sync::Arc;

pub(super) use collect::collect_distinct;
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{AggregateUDF, WindowUDF};

use super::Function;
use crate::diagnostic::Result;
use crate::value::Value;

/// The place of one call in a query. It computes an aggregate for each group, or over each row's
/// window, with the call's DISTINCT and FILTER.
pub trait Aggregator {
    /// Adds an aggregate of DataFusion's to the plan, and gives its result as a `ty`.
    fn add(&mut self, function: Arc<AggregateUDF>, args: Vec<Value>, ty: DataType)
    -> Result<Value>;

    /// Adds a window function of DataFusion's to the plan, and gives its result as a `ty`.
    fn add_window(&mut self, function: Arc<WindowUDF>, args: Vec<Value>, ty: DataType) -> Value;

    /// Makes the call act as if it had IGNORE NULLS.
    fn ignore_nulls(&mut self);

    /// Whether the call has DISTINCT.
    fn is_distinct(&self) -> bool;

    /// The keys of WITHIN GROUP. It is an error to leave them.
    fn take_order(&mut self) -> Vec<OrderKey>;
}

/// One key of `WITHIN GROUP (ORDER BY ...)`.
pub struct OrderKey {
    pub value: Value,
    pub ascending: bool,
    pub nulls_first: bool,
}

pub(super) fn functions() -> Vec<Function> {
    let tables = [
        collect::functions(),
        percentiles::functions(),
        pick::functions(),
        statistics::functions(),
        totals::functions(),
    ];
    tables.concat()
}

/// Adds an aggregate whose result has the type of its one argument.
fn add_keeping_type(
    function: Arc<AggregateUDF>,
    value: Value,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    aggregator.add(function, vec![value.clone()], value.ty)
}
