//! `row_number` over sorted rows, a batch at a time.
//!
//! It mostly removes duplicates, where nearly each row is a partition. DataFusion takes a
//! microsecond for each of those.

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
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_sql::kernels::nested;

/// Replaces each window that only numbers sorted rows. The plan must be optimized already, because
/// the steps that this puts in tell nothing of their order.
pub(super) fn speed_up(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let replace = |step: Arc<dyn ExecutionPlan>| {
        if let Some(window) = step.downcast_ref()
            && let Some(keys) = numbered_by(window)
        {
            return Ok(Transformed::yes(numbering_step(window, keys)?));
        }
        Ok(Transformed::no(step))
    };
    Ok(plan.transform_up(replace)?.data)
}

/// The keys of PARTITION BY, if the step only numbers rows that are sorted by them.
fn numbered_by(window: &BoundedWindowAggExec) -> Option<&[Arc<dyn PhysicalExpr>]> {
    let [call] = window.window_expr() else {
        return None;
    };
    let standard: &StandardWindowExpr = call.as_any().downcast_ref()?;
    let function: &WindowUDFExpr = standard.get_standard_func_expr().as_any().downcast_ref()?;
    let is_row_number = function.fun().name() == "row_number";
    let is_sorted = window.input_order_mode == InputOrderMode::Sorted;
    let keys = call.partition_by();
    (is_row_number && is_sorted && !keys.is_empty()).then_some(keys)
}

/// The step that takes the place of `window`.
fn numbering_step(
    window: &BoundedWindowAggExec,
    keys: &[Arc<dyn PhysicalExpr>],
) -> Result<Arc<dyn ExecutionPlan>> {
    let mut streams = Vec::<Arc<dyn PartitionStream>>::new();
    for partition in 0..window.properties().output_partitioning().partition_count() {
        streams.push(Arc::new(NumberedStream {
            schema: window.schema(),
            input: window.input().clone(),
            partition,
            keys: keys.to_vec(),
        }));
    }
    let is_infinite = false;
    let step = StreamingTableExec::try_new(window.schema(), streams, None, [], is_infinite, None)?;
    Ok(Arc::new(step))
}

/// One of the input's parallel streams, with a column of row numbers after its own.
#[derive(Debug)]
struct NumberedStream {
    schema: SchemaRef,
    input: Arc<dyn ExecutionPlan>,
    partition: usize,
    keys: Vec<Arc<dyn PhysicalExpr>>,
}

impl PartitionStream for NumberedStream {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut counter = RowCounter {
            schema: self.schema.clone(),
            keys: self.keys.clone(),
            last_key: None,
            last_number: 0,
        };
        let input = stream::iter([self.input.execute(self.partition, context)]).try_flatten();
        let batches = input.map(move |batch| counter.number(&batch?));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}

/// Counts the rows of each key, from one batch to the next.
struct RowCounter {
    schema: SchemaRef,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    last_key: Option<OwnedRow>,
    last_number: u64,
}

impl RowCounter {
    /// Adds the column of row numbers to the next batch.
    fn number(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut key_columns = Vec::new();
        for key in &self.keys {
            key_columns.push(key.evaluate(batch)?.into_array(batch.num_rows())?);
        }
        let keys = nested::comparable(&key_columns)?;

        let mut previous = self.last_key.as_ref().map(|key| key.row().data());
        let mut number = self.last_number;
        let numbers = UInt64Array::from_iter_values(keys.iter().map(|key| {
            let is_same_key = previous == Some(key.data());
            previous = Some(key.data());
            number = if is_same_key { number + 1 } else { 1 };
            number
        }));
        self.last_number = number;
        if let Some(key) = keys.iter().next_back() {
            self.last_key = Some(key.owned());
        }

        let columns = [batch.columns(), &[Arc::new(numbers) as _]].concat();
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}
