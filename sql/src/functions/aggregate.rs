//! Aggregates, made of DataFusion's and a step before or after.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, BinaryArray};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::Decimal256Type;
use datafusion::functions_aggregate::*;
use datafusion::logical_expr::{AggregateUDF, Operator, WindowUDF};
use datafusion::scalar::ScalarValue;

use super::{
    Args, Function, MANY, aggregate, collection, conditional, intervals, operators, rowwise,
    structs,
};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::{decimal, nested, number};
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::{Value, balanced};

/// Computes an aggregate for each group, or over each row's window, with the call's DISTINCT and FILTER.
pub trait Aggregator {
    fn add(&mut self, function: Arc<AggregateUDF>, args: Vec<Value>, ty: DataType)
    -> Result<Value>;

    fn add_window(&mut self, function: Arc<WindowUDF>, args: Vec<Value>, ty: DataType) -> Value;

    fn ignore_nulls(&mut self);
    fn is_distinct(&self) -> bool;

    /// The keys of WITHIN GROUP. It is an error to leave them.
    fn take_order(&mut self) -> Vec<Ordering>;
}

pub struct Ordering {
    pub value: Value,
    pub ascending: bool,
    pub nulls_first: bool,
}

pub(super) type Place<'a> = &'a mut dyn Aggregator;

pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("count", 1..=MANY, count),
        aggregate("count_if", 1..=1, |args, place| {
            let counted = Value::literal(1).null_if(!operators::holds(args.get(0, &Boolean)?.expr));
            count(args.call("count", [counted]), place)
        }),
        aggregate("approx_count_distinct", 1..=2, |args, place| {
            let set = collection::distinct(
                args.call("array_distinct", [collect(args.orderable(0)?, place)?]),
            )?;
            Ok(collection::size(args.call("size", [set]), None)?.cast(&Int64, args.dialect))
        }),
        aggregate("sum try_sum", 1..=1, sum),
        aggregate("avg mean try_avg", 1..=1, average),
        aggregate("bit_and", 1..=1, |args, place| {
            of_bits(bit_and_or_xor::bit_and_udaf(), args, place)
        }),
        aggregate("bit_or", 1..=1, |args, place| {
            of_bits(bit_and_or_xor::bit_or_udaf(), args, place)
        }),
        aggregate("bit_xor", 1..=1, |args, place| {
            of_bits(bit_and_or_xor::bit_xor_udaf(), args, place)
        }),
        aggregate("min", 1..=1, |args, place| {
            extreme(min_max::min_udaf(), args, place)
        }),
        aggregate("max", 1..=1, |args, place| {
            extreme(min_max::max_udaf(), args, place)
        }),
        aggregate("min_by", 2..=3, |args, place| {
            value_at_extreme(min_max::min_udaf(), args, place)
        }),
        aggregate("max_by", 2..=3, |args, place| {
            value_at_extreme(min_max::max_udaf(), args, place)
        }),
        aggregate("first first_value any_value", 1..=2, |args, place| {
            at_end(first_last::first_value_udaf(), args, place)
        }),
        aggregate("last last_value", 1..=2, |args, place| {
            at_end(first_last::last_value_udaf(), args, place)
        }),
        aggregate("bool_and every", 1..=1, |args, place| {
            place.add(bool_and_or::bool_and_udaf(), args.all(&[Boolean])?, Boolean)
        }),
        aggregate("bool_or any some", 1..=1, |args, place| {
            place.add(bool_and_or::bool_or_udaf(), args.all(&[Boolean])?, Boolean)
        }),
        aggregate("collect_list array_agg", 1..=1, |args, place| {
            collect(args.value(0), place)
        }),
        aggregate("collect_set", 1..=1, |args, place| {
            collection::distinct(args.call("array_distinct", [collect(args.value(0), place)?]))
        }),
        aggregate("collect_union", 1..=1, |args, place| {
            let items =
                collection::flatten(args.call("flatten", [collect(args.array(0)?.0, place)?]))?;
            collection::distinct(args.call(
                "array_distinct",
                [collection::compact(args.call("", [items]))?],
            ))
        }),
        aggregate("listagg string_agg", 1..=2, join_texts),
    ]
}

fn keeping_type(function: Arc<AggregateUDF>, value: Value, place: Place) -> Result<Value> {
    place.add(function, vec![value.clone()], value.ty)
}

fn of_bits(function: Arc<AggregateUDF>, args: Args, place: Place) -> Result<Value> {
    if !args.ty(0).is_integer() {
        return Err(args.mismatch(0, "a whole number"));
    }
    keeping_type(function, args.value(0), place)
}

/// Counts the rows in which no argument is NULL.
pub(super) fn count(mut args: Args, place: Place) -> Result<Value> {
    if args.count() > 1 {
        let any_null = balanced(
            args.values.iter().map(Value::is_null).collect(),
            Operator::Or,
        );
        let members = args
            .values
            .into_iter()
            .enumerate()
            .map(|(index, value)| (index.to_string(), value));
        args.values = vec![structs::make(members.collect()).null_if(any_null)];
    }
    place.add(count::count_udaf(), vec![args.value(0).one_zero()], Int64)
}

/// A timestamp counts as its seconds since 1970.
fn summand(args: &Args) -> Result<Value> {
    if *args.ty(0) == types::timestamp() {
        Ok(args.value(0).cast(&Float64, args.dialect))
    } else {
        args.number(0)
    }
}

fn sum(args: Args, place: Place) -> Result<Value> {
    let dialect = args.dialect;
    if types::is_interval(args.ty(0)) {
        // An interval that overflows is an error in any mode.
        let strict = Args {
            dialect: dialect.with_ansi(),
            ..args.clone()
        };
        let total =
            |count| intervals::fitted(&strict, sum(strict.with([count]), place)?, args.ty(0));
        return args.value(0).map_count(args.ty(0), total);
    }
    let value = summand(&args)?;
    let Decimal128(precision, scale) = value.ty else {
        if value.ty == Int64 && (args.is_try() || dialect.ansi) {
            return Ok(
                sum(args.with([value.cast(&Decimal128(20, 0), dialect)]), place)?.cast_with(
                    &Int64,
                    args.cast_mode(),
                    dialect,
                ),
            );
        }
        let ty = if value.ty.is_integer() {
            Int64
        } else {
            Float64
        };
        return keeping_type(sum::sum_udaf(), value.cast(&ty, dialect), place);
    };
    let ty = types::decimal(i32::from(precision) + 10, scale.into());
    if precision <= 28 {
        return place.add(sum::sum_udaf(), vec![value], ty);
    }
    // Without ten spare digits a 128-bit sum could wrap around unnoticed.
    let wide = place.add(
        sum::sum_udaf(),
        vec![Value::retyped(value.expr, Decimal256(38, scale))],
        Decimal256(48, scale),
    )?;
    args.with([wide])
        .or_fail_in_ansi(operators::OVERFLOW)
        .kernel_with(ty.clone(), &[Decimal256(48, scale)], ty, |ty, columns| {
            Ok(decimal::collect(
                columns[0]
                    .as_primitive::<Decimal256Type>()
                    .iter()
                    .map(|sum| sum?.to_i128()),
                ty,
            ))
        })
}

pub(crate) fn average(args: Args, place: Place) -> Result<Value> {
    let dialect = args.dialect;
    let value = if types::is_interval(args.ty(0)) {
        args.value(0)
    } else {
        summand(&args)?
    };
    let rows = count(args.call("count", [value.clone()]), place)?;
    match value.ty {
        Decimal128(precision, scale) => {
            let ty = types::decimal(i32::from(precision) + 4, i32::from(scale) + 4);
            let parts = args.with([sum(args.with([value]), place)?, operators::as_decimal(rows)]);
            operators::decimal_kernel(parts, BinaryOp::Divide, ty)
        }
        _ if types::is_interval(&value.ty) => intervals::scale(
            args.with([sum(args.with([value]), place)?, rows]),
            BinaryOp::Divide,
        ),
        _ => operators::binary(
            sum(args.with([value.cast(&Float64, dialect)]), place)?,
            BinaryOp::Divide,
            rows,
            dialect,
        ),
    }
}

fn extreme(function: Arc<AggregateUDF>, args: Args, place: Place) -> Result<Value> {
    if args.ty(0).is_nested() {
        return value_at_extreme(
            function,
            args.with([args.orderable(0)?, args.value(0)]),
            place,
        );
    }
    if !args.ty(0).is_floating() {
        return keeping_type(function, args.orderable(0)?, place);
    }
    // DataFusion mishandles NaN and the infinities. With these bits flipped, doubles sort as integers do.
    fn flipped(bits: i64) -> i64 {
        bits ^ (bits >> 63 & i64::MAX)
    }
    let key = rowwise!(args.call("as_key", [args.value(0)]), |x: Double| -> Long {
        Some(flipped(number::one_nan(x).to_bits() as i64))
    })?;
    let extreme = rowwise!(
        args.call("of_key", [keeping_type(function, key, place)?]),
        |key: Long| -> Double { Some(f64::from_bits(flipped(key) as u64)) }
    )?;
    Ok(extreme.cast(args.ty(0), args.dialect))
}

/// With a third argument, the values at that many extremes.
fn value_at_extreme(function: Arc<AggregateUDF>, args: Args, place: Place) -> Result<Value> {
    let dialect = args.dialect;
    // DataFusion's `min` and `max` pass over a NULL inside a struct, which Spark puts first.
    let order = if args.ty(1).is_nested() {
        args.orderable(1)?.key()
    } else {
        args.orderable(1)?
    };
    let pair = structs::make(vec![
        ("order".into(), order),
        ("value".into(), args.orderable(0)?),
    ]);
    let pair = pair.null_if(args.value(1).is_null());
    if args.count() == 2 {
        return structs::member(keeping_type(function, pair, place)?, "value", dialect);
    }
    let sorted = collection::sort_array(args.call(
        "sort_array",
        [collect(pair, place)?, Value::literal(args.name == "min_by")],
    ))?;
    structs::member(
        collection::slice(args.call("slice", [sorted, Value::literal(1), args.value(2)]))?,
        "value",
        dialect,
    )
}

fn at_end(function: Arc<AggregateUDF>, args: Args, place: Place) -> Result<Value> {
    if args.count() == 2 && args.constant_text(1)? == "true" {
        place.ignore_nulls();
    }
    keeping_type(function, args.value(0), place)
}

/// The values that are not NULL. No rows give an empty array.
pub(super) fn collect(value: Value, place: Place) -> Result<Value> {
    let args = Args::new("collect_list", [], Dialect::DEFAULT);
    let empty = Value::literal(ScalarValue::List(ScalarValue::new_list_nullable(
        &[],
        &value.ty,
    )));
    let all = place.add(array_agg::array_agg_udaf(), vec![value], empty.ty.clone())?;
    collection::compact(args.call(
        "",
        [conditional::coalesce(args.call("coalesce", [all, empty]))?],
    ))
}

fn join_texts(args: Args, place: Place) -> Result<Value> {
    let is_binary = *args.ty(0) == DataType::Binary;
    let ty = if is_binary { DataType::Binary } else { Utf8 };
    let text = args.get(0, &ty)?;
    let separator = args.clone().or(1, ScalarValue::Null);
    if separator.ty(1) != &ty
        && !separator.ty(1).is_null()
        && (is_binary || *separator.ty(1) == DataType::Binary)
    {
        return Err(args.mismatch(1, &types::name(&ty)));
    }
    let separator = Value::literal(args.place(1, separator.get(1, &ty)?.constant())?);
    let order = place.take_order();
    for key in order.iter().filter(|_| place.is_distinct()) {
        if key.value != args.value(0) && key.value.clone().cast(&ty, args.dialect) != text {
            bail!(
                Invalid,
                "with DISTINCT, `{}` can be ordered only by the value that it joins",
                args.name
            );
        }
        // Two such values may differ and have one text.
        if key.value.ty.is_floating() || key.value.ty == types::timestamp() {
            let ty = types::name(&key.value.ty);
            bail!(
                Type,
                "with DISTINCT, `{}` cannot be ordered by a {ty}; CAST it to STRING in both places",
                args.name
            );
        }
    }
    let keys = order
        .iter()
        .enumerate()
        .map(|(index, key)| (index.to_string(), key.value.clone()));
    let row = structs::make(keys.chain([("text".into(), text.clone())]).collect())
        .null_if(text.is_null());
    let options = order.iter().map(|key| SortOptions {
        descending: !key.ascending,
        nulls_first: key.nulls_first,
    });
    let sorted = collection::sort_by_members(collect(row, place)?, options.collect());
    let texts = structs::member(sorted, "text", args.dialect)?
        .cast(&types::array(DataType::Binary), args.dialect);
    let separator = separator.cast(&DataType::Binary, args.dialect);
    let joined = Value::kernel("listagg", [texts, separator], DataType::Binary, |columns| {
        let all = nested::items(&columns[0]).as_binary::<i32>();
        let groups = nested::ranges(&columns[0])
            .into_iter()
            .zip(columns[1].as_binary::<i32>());
        let joined = groups.map(|(group, separator)| {
            let parts: Vec<_> = group
                .filter(|group| !group.is_empty())?
                .map(|at| all.value(at))
                .collect();
            Some(parts.join(separator.unwrap_or_default()))
        });
        Ok(Arc::new(joined.collect::<BinaryArray>()))
    });
    Ok(joined.cast(&ty, args.dialect))
}
