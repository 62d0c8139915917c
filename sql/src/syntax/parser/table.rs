//! One table of a `FROM` clause, with its sample, watermark and alias.

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Alias, SampleSize, Table, TableKind};
use crate::syntax::lexer::TokenKind;

impl Parser {
    /// `bare_table [WITH ( read_option, ... )] sampled watermarked aliased watermarked`
    ///
    /// The watermark and the alias come in either order.
    pub(super) fn table(&mut self) -> Result<Table> {
        let start = self.here();
        let kind = self.bare_table(&start)?;
        if let TableKind::Input(index) = kind
            && self.is("WITH (")
        {
            self.advance();
            self.inputs[index].options = self.list_in_parens(Self::read_option)?;
        }
        let table = self.table_of(&start, kind);
        let table = self.sampled(table)?;
        let table = self.watermarked(table)?;
        let table = self.aliased(table)?;
        self.watermarked(table)
    }

    /// `( query ) | ( from ) | VALUES values | copied_path | input`
    fn bare_table(&mut self, start: &Span) -> Result<TableKind> {
        if self.is("(") {
            if self.has_query_in_parens() {
                Ok(TableKind::Query(self.in_parens(Self::query)?))
            } else {
                Ok(*self.in_parens(Self::from)?.kind)
            }
        } else if self.eat("VALUES") {
            let values = self.values()?;
            Ok(TableKind::Query(self.query_of(start, values)))
        } else if self.reads_bare_paths && self.kind(0) == TokenKind::String {
            self.copied_path()
        } else {
            self.input(start)
        }
    }

    /// A table that spans from `start` to the cursor.
    pub(super) fn table_of(&self, start: &Span, kind: TableKind) -> Table {
        Table {
            kind: Box::new(kind),
            span: self.since(start),
        }
    }

    /// `[TABLESAMPLE ( sample_size ) [REPEATABLE ( expr )]]`
    fn sampled(&mut self, input: Table) -> Result<Table> {
        if !self.eat("TABLESAMPLE") {
            return Ok(input);
        }
        let start = input.span.clone();
        let size = self.in_parens(Self::sample_size)?;
        let seed = self.after("REPEATABLE", |parser| parser.in_parens(Self::expr))?;
        Ok(self.table_of(&start, TableKind::Sample { input, size, seed }))
    }

    /// `BUCKET number OUT OF number | number PERCENT | expr ROWS`
    fn sample_size(&mut self) -> Result<SampleSize> {
        let start = self.here();
        let fraction = if self.eat("BUCKET") {
            let buckets: f64 = self.number()?;
            self.expect("OUT OF")?;
            buckets / self.number::<f64>()?
        } else if self.peek(1).eq_ignore_ascii_case("PERCENT") {
            let percent: f64 = self.number()?;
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

    /// `[WATERMARK select_item DELAY OF operand]`
    fn watermarked(&mut self, input: Table) -> Result<Table> {
        if !self.eat("WATERMARK") {
            return Ok(input);
        }
        let start = input.span.clone();
        let time = self.select_item()?;
        self.expect("DELAY OF")?;
        let delay = self.operand()?;
        Ok(self.table_of(&start, TableKind::Watermark { input, time, delay }))
    }

    /// `alias`, which is given to `table`.
    pub(super) fn aliased(&mut self, table: Table) -> Result<Table> {
        let Some(alias) = self.alias()? else {
            return Ok(table);
        };
        let start = table.span.clone();
        Ok(self.table_of(&start, TableKind::Aliased(table, alias)))
    }

    /// `[[AS] ident column_names]`
    pub(super) fn alias(&mut self) -> Result<Option<Alias>> {
        if !self.starts_alias() {
            return Ok(None);
        }
        let name = self.ident()?;
        let columns = self.column_names()?;
        Ok(Some(Alias { name, columns }))
    }
}
