//! Rows that the engine makes itself, and rows as text.

use std::sync::Arc;

use datafusion::arrow::array::{Array, RecordBatch, StringArray};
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
    let column = |(index, field): (usize, &Arc<datafusion::arrow::datatypes::Field>)| {
        let texts = rows.iter().map(|row| row[index].to_string()).collect_vec();
        Ok(json::read(
            &texts.iter().map(|text| Some(text.as_str())).collect_vec(),
            field.data_type(),
            None,
            Dialect::STORAGE,
        )?
        .column)
    };
    let columns = fields
        .iter()
        .enumerate()
        .map(column)
        .collect::<Result<_>>()?;
    Ok(RecordBatch::try_new(
        Arc::new(Schema::new(fields)),
        columns,
    )?)
}

pub fn relation(schema: &str, rows: impl IntoIterator<Item = Value>) -> Result<Relation> {
    let batch = batch(schema, rows)?;
    Relation::of_batches(batch.schema(), vec![batch])
}

/// Each value as `CAST(x AS STRING)` gives it.
pub fn texts(batch: &RecordBatch, dialect: Dialect) -> Result<Vec<Vec<Option<String>>>> {
    let columns: Vec<StringArray> = batch
        .columns()
        .iter()
        .map(|column| text::to_text(column, dialect))
        .try_collect()?;
    let row = |row| {
        columns
            .iter()
            .map(|column| column.is_valid(row).then(|| column.value(row).to_owned()))
            .collect()
    };
    Ok((0..batch.num_rows()).map(row).collect())
}

/// Each row as a JSON object.
pub fn objects(batch: &RecordBatch, keep_nulls: bool, dialect: Dialect) -> Result<Vec<String>> {
    let rows = json::write(
        &(Arc::new(datafusion::arrow::array::StructArray::from(batch.clone())) as _),
        keep_nulls,
        dialect,
    )?;
    Ok(rows.iter().flatten().map(str::to_owned).collect())
}

/// One line of CSV. NULL is an empty field, and an empty string is two quotes.
pub fn csv_line<'a>(fields: impl IntoIterator<Item = Option<&'a str>>) -> String {
    let field = |field: Option<&str>| match field {
        Some(text) if text.is_empty() || text.contains([',', '"', '\n', '\r']) => {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        other => other.unwrap_or_default().to_owned(),
    };
    fields.into_iter().map(field).join(",") + "\n"
}
