//! One SELECT. Its steps run in this order: WHERE, GROUP BY, HAVING, generators, windows, QUALIFY,
//! the list itself, DISTINCT, ORDER BY.
//!
//! All clauses after WHERE are resolved before any of their steps is planned, because each may hold
//! an aggregate or a window function that an earlier step must compute.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Expr as PlanExpr;
use itertools::Itertools;

use super::Code;
use super::Resolver;
use super::columns::NamedValue;
use super::generator::Generator;
use super::scope::{Clause, DeferredCall, Scope};
use super::window::apply_windows;
use crate::diagnostic::{Kind, Result, bail};
use crate::functions::{self, Args};
use crate::plan::correlation;
use crate::relation::{Delivery, Relation};
use crate::syntax::ast::{AstNode, Expr, ExprKind, GroupBy, Select, SortKey};
use crate::syntax::lexer;
use crate::value::Value;

/// The expressions that are computed after grouping.
#[derive(Default)]
pub(super) struct Outputs {
    /// The SELECT list, with each `*` written out.
    pub items: Vec<NamedValue>,
    /// The hidden columns after the items, for a rule to read.
    pub carried: Vec<NamedValue>,
    pub generators: Vec<Generator>,
    pub having: Option<Value>,
    pub qualify: Option<Value>,
    /// Each value that ORDER BY sorts by, with the key that gives its direction.
    pub sort_keys: Vec<(Value, SortKey)>,
}

impl Outputs {
    pub(super) fn item_values(&self) -> impl Iterator<Item = &Value> {
        self.items.iter().map(|(_, value)| value)
    }

    /// Every expression, for grouping to point at its keys.
    pub(super) fn exprs_mut(&mut self) -> impl Iterator<Item = &mut PlanExpr> {
        let listed = self.items.iter_mut().chain(&mut self.carried);
        let generators = self.generators.iter_mut();
        listed
            .map(|(_, value)| value)
            .chain(generators.map(|generator| &mut generator.array))
            .chain(&mut self.having)
            .chain(&mut self.qualify)
            .chain(self.sort_keys.iter_mut().map(|(value, _)| value))
            .map(|value| &mut value.expr)
    }
}

impl Resolver<'_> {
    /// Resolves a SELECT over `rows`, which are those of its FROM clause.
    pub(super) fn select(
        &mut self,
        rows: Relation,
        select: &Select,
        order_by: &[SortKey],
    ) -> Result<Relation> {
        let rows = self.filter_input(rows, select)?;
        let mut rows = self.add_time_window(rows, select)?;

        let mut scope = select_scope(&rows, select);
        let mut outputs = Outputs::default();
        for item in &select.items {
            self.select_item(item, &mut outputs, &mut scope)?;
        }
        let grouping = self.group_by(select, &outputs, &mut scope)?;
        if let Some(condition) = &select.qualify {
            outputs.qualify = Some(self.qualify(condition, &mut scope)?);
        }
        if let Some(condition) = &select.having {
            let having = self.having(condition, &grouping.keys, &outputs.items, &mut scope)?;
            outputs.having = Some(having);
        }
        self.order_by(select, order_by, &grouping.keys, &mut outputs, &mut scope)?;

        let is_grouped =
            select.group_by.is_some() || select.having.is_some() || !scope.aggregates.is_empty();
        if !select.distinct {
            let keys = is_grouped.then_some(&grouping.keys[..]);
            outputs.carried = self.carried_values(&scope.columns, keys);
        }
        if is_grouped {
            check_generators_of_groups(&outputs)?;
            rows = self.aggregate(rows, grouping, &mut outputs, &mut scope)?;
        }
        if let Some((having, written)) = outputs.having.take().zip(select.having.as_ref()) {
            rows = self.marked(rows.filter(having.expr)?, Code::Condition, &written.span);
        }
        if rows.delivery == Delivery::Append {
            refuse_sorting(order_by, &scope.windows)?;
        }
        let rows = apply_generators_and_windows(rows, &mut outputs, scope.windows, is_grouped)?;
        if let Some(condition) = &select.qualify {
            self.effects.mark(&rows, Code::Condition, &condition.span);
        }
        self.project(rows, outputs, select.distinct)
    }

    /// Applies WHERE and DISTINCT ON, which see the input's rows as they are.
    fn filter_input(&mut self, mut rows: Relation, select: &Select) -> Result<Relation> {
        if rows.delivery == Delivery::Append {
            refuse_row_ids(select)?;
        }
        if let Some(condition) = &select.filter {
            let mut scope = Scope::new(&rows.columns, "WHERE");
            rows = rows.filter(self.filter_condition(condition, &mut scope)?)?;
            self.effects.mark(&rows, Code::Condition, &condition.span);
        }
        if let Some(key) = select.distinct_on.first() {
            rows = self.distinct_on(rows, &select.distinct_on, select.is_within_watermark)?;
            self.effects.mark(&rows, Code::Distinct, &key.span);
        }
        Ok(rows)
    }

    fn qualify(&mut self, condition: &Expr, scope: &mut Scope) -> Result<Value> {
        scope.clause = Clause::QUALIFY;
        let value = self.boolean(condition, scope)?;
        if scope.windows.is_empty() {
            let error = Kind::Invalid
                .error("QUALIFY needs a window function, in itself or in the SELECT list");
            return Err(error.at(&condition.span).help("use WHERE"));
        }
        Ok(value)
    }

    fn having(
        &mut self,
        condition: &Expr,
        group_keys: &[Value],
        items: &[NamedValue],
        scope: &mut Scope,
    ) -> Result<Value> {
        // A grouping column comes before an alias, and an alias before any other column.
        let key_names = scope
            .columns
            .iter()
            .filter(|column| group_keys.contains(&column.value()))
            .map(|column| column.name.to_lowercase())
            .collect_vec();
        let is_key = |alias: &str| key_names.contains(&alias.to_lowercase());
        scope.aliases = items.to_vec();
        scope.aliases.retain(|(alias, _)| !is_key(alias));
        scope.clause = Clause::HAVING;

        // Unlike WHERE, it takes whatever can be cast to a boolean.
        let value = self.expr(condition, scope)?;
        let mut args = Args::new("HAVING", [value], self.dialect);
        args.spans = vec![condition.span.clone()];
        functions::cast(args, DataType::Boolean)
    }
}

/// The scope of the SELECT list, which the later clauses go on to use.
fn select_scope(rows: &Relation, select: &Select) -> Scope {
    let mut scope = Scope::in_clause(&rows.columns, Clause::SELECT);
    scope.named_windows = select.windows.clone();
    if let Some(GroupBy::Sets { keys, sets }) = &select.group_by {
        let all = keys.iter().chain(sets.iter().flatten());
        let distinct = all.unique_by(|key| lexer::normalize(&key.span));
        scope.grouping_keys = Some(distinct.cloned().collect());
    }
    scope
}

/// Plans the generators, the windows and QUALIFY. A generator comes first, unless it reads a
/// window function or the SELECT aggregates.
fn apply_generators_and_windows(
    mut rows: Relation,
    outputs: &mut Outputs,
    windows: Vec<DeferredCall>,
    is_grouped: bool,
) -> Result<Relation> {
    let mut late_generators = Vec::new();
    for generator in std::mem::take(&mut outputs.generators) {
        if is_grouped || reads_a_window(&generator.array.expr, &windows) {
            late_generators.push(generator);
        } else {
            rows = generator.apply(rows)?;
        }
    }
    rows = apply_windows(rows, windows)?;
    if let Some(qualify) = outputs.qualify.take() {
        rows = rows.filter(qualify.expr)?;
    }
    for generator in late_generators {
        rows = generator.apply(rows)?;
    }
    Ok(rows)
}

fn reads_a_window(expr: &PlanExpr, windows: &[DeferredCall]) -> bool {
    let is_window = |id: &String| windows.iter().any(|window| window.column.id == *id);
    expr.column_refs().iter().any(|read| is_window(&read.name))
}

/// Checks that nothing reads a generator's columns in a SELECT that aggregates, where the generator
/// runs after everything else.
fn check_generators_of_groups(outputs: &Outputs) -> Result<()> {
    let generator = match &outputs.generators[..] {
        [] => return Ok(()),
        [only] => only,
        _ => bail!(
            Invalid,
            "a SELECT that aggregates can have only one function such as `explode`"
        ),
    };
    for column in &generator.columns {
        let reads = |value: &Value| correlation::columns_read_by(&value.expr).contains(&column.id);
        if outputs.item_values().filter(|value| reads(value)).count() > 1 {
            bail!(
                Invalid,
                "in a SELECT that aggregates, a generator's column cannot be used again; \
                 use a subquery"
            );
        }
        if outputs.having.as_ref().is_some_and(reads) {
            bail!(
                Unsupported,
                "a generator's column in HAVING is not supported; filter it in an outer query"
            );
        }
    }
    Ok(())
}

/// Refuses ORDER BY and window functions over a stream.
fn refuse_sorting(order_by: &[SortKey], windows: &[DeferredCall]) -> Result<()> {
    let what = if !order_by.is_empty() {
        "ORDER BY"
    } else if !windows.is_empty() {
        "a window function"
    } else {
        return Ok(());
    };
    bail!(
        Invalid,
        "{what} needs all rows, and a stream has only the new ones; use a materialized view"
    )
}

/// Refuses `monotonically_increasing_id` over a stream, where it would start at 0 in each update.
fn refuse_row_ids(select: &Select) -> Result<()> {
    let is_own = |node: &AstNode| !matches!(node, AstNode::Table(_) | AstNode::Query(_));
    for node in AstNode::Select(select).all_where(is_own) {
        if let AstNode::Expr(expr) = node
            && let ExprKind::Call(call) = &*expr.kind
            && call.function.name == "monotonically_increasing_id"
        {
            let message =
                "`monotonically_increasing_id` needs all rows, and a stream has only the new ones";
            let error = Kind::Invalid.error(message).at(&expr.span);
            return Err(error.help("declare an identity column, or use `uuid()`"));
        }
    }
    Ok(())
}
