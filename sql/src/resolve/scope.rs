//! What names mean inside one expression.

use std::collections::HashMap;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Expr;
use itertools::Itertools;

use super::Resolver;
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Error, Kind, Result, bail, closest};
use crate::functions::structs;
use crate::name::{quote, same};
use crate::relation::Column;
use crate::syntax::ast::{self, Ident, Window};
use crate::value::{Value, is_repeatable};

/// An alias is written out wherever it is used, and may itself use others.
const MAX_ALIAS_SIZE: usize = 1000;

#[derive(Default)]
pub(super) struct Scope {
    pub columns: Vec<Column>,
    /// The parameters of the lambdas around the expression, innermost last.
    pub parameters: Vec<(String, Value)>,
    /// The columns that those are computed from.
    pub lambda_inputs: Vec<Value>,
    /// Earlier items of the SELECT list.
    pub aliases: Vec<(String, Value)>,
    /// In ORDER BY and HAVING, an alias hides a column of the same name, unless the alias is ambiguous.
    pub aliases_first: bool,
    /// Where the expression stands, for errors.
    pub clause: &'static str,
    pub allows_aggregates: bool,
    pub allows_windows: bool,
    /// The keys of ROLLUP, CUBE or GROUPING SETS, for `grouping_id`.
    pub grouping_keys: Option<Vec<ast::Expr>>,
    pub named_windows: Vec<(Ident, Window)>,
    /// Calls that need a step of their own in the plan. A new column stands for each.
    pub aggregates: Vec<(Column, Expr)>,
    pub windows: Vec<(Column, Expr)>,
    /// Where each column was named outside an aggregate, by id.
    pub mentions: HashMap<String, Span>,
}

impl Scope {
    pub(super) fn new(columns: &[Column], clause: &'static str) -> Self {
        Self {
            columns: columns.to_vec(),
            clause,
            ..Self::default()
        }
    }

    /// The window itself, or the one of the WINDOW clause that it names.
    pub(super) fn window<'a>(&'a self, window: &'a Window) -> Result<&'a Window> {
        let Some(name) = &window.name else {
            return Ok(window);
        };
        // A window may stand for an earlier one.
        let mut wanted = &name.name;
        for (known, window) in self.named_windows.iter().rev() {
            match &window.name {
                _ if !same(&known.name, wanted) => {}
                Some(earlier) => wanted = &earlier.name,
                None => return Ok(window),
            }
        }
        bail!(NotFound at name.span, "there is no window `{wanted}`")
    }

    fn alias(&self, name: &str, place: &Span) -> Result<Option<Value>> {
        let named = self
            .aliases
            .iter()
            .filter(|(alias, _)| same(alias, name))
            .map(|(_, value)| value);
        let mut found = named.dedup_by(|a, b| a == b && matches!(a.expr, Expr::Column(_)));
        let Some(value) = found.next() else {
            return Ok(None);
        };
        if found.next().is_some() {
            bail!(Duplicate at place, "`{name}` is ambiguous: the SELECT list has several columns of that name");
        }
        if self.clause == "SELECT" && !is_repeatable(&value.expr, MAX_ALIAS_SIZE) {
            bail!(
                Unsupported at place,
                "using `{name}` again here is not supported: it is very long, or calls Python; compute it in a subquery"
            );
        }
        Ok(Some(value.clone()))
    }
}

pub(crate) fn is_qualified_by(column: &Column, qualifier: &[String]) -> bool {
    let qualifier = if qualifier.len() == 2 && same(&qualifier[0], "live") {
        &qualifier[1..]
    } else {
        qualifier
    };
    qualifier.len() <= column.qualifier.len()
        && column
            .qualifier
            .iter()
            .rev()
            .zip(qualifier.iter().rev())
            .all(|(a, b)| same(a, b))
}

/// The column that a name starts with, and the fields that follow it. The longest qualifier wins.
pub(super) fn find<'c, 'p>(
    columns: &'c [Column],
    parts: &'p [String],
    place: &Span,
) -> Result<Option<(&'c Column, &'p [String])>> {
    for length in (0..parts.len().min(4)).rev() {
        let named = columns
            .iter()
            .filter(|it| same(&it.name, &parts[length]) && is_qualified_by(it, &parts[..length]));
        match named.min_set_by_key(|column| (column.hidden, column.is_repeat))[..] {
            [] => {}
            [only] => return Ok(Some((only, &parts[length + 1..]))),
            ref several => {
                let error = Kind::Duplicate
                    .error(format!("the column `{}` is ambiguous", parts[length]))
                    .at(place);
                return Err(
                    match several
                        .iter()
                        .map(|column| spelled(column))
                        .unique()
                        .collect_vec()[..]
                    {
                        [_] => error
                            .help("its table has several columns of that name; give them aliases"),
                        ref choices => error.help(format!(
                            "write {}",
                            choices.iter().map(|it| format!("`{it}`")).join(" or ")
                        )),
                    },
                );
            }
        }
    }
    Ok(None)
}

fn spelled(column: &Column) -> String {
    column
        .qualifier
        .last()
        .into_iter()
        .chain([&column.name])
        .map(|part| quote(part))
        .join(".")
}

impl Resolver<'_> {
    pub(super) fn name(
        &mut self,
        parts: &[String],
        place: &Span,
        scope: &mut Scope,
    ) -> Result<Value> {
        let (value, fields) = if let Some((_, value)) = scope
            .parameters
            .iter()
            .rfind(|(name, _)| same(name, &parts[0]))
        {
            (value.clone(), &parts[1..])
        } else if scope.aliases_first
            && (parts.len() == 1
                || !scope
                    .columns
                    .iter()
                    .any(|column| is_qualified_by(column, &parts[..1])))
            && let Ok(Some(value)) = scope.alias(&parts[0], place)
        {
            (value, &parts[1..])
        } else if let Some((column, fields)) = find(&scope.columns, parts, place)? {
            if scope.allows_aggregates {
                scope
                    .mentions
                    .entry(column.id.clone())
                    .or_insert_with(|| place.clone());
            }
            (column.value(), fields)
        } else if let Some(value) = scope.alias(&parts[0], place)? {
            (value, &parts[1..])
        } else if let Some((column, fields)) = self
            .outer
            .last()
            .map(|outer| find(&outer.columns, parts, place))
            .transpose()?
            .flatten()
        {
            (column.outer_value(), fields)
        } else if self
            .outer
            .iter()
            .any(|outer| matches!(find(&outer.columns, parts, place), Ok(Some(_))))
        {
            bail!(Unsupported at place, "a subquery can read columns only of the query directly around it");
        } else if let ([name], true) = (parts, parts[0].to_lowercase().starts_with("current_"))
            && let Some(value) = self.environment(&name.to_lowercase())
        {
            return Ok(value);
        } else if let [name] = parts
            && same(name, "grouping__id")
        {
            return self.grouping_id(&[], scope);
        } else if let [name] = parts
            && same(name, "current_time")
        {
            bail!(Unsupported at place, "the type TIME, and so `current_time`, is not supported");
        } else {
            self.unknown.push(unknown_column(parts, scope).at(place));
            return Ok(Value::null(&DataType::Null));
        };
        fields
            .iter()
            .try_fold(value, |value, field| {
                structs::member(value, field, self.dialect)
            })
            .at(place)
    }
}

fn unknown_column(parts: &[String], scope: &Scope) -> Error {
    let error = Kind::NotFound.error(format!("there is no column `{}`", parts.join(".")));
    let (name, qualifier) = parts
        .split_last()
        .map_or(("", parts), |(name, qualifier)| (name.as_str(), qualifier));
    let of_table = scope
        .columns
        .iter()
        .filter(|it| !it.hidden && is_qualified_by(it, qualifier))
        .collect_vec();
    let names = || of_table.iter().map(|column| &column.name);
    let aliases = scope
        .aliases
        .iter()
        .map(|(alias, _)| alias)
        .filter(|_| qualifier.is_empty());
    let elsewhere = scope.columns.iter().find(|column| same(&column.name, name));
    match (closest(name, names().chain(aliases)), elsewhere) {
        (_, Some(column)) => error.help(format!("did you mean `{}`?", spelled(column))),
        (Some(close), _) => error.help(format!(
            "did you mean `{}`?",
            qualifier.iter().chain([&close]).join(".")
        )),
        _ if of_table.is_empty() => error,
        _ => {
            let more = if of_table.len() > 12 { ", ..." } else { "" };
            error.help(format!(
                "the columns are {}{more}",
                names().take(12).map(|name| quote(name)).join(", ")
            ))
        }
    }
}
