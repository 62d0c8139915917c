//! `WITH RECURSIVE`: a first query, and a step that is repeated on the rows of the last round.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlanBuilder;

use super::Resolver;
use super::from::{WithQuery, aliased};
use crate::diagnostic::{At, Result, bail};
use crate::plan::rounds::LastRound;
use crate::plan::scan::scan_table;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::Recursion;

impl Resolver<'_> {
    pub(super) fn recursion(&mut self, recursion: &Recursion) -> Result<Relation> {
        let Recursion {
            alias, first, step, ..
        } = recursion;
        let first_rows = aliased(self.query(first)?, alias)?;
        let id = Column::new("", first_rows.columns[0].ty.clone()).id;
        let last_round = LastRound::new(&id, first_rows.schema_by_id(), recursion);
        let mut last_round = Relation::of(scan_table(Arc::new(last_round))?)?;
        for (column, named) in last_round.columns.iter_mut().zip(&first_rows.columns) {
            column.name.clone_from(&named.name);
            column.qualifier.clone_from(&named.qualifier);
        }

        self.with_queries
            .push(WithQuery::new(&alias.name, last_round));
        let next_rows = self.query(step);
        self.with_queries.pop();
        let next_rows = next_rows?;
        if first_rows.delivery != Delivery::Batch || next_rows.delivery != Delivery::Batch {
            bail!(Invalid, "a recursive query cannot read a stream");
        }
        let width = first_rows.columns.len();
        if next_rows.columns.len() != width {
            let found = next_rows.columns.len();
            bail!(Invalid at step.span, "this has {found} columns, and the first query {width}");
        }
        let mut outputs = Vec::new();
        for (column, value) in first_rows.columns.iter().zip(next_rows.values()) {
            let what = format!("`{}`", column.name);
            let value = value.convert_for(&what, &column.ty, self.dialect);
            outputs.push((column.clone(), value.at(&step.span)?));
        }
        let next_rows = next_rows.project(outputs)?;
        let is_distinct = false;
        first_rows.then(|plan: LogicalPlanBuilder| {
            plan.to_recursive_query(id, next_rows.plan, is_distinct)
        })
    }
}
