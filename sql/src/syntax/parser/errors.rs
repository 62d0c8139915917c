//! Says why the parser has stopped, and which keyword a misspelt word may stand for.

use super::Parser;
use crate::diagnostic::remedy::Fix;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Error, Kind, Result, bail, closest};
use crate::syntax::lexer::{Token, TokenKind};

/// How many tokens from the cursor on may be the misspelt one. A phrase may have matched in part.
const MISSPELLING_REACH: usize = 4;

impl Parser {
    /// The error for a cursor that is not at `what`.
    pub(super) fn expected(&self, what: &str) -> Error {
        if self.is(":") && self.is_name(1) {
            return self.unfilled_marker();
        }
        if let Some(error) = self.misspelt_keyword() {
            return error;
        }
        let message = if self.kind(0) == TokenKind::End {
            format!("expected {what}, but the statement ends here")
        } else {
            format!("expected {what}, found `{}`", self.peek(0))
        };
        Kind::Syntax.error(message).at(&self.here())
    }

    /// The error for a `:name` at the cursor, which nothing has given a value.
    fn unfilled_marker(&self) -> Error {
        let name = self.peek(1).trim_matches('`');
        let place = self.here().to(&self.span_of(self.token(1)));
        let error = Kind::NotFound.error(format!("the parameter `{name}` has no value"));
        if place.is_generated() {
            return error
                .at(&place)
                .help(format!("pass it: args={{\"{name}\": ...}}"));
        }
        let error = error.help(format!(
            "give it a default: CREATE WIDGET TEXT {name} DEFAULT '...'"
        ));
        error
            .at(&place)
            .remedy("or give it a value", Fix::set_parameter(name, None))
    }

    /// Fails if one of `phrases` comes next: Spark has them, and Lakeloom does not.
    pub(super) fn refuse(&self, phrases: &[&str]) -> Result<()> {
        if let Some(phrase) = phrases.iter().find(|phrase| self.is(phrase)) {
            bail!(Unsupported at self.here(), "{phrase} is not supported");
        }
        Ok(())
    }

    /// The error for a word near the cursor that is close to a keyword which was missed.
    fn misspelt_keyword(&self) -> Option<Error> {
        for token in (self.next..self.next + MISSPELLING_REACH).rev() {
            if let Some(error) = self.misspelling(token, token) {
                return Some(error);
            }
        }
        // A misspelt keyword passes for an alias, and the keyword is then tried after it.
        self.misspelling(self.alias_before()?, self.next)
    }

    /// The error for the token `word`, if it is close to a keyword missed at the token `tried_at`.
    fn misspelling(&self, word: usize, tried_at: usize) -> Option<Error> {
        let span = self.span_of(self.tokens.get(word)?);
        let found = span.text();
        let candidates = self
            .missed
            .iter()
            .filter(|missed| missed.token == tried_at && missed.keyword.len() + 1 >= found.len())
            .map(|missed| missed.keyword);
        let keyword = closest(found, candidates)?;
        if found.len() <= 2 || keyword.eq_ignore_ascii_case(found) {
            return None;
        }
        let error = Kind::Syntax.error(format!("unexpected word `{found}`"));
        Some(error.at(&span).help(format!("did you mean `{keyword}`?")))
    }
}

/// The error for text that the lexer could not read. It points at the first character.
pub(super) fn unknown_token(text: &Span, token: &Token) -> Error {
    let start = token.range.start;
    let first = text.text()[start..].chars().next().unwrap_or_default();
    let message = match first {
        '\'' | '"' | '`' => "this quote is never closed".to_owned(),
        '/' => "this comment is never closed".to_owned(),
        '$' if text.text()[start..].starts_with("$$") => {
            let error = Kind::Unsupported.error("a function's body between `$$` is not supported");
            let help = "write it in SQL after RETURN, or register it with `spark.udf.register`";
            return error.at(&text.slice(start..start + 2)).help(help);
        }
        '‘' | '’' | '“' | '”' => format!("SQL needs straight quotes, not {first}"),
        _ => format!("unexpected character {first:?}"),
    };
    let place = text.slice(start..start + first.len_utf8());
    Kind::Syntax.error(message).at(&place)
}
