//! Finds a comma that was left out, by putting one in and parsing again.
//!
//! Tokens go by their index here, and a comma is put before its token.

use super::Parser;
use super::word::is_clause_word;
use crate::diagnostic::span::{Document, Span};
use crate::diagnostic::{Error, Kind};
use crate::dialect::Dialect;
use crate::syntax::lexer::TokenKind;

/// How many further commas are tried in one statement, to learn whether the first was right.
const MAX_REPAIRS: usize = 8;

impl Parser {
    /// A better error than the one at which the parser has stopped, if a comma would have let it
    /// go on.
    pub(super) fn missing_comma(&self) -> Option<Error> {
        let token = self.likely_commas().into_iter().find(|&token| {
            self.could_start_an_item(token) && self.is_mended_by_comma(token, MAX_REPAIRS)
        })?;
        let before = self.text_of(&self.tokens[token - 1]);
        let after = self.span_of(&self.tokens[token]);
        let error = Kind::Syntax.error(format!("a comma is missing before `{}`", after.text()));
        Some(error.at(&after).help(format!("add one after `{before}`")))
    }

    /// Whether the word that was taken for an alias is the start of a call or of a longer name.
    pub(super) fn alias_goes_on(&self) -> bool {
        let Some(alias) = self.alias_before() else {
            return false;
        };
        let touches_next = self.tokens[alias].range.end == self.token(0).range.start;
        touches_next && self.is_any(&["(", "."])
    }

    /// The tokens before which a comma may be missing, the likelier first.
    fn likely_commas(&self) -> Vec<usize> {
        if self.next == 0 {
            return Vec::new();
        }
        let Some(alias) = self.alias_before() else {
            return vec![self.next];
        };
        let gap = self.tokens[alias - 1].range.end..self.tokens[alias].range.start;
        let starts_a_line = self.text.text()[gap].contains('\n');
        if starts_a_line || self.kind(0) == TokenKind::Symbol {
            vec![alias, self.next]
        } else {
            vec![self.next, alias]
        }
    }

    /// Whether a list's item may start at `token`. A clause's word would pass for a column's name
    /// after a comma, but nobody means that.
    fn could_start_an_item(&self, token: usize) -> bool {
        let following = self.tokens.get(token + 1);
        let is_called = following.is_some_and(|following| self.text_of(following) == "(");
        is_called || !is_clause_word(self.text_of(&self.tokens[token]))
    }

    /// Whether the statement parses with a comma before `token`, and with others where it then
    /// stops. A statement that is unfinished, or that uses up the repairs, counts as mended.
    fn is_mended_by_comma(&self, token: usize, repairs_left: usize) -> bool {
        let (head, tail) = self.text.text().split_at(self.tokens[token].range.start);
        let text = Span::whole(Document::new("sql", format!("{head},{tail}")));
        let Ok(mut retry) = Parser::new(text, Dialect::default()) else {
            return false;
        };
        if retry.read_all(Parser::statement).is_ok() || repairs_left == 0 {
            return true;
        }
        // The comma itself is one more token.
        let got_further = retry.next > self.next + 1;
        if !got_further {
            return false;
        }
        if retry.kind(0) == TokenKind::End {
            return true;
        }
        match retry.likely_commas().first() {
            Some(&next) => retry.is_mended_by_comma(next, repairs_left - 1),
            None => false,
        }
    }
}
