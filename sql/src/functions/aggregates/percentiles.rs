//! Aggregates that look at a group's values in order. All of them are exact.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array};
use datafusion::arrow::datatypes::DataType::{self, Boolean, Float64, Int32, Int64, List, Map};
use datafusion::arrow::datatypes::Float64Type;
use itertools::Itertools;

use super::Aggregator;
use super::collect::collect;
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::formula::Uncompared;
use crate::functions::datetime::interval_arithmetic::widest_interval;
use crate::functions::{Args, Function, aggregate, arrays};
use crate::kernels::interval;
use crate::kernels::nested::{self, items, ranges};
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("median", 1..=1, |args, agg| percentile(args.or(1, 0.5), agg)),
        aggregate("percentile", 2..=3, percentile),
        aggregate("percentile_approx approx_percentile", 2..=3, percentile_approx),
        aggregate("percentile_cont", 1..=1, percentile_cont),
        aggregate("percentile_disc", 1..=1, percentile_disc),
        aggregate("mode", 0..=2, mode),
    ]
}

/// The order in which a group's values are ranked.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Ascending,
    Descending,
}

fn percentile(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    interpolated(args, Direction::Ascending, aggregator)
}

/// The exact value that Spark approximates. The two agree on up to a few thousand rows.
fn percentile_approx(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let value = if types::is_datetime(args.ty(0)) || types::is_interval(args.ty(0)) {
        args.value(0)
    } else {
        args.number(0)?
    };
    let args = args.with([value, args.value(1)]);
    nearest_rank(args, Direction::Ascending, aggregator)
}

fn percentile_cont(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let (value, direction) = within_group_key(&args, aggregator)?;
    let args = args.call(&args.name, [value, args.value(0)]);
    interpolated(args, direction, aggregator)
}

fn percentile_disc(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let (value, direction) = within_group_key(&args, aggregator)?;
    let args = args.call(&args.name, [value, args.value(0)]);
    let value = if types::is_interval(args.ty(0)) {
        let ty = widest_interval(args.ty(0));
        args.value(0).cast(&ty, args.dialect)
    } else {
        args.get(0, &Float64)?
    };
    nearest_rank(args.with([value, args.value(1)]), direction, aggregator)
}

/// The most frequent value. Of equally frequent values, it is the first in order.
fn mode(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    if aggregator.is_distinct() {
        bail!(Invalid, "`mode` takes no DISTINCT");
    }
    if args.count() > 0 && matches!(args.ty(0), Map(..)) {
        bail!(Unsupported, "`mode` of maps is not supported");
    }
    // The second argument asks for the least of equally frequent values, which is what is given
    // anyway.
    if args.count() == 2 {
        args.clone().exactly(1, &Boolean)?.constant_text(1)?;
    }
    let (value, direction) = match args.count() {
        0 => within_group_key(&args, aggregator)?,
        _ => (args.orderable(0)?, Direction::Ascending),
    };
    let values = sorted(collect(value, aggregator)?, direction)?;
    let most_frequent = arrays::rearrange(args.call("mode", [values]), |items, positions| {
        let runs = positions.chunk_by(|a, b| items.compare(*a, *b).is_eq());
        // Of equally long runs, `max_by_key` takes the last that it sees.
        let longest = runs.rev().max_by_key(|run| run.len());
        *positions = longest.unwrap_or_default().to_vec();
    })?;
    first_item(most_frequent)
}

/// The one key of WITHIN GROUP, for a function that takes its values from there.
fn within_group_key(args: &Args, aggregator: &mut dyn Aggregator) -> Result<(Value, Direction)> {
    let name = &args.name;
    if aggregator.is_distinct() {
        bail!(Invalid, "`{name}` takes no DISTINCT");
    }
    match &aggregator.take_order()[..] {
        [key] if key.ascending => Ok((key.value.clone(), Direction::Ascending)),
        [key] => Ok((key.value.clone(), Direction::Descending)),
        _ => bail!(
            Invalid,
            "`{name}` needs WITHIN GROUP (ORDER BY ...), with one key"
        ),
    }
}

/// A percentile between the two nearest values. A third argument says how often each row counts.
fn interpolated(
    mut args: Args,
    direction: Direction,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    if types::is_interval(args.ty(0)) {
        let ty = widest_interval(args.ty(0));
        args.values[0] = args.value(0).count();
        let counts = interpolated(args, direction, aggregator)?;
        return Ok(as_intervals(counts, ty));
    }
    let value = args.get(0, &Float64)?;
    let values = if args.count() == 2 {
        collect(value, aggregator)?
    } else {
        let frequency = args.get(2, &Int32)?;
        let copies = arrays::repeat(args.call("array_repeat", [value.clone(), frequency]))?;
        let copies = collect(copies.null_if(value.is_null()), aggregator)?;
        arrays::flatten(args.call("flatten", [copies]))?
    };
    at_fractions(&args, sorted(values, direction)?, interpolate_groups)
}

/// A count of months or microseconds, or an array of them, as intervals of type `ty`.
fn as_intervals(counts: Value, mut ty: DataType) -> Value {
    let mut count_type = Int64;
    if counts.ty.is_nested() {
        count_type = types::array(count_type);
        ty = types::array(ty);
    }
    let counts = counts.cast(&count_type, Dialect::DEFAULT);
    Value::kernel_with("intervals", ty.clone(), [counts], ty, |ty, columns| {
        nested::convert_leaves(&columns[0], ty, &|counts, ty| {
            Ok(interval::of_counts(counts, ty))
        })
    })
}

fn interpolate_groups(groups: &ArrayRef, fractions: &[f64]) -> Result<ArrayRef> {
    let values = items(groups).as_primitive::<Float64Type>().values();
    let mut results = Vec::new();
    let mut lengths = Vec::new();
    for group in ranges(groups) {
        let sorted = &values[group.unwrap_or_default()];
        if sorted.is_empty() {
            lengths.push(None);
            continue;
        }
        for fraction in fractions {
            results.push(interpolate(sorted, *fraction));
        }
        lengths.push(Some(fractions.len()));
    }
    nested::lists(Arc::new(Float64Array::from(results)), &lengths)
}

fn interpolate(sorted: &[f64], fraction: f64) -> f64 {
    let rank = fraction * (sorted.len() - 1) as f64;
    let low = sorted[rank.floor() as usize];
    let high = sorted[rank.ceil() as usize];
    if low == high {
        return low;
    }
    (rank.ceil() - rank) * low + (rank - rank.floor()) * high
}

/// A percentile that is one of the values: the first that has the fraction at or before it.
fn nearest_rank(
    args: Args,
    direction: Direction,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    let values = sorted(collect(args.value(0), aggregator)?, direction)?;
    at_fractions(&args, values, |groups, fractions| {
        let positions = ranges(groups).into_iter().map(|group| {
            let group = group.filter(|group| !group.is_empty())?;
            Some(fractions.iter().map(move |fraction| {
                let rank = (fraction * group.len() as f64).ceil() as usize;
                group.start + rank.max(1) - 1
            }))
        });
        nested::gather(items(groups), positions)
    })
}

/// Runs `pick` over the sorted `values` of each group. It gives an array with an item for each
/// fraction in the second argument. If that is no array, then neither is the result.
#[track_caller]
fn at_fractions(
    args: &Args,
    values: Value,
    pick: fn(&ArrayRef, &[f64]) -> Result<ArrayRef>,
) -> Result<Value> {
    let fractions = constant_fractions(args)?;
    let name = format!("{}{fractions:?}", args.name);
    // Doubles have no hash, so the formula holds their bits.
    let bits = fractions.into_iter().map(f64::to_bits).collect_vec();
    let ty = values.ty.clone();
    let results = Value::kernel_with(
        name,
        (Uncompared(pick), bits),
        [values],
        ty,
        |held, columns| {
            let (Uncompared(pick), bits) = held;
            let fractions = bits.iter().copied().map(f64::from_bits).collect_vec();
            pick(&columns[0], &fractions)
        },
    );
    match args.ty(1) {
        List(_) => Ok(results),
        _ => first_item(results),
    }
}

/// The fraction in the second argument, or each of an array of them.
fn constant_fractions(args: &Args) -> Result<Vec<f64>> {
    let array = match args.ty(1) {
        List(_) => args.value(1),
        _ => arrays::make_array(vec![args.value(1)], args.dialect)?,
    };
    let args = args.with([args.value(0), array]);
    let array = args.get(1, &types::array(Float64))?;
    let array = args.place(1, array.constant())?.to_array()?;
    let mut fractions = Vec::new();
    for fraction in items(&array).as_primitive::<Float64Type>() {
        match fraction {
            Some(fraction) if (0.0..=1.0).contains(&fraction) => fractions.push(fraction),
            _ => bail!(Invalid, "a percentile is a fraction from 0 to 1"),
        }
    }
    Ok(fractions)
}

fn sorted(array: Value, direction: Direction) -> Result<Value> {
    let ascending = Value::literal(direction == Direction::Ascending);
    let args = Args::new("sort_array", [array, ascending], Dialect::DEFAULT);
    arrays::sort_array(args)
}

fn first_item(array: Value) -> Result<Value> {
    let args = Args::new("get", [array, Value::literal(0)], Dialect::DEFAULT);
    arrays::element(args)
}
