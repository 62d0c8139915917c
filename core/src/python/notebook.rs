//! Runs the cells of a script or notebook, in SQL or Python, in one session.

use std::collections::BTreeMap;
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
use super::messages::Body;
use super::{files, questions};
use crate::project::code::{self, Cell, Language, first_line};
use crate::request::{Context, Request};
use crate::session::{self, Outcome, Output, Session};

pub(crate) struct Notebook<'a> {
    pub context: &'a Arc<Context>,
    pub session: &'a mut Session,
    pub output: &'a mut dyn Output,
    pub has_python: bool,
}

/// A notebook that has started Python.
struct WithPython<'a, 'b> {
    notebook: &'a mut Notebook<'b>,
    link: &'a Arc<Link>,
    /// The SQL cells of the notebooks that it has started, which Python runs by their positions here.
    opened: Vec<Cell>,
}

impl Notebook<'_> {
    /// Stops at the first failure. `variables` replace the values that the cells give to Python variables.
    pub(crate) async fn run(
        &mut self,
        cells: &[Cell],
        variables: &BTreeMap<String, String>,
    ) -> Result<()> {
        check_languages(cells)
            .map_err(|error| error.remedy("or choose the other cells", Fix::ChooseCells))?;
        if cells.iter().all(|cell| cell.language != Language::Python) {
            if let Some(name) = variables.keys().next() {
                let error = Kind::NotFound.error(format!(
                    "there is no Python cell, and so no variable `{name}`"
                ));
                return Err(error.remedy(
                    format!("fill ${{{name}}} in SQL"),
                    Fix::set_parameter(name, None),
                ));
            }
            return self.run_sql(cells, Conf::new()).await.map(drop);
        }
        let link = Link::start(self.context, "notebook", variables).await?;
        self.has_python = true;
        let (mut answerer, interactive) = (
            WithPython {
                notebook: self,
                link: &link,
                opened: Vec::new(),
            },
            is_interactive(cells),
        );
        for cell in cells {
            let goes_on = match cell.language {
                Language::Python => {
                    let order = json!({"type": "run", "cell": link.places.add(&cell.code), "interactive": interactive});
                    !link.complete(order, &mut answerer).await?.exited
                }
                _ => {
                    answerer
                        .notebook
                        .run_sql(std::slice::from_ref(cell), Conf::new())
                        .await?
                }
            };
            if !goes_on {
                return Ok(());
            }
        }
        link.complete(json!({"type": "finish"}), &mut answerer)
            .await
            .map(drop)
    }

    /// With any syntax error, nothing runs and the answer is false. `parameters` come before the settings.
    async fn run_sql(&mut self, cells: &[Cell], parameters: Conf) -> Result<bool> {
        let (mut conf, diagnostics) = (self.session.conf.clone(), &self.context.diagnostics);
        conf.extend(parameters);
        let cells = cells.iter().filter(|cell| cell.language == Language::Sql);
        let statements: Vec<_> = cells
            .flat_map(|cell| script::parse_script(&cell.code, &mut conf, diagnostics))
            .collect();
        if diagnostics.has_errors() {
            return Ok(false);
        }
        for statement in &statements {
            let outcome = self.execute(statement).await?;
            self.show(outcome).await.at(&first_line(&statement.span))?;
        }
        Ok(true)
    }

    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        self.output
            .show(outcome.redacted(&self.context.settings.secrets))
            .await
    }

    async fn request(&self) -> Result<Arc<Request>> {
        Request::begin(self.context).await
    }

    async fn execute(&mut self, statement: &Statement) -> Result<Outcome> {
        let request = self.request().await?;
        match &statement.kind {
            StatementKind::ExplainRefresh(name) if !self.has_python => {
                let pipeline = super::definitions(&request, &|_| false).await?;
                session::explain_refresh(&request, self.session, pipeline, name).await
            }
            _ => session::execute(request, self.session, statement).await,
        }
    }
}

fn check_languages(cells: &[Cell]) -> Result<()> {
    for cell in cells {
        if let Language::Other(language) = &cell.language {
            let error = Kind::Unsupported.error(format!("{language} cells are not supported"));
            return Err(error
                .at(&first_line(&cell.code))
                .help("write the cell in Python or SQL"));
        }
    }
    Ok(())
}

/// In a plain .py file, as in Python itself, a last expression shows nothing.
fn is_interactive(cells: &[Cell]) -> bool {
    !matches!(cells, [only] if only.code.document().cell.is_none())
}

impl WithPython<'_, '_> {
    /// The cells for `dbutils.notebook.run`. Python steps through them itself, so no order lies inside another.
    async fn open(&mut self, name: &str, from: &str) -> Result<Value> {
        let folder = &self.notebook.context.paths.folder;
        let path = code::find_notebook(folder, name, from).await?;
        let cells = code::with_included(
            folder,
            code::cells(code::read_document(folder, &path).await?)?,
        )
        .await?;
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
}

#[async_trait(?Send)]
impl Output for WithPython<'_, '_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        self.notebook.show(outcome).await
    }
}

impl Answerer for WithPython<'_, '_> {
    async fn answer(&mut self, question: Body, place: Option<Span>) -> Result<Value> {
        let notebook = &mut *self.notebook;
        let parse = |sql: &str| questions::statement(sql, place, notebook.session);
        match question {
            Body::Describe { sql } => {
                let statement = parse(&sql)?;
                return questions::describe(
                    &*notebook.request().await?,
                    notebook.session,
                    &statement,
                    BTreeMap::new(),
                )
                .await;
            }
            Body::Execute { sql, utc } => {
                return match notebook.execute(&parse(&sql)?).await? {
                    Outcome::Rows(rows) => questions::collect(Some(rows), utc).await,
                    done => notebook
                        .show(done)
                        .await
                        .and(questions::collect(None, utc).await),
                };
            }
            Body::Display { sql } => {
                let outcome = notebook.execute(&parse(&sql)?).await?;
                notebook.show(outcome).await?;
            }
            Body::Snapshot { sql } => {
                let statement = parse(&sql)?;
                let name =
                    session::snapshot(notebook.request().await?, notebook.session, &statement);
                return Ok(name.await?.into());
            }
            Body::Save { sql, to } => {
                let statement = parse(&sql)?;
                session::save(notebook.request().await?, notebook.session, &statement, to).await?;
            }
            Body::Notebook { name, from } => return self.open(&name, &from).await,
            Body::Cell { id, parameters } => {
                notebook
                    .run_sql(self.opened.get(id..=id).unwrap_or_default(), parameters)
                    .await?;
            }
            Body::Write {
                path,
                text,
                overwrite,
            } => {
                files::write(
                    &notebook
                        .request()
                        .await?
                        .lakehouse
                        .locate_for_writing(&path)?,
                    &path,
                    text,
                    overwrite,
                )
                .await?;
            }
            Body::Copy { path, to, recurse } => {
                let request = notebook.request().await?;
                let (from, target) = (
                    request.lakehouse.locate(&path)?,
                    request.lakehouse.locate_for_writing(&to)?,
                );
                files::copy(&from, &path, &target, to.ends_with('/'), recurse).await?;
            }
            Body::Remove { path, recurse } => {
                let place = notebook
                    .request()
                    .await?
                    .lakehouse
                    .locate_for_writing(&path)?;
                let was_there = files::remove(&place, &path, recurse).await?;
                notebook.context.host.set_empty_folder(&place, false)?;
                return Ok(was_there.into());
            }
            other => {
                return questions::answer(other, notebook.context, notebook.session, self.link)
                    .await;
            }
        }
        Ok(Value::Null)
    }
}
