//! The name that Spark gives a column without an alias, such as `sum(amount)` or `(a + 1)`.
//!
//! It is Spark's own printing of the expression, and is made here from the tree as it was written.
//! `expr` prints operators, names and constants, and `call` prints functions and their windows.

mod call;
mod expr;

use super::lookup::find;
use super::scope::Scope;
use crate::dialect::Dialect;
use crate::syntax::ast::{Expr, ExprKind};

/// What Spark prints for every parameter of a lambda.
const VARIABLE: &str = "namedlambdavariable()";

/// Prints expressions as Spark does in the names of columns.
struct Printer<'a> {
    scope: &'a Scope,
    dialect: Dialect,
    /// The parameters of the lambdas around the expression.
    parameters: Vec<String>,
}

/// The name of the column that `expr` makes in a SELECT list.
pub(super) fn column_name(expr: &Expr, scope: &Scope, dialect: Dialect) -> String {
    let printer = Printer {
        scope,
        dialect,
        parameters: Vec::new(),
    };
    match &*expr.kind {
        ExprKind::Name(parts) if !printer.is_function(parts) => {
            parts.last().cloned().unwrap_or_default()
        }
        ExprKind::JsonPath(_, path) if let Some(key) = last_key(path) => key.to_owned(),
        ExprKind::Cast { value, .. } if keeps_name_when_cast(value, scope) => {
            column_name(value, scope, dialect)
        }
        _ => printer.show(expr),
    }
}

/// The last key of a JSON path, which has its keys in single quotes.
fn last_key(path: &str) -> Option<&str> {
    path.rsplit('\'').nth(1)
}

/// Whether a cast of `expr` is named as `expr` is. That holds for a column, but not for its fields.
fn keeps_name_when_cast(expr: &Expr, scope: &Scope) -> bool {
    match &*expr.kind {
        ExprKind::JsonPath(..) => true,
        ExprKind::Name(parts) => match find(&scope.columns, parts, &expr.span) {
            Ok(Some(found)) => found.fields.is_empty(),
            _ => true,
        },
        _ => false,
    }
}
