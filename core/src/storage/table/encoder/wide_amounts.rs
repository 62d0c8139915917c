//! Encodes a column of wide decimals as Parquet, in plain pages and without statistics.
//!
//! The `parquet` crate makes a counted reference of each such value, which takes longer than all
//! other work on it. And amounts of money are nearly always this wide.

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::Decimal128Type;
use datafusion::parquet::basic::Encoding;
use datafusion::parquet::schema::types::ColumnDescPtr;
use lakeloom_sql::diagnostic::Result;

use super::pages::{PageWriter, Pages};

/// Each amount takes the column's width, and is big-endian.
pub(super) fn encode(column: &ColumnDescPtr, pages: &[ArrayRef]) -> Result<Pages> {
    let spare_bytes = size_of::<i128>() - column.type_length() as usize;
    let mut writer = PageWriter::new(column, Encoding::PLAIN);
    for amounts in pages {
        writer.add(amounts, |page| {
            for amount in amounts.as_primitive::<Decimal128Type>().iter().flatten() {
                // A copy of a fixed length takes one instruction.
                page.extend_from_slice(&(amount << (8 * spare_bytes)).to_be_bytes());
                page.truncate(page.len() - spare_bytes);
            }
        })?;
    }
    Ok(writer.finish()?)
}
