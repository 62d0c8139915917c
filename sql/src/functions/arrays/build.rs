//! Making arrays out of values and out of other arrays, and text out of an array.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::compute;
use datafusion::arrow::datatypes::DataType::{Int32, List, Struct, Utf8};
use datafusion::arrow::datatypes::{Fields, Int32Type};
use datafusion::scalar::ScalarValue;
use itertools::{Itertools, izip};

use super::MAX_ITEMS;
use super::search::array_and_item;
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::functions::{Args, Function, MANY, scalar, structs};
use crate::kernels::nested::{self, items, ranges};
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("array", 0..=MANY, |args| make_array(args.values, args.dialect)),
        scalar("array_repeat", 2..=2, repeat),
        scalar("array_append array_prepend", 2..=2, append_or_prepend),
        scalar("array_insert", 3..=3, insert),
        scalar("flatten", 1..=1, flatten),
        scalar("slice", 3..=3, slice),
        scalar("array_join", 2..=3, join),
    ]
}

/// An array of these values, as the type that holds them all.
pub(crate) fn make_array(values: Vec<Value>, dialect: Dialect) -> Result<Value> {
    let (values, item_type) = Value::unify(values, dialect)?;
    if values.is_empty() {
        let empty = ScalarValue::new_list_nullable(&[], &item_type);
        return Ok(Value::literal(ScalarValue::List(empty)));
    }
    let ty = types::array(item_type);
    Ok(Value::kernel("array", values, ty, nested::zip_columns))
}

/// The items of several arrays in one.
pub(crate) fn concat(arrays: Vec<Value>, dialect: Dialect) -> Result<Value> {
    let (arrays, _) = Value::unify(arrays, dialect)?;
    let args = Args::new("concat", arrays, dialect);
    let (first, _) = args.array(0)?;
    let joined = Value::kernel("concat", args.values, first.ty, nested::concat_lists);
    Ok(joined)
}

pub(crate) fn repeat(args: Args) -> Result<Value> {
    let item_type = args.ty(0).clone();
    let ty = types::array(item_type.clone());
    args.kernel(&[item_type, Int32], ty, |columns| {
        let counts = columns[1].as_primitive::<Int32Type>();
        let counts = counts.iter().map(|count| Some(count?.max(0)));
        check_size(counts.clone().flatten())?;
        let rows = counts
            .enumerate()
            .map(|(row, count)| Some(std::iter::repeat_n(row, count? as usize)));
        nested::gather(&columns[0], rows)
    })
}

/// Makes sure that arrays of these lengths, whatever their signs, are not too large together.
fn check_size(lengths: impl Iterator<Item = i32>) -> Result<()> {
    let total: u64 = lengths.map(|length| u64::from(length.unsigned_abs())).sum();
    if total > MAX_ITEMS as u64 {
        bail!(
            Limit,
            "the arrays of one batch of rows would hold more than {MAX_ITEMS} items"
        );
    }
    Ok(())
}

fn append_or_prepend(args: Args) -> Result<Value> {
    let [array, item] = array_and_item(&args)?;
    let single = make_array(vec![item], args.dialect)?;
    if args.name == "array_append" {
        concat(vec![array, single], args.dialect)
    } else {
        concat(vec![single, array], args.dialect)
    }
}

/// `array_insert`. A position beyond either end fills the gap with NULLs.
fn insert(args: Args) -> Result<Value> {
    let [array, item] = array_and_item(&args.call(&args.name, [args.value(0), args.value(2)]))?;
    let ty = array.ty.clone();
    let values = [array, args.get(1, &Int32)?, item];
    Ok(Value::kernel("array_insert", values, ty, insert_items))
}

fn insert_items(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let old_items = items(&columns[0]);
    let indexes = columns[1].as_primitive::<Int32Type>();
    let new_items = &columns[2];
    check_size(indexes.iter().flatten())?;
    if indexes.iter().contains(&Some(0)) {
        bail!(Data, "`array_insert` counts from 1, or from -1 at the end");
    }
    let all_items = compute::concat(&[old_items, new_items])?;
    let new_positions = old_items.len()..;
    let rows = izip!(ranges(&columns[0]), indexes, new_positions)
        .map(|(range, index, new)| Some(with_inserted(range?, index?, new)))
        .collect_vec();
    let lengths = rows
        .iter()
        .map(|row| row.as_ref().map(Vec::len))
        .collect_vec();
    let picked = nested::pick(&all_items, rows.into_iter().flatten().flatten())?;
    nested::lists(picked, &lengths)
}

/// The positions of an array's items, with `new` among them at `index`, and None in any gap.
fn with_inserted(range: Range<usize>, index: i32, new: usize) -> Vec<Option<usize>> {
    let mut positions = range.map(Some).collect_vec();
    let skipped = index.unsigned_abs() as usize - 1;
    if index < 0 {
        positions.reverse();
    }
    positions.resize(positions.len().max(skipped), None);
    positions.insert(skipped, Some(new));
    if index < 0 {
        positions.reverse();
    }
    positions
}

pub(crate) fn flatten(args: Args) -> Result<Value> {
    let (arrays, inner_type @ List(_)) = args.array(0)? else {
        return Err(args.mismatch(0, "an array of arrays"));
    };
    Ok(Value::kernel("flatten", [arrays], inner_type, |columns| {
        nested::flatten(&columns[0])
    }))
}

/// `slice(array, start, length)`. A negative start counts from the end.
pub(crate) fn slice(args: Args) -> Result<Value> {
    let (array, _) = args.array(0)?;
    args.kernel(&[array.ty.clone(), Int32], array.ty, slice_arrays)
}

fn slice_arrays(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let starts = columns[1].as_primitive::<Int32Type>();
    let lengths = columns[2].as_primitive::<Int32Type>();
    if starts.iter().contains(&Some(0)) || lengths.iter().flatten().any(|length| length < 0) {
        bail!(Data, "`slice` counts from 1, and takes no negative length");
    }
    let rows = izip!(ranges(&columns[0]), starts, lengths).map(|(range, start, length)| {
        let range = range?;
        let start = start?;
        let skipped = if start > 0 {
            start as usize - 1
        } else {
            // A start before the first item gives no items.
            let from_end = start.unsigned_abs() as usize;
            range.len().checked_sub(from_end).unwrap_or(range.len())
        };
        Some(range.skip(skipped).take(length? as usize))
    });
    nested::gather(items(&columns[0]), rows)
}

/// `array_join`. It skips NULL items, unless a third argument stands in for them.
fn join(args: Args) -> Result<Value> {
    args.kernel(&[types::array(Utf8), Utf8], Utf8, join_items)
}

fn join_items(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = items(&columns[0]).as_string::<i32>();
    let separators = columns[1].as_string::<i32>();
    let stand_ins = columns.get(2).map(|column| column.as_string::<i32>());
    let rows = ranges(&columns[0]).into_iter().enumerate();
    let joined = rows.map(|(row, range)| {
        if columns.iter().any(|column| column.is_null(row)) {
            return None;
        }
        let stand_in = stand_ins.map(|stand_ins| stand_ins.value(row));
        let text_at = |at| {
            if texts.is_valid(at) {
                Some(texts.value(at))
            } else {
                stand_in
            }
        };
        Some(range?.filter_map(text_at).join(separators.value(row)))
    });
    Ok(Arc::new(joined.collect::<StringArray>()))
}

/// An array of structs with these member `names`. NULLs make up for the shorter arrays.
pub fn zip(args: Args, names: Vec<String>) -> Result<Value> {
    let mut arrays = Vec::new();
    let mut item_types = Vec::new();
    for index in 0..args.count() {
        let (array, item_type) = args.array(index)?;
        arrays.push(array);
        item_types.push(item_type);
    }
    let fields = types::fields(names.into_iter().zip(item_types));
    let ty = types::array(Struct(fields.clone()));
    let zipped = Value::kernel_with("arrays_zip", fields, arrays, ty, zip_items);
    Ok(zipped)
}

fn zip_items(fields: &Fields, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let ranges_by_column = columns.iter().map(ranges).collect_vec();
    let longest = |row: usize| {
        let mut longest = 0;
        for ranges in &ranges_by_column {
            longest = longest.max(ranges[row].as_ref()?.len());
        }
        Some(longest)
    };
    let lengths = (0..columns[0].len()).map(longest).collect_vec();
    let mut members = Vec::new();
    for (column, ranges) in columns.iter().zip(&ranges_by_column) {
        let positions = izip!(ranges, &lengths)
            .filter_map(|(range, length)| range.clone().zip(*length))
            .flat_map(|(range, length)| (0..length).map(move |index| range.clone().nth(index)));
        members.push(nested::pick(items(column), positions)?);
    }
    nested::lists(structs::of_columns(fields, members)?, &lengths)
}
