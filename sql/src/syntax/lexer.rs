//! Cuts Spark SQL into tokens, and reads and writes the escapes of its strings.

use std::ops::Range;

use logos::{Lexer, Logos};

use crate::diagnostic::span::Span;

/// The kinds of token. White space between them is skipped.
#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"\s+")]
pub enum TokenKind {
    /// A keyword or a name. Spark reserves almost no words, so the parser tells them apart.
    #[regex(r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*", priority = 1)]
    Word,
    #[regex(r"`([^`]|``)*`")]
    QuotedName,
    /// Text in single or double quotes. With `r` before it, it has no escapes.
    #[regex(r#"'([^'\\]|\\[\s\S]|'')*'|"([^"\\]|\\[\s\S]|"")*""#)]
    #[regex(r#"[rR]'[^']*'|[rR]"[^"]*""#)]
    String,
    #[regex(
        r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?([lLsSyYdDfF]|[bB][dD])?",
        priority = 3
    )]
    /// A number without its sign, and with any suffix that gives its type.
    Number,
    #[regex(r"<=>|<>|<=|>=|==|!=|=>|->|\|\||::|[-+*/%=<>!&|^~@(),.;:\[\]]")]
    Symbol,
    #[token("--", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// A stray character, or a quote or comment that never closes.
    Unknown,
    /// The end of the text, which the parser adds after the last token.
    End,
}

/// A token's kind, and the bytes of the text that it covers.
#[derive(Debug, Clone)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

/// Takes the rest of a line comment.
fn line_comment(lexer: &mut Lexer<TokenKind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
}

/// Takes the rest of a block comment, and says whether it closes. Block comments nest.
fn block_comment(lexer: &mut Lexer<TokenKind>) -> bool {
    let rest = lexer.remainder().as_bytes();
    let mut depth = 1;
    let mut length = 0;
    while depth > 0 && length < rest.len() {
        match rest[length..] {
            [b'/', b'*', ..] => {
                depth += 1;
                length += 2;
            }
            [b'*', b'/', ..] => {
                depth -= 1;
                length += 2;
            }
            _ => length += 1,
        }
    }
    lexer.bump(length);
    depth == 0
}

pub(super) fn tokens_and_comments(text: &str) -> impl Iterator<Item = Token> {
    TokenKind::lexer(text).spanned().map(|(kind, range)| Token {
        kind: kind.unwrap_or(TokenKind::Unknown),
        range,
    })
}

/// The tokens of `text`, without its comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    tokens_and_comments(text).filter(|token| token.kind != TokenKind::Comment)
}

/// The text cut at its comments: code comes first and last, and a comment between each two.
pub fn split_at_comments(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut code_start = 0;
    for token in tokens_and_comments(text) {
        if token.kind == TokenKind::Comment {
            parts.push(&text[code_start..token.range.start]);
            code_start = token.range.end;
            parts.push(&text[token.range]);
        }
    }
    parts.push(&text[code_start..]);
    parts
}

/// The text with a space in place of each comment.
pub fn without_comments(text: &str) -> String {
    let code: Vec<_> = split_at_comments(text).into_iter().step_by(2).collect();
    code.join(" ")
}

/// The text without what cannot change a result: comments, layout and the case of words.
pub fn normalize(span: &Span) -> String {
    let text = span.text();
    let words = tokens(text).map(|token| match token.kind {
        TokenKind::Word => text[token.range].to_lowercase(),
        _ => text[token.range].to_owned(),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// The string token for a value. `${` is kept from being taken for a parameter.
pub fn escape(value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace('\'', r"\'")
        .replace('\n', r"\n")
        .replace("${", r"$\{");
    format!("'{escaped}'")
}

/// A string token without its quotes.
pub(super) fn unquote(token: &str) -> &str {
    let quoted = token.trim_start_matches(['r', 'R']);
    &quoted[1..quoted.len() - 1]
}

/// The value of a string token.
pub(super) fn unescape(token: &str) -> String {
    if token.starts_with(['r', 'R']) {
        return unquote(token).to_owned();
    }
    let quote = if token.starts_with('"') { '"' } else { '\'' };
    // In UTF-16, since two escapes may hold the halves of a surrogate pair.
    let mut value = Vec::new();
    let mut rest = unquote(token).chars();
    while let Some(character) = rest.next() {
        if character == '\\'
            && let Some((code, after)) = numeric_escape(rest.as_str())
        {
            match char::from_u32(code) {
                Some(whole) => push_utf16(&mut value, whole),
                None => value.push(code as u16),
            }
            rest = after.chars();
        } else if (character == '\\' || character == quote)
            && let Some(escaped) = rest.next()
        {
            // LIKE needs to see the backslashes before its wildcards.
            if matches!(escaped, '%' | '_') {
                push_utf16(&mut value, '\\');
            }
            push_utf16(&mut value, meaning_of_escaped(escaped));
        } else {
            push_utf16(&mut value, character);
        }
    }
    String::from_utf16_lossy(&value)
}

/// Reads `u00e9`, `U0001F600` or the octal `101` from the text after a backslash. Gives the code,
/// and the text that follows it.
fn numeric_escape(text: &str) -> Option<(u32, &str)> {
    let (place, radix) = match text.chars().next()? {
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        '0' | '1' => (0..3, 8),
        _ => return None,
    };
    let after = text.get(place.end..)?;
    let digits = text.get(place)?;
    // Rust would read this as a sign.
    if digits.starts_with('+') {
        return None;
    }
    Some((u32::from_str_radix(digits, radix).ok()?, after))
}

/// What a character stands for after a backslash. Most stand for themselves.
fn meaning_of_escaped(escaped: char) -> char {
    match escaped {
        '0' => '\0',
        'b' => '\x08',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'Z' => '\x1a',
        other => other,
    }
}

fn push_utf16(units: &mut Vec<u16>, character: char) {
    units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
}
