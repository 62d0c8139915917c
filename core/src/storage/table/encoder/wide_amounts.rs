//! Encodes a column of wide decimals as Parquet, without statistics.
//!
//! The `parquet` crate makes a counted reference of each such value, which takes longer than all
//! other work on it. And amounts of money are nearly always this wide.

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::Decimal128Type;
use datafusion::parquet::basic::Encoding;
use datafusion::parquet::schema::types::ColumnDescPtr;
use lakeloom_sql::diagnostic::Result;

use super::dictionary::Dictionary;
use super::pages::{PageWriter, Pages};

pub(super) fn encode(column: &ColumnDescPtr, pages: &[ArrayRef]) -> Result<Pages> {
    let width = column.type_length() as usize;
    if pages.len() > 1
        && let Some(dictionary) = Dictionary::of(pages.iter().map(amounts_of))
    {
        let mut entries = Vec::new();
        append_plainly(dictionary.entries.iter().copied(), width, &mut entries);
        return Ok(dictionary.write(column, pages, entries)?);
    }
    let mut writer = PageWriter::new(column, Encoding::PLAIN);
    for values in pages {
        writer.add(values, |page| {
            append_plainly(amounts_of(values), width, page)
        })?;
    }
    Ok(writer.finish()?)
}

fn amounts_of(page: &ArrayRef) -> impl Iterator<Item = i128> {
    page.as_primitive::<Decimal128Type>().iter().flatten()
}

/// Each amount in `width` bytes, big-endian.
fn append_plainly(amounts: impl Iterator<Item = i128>, width: usize, page: &mut Vec<u8>) {
    let spare_bytes = size_of::<i128>() - width;
    for amount in amounts {
        // A copy of a fixed length takes one instruction.
        page.extend_from_slice(&(amount << (8 * spare_bytes)).to_be_bytes());
        page.truncate(page.len() - spare_bytes);
    }
}
