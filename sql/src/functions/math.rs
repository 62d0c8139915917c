//! Functions of numbers.
//!
//! `libm` descends from the library that Java specifies, and gives the same digits in a browser.

use std::f64::consts::{E, LN_2, PI};

use datafusion::arrow::datatypes::DataType::{Boolean, Float32, Float64, Int32, Int64, Null};
use datafusion::functions::math;
use datafusion_spark::function::math as spark;

use super::operators::{self, arithmetic};
use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::kernels::number::one_nan;
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("abs", 1..=1, abs),
        scalar("sign signum", 1..=1, sign),
        scalar("negative", 1..=1, |args| operators::negate(args.value(0), args.dialect)),
        scalar("positive", 1..=1, operators::positive),
        scalar("mod try_mod", 2..=2, |args| arithmetic(args, BinaryOp::Remainder)),
        scalar("pmod", 2..=2, positive_remainder),
        scalar("div", 2..=2, |args| arithmetic(args, BinaryOp::IntegerDivide)),
        scalar("try_add", 2..=2, |args| arithmetic(args, BinaryOp::Add)),
        scalar("try_subtract", 2..=2, |args| arithmetic(args, BinaryOp::Subtract)),
        scalar("try_multiply", 2..=2, |args| arithmetic(args, BinaryOp::Multiply)),
        scalar("try_divide", 2..=2, |args| arithmetic(args, BinaryOp::Divide)),

        scalar("sqrt", 1..=1, |args| unary(args, f64::sqrt)),
        scalar("cbrt", 1..=1, |args| unary(args, libm::cbrt)),
        scalar("exp", 1..=1, |args| unary(args, libm::exp)),
        scalar("expm1", 1..=1, |args| unary(args, libm::expm1)),
        scalar("pow power", 2..=2, power),
        scalar("ln", 1..=1, |args| logarithm(args, libm::log)),
        scalar("log10", 1..=1, |args| logarithm(args, libm::log10)),
        scalar("log2", 1..=1, |args| logarithm(args, |x| libm::log(x) / LN_2)),
        scalar("log1p", 1..=1, log1p),
        scalar("log", 1..=2, log),

        scalar("sin", 1..=1, |args| unary(args, libm::sin)),
        scalar("cos", 1..=1, |args| unary(args, libm::cos)),
        scalar("tan", 1..=1, |args| unary(args, libm::tan)),
        scalar("cot", 1..=1, |args| unary(args, |x| 1.0 / libm::tan(x))),
        scalar("sec", 1..=1, |args| unary(args, |x| 1.0 / libm::cos(x))),
        scalar("csc", 1..=1, |args| unary(args, |x| 1.0 / libm::sin(x))),
        scalar("asin", 1..=1, |args| unary(args, libm::asin)),
        scalar("acos", 1..=1, |args| unary(args, libm::acos)),
        scalar("atan", 1..=1, |args| unary(args, libm::atan)),
        scalar("atan2", 2..=2, atan2),
        scalar("sinh", 1..=1, |args| unary(args, libm::sinh)),
        scalar("cosh", 1..=1, |args| unary(args, libm::cosh)),
        scalar("tanh", 1..=1, |args| unary(args, libm::tanh)),
        scalar("asinh", 1..=1, |args| unary(args, libm::asinh)),
        scalar("acosh", 1..=1, |args| unary(args, libm::acosh)),
        scalar("atanh", 1..=1, |args| unary(args, |x| 0.5 * (libm::log1p(x) - libm::log1p(-x)))),
        scalar("hypot", 2..=2, hypot),
        scalar("degrees", 1..=1, |args| unary(args, f64::to_degrees)),
        scalar("radians", 1..=1, |args| unary(args, f64::to_radians)),

        scalar("rint", 1..=1, |args| unary(args, f64::round_ties_even)),
        scalar("width_bucket", 4..=4, width_bucket),
        scalar("isnan", 1..=1, is_nan),
        scalar("nanvl", 2..=2, replace_nan),
        scalar("factorial", 1..=1, |args| args.library(spark::factorial(), &[Int32], Int64)),
        scalar("pi", 0..=0, |_| Ok(Value::literal(PI))),
        scalar("e", 0..=0, |_| Ok(Value::literal(E))),
    ]
}

fn abs(args: Args) -> Result<Value> {
    let ty = args.ty(0);
    if types::is_interval(ty) {
        // An interval that overflows is an error in any mode.
        let strict = args.dialect.with_ansi();
        return args.value(0).map_count(ty, |count| absolute(count, strict));
    }
    absolute(args.number(0)?, args.dialect)
}

/// A number without its sign. In ANSI mode a whole number is negated, which fails on overflow.
fn absolute(value: Value, dialect: Dialect) -> Result<Value> {
    if !value.ty.is_integer() || !dialect.ansi {
        return Ok(Value::library(spark::abs(), [value.clone()], value.ty));
    }
    let zero = Value::literal(0i8);
    let is_negative = operators::binary(value.clone(), BinaryOp::Less, zero, dialect)?;
    let negated = operators::negate(value.clone(), dialect)?;
    Ok(Value::case([(is_negative.expr, negated)], value))
}

fn sign(args: Args) -> Result<Value> {
    let args = args.with([count_if_interval(args.value(0))]);
    unary(args, |x| if x == 0.0 { x } else { x.signum() })
}

/// An interval's count of months or microseconds, and any other value as it is.
fn count_if_interval(value: Value) -> Value {
    if types::is_interval(&value.ty) {
        value.count()
    } else {
        value
    }
}

fn positive_remainder(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let with_divisor = |value, op| operators::binary(value, op, args.value(1), dialect);
    let plain = with_divisor(args.value(0), BinaryOp::Remainder)?;
    let is_negative = operators::binary(plain.clone(), BinaryOp::Less, Value::literal(0), dialect)?;
    let raised = with_divisor(plain.clone(), BinaryOp::Add)?;
    let positive = with_divisor(raised, BinaryOp::Remainder)?.cast(&plain.ty, dialect);
    Ok(Value::case([(is_negative.expr, positive)], plain))
}

/// A function from one double to another.
fn unary(args: Args, function: fn(f64) -> f64) -> Result<Value> {
    rowwise!(args, [function] fn(x: Double) -> Double { Some(one_nan(function(x))) })
}

fn power(args: Args) -> Result<Value> {
    rowwise!(args, fn(base: Double, exponent: Double) -> Double {
        // Unlike C, Java has no value for 1 to a power that is not finite.
        if base.abs() == 1.0 && !exponent.is_finite() {
            return Some(f64::NAN);
        }
        Some(one_nan(libm::pow(base, exponent)))
    })
}

/// A logarithm to a fixed base, which is NULL for zero and below.
fn logarithm(args: Args, function: fn(f64) -> f64) -> Result<Value> {
    rowwise!(args, [function] fn(x: Double) -> Double {
        if x > 0.0 || x.is_nan() { Some(function(x)) } else { None }
    })
}

fn log1p(args: Args) -> Result<Value> {
    rowwise!(args, fn(x: Double) -> Double {
        if x <= -1.0 { None } else { Some(libm::log1p(x)) }
    })
}

fn log(args: Args) -> Result<Value> {
    if args.count() == 1 {
        return logarithm(args, libm::log);
    }
    rowwise!(args, fn(base: Double, x: Double) -> Double {
        if base <= 0.0 || x <= 0.0 { None } else { Some(one_nan(libm::log(x) / libm::log(base))) }
    })
}

fn atan2(args: Args) -> Result<Value> {
    // Adding zero turns -0.0 into 0.0.
    rowwise!(args, fn(y: Double, x: Double) -> Double { Some(libm::atan2(y + 0.0, x + 0.0)) })
}

fn hypot(args: Args) -> Result<Value> {
    rowwise!(args, fn(x: Double, y: Double) -> Double { Some(libm::hypot(x, y)) })
}

/// The number of the bucket that holds a value. Those before `first` are in bucket 0, and those
/// beyond `last` in one after the last bucket.
fn width_bucket(args: Args) -> Result<Value> {
    let args = args.with(args.values.iter().cloned().map(count_if_interval));
    rowwise!(args, fn(x: Double, first: Double, last: Double, buckets: Long) -> Long {
        let has_range = first != last && first.is_finite() && last.is_finite();
        if !has_range || !(1..i64::MAX).contains(&buckets) || x.is_nan() {
            return None;
        }
        let buckets = buckets as f64;
        let index = (buckets * (x - first) / (last - first)).floor().clamp(-1.0, buckets);
        Some((index as i64).saturating_add(1))
    })
}

fn is_nan(args: Args) -> Result<Value> {
    let is_nan = args.library(math::isnan(), &[Float64], Boolean)?;
    Ok(Value::boolean(operators::holds(is_nan.expr)))
}

/// The first argument, or the second where the first is NaN.
fn replace_nan(args: Args) -> Result<Value> {
    let fits_float = |value: &Value| matches!(value.ty, Float32 | Null);
    let ty = if args.values.iter().all(fits_float) {
        Float32
    } else {
        Float64
    };
    let first = args.with([args.value(0)]);
    let is_nan = first.library(math::isnan(), &[Float64], Boolean)?;
    let replacement = args.get(1, &ty)?;
    Ok(Value::case([(is_nan.expr, replacement)], args.get(0, &ty)?))
}
