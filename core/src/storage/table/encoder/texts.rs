//! Encodes a column of short texts, with a dictionary where that pays.
//!
//! The `parquet` crate copies each text three times, and starts a dictionary for any column. To
//! read one row then takes decoding a mebibyte of texts that never repeat.

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::common::HashMap;
use datafusion::parquet::basic::Encoding;
use datafusion::parquet::data_type::{ByteArray, ByteArrayType};
use datafusion::parquet::schema::types::ColumnDescPtr;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

use super::pages::{PACK, PAGE_ROWS, PageWriter, Pages, append_packed, append_varint};
use super::ranges::{self, PageRange};

/// A longer text would have to be cut short in the statistics.
const MAX_TEXT_BYTES: usize = 64;
/// The most texts of a dictionary. One that has more would take longer to decode than a few pages.
const MAX_ENTRIES: usize = 2 * PAGE_ROWS;

pub(super) fn are_short(values: &ArrayRef) -> bool {
    let Some(texts) = values.as_string_opt::<i32>() else {
        return false;
    };
    texts.offsets().lengths().max() <= Some(MAX_TEXT_BYTES)
}

pub(super) fn encode(column: &ColumnDescPtr, pages: &[ArrayRef]) -> Result<Pages> {
    let pages = pages.iter().map(AsArray::as_string).collect_vec();
    match Dictionary::of(&pages) {
        Some(dictionary) => dictionary.encode(column, &pages),
        None => encode_plainly(column, &pages),
    }
}

fn encode_plainly(column: &ColumnDescPtr, pages: &[&StringArray]) -> Result<Pages> {
    let mut writer = PageWriter::new(column, Encoding::PLAIN);
    let mut ranges = Vec::new();
    for values in pages {
        let mut texts = Vec::with_capacity(values.len());
        texts.extend(values.iter().flatten());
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

struct Dictionary<'a> {
    /// The distinct texts in their order, so that indexes compare as the texts do.
    entries: Vec<&'a str>,
    /// For each page, the index of each of its texts.
    indexes: Vec<Vec<u16>>,
}

impl<'a> Dictionary<'a> {
    /// None if there are too many distinct texts, or none at all.
    fn of(pages: &[&'a StringArray]) -> Option<Self> {
        let mut numbers = HashMap::new();
        let mut indexes = Vec::new();
        for values in pages {
            let mut of_page = Vec::with_capacity(values.len());
            for text in values.iter().flatten() {
                let next = numbers.len() as u16;
                of_page.push(*numbers.entry(text).or_insert(next));
            }
            if numbers.len() > MAX_ENTRIES {
                return None;
            }
            indexes.push(of_page);
        }
        let mut entries = Vec::new();
        let mut index_by_number = vec![0; numbers.len()];
        for (text, number) in numbers.into_iter().sorted_unstable() {
            index_by_number[usize::from(number)] = entries.len() as u16;
            entries.push(text);
        }
        for index in indexes.iter_mut().flatten() {
            *index = index_by_number[usize::from(*index)];
        }
        (!entries.is_empty()).then_some(Self { entries, indexes })
    }

    fn encode(&self, column: &ColumnDescPtr, pages: &[&StringArray]) -> Result<Pages> {
        let mut writer = PageWriter::new(column, Encoding::RLE_DICTIONARY);
        let mut entries = Vec::new();
        append_plainly(&self.entries, &mut entries);
        writer.add_dictionary(self.entries.len(), entries)?;
        let width = (self.entries.len() - 1).max(1).ilog2() + 1;
        let mut ranges = Vec::new();
        for (values, indexes) in pages.iter().zip(&self.indexes) {
            ranges.push(PageRange::of(indexes, values.null_count()));
            writer.add(values, |page| append_indexes(indexes, width, page))?;
        }
        let text_at = |index: u16| ByteArray::from(self.entries[usize::from(index)]);
        let pages = writer.finish()?;
        Ok(ranges::record::<_, ByteArrayType>(pages, &ranges, text_at)?)
    }
}

/// Their width, and Parquet's RLE and bit-packing hybrid: a pack whose indexes are all the same is
/// that one index, and any other is packed.
fn append_indexes(indexes: &[u16], width: u32, page: &mut Vec<u8>) {
    page.push(width as u8);
    for pack in indexes.chunks(PACK) {
        if let Ok(index) = pack.iter().all_equal_value() {
            append_varint((pack.len() as u64) << 1, page);
            page.extend(&index.to_le_bytes()[..width.div_ceil(8) as usize]);
            continue;
        }
        let mut numbers = [0; PACK];
        for (number, index) in numbers.iter_mut().zip(pack) {
            *number = u64::from(*index);
        }
        // The header counts groups of eight, and each takes `width` bytes.
        let groups = pack.len().div_ceil(8);
        append_varint((groups as u64) << 1 | 1, page);
        let end = page.len() + groups * width as usize;
        append_packed(&numbers, width, page);
        page.truncate(end);
    }
}
