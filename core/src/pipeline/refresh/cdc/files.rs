//! Keeps a target's rows and events in small files that are sorted by key, so that an update
//! rewrites few of them.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::Schema;
use datafusion::logical_expr::SortExpr;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::{Column, Relation};

use super::EventColumns;
use crate::location::Location;
use crate::storage::table::{DataFile, Writer, row_count, statistics};

/// The most rows in a file. A change to one key rewrites one file of events and one of rows.
pub(super) const FILE_ROWS: usize = 32 << 10;
/// Files below a quarter of [`FILE_ROWS`] are merged once there are more than this many.
const MAX_SMALL_FILES: usize = 8;

/// Files, parted by whether an update has to write them anew.
#[derive(Default)]
pub(super) struct FileSplit {
    pub touched: Vec<DataFile>,
    pub untouched: Vec<DataFile>,
}

impl FileSplit {
    /// Touches the files that may hold one of `keys`, and the small ones if those are many.
    pub(super) fn by_keys(files: &[DataFile], keys: &RecordBatch) -> Result<Self> {
        let merges = files.iter().filter(|file| is_small(file)).count() > MAX_SMALL_FILES;
        let mut split = Self::default();
        for (file, may_hold) in files.iter().zip(statistics::may_hold(files, keys)?) {
            if may_hold || (merges && is_small(file)) {
                split.touched.push(file.clone());
            } else {
                split.untouched.push(file.clone());
            }
        }
        Ok(split)
    }
}

fn is_small(file: &DataFile) -> bool {
    row_count(std::slice::from_ref(file)) < FILE_ROWS as u64 / 4 && file.partition_values.is_empty()
}

/// The keys in all the batches, as one batch. `keys` are their positions in the `schema`.
pub(super) fn gather_keys(
    schema: &Schema,
    batches: &[RecordBatch],
    keys: &[usize],
) -> Result<RecordBatch> {
    let parts = batches.iter().map(|batch| batch.project(keys));
    let parts: Vec<_> = parts.try_collect()?;
    Ok(concat_batches(&Arc::new(schema.project(keys)?), &parts)?)
}

/// A writer of a target's stored events.
pub(super) fn event_writer(root: &Location, columns: &EventColumns) -> Writer {
    let mut writer = Writer::for_state(root, &columns.stored);
    writer.max_file_rows = FILE_ROWS;
    writer
}

/// The rows in ascending order of the columns at these positions.
pub(super) fn sorted_by(rows: Relation, positions: &[usize]) -> Result<Relation> {
    let order = positions
        .iter()
        .map(|index| ascending(&rows.columns[*index]));
    let order = order.collect();
    rows.sort(order)
}

pub(super) fn ascending(column: &Column) -> SortExpr {
    SortExpr {
        expr: column.expr(),
        asc: true,
        nulls_first: true,
    }
}
