//! The smallest rules: names, aliases, strings and whole numbers.

use std::str::FromStr;

use super::{Parser, table_name};
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Result};
use crate::syntax::ast::{Ident, Path};
use crate::syntax::lexer::{TokenKind, unescape, unquote};

/// Words that start a clause, and so cannot be an alias without `AS`.
const CLAUSE_WORDS: &str = "AND ANTI APPLY AS BY CLUSTER CREATE CROSS DELAY DISTRIBUTE ELSE END \
    EXCEPT FOR FROM FULL GROUP HAVING INNER INSERT INTERSECT JOIN KEYS LATERAL LEFT LIMIT MINUS \
    NATURAL OFFSET ON OR ORDER PIVOT QUALIFY RIGHT SELECT SEMI SET SORT THEN UNION UNPIVOT USING \
    WATERMARK WHEN WHERE WINDOW WITH";

pub(super) fn is_clause_word(word: &str) -> bool {
    let mut clause_words = CLAUSE_WORDS.split(' ');
    clause_words.any(|clause| clause.eq_ignore_ascii_case(word))
}

impl Parser {
    pub(super) fn is_name(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), TokenKind::Word | TokenKind::QuotedName)
    }

    /// Whether a name comes next that cannot be the start of a clause.
    pub(super) fn is_bare_name(&self) -> bool {
        self.is_name(0) && !is_clause_word(self.peek(0))
    }

    /// Whether an alias comes next, with `AS` or without. It takes the `AS`.
    pub(super) fn starts_alias(&mut self) -> bool {
        if self.is_bare_name() {
            self.last_alias = Some(self.next);
            return true;
        }
        self.last_alias = None;
        self.eat("AS")
    }

    /// The index of the token before the cursor, if it was taken for an alias without `AS`.
    pub(super) fn alias_before(&self) -> Option<usize> {
        self.last_alias.filter(|alias| alias + 1 == self.next)
    }

    /// A word, or any name in backticks.
    pub(super) fn ident(&mut self) -> Result<Ident> {
        let text = self.peek(0);
        let name = match self.kind(0) {
            TokenKind::Word => text.to_owned(),
            TokenKind::QuotedName => text[1..text.len() - 1].replace("``", "`"),
            TokenKind::String => {
                let error = self.expected("a name");
                return Err(error.help("Spark quotes names with backticks: `a b`"));
            }
            _ => return Err(self.expected("a name")),
        };
        let span = self.advance();
        Ok(Ident { name, span })
    }

    /// `[( ident, ... )]`
    pub(super) fn column_names(&mut self) -> Result<Vec<Ident>> {
        if self.is("(") {
            self.list_in_parens(Self::ident)
        } else {
            Ok(Vec::new())
        }
    }

    /// `ident [. ident]... | IDENTIFIER ( computed_path`
    pub(super) fn path(&mut self) -> Result<Path> {
        let start = self.here();
        if self.eat("IDENTIFIER (") {
            return self.computed_path(&start);
        }
        let mut parts = vec![self.ident()?.name];
        while self.is(".") && self.is_name(1) {
            self.advance();
            parts.push(self.ident()?.name);
        }
        let span = self.since(&start);
        Ok(Path { parts, span })
    }

    /// `path | string`. A string is the folder of a Delta table.
    pub(super) fn table_path(&mut self) -> Result<Path> {
        if self.kind(0) != TokenKind::String {
            return self.path();
        }
        let start = self.here();
        let parts = vec!["delta".to_owned(), self.string()?];
        let span = self.since(&start);
        Ok(Path { parts, span })
    }

    /// After `IDENTIFIER (`: `{string [|| string]... | expr} )`
    fn computed_path(&mut self, start: &Span) -> Result<Path> {
        let is_text = |ahead| self.kind(ahead) == TokenKind::String || self.peek(ahead) == "||";
        let end_of_text = (0..).take_while(|ahead| is_text(*ahead)).count();
        if self.peek(end_of_text) != ")" {
            let earlier = self.computed_names.len();
            let name = self.expr()?;
            self.expect(")")?;
            self.computed_names.truncate(earlier);
            self.computed_names.push(name);
            let parts = vec!["identifier".to_owned()];
            let span = self.since(start);
            return Ok(Path { parts, span });
        }
        let mut name = self.string()?;
        while self.eat("||") {
            name += &self.string()?;
        }
        self.expect(")")?;
        let span = self.since(start);
        let parts = table_name(&name).at(&span)?;
        Ok(Path { parts, span })
    }

    /// `'text' ...`. Strings that follow each other are one.
    pub(super) fn string(&mut self) -> Result<String> {
        if self.kind(0) != TokenKind::String {
            return Err(self.expected("a string in quotes"));
        }
        let mut value = String::new();
        while self.kind(0) == TokenKind::String {
            let token = self.advance();
            if self.dialect.raw_strings {
                value += unquote(token.text());
            } else {
                value += &unescape(token.text());
            }
        }
        Ok(value)
    }

    /// A number without a sign, which must fit `T`.
    pub(super) fn number<T: FromStr>(&mut self) -> Result<T> {
        let Ok(number) = self.peek(0).parse() else {
            return Err(self.expected("a whole number"));
        };
        self.advance();
        Ok(number)
    }
}
