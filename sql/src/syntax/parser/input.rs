//! The leaves of a `FROM` clause. Those that lie outside the statement are listed as its inputs.

use chrono::NaiveDateTime;

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::name::same;
use crate::syntax::ast::{AsOf, Expr, ExprKind, Ident, Input, Source, TableKind};
use crate::syntax::lexer::TokenKind;

/// Table functions that read something outside the statement.
pub(crate) const READERS: [&str; 8] = [
    "read_files",
    "read_kafka",
    "read_rate",
    "cloud_files",
    "python_source",
    "table_changes",
    "event_log",
    "expectation_violations",
];

/// The formats that may stand before a path, as in `` csv.`path` ``.
const FORMATS: [&str; 10] = [
    "xml",
    "excel",
    "csv",
    "json",
    "parquet",
    "text",
    "delta",
    "binaryfile",
    "avro",
    "orc",
];

/// Whether `STREAM` stands before a source.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReadMode {
    Batch,
    Stream,
}

impl Parser {
    /// `STREAM ( source ) | [STREAM] source`
    pub(super) fn input(&mut self, start: &Span) -> Result<TableKind> {
        if self.is("STREAM ( SELECT") {
            bail!(
                Syntax at start,
                "STREAM goes before the table, inside the query: (SELECT ... FROM STREAM(table))"
            );
        }
        if self.eat("STREAM (") {
            let kind = self.source(start, ReadMode::Stream)?;
            self.expect(")")?;
            // The input's span takes in the closing parenthesis.
            if let TableKind::Input(index) = kind {
                self.inputs[index].span = self.since(start);
            }
            Ok(kind)
        } else if self.is_name(1) && self.eat("STREAM") {
            self.source(start, ReadMode::Stream)
        } else {
            self.source(start, ReadMode::Batch)
        }
    }

    /// `reader | table_function | files | path as_of`
    fn source(&mut self, start: &Span, mode: ReadMode) -> Result<TableKind> {
        let periods = (0..)
            .take_while(|nth| self.peek(2 * nth + 1) == ".")
            .count();
        let is_call = self.peek(2 * periods + 1) == "(" && !self.is("IDENTIFIER");
        if is_call && !self.is_any(&READERS) {
            return self.table_function(mode);
        }
        let mut options = Vec::new();
        let source = if is_call {
            self.reader(&mut options)?
        } else if self.starts_files() {
            self.files()?
        } else {
            if self.is_any(&["WHERE", "SELECT", "GROUP BY", "ORDER BY"]) {
                return Err(self.expected("a table"));
            }
            let name = self.path()?;
            if let [only] = &name.parts[..]
                && self.with_names.iter().any(|known| same(known, only))
            {
                return with_query(only, name.span, mode);
            }
            let as_of = self.as_of()?;
            Source::Table { name, as_of }
        };
        let always_streams =
            matches!(&source, Source::Function { name, .. } if name.name == "cloud_files");
        Ok(self.add_input(Input {
            source,
            stream: mode == ReadMode::Stream || always_streams,
            options,
            span: self.since(start),
        }))
    }

    /// Lists an input of the statement, and gives the table that stands for it.
    pub(super) fn add_input(&mut self, input: Input) -> TableKind {
        self.inputs.push(input);
        TableKind::Input(self.inputs.len() - 1)
    }

    /// After `DESCRIBE`, where a query could stand: `{HISTORY | DETAIL} table_path`
    pub(super) fn description(&mut self, start: &Span) -> Result<TableKind> {
        let readers = [
            ("HISTORY", "describe_history"),
            ("DETAIL", "describe_detail"),
        ];
        let name = Ident {
            name: self
                .expect_choice(&readers, "HISTORY or DETAIL")?
                .to_owned(),
            span: start.clone(),
        };
        let table = self.table_path()?;
        let args = vec![self.expr_of(&table.span, ExprKind::Name(table.parts))];
        let source = Source::Function { name, args };
        Ok(self.add_input(Input::of(source, &self.since(start))))
    }

    /// `call`, of a function that makes its rows from its arguments.
    fn table_function(&mut self, mode: ReadMode) -> Result<TableKind> {
        self.refuse(&["read_kinesis", "read_pubsub", "read_pulsar"])?;
        if mode == ReadMode::Stream {
            bail!(Invalid at self.here(), "`{}` cannot be read as a stream", self.peek(0));
        }
        Ok(TableKind::Function(self.call()?))
    }

    /// `ident ( {option_key => expr | reader_argument}, ... )`, for one of the [`READERS`].
    ///
    /// The named arguments go into `options`.
    fn reader(&mut self, options: &mut Vec<(Ident, Expr)>) -> Result<Source> {
        let mut name = self.ident()?;
        name.name = name.name.to_lowercase();
        let mut args = Vec::new();
        if self.eat("( )") {
            return Ok(Source::Function { name, args });
        }
        self.list_in_parens(|parser| {
            if parser.starts_named_argument() {
                let key = parser.option_key()?;
                parser.advance();
                options.push((key, parser.expr()?));
            } else {
                args.push(parser.reader_argument()?);
            }
            Ok(())
        })?;
        Ok(Source::Function { name, args })
    }

    /// Whether `key =>` or `prefix.key =>` comes next.
    fn starts_named_argument(&self) -> bool {
        self.peek(1) == "=>" || (self.peek(1) == "." && self.peek(3) == "=>")
    }

    /// `TABLE ( path ) | TABLE path | expr`
    fn reader_argument(&mut self) -> Result<Expr> {
        let start = self.here();
        if !self.eat("TABLE") {
            return self.expr();
        }
        let path = if self.is("(") {
            self.in_parens(Self::path)?
        } else {
            self.path()?
        };
        Ok(self.expr_of(&start, ExprKind::Name(path.parts)))
    }

    fn starts_files(&self) -> bool {
        self.peek(1) == "." && self.kind(2) == TokenKind::QuotedName && self.is_any(&FORMATS)
    }

    /// ``delta.`location` as_of | format.`location` ``
    fn files(&mut self) -> Result<Source> {
        let path = self.path()?;
        let format = path.parts[0].to_lowercase();
        if format == "delta" {
            if let Some((folder, suffix)) = path.last().rsplit_once('@')
                && let Some(as_of) = self.short_as_of(suffix, &path.span)
            {
                return Ok(Source::Delta {
                    path: folder.to_owned(),
                    as_of: Some(as_of),
                });
            }
            return Ok(Source::Delta {
                path: path.last().to_owned(),
                as_of: self.as_of()?,
            });
        }
        Ok(Input::of_files(&format, path.last(), &path.span).source)
    }

    /// What follows `@`, if it is `v` and a version, or a time as `yyyyMMddHHmmssSSS`.
    fn short_as_of(&self, text: &str, place: &Span) -> Option<AsOf> {
        if let Some(version) = text.strip_prefix(['v', 'V']) {
            let version: i64 = version.parse().ok()?;
            return Some(AsOf::Version(self.constant(place, version)));
        }
        let time = NaiveDateTime::parse_from_str(text, "%Y%m%d%H%M%S%3f").ok()?;
        Some(AsOf::Timestamp(self.constant(place, time.to_string())))
    }

    /// `[[FOR] {VERSION | TIMESTAMP} AS OF arithmetic | @ short_as_of]`
    pub(super) fn as_of(&mut self) -> Result<Option<AsOf>> {
        if self.is("@") {
            self.advance();
            let word = self.advance();
            let Some(as_of) = self.short_as_of(word.text(), &word) else {
                bail!(Syntax at word, "`@` takes a version such as v1, or yyyyMMddHHmmssSSS");
            };
            return Ok(Some(as_of));
        }
        if self.eat("VERSION AS OF") || self.eat("FOR VERSION AS OF") {
            Ok(Some(AsOf::Version(self.arithmetic()?)))
        } else if self.eat("TIMESTAMP AS OF") || self.eat("FOR TIMESTAMP AS OF") {
            Ok(Some(AsOf::Timestamp(self.arithmetic()?)))
        } else {
            Ok(None)
        }
    }

    /// `option_key [=] [expr]`. A key without a value is true.
    pub(super) fn read_option(&mut self) -> Result<(Ident, Expr)> {
        let start = self.here();
        let key = self.option_key()?;
        self.eat("=");
        let value = if self.is_any(&[",", ")"]) {
            self.constant(&start, true)
        } else {
            self.expr()?
        };
        Ok((key, value))
    }

    /// `property_key`, with its place.
    fn option_key(&mut self) -> Result<Ident> {
        let start = self.here();
        let name = self.property_key()?;
        let span = self.since(&start);
        Ok(Ident { name, span })
    }
}

/// A reference to a query that `WITH` has named.
fn with_query(name: &str, span: Span, mode: ReadMode) -> Result<TableKind> {
    if mode == ReadMode::Stream {
        bail!(
            Invalid at span,
            "`{name}` is a WITH query; put STREAM before the table that it reads"
        );
    }
    let name = name.to_owned();
    Ok(TableKind::With(Ident { name, span }))
}
