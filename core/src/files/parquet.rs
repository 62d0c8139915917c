//! Parquet files, from any writer.

use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::TimeUnit;
use datafusion::datasource::physical_plan::parquet::Int96Coercer;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::{Raw, RawBatches, Reading};
use crate::engine::BATCH_ROWS;
use crate::error::{Kind, Result};
use crate::sql::types;

pub fn decode(bytes: Bytes, reading: &Reading) -> Result<RawBatches> {
    let (shown, place) = (reading.file.shown.clone(), reading.options.place.clone());
    let damaged = move |cause: &dyn std::fmt::Display| {
        Kind::Data.error(format!("{shown} cannot be read as Parquet: {cause}")).at(&place)
    };
    let footer = ArrowReaderMetadata::load(&bytes, ArrowReaderOptions::new()).map_err(|error| damaged(&error))?;
    // Spark writes instants as INT96, which says nothing of a time zone and overflows as nanoseconds.
    let instants = Int96Coercer::new(footer.parquet_schema(), footer.schema(), &TimeUnit::Microsecond);
    let schema = instants.with_timezone(Some("UTC".into())).coerce().map_or_else(|| footer.schema().clone(), Arc::new);
    let options = ArrowReaderOptions::new().with_schema(schema.clone());
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options);
    let batches =
        builder.and_then(|builder| builder.with_batch_size(BATCH_ROWS).build()).map_err(|error| damaged(&error))?;
    let mut rows_before = 0;
    Ok(Box::new([Ok(RecordBatch::new_empty(schema))].into_iter().chain(batches).map(move |batch| {
        let batch = batch.map_err(|error| damaged(&error))?;
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let columns = columns
            .map(|(field, values)| Ok((field.name().clone(), cast(values, &types::canonical(field.data_type()))?)));
        let lines = (rows_before + 1..).take(batch.num_rows()).collect();
        rows_before += batch.num_rows() as u64;
        Ok(Raw { columns: columns.collect::<Result<_>>()?, lines, sources: Vec::new() })
    })))
}
