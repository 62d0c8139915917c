//! Aggregates that look at a group's values in order. All of them are exact.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array};
use datafusion::arrow::datatypes::DataType::{self, Boolean, Float64, Int32, List};
use datafusion::arrow::datatypes::Float64Type;
use itertools::Itertools;

use super::aggregate::{Place, collect};
use super::{Args, Function, aggregate, array_items, collection};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::formula::Aside;
use crate::kernels::interval;
use crate::kernels::nested::{self, items, ranges};
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("median", 1..=1, |args, place| {
            interpolated(args.or(1, 0.5), true, place)
        }),
        aggregate("percentile", 2..=3, |args, place| {
            interpolated(args, true, place)
        }),
        aggregate(
            "percentile_approx approx_percentile",
            2..=3,
            |args, place| {
                let value = if types::is_datetime(args.ty(0)) || types::is_interval(args.ty(0)) {
                    args.value(0)
                } else {
                    args.number(0)?
                };
                nearest_rank(args.with([value, args.value(1)]), true, place)
            },
        ),
        aggregate("percentile_cont percentile_disc", 1..=1, |args, place| {
            let (value, ascending) = ordered_by(&args, place)?;
            let args = args.call(&args.name, [value, args.value(0)]);
            match args.name.as_str() {
                "percentile_cont" => interpolated(args, ascending, place),
                _ if types::is_interval(args.ty(0)) => {
                    let value = args
                        .value(0)
                        .cast(&widest_interval(args.ty(0)), args.dialect);
                    nearest_rank(args.with([value, args.value(1)]), ascending, place)
                }
                _ => nearest_rank(
                    args.with([args.get(0, &Float64)?, args.value(1)]),
                    ascending,
                    place,
                ),
            }
        }),
        aggregate("mode", 0..=2, mode),
    ]
}

fn ordered_by(args: &Args, place: Place) -> Result<(Value, bool)> {
    if place.is_distinct() {
        bail!(Invalid, "`{}` takes no DISTINCT", args.name);
    }
    match &place.take_order()[..] {
        [key] => Ok((key.value.clone(), key.ascending)),
        _ => bail!(
            Invalid,
            "`{}` needs WITHIN GROUP (ORDER BY ...), with one key",
            args.name
        ),
    }
}

fn sorted(values: Value, ascending: bool) -> Result<Value> {
    collection::sort_array(Args::new(
        "sort_array",
        [values, Value::literal(ascending)],
        Dialect::DEFAULT,
    ))
}

/// Runs `pick` over the sorted `values` of each group. It gives an array with an item for each fraction.
#[track_caller]
fn at_fractions(
    args: &Args,
    values: Value,
    pick: fn(&ArrayRef, &[f64]) -> Result<ArrayRef>,
) -> Result<Value> {
    let is_array = matches!(args.ty(1), List(_));
    let array = if is_array {
        args.value(1)
    } else {
        collection::make_array(vec![args.value(1)], args.dialect)?
    };
    let array = args
        .with([args.value(0), array])
        .get(1, &types::array(Float64))?;
    let array = args.place(1, array.constant())?.to_array()?;
    let fractions = items(&array)
        .as_primitive::<Float64Type>()
        .iter()
        .map(|it| it.filter(|it| (0.0..=1.0).contains(it)));
    let Some(fractions) = fractions.collect::<Option<Vec<_>>>() else {
        bail!(Invalid, "a percentile is a fraction from 0 to 1")
    };
    let name = format!("{}{fractions:?}", args.name);
    let held = (
        Aside(pick),
        fractions.into_iter().map(f64::to_bits).collect_vec(),
    );
    let results = Value::kernel_with(
        name,
        held,
        [values.clone()],
        values.ty,
        |(Aside(pick), bits), columns| {
            pick(
                &columns[0],
                &bits.iter().copied().map(f64::from_bits).collect_vec(),
            )
        },
    );
    if is_array {
        Ok(results)
    } else {
        first_item(results)
    }
}

fn first_item(array: Value) -> Result<Value> {
    collection::element(Args::new(
        "get",
        [array, Value::literal(0)],
        Dialect::DEFAULT,
    ))
}

fn widest_interval(ty: &DataType) -> DataType {
    if types::counts_months(ty) {
        types::months()
    } else {
        types::micros()
    }
}

/// Between the two nearest values. A third argument says how often each row counts.
fn interpolated(args: Args, ascending: bool, place: Place) -> Result<Value> {
    if types::is_interval(args.ty(0)) {
        let ty = widest_interval(args.ty(0));
        let counts = args.with(
            [args.value(0).count()]
                .into_iter()
                .chain(args.values[1..].iter().cloned()),
        );
        let found = interpolated(counts, ascending, place)?;
        let shaped = |leaf: DataType| {
            if found.ty.is_nested() {
                types::array(leaf)
            } else {
                leaf
            }
        };
        let counts = found
            .clone()
            .cast(&shaped(DataType::Int64), Dialect::DEFAULT);
        return Ok(Value::kernel_with(
            "intervals",
            shaped(ty.clone()),
            [counts],
            shaped(ty),
            |ty, columns| {
                nested::convert_leaves(&columns[0], ty, &|counts, ty| {
                    Ok(interval::of_counts(counts, ty))
                })
            },
        ));
    }
    let value = args.get(0, &Float64)?;
    let values = match args.count() {
        2 => collect(value, place)?,
        _ => {
            let copies = array_items::repeat(
                args.call("array_repeat", [value.clone(), args.get(2, &Int32)?]),
            )?;
            collection::flatten(args.call(
                "flatten",
                [collect(copies.null_if(value.is_null()), place)?],
            ))?
        }
    };
    at_fractions(&args, sorted(values, ascending)?, |groups, fractions| {
        let all = items(groups).as_primitive::<Float64Type>().values();
        let groups = ranges(groups)
            .into_iter()
            .map(|row| Some(&all[row?]).filter(|it| !it.is_empty()))
            .collect_vec();
        let results =
            groups
                .iter()
                .flatten()
                .cartesian_product(fractions)
                .map(|(values, fraction)| {
                    let rank = fraction * (values.len() - 1) as f64;
                    let (low, high) = (values[rank.floor() as usize], values[rank.ceil() as usize]);
                    if low == high {
                        low
                    } else {
                        (rank.ceil() - rank) * low + (rank - rank.floor()) * high
                    }
                });
        let lengths = groups
            .iter()
            .map(|group| group.map(|_| fractions.len()))
            .collect_vec();
        nested::lists(Arc::new(results.collect::<Float64Array>()), &lengths)
    })
}

/// The exact value that Spark approximates. The two agree on up to a few thousand rows.
fn nearest_rank(args: Args, ascending: bool, place: Place) -> Result<Value> {
    at_fractions(
        &args,
        sorted(collect(args.value(0), place)?, ascending)?,
        |groups, fractions| {
            let positions = ranges(groups).into_iter().map(|row| {
                let row = row.filter(|row| !row.is_empty())?;
                Some(fractions.iter().map(move |it| {
                    row.start + ((it * row.len() as f64).ceil() as usize).max(1) - 1
                }))
            });
            nested::gather(items(groups), positions)
        },
    )
}

/// Of equally frequent values, the first in order.
fn mode(args: Args, place: Place) -> Result<Value> {
    if place.is_distinct() {
        bail!(Invalid, "`mode` takes no DISTINCT");
    }
    if args.count() > 0 && matches!(args.ty(0), DataType::Map(..)) {
        bail!(Unsupported, "`mode` of maps is not supported");
    }
    // The second argument asks for the least of equally frequent values, which is what is given anyway.
    if args.count() == 2 {
        args.clone().exactly(1, &Boolean)?.constant_text(1)?;
    }
    let (value, ascending) = if args.count() == 0 {
        ordered_by(&args, place)?
    } else {
        (args.orderable(0)?, true)
    };
    let values = args.call("mode", [sorted(collect(value, place)?, ascending)?]);
    first_item(collection::rearrange(values, |all, items| {
        let longest_run = items
            .chunk_by(|a, b| all.compare(*a, *b).is_eq())
            .rev()
            .max_by_key(|run| run.len());
        *items = longest_run.unwrap_or_default().to_vec();
    })?)
}
