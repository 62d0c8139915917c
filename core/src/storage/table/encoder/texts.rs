//! Encodes a column of short texts, with a dictionary where that pays.
//!
//! The `parquet` crate copies each text three times, and starts a dictionary for any column. To
//! read one row then takes decoding a mebibyte of texts that never repeat.

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::parquet::basic::Encoding;
use datafusion::parquet::data_type::{ByteArray, ByteArrayType};
use datafusion::parquet::schema::types::ColumnDescPtr;
use lakeloom_sql::diagnostic::Result;

use super::dictionary::Dictionary;
use super::pages::{PageWriter, Pages};
use super::ranges::{self, PageRange};

/// A longer text would have to be cut short in the statistics.
const MAX_TEXT_BYTES: usize = 64;

pub(super) fn are_short(values: &ArrayRef) -> bool {
    let Some(texts) = values.as_string_opt::<i32>() else {
        return false;
    };
    texts.offsets().lengths().max() <= Some(MAX_TEXT_BYTES)
}

pub(super) fn encode(column: &ColumnDescPtr, pages: &[ArrayRef]) -> Result<Pages> {
    let Some(dictionary) = Dictionary::of(pages.iter().map(texts_of)) else {
        return encode_plainly(column, pages);
    };
    let mut ranges = Vec::new();
    for (values, indexes) in pages.iter().zip(&dictionary.indexes) {
        ranges.push(PageRange::of(indexes, values.null_count()));
    }
    let mut entries = Vec::new();
    append_plainly(&dictionary.entries, &mut entries);
    let pages = dictionary.write(column, pages, entries)?;
    let text_at = |index: u16| ByteArray::from(dictionary.entries[usize::from(index)]);
    Ok(ranges::record::<_, ByteArrayType>(pages, &ranges, text_at)?)
}

fn texts_of(page: &ArrayRef) -> impl Iterator<Item = &str> {
    page.as_string::<i32>().iter().flatten()
}

fn encode_plainly(column: &ColumnDescPtr, pages: &[ArrayRef]) -> Result<Pages> {
    let mut writer = PageWriter::new(column, Encoding::PLAIN);
    let mut ranges = Vec::new();
    for values in pages {
        let mut texts = Vec::with_capacity(values.len());
        texts.extend(texts_of(values));
        ranges.push(PageRange::of(&texts, values.null_count()));
        writer.add(values, |page| append_plainly(&texts, page))?;
    }
    let pages = writer.finish()?;
    Ok(ranges::record::<_, ByteArrayType>(
        pages,
        &ranges,
        ByteArray::from,
    )?)
}

/// Each text after its length.
fn append_plainly(texts: &[&str], page: &mut Vec<u8>) {
    page.reserve(texts.iter().map(|text| size_of::<u32>() + text.len()).sum());
    for text in texts {
        page.extend_from_slice(&(text.len() as u32).to_le_bytes());
        page.extend_from_slice(text.as_bytes());
    }
}
