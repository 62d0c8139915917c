//! The operators on several relations: joins and set operations.

use std::iter;
use std::sync::Arc;

use datafusion::common::{JoinType, NullEquality};
use datafusion::logical_expr::{Expr, LogicalPlan, Union, lit};
use itertools::Itertools;

use super::{Column, Relation};
use crate::diagnostic::Result;

impl Relation {
    /// Joins on a condition. Without one, every pair of rows matches.
    pub fn join(mut self, right: Self, kind: JoinType, on: Option<Expr>) -> Result<Self> {
        if !matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti) {
            self.columns.extend(right.columns);
        }
        self.then(|plan| match on {
            Some(condition) => plan.join_on(right.plan, kind, [condition]),
            None if kind == JoinType::Inner => plan.cross_join(right.plan),
            None => plan.join_on(right.plan, kind, [lit(true)]),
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

    /// The UNION ALL of relations with the same types, under the names of the first.
    pub fn union(self, others: impl IntoIterator<Item = Self>) -> Result<Self> {
        let columns = self.columns.iter().map(union_column).collect_vec();
        let delivery = self.delivery;
        let mut inputs = Vec::new();
        for input in iter::once(self).chain(others) {
            inputs.push(Arc::new(input.renamed_to(&columns)?.plan));
        }
        let plan = if inputs.len() == 1 {
            Arc::unwrap_or_clone(inputs.remove(0))
        } else {
            LogicalPlan::Union(Union::try_new_with_loose_types(inputs)?)
        };
        Ok(Self {
            plan,
            columns,
            delivery,
        })
    }

    /// The rows that `other` has too, each as often as both have it.
    pub(crate) fn intersect_all(self, other: Self) -> Result<Self> {
        self.join_on_occurrences(JoinType::LeftSemi, other)
    }

    /// Each row as often as it is here more than in `other`.
    pub fn except_all(self, other: Self) -> Result<Self> {
        self.join_on_occurrences(JoinType::LeftAnti, other)
    }

    /// A semi or anti join of `keys` with all columns of `other`.
    fn join_on_keys(self, kind: JoinType, keys: &[Column], other: Self) -> Result<Self> {
        let other = other.copy()?;
        let left_keys = keys.iter().map(Column::reference).collect_vec();
        let right_keys = other.columns.iter().map(Column::reference).collect_vec();
        let on = (left_keys, right_keys);
        self.then(|plan| {
            plan.join_detailed(other.plan, kind, on, None, NullEquality::NullEqualsNull)
        })
    }

    /// A semi or anti join in which the nth occurrence of a row matches only the other side's nth.
    fn join_on_occurrences(self, kind: JoinType, other: Self) -> Result<Self> {
        let columns = self.columns.clone();
        let other_columns = other.columns.clone();
        let (left, _) = self.numbered(&columns, Vec::new())?;
        let (right, _) = other.numbered(&other_columns, Vec::new())?;
        let keys = left.columns.clone();
        left.join_on_keys(kind, &keys, right)?.keep(&columns)
    }
}

/// The column of a union, from that of its first input. It no longer belongs to a table.
fn union_column(first: &Column) -> Column {
    Column {
        event_time: first.event_time,
        is_repeat: first.is_repeat,
        ..Column::new(&first.name, first.ty.clone())
    }
}
