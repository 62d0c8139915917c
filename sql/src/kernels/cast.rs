//! `CAST`.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, new_null_array,
};
use datafusion::arrow::compute::cast as arrow_cast;
use datafusion::arrow::datatypes::*;

use super::calendar::{self, DAY, SECOND};
use super::text::to_text;
use super::{build, decimal, interval, nested, number};
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::types;

/// What becomes of a value that does not fit.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CastMode {
    /// Plain `CAST`. In ANSI mode it is an error. Otherwise integers wrap around, and the rest becomes NULL.
    Plain,
    /// `TRY_CAST`: it becomes NULL.
    Try,
    /// It is an error, as when a value goes into this column.
    Strict { column: String },
}

pub fn cast(
    array: &ArrayRef,
    to: &DataType,
    mode: &CastMode,
    dialect: Dialect,
) -> Result<ArrayRef> {
    nested::convert_leaves(array, to, &|array, to| cast_leaf(array, to, mode, dialect))
}

fn cast_leaf(
    array: &ArrayRef,
    to: &DataType,
    mode: &CastMode,
    dialect: Dialect,
) -> Result<ArrayRef> {
    let is_lenient = *mode == CastMode::Plain
        && !dialect.ansi
        && !types::is_interval(array.data_type())
        && !types::is_interval(to);
    let converted: ArrayRef = match (array.data_type(), to) {
        (DataType::Null, _) => return Ok(new_null_array(to, array.len())),
        (_, DataType::Utf8) => Arc::new(to_text(array, dialect)?),
        (DataType::Utf8, _) => parse(array, to, is_lenient, dialect)?,
        _ => convert(array, to, is_lenient, dialect)?,
    };
    if *mode != CastMode::Try
        && !is_lenient
        && converted.null_count() > array.null_count()
        && let Some(row) =
            (0..array.len()).find(|&row| array.is_valid(row) && converted.is_null(row))
    {
        let value = to_text(&array.slice(row, 1), dialect)?.value(0).to_owned();
        let to = types::name(to);
        if let CastMode::Strict { column } = mode {
            bail!(
                Data,
                "the value '{value}' does not fit the column `{column}`, of type {to}"
            );
        }
        return Err(Kind::Data
            .error(format!("the value '{value}' cannot be cast to {to}"))
            .help("`try_cast` gives NULL for it"));
    }
    Ok(converted)
}

fn integers(values: impl Iterator<Item = Option<i64>>, to: &DataType, wrap: bool) -> ArrayRef {
    macro_rules! narrow {
        ($arrow:ty, $native:ty) => {
            build::<$arrow>(
                values.map(|value| {
                    if wrap {
                        Some(value? as $native)
                    } else {
                        value?.try_into().ok()
                    }
                }),
                to,
            )
        };
    }
    match to {
        DataType::Int8 => narrow!(Int8Type, i8),
        DataType::Int16 => narrow!(Int16Type, i16),
        DataType::Int32 => narrow!(Int32Type, i32),
        _ => build::<Int64Type>(values, to),
    }
}

fn parse(array: &ArrayRef, to: &DataType, lenient: bool, dialect: Dialect) -> Result<ArrayRef> {
    let texts = array.as_string::<i32>().iter();
    Ok(match to {
        _ if to.is_integer() => integers(
            texts.map(|text| number::parse_integer(text?, lenient)),
            to,
            false,
        ),
        DataType::Float32 => build::<Float32Type>(texts.map(|text| number::parse_float(text?)), to),
        DataType::Float64 => build::<Float64Type>(texts.map(|text| number::parse_float(text?)), to),
        DataType::Decimal128(p, s) => {
            build::<Decimal128Type>(texts.map(|text| number::parse_decimal(text?, *p, *s)), to)
        }
        DataType::Boolean => Arc::new(
            texts
                .map(|text| number::parse_boolean(text?))
                .collect::<BooleanArray>(),
        ),
        DataType::Date32 => build::<Date32Type>(texts.map(|text| calendar::parse_date(text?)), to),
        DataType::Interval(_) => {
            build::<IntervalMonthDayNanoType>(texts.map(|text| interval::parse_period(text?)), to)
        }
        _ if let Some(extent) = types::extent(to) => {
            build::<TimestampNanosecondType>(texts.map(|text| extent.read(text?)), to)
        }
        DataType::Timestamp(_, Some(_)) => build::<TimestampMicrosecondType>(
            texts.map(|text| calendar::parse_timestamp(text?, dialect)),
            to,
        ),
        DataType::Timestamp(_, None) => build::<TimestampMicrosecondType>(
            texts.map(|text| calendar::parse_local_timestamp(text?)),
            to,
        ),
        _ => arrow_cast(array, to)?,
    })
}

fn convert(array: &ArrayRef, to: &DataType, wrap: bool, dialect: Dialect) -> Result<ArrayRef> {
    use DataType::*;
    let via = |step: DataType| {
        cast(
            &cast(array, &step, &CastMode::Try, dialect)?,
            to,
            if wrap {
                &CastMode::Plain
            } else {
                &CastMode::Try
            },
            dialect,
        )
    };
    let micros = || array.as_primitive::<TimestampMicrosecondType>().iter();
    let zone = dialect.zone;
    let decimals = || array.as_primitive::<Decimal128Type>().iter();
    Ok(match (array.data_type(), to) {
        (from, _) if types::is_interval(from) || types::is_interval(to) => {
            convert_interval(array, to)?
        }
        (Date32, Timestamp(_, None)) => {
            let days = array.as_primitive::<Date32Type>().iter();
            build::<TimestampMicrosecondType>(
                days.map(|days| i64::from(days?).checked_mul(DAY)),
                to,
            )
        }
        (Timestamp(_, None), Date32) => {
            build::<Date32Type>(micros().map(|time| Some(time?.div_euclid(DAY) as i32)), to)
        }
        (Date32, Timestamp(..)) | (Timestamp(..), Date32) => via(types::TIMESTAMP_NTZ)?,
        (Date32, _) => new_null_array(to, array.len()),
        (Timestamp(..), Timestamp(_, None)) => {
            build::<TimestampMicrosecondType>(micros().map(|time| zone.to_local(time?)), to)
        }
        (Timestamp(..), Timestamp(..)) => {
            build::<TimestampMicrosecondType>(micros().map(|time| zone.to_utc(time?)), to)
        }
        (Timestamp(..), _) if to.is_integer() => integers(
            micros().map(|time| Some(time?.div_euclid(SECOND))),
            to,
            false,
        ),
        (Timestamp(..), _) => cast(
            &decimal::collect(micros().map(|time| Some(time?.into())), &Decimal128(19, 6)),
            to,
            &CastMode::Try,
            dialect,
        )?,
        (Boolean, Timestamp(..)) => build::<TimestampMicrosecondType>(
            array.as_boolean().iter().map(|it| it.map(i64::from)),
            to,
        ),
        (Boolean, Decimal128(..)) => via(Int8)?,
        // What is finer than a microsecond is cut off.
        (Decimal128(_, scale), Timestamp(..)) => {
            let micros = decimals().map(|seconds| {
                decimal::truncate(seconds?, (*scale).into(), 6)?
                    .try_into()
                    .ok()
            });
            build::<TimestampMicrosecondType>(micros, to)
        }
        (Float64, Timestamp(..)) => {
            let seconds = array.as_primitive::<Float64Type>().iter();
            let fits =
                |micros: &f64| micros.is_finite() && (wrap || micros.abs() <= i64::MAX as f64);
            build::<TimestampMicrosecondType>(
                seconds.map(|seconds| Some(Some(seconds? * 1e6).filter(fits)? as i64)),
                to,
            )
        }
        (Float32, Timestamp(..)) => via(Float64)?,
        (_, Timestamp(..)) => via(Decimal128(38, 6))?,
        (from, Binary) => {
            let (width, whole) = (
                from.primitive_width().unwrap_or(8),
                arrow_cast(array, &Int64)?,
            );
            let bytes = whole
                .as_primitive::<Int64Type>()
                .iter()
                .map(|it| Some(it?.to_be_bytes()[8 - width..].to_vec()));
            Arc::new(bytes.collect::<BinaryArray>())
        }
        (Float32, Decimal128(..)) => via(Float64)?,
        (Float64, Decimal128(..)) => via(Utf8)?,
        (Float32, _) if to.is_integer() => via(Float64)?,
        (Float64, _) if to.is_integer() => {
            // Java stops at the ends of int or long, and only then drops high bits.
            let saturate = |value: f64| {
                if *to == Int64 {
                    value as i64
                } else {
                    i64::from(value as i32)
                }
            };
            let exact = |value: f64| (value.abs() <= i64::MAX as f64).then_some(value as i64);
            let values = array.as_primitive::<Float64Type>().iter();
            integers(
                values.map(|value| {
                    if wrap {
                        value.map(saturate)
                    } else {
                        exact(value?)
                    }
                }),
                to,
                wrap,
            )
        }
        (Decimal128(_, scale), Float64) => build::<Float64Type>(
            decimals().map(|it| Some(number::decimal_to_double(it?, *scale))),
            to,
        ),
        (Decimal128(..), Float32 | Boolean) => via(Float64)?,
        (Decimal128(_, from), Decimal128(_, scale)) => {
            let (from, scale) = ((*from).into(), (*scale).into());
            decimal::collect(
                decimals()
                    .map(|it| decimal::round(it?, from, scale, scale, decimal::Rounding::HalfUp)),
                to,
            )
        }
        (Decimal128(_, scale), _) => {
            let whole = decimals().map(|value| Some(value? / 10i128.pow(*scale as u32)));
            integers(
                whole.map(|value| {
                    if wrap {
                        Some(value? as i64)
                    } else {
                        value?.try_into().ok()
                    }
                }),
                to,
                wrap,
            )
        }
        (from, _) if from.is_integer() && to.is_integer() => integers(
            arrow_cast(array, &Int64)?
                .as_primitive::<Int64Type>()
                .iter(),
            to,
            wrap,
        ),
        (from, Decimal128(precision, 0))
            if types::digits(from).is_some_and(|(own, _)| own <= (*precision).into()) =>
        {
            arrow_cast(array, to)?
        }
        (from, Decimal128(..)) if from.is_integer() => cast(
            &arrow_cast(array, &Decimal128(20, 0))?,
            to,
            &CastMode::Try,
            dialect,
        )?,
        _ => arrow_cast(array, to)?,
    })
}

/// A number stands for so many of an interval's last field. As in Spark, the interval keeps a fraction of that field.
fn convert_interval(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let dialect = Dialect::DEFAULT;
    let fraction = DataType::Decimal128(38, 6);
    let Some(from) = types::extent(array.data_type()) else {
        let extent = types::extent(to).unwrap_or(interval::Extent::MICROS);
        let numbers = cast(
            array,
            &DataType::Decimal128(38, 12),
            &CastMode::Try,
            dialect,
        )?;
        let count = |number: i128| {
            let count = decimal::round(
                number.checked_mul(extent.last.size().into())?,
                12,
                0,
                0,
                decimal::Rounding::HalfUp,
            )?;
            extent.fit(count.try_into().ok()?)
        };
        let numbers = numbers.as_primitive::<Decimal128Type>().iter();
        return Ok(build::<TimestampNanosecondType>(
            numbers.map(|number| count(number?)),
            to,
        ));
    };
    let counts = interval::counts(array);
    let counts = counts.as_primitive::<Int64Type>().iter();
    if let Some(extent) = types::extent(to) {
        return Ok(build::<TimestampNanosecondType>(
            counts.map(|count| Some(extent.truncate(count?))),
            to,
        ));
    }
    let millionths = counts.map(|count| {
        Some(i128::from(from.truncate(count?)) * 1_000_000 / i128::from(from.last.size()))
    });
    cast(
        &decimal::collect(millionths, &fraction),
        to,
        &CastMode::Try,
        dialect,
    )
}
