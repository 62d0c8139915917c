//! A recursive-descent parser for Spark SQL and the vendors' pipeline statements.
//!
//! This file is the cursor over tokens. Each of the others adds one part of the grammar.

mod cdc;
mod column;
mod comma;
mod definition;
mod expr;
mod from;
mod literal;
mod modify;
mod operand;
mod query;
mod statement;
mod types;

use datafusion::arrow::datatypes::DataType;
pub(crate) use from::READERS;

use super::ast::{Expr, Ident, Input, Path, Statement};
use super::lexer::{Token, TokenKind, tokens, unescape};
use crate::diagnostic::span::{Document, Span};
use crate::diagnostic::{Diagnostic, Error, Kind, Result, bail, closest};
use crate::dialect::Dialect;
use crate::restriction::Restrictions;
use crate::syntax::ast::StatementKind;
use crate::syntax::lexer::unquote;

/// How deep a statement's tree may be. Every later stage recurses over it.
pub const MAX_DEPTH: usize = 200;

/// Words that start a clause, and so cannot be an alias without `AS`.
const CLAUSE_WORDS: &str = "AND ANTI APPLY AS BY CLUSTER CREATE CROSS DELAY DISTRIBUTE ELSE END EXCEPT FOR FROM FULL \
    GROUP HAVING INNER INSERT INTERSECT JOIN KEYS LATERAL LEFT LIMIT MINUS NATURAL OFFSET ON OR ORDER PIVOT QUALIFY \
    RIGHT SELECT SEMI SET SORT THEN UNION UNPIVOT USING WATERMARK WHEN WHERE WINDOW WITH";

pub fn statement(text: Span, dialect: Dialect) -> Result<Statement> {
    let mut parser = Parser::new(text.clone(), dialect)?;
    let kind = match parser.whole_statement() {
        Ok(kind) => kind,
        // An error with help has found a likelier cause.
        Err(error)
            if error.kind == Kind::Syntax && (error.help.is_empty() || parser.alias_goes_on()) =>
        {
            return Err(parser.missing_comma().unwrap_or(error));
        }
        Err(error) => return Err(error),
    };
    Ok(Statement {
        kind,
        inputs: parser.inputs,
        dialect,
        span: text,
    })
}

/// A type, or columns as in `id INT, name STRING`, which make a struct.
pub fn schema(text: &str) -> Result<DataType> {
    parse_all(text, Parser::data_type).or_else(|_| parse_all(text, Parser::struct_fields))
}

/// The CHAR, VARCHAR and NOT NULL in a type.
pub fn restrictions(text: &str) -> Result<Restrictions> {
    Ok(parse_all(text, Parser::declared_type)?.1)
}

/// Columns and struct fields with their types, as in `id INT, address.zip STRING`.
pub fn hints(text: &str) -> Result<Vec<(Vec<String>, DataType)>> {
    parse_all(text, |parser| {
        parser.list(|parser| Ok((parser.path()?.parts, parser.data_type()?)))
    })
}

pub fn expression(text: &str) -> Result<Expr> {
    parse_all(text, Parser::expr)
}

/// A table's name that was given as a string or on the command line.
pub fn table_name(text: &str) -> Result<Vec<String>> {
    parse_all(text, Parser::path).map(|path| path.parts)
}

/// An error has no place, so that the caller can point at the string that held the text.
fn parse_all<T>(text: &str, rule: fn(&mut Parser) -> Result<T>) -> Result<T> {
    let parse =
        |mut parser: Parser| rule(&mut parser).and_then(|parsed| parser.finish().map(|()| parsed));
    let parsed =
        Parser::new(Span::whole(Document::new("text", text)), Dialect::default()).and_then(parse);
    parsed.map_err(|error| {
        Box::new(Diagnostic {
            span: None,
            ..*error
        })
    })
}

struct Parser {
    text: Span,
    dialect: Dialect,
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
    inputs: Vec<Input>,
    /// The names that `WITH` has defined around the cursor.
    with_names: Vec<String>,
    /// The keywords that were tried and missed, for "did you mean", with the token that each was tried at.
    missed: Vec<(usize, &'static str)>,
    /// The last token that was taken as an alias without `AS`.
    last_alias: Option<usize>,
}

impl Parser {
    fn new(text: Span, dialect: Dialect) -> Result<Self> {
        let mut tokens: Vec<_> = tokens(text.text()).collect();
        if let Some(stray) = tokens.iter().find(|token| token.kind == TokenKind::Unknown) {
            let first = text.text()[stray.range.start..]
                .chars()
                .next()
                .unwrap_or_default();
            let place = text.slice(stray.range.start..stray.range.start + first.len_utf8());
            match first {
                '\'' | '"' | '`' => bail!(Syntax at place, "this quote is never closed"),
                '/' => bail!(Syntax at place, "this comment is never closed"),
                '‘' | '’' | '“' | '”' => {
                    bail!(Syntax at place, "SQL needs straight quotes, not {first}")
                }
                _ => bail!(Syntax at place, "unexpected character {first:?}"),
            }
        }
        let end = text.text().len();
        tokens.push(Token {
            kind: TokenKind::End,
            range: end..end,
        });
        Ok(Self {
            text,
            dialect,
            tokens,
            next: 0,
            depth: 0,
            inputs: Vec::new(),
            with_names: Vec::new(),
            missed: Vec::new(),
            last_alias: None,
        })
    }

    fn whole_statement(&mut self) -> Result<StatementKind> {
        let kind = self.statement()?;
        self.finish()?;
        Ok(kind)
    }

    fn finish(&mut self) -> Result<()> {
        if self.kind(0) == TokenKind::End {
            return Ok(());
        }
        let error = self.expected("the end of the statement");
        let starts_another = ["CREATE", "INSERT", "SELECT", "APPLY", "DROP"]
            .iter()
            .any(|word| self.is(word));
        Err(if starts_another {
            error.help("a `;` is missing before this statement")
        } else {
            error
        })
    }

    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> TokenKind {
        self.token(ahead).kind
    }

    fn peek(&self, ahead: usize) -> &str {
        &self.text.text()[self.token(ahead).range.clone()]
    }

    fn here(&self) -> Span {
        self.text.slice(self.token(0).range.clone())
    }

    /// From `start` to the last token taken.
    fn since(&self, start: &Span) -> Span {
        start.to(&self
            .text
            .slice(self.tokens[self.next.saturating_sub(1)].range.clone()))
    }

    fn advance(&mut self) -> Span {
        let token = self.here();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    /// How many of the space-separated keywords and symbols of `phrase` come next.
    fn matching(&self, phrase: &str) -> usize {
        phrase
            .split(' ')
            .enumerate()
            .take_while(|(ahead, word)| self.peek(*ahead).eq_ignore_ascii_case(word))
            .count()
    }

    fn is(&self, phrase: &str) -> bool {
        self.matching(phrase) == phrase.split(' ').count()
    }

    fn is_any_at(&self, ahead: usize, words: &[&str]) -> bool {
        words
            .iter()
            .any(|word| self.peek(ahead).eq_ignore_ascii_case(word))
    }

    /// How far ahead the token stands that follows the parentheses which open `ahead`.
    fn after_parens(&self, mut ahead: usize) -> usize {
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

    fn eat(&mut self, phrase: &'static str) -> bool {
        let matched = self.matching(phrase);
        match phrase.split(' ').nth(matched) {
            Some(word) => {
                self.missed.retain(|(at, _)| *at >= self.next);
                self.missed.push((self.next + matched, word));
                false
            }
            None => {
                self.next += matched;
                true
            }
        }
    }

    /// The value of the first phrase that comes next.
    fn choose<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        choices
            .iter()
            .find(|(phrase, _)| self.eat(phrase))
            .map(|(_, value)| *value)
    }

    fn expect(&mut self, phrase: &'static str) -> Result<()> {
        if self.eat(phrase) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{phrase}`")))
        }
    }

    fn expected(&self, what: &str) -> Error {
        let slip_at = |word: usize, tried_at: usize| {
            let found = self.text.slice(self.tokens.get(word)?.range.clone());
            let keywords = self
                .missed
                .iter()
                .filter(|(at, it)| *at == tried_at && it.len() + 1 >= found.text().len());
            let keyword = closest(found.text(), keywords.map(|(_, keyword)| keyword))?;
            (found.text().len() > 2 && !keyword.eq_ignore_ascii_case(found.text()))
                .then_some((found, keyword))
        };
        // A phrase may have matched in part, and a misspelt keyword passes for an alias.
        let alias = self.alias_before();
        let slip = (self.next..self.next + 4)
            .rev()
            .find_map(|at| slip_at(at, at))
            .or_else(|| slip_at(alias?, self.next));
        match (slip, self.kind(0)) {
            (Some((found, keyword)), _) => {
                let error = Kind::Syntax.error(format!("unexpected word `{}`", found.text()));
                error.at(&found).help(format!("did you mean `{keyword}`?"))
            }
            (None, TokenKind::End) => Kind::Syntax
                .error(format!("expected {what}, but the statement ends here"))
                .at(&self.here()),
            (None, _) => Kind::Syntax
                .error(format!("expected {what}, found `{}`", self.peek(0)))
                .at(&self.here()),
        }
    }

    /// Fails if one of `phrases` comes next: Spark has them, and Lakeloom does not.
    fn refuse(&self, phrases: &[&str]) -> Result<()> {
        match phrases.iter().find(|phrase| self.is(phrase)) {
            Some(phrase) => bail!(Unsupported at self.here(), "{phrase} is not supported"),
            None => Ok(()),
        }
    }

    /// Counts one more level of the tree. [`Self::nested`] gives the levels back.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let error = Kind::Limit.error(format!(
                "the statement nests more than {MAX_DEPTH} levels deep"
            ));
            return Err(error
                .at(&self.here())
                .help("move a part of it into a column or view of its own"));
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.depth;
        self.deepen()?;
        let parsed = parse(self);
        self.depth = outer;
        parsed
    }

    fn after<T>(
        &mut self,
        phrase: &'static str,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(phrase).then(|| parse(self)).transpose()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn in_parens<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = parse(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    fn list_in_parens<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.in_parens(|parser| parser.list(item))
    }

    fn is_name(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), TokenKind::Word | TokenKind::QuotedName)
    }

    /// Whether a name comes next that cannot be the start of a clause.
    fn is_bare_name(&self) -> bool {
        self.is_name(0) && !CLAUSE_WORDS.split(' ').any(|word| self.is(word))
    }

    /// Whether an alias comes next, with `AS` or without.
    fn has_alias(&mut self) -> bool {
        let is_bare = self.is_bare_name();
        self.last_alias = is_bare.then_some(self.next);
        is_bare || self.eat("AS")
    }

    fn ident(&mut self) -> Result<Ident> {
        let name = match (self.kind(0), self.peek(0)) {
            (TokenKind::Word, word) => word.to_owned(),
            (TokenKind::QuotedName, quoted) => quoted[1..quoted.len() - 1].replace("``", "`"),
            (TokenKind::String, _) => {
                return Err(self
                    .expected("a name")
                    .help("Spark quotes names with backticks: `a b`"));
            }
            _ => return Err(self.expected("a name")),
        };
        Ok(Ident {
            name,
            span: self.advance(),
        })
    }

    fn path(&mut self) -> Result<Path> {
        let start = self.here();
        if self.eat("IDENTIFIER (") {
            let mut name = self.string()?;
            while self.eat("||") {
                name += &self.string()?;
            }
            self.expect(")")?;
            let span = self.since(&start);
            return Ok(Path {
                parts: table_name(&name).map_err(|error| error.at(&span))?,
                span,
            });
        }
        let mut parts = vec![self.ident()?.name];
        while self.is(".") && self.is_name(1) {
            self.advance();
            parts.push(self.ident()?.name);
        }
        Ok(Path {
            parts,
            span: self.since(&start),
        })
    }

    /// Strings that follow each other are one.
    fn string(&mut self) -> Result<String> {
        if self.kind(0) != TokenKind::String {
            return Err(self.expected("a string in quotes"));
        }
        let mut value = String::new();
        while self.kind(0) == TokenKind::String {
            let token = self.advance();
            value += &if self.dialect.raw_strings {
                unquote(token.text()).to_owned()
            } else {
                unescape(token.text())
            };
        }
        Ok(value)
    }

    fn integer<T: std::str::FromStr>(&mut self) -> Result<T> {
        let number = self
            .peek(0)
            .parse()
            .map_err(|_| self.expected("a whole number"))?;
        self.advance();
        Ok(number)
    }
}
