//! Functions that exist only over a window.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType::{Boolean, Float64, Int32, Null};
use datafusion::functions_window::cume_dist::cume_dist_udwf;
use datafusion::functions_window::lead_lag::{lag_udwf, lead_udwf};
use datafusion::functions_window::nth_value::nth_value_udwf;
use datafusion::functions_window::ntile::ntile_udwf;
use datafusion::functions_window::rank::{dense_rank_udwf, percent_rank_udwf, rank_udwf};
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::WindowUDF;
use datafusion::scalar::ScalarValue;

use super::{Aggregator, Args, Function, MANY, window};
use crate::diagnostic::{Result, bail};
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        window("row_number", 0..=0, |_, agg| whole_rank(row_number_udwf(), agg)),
        window("rank", 0..=MANY, |_, agg| whole_rank(rank_udwf(), agg)),
        window("dense_rank", 0..=MANY, |_, agg| whole_rank(dense_rank_udwf(), agg)),
        window("percent_rank", 0..=MANY, |_, agg| relative_rank(percent_rank_udwf(), agg)),
        window("cume_dist", 0..=0, |_, agg| relative_rank(cume_dist_udwf(), agg)),
        window("ntile", 0..=1, ntile),
        window("nth_value", 2..=2, nth_value),
        window("lag", 1..=3, |args, agg| at_offset(lag_udwf(), args, agg)),
        window("lead", 1..=3, |args, agg| at_offset(lead_udwf(), args, agg)),
    ]
}

/// A row's place in its window, counted from 1.
fn whole_rank(function: Arc<WindowUDF>, aggregator: &mut dyn Aggregator) -> Result<Value> {
    Ok(aggregator.add_window(function, vec![], Int32))
}

/// A row's place in its window, as a fraction.
fn relative_rank(function: Arc<WindowUDF>, aggregator: &mut dyn Aggregator) -> Result<Value> {
    Ok(aggregator.add_window(function, vec![], Float64))
}

fn ntile(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let buckets = positive_constant(&args.or(0, 1), 0)?;
    Ok(aggregator.add_window(ntile_udwf(), vec![buckets], Int32))
}

fn nth_value(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let values = vec![args.value(0), positive_constant(&args, 1)?];
    Ok(aggregator.add_window(nth_value_udwf(), values, args.ty(0).clone()))
}

fn positive_constant(args: &Args, index: usize) -> Result<Value> {
    match args.constant_integer(index)? {
        number @ 1.. => Ok(Value::literal(number)),
        _ => bail!(Invalid, "`{}` counts from 1", args.name),
    }
}

/// `lag` or `lead`: the value in another row, or a default where there is no such row.
fn at_offset(
    function: Arc<WindowUDF>,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    let args = args.or(1, 1).or(2, ScalarValue::Null);
    let ty = match args.ty(0) {
        Null => args.ty(2).clone(),
        ty => ty.clone(),
    };
    let value = args.get(0, &ty)?;
    let offset = Value::literal(args.constant_integer(1)?);
    let default = args.get(2, &ty)?;
    if let Ok(constant) = default.constant() {
        let values = vec![value, offset, Value::literal(constant)];
        return Ok(aggregator.add_window(function, values, ty));
    }
    // DataFusion takes only a constant, so a second call tells where there is no row.
    let probe = vec![Value::literal(true), offset.clone()];
    let has_row = aggregator.add_window(function.clone(), probe, Boolean);
    let found = aggregator.add_window(function, vec![value, offset], ty);
    Ok(Value::case([(has_row.is_null(), default)], found))
}
