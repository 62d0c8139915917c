//! The names of types, in the three ways that Spark writes them.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::{extent, map_parts};
use crate::name::quote;

/// A type's name as `typeof` spells it.
pub fn name(data_type: &DataType) -> String {
    spell(data_type, str::to_owned)
}

/// A type's name as the parser reads it back, with its fields' names quoted.
pub fn ddl(data_type: &DataType) -> String {
    spell(data_type, quote)
}

fn spell(data_type: &DataType, spell_field_name: fn(&str) -> String) -> String {
    use DataType::*;
    let spell_part = |part: &DataType| spell(part, spell_field_name);
    if let Some((key, value)) = map_parts(data_type) {
        return format!("map<{},{}>", spell_part(key), spell_part(value));
    }
    if let Some(extent) = extent(data_type) {
        return format!("interval {extent}");
    }
    match data_type {
        Null => "void".into(),
        Int8 => "tinyint".into(),
        Int16 => "smallint".into(),
        Int32 => "int".into(),
        Int64 => "bigint".into(),
        Float32 => "float".into(),
        Float64 => "double".into(),
        Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        Utf8 => "string".into(),
        LargeBinary => "variant".into(),
        Date32 => "date".into(),
        Timestamp(_, Some(_)) => "timestamp".into(),
        Timestamp(_, None) => "timestamp_ntz".into(),
        Interval(_) => "interval".into(),
        List(item) => format!("array<{}>", spell_part(item.data_type())),
        Struct(members) => {
            let mut members = members.iter().map(|member| {
                let name = spell_field_name(member.name());
                format!("{name}:{}", spell_part(member.data_type()))
            });
            format!("struct<{}>", members.join(","))
        }
        other => other.to_string().to_lowercase(),
    }
}

/// A type's name as `schema_of_json` spells it.
pub fn as_schema(data_type: &DataType) -> String {
    match data_type {
        DataType::List(item) => format!("ARRAY<{}>", as_schema(item.data_type())),
        DataType::Struct(members) => {
            let mut members = members.iter().map(|member| {
                let name = quote(member.name());
                format!("{name}: {}", as_schema(member.data_type()))
            });
            format!("STRUCT<{}>", members.join(", "))
        }
        other => name(other).to_uppercase(),
    }
}
