//! The `FROM` clause.

use datafusion::common::JoinType;

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::name::same;
use crate::syntax::ast::{
    Alias, AsOf, Expr, ExprKind, Ident, Input, JoinOn, SampleSize, Source, Table, TableKind,
};
use crate::syntax::lexer::TokenKind;

/// Table functions that read something outside the statement.
pub(crate) const READERS: [&str; 6] = [
    "read_files",
    "cloud_files",
    "python_source",
    "table_changes",
    "event_log",
    "expectation_violations",
];
const FORMATS: [&str; 8] = [
    "csv",
    "json",
    "parquet",
    "text",
    "delta",
    "binaryfile",
    "avro",
    "orc",
];
const JOINS: [(&str, JoinType); 13] = [
    ("JOIN", JoinType::Inner),
    ("INNER JOIN", JoinType::Inner),
    ("CROSS JOIN", JoinType::Inner),
    ("LEFT JOIN", JoinType::Left),
    ("LEFT OUTER JOIN", JoinType::Left),
    ("RIGHT JOIN", JoinType::Right),
    ("RIGHT OUTER JOIN", JoinType::Right),
    ("FULL JOIN", JoinType::Full),
    ("FULL OUTER JOIN", JoinType::Full),
    ("LEFT SEMI JOIN", JoinType::LeftSemi),
    ("SEMI JOIN", JoinType::LeftSemi),
    ("LEFT ANTI JOIN", JoinType::LeftAnti),
    ("ANTI JOIN", JoinType::LeftAnti),
];

impl Parser {
    fn table_of(&self, start: &Span, kind: TableKind) -> Table {
        Table {
            kind: Box::new(kind),
            span: self.since(start),
        }
    }

    pub(super) fn from(&mut self) -> Result<Table> {
        self.nested(|parser| {
            let start = parser.here();
            // With nothing on its left, LATERAL changes nothing.
            parser.eat("LATERAL");
            let first = parser.table()?;
            let mut table = parser.joins(first)?;
            while parser.eat(",") {
                parser.deepen()?;
                if parser.eat("LATERAL") {
                    let kind = parser.lateral(table, JoinType::Inner)?;
                    table = parser.joins(parser.table_of(&start, kind))?;
                } else {
                    let first = parser.table()?;
                    let right = parser.joins(first)?;
                    let kind = TableKind::Join {
                        left: table,
                        right,
                        kind: JoinType::Inner,
                        on: JoinOn::Nothing,
                    };
                    table = parser.table_of(&start, kind);
                }
            }
            Ok(table)
        })
    }

    /// `table`, with the joins and the like that follow it.
    fn joins(&mut self, mut table: Table) -> Result<Table> {
        let start = table.span.clone();
        loop {
            let natural = self.eat("NATURAL");
            let kind = if let Some(kind) = self.choose(&JOINS) {
                if !natural && self.eat("LATERAL") {
                    self.lateral(table, kind)?
                } else if self.is("LATERAL") {
                    bail!(Invalid at self.here(), "a NATURAL join cannot be LATERAL");
                } else {
                    let right = self.table()?;
                    TableKind::Join {
                        left: table,
                        right,
                        kind,
                        on: if natural {
                            JoinOn::Natural
                        } else {
                            self.join_on()?
                        },
                    }
                }
            } else if natural {
                return Err(self.expected("`JOIN`"));
            } else if self.eat("LATERAL VIEW") {
                self.lateral_view(table)?
            } else if self.eat("PIVOT") {
                self.in_parens(|parser| parser.pivot(table))?
            } else if self.eat("UNPIVOT") {
                let keep_nulls = self
                    .choose(&[("INCLUDE NULLS", true), ("EXCLUDE NULLS", false)])
                    .unwrap_or(false);
                self.in_parens(|parser| parser.unpivot(table, keep_nulls))?
            } else {
                return Ok(table);
            };
            self.deepen()?;
            let takes_alias = matches!(kind, TableKind::Pivot { .. } | TableKind::Unpivot { .. });
            table = self.table_of(&start, kind);
            if takes_alias {
                table = self.aliased(table)?;
            }
        }
    }

    fn join_on(&mut self) -> Result<JoinOn> {
        if self.eat("USING") {
            return Ok(JoinOn::Using(self.list_in_parens(Self::ident)?));
        }
        Ok(self
            .after("ON", Self::expr)?
            .map_or(JoinOn::Nothing, JoinOn::Condition))
    }

    fn lateral_view(&mut self, input: Table) -> Result<TableKind> {
        let outer = self.eat("OUTER");
        let generator = self.call()?;
        let name = if self.is_bare_name() {
            self.ident()?
        } else {
            generator.function.clone()
        };
        let columns = if self.eat("AS") || self.is_bare_name() {
            self.list(Self::ident)?
        } else {
            Vec::new()
        };
        Ok(TableKind::Lateral {
            input,
            generator,
            outer,
            alias: Some(Alias { name, columns }),
        })
    }

    fn lateral(&mut self, left: Table, kind: JoinType) -> Result<TableKind> {
        let start = self.here();
        if !matches!(kind, JoinType::Inner | JoinType::Left) {
            bail!(Invalid at start, "LATERAL goes only with an inner, cross or left join");
        }
        let query = match self.is("(") {
            true => self.in_parens(Self::query)?,
            false => {
                let call = self.call()?;
                if kind == JoinType::Inner && !self.is_followed_by_on() {
                    return Ok(TableKind::Lateral {
                        input: left,
                        generator: call,
                        outer: false,
                        alias: self.alias()?,
                    });
                }
                self.all_of(self.table_of(&start, TableKind::Function(call)))
            }
        };
        Ok(TableKind::LateralQuery {
            left,
            query,
            alias: self.alias()?,
            kind,
            on: self.after("ON", Self::expr)?,
        })
    }

    fn is_followed_by_on(&mut self) -> bool {
        let before = self.next;
        let found = self.alias().is_ok() && self.is("ON");
        self.next = before;
        found
    }

    fn pivot(&mut self, input: Table) -> Result<TableKind> {
        let aggregates = self.list(Self::select_item)?;
        self.expect("FOR")?;
        let column = self.operand()?;
        self.expect("IN")?;
        Ok(TableKind::Pivot {
            input,
            aggregates,
            column,
            values: self.list_in_parens(Self::select_item)?,
        })
    }

    fn unpivot(&mut self, input: Table, keep_nulls: bool) -> Result<TableKind> {
        let values = if self.is("(") {
            self.list_in_parens(Self::ident)?
        } else {
            vec![self.ident()?]
        };
        self.expect("FOR")?;
        let name = self.ident()?;
        self.expect("IN")?;
        Ok(TableKind::Unpivot {
            input,
            values,
            name,
            columns: self.list_in_parens(Self::select_item)?,
            keep_nulls,
        })
    }

    /// One table, with its watermark and its alias in either order.
    pub(super) fn table(&mut self) -> Result<Table> {
        let start = self.here();
        let kind = if self.is("(") {
            if self.has_query_in_parens() {
                TableKind::Query(self.in_parens(Self::query)?)
            } else {
                *self.in_parens(Self::from)?.kind
            }
        } else if self.eat("VALUES") {
            let values = self.values()?;
            TableKind::Query(self.query_of(&start, values))
        } else if self.is("STREAM ( SELECT") {
            bail!(Syntax at start, "STREAM goes before the table, inside the query: (SELECT ... FROM STREAM(table))");
        } else if self.eat("STREAM (") {
            let kind = self.source(&start, true)?;
            self.expect(")")?;
            self.widen_last_input(&kind, &start);
            kind
        } else {
            let stream = self.is_name(1) && self.eat("STREAM");
            self.source(&start, stream)?
        };
        if let (TableKind::Input(index), true) = (&kind, self.is("WITH (")) {
            self.advance();
            self.inputs[*index].options = self.list_in_parens(Self::read_option)?;
        }
        let table = self.table_of(&start, kind);
        let table = self.sampled(table)?;
        let table = self.watermarked(table)?;
        let table = self.aliased(table)?;
        self.watermarked(table)
    }

    fn widen_last_input(&mut self, kind: &TableKind, start: &Span) {
        if let TableKind::Input(index) = kind {
            self.inputs[*index].span = self.since(start);
        }
    }

    fn source(&mut self, start: &Span, stream: bool) -> Result<TableKind> {
        let mut options = Vec::new();
        let source = if self.peek(1) == "(" && !self.is("IDENTIFIER") {
            if !READERS.iter().any(|reader| self.is(reader)) {
                self.refuse(&["read_kafka", "read_kinesis", "read_pubsub", "read_pulsar"])?;
                if stream {
                    bail!(Invalid at self.here(), "`{}` cannot be read as a stream", self.peek(0));
                }
                return Ok(TableKind::Function(self.call()?));
            }
            let name = self.ident()?;
            let args = self.in_parens(|parser| parser.reader_arguments(&mut options))?;
            Source::Function {
                name: Ident {
                    name: name.name.to_lowercase(),
                    ..name
                },
                args,
            }
        } else if self.peek(1) == "."
            && self.kind(2) == TokenKind::QuotedName
            && FORMATS.iter().any(|format| self.is(format))
        {
            let path = self.path()?;
            let name = Ident {
                name: path.parts[0].to_lowercase(),
                span: path.span.clone(),
            };
            match name.name.as_str() {
                "delta" => Source::Delta {
                    path: path.last().to_owned(),
                    as_of: self.as_of()?,
                },
                _ => Source::Function {
                    name,
                    args: vec![self.constant(&path.span, path.last())],
                },
            }
        } else {
            if !self.is_bare_name()
                && ["WHERE", "SELECT", "GROUP BY", "ORDER BY"]
                    .iter()
                    .any(|word| self.is(word))
            {
                return Err(self.expected("a table"));
            }
            let name = self.path()?;
            if let [only] = &name.parts[..]
                && self.with_names.iter().any(|known| same(known, only))
            {
                if stream {
                    bail!(Invalid at name.span, "`{only}` is a WITH query; put STREAM before the table that it reads");
                }
                return Ok(TableKind::With(Ident {
                    name: only.clone(),
                    span: name.span,
                }));
            }
            Source::Table {
                name,
                as_of: self.as_of()?,
            }
        };
        let stream = stream
            || matches!(&source, Source::Function { name, .. } if name.name == "cloud_files");
        self.inputs.push(Input {
            source,
            stream,
            options,
            span: self.since(start),
        });
        Ok(TableKind::Input(self.inputs.len() - 1))
    }

    pub(super) fn as_of(&mut self) -> Result<Option<AsOf>> {
        if self.eat("VERSION AS OF") || self.eat("FOR VERSION AS OF") {
            return Ok(Some(AsOf::Version(self.arithmetic(0)?)));
        }
        let by_time = self.eat("TIMESTAMP AS OF") || self.eat("FOR TIMESTAMP AS OF");
        by_time
            .then(|| self.arithmetic(0).map(AsOf::Timestamp))
            .transpose()
    }

    fn reader_arguments(&mut self, options: &mut Vec<(Ident, Expr)>) -> Result<Vec<Expr>> {
        let args = self.list(|parser| {
            let start = parser.here();
            if parser.peek(1) == "=>" || parser.peek(3) == "=>" && parser.peek(1) == "." {
                let name = parser.property_key()?;
                let name = Ident {
                    name,
                    span: parser.since(&start),
                };
                parser.advance();
                options.push((name, parser.expr()?));
                Ok(None)
            } else if parser.eat("TABLE") {
                let path = if parser.is("(") {
                    parser.in_parens(Self::path)?
                } else {
                    parser.path()?
                };
                Ok(Some(parser.node(&start, ExprKind::Name(path.parts))))
            } else {
                parser.expr().map(Some)
            }
        })?;
        Ok(args.into_iter().flatten().collect())
    }

    /// `key = value`, or a bare `key` for true.
    fn read_option(&mut self) -> Result<(Ident, Expr)> {
        let start = self.here();
        let name = self.property_key()?;
        let key = Ident {
            name,
            span: self.since(&start),
        };
        self.eat("=");
        let value = if self.is(",") || self.is(")") {
            self.constant(&start, true)
        } else {
            self.expr()?
        };
        Ok((key, value))
    }

    fn sampled(&mut self, input: Table) -> Result<Table> {
        if !self.eat("TABLESAMPLE") {
            return Ok(input);
        }
        let start = input.span.clone();
        let size = self.in_parens(Self::sample_size)?;
        let seed = self.after("REPEATABLE", |parser| parser.in_parens(Self::expr))?;
        Ok(self.table_of(&start, TableKind::Sample { input, size, seed }))
    }

    fn sample_size(&mut self) -> Result<SampleSize> {
        let start = self.here();
        let fraction = if self.eat("BUCKET") {
            let buckets: f64 = self.integer()?;
            self.expect("OUT OF")?;
            buckets / self.integer::<f64>()?
        } else if self.peek(1).eq_ignore_ascii_case("PERCENT") {
            let percent: f64 = self.integer()?;
            self.advance();
            percent / 100.0
        } else {
            let rows = self.expr()?;
            self.expect("ROWS")?;
            return Ok(SampleSize::Rows(rows));
        };
        if !(0.0..=1.0).contains(&fraction) {
            bail!(Invalid at self.since(&start), "a sample is between none and all of the rows");
        }
        Ok(SampleSize::Fraction(fraction))
    }

    fn watermarked(&mut self, input: Table) -> Result<Table> {
        if !self.eat("WATERMARK") {
            return Ok(input);
        }
        let (start, time) = (input.span.clone(), self.select_item()?);
        self.expect("DELAY OF")?;
        let delay = self.operand()?;
        Ok(self.table_of(&start, TableKind::Watermark { input, time, delay }))
    }

    fn aliased(&mut self, table: Table) -> Result<Table> {
        Ok(match self.alias()? {
            Some(alias) => self.table_of(&table.span.clone(), TableKind::Aliased(table, alias)),
            None => table,
        })
    }

    fn alias(&mut self) -> Result<Option<Alias>> {
        if !self.has_alias() {
            return Ok(None);
        }
        let name = self.ident()?;
        let columns = if self.is("(") {
            self.list_in_parens(Self::ident)?
        } else {
            Vec::new()
        };
        Ok(Some(Alias { name, columns }))
    }
}
