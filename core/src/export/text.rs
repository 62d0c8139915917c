//! Lays out SQL and Python for people to read.

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::syntax::lexer::{TokenKind, tokens};
use serde_json::Value;

const LINE: usize = 100;
/// Comments that only give a notebook its cells.
const MARKERS: [&str; 8] = [
    "COMMAND --",
    "MAGIC",
    "DBTITLE",
    "Databricks notebook source",
    "Fabric notebook source",
    "META",
    "CELL *",
    "MARKDOWN *",
];

/// SQL in parentheses. It is indented unless that would change a string in it.
pub(super) fn nested(sql: &str) -> String {
    let spans_lines =
        tokens(sql).any(|token| token.kind != TokenKind::Word && sql[token.range].contains('\n'));
    format!(
        "(\n  {}\n)",
        if spans_lines {
            sql.to_owned()
        } else {
            sql.replace('\n', "\n  ")
        }
    )
}

pub(super) fn select(items: impl IntoIterator<Item = String>) -> String {
    let items = items.into_iter().collect_vec();
    let line = format!("SELECT {}", items.join(", "));
    if line.len() <= LINE && !line.contains('\n') {
        line
    } else {
        format!("SELECT\n  {}", items.join(",\n  "))
    }
}

/// The comments on the lines just above a place in a SQL or Python file, as SQL comments after `indent`.
pub(crate) fn comments_above(place: &Span, indent: &str) -> String {
    let above = &place.document().text[..place.origin().start];
    let mut lines = above[..above.rfind('\n').unwrap_or(0)]
        .lines()
        .rev()
        .map(str::trim);
    let mut comments = Vec::new();
    while let Some(line) = lines.next() {
        match line.strip_prefix("--").or_else(|| line.strip_prefix('#')) {
            Some(comment)
                if MARKERS
                    .iter()
                    .any(|marker| comment.trim_start().starts_with(marker)) =>
            {
                break;
            }
            Some(comment) => comments.push(format!("--{comment}")),
            None if line.is_empty() => comments.push(String::new()),
            None if line.starts_with('@') => {}
            None if line.ends_with("*/") => {
                let block = [line]
                    .into_iter()
                    .chain(&mut lines)
                    .take_while_inclusive(|line| !line.contains("/*"));
                let block = block.collect_vec();
                if !block.last().is_some_and(|first| first.starts_with("/*")) {
                    break;
                }
                comments.extend(
                    block
                        .iter()
                        .map(|line| format!("-- {}", line.trim_matches(['/', '*', ' ']))),
                );
            }
            None => break,
        }
    }
    let comments = comments
        .into_iter()
        .rev()
        .skip_while(String::is_empty)
        .dedup_by(|a, b| a.is_empty() && b.is_empty());
    comments
        .map(|line| {
            if line.is_empty() {
                "\n".into()
            } else {
                format!("{indent}{}\n", plain(line.trim_end()))
            }
        })
        .collect()
}

/// Text that Spark must not search for parameters.
pub(super) fn plain(text: &str) -> String {
    text.replace("${", r"$\{")
}

/// JSON's strings are Python's and YAML's too.
pub(super) fn python(value: &Value, indent: usize) -> String {
    let inner = |value| python(value, indent + 4);
    match value {
        Value::Null => "None".into(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Value::Array(items) => enclosed("[", items.iter().map(inner), "]", indent),
        Value::Object(pairs) => enclosed(
            "{",
            pairs
                .iter()
                .map(|(key, value)| format!("{}: {}", string(key), inner(value))),
            "}",
            indent,
        ),
        other => other.to_string(),
    }
}

pub(super) fn string(text: &str) -> String {
    Value::from(text).to_string()
}

/// Python's items on one line if they fit, and otherwise one on each.
pub(crate) fn enclosed(
    open: &str,
    items: impl IntoIterator<Item = String>,
    close: &str,
    indent: usize,
) -> String {
    let items = items.into_iter().collect_vec();
    let line = format!("{open}{}{close}", items.join(", "));
    if indent + line.len() <= LINE && !line.contains('\n') {
        return line;
    }
    let margin = " ".repeat(indent);
    format!(
        "{open}\n{}{margin}{close}",
        items
            .iter()
            .map(|item| format!("{margin}    {item},\n"))
            .join("")
    )
}
