//! A whole query: WITH before its body, and ORDER BY, LIMIT and OFFSET after it.

use datafusion::arrow::datatypes::DataType;

use super::Code;
use super::Resolver;
use super::from::{WithQuery, aliased};
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Result, bail};
use crate::relation::{Delivery, Relation};
use crate::syntax::ast::{Expr, ExprKind, Query, QueryBody, Select, SelectItem};
use crate::types;

impl Resolver<'_> {
    /// Resolves a query into its plan and its columns.
    pub fn query(&mut self, query: &Query) -> Result<Relation> {
        let outer_names = self.with_queries.len();
        for (alias, definition) in &query.with {
            let rows = aliased(self.as_input(|this| this.query(definition))?, alias)?;
            self.with_queries.push(WithQuery::new(&alias.name, rows));
        }
        let rows = self
            .sorted_body(query)
            .and_then(|rows| self.limit(rows, query));
        self.with_queries.truncate(outer_names);
        Ok(self.marked(rows.at(&query.span)?, Code::Query, &query.span))
    }

    fn sorted_body(&mut self, query: &Query) -> Result<Relation> {
        let rows = match &*query.body {
            QueryBody::Select(select) => {
                let input = match &select.from {
                    Some(from) => self.table(from)?,
                    None => Relation::one_row()?,
                };
                return self.select(input, select, &query.order_by);
            }
            QueryBody::Values(rows) => self.values(rows)?,
            QueryBody::Nested(inner) => self.query(inner)?,
            QueryBody::Recursive(recursion) => {
                self.carrying_nothing(|this| this.recursion(recursion))?
            }
            QueryBody::Set { op, all, operands } => {
                self.carrying_nothing(|this| this.set_operation(*op, *all, operands))?
            }
        };
        if query.order_by.is_empty() {
            return Ok(rows);
        }
        // Only a SELECT knows how to sort.
        self.select(rows, &select_star(&query.span), &query.order_by)
    }

    fn limit(&mut self, rows: Relation, query: &Query) -> Result<Relation> {
        if query.offset.is_none() && query.limit.is_none() {
            return Ok(rows);
        }
        let offset = match &query.offset {
            Some(offset) => self.number_of_rows(offset, &rows)?,
            None => 0,
        };
        let limit = match &query.limit {
            Some(limit) => Some(self.number_of_rows(limit, &rows)?),
            None => None,
        };
        rows.then(|plan| plan.limit(offset, limit))
    }

    /// The number that LIMIT, OFFSET or a sample takes of `rows`.
    pub(super) fn number_of_rows(&mut self, expr: &Expr, rows: &Relation) -> Result<usize> {
        if rows.delivery == Delivery::Append {
            bail!(Unsupported at expr.span, "LIMIT and OFFSET do not work on a stream");
        }
        let value = self.scalar(expr, &[], "a number of rows")?;
        if value.ty != DataType::Int32 {
            let found = types::name(&value.ty);
            bail!(Type at expr.span, "a number of rows has type int, and this has {found}");
        }
        match usize::try_from(value.constant_integer().at(&expr.span)?) {
            Ok(number) => Ok(number),
            Err(_) => bail!(Invalid at expr.span, "a number of rows cannot be negative"),
        }
    }
}

/// The tree of `SELECT *`.
fn select_star(place: &Span) -> Select {
    let star = ExprKind::Star {
        qualifier: Vec::new(),
        except: Vec::new(),
    };
    let value = Expr {
        kind: Box::new(star),
        span: place.clone(),
    };
    let names = Vec::new();
    Select {
        items: vec![SelectItem { value, names }],
        ..Select::default()
    }
}
