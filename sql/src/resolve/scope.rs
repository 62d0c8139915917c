//! What an expression can name and hold where it stands, and what it leaves for later steps.

use std::collections::HashMap;

use datafusion::logical_expr::Expr as PlanExpr;
use itertools::Itertools;

use super::columns::NamedValue;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::name::same;
use crate::relation::Column;
use crate::syntax::ast::{Expr, Ident, Window};
use crate::value::{Value, is_repeatable};

/// The size up to which an alias can be used again in the SELECT list. It is written out wherever
/// it is used, and may itself use others.
const MAX_ALIAS_SIZE: usize = 1000;

/// Where an expression stands, and what is allowed there.
#[derive(Clone, Copy, Default)]
pub(super) struct Clause {
    /// The clause as errors name it.
    pub name: &'static str,
    pub allows_aggregates: bool,
    pub allows_windows: bool,
    /// Whether an alias hides a column of the same name, unless the alias is ambiguous.
    pub aliases_first: bool,
}

impl Clause {
    pub(super) const SELECT: Self = Self {
        allows_aggregates: true,
        allows_windows: true,
        ..Self::plain("SELECT")
    };
    pub(super) const QUALIFY: Self = Self {
        allows_aggregates: true,
        allows_windows: true,
        ..Self::plain("QUALIFY")
    };
    pub(super) const HAVING: Self = Self {
        allows_aggregates: true,
        aliases_first: true,
        ..Self::plain("HAVING")
    };
    pub(super) const ORDER_BY: Self = Self {
        allows_aggregates: true,
        allows_windows: true,
        aliases_first: true,
        ..Self::plain("ORDER BY")
    };
    pub(super) const PIVOT: Self = Self {
        allows_aggregates: true,
        ..Self::plain("PIVOT")
    };

    /// A clause whose expressions see one row at a time.
    pub(super) const fn plain(name: &'static str) -> Self {
        Self {
            name,
            allows_aggregates: false,
            allows_windows: false,
            aliases_first: false,
        }
    }
}

/// A call of an aggregate or a window function, which needs a step of its own in the plan.
#[derive(Clone)]
pub(super) struct DeferredCall {
    /// The new column that stands for the call until then.
    pub column: Column,
    pub expr: PlanExpr,
}

/// The names that an expression can use, and the calls that were found in it.
#[derive(Default)]
pub(super) struct Scope {
    pub columns: Vec<Column>,
    pub clause: Clause,
    /// The parameters of the lambdas around the expression, innermost last.
    pub parameters: Vec<NamedValue>,
    /// The columns that those parameters are computed from.
    pub lambda_inputs: Vec<Value>,
    /// The earlier items of the SELECT list.
    pub aliases: Vec<NamedValue>,
    /// The keys of ROLLUP, CUBE or GROUPING SETS, for `grouping_id`.
    pub grouping_keys: Option<Vec<Expr>>,
    /// The windows of the WINDOW clause.
    pub named_windows: Vec<(Ident, Window)>,
    pub aggregates: Vec<DeferredCall>,
    pub windows: Vec<DeferredCall>,
    /// The place where each column was named outside an aggregate, by id.
    pub mentions: HashMap<String, Span>,
}

impl Scope {
    /// The scope of a plain clause, which sees one row of `columns`.
    pub(super) fn new(columns: &[Column], clause: &'static str) -> Self {
        Self::in_clause(columns, Clause::plain(clause))
    }

    pub(super) fn in_clause(columns: &[Column], clause: Clause) -> Self {
        Self {
            columns: columns.to_vec(),
            clause,
            ..Self::default()
        }
    }

    /// The columns of the row, and then those that stand for aggregates and window functions.
    pub(super) fn readable_columns(&self) -> impl Iterator<Item = &Column> {
        let calls = self.aggregates.iter().chain(&self.windows);
        self.columns.iter().chain(calls.map(|call| &call.column))
    }

    pub(super) fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| same(&column.name, name))
    }

    pub(super) fn has_alias(&self, name: &str) -> bool {
        self.aliases.iter().any(|(alias, _)| same(alias, name))
    }

    /// The window itself, or the one of the WINDOW clause that it names.
    pub(super) fn window<'a>(&'a self, window: &'a Window) -> Result<&'a Window> {
        let Some(name) = &window.name else {
            return Ok(window);
        };
        let mut wanted = &name.name;
        for (known, definition) in self.named_windows.iter().rev() {
            if !same(&known.name, wanted) {
                continue;
            }
            // A window may stand for an earlier one.
            match &definition.name {
                Some(earlier) => wanted = &earlier.name,
                None => return Ok(definition),
            }
        }
        bail!(NotFound at name.span, "there is no window `{wanted}`")
    }

    /// The value of the earlier item of the SELECT list that has this name.
    pub(super) fn alias(&self, name: &str, place: &Span) -> Result<Option<Value>> {
        let named = self.aliases.iter().filter(|(alias, _)| same(alias, name));
        let values = named.map(|(_, value)| value);
        let mut found = values.dedup_by(|a, b| a == b && matches!(a.expr, PlanExpr::Column(_)));
        let Some(value) = found.next() else {
            return Ok(None);
        };
        if found.next().is_some() {
            bail!(
                Duplicate at place,
                "`{name}` is ambiguous: the SELECT list has several columns of that name"
            );
        }
        if self.clause.name == "SELECT" && !is_repeatable(&value.expr, MAX_ALIAS_SIZE) {
            bail!(
                Unsupported at place,
                "using `{name}` again here is not supported: it is very long, or calls Python; \
                 compute it in a subquery"
            );
        }
        Ok(Some(value.clone()))
    }
}
