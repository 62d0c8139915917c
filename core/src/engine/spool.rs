//! Computes a query once, for its rows to be read several times.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::{Batches, Opener, relabel, scan_batches, scan_streams};
use lakeloom_sql::relation::Relation;

use super::{Engine, size_of};

/// The rows stay in memory while they take at most one part in so many of it.
const MEMORY_PARTS: usize = 8;

impl Engine {
    /// The columns of `rows` over its `batches`, which go to a temporary file if they are large.
    pub(crate) async fn spool(&self, rows: &Relation, batches: Batches) -> Result<Relation> {
        rows.with_rows_of(self.spooled(rows, batches).await?)
    }

    /// A scan of the batches: from memory while they fit, and otherwise from a file.
    async fn spooled(&self, rows: &Relation, batches: Batches) -> Result<LogicalPlan> {
        let schema = rows.schema_by_id();
        let mut batches = batches.map(|batch| relabel(&schema, &batch?));
        let mut held = Vec::new();
        let mut bytes = 0;
        while !self.can_spill || bytes <= self.memory / MEMORY_PARTS {
            let Some(batch) = batches.try_next().await? else {
                return scan_batches(schema.clone(), held);
            };
            bytes += size_of(&batch);
            held.push(batch);
        }
        let all = stream::iter(held).map(Ok).chain(batches);
        self.spill(&schema, all).await
    }

    pub(super) fn temporary_files(&self, schema: &SchemaRef) -> SpillManager {
        let runtime = Arc::clone(self.state.runtime_env());
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        SpillManager::new(runtime, metrics, schema.clone())
    }

    /// Writes the batches to a temporary file, and gives a scan of that.
    async fn spill(
        &self,
        schema: &SchemaRef,
        mut batches: impl Stream<Item = Result<RecordBatch>> + Unpin,
    ) -> Result<LogicalPlan> {
        let files = self.temporary_files(schema);
        let mut writer = files.create_in_progress_file("rows that are read again")?;
        while let Some(batch) = batches.try_next().await? {
            writer.append_batch(&batch)?;
        }
        let file = writer.finish()?;
        let open: Opener = Box::new(move || {
            let Some(file) = file.clone() else {
                return stream::empty().boxed();
            };
            let batches = files.read_spill_as_stream(file, None);
            stream::iter([batches]).try_flatten().err_into().boxed()
        });
        scan_streams(schema.clone(), [open])
    }
}
