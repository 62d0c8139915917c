//! Spark's values, computed on Arrow arrays. Nothing here knows about SQL text or plans.
//!
//! | Subject | Modules |
//! | --- | --- |
//! | Conversions | [`cast`], [`text`] |
//! | Numbers | [`number`], [`decimal`], `number_format`, [`printf`] |
//! | Time | [`calendar`], [`pattern`], [`interval`] |
//! | Arrays, maps and structs | [`nested`] |
//! | JSON | [`json`], [`json_syntax`], `json_path`, [`wire`] |
//! | Variants and XML | [`variant`], [`xml`] |
//! | CSV | [`csv`], [`csv_syntax`] |
//! | Java's and Spark's algorithms | [`hash`], `cipher`, `regex`, `xorshift` |
//! | Loops over rows | `rowwise`, [`build`] |
//!
//! A function of one value gives None where that value has no answer. Its caller decides whether
//! this is NULL or an error.

mod cache;
pub mod calendar;
pub mod cast;
pub(crate) mod cipher;
pub mod csv;
pub mod csv_syntax;
pub mod decimal;
pub mod hash;
pub mod interval;
pub mod json;
pub(crate) mod json_path;
pub mod json_syntax;
pub mod nested;
pub mod number;
pub(crate) mod number_format;
pub mod pattern;
pub mod printf;
pub(crate) mod regex;
pub(crate) mod rowwise;
mod scan;
pub mod text;
pub mod variant;
pub mod wire;
pub mod xml;
pub(crate) mod xorshift;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullBufferBuilder, PrimitiveArray};
use datafusion::arrow::datatypes::{ArrowPrimitiveType, DataType};

/// An array of the type `to` that holds these values, with NULL for None.
pub fn build<T: ArrowPrimitiveType>(
    values: impl Iterator<Item = Option<T::Native>>,
    to: &DataType,
) -> ArrayRef {
    let mut nulls = NullBufferBuilder::new(values.size_hint().0);
    // The bits are set only at each NULL and at the end, so that a value costs none.
    let note_null = |(row, value): (usize, Option<T::Native>)| {
        if value.is_none() {
            nulls.append_n_non_nulls(row - nulls.len());
            nulls.append_null();
        }
        value.unwrap_or_default()
    };
    let values: Vec<_> = values.enumerate().map(note_null).collect();
    nulls.append_n_non_nulls(values.len() - nulls.len());
    let array = PrimitiveArray::<T>::new(values.into(), nulls.finish());
    Arc::new(array.with_data_type(to.clone()))
}
