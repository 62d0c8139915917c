//! Runs the cells of a script or notebook, in SQL or Python, in one session.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;

use async_trait::async_trait;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Kind, Result};
use lakeloom_sql::syntax::ast::{Statement, StatementKind};
use lakeloom_sql::syntax::script;
use serde_json::{Value, json};

use super::link::{Answerer, Link};
use super::messages::{Done, Payload};
use super::{files, pipeline, questions};
use crate::location::Location;
use crate::project::code::{self, Cell, Language, first_line};
use crate::request::{Context, Request};
use crate::session::{self, Outcome, Output, Session};

/// A session in which cells run, and the output that shows their results.
pub(crate) struct Notebook<'a> {
    pub context: &'a Arc<Context>,
    pub session: &'a mut Session,
    pub output: &'a mut dyn Output,
    /// Whether the cells have started Python.
    pub has_python: bool,
}

impl Notebook<'_> {
    /// Runs the cells until one fails. `variables` replace the values that the cells give to Python
    /// variables.
    pub(crate) async fn run(
        &mut self,
        cells: &[Cell],
        variables: &BTreeMap<String, String>,
    ) -> Result<()> {
        check_languages(cells)
            .map_err(|error| error.remedy("or choose the other cells", Fix::ChooseCells))?;
        if cells.iter().all(|cell| cell.language != Language::Python) {
            check_no_variables(variables)?;
            self.run_sql(cells, Conf::new()).await?;
            return Ok(());
        }
        let link = Link::start(self.context, "notebook", variables).await?;
        self.has_python = true;
        let mut python = PythonNotebook {
            notebook: self,
            link: &link,
            opened: Vec::new(),
        };
        let interactive = is_interactive(cells);
        for cell in cells {
            let goes_on = if cell.language == Language::Python {
                let cell = link.places.add(&cell.code);
                let order = json!({"type": "run", "cell": cell, "interactive": interactive});
                !link.complete(order, &mut python).await?.exited
            } else {
                if !python.notebook.session.checkpoints.is_empty() {
                    link.complete(json!({"type": "catch_up"}), &mut python)
                        .await?;
                }
                let cells = slice::from_ref(cell);
                python.notebook.run_sql(cells, Conf::new()).await?
            };
            if !goes_on {
                return Ok(());
            }
        }
        link.complete(json!({"type": "finish"}), &mut python)
            .await?;
        Ok(())
    }

    /// Gives an order to a Python that is running already, and answers as a notebook does.
    pub(super) async fn answer_during(&mut self, order: Value, link: &Arc<Link>) -> Result<Done> {
        let mut python = PythonNotebook {
            notebook: self,
            link,
            opened: Vec::new(),
        };
        link.complete(order, &mut python).await
    }

    /// Runs the SQL cells, and says whether it did: with any syntax error, nothing runs.
    /// `parameters` come before the settings.
    async fn run_sql(&mut self, cells: &[Cell], parameters: Conf) -> Result<bool> {
        let diagnostics = &self.context.diagnostics;
        let mut conf = self.session.conf.clone();
        conf.extend(parameters);
        let mut statements = Vec::new();
        for cell in cells.iter().filter(|cell| cell.language == Language::Sql) {
            statements.extend(script::parse_script(&cell.code, &mut conf, diagnostics));
        }
        if diagnostics.has_errors() {
            return Ok(false);
        }
        for statement in &statements {
            let outcome = self.execute(statement).await?;
            self.show(outcome).await.at(&first_line(&statement.span))?;
        }
        Ok(true)
    }

    async fn execute(&mut self, statement: &Statement) -> Result<Outcome> {
        let request = self.request().await?;
        match &statement.kind {
            StatementKind::ExplainRefresh(name) if !self.has_python => {
                let (definitions, _) = pipeline::load(&request, &|_| false).await?;
                session::explain_refresh(&request, self.session, definitions, name).await
            }
            _ => session::execute(request, self.session, statement).await,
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

/// The cells of the notebook at `path`, with those that it includes by `%run`.
pub(super) async fn read_cells(project: &Location, path: &str) -> Result<Vec<Cell>> {
    let document = code::read_document(project, path).await?;
    code::with_included(project, code::cells(document)?).await
}

fn check_languages(cells: &[Cell]) -> Result<()> {
    for cell in cells {
        if let Language::Other(language) = &cell.language {
            let error = Kind::Unsupported
                .error(format!("{language} cells are not supported"))
                .at(&first_line(&cell.code));
            return Err(error.help("write the cell in Python or SQL"));
        }
    }
    Ok(())
}

/// Fails if a notebook without Python is given a variable.
fn check_no_variables(variables: &BTreeMap<String, String>) -> Result<()> {
    let Some(name) = variables.keys().next() else {
        return Ok(());
    };
    let message = format!("there is no Python cell, and so no variable `{name}`");
    let error = Kind::NotFound.error(message);
    let fix = Fix::set_parameter(name, None);
    Err(error.remedy(format!("fill ${{{name}}} in SQL"), fix))
}

/// Whether a cell's last expression is shown. In a plain .py file, as in Python itself, it is not.
fn is_interactive(cells: &[Cell]) -> bool {
    match cells {
        [only] => only.code.document().cell.is_some(),
        _ => true,
    }
}

/// A notebook that has started Python, and answers its questions.
struct PythonNotebook<'a, 'b> {
    notebook: &'a mut Notebook<'b>,
    link: &'a Arc<Link>,
    /// The SQL cells of the notebooks that it has started. Python runs them by their positions.
    opened: Vec<Cell>,
}

#[async_trait(?Send)]
impl Output for PythonNotebook<'_, '_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        self.notebook.show(outcome).await
    }
}

impl Answerer for PythonNotebook<'_, '_> {
    async fn answer(&mut self, question: Payload, place: Option<Span>) -> Result<Value> {
        let notebook = &mut *self.notebook;
        let parse = |sql: &str| questions::parse(sql, place, notebook.session);
        match question {
            Payload::Describe { sql } => {
                let statement = parse(&sql)?;
                let request = notebook.request().await?;
                questions::describe(&request, notebook.session, &statement, BTreeMap::new()).await
            }
            Payload::Execute { sql, utc } => match notebook.execute(&parse(&sql)?).await? {
                Outcome::Rows(rows) => questions::collect(rows, utc).await,
                Outcome::Changed { summary, counts } => {
                    notebook.show(Outcome::Done(summary)).await?;
                    questions::collect(counts, utc).await
                }
                outcome => {
                    notebook.show(outcome).await?;
                    Ok(questions::no_rows())
                }
            },
            Payload::Display { sql } => {
                let outcome = notebook.execute(&parse(&sql)?).await?;
                notebook.show(outcome).await?;
                Ok(Value::Null)
            }
            Payload::Snapshot { sql } => {
                let statement = parse(&sql)?;
                let request = notebook.request().await?;
                let name = session::snapshot(request, notebook.session, &statement).await?;
                Ok(name.into())
            }
            Payload::Save { sql, to } => {
                let statement = parse(&sql)?;
                let request = notebook.request().await?;
                let outcome = session::save(request, notebook.session, &statement, to).await?;
                notebook.show(outcome).await?;
                Ok(Value::Null)
            }
            Payload::Stream { sql, stream } => {
                let statement = parse(&sql)?;
                let request = notebook.request().await?;
                Ok(json!(
                    session::step_stream(request, notebook.session, &statement, stream).await?
                ))
            }
            Payload::StreamCommit { run, token } => {
                session::commit_stream(notebook.session, &run, token).await?;
                Ok(Value::Null)
            }
            Payload::Notebook { name, from } => self.open(&name, &from).await,
            Payload::Cell { id, parameters } => {
                let cells = self.opened.get(id..=id).unwrap_or_default();
                notebook.run_sql(cells, parameters).await?;
                Ok(Value::Null)
            }
            Payload::Write {
                path,
                text,
                overwrite,
            } => self.write(&path, text, overwrite).await,
            Payload::Copy { path, to, recurse } => self.copy(&path, &to, recurse).await,
            Payload::Remove { path, recurse } => self.remove(&path, recurse).await,
            other => questions::answer(other, notebook.context, notebook.session, self.link).await,
        }
    }
}

impl PythonNotebook<'_, '_> {
    /// The cells for `dbutils.notebook.run`. Python steps through them itself, so no order lies
    /// inside another.
    async fn open(&mut self, name: &str, from: &str) -> Result<Value> {
        let folder = &self.notebook.context.paths.folder;
        let path = code::find_notebook(folder, name, from).await?;
        let cells = read_cells(folder, &path).await?;
        check_languages(&cells)?;
        let mut steps = Vec::new();
        for cell in &cells {
            if cell.language == Language::Python {
                steps.push(self.link.places.add(&cell.code));
            } else if cell.language == Language::Sql {
                steps.push(self.opened.len().into());
                self.opened.push(cell.clone());
            }
        }
        Ok(json!({"path": path, "cells": steps, "interactive": is_interactive(&cells)}))
    }

    async fn write(&self, path: &str, text: String, overwrite: bool) -> Result<Value> {
        let request = self.notebook.request().await?;
        let file = request.lakehouse.locate_for_writing(path)?;
        files::write(&file, path, text, overwrite).await?;
        Ok(Value::Null)
    }

    async fn copy(&self, from_path: &str, to_path: &str, recurse: bool) -> Result<Value> {
        let request = self.notebook.request().await?;
        let from = request.lakehouse.locate(from_path)?;
        let to = request.lakehouse.locate_for_writing(to_path)?;
        files::copy(&from, from_path, &to, to_path, recurse).await?;
        Ok(Value::Null)
    }

    async fn remove(&self, path: &str, recurse: bool) -> Result<Value> {
        let request = self.notebook.request().await?;
        let location = request.lakehouse.locate_for_writing(path)?;
        let was_there = files::remove(&location, path, recurse).await?;
        let exists = false;
        self.notebook
            .context
            .host
            .set_empty_folder(&location, exists)?;
        Ok(was_there.into())
    }
}
