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
use futures::{StreamExt, TryStreamExt};

use crate::diagnostic::{Error, Result};
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

pub const BATCH_ROWS: usize = 8192;

pub fn scan_table(table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::scan(
        TableReference::bare("input"),
        provider_as_source(table),
        None,
    )?
    .build()?)
}

/// Whether `scan` is the one from which the rows of `plan` come, however the optimizer has changed it.
pub fn is_scan_of(scan: &TableScan, plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::TableScan(own) => Arc::ptr_eq(&own.source, &scan.source),
        _ => plan
            .inputs()
            .into_iter()
            .any(|input| is_scan_of(scan, input)),
    }
}

pub fn scan_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<LogicalPlan> {
    scan_table(Arc::new(MemTable::try_new(schema, vec![batches])?))
}

/// Opens one part of a table whose rows our own code makes.
pub type Opener = Box<dyn Fn() -> Batches + Send + Sync>;

/// No filter or limit passes into such a table, so the code sees every row.
pub fn scan_streams(
    schema: SchemaRef,
    parts: impl IntoIterator<Item = Opener>,
) -> Result<LogicalPlan> {
    let parts = parts.into_iter().map(|open| {
        Arc::new(Part {
            schema: schema.clone(),
            open,
        }) as Arc<dyn PartitionStream>
    });
    let parts = parts.collect();
    scan_table(Arc::new(StreamingTable::try_new(schema, parts)?))
}

struct Part {
    schema: SchemaRef,
    open: Opener,
}

impl PartitionStream for Part {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, task: Arc<TaskContext>) -> SendableRecordBatchStream {
        let schema = self.schema.clone();
        let batch_rows = task.session_config().batch_size();
        let most = if batch_rows < BATCH_ROWS {
            batch_rows
        } else {
            usize::MAX
        };
        let slices = move |batch: RecordBatch| {
            let starts = (0..batch.num_rows().max(1)).step_by(most);
            stream::iter(
                starts.map(move |start| Ok(batch.slice(start, most.min(batch.num_rows() - start)))),
            )
        };
        let batches = (self.open)()
            .map_ok(slices)
            .try_flatten()
            .map(move |batch: Result<RecordBatch>| relabel(&schema, &batch?));
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            batches.map_err(|error: Error| error.into()),
        ))
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Part")
    }
}

/// The same columns under the names of `schema`.
pub fn relabel(schema: &SchemaRef, batch: &RecordBatch) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        batch.columns().to_vec(),
        &options,
    )?)
}
