//! Aggregates that combine all values of a group: counts, sums, averages, AND and OR.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::DataType::{Boolean, Decimal128, Decimal256, Float64, Int64};
use datafusion::arrow::datatypes::Decimal256Type;
use datafusion::functions_aggregate::bit_and_or_xor::{bit_and_udaf, bit_or_udaf, bit_xor_udaf};
use datafusion::functions_aggregate::bool_and_or::{bool_and_udaf, bool_or_udaf};
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::{AggregateUDF, Operator};

use super::collect::collect_distinct;
use super::{Aggregator, add_keeping_type};
use crate::diagnostic::Result;
use crate::functions::datetime::interval_arithmetic;
use crate::functions::{Args, Function, MANY, aggregate, arrays, operators, structs};
use crate::kernels::decimal;
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::{Value, balanced};

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("count", 1..=MANY, count),
        aggregate("count_if", 1..=1, count_if),
        aggregate("approx_count_distinct", 1..=2, approx_count_distinct),
        aggregate("sum try_sum", 1..=1, sum),
        aggregate("avg mean try_avg", 1..=1, average),
        aggregate("bit_and", 1..=1, |args, agg| of_bits(bit_and_udaf(), args, agg)),
        aggregate("bit_or", 1..=1, |args, agg| of_bits(bit_or_udaf(), args, agg)),
        aggregate("bit_xor", 1..=1, |args, agg| of_bits(bit_xor_udaf(), args, agg)),
        aggregate("bool_and every", 1..=1, |args, agg| of_booleans(bool_and_udaf(), args, agg)),
        aggregate("bool_or any some", 1..=1, |args, agg| of_booleans(bool_or_udaf(), args, agg)),
    ]
}

/// Counts the rows in which no argument is NULL.
pub(super) fn count(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let counted = if args.count() > 1 {
        struct_unless_null(args.values)
    } else {
        args.value(0)
    };
    aggregator.add(count_udaf(), vec![counted.without_negative_zero()], Int64)
}

/// A struct of the values, which is NULL if any of them is.
fn struct_unless_null(values: Vec<Value>) -> Value {
    let any_null = balanced(values.iter().map(Value::is_null).collect(), Operator::Or);
    let members = values.into_iter().enumerate();
    let members = members.map(|(index, value)| (index.to_string(), value));
    structs::make(members.collect()).null_if(any_null)
}

fn count_if(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let holds = operators::holds(args.get(0, &Boolean)?.expr);
    let counted = Value::literal(1).null_if(!holds);
    count(args.call("count", [counted]), aggregator)
}

/// The exact number that Spark approximates.
fn approx_count_distinct(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let set = collect_distinct(args.orderable(0)?, &args, aggregator)?;
    let size = arrays::size(args.call("size", [set]), None)?;
    Ok(size.cast(&Int64, args.dialect))
}

/// The argument as a number to add up. A timestamp counts as its seconds since 1970.
fn summand(args: &Args) -> Result<Value> {
    if *args.ty(0) == types::timestamp() {
        return Ok(args.value(0).cast(&Float64, args.dialect));
    }
    args.number(0)
}

fn sum(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    if types::is_interval(args.ty(0)) {
        return sum_intervals(args, aggregator);
    }
    let dialect = args.dialect;
    let value = summand(&args)?;
    match value.ty {
        // The sum of decimals has ten more digits than they have.
        Decimal128(precision @ ..=28, scale) => {
            let ty = types::decimal(i32::from(precision) + 10, scale.into());
            aggregator.add(sum_udaf(), vec![value], ty)
        }
        Decimal128(_, scale) => sum_long_decimals(value, scale, &args, aggregator),
        // A sum of bigints would wrap around, where the cast of an exact sum notices an overflow.
        Int64 if args.is_try() || dialect.ansi => {
            let exact = value.cast(&Decimal128(20, 0), dialect);
            let total = sum(args.with([exact]), aggregator)?;
            Ok(total.cast_with(&Int64, args.cast_mode(), dialect))
        }
        _ => {
            let ty = if value.ty.is_integer() {
                Int64
            } else {
                Float64
            };
            add_keeping_type(sum_udaf(), value.cast(&ty, dialect), aggregator)
        }
    }
}

fn sum_intervals(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let ty = args.ty(0);
    // An interval that overflows is an error in any mode.
    let strict = args.clone().in_dialect(args.dialect.with_ansi());
    args.value(0).map_count(ty, |count| {
        let total = sum(strict.with([count]), aggregator)?;
        interval_arithmetic::fit_count(&strict, total, ty)
    })
}

/// Sums in 256 bits. Without ten spare digits a 128-bit sum could wrap around unnoticed.
fn sum_long_decimals(
    value: Value,
    scale: i8,
    args: &Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    let wide = Value::retyped(value.expr, Decimal256(38, scale));
    let wide_type = Decimal256(48, scale);
    let total = aggregator.add(sum_udaf(), vec![wide], wide_type.clone())?;
    let args = args.with([total]).or_fail_in_ansi(operators::OVERFLOW);
    let ty = types::decimal(38, scale.into());
    args.kernel_with(ty.clone(), &[wide_type], ty, |ty, columns| {
        let totals = columns[0].as_primitive::<Decimal256Type>();
        let narrowed = totals.iter().map(|total| total?.to_i128());
        Ok(decimal::collect(narrowed, ty))
    })
}

/// The sum divided by the count.
pub(super) fn average(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let dialect = args.dialect;
    let is_interval = types::is_interval(args.ty(0));
    let value = if is_interval {
        args.value(0)
    } else {
        summand(&args)?
    };
    let rows = count(args.call("count", [value.clone()]), aggregator)?;
    if let Decimal128(precision, scale) = value.ty {
        let ty = types::decimal(i32::from(precision) + 4, i32::from(scale) + 4);
        let total = sum(args.with([value]), aggregator)?;
        let operands = args.with([total, operators::as_decimal(rows)]);
        return operators::decimal_kernel(operands, BinaryOp::Divide, ty);
    }
    if is_interval {
        let total = sum(args.with([value]), aggregator)?;
        return interval_arithmetic::scale(args.with([total, rows]), BinaryOp::Divide);
    }
    let total = sum(args.with([value.cast(&Float64, dialect)]), aggregator)?;
    operators::binary(total, BinaryOp::Divide, rows, dialect)
}

fn of_bits(
    function: Arc<AggregateUDF>,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    if !args.ty(0).is_integer() {
        return Err(args.mismatch(0, "a whole number"));
    }
    add_keeping_type(function, args.value(0), aggregator)
}

fn of_booleans(
    function: Arc<AggregateUDF>,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    aggregator.add(function, args.all(&[Boolean])?, Boolean)
}
