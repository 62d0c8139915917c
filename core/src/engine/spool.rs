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

/// Rows that have been computed.
pub(super) struct Spool {
    pub scan: LogicalPlan,
    pub rows: usize,
    /// The batches, unless they went to a file.
    pub held: Option<Vec<RecordBatch>>,
}

impl Engine {
    /// The columns of `rows` over its `batches`, which go to a temporary file if they are large.
    pub(crate) async fn spool(&self, rows: &Relation, batches: Batches) -> Result<Relation> {
        let most_bytes = self.memory / MEMORY_PARTS;
        let spool = self.spool_within(most_bytes, rows.schema_by_id(), batches);
        rows.with_rows_of(spool.await?.scan)
    }

    /// The same rows, computed now.
    pub(crate) async fn computed(&self, rows: &Relation) -> Result<Relation> {
        self.spool(rows, self.run(&rows.plan).await?).await
    }

    /// Keeps the batches: in memory while they take at most so many bytes, and otherwise in a file.
    pub(super) async fn spool_within(
        &self,
        most_bytes: usize,
        schema: SchemaRef,
        batches: Batches,
    ) -> Result<Spool> {
        let mut batches = batches.map(|batch| relabel(&schema, &batch?));
        let mut held = Vec::<RecordBatch>::new();
        let mut bytes = 0;
        while !self.can_spill || bytes <= most_bytes {
            let Some(batch) = batches.try_next().await? else {
                return Ok(Spool {
                    scan: scan_batches(schema.clone(), held.clone())?,
                    rows: held.iter().map(RecordBatch::num_rows).sum(),
                    held: Some(held),
                });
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

    /// Writes the batches to a temporary file.
    async fn spill(
        &self,
        schema: &SchemaRef,
        mut batches: impl Stream<Item = Result<RecordBatch>> + Unpin,
    ) -> Result<Spool> {
        let mut rows = 0;
        let files = self.temporary_files(schema);
        let mut writer = files.create_in_progress_file("rows that are read again")?;
        while let Some(batch) = batches.try_next().await? {
            rows += batch.num_rows();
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
        Ok(Spool {
            scan: scan_streams(schema.clone(), [open])?,
            rows,
            held: None,
        })
    }
}
