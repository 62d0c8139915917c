//! The items of a SELECT list, and the names that they get.

use datafusion::scalar::ScalarValue;

use super::columns::{NamedValue, as_column};
use super::scope::Scope;
use super::select::Outputs;
use super::{Resolver, naming};
use crate::diagnostic::{Error, Kind, Result, bail};
use crate::name::same;
use crate::syntax::ast::{Expr, ExprKind, Ident, SelectItem};
use crate::syntax::lexer;
use crate::value::Value;

impl Resolver<'_> {
    /// Adds an item's columns to `outputs`, and its aliases to `scope` for later items to use.
    pub(super) fn select_item(
        &mut self,
        item: &SelectItem,
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<()> {
        self.warnings.extend(forgotten_comma(item, scope));
        let has_alias = !item.names.is_empty();
        let mut named = if let Some(generator) = self.generator(&item.value, scope)? {
            let named = generator.named_values();
            outputs.generators.push(generator);
            named
        } else if has_alias {
            vec![(String::new(), self.expr(&item.value, scope)?)]
        } else {
            self.expand(&item.value, scope)?
        };
        if has_alias {
            rename(&mut named, &item.names)?;
        }
        // A field is known by its own name, as if that were its alias.
        if has_alias || is_struct_field(&item.value, &named, scope) {
            scope.aliases.extend(named.clone());
        }
        outputs.items.extend(named);
        Ok(())
    }

    /// The named values that an item stands for: several for `*`, else one.
    pub(super) fn expand(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Vec<NamedValue>> {
        match &*expr.kind {
            ExprKind::Star { qualifier, except } => self.star(qualifier, except, &expr.span, scope),
            ExprKind::Named(value, name) => Ok(vec![(name.name.clone(), self.expr(value, scope)?)]),
            _ => {
                let value = self.expr(expr, scope)?;
                let name = naming::column_name(expr, scope, self.dialect);
                Ok(vec![(name, value)])
            }
        }
    }
}

/// The item that a number names, as in `ORDER BY 2` and `GROUP BY 2`. None for other expressions.
pub(super) fn item_by_position(expr: &Expr, items: &[NamedValue]) -> Result<Option<Value>> {
    let ExprKind::Literal(ScalarValue::Int32(Some(position))) = *expr.kind else {
        return Ok(None);
    };
    if let Ok(number @ 1..) = usize::try_from(position)
        && let Some((_, value)) = items.get(number - 1)
    {
        return Ok(Some(value.clone()));
    }
    let width = items.len();
    bail!(Invalid at expr.span, "there is no column {position}: the SELECT list has {width}")
}

fn rename(named: &mut [NamedValue], aliases: &[Ident]) -> Result<()> {
    let width = named.len();
    if width != aliases.len() {
        bail!(
            Invalid at aliases[0].span,
            "there must be one alias for each column, and this has {width}"
        );
    }
    for ((name, _), alias) in named.iter_mut().zip(aliases) {
        name.clone_from(&alias.name);
    }
    Ok(())
}

/// Whether `expr` is a name with periods whose resolved value is no whole column.
fn is_struct_field(expr: &Expr, resolved: &[NamedValue], scope: &Scope) -> bool {
    match (&*expr.kind, resolved) {
        (ExprKind::Name(parts), [(_, value)]) => {
            parts.len() > 1 && as_column(value, &scope.columns).is_none()
        }
        _ => false,
    }
}

/// The warning for `SELECT name city`. That is valid, and gives the names under the heading `city`,
/// but it is seldom meant where there is such a column.
fn forgotten_comma(item: &SelectItem, scope: &Scope) -> Option<Error> {
    let ExprKind::Name(parts) = &*item.value.kind else {
        return None;
    };
    let [alias] = &item.names[..] else {
        return None;
    };
    let own = parts.last()?;
    let other = &alias.name;
    // Without AS, each part is followed by one token: a period, or the alias.
    let written = item.value.span.to(&alias.span);
    let lacks_as = lexer::tokens(written.text()).count() == 2 * parts.len();
    let is_another_column = !same(own, other) && scope.has_column(other);
    if !lacks_as || !is_another_column {
        return None;
    }
    let message = format!("a comma may be missing: this gives `{own}` the name `{other}`");
    let help = format!("add a comma after `{own}`, or write AS if the name is meant");
    Some(Kind::Syntax.warning(message).at(&alias.span).help(help))
}
