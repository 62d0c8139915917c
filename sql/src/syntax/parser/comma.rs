//! Finds a comma that was left out, by putting one in and parsing again.

use super::{CLAUSE_WORDS, Parser};
use crate::diagnostic::span::{Document, Span};
use crate::diagnostic::{Error, Kind};
use crate::dialect::Dialect;
use crate::syntax::lexer::TokenKind;

/// So many commas are tried in one statement, to learn whether the first was right.
const MAX_REPAIRS: usize = 8;

impl Parser {
    /// A better error than the one at which the parser has stopped, if a comma would have let it go on.
    pub(super) fn missing_comma(&self) -> Option<Error> {
        let mut candidates = self
            .likely_commas()
            .into_iter()
            .filter(|token| self.could_start_an_item(*token));
        let token = candidates.find(|token| self.is_mended_by_comma(*token, MAX_REPAIRS))?;
        let before = self.text.slice(self.tokens[token - 1].range.clone());
        let after = self.text.slice(self.tokens[token].range.clone());
        let error = Kind::Syntax.error(format!("a comma is missing before `{}`", after.text()));
        Some(
            error
                .at(&after)
                .help(format!("add one after `{}`", before.text())),
        )
    }

    /// A clause's word would pass for a column's name after a comma, but nobody means that.
    fn could_start_an_item(&self, token: usize) -> bool {
        let word = &self.text.text()[self.tokens[token].range.clone()];
        let is_called = self
            .tokens
            .get(token + 1)
            .is_some_and(|next| &self.text.text()[next.range.clone()] == "(");
        is_called
            || !CLAUSE_WORDS
                .split(' ')
                .any(|clause| clause.eq_ignore_ascii_case(word))
    }

    /// Whether the word that was taken for an alias is the start of a call or of a longer name.
    pub(super) fn alias_goes_on(&self) -> bool {
        let touches = |alias: usize| self.tokens[alias].range.end == self.token(0).range.start;
        self.alias_before().is_some_and(touches) && (self.is("(") || self.is("."))
    }

    /// The token before the cursor, if it was taken for an alias without `AS`.
    pub(super) fn alias_before(&self) -> Option<usize> {
        self.last_alias.filter(|alias| alias + 1 == self.next)
    }

    /// The tokens before which a comma may be missing, the likelier first.
    fn likely_commas(&self) -> Vec<usize> {
        let Some(alias) = self.alias_before() else {
            return if self.next == 0 {
                Vec::new()
            } else {
                vec![self.next]
            };
        };
        let gap = self.tokens[alias - 1].range.end..self.tokens[alias].range.start;
        let starts_a_line = self.text.text()[gap].contains('\n');
        if starts_a_line || self.kind(0) == TokenKind::Symbol {
            vec![alias, self.next]
        } else {
            vec![self.next, alias]
        }
    }

    fn is_mended_by_comma(&self, token: usize, repairs: usize) -> bool {
        let (head, tail) = self.text.text().split_at(self.tokens[token].range.start);
        let text = Span::whole(Document::new("sql", format!("{head},{tail}")));
        let Ok(mut again) = Parser::new(text, Dialect::default()) else {
            return false;
        };
        if again.whole_statement().is_ok() {
            return true;
        }
        // The comma itself is one more token.
        if again.next <= self.next + 1 || repairs == 0 {
            return repairs == 0;
        }
        let is_unfinished = again.kind(0) == TokenKind::End;
        is_unfinished
            || again
                .likely_commas()
                .first()
                .is_some_and(|next| again.is_mended_by_comma(*next, repairs - 1))
    }
}
