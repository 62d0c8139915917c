//! Spark SQL's tokens.

use logos::{Lexer, Logos};

use crate::diagnostic::span::Span;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"\s+")]
pub enum TokenKind {
    /// A keyword or a name. Spark reserves almost no words, so the parser tells them apart.
    #[regex(r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*", priority = 1)]
    Word,
    #[regex(r"`([^`]|``)*`")]
    QuotedName,
    #[regex(r#"'([^'\\]|\\[\s\S]|'')*'|"([^"\\]|\\[\s\S]|"")*""#)]
    #[regex(r#"[rR]'[^']*'|[rR]"[^"]*""#)]
    String,
    #[regex(
        r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?([lLsSyYdDfF]|[bB][dD])?",
        priority = 3
    )]
    Number,
    #[regex(r"<=>|<>|<=|>=|==|!=|=>|->|\|\||::|[-+*/%=<>!&|^~(),.;:\[\]]")]
    Symbol,
    #[token("--", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// A stray character, or a quote or comment that never closes.
    Unknown,
    End,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: TokenKind,
    pub range: std::ops::Range<usize>,
}

fn line_comment(lexer: &mut Lexer<TokenKind>) {
    lexer.bump(
        lexer
            .remainder()
            .find(['\n', '\r'])
            .unwrap_or(lexer.remainder().len()),
    );
}

/// Block comments nest.
fn block_comment(lexer: &mut Lexer<TokenKind>) -> bool {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut at) = (1, 0);
    while depth > 0 && at < rest.len() {
        match rest[at..] {
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    lexer.bump(at);
    depth == 0
}

pub(crate) fn tokens_and_comments(text: &str) -> impl Iterator<Item = Token> {
    TokenKind::lexer(text).spanned().map(|(kind, range)| Token {
        kind: kind.unwrap_or(TokenKind::Unknown),
        range,
    })
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    tokens_and_comments(text).filter(|token| token.kind != TokenKind::Comment)
}

/// The text without what cannot change a result: comments, layout and the case of words.
pub fn normalize(span: &Span) -> String {
    let words = tokens(span.text()).map(|token| match token.kind {
        TokenKind::Word => span.text()[token.range].to_lowercase(),
        _ => span.text()[token.range].to_owned(),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// The string token for a value. `${` is kept from being taken for a parameter.
pub fn escape(value: &str) -> String {
    format!(
        "'{}'",
        value
            .replace('\\', r"\\")
            .replace('\'', r"\'")
            .replace('\n', r"\n")
            .replace("${", r"$\{")
    )
}

/// A string token without its quotes.
pub(crate) fn unquote(token: &str) -> &str {
    let quoted = token.trim_start_matches(['r', 'R']);
    &quoted[1..quoted.len() - 1]
}

/// The value of a string token.
pub(crate) fn unescape(token: &str) -> String {
    if token.starts_with(['r', 'R']) {
        return unquote(token).to_owned();
    }
    let quote = if token.starts_with('"') { '"' } else { '\'' };
    let mut value = Vec::<u16>::new();
    let mut rest = token[1..token.len() - 1].chars();
    while let Some(c) = rest.next() {
        let code = |skip: usize, digits: usize, radix: u32| {
            let text = rest
                .as_str()
                .get(skip..skip + digits)
                .filter(|text| !text.starts_with('+'))?;
            Some((u32::from_str_radix(text, radix).ok()?, skip + digits))
        };
        let numeric = match (c, rest.clone().next()) {
            ('\\', Some('u')) => code(1, 4, 16),
            ('\\', Some('U')) => code(1, 8, 16),
            ('\\', Some('0' | '1')) => code(0, 3, 8),
            _ => None,
        };
        if let Some((code, length)) = numeric {
            match char::from_u32(code) {
                Some(c) => value.extend_from_slice(c.encode_utf16(&mut [0; 2])),
                // One half of a surrogate pair; the next escape holds the other.
                None => value.push(code as u16),
            }
            rest.nth(length - 1);
            continue;
        }
        let c = match if c == '\\' || c == quote {
            rest.next()
        } else {
            None
        } {
            None => c,
            Some('0') => '\0',
            Some('b') => '\x08',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('Z') => '\x1a',
            // LIKE needs to see these backslashes.
            Some(wildcard @ ('%' | '_')) => {
                value.push(u16::from(b'\\'));
                wildcard
            }
            Some(other) => other,
        };
        value.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&value)
}
