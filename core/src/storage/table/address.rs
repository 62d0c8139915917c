//! Where a row is stored, which is how a writer names it.

use datafusion::arrow::array::{AsArray, Int64Array, RecordBatch};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

/// How many of an address's bits hold the position. The others hold the file.
const POSITION_BITS: u32 = 40;

/// A number above that of any address. Rows that have none yet are counted from here.
pub(crate) const BEYOND_ADDRESSES: i64 = 1 << 62;

/// A row's place among some files. In a column it is one number, which orders rows as they are
/// stored.
#[derive(Debug, Clone, Copy)]
pub(super) struct RowAddress {
    /// The index of its file.
    pub file: usize,
    /// How many rows the file stores before it, deleted ones included.
    pub position: u64,
}

impl RowAddress {
    pub(super) fn from_number(number: i64) -> Self {
        Self {
            file: (number >> POSITION_BITS) as usize,
            position: number as u64 % (1 << POSITION_BITS),
        }
    }

    pub(super) fn number(self) -> i64 {
        ((self.file as i64) << POSITION_BITS) + self.position as i64
    }
}

/// Rows of a table, each with the number of its address.
pub(crate) struct StoredRows {
    pub values: RecordBatch,
    pub addresses: Int64Array,
}

impl StoredRows {
    /// The rows of a batch whose last column has the addresses.
    pub(crate) fn of(batch: &RecordBatch) -> Result<Self> {
        let last = batch.num_columns() - 1;
        Ok(Self {
            values: batch.project(&(0..last).collect_vec())?,
            addresses: batch.column(last).as_primitive().clone(),
        })
    }
}
