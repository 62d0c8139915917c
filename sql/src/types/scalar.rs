//! The Arrow forms of Spark's timestamps, intervals and decimals.

use datafusion::arrow::datatypes::{DataType, IntervalUnit, TimeUnit};
use datafusion::scalar::ScalarValue;

use crate::kernels::interval::{self, Extent};

/// A date and a time of day, in no time zone.
pub const TIMESTAMP_NTZ: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

/// The type that `make_interval` gives: months, days and a time together.
pub const CALENDAR_INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// The most digits of a decimal.
const MAX_PRECISION: i32 = 38;

/// The type of an instant. It is always marked as UTC, whatever the session's time zone.
pub fn timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// The instant so many microseconds after 1970 began.
pub fn timestamp_value(micros: i64) -> ScalarValue {
    ScalarValue::TimestampMicrosecond(Some(micros), Some("UTC".into()))
}

/// Whether a type is TIMESTAMP or TIMESTAMP_NTZ.
pub(crate) fn is_timestamp(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(TimeUnit::Microsecond, _))
}

/// Whether a type is a date or a timestamp.
pub fn is_datetime(data_type: &DataType) -> bool {
    *data_type == DataType::Date32 || is_timestamp(data_type)
}

/// The type of an interval, which is a count of months or of microseconds.
///
/// Arrow's own intervals have no place for the fields, so this borrows a type that Spark has no
/// other use for, a timestamp in nanoseconds, and writes the first and last field as its offset.
pub fn interval(extent: Extent) -> DataType {
    interval_value(0, extent).data_type()
}

/// The interval of so many months or microseconds.
pub(crate) fn interval_value(count: i64, extent: Extent) -> ScalarValue {
    let offset = format!("+0{}:0{}", extent.first as u8, extent.last as u8);
    ScalarValue::TimestampNanosecond(Some(count), Some(offset.into()))
}

/// The first and last field of a type that [`interval()`] has made.
pub(crate) fn extent(data_type: &DataType) -> Option<Extent> {
    let DataType::Timestamp(TimeUnit::Nanosecond, Some(offset)) = data_type else {
        return None;
    };
    let [b'+', b'0', first, b':', b'0', last] = *offset.as_bytes() else {
        return None;
    };
    Some(Extent {
        first: interval::IntervalField::nth(first - b'0')?,
        last: interval::IntervalField::nth(last - b'0')?,
    })
}

/// The type `INTERVAL YEAR TO MONTH`.
pub fn months() -> DataType {
    interval(Extent::MONTHS)
}

/// The type `INTERVAL DAY TO SECOND`.
pub fn micros() -> DataType {
    interval(Extent::MICROS)
}

/// Whether a type is an interval with fields. [`CALENDAR_INTERVAL`] is not.
pub fn is_interval(data_type: &DataType) -> bool {
    extent(data_type).is_some()
}

/// Whether a type is an interval of years or months.
pub(crate) fn counts_months(data_type: &DataType) -> bool {
    extent(data_type).is_some_and(Extent::counts_months)
}

/// The precision and scale that hold every value of an exact number type.
pub fn digits(data_type: &DataType) -> Option<(i32, i32)> {
    Some(match data_type {
        DataType::Int8 => (3, 0),
        DataType::Int16 => (5, 0),
        DataType::Int32 => (10, 0),
        DataType::Int64 => (20, 0),
        DataType::Decimal128(precision, scale) => ((*precision).into(), (*scale).into()),
        _ => return None,
    })
}

/// The decimal type with this precision and scale, each cut to what Spark allows.
pub fn decimal(precision: i32, scale: i32) -> DataType {
    let precision = precision.clamp(1, MAX_PRECISION);
    let scale = scale.clamp(0, MAX_PRECISION);
    DataType::Decimal128(precision as u8, scale as i8)
}

/// The decimal type for a result that needs this precision and scale. Past 38 digits Spark gives
/// up digits after the point, and keeps at least `min_scale` of them.
pub(crate) fn fitted_decimal(precision: i32, scale: i32, min_scale: i32) -> DataType {
    if precision <= MAX_PRECISION {
        return decimal(precision, scale);
    }
    let whole_digits = precision - scale;
    let room_for_fraction = MAX_PRECISION - whole_digits;
    decimal(precision, room_for_fraction.max(scale.min(min_scale)))
}

/// VARIANT, as bytes of a kind that no other type has. See [`crate::kernels::variant`].
pub const VARIANT: DataType = DataType::LargeBinary;
