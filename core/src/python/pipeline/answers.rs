//! What Python may ask while a pipeline is defined: any columns, but only rows from outside it.

use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{ObjectKind, Source, Statement, StatementKind};
use serde_json::{Value, json};

use super::PythonPipeline;
use crate::bind::{Names, View};
use crate::pipeline::graph::{self, Readiness};
use crate::python::link::Answerer;
use crate::python::messages::Payload;
use crate::python::outlines::Reader;
use crate::python::{questions, rows};
use crate::report::Event;
use crate::session::{self, Outcome, Output, Session};

#[async_trait(?Send)]
impl Output for PythonPipeline<'_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        if let Outcome::Printed(text) = outcome {
            (self.link.observer)(Event::Printed { text });
        }
        Ok(())
    }
}

impl Answerer for PythonPipeline<'_> {
    async fn answer(&mut self, question: Payload, place: Option<Span>) -> Result<Value> {
        match question {
            Payload::Describe { sql } => {
                let statement = questions::parse(&sql, place, &self.session)?;
                self.describe(&statement).await
            }
            Payload::Outline { sql, topic } => {
                let reader = Reader {
                    session: &self.session,
                    views: &self.own_views,
                    functions: &self.request.context.functions,
                    place,
                };
                reader.outline(&sql, topic)
            }
            Payload::Execute { sql, form, peek } => {
                let statement = questions::parse(&sql, place, &self.session)?;
                let outcome = if peek {
                    self.peek(&statement).await?
                } else {
                    self.execute(&statement).await?
                };
                match outcome {
                    Outcome::Rows(result) => rows::collect(result, form).await,
                    _ => Ok(rows::none()),
                }
            }
            Payload::IsForeign { sql } => {
                let statement = questions::parse(&sql, place, &self.session)?;
                Ok(json!(self.is_foreign(&statement).await?))
            }
            Payload::Display { .. } | Payload::Show(_) => {
                let mut note = Kind::Portability.note("`display` shows nothing in a pipeline");
                note.span = place;
                self.request.report(note);
                Ok(Value::Null)
            }
            other => {
                questions::answer(other, &self.request.context, &mut self.session, &self.link).await
            }
        }
    }
}

impl PythonPipeline<'_> {
    /// The columns of a query, or word that it has to wait for a dataset that it reads.
    async fn describe(&mut self, statement: &Statement) -> Result<Value> {
        let wanted = self.tables_read(statement);
        let is_undefined =
            |name: &TableName| self.undefined.iter().any(|other| other.target == *name);
        let names = &mut self.session.names;
        let planned = self
            .partial
            .plan(wanted, self.definitions, is_undefined, names)
            .await;
        self.is_blocked |= planned.is_err();
        if let Readiness::Awaits(name) = planned? {
            self.wait_for(&name)?;
            return Ok(json!({"waiting": true}));
        }
        let offsets = self.partial.offsets(&self.file_readers(statement)).await?;
        questions::describe(self.request, &self.session, statement, offsets).await
    }

    /// Whether the table that a query reads exists, and is no pipeline's.
    async fn is_foreign(&self, query: &Statement) -> Result<bool> {
        let lakehouse = &self.request.lakehouse;
        let mut names = self.tables_read(query);
        for input in &query.inputs {
            if let Source::Delta { path, .. } = &input.source {
                let root = lakehouse.locate(path)?;
                names = lakehouse.tables_around(&root);
                if names.is_empty() {
                    return Ok(self.request.tables.snapshot(&root).await?.is_some());
                }
            }
        }
        let mut entries = names.iter().filter_map(|name| lakehouse.entry(name).ok());
        Ok(entries.any(|entry| entry.kind == ObjectKind::Table))
    }

    /// The tables whose progress may hold the columns of the files that the statement streams.
    fn file_readers(&self, statement: &Statement) -> Vec<TableName> {
        let mut streams = statement.inputs.iter().filter(|input| input.stream);
        if !streams.any(|input| matches!(input.source, Source::Function { .. })) {
            return Vec::new();
        }
        let Some(current) = self.stack.last() else {
            return Vec::new();
        };
        let mut readers = Vec::new();
        // A view reads its files for whichever table reads the view.
        if current.declared.local {
            readers.extend(self.session.names.stored_as.keys().sorted().cloned());
        }
        readers.push(current.target.clone());
        readers
    }

    /// Has the dataset `name` defined before the current one, unless that cannot be.
    fn wait_for(&mut self, name: &TableName) -> Result<()> {
        let table = &name.table;
        if self.stack.is_empty() {
            let message = format!("`{table}` is a dataset of the pipeline, and is not defined yet");
            let error = Kind::Invalid.error(message);
            return Err(error.help("read it inside the function of a table or view"));
        }
        if let Some(start) = self.stack.iter().position(|other| other.target == *name) {
            let waiting = self.stack[start..].iter().map(|other| &other.target.table);
            let cycle = waiting.chain([table]).join(" -> ");
            bail!(Invalid, "datasets read each other in a cycle: {cycle}");
        }
        let awaited = self.undefined.iter().find(|other| other.target == *name);
        self.awaited = awaited.cloned();
        Ok(())
    }

    /// Runs a statement that reads what lies outside the pipeline, or changes the session.
    async fn execute(&mut self, statement: &Statement) -> Result<Outcome> {
        if self.change_own_views(statement)? {
            return Ok(Outcome::Done(String::new()));
        }
        let changes_session = matches!(
            statement.kind,
            StatementKind::Set { .. } | StatementKind::Use { .. } | StatementKind::Tune(_)
        );
        if !statement.only_reads() && !changes_session {
            return Err(questions::cannot_write());
        }
        let tables = self.tables_read(statement);
        if let Some(name) = tables.iter().find(|name| self.is_own_dataset(name)) {
            let table = &name.table;
            let message = format!("`{table}` has no rows while the pipeline is being defined");
            let help = "use a join or an aggregate in place of `collect` or `count`; `show` works";
            return Err(Kind::Invalid.error(message).help(help));
        }
        let mut outside = Session {
            names: Names::default(),
            ..self.session.clone()
        };
        let outcome = session::execute(self.request.clone(), &mut outside, statement).await?;
        self.session.schema = outside.schema;
        self.session.conf = outside.conf;
        Ok(outcome)
    }

    /// Runs a query for the user to look at. The datasets that it reads are computed anew, where
    /// one query gives their rows.
    async fn peek(&self, query: &Statement) -> Result<Outcome> {
        let mut session = self.session.clone();
        for name in std::mem::take(&mut session.names.planned).into_keys() {
            let dataset = self.definitions.preview(&name);
            if let Some(view) = dataset.and_then(|dataset| dataset.as_computed()) {
                session.names.views.insert(name, Arc::new(view));
            }
        }
        session::execute(self.request.clone(), &mut session, query).await
    }

    /// Makes or drops a temporary view, if that is what the statement does.
    fn change_own_views(&mut self, statement: &Statement) -> Result<bool> {
        let schema = &self.session.schema;
        match &statement.kind {
            StatementKind::Create(create) if create.kind == ObjectKind::TemporaryView => {
                let name = schema
                    .temporary()
                    .table(&create.name.table_in(schema)?.table);
                if self.own_views.defines(&name) && !create.replace {
                    bail!(
                        Duplicate,
                        "the temporary view `{}` already exists",
                        name.table
                    );
                }
                let view = View::new(name.clone(), create, &statement.inputs, schema)?;
                self.own_views
                    .local
                    .insert(name.table.clone(), name.clone());
                self.own_views.views.insert(name, Arc::new(view));
                Ok(true)
            }
            StatementKind::Drop { name, .. } => {
                let name = self.own_views.complete(name, schema)?;
                self.own_views.local.remove(&name.table);
                Ok(self.own_views.views.remove(&name).is_some())
            }
            _ => Ok(false),
        }
    }

    /// Whether `name` is one of the pipeline's datasets. Lake views do not count.
    fn is_own_dataset(&self, name: &TableName) -> bool {
        if !self.session.names.stored_as.contains_key(name) {
            return false;
        }
        let entry = self.request.lakehouse.entry(name);
        !entry.is_ok_and(|entry| entry.kind == ObjectKind::MaterializedLakeView)
    }

    fn tables_read(&self, statement: &Statement) -> Vec<TableName> {
        graph::tables_named(&statement.inputs, &self.session.schema, &self.session.names)
            .map(|(name, _)| name)
            .collect()
    }
}
