//! Rounding numbers to a given number of places.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::DataType::{self, Decimal128, Int32, Int64};
use datafusion::arrow::datatypes::Decimal128Type;

use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::Result;
use crate::kernels::decimal::{self, Rounding};
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("round", 1..=2, |args| round(args, Rounding::HalfUp)),
        scalar("bround", 1..=2, |args| round(args, Rounding::HalfEven)),
        scalar("floor", 1..=2, |args| floor_or_ceiling(args, Rounding::Floor)),
        scalar("ceil ceiling", 1..=2, |args| floor_or_ceiling(args, Rounding::Ceiling)),
    ]
}

fn round(args: Args, rounding: Rounding) -> Result<Value> {
    let dialect = args.dialect;
    let args = args.or(1, 0);
    if args.is_null_constant(1) {
        let without_places = round(args.with([args.value(0)]), rounding)?;
        return Ok(Value::null(&without_places.ty));
    }
    let value = args.number(0)?;
    let places = args.constant_integer(1)?.clamp(-400, 400) as i32;
    let ty = value.ty.clone();
    let Some((precision, scale)) = types::digits(&ty) else {
        let args = args.call(&format!("{rounding:?}"), [value, Value::literal(places)]);
        let rounded = rowwise!(args, [rounding] fn(x: Double, places: Int) -> Double {
            Some(decimal::round_double(x, places, rounding))
        })?;
        return Ok(rounded.cast(&ty, dialect));
    };
    if ty.is_integer() {
        let exact = value.cast(&Decimal128(20, 0), dialect);
        let rounded = round_decimal(exact, places, rounding, Decimal128(38, 0));
        return Ok(rounded.cast(&ty, dialect));
    }
    // One more digit before the point, for 9.9 to become 10.
    let whole_digits = (precision - scale + 1).max(1 - places);
    let scale = scale.min(places).max(0);
    let rounded_type = types::decimal(whole_digits + scale, scale);
    Ok(round_decimal(value, places, rounding, rounded_type))
}

fn round_decimal(value: Value, places: i32, rounding: Rounding, ty: DataType) -> Value {
    let name = format!("{rounding:?}_{places}");
    let held = (places, rounding, ty.clone());
    Value::kernel_with(name, held, [value], ty, |held, columns| {
        let (places, rounding, ty) = held;
        let values = columns[0].as_primitive::<Decimal128Type>();
        let from_scale = values.scale().into();
        let (_, to_scale) = types::digits(ty).unwrap_or_default();
        let rounded = values
            .iter()
            .map(|value| decimal::round(value?, from_scale, *places, to_scale, *rounding));
        Ok(decimal::collect(rounded, ty))
    })
}

/// `floor` or `ceil`. The result is a decimal if the argument is one or places are given, and
/// otherwise a bigint.
fn floor_or_ceiling(mut args: Args, rounding: Rounding) -> Result<Value> {
    let dialect = args.dialect;
    let value = args.number(0)?;
    let has_places = args.count() == 2;
    if has_places && (*args.ty(1) != Int32 || args.is_null_constant(1)) {
        return Err(args.mismatch(1, "a number of places of type int"));
    }
    match &value.ty {
        Decimal128(_, 0) if !has_places => Ok(value),
        Decimal128(..) => round(args, rounding),
        ty if has_places => {
            let (precision, scale) = types::digits(ty).unwrap_or((30, 15));
            args.values[0] = value.cast(&types::decimal(precision, scale), dialect);
            round(args, rounding)
        }
        ty if ty.is_integer() => Ok(value.cast(&Int64, dialect)),
        _ => rowwise!(args, [rounding] fn(x: Double) -> Long {
            let whole = if rounding == Rounding::Floor { x.floor() } else { x.ceil() };
            Some(whole as i64)
        }),
    }
}
