//! The operators on one relation: filter, sort, projection and window.

use std::{mem, slice};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{
    Expr, ExprFunctionExt, ExprSchemable, LogicalPlanBuilder, Operator, SortExpr,
};
use itertools::Itertools;

use super::{Column, Relation};
use crate::diagnostic::Result;
use crate::plan::{correlation, position, projection};
use crate::value::{Value, balanced};

impl Relation {
    /// Adds a step that keeps the columns as they are.
    pub fn then(
        self,
        step: impl FnOnce(LogicalPlanBuilder) -> datafusion::error::Result<LogicalPlanBuilder>,
    ) -> Result<Self> {
        let plan = step(LogicalPlanBuilder::new(self.plan))?.build()?;
        Ok(Self { plan, ..self })
    }

    /// Keeps the rows that meet a condition. What it asks of the row alone comes before its
    /// subqueries, whose joins would keep `a.k = b.k` from reaching the join of `FROM a, b`.
    pub fn filter(self, condition: Expr) -> Result<Self> {
        if !correlation::has_subquery(&condition) || position::is_read_by(&condition) {
            return self.filter_at_once(condition);
        }
        let is_plain = |test: &Expr| !correlation::has_subquery(test) && !test.contains_outer();
        let tests = split_conjunction_owned(condition).into_iter();
        let (plain, others): (Vec<_>, Vec<_>) = tests.partition(is_plain);
        let mut rows = self;
        if !plain.is_empty() {
            rows = rows.filter_at_once(balanced(plain, Operator::And))?;
        }
        rows.filter_at_once(balanced(others, Operator::And))
    }

    fn filter_at_once(self, mut condition: Expr) -> Result<Self> {
        let columns = self.columns.clone();
        let rows = self.prepare(slice::from_mut(&mut condition))?;
        let rows = rows.then(|plan| plan.filter(condition))?;
        let has_gained_columns = rows.columns.len() != columns.len();
        if has_gained_columns {
            rows.keep(&columns)
        } else {
            Ok(rows)
        }
    }

    pub fn sort(self, keys: Vec<SortExpr>) -> Result<Self> {
        if keys.is_empty() {
            return Ok(self);
        }
        self.then(|plan| plan.sort(keys))
    }

    /// Gives each of these columns its value, and the type of that value, and keeps no others.
    pub fn project(self, outputs: impl IntoIterator<Item = (Column, Value)>) -> Result<Self> {
        let mut columns = Vec::new();
        let mut exprs = Vec::new();
        for (column, Value { expr, ty }) in outputs {
            columns.push(Column { ty, ..column });
            exprs.push(expr);
        }
        let rows = self.prepare(&mut exprs)?;
        for (expr, column) in exprs.iter_mut().zip(&columns) {
            if !column.is(expr) {
                *expr = mem::take(expr).alias(&column.id);
            }
        }
        Ok(Self {
            plan: projection::project(rows.plan, exprs)?,
            columns,
            delivery: rows.delivery,
        })
    }

    /// Makes new columns of these names and values, and keeps no others.
    pub fn select(
        self,
        outputs: impl IntoIterator<Item = (impl Into<String>, Value)>,
    ) -> Result<Self> {
        let outputs = outputs.into_iter();
        self.project(outputs.map(|(name, value)| (Column::new(name, value.ty.clone()), value)))
    }

    /// Keeps only these columns, in this order.
    pub fn keep(self, columns: &[Column]) -> Result<Self> {
        self.project(columns.iter().map(Column::passed_on))
    }

    /// Adds columns after those that are there.
    pub fn extend(self, more: impl IntoIterator<Item = (Column, Value)>) -> Result<Self> {
        let mut outputs = self.columns.iter().map(Column::passed_on).collect_vec();
        outputs.extend(more);
        self.project(outputs)
    }

    /// The same rows under new ids, so that they can meet themselves in a join.
    pub fn copy(&self) -> Result<Self> {
        let copies = self.columns.iter().map(Column::copy);
        self.clone().project(copies.zip(self.values()))
    }

    /// The same rows as other columns, which take the values by position.
    pub(super) fn renamed_to(self, columns: &[Column]) -> Result<Self> {
        let values = self.values();
        self.project(columns.iter().cloned().zip(values))
    }

    /// Adds a column that a window function computes.
    pub fn window(mut self, column: Column, function: Expr) -> Result<Self> {
        let function = function.alias(&column.id);
        self.columns.push(column);
        self.then(|plan| plan.window([function]))
    }

    /// Numbers the rows that agree on `keys`, from 1, in a hidden column that it also gives.
    pub fn numbered(self, keys: &[Column], order: Vec<SortExpr>) -> Result<(Self, Column)> {
        let number = Column::new_hidden("number", DataType::UInt64);
        let mut numbering = row_number().partition_by(keys.iter().map(Column::expr).collect());
        if !order.is_empty() {
            numbering = numbering.order_by(order);
        }
        let rows = self.window(number.clone(), numbering.build()?)?;
        Ok((rows, number))
    }

    /// Adds hidden columns for what `exprs` cannot compute from one row, and points them at those.
    /// These are a row's position, and the values of correlated subqueries.
    pub fn prepare(self, exprs: &mut [Expr]) -> Result<Self> {
        let mut rows = self.with_positions(exprs)?;
        if !exprs.iter().any(correlation::has_subquery) {
            return Ok(rows);
        }
        let original = rows.clone();
        for expr in exprs {
            (rows, *expr) = correlation::join_scalars(rows, &original, mem::take(expr))?;
        }
        Ok(rows)
    }

    /// Moves the parts of aggregates' or window functions' calls that are no function of one row
    /// into hidden columns.
    pub(crate) fn with_arguments_of<'a>(
        self,
        calls: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Self> {
        let mut hoisted = Vec::new();
        let mut hoist = |argument: Expr| {
            if !correlation::has_subquery(&argument) && !position::is_read_by(&argument) {
                return Ok(Transformed::no(argument));
            }
            let ty = argument.get_type(self.plan.schema())?;
            let column = Column::new_hidden("", ty.clone());
            let read = column.expr();
            hoisted.push((column, Value::new(argument, ty)));
            Ok(Transformed::yes(read))
        };
        for call in calls {
            *call = mem::take(call).map_children(&mut hoist)?.data;
        }
        if hoisted.is_empty() {
            Ok(self)
        } else {
            self.extend(hoisted)
        }
    }
}
