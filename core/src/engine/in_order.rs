//! Gives a plan whose rows must keep their order the use of all cores.
//!
//! Such a plan has one stream. Its next files are decoded ahead, and each projection and filter
//! works on several batches at once. Everything is handed on in the order in which it came.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig, FileScanConfigBuilder};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::{FilterExec, batch_filter};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_sql::plan::scan::Batches;

use super::{joined, size_of};

type Step = Arc<dyn ExecutionPlan>;

/// How the work of a plan is shared out.
#[derive(Debug, Clone, Copy)]
pub(super) struct Spread {
    pub cores: usize,
    /// The most that is decoded of one file before its turn.
    pub bytes_ahead: usize,
}

impl Spread {
    /// Replaces the steps that can be spread. The plan must be optimized already, and have no step
    /// that relies on sorted input, because the new steps tell nothing of their order.
    pub(super) fn apply(self, plan: Step) -> Result<Step> {
        Ok(plan.transform_up(|step| self.replace(step))?.data)
    }

    fn replace(self, step: Step) -> Result<Transformed<Step>> {
        let schema = step.schema();
        let stream: Arc<dyn PartitionStream> = if let Some(by_file) = with_a_part_per_file(&step) {
            Arc::new(FilesAhead {
                schema: schema.clone(),
                by_file,
                spread: self,
            })
        } else if is_rowwise(&step) {
            Arc::new(BatchesAtOnce {
                schema: schema.clone(),
                step,
                cores: self.cores,
            })
        } else {
            return Ok(Transformed::no(step));
        };
        let is_infinite = false;
        let step = StreamingTableExec::try_new(schema, vec![stream], None, [], is_infinite, None)?;
        Ok(Transformed::yes(Arc::new(step)))
    }
}

/// The same scan with a partition for each file, if the step reads several files in a row.
fn with_a_part_per_file(step: &Step) -> Option<Step> {
    let source = step.downcast_ref::<DataSourceExec>()?.data_source();
    let scan = source.downcast_ref::<FileScanConfig>()?;
    let [files] = &scan.file_groups[..] else {
        return None;
    };
    if files.len() < 2 {
        return None;
    }
    let groups = files.iter().map(|file| FileGroup::new(vec![file.clone()]));
    let by_file = FileScanConfigBuilder::from(scan.clone())
        .with_file_groups(groups.collect())
        .with_preserve_order(true);
    Some(DataSourceExec::from_data_source(by_file.build()))
}

/// A scan whose next files are decoded in tasks of their own.
#[derive(Debug)]
struct FilesAhead {
    schema: SchemaRef,
    by_file: Step,
    spread: Spread,
}

impl PartitionStream for FilesAhead {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let scan = Arc::clone(&self.by_file);
        let Spread { cores, bytes_ahead } = self.spread;
        let files = 0..scan.properties().output_partitioning().partition_count();
        let start = move |file| {
            let batches = stream::iter([scan.execute(file, Arc::clone(&context))]).try_flatten();
            let batches = batches.err_into().boxed();
            joined(SpawnedTask::spawn(read_ahead(batches, bytes_ahead)))
        };
        let batches = stream::iter(files).map(start).buffered(cores).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            batches.err_into(),
        ))
    }
}

/// The same batches, of which the first `most_bytes` have been computed.
async fn read_ahead(
    batches: Batches,
    most_bytes: usize,
) -> lakeloom_sql::diagnostic::Result<Batches> {
    let mut rest = batches.fuse();
    let mut ready = Vec::new();
    let mut bytes = 0;
    while bytes < most_bytes
        && let Some(batch) = rest.try_next().await?
    {
        bytes += size_of(&batch);
        ready.push(Ok(batch));
    }
    Ok(stream::iter(ready).chain(rest).boxed())
}

/// Whether a step has one stream, and makes each of its batches from one of its input's.
fn is_rowwise(step: &Step) -> bool {
    let has_one_stream = step.properties().output_partitioning().partition_count() == 1;
    has_one_stream && (step.is::<ProjectionExec>() || step.is::<FilterExec>())
}

/// A projection or filter that has a task for each batch.
#[derive(Debug)]
struct BatchesAtOnce {
    schema: SchemaRef,
    step: Step,
    cores: usize,
}

impl PartitionStream for BatchesAtOnce {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let step = Arc::clone(&self.step);
        let input = stream::iter([step.children()[0].execute(0, context)]).try_flatten();
        let start = move |batch| {
            let step = Arc::clone(&step);
            joined(SpawnedTask::spawn(
                async move { Ok(evaluate(&step, batch)?) },
            ))
        };
        let batches = input.err_into().map_ok(start).try_buffered(self.cores);
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            batches.err_into(),
        ))
    }
}

/// What a step that [`is_rowwise`] makes of one batch.
fn evaluate(step: &Step, mut batch: RecordBatch) -> Result<RecordBatch> {
    let mut columns = Vec::new();
    if let Some(filter) = step.downcast_ref::<FilterExec>() {
        batch = batch_filter(&batch, filter.predicate())?;
        if let Some(kept) = filter.projection() {
            batch = batch.project(kept)?;
        }
        columns = batch.columns().to_vec();
    } else if let Some(projection) = step.downcast_ref::<ProjectionExec>() {
        for column in projection.expr() {
            columns.push(column.expr.evaluate(&batch)?.into_array(batch.num_rows())?);
        }
    }
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        step.schema(),
        columns,
        &options,
    )?)
}
