//! Turns a formula for one row into a loop over typed arrays.
//!
//! Each Spark type has a marker here, such as [`Int`] or [`Text`]. The `rowwise!` macro of the
//! functions names these markers to read its arguments and to collect its results.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, ListBuilder, PrimitiveArray, StringArray,
    StringBuilder,
};
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Float64Type, Int32Type, Int64Type, IntervalMonthDayNano,
    IntervalMonthDayNanoType, TimestampMicrosecondType, TimestampNanosecondType,
};

use crate::diagnostic::{Result, too_wide};
use crate::types;

/// A Spark type that a formula can take and give.
pub(crate) trait Scalar {
    /// One value, as the formula sees it.
    type Item<'a>;

    fn data_type() -> DataType;

    /// A function from a row's number to its value. The array is downcast only once.
    fn reader<'a>(array: &'a ArrayRef) -> impl Fn(usize) -> Option<Self::Item<'a>>;
}

/// A Spark type whose arrays can be made from values of `T`.
pub(crate) trait Collect<T> {
    /// The array of these values, or the first error among them.
    fn collect(values: impl Iterator<Item = Result<Option<T>>>) -> Result<ArrayRef>;
}

/// Implements [`Scalar`] for a marker.
macro_rules! scalar {
    ($marker:ident, $data_type:expr, $item:ty, $downcast:expr) => {
        impl Scalar for $marker {
            type Item<'a> = $item;

            fn data_type() -> DataType {
                $data_type
            }

            fn reader<'a>(array: &'a ArrayRef) -> impl Fn(usize) -> Option<Self::Item<'a>> {
                let array = $downcast(array);
                |row| array.is_valid(row).then(|| array.value(row))
            }
        }
    };
}

/// Defines the marker of a type whose values have a fixed width.
macro_rules! primitive {
    ($(#[$doc:meta])* $marker:ident, $arrow:ty, $native:ty, $data_type:expr) => {
        $(#[$doc])*
        pub(crate) struct $marker;

        scalar!($marker, $data_type, $native, AsArray::as_primitive::<$arrow>);

        impl Collect<$native> for $marker {
            fn collect(values: impl Iterator<Item = Result<Option<$native>>>) -> Result<ArrayRef> {
                let (rows, _) = values.size_hint();
                let builder = PrimitiveArray::<$arrow>::builder(rows);
                let mut builder = builder.with_data_type($data_type);
                for value in values {
                    builder.append_option(value?);
                }
                Ok(Arc::new(builder.finish()))
            }
        }
    };
}

primitive!(Int, Int32Type, i32, DataType::Int32);
primitive!(Long, Int64Type, i64, DataType::Int64);
primitive!(Double, Float64Type, f64, DataType::Float64);
primitive!(
    /// Days since 1970.
    Date, Date32Type, i32, DataType::Date32
);
primitive!(
    /// An instant, in microseconds since 1970.
    Timestamp, TimestampMicrosecondType, i64, types::timestamp()
);
primitive!(
    /// What a clock on the wall shows. It converts to and from a timestamp in the session's zone.
    Local, TimestampMicrosecondType, i64, types::TIMESTAMP_NTZ
);
primitive!(
    /// An interval of years and months, in months.
    Months, TimestampNanosecondType, i64, types::months()
);
primitive!(
    /// An interval of days and times, in microseconds.
    Micros, TimestampNanosecondType, i64, types::micros()
);
primitive!(
    /// An interval that may mix months, days and times.
    Period, IntervalMonthDayNanoType, IntervalMonthDayNano, types::CALENDAR_INTERVAL
);

/// The type `string`.
pub(crate) struct Text;
/// The type `binary`.
pub(crate) struct Bytes;
/// The type `boolean`.
pub(crate) struct Bool;
/// The type `array<string>`, which only a result can have.
pub(crate) struct Texts;

scalar!(Text, DataType::Utf8, &'a str, AsArray::as_string::<i32>);
scalar!(Bytes, DataType::Binary, &'a [u8], AsArray::as_binary::<i32>);
scalar!(Bool, DataType::Boolean, bool, AsArray::as_boolean);

/// Passes values on, but fails well before they outgrow an array, so that a few such arrays can
/// still be joined.
fn within_a_batch<T>(
    values: impl Iterator<Item = Result<Option<T>>>,
    size: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Result<Option<T>>> {
    const MAX_BYTES: usize = 512 << 20;
    let mut bytes = 0;
    values.map(move |value| {
        let value = value?;
        if let Some(value) = &value {
            bytes += size(value);
        }
        if bytes > MAX_BYTES {
            Err(too_wide())
        } else {
            Ok(value)
        }
    })
}

impl<T: AsRef<str>> Collect<T> for Text {
    fn collect(values: impl Iterator<Item = Result<Option<T>>>) -> Result<ArrayRef> {
        let texts = within_a_batch(values, |text| text.as_ref().len());
        Ok(Arc::new(texts.collect::<Result<StringArray>>()?))
    }
}

impl<T: AsRef<[u8]>> Collect<T> for Bytes {
    fn collect(values: impl Iterator<Item = Result<Option<T>>>) -> Result<ArrayRef> {
        let values = within_a_batch(values, |bytes| bytes.as_ref().len());
        Ok(Arc::new(values.collect::<Result<BinaryArray>>()?))
    }
}

impl Collect<bool> for Bool {
    fn collect(values: impl Iterator<Item = Result<Option<bool>>>) -> Result<ArrayRef> {
        Ok(Arc::new(values.collect::<Result<BooleanArray>>()?))
    }
}

impl Texts {
    pub(crate) fn data_type() -> DataType {
        types::array(DataType::Utf8)
    }
}

impl<T: AsRef<str>> Collect<Vec<T>> for Texts {
    fn collect(values: impl Iterator<Item = Result<Option<Vec<T>>>>) -> Result<ArrayRef> {
        let mut lists = ListBuilder::new(StringBuilder::new());
        for value in values {
            lists.append_option(value?.map(|items| items.into_iter().map(Some)));
        }
        Ok(Arc::new(lists.finish()))
    }
}
