//! Encodes a column of wide decimals as Parquet, in plain pages and without statistics.
//!
//! The `parquet` crate makes a counted reference of each such value, which takes longer than all
//! other work on it. And amounts of money are nearly always this wide.

use bytes::Bytes;
use datafusion::arrow::array::{Array, Decimal128Array};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::parquet::basic::{Compression, Encoding};
use datafusion::parquet::column::page::{CompressedPage, Page, PageWriter};
use datafusion::parquet::column::writer::ColumnCloseResult;
use datafusion::parquet::errors::Result;
use datafusion::parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use datafusion::parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use datafusion::parquet::schema::types::ColumnDescPtr;

use super::encoder::PAGE_ROWS;

/// The pages of one column in one row group, and what the footer is to say of them.
pub(super) struct AmountsChunk {
    pub pages: Bytes,
    pub summary: ColumnCloseResult,
}

pub(super) fn encode(column: &ColumnDescPtr, amounts: &Decimal128Array) -> Result<AmountsChunk> {
    let mut pages = TrackedWrite::new(Vec::new());
    let mut offsets = OffsetIndexBuilder::new();
    let mut uncompressed_bytes = 0;
    for start in (0..amounts.len()).step_by(PAGE_ROWS) {
        let rows = PAGE_ROWS.min(amounts.len() - start);
        let page = page_of(column, &amounts.slice(start, rows))?;
        let written = SerializedPageWriter::new(&mut pages).write_page(page)?;
        offsets.append_row_count(rows as i64);
        offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
        uncompressed_bytes += written.uncompressed_size;
    }
    let pages = Bytes::from(pages.into_inner()?);
    let metadata = ColumnChunkMetaData::builder(column.clone())
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
        .set_compression(Compression::SNAPPY)
        .set_num_values(amounts.len() as i64)
        .set_total_compressed_size(pages.len() as i64)
        .set_total_uncompressed_size(uncompressed_bytes as i64)
        .set_data_page_offset(0);
    let summary = ColumnCloseResult {
        bytes_written: pages.len() as u64,
        rows_written: amounts.len() as u64,
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: None,
        offset_index: Some(offsets.build()),
    };
    Ok(AmountsChunk { pages, summary })
}

/// One page: which values are there, and then those, each in the column's width and big-endian.
fn page_of(column: &ColumnDescPtr, amounts: &Decimal128Array) -> Result<CompressedPage> {
    let width = column.type_length() as usize;
    let mut bytes = Vec::with_capacity(amounts.len() * size_of::<i128>());
    if column.max_def_level() > 0 {
        let levels = definition_levels(amounts);
        bytes.extend((levels.len() as u32).to_le_bytes());
        bytes.extend(levels);
    }
    let spare_bytes = size_of::<i128>() - width;
    for amount in amounts.iter().flatten() {
        // A copy of a fixed length takes one instruction.
        bytes.extend_from_slice(&(amount << (8 * spare_bytes)).to_be_bytes());
        bytes.truncate(bytes.len() - spare_bytes);
    }
    let page = Page::DataPage {
        buf: snap::raw::Encoder::new().compress_vec(&bytes)?.into(),
        num_values: amounts.len() as u32,
        encoding: Encoding::PLAIN,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    Ok(CompressedPage::new(page, bytes.len()))
}

/// A 1 for each value and a 0 for each NULL, as one run of Parquet's RLE and bit-packing hybrid.
/// The lowest bit of its header tells whether a value is repeated, or bits are packed.
fn definition_levels(amounts: &Decimal128Array) -> Vec<u8> {
    let rows = amounts.len();
    if amounts.null_count() == 0 {
        return [varint(rows << 1), vec![1]].concat();
    }
    let bits = BooleanBuffer::collect_bool(rows, |row| amounts.is_valid(row));
    let packed = &bits.values()[..rows.div_ceil(8)];
    [&varint(packed.len() << 1 | 1), packed].concat()
}

/// A number in ULEB128: seven bits to a byte, with the eighth set where more follow.
fn varint(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}
