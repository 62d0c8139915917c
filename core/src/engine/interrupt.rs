//! Ends a running plan when the user asks for that.
//!
//! The plan fails with an error of its own, and is not dropped. So whatever runs it cleans up as
//! after any other failure, and no commit is cut in two.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::StreamExt;
use lakeloom_sql::diagnostic::{self, Kind};

/// Tells whether the user has asked to stop the work under way.
#[derive(Clone)]
pub(crate) struct Interrupt(Arc<dyn Fn() -> bool + Send + Sync>);

impl Interrupt {
    pub(crate) fn new(is_requested: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(is_requested))
    }

    /// Fails if the work is to stop.
    pub(crate) fn check(&self) -> diagnostic::Result<()> {
        if (self.0)() {
            let error = Kind::Interrupted.error("the work was interrupted");
            return Err(error.help("what was committed before is kept"));
        }
        Ok(())
    }

    /// The plan with a check after each step that can give more batches than it takes.
    pub(super) fn guard(&self, plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
        let guarded = plan.transform_up(|step| {
            if step.children().len() == 1 && step.downcast_ref::<UnnestExec>().is_none() {
                return Ok(Transformed::no(step));
            }
            Ok(Transformed::yes(Arc::new(InterruptExec {
                input: step,
                interrupt: self.clone(),
            })))
        });
        Ok(guarded?.data)
    }
}

impl fmt::Debug for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Interrupt")
    }
}

/// A step that passes on its input's batches until the work is to stop.
#[derive(Debug)]
struct InterruptExec {
    input: Arc<dyn ExecutionPlan>,
    interrupt: Interrupt,
}

impl DisplayAs for InterruptExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for InterruptExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self {
            input: children.swap_remove(0),
            interrupt: self.interrupt.clone(),
        }))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let interrupt = self.interrupt.clone();
        let batches = self.input.execute(partition, context)?.map(move |batch| {
            interrupt.check()?;
            batch
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}
