//! Choosing between values, NULL handling, and casts that are spelled as functions.

use datafusion::arrow::array::{AsArray, new_null_array};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::functions::core;
use itertools::Itertools;

use super::{Args, Function, MANY, collection, operators, scalar};
use crate::diagnostic::{Result, bail};
use crate::formula::{Formula, Nature};
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("coalesce", 1..=MANY, coalesce),
        scalar("nvl ifnull", 2..=2, coalesce),
        scalar("zeroifnull", 1..=1, |args| coalesce(args.or(1, 0))),
        scalar("if iff", 3..=3, |args| {
            choose(args.get(0, &Boolean)?, &args)
        }),
        scalar("nvl2", 3..=3, |args| {
            choose(Value::boolean(!args.value(0).is_null()), &args)
        }),
        scalar("nullif", 2..=2, null_if),
        scalar("nullifzero", 1..=1, |args| null_if(args.or(1, 0))),
        scalar("isnull", 1..=1, |args| {
            Ok(Value::boolean(args.value(0).is_null()))
        }),
        scalar("isnotnull", 1..=1, |args| {
            Ok(Value::boolean(!args.value(0).is_null()))
        }),
        scalar("equal_null", 2..=2, |args| {
            operators::binary(
                args.value(0),
                BinaryOp::NullSafeEqual,
                args.value(1),
                args.dialect,
            )
        }),
        scalar("greatest least", 2..=MANY, |args| {
            let function = if args.name == "least" {
                core::least()
            } else {
                core::greatest()
            };
            let (values, ty) = Value::unify_strictly(args.values.clone(), args.dialect)?;
            match ty {
                Null => Ok(Value::null(&ty)),
                _ if ty.is_nested() => collection::extreme(
                    args.call(&args.name, [collection::make_array(values, args.dialect)?]),
                ),
                _ => Ok(Value::library(function, values, ty)),
            }
        }),
        scalar("typeof", 1..=1, |args| {
            Ok(Value::literal(types::name(args.ty(0))))
        }),
        scalar("raise_error", 1..=1, |args| {
            fail_unless(Value::literal(false), args.get(0, &Utf8)?)
        }),
        scalar("assert_true", 1..=2, |args| {
            fail_unless(
                args.get(0, &Boolean)?,
                args.or(1, "an assertion does not hold").get(1, &Utf8)?,
            )
        }),
        scalar("boolean", 1..=1, |args| cast(args, Boolean)),
        scalar("tinyint", 1..=1, |args| cast(args, Int8)),
        scalar("smallint", 1..=1, |args| cast(args, Int16)),
        scalar("int", 1..=1, |args| cast(args, Int32)),
        scalar("bigint", 1..=1, |args| cast(args, Int64)),
        scalar("float", 1..=1, |args| cast(args, Float32)),
        scalar("double", 1..=1, |args| cast(args, Float64)),
        scalar("decimal", 1..=1, |args| cast(args, Decimal128(10, 0))),
        scalar("string", 1..=1, |args| cast(args, Utf8)),
        scalar("binary", 1..=1, |args| cast(args, Binary)),
        scalar("date", 1..=1, |args| cast(args, Date32)),
        scalar("timestamp", 1..=1, |args| cast(args, types::timestamp())),
    ]
}

pub(super) fn coalesce(args: Args) -> Result<Value> {
    let (values, ty) = Value::unify(args.values, args.dialect)?;
    Ok(if ty == Null {
        Value::null(&ty)
    } else {
        Value::library(core::coalesce(), values, ty)
    })
}

fn fail_unless(condition: Value, message: Value) -> Result<Value> {
    let formula = Formula::new("assert", (), |(), columns| {
        match columns[0]
            .as_boolean()
            .iter()
            .zip(columns[1].as_string::<i32>())
            .find(|(holds, _)| *holds != Some(true))
        {
            Some((_, message)) => bail!(Data, "{}", message.unwrap_or("raise_error was called")),
            None => Ok(new_null_array(&Null, columns[0].len())),
        }
    });
    Ok(formula
        .with_nature(Nature::Assertion)
        .call([condition, message], Null))
}

/// `decode(value, search, result, ..., default)`, where NULL matches NULL.
pub(super) fn decode(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let (searches, results): (Vec<_>, Vec<_>) = args.values[1..].iter().cloned().tuples().unzip();
    let default = if args.count().is_multiple_of(2) {
        args.value(args.count() - 1)
    } else {
        Value::null(&Utf8)
    };
    let tests = searches
        .into_iter()
        .map(|it| Ok(operators::binary(args.value(0), BinaryOp::NullSafeEqual, it, dialect)?.expr));
    let (mut results, _) = Value::unify([vec![default], results].concat(), dialect)?;
    let default = results.remove(0);
    Ok(Value::case(
        tests.collect::<Result<Vec<_>>>()?.into_iter().zip(results),
        default,
    ))
}

fn choose(condition: Value, args: &Args) -> Result<Value> {
    let (results, _) = Value::unify(args.values[1..].to_vec(), args.dialect)?;
    Ok(Value::case(
        [(condition.expr, results[0].clone())],
        results[1].clone(),
    ))
}

fn null_if(args: Args) -> Result<Value> {
    Ok(args.value(0).null_if(
        operators::binary(args.value(0), BinaryOp::Equal, args.value(1), args.dialect)?.expr,
    ))
}

pub fn cast(args: Args, to: DataType) -> Result<Value> {
    let dialect = args.dialect;
    if !types::can_cast(args.ty(0), &to, dialect) {
        return Err(args.mismatch(
            0,
            &format!("something that can be cast to {}", types::name(&to)),
        ));
    }
    Ok(args
        .value(0)
        .cast_explicitly(&to, args.cast_mode(), dialect))
}
