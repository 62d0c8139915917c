//! Columns that a rule names, and that its query has renamed or left out.
//!
//! On the vendors' platforms a rule is a filter over the query, and Spark's filter finds such a
//! column below the SELECT list. Here each SELECT on the way passes it on, in a hidden column.
//! The path that `input_file_name` gives travels in the same way.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::Resolver;
use super::columns::NamedValue;
use super::lookup::{ColumnPath, find, follow_fields};
use crate::diagnostic::Result;
use crate::diagnostic::span::{Document, Span};
use crate::relation::{Column, Relation};
use crate::syntax::ast::{AstNode, ExprKind, Query, Spec};
use crate::value::Value;

/// The name of the hidden column in which a SELECT passes on the path of its rows' file.
pub const FILE_COLUMN: &str = "_\0file";

impl Resolver<'_> {
    /// Runs `work`, which resolves a query that another one reads.
    pub fn as_input<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let carried_file = std::mem::replace(&mut self.carries_file, self.seeks_file);
        let result = work(self);
        self.carries_file = carried_file;
        result
    }

    /// The path of the file that a row of these `columns` comes from, if they tell.
    pub(super) fn file_path(&self, columns: &[Column]) -> Option<Value> {
        let parts = ["_metadata".into(), "file_path".into()];
        let ColumnPath { column, fields } = find_carried(columns, &parts, FILE_COLUMN)?;
        follow_fields(column.value(), fields, self.dialect).ok()
    }
    /// Resolves a dataset's query. Hidden columns follow its own, under the names by which the
    /// rules of `spec` know them.
    pub fn query_for_rules(
        &mut self,
        query: &Query,
        dataset: &str,
        spec: &Spec,
    ) -> Result<Relation> {
        let qualifier = [dataset.to_owned()];
        let operators_before = self.effects.stateful.len();
        let rows = self.query(query)?.qualified(&qualifier);
        let declared = declared_columns(spec, &qualifier);
        self.carry_missing_names(spec, &rows.columns, &declared);
        if self.carried.is_empty() || !self.unknown_names.is_empty() {
            return Ok(rows);
        }

        // Only now is it known what to carry, so the query is resolved again.
        self.effects.stateful.truncate(operators_before);
        let mut rows = self.query(query)?.qualified(&qualifier);
        for (index, mut parts) in std::mem::take(&mut self.carried).into_iter().enumerate() {
            let marker = marker(index);
            if let Some(column) = rows.columns.iter_mut().find(|column| column.name == marker) {
                column.name = parts.pop().unwrap_or_default();
                column.qualifier = parts;
            }
        }
        Ok(rows)
    }

    /// Notes each name in the rules that is neither a column of the query nor a declared one.
    fn carry_missing_names(&mut self, spec: &Spec, of_query: &[Column], declared: &[Column]) {
        let conditions = spec.rules.iter().map(|rule| AstNode::Expr(&rule.condition));
        for node in conditions.flat_map(AstNode::all) {
            if let AstNode::Expr(expr) = node
                && let ExprKind::Name(parts) = &*expr.kind
                && let Ok(None) = find(of_query, parts, &expr.span)
                && let Ok(None) = find(declared, parts, &expr.span)
                && !self.carried.contains(parts)
            {
                self.carried.push(parts.clone());
            }
        }
    }

    /// What a SELECT over `columns` can pass on. If it groups them, that is only among its keys.
    pub(super) fn carried_values(
        &self,
        columns: &[Column],
        group_keys: Option<&[Value]>,
    ) -> Vec<NamedValue> {
        let mut values = Vec::new();
        for (index, parts) in self.carried.iter().enumerate() {
            let marker = marker(index);
            if let Some(ColumnPath { column, fields }) = find_carried(columns, parts, &marker)
                && group_keys.is_none_or(|keys| keys.contains(&column.value()))
                && let Ok(value) = follow_fields(column.value(), fields, self.dialect)
            {
                values.push((marker, value));
            }
        }
        if self.carries_file
            && group_keys.is_none()
            && let Some(path) = self.file_path(columns)
        {
            values.push((FILE_COLUMN.to_owned(), path));
        }
        values
    }

    /// Runs `work` with no columns carried, for queries whose columns count by position.
    pub(super) fn carrying_nothing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let carried = std::mem::take(&mut self.carried);
        let carried_file = std::mem::take(&mut self.carries_file);
        let result = work(self);
        self.carries_file = carried_file;
        self.carried = carried;
        result
    }
}

/// The name of the hidden column for one of [`Resolver::carried`]. No user's name can be mistaken
/// for it.
fn marker(index: usize) -> String {
    format!("_\0{index}")
}

/// The columns that `spec` lists, only for names to be looked up in.
fn declared_columns(spec: &Spec, qualifier: &[String]) -> Vec<Column> {
    let mut columns = Vec::new();
    for definition in &spec.columns {
        let mut column = Column::new(&definition.name.name, DataType::Null);
        column.qualifier = qualifier.to_vec();
        columns.push(column);
    }
    columns
}

/// The column that a carried name stands for, or else the one in which an inner SELECT has passed
/// it on. None if that is ambiguous.
fn find_carried<'c, 'p>(
    columns: &'c [Column],
    parts: &'p [String],
    marker: &str,
) -> Option<ColumnPath<'c, 'p>> {
    let nowhere = Span::whole(Document::new("", ""));
    if let Some(found) = find(columns, parts, &nowhere).ok()? {
        return Some(found);
    }
    let passed_on = columns.iter().filter(|column| column.name == marker);
    Some(ColumnPath {
        column: passed_on.exactly_one().ok()?,
        fields: &[],
    })
}
