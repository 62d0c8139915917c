//! Makes one Parquet file in memory. Each row group is encoded in a task of its own.
//!
//! The `parquet` crate writes the file, and encodes any column. For the types that most values
//! have, [`integers`], [`texts`] and [`wide_amounts`] make the [`pages`] sooner, the last two with
//! a [`dictionary`] where values repeat.

mod dictionary;
mod integers;
mod pages;
mod ranges;
mod texts;
mod wide_amounts;

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{
    DataType, FieldRef, Float32Type, Float64Type, Schema, SchemaRef,
};
use datafusion::common::HashSet;
use datafusion::common::runtime::SpawnedTask;
use datafusion::parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriter,
    ArrowWriterOptions, compute_leaves,
};
use datafusion::parquet::basic::Compression;
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::types::SchemaDescriptor;
use datafusion::parquet::schema::types::{ColumnDescPtr, ColumnPath};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use pages::{PAGE_ROWS, Pages};
use parking_lot::Mutex;

use super::statistics::is_wide_amount;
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

/// The share of a page's texts that must be repeats for a dictionary to pay, as one in so many.
const ROWS_PER_REPEAT: usize = 50;

/// The longest stretches of one text that Snappy stores about as well as a dictionary does.
const SHORT_STRETCH_ROWS: usize = 4;

/// A Parquet file in the making.
pub(crate) struct Encoder {
    schema: SchemaRef,
    /// The file, once it has been started. The mutex only makes it `Sync`.
    file: Mutex<Option<ParquetFile>>,
    /// How many rows it has been given.
    pub rows: usize,
    /// The positions of the floating-point columns that have had only finite numbers.
    pub finite_columns: Vec<usize>,
    /// The rows of the next row group.
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    pub waiting_bytes: usize,
    /// The row groups that are being encoded, oldest first.
    encoding: VecDeque<SpawnedTask<Result<Vec<Chunk>>>>,
}

/// One leaf column of one row group, encoded.
enum Chunk {
    /// By the `parquet` crate.
    Usual(ArrowColumnChunk),
    Own(Pages),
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
        let is_floating = |field: &FieldRef| field.data_type().is_floating();
        Self {
            finite_columns: schema.fields().iter().positions(is_floating).collect(),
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
        self.finite_columns
            .retain(|index| are_finite(batch.column(*index)));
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
                Chunk::Own(pages) => row_group.append_column(&pages.bytes, pages.summary)?,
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

fn are_finite(floats: &ArrayRef) -> bool {
    if let Some(doubles) = floats.as_primitive_opt::<Float64Type>() {
        return doubles.iter().flatten().all(f64::is_finite);
    }
    let singles = floats.as_primitive_opt::<Float32Type>();
    singles.is_some_and(|singles| singles.iter().flatten().all(f32::is_finite))
}

/// How the `parquet` crate is to encode its columns.
fn properties(schema: &Schema, first_rows: &[RecordBatch]) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_coerce_types(true);
    for (index, field) in schema.fields().iter().enumerate() {
        if *field.data_type() == DataType::Utf8 && hardly_repeats(first_rows, index) {
            let column = ColumnPath::new(vec![field.name().clone()]);
            properties = properties.set_column_dictionary_enabled(column, false);
        }
    }
    properties.build()
}

/// Whether the column at `index` starts with a page of texts that are nearly all distinct, but for
/// neighbours such as the versions of one key. To read one row would take decoding their whole
/// dictionary.
fn hardly_repeats(batches: &[RecordBatch], index: usize) -> bool {
    let columns = batches.iter().map(|batch| batch.column(index));
    let texts = columns.flat_map(|column| column.as_string::<i32>());
    let stretches = texts.take(PAGE_ROWS).dedup().collect_vec();
    let distinct: HashSet<_> = stretches.iter().collect();
    let repeats = stretches.len() - distinct.len();
    stretches.len() >= PAGE_ROWS / SHORT_STRETCH_ROWS && repeats < stretches.len() / ROWS_PER_REPEAT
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
        if let Some(encode) = own_encoding(field.data_type(), parts.clone()) {
            let leaf = leaves.column(chunks.len());
            chunks.push(Chunk::Own(encode(&leaf, &pages::cut(parts)?)?));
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

/// Encodes a flat column of a row group, given the values of each page.
type Encoding = fn(&ColumnDescPtr, &[ArrayRef]) -> Result<Pages>;

/// Lakeloom's own encoding for the `parts` of a column, if it has one. Less than a page is left to
/// the crate, whose encodings every reader knows.
fn own_encoding<'a>(
    ty: &DataType,
    mut parts: impl Iterator<Item = &'a ArrayRef> + Clone,
) -> Option<Encoding> {
    if is_wide_amount(ty) {
        return Some(wide_amounts::encode);
    }
    if parts.clone().map(Array::len).sum::<usize>() < PAGE_ROWS {
        return None;
    }
    if integers::is_integer(ty) {
        return Some(integers::encode);
    }
    if parts.all(texts::are_short) {
        return Some(texts::encode);
    }
    None
}
