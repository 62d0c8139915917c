//! DataFusion, set up to run plans that [`lakeloom_sql`] has already resolved.

mod batch_size;
mod distinct;
mod memory;
mod nested_constants;
mod row_numbers;
mod spool;

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::DataFusionError;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::Optimizer;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{execute_stream, execute_stream_partitioned};
use datafusion::prelude::SessionConfig;
use datafusion::scalar::ScalarValue;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_sql::diagnostic::{Error, Kind, Result, too_wide};
use lakeloom_sql::plan::scan::{BATCH_ROWS, Batches};
use lakeloom_sql::plan::{null_lists, position};

const FRUGAL_BATCH_ROWS: usize = 512;
/// Batches that hold too much text shrink by so much at each attempt.
const SHRINKING: usize = 32;
const SHARED_HASH_TABLE_ROWS: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct Engine {
    state: Arc<SessionState>,
    memory: usize,
    can_spill: bool,
}

impl Engine {
    /// If they `can_spill`, sorts, aggregates and joins share `memory` bytes, and go on to temporary files beyond that.
    pub(crate) fn new(threads: usize, memory: usize, can_spill: bool) -> Result<Self> {
        let mut config = SessionConfig::new()
            .with_target_partitions(threads)
            .with_batch_size(BATCH_ROWS);
        let options = config.options_mut();
        options.execution.skip_physical_aggregate_schema_check = true;
        options.optimizer.enable_leaf_expression_pushdown = false;
        options.optimizer.enable_dynamic_filter_pushdown = false;
        options.optimizer.enable_join_dynamic_filter_pushdown = false;
        // A union that became an interleaving of partitions fails when a later rule changes one of its sides.
        options.optimizer.prefer_existing_union = true;
        options.execution.sort_spill_reservation_bytes = memory / 100;
        // Threads take whole files in turn, so that rows stay roughly in their order and files keep narrow ranges.
        options.optimizer.repartition_file_scans = false;
        // With few threads, one shared hash table is quicker than a shuffle of both sides.
        options.optimizer.hash_join_single_partition_threshold_rows =
            SHARED_HASH_TABLE_ROWS / threads;
        options.optimizer.hash_join_single_partition_threshold = memory / 2 / threads;
        // Where a third of the rows start a group, grouping them twice costs more than it saves.
        options
            .execution
            .skip_partial_aggregation_probe_ratio_threshold = 0.33;
        let runtime = match can_spill {
            true => RuntimeEnvBuilder::new().with_memory_pool(Arc::new(memory::Pool::new(memory))),
            false => RuntimeEnvBuilder::new(),
        };
        let runtime = runtime.build_arc()?;
        let mut rules = Optimizer::new().rules;
        rules.insert(0, Arc::new(null_lists::KeepListsApart));
        let state = SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(runtime)
            .with_optimizer_rules(rules);
        Ok(Self {
            state: Arc::new(state.build()),
            memory,
            can_spill,
        })
    }

    fn with(&self, change: impl FnOnce(SessionConfig) -> SessionConfig) -> Self {
        let mut state = SessionState::clone(&self.state);
        *state.config_mut() = change(state.config().clone());
        Self {
            state: Arc::new(state),
            ..*self
        }
    }

    /// An engine whose rows come in the order in which they are stored.
    pub(crate) fn ordered(&self) -> Self {
        self.with(|config| config.with_target_partitions(1))
    }

    pub(crate) fn memory(&self) -> usize {
        self.memory
    }

    pub(crate) fn optimize(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        Ok(self.state.optimize(plan)?)
    }

    /// The optimized plan, in which each subquery has become a join if it can.
    pub(crate) fn with_subqueries_as_joins(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        self.with(|config| {
            config.set_bool(
                "datafusion.optimizer.enable_physical_uncorrelated_scalar_subquery",
                false,
            )
        })
        .optimize(plan)
    }

    pub(crate) fn threads(&self) -> usize {
        self.state.config().target_partitions()
    }

    /// A plan with random values runs on one thread, so that each row keeps its position, and so its value.
    ///
    /// A plan that outgrows the memory before its first rows starts again: with small batches, and with joins and
    /// DISTINCT aggregates that sort, and so can spill. So does one whose batches hold too much text.
    pub(crate) async fn run(&self, plan: &LogicalPlan) -> Result<Batches> {
        if self.threads() > 1 && position::matters_to(plan)? {
            return Box::pin(self.ordered().run(plan)).await;
        }
        let batches = self.start(plan).await?;

        let (engine, plan) = (self.clone(), plan.clone());
        let checked = async move {
            let batch_rows = engine.state.config().batch_size();
            match batches.into_future().await {
                (Some(Err(error)), rest)
                    if error.message == too_wide().message && batch_rows > 1 =>
                {
                    drop(rest);
                    engine
                        .run_with_batches_of(batch_rows.div_ceil(SHRINKING), plan)
                        .await
                }
                (Some(Err(error)), rest)
                    if error.kind == Kind::Memory && may_outgrow_memory(&plan)? =>
                {
                    drop(rest);
                    engine.frugal().start(&plan).await
                }
                (first, rest) => Ok(stream::iter(first).chain(rest).boxed()),
            }
        };
        Ok(stream::once(checked).try_flatten().boxed())
    }

    fn run_with_batches_of(
        &self,
        rows: usize,
        plan: LogicalPlan,
    ) -> BoxFuture<'static, Result<Batches>> {
        let engine = self.with(|config| config.with_batch_size(rows));
        Box::pin(async move { engine.run(&plan).await })
    }

    fn frugal(&self) -> Self {
        // With one partition the planner knows only hash joins.
        let config = self
            .state
            .config()
            .clone()
            .with_target_partitions(2)
            .with_batch_size(FRUGAL_BATCH_ROWS);
        let state = SessionStateBuilder::new_from_existing(SessionState::clone(&self.state))
            .with_config(config.set_bool("datafusion.optimizer.prefer_hash_join", false))
            .with_optimizer_rule(Arc::new(distinct::BySorting));
        Self {
            state: Arc::new(state.build()),
            ..*self
        }
    }

    async fn start(&self, plan: &LogicalPlan) -> Result<Batches> {
        let optimized = nested_constants::hide(self.state.optimize(plan).map_err(in_plain_words)?)?;
        let batch_rows = batch_size::for_plan(&optimized)?;
        if batch_rows < self.state.config().batch_size() {
            return self
                .with(|config| config.with_batch_size(batch_rows))
                .execute(&optimized)
                .await;
        }
        self.execute(&optimized).await
    }

    async fn execute(&self, optimized: &LogicalPlan) -> Result<Batches> {
        let physical = self
            .state
            .query_planner()
            .create_physical_plan(optimized, self.state.as_ref())
            .await;
        let physical = row_numbers::speed_up(physical.map_err(in_plain_words)?)?;
        if self.threads() > 1 {
            return Ok(execute_stream(physical, self.state.task_ctx())?
                .err_into()
                .boxed());
        }
        // In a task of its own, so that the next batch is computed while the last one is written.
        let mut parts = stream::iter(execute_stream_partitioned(
            physical.clone(),
            self.state.task_ctx(),
        )?)
        .flatten();
        let mut ahead = RecordBatchReceiverStream::builder(physical.schema(), 2);
        let sender = ahead.tx();
        ahead.spawn(async move {
            while let Some(batch) = parts.next().await
                && sender.send(batch).await.is_ok()
            {}
            Ok(())
        });
        Ok(ahead.build().err_into().boxed())
    }

    pub(crate) async fn collect(&self, plan: &LogicalPlan) -> Result<Vec<RecordBatch>> {
        self.run(plan).await?.try_collect().await
    }

    /// The first column of the first row, or NULL.
    pub(crate) async fn scalar(&self, plan: &LogicalPlan) -> Result<ScalarValue> {
        match self
            .collect(plan)
            .await?
            .iter()
            .find(|batch| batch.num_rows() > 0)
        {
            Some(batch) => Ok(ScalarValue::try_from_array(batch.column(0), 0)?),
            None => Ok(ScalarValue::Null),
        }
    }
}

/// Whether a plan has a step that gathers rows, and so gives them in an order of its own.
pub(crate) fn holds_rows(plan: &LogicalPlan) -> Result<bool> {
    Ok(plan.exists(|step| Ok(gathers(step)))?)
}

/// Whether a plan gives the same rows each time that it runs. One that picks among rows or calls Python may not.
pub(crate) fn is_repeatable(plan: &LogicalPlan) -> Result<bool> {
    use datafusion::common::tree_node::TreeNodeRecursion::{Continue, Stop};
    let may_vary = |step: &LogicalPlan| {
        matches!(
            step,
            LogicalPlan::Limit(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)
        ) || step.expressions().iter().any(Expr::is_volatile)
    };
    Ok(
        plan.apply_with_subqueries(|step| Ok(if may_vary(step) { Stop } else { Continue }))?
            != Stop,
    )
}

fn may_outgrow_memory(plan: &LogicalPlan) -> Result<bool> {
    use TreeNodeRecursion::{Continue, Stop};
    Ok(plan.apply_with_subqueries(|step| Ok(if gathers(step) { Stop } else { Continue }))? == Stop)
}

fn gathers(step: &LogicalPlan) -> bool {
    use LogicalPlan::{Aggregate, Join, Sort, Window};
    matches!(step, Join(_) | Aggregate(_) | Window(_) | Sort(_))
}

/// A subquery that the optimizer could not turn into a join is left in the plan, where nothing can run it.
fn in_plain_words(error: DataFusionError) -> Error {
    let error = Error::from(error);
    if ![
        "Subquery(",
        "Exists(",
        "OuterReferenceColumn(",
        "Correlated scalar subquery",
    ]
    .iter()
    .any(|left_over| error.message.contains(left_over))
    {
        return error;
    }
    let error =
        Kind::Unsupported.error("a subquery uses the row around it in a way that is not supported");
    error.help("compute it in a SELECT list or in WHERE, or write it as a join")
}

/// In bytes. A slice counts for its own rows only.
pub(crate) fn size_of(batch: &RecordBatch) -> usize {
    batch
        .columns()
        .iter()
        .map(|column| column.to_data().get_slice_memory_size().unwrap_or_default())
        .sum()
}
