//! `*`, `table.*` and `struct.*`, with what EXCEPT leaves out of them.

use datafusion::arrow::datatypes::DataType;

use super::Resolver;
use super::columns::NamedValue;
use super::lookup::{find, is_qualified_by, is_qualifier};
use super::scope::Scope;
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::functions::structs;
use crate::name::same;
use crate::relation::Column;
use crate::syntax::ast::Path;

impl Resolver<'_> {
    /// The named values that a star stands for. There is at least one.
    pub(super) fn star(
        &mut self,
        qualifier: &[String],
        except: &[Path],
        place: &Span,
        scope: &mut Scope,
    ) -> Result<Vec<NamedValue>> {
        let mut named = self.star_columns(qualifier, place, scope);
        if named.is_empty() {
            named = self.star_fields(qualifier, place, scope)?;
        }
        for path in except {
            named = leave_out(named, path, &scope.columns)?;
        }
        if named.is_empty() {
            bail!(Unsupported at place, "EXCEPT leaves no column, which is not supported");
        }
        Ok(named)
    }

    /// The columns of the table that `qualifier` names, in this query or else in the one around it.
    fn star_columns(
        &self,
        qualifier: &[String],
        place: &Span,
        scope: &mut Scope,
    ) -> Vec<NamedValue> {
        let mut named = Vec::new();
        for column in covered_columns(&scope.columns, qualifier) {
            scope.mentions.insert(column.id.clone(), place.clone());
            named.push((column.name.clone(), column.value()));
        }
        if named.is_empty()
            && !qualifier.is_empty()
            && let Some(outer) = self.outer_scopes.last()
        {
            for column in covered_columns(&outer.columns, qualifier) {
                named.push((column.name.clone(), column.outer_value()));
            }
        }
        named
    }

    /// The fields of the struct that `qualifier` must name, given that it names no table.
    fn star_fields(
        &mut self,
        qualifier: &[String],
        place: &Span,
        scope: &mut Scope,
    ) -> Result<Vec<NamedValue>> {
        if qualifier.is_empty() && !self.outer_scopes.is_empty() {
            bail!(
                Unsupported at place,
                "`*` without FROM, which stands for no column, is not supported"
            );
        }
        if qualifier.is_empty() {
            bail!(Invalid at place, "`*` needs a FROM clause");
        }
        let value = self.name(qualifier, place, scope)?;
        if !matches!(value.ty, DataType::Struct(_)) {
            bail!(Type at place, "`{}` is neither a table nor a struct", qualifier.join("."));
        }
        structs::members(&value)
    }
}

/// The columns that a star after `qualifier` covers.
fn covered_columns<'c>(
    columns: &'c [Column],
    qualifier: &[String],
) -> impl Iterator<Item = &'c Column> {
    columns.iter().filter(|column| {
        // The sides of a USING join keep their keys under their own alias.
        let is_shown = !column.hidden || (!qualifier.is_empty() && !column.name.starts_with('_'));
        is_shown && is_qualified_by(column, qualifier)
    })
}

/// Leaves out what one path of EXCEPT names.
fn leave_out(
    mut named: Vec<NamedValue>,
    path: &Path,
    columns: &[Column],
) -> Result<Vec<NamedValue>> {
    let parts = &path.parts;
    let qualifier_length = (0..parts.len())
        .rfind(|length| is_qualifier(&parts[..*length], columns))
        .unwrap_or(0);
    // `table.column` leaves a column of the same name in another table alone.
    if qualifier_length > 0
        && let Ok(Some(found)) = find(columns, parts, &path.span)
        && found.fields.is_empty()
    {
        let unwanted = found.column.value();
        if named.iter().any(|(_, value)| *value == unwanted) {
            named.retain(|(_, value)| *value != unwanted);
            return Ok(named);
        }
    }
    without(named, &parts[qualifier_length..]).at(&path.span)
}

/// Leaves out the members of a name, or the field of one that `path` leads to.
fn without(mut members: Vec<NamedValue>, path: &[String]) -> Result<Vec<NamedValue>> {
    let wanted = &path[0];
    let fields = &path[1..];
    let Some((_, value)) = members.iter_mut().find(|(name, _)| same(name, wanted)) else {
        let error = Kind::NotFound.error(format!("there is no column `{wanted}`"));
        return Err(error.suggest(wanted, members.iter().map(|(name, _)| name)));
    };
    if fields.is_empty() {
        members.retain(|(name, _)| !same(name, wanted));
    } else {
        let remaining = without(structs::members(value)?, fields)?;
        *value = structs::make(remaining).null_if(value.is_null());
    }
    Ok(members)
}
