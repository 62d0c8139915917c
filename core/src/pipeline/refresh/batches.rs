//! Counts and shows rows that are held in memory.

use datafusion::arrow::array::RecordBatch;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::rows;

pub(super) fn rows_in(batches: &[RecordBatch]) -> u64 {
    batches.iter().map(|batch| batch.num_rows() as u64).sum()
}

/// Each row as a JSON object, for a message.
pub(super) fn as_json(batch: &RecordBatch, dialect: Dialect) -> Result<Vec<String>> {
    let keep_nulls = true;
    rows::objects(batch, keep_nulls, dialect)
}
