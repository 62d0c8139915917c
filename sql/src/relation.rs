//! A plan together with Spark's view of its columns.
//!
//! DataFusion sees only unique ids such as `c17`. Spark's names, which may repeat and differ
//! in letter case, live here.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, NullEquality};
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::{
    Expr, ExprFunctionExt, ExprSchemable, LogicalPlan, LogicalPlanBuilder, SortExpr, Union, ident,
};
use itertools::Itertools;

use crate::diagnostic::{Kind, Result};
use crate::name::same;
use crate::plan::scan::scan_batches;
use crate::plan::{correlation, position};
use crate::syntax::ast::Ident;
use crate::types;
use crate::value::Value;

#[derive(Debug, Clone)]
pub struct Column {
    pub id: String,
    pub name: String,
    pub ty: DataType,
    /// The alias or full name of its table.
    pub qualifier: Vec<String>,
    /// Outside `*`, like `_metadata`.
    pub hidden: bool,
    /// A watermark's delay in microseconds, on an event time and on a window of it.
    pub delay: Option<i64>,
    /// The `n` of a table's `CHAR(n)`, to which text is filled up before it is compared with this.
    pub padded_length: Option<usize>,
    /// The second `a` of `SELECT a, a`, which does not make that name ambiguous.
    pub is_repeat: bool,
}

impl Column {
    pub fn new(name: impl Into<String>, ty: DataType) -> Self {
        // Of one length, so that the optimizer, which sorts by name, gives the same plan each time.
        static NEXT: AtomicU64 = AtomicU64::new(100_000_000);
        let id = format!("c{}", NEXT.fetch_add(1, Ordering::Relaxed));
        Self {
            id,
            name: name.into(),
            ty,
            qualifier: Vec::new(),
            hidden: false,
            delay: None,
            padded_length: None,
            is_repeat: false,
        }
    }

    /// The same column under a new id.
    pub fn copy(&self) -> Self {
        Self {
            id: Self::new("", DataType::Null).id,
            ..self.clone()
        }
    }

    pub fn expr(&self) -> Expr {
        ident(&self.id)
    }

    pub fn value(&self) -> Value {
        Value::new(self.expr(), self.ty.clone())
    }

    /// As a subquery reads it from the row around it.
    pub(crate) fn outer_value(&self) -> Value {
        let field = Arc::new(Field::new(&self.id, self.ty.clone(), true));
        let id = datafusion::common::Column::new_unqualified(&self.id);
        Value::new(Expr::OuterReferenceColumn(field, id), self.ty.clone())
    }
}

/// How a relation's rows arrive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// All rows, from inputs that are read whole.
    Batch,
    /// Only the rows that are new since the last update.
    Append,
    /// All rows, from an aggregate of a stream.
    Complete,
}

#[derive(Debug, Clone)]
pub struct Relation {
    pub plan: LogicalPlan,
    /// The columns of the plan, in its order.
    pub columns: Vec<Column>,
    pub delivery: Delivery,
}

impl Relation {
    /// Takes a plan whose columns still have their real names.
    pub fn of(plan: LogicalPlan) -> Result<Self> {
        let fields = plan.schema().fields().iter();
        let columns = fields
            .map(|field| Column::new(field.name(), field.data_type().clone()))
            .collect_vec();
        let exprs = plan
            .schema()
            .columns()
            .into_iter()
            .zip(&columns)
            .map(|(old, new)| Expr::Column(old).alias(&new.id));
        let exprs = exprs.collect_vec();
        Ok(Self {
            plan: LogicalPlanBuilder::new(plan).project(exprs)?.build()?,
            columns,
            delivery: Delivery::Batch,
        })
    }

    pub fn of_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Self> {
        Self::of(scan_batches(schema, batches)?)
    }

    pub fn one_row() -> Result<Self> {
        Ok(Self {
            plan: LogicalPlanBuilder::empty(true).build()?,
            columns: Vec::new(),
            delivery: Delivery::Batch,
        })
    }

    /// Gives these columns other rows: those of a plan with the same types in the same order.
    pub fn with_rows_of(&self, plan: LogicalPlan) -> Result<Self> {
        let rows = Self::of(plan)?;
        let pairs = self
            .columns
            .iter()
            .cloned()
            .zip(rows.values())
            .collect_vec();
        Ok(Self {
            delivery: self.delivery,
            ..rows.project(pairs)?
        })
    }

    pub fn visible(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.hidden)
    }

    /// The hidden columns, for a projection to pass on.
    pub fn hidden_outputs(&self) -> Vec<(Column, Value)> {
        self.columns
            .iter()
            .filter(|column| column.hidden)
            .map(|column| (column.clone(), column.value()))
            .collect()
    }

    pub fn values(&self) -> Vec<Value> {
        self.columns.iter().map(Column::value).collect()
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(types::fields(
            self.columns
                .iter()
                .map(|column| (&column.name, column.ty.clone())),
        )))
    }

    /// The plan's own schema, in which no name repeats.
    pub fn schema_by_id(&self) -> SchemaRef {
        Arc::new(Schema::new(types::fields(
            self.columns
                .iter()
                .map(|column| (&column.id, column.ty.clone())),
        )))
    }

    pub fn find(&self, name: &str) -> Option<&Column> {
        self.visible().find(|column| same(&column.name, name))
    }

    pub fn column(&self, name: &Ident) -> Result<&Column> {
        self.find(&name.name).ok_or_else(|| {
            let error = Kind::NotFound
                .error(format!("there is no column `{}`", name.name))
                .at(&name.span);
            error.suggest(&name.name, self.visible().map(|column| &column.name))
        })
    }

    /// The first column that holds, unchanged, the values of the column `id` from further down in the plan.
    pub fn copy_of(&self, id: &str) -> Result<Option<&Column>> {
        let mut copies = HashMap::<String, Vec<String>>::new();
        self.plan.apply(|step| {
            step.apply_expressions(|expr| {
                if let Expr::Alias(alias) = expr
                    && let Expr::Column(source) = alias.expr.as_ref()
                {
                    copies
                        .entry(source.name.clone())
                        .or_default()
                        .push(alias.name.clone());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        let mut reached = HashSet::new();
        let mut pending = vec![id.to_owned()];
        while let Some(id) = pending.pop() {
            pending.extend(copies.remove(&id).unwrap_or_default());
            reached.insert(id);
        }
        Ok(self
            .columns
            .iter()
            .find(|column| reached.contains(&column.id)))
    }

    /// Adds a step that keeps the columns as they are.
    pub fn then(
        self,
        step: impl FnOnce(LogicalPlanBuilder) -> datafusion::error::Result<LogicalPlanBuilder>,
    ) -> Result<Self> {
        Ok(Self {
            plan: step(LogicalPlanBuilder::new(self.plan))?.build()?,
            ..self
        })
    }

    /// Adds hidden columns for what `exprs` cannot compute from one row, and points them at those.
    pub fn prepare(self, exprs: &mut [Expr]) -> Result<Self> {
        let mut rows = self.with_positions(exprs)?;
        if !exprs.iter().any(correlation::has_subquery) {
            return Ok(rows);
        }
        let start = rows.clone();
        for expr in exprs {
            (rows, *expr) = correlation::join_scalars(rows, &start, std::mem::take(expr))?;
        }
        Ok(rows)
    }

    pub fn filter(self, mut condition: Expr) -> Result<Self> {
        let columns = self.columns.clone();
        let rows = self.prepare(std::slice::from_mut(&mut condition))?;
        let rows = rows.then(|plan| plan.filter(condition))?;
        if rows.columns.len() == columns.len() {
            Ok(rows)
        } else {
            rows.keep(&columns)
        }
    }

    pub fn sort(self, keys: Vec<SortExpr>) -> Result<Self> {
        if keys.is_empty() {
            Ok(self)
        } else {
            self.then(|plan| plan.sort(keys))
        }
    }

    pub fn project(self, outputs: impl IntoIterator<Item = (Column, Value)>) -> Result<Self> {
        let typed = outputs
            .into_iter()
            .map(|(column, Value { expr, ty })| (Column { ty, ..column }, expr));
        let (columns, mut exprs): (Vec<_>, Vec<_>) = typed.unzip();
        let rows = self.prepare(&mut exprs)?;
        let named = |(expr, column): (Expr, &Column)| {
            if expr == column.expr() {
                expr
            } else {
                expr.alias(&column.id)
            }
        };
        let exprs = exprs.into_iter().zip(&columns).map(named).collect_vec();
        Self { columns, ..rows }.then(|plan| plan.project(exprs))
    }

    /// Moves the parts of aggregates' or window functions' calls that are no function of one row into hidden columns.
    pub(crate) fn with_arguments_of<'a>(
        self,
        calls: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Self> {
        let mut computed = Vec::new();
        let mut hoist = |argument: Expr| {
            if !correlation::has_subquery(&argument) && !position::is_read_by(&argument) {
                return Ok(Transformed::no(argument));
            }
            let ty = argument.get_type(self.plan.schema())?;
            let column = Column {
                hidden: true,
                ..Column::new("", ty.clone())
            };
            computed.push((column.clone(), Value::new(argument, ty)));
            Ok(Transformed::yes(column.expr()))
        };
        for call in calls {
            *call = std::mem::take(call).map_children(&mut hoist)?.data;
        }
        if computed.is_empty() {
            Ok(self)
        } else {
            self.extend(computed)
        }
    }

    /// Makes new columns of these names and values, and keeps no others.
    pub fn select(
        self,
        outputs: impl IntoIterator<Item = (impl Into<String>, Value)>,
    ) -> Result<Self> {
        self.project(
            outputs
                .into_iter()
                .map(|(name, value)| (Column::new(name, value.ty.clone()), value)),
        )
    }

    pub fn keep(self, columns: &[Column]) -> Result<Self> {
        self.project(
            columns
                .iter()
                .map(|column| (column.clone(), column.value())),
        )
    }

    /// Adds columns after those that are there.
    pub fn extend(self, more: impl IntoIterator<Item = (Column, Value)>) -> Result<Self> {
        let all = self
            .columns
            .iter()
            .cloned()
            .zip(self.values())
            .chain(more)
            .collect_vec();
        self.project(all)
    }

    /// The same rows under new ids, so that they can meet themselves in a join.
    pub fn copy(&self) -> Result<Self> {
        self.clone().project(
            self.columns
                .iter()
                .map(|column| (column.copy(), column.value())),
        )
    }

    pub fn qualified(mut self, qualifier: &[String]) -> Self {
        self.columns
            .iter_mut()
            .for_each(|column| column.qualifier = qualifier.to_vec());
        self
    }

    /// Adds a column that a window function computes.
    pub fn window(mut self, column: Column, function: Expr) -> Result<Self> {
        let function = function.alias(&column.id);
        self.columns.push(column);
        self.then(|plan| plan.window([function]))
    }

    /// Numbers the rows that agree on `keys`, from 1.
    pub fn numbered(self, keys: &[Column], order: Vec<SortExpr>) -> Result<(Self, Column)> {
        let number = Column {
            hidden: true,
            ..Column::new("number", DataType::UInt64)
        };
        let function = row_number().partition_by(keys.iter().map(Column::expr).collect());
        let function = if order.is_empty() {
            function
        } else {
            function.order_by(order)
        };
        Ok((self.window(number.clone(), function.build()?)?, number))
    }

    /// UNION ALL of relations with the same types, under the names of the first.
    pub fn union(self, others: impl IntoIterator<Item = Self>) -> Result<Self> {
        let columns = self.columns.iter().map(|column| Column {
            delay: column.delay,
            is_repeat: column.is_repeat,
            ..Column::new(&column.name, column.ty.clone())
        });
        let (columns, delivery) = (columns.collect_vec(), self.delivery);
        let renamed = |part: Self| {
            let pairs = columns.iter().cloned().zip(part.values()).collect_vec();
            Ok(Arc::new(part.project(pairs)?.plan))
        };
        let mut parts = [self]
            .into_iter()
            .chain(others)
            .map(renamed)
            .collect::<Result<Vec<_>>>()?;
        let plan = match parts.len() {
            1 => Arc::unwrap_or_clone(parts.remove(0)),
            _ => LogicalPlan::Union(Union::try_new_with_loose_types(parts)?),
        };
        Ok(Self {
            plan,
            columns,
            delivery,
        })
    }

    /// The rows whose `keys` are a row of `other`. NULL equals NULL.
    pub fn semi_join(self, keys: &[Column], other: Self) -> Result<Self> {
        self.join_on_keys(JoinType::LeftSemi, keys, other)
    }

    /// The rows whose `keys` are no row of `other`. NULL equals NULL.
    pub fn anti_join(self, keys: &[Column], other: Self) -> Result<Self> {
        self.join_on_keys(JoinType::LeftAnti, keys, other)
    }

    /// The rows that `other` has too, each as often as both have it.
    pub(crate) fn intersect_all(self, other: Self) -> Result<Self> {
        self.join_on_copies(JoinType::LeftSemi, other)
    }

    /// Each row as often as it is here more than in `other`.
    pub fn except_all(self, other: Self) -> Result<Self> {
        self.join_on_copies(JoinType::LeftAnti, other)
    }

    fn join_on_keys(self, kind: JoinType, keys: &[Column], other: Self) -> Result<Self> {
        let ids = |columns: &[Column]| {
            columns
                .iter()
                .map(|column| datafusion::common::Column::new_unqualified(&column.id))
                .collect_vec()
        };
        let other = other.copy()?;
        let on = (ids(keys), ids(&other.columns));
        self.then(|plan| {
            plan.join_detailed(other.plan, kind, on, None, NullEquality::NullEqualsNull)
        })
    }

    /// The nth copy of a row matches only the other side's nth copy.
    fn join_on_copies(self, kind: JoinType, other: Self) -> Result<Self> {
        let columns = self.columns.clone();
        let other_columns = other.columns.clone();
        let (left, _) = self.numbered(&columns, Vec::new())?;
        let (right, _) = other.numbered(&other_columns, Vec::new())?;
        let keys = left.columns.clone();
        left.join_on_keys(kind, &keys, right)?.keep(&columns)
    }

    pub fn join(self, right: Self, kind: JoinType, on: Option<Expr>) -> Result<Self> {
        let mut columns = self.columns.clone();
        if !matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti) {
            columns.extend(right.columns);
        }
        Self { columns, ..self }.then(|plan| match on {
            None if kind == JoinType::Inner => plan.cross_join(right.plan),
            on => plan.join_on(
                right.plan,
                kind,
                [on.unwrap_or(datafusion::logical_expr::lit(true))],
            ),
        })
    }
}
