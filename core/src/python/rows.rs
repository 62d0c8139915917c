//! Rows between the two sides: as JSON, or as Arrow where Python has pyarrow.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::calendar::Zone;
use lakeloom_sql::kernels::cast::{CastMode, cast};
use lakeloom_sql::kernels::wire;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::session::Rows;

/// How Python wants the rows of a statement.
#[derive(Deserialize, Default, Clone, Copy)]
#[serde(default)]
pub(super) struct RowForm {
    /// Whether timestamps are written in UTC, and not in the session's zone.
    pub utc: bool,
    /// From how many rows on it takes Arrow. Fewer do not repay the import of pyarrow.
    pub arrow_from: Option<usize>,
}

/// The answer to `execute`, for a statement that has rows.
pub(super) async fn collect(rows: Rows, form: RowForm) -> Result<Value> {
    let batches: Vec<_> = rows.batches.try_collect().await?;
    let count: usize = batches.iter().map(RecordBatch::num_rows).sum();
    let columns = wire::of_fields(rows.schema.fields());
    if form.arrow_from.is_some_and(|least| count >= least) && suits_arrow(&rows.schema) {
        let mut schema = rows.schema;
        if !form.utc {
            schema = with_local_times(&schema);
        }
        return Ok(json!({"columns": columns, "arrow": to_arrow(&schema, batches, rows.dialect)?}));
    }
    let dialect = wire_dialect(rows.dialect, form.utc);
    let mut all = Vec::new();
    for batch in batches {
        all.extend(wire::write_rows(
            batch.columns(),
            batch.num_rows(),
            dialect,
        )?);
    }
    // `json!` would copy the rows.
    Ok(Value::from_iter([
        ("columns", columns),
        ("rows", all.into()),
    ]))
}

/// The answer to `execute`, for a statement that has no rows.
pub(super) fn none() -> Value {
    json!({"columns": [], "rows": []})
}

/// The dialect in which values travel, which gives timestamps their zone.
pub(super) fn wire_dialect(dialect: Dialect, utc: bool) -> Dialect {
    if utc {
        dialect.in_zone(Zone::UTC)
    } else {
        dialect
    }
}

/// Whether pyarrow knows all types. Intervals and variants have forms of our own.
fn suits_arrow(schema: &SchemaRef) -> bool {
    let is_ours =
        |ty: &DataType| types::has_variant(ty) || types::contains(ty, &types::is_interval);
    let fields = schema.fields();
    !fields.is_empty() && !fields.iter().any(|field| is_ours(field.data_type()))
}

/// The schema in which each column of timestamps has the session's clock, and no zone.
fn with_local_times(schema: &SchemaRef) -> SchemaRef {
    let columns = schema.fields().iter().map(|field| match field.data_type() {
        ty if *ty == types::timestamp() => (field.name(), types::TIMESTAMP_NTZ),
        ty => (field.name(), ty.clone()),
    });
    Arc::new(Schema::new(types::fields(columns)))
}

/// An IPC stream with this `schema`, in Base64.
fn to_arrow(schema: &SchemaRef, batches: Vec<RecordBatch>, dialect: Dialect) -> Result<String> {
    let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
    for batch in batches {
        let mut columns = Vec::new();
        for (column, field) in batch.columns().iter().zip(schema.fields()) {
            columns.push(cast(column, field.data_type(), &CastMode::Plain, dialect)?);
        }
        writer.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
    }
    Ok(BASE64_STANDARD.encode(writer.into_inner()?))
}

/// The rows of such a stream, whose types must be the engine's own.
pub(super) fn from_arrow(encoded: &str) -> Result<Relation> {
    let bytes = BASE64_STANDARD.decode(encoded);
    let bytes = bytes.map_err(|error| Kind::Engine.error(error.to_string()))?;
    let reader = StreamReader::try_new(bytes.as_slice(), None)?;
    let schema = reader.schema();
    Relation::of_batches(schema, reader.collect::<Result<_, _>>()?)
}
