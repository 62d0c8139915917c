//! Stores each distinct value of a column once, and its rows as indexes.

use std::hash::Hash;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::HashMap;
use datafusion::parquet::basic::Encoding;
use datafusion::parquet::errors::Result;
use datafusion::parquet::schema::types::ColumnDescPtr;
use itertools::Itertools;

use super::pages::{PACK, PAGE_ROWS, PageWriter, Pages, append_packed, append_varint};

/// One with more values would take longer to decode than a few pages do.
const MAX_ENTRIES: usize = 2 * PAGE_ROWS;

pub(super) struct Dictionary<T> {
    /// The distinct values in their order, so that indexes compare as the values do.
    pub entries: Vec<T>,
    /// For each page, the index of each value that is not NULL.
    pub indexes: Vec<Vec<u16>>,
}

impl<T: Copy + Ord + Hash> Dictionary<T> {
    /// None if the pages have too many distinct values, or none at all.
    pub(super) fn of(pages: impl Iterator<Item: Iterator<Item = T>>) -> Option<Self> {
        let mut numbers = HashMap::new();
        let mut indexes = Vec::new();
        for values in pages {
            let mut of_page = Vec::with_capacity(PAGE_ROWS);
            for value in values {
                let next = numbers.len() as u16;
                of_page.push(*numbers.entry(value).or_insert(next));
            }
            if numbers.len() > MAX_ENTRIES {
                return None;
            }
            indexes.push(of_page);
        }
        if numbers.is_empty() {
            return None;
        }
        let mut entries = Vec::new();
        let mut index_by_number = vec![0; numbers.len()];
        for (value, number) in numbers.into_iter().sorted_unstable() {
            index_by_number[usize::from(number)] = entries.len() as u16;
            entries.push(value);
        }
        for index in indexes.iter_mut().flatten() {
            *index = index_by_number[usize::from(*index)];
        }
        Some(Self { entries, indexes })
    }

    /// Writes the `pages` that it was made of. `plain_entries` are its entries, encoded.
    pub(super) fn write(
        &self,
        column: &ColumnDescPtr,
        pages: &[ArrayRef],
        plain_entries: Vec<u8>,
    ) -> Result<Pages> {
        let mut writer = PageWriter::new(column, Encoding::RLE_DICTIONARY);
        writer.add_dictionary(self.entries.len(), plain_entries)?;
        let width = (self.entries.len() - 1).max(1).ilog2() + 1;
        for (values, indexes) in pages.iter().zip(&self.indexes) {
            writer.add(values, |page| append_indexes(indexes, width, page))?;
        }
        writer.finish()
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
