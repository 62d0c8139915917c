//! `row_number` over sorted rows, a batch at a time.
//!
//! It mostly removes duplicates, where nearly each row is a partition. DataFusion takes a microsecond for each of those.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, UInt64Array};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::row::OwnedRow;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::StandardWindowExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_sql::kernels::nested;

/// Takes a plan that is already optimized, because the steps that it puts in tell nothing of their order.
pub(crate) fn speed_up(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let replace = |step: Arc<dyn ExecutionPlan>| {
        let Some((window, keys)) = step
            .downcast_ref()
            .and_then(|window| Some((window, numbered_by(window)?)))
        else {
            return Ok(Transformed::no(step));
        };
        let part = |index| {
            let (schema, input, keys) = (step.schema(), window.input().clone(), keys.to_vec());
            Arc::new(Numbered {
                schema,
                input,
                index,
                keys,
            }) as Arc<dyn PartitionStream>
        };
        let parts = (0..step.output_partitioning().partition_count())
            .map(part)
            .collect();
        Ok(Transformed::yes(Arc::new(StreamingTableExec::try_new(
            step.schema(),
            parts,
            None,
            [],
            false,
            None,
        )?) as _))
    };
    Ok(plan.transform_up(replace)?.data)
}

/// The keys of PARTITION BY, if the step only numbers rows that are sorted by them.
fn numbered_by(window: &BoundedWindowAggExec) -> Option<&[Arc<dyn PhysicalExpr>]> {
    let [call] = window.window_expr() else {
        return None;
    };
    let function = call
        .as_any()
        .downcast_ref::<StandardWindowExpr>()?
        .get_standard_func_expr();
    let is_row_number = function
        .as_any()
        .downcast_ref::<WindowUDFExpr>()?
        .fun()
        .name()
        == "row_number";
    let is_sorted = window.input_order_mode == InputOrderMode::Sorted;
    Some(call.partition_by()).filter(|keys| is_row_number && is_sorted && !keys.is_empty())
}

#[derive(Debug)]
struct Numbered {
    schema: SchemaRef,
    input: Arc<dyn ExecutionPlan>,
    index: usize,
    keys: Vec<Arc<dyn PhysicalExpr>>,
}

impl PartitionStream for Numbered {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (schema, keys, mut last, mut number) =
            (self.schema.clone(), self.keys.clone(), None::<OwnedRow>, 0);
        let numbered = move |batch: Result<RecordBatch>| {
            let batch = batch?;
            let keys = keys
                .iter()
                .map(|key| key.evaluate(&batch)?.into_array(batch.num_rows()));
            let keys = nested::comparable(&keys.collect::<Result<Vec<_>>>()?)?;
            let mut previous = last.as_ref().map(|row| row.row().data());
            let numbers = UInt64Array::from_iter_values(keys.iter().map(|key| {
                number = if previous.replace(key.data()) == Some(key.data()) {
                    number + 1
                } else {
                    1
                };
                number
            }));
            last = keys
                .iter()
                .next_back()
                .map(|row| row.owned())
                .or(last.take());
            Ok(RecordBatch::try_new(
                schema.clone(),
                [batch.columns(), &[Arc::new(numbers) as _]].concat(),
            )?)
        };
        let batches = stream::iter([self.input.execute(self.index, context)])
            .try_flatten()
            .map(numbered);
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
