//! What Python may ask while it runs a notebook's cell: anything.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::diagnostic::span::{Document, Span};
use serde_json::{Value, json};

use super::{Notebook, check_language, read_cells, step};
use crate::bind::supply_samples;
use crate::project::code::{self, Cell, Language};
use crate::python::link::{Answerer, Link};
use crate::python::messages::Payload;
use crate::python::outlines::Reader;
use crate::python::{files, pipeline, questions, rows};
use crate::session::{self, Outcome, Output};

/// A notebook that has started Python, and answers its questions.
pub(super) struct PythonNotebook<'a, 'b> {
    notebook: &'a mut Notebook<'b>,
    link: &'a Arc<Link>,
    /// The other cells of the notebooks that it has started. Python runs them by their positions.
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
        let parse = |sql: &str| questions::parse(sql, place.clone(), notebook.session);
        match question {
            Payload::Outline { sql, topic } => {
                let reader = Reader {
                    session: notebook.session,
                    views: &notebook.session.names,
                    functions: &notebook.context.functions,
                    place,
                };
                reader.outline(&sql, topic)
            }
            Payload::Describe { sql } => {
                let statement = parse(&sql)?;
                let request = notebook.request().await?;
                questions::describe(&request, notebook.session, &statement, BTreeMap::new()).await
            }
            Payload::Execute { sql, form, .. } => match notebook.execute(&parse(&sql)?).await? {
                Outcome::Rows(result) => rows::collect(result, form).await,
                Outcome::Changed { summary, counts } => {
                    notebook.show(Outcome::Done(summary)).await?;
                    rows::collect(counts, form).await
                }
                outcome => {
                    notebook.show(outcome).await?;
                    Ok(rows::none())
                }
            },
            Payload::Display { sql } => {
                let outcome = notebook.execute(&parse(&sql)?).await?;
                notebook.show(outcome).await?;
                Ok(Value::Null)
            }
            Payload::Show(media) => {
                notebook.show(Outcome::Media(media)).await?;
                Ok(Value::Null)
            }
            Payload::Snapshot { sql } => {
                let statement = parse(&sql)?;
                let request = notebook.request().await?;
                let name = session::snapshot(request, notebook.session, &statement).await?;
                Ok(name.into())
            }
            Payload::Keep { arrow } => Ok(notebook.session.keep(rows::from_arrow(&arrow)?).into()),
            Payload::LastRows => Ok(notebook.keep_last_rows().await?.into()),
            Payload::Save { sql, to } => {
                let statement = parse(&sql)?;
                let request = notebook.request().await?;
                let outcome =
                    session::save(request.clone(), notebook.session, &statement, to).await?;
                notebook.session.note_commits(&request);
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
                if let Some(cell) = self.opened.get(id) {
                    check_language(cell)?;
                    notebook.run_sql(cell, parameters).await?;
                }
                Ok(Value::Null)
            }
            Payload::Script { sql, parameters } => {
                let cell = Cell::new(Span::whole(Document::new("sql", sql)), "sql", "sql");
                notebook.run_sql(&cell, parameters).await?;
                Ok(Value::Null)
            }
            Payload::Include { text, from } => {
                let command = Span::whole(Document::new(from, format!("%run {text}")));
                let cell = Cell::new(command, "python", "python");
                let folder = &notebook.context.paths.folder;
                let cells = code::with_included(folder, vec![cell]).await?;
                Ok(self.steps(cells).into())
            }
            Payload::Update { datasets } => {
                pipeline::update_for_test(notebook.context, &notebook.session.conf, datasets).await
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

impl<'a, 'b> PythonNotebook<'a, 'b> {
    pub(super) fn new(notebook: &'a mut Notebook<'b>, link: &'a Arc<Link>) -> Self {
        Self {
            notebook,
            link,
            opened: Vec::new(),
        }
    }

    /// The cells for `dbutils.notebook.run`.
    async fn open(&mut self, name: &str, from: &str) -> Result<Value> {
        let folder = &self.notebook.context.paths.folder;
        let path = code::find_notebook(folder, name, from).await?;
        let cells = read_cells(folder, &path).await?;
        Ok(json!({"path": path, "cells": self.steps(cells)}))
    }

    /// The cells for Python to step through by itself, so that no order lies inside another.
    fn steps(&mut self, cells: Vec<Cell>) -> Vec<Value> {
        let mut steps = Vec::new();
        for cell in cells.into_iter().filter(Cell::is_code) {
            if cell.language == Language::Python {
                steps.push(step(self.link, &cell));
            } else {
                steps.push(self.opened.len().into());
                self.opened.push(cell);
            }
        }
        steps
    }

    async fn write(&self, path: &str, text: String, overwrite: bool) -> Result<Value> {
        let request = self.notebook.request().await?;
        let file = request.lakehouse.locate_for_writing(path)?;
        files::write(&file, path, text, overwrite).await?;
        Ok(Value::Null)
    }

    async fn copy(&self, from_path: &str, to_path: &str, recurse: bool) -> Result<Value> {
        let request = self.notebook.request().await?;
        supply_samples(&request, from_path, None).await?;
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
