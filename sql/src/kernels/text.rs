//! Any value as text, as `CAST(x AS STRING)` gives it.

use std::ops::Range;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type,
    IntervalMonthDayNanoType, TimestampMicrosecondType, TimestampNanosecondType,
};
use itertools::Itertools;

use super::calendar::{self, Zone};

use super::number::{format_big_decimal, format_decimal, format_float};
use super::pattern::Pattern;
use super::{interval, json, nested};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::types;

/// Each value of a column of any type as text. NULL stays NULL.
pub fn to_text(array: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    Ok(match array.data_type() {
        DataType::Float32 => format_values::<Float32Type>(array, format_float),
        DataType::Float64 => format_values::<Float64Type>(array, format_float),
        DataType::Decimal128(_, scale) if dialect.ansi => {
            format_values::<Decimal128Type>(array, |value| format_decimal(value, *scale))
        }
        DataType::Decimal128(_, scale) => {
            format_values::<Decimal128Type>(array, |value| format_big_decimal(value, *scale))
        }
        DataType::Date32 => format_values::<Date32Type>(array, calendar::format_date),
        ty if let Some(extent) = types::extent(ty) => {
            format_values::<TimestampNanosecondType>(array, |count| extent.format(count))
        }
        DataType::Timestamp(_, Some(_)) => timestamps_to_text(array, dialect.zone),
        DataType::Timestamp(_, None) => timestamps_to_text(array, Zone::UTC),
        DataType::Interval(_) => {
            format_values::<IntervalMonthDayNanoType>(array, interval::format_period)
        }
        DataType::Binary => {
            let values = array.as_binary::<i32>().iter();
            values
                .map(|bytes| bytes.map(String::from_utf8_lossy))
                .collect()
        }
        // A cast takes the value out. Here, as inside other types, a variant is shown as JSON.
        &types::VARIANT => {
            let keep_nulls = true;
            json::write(array, keep_nulls, dialect)?
        }
        DataType::List(_) => lists_to_text(array, dialect)?,
        DataType::Map(..) => maps_to_text(array, dialect)?,
        DataType::Struct(_) => structs_to_text(array, dialect)?,
        _ => cast(array, &DataType::Utf8)?.as_string().clone(),
    })
}

fn timestamps_to_text(times: &ArrayRef, zone: Zone) -> StringArray {
    format_values::<TimestampMicrosecondType>(times, |time| {
        calendar::format_timestamp(zone.to_local(time).unwrap_or(time))
    })
}

/// Arrays as in `[1, 2]`.
fn lists_to_text(lists: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    let items = to_text(nested::items(lists), dialect)?;
    let item = |at| or_null(&items, at);
    Ok(format_ranges(lists, |range| {
        format!("[{}]", range.map(item).join(", "))
    }))
}

/// Maps as in `{a -> 1, b -> 2}`.
fn maps_to_text(maps: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    let keys = to_text(maps.as_map().keys(), dialect)?;
    let values = to_text(maps.as_map().values(), dialect)?;
    let entry = |at| format!("{} -> {}", or_null(&keys, at), or_null(&values, at));
    Ok(format_ranges(maps, |range| {
        format!("{{{}}}", range.map(entry).join(", "))
    }))
}

/// Structs as in `{a, 1}`.
fn structs_to_text(structs: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    let mut members = Vec::new();
    for member in structs.as_struct().columns() {
        members.push(to_text(member, dialect)?);
    }
    Ok(format_rows(structs, |row| {
        let mut values = members.iter().map(|member| or_null(member, row));
        format!("{{{}}}", values.join(", "))
    }))
}

/// Timestamps as JSON and CSV have them: to the millisecond, and with their offset.
pub(super) fn to_iso_text(times: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    let (pattern, zone) = if *times.data_type() == types::TIMESTAMP_NTZ {
        ("yyyy-MM-dd'T'HH:mm:ss.SSS", Zone::UTC)
    } else {
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", dialect.zone)
    };
    let pattern = Pattern::get(pattern)?;
    let times = times.as_primitive::<TimestampMicrosecondType>().iter();
    Ok(times.map(|time| pattern.format(time?, zone)).collect())
}

/// Formats each value of a primitive array that is not NULL.
fn format_values<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    format: impl Fn(T::Native) -> String,
) -> StringArray {
    let values = array.as_primitive::<T>().iter();
    values.map(|value| value.map(&format)).collect()
}

/// Formats each row that is not NULL, from its number.
pub(super) fn format_rows(array: &ArrayRef, format: impl Fn(usize) -> String) -> StringArray {
    let text = |row| array.is_valid(row).then(|| format(row));
    (0..array.len()).map(text).collect()
}

/// Formats each array or map that is not NULL, from the range of its items.
pub(super) fn format_ranges(
    array: &ArrayRef,
    format: impl Fn(Range<usize>) -> String,
) -> StringArray {
    let ranges = nested::ranges(array).into_iter();
    ranges.map(|range| range.map(&format)).collect()
}

/// The text of a row, unless it is NULL.
pub(crate) fn at(texts: &StringArray, row: usize) -> Option<&str> {
    texts.is_valid(row).then(|| texts.value(row))
}

/// The text of a row, or the word `null`.
pub(crate) fn or_null(texts: &StringArray, row: usize) -> &str {
    at(texts, row).unwrap_or("null")
}
