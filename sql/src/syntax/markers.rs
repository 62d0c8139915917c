//! Parameter markers, which stand for a value: `:name`, `?` and a notebook's `getArgument('name')`.

use std::ops::Range;

use super::lexer::{Token, TokenKind, tokens, unescape};
use crate::diagnostic::span::{Fragment, Span};

/// A marker in a statement.
pub enum Marker {
    Named(String),
    /// A `?`, with the number of those before it.
    Positional(usize),
}

/// Replaces each marker for which `sql_of` has a value. The parser refuses those that are left.
pub fn fill(statement: &Span, sql_of: impl Fn(&Marker) -> Option<String>) -> Span {
    let text = statement.text();
    let mut filled = Fragment::new(statement.document().clone());
    filled.generated = statement.is_generated();
    let mut copied_up_to = 0;
    for (marker, place) in find(text) {
        if let Some(sql) = sql_of(&marker) {
            filled.push_span(&statement.slice(copied_up_to..place.start));
            filled.push(&sql, statement.slice(place.clone()).origin());
            copied_up_to = place.end;
        }
    }
    if copied_up_to == 0 {
        return statement.clone();
    }
    filled.push_span(&statement.slice(copied_up_to..text.len()));
    filled.finish()
}

/// Each marker of a text, with its bytes.
fn find(text: &str) -> Vec<(Marker, Range<usize>)> {
    let tokens: Vec<_> = tokens(text).collect();
    let spelling = |token: &Token| &text[token.range.clone()];
    let mut markers = Vec::new();
    let mut question_marks = 0;
    for (index, token) in tokens.iter().enumerate() {
        let start = token.range.start;
        match (spelling(token), &tokens[index + 1..]) {
            ("?", _) => {
                markers.push((Marker::Positional(question_marks), token.range.clone()));
                question_marks += 1;
            }
            (":", [name, ..]) if is_name(name) && !starts_json_path(text, &tokens[..=index]) => {
                let marker = Marker::Named(spelling(name).trim_matches('`').to_owned());
                if name.range.start == token.range.end {
                    markers.push((marker, start..name.range.end));
                }
            }
            (word, [opening, name, closing, ..])
                if word.eq_ignore_ascii_case("getArgument")
                    && name.kind == TokenKind::String
                    && [opening, closing].map(spelling) == ["(", ")"] =>
            {
                let marker = Marker::Named(unescape(spelling(name)));
                markers.push((marker, start..closing.range.end));
            }
            _ => {}
        }
    }
    markers
}

fn is_name(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Word | TokenKind::QuotedName)
}

/// Whether the colon at the end of `tokens` touches a value, as in `raw:owner`.
fn starts_json_path(text: &str, tokens: &[Token]) -> bool {
    let [.., before, colon] = tokens else {
        return false;
    };
    let ends_value =
        before.kind != TokenKind::Symbol || text[before.range.clone()].ends_with([')', ']']);
    ends_value && before.range.end == colon.range.start
}
