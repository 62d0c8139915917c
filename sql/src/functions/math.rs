//! Functions of numbers. `libm` descends from the library that Java specifies, and gives the same digits in a browser.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::Decimal128Type;
use datafusion::functions::math;
use datafusion_spark::function::math as spark;

use super::{Args, Function, operators, rowwise, scalar};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::kernels::decimal::{self, Rounding};
use crate::kernels::number::one_nan;
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("abs", 1..=1, |args| match args.ty(0) {
            ty if types::is_interval(ty) => args
                .value(0)
                .map_count(ty, |count| absolute(count, args.dialect.with_ansi())),
            _ => absolute(args.number(0)?, args.dialect),
        }),
        scalar("negative", 1..=1, |args| {
            operators::negate(args.value(0), args.dialect)
        }),
        scalar("positive", 1..=1, operators::positive),
        scalar("mod try_mod", 2..=2, |args| {
            operators::arithmetic(args, BinaryOp::Remainder)
        }),
        scalar("div", 2..=2, |args| {
            operators::arithmetic(args, BinaryOp::IntegerDivide)
        }),
        scalar("try_add", 2..=2, |args| {
            operators::arithmetic(args, BinaryOp::Add)
        }),
        scalar("try_subtract", 2..=2, |args| {
            operators::arithmetic(args, BinaryOp::Subtract)
        }),
        scalar("try_multiply", 2..=2, |args| {
            operators::arithmetic(args, BinaryOp::Multiply)
        }),
        scalar("try_divide", 2..=2, |args| {
            operators::arithmetic(args, BinaryOp::Divide)
        }),
        scalar("pmod", 2..=2, positive_remainder),
        scalar("round", 1..=2, |args| round(args, Rounding::HalfUp)),
        scalar("bround", 1..=2, |args| round(args, Rounding::HalfEven)),
        scalar("floor", 1..=2, |args| round_to_whole(args, Rounding::Floor)),
        scalar("ceil ceiling", 1..=2, |args| {
            round_to_whole(args, Rounding::Ceiling)
        }),
        scalar("sqrt", 1..=1, |args| unary(args, f64::sqrt)),
        scalar("cbrt", 1..=1, |args| unary(args, libm::cbrt)),
        scalar("exp", 1..=1, |args| unary(args, libm::exp)),
        scalar("expm1", 1..=1, |args| unary(args, libm::expm1)),
        scalar("rint", 1..=1, |args| unary(args, f64::round_ties_even)),
        scalar("sign signum", 1..=1, |args| {
            let value = if types::is_interval(args.ty(0)) {
                args.value(0).count()
            } else {
                args.value(0)
            };
            unary(
                args.with([value]),
                |x| if x == 0.0 { x } else { x.signum() },
            )
        }),
        scalar("cot", 1..=1, |args| unary(args, |x| 1.0 / libm::tan(x))),
        scalar("sec", 1..=1, |args| unary(args, |x| 1.0 / libm::cos(x))),
        scalar("csc", 1..=1, |args| unary(args, |x| 1.0 / libm::sin(x))),
        scalar("asinh", 1..=1, |args| unary(args, libm::asinh)),
        scalar("acosh", 1..=1, |args| unary(args, libm::acosh)),
        scalar("atanh", 1..=1, |args| {
            unary(args, |x| 0.5 * (libm::log1p(x) - libm::log1p(-x)))
        }),
        scalar("width_bucket", 4..=4, |args| {
            let counted = |value: &Value| {
                if types::is_interval(&value.ty) {
                    value.clone().count()
                } else {
                    value.clone()
                }
            };
            let args = args.with(args.values.iter().map(counted));
            rowwise!(args, |x: Double,
                            first: Double,
                            last: Double,
                            buckets: Long|
             -> Long {
                let is_valid = (1..i64::MAX).contains(&buckets)
                    && first != last
                    && first.is_finite()
                    && last.is_finite()
                    && !x.is_nan();
                if !is_valid {
                    return None;
                }
                let bucket = (buckets as f64 * (x - first) / (last - first))
                    .floor()
                    .clamp(-1.0, buckets as f64);
                Some((bucket as i64).saturating_add(1))
            })
        }),
        scalar("sin", 1..=1, |args| unary(args, libm::sin)),
        scalar("cos", 1..=1, |args| unary(args, libm::cos)),
        scalar("tan", 1..=1, |args| unary(args, libm::tan)),
        scalar("asin", 1..=1, |args| unary(args, libm::asin)),
        scalar("acos", 1..=1, |args| unary(args, libm::acos)),
        scalar("atan", 1..=1, |args| unary(args, libm::atan)),
        scalar("sinh", 1..=1, |args| unary(args, libm::sinh)),
        scalar("cosh", 1..=1, |args| unary(args, libm::cosh)),
        scalar("tanh", 1..=1, |args| unary(args, libm::tanh)),
        scalar("degrees", 1..=1, |args| unary(args, f64::to_degrees)),
        scalar("radians", 1..=1, |args| unary(args, f64::to_radians)),
        scalar("ln", 1..=1, |args| logarithm(args, libm::log)),
        scalar("log10", 1..=1, |args| logarithm(args, libm::log10)),
        scalar("log2", 1..=1, |args| {
            logarithm(args, |x| libm::log(x) / std::f64::consts::LN_2)
        }),
        scalar("log1p", 1..=1, |args| {
            rowwise!(args, |x: Double| -> Double {
                (x > -1.0).then(|| libm::log1p(x))
            })
        }),
        scalar("log", 1..=2, |args| match args.count() {
            1 => logarithm(args, libm::log),
            _ => rowwise!(args, |base: Double, x: Double| -> Double {
                (base > 0.0 && x > 0.0).then(|| one_nan(libm::log(x) / libm::log(base)))
            }),
        }),
        scalar("pow power", 2..=2, |args| {
            rowwise!(args, |x: Double, y: Double| -> Double {
                // Unlike C, Java has no value for 1 to a power that is not finite.
                Some(if x.abs() == 1.0 && !y.is_finite() {
                    f64::NAN
                } else {
                    one_nan(libm::pow(x, y))
                })
            })
        }),
        scalar("atan2", 2..=2, |args| {
            rowwise!(args, |y: Double, x: Double| -> Double {
                Some(libm::atan2(y + 0.0, x + 0.0))
            })
        }),
        scalar("hypot", 2..=2, |args| {
            rowwise!(args, |x: Double, y: Double| -> Double {
                Some(libm::hypot(x, y))
            })
        }),
        scalar("nanvl", 2..=2, |args| {
            let ty = if args
                .values
                .iter()
                .all(|value| matches!(value.ty, Float32 | Null))
            {
                Float32
            } else {
                Float64
            };
            Ok(Value::case(
                [(
                    args.with([args.value(0)])
                        .library(math::isnan(), &[Float64], Boolean)?
                        .expr,
                    args.get(1, &ty)?,
                )],
                args.get(0, &ty)?,
            ))
        }),
        scalar("isnan", 1..=1, |args| {
            Ok(Value::boolean(operators::holds(
                args.library(math::isnan(), &[Float64], Boolean)?.expr,
            )))
        }),
        scalar("factorial", 1..=1, |args| {
            args.library(spark::factorial(), &[Int32], Int64)
        }),
        scalar("pi", 0..=0, |_| Ok(Value::literal(std::f64::consts::PI))),
        scalar("e", 0..=0, |_| Ok(Value::literal(std::f64::consts::E))),
    ]
}

fn absolute(value: Value, dialect: Dialect) -> Result<Value> {
    if !value.ty.is_integer() || !dialect.ansi {
        return Ok(Value::library(spark::abs(), [value.clone()], value.ty));
    }
    let is_negative =
        operators::binary(value.clone(), BinaryOp::Less, Value::literal(0i8), dialect)?;
    Ok(Value::case(
        [(is_negative.expr, operators::negate(value.clone(), dialect)?)],
        value,
    ))
}

fn unary(args: Args, function: fn(f64) -> f64) -> Result<Value> {
    rowwise!(args, [function] |x: Double| -> Double { Some(one_nan(function(x))) })
}

fn logarithm(args: Args, function: fn(f64) -> f64) -> Result<Value> {
    rowwise!(args, [function] |x: Double| -> Double { (x > 0.0 || x.is_nan()).then(|| function(x)) })
}

fn positive_remainder(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let remainder = |value| operators::binary(value, BinaryOp::Remainder, args.value(1), dialect);
    let plain = remainder(args.value(0))?;
    let is_negative = operators::binary(plain.clone(), BinaryOp::Less, Value::literal(0), dialect)?;
    let shifted = remainder(operators::binary(
        plain.clone(),
        BinaryOp::Add,
        args.value(1),
        dialect,
    )?)?
    .cast(&plain.ty, dialect);
    Ok(Value::case([(is_negative.expr, shifted)], plain))
}

fn round(args: Args, rounding: Rounding) -> Result<Value> {
    let dialect = args.dialect;
    let args = args.or(1, 0);
    if args.is_null_constant(1) {
        return Ok(Value::null(
            &round(args.with([args.value(0)]), rounding)?.ty,
        ));
    }
    let (value, places) = (
        args.number(0)?,
        args.constant_integer(1)?.clamp(-400, 400) as i32,
    );
    let ty = value.ty.clone();
    match (&ty, types::digits(&ty)) {
        (Decimal128(..), Some((precision, scale))) => {
            // One more digit before the point, for 9.9 to become 10.
            let (whole, scale) = (precision - scale + 1, scale.min(places).max(0));
            Ok(round_decimal(
                value,
                places,
                rounding,
                types::decimal(whole.max(1 - places) + scale, scale),
            ))
        }
        (_, Some(_)) => Ok(round_decimal(
            value.cast(&Decimal128(20, 0), dialect),
            places,
            rounding,
            Decimal128(38, 0),
        )
        .cast(&ty, dialect)),
        _ => {
            let args = args.call(&format!("{rounding:?}"), [value, Value::literal(places)]);
            Ok(rowwise!(args, [rounding] |x: Double, places: Int| -> Double { Some(decimal::round_double(x, places, rounding)) })?
                .cast(&ty, dialect))
        }
    }
}

fn round_decimal(value: Value, places: i32, rounding: Rounding, ty: DataType) -> Value {
    let name = format!("{rounding:?}_{places}");
    Value::kernel_with(
        name,
        (places, rounding, ty.clone()),
        [value],
        ty,
        |(places, rounding, ty), columns| {
            let to = types::digits(ty).map_or(0, |(_, scale)| scale);
            let values = columns[0].as_primitive::<Decimal128Type>();
            Ok(decimal::collect(
                values
                    .iter()
                    .map(|it| decimal::round(it?, values.scale().into(), *places, to, *rounding)),
                ty,
            ))
        },
    )
}

fn round_to_whole(mut args: Args, rounding: Rounding) -> Result<Value> {
    let dialect = args.dialect;
    let value = args.number(0)?;
    if args.count() == 2 && (*args.ty(1) != Int32 || args.is_null_constant(1)) {
        return Err(args.mismatch(1, "a number of places of type int"));
    }
    match (&value.ty, args.count()) {
        (Decimal128(_, 0), 1) => Ok(value),
        (Decimal128(..), _) => round(args, rounding),
        (ty, 1) if ty.is_integer() => Ok(value.cast(&Int64, dialect)),
        (_, 1) => rowwise!(args, [rounding] |x: Double| -> Long {
            Some(if rounding == Rounding::Floor { x.floor() } else { x.ceil() } as i64)
        }),
        (ty, _) => {
            let (precision, scale) = types::digits(ty).unwrap_or((30, 15));
            args.values[0] = value.cast(&types::decimal(precision, scale), dialect);
            round(args, rounding)
        }
    }
}
