//! Variants as Parquet and Delta Lake store them: a struct of `value` and `metadata`.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StructArray};
use datafusion::arrow::datatypes::{DataType, Field, Fields};

use super::{join, of_bytes, split};
use crate::diagnostic::{Result, bail};
use crate::kernels::nested;
use crate::types;

const VALUE: &str = "value";
const METADATA: &str = "metadata";

fn parts() -> Fields {
    let is_nullable = false;
    [VALUE, METADATA]
        .map(|name| Field::new(name, DataType::Binary, is_nullable))
        .into_iter()
        .collect()
}

/// A type with that struct in place of each variant.
pub fn stored_type(ty: &DataType) -> DataType {
    types::map_leaves(ty, &|leaf| match leaf {
        &types::VARIANT => DataType::Struct(parts()),
        other => other.clone(),
    })
}

/// The type of a Parquet file's column, with VARIANT for each struct of just those two required
/// parts.
pub fn recognized(ty: &DataType) -> DataType {
    match ty {
        DataType::Struct(fields) => {
            let has = |name| {
                fields.find(name).is_some_and(|(_, part)| {
                    !part.is_nullable() && *part.data_type() == DataType::Binary
                })
            };
            if fields.len() == 2 && has(VALUE) && has(METADATA) {
                return types::VARIANT;
            }
            types::structure(
                fields
                    .iter()
                    .map(|field| (field.name(), recognized(field.data_type()))),
            )
        }
        DataType::List(item) => types::array(recognized(item.data_type())),
        _ if let Some((key, value)) = types::map_parts(ty) => {
            types::map(recognized(key), recognized(value))
        }
        other => types::canonical(other),
    }
}

/// A column in its [`stored_type`].
pub fn to_stored(column: &ArrayRef) -> Result<ArrayRef> {
    nested::convert_leaves(column, &stored_type(column.data_type()), &|variants, _| {
        let rows = variants.as_binary::<i64>().iter();
        let (metadata, values): (Vec<_>, Vec<_>) =
            rows.map(|bytes| split(bytes.unwrap_or_default())).unzip();
        let members = [values, metadata].map(|part| Arc::new(BinaryArray::from(part)) as ArrayRef);
        Ok(Arc::new(StructArray::try_new(
            parts(),
            members.to_vec(),
            variants.nulls().cloned(),
        )?))
    })
}

/// A stored column in the type `to`, which has variants in place of some structs.
pub fn from_stored(column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    nested::convert_leaves(column, to, &|stored, _| {
        let part = |name| {
            stored
                .as_struct_opt()?
                .column_by_name(name)?
                .as_binary_opt::<i32>()
        };
        let Some((metadata, values)) = part(METADATA).zip(part(VALUE)) else {
            bail!(Storage, "a file has no variant where its table has one");
        };
        let joined = |row| {
            stored
                .is_valid(row)
                .then(|| join(metadata.value(row), values.value(row)))
        };
        Ok(of_bytes((0..stored.len()).map(joined)))
    })
}
