//! Functions of arrays.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::compute::{SortOptions, cast as arrow_cast};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::{Int32Type, Int64Type};
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::{Args, Function, MANY, scalar};
use crate::diagnostic::{Result, bail, count};
use crate::dialect::Dialect;
use crate::formula::{Aside, Formula, Nature};
use crate::kernels::calendar::{self, DAY};
use crate::kernels::interval::{Extent, Field};
use crate::kernels::nested::{self, items, ranges};
use crate::types;
use crate::value::Value;

/// The most items that one call such as `sequence` makes for one batch of rows.
pub(crate) const MAX_ITEMS: usize = 50_000_000;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("array", 0..=MANY, |args| {
            make_array(args.values, args.dialect)
        }),
        scalar("size cardinality", 1..=1, |args| {
            size(args.clone(), (!args.dialect.ansi).then_some(-1))
        }),
        scalar("array_size", 1..=1, |args| {
            size(args.with([args.array(0)?.0]), None)
        }),
        scalar("element_at try_element_at", 2..=2, element),
        scalar("get", 2..=2, |args| {
            let args = args.typed(0, "an array")?;
            element(args.with([args.array(0)?.0, args.value(1)]))
        }),
        scalar("array_contains", 2..=2, contains),
        scalar("array_position", 2..=2, |args| {
            Ok(Value::kernel(
                "array_position",
                with_needle(&args)?,
                Int64,
                |columns| {
                    let (ranges, needles) = (ranges(&columns[0]), &columns[1]);
                    let found = nested::find(items(&columns[0]), &ranges, needles)?
                        .into_iter()
                        .zip(ranges)
                        .enumerate();
                    let position = |(row, (at, range)): (
                        usize,
                        (Option<usize>, Option<std::ops::Range<usize>>),
                    )| {
                        range
                            .filter(|_| needles.is_valid(row))
                            .map(|range| at.map_or(0, |at| (at - range.start + 1) as i64))
                    };
                    Ok(Arc::new(found.map(position).collect::<Int64Array>()))
                },
            ))
        }),
        scalar("array_distinct", 1..=1, distinct),
        scalar("array_compact", 1..=1, compact),
        scalar("sort_array", 1..=2, sort_array),
        scalar("array_sort", 1..=1, |args| {
            rearrange(args, |all, items| {
                items.sort_by(|a, b| {
                    all.is_null(*a)
                        .cmp(&all.is_null(*b))
                        .then(all.compare(*a, *b))
                })
            })
        }),
        scalar("array_min array_max", 1..=1, extreme),
        scalar("array_union", 2..=2, |args| {
            distinct(args.call(
                "array_distinct",
                [concat(args.values.clone(), args.dialect)?],
            ))
        }),
        scalar("array_intersect", 2..=2, |args| {
            filter_by_membership(args, true)
        }),
        scalar("array_except", 2..=2, |args| {
            filter_by_membership(args, false)
        }),
        scalar("array_append array_prepend", 2..=2, |args| {
            let [array, item] = with_needle(&args)?;
            let item = make_array(vec![item], args.dialect)?;
            concat(
                if args.name == "array_append" {
                    vec![array, item]
                } else {
                    vec![item, array]
                },
                args.dialect,
            )
        }),
        scalar("array_join", 2..=3, join),
        scalar("flatten", 1..=1, flatten),
        scalar("slice", 3..=3, slice),
        scalar("sequence", 2..=3, sequence),
    ]
}

pub(crate) fn make_array(values: Vec<Value>, dialect: Dialect) -> Result<Value> {
    let (values, item) = Value::unify(values, dialect)?;
    if values.is_empty() {
        return Ok(Value::literal(ScalarValue::List(
            ScalarValue::new_list_nullable(&[], &item),
        )));
    }
    Ok(Value::kernel(
        "array",
        values,
        types::array(item),
        nested::zip_columns,
    ))
}

pub(super) fn join(args: Args) -> Result<Value> {
    args.kernel(&[types::array(Utf8), Utf8], Utf8, |columns| {
        let (all, texts) = (items(&columns[0]).as_string::<i32>(), |index: usize| {
            columns[index].as_string::<i32>()
        });
        let joined = ranges(&columns[0])
            .into_iter()
            .enumerate()
            .map(|(row, range)| {
                let range = range.filter(|_| columns.iter().all(|column| column.is_valid(row)))?;
                let for_null = (columns.len() > 2).then(|| texts(2).value(row));
                Some(
                    range
                        .filter_map(|at| all.is_valid(at).then(|| all.value(at)).or(for_null))
                        .join(texts(1).value(row)),
                )
            });
        Ok(Arc::new(joined.collect::<StringArray>()))
    })
}

pub(super) fn flatten(args: Args) -> Result<Value> {
    match args.array(0)? {
        (arrays, inner @ List(_)) => Ok(Value::kernel("flatten", [arrays], inner, |columns| {
            nested::flatten(&columns[0])
        })),
        _ => Err(args.mismatch(0, "an array of arrays")),
    }
}

pub(super) fn concat(arrays: Vec<Value>, dialect: Dialect) -> Result<Value> {
    let args = Args::new("concat", Value::unify(arrays, dialect)?.0, dialect);
    Ok(Value::kernel(
        "concat",
        args.values.clone(),
        args.array(0)?.0.ty,
        nested::concat_lists,
    ))
}

pub(super) fn size(args: Args, of_null: Option<i32>) -> Result<Value> {
    let collection = if matches!(args.ty(0), Map(..)) {
        args.value(0)
    } else {
        args.array(0)?.0
    };
    Ok(Value::kernel_with(
        format!("size_{of_null:?}"),
        of_null,
        [collection],
        Int32,
        |&of_null, columns| {
            Ok(Arc::new(
                ranges(&columns[0])
                    .iter()
                    .map(|row| row.as_ref().map(|row| row.len() as i32).or(of_null))
                    .collect::<Int32Array>(),
            ))
        },
    ))
}

/// A map's value, or an array's item. `element_at` counts from 1 and backwards from -1; `[]` and `get` count from 0.
pub(crate) fn element(args: Args) -> Result<Value> {
    if let Some((key, value)) = types::map_parts(args.ty(0)) {
        return Ok(Value::kernel(
            "map_value",
            [args.value(0), args.get(1, key)?],
            value.clone(),
            |columns| {
                let maps = columns[0].as_map();
                nested::pick(
                    maps.values(),
                    nested::find(maps.keys(), &ranges(&columns[0]), &columns[1])?,
                )
            },
        ));
    }
    let ((array, item), from_one) = (args.array(0)?, args.name.ends_with("element_at"));
    let is_strict = args.dialect.ansi && !args.is_try() && args.name != "get";
    let formula = Formula::new(
        &args.name,
        (from_one, is_strict),
        |&(from_one, is_strict), columns| {
            let indexes = columns[1].as_primitive::<Int32Type>();
            if from_one && indexes.iter().contains(&Some(0)) {
                bail!(Data, "`element_at` counts from 1, so there is no item 0");
            }
            let positions = ranges(&columns[0])
                .into_iter()
                .zip(indexes)
                .map(|(row, index)| {
                    let Some((row, index)) = row.zip(index) else {
                        return Ok(None);
                    };
                    let position = match index {
                        0.. => row.clone().nth(index as usize - usize::from(from_one)),
                        _ => row
                            .clone()
                            .nth_back(index.unsigned_abs() as usize - 1)
                            .filter(|_| from_one),
                    };
                    if is_strict && position.is_none() {
                        bail!(
                            Data,
                            "the array has {}, and so no item {index}; `get` gives NULL for it",
                            count(row.len() as u64, "item")
                        );
                    }
                    Ok(position)
                });
            nested::pick(items(&columns[0]), positions.collect::<Result<Vec<_>>>()?)
        },
    );
    Ok(formula
        .with_nature(Nature::in_dialect(args.dialect))
        .call([array, args.get(1, &Int32)?], item))
}

/// An array and a value to look for, of one type.
pub(crate) fn with_needle(args: &Args) -> Result<[Value; 2]> {
    let dialect = args.dialect;
    let (array, item) = args.array(0)?;
    let both = Value::unify_strictly(vec![Value::null(&item), args.value(1)], dialect);
    let (_, ty) = both.map_err(|_| args.mismatch(1, &types::name(&item)))?;
    Ok([
        array.cast(&types::array(ty.clone()), dialect),
        args.value(1).cast(&ty, dialect),
    ])
}

/// NULL if the value is not found, and a NULL item might have been it.
pub(crate) fn contains(args: Args) -> Result<Value> {
    Ok(Value::kernel(
        "array_contains",
        with_needle(&args)?,
        Boolean,
        |columns| {
            let (all, ranges) = (items(&columns[0]), ranges(&columns[0]));
            let verdicts = nested::find(all, &ranges, &columns[1])?
                .into_iter()
                .zip(ranges)
                .enumerate()
                .map(|(row, (found, range))| {
                    let mut range = range.filter(|_| columns[1].is_valid(row))?;
                    (found.is_some() || range.all(|at| all.is_valid(at))).then_some(found.is_some())
                });
            Ok(Arc::new(verdicts.collect::<BooleanArray>()))
        },
    ))
}

/// The items of all arrays of a column.
pub(super) struct Items {
    rows: Rows,
    nulls: Option<datafusion::arrow::buffer::NullBuffer>,
}

impl Items {
    fn new(values: &ArrayRef) -> Result<Self> {
        Ok(Self {
            rows: nested::comparable(std::slice::from_ref(values))?,
            nulls: values.logical_nulls(),
        })
    }

    pub(super) fn compare(&self, a: usize, b: usize) -> std::cmp::Ordering {
        self.rows.row(a).cmp(&self.rows.row(b))
    }

    pub(super) fn is_null(&self, at: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(at))
    }
}

/// Makes each array anew from its own items, whose positions `change` reorders or removes.
#[track_caller]
pub(crate) fn rearrange(args: Args, change: fn(&Items, &mut Vec<usize>)) -> Result<Value> {
    let (array, _) = args.array(0)?;
    Ok(Value::kernel_with(
        args.name,
        Aside(change),
        [array.clone()],
        array.ty,
        |Aside(change), columns| {
            let all = Items::new(items(&columns[0]))?;
            let rows = ranges(&columns[0]).into_iter().map(|row| {
                let mut positions = row?.collect();
                change(&all, &mut positions);
                Some(positions)
            });
            nested::gather(items(&columns[0]), rows)
        },
    ))
}

/// The least or the greatest item, as the function's name says.
pub(crate) fn extreme(args: Args) -> Result<Value> {
    let end = Value::literal(if matches!(args.name.as_str(), "array_min" | "least") {
        1
    } else {
        -1
    });
    element(args.call(
        "try_element_at",
        [sort(args.call("sort", [compact(args.clone())?]))?, end],
    ))
}

pub(super) fn sort(args: Args) -> Result<Value> {
    rearrange(
        Args {
            name: "sort".into(),
            ..args
        },
        |all, items| items.sort_by(|a, b| all.compare(*a, *b)),
    )
}

pub(super) fn sort_array(args: Args) -> Result<Value> {
    let args = args.or(1, true).exactly(1, &Boolean)?;
    if args.is_null_constant(1) {
        return Ok(Value::null(&args.array(0)?.0.ty));
    }
    match args.constant_text(1)?.as_str() {
        "false" => rearrange(args.named("sort_descending"), |all, items| {
            items.sort_by(|a, b| all.compare(*b, *a))
        }),
        _ => sort(args),
    }
}

/// Sorts an array of structs by their first members, one for each of the `options`.
pub(crate) fn sort_by_members(array: Value, options: Vec<SortOptions>) -> Value {
    if options.is_empty() {
        return array;
    }
    Value::kernel_with(
        format!("sort{options:?}"),
        options,
        [array.clone()],
        array.ty,
        |options, columns| {
            let keys = &items(&columns[0]).as_struct().columns()[..options.len()];
            let fields = keys
                .iter()
                .zip(options)
                .map(|(key, it)| SortField::new_with_options(key.data_type().clone(), *it));
            let rows = RowConverter::new(fields.collect())?.convert_columns(keys)?;
            nested::gather(
                items(&columns[0]),
                ranges(&columns[0])
                    .into_iter()
                    .map(|row| Some(row?.sorted_by_key(|at| rows.row(*at)))),
            )
        },
    )
}

pub(super) fn distinct(args: Args) -> Result<Value> {
    rearrange(args, |all, items| {
        *items = items
            .iter()
            .copied()
            .unique_by(|at| all.rows.row(*at))
            .collect()
    })
}

pub(crate) fn compact(args: Args) -> Result<Value> {
    rearrange(
        Args {
            name: "array_compact".into(),
            ..args
        },
        |all, items| items.retain(|at| !all.is_null(*at)),
    )
}

/// The distinct items of the first array that are, or are not, in the second.
fn filter_by_membership(args: Args, wanted: bool) -> Result<Value> {
    let (arrays, ty) = Value::unify(vec![args.array(0)?.0, args.array(1)?.0], args.dialect)?;
    Ok(Value::kernel_with(
        args.name,
        wanted,
        arrays,
        ty,
        |&wanted, columns| {
            let both = nested::concat_lists(columns)?;
            let all = Items::new(items(&both))?.rows;
            let rows = ranges(&both)
                .into_iter()
                .zip(ranges(&columns[0]))
                .map(|(both, first)| {
                    let (both, first) = both.zip(first)?;
                    let others: HashSet<_> = both
                        .clone()
                        .skip(first.len())
                        .map(|at| all.row(at))
                        .collect();
                    Some(
                        both.take(first.len())
                            .filter(|at| others.contains(&all.row(*at)) == wanted)
                            .unique_by(|at| all.row(*at))
                            .collect_vec(),
                    )
                });
            nested::gather(items(&both), rows)
        },
    ))
}

pub(super) fn slice(args: Args) -> Result<Value> {
    let ty = args.array(0)?.0.ty;
    args.kernel(&[ty.clone(), Int32], ty, |columns| {
        let (starts, lengths) = (
            columns[1].as_primitive::<Int32Type>(),
            columns[2].as_primitive::<Int32Type>(),
        );
        if starts.iter().contains(&Some(0)) || lengths.iter().flatten().any(|length| length < 0) {
            bail!(Data, "`slice` counts from 1, and takes no negative length");
        }
        let rows =
            itertools::izip!(ranges(&columns[0]), starts, lengths).map(|(row, start, length)| {
                let (row, start) = row.zip(start)?;
                let skipped = if start > 0 {
                    start as usize - 1
                } else {
                    row.len()
                        .checked_sub(start.unsigned_abs() as usize)
                        .unwrap_or(row.len())
                };
                Some(row.skip(skipped).take(length? as usize))
            });
        nested::gather(items(&columns[0]), rows)
    })
}

/// Works on 64-bit integers: numbers as they are, and dates and timestamps as microseconds.
fn sequence(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let (ends, item) = Value::unify(args.values[..2].to_vec(), dialect)?;
    let is_time = types::is_datetime(&item);
    let (carrier, step_type) = match args.values.get(2).map(|step| &step.ty) {
        _ if item.is_integer() => (Int64, Int64),
        _ if !is_time => return Err(args.mismatch(0, "whole numbers, dates or timestamps")),
        Some(step) if types::counts_months(step) => (types::TIMESTAMP_NTZ, types::months()),
        // Whole days move the clock on the wall, and anything shorter is time that passes.
        Some(step)
            if item == types::timestamp()
                && types::extent(step) != Some(Extent::of(Field::Day)) =>
        {
            (item.clone(), types::micros())
        }
        _ => (types::TIMESTAMP_NTZ, types::micros()),
    };
    let by_months = types::counts_months(&step_type);
    let step = (args.count() == 3)
        .then(|| args.get(2, &step_type))
        .transpose()?;
    let step = step.map(|step| if is_time { step.count() } else { step });
    let values = ends
        .into_iter()
        .map(|end| end.cast(&carrier, dialect))
        .chain(step)
        .collect_vec();
    let held = (carrier.clone(), if is_time { DAY } else { 1 }, by_months);
    let name = format!("sequence_{by_months}");
    let list = Value::kernel_with(
        name,
        held,
        values,
        types::array(carrier),
        |(carrier, step, by_months), columns| count_up(columns, carrier, *step, *by_months),
    );
    Ok(list.cast(&types::array(item), dialect))
}

fn count_up(
    columns: &[ArrayRef],
    carrier: &DataType,
    default_step: i64,
    by_months: bool,
) -> Result<ArrayRef> {
    let columns: Vec<_> = columns
        .iter()
        .map(|column| arrow_cast(column, &Int64))
        .try_collect()?;
    let (mut values, mut lengths) = (Vec::new(), Vec::new());
    for row in 0..columns[0].len() {
        let given = columns.iter().map(|it| {
            it.is_valid(row)
                .then(|| it.as_primitive::<Int64Type>().value(row))
        });
        let Some(given) = given.collect::<Option<Vec<_>>>() else {
            lengths.push(None);
            continue;
        };
        let (start, stop, before) = (given[0], given[1], values.len());
        let step = given.get(2).copied().unwrap_or(if start <= stop {
            default_step
        } else {
            -default_step
        });
        if start != stop && (step == 0 || (step > 0) != (start < stop)) {
            bail!(
                Data,
                "the step of `sequence` does not lead from its start to its stop"
            );
        }
        let nth = |n: i64| {
            if by_months {
                calendar::add_months(start, step.checked_mul(n)?)
            } else {
                start.checked_add(step.checked_mul(n)?)
            }
        };
        let most = (stop.abs_diff(start)
            / step.unsigned_abs().max(1)
            / if by_months { 28 * DAY as u64 } else { 1 })
        .saturating_add(1);
        if most > (MAX_ITEMS - before) as u64 {
            bail!(Limit, "`sequence` would make more than {MAX_ITEMS} items");
        }
        values.extend(
            (0..most as i64)
                .map_while(nth)
                .take_while(|value| (start.min(stop)..=start.max(stop)).contains(value)),
        );
        lengths.push(Some(values.len() - before));
    }
    nested::lists(arrow_cast(&Int64Array::from(values), carrier)?, &lengths)
}
