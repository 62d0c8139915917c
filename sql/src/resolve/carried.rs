//! Columns that a rule names, and that its query has renamed or left out.
//!
//! On the vendors' platforms a rule is a filter over the query, and Spark's filter finds such a column below the SELECT
//! list. Here each SELECT on the way passes it on, in a hidden column.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::Resolver;
use super::scope::find;
use crate::diagnostic::Result;
use crate::diagnostic::span::{Document, Span};
use crate::functions::structs;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{ExprKind, Node, Query, Spec};
use crate::value::Value;

/// The name of the hidden column for one of [`Resolver::carried`]. No user's name can be mistaken for it.
fn marker(index: usize) -> String {
    format!("_\0{index}")
}

impl Resolver<'_> {
    /// The query's rows. Hidden columns follow its own, under the names by which the rules of `spec` know them.
    pub fn query_for_rules(
        &mut self,
        query: &Query,
        dataset: &str,
        spec: &Spec,
    ) -> Result<Relation> {
        let operators_before = self.effects.stateful.len();
        let rows = self.query(query)?.qualified(&[dataset.to_owned()]);
        let declared = spec
            .columns
            .iter()
            .map(|column| Column::new(&column.name.name, DataType::Null));
        let declared = declared
            .map(|column| Column {
                qualifier: vec![dataset.to_owned()],
                ..column
            })
            .collect_vec();
        for node in spec
            .rules
            .iter()
            .flat_map(|rule| Node::Expr(&rule.condition).all())
        {
            if let Node::Expr(expr) = node
                && let ExprKind::Name(parts) = &*expr.kind
                && [&rows.columns, &declared]
                    .iter()
                    .all(|known| matches!(find(known, parts, &expr.span), Ok(None)))
                && !self.carried.contains(parts)
            {
                self.carried.push(parts.clone());
            }
        }
        if self.carried.is_empty() || !self.unknown.is_empty() {
            return Ok(rows);
        }
        self.effects.stateful.truncate(operators_before);
        let mut rows = self.query(query)?.qualified(&[dataset.to_owned()]);
        for (index, mut parts) in std::mem::take(&mut self.carried).into_iter().enumerate() {
            if let Some(column) = rows
                .columns
                .iter_mut()
                .find(|column| column.name == marker(index))
            {
                column.name = parts.pop().unwrap_or_default();
                column.qualifier = parts;
            }
        }
        Ok(rows)
    }

    /// What a SELECT over `columns` can pass on. If it groups them, that is only among its `keys`.
    pub(super) fn carried_values(
        &self,
        columns: &[Column],
        keys: Option<&Vec<Value>>,
    ) -> Vec<(String, Value)> {
        let nowhere = Span::whole(Document::new("", ""));
        let value_of = |index: usize, parts: &[String]| {
            let (column, fields) = match find(columns, parts, &nowhere).ok()? {
                Some(found) => found,
                None => (
                    columns
                        .iter()
                        .filter(|column| column.name == marker(index))
                        .exactly_one()
                        .ok()?,
                    &[][..],
                ),
            };
            if keys.is_some_and(|keys| !keys.contains(&column.value())) {
                return None;
            }
            fields
                .iter()
                .try_fold(column.value(), |value, field| {
                    structs::member(value, field, self.dialect)
                })
                .ok()
        };
        let named = self.carried.iter().enumerate();
        named
            .filter_map(|(index, parts)| Some((marker(index), value_of(index, parts)?)))
            .collect()
    }

    /// For queries whose columns count by position.
    pub(super) fn carrying_nothing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let carried = std::mem::take(&mut self.carried);
        let result = work(self);
        self.carried = carried;
        result
    }
}
