//! Cuts a cell into statements, fills in their `${parameters}`, and applies the settings to each.

use super::ast::{Spec, Statement, StatementKind};
use super::lexer::{Token, TokenKind, escape, tokens, tokens_and_comments};
use super::markers::{self, Marker};
use super::parser;
use crate::conf;
use crate::conf::{AUTO_MERGE, Conf, SUBSTITUTE, check_spark_setting};
use crate::diagnostic::remedy::Fix;
use crate::diagnostic::span::{Fragment, Span};
use crate::diagnostic::{At, Diagnostics, Error, Kind, Result, bail};
use crate::dialect::{Dialect, RAW_STRINGS};
use crate::name::same;

/// Parses every statement, so that one error does not hide the next. `SET` and `CREATE WIDGET`
/// change `conf` as they go.
pub fn parse_script(cell: &Span, conf: &mut Conf, diagnostics: &Diagnostics) -> Vec<Statement> {
    let mut statements = Vec::new();
    for text in split(cell) {
        let filled = fill_parameters(&text, conf).map(|filled| fill_markers(&filled, conf));
        let parsed = filled.and_then(|filled| statement(filled, conf));
        let Some(parsed) = diagnostics.check(parsed) else {
            continue;
        };
        if let StatementKind::Set {
            key: Some(key),
            value: Some(value),
        } = &parsed.kind
        {
            conf.insert(key.clone(), value.clone());
        }
        if let StatementKind::Reset(key) = &parsed.kind {
            conf.remove(key);
        }
        if let StatementKind::CreateWidget(widget) = &parsed.kind {
            let value = conf.entry(widget.name.clone());
            value.or_insert_with(|| widget.default.clone());
        }
        statements.push(parsed);
    }
    statements
}

/// Parses one statement as the settings have it.
pub fn statement(text: Span, conf: &Conf) -> Result<Statement> {
    let dialect = Dialect::of(conf)?;
    // Python writes its own values with escapes.
    if dialect.raw_strings && text.is_generated() && text.text().contains('\\') {
        bail!(
            Unsupported at text,
            "with `{RAW_STRINGS}`, a backslash in Python's SQL is not supported"
        );
    }
    let mut statement = parser::statement(text, dialect)?;
    match &mut statement.kind {
        StatementKind::Set {
            key: Some(key),
            value: Some(value),
        } => {
            check_spark_setting(key, value).at(&statement.span)?;
        }
        StatementKind::Create(create) if create.kind.has_rows() => {
            add_default_properties(&mut create.spec, conf);
        }
        StatementKind::Insert(insert) => {
            insert.evolves |= conf::flag(conf, AUTO_MERGE) == Some(true);
        }
        StatementKind::Merge(merge) => {
            merge.evolves |= conf::flag(conf, AUTO_MERGE) == Some(true);
        }
        _ => {}
    }
    Ok(statement)
}

/// Parses a statement again, with the `names` that its [`Statement::computed_names`] have given.
pub fn with_names(original: &Statement, names: &[String], conf: &Conf) -> Result<Statement> {
    let whole = &original.span;
    let mut text = Fragment::new(whole.document().clone());
    let mut copied_up_to = 0;
    for (expr, name) in original.computed_names.iter().zip(names) {
        let place = expr.span.range_in(whole);
        text.push_span(&whole.slice(copied_up_to..place.start));
        text.push(&escape(name), expr.span.origin());
        copied_up_to = place.end;
    }
    text.push_span(&whole.slice(copied_up_to..whole.text().len()));
    statement(text.finish(), conf)
}

/// Gives a table the properties that the settings have for new tables, unless it has its own.
fn add_default_properties(spec: &mut Spec, conf: &Conf) {
    for (key, value) in conf::default_properties(conf) {
        if !spec.properties.keys().any(|own| same(own, &key)) {
            spec.properties.insert(key, value);
        }
    }
}

/// The statements of a cell, without the semicolons and comments between them.
pub fn split(cell: &Span) -> Vec<Span> {
    let tokens: Vec<_> = tokens(cell.text()).collect();
    let mut statements = Vec::new();
    for statement in tokens.split(|token| is_semicolon(token, cell.text())) {
        if let (Some(first), Some(last)) = (statement.first(), statement.last()) {
            statements.push(cell.slice(first.range.start..last.range.end));
        }
    }
    statements
}

/// Whether a prompt has read a whole statement.
pub fn is_complete(text: &str) -> bool {
    let last = tokens(text).last();
    last.is_none_or(|token| is_semicolon(&token, text))
}

fn is_semicolon(token: &Token, text: &str) -> bool {
    &text[token.range.clone()] == ";"
}

/// Replaces each `${key}` with its value as plain text, also inside strings and names. Comments
/// are left alone.
fn fill_parameters(statement: &Span, conf: &Conf) -> Result<Span> {
    let text = statement.text();
    if !text.contains("${") || conf::flag(conf, SUBSTITUTE) == Some(false) {
        return Ok(statement.clone());
    }
    let comments: Vec<_> = tokens_and_comments(text)
        .filter(|token| token.kind == TokenKind::Comment)
        .collect();
    let mut filled = Fragment::new(statement.document().clone());
    let mut copied_up_to = 0;
    for (start, opening) in text.match_indices("${") {
        let Some(key) = parameter_key(&text[start + opening.len()..]) else {
            continue;
        };
        if is_in_comment(start, &comments) {
            continue;
        }
        let end = start + opening.len() + key.len() + "}".len();
        let parameter = statement.slice(start..end);
        let Some(value) = conf.get(key) else {
            return Err(missing_parameter(key, conf).at(&parameter));
        };
        filled.push_span(&statement.slice(copied_up_to..start));
        filled.push(value, parameter.origin());
        copied_up_to = end;
    }
    filled.push_span(&statement.slice(copied_up_to..text.len()));
    Ok(filled.finish())
}

/// Replaces each `:name` with the value of that parameter, as a string.
fn fill_markers(statement: &Span, conf: &Conf) -> Span {
    markers::fill(statement, |marker| match marker {
        Marker::Named(name) => Some(escape(conf.get(name)?)),
        Marker::Positional(_) => None,
    })
}

/// The key at the start of the text after a `${`, if a `}` closes it.
fn parameter_key(text: &str) -> Option<&str> {
    let end = text.find(|c: char| matches!(c, '}' | '$') || c.is_whitespace())?;
    let (key, rest) = text.split_at(end);
    rest.starts_with('}').then_some(key)
}

/// Whether the byte at `offset` lies in one of `comments`, which are in order.
fn is_in_comment(offset: usize, comments: &[Token]) -> bool {
    let ended = comments.partition_point(|comment| comment.range.end <= offset);
    let next = comments.get(ended);
    next.is_some_and(|comment| comment.range.contains(&offset))
}

fn missing_parameter(key: &str, conf: &Conf) -> Error {
    let error = Kind::NotFound.error(format!("the parameter `{key}` has no value"));
    let remedy = "add it under `configuration` in pipeline.yml, or give it a value";
    error
        .suggest(key, conf.keys())
        .remedy(remedy, Fix::set_parameter(key, None))
}
