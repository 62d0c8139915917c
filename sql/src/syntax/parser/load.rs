//! The statements that take files into a table: `COPY INTO` and `CONVERT TO DELTA`.

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{CopyInto, Input, Query, Source, StatementKind, TableKind};
use crate::syntax::lexer::TokenKind;

impl Parser {
    /// After `COPY INTO`:
    ///
    /// ```text
    /// table_path [BY POSITION | ( ident, ... )] FROM copy_source FILEFORMAT = ident
    ///     [FILES = ( string, ... ) | PATTERN = string]
    ///     [FORMAT_OPTIONS properties] [COPY_OPTIONS properties]
    /// ```
    pub(super) fn copy_into(&mut self) -> Result<CopyInto> {
        let table = self.table_path()?;
        let by_position = self.eat("BY POSITION");
        let columns = self.column_names()?;
        self.expect("FROM")?;
        let query = self.copy_source()?;
        self.refuse(&["WITH"])?;
        self.expect("FILEFORMAT")?;
        self.eat("=");
        let format = self.ident()?;
        self.refuse(&["VALIDATE"])?;

        let mut files = Vec::new();
        let mut pattern = None;
        if self.eat("FILES =") {
            files = self.list_in_parens(Self::string)?;
        } else if self.eat("PATTERN =") {
            pattern = Some(self.string()?);
        }
        let read_options = self.after("FORMAT_OPTIONS", |parser| {
            parser.list_in_parens(Self::read_option)
        })?;
        let options = self.after("COPY_OPTIONS", Self::properties)?;

        let [Input { source, .. }] = &mut self.inputs[..] else {
            bail!(Invalid at query.span, "COPY INTO reads one path, and nothing else");
        };
        let Source::Function { name, .. } = source else {
            bail!(Invalid at query.span, "COPY INTO reads a path in quotes");
        };
        name.name = format.name.to_lowercase();
        self.inputs[0].options = read_options.unwrap_or_default();
        Ok(CopyInto {
            table,
            by_position: by_position || !columns.is_empty(),
            columns,
            query,
            files,
            pattern,
            options: options.unwrap_or_default(),
        })
    }

    /// `copied_path | ( query )`, where the query has a `copied_path` after its `FROM`.
    fn copy_source(&mut self) -> Result<Query> {
        self.reads_bare_paths = true;
        if self.is("(") {
            return self.in_parens(Self::query);
        }
        if self.kind(0) != TokenKind::String {
            return Err(self.expected("a path in quotes"));
        }
        let start = self.here();
        let kind = self.copied_path()?;
        Ok(Query::all_of(self.table_of(&start, kind)))
    }

    /// `string`. Its format is filled in once `FILEFORMAT` has been read.
    pub(super) fn copied_path(&mut self) -> Result<TableKind> {
        let start = self.here();
        let path = self.string()?;
        Ok(self.add_input(Input::of_files("", &path, &self.since(&start))))
    }

    /// After `CONVERT TO DELTA`: `path [NO STATISTICS] [PARTITIONED BY ( column_def, ... )]`
    pub(super) fn convert(&mut self) -> Result<StatementKind> {
        let name = self.path()?;
        self.eat("NO STATISTICS");
        let partitions = self.after("PARTITIONED BY", |parser| {
            parser.list_in_parens(Self::column_def)
        })?;
        Ok(StatementKind::Convert {
            name,
            partitioned_by: partitions.unwrap_or_default(),
        })
    }
}
