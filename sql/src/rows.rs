//! Rows that the engine makes itself, and rows as text.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray, StructArray};
use datafusion::arrow::datatypes::{DataType, Schema};
use itertools::Itertools;
use serde_json::Value;

use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::{json, text};
use crate::relation::Relation;
use crate::syntax::parser;

/// A batch of `schema`, as in `id INT, name STRING`, from one JSON array for each row.
pub fn batch(schema: &str, rows: impl IntoIterator<Item = Value>) -> Result<RecordBatch> {
    let DataType::Struct(fields) = parser::schema(schema)? else {
        bail!(Engine, "{schema} is not a list of columns")
    };
    let rows = rows.into_iter().collect_vec();
    let mut columns = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let texts = rows.iter().map(|row| row[index].to_string()).collect_vec();
        let values = texts.iter().map(|text| Some(text.as_str())).collect_vec();
        let typed = json::read(&values, field.data_type(), None, Dialect::STORAGE)?;
        columns.push(typed.column);
    }
    let schema = Arc::new(Schema::new(fields));
    Ok(RecordBatch::try_new(schema, columns)?)
}

/// The same rows as [`batch`] makes, as a relation.
pub fn relation(schema: &str, rows: impl IntoIterator<Item = Value>) -> Result<Relation> {
    let batch = batch(schema, rows)?;
    Relation::of_batches(batch.schema(), vec![batch])
}

/// The values of each row, as `CAST(x AS STRING)` gives them.
pub fn texts(batch: &RecordBatch, dialect: Dialect) -> Result<Vec<Vec<Option<String>>>> {
    let to_text = |column| text::to_text(column, dialect);
    let columns: Vec<StringArray> = batch.columns().iter().map(to_text).try_collect()?;
    let texts_of_row = |row| {
        let texts = columns.iter().map(|column| text::at(column, row));
        texts.map(|text| text.map(str::to_owned)).collect()
    };
    Ok((0..batch.num_rows()).map(texts_of_row).collect())
}

/// Each row as a JSON object.
pub fn objects(batch: &RecordBatch, keep_nulls: bool, dialect: Dialect) -> Result<Vec<String>> {
    let structs: ArrayRef = Arc::new(StructArray::from(batch.clone()));
    let objects = json::write(&structs, keep_nulls, dialect)?;
    Ok(objects.iter().flatten().map(str::to_owned).collect())
}

/// One line of CSV. NULL is an empty field, and an empty string is two quotes.
pub fn csv_line<'a>(fields: impl IntoIterator<Item = Option<&'a str>>) -> String {
    fields.into_iter().map(csv_field).join(",") + "\n"
}

fn csv_field(value: Option<&str>) -> String {
    let Some(text) = value else {
        return String::new();
    };
    if text.is_empty() || text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.to_owned()
    }
}
