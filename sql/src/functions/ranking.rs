//! Functions that exist only over a window.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType::{Boolean, Float64, Int32, Null};
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::WindowUDF;
use datafusion::scalar::ScalarValue;

use super::aggregate::Place;
use super::{Args, Body, Function};
use crate::diagnostic::{Result, bail};
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    let window = |names, arity, body| Function {
        names,
        arity,
        body: Body::Window(body),
    };
    vec![
        window("row_number", 0..=0, |_, place| {
            Ok(place.add_window(row_number::row_number_udwf(), vec![], Int32))
        }),
        window("rank", 0..=super::MANY, |_, place| {
            Ok(place.add_window(rank::rank_udwf(), vec![], Int32))
        }),
        window("dense_rank", 0..=super::MANY, |_, place| {
            Ok(place.add_window(rank::dense_rank_udwf(), vec![], Int32))
        }),
        window("percent_rank", 0..=super::MANY, |_, place| {
            Ok(place.add_window(rank::percent_rank_udwf(), vec![], Float64))
        }),
        window("cume_dist", 0..=0, |_, place| {
            Ok(place.add_window(cume_dist::cume_dist_udwf(), vec![], Float64))
        }),
        window("ntile", 0..=1, |args, place| {
            Ok(place.add_window(
                ntile::ntile_udwf(),
                vec![positive(&args.or(0, 1), 0)?],
                Int32,
            ))
        }),
        window("nth_value", 2..=2, |args, place| {
            Ok(place.add_window(
                nth_value::nth_value_udwf(),
                vec![args.value(0), positive(&args, 1)?],
                args.ty(0).clone(),
            ))
        }),
        window("lag", 1..=3, |args, place| {
            shift(lead_lag::lag_udwf(), args, place)
        }),
        window("lead", 1..=3, |args, place| {
            shift(lead_lag::lead_udwf(), args, place)
        }),
    ]
}

fn positive(args: &Args, index: usize) -> Result<Value> {
    match args.constant_integer(index)? {
        number @ 1.. => Ok(Value::literal(number)),
        _ => bail!(Invalid, "`{}` counts from 1", args.name),
    }
}

fn shift(function: Arc<WindowUDF>, args: Args, place: Place) -> Result<Value> {
    let args = args.or(1, 1).or(2, ScalarValue::Null);
    let ty = if *args.ty(0) == Null {
        args.ty(2)
    } else {
        args.ty(0)
    }
    .clone();
    let (value, offset, default) = (
        args.get(0, &ty)?,
        Value::literal(args.constant_integer(1)?),
        args.get(2, &ty)?,
    );
    if let Ok(constant) = default.constant() {
        return Ok(place.add_window(function, vec![value, offset, Value::literal(constant)], ty));
    }
    // DataFusion takes only a constant, so a second call tells where there is no row.
    let has_row = place.add_window(
        function.clone(),
        vec![Value::literal(true), offset.clone()],
        Boolean,
    );
    Ok(Value::case(
        [(has_row.is_null(), default)],
        place.add_window(function, vec![value, offset], ty),
    ))
}
