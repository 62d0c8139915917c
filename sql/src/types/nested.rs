//! The Arrow forms of Spark's arrays, maps and structs, and walks through them.
//!
//! Every part but a map's key may be NULL.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use itertools::Itertools;

/// The field that holds an array's items.
pub fn element(of: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(of, true))
}

pub fn array(of: DataType) -> DataType {
    DataType::List(element(of))
}

/// The fields of a struct or a schema, from their names and types.
pub fn fields(fields: impl IntoIterator<Item = (impl Into<String>, DataType)>) -> Fields {
    fields
        .into_iter()
        .map(|(name, data_type)| Field::new(name, data_type, true))
        .collect()
}

/// The struct type with fields of these names and types.
pub fn structure(members: impl IntoIterator<Item = (impl Into<String>, DataType)>) -> DataType {
    DataType::Struct(fields(members))
}

pub fn map(key: DataType, value: DataType) -> DataType {
    let key = Field::new("key", key, false);
    let value = Field::new("value", value, true);
    let entry = Field::new_struct("key_value", vec![key, value], false);
    let has_sorted_keys = false;
    DataType::Map(Arc::new(entry), has_sorted_keys)
}

/// The key and value types of a map.
pub fn map_parts(data_type: &DataType) -> Option<(&DataType, &DataType)> {
    let DataType::Map(entry, _) = data_type else {
        return None;
    };
    let DataType::Struct(parts) = entry.data_type() else {
        return None;
    };
    parts.iter().map(|part| part.data_type()).collect_tuple()
}

/// The same shape, with each plain type in it changed.
pub(crate) fn map_leaves(data_type: &DataType, change: &dyn Fn(&DataType) -> DataType) -> DataType {
    match data_type {
        DataType::List(item) => array(map_leaves(item.data_type(), change)),
        DataType::Struct(members) => {
            let members = members.iter();
            structure(members.map(|member| (member.name(), map_leaves(member.data_type(), change))))
        }
        _ if let Some((key, value)) = map_parts(data_type) => {
            map(map_leaves(key, change), map_leaves(value, change))
        }
        leaf => change(leaf),
    }
}

/// The same type with its structs' fields known only by their positions.
pub(crate) fn without_names(data_type: &DataType) -> DataType {
    match data_type {
        DataType::List(item) => array(without_names(item.data_type())),
        DataType::Struct(members) => {
            let members = members.iter();
            structure(members.map(|member| ("", without_names(member.data_type()))))
        }
        _ if let Some((key, value)) = map_parts(data_type) => {
            map(without_names(key), without_names(value))
        }
        leaf => leaf.clone(),
    }
}

/// Whether `test` holds for the type or anything nested in it.
pub fn contains(data_type: &DataType, test: &dyn Fn(&DataType) -> bool) -> bool {
    if test(data_type) {
        return true;
    }
    let holds_in = |part: &FieldRef| contains(part.data_type(), test);
    match data_type {
        DataType::List(item) | DataType::Map(item, _) => holds_in(item),
        DataType::Struct(members) => members.iter().any(holds_in),
        _ => false,
    }
}

/// Whether a type is VARIANT, or has that among its parts.
pub fn has_variant(data_type: &DataType) -> bool {
    contains(data_type, &|part| *part == super::VARIANT)
}

/// Whether values of a type can be sorted. Maps, variants and calendar intervals cannot.
pub fn is_orderable(data_type: &DataType) -> bool {
    let has_no_order = |part: &DataType| {
        matches!(
            part,
            DataType::Map(..) | DataType::Interval(_) | &super::VARIANT
        )
    };
    !contains(data_type, &has_no_order)
}
