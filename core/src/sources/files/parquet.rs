//! Parquet files, from any writer.

use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{
    ArrayData, ArrayRef, Date32Array, RecordBatch, TimestampMicrosecondArray,
};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::datasource::physical_plan::parquet::Int96Coercer;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::plan::scan::BATCH_ROWS;
use lakeloom_sql::types;

use super::{Raw, RawBatches, Reading, batch_rows};

pub(crate) fn decode(bytes: Bytes, reading: &Reading) -> Result<RawBatches> {
    let (shown, place) = (reading.file.shown.clone(), reading.options.place.clone());
    let damaged = move |cause: &dyn std::fmt::Display| {
        Kind::Data
            .error(format!("{shown} cannot be read as Parquet: {cause}"))
            .at(&place)
    };
    let footer = ArrowReaderMetadata::load(&bytes, ArrowReaderOptions::new())
        .map_err(|error| damaged(&error))?;
    // Spark writes instants as INT96, which says nothing of a time zone and overflows as nanoseconds.
    let instants = Int96Coercer::new(
        footer.parquet_schema(),
        footer.schema(),
        &TimeUnit::Microsecond,
    );
    let schema = instants
        .with_timezone(Some("UTC".into()))
        .coerce()
        .map_or_else(|| footer.schema().clone(), Arc::new);
    let options = ArrowReaderOptions::new().with_schema(schema.clone());
    let sizes = footer
        .metadata()
        .row_groups()
        .iter()
        .map(|it| batch_rows(it.num_rows() as usize, it.total_byte_size() as usize));
    let batch_size = sizes.min().unwrap_or(BATCH_ROWS);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options);
    let batches = builder
        .and_then(|builder| builder.with_batch_size(batch_size).build())
        .map_err(|error| damaged(&error))?;
    let mut rows_before = 0;
    let reading = reading.clone();
    Ok(Box::new([Ok(RecordBatch::new_empty(schema))].into_iter().chain(batches).map(move |batch| {
        let batch = batch.map_err(|error| damaged(&error))?;
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let columns = columns
            .map(|(field, values)| Ok((field.name().clone(), cast(values, &types::canonical(field.data_type()))?)));
        let lines = (rows_before + 1..).take(batch.num_rows()).collect();
        rows_before += batch.num_rows() as u64;
        let columns: Vec<(String, ArrayRef)> = columns.collect::<Result<_>>()?;
        let is_doubtful = |values: &ArrayRef| reading.options.doubts_calendar && has_ancient_times(&values.to_data());
        if let Some((name, _)) = columns.iter().find(|(_, values)| is_doubtful(values)) {
            let message = format!(
                "`{name}` of {} has a time so old that the calendars differ, and rebasing it is not supported",
                reading.file.shown
            );
            return Err(Kind::Unsupported
                .error(message)
                .at(&reading.options.place)
                .help("the mode CORRECTED reads it as it is"));
        }
        Ok(Raw { columns, lines, sources: Vec::new() })
    })))
}

/// Old Spark and Hive wrote dates before 15 October 1582, and instants before 1900, in another calendar.
fn has_ancient_times(values: &ArrayData) -> bool {
    const FIRST_DAY: i32 = -141_427;
    const FIRST_INSTANT: i64 = -2_208_988_800_000_000;
    match values.data_type() {
        DataType::Date32 => Date32Array::from(values.clone())
            .iter()
            .flatten()
            .any(|day| day < FIRST_DAY),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            TimestampMicrosecondArray::from(values.clone())
                .iter()
                .flatten()
                .any(|instant| instant < FIRST_INSTANT)
        }
        _ => values.child_data().iter().any(has_ancient_times),
    }
}
