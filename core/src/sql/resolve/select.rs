//! One SELECT. Its steps run in this order: WHERE, GROUP BY, HAVING, generators, windows, QUALIFY,
//! the list itself, DISTINCT, ORDER BY.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::Expr as Plain;
use itertools::Itertools;

use super::Resolver;
use super::generator::Generator;
use super::scope::Scope;
use crate::error::{Error, Kind};
use crate::error::{Result, bail};
use crate::name::same;
use crate::span::Span;
use crate::sql::ast::{Expr, ExprKind, GroupBy, Select, SelectItem, SortKey};
use crate::sql::relation::{Column, Delivery, Relation};
use crate::sql::row_order::keep_order;
use crate::sql::value::Value;
use crate::sql::{lexer, types};

/// The expressions that are computed after grouping.
#[derive(Default)]
pub struct Outputs {
    pub items: Vec<(String, Value)>,
    pub generators: Vec<Generator>,
    pub having: Option<Value>,
    pub qualify: Option<Value>,
    pub sort_keys: Vec<(Value, SortKey)>,
}

impl Outputs {
    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Plain> {
        let items = self.items.iter_mut().map(|(_, value)| value);
        let arrays = self.generators.iter_mut().map(|generator| &mut generator.array);
        items
            .chain(arrays)
            .chain(&mut self.having)
            .chain(&mut self.qualify)
            .chain(self.sort_keys.iter_mut().map(|(value, _)| value))
            .map(|value| &mut value.expr)
    }
}

impl Resolver<'_> {
    pub(super) fn select(&mut self, mut rows: Relation, select: &Select, order_by: &[SortKey]) -> Result<Relation> {
        if let Some(condition) = &select.filter {
            let condition = self.filter_condition(condition, &mut Scope::new(&rows.columns, "WHERE"))?;
            rows = rows.filter(condition)?;
        }
        if !select.distinct_on.is_empty() {
            rows = self.distinct_on(rows, &select.distinct_on)?;
        }
        rows = self.add_time_window(rows, select)?;

        let mut scope = Scope::new(&rows.columns, "SELECT");
        (scope.allows_aggregates, scope.allows_windows, scope.named_windows) = (true, true, select.windows.clone());
        if let Some(GroupBy::Sets(sets)) = &select.group_by {
            scope.grouping_keys = sets.iter().flatten().unique_by(|key| lexer::normalize(&key.span)).cloned().collect();
        }
        let mut outputs = Outputs::default();
        select.items.iter().try_for_each(|item| self.select_item(item, &mut outputs, &mut scope))?;
        let grouping = self.grouping(select.group_by.as_ref(), &outputs.items, &mut scope)?;
        self.later_clauses(select, order_by, &grouping.keys, &mut outputs, &mut scope)?;

        if select.group_by.is_some() || select.having.is_some() || !scope.aggregates.is_empty() {
            rows = self.aggregate(rows, grouping, &mut outputs, &mut scope)?;
        }
        if let Some(having) = outputs.having.take() {
            rows = rows.filter(having.expr)?;
        }
        if rows.delivery == Delivery::Append && !(scope.windows.is_empty() && order_by.is_empty()) {
            let what = if order_by.is_empty() { "a window function" } else { "ORDER BY" };
            bail!(Invalid, "{what} needs all rows, and a stream has only the new ones; use a materialized view");
        }
        let reads_window = |it: &Generator| {
            it.array
                .expr
                .column_refs()
                .iter()
                .any(|read| scope.windows.iter().any(|(window, _)| window.id == read.name))
        };
        let (late, early): (Vec<_>, Vec<_>) =
            std::mem::take(&mut outputs.generators).into_iter().partition(reads_window);
        rows = early.into_iter().try_fold(rows, |rows, generator| generator.apply(rows))?;
        rows = keep_order(rows, scope.windows.iter_mut().map(|(_, call)| call))?;
        rows = scope.windows.into_iter().try_fold(rows, |rows, (column, function)| rows.window(column, function))?;
        if let Some(qualify) = outputs.qualify.take() {
            rows = rows.filter(qualify.expr)?;
        }
        rows = late.into_iter().try_fold(rows, |rows, generator| generator.apply(rows))?;
        self.project(rows, outputs, select.distinct)
    }

    fn select_item(&mut self, item: &SelectItem, outputs: &mut Outputs, scope: &mut Scope) -> Result<()> {
        self.warnings.extend(forgotten_comma(item, scope));
        let mut named = match self.generator(&item.value, scope)? {
            Some(generator) => {
                let named = generator.columns.iter().map(|column| (column.name.clone(), column.value())).collect();
                outputs.generators.push(generator);
                named
            }
            None if item.names.is_empty() => self.expand(&item.value, scope)?,
            None => vec![(String::new(), self.expr(&item.value, scope)?)],
        };
        if let Some(first) = item.names.first() {
            if named.len() != item.names.len() {
                bail!(Invalid at first.span, "there must be one alias for each column, and this has {}", named.len());
            }
            named.iter_mut().zip(&item.names).for_each(|((name, _), alias)| name.clone_from(&alias.name));
            scope.aliases.extend(named.clone());
        }
        outputs.items.extend(named);
        Ok(())
    }

    fn later_clauses(
        &mut self,
        select: &Select,
        order_by: &[SortKey],
        keys: &[Value],
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<()> {
        scope.clause = "QUALIFY";
        outputs.qualify = select.qualify.as_ref().map(|condition| self.boolean(condition, scope)).transpose()?;

        // In HAVING, a grouping column comes before an alias, and an alias before any other column.
        let grouped = scope
            .columns
            .iter()
            .filter(|column| keys.contains(&column.value()))
            .map(|it| it.name.to_lowercase())
            .collect_vec();
        scope.aliases.retain(|(alias, _)| !grouped.contains(&alias.to_lowercase()));
        (scope.clause, scope.aliases_first, scope.allows_windows) = ("HAVING", true, false);
        outputs.having = select.having.as_ref().map(|condition| self.boolean(condition, scope)).transpose()?;

        (scope.clause, scope.aliases, scope.allows_windows) = ("ORDER BY", outputs.items.clone(), true);
        for key in order_by {
            let values = match by_position(&key.value, &outputs.items)? {
                Some(value) => vec![value],
                None if matches!(*key.value.kind, ExprKind::Star { .. }) => {
                    outputs.items.iter().map(|(_, it)| it.clone()).collect()
                }
                None => vec![self.expr(&key.value, scope)?],
            };
            for value in values {
                outputs.sort_keys.push((orderable(value, &key.value.span)?, key.clone()));
            }
        }
        Ok(())
    }

    fn project(&mut self, rows: Relation, outputs: Outputs, distinct: bool) -> Result<Relation> {
        let output = |(name, value): (String, Value)| {
            let delay = rows
                .columns
                .iter()
                .find(|column| column.delay.is_some() && column.expr() == value.expr)
                .and_then(|it| it.delay);
            (Column { delay, ..Column::new(name, value.ty.clone()) }, value)
        };
        let mut listed = outputs.items.into_iter().map(output).collect_vec();
        let shown = listed.iter().map(|(column, _)| column.clone()).collect_vec();
        let mut sort = Vec::new();
        for (value, key) in outputs.sort_keys {
            let mut expr = substitute(value.expr.clone(), &listed)?;
            if expr.column_refs().iter().any(|read| !listed.iter().any(|(column, _)| column.id == read.name)) {
                if distinct {
                    bail!(Invalid at key.value.span, "with DISTINCT, ORDER BY can use only what the SELECT list has");
                }
                listed.push((Column::new("", value.ty.clone()), value));
                expr = listed[listed.len() - 1].0.expr();
            }
            sort.push(expr.sort(key.ascending, key.nulls_first));
        }
        let has_extras = listed.len() > shown.len();
        let rows = rows.project(listed)?;
        let rows = if distinct { self.distinct(rows)? } else { rows }.sort(sort)?;
        if has_extras { rows.keep(&shown) } else { Ok(rows) }
    }
}

/// `SELECT name city` is valid, and gives the names under the heading `city`. It is seldom meant where there is such a column.
fn forgotten_comma(item: &SelectItem, scope: &Scope) -> Option<Error> {
    let (ExprKind::Name(parts), [alias]) = (&*item.value.kind, &item.names[..]) else { return None };
    let own = parts.last()?;
    let is_bare = lexer::tokens(item.value.span.to(&alias.span).text()).count() == 2 * parts.len();
    let is_another_column = !same(own, &alias.name) && scope.columns.iter().any(|it| same(&it.name, &alias.name));
    if !is_bare || !is_another_column {
        return None;
    }
    let warning = Kind::Syntax.warning(format!("a comma may be missing: this gives `{own}` the name `{}`", alias.name));
    Some(warning.at(&alias.span).help(format!("add a comma after `{own}`, or write AS if the name is meant")))
}

/// `ORDER BY 2` and `GROUP BY 2` mean the second item of the list.
pub fn by_position(expr: &Expr, items: &[(String, Value)]) -> Result<Option<Value>> {
    let ExprKind::Literal(datafusion::scalar::ScalarValue::Int32(Some(position))) = *expr.kind else { return Ok(None) };
    match usize::try_from(position).ok().and_then(|position| items.get(position.checked_sub(1)?)) {
        Some((_, value)) => Ok(Some(value.clone())),
        None => bail!(Invalid at expr.span, "there is no column {position}: the SELECT list has {}", items.len()),
    }
}

pub fn orderable(value: Value, place: &Span) -> Result<Value> {
    if !types::is_orderable(&value.ty) {
        bail!(Type at place, "values of type {} cannot be compared", types::name(&value.ty));
    }
    Ok(value)
}

/// Reads from its column each part of `expr` that an earlier step has computed.
pub fn substitute(expr: Plain, computed: &[(Column, Value)]) -> Result<Plain> {
    let replace = |part: Plain| match computed.iter().find(|(_, value)| value.expr == part) {
        Some((column, _)) if !matches!(part, Plain::Literal(..)) => Ok(Transformed::yes(column.expr())),
        _ => Ok(Transformed::no(part)),
    };
    Ok(expr.transform_down(replace)?.data)
}
