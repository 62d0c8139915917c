//! Rows that arrive and rows that go: as plans, and netted in memory.

use datafusion::arrow::array::RecordBatch;

use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::plan::scan::{relabel, scan_batches};

use crate::engine::plans::{by_position, named, union};
use crate::engine::{self, Engine};
use crate::storage::table::multiset::{Multiset, Sign};

/// The change `ΔA = added − removed` of one step, as plans with its columns. A row may be in both.
/// A side that is known to have no rows has no plan.
#[derive(Default, Clone)]
pub(crate) struct Change {
    pub added: Option<LogicalPlan>,
    pub removed: Option<LogicalPlan>,
}

/// A change that is held in memory, without the rows that cancel each other. No batch is empty.
pub(crate) struct NetChange {
    pub schema: DFSchemaRef,
    pub added: Vec<RecordBatch>,
    pub removed: Vec<RecordBatch>,
}

impl Change {
    /// The change `new − old`.
    pub(super) fn between(old: LogicalPlan, new: LogicalPlan) -> Self {
        Self {
            added: Some(new),
            removed: Some(old),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.added.is_none() && self.removed.is_none()
    }

    /// Applies a step to each side: `f(added) − f(removed)`.
    pub(super) fn map(self, step: impl Fn(LogicalPlan) -> Result<LogicalPlan>) -> Result<Self> {
        Ok(Self {
            added: self.added.map(&step).transpose()?,
            removed: self.removed.map(&step).transpose()?,
        })
    }

    /// The change `ΔA + ΔB + …`, under the names of `schema`.
    pub(super) fn sum(terms: impl IntoIterator<Item = Self>, schema: &DFSchema) -> Result<Self> {
        let sides = terms.into_iter().map(|term| (term.added, term.removed));
        let (added, removed): (Vec<_>, Vec<_>) = sides.unzip();
        Ok(Self {
            added: union(added, schema)?,
            removed: union(removed, schema)?,
        })
    }

    /// Computes both sides, and lets each removed row cancel an added copy of itself.
    pub(crate) async fn net(self, engine: &Engine, schema: &DFSchemaRef) -> Result<NetChange> {
        let (mut added, mut removed) =
            futures::try_join!(hold(engine, self.added), hold(engine, self.removed))?;
        if !added.is_empty() && !removed.is_empty() {
            let mut balance = Multiset::of(Sign::Added, &added)?;
            for batch in &removed {
                balance.put(Sign::Removed, batch)?;
            }
            added = uncancelled(&added, Sign::Added, &mut balance)?;
            removed = uncancelled(&removed, Sign::Removed, &mut balance)?;
        }
        Ok(NetChange {
            schema: schema.clone(),
            added,
            removed,
        })
    }

    /// Nets the change if anything can cancel. Rows that only arrive go on streaming.
    pub(super) async fn settled(self, engine: &Engine, schema: &DFSchemaRef) -> Result<Self> {
        if self.removed.is_none() {
            return Ok(self);
        }
        self.net(engine, schema).await?.to_plans()
    }
}

/// The rows of one side of a change, which may take up to a quarter of the memory.
async fn hold(engine: &Engine, plan: Option<LogicalPlan>) -> Result<Vec<RecordBatch>> {
    let Some(plan) = plan else {
        return Ok(Vec::new());
    };
    let mut held = Vec::new();
    let mut bytes = 0;
    let mut batches = engine.run(&plan).await?;
    while let Some(batch) = batches.try_next().await? {
        bytes += engine::size_of(&batch);
        if bytes > engine.memory() / 4 {
            bail!(Memory, "the change is too large to hold in memory");
        }
        if batch.num_rows() > 0 {
            held.push(batch);
        }
    }
    Ok(held)
}

/// The rows of one side that are left in the `balance` of both sides.
fn uncancelled(
    side: &[RecordBatch],
    sign: Sign,
    balance: &mut Multiset,
) -> Result<Vec<RecordBatch>> {
    let mut left = Vec::new();
    for batch in side {
        let rows = balance.take_rows(sign, batch)?;
        if rows.num_rows() > 0 {
            left.push(rows);
        }
    }
    Ok(left)
}

impl NetChange {
    /// The rows of a plan, as a change that adds them.
    pub(super) async fn of_rows(engine: &Engine, rows: LogicalPlan) -> Result<Self> {
        Ok(Self {
            schema: rows.schema().clone(),
            added: hold(engine, Some(rows)).await?,
            removed: Vec::new(),
        })
    }
    pub(super) fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    /// The same change as plans that read these batches.
    pub(super) fn to_plans(&self) -> Result<Change> {
        let added = self.scan(&self.added);
        let removed = self.scan(&self.removed);
        Ok(Change {
            added: added?,
            removed: removed?,
        })
    }

    fn scan(&self, side: &[RecordBatch]) -> Result<Option<LogicalPlan>> {
        if side.is_empty() {
            return Ok(None);
        }
        self.scan_even_if_empty(side).map(Some)
    }

    /// A plan that reads the added rows.
    pub(super) fn added_rows(&self) -> Result<LogicalPlan> {
        self.scan_even_if_empty(&self.added)
    }

    fn scan_even_if_empty(&self, side: &[RecordBatch]) -> Result<LogicalPlan> {
        let by_position = by_position(&self.schema);
        let batches = side.iter().map(|batch| relabel(&by_position, batch));
        let rows = scan_batches(by_position.clone(), batches.try_collect()?)?;
        named(rows, &self.schema)
    }
}
