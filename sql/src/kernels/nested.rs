//! Taking arrays, maps and structs apart, and putting them together.
//!
//! Arrow keeps the items of all rows of an array column in one flat array. Most functions on arrays
//! therefore take [`items`] and [`ranges`], choose positions, and [`gather`] new arrays from those.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, UInt32Array, make_array,
    make_comparator, new_null_array,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::{SortOptions, concat, take};
use datafusion::arrow::datatypes::{DataType, Fields};
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use indexmap::IndexMap;
use itertools::Itertools;

use super::text::to_text;
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::name::same;
use crate::types;

/// Where each row's items lie among all items of an array or map column. None for a NULL row.
pub fn ranges(column: &ArrayRef) -> Vec<Option<Range<usize>>> {
    let offsets = match column.as_map_opt() {
        Some(maps) => maps.value_offsets(),
        None => column.as_list::<i32>().value_offsets(),
    };
    let all_ranges = offsets
        .windows(2)
        .map(|ends| ends[0] as usize..ends[1] as usize);
    let unless_null = |(row, range)| column.is_valid(row).then_some(range);
    all_ranges.enumerate().map(unless_null).collect()
}

/// The items of all rows of an array column.
pub fn items(lists: &ArrayRef) -> &ArrayRef {
    lists.as_list::<i32>().values()
}

/// The values at `positions`, with NULL for None.
pub fn pick(
    values: &ArrayRef,
    positions: impl IntoIterator<Item = Option<usize>>,
) -> Result<ArrayRef> {
    let positions = positions.into_iter().map(|position| Some(position? as u32));
    let positions: UInt32Array = positions.collect();
    if values.is_empty() {
        return Ok(new_null_array(values.data_type(), positions.len()));
    }
    Ok(take(values, &positions, None)?)
}

/// A column of arrays, each made of the `values` at its positions.
pub fn gather(
    values: &ArrayRef,
    rows: impl IntoIterator<Item = Option<impl IntoIterator<Item = usize>>>,
) -> Result<ArrayRef> {
    let mut positions = Vec::new();
    let mut lengths = Vec::new();
    for row in rows {
        let Some(row) = row else {
            lengths.push(None);
            continue;
        };
        let start = positions.len();
        positions.extend(row);
        lengths.push(Some(positions.len() - start));
    }
    let items = pick(values, positions.into_iter().map(Some))?;
    lists(items, &lengths)
}

/// Cuts `values` into arrays of these lengths, with NULL for None.
pub fn lists(values: ArrayRef, lengths: &[Option<usize>]) -> Result<ArrayRef> {
    if i32::try_from(values.len()).is_err() {
        bail!(
            Limit,
            "the arrays of one batch of rows hold more than {} items",
            i32::MAX
        );
    }
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    let validity = lengths.iter().map(Option::is_some).collect();
    let element = types::element(values.data_type().clone());
    let lists = ListArray::try_new(element, offsets, values, Some(validity))?;
    Ok(Arc::new(lists))
}

/// The arrays that `array(a, b, ...)` makes of one or more columns of one type.
pub(crate) fn zip_columns(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let rows = columns[0].len();
    let all = concat(&columns.iter().map(AsRef::as_ref).collect_vec())?;
    let positions = |row| (0..columns.len()).map(move |column| column * rows + row);
    gather(&all, (0..rows).map(positions).map(Some))
}

/// Joins the arrays of several columns row by row. A NULL among them makes the row NULL.
pub(crate) fn concat_lists(columns: &[ArrayRef]) -> Result<ArrayRef> {
    flatten(&zip_columns(columns)?)
}

/// Joins the arrays inside each row's array. A NULL among them makes the row NULL.
pub fn flatten(outer: &ArrayRef) -> Result<ArrayRef> {
    let inner = items(outer);
    let inner_ranges = ranges(inner);
    let positions = |row: Option<Range<usize>>| {
        let parts: Option<Vec<_>> = inner_ranges[row?].iter().cloned().collect();
        Some(parts?.into_iter().flatten())
    };
    gather(items(inner), ranges(outer).into_iter().map(positions))
}

/// A struct's members, NULL wherever the struct is.
pub fn members(structs: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let masked = |member: &ArrayRef| {
        if member.data_type().is_null() {
            return Ok(member.clone());
        }
        let nulls = NullBuffer::union(structs.nulls(), member.nulls());
        let data = member.to_data().into_builder().nulls(nulls).build()?;
        Ok(make_array(data))
    };
    structs.as_struct().columns().iter().map(masked).collect()
}

/// A map's keys and its values, as two columns of arrays.
pub(crate) fn keys_and_values(maps: &ArrayRef) -> Result<(ArrayRef, ArrayRef)> {
    let keys = gather(maps.as_map().keys(), ranges(maps))?;
    let values = gather(maps.as_map().values(), ranges(maps))?;
    Ok((keys, values))
}

/// The maps that pair two columns of arrays. As in Spark, a NULL or repeated key is an error.
pub fn map(keys: &ArrayRef, values: &ArrayRef) -> Result<ArrayRef> {
    let (keys, values) = align(keys, values)?;
    check_keys(&keys)?;
    let all_keys = items(&keys).clone();
    let all_values = items(&values).clone();
    let map_type = types::map(all_keys.data_type().clone(), all_values.data_type().clone());
    let DataType::Map(entry, is_sorted) = map_type else {
        bail!(Engine, "a map's type is not a map");
    };
    let DataType::Struct(parts) = entry.data_type().clone() else {
        bail!(Engine, "a map's entry is not a struct");
    };
    let entries = StructArray::try_new(parts, vec![all_keys, all_values], None)?;
    let offsets = keys.as_list().offsets().clone();
    let maps = MapArray::try_new(entry, offsets, entries, keys.nulls().cloned(), is_sorted)?;
    Ok(Arc::new(maps))
}

/// Gives arrays of keys and of values the same offsets. A row is NULL in both if it is in either.
fn align(keys: &ArrayRef, values: &ArrayRef) -> Result<(ArrayRef, ArrayRef)> {
    let mut key_ranges = Vec::with_capacity(keys.len());
    let mut value_ranges = Vec::with_capacity(values.len());
    for row in ranges(keys).into_iter().zip(ranges(values)) {
        let (Some(key_range), Some(value_range)) = row else {
            key_ranges.push(None);
            value_ranges.push(None);
            continue;
        };
        if key_range.len() != value_range.len() {
            bail!(Data, "a map needs as many values as keys");
        }
        key_ranges.push(Some(key_range));
        value_ranges.push(Some(value_range));
    }
    let keys = gather(items(keys), key_ranges)?;
    let values = gather(items(values), value_ranges)?;
    Ok((keys, values))
}

/// The same as [`map`], but a key that comes again gives its first place a new value.
pub(crate) fn map_of_last_values(keys: &ArrayRef, values: &ArrayRef) -> Result<ArrayRef> {
    let (keys, values) = align(keys, values)?;
    let comparable = comparable(std::slice::from_ref(items(&keys)))?;
    let last_places = |range: Range<usize>| {
        let by_key: IndexMap<_, _> = range.map(|at| (comparable.row(at), at)).collect();
        by_key.into_values().collect_vec()
    };
    let rows = ranges(&keys)
        .into_iter()
        .map(|range| range.map(last_places))
        .collect_vec();
    map(
        &gather(items(&keys), rows.clone())?,
        &gather(items(&values), rows)?,
    )
}

/// Fails if one of these arrays of keys has a NULL, or has a key twice.
fn check_keys(keys: &ArrayRef) -> Result<()> {
    let all_keys = items(keys);
    if all_keys.logical_null_count() > 0 {
        bail!(Data, "a map's key cannot be NULL");
    }
    let comparable = comparable(std::slice::from_ref(all_keys))?;
    for range in ranges(keys).into_iter().flatten() {
        if let Some(repeated) = range.duplicates_by(|at| comparable.row(*at)).next() {
            let key = to_text(&all_keys.slice(repeated, 1), Dialect::DEFAULT)?;
            bail!(Data, "a map has the key '{}' twice", key.value(0));
        }
    }
    Ok(())
}

/// A conversion for each part of a column that has to change and cannot be taken apart.
type Convert<'a> = &'a dyn Fn(&ArrayRef, &DataType) -> Result<ArrayRef>;

/// How the members of a struct find those of another.
#[derive(Clone, Copy)]
enum Matching {
    ByPosition,
    ByName,
}

/// Takes a column to a type of the same shape. A struct's members are matched by position.
pub(crate) fn convert_leaves(
    column: &ArrayRef,
    to: &DataType,
    convert: Convert,
) -> Result<ArrayRef> {
    reshape(column, to, Matching::ByPosition, convert)
}

/// Takes a column to a type of the same shape. A struct's members are matched by name, and one that
/// it lacks is NULL.
pub fn by_name(column: &ArrayRef, to: &DataType, convert: Convert) -> Result<ArrayRef> {
    reshape(column, to, Matching::ByName, convert)
}

fn reshape(
    column: &ArrayRef,
    to: &DataType,
    matching: Matching,
    convert: Convert,
) -> Result<ArrayRef> {
    match (column.data_type(), to) {
        (from, _) if from == to => Ok(column.clone()),
        (DataType::List(_), DataType::List(item)) => {
            let (_, offsets, items, nulls) = column.as_list::<i32>().clone().into_parts();
            let items = reshape(&items, item.data_type(), matching, convert)?;
            let lists = ListArray::try_new(item.clone(), offsets, items, nulls)?;
            Ok(Arc::new(lists))
        }
        (DataType::Struct(_), DataType::Struct(fields)) => {
            reshape_structs(column, fields, matching, convert)
        }
        (DataType::Map(..), _) if let Some((key, value)) = types::map_parts(to) => {
            let (keys, values) = keys_and_values(column)?;
            let keys = reshape(&keys, &types::array(key.clone()), matching, convert)?;
            let values = reshape(&values, &types::array(value.clone()), matching, convert)?;
            map(&keys, &values)
        }
        _ => convert(column, to),
    }
}

fn reshape_structs(
    column: &ArrayRef,
    fields: &Fields,
    matching: Matching,
    convert: Convert,
) -> Result<ArrayRef> {
    let own_fields = column.as_struct().fields();
    let own_members = members(column)?;
    let mut arranged = Vec::new();
    for (position, field) in fields.iter().enumerate() {
        let source = match matching {
            Matching::ByPosition => Some(position),
            Matching::ByName => own_fields
                .iter()
                .position(|own| same(own.name(), field.name())),
        };
        let Some(index) = source else {
            arranged.push(new_null_array(field.data_type(), column.len()));
            continue;
        };
        // If a position is missing, the struct below refuses its members.
        if let Some(member) = own_members.get(index) {
            arranged.push(reshape(member, field.data_type(), matching, convert)?);
        }
    }
    let structs = StructArray::try_new(fields.clone(), arranged, column.nulls().cloned())?;
    Ok(Arc::new(structs))
}

/// Rows as bytes that compare and hash as the values do, with NULL first and equal to NULL.
pub fn comparable(columns: &[ArrayRef]) -> Result<Rows> {
    let fields = columns
        .iter()
        .map(|column| SortField::new(column.data_type().clone()))
        .collect();
    Ok(RowConverter::new(fields)?.convert_columns(columns)?)
}

/// For each row, where its needle first stands among the `values` of its range.
pub fn find(
    values: &ArrayRef,
    ranges: &[Option<Range<usize>>],
    needles: &ArrayRef,
) -> Result<Vec<Option<usize>>> {
    let compare = make_comparator(values, needles, SortOptions::default())?;
    let first = |(row, range): (usize, &Option<Range<usize>>)| {
        let mut range = range.clone()?;
        if needles.is_null(row) {
            return None;
        }
        range.find(|at| compare(*at, row) == Ordering::Equal)
    };
    Ok(ranges.iter().enumerate().map(first).collect())
}
