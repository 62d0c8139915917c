//! Runs a query in stages, so that what one stage has found shapes the next.
//!
//! A log tells how many rows a table has, but not how many of them meet a condition. The small
//! sides of joins have to be held in memory anyway. So they are computed first, and then their
//! sizes and keys are known:
//!
//! 1. [`shared`] computes a part that the query reads twice, once.
//! 2. [`scalars`] puts the value of each scalar subquery in its place.
//! 3. For each [`graph`] of joins, [`joins`] computes the small inputs. The keys of each
//!    become a [`key_filter`], which [`narrow`] takes to the scans of its partners.
//! 4. [`order`] chooses the order of the joins and their build sides, by the estimates of [`size`].
//!
//! What is left is one plan, which streams.

mod graph;
mod joins;
mod key_filter;
mod narrow;
mod order;
mod scalars;
mod shared;
mod size;

use datafusion::arrow::array::RecordBatch;

use datafusion::logical_expr::LogicalPlan;
pub(crate) use key_filter::bounds_of_keys;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::correlation::has_subquery;
use lakeloom_sql::plan::scan::Batches;

pub(super) use shared::SharedParts;

pub(crate) use self::size::stored_rows;
use self::size::{Estimator, LARGE_ROWS};
use super::inspect::any_step;
use super::plans::{by_position, named};
use super::{Engine, size_of};

/// The rows of all stages of a query stay in memory while they take at most one part in so many.
const MEMORY_PARTS: usize = 4;

/// The stages of one query.
pub(super) struct Stages {
    engine: Engine,
    /// How many more bytes of rows may stay in memory.
    spare_bytes: usize,
    estimator: Estimator,
}

/// A part of a query that has been computed.
struct Stage {
    /// A plan that reads its rows, under the names that the part gave them.
    rows: LogicalPlan,
    /// The same rows, unless they went to a file.
    batches: Option<Vec<RecordBatch>>,
}

/// Whether an optimized plan gains from stages, even if it has no shared part.
pub(super) fn pay_for(plan: &LogicalPlan) -> Result<bool> {
    let combines = |step: &LogicalPlan| {
        matches!(step, LogicalPlan::Join(_)) || step.expressions().iter().any(has_subquery)
    };
    let is_large = |step: &LogicalPlan| stored_rows(step).is_some_and(|rows| rows >= LARGE_ROWS);
    Ok(any_step(plan, combines)? && any_step(plan, is_large)?)
}

impl Stages {
    pub(super) fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            spare_bytes: engine.memory / MEMORY_PARTS,
            estimator: Estimator::default(),
        }
    }

    /// The rows of an optimized plan that reads the `shared` parts.
    pub(super) async fn run(mut self, plan: LogicalPlan, shared: SharedParts) -> Result<Batches> {
        let plan = self.compute_shared(plan, shared).await?;
        self.execute(plan).await
    }

    /// Computes what is best known first, and starts the rest.
    async fn execute(&mut self, plan: LogicalPlan) -> Result<Batches> {
        if !pay_for(&plan)? {
            return self.engine.execute(plan).await;
        }
        let plan = self.compute_scalars(plan).await?;
        let plan = self.arrange(plan).await?;
        self.engine.keeping_build_sides().execute(plan).await
    }

    /// Keeps the `batches` of a plan, for later stages to read.
    async fn keep(&mut self, plan: &LogicalPlan, batches: Batches) -> Result<Stage> {
        let schema = by_position(plan.schema());
        let spool = self.engine.spool_within(self.spare_bytes, schema, batches);
        let spool = spool.await?;

        let mut size = self.estimator.size_of(plan);
        size.set_rows(spool.rows as f64);
        self.estimator.remember(&spool.scan, size);
        let bytes = spool.held.iter().flatten().map(size_of).sum();
        self.spare_bytes = self.spare_bytes.saturating_sub(bytes);
        Ok(Stage {
            rows: named(spool.scan, plan.schema())?,
            batches: spool.held,
        })
    }
}
