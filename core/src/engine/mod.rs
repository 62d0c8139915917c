//! DataFusion, set up to run plans that [`lakeloom_sql`] has already resolved.
//!
//! This file configures an [`Engine`], and [`run`] takes a plan to its rows, in [`stages`] if it is
//! large. The others each make up for one thing that DataFusion does slowly, or not within a limit
//! on memory.

mod batch_size;
mod bounds;
mod compact;
mod distinct;
mod fences;
mod in_order;
mod inspect;
mod interrupt;
mod memory;
mod nested_constants;
pub(crate) mod plans;
mod row_numbers;
mod run;
mod sieve;
mod sorter;
mod spool;
mod stages;

use std::sync::Arc;

pub(crate) use bounds::Bounds;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{Optimizer, OptimizerRule};
use datafusion::prelude::SessionConfig;
use inspect::any_step;
pub(crate) use inspect::{holds_rows, is_repeatable};
pub(crate) use interrupt::Interrupt;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::null_lists;
use lakeloom_sql::plan::scan::BATCH_ROWS;
pub(crate) use memory::size_of;
pub(crate) use run::joined;
pub(crate) use sieve::Sieve;
use sorter::Turns;
pub(crate) use sorter::{SortedRows, Sorter};
pub(crate) use stages::{bounds_of_keys, stored_rows};

/// The rows to a batch once a plan has outgrown the memory.
const FRUGAL_BATCH_ROWS: usize = 512;
/// The most rows of a join's build side that threads share, times the number of threads.
const SHARED_HASH_TABLE_ROWS: usize = 8 << 20;
/// A pass of the optimizer takes a time that grows with the square of a plan's width. Above this
/// width a plan gets only one, unless another may still find the keys of a join.
const WIDE_COLUMNS: usize = 500;

/// Optimizes and runs plans. Clones share one pool of memory.
#[derive(Clone)]
pub(crate) struct Engine {
    state: Arc<SessionState>,
    /// How many tasks can run at once, even where a plan has only one stream.
    cores: usize,
    /// The limit on memory, in bytes.
    memory: usize,
    /// Whether there are temporary files for what does not fit the memory.
    can_spill: bool,
    /// Whether a plan may run in [`stages`].
    has_stages: bool,
    turns_to_sort: Turns,
    interrupt: Interrupt,
}

impl Engine {
    /// Sets up an engine. If they `can_spill`, sorts, aggregates and joins share `memory` bytes,
    /// and go on to temporary files beyond that.
    pub(crate) fn new(
        threads: usize,
        memory: usize,
        can_spill: bool,
        interrupt: Interrupt,
    ) -> Result<Self> {
        let config = session_config(threads, memory);
        let mut runtime = RuntimeEnvBuilder::new();
        if can_spill {
            runtime = runtime.with_memory_pool(Arc::new(memory::Pool::new(memory)));
        }
        let runtime = runtime.build_arc()?;
        let mut rules = Optimizer::new().rules;
        for rule in &mut rules {
            if rule.name() == fences::OuterJoinsUpToFences.name() {
                *rule = Arc::new(fences::OuterJoinsUpToFences);
            }
        }
        rules.insert(0, Arc::new(null_lists::KeepListsApart));
        rules.insert(0, Arc::new(fences::Fences));
        let state = SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(runtime)
            .with_optimizer_rules(rules);
        Ok(Self {
            state: Arc::new(state.build()),
            cores: threads,
            memory,
            can_spill,
            has_stages: true,
            turns_to_sort: Turns::new(threads, memory),
            interrupt,
        })
    }

    pub(crate) fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// The limit on memory, in bytes.
    pub(crate) fn memory(&self) -> usize {
        self.memory
    }

    pub(crate) fn threads(&self) -> usize {
        self.state.config().target_partitions()
    }

    fn batch_rows(&self) -> usize {
        self.state.config().batch_size()
    }

    pub(crate) fn optimize(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        if !any_step(plan, |step| step.schema().fields().len() > WIDE_COLUMNS)? {
            return self.run_optimizer(plan);
        }
        let option = "datafusion.optimizer.max_passes";
        let with_one_pass = self.reconfigured(|config| config.set_usize(option, 1));
        let plan = with_one_pass.run_optimizer(plan)?;
        if any_step(&plan, is_join_without_keys)? {
            return self.run_optimizer(&plan);
        }
        Ok(plan)
    }

    fn run_optimizer(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        self.state.optimize(plan).map_err(run::in_plain_words)
    }

    /// The optimized plan, in which each subquery has become a join if it can.
    pub(crate) fn with_subqueries_as_joins(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        let option = "datafusion.optimizer.enable_physical_uncorrelated_scalar_subquery";
        let engine = self.reconfigured(|config| config.set_bool(option, false));
        engine.optimize(plan)
    }

    /// An engine whose rows come in the order in which they are stored.
    pub(crate) fn ordered(&self) -> Self {
        if self.threads() == 1 {
            return self.clone();
        }
        self.reconfigured(|config| config.with_target_partitions(1))
    }

    /// An engine for plans whose maker has already narrowed them to the keys that matter.
    pub(crate) fn without_stages(&self) -> Self {
        Self {
            has_stages: false,
            ..self.clone()
        }
    }

    /// An engine that builds each join's hash table from the left side.
    fn keeping_build_sides(&self) -> Self {
        self.reconfigured(|config| config.set_bool("datafusion.optimizer.join_reordering", false))
    }

    /// For queries that keep few of the rows that they scan: it decodes the other columns of a
    /// table only for the rows that meet a condition.
    pub(crate) fn searching(&self) -> Self {
        self.reconfigured(|mut config| {
            config.options_mut().execution.parquet.pushdown_filters = true;
            config
        })
    }

    fn with_batch_rows(&self, rows: usize) -> Self {
        self.reconfigured(|config| config.with_batch_size(rows))
    }

    /// An engine with small batches, whose joins and DISTINCT aggregates sort, and so can spill.
    fn frugal(&self) -> Self {
        let config = self.state.config().clone();
        // With one partition the planner knows only hash joins.
        let config = config
            .with_target_partitions(2)
            .with_batch_size(FRUGAL_BATCH_ROWS)
            .set_bool("datafusion.optimizer.prefer_hash_join", false);
        let state = SessionStateBuilder::new_from_existing(SessionState::clone(&self.state))
            .with_config(config)
            .with_optimizer_rule(Arc::new(distinct::BySorting));
        Self {
            state: Arc::new(state.build()),
            has_stages: false,
            ..self.clone()
        }
    }

    fn reconfigured(&self, change: impl FnOnce(SessionConfig) -> SessionConfig) -> Self {
        let mut state = SessionState::clone(&self.state);
        *state.config_mut() = change(state.config().clone());
        Self {
            state: Arc::new(state),
            ..self.clone()
        }
    }
}

fn is_join_without_keys(step: &LogicalPlan) -> bool {
    matches!(step, LogicalPlan::Join(join) if join.on.is_empty())
}

/// DataFusion's options, where its defaults do not suit.
fn session_config(threads: usize, memory: usize) -> SessionConfig {
    let mut config = SessionConfig::new()
        .with_target_partitions(threads)
        .with_batch_size(BATCH_ROWS);

    let execution = &mut config.options_mut().execution;
    execution.skip_physical_aggregate_schema_check = true;
    execution.sort_spill_reservation_bytes = memory / 100;
    // Where a third of the rows start a group, grouping them twice costs more than it saves.
    execution.skip_partial_aggregation_probe_ratio_threshold = 0.33;

    // A join on integers within this range looks them up in an array, and not by their hashes.
    execution.perfect_hash_join_small_build_threshold = 256 << 10;

    let optimizer = &mut config.options_mut().optimizer;
    optimizer.enable_leaf_expression_pushdown = false;
    optimizer.enable_dynamic_filter_pushdown = false;
    optimizer.enable_join_dynamic_filter_pushdown = false;
    // A union that became an interleaving of partitions fails when a later rule changes one of its
    // sides.
    optimizer.prefer_existing_union = true;
    // Threads take whole files in turn, so that rows stay roughly in their order and files keep
    // narrow ranges.
    optimizer.repartition_file_scans = false;
    // With few threads, one shared hash table is quicker than a shuffle of both sides.
    optimizer.hash_join_single_partition_threshold_rows = SHARED_HASH_TABLE_ROWS / threads;
    optimizer.hash_join_single_partition_threshold = memory / 2 / threads;

    config
}
