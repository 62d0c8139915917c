//! The type of what a variant holds. A struct stands for an object, and VARIANT for a mixture.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use parquet_variant::Variant;

use super::read::scalar_of;
use crate::dialect::Dialect;
use crate::name::quote;
use crate::types;

pub(crate) fn shape_of(variant: &Variant) -> DataType {
    match variant {
        Variant::List(items) => {
            let shapes = items.iter().map(|item| shape_of(&item));
            types::array(shapes.fold(DataType::Null, |all, one| common_shape(&all, &one)))
        }
        Variant::Object(members) => {
            types::structure(members.iter().map(|(key, value)| (key, shape_of(&value))))
        }
        _ => scalar_of(variant).map_or(DataType::Null, |value| value.data_type()),
    }
}

/// The shape that covers two.
pub(crate) fn common_shape(one: &DataType, other: &DataType) -> DataType {
    match (one, other) {
        (DataType::Null, known) | (known, DataType::Null) => known.clone(),
        _ if one == other => one.clone(),
        (DataType::List(one), DataType::List(other)) => {
            types::array(common_shape(one.data_type(), other.data_type()))
        }
        (DataType::Struct(one), DataType::Struct(other)) => {
            let mut members = BTreeMap::new();
            for field in one.iter().chain(other) {
                let shape = members.entry(field.name()).or_insert(DataType::Null);
                *shape = common_shape(shape, field.data_type());
            }
            types::structure(members)
        }
        _ if one.is_numeric() && other.is_numeric()
            || types::is_datetime(one) && types::is_datetime(other) =>
        {
            types::common(one, other, Dialect::DEFAULT).unwrap_or(types::VARIANT)
        }
        _ => types::VARIANT,
    }
}

/// A shape as `schema_of_variant` spells it.
pub(crate) fn spell_shape(shape: &DataType) -> String {
    match shape {
        DataType::List(item) => format!("ARRAY<{}>", spell_shape(item.data_type())),
        DataType::Struct(fields) => {
            let mut members = fields.iter().map(|field| {
                format!(
                    "{}: {}",
                    quote(field.name()),
                    spell_shape(field.data_type())
                )
            });
            format!("OBJECT<{}>", members.join(", "))
        }
        plain => types::as_schema(plain),
    }
}
