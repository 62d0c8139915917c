//! Parquet files, from any writer.

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{ArrayData, Date32Array, RecordBatch, TimestampMicrosecondArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, SchemaRef, TimeUnit};
use datafusion::datasource::physical_plan::parquet::Int96Coercer;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::kernels::variant;
use lakeloom_sql::plan::scan::BATCH_ROWS;
use lakeloom_sql::types;

use super::decode::{DecodedBatch, DecodedBatches, DecodedColumn, rows_per_batch};
use super::reading::Reading;

pub(super) fn decode(bytes: Bytes, reading: &Reading) -> Result<DecodedBatches> {
    let footer = ArrowReaderMetadata::load(&bytes, ArrowReaderOptions::new())
        .map_err(|error| damaged(error, reading))?;
    let schema = schema_of(&footer);
    let options = ArrowReaderOptions::new().with_schema(schema.clone());
    let batches = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options)
        .and_then(|builder| builder.with_batch_size(batch_size(&footer)).build())
        .map_err(|error| damaged(error, reading))?;

    // An empty batch comes first, so that a file without rows has its columns too.
    let batches = std::iter::once(Ok(RecordBatch::new_empty(schema))).chain(batches);
    let reading = reading.clone();
    let mut next_row = 1;
    Ok(Box::new(batches.map(move |batch| {
        let batch = batch.map_err(|error| damaged(error, &reading))?;
        let first_row = next_row;
        next_row += batch.num_rows() as u64;
        decode_batch(&batch, first_row, &reading)
    })))
}

fn damaged(cause: impl Display, reading: &Reading) -> Error {
    let message = format!("{} cannot be read as Parquet: {cause}", reading.file.shown);
    Kind::Data.error(message).at(&reading.options.place)
}

/// The schema to read the file with. Spark writes instants as INT96, which says nothing of a time
/// zone and overflows as nanoseconds.
fn schema_of(footer: &ArrowReaderMetadata) -> SchemaRef {
    let unit = TimeUnit::Microsecond;
    let coercer = Int96Coercer::new(footer.parquet_schema(), footer.schema(), &unit);
    match coercer.with_timezone(Some("UTC".into())).coerce() {
        Some(coerced) => Arc::new(coerced),
        None => footer.schema().clone(),
    }
}

/// The number of rows in a batch, which has to suit the row group with the largest rows.
fn batch_size(footer: &ArrowReaderMetadata) -> usize {
    let groups = footer.metadata().row_groups().iter();
    groups
        .map(|group| rows_per_batch(group.num_rows() as usize, group.total_byte_size() as usize))
        .min()
        .unwrap_or(BATCH_ROWS)
}

fn decode_batch(batch: &RecordBatch, first_row: u64, reading: &Reading) -> Result<DecodedBatch> {
    let mut columns = Vec::new();
    for (field, values) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let mut values = cast(values, &types::canonical(field.data_type()))?;
        let with_variants = variant::recognized(field.data_type());
        if types::has_variant(&with_variants) {
            values = variant::from_stored(&values, &with_variants)?;
        }
        columns.push(DecodedColumn {
            name: field.name().clone(),
            values,
        });
    }
    if reading.options.doubts_calendar {
        for column in &columns {
            check_calendar(column, reading)?;
        }
    }
    Ok(DecodedBatch {
        columns,
        lines: (first_row..).take(batch.num_rows()).collect(),
        row_texts: Vec::new(),
    })
}

/// Fails if the column has a time whose meaning depends on the writer's calendar.
fn check_calendar(column: &DecodedColumn, reading: &Reading) -> Result<()> {
    if !has_ancient_times(&column.values.to_data()) {
        return Ok(());
    }
    let message = format!(
        "`{}` of {} has a time so old that the calendars differ, and rebasing it is not supported",
        column.name, reading.file.shown
    );
    let error = Kind::Unsupported.error(message).at(&reading.options.place);
    Err(error.help("the mode CORRECTED reads it as it is"))
}

/// Whether there is a date before 15 October 1582, or an instant before 1900. Old Spark and Hive
/// wrote those in another calendar.
fn has_ancient_times(values: &ArrayData) -> bool {
    const FIRST_DAY: i32 = -141_427;
    const FIRST_INSTANT: i64 = -2_208_988_800_000_000;
    match values.data_type() {
        DataType::Date32 => {
            let days = Date32Array::from(values.clone());
            days.iter().flatten().any(|day| day < FIRST_DAY)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            let times = TimestampMicrosecondArray::from(values.clone());
            times.iter().flatten().any(|time| time < FIRST_INSTANT)
        }
        _ => values.child_data().iter().any(has_ancient_times),
    }
}
