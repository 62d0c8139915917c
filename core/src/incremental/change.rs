//! Rows that arrive and rows that go: as plans, and netted in memory.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator};
use datafusion::physical_expr::create_physical_expr;
use futures::TryStreamExt;
use itertools::Itertools;

use crate::engine::{self, Engine, relabel};
use crate::error::{Result, bail};
use crate::sql::relation::Relation;
use crate::sql::types;
use crate::sql::value::{Value, balanced};
use crate::table::bag::{Bag, Sign};
use crate::table::keys::among;

/// Bags of rows with the columns of one step. A row may be in both.
#[derive(Default, Clone)]
pub struct Change {
    pub added: Option<LogicalPlan>,
    pub removed: Option<LogicalPlan>,
}

/// A change that is held in memory, without the rows that cancel each other.
pub struct Net {
    schema: DFSchemaRef,
    pub added: Vec<RecordBatch>,
    pub removed: Vec<RecordBatch>,
}

/// Columns of key values.
pub struct Keys(Vec<ArrayRef>);

impl Change {
    pub fn between(old: LogicalPlan, new: LogicalPlan) -> Self {
        Self { added: Some(new), removed: Some(old) }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_none() && self.removed.is_none()
    }

    /// Passes the change through a step that treats each row by itself.
    pub fn map(self, step: impl Fn(LogicalPlan) -> Result<LogicalPlan>) -> Result<Self> {
        Ok(Self { added: self.added.map(&step).transpose()?, removed: self.removed.map(&step).transpose()? })
    }

    pub fn sum(parts: impl IntoIterator<Item = Self>, schema: &DFSchema) -> Result<Self> {
        let (added, removed): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.added, part.removed)).unzip();
        Ok(Self { added: union(added, schema)?, removed: union(removed, schema)? })
    }

    pub async fn net(self, engine: &Engine, schema: &DFSchemaRef) -> Result<Net> {
        let (mut added, mut removed) = futures::try_join!(hold(engine, self.added), hold(engine, self.removed))?;
        if !added.is_empty() && !removed.is_empty() {
            let mut bag = Bag::of(Sign::Added, &added)?;
            removed.iter().try_for_each(|batch| bag.put(Sign::Removed, batch))?;
            for (sign, batches) in [(Sign::Added, &mut added), (Sign::Removed, &mut removed)] {
                *batches = batches.iter().map(|batch| bag.take_rows(sign, batch)).try_collect()?;
                batches.retain(|batch| batch.num_rows() > 0);
            }
        }
        Ok(Net { schema: schema.clone(), added, removed })
    }

    /// Nets the change if anything can cancel. Rows that only arrive go on streaming.
    pub async fn settled(self, engine: &Engine, schema: &DFSchemaRef) -> Result<Self> {
        if self.removed.is_none() { Ok(self) } else { self.net(engine, schema).await?.change() }
    }
}

async fn hold(engine: &Engine, plan: Option<LogicalPlan>) -> Result<Vec<RecordBatch>> {
    let (Some(plan), mut held, mut bytes) = (plan, Vec::new(), 0) else { return Ok(Vec::new()) };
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
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    pub fn change(&self) -> Result<Change> {
        let types = self.schema.fields().iter().map(|field| field.data_type().clone());
        let by_position = Arc::new(Schema::new(types::fields((0..).map(|it: usize| it.to_string()).zip(types))));
        let scan = |batches: &[RecordBatch]| {
            let batches = batches.iter().map(|batch| relabel(&by_position, batch)).try_collect()?;
            named(engine::scan_batches(by_position.clone(), batches)?, &self.schema)
        };
        let [added, removed] = [&self.added, &self.removed].map(|it| (!it.is_empty()).then(|| scan(it)).transpose());
        Ok(Change { added: added?, removed: removed? })
    }
}

impl Keys {
    /// The values of each change's expressions, in all its rows. At least one change has rows.
    pub fn of(changes: &[(&Net, &[Expr])]) -> Result<Self> {
        let column = |index: usize| {
            let mut parts = Vec::new();
            for (net, exprs) in changes {
                let key = comparable(&exprs[index], &net.schema)?;
                let key = create_physical_expr(&key, &net.schema, &ExecutionProps::new(), &Default::default())?;
                for batch in net.added.iter().chain(&net.removed) {
                    parts.push(key.evaluate(batch)?.into_array(batch.num_rows())?);
                }
            }
            Ok(concat(&parts.iter().map(AsRef::as_ref).collect_vec())?)
        };
        (0..changes[0].1.len()).map(column).collect::<Result<_>>().map(Self)
    }

    /// The rows of `plan` in which `exprs` are one of the keys. Keys of no columns select all rows.
    pub fn select(&self, plan: &LogicalPlan, exprs: &[Expr]) -> Result<LogicalPlan> {
        let exprs: Vec<_> = exprs.iter().map(|expr| comparable(expr, plan.schema())).try_collect()?;
        // A condition on one column can pass into one side of a join, and skip files there.
        let each = exprs.iter().zip(self.0.chunks(1)).map(|(expr, values)| among(vec![expr.clone()], values));
        let together = (exprs.len() > 1).then(|| among(exprs.clone(), &self.0));
        let condition = balanced(each.chain(together).try_collect()?, Operator::And);
        Ok(LogicalPlanBuilder::new(plan.clone()).filter(condition)?.build()?)
    }
}

fn comparable(key: &Expr, schema: &DFSchema) -> Result<Expr> {
    Ok(Value::new(key.clone().unalias(), key.get_type(schema)?).one_zero().expr)
}

pub fn columns(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

/// Gives values the names of `schema`, so that they can stand in for the step that has it.
pub fn project(plan: LogicalPlan, values: Vec<Expr>, schema: &DFSchema) -> Result<LogicalPlan> {
    let name = |(value, name): (Expr, datafusion::common::Column)| match value.try_as_col() {
        Some(column) if *column == name => value,
        _ => value.alias_qualified(name.relation, name.name),
    };
    Ok(LogicalPlanBuilder::new(plan).project(values.into_iter().zip(schema.columns()).map(name))?.build()?)
}

/// The first columns of `plan`, under the names of `schema`.
pub fn named(plan: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    let values = columns(plan.schema());
    project(plan, values, schema)
}

pub fn union(parts: impl IntoIterator<Item = Option<LogicalPlan>>, schema: &DFSchema) -> Result<Option<LogicalPlan>> {
    let mut parts = parts.into_iter().flatten().map(Relation::of).collect::<Result<Vec<_>>>()?.into_iter();
    parts.next().map(|first| named(first.union(parts)?.plan, schema)).transpose()
}

/// The same step on other inputs with the same columns.
pub fn over(step: &LogicalPlan, inputs: impl IntoIterator<Item = LogicalPlan>) -> Result<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    Ok(step
        .clone()
        .map_children(|input| Ok(Transformed::yes(inputs.next().unwrap_or(input))))?
        .data
        .recompute_schema()?)
}
