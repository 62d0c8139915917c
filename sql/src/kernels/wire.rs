//! Values as JSON that loses nothing, in the shapes of docs/internals/python-protocol.md.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray, StructArray};
use datafusion::arrow::datatypes::{DataType, Fields};
use itertools::Itertools;
use serde_json::{Value, json};

use super::cast::{CastMode, cast};
use super::text::to_text;
use super::{interval, nested, number, variant};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::types;

/// The JSON that describes a type.
pub fn of_type(ty: &DataType) -> Value {
    match ty {
        DataType::List(item) => json!({"array": of_type(item.data_type())}),
        DataType::Struct(fields) => json!({"struct": of_fields(fields)}),
        _ if let Some((key, value)) = types::map_parts(ty) => {
            json!({"map": [of_type(key), of_type(value)]})
        }
        _ => types::name(ty).into(),
    }
}

/// The JSON that describes the columns of a table or the members of a struct.
pub fn of_fields(fields: &Fields) -> Value {
    fields
        .iter()
        .map(|field| json!({"name": field.name(), "type": of_type(field.data_type())}))
        .collect()
}

/// Each value of a column as JSON. A struct is a list of its members, and a map a list of pairs.
pub fn write(column: &ArrayRef, dialect: Dialect) -> Result<Vec<Value>> {
    Ok(match column.data_type() {
        DataType::List(_) => {
            let items = write(nested::items(column), dialect)?;
            cut_into_lists(column, &items)
        }
        DataType::Map(..) => {
            let maps = column.as_map();
            let pairs = write_rows(maps.entries().columns(), maps.keys().len(), dialect)?;
            cut_into_lists(column, &pairs)
        }
        DataType::Struct(_) => {
            let mut structs = write_rows(column.as_struct().columns(), column.len(), dialect)?;
            for (row, members) in structs.iter_mut().enumerate() {
                if column.is_null(row) {
                    *members = Value::Null;
                }
            }
            structs
        }
        DataType::Binary => {
            let values = column.as_binary::<i32>().iter();
            values.map(|bytes| json!(bytes.map(number::hex))).collect()
        }

        ty if types::is_interval(ty) => write(&interval::counts(column), dialect)?,
        _ => {
            let texts = to_text(column, dialect)?;
            texts.iter().map(|text| json!(text)).collect()
        }
    })
}

/// One list for each row of an array or map column, given the JSON of all its `items`.
fn cut_into_lists(column: &ArrayRef, items: &[Value]) -> Vec<Value> {
    let list = |range: Option<Range<usize>>| match range {
        Some(range) => json!(items[range]),
        None => Value::Null,
    };
    nested::ranges(column).into_iter().map(list).collect()
}

/// Each row as a list of its values.
pub fn write_rows(columns: &[ArrayRef], rows: usize, dialect: Dialect) -> Result<Vec<Value>> {
    let mut written = Vec::new();
    for column in columns {
        written.push(write(column, dialect)?);
    }
    let take_row = |row: usize| {
        written
            .iter_mut()
            .map(|values| values[row].take())
            .collect()
    };
    Ok((0..rows).map(take_row).collect())
}

/// Reads values as a column. One that does not fit becomes NULL, as a UDF's result does in Spark.
pub fn read(values: &[&Value], ty: &DataType, dialect: Dialect) -> Result<ArrayRef> {
    match ty {
        DataType::List(item) => read_lists(values, |item| item, item.data_type(), dialect),
        DataType::Struct(fields) => read_structs(values, fields, dialect),
        _ if let Some((key_type, value_type)) = types::map_parts(ty) => {
            let keys = read_lists(values, |pair| &pair[0], key_type, dialect)?;
            let values = read_lists(values, |pair| &pair[1], value_type, dialect)?;
            nested::map(&keys, &values)
        }
        DataType::Binary => {
            let bytes = values.iter().map(|value| number::unhex(value.as_str()?));
            Ok(Arc::new(bytes.collect::<BinaryArray>()))
        }
        &types::VARIANT => Ok(variant::of_bytes(
            values
                .iter()
                .map(|value| variant::from_json(value.as_str()?)),
        )),
        _ if types::is_interval(ty) => {
            let counts = read(values, &DataType::Int64, dialect)?;
            Ok(interval::of_counts(&counts, ty))
        }
        _ => {
            let texts = values.iter().map(|value| scalar_text(value));
            let texts: ArrayRef = Arc::new(texts.collect::<StringArray>());
            cast(&texts, ty, &CastMode::Try, dialect)
        }
    }
}

/// Reads lists as a column of arrays, which hold what `select` picks from each item.
fn read_lists(
    values: &[&Value],
    select: fn(&Value) -> &Value,
    item_type: &DataType,
    dialect: Dialect,
) -> Result<ArrayRef> {
    let lists = values.iter().map(|value| value.as_array());
    let lengths = lists.clone().map(|list| list.map(Vec::len)).collect_vec();
    let items = lists.flatten().flatten().map(select).collect_vec();
    nested::lists(read(&items, item_type, dialect)?, &lengths)
}

fn read_structs(values: &[&Value], fields: &Fields, dialect: Dialect) -> Result<ArrayRef> {
    let mut members = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let member = values.iter().map(|value| &value[index]).collect_vec();
        members.push(read(&member, field.data_type(), dialect)?);
    }
    let validity = Some(values.iter().map(|value| value.is_array()).collect());
    let structs =
        StructArray::try_new_with_length(fields.clone(), members, validity, values.len())?;
    Ok(Arc::new(structs))
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
