//! The pages of a flat column whose values Lakeloom encodes itself.

use std::borrow::Borrow;

use bytes::Bytes;
use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::concat;
use datafusion::parquet::basic::{Compression, Encoding};
use datafusion::parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter as _};
use datafusion::parquet::column::writer::ColumnCloseResult;
use datafusion::parquet::errors::Result;
use datafusion::parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use datafusion::parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use datafusion::parquet::schema::types::ColumnDescPtr;
use itertools::Itertools;

/// The number of rows at which a page ends. To read one row takes decoding its page.
pub(super) const PAGE_ROWS: usize = 4 << 10;
/// So many packed numbers fill whole words, whatever their width.
pub(super) const PACK: usize = 64;

/// The pages of one column in one row group, and what the footer is to say of them.
pub(super) struct Pages {
    pub bytes: Bytes,
    pub summary: ColumnCloseResult,
}

/// The values of each page, from `parts` of any length.
pub(super) fn cut<'a>(parts: impl Iterator<Item = &'a ArrayRef>) -> Result<Vec<ArrayRef>> {
    let mut pieces = Vec::new();
    let mut rows = 0;
    for part in parts {
        let mut start = 0;
        while start < part.len() {
            let length = (PAGE_ROWS - rows % PAGE_ROWS).min(part.len() - start);
            pieces.push((rows / PAGE_ROWS, part.slice(start, length)));
            start += length;
            rows += length;
        }
    }
    let mut pages = Vec::new();
    for of_page in pieces.chunk_by(|(page, _), (next, _)| page == next) {
        let arrays = of_page.iter().map(|(_, piece)| piece.borrow());
        pages.push(concat(&arrays.collect_vec())?);
    }
    Ok(pages)
}

/// Writes the pages of one column in one row group.
pub(super) struct PageWriter {
    column: ColumnDescPtr,
    encoding: Encoding,
    /// Without it, the pages are not compressed.
    snappy: Option<snap::raw::Encoder>,
    output: TrackedWrite<Vec<u8>>,
    /// Where the pages of values start, which is after the dictionary if there is one.
    values_start: usize,
    offsets: OffsetIndexBuilder,
    rows: usize,
    uncompressed_bytes: usize,
}

impl PageWriter {
    pub(super) fn new(column: &ColumnDescPtr, encoding: Encoding) -> Self {
        // Differences leave little to compress.
        let compresses = encoding != Encoding::DELTA_BINARY_PACKED;
        Self {
            column: column.clone(),
            encoding,
            snappy: compresses.then(snap::raw::Encoder::new),
            output: TrackedWrite::new(Vec::new()),
            values_start: 0,
            offsets: OffsetIndexBuilder::new(),
            rows: 0,
            uncompressed_bytes: 0,
        }
    }

    /// Adds a dictionary of so many `entries`, which comes before all values.
    pub(super) fn add_dictionary(&mut self, entries: usize, content: Vec<u8>) -> Result<()> {
        let page = |buf| Page::DictionaryPage {
            buf,
            num_values: entries as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        self.values_start = self.write(content, page)?.compressed_size;
        Ok(())
    }

    /// Adds a page of `values`. `append` encodes those that are not NULL.
    pub(super) fn add(
        &mut self,
        values: &dyn Array,
        append: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let mut content = Vec::with_capacity(values.len() * size_of::<i128>());
        if self.column.max_def_level() > 0 {
            append_definition_levels(values, &mut content);
        }
        append(&mut content);
        let encoding = self.encoding;
        let page = |buf| Page::DataPage {
            buf,
            num_values: values.len() as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let written = self.write(content, page)?;
        self.rows += values.len();
        self.offsets.append_row_count(values.len() as i64);
        self.offsets
            .append_offset_and_size(written.offset as i64, written.compressed_size as i32);
        Ok(())
    }

    fn write(
        &mut self,
        mut content: Vec<u8>,
        page: impl FnOnce(Bytes) -> Page,
    ) -> Result<PageWriteSpec> {
        let uncompressed_bytes = content.len();
        if let Some(snappy) = &mut self.snappy {
            content = snappy.compress_vec(&content)?;
        }
        let page = CompressedPage::new(page(content.into()), uncompressed_bytes);
        let written = SerializedPageWriter::new(&mut self.output).write_page(page)?;
        self.uncompressed_bytes += written.uncompressed_size;
        Ok(written)
    }

    pub(super) fn finish(self) -> Result<Pages> {
        let bytes = Bytes::from(self.output.into_inner()?);
        let mut metadata = ColumnChunkMetaData::builder(self.column)
            .set_encodings(vec![self.encoding, Encoding::RLE])
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_data_page_offset(self.values_start as i64);
        if self.snappy.is_some() {
            metadata = metadata.set_compression(Compression::SNAPPY);
        }
        if self.values_start > 0 {
            metadata = metadata
                .set_encodings(vec![Encoding::PLAIN, self.encoding, Encoding::RLE])
                .set_dictionary_page_offset(Some(0));
        }
        let summary = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: self.rows as u64,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: Some(self.offsets.build()),
        };
        Ok(Pages { bytes, summary })
    }
}

/// A 1 for each value and a 0 for each NULL, as one run of Parquet's RLE and bit-packing hybrid.
/// The lowest bit of its header tells whether a value is repeated, or bits are packed.
fn append_definition_levels(values: &dyn Array, page: &mut Vec<u8>) {
    let rows = values.len();
    let mut run = Vec::new();
    match values.nulls() {
        Some(nulls) if nulls.null_count() > 0 => {
            let bits = BooleanBuffer::collect_bool(rows, |row| nulls.is_valid(row));
            let packed = &bits.values()[..rows.div_ceil(8)];
            append_varint((packed.len() as u64) << 1 | 1, &mut run);
            run.extend(packed);
        }
        _ => {
            append_varint((rows as u64) << 1, &mut run);
            run.push(1);
        }
    }
    page.extend((run.len() as u32).to_le_bytes());
    page.extend(run);
}

/// A number in ULEB128: seven bits to a byte, with the eighth set where more follow.
pub(super) fn append_varint(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// Each number in `width` bits, from the lowest bit of the first byte on.
pub(super) fn append_packed(numbers: &[u64; PACK], width: u32, page: &mut Vec<u8>) {
    let mut word = 0;
    let mut filled_bits = 0;
    for number in numbers {
        word |= number << filled_bits;
        filled_bits += width;
        if filled_bits >= u64::BITS {
            page.extend_from_slice(&word.to_le_bytes());
            filled_bits -= u64::BITS;
            word = number.unbounded_shr(width - filled_bits);
        }
    }
}
