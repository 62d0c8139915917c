//! ORDER BY.

use itertools::Itertools;

use super::Resolver;
use super::scope::Scope;
use super::select::{Outputs, by_position, orderable, substitute};
use crate::diagnostic::span::Span;
use crate::diagnostic::{Kind, Result};
use crate::functions::{self, Body};
use crate::name::same;
use crate::plan::correlation;
use crate::relation::Column;
use crate::syntax::ast::{Expr, ExprKind, Node, Select, SortKey};
use crate::value::Value;

const BY_ALIAS: &str = "put it in the SELECT list with an alias, and order by the alias";

impl Resolver<'_> {
    /// `keys` are those of GROUP BY.
    pub(super) fn order_by(
        &mut self,
        select: &Select,
        order_by: &[SortKey],
        keys: &[Value],
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<()> {
        let is_grouped = select.group_by.is_some() || !scope.aggregates.is_empty();
        let hidden_by = if is_grouped {
            what_hides_the_groups(outputs, scope)?
        } else {
            None
        };
        let earlier_mentions = std::mem::take(&mut scope.mentions);
        scope.clause = "ORDER BY";
        scope.aliases = outputs.items.clone();
        scope.allows_windows = true;
        for key in order_by {
            let values = match by_position(&key.value, &outputs.items)? {
                Some(value) => vec![value],
                None if order_by.len() == 1 && means_all(&key.value, scope) => outputs
                    .items
                    .iter()
                    .map(|(_, value)| value.clone())
                    .collect(),
                None => vec![self.expr(&key.value, scope)?],
            };
            if !is_grouped {
                check_subqueries(&key.value, &values, outputs)?;
            }
            for value in values {
                outputs
                    .sort_keys
                    .push((orderable(value, &key.value.span)?, key.clone()));
            }
        }
        if let Some(cause) = hidden_by
            && let Some(place) = order_by
                .iter()
                .find_map(|key| needs_the_groups(&key.value, keys, scope))
        {
            let error = Kind::Invalid.error(format!(
                "Spark cannot compute this for ORDER BY after {cause}"
            ));
            return Err(error.at(&place).help(BY_ALIAS));
        }
        scope.mentions.extend(earlier_mentions);
        Ok(())
    }
}

/// Spark's sort step can hold a subquery only if that stands for one value, and the same for all rows.
fn check_subqueries(key: &Expr, values: &[Value], outputs: &Outputs) -> Result<()> {
    let is_listed = |value: &Value| outputs.items.iter().any(|(_, item)| item == value);
    for node in Node::Expr(key).all_where(|node| matches!(node, Node::Expr(_))) {
        let Node::Expr(expr) = node else { continue };
        let is_refused = match *expr.kind {
            ExprKind::Exists(_) | ExprKind::InQuery(..) => true,
            ExprKind::Subquery(_) => values
                .iter()
                .any(|value| correlation::has_correlated_subquery(&value.expr)),
            _ => false,
        };
        if is_refused && !values.iter().all(is_listed) {
            let error = Kind::Invalid.error("Spark cannot compute this subquery in ORDER BY");
            return Err(error.at(&expr.span).help(BY_ALIAS));
        }
    }
    Ok(())
}

/// Spark adds what ORDER BY needs to the grouping step, but only if no other step has come between the two.
fn what_hides_the_groups(outputs: &Outputs, scope: &Scope) -> Result<Option<&'static str>> {
    if !scope.windows.is_empty() {
        return Ok(Some("a window function"));
    }
    let Some(having) = &outputs.having else {
        return Ok(None);
    };
    let listed = outputs
        .items
        .iter()
        .map(|(name, value)| (Column::new(name, value.ty.clone()), value.clone()));
    let listed = listed.collect_vec();
    let condition = substitute(having.expr.clone(), &listed)?;
    let is_listed = |id: &String| listed.iter().any(|(column, _)| column.id == *id);
    let adds_a_column = !condition
        .column_refs()
        .iter()
        .all(|read| is_listed(&read.name));
    Ok(adds_a_column.then_some("a HAVING that uses something outside the SELECT list"))
}

/// The place of an aggregate in a sort key, or of a column that is not itself a key of GROUP BY.
fn needs_the_groups(sort_key: &Expr, keys: &[Value], scope: &Scope) -> Option<Span> {
    for node in Node::Expr(sort_key).all_where(|node| matches!(node, Node::Expr(_))) {
        if let Node::Expr(expr) = node
            && let ExprKind::Call(call) = &*expr.kind
            && call.over.is_none()
            && functions::lookup(&call.function.name)
                .is_some_and(|function| matches!(function.body, Body::Aggregate(_)))
        {
            return Some(expr.span.clone());
        }
    }
    let mut loose = scope
        .columns
        .iter()
        .filter(|column| !keys.contains(&column.value()));
    loose.find_map(|column| scope.mentions.get(&column.id).cloned())
}

/// `ORDER BY ALL`, unless a column has that name.
fn means_all(key: &Expr, scope: &Scope) -> bool {
    let mut names = scope
        .columns
        .iter()
        .map(|column| &column.name)
        .chain(scope.aliases.iter().map(|(alias, _)| alias));
    same(key.span.text(), "all") && !names.any(|name| same(name, "all"))
}
