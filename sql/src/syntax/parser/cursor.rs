//! The steps that the grammar is written in: looking at tokens, taking them, and reading lists.
//!
//! A *phrase* is keywords and symbols with spaces between them, such as `"FILTER ( WHERE"`.
//! `ahead` counts tokens from the cursor, so 0 is the next one.

use super::{MAX_DEPTH, MissedKeyword, Parser};
use crate::diagnostic::span::Span;
use crate::diagnostic::{Kind, Result};
use crate::syntax::lexer::{Token, TokenKind};

// Looking.
impl Parser {
    /// A token ahead of the cursor. Past the end, it is the end.
    pub(super) fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn kind(&self, ahead: usize) -> TokenKind {
        self.token(ahead).kind
    }

    /// The text of a token ahead of the cursor.
    pub(super) fn peek(&self, ahead: usize) -> &str {
        self.text_of(self.token(ahead))
    }

    pub(super) fn text_of(&self, token: &Token) -> &str {
        &self.text.text()[token.range.clone()]
    }

    pub(super) fn span_of(&self, token: &Token) -> Span {
        self.text.slice(token.range.clone())
    }

    /// The span of the next token.
    pub(super) fn here(&self) -> Span {
        self.span_of(self.token(0))
    }

    /// The span from `start` to the last token taken.
    pub(super) fn since(&self, start: &Span) -> Span {
        let last_taken = &self.tokens[self.next.saturating_sub(1)];
        start.to(&self.span_of(last_taken))
    }

    /// Whether `phrase` comes next.
    pub(super) fn is(&self, phrase: &str) -> bool {
        self.matching_words(phrase) == phrase.split_ascii_whitespace().count()
    }

    /// Whether one of `phrases` comes next.
    pub(super) fn is_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.is(phrase))
    }

    /// Whether the token `ahead` is one of `words`.
    pub(super) fn is_any_at(&self, ahead: usize, words: &[&str]) -> bool {
        let found = self.peek(ahead);
        words.iter().any(|word| found.eq_ignore_ascii_case(word))
    }

    /// How many words from the start of `phrase` come next.
    fn matching_words(&self, phrase: &str) -> usize {
        phrase
            .split_ascii_whitespace()
            .enumerate()
            .take_while(|(ahead, word)| self.peek(*ahead).eq_ignore_ascii_case(word))
            .count()
    }

    /// How far ahead the token stands that follows the parentheses which open `ahead`.
    pub(super) fn past_parens(&self, mut ahead: usize) -> usize {
        let mut open = 0;
        loop {
            match self.peek(ahead) {
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            ahead += 1;
            if open <= 0 || self.kind(ahead) == TokenKind::End {
                return ahead;
            }
        }
    }
}

// Taking.
impl Parser {
    /// Takes the next token, whatever it is.
    pub(super) fn advance(&mut self) -> Span {
        let token = self.here();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    /// Takes `phrase` if it comes next, and says whether it did.
    ///
    /// Unlike [`Self::is`], it remembers a miss, which an error may offer as "did you mean".
    pub(super) fn eat(&mut self, phrase: &'static str) -> bool {
        let matched = self.matching_words(phrase);
        let Some(keyword) = phrase.split_ascii_whitespace().nth(matched) else {
            self.next += matched;
            return true;
        };
        let token = self.next + matched;
        self.missed.retain(|missed| missed.token >= self.next);
        self.missed.push(MissedKeyword { keyword, token });
        false
    }

    /// Takes `phrase`, which must come next.
    pub(super) fn expect(&mut self, phrase: &'static str) -> Result<()> {
        if self.eat(phrase) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{phrase}`")))
        }
    }

    /// Takes the first of the phrases that comes next, and gives its value.
    pub(super) fn choose<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        let (_, value) = choices.iter().find(|(phrase, _)| self.eat(phrase))?;
        Some(*value)
    }

    /// Takes one of the phrases, which must come next. `what` describes them in the error.
    pub(super) fn expect_choice<T: Copy>(
        &mut self,
        choices: &[(&'static str, T)],
        what: &str,
    ) -> Result<T> {
        self.choose(choices).ok_or_else(|| self.expected(what))
    }

    /// `[phrase | default]`, where `default` spells out what silence means. Says whether it took
    /// `phrase`.
    pub(super) fn switch(&mut self, phrase: &'static str, default: &'static str) -> bool {
        if self.eat(phrase) {
            return true;
        }
        self.eat(default);
        false
    }
}

// Combining rules.
impl Parser {
    /// `[phrase rule]`
    pub(super) fn after<T>(
        &mut self,
        phrase: &'static str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.eat(phrase) {
            rule(self).map(Some)
        } else {
            Ok(None)
        }
    }

    /// `( rule )`
    pub(super) fn in_parens<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = rule(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    /// `item, ...`
    pub(super) fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `( item, ... )`
    pub(super) fn list_in_parens<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.in_parens(|parser| parser.list(item))
    }

    /// `( [item, ...] )`
    pub(super) fn possibly_empty_list<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.eat("( )") {
            Ok(Vec::new())
        } else {
            self.list_in_parens(item)
        }
    }

    /// `( item, ... ) | item, ...`
    pub(super) fn list_in_optional_parens<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.is("(") {
            self.list_in_parens(item)
        } else {
            self.list(item)
        }
    }

    /// Reads by `rule`, one level further down the tree.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer_depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = outer_depth;
        parsed
    }

    /// Counts one more level of the tree. [`Self::nested`] gives the levels back.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("the statement nests more than {MAX_DEPTH} levels deep");
            let error = Kind::Limit.error(message).at(&self.here());
            return Err(error.help("move a part of it into a column or view of its own"));
        }
        Ok(())
    }
}
