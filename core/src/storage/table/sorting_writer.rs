//! Decides the order in which rows are written.
//!
//! Rows go straight to their files, in the order of their arrival, until they are held back. From
//! then on they are sorted: by the table's clustering columns, and then by their places. The place
//! of a row that was stored before is its address, and that of a new one is after all of those.

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;

use super::address::{BEYOND_ADDRESSES, StoredRows};
use super::{ColumnMeta, DataFile, Metadata, Writer, schema_of};
use crate::engine::{Engine, Sorter};

/// A [`Writer`] that may sort its rows first.
pub(super) struct SortingWriter {
    pub writer: Writer,
    engine: Engine,
    /// The table's columns, and then the place.
    schema: SchemaRef,
    /// The positions of the columns to sort by.
    pub order: Vec<usize>,
    holds_back: bool,
    /// The rows that have been held back.
    sorter: Option<Sorter>,
    next_place: i64,
}

impl SortingWriter {
    /// The rows of a clustered table are held back from the start.
    pub(super) fn new(engine: &Engine, metadata: &Metadata, writer: Writer) -> Self {
        let mut columns = metadata.columns.clone();
        columns.push(ColumnMeta::new("__lakeloom_place", DataType::Int64));
        let order = metadata.clustering_order();
        Self {
            writer,
            engine: engine.clone(),
            schema: schema_of(&columns),
            holds_back: !order.is_empty(),
            order,
            sorter: None,
            next_place: BEYOND_ADDRESSES,
        }
    }

    pub(super) fn hold_back(&mut self) {
        self.holds_back = true;
    }

    pub(super) fn hold_back_if_ordered(&mut self) {
        self.holds_back |= !self.order.is_empty();
    }

    /// Takes rows whose places are after all others.
    pub(super) async fn append(&mut self, rows: &RecordBatch) -> Result<()> {
        if !self.holds_back {
            return self.writer.write(rows).await;
        }
        let first = self.next_place;
        self.next_place += rows.num_rows() as i64;
        let places = Int64Array::from_iter_values(first..self.next_place);
        self.put(rows, &places).await
    }

    pub(super) async fn put(&mut self, rows: &RecordBatch, places: &Int64Array) -> Result<()> {
        if !self.holds_back {
            return self.writer.write(rows).await;
        }
        let columns = [rows.columns(), &[Arc::new(places.clone()) as _]].concat();
        let placed = RecordBatch::try_new(self.schema.clone(), columns)?;
        let sorter = self.sorter.get_or_insert_with(|| {
            let key = [&self.order[..], &[rows.num_columns()]].concat();
            Sorter::new(&self.engine, self.schema.clone(), key)
        });
        sorter.push(&placed).await
    }

    /// Writes the rows that were held back, ends the open files, and gives all that were written.
    pub(super) async fn flush(&mut self) -> Result<Vec<DataFile>> {
        if let Some(sorter) = self.sorter.take() {
            let mut ranges = sorter.finish(|range| range.in_order()).await?;
            while let Some(placed) = ranges.try_next().await? {
                self.writer.write(&StoredRows::of(&placed)?.values).await?;
            }
        }
        self.writer.finish().await
    }
}
