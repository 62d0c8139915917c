//! A plan together with Spark's view of its columns.
//!
//! DataFusion sees only unique ids such as `c17`. Spark's names, which may repeat and differ
//! in letter case, live here.
//!
//! This file makes a [`Relation`] and looks up its [`Column`]s. [`steps`] has the operators on one
//! relation, and [`combine`] those on several.

mod column;
mod combine;
mod steps;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use column::{Column, EventTime};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

use crate::diagnostic::{Kind, Result};
use crate::name::same;
use crate::plan::projection::project;
use crate::plan::scan::scan_batches;
use crate::syntax::ast::Ident;
use crate::types;
use crate::value::Value;

/// How a relation's rows arrive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// All rows, from inputs that are read whole.
    Batch,
    /// Only the rows that are new since the last update.
    Append,
    /// All rows of some groups of a stream, on their way to the aggregate.
    WholeGroups,
    /// All rows, from an aggregate of a stream.
    Complete,
}

/// Rows that are yet to be computed: the plan for them, and what Spark calls their columns.
#[derive(Debug, Clone)]
pub struct Relation {
    pub plan: LogicalPlan,
    /// The columns of the plan, in its order.
    pub columns: Vec<Column>,
    pub delivery: Delivery,
}

impl Relation {
    /// Takes a plan whose columns still have their real names, and gives them ids.
    pub fn of(plan: LogicalPlan) -> Result<Self> {
        let schema = plan.schema();
        let mut columns = Vec::new();
        let mut renamed = Vec::new();
        for (field, real_name) in schema.fields().iter().zip(schema.columns()) {
            let column = Column::new(field.name(), field.data_type().clone());
            renamed.push(Expr::Column(real_name).alias(&column.id));
            columns.push(column);
        }
        Ok(Self {
            plan: project(plan, renamed)?,
            columns,
            delivery: Delivery::Batch,
        })
    }

    pub fn of_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Self> {
        Self::of(scan_batches(schema, batches)?)
    }

    /// One row without columns, which is what a SELECT without FROM reads.
    pub fn one_row() -> Result<Self> {
        Ok(Self {
            plan: LogicalPlanBuilder::empty(true).build()?,
            columns: Vec::new(),
            delivery: Delivery::Batch,
        })
    }

    /// Gives these columns other rows: those of a plan with the same types in the same order.
    pub fn with_rows_of(&self, plan: LogicalPlan) -> Result<Self> {
        let mut rows = Self::of(plan)?.renamed_to(&self.columns)?;
        rows.delivery = self.delivery;
        Ok(rows)
    }

    /// The same columns, without a row and without any input.
    pub fn emptied(&self) -> Result<Self> {
        let rows = self.with_rows_of(Self::of_batches(self.schema_by_id(), Vec::new())?.plan)?;
        Ok(Self {
            delivery: Delivery::Batch,
            ..rows
        })
    }

    /// Makes the columns belong to the table or alias of this name.
    pub fn qualified(mut self, qualifier: &[String]) -> Self {
        for column in &mut self.columns {
            column.qualifier = qualifier.to_vec();
        }
        self
    }

    /// The columns that `*` stands for.
    pub fn visible(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.hidden)
    }

    /// The hidden columns, for a projection to pass on.
    pub fn hidden_outputs(&self) -> Vec<(Column, Value)> {
        let hidden = self.columns.iter().filter(|column| column.hidden);
        hidden.map(Column::passed_on).collect()
    }

    /// The value of each column, hidden or not.
    pub fn values(&self) -> Vec<Value> {
        self.columns.iter().map(Column::value).collect()
    }

    /// The schema with Spark's names, which may repeat.
    pub fn schema(&self) -> SchemaRef {
        self.schema_named_by(|column| &column.name)
    }

    /// The plan's own schema, in which no name repeats.
    pub fn schema_by_id(&self) -> SchemaRef {
        self.schema_named_by(|column| &column.id)
    }

    fn schema_named_by(&self, name: fn(&Column) -> &str) -> SchemaRef {
        let columns = self.columns.iter();
        let fields = types::fields(columns.map(|column| (name(column), column.ty.clone())));
        Arc::new(Schema::new(fields))
    }

    /// The first visible column of this name, in any letter case.
    pub fn find(&self, name: &str) -> Option<&Column> {
        self.visible().find(|column| same(&column.name, name))
    }

    /// The column that the user has named, which must be there.
    pub fn column(&self, ident: &Ident) -> Result<&Column> {
        let Ident { name, span } = ident;
        if let Some(column) = self.find(name) {
            return Ok(column);
        }
        let error = Kind::NotFound.error(format!("there is no column `{name}`"));
        let known_names = self.visible().map(|column| &column.name);
        Err(error.at(span).suggest(name, known_names))
    }

    /// The first column that holds, unchanged, the values of the column `id` from further down in
    /// the plan.
    pub fn copy_of(&self, id: &str) -> Result<Option<&Column>> {
        let mut copies = direct_copies(&self.plan)?;
        let mut reached = HashSet::new();
        let mut pending = vec![id.to_owned()];
        while let Some(id) = pending.pop() {
            pending.extend(copies.remove(&id).unwrap_or_default());
            reached.insert(id);
        }
        let mut columns = self.columns.iter();
        Ok(columns.find(|column| reached.contains(&column.id)))
    }
}

/// For each column anywhere in `plan`, the ids under which some step passes it on unchanged.
fn direct_copies(plan: &LogicalPlan) -> Result<HashMap<String, Vec<String>>> {
    let mut copies = HashMap::<String, Vec<String>>::new();
    let mut note_copy = |expr: &Expr| {
        if let Expr::Alias(alias) = expr
            && let Expr::Column(source) = alias.expr.as_ref()
        {
            let ids = copies.entry(source.name.clone()).or_default();
            ids.push(alias.name.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply(|step| step.apply_expressions(&mut note_copy))?;
    Ok(copies)
}
