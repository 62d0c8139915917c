//! A workspace as a session that lasts: it runs statements, single cells and whole notebooks.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Diagnostic, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::syntax::ast::StatementKind;
use lakeloom_sql::syntax::{parser, script};

use super::{SETUP, Workspace};
use crate::host::Interpreter;
use crate::project::code::{self, Cell, Language};
use crate::python::{Kernel, Next, Notebook};
use crate::report::Status;
use crate::session::{self, Outcome, Output, Rows};

/// How [`Workspace::exec`] runs a file.
#[derive(Default)]
pub struct ExecOptions {
    /// The cells to run, which count from 1. None stands for all.
    pub cells: Option<Vec<RangeInclusive<usize>>>,
    /// Values that take the place of those that the notebook gives to widgets and variables.
    pub variables: Conf,
    /// Whether the cells after a failed one run too.
    pub keep_going: bool,
}

/// An output that is also told where each cell ends.
pub trait CellOutput: Output {
    fn end_cell(&mut self, cell: CellReport);
}

/// What has become of one cell of a file.
pub struct CellReport {
    /// Its place in the file, from 1.
    pub number: usize,
    /// `sql`, `python`, `markdown`, `run`, `none`, or a language that is not supported.
    pub language: String,
    /// Its text, with any magic command but Markdown's.
    pub source: String,
    /// A cell without code is skipped too.
    pub status: Status,
    pub duration: Duration,
    pub diagnostics: Vec<Diagnostic>,
}

impl Workspace {
    /// Runs statements until one fails. With any syntax error none runs. It starts no Python of the
    /// pipeline's to find a view.
    pub async fn sql(&mut self, text: &str, output: &mut dyn Output) -> Result<()> {
        let cell = Cell::new(Span::whole(Document::new("sql", text)), "sql", "sql");
        self.notebook(output).run(cell).await?;
        Ok(())
    }

    /// Runs one cell that the user has typed, in `language` unless its first line names another.
    /// Says whether it has asked to end its notebook.
    pub async fn run_cell(
        &mut self,
        cell: Arc<Document>,
        language: &str,
        output: &mut dyn Output,
    ) -> Result<bool> {
        self.kernel.reads_pipeline_views = true;
        let cell = Cell::new(Span::whole(cell), language, language);
        Ok(self.notebook(output).run(cell).await? == Next::Exit)
    }

    /// Runs a script or notebook, and reports each of its cells. The diagnostics of a cell are taken
    /// for its report, so only those of the file as a whole are left.
    pub async fn exec(
        &mut self,
        path: &str,
        options: ExecOptions,
        output: &mut dyn CellOutput,
    ) -> Result<()> {
        let path = code::notebook_file(&self.context.paths.folder, path).await?;
        let document = code::read_document(&self.context.paths.folder, &path).await?;
        let mut cells = code::cells(document.clone())?;
        if options.keep_going {
            cells = statements_as_cells(cells);
        }
        options.check_cells_exist(cells.len(), &path)?;
        self.kernel = Kernel::default();
        self.kernel.variables.clone_from(&options.variables);
        self.kernel.reads_pipeline_views = true;
        let may_need_python =
            |cell: &Cell| matches!(cell.language, Language::Python | Language::Run);
        if !cells.iter().any(may_need_python) {
            self.notebook(output).check_variables_are_used(&cells)?;
        }
        self.enter(&document).await?;

        let mut has_failed = false;
        let mut has_ended = false;
        for (number, cell) in (1..).zip(cells) {
            let mut report = CellReport::of(number, &cell);
            if !has_ended && cell.is_code() && options.chooses(number) {
                let next = self.run_and_report(cell, &mut report, output).await;
                has_failed |= report.status == Status::Failed;
                has_ended = next == Next::Exit || (has_failed && !options.keep_going);
            }
            output.end_cell(report);
        }
        if !has_ended {
            self.notebook(output).finish().await?;
        }
        if path.trim_start_matches("./") == SETUP && !has_failed {
            self.end_setup().await?;
        }
        Ok(())
    }

    /// Runs some steps of a script, and goes on after one that fails.
    pub(crate) async fn run_steps(
        &mut self,
        start: Option<SchemaName>,
        steps: Vec<Cell>,
        output: &mut dyn Output,
    ) -> Result<()> {
        if let Some(schema) = start {
            self.enter_schema(schema).await?;
        }
        for step in steps {
            match self.notebook(output).run(step).await {
                Ok(Next::Exit) => return Ok(()),
                Ok(Next::Cell) => {}
                Err(error) if error.kind == Kind::Interrupted => return Err(error),
                Err(error) => self.context.diagnostics.push(error),
            }
        }
        self.notebook(output).finish().await
    }

    /// Runs a cell of a file. An interrupt ends the file, as an exit does.
    async fn run_and_report(
        &mut self,
        cell: Cell,
        report: &mut CellReport,
        output: &mut dyn Output,
    ) -> Next {
        let started = self.context.host.now();
        let result = self.notebook(output).run(cell).await;
        let next = self.context.diagnostics.check(result);
        report.duration = (self.context.host.now() - started)
            .to_std()
            .unwrap_or_default();
        report.diagnostics = self.context.diagnostics.take();
        let mut errors = report
            .diagnostics
            .iter()
            .filter(|found| found.is_error())
            .peekable();
        report.status = match errors.peek() {
            Some(_) => Status::Failed,
            None => Status::Completed,
        };
        if errors.any(|error| error.kind == Kind::Interrupted) {
            return Next::Exit;
        }
        next.unwrap_or(Next::Cell)
    }

    /// Moves the session to the schema that a notebook's metadata names, which its platform has.
    pub(crate) async fn enter(&mut self, notebook: &Document) -> Result<()> {
        match code::starting_schema(notebook, &self.context.settings) {
            Some(schema) => self.enter_schema(schema).await,
            None => Ok(()),
        }
    }

    async fn enter_schema(&mut self, schema: SchemaName) -> Result<()> {
        self.request()
            .await?
            .lakehouse
            .ensure_schema(&schema)
            .await?;
        self.session.schema = schema;
        Ok(())
    }

    /// Answers a Python `program` that has started this engine, until the program ends.
    pub async fn attend(
        &mut self,
        program: Box<dyn Interpreter>,
        output: &mut dyn Output,
    ) -> Result<()> {
        self.notebook(output).attend(program).await
    }

    /// The rows of exactly one query.
    pub async fn query(&mut self, text: &str) -> Result<Rows> {
        let document = Document::new("sql", text.trim_end().trim_end_matches(';'));
        let dialect = Dialect::of(&self.session.conf)?;
        let statement = parser::statement(Span::whole(document), dialect)?;
        if let StatementKind::Query(_) = statement.kind {
            let request = self.request().await?;
            let outcome = session::execute(request, &mut self.session, &statement).await?;
            if let Outcome::Rows(rows) = outcome {
                return Ok(rows.redacted(&self.context.settings.secrets));
            }
        }
        bail!(Invalid, "this needs exactly one query")
    }

    fn notebook<'a>(&'a mut self, output: &'a mut dyn Output) -> Notebook<'a> {
        Notebook {
            context: &self.context,
            session: &mut self.session,
            kernel: &mut self.kernel,
            output,
        }
    }
}

impl ExecOptions {
    fn chooses(&self, number: usize) -> bool {
        match &self.cells {
            Some(ranges) => ranges.iter().any(|range| range.contains(&number)),
            None => true,
        }
    }

    /// Fails if a range starts after the last of the file's `count` cells.
    fn check_cells_exist(&self, count: usize, path: &str) -> Result<()> {
        for range in self.cells.iter().flatten() {
            let first = *range.start();
            if first > count {
                bail!(NotFound, "there is no cell {first}: {path} has {count}");
            }
        }
        Ok(())
    }
}

impl CellReport {
    /// The report of a cell that has not run.
    fn of(number: usize, cell: &Cell) -> Self {
        let text = match cell.language {
            Language::Markdown => &cell.code,
            _ => &cell.source,
        };
        Self {
            number,
            language: cell.language.name().to_owned(),
            source: text
                .text()
                .trim_start_matches(['\r', '\n'])
                .trim_end()
                .to_owned(),
            status: Status::Skipped,
            duration: Duration::ZERO,
            diagnostics: Vec::new(),
        }
    }
}

/// A plain file of SQL with each statement as a cell. The cells of any other file stay as they are.
fn statements_as_cells(cells: Vec<Cell>) -> Vec<Cell> {
    match &cells[..] {
        [only] if only.language == Language::Sql && !only.is_interactive => {
            let statements = script::split(&only.code).into_iter();
            statements
                .map(|code| Cell::new(code, "sql", "sql"))
                .collect()
        }
        _ => cells,
    }
}
