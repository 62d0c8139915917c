//! Decodes a file of any format into batches that have the file's own columns.

use datafusion::arrow::array::ArrayRef;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::plan::scan::BATCH_ROWS;

use super::options::Format;
use super::reading::{Reading, Subject};
use super::text::TextReader;
use super::{csv, json, lines, parquet, whole, xml};

/// A batch ends before [`BATCH_ROWS`] if its rows are so large.
pub(super) const BATCH_BYTES: usize = 16 << 20;
pub(super) const MAX_COLUMNS: usize = 20_480;
/// Starts the names of the columns that hold what a malformed row has beyond the file's columns.
/// They never join a schema.
pub(super) const SURPLUS_PREFIX: &str = "_corrupt_record_";

/// Some rows of a file, before they are fitted to a schema.
pub(super) struct DecodedBatch {
    pub columns: Vec<DecodedColumn>,
    /// The line on which each row starts, or its number in a format without lines.
    pub lines: Vec<u64>,
    /// Each row as it is written. It is empty unless a column is to hold corrupt records.
    pub row_texts: Vec<RowText>,
}

/// A column under the file's own name for it. Only Parquet's have types: the others hold text.
pub(super) struct DecodedColumn {
    pub name: String,
    pub values: ArrayRef,
}

/// A row as the file has it.
pub(super) struct RowText {
    pub text: String,
    pub is_corrupt: bool,
}

/// The batches of a format that is decoded from start to end, on one thread.
pub(super) type DecodedBatches = Box<dyn Iterator<Item = Result<DecodedBatch>> + Send>;

/// A batch that is decoded when it is called for, on any thread.
pub(super) type Piece = Box<dyn FnOnce() -> Result<DecodedBatch> + Send>;
pub(super) type Pieces = BoxStream<'static, Result<Piece>>;

/// The batches of a file, decoded one after another.
pub(super) async fn batches(reading: &Reading) -> Result<BoxStream<'static, Result<DecodedBatch>>> {
    let pieces = pieces(reading).await?;
    Ok(pieces.map(|piece| piece?()).boxed())
}

/// The pieces of a file. One that cannot be opened has none, if the options say to skip it.
pub(super) async fn pieces(reading: &Reading) -> Result<Pieces> {
    let error = match open(reading).await {
        Ok(pieces) => return Ok(pieces),
        Err(error) => error,
    };
    let is_skipped = match error.kind {
        Kind::NotFound => reading.options.skips_missing_files,
        Kind::Data => reading.options.skips_corrupt_files,
        _ => false,
    };
    if !is_skipped {
        return Err(error);
    }
    reading.warn_once(Subject::Rows, error.help("the file is skipped"));
    Ok(stream::empty().boxed())
}

async fn open(reading: &Reading) -> Result<Pieces> {
    let batches = match reading.options.format {
        Format::Xml => xml::decode(&TextReader::read_all(reading).await?, reading)?,
        Format::Binary => whole::decode(reading).await?,
        Format::Csv | Format::Excel => return csv::cut(TextReader::open(reading).await?).await,
        Format::Json => json::decode(TextReader::read_all(reading).await?, reading.clone()),
        Format::Text => lines::decode(&TextReader::read_all(reading).await?, &reading.options),
        Format::Parquet => {
            reading.check_file_size()?;
            parquet::decode(reading.file.location.read().await?, reading)?
        }
    };
    let pieces = batches.map_ok(|batch| Box::new(|| Ok(batch)) as Piece);
    Ok(stream::iter(pieces).boxed())
}

/// How many rows a batch takes, if so many `rows` have so many `bytes`.
pub(super) fn rows_per_batch(rows: usize, bytes: usize) -> usize {
    let row_bytes = (bytes / rows.max(1)).max(1);
    (BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS)
}
