//! The type VARIANT: values of any shape, in Parquet's binary encoding.
//!
//! A column has one run of bytes for each value: the length of its metadata, that metadata, and the
//! value itself. So no code that takes structs apart can mistake it for one.
//!
//! | File | Holds |
//! | --- | --- |
//! | `build` | Variants from JSON, and from columns of other types |
//! | `read` | JSON, and columns of other types, from variants |
//! | `shape` | The type of what a variant holds |
//! | `stored` | The struct of two parts that files have |

mod build;
mod read;
mod shape;
mod stored;

use std::sync::Arc;

pub(crate) use build::{from_column, from_json};
use datafusion::arrow::array::{ArrayRef, AsArray, LargeBinaryArray};
use parquet_variant::{Variant, VariantBuilder};
pub(crate) use read::{to_column, to_json};
pub(crate) use shape::{common_shape, shape_of, spell_shape};
pub use stored::{from_stored, recognized, stored_type, to_stored};

use crate::diagnostic::{Kind, Result};

const LENGTH_BYTES: usize = size_of::<u32>();

/// The variant of each row.
pub(crate) fn values(column: &ArrayRef) -> Result<Vec<Option<Variant<'_, '_>>>> {
    let decode = |bytes| {
        let (metadata, value) = split(bytes);
        Variant::try_new(metadata, value)
            .map_err(|error| Kind::Data.error(format!("a variant is damaged: {error}")))
    };
    let rows = column.as_binary::<i64>().iter();
    rows.map(|bytes| bytes.map(decode).transpose()).collect()
}

/// A column of these variants, which may be parts of others.
pub(crate) fn column<'a>(variants: impl IntoIterator<Item = Option<Variant<'a, 'a>>>) -> ArrayRef {
    let encode = |variant| {
        let mut builder = VariantBuilder::new();
        builder.append_value(variant);
        finish(builder)
    };
    of_bytes(variants.into_iter().map(|variant| variant.map(encode)))
}

pub(crate) fn of_bytes(rows: impl IntoIterator<Item = Option<Vec<u8>>>) -> ArrayRef {
    Arc::new(LargeBinaryArray::from_iter(rows))
}

fn finish(builder: VariantBuilder) -> Vec<u8> {
    let (metadata, value) = builder.finish();
    join(&metadata, &value)
}

fn join(metadata: &[u8], value: &[u8]) -> Vec<u8> {
    [&(metadata.len() as u32).to_le_bytes(), metadata, value].concat()
}

/// The metadata and the value. Bytes that were not joined from two give none.
fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    let Some((length, rest)) = bytes.split_first_chunk::<LENGTH_BYTES>() else {
        return Default::default();
    };
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
        .unwrap_or_default()
}
