//! Writes a column's values as JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::raw::quoted;
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::kernels::text::{format_ranges, format_rows, or_null, to_iso_text, to_text};
use crate::kernels::{nested, number, variant};
use crate::types;

/// Each value as JSON. `to_json` leaves out a struct's NULL members, and a row that is shown to the
/// user keeps them.
pub fn write(column: &ArrayRef, keep_nulls: bool, dialect: Dialect) -> Result<StringArray> {
    Ok(match column.data_type() {
        DataType::Null => StringArray::new_null(column.len()),
        DataType::List(_) => {
            let items = write(nested::items(column), keep_nulls, dialect)?;
            json_arrays(column, &items)
        }
        DataType::Map(..) => {
            let keys = key_text(column.as_map().keys(), dialect)?;
            let values = write(column.as_map().values(), keep_nulls, dialect)?;
            let entry = |at| json_member(keys.value(at), or_null(&values, at));
            format_ranges(column, |range| {
                format!("{{{}}}", range.map(entry).join(","))
            })
        }
        DataType::Struct(_) => write_structs(column, keep_nulls, dialect)?,
        ty if types::is_timestamp(ty) => {
            let texts = to_iso_text(column, dialect)?;
            texts.iter().map(|text| text.map(quoted)).collect()
        }
        &types::VARIANT => {
            let variants = variant::values(column)?.into_iter();
            variants
                .map(|one| Some(variant::to_json(&one?, dialect)))
                .collect()
        }
        DataType::Binary => {
            let values = column.as_binary::<i32>().iter();
            let encoded = values.map(|bytes| Some(quoted(&BASE64_STANDARD.encode(bytes?))));
            encoded.collect()
        }
        ty => {
            let texts = to_text(column, dialect)?;
            let scalars = texts.iter().map(|text| Some(json_scalar(text?, ty)));
            scalars.collect()
        }
    })
}

fn write_structs(column: &ArrayRef, keep_nulls: bool, dialect: Dialect) -> Result<StringArray> {
    let structs = column.as_struct();
    let mut members = Vec::new();
    for (field, member) in structs.fields().iter().zip(structs.columns()) {
        members.push((field.name(), write(member, keep_nulls, dialect)?));
    }
    Ok(format_rows(column, |row| {
        let mut shown = members
            .iter()
            .filter(|(_, values)| keep_nulls || values.is_valid(row))
            .map(|(name, values)| json_member(name, or_null(values, row)));
        format!("{{{}}}", shown.join(","))
    }))
}

/// A map's keys as text. Spark writes a struct or an array there as its values in brackets.
fn key_text(keys: &ArrayRef, dialect: Dialect) -> Result<StringArray> {
    match keys.data_type() {
        DataType::Struct(_) => {
            let mut members = Vec::new();
            for member in keys.as_struct().columns() {
                members.push(key_text(member, dialect)?);
            }
            Ok(format_rows(keys, |row| {
                let mut values = members.iter().map(|member| or_null(member, row));
                format!("[{}]", values.join(","))
            }))
        }
        DataType::List(_) => {
            let items = key_text(nested::items(keys), dialect)?;
            Ok(json_arrays(keys, &items))
        }
        _ => to_text(keys, dialect),
    }
}

/// Each of the `lists` in brackets, given the text of all their `items`.
fn json_arrays(lists: &ArrayRef, items: &StringArray) -> StringArray {
    let item = |at| or_null(items, at);
    format_ranges(lists, |range| format!("[{}]", range.map(item).join(",")))
}

fn json_member(key: &str, json: &str) -> String {
    format!("{}:{json}", quoted(key))
}

/// The JSON of a value that was cast to text. Only booleans and finite numbers have no quotes.
fn json_scalar(text: &str, ty: &DataType) -> String {
    if *ty == DataType::Boolean || (ty.is_numeric() && !number::is_nan_or_infinity(text)) {
        text.to_owned()
    } else {
        quoted(text)
    }
}
