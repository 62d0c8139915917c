//! Values as JSON that loses nothing, in the shapes of docs/internals/python-protocol.md.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray, StructArray};
use datafusion::arrow::datatypes::{DataType, Fields};
use itertools::Itertools;
use serde_json::{Value, json};

use super::cast::{CastMode, cast};
use super::text::to_text;
use super::{interval, nested, number};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::types;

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

pub fn of_fields(fields: &Fields) -> Value {
    fields
        .iter()
        .map(|field| json!({"name": field.name(), "type": of_type(field.data_type())}))
        .collect()
}

pub fn write(column: &ArrayRef, dialect: Dialect) -> Result<Vec<Value>> {
    let lists = |items: Vec<Value>| {
        nested::ranges(column)
            .into_iter()
            .map(|row| json!(row.map(|row| &items[row])))
            .collect()
    };
    Ok(match column.data_type() {
        DataType::List(_) => lists(write(nested::items(column), dialect)?),
        DataType::Map(..) => lists(write_rows(
            column.as_map().entries().columns(),
            column.as_map().keys().len(),
            dialect,
        )?),
        DataType::Struct(_) => {
            let rows = write_rows(column.as_struct().columns(), column.len(), dialect)?
                .into_iter()
                .enumerate();
            rows.map(|(row, members)| {
                if column.is_valid(row) {
                    members
                } else {
                    Value::Null
                }
            })
            .collect()
        }
        DataType::Binary => column
            .as_binary::<i32>()
            .iter()
            .map(|bytes| json!(bytes.map(number::hex)))
            .collect(),
        ty if types::is_interval(ty) => write(&interval::counts(column), dialect)?,
        _ => to_text(column, dialect)?
            .iter()
            .map(|text| json!(text))
            .collect(),
    })
}

/// Each row as a list of its values.
pub fn write_rows(columns: &[ArrayRef], rows: usize, dialect: Dialect) -> Result<Vec<Value>> {
    let mut columns: Vec<_> = columns
        .iter()
        .map(|column| write(column, dialect))
        .try_collect()?;
    Ok((0..rows)
        .map(|row| {
            columns
                .iter_mut()
                .map(|column| column[row].take())
                .collect()
        })
        .collect())
}

/// A value that does not fit the type becomes NULL, as a UDF's result does in Spark.
pub fn read(values: &[&Value], ty: &DataType, dialect: Dialect) -> Result<ArrayRef> {
    let lengths = || {
        values
            .iter()
            .map(|value| Some(value.as_array()?.len()))
            .collect_vec()
    };
    let items = || values.iter().filter_map(|value| value.as_array()).flatten();
    Ok(match ty {
        DataType::List(item) => nested::lists(
            read(&items().collect_vec(), item.data_type(), dialect)?,
            &lengths(),
        )?,
        DataType::Struct(fields) => {
            let members = fields.iter().enumerate().map(|(index, field)| {
                read(
                    &values.iter().map(|value| &value[index]).collect_vec(),
                    field.data_type(),
                    dialect,
                )
            });
            let present = values.iter().map(|value| value.is_array()).collect();
            Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                members.try_collect()?,
                Some(present),
                values.len(),
            )?)
        }
        _ if let Some((key, value)) = types::map_parts(ty) => {
            let side = |index, ty| {
                nested::lists(
                    read(&items().map(|pair| &pair[index]).collect_vec(), ty, dialect)?,
                    &lengths(),
                )
            };
            nested::map(&side(0usize, key)?, &side(1, value)?)?
        }
        DataType::Binary => Arc::new(
            values
                .iter()
                .map(|value| number::unhex(value.as_str()?))
                .collect::<BinaryArray>(),
        ),
        _ if types::is_interval(ty) => {
            interval::of_counts(&read(values, &DataType::Int64, dialect)?, ty)
        }
        _ => {
            let text = |value: &&Value| {
                value
                    .as_str()
                    .map(str::to_owned)
                    .or_else(|| Some(value.as_number()?.to_string()))
            };
            cast(
                &(Arc::new(values.iter().map(text).collect::<StringArray>()) as ArrayRef),
                ty,
                &CastMode::Try,
                dialect,
            )?
        }
    })
}
