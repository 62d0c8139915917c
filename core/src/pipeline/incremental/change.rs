//! Rows that arrive and rows that go: as plans, and netted in memory.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::plan::scan::{relabel, scan_batches};
use lakeloom_sql::types;

use super::plans::{named, union};
use crate::engine::{self, Engine};
use crate::storage::table::multiset::{Multiset, Sign};

/// Bags of rows with the columns of one step. A row may be in both.
#[derive(Default, Clone)]
pub(crate) struct Change {
    pub added: Option<LogicalPlan>,
    pub removed: Option<LogicalPlan>,
}

/// A change that is held in memory, without the rows that cancel each other.
pub(crate) struct Net {
    pub schema: DFSchemaRef,
    pub added: Vec<RecordBatch>,
    pub removed: Vec<RecordBatch>,
}

impl Change {
    pub(crate) fn between(old: LogicalPlan, new: LogicalPlan) -> Self {
        Self {
            added: Some(new),
            removed: Some(old),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.added.is_none() && self.removed.is_none()
    }

    /// Passes the change through a step that treats each row by itself.
    pub(crate) fn map(self, step: impl Fn(LogicalPlan) -> Result<LogicalPlan>) -> Result<Self> {
        Ok(Self {
            added: self.added.map(&step).transpose()?,
            removed: self.removed.map(&step).transpose()?,
        })
    }

    pub(crate) fn sum(parts: impl IntoIterator<Item = Self>, schema: &DFSchema) -> Result<Self> {
        let (added, removed): (Vec<_>, Vec<_>) = parts
            .into_iter()
            .map(|part| (part.added, part.removed))
            .unzip();
        Ok(Self {
            added: union(added, schema)?,
            removed: union(removed, schema)?,
        })
    }

    pub(crate) async fn net(self, engine: &Engine, schema: &DFSchemaRef) -> Result<Net> {
        let (mut added, mut removed) =
            futures::try_join!(hold(engine, self.added), hold(engine, self.removed))?;
        if !added.is_empty() && !removed.is_empty() {
            let mut multiset = Multiset::of(Sign::Added, &added)?;
            removed
                .iter()
                .try_for_each(|batch| multiset.put(Sign::Removed, batch))?;
            for (sign, batches) in [(Sign::Added, &mut added), (Sign::Removed, &mut removed)] {
                *batches = batches
                    .iter()
                    .map(|batch| multiset.take_rows(sign, batch))
                    .try_collect()?;
                batches.retain(|batch| batch.num_rows() > 0);
            }
        }
        Ok(Net {
            schema: schema.clone(),
            added,
            removed,
        })
    }

    /// Nets the change if anything can cancel. Rows that only arrive go on streaming.
    pub(crate) async fn settled(self, engine: &Engine, schema: &DFSchemaRef) -> Result<Self> {
        if self.removed.is_none() {
            Ok(self)
        } else {
            self.net(engine, schema).await?.change()
        }
    }
}

async fn hold(engine: &Engine, plan: Option<LogicalPlan>) -> Result<Vec<RecordBatch>> {
    let (Some(plan), mut held, mut bytes) = (plan, Vec::new(), 0) else {
        return Ok(Vec::new());
    };
    let mut batches = engine.run(&plan).await?;
    while let Some(batch) = batches.try_next().await? {
        bytes += engine::size_of(&batch);
        if bytes > engine.memory() / 4 {
            bail!(Memory, "the change is too large to hold in memory");
        }
        held.extend((batch.num_rows() > 0).then_some(batch));
    }
    Ok(held)
}

impl Net {
    pub(crate) fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    pub(crate) fn change(&self) -> Result<Change> {
        let types = self
            .schema
            .fields()
            .iter()
            .map(|field| field.data_type().clone());
        let by_position = Arc::new(Schema::new(types::fields(
            (0..).map(|it: usize| it.to_string()).zip(types),
        )));
        let scan = |batches: &[RecordBatch]| {
            let batches = batches
                .iter()
                .map(|batch| relabel(&by_position, batch))
                .try_collect()?;
            named(scan_batches(by_position.clone(), batches)?, &self.schema)
        };
        let [added, removed] =
            [&self.added, &self.removed].map(|it| (!it.is_empty()).then(|| scan(it)).transpose());
        Ok(Change {
            added: added?,
            removed: removed?,
        })
    }
}
