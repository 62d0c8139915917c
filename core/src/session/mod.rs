//! Runs the statements of a script, one after another.

mod containers;
mod create;
mod describe;
mod drop_alter;
mod erase;
mod modify;
mod save;
mod show;
mod upkeep;

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
pub(crate) use drop_alter::drop_entries;
use futures::{StreamExt, TryStreamExt};
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::plan::scan::Batches;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::{Path, Query, Statement, StatementKind};
pub(crate) use save::{Destination, save};

use crate::bind::{Binder, Names, Purpose};
use crate::engine;
use crate::pipeline::graph::Definitions;
use crate::pipeline::refresh;
use crate::project::code;
use crate::project::settings::Settings;
use crate::request::Request;

pub enum Outcome {
    Rows(Rows),
    /// What a statement without rows did. Empty if it changed only the session.
    Done(String),
    /// What Python code has printed.
    Printed(String),
}

impl Outcome {
    fn of(batch: RecordBatch, dialect: Dialect) -> Self {
        Self::Rows(Rows {
            schema: batch.schema(),
            batches: futures::stream::iter([Ok(batch)]).boxed(),
            dialect,
        })
    }
    pub fn redacted(self, secrets: &Secrets) -> Self {
        match self {
            _ if secrets.is_empty() => self,
            Self::Done(text) => Self::Done(secrets.redacted(&text)),
            Self::Printed(text) => Self::Printed(secrets.redacted(&text)),
            Self::Rows(rows) => Self::Rows(rows.redacted(secrets)),
        }
    }
}

impl Rows {
    pub fn redacted(self, secrets: &Secrets) -> Self {
        if secrets.is_empty() {
            return self;
        }
        let schema = secrets.redacted_names(&self.schema);
        let secrets = secrets.clone();
        let batches = self
            .batches
            .map(move |batch| secrets.redacted_rows(&batch?))
            .boxed();
        Self {
            schema,
            batches,
            dialect: self.dialect,
        }
    }
}

pub struct Rows {
    pub schema: SchemaRef,
    /// They are computed as they are taken.
    pub batches: Batches,
    /// Has the time zone in which to show them.
    pub dialect: Dialect,
}

/// Where the outcomes of a script go.
#[async_trait(?Send)]
pub trait Output {
    async fn show(&mut self, outcome: Outcome) -> Result<()>;
}

/// What one statement leaves for the next: USE, SET, and temporary views.
#[derive(Clone)]
pub(crate) struct Session {
    pub schema: SchemaName,
    pub conf: Conf,
    pub names: Names,
}

impl Session {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            schema: settings.schema.clone(),
            conf: settings.conf.clone(),
            names: Names::default(),
        }
    }
}

/// One statement while it runs.
struct Command<'a> {
    request: Arc<Request>,
    session: &'a mut Session,
    statement: &'a Statement,
}

pub(crate) async fn execute(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
) -> Result<Outcome> {
    let outcome = Box::pin(
        Command {
            request: request.clone(),
            session,
            statement,
        }
        .run(),
    )
    .await;
    match outcome.at(&code::first_line(&statement.span)) {
        Err(error) => Err(request.tables.explain(error).await),
        outcome => outcome,
    }
}

/// Keeps a query's rows as they are now, for as long as the session lasts. Gives the name to read them by.
pub(crate) async fn snapshot(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
) -> Result<String> {
    let StatementKind::Query(query) = &statement.kind else {
        bail!(Invalid, "only a query's rows can be kept")
    };
    let command = Command {
        request,
        session,
        statement,
    };
    let rows = command.once(&command.query(query).await?).await?;
    let name = format!("__checkpoint_{}", session.names.snapshots.len());
    session.names.snapshots.insert(name.clone(), rows);
    Ok(name)
}

pub(crate) async fn explain_refresh(
    request: &Request,
    session: &Session,
    pipeline: Definitions,
    name: &Path,
) -> Result<Outcome> {
    let plan = refresh::explain(
        request,
        pipeline,
        &session.names.complete(name, &session.schema)?,
    )
    .await;
    Ok(Outcome::of(
        plan.at(&name.span)?,
        Dialect::of(&session.conf)?,
    ))
}

impl Command<'_> {
    async fn run(&mut self) -> Result<Outcome> {
        let done = match &self.statement.kind {
            StatementKind::Query(query) => {
                let rows = self.query(query).await?;
                return Ok(self.outcome(rows.schema(), self.rows(&rows).await?));
            }
            StatementKind::Show(show) => return Ok(self.listing(self.show(show).await?)),
            StatementKind::Describe { what, name } => {
                return Ok(self.listing(self.describe(*what, name).await?));
            }
            StatementKind::DescribeQuery(query) => {
                return Ok(self.listing(self.describe_query(query).await?));
            }
            StatementKind::Set {
                key: Some(key),
                value: Some(value),
            } => {
                self.session.conf.insert(key.clone(), value.clone());
                String::new()
            }
            StatementKind::Set { key, .. } => {
                return Ok(self.listing(self.show_settings(key.as_ref())?));
            }
            StatementKind::Use { kind, name } => self.use_container(*kind, name)?,
            StatementKind::CreateContainer {
                kind,
                name,
                if_not_exists,
                location,
            } => {
                self.create_container(*kind, name, *if_not_exists, location.as_ref())
                    .await?
            }
            StatementKind::DropContainer {
                kind,
                name,
                if_exists,
                cascade,
            } => {
                self.drop_container(*kind, name, *if_exists, *cascade)
                    .await?
            }
            StatementKind::Create(create) => self.create(create).await?,
            StatementKind::CreateFlow(_) => return Err(belongs_in_a_pipeline("flow")),
            StatementKind::Drop {
                kind,
                name,
                if_exists,
            } => self.drop(*kind, name, *if_exists).await?,
            StatementKind::Alter { name, change } => self.alter(name, change).await?,
            StatementKind::Refresh { name, full } => self.refresh(name, *full).await?,
            StatementKind::ExplainRefresh(name) => {
                let definitions = Definitions::load(&self.request).await?;
                if !definitions.python.is_empty() {
                    let error = Kind::Unsupported
                        .error("a pipeline's Python cannot run while a notebook's does");
                    return Err(error
                        .help("use EXPLAIN REFRESH by itself, or in a notebook without Python"));
                }
                return explain_refresh(&self.request, self.session, definitions, name).await;
            }
            StatementKind::Optimize { name, order } => self.optimize(name, order).await?,
            StatementKind::Vacuum {
                name,
                hours,
                dry_run: true,
            } => {
                return Ok(self.listing(self.list_obsolete(name, hours.as_ref()).await?));
            }
            StatementKind::Vacuum { name, hours, .. } => self.vacuum(name, hours.as_ref()).await?,
            StatementKind::Restore { name, as_of } => self.restore(name, as_of).await?,
            StatementKind::Insert(insert) => self.insert(insert).await?,
            StatementKind::Merge(merge) => self.merge(merge).await?,
            StatementKind::Truncate(name) => self.truncate(name).await?,
        };
        Ok(Outcome::Done(done))
    }

    fn outcome(&self, schema: SchemaRef, batches: Batches) -> Outcome {
        let request = self.request.clone();
        let explain = move |error| {
            let request = request.clone();
            async move { Err(request.tables.explain(error).await) }
        };
        let batches = batches.or_else(explain).boxed();
        Outcome::Rows(Rows {
            schema,
            batches,
            dialect: self.statement.dialect,
        })
    }

    fn listing(&self, batch: RecordBatch) -> Outcome {
        Outcome::of(batch, self.statement.dialect)
    }

    fn binder(&self) -> Binder<'_> {
        let mut binder = Binder::new(&self.request, &self.session.names, Purpose::Statement);
        binder.dialect = self.statement.dialect;
        binder
    }

    async fn query(&self, query: &Query) -> Result<Relation> {
        let mut binder = self.binder();
        let inputs = binder
            .inputs(&self.statement.inputs, &self.session.schema)
            .await?;
        binder.resolve(&inputs, &self.session.schema, |resolver| {
            resolver.query(query)
        })
    }

    async fn rows(&self, rows: &Relation) -> Result<Batches> {
        // Rows that only pass through keep their order, in which a reader or a CDC flow will see them.
        if engine::holds_rows(&rows.plan)? {
            &self.request.engine
        } else {
            &self.request.ordered_engine
        }
        .run(&rows.plan)
        .await
    }

    /// The same rows, computed now.
    async fn once(&self, rows: &Relation) -> Result<Relation> {
        self.request
            .engine
            .spool(rows, self.rows(rows).await?)
            .await
    }

    fn name(&self, path: &Path) -> Result<TableName> {
        self.session.names.complete(path, &self.session.schema)
    }
}

fn belongs_in_a_pipeline(what: impl std::fmt::Display) -> lakeloom_sql::diagnostic::Error {
    let error = Kind::Invalid.error(format!("a {what} is part of a pipeline, and no command"));
    error.remedy(
        "put its definition in a file under transformations/, and run the pipeline",
        Fix::Run,
    )
}
