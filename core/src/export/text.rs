//! Lays out SQL and Python for people to read.

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::syntax::lexer::{TokenKind, tokens};
use serde_json::Value;

/// The length beyond which a list gets a line for each item.
const MAX_LINE: usize = 100;
/// The width of one level of Python's indentation.
pub(super) const INDENT: usize = 4;
/// The starts of comments that only give a notebook its cells.
const CELL_MARKERS: [&str; 8] = [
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
    let token_spans_lines =
        tokens(sql).any(|token| token.kind != TokenKind::Word && sql[token.range].contains('\n'));
    let body = if token_spans_lines {
        sql.to_owned()
    } else {
        sql.replace('\n', "\n  ")
    };
    format!("(\n  {body}\n)")
}

/// A SELECT clause, on one line if it fits.
pub(super) fn select(items: impl IntoIterator<Item = String>) -> String {
    let items = items.into_iter().collect_vec();
    let line = format!("SELECT {}", items.join(", "));
    if line.len() <= MAX_LINE && !line.contains('\n') {
        line
    } else {
        format!("SELECT\n  {}", items.join(",\n  "))
    }
}

/// A table in a FROM clause, read whole or as a stream.
pub(super) fn table_reference(name: &str, is_stream: bool) -> String {
    if is_stream {
        stream_of(name)
    } else {
        name.to_owned()
    }
}

pub(super) fn stream_of(name: &str) -> String {
    format!("STREAM({name})")
}

/// The text, written so that Spark finds no `${parameter}` in it.
pub(super) fn escape_parameters(text: &str) -> String {
    text.replace("${", r"$\{")
}

/// The text in lower case, with `_` for all but ASCII letters and digits.
pub(super) fn snake_case(text: &str) -> String {
    text.to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The comments on the lines just above a place in a SQL or Python file, as SQL comments after
/// `indent`. One blank line stands for any number of them.
pub(super) fn comments_above(place: &Span, indent: &str) -> String {
    let before = &place.document().text[..place.origin().start];
    let above = &before[..before.rfind('\n').unwrap_or(0)];
    let lines = trailing_comments(above)
        .into_iter()
        .skip_while(String::is_empty)
        .dedup_by(|line, next| line.is_empty() && next.is_empty());
    let mut comments = String::new();
    for line in lines {
        if !line.is_empty() {
            comments += indent;
            comments += &escape_parameters(line.trim_end());
        }
        comments.push('\n');
    }
    comments
}

/// The lines of comments that `code` ends with, as SQL comments, and the blank lines among them.
fn trailing_comments(code: &str) -> Vec<String> {
    let mut upwards = code.lines().rev().map(str::trim);
    let mut comments = Vec::new();
    while let Some(line) = upwards.next() {
        if let Some(comment) = line.strip_prefix("--").or(line.strip_prefix('#')) {
            if is_cell_marker(comment) {
                break;
            }
            comments.push(format!("--{comment}"));
        } else if line.is_empty() {
            comments.push(String::new());
        } else if line.starts_with('@') {
            // Python's decorators stand between a function and the comments on it.
        } else if line.ends_with("*/")
            && let Some(block) = block_comment(line, &mut upwards)
        {
            comments.extend(block);
        } else {
            break;
        }
    }
    comments.reverse();
    comments
}

fn is_cell_marker(comment: &str) -> bool {
    let comment = comment.trim_start();
    CELL_MARKERS
        .iter()
        .any(|marker| comment.starts_with(marker))
}

/// The lines of a `/* */` comment from its `last` one up, unless it starts after code.
fn block_comment<'a>(last: &'a str, upwards: impl Iterator<Item = &'a str>) -> Option<Vec<String>> {
    let lines = std::iter::once(last).chain(upwards);
    let block = lines
        .take_while_inclusive(|line| !line.contains("/*"))
        .collect_vec();
    if !block.last()?.starts_with("/*") {
        return None;
    }
    let as_sql = |line: &str| format!("-- {}", line.trim_matches(['/', '*', ' ']));
    Some(block.into_iter().map(as_sql).collect())
}

/// A JSON value as a Python literal, on a line that is indented by `indent`.
pub(super) fn python_literal(value: &Value, indent: usize) -> String {
    let inner = |value| python_literal(value, indent + INDENT);
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Array(items) => enclosed("[", items.iter().map(inner), "]", indent),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| format!("{}: {}", string(key), inner(value));
            enclosed("{", members.iter().map(member), "}", indent)
        }
        Value::Number(_) | Value::String(_) => value.to_string(),
    }
}

/// A string literal of JSON, which is one of Python and of YAML too.
pub(super) fn string(text: &str) -> String {
    Value::from(text).to_string()
}

/// Python's items between brackets: on one line if they fit, and otherwise one on each.
pub(super) fn enclosed(
    open: &str,
    items: impl IntoIterator<Item = String>,
    close: &str,
    indent: usize,
) -> String {
    let items = items.into_iter().collect_vec();
    let line = format!("{open}{}{close}", items.join(", "));
    if indent + line.len() <= MAX_LINE && !line.contains('\n') {
        return line;
    }
    let margin = " ".repeat(indent);
    let mut lines = items.iter().map(|item| format!("{margin}    {item},\n"));
    format!("{open}\n{}{margin}{close}", lines.join(""))
}

/// The Python expression for Spark's reader of streams, or of batches.
pub(super) fn spark_reader(is_stream: bool) -> &'static str {
    if is_stream {
        "spark.readStream"
    } else {
        "spark.read"
    }
}
