//! A recursive-descent parser for Spark SQL and the vendors' pipeline statements.
//!
//! This file has the ways in, and the [`Parser`]'s state. [`cursor`] moves over the tokens,
//! [`errors`] and [`comma`] explain why the parser has stopped, and each of the other files adds
//! one part of the grammar, from [`mod@statement`] down to [`literal`] and [`word`].
//!
//! The comment of a function shows the grammar that it reads:
//!
//! | Notation | Meaning |
//! | --- | --- |
//! | `SELECT`, `(` | This keyword, in any case, or this symbol |
//! | `expr` | What the function of this name reads |
//! | `[a]` | `a`, or nothing |
//! | `{a \| b}` | Either `a` or `b` |
//! | `a ...` | One or more of `a` |
//! | `a, ...` | One or more of `a`, with commas between them |
//!
//! Where a comment says "after `X`", the caller has taken `X`.

mod alter;
mod call;
mod cdc;
mod column;
mod comma;
mod cursor;
mod definition;
mod errors;
mod expr;
mod flow;
mod from;
mod function;
mod governance;
mod grouping;
mod input;
mod lake_files;
mod literal;
mod load;
mod modify;
mod operand;
mod query;
mod select;
mod session;
mod statement;
mod table;
mod types;
mod variable;
mod widget;
mod window;
mod word;

use datafusion::arrow::datatypes::DataType;
pub(crate) use input::READERS;

use crate::diagnostic::span::{Document, Span};
use crate::diagnostic::{Kind, Result};
use crate::dialect::Dialect;
use crate::restriction::Restrictions;
use crate::syntax::ast::{Expr, Input, Path, SelectItem, Statement};
use crate::syntax::lexer::{Token, TokenKind, tokens};

/// How deep a statement's tree may be. Every later stage recurses over it.
pub const MAX_DEPTH: usize = 200;

/// Parses one statement, without its semicolon.
pub fn statement(text: Span, dialect: Dialect) -> Result<Statement> {
    let mut parser = Parser::new(text.clone(), dialect)?;
    match parser.read_all(Parser::statement) {
        Ok(kind) => Ok(Statement {
            kind,
            inputs: parser.inputs,
            computed_names: parser.computed_names,
            dialect,
            span: text,
        }),
        Err(error) => {
            // An error with help has found a likelier cause.
            let may_lack_comma =
                error.kind == Kind::Syntax && (error.help.is_empty() || parser.alias_goes_on());
            if may_lack_comma && let Some(better) = parser.missing_comma() {
                return Err(better);
            }
            Err(error)
        }
    }
}

/// Parses a type, or columns as in `id INT, name STRING`, which make a struct.
pub fn schema(text: &str) -> Result<DataType> {
    match parse_string(text, Parser::data_type) {
        Ok(data_type) => Ok(data_type),
        Err(_) => parse_string(text, Parser::bare_struct),
    }
}

/// Parses a type for the CHAR, VARCHAR and NOT NULL in it.
pub fn restrictions(text: &str) -> Result<Restrictions> {
    Ok(parse_string(text, Parser::declared_type)?.restrictions)
}

/// Parses columns and struct fields with their types, as in `id INT, address.zip STRING`.
pub fn hints(text: &str) -> Result<Vec<(Vec<String>, DataType)>> {
    parse_string(text, |parser| parser.list(Parser::schema_hint))
}

/// Parses an expression that stands by itself, such as the stored one of a generated column.
pub fn expression(text: &str) -> Result<Expr> {
    parse_string(text, Parser::expr)
}

/// Parses the entries of a SELECT list.
pub fn select_items(text: Span, dialect: Dialect) -> Result<Vec<SelectItem>> {
    Parser::new(text, dialect)?.read_all(|parser| parser.list(Parser::select_item))
}

/// Parses the arguments of a call, without their parentheses.
pub fn arguments(text: Span, dialect: Dialect) -> Result<Vec<Expr>> {
    Parser::new(text, dialect)?.read_all(|parser| parser.list(Parser::argument))
}

/// Parses a table's name that was given as a string or on the command line.
pub fn table_name(text: &str) -> Result<Vec<String>> {
    Ok(parse_string(text, Parser::path)?.parts)
}

/// Parses a table's name as [`table_name`] does, and keeps the text for its place.
pub fn table_path(text: &str) -> Result<Path> {
    parse_string(text, Parser::path)
}

/// Parses the whole of `text` by one rule of the grammar.
///
/// An error has no place, so that the caller can point at the string that held the text.
fn parse_string<T>(text: &str, rule: fn(&mut Parser) -> Result<T>) -> Result<T> {
    let text = Span::whole(Document::new("text", text));
    let parser = Parser::new(text, Dialect::default());
    let mut parsed = parser.and_then(|mut parser| parser.read_all(rule));
    if let Err(error) = &mut parsed {
        error.span = None;
    }
    parsed
}

/// A cursor over the tokens of one statement, with what it has learnt on the way.
struct Parser {
    text: Span,
    dialect: Dialect,
    /// The tokens of `text`. The last is always [`TokenKind::End`].
    tokens: Vec<Token>,
    /// The cursor: the index of the first token that has not been taken.
    next: usize,
    /// How many levels of the tree lie above what is being read.
    depth: usize,
    /// The tables and files that the statement reads, so far.
    inputs: Vec<Input>,
    /// The arguments of `IDENTIFIER` that are not plain text, so far.
    computed_names: Vec<Expr>,
    /// Whether a path in quotes may stand after `FROM`, as in `COPY INTO`.
    reads_bare_paths: bool,
    /// The names that `WITH` has defined around the cursor.
    with_names: Vec<String>,
    /// The keywords that were tried and missed, for "did you mean".
    missed: Vec<MissedKeyword>,
    /// The index of the last token that was taken as an alias without `AS`.
    last_alias: Option<usize>,
}

/// A keyword that the grammar allowed where the text has something else.
struct MissedKeyword {
    keyword: &'static str,
    /// The index of the token that it was tried at.
    token: usize,
}

impl Parser {
    fn new(text: Span, dialect: Dialect) -> Result<Self> {
        let mut tokens: Vec<_> = tokens(text.text()).collect();
        if let Some(stray) = tokens.iter().find(|token| token.kind == TokenKind::Unknown) {
            return Err(errors::unknown_token(&text, stray));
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
            computed_names: Vec::new(),
            reads_bare_paths: false,
            with_names: Vec::new(),
            missed: Vec::new(),
            last_alias: None,
        })
    }

    /// Reads by `rule`, and fails if any text is left.
    fn read_all<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = rule(self)?;
        if self.kind(0) == TokenKind::End {
            return Ok(parsed);
        }
        let error = self.expected("the end of the statement");
        if self.is_any(&["CREATE", "INSERT", "SELECT", "APPLY", "DROP"]) {
            return Err(error.help("a `;` is missing before this statement"));
        }
        Err(error)
    }
}
