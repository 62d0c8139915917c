//! `row_number` over sorted rows, a batch at a time.
//!
//! It mostly removes duplicates, where nearly each row is a partition. DataFusion takes a
//! microsecond for each of those.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, UInt64Array};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::row::OwnedRow;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeIterator, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::StandardWindowExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties,
};
use futures::StreamExt;
use lakeloom_sql::kernels::nested;

/// Replaces each window that only numbers sorted rows. The plan must be optimized already, because
/// the steps that this puts in ask for no order.
pub(super) fn speed_up(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let replace = |step: Arc<dyn ExecutionPlan>| {
        if let Some(window) = step.downcast_ref()
            && let Some(keys) = numbered_by(window)
        {
            return Ok(Transformed::yes(Arc::new(RowNumberExec {
                input: window.input().clone(),
                keys: keys.to_vec(),
                properties: window.properties().clone(),
            }) as _));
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

/// The step that adds a column of row numbers to its input's.
#[derive(Debug)]
struct RowNumberExec {
    input: Arc<dyn ExecutionPlan>,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    /// Those of the window that it replaces. A window above relies on the order that they state.
    properties: Arc<PlanProperties>,
}

impl DisplayAs for RowNumberExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for RowNumberExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.keys.iter().apply_until_stop(visit)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self {
            input: children.swap_remove(0),
            keys: self.keys.clone(),
            properties: self.properties.clone(),
        }))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let mut counter = RowCounter {
            schema: self.schema(),
            keys: self.keys.clone(),
            last_key: None,
            last_number: 0,
        };
        let input = self.input.execute(partition, context)?;
        let batches = input.map(move |batch| counter.number(&batch?));
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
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
