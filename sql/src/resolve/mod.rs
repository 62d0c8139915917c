//! From a query's tree to a DataFusion plan, with Spark's names and types.
//!
//! The [`Resolver`] does no I/O: it is given a [`Relation`] for each of the statement's inputs.
//! Each file adds the methods for one construct. A SELECT passes through them in this order:
//!
//! 1. `query` takes WITH, and hands the body on to the steps below, `values`, `set_operation`
//!    or `recursion`.
//! 2. `from` finds the rows, with `join`, `table_function` and `pivot`.
//! 3. `select` applies WHERE, and calls steps 4 to 8.
//! 4. `time_window` adds a column for `window(...)` or `session_window(...)`.
//! 5. `select_list` resolves the items, with `star` for `*` and `naming` for Spark's names.
//! 6. `grouping` resolves GROUP BY, `select` QUALIFY and HAVING, and `order` ORDER BY.
//! 7. `grouping` groups the rows, and `generator` and `window` add their steps to the plan.
//! 8. `projection` computes the list, applies `distinct`, and sorts. `query` then applies LIMIT.
//!
//! Every expression on the way goes through `expr`, in a `scope`. From there, names go to `lookup`,
//! operators to `comparison` and `subquery`, and functions to `call`, which hands some on to
//! `aggregate`, `lambda`, `clock` and `routine`. The `environment` has all that is not in a row.
//!
//! `stream` cuts the plan where a stream needs state, and `carried` passes on the columns
//! that a rule reads. `merge` and `generated` serve the statements that write. `effects` is what
//! the caller learns besides the plan. `columns` and `substitution` have what several steps share.
//!
//! Throughout, `Expr` is an expression as the user wrote it, and `PlanExpr` is DataFusion's.
//! A column's id comes from a counter and the optimizer sorts by it, so the order in which columns
//! are made shapes the plan.

mod aggregate;
mod call;
mod carried;
mod clock;
mod columns;
mod comparison;
mod distinct;
mod effects;
mod environment;
mod expr;
mod from;
mod generated;
mod generator;
mod grouping;
mod join;
mod lambda;
mod lookup;
mod merge;
mod merge_keys;
mod naming;
mod order;
mod pivot;
mod projection;
mod query;
mod recursion;
mod routine;
mod scope;
mod select;
mod select_list;
mod set_operation;

mod star;
mod stream;
mod subquery;
mod substitution;
mod table_function;
mod time_window;
mod values;
mod window;

pub use carried::FILE_COLUMN;
pub use effects::{Clock, Code, Effects, Mark};
pub use environment::{Environment, Routines, Variable, Variables};
use from::WithQuery;
pub use generated::WrittenColumn;
pub use generator::is_generator;
pub use merge::{ChangedRows, MergeQueries, RowChange};
pub use merge_keys::MergeKey;
use routine::Frame;
pub use routine::{MAX_CALL_DEPTH, Routine};
use scope::Scope;
pub use stream::{
    Arrivals, Deadline, Firsts, Groups, JoinSide, Operator, OutputMode, Sessions, Slot, Stateful,
    StreamJoin, Totals, Watermark,
};

use crate::diagnostic::{At, Diagnostics, Error, Result};
use crate::dialect::Dialect;

use crate::relation::{Column, Relation};
use crate::syntax::ast::Expr;
use crate::value::Value;

/// Makes plans of one statement's queries, and typed values of its expressions.
pub struct Resolver<'a> {
    /// The rows of each input that the parser has listed for the statement.
    inputs: &'a [Relation],
    environment: Environment<'a>,
    /// The call of a function in SQL, if its body is being resolved.
    frame: Frame,
    effects: &'a mut Effects,
    pub dialect: Dialect,
    /// The names that each SELECT passes on in hidden columns, for a rule to read.
    carried: Vec<Vec<String>>,
    /// Whether the statement calls `input_file_name`, which sees through the queries that it reads.
    pub seeks_file: bool,
    /// Whether each SELECT passes on the path of its rows' file, for that function.
    carries_file: bool,
    /// The WITH queries that can be named here, innermost last.
    with_queries: Vec<WithQuery>,
    /// The scopes around a subquery, innermost last.
    outer_scopes: Vec<Scope>,
    /// How many steps the inputs, and the further uses of WITH queries, have added to the plan so far.
    plan_steps: usize,
    /// An error for each unknown name. The name stands as NULL, so that the next is found too.
    unknown_names: Vec<Error>,
    warnings: Vec<Error>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        inputs: &'a [Relation],
        environment: Environment<'a>,
        effects: &'a mut Effects,
        dialect: Dialect,
    ) -> Self {
        Self {
            inputs,
            environment,
            frame: Frame::default(),
            effects,
            dialect: dialect.at(environment.now),
            carried: Vec::new(),
            seeks_file: false,
            carries_file: false,
            with_queries: Vec::new(),
            outer_scopes: Vec::new(),
            plan_steps: 0,
            unknown_names: Vec::new(),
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
        let Some(last) = self.unknown_names.pop() else {
            return result;
        };
        for error in self.unknown_names {
            diagnostics.push(error);
        }
        Err(last)
    }

    /// Resolves an expression over one row of `columns`. `clause` names its place in errors.
    pub fn scalar(
        &mut self,
        expr: &Expr,
        columns: &[Column],
        clause: &'static str,
    ) -> Result<Value> {
        self.expr(expr, &mut Scope::new(columns, clause))
    }

    /// Resolves an expression as [`Self::scalar`] does, and checks that it is a boolean.
    pub fn condition(
        &mut self,
        expr: &Expr,
        columns: &[Column],
        clause: &'static str,
    ) -> Result<Value> {
        self.boolean(expr, &mut Scope::new(columns, clause))
    }

    /// Computes an expression that reads no column, as text.
    pub fn constant_text(&mut self, expr: &Expr) -> Result<String> {
        let value = self.scalar(expr, &[], "a constant")?;
        value.constant_text(self.dialect).at(&expr.span)
    }

    /// Computes an expression that reads no column, as an integer.
    pub(crate) fn constant_integer(&mut self, expr: &Expr) -> Result<i64> {
        let value = self.scalar(expr, &[], "a constant")?;
        value.constant_integer().at(&expr.span)
    }
}
