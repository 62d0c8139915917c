//! Runs a plan, and starts it again in a more modest way if its first batch does not fit.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::LogicalPlan;
use lakeloom_sql::relation::Relation;

use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{ExecutionPlan, execute_stream, execute_stream_partitioned};
use datafusion::scalar::ScalarValue;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_sql::diagnostic::{Error, Kind, Result, too_wide};
use lakeloom_sql::plan::position;
use lakeloom_sql::plan::scan::Batches;

use super::compact::compact;
use super::in_order::Spread;
use super::inspect::{is_recursive, is_repeatable, may_outgrow_memory};
use super::stages::{self, SharedParts, Stages};
use super::{Engine, batch_size, nested_constants, row_numbers};

/// The factor by which batches that hold too much text shrink at each attempt.
const SHRINK_FACTOR: usize = 32;

/// How many batches a single thread may compute before their reader takes them.
const BATCHES_AHEAD: usize = 2;
/// Files that are decoded ahead may take one part in so many of the memory.
const MEMORY_PARTS_AHEAD: usize = 16;

impl Engine {
    /// The rows of a plan, as a stream.
    ///
    /// A plan with random values runs on one thread and as it is written, so that each row keeps
    /// its position, and so its value.
    pub(crate) async fn run(&self, plan: &LogicalPlan) -> Result<Batches> {
        if (self.threads() > 1 || self.has_stages) && position::matters_to(plan)? {
            return Box::pin(self.ordered().without_stages().run(plan)).await;
        }
        // A stage cannot be cut out of a step that is repeated.
        if self.has_stages && is_recursive(plan)? {
            return Box::pin(self.without_stages().run(plan)).await;
        }
        let batches = self.start(plan).await?;
        let checked = self.clone().restart_if_too_large(plan.clone(), batches);
        Ok(stream::once(checked).try_flatten().boxed())
    }

    /// All rows of a plan, in memory.
    pub(crate) async fn collect(&self, plan: &LogicalPlan) -> Result<Vec<RecordBatch>> {
        self.run(plan).await?.try_collect().await
    }

    /// The first column of the first row, or NULL.
    pub(crate) async fn scalar(&self, plan: &LogicalPlan) -> Result<ScalarValue> {
        let batches = self.collect(plan).await?;
        match batches.iter().find(|batch| batch.num_rows() > 0) {
            Some(batch) => Ok(ScalarValue::try_from_array(batch.column(0), 0)?),
            None => Ok(ScalarValue::Null),
        }
    }

    pub(crate) async fn count(&self, rows: &Relation) -> Result<u64> {
        let batches = self.run(&rows.plan).await?;
        let add = |count, batch: RecordBatch| async move { Ok(count + batch.num_rows() as u64) };
        batches.try_fold(0, add).await
    }

    /// Waits for the first of a plan's `batches`. If that holds too much text, or the plan outgrows
    /// the memory before it, nobody has seen a row yet, and so the plan can start again.
    async fn restart_if_too_large(self, plan: LogicalPlan, batches: Batches) -> Result<Batches> {
        let (first, rest) = batches.into_future().await;
        if let Some(Err(error)) = &first {
            if error.message == too_wide().message && self.batch_rows() > 1 {
                drop(rest);
                return self.run_with_smaller_batches(plan).await;
            }
            if error.kind == Kind::Memory && may_outgrow_memory(&plan)? {
                drop(rest);
                return self.frugal().start(&plan).await;
            }
        }
        Ok(stream::iter(first).chain(rest).boxed())
    }

    fn run_with_smaller_batches(&self, plan: LogicalPlan) -> BoxFuture<'static, Result<Batches>> {
        let engine = self.with_batch_rows(self.batch_rows().div_ceil(SHRINK_FACTOR));
        Box::pin(async move { engine.run(&plan).await })
    }

    /// Optimizes a plan and executes it, once.
    async fn start(&self, plan: &LogicalPlan) -> Result<Batches> {
        if !self.has_stages {
            return self.execute(self.optimize_to_run(plan.clone())?).await;
        }
        let (rest, shared) = SharedParts::split_off(plan)?;
        let optimized = self.optimize_to_run(rest)?;
        if shared.is_empty() && !stages::pay_for(&optimized)? {
            return self.execute(optimized).await;
        }
        // A stage's error takes the place of the first batch, so that the plan can start again.
        let batches = Stages::new(self).run(optimized, shared);
        Ok(stream::once(batches).try_flatten().boxed())
    }

    /// Optimizes a plan whose steps nobody stores, by the quickest way.
    pub(super) fn optimize_to_run(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        self.optimize(&compact(plan)?)
    }

    /// Executes an optimized plan as it is.
    pub(super) async fn execute(&self, optimized: LogicalPlan) -> Result<Batches> {
        let optimized = nested_constants::hide(optimized)?;
        let batch_rows = batch_size::for_plan(&optimized)?;
        if batch_rows < self.batch_rows() {
            let engine = self.with_batch_rows(batch_rows);
            return engine.execute_physically(&optimized).await;
        }
        self.execute_physically(&optimized).await
    }

    async fn execute_physically(&self, optimized: &LogicalPlan) -> Result<Batches> {
        let planner = self.state.query_planner();
        let planned = planner.create_physical_plan(optimized, self.state.as_ref());
        let physical = row_numbers::speed_up(planned.await.map_err(in_plain_words)?)?;
        if self.threads() > 1 {
            let batches = execute_stream(self.interrupt.guard(physical)?, self.state.task_ctx())?;
            return Ok(batches.err_into().boxed());
        }
        if self.cores == 1 || !is_repeatable(optimized)? || is_recursive(optimized)? {
            return self.execute_in_order(physical);
        }
        let spread = Spread {
            cores: self.cores,
            bytes_ahead: self.memory / MEMORY_PARTS_AHEAD / self.cores,
        };
        self.execute_in_order(spread.apply(physical)?)
    }

    /// Executes one partition after the other. That gets a task of its own, so that the next batch
    /// is computed while the last one is written.
    fn execute_in_order(&self, physical: Arc<dyn ExecutionPlan>) -> Result<Batches> {
        let physical = self.interrupt.guard(physical)?;
        let partitions = execute_stream_partitioned(physical.clone(), self.state.task_ctx())?;
        let mut batches = stream::iter(partitions).flatten();
        let mut receiver = RecordBatchReceiverStream::builder(physical.schema(), BATCHES_AHEAD);
        let sender = receiver.tx();
        receiver.spawn(async move {
            while let Some(batch) = batches.next().await {
                if sender.send(batch).await.is_err() {
                    break;
                }
            }
            Ok(())
        });
        Ok(receiver.build().err_into().boxed())
    }
}

/// Waits for a task. Its panic is an error.
pub(crate) async fn joined<T: 'static>(task: SpawnedTask<Result<T>>) -> Result<T> {
    let ended = task.await;
    ended.map_err(|error| Kind::Engine.error(error.to_string()))?
}

/// Rewords the planner's errors that are about the user's query: a window frame that ends before it
/// starts, and a subquery that the optimizer could not turn into a join, which nothing can run.
pub(super) fn in_plain_words(error: DataFusionError) -> Error {
    const TRACES: [&str; 4] = [
        "Subquery(",
        "Exists(",
        "OuterReferenceColumn(",
        "Correlated scalar subquery",
    ];
    let error = Error::from(error);
    if error.message.starts_with("Invalid window frame") {
        return Kind::Invalid.error("a window's frame cannot start after its end");
    }
    if !TRACES.iter().any(|trace| error.message.contains(trace)) {
        return error;
    }
    Kind::Unsupported
        .error("a subquery uses the row around it in a way that is not supported")
        .help("compute it in a SELECT list or in WHERE, or write it as a join")
}
