//! Taking arrays, maps and structs apart, and putting them together.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::{SortOptions, concat, take};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use itertools::Itertools;

use super::text::to_text;
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::name::same;
use crate::types;

/// Where each row's items lie among all items of an array or map column. None for a NULL row.
pub fn ranges(column: &ArrayRef) -> Vec<Option<Range<usize>>> {
    let offsets = column.as_map_opt().map_or_else(
        || column.as_list::<i32>().value_offsets(),
        |map| map.value_offsets(),
    );
    let range = |(row, ends): (usize, &[i32])| {
        column
            .is_valid(row)
            .then(|| ends[0] as usize..ends[1] as usize)
    };
    offsets.windows(2).enumerate().map(range).collect()
}

pub fn items(lists: &ArrayRef) -> &ArrayRef {
    lists.as_list::<i32>().values()
}

/// The values at `positions`, with NULL for None.
pub fn pick(
    values: &ArrayRef,
    positions: impl IntoIterator<Item = Option<usize>>,
) -> Result<ArrayRef> {
    let positions: UInt32Array = positions
        .into_iter()
        .map(|position| position.map(|it| it as u32))
        .collect();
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
    let (mut positions, mut lengths) = (Vec::new(), Vec::new());
    for row in rows {
        let start = positions.len();
        lengths.push(
            row.map(|row| positions.extend(row))
                .map(|()| positions.len() - start),
        );
    }
    lists(pick(values, positions.into_iter().map(Some))?, &lengths)
}

/// Cuts `values` into arrays of these lengths.
pub fn lists(values: ArrayRef, lengths: &[Option<usize>]) -> Result<ArrayRef> {
    if i32::try_from(values.len()).is_err() {
        bail!(
            Limit,
            "the arrays of one batch of rows hold more than {} items",
            i32::MAX
        );
    }
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    let nulls = lengths.iter().map(Option::is_some).collect();
    Ok(Arc::new(ListArray::try_new(
        types::element(values.data_type().clone()),
        offsets,
        values,
        Some(nulls),
    )?))
}

/// `array(a, b, ...)`, for one or more columns of one type.
pub(crate) fn zip_columns(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let rows = columns[0].len();
    let all = concat(&columns.iter().map(AsRef::as_ref).collect_vec())?;
    gather(
        &all,
        (0..rows).map(|row| Some((0..columns.len()).map(move |column| column * rows + row))),
    )
}

/// Joins the arrays of several columns row by row. A NULL among them makes the row NULL.
pub(crate) fn concat_lists(columns: &[ArrayRef]) -> Result<ArrayRef> {
    flatten(&zip_columns(columns)?)
}

pub fn flatten(nested: &ArrayRef) -> Result<ArrayRef> {
    let inner = ranges(items(nested));
    let joined = |row: Option<Range<usize>>| {
        Some(
            inner[row?]
                .iter()
                .cloned()
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten(),
        )
    };
    gather(items(items(nested)), ranges(nested).into_iter().map(joined))
}

/// A struct's members, NULL wherever the struct is.
pub fn members(structs: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let masked = |member: &ArrayRef| match member.data_type() {
        DataType::Null => Ok(member.clone()),
        _ => Ok(make_array(
            member
                .to_data()
                .into_builder()
                .nulls(NullBuffer::union(structs.nulls(), member.nulls()))
                .build()?,
        )),
    };
    structs.as_struct().columns().iter().map(masked).collect()
}

/// A map's keys and its values, as two columns of arrays.
pub(crate) fn keys_and_values(maps: &ArrayRef) -> Result<(ArrayRef, ArrayRef)> {
    Ok((
        gather(maps.as_map().keys(), ranges(maps))?,
        gather(maps.as_map().values(), ranges(maps))?,
    ))
}

/// Pairs two columns of arrays. As in Spark, a NULL or repeated key is an error.
pub fn map(keys: &ArrayRef, values: &ArrayRef) -> Result<ArrayRef> {
    let pairs = ranges(keys)
        .into_iter()
        .zip(ranges(values))
        .map(|(keys, values)| keys.zip(values))
        .collect_vec();
    if pairs
        .iter()
        .flatten()
        .any(|(keys, values)| keys.len() != values.len())
    {
        bail!(Data, "a map needs as many values as keys");
    }
    let keys = gather(items(keys), pairs.iter().map(|pair| Some(pair.clone()?.0)))?;
    let values = gather(
        items(values),
        pairs.iter().map(|pair| Some(pair.clone()?.1)),
    )?;
    if items(&keys).logical_null_count() > 0 {
        bail!(Data, "a map's key cannot be NULL");
    }
    let comparable = comparable(std::slice::from_ref(items(&keys)))?;
    if let Some(twice) = ranges(&keys)
        .into_iter()
        .flatten()
        .find_map(|row| row.duplicates_by(|at| comparable.row(*at)).next())
    {
        bail!(
            Data,
            "a map has the key '{}' twice",
            to_text(&items(&keys).slice(twice, 1), Dialect::DEFAULT)?.value(0)
        );
    }
    let DataType::Map(entry, _) = types::map(
        items(&keys).data_type().clone(),
        items(&values).data_type().clone(),
    ) else {
        bail!(Engine, "a map's type is not a map");
    };
    let DataType::Struct(parts) = entry.data_type().clone() else {
        bail!(Engine, "a map's entry is not a struct")
    };
    let entries = StructArray::try_new(
        parts,
        vec![items(&keys).clone(), items(&values).clone()],
        None,
    )?;
    Ok(Arc::new(MapArray::try_new(
        entry,
        keys.as_list().offsets().clone(),
        entries,
        keys.nulls().cloned(),
        false,
    )?))
}

/// Gets each part of a column that has to change and cannot be taken apart.
type Convert<'a> = &'a dyn Fn(&ArrayRef, &DataType) -> Result<ArrayRef>;

/// How the members of a struct find those of another.
#[derive(Clone, Copy)]
enum Matching {
    ByPosition,
    ByName,
}

/// Takes a column to a type of the same shape.
pub(crate) fn convert_leaves(
    column: &ArrayRef,
    to: &DataType,
    convert: Convert,
) -> Result<ArrayRef> {
    reshape(column, to, Matching::ByPosition, convert)
}

/// The same, but a struct's members are matched by name, and one that it lacks is NULL.
pub fn by_name(column: &ArrayRef, to: &DataType, convert: Convert) -> Result<ArrayRef> {
    reshape(column, to, Matching::ByName, convert)
}

fn reshape(
    column: &ArrayRef,
    to: &DataType,
    matching: Matching,
    convert: Convert,
) -> Result<ArrayRef> {
    let inner = |part: &ArrayRef, to: &DataType| reshape(part, to, matching, convert);
    Ok(match (column.data_type(), to) {
        (from, _) if from == to => column.clone(),
        (DataType::List(_), DataType::List(item)) => {
            let (_, offsets, items, nulls) = column.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(
                item.clone(),
                offsets,
                inner(&items, item.data_type())?,
                nulls,
            )?)
        }
        (DataType::Struct(own), DataType::Struct(fields)) => {
            let given = members(column)?;
            let mut arranged = Vec::new();
            for (position, field) in fields.iter().enumerate() {
                let source = match matching {
                    Matching::ByPosition => Some(position),
                    Matching::ByName => own.iter().position(|own| same(own.name(), field.name())),
                };
                match source {
                    // If a position is missing, the struct below refuses its members.
                    Some(index) => arranged.extend(
                        given
                            .get(index)
                            .map(|it| inner(it, field.data_type()))
                            .transpose()?,
                    ),
                    None => arranged.push(new_null_array(field.data_type(), column.len())),
                }
            }
            Arc::new(StructArray::try_new(
                fields.clone(),
                arranged,
                column.nulls().cloned(),
            )?)
        }
        (DataType::Map(..), _) if let Some((key, value)) = types::map_parts(to) => {
            let (keys, values) = keys_and_values(column)?;
            map(
                &inner(&keys, &types::array(key.clone()))?,
                &inner(&values, &types::array(value.clone()))?,
            )?
        }
        _ => convert(column, to)?,
    })
}

/// Rows as bytes that compare and hash as the values do, with NULL first and equal to NULL.
pub fn comparable(columns: &[ArrayRef]) -> Result<Rows> {
    let fields = columns
        .iter()
        .map(|column| SortField::new(column.data_type().clone()))
        .collect();
    Ok(RowConverter::new(fields)?.convert_columns(columns)?)
}

/// For each row, where its `needle` first stands among the `values` of its range.
pub fn find(
    values: &ArrayRef,
    ranges: &[Option<Range<usize>>],
    needles: &ArrayRef,
) -> Result<Vec<Option<usize>>> {
    let compare = make_comparator(values, needles, SortOptions::default())?;
    let first = |(row, range): (usize, &Option<Range<usize>>)| {
        range
            .clone()
            .filter(|_| needles.is_valid(row))?
            .find(|at| compare(*at, row) == Ordering::Equal)
    };
    Ok(ranges.iter().enumerate().map(first).collect())
}
