//! Turns a formula for one row into a loop over typed arrays.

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
    type Item<'a>;
    fn data_type() -> DataType;
    fn reader<'a>(array: &'a ArrayRef) -> impl Fn(usize) -> Option<Self::Item<'a>>;
}

pub(crate) trait Collect<T> {
    fn collect(values: impl Iterator<Item = Result<Option<T>>>) -> Result<ArrayRef>;
}

macro_rules! primitive {
    ($(#[$doc:meta])* $marker:ident, $arrow:ty, $native:ty, $data_type:expr) => {
        $(#[$doc])*
        pub(crate) struct $marker;

        scalar!($marker, $data_type, $native, AsArray::as_primitive::<$arrow>);

        impl Collect<$native> for $marker {
            fn collect(values: impl Iterator<Item = Result<Option<$native>>>) -> Result<ArrayRef> {
                let mut builder = PrimitiveArray::<$arrow>::builder(values.size_hint().0).with_data_type($data_type);
                for value in values {
                    builder.append_option(value?);
                }
                Ok(Arc::new(builder.finish()))
            }
        }
    };
}

pub(crate) struct Text;
pub(crate) struct Bytes;
pub(crate) struct Bool;
/// `array<string>`, as a result.
pub(crate) struct Texts;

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
    /// What a clock on the wall shows. A timestamp becomes one, and one becomes a timestamp, in the session's zone.
    Local, TimestampMicrosecondType, i64, types::TIMESTAMP_NTZ
);
primitive!(Months, TimestampNanosecondType, i64, types::months());
primitive!(Micros, TimestampNanosecondType, i64, types::micros());
primitive!(
    Period,
    IntervalMonthDayNanoType,
    IntervalMonthDayNano,
    types::CALENDAR_INTERVAL
);
scalar!(Text, DataType::Utf8, &'a str, AsArray::as_string::<i32>);
scalar!(Bytes, DataType::Binary, &'a [u8], AsArray::as_binary::<i32>);
scalar!(Bool, DataType::Boolean, bool, AsArray::as_boolean);

/// Fails well before the values outgrow an array, so that a few such arrays can still be joined.
fn within_a_batch<T>(
    values: impl Iterator<Item = Result<Option<T>>>,
    size: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Result<Option<T>>> {
    const MAX_BYTES: usize = 512 << 20;
    let mut bytes = 0;
    values.map(move |value| {
        let value = value?;
        bytes += value.as_ref().map_or(0, &size);
        if bytes > MAX_BYTES {
            Err(too_wide())
        } else {
            Ok(value)
        }
    })
}

impl<T: AsRef<str>> Collect<T> for Text {
    fn collect(values: impl Iterator<Item = Result<Option<T>>>) -> Result<ArrayRef> {
        Ok(Arc::new(
            within_a_batch(values, |text| text.as_ref().len()).collect::<Result<StringArray>>()?,
        ))
    }
}

impl<T: AsRef<[u8]>> Collect<T> for Bytes {
    fn collect(values: impl Iterator<Item = Result<Option<T>>>) -> Result<ArrayRef> {
        Ok(Arc::new(
            within_a_batch(values, |bytes| bytes.as_ref().len())
                .collect::<Result<BinaryArray>>()?,
        ))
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
