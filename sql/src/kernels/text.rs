//! Any value as text, as `CAST(x AS STRING)` gives it.

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::*;
use itertools::Itertools;

use super::calendar::{self, HOUR, MINUTE, Zone};
use super::nested::ranges;
use super::number::{format_big_decimal, format_decimal, format_float};
use super::pattern::Pattern;
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::types;

pub fn to_text(array: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    fn each<T: ArrowPrimitiveType>(
        array: &ArrayRef,
        format: impl Fn(T::Native) -> String,
    ) -> StringArray {
        array
            .as_primitive::<T>()
            .iter()
            .map(|value| value.map(&format))
            .collect()
    }
    let rows = |format: &dyn Fn(usize) -> String| {
        (0..array.len())
            .map(|row| array.is_valid(row).then(|| format(row)))
            .collect()
    };
    Ok(match array.data_type() {
        DataType::Float32 => each::<Float32Type>(array, format_float),
        DataType::Float64 => each::<Float64Type>(array, format_float),
        DataType::Decimal128(_, scale) => {
            let format = if dialect.ansi {
                format_decimal
            } else {
                format_big_decimal
            };
            each::<Decimal128Type>(array, |value| format(value, *scale))
        }
        DataType::Date32 => each::<Date32Type>(array, calendar::format_date),
        ty if let Some(extent) = types::extent(ty) => {
            each::<TimestampNanosecondType>(array, |count| extent.format(count))
        }
        DataType::Timestamp(_, zone) => {
            let zone = if zone.is_some() {
                dialect.zone
            } else {
                Zone::default()
            };
            each::<TimestampMicrosecondType>(array, |time| {
                calendar::format_timestamp(zone.to_local(time).unwrap_or(time))
            })
        }
        DataType::Interval(_) => each::<IntervalMonthDayNanoType>(array, format_period),
        DataType::Binary => array
            .as_binary::<i32>()
            .iter()
            .map(|bytes| bytes.map(String::from_utf8_lossy))
            .collect(),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            let items = to_text(list.values(), dialect)?;
            let ranges = ranges(array);
            rows(&|row| {
                format!(
                    "[{}]",
                    ranges[row]
                        .clone()
                        .unwrap_or_default()
                        .map(|item| or_null(&items, item))
                        .join(", ")
                )
            })
        }
        DataType::Map(..) => {
            let keys = to_text(array.as_map().keys(), dialect)?;
            let values = to_text(array.as_map().values(), dialect)?;
            let (entry, ranges) = (
                |at| format!("{} -> {}", or_null(&keys, at), or_null(&values, at)),
                ranges(array),
            );
            rows(&|row| {
                format!(
                    "{{{}}}",
                    ranges[row]
                        .clone()
                        .unwrap_or_default()
                        .map(entry)
                        .join(", ")
                )
            })
        }
        DataType::Struct(_) => {
            let members: Vec<_> = array
                .as_struct()
                .columns()
                .iter()
                .map(|member| to_text(member, dialect))
                .try_collect()?;
            rows(&|row| {
                format!(
                    "{{{}}}",
                    members.iter().map(|member| or_null(member, row)).join(", ")
                )
            })
        }
        _ => cast(array, &DataType::Utf8)?.as_string().clone(),
    })
}

/// Timestamps as JSON and CSV have them: to the millisecond, and with their offset.
pub(crate) fn to_iso_text(times: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    let has_zone = *times.data_type() != types::TIMESTAMP_NTZ;
    let pattern = Pattern::get(if has_zone {
        "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
    } else {
        "yyyy-MM-dd'T'HH:mm:ss.SSS"
    })?;
    let zone = if has_zone {
        dialect.zone
    } else {
        Zone::default()
    };
    Ok(times
        .as_primitive::<TimestampMicrosecondType>()
        .iter()
        .map(|time| pattern.format(time?, zone))
        .collect())
}

fn format_period(period: IntervalMonthDayNano) -> String {
    let (months, micros) = (i64::from(period.months), period.nanoseconds / 1000);
    let whole = [
        months / 12,
        months % 12,
        period.days.into(),
        micros / HOUR,
        micros % HOUR / MINUTE,
    ];
    let parts = whole
        .iter()
        .zip(["years", "months", "days", "hours", "minutes"])
        .filter(|(amount, _)| **amount != 0);
    let mut parts = parts
        .map(|(amount, unit)| format!("{amount} {unit}"))
        .collect_vec();
    if micros % MINUTE != 0 || parts.is_empty() {
        parts.push(format!("{} seconds", (micros % MINUTE) as f64 / 1e6));
    }
    parts.join(" ")
}

pub(crate) fn or_null(texts: &StringArray, row: usize) -> &str {
    if texts.is_valid(row) {
        texts.value(row)
    } else {
        "null"
    }
}
