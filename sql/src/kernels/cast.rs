//! `CAST`, with Spark's answers where Arrow's differ.
//!
//! Every conversion gives NULL for a value that does not fit. Only afterwards does the
//! [`CastMode`] decide whether a new NULL is an error.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, new_null_array,
};
use datafusion::arrow::compute::cast as arrow_cast;
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, IntervalMonthDayNanoType, TimestampMicrosecondType, TimestampNanosecondType,
};

use super::calendar::{self, DAY, SECOND};
use super::decimal::{self, Rounding};
use super::interval::{self, Extent};
use super::text::to_text;
use super::{build, nested, number, variant};
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::types;

/// What becomes of a value that does not fit.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CastMode {
    /// Plain `CAST`. In ANSI mode it is an error. Otherwise integers wrap around, and the rest
    /// becomes NULL.
    Plain,
    /// `TRY_CAST`: it becomes NULL.
    Try,
    /// It is an error, as when a value goes into this column.
    Strict { column: String },
}

/// How hard a conversion tries to make a number fit.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    /// A number outside the range of its new type has no value there.
    Checked,
    /// As outside ANSI mode: integers wrap around, and the text of an integer may have a fraction.
    Lenient,
}

/// Converts a column to the type `to`. Arrays, maps and structs are converted part by part.
pub fn cast(
    array: &ArrayRef,
    to: &DataType,
    mode: &CastMode,
    dialect: Dialect,
) -> Result<ArrayRef> {
    nested::convert_leaves(array, to, &|array, to| cast_leaf(array, to, mode, dialect))
}

fn try_cast(array: &ArrayRef, to: &DataType, dialect: Dialect) -> Result<ArrayRef> {
    cast(array, to, &CastMode::Try, dialect)
}

fn cast_leaf(
    array: &ArrayRef,
    to: &DataType,
    mode: &CastMode,
    dialect: Dialect,
) -> Result<ArrayRef> {
    let from = array.data_type();
    if *from == types::VARIANT {
        return variant::to_column(&variant::values(array)?, to, mode, dialect);
    }
    if *to == types::VARIANT {
        return variant::from_column(array);
    }
    let has_interval = types::is_interval(from) || types::is_interval(to);
    let fit = if *mode == CastMode::Plain && !dialect.ansi && !has_interval {
        Fit::Lenient
    } else {
        Fit::Checked
    };
    let converted: ArrayRef = match (from, to) {
        (Null, _) => return Ok(new_null_array(to, array.len())),
        (_, Utf8) => Arc::new(to_text(array, dialect)?),
        (Utf8, _) => parse(array, to, fit, dialect)?,
        _ if has_interval => convert_interval(array, to)?,
        _ => convert(array, to, fit, dialect)?,
    };
    if *mode != CastMode::Try
        && fit == Fit::Checked
        && let Some(row) = first_misfit(array, &converted)
    {
        let text = to_text(&array.slice(row, 1), dialect)?;
        return refuse(text.value(0), to, mode);
    }
    Ok(converted)
}

/// The first row that a conversion made NULL.
fn first_misfit(array: &ArrayRef, converted: &ArrayRef) -> Option<usize> {
    if converted.null_count() <= array.null_count() {
        return None;
    }
    (0..array.len()).find(|&row| array.is_valid(row) && converted.is_null(row))
}

/// Fails for a value that does not fit the type `to`.
fn refuse(value: &str, to: &DataType, mode: &CastMode) -> Result<ArrayRef> {
    let to = types::name(to);
    if let CastMode::Strict { column } = mode {
        bail!(
            Data,
            "the value '{value}' does not fit the column `{column}`, of type {to}"
        );
    }
    let error = Kind::Data.error(format!("the value '{value}' cannot be cast to {to}"));
    Err(error.help("`try_cast` gives NULL for it"))
}

/// Converts text to any other type.
fn parse(array: &ArrayRef, to: &DataType, fit: Fit, dialect: Dialect) -> Result<ArrayRef> {
    let texts = array.as_string::<i32>().iter();
    Ok(match to {
        _ if to.is_integer() => {
            let drops_fraction = fit == Fit::Lenient;
            let values = texts.map(|text| number::parse_integer(text?, drops_fraction));
            integers(values, to, Fit::Checked)
        }
        Float32 => build::<Float32Type>(texts.map(|text| number::parse_float(text?)), to),
        Float64 => build::<Float64Type>(texts.map(|text| number::parse_float(text?)), to),
        Decimal128(precision, scale) => {
            let values = texts.map(|text| number::parse_decimal(text?, *precision, *scale));
            build::<Decimal128Type>(values, to)
        }
        Boolean => {
            let values = texts.map(|text| number::parse_boolean(text?));
            Arc::new(values.collect::<BooleanArray>())
        }
        Date32 => build::<Date32Type>(parse_dates(texts), to),
        Interval(_) => {
            let periods = texts.map(|text| interval::parse_period(text?));
            build::<IntervalMonthDayNanoType>(periods, to)
        }
        _ if let Some(extent) = types::extent(to) => {
            intervals(texts.map(|text| extent.read(text?)), to)
        }
        Timestamp(_, Some(_)) => {
            let times = texts.map(|text| calendar::parse_timestamp(text?, dialect));
            timestamps(times, to)
        }
        Timestamp(_, None) => {
            let times = texts.map(|text| calendar::parse_local_timestamp(text?));
            timestamps(times, to)
        }
        _ => arrow_cast(array, to)?,
    })
}

/// Rows often have the date of the row before, which is then not read again.
fn parse_dates<'a>(
    texts: impl Iterator<Item = Option<&'a str>>,
) -> impl Iterator<Item = Option<i32>> {
    let mut last_text = None;
    let mut last_date = None;
    texts.map(move |text| {
        if text != last_text {
            last_text = text;
            last_date = text.and_then(calendar::parse_date);
        }
        last_date
    })
}

/// Converts between types of which neither is text or an interval.
fn convert(array: &ArrayRef, to: &DataType, fit: Fit, dialect: Dialect) -> Result<ArrayRef> {
    let mode = match fit {
        Fit::Checked => CastMode::Try,
        Fit::Lenient => CastMode::Plain,
    };
    let via = |step: DataType| cast(&try_cast(array, &step, dialect)?, to, &mode, dialect);
    match (array.data_type(), to) {
        (Date32, Timestamp(_, None)) => Ok(dates_to_midnights(array, to)),
        (Date32, Timestamp(..)) | (Timestamp(_, Some(_)), Date32) => via(types::TIMESTAMP_NTZ),
        (Date32, _) => Ok(new_null_array(to, array.len())),
        (Timestamp(..), _) => convert_timestamps(array, to, dialect),

        (Boolean, Timestamp(..)) => {
            let flags = array.as_boolean().iter();
            Ok(timestamps(flags.map(|flag| flag.map(i64::from)), to))
        }
        (Decimal128(_, scale), Timestamp(..)) => Ok(decimals_to_timestamps(array, *scale, to)),
        (Float64, Timestamp(..)) => Ok(doubles_to_timestamps(array, to, fit)),
        (Float32, Timestamp(..)) => via(Float64),
        (_, Timestamp(..)) => via(Decimal128(38, 6)),
        (_, Binary) => integers_to_bytes(array),

        (Boolean, Decimal128(..)) => via(Int8),
        (Float32, Decimal128(..)) => via(Float64),
        (Float64, Decimal128(..)) => via(Utf8),
        (Float32, _) if to.is_integer() => via(Float64),
        (Float64, _) if to.is_integer() => Ok(doubles_to_integers(array, to, fit)),
        (Decimal128(..), Float32 | Boolean) => via(Float64),
        (Decimal128(_, scale), _) => Ok(convert_decimals(array, *scale, to, fit)),
        (from, _) if from.is_integer() && to.is_integer() => {
            let longs = arrow_cast(array, &Int64)?;
            Ok(integers(longs.as_primitive::<Int64Type>().iter(), to, fit))
        }
        (from, Decimal128(precision, 0)) if always_fits(from, *precision) => {
            Ok(arrow_cast(array, to)?)
        }
        (from, Decimal128(..)) if from.is_integer() => {
            try_cast(&arrow_cast(array, &Decimal128(20, 0))?, to, dialect)
        }
        _ => Ok(arrow_cast(array, to)?),
    }
}

/// Whether `precision` digits hold every value of the type `from`.
fn always_fits(from: &DataType, precision: u8) -> bool {
    types::digits(from).is_some_and(|(own, _)| own <= precision.into())
}

fn dates_to_midnights(array: &ArrayRef, to: &DataType) -> ArrayRef {
    let dates = array.as_primitive::<Date32Type>().iter();
    timestamps(dates.map(|days| i64::from(days?).checked_mul(DAY)), to)
}

/// Converts timestamps to the other kind of timestamp, to the dates of local times, or to seconds.
fn convert_timestamps(array: &ArrayRef, to: &DataType, dialect: Dialect) -> Result<ArrayRef> {
    let times = array.as_primitive::<TimestampMicrosecondType>().iter();
    let zone = dialect.zone;
    Ok(match to {
        Date32 => build::<Date32Type>(times.map(|time| Some(time?.div_euclid(DAY) as i32)), to),
        Timestamp(_, None) => timestamps(times.map(|time| zone.to_local(time?)), to),
        Timestamp(..) => timestamps(times.map(|time| zone.to_utc(time?)), to),
        _ if to.is_integer() => {
            let seconds = times.map(|time| Some(time?.div_euclid(SECOND)));
            integers(seconds, to, Fit::Checked)
        }
        _ => {
            let micros = times.map(|time| time.map(i128::from));
            let seconds = decimal::collect(micros, &Decimal128(19, 6));
            try_cast(&seconds, to, dialect)?
        }
    })
}

/// Takes decimals for seconds since 1970. What is finer than a microsecond is cut off.
fn decimals_to_timestamps(array: &ArrayRef, scale: i8, to: &DataType) -> ArrayRef {
    let micros = |seconds| i64::try_from(decimal::truncate(seconds, scale.into(), 6)?).ok();
    let values = array.as_primitive::<Decimal128Type>().iter();
    timestamps(values.map(|seconds| micros(seconds?)), to)
}

/// Takes doubles for seconds since 1970.
fn doubles_to_timestamps(array: &ArrayRef, to: &DataType, fit: Fit) -> ArrayRef {
    let micros = |seconds: f64| {
        let micros = seconds * 1e6;
        let fits = micros.is_finite() && (fit == Fit::Lenient || micros.abs() <= i64::MAX as f64);
        fits.then_some(micros as i64)
    };
    let values = array.as_primitive::<Float64Type>().iter();
    timestamps(values.map(|seconds| micros(seconds?)), to)
}

/// Each integer as its own bytes, the highest first.
fn integers_to_bytes(array: &ArrayRef) -> Result<ArrayRef> {
    let width = array.data_type().primitive_width().unwrap_or(8);
    let longs = arrow_cast(array, &Int64)?;
    let longs = longs.as_primitive::<Int64Type>().iter();
    let bytes = longs.map(|long| Some(long?.to_be_bytes()[8 - width..].to_vec()));
    Ok(Arc::new(bytes.collect::<BinaryArray>()))
}

fn doubles_to_integers(array: &ArrayRef, to: &DataType, fit: Fit) -> ArrayRef {
    let whole = |value: f64| match fit {
        Fit::Checked => (value.abs() <= i64::MAX as f64).then_some(value as i64),
        // Java stops at the ends of int or long, and only then drops high bits.
        Fit::Lenient if *to == Int64 => Some(value as i64),
        Fit::Lenient => Some(i64::from(value as i32)),
    };
    let values = array.as_primitive::<Float64Type>().iter();
    integers(values.map(|value| whole(value?)), to, fit)
}

/// Converts decimals to doubles, other decimals or integers.
fn convert_decimals(array: &ArrayRef, scale: i8, to: &DataType, fit: Fit) -> ArrayRef {
    let values = array.as_primitive::<Decimal128Type>().iter();
    match to {
        Float64 => {
            let doubles = values.map(|value| Some(number::decimal_to_double(value?, scale)));
            build::<Float64Type>(doubles, to)
        }
        Decimal128(_, new_scale) => {
            let scale = i32::from(scale);
            let places = i32::from(*new_scale);
            let round = |value| decimal::round(value, scale, places, places, Rounding::HalfUp);
            decimal::collect(values.map(|value| round(value?)), to)
        }
        _ => {
            let longs = values.map(|value| {
                let whole = value? / 10i128.pow(scale as u32);
                match fit {
                    Fit::Checked => whole.try_into().ok(),
                    Fit::Lenient => Some(whole as i64),
                }
            });
            integers(longs, to, fit)
        }
    }
}

/// Converts to or from an interval. A number stands for so many of the interval's last field.
fn convert_interval(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let Some(from) = types::extent(array.data_type()) else {
        return numbers_to_intervals(array, to);
    };
    let counts = interval::counts(array);
    let counts = counts.as_primitive::<Int64Type>().iter();
    if let Some(extent) = types::extent(to) {
        let truncated = counts.map(|count| Some(extent.truncate(count?)));
        return Ok(intervals(truncated, to));
    }
    let unit = i128::from(from.last.size());
    let millionths = counts.map(|count| Some(i128::from(from.truncate(count?)) * 1_000_000 / unit));
    let numbers = decimal::collect(millionths, &Decimal128(38, 6));
    try_cast(&numbers, to, Dialect::DEFAULT)
}

/// Converts numbers to intervals. As in Spark, an interval keeps a fraction of its last field.
fn numbers_to_intervals(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    const SCALE: i8 = 12;
    let extent = types::extent(to).unwrap_or(Extent::MICROS);
    let count = |number: i128| {
        let exact = number.checked_mul(extent.last.size().into())?;
        let rounded = decimal::round(exact, SCALE.into(), 0, 0, Rounding::HalfUp)?;
        extent.fit(rounded.try_into().ok()?)
    };
    let numbers = try_cast(array, &Decimal128(38, SCALE), Dialect::DEFAULT)?;
    let numbers = numbers.as_primitive::<Decimal128Type>().iter();
    Ok(intervals(numbers.map(|number| count(number?)), to))
}

/// An array of the integer type `to`, from 64-bit values.
fn integers(values: impl Iterator<Item = Option<i64>>, to: &DataType, fit: Fit) -> ArrayRef {
    macro_rules! narrow {
        ($arrow:ty, $native:ty) => {{
            let narrowed = values.map(|value| match fit {
                Fit::Checked => value?.try_into().ok(),
                Fit::Lenient => Some(value? as $native),
            });
            build::<$arrow>(narrowed, to)
        }};
    }
    match to {
        Int8 => narrow!(Int8Type, i8),
        Int16 => narrow!(Int16Type, i16),
        Int32 => narrow!(Int32Type, i32),
        _ => build::<Int64Type>(values, to),
    }
}

fn timestamps(micros: impl Iterator<Item = Option<i64>>, to: &DataType) -> ArrayRef {
    build::<TimestampMicrosecondType>(micros, to)
}

fn intervals(counts: impl Iterator<Item = Option<i64>>, to: &DataType) -> ArrayRef {
    build::<TimestampNanosecondType>(counts, to)
}
