//! Aggregates that pick a value of the group: the least, the greatest, the first or the last.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_aggregate::first_last::{first_value_udaf, last_value_udaf};
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::AggregateUDF;

use super::collect::collect;
use super::{Aggregator, add_keeping_type};
use crate::diagnostic::Result;
use crate::functions::{Args, Function, aggregate, arrays, rowwise, structs};
use crate::kernels::number;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("min", 1..=1, |args, agg| extreme(min_udaf(), args, agg)),
        aggregate("max", 1..=1, |args, agg| extreme(max_udaf(), args, agg)),
        aggregate("min_by", 2..=3, |args, agg| value_at_extreme(min_udaf(), args, agg)),
        aggregate("max_by", 2..=3, |args, agg| value_at_extreme(max_udaf(), args, agg)),
        aggregate("first first_value", 1..=2, |args, agg| at_end(first_value_udaf(), args, agg)),
        aggregate("any_value", 1..=2, |args, agg| at_end(first_value_udaf(), args, agg)),
        aggregate("last last_value", 1..=2, |args, agg| at_end(last_value_udaf(), args, agg)),
    ]
}

/// `min` or `max`.
fn extreme(
    function: Arc<AggregateUDF>,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    if args.ty(0).is_nested() {
        let by_itself = args.with([args.orderable(0)?, args.value(0)]);
        return value_at_extreme(function, by_itself, aggregator);
    }
    if !args.ty(0).is_floating() {
        return add_keeping_type(function, args.orderable(0)?, aggregator);
    }
    // DataFusion mishandles NaN and the infinities, so it is given integers.
    let key = rowwise!(args.call("as_key", [args.value(0)]), fn(x: Double) -> Long {
        Some(flip_if_negative(number::one_nan(x).to_bits() as i64))
    })?;
    let extreme_key = add_keeping_type(function, key, aggregator)?;
    let extreme = rowwise!(args.call("of_key", [extreme_key]), fn(key: Long) -> Double {
        Some(f64::from_bits(flip_if_negative(key) as u64))
    })?;
    Ok(extreme.cast(args.ty(0), args.dialect))
}

/// Flips all bits of a negative double but its sign, after which doubles sort as integers do.
fn flip_if_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// `min_by` or `max_by`. With a third argument, it gives the values at that many extremes.
fn value_at_extreme(
    function: Arc<AggregateUDF>,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    let mut order = args.orderable(1)?;
    if order.ty.is_nested() {
        // DataFusion's `min` and `max` pass over a NULL inside a struct, which Spark puts first.
        order = order.key();
    }
    let value = args.orderable(0)?;
    let needs_sorting = has_nested_items(&value.ty);
    let pair = structs::make(vec![("order".into(), order), ("value".into(), value)]);
    let pair = pair.null_if(args.value(1).is_null());
    if args.count() == 2 && !needs_sorting {
        let picked = add_keeping_type(function, pair, aggregator)?;
        return structs::member(picked, "value", args.dialect);
    }
    let pairs = collect(pair, aggregator)?;
    let ascending = Value::literal(args.name.starts_with("min"));
    let sorted = arrays::sort_array(args.call("sort_array", [pairs, ascending]))?;
    let picked = if args.count() == 2 {
        arrays::element(args.call("get", [sorted, Value::literal(0)]))?
    } else {
        arrays::slice(args.call("slice", [sorted, Value::literal(1), args.value(2)]))?
    };
    structs::member(picked, "value", args.dialect)
}

/// Whether a type has an array of arrays or of structs, which DataFusion's `min` cannot compare.
fn has_nested_items(ty: &DataType) -> bool {
    match ty {
        DataType::List(item) => item.data_type().is_nested(),
        DataType::Struct(fields) => fields
            .iter()
            .any(|field| has_nested_items(field.data_type())),
        _ => false,
    }
}

/// `first` or `last`. A second argument says whether to ignore NULLs.
fn at_end(
    function: Arc<AggregateUDF>,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    if args.count() == 2 && args.constant_text(1)? == "true" {
        aggregator.ignore_nulls();
    }
    add_keeping_type(function, args.value(0), aggregator)
}
