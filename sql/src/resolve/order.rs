//! The keys of ORDER BY, and those of them that Spark cannot compute.

use datafusion::logical_expr::{Expr as PlanExpr, SortExpr};
use itertools::Itertools;

use super::Resolver;
use super::call::is_aggregate;
use super::columns::reads_only;
use super::expr::subexpressions;
use super::scope::{Clause, Scope};
use super::select::Outputs;
use super::select_list::item_by_position;
use super::substitution::substitute;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Kind, Result, bail};
use crate::name::same;
use crate::plan::correlation;
use crate::relation::Column;
use crate::syntax::ast::{Expr, ExprKind, Select, SortKey};
use crate::types;
use crate::value::Value;

const ORDER_BY_AN_ALIAS: &str = "put it in the SELECT list with an alias, and order by the alias";

impl Resolver<'_> {
    /// Adds the sort keys to `outputs`.
    pub(super) fn order_by(
        &mut self,
        select: &Select,
        order_by: &[SortKey],
        group_keys: &[Value],
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<()> {
        let is_grouped = select.group_by.is_some() || !scope.aggregates.is_empty();
        let groups_hidden_by = if is_grouped {
            what_hides_the_groups(outputs, scope)?
        } else {
            None
        };
        // `needs_the_groups` must see only the columns that ORDER BY names.
        let earlier_mentions = std::mem::take(&mut scope.mentions);
        scope.clause = Clause::ORDER_BY;
        scope.aliases = outputs.items.clone();
        for key in order_by {
            let values = if let Some(item) = item_by_position(&key.value, &outputs.items)? {
                vec![item]
            } else if order_by.len() == 1 && means_all(&key.value, scope) {
                outputs.item_values().cloned().collect()
            } else {
                vec![self.expr(&key.value, scope)?]
            };
            if !is_grouped {
                check_subqueries(&key.value, &values, outputs)?;
            }
            for value in values {
                check_orderable(&value, &key.value.span)?;
                outputs.sort_keys.push((value, key.clone()));
            }
        }
        if let Some(cause) = groups_hidden_by
            && let Some(place) = order_by
                .iter()
                .find_map(|key| needs_the_groups(key, group_keys, scope))
        {
            let message = format!("Spark cannot compute this for ORDER BY after {cause}");
            let error = Kind::Invalid.error(message);
            return Err(error.at(&place).help(ORDER_BY_AN_ALIAS));
        }
        scope.mentions.extend(earlier_mentions);
        Ok(())
    }
}

/// Checks that rows can be sorted or grouped by a value.
pub(super) fn check_orderable(value: &Value, place: &Span) -> Result<()> {
    if !types::is_orderable(&value.ty) {
        bail!(Type at place, "values of type {} cannot be compared", types::name(&value.ty));
    }
    Ok(())
}

/// A sort key with the least value first, and NULL before that.
pub(super) fn ascending(expr: PlanExpr) -> SortExpr {
    SortExpr {
        expr,
        asc: true,
        nulls_first: true,
    }
}

fn means_all(key: &Expr, scope: &Scope) -> bool {
    same(key.span.text(), "all") && !scope.has_column("all") && !scope.has_alias("all")
}

/// Checks the subqueries of a key that the SELECT list lacks. Spark's sort step can hold a subquery
/// only if that stands for one value, and the same for all rows.
fn check_subqueries(key: &Expr, values: &[Value], outputs: &Outputs) -> Result<()> {
    let is_listed = |value: &Value| outputs.item_values().contains(value);
    let is_correlated = |value: &Value| correlation::has_correlated_subquery(&value.expr);
    for part in subexpressions(key) {
        let is_refused = match *part.kind {
            ExprKind::Exists(_) | ExprKind::InQuery(..) => true,
            ExprKind::Subquery(_) => values.iter().any(is_correlated),
            _ => false,
        };
        if is_refused && !values.iter().all(is_listed) {
            let error = Kind::Invalid.error("Spark cannot compute this subquery in ORDER BY");
            return Err(error.at(&part.span).help(ORDER_BY_AN_ALIAS));
        }
    }
    Ok(())
}

/// The step that comes between grouping and sorting, as an error names it. Spark adds what ORDER BY
/// needs to the grouping step, but only if there is no such step.
fn what_hides_the_groups(outputs: &Outputs, scope: &Scope) -> Result<Option<&'static str>> {
    if !scope.windows.is_empty() {
        return Ok(Some("a window function"));
    }
    let Some(having) = &outputs.having else {
        return Ok(None);
    };
    let mut listed = Vec::new();
    for (name, value) in &outputs.items {
        listed.push((Column::new(name, value.ty.clone()), value.clone()));
    }
    let condition = substitute(having.expr.clone(), &listed)?;
    if reads_only(&condition, listed.iter().map(|(column, _)| column)) {
        return Ok(None);
    }
    Ok(Some("a HAVING that uses something outside the SELECT list"))
}

/// The place of an aggregate in a sort key, or of a column that is not itself a key of GROUP BY.
fn needs_the_groups(key: &SortKey, group_keys: &[Value], scope: &Scope) -> Option<Span> {
    for part in subexpressions(&key.value) {
        if let ExprKind::Call(call) = &*part.kind
            && call.over.is_none()
            && is_aggregate(&call.function.name)
        {
            return Some(part.span.clone());
        }
    }
    let columns = scope.columns.iter();
    let mut ungrouped = columns.filter(|column| !group_keys.contains(&column.value()));
    ungrouped.find_map(|column| scope.mentions.get(&column.id).cloned())
}
