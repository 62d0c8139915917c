//! Makes one Parquet file in memory. Each row group is encoded in a task of its own.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::HashSet;
use datafusion::common::runtime::SpawnedTask;
use datafusion::parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriter,
    ArrowWriterOptions, compute_leaves,
};
use datafusion::parquet::basic::{Compression, Encoding};
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::types::ColumnPath;
use datafusion::parquet::schema::types::SchemaDescriptor;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::types;
use parking_lot::Mutex;

use super::statistics::is_wide_amount;
use super::wide_amounts::{self, AmountsChunk};
use crate::engine;

/// The number of rows at which a row group ends.
pub(crate) const ROW_GROUP_ROWS: usize = 128 << 10;
/// The size in memory at which it ends sooner.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// What a column of a batch or of a row group takes besides its values. That counts where rows
/// fall into very many partitions.
const OVERHEAD_BYTES: usize = 256;
/// What a file that has been started takes besides its row groups.
const FILE_OVERHEAD_BYTES: usize = 16 << 10;

/// The number of rows at which a page ends. To read one row takes decoding its page.
pub(super) const PAGE_ROWS: usize = 4 << 10;
/// The share of a page's texts that must be repeats for a dictionary to pay, as one in so many.
const ROWS_PER_REPEAT: usize = 50;

/// The writer of a column's differences takes a mebibyte at once. So a file has one such column
/// for each so many of its first rows, which spares small files and very wide ones.
const ROWS_PER_DIFFERENCE_COLUMN: usize = 256;

/// A Parquet file in the making.
pub(crate) struct Encoder {
    schema: SchemaRef,
    /// The file, once it has been started. The mutex only makes it `Sync`.
    file: Mutex<Option<ParquetFile>>,
    /// How many rows it has been given.
    pub rows: usize,
    /// The rows of the next row group.
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    pub waiting_bytes: usize,
    /// The row groups that are being encoded, oldest first.
    encoding: VecDeque<SpawnedTask<Result<Vec<Chunk>>>>,
}

/// One leaf column of one row group, encoded.
enum Chunk {
    Usual(ArrowColumnChunk),
    Amounts(AmountsChunk),
}

/// The bytes of a file so far, and the maker of its further row groups.
struct ParquetFile {
    writer: SerializedFileWriter<Vec<u8>>,
    row_groups: Arc<ArrowRowGroupWriterFactory>,
}

impl ParquetFile {
    fn start(schema: &SchemaRef, first_rows: &[RecordBatch]) -> Result<Self> {
        let options = ArrowWriterOptions::new()
            .with_properties(properties(schema, first_rows))
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)?;
        let (writer, row_groups) = writer.into_serialized_writer()?;
        let row_groups = Arc::new(row_groups);
        Ok(Self { writer, row_groups })
    }
}

impl Encoder {
    pub(crate) fn new(schema: SchemaRef) -> Self {
        Self {
            schema,
            file: Mutex::new(None),
            rows: 0,
            waiting: Vec::new(),
            waiting_rows: 0,
            waiting_bytes: 0,
            encoding: VecDeque::new(),
        }
    }

    /// The file, which is started at its first use.
    fn file(&mut self) -> Result<&mut ParquetFile> {
        let file = match self.file.get_mut().take() {
            Some(file) => file,
            None => ParquetFile::start(&self.schema, &self.waiting)?,
        };
        Ok(self.file.get_mut().insert(file))
    }

    pub(crate) fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        self.waiting_rows += batch.num_rows();
        self.waiting_bytes += engine::size_of(&batch) + batch.num_columns() * OVERHEAD_BYTES;
        self.waiting.push(batch);
        if self.waiting_rows >= ROW_GROUP_ROWS || self.waiting_bytes >= ROW_GROUP_BYTES {
            self.end_row_group()?;
        }
        Ok(())
    }

    /// Starts to encode the rows that wait.
    pub(crate) fn end_row_group(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let busy = self.busy();
        let file = self.file()?;
        let position = file.writer.flushed_row_groups().len() + busy;
        let row_groups = file.row_groups.clone();
        let leaves = file.writer.schema_descr().clone();
        let schema = self.schema.clone();
        let batches = std::mem::take(&mut self.waiting);
        let task = SpawnedTask::spawn(async move {
            let columns = row_groups.create_column_writers(position)?;
            encode(&schema, &leaves, columns, &batches)
        });
        self.encoding.push_back(task);
        self.waiting_rows = 0;
        self.waiting_bytes = 0;
        Ok(())
    }

    /// How many row groups are being encoded.
    pub(crate) fn busy(&self) -> usize {
        self.encoding.len()
    }

    /// About the memory that the file takes, with the row groups that have been taken.
    pub(crate) fn bytes(&self) -> usize {
        let file = self.file.lock();
        let Some(ParquetFile { writer, .. }) = file.as_ref() else {
            return 0;
        };
        let chunks = writer.flushed_row_groups().len() * self.schema.fields().len();
        writer.bytes_written() + chunks * OVERHEAD_BYTES + FILE_OVERHEAD_BYTES
    }

    /// Waits for the oldest row group, and adds it to the file.
    pub(crate) async fn take_row_group(&mut self) -> Result<()> {
        let Some(task) = self.encoding.pop_front() else {
            return Ok(());
        };
        let chunks = engine::joined(task).await?;
        let mut row_group = self.file()?.writer.next_row_group()?;
        for chunk in chunks {
            match chunk {
                Chunk::Usual(chunk) => chunk.append_to_row_group(&mut row_group)?,
                Chunk::Amounts(chunk) => row_group.append_column(&chunk.pages, chunk.summary)?,
            }
        }
        row_group.close()?;
        Ok(())
    }

    /// Completes the file, and gives its bytes and its footer.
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

/// How each column is encoded. Differences between integers are smaller than a dictionary's
/// indexes, far quicker to write, and leave little to compress.
fn properties(schema: &Schema, first_rows: &[RecordBatch]) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_coerce_types(true);
    let rows: usize = first_rows.iter().map(RecordBatch::num_rows).sum();
    for (index, field) in schema.fields().iter().enumerate() {
        let ty = field.data_type();
        let is_whole_number = ty.is_integer()
            || types::is_datetime(ty)
            || matches!(ty, DataType::Decimal128(..=18, _));
        let column = ColumnPath::new(vec![field.name().clone()]);
        if *ty == DataType::Utf8 && hardly_repeats(first_rows, index) {
            properties = properties.set_column_dictionary_enabled(column, false);
        } else if is_whole_number && index < rows / ROWS_PER_DIFFERENCE_COLUMN {
            properties = properties
                .set_column_dictionary_enabled(column.clone(), false)
                .set_column_compression(column.clone(), Compression::UNCOMPRESSED)
                .set_column_encoding(column, Encoding::DELTA_BINARY_PACKED);
        }
    }
    properties.build()
}

/// Whether the column at `index` starts with a page of texts that are nearly all distinct.
fn hardly_repeats(batches: &[RecordBatch], index: usize) -> bool {
    let columns = batches.iter().map(|batch| batch.column(index));
    let texts = columns.flat_map(|column| column.as_string::<i32>());
    let distinct: HashSet<_> = texts.take(PAGE_ROWS).collect();
    distinct.len() > PAGE_ROWS - PAGE_ROWS / ROWS_PER_REPEAT
}

/// Encodes one row group. There is one of the `writers` for each of the `leaves`.
fn encode(
    schema: &Schema,
    leaves: &SchemaDescriptor,
    writers: Vec<ArrowColumnWriter>,
    batches: &[RecordBatch],
) -> Result<Vec<Chunk>> {
    let writers = writers.into_iter().enumerate();
    let by_field = writers.chunk_by(|(leaf, _)| leaves.get_column_root_idx(*leaf));
    let mut chunks = Vec::new();
    for (index, writers) in &by_field {
        let field = schema.field(index);
        let parts = batches.iter().map(|batch| batch.column(index));
        if is_wide_amount(field.data_type()) {
            let amounts = concat(&parts.map(AsRef::as_ref).collect_vec())?;
            let leaf = leaves.column(chunks.len());
            let chunk = wide_amounts::encode(&leaf, amounts.as_primitive())?;
            chunks.push(Chunk::Amounts(chunk));
            continue;
        }
        let mut writers = writers.map(|(_, writer)| writer).collect_vec();
        for values in parts {
            for (writer, leaf) in writers.iter_mut().zip(compute_leaves(field, values)?) {
                writer.write(&leaf)?;
            }
        }
        for writer in writers {
            chunks.push(Chunk::Usual(writer.close()?));
        }
    }
    Ok(chunks)
}
