//! Cuts a cell into statements, and fills in their `${parameters}`.

use super::ast::{Statement, StatementKind};
use super::lexer::{TokenKind, tokens, tokens_and_comments};
use super::parser;
use crate::conf;
use crate::conf::{AUTO_MERGE, Conf, SUBSTITUTE, check_spark_setting};
use crate::diagnostic::remedy::Fix;
use crate::diagnostic::span::{Fragment, Span};
use crate::diagnostic::{At, Diagnostics, Kind, Result, bail};
use crate::dialect::{Dialect, RAW_STRINGS};
use crate::name::same;

/// Parses every statement, so that one error does not hide the next. `SET` changes `conf` as it goes.
pub fn parse_script(cell: &Span, conf: &mut Conf, diagnostics: &Diagnostics) -> Vec<Statement> {
    let mut parse = |text: Span| {
        let statement = statement(fill_parameters(&text, conf)?, conf)?;
        if let StatementKind::Set {
            key: Some(key),
            value: Some(value),
        } = &statement.kind
        {
            conf.insert(key.clone(), value.clone());
        }
        Ok(statement)
    };
    split(cell)
        .into_iter()
        .filter_map(|text| diagnostics.check(parse(text)))
        .collect()
}

/// Parses one statement as the settings have it.
pub fn statement(text: Span, conf: &Conf) -> Result<Statement> {
    let dialect = Dialect::of(conf)?;
    // Python writes its own values with escapes.
    if dialect.raw_strings && text.is_generated() && text.text().contains('\\') {
        bail!(Unsupported at text, "with `{RAW_STRINGS}`, a backslash in Python's SQL is not supported");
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
            for (key, value) in conf::default_properties(conf) {
                if !create.spec.properties.keys().any(|own| same(own, &key)) {
                    create.spec.properties.insert(key, value);
                }
            }
        }
        StatementKind::Insert(insert) => {
            insert.evolves |= conf::flag(conf, AUTO_MERGE) == Some(true)
        }
        _ => {}
    }
    Ok(statement)
}

/// The statements of a cell, without the semicolons and comments between them.
pub fn split(cell: &Span) -> Vec<Span> {
    let tokens: Vec<_> = tokens(cell.text()).collect();
    let statements = tokens.split(|token| &cell.text()[token.range.clone()] == ";");
    statements
        .filter_map(|tokens| {
            Some(cell.slice(tokens.first()?.range.start..tokens.last()?.range.end))
        })
        .collect()
}

/// Whether a prompt has read a whole statement.
pub fn is_complete(text: &str) -> bool {
    tokens(text)
        .last()
        .is_none_or(|token| &text[token.range] == ";")
}

/// Plain text substitution, also inside strings and names. Comments are left alone.
fn fill_parameters(statement: &Span, conf: &Conf) -> Result<Span> {
    let text = statement.text();
    if !text.contains("${") || conf::flag(conf, SUBSTITUTE) == Some(false) {
        return Ok(statement.clone());
    }
    let comments: Vec<_> = tokens_and_comments(text)
        .filter(|token| token.kind == TokenKind::Comment)
        .collect();
    let mut filled = Fragment::new(statement.document().clone());
    let mut copied = 0;
    for (start, _) in text.match_indices("${") {
        let rest = &text[start + 2..];
        let key = &rest[..rest
            .find(|c: char| matches!(c, '}' | '$') || c.is_whitespace())
            .unwrap_or(rest.len())];
        let comment = comments.get(comments.partition_point(|comment| comment.range.end <= start));
        if !rest[key.len()..].starts_with('}')
            || comment.is_some_and(|comment| comment.range.contains(&start))
        {
            continue;
        }
        let parameter = statement.slice(start..start + key.len() + 3);
        let value = conf.get(key).ok_or_else(|| {
            let error = Kind::NotFound
                .error(format!("the parameter `{key}` has no value"))
                .at(&parameter);
            let remedy = "add it under `configuration` in pipeline.yml, or give it a value";
            error
                .suggest(key, conf.keys())
                .remedy(remedy, Fix::set_parameter(key, None))
        })?;
        filled.push_span(&statement.slice(copied..start));
        filled.push(value, parameter.origin());
        copied = start + parameter.text().len();
    }
    filled.push_span(&statement.slice(copied..text.len()));
    Ok(filled.finish())
}
