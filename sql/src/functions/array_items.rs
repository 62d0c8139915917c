//! Functions that put items into arrays, take them out, or pair them.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, StructArray, make_comparator,
};
use datafusion::arrow::compute::{SortOptions, concat};
use datafusion::arrow::datatypes::DataType::{Boolean, Int32, Struct};
use datafusion::arrow::datatypes::Int32Type;
use itertools::{Itertools, izip};

use super::collection::{MAX_ITEMS, with_needle};
use super::{Args, Function, scalar};
use crate::diagnostic::{Result, bail};
use crate::kernels::nested::{self, items, ranges};
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("array_repeat", 2..=2, repeat),
        scalar("array_insert", 3..=3, insert),
        scalar("array_remove", 2..=2, |args| {
            let [array, item] = with_needle(&args)?;
            Ok(Value::kernel(
                "array_remove",
                [array.clone(), item],
                array.ty,
                |columns| {
                    let (all, unwanted) = (items(&columns[0]), &columns[1]);
                    let compare = make_comparator(all, unwanted, SortOptions::default())?;
                    let rows = ranges(&columns[0])
                        .into_iter()
                        .enumerate()
                        .map(|(row, range)| {
                            Some(
                                range
                                    .filter(|_| unwanted.is_valid(row))?
                                    .filter(|at| compare(*at, row).is_ne())
                                    .collect_vec(),
                            )
                        });
                    nested::gather(all, rows)
                },
            ))
        }),
        scalar("arrays_overlap", 2..=2, overlap),
    ]
}

fn check_size(lengths: impl Iterator<Item = i32>) -> Result<()> {
    if lengths
        .map(|length| u64::from(length.unsigned_abs()))
        .sum::<u64>()
        > MAX_ITEMS as u64
    {
        bail!(
            Limit,
            "the arrays of one batch of rows would hold more than {MAX_ITEMS} items"
        );
    }
    Ok(())
}

pub(super) fn repeat(args: Args) -> Result<Value> {
    args.kernel(
        &[args.ty(0).clone(), Int32],
        types::array(args.ty(0).clone()),
        |columns| {
            let counts = columns[1]
                .as_primitive::<Int32Type>()
                .iter()
                .map(|count| Some(count?.max(0)));
            check_size(counts.clone().flatten())?;
            nested::gather(
                &columns[0],
                counts
                    .enumerate()
                    .map(|(row, count)| Some(std::iter::repeat_n(row, count? as usize))),
            )
        },
    )
}

/// A position beyond either end fills the gap with NULLs.
fn insert(args: Args) -> Result<Value> {
    let [array, item] = with_needle(&args.call(&args.name, [args.value(0), args.value(2)]))?;
    Ok(Value::kernel(
        "array_insert",
        [array.clone(), args.get(1, &Int32)?, item],
        array.ty,
        |columns| {
            let (old, positions) = (items(&columns[0]), columns[1].as_primitive::<Int32Type>());
            check_size(positions.iter().flatten())?;
            if positions.iter().contains(&Some(0)) {
                bail!(Data, "`array_insert` counts from 1, or from -1 at the end");
            }
            let rows = izip!(0.., ranges(&columns[0]), positions).map(|(row, range, position)| {
                let (mut kept, position) = (range?.map(Some).collect_vec(), position?);
                let before = position.unsigned_abs() as usize - 1;
                if position < 0 {
                    kept.reverse();
                }
                kept.resize(kept.len().max(before), None);
                kept.insert(before, Some(old.len() + row));
                Some(if position < 0 {
                    kept.into_iter().rev().collect()
                } else {
                    kept
                })
            });
            with_gaps(&concat(&[old, &columns[2]])?, rows.collect())
        },
    ))
}

/// Like [`nested::gather`], with NULL for each None.
fn with_gaps(values: &ArrayRef, rows: Vec<Option<Vec<Option<usize>>>>) -> Result<ArrayRef> {
    let lengths = rows
        .iter()
        .map(|row| row.as_ref().map(Vec::len))
        .collect_vec();
    nested::lists(
        nested::pick(values, rows.into_iter().flatten().flatten())?,
        &lengths,
    )
}

/// NULL if they share nothing, and a NULL item might have been shared.
fn overlap(args: Args) -> Result<Value> {
    let (arrays, _) = Value::unify(vec![args.array(0)?.0, args.array(1)?.0], args.dialect)?;
    Ok(Value::kernel(
        "arrays_overlap",
        arrays,
        Boolean,
        |columns| {
            let both = nested::concat_lists(columns)?;
            let (all, nulls) = (
                nested::comparable(std::slice::from_ref(items(&both)))?,
                items(&both).logical_nulls(),
            );
            let is_known = |at: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*at));
            let verdicts =
                ranges(&both)
                    .into_iter()
                    .zip(ranges(&columns[0]))
                    .map(|(both, first)| {
                        let (mut both, first) = (both?, first?.len());
                        let seen: HashSet<_> = both
                            .clone()
                            .take(first)
                            .filter(is_known)
                            .map(|at| all.row(at))
                            .collect();
                        let found = both
                            .clone()
                            .skip(first)
                            .any(|at| seen.contains(&all.row(at)));
                        (found || first == 0 || first == both.len() || both.all(|at| is_known(&at)))
                            .then_some(found)
                    });
            Ok(Arc::new(verdicts.collect::<BooleanArray>()))
        },
    ))
}

/// An array of structs with these member `names`. NULLs make up for the shorter arrays.
pub fn zip(args: Args, names: Vec<String>) -> Result<Value> {
    let (arrays, item_types): (Vec<_>, Vec<_>) = (0..args.count())
        .map(|index| args.array(index))
        .process_results(|it| it.unzip())?;
    let fields = types::fields(names.into_iter().zip(item_types));
    Ok(Value::kernel_with(
        "arrays_zip",
        fields.clone(),
        arrays,
        types::array(Struct(fields)),
        |fields, columns| {
            let ranges = columns.iter().map(ranges).collect_vec();
            let longest = |row: usize| {
                ranges
                    .iter()
                    .try_fold(0, |most, it| Some(it[row].as_ref()?.len().max(most)))
            };
            let lengths = (0..columns[0].len()).map(longest).collect_vec();
            let members = columns.iter().zip(&ranges).map(|(column, ranges)| {
                let rows = ranges
                    .iter()
                    .zip(&lengths)
                    .filter_map(|(row, length)| row.clone().zip(*length));
                nested::pick(
                    items(column),
                    rows.flat_map(|(row, length)| (0..length).map(move |at| row.clone().nth(at))),
                )
            });
            nested::lists(
                Arc::new(StructArray::try_new(
                    fields.clone(),
                    members.try_collect()?,
                    None,
                )?),
                &lengths,
            )
        },
    ))
}
