//! What a name such as `orders.address.city` stands for.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::Resolver;
use super::scope::Scope;
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Error, Kind, Result, bail, closest};
use crate::dialect::Dialect;
use crate::functions::structs;
use crate::name::{quote, same};
use crate::relation::Column;
use crate::value::Value;

/// The most parts that name a column: its catalog, schema and table, and its own name.
const MAX_COLUMN_PARTS: usize = 4;
/// How many columns the error for an unknown one lists.
const MAX_LISTED_COLUMNS: usize = 12;

/// The column that a name starts with, and the struct fields that follow it.
pub(super) struct ColumnPath<'c, 'p> {
    pub column: &'c Column,
    pub fields: &'p [String],
}

impl Resolver<'_> {
    /// Resolves a name. An unknown one is noted, and stands as NULL.
    pub(super) fn name(
        &mut self,
        parts: &[String],
        place: &Span,
        scope: &mut Scope,
    ) -> Result<Value> {
        if let Some((value, fields)) = self.look_up(parts, place, scope)? {
            return follow_fields(value, fields, self.dialect).at(place);
        }
        if let [name] = parts
            && let Some(value) = self.call_without_parentheses(name, place, scope)?
        {
            return Ok(value);
        }
        if self.environment.sees_session
            && let Some((value, fields)) = self.variable(parts)
        {
            return follow_fields(value, fields, self.dialect).at(place);
        }
        let error = unknown_column(parts, scope).at(place);
        self.unknown_names.push(error);
        Ok(Value::null(&DataType::Null))
    }

    /// The value that a name starts with, and the fields that follow it. It is a lambda's
    /// parameter, a column, an alias, a column of the outer query or a function's parameter, and
    /// they are tried in turn.
    fn look_up<'p>(
        &self,
        parts: &'p [String],
        place: &Span,
        scope: &mut Scope,
    ) -> Result<Option<(Value, &'p [String])>> {
        let first = &parts[0];
        let rest = &parts[1..];
        if let Some((_, value)) = scope.parameters.iter().rfind(|(name, _)| same(name, first)) {
            return Ok(Some((value.clone(), rest)));
        }
        if scope.clause.aliases_first
            && (rest.is_empty() || !is_qualifier(&parts[..1], &scope.columns))
            && let Ok(Some(value)) = scope.alias(first, place)
        {
            return Ok(Some((value, rest)));
        }
        if let Some(ColumnPath { column, fields }) = find(&scope.columns, parts, place)? {
            if scope.clause.allows_aggregates {
                let mention = scope.mentions.entry(column.id.clone());
                mention.or_insert_with(|| place.clone());
            }
            return Ok(Some((column.value(), fields)));
        }
        if let Some(value) = scope.alias(first, place)? {
            return Ok(Some((value, rest)));
        }
        if let Some(outer) = self.outer_scopes.last()
            && let Some(ColumnPath { column, fields }) = find(&outer.columns, parts, place)?
        {
            return Ok(Some((column.outer_value(), fields)));
        }
        let has_it = |outer: &Scope| matches!(find(&outer.columns, parts, place), Ok(Some(_)));
        if self.outer_scopes.iter().any(has_it) {
            bail!(
                Unsupported at place,
                "a subquery can read columns only of the query directly around it"
            );
        }
        self.argument(parts)
    }

    /// The session's variable that a name starts with, and the fields that follow it.
    fn variable<'p>(&self, parts: &'p [String]) -> Option<(Value, &'p [String])> {
        let (name, fields) = match parts {
            [system, session, name, fields @ ..]
                if same(system, "system") && same(session, "session") =>
            {
                (name, fields)
            }
            [session, name, fields @ ..] if same(session, "session") => (name, fields),
            _ => parts.split_first()?,
        };
        let variable = self.environment.variables.get(&name.to_lowercase())?;
        Some((Value::literal(variable.value.clone()), fields))
    }

    /// The value of a function that is written like a column, such as `current_date`.
    fn call_without_parentheses(
        &mut self,
        name: &str,
        place: &Span,
        scope: &mut Scope,
    ) -> Result<Option<Value>> {
        let function = name.to_lowercase();
        if function.starts_with("current_")
            && let Some(value) = self.session_value(&function)
        {
            return Ok(Some(value));
        }
        if same(name, "grouping__id") {
            return self.grouping_id(&[], scope).map(Some);
        }
        if same(name, "current_time") {
            bail!(Unsupported at place, "the type TIME, and so `current_time`, is not supported");
        }
        Ok(None)
    }
}

/// Finds the column that a name starts with. The longest qualifier wins.
pub(super) fn find<'c, 'p>(
    columns: &'c [Column],
    parts: &'p [String],
    place: &Span,
) -> Result<Option<ColumnPath<'c, 'p>>> {
    for index in (0..parts.len().min(MAX_COLUMN_PARTS)).rev() {
        let qualifier = &parts[..index];
        let name = &parts[index];
        let fields = &parts[index + 1..];
        let candidates = columns
            .iter()
            .filter(|column| same(&column.name, name) && is_qualified_by(column, qualifier))
            .min_set_by_key(|column| (column.hidden, column.is_repeat));
        match candidates[..] {
            [] => {}
            [column] => return Ok(Some(ColumnPath { column, fields })),
            _ => return Err(ambiguous_column(name, &candidates).at(place)),
        }
    }
    Ok(None)
}

/// Whether `qualifier` names the table of `column`. An empty one names every table.
pub(super) fn is_qualified_by(column: &Column, qualifier: &[String]) -> bool {
    let qualifier = match qualifier {
        [schema, _] if same(schema, "live") => &qualifier[1..],
        _ => qualifier,
    };
    let mut from_the_end = column.qualifier.iter().rev().zip(qualifier.iter().rev());
    qualifier.len() <= column.qualifier.len() && from_the_end.all(|(a, b)| same(a, b))
}

/// Whether `parts` name the table of any of `columns`.
pub(super) fn is_qualifier(parts: &[String], columns: &[Column]) -> bool {
    columns.iter().any(|column| is_qualified_by(column, parts))
}

/// The value that `fields` lead to, from one struct into the next.
pub(super) fn follow_fields(
    mut value: Value,
    fields: &[String],
    dialect: Dialect,
) -> Result<Value> {
    for field in fields {
        value = structs::member(value, field, dialect)?;
    }
    Ok(value)
}

/// A column's name after its table's, as a user would write it.
fn qualified_name(column: &Column) -> String {
    let parts = column.qualifier.last().into_iter().chain([&column.name]);
    parts.map(|part| quote(part)).join(".")
}

fn ambiguous_column(name: &str, candidates: &[&Column]) -> Error {
    let error = Kind::Duplicate.error(format!("the column `{name}` is ambiguous"));
    let names = candidates.iter().map(|column| qualified_name(column));
    let choices = names.unique().map(|name| format!("`{name}`")).collect_vec();
    if choices.len() == 1 {
        error.help("its table has several columns of that name; give them aliases")
    } else {
        error.help(format!("write {}", choices.join(" or ")))
    }
}

/// The error for a name that stands for nothing, with the best hint that there is.
fn unknown_column(parts: &[String], scope: &Scope) -> Error {
    let error = Kind::NotFound.error(format!("there is no column `{}`", parts.join(".")));
    let (name, qualifier) = match parts.split_last() {
        Some((name, qualifier)) => (name.as_str(), qualifier),
        None => ("", parts),
    };
    if let Some(elsewhere) = scope.columns.iter().find(|column| same(&column.name, name)) {
        return error.help(format!("did you mean `{}`?", qualified_name(elsewhere)));
    }

    let of_table = scope
        .columns
        .iter()
        .filter(|column| !column.hidden && is_qualified_by(column, qualifier))
        .map(|column| &column.name)
        .collect_vec();
    let mut known = of_table.clone();
    if qualifier.is_empty() {
        known.extend(scope.aliases.iter().map(|(alias, _)| alias));
    }
    if let Some(close) = closest(name, known) {
        let suggestion = qualifier.iter().chain([&close]).join(".");
        return error.help(format!("did you mean `{suggestion}`?"));
    }

    if of_table.is_empty() {
        return error;
    }
    let listed = of_table.iter().take(MAX_LISTED_COLUMNS);
    let mut list = listed.map(|name| quote(name)).join(", ");
    if of_table.len() > MAX_LISTED_COLUMNS {
        list.push_str(", ...");
    }
    error.help(format!("the columns are {list}"))
}
