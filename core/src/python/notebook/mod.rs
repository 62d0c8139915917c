//! Runs cells, in SQL or Python, one after another in a session that lasts.
//!
//! Python starts with the first cell that needs it. While it runs one, [`answers`] deals with its
//! questions. [`sql`] runs the other cells.

mod answers;
mod sql;

use std::collections::BTreeSet;
use std::sync::Arc;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::syntax::ast::Statement;
use serde_json::{Value, json};

use self::answers::PythonNotebook;
use super::link::Link;
use super::messages::Done;
use crate::host::Interpreter;
use crate::location::Location;
use crate::project::code::{self, Cell, Language, first_line};
use crate::request::{Context, Request};
use crate::session::{Outcome, Output, Session};

/// What one cell leaves for the next, besides the [`Session`].
#[derive(Default)]
pub(crate) struct Kernel {
    python: Option<Arc<Link>>,

    /// The values that take the place of those that the cells give to widgets and variables.
    pub variables: Conf,
    /// Whether the pipeline's Python may run, so that a query finds its temporary views.
    pub reads_pipeline_views: bool,
    /// The names of the variables that a SQL cell has mentioned.
    used_by_sql: BTreeSet<String>,
    /// The statement that gave the last SQL cell's rows, until `_sqldf` is wanted.
    last_query: Option<Statement>,
}

impl Kernel {
    /// A kernel whose Python is running already.
    pub(super) fn of(link: Arc<Link>) -> Self {
        Self {
            python: Some(link),
            ..Self::default()
        }
    }
}

/// What follows a cell that has not failed.
#[derive(PartialEq)]
pub(crate) enum Next {
    Cell,
    /// The cell has called `dbutils.notebook.exit`.
    Exit,
}

/// A session in which cells run, and the output that shows their results.
pub(crate) struct Notebook<'a> {
    pub context: &'a Arc<Context>,
    pub session: &'a mut Session,
    pub kernel: &'a mut Kernel,
    pub output: &'a mut dyn Output,
}

impl Notebook<'_> {
    /// Runs a cell, or for `%run` the cells that it stands for. SQL's syntax errors go to the
    /// diagnostics, all at once.
    pub(crate) async fn run(&mut self, cell: Cell) -> Result<Next> {
        let context = self.context;
        for cell in code::with_included(&context.paths.folder, vec![cell]).await? {
            context.engine.interrupt().check()?;
            check_language(&cell)?;
            match cell.language {
                Language::Python if self.run_python(&cell).await?.exited => return Ok(Next::Exit),
                Language::Sql => {
                    if !self.session.checkpoints.is_empty() {
                        self.order(json!({"type": "catch_up"})).await?;
                    }
                    self.run_sql(&cell, Conf::new()).await?;
                }
                _ => {}
            }
            if context.diagnostics.has_errors() {
                break;
            }
        }
        Ok(Next::Cell)
    }

    /// Ends the streams, and fails if one of the given variables has had no effect.
    pub(crate) async fn finish(&mut self) -> Result<()> {
        if self.kernel.python.is_none() {
            return self.check_variables_are_used(&[]);
        }
        let order = json!({"type": "finish", "used": self.kernel.used_by_sql});
        self.order(order).await?;
        Ok(())
    }

    /// Fails if a variable is given that neither an earlier SQL cell mentions, nor one of `cells`.
    pub(crate) fn check_variables_are_used(&mut self, cells: &[Cell]) -> Result<()> {
        for cell in cells {
            self.note_variables_in(cell);
        }
        let mut names = self.kernel.variables.keys();
        let Some(name) = names.find(|name| !self.kernel.used_by_sql.contains(*name)) else {
            return Ok(());
        };
        let message = format!("the notebook has no widget, parameter or variable `{name}`");
        let error = Kind::NotFound.error(message);
        Err(error.remedy("to make it a setting", Fix::set_parameter(name, None)))
    }

    fn note_variables_in(&mut self, cell: &Cell) {
        for name in self.kernel.variables.keys() {
            if code::mentions(cell.code.text(), name) {
                self.kernel.used_by_sql.insert(name.clone());
            }
        }
    }

    /// Answers a Python program that has started the engine, until that ends.
    pub(crate) async fn attend(&mut self, program: Box<dyn Interpreter>) -> Result<()> {
        *self.kernel = Kernel::of(Link::new(self.context, program));

        let order = json!({"type": "attend", "root_path": self.context.settings.root_path});
        self.order(order).await?;
        Ok(())
    }

    async fn run_python(&mut self, cell: &Cell) -> Result<Done> {
        let link = self.python().await?;
        self.order(json!({"type": "run", "cell": step(&link, cell)}))
            .await
    }

    async fn python(&mut self) -> Result<Arc<Link>> {
        if let Some(link) = &self.kernel.python {
            return Ok(link.clone());
        }
        let link = Link::start(self.context, "notebook", &self.kernel.variables).await?;
        Ok(self.kernel.python.insert(link).clone())
    }

    /// Gives Python an order, and answers its questions. If the two get out of step, the next order
    /// goes to a new Python.
    pub(super) async fn order(&mut self, order: Value) -> Result<Done> {
        let link = self.python().await?;
        match link
            .order(order, &mut PythonNotebook::new(self, &link))
            .await
        {
            Ok(done) => link.succeeded(done).await,
            Err(error) => {
                self.kernel.python = None;
                self.session.checkpoints.clear();
                self.context.functions.clear();
                Err(error)
            }
        }
    }

    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        let outcome = outcome.redacted(&self.context.settings.secrets);
        self.output.show(outcome).await
    }

    async fn request(&self) -> Result<Arc<Request>> {
        Request::begin(self.context).await
    }
}

/// A Python cell as an order has it.
fn step(link: &Link, cell: &Cell) -> Value {
    let mut step = link.places.add(&cell.code);
    step["interactive"] = json!(cell.is_interactive);
    step["arguments"] = json!(cell.arguments);
    step
}

/// The cells of the notebook at `path`, with those that it includes by `%run`.
pub(super) async fn read_cells(project: &Location, path: &str) -> Result<Vec<Cell>> {
    let document = code::read_document(project, path).await?;
    code::with_included(project, code::cells(document)?).await
}

fn check_language(cell: &Cell) -> Result<()> {
    let Language::Other(language) = &cell.language else {
        return Ok(());
    };
    Err(Kind::Unsupported
        .error(format!("{language} cells are not supported"))
        .at(&first_line(&cell.source))
        .help("write the cell in Python or SQL")
        .remedy("or choose the other cells", Fix::ChooseCells))
}
