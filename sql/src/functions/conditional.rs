//! Choosing between values, NULL handling, and casts that are spelled as functions.

use datafusion::arrow::array::{ArrayRef, AsArray, new_null_array};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::functions::core;
use itertools::Itertools;

use super::{Args, Function, MANY, arrays, operators, scalar};
use crate::diagnostic::{Result, bail};
use crate::formula::{Formula, Nature};
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("coalesce", 1..=MANY, coalesce),
        scalar("nvl ifnull", 2..=2, coalesce),
        scalar("zeroifnull", 1..=1, |args| coalesce(args.or(1, 0))),
        scalar("if iff", 3..=3, |args| choose(args.get(0, &Boolean)?, &args)),
        scalar("nvl2", 3..=3, |args| choose(is_not_null(&args), &args)),
        scalar("nullif", 2..=2, null_if),
        scalar("nullifzero", 1..=1, |args| null_if(args.or(1, 0))),
        scalar("isnull", 1..=1, |args| Ok(Value::boolean(args.value(0).is_null()))),
        scalar("isnotnull", 1..=1, |args| Ok(is_not_null(&args))),
        scalar("equal_null", 2..=2, |args| compare(&args, BinaryOp::NullSafeEqual)),
        scalar("greatest least", 2..=MANY, greatest_or_least),
        scalar("typeof", 1..=1, |args| Ok(Value::literal(types::name(args.ty(0))))),
        scalar("raise_error", 1..=1, raise_error),
        scalar("assert_true", 1..=2, assert_true),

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
    if ty == Null {
        return Ok(Value::null(&ty));
    }
    Ok(Value::library(core::coalesce(), values, ty))
}

/// The second argument where `condition` holds, and otherwise the third.
fn choose(condition: Value, args: &Args) -> Result<Value> {
    let (results, _) = Value::unify(args.values[1..].to_vec(), args.dialect)?;
    let then = results[0].clone();
    let otherwise = results[1].clone();
    Ok(Value::case([(condition.expr, then)], otherwise))
}

fn is_not_null(args: &Args) -> Value {
    Value::boolean(!args.value(0).is_null())
}

fn compare(args: &Args, op: BinaryOp) -> Result<Value> {
    operators::binary(args.value(0), op, args.value(1), args.dialect)
}

fn null_if(args: Args) -> Result<Value> {
    let is_equal = compare(&args, BinaryOp::Equal)?;
    Ok(args.value(0).null_if(is_equal.expr))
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
    let (mut results, _) = Value::unify([vec![default], results].concat(), dialect)?;
    let default = results.remove(0);
    let mut branches = Vec::new();
    for (search, result) in searches.into_iter().zip(results) {
        let is_found = operators::binary(args.value(0), BinaryOp::NullSafeEqual, search, dialect)?;
        branches.push((is_found.expr, result));
    }
    Ok(Value::case(branches, default))
}

fn greatest_or_least(args: Args) -> Result<Value> {
    let (values, ty) = Value::unify_strictly(args.values.clone(), args.dialect)?;
    if ty == Null {
        return Ok(Value::null(&ty));
    }
    if ty.is_nested() {
        let array = arrays::make_array(values, args.dialect)?;
        return arrays::extreme(args.call(&args.name, [array]));
    }
    let function = match args.name.as_str() {
        "least" => core::least(),
        _ => core::greatest(),
    };
    Ok(Value::library(function, values, ty))
}

fn raise_error(args: Args) -> Result<Value> {
    let message = args.get(0, &Utf8)?;
    Ok(assertion(Value::literal(false), message))
}

fn assert_true(args: Args) -> Result<Value> {
    let condition = args.get(0, &Boolean)?;
    let message = args.or(1, "an assertion does not hold").get(1, &Utf8)?;
    Ok(assertion(condition, message))
}

/// A NULL whose computation fails with `message` unless `condition` is true.
fn assertion(condition: Value, message: Value) -> Value {
    let formula = Formula::new("assert", (), |(), columns| check_conditions(columns));
    let formula = formula.with_nature(Nature::Assertion);
    formula.call([condition, message], Null)
}

fn check_conditions(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let conditions = columns[0].as_boolean();
    let messages = columns[1].as_string::<i32>();
    for (condition, message) in conditions.iter().zip(messages) {
        if condition != Some(true) {
            bail!(Data, "{}", message.unwrap_or("raise_error was called"));
        }
    }
    Ok(new_null_array(&Null, conditions.len()))
}

/// The first argument, converted as by `CAST`.
pub fn cast(args: Args, to: DataType) -> Result<Value> {
    if !types::can_cast(args.ty(0), &to, args.dialect) {
        let wanted = format!("something that can be cast to {}", types::name(&to));
        return Err(args.mismatch(0, &wanted));
    }
    let value = args.value(0);
    Ok(value.cast_explicitly(&to, args.cast_mode(), args.dialect))
}
