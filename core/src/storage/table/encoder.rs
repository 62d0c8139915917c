//! Makes one Parquet file in memory. Each row group is encoded in a task of its own.

use std::collections::VecDeque;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::runtime::SpawnedTask;
use datafusion::parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriter,
    ArrowWriterOptions, compute_leaves,
};
use datafusion::parquet::basic::{Compression, Encoding};
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::parquet::file::properties::{EnabledStatistics, WriterProperties};
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::types::ColumnPath;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::types;
use parking_lot::Mutex;

use super::statistics::is_wide_amount;
use crate::engine;

pub(crate) const ROW_GROUP_ROWS: usize = 128 << 10;
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(crate) struct Encoder {
    schema: SchemaRef,
    /// The mutex only makes it `Sync`.
    file: Mutex<Option<File>>,
    pub rows: usize,
    /// The next row group.
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    pub waiting_bytes: usize,
    encoding: VecDeque<SpawnedTask<Result<Vec<ArrowColumnChunk>>>>,
}

struct File {
    writer: SerializedFileWriter<Vec<u8>>,
    row_groups: ArrowRowGroupWriterFactory,
}

impl Encoder {
    pub(crate) fn new(schema: SchemaRef) -> Self {
        let (file, waiting, encoding) = Default::default();
        Self {
            schema,
            file,
            rows: 0,
            waiting,
            waiting_rows: 0,
            waiting_bytes: 0,
            encoding,
        }
    }

    fn file(&mut self) -> Result<&mut File> {
        let file = match self.file.get_mut().take() {
            Some(file) => file,
            None => {
                let options = ArrowWriterOptions::new()
                    .with_properties(properties(&self.schema))
                    .with_skip_arrow_metadata(true);
                let writer =
                    ArrowWriter::try_new_with_options(Vec::new(), self.schema.clone(), options)?;
                let (writer, row_groups) = writer.into_serialized_writer()?;
                File { writer, row_groups }
            }
        };
        Ok(self.file.get_mut().insert(file))
    }

    pub(crate) fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        self.waiting_rows += batch.num_rows();
        self.waiting_bytes += engine::size_of(&batch);
        self.waiting.push(batch);
        if self.waiting_rows >= ROW_GROUP_ROWS || self.waiting_bytes >= ROW_GROUP_BYTES {
            self.end_row_group()?;
        }
        Ok(())
    }

    pub(crate) fn end_row_group(&mut self) -> Result<()> {
        if !self.waiting.is_empty() {
            let (busy, schema, file) = (self.busy(), self.schema.clone(), self.file()?);
            let columns = file
                .row_groups
                .create_column_writers(file.writer.flushed_row_groups().len() + busy)?;
            let batches = std::mem::take(&mut self.waiting);
            self.encoding.push_back(SpawnedTask::spawn(async move {
                encode(&schema, columns, batches)
            }));
            (self.waiting_rows, self.waiting_bytes) = (0, 0);
        }
        Ok(())
    }

    /// How many row groups are being encoded.
    pub(crate) fn busy(&self) -> usize {
        self.encoding.len()
    }

    /// Of the row groups that have been taken.
    pub(crate) fn bytes(&self) -> usize {
        self.file
            .lock()
            .as_ref()
            .map_or(0, |file| file.writer.bytes_written())
    }

    /// Waits for the oldest row group, and adds it to the file.
    pub(crate) async fn take_row_group(&mut self) -> Result<()> {
        let Some(task) = self.encoding.pop_front() else {
            return Ok(());
        };
        let chunks = task
            .await
            .map_err(|error| Kind::Engine.error(error.to_string()))??;
        let mut row_group = self.file()?.writer.next_row_group()?;
        chunks
            .into_iter()
            .try_for_each(|chunk| chunk.append_to_row_group(&mut row_group))?;
        Ok(row_group.close().map(drop)?)
    }

    pub(crate) async fn finish(mut self) -> Result<(Vec<u8>, ParquetMetaData)> {
        self.end_row_group()?;
        while self.busy() > 0 {
            self.take_row_group().await?;
        }
        let writer = &mut self.file()?.writer;
        let footer = writer.finish()?;
        Ok((std::mem::take(writer.inner_mut()), footer))
    }
}

/// Differences between integers are smaller than a dictionary's indexes, and far quicker to write.
fn properties(schema: &Schema) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_coerce_types(true);
    for field in schema.fields() {
        let (ty, column) = (
            field.data_type(),
            ColumnPath::new(vec![field.name().clone()]),
        );
        if is_wide_amount(ty) {
            properties = properties.set_column_statistics_enabled(column, EnabledStatistics::None);
        } else if ty.is_integer()
            || types::is_datetime(ty)
            || matches!(ty, DataType::Decimal128(..=18, _))
        {
            properties = properties
                .set_column_dictionary_enabled(column.clone(), false)
                .set_column_encoding(column, Encoding::DELTA_BINARY_PACKED);
        }
    }
    properties.build()
}

fn encode(
    schema: &SchemaRef,
    mut columns: Vec<ArrowColumnWriter>,
    batches: Vec<RecordBatch>,
) -> Result<Vec<ArrowColumnChunk>> {
    for batch in batches {
        let leaves = schema
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, values)| compute_leaves(field, values));
        for (column, leaf) in columns
            .iter_mut()
            .zip(leaves.collect::<Result<Vec<_>, _>>()?.iter().flatten())
        {
            column.write(leaf)?;
        }
    }
    columns
        .into_iter()
        .map(|column| Ok(column.close()?))
        .collect()
}
