//! From a query's tree to a DataFusion plan, with Spark's names and types.
//!
//! The resolver does no I/O: it is given a [`Relation`] for each of the statement's inputs.

mod aggregate;
mod call;
mod carried;
mod clock;
mod comparison;
mod expr;
mod from;
mod generated;
mod generator;
mod grouping;
mod lambda;
mod merge;
mod naming;
mod order;
mod pivot;
mod query;
mod scope;
mod select;
mod stream;
mod subquery;
mod time_window;

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, NaiveDate, Utc};
use datafusion::common::tree_node::TreeNodeRecursion;
pub use generated::Cell;
pub use generator::is_generator;
pub use merge::{Rewrite, RowChange};
use scope::Scope;
pub use stream::{Operator, Slot, Stateful, Watermark};

use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Diagnostics, Error, Kind, Result};
use crate::dialect::Dialect;
use crate::functions::UserFunctions;
use crate::name::SchemaName;
use crate::relation::{Column, Relation};
use crate::syntax::ast::Expr;
use crate::value::Value;

/// A view or WITH query is planned again wherever it is used, so a short text can ask for a vast plan.
const MAX_PLAN_STEPS: usize = 20_000;
const MAX_PLAN_DEPTH: usize = 600;

/// The finest reading of the clock that a query takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    #[default]
    Unread,
    Date,
    Instant,
}

/// What resolving a query found out, besides its plan.
#[derive(Default)]
pub struct Effects {
    pub clock: Clock,
    /// Today, in each time zone in which it was asked for.
    pub dates: BTreeSet<NaiveDate>,
    /// Of the user's functions that the query calls.
    pub fingerprints: BTreeSet<String>,
    /// Operators that remember a stream's earlier rows, innermost first.
    pub stateful: Vec<Stateful>,
    /// The length, slide and start of the latest `window`, in microseconds.
    window_sizes: Vec<i64>,
    /// For the id of a column that is read from an input: the input's index, and the column's name.
    pub origins: HashMap<String, (usize, String)>,
}

pub struct Resolver<'a> {
    inputs: &'a [Relation],
    now: DateTime<Utc>,
    schema: &'a SchemaName,
    functions: &'a UserFunctions,
    effects: &'a mut Effects,
    pub dialect: Dialect,
    /// Names that each SELECT passes on in hidden columns, for a rule to read.
    carried: Vec<Vec<String>>,
    with: Vec<(String, Relation)>,
    /// The scopes around a subquery, innermost last.
    outer: Vec<Scope>,
    steps: usize,
    /// Unknown names. Each stands as NULL, so that the next is found too.
    unknown: Vec<Error>,
    warnings: Vec<Error>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        inputs: &'a [Relation],
        now: DateTime<Utc>,
        schema: &'a SchemaName,
        functions: &'a UserFunctions,
        effects: &'a mut Effects,
        dialect: Dialect,
    ) -> Self {
        Self {
            inputs,
            now,
            schema,
            functions,
            effects,
            dialect: dialect.at(now),
            carried: Vec::new(),
            with: Vec::new(),
            outer: Vec::new(),
            steps: 0,
            unknown: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Runs `work`. Of several errors the last is returned, and the others go to `diagnostics`.
    pub fn run<T>(
        mut self,
        diagnostics: &Diagnostics,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let result = work(&mut self);
        for warning in self.warnings {
            diagnostics.push(warning);
        }
        let Some(last) = self.unknown.pop() else {
            return result;
        };
        self.unknown
            .into_iter()
            .for_each(|error| diagnostics.push(error));
        Err(last)
    }

    /// An expression over one row of `columns`. `clause` names its place in errors.
    pub fn scalar(
        &mut self,
        expr: &Expr,
        columns: &[Column],
        clause: &'static str,
    ) -> Result<Value> {
        self.expr(expr, &mut Scope::new(columns, clause))
    }

    pub fn condition(
        &mut self,
        expr: &Expr,
        columns: &[Column],
        clause: &'static str,
    ) -> Result<Value> {
        self.boolean(expr, &mut Scope::new(columns, clause))
    }

    pub fn constant_text(&mut self, expr: &Expr) -> Result<String> {
        self.scalar(expr, &[], "a constant")?
            .constant_text(self.dialect)
            .at(&expr.span)
    }

    pub(crate) fn constant_integer(&mut self, expr: &Expr) -> Result<i64> {
        self.scalar(expr, &[], "a constant")?
            .constant_integer()
            .at(&expr.span)
    }

    /// Takes one more use of a relation that is defined elsewhere.
    fn reuse(&mut self, relation: &Relation, place: &Span) -> Result<Relation> {
        let mut pending = vec![(&relation.plan, 1)];
        while let Some((plan, depth)) = pending.pop() {
            self.steps += 1;
            if self.steps > MAX_PLAN_STEPS || depth > MAX_PLAN_DEPTH {
                let error = Kind::Limit
                    .error("the query is too large once its views and steps are written out");
                return Err(error
                    .at(place)
                    .help("keep the result of one of them in a table, and read that"));
            }
            pending.extend(plan.inputs().into_iter().map(|input| (input, depth + 1)));
            plan.apply_subqueries(|subquery| {
                subquery.apply_with_subqueries(|_| {
                    self.steps += 1;
                    Ok(TreeNodeRecursion::Continue)
                })
            })?;
        }
        relation.copy()
    }
}
