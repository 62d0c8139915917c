//! Plans that read rows which are already at hand, or which our own code makes.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::TableReference;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, TableScan};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::diagnostic::{Error, Result};

/// Rows that arrive a batch at a time.
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// A function that opens one part of a table whose rows our own code makes.
pub type Opener = Box<dyn Fn() -> Batches + Send + Sync>;

/// The usual number of rows in a batch.
pub const BATCH_ROWS: usize = 8192;

pub fn scan_table(table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    let name = TableReference::bare("input");
    let scan = LogicalPlanBuilder::scan(name, provider_as_source(table), None)?;
    Ok(scan.build()?)
}

pub fn scan_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<LogicalPlan> {
    scan_table(Arc::new(MemTable::try_new(schema, vec![batches])?))
}

/// A scan of the rows that our own code makes. No filter or limit passes into such a table, so
/// the code sees every row.
pub fn scan_streams(
    schema: SchemaRef,
    parts: impl IntoIterator<Item = Opener>,
) -> Result<LogicalPlan> {
    let mut partitions: Vec<Arc<dyn PartitionStream>> = Vec::new();
    for open in parts {
        let schema = schema.clone();
        partitions.push(Arc::new(StreamPart { schema, open }));
    }
    scan_table(Arc::new(StreamingTable::try_new(schema, partitions)?))
}

/// Whether `scan` is the one from which the rows of `plan` come, however the optimizer has
/// changed it.
pub fn is_scan_of(scan: &TableScan, plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::TableScan(own) => Arc::ptr_eq(&own.source, &scan.source),
        _ => plan.inputs().iter().any(|input| is_scan_of(scan, input)),
    }
}

/// The same columns under the names of `schema`.
pub fn relabel(schema: &SchemaRef, batch: &RecordBatch) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let columns = batch.columns().to_vec();
    let relabelled = RecordBatch::try_new_with_options(schema.clone(), columns, &options)?;
    Ok(relabelled)
}

/// One part of a table from [`scan_streams`], as DataFusion reads it.
struct StreamPart {
    schema: SchemaRef,
    open: Opener,
}

impl PartitionStream for StreamPart {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, task: Arc<TaskContext>) -> SendableRecordBatchStream {
        // Batches are cut only for a session that asks for smaller ones than usual.
        let batch_rows = task.session_config().batch_size();
        let max_rows = if batch_rows < BATCH_ROWS {
            batch_rows
        } else {
            usize::MAX
        };
        let schema = self.schema.clone();
        let batches = (self.open)()
            .map_ok(move |batch| slices(batch, max_rows))
            .try_flatten()
            .map(move |batch| relabel(&schema, &batch?))
            .map_err(|error: Error| error.into());
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}

impl fmt::Debug for StreamPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Part")
    }
}

/// Cuts a batch into pieces of at most `max_rows`. An empty batch is one piece.
fn slices(batch: RecordBatch, max_rows: usize) -> impl Stream<Item = Result<RecordBatch>> {
    let rows = batch.num_rows();
    let starts = (0..rows.max(1)).step_by(max_rows);
    stream::iter(starts.map(move |start| Ok(batch.slice(start, max_rows.min(rows - start)))))
}
