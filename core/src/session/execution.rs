//! Hands each statement to the method that runs it, and holds the steps that those methods share.

use std::fmt::Display;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt};
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::TableName;
use lakeloom_sql::plan::scan::Batches;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::Resolver;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{AstNode, Path, Query, SecurableKind, Statement, StatementKind};

use super::{Disposal, Outcome, Rows, Session, immediate};
use crate::bind::{Binder, Purpose};
use crate::engine;
use crate::pipeline::graph::Definitions;
use crate::pipeline::refresh;
use crate::project::code;
use crate::request::Request;

/// One statement while it runs.
///
/// Where a method for a statement gives a `String`, that is the text of [`Outcome::Done`].
pub(super) struct Execution<'a> {
    pub request: Arc<Request>,
    pub session: &'a mut Session,
    pub statement: &'a Statement,
}

/// Runs one statement. An error without a place of its own points at the statement's first line.
pub(crate) async fn execute(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
) -> Result<Outcome> {
    if let StatementKind::Immediate(immediate) = &statement.kind {
        let spelt = immediate::spelt_by(immediate, statement, &request, session)?;
        return Box::pin(execute(request, session, &spelt)).await;
    }
    let statement = &session.with_names(&request, statement)?;
    let mut execution = Execution {
        request: request.clone(),
        session,
        statement,
    };
    let outcome = Box::pin(execution.run()).await;
    session.note_commits(&request);
    match outcome.at(&code::first_line(&statement.span)) {
        Ok(outcome) => Ok(outcome),
        Err(error) => Err(request.tables.explain(error).await),
    }
}

/// Keeps a query's rows as they are now, for as long as the session lasts.
/// Gives the name to read them by.
pub(crate) async fn snapshot(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
) -> Result<String> {
    let statement = &session.with_names(&request, statement)?;
    let StatementKind::Query(query) = &statement.kind else {
        bail!(Invalid, "only a query's rows can be kept")
    };
    let execution = Execution {
        request,
        session,
        statement,
    };
    let rows = execution.resolve_query(query).await?;
    let rows = execution.materialize(&rows).await?;
    Ok(session.keep(rows))
}

/// Runs EXPLAIN REFRESH for a dataset of `pipeline`, whose Python code has run already.
pub(crate) async fn explain_refresh(
    request: &Request,
    session: &Session,
    pipeline: Definitions,
    name: &Path,
) -> Result<Outcome> {
    let dataset = session.names.complete(name, &session.schema)?;
    let plan = refresh::explain(request, pipeline, &dataset)
        .await
        .at(&name.span)?;
    Ok(Outcome::of_batch(plan, Dialect::of(&session.conf)?))
}

/// The error for a definition that a script cannot make.
pub(super) fn belongs_in_a_pipeline(what: impl Display) -> Error {
    let error = Kind::Invalid.error(format!("a {what} is part of a pipeline, and no command"));
    error.remedy(
        "put its definition in a file under transformations/, and run the pipeline",
        Fix::Run,
    )
}

impl Execution<'_> {
    async fn run(&mut self) -> Result<Outcome> {
        use Outcome::Done;
        use StatementKind::*;

        Ok(match &self.statement.kind {
            Query(query) => Outcome::Rows(self.select(query).await?),
            Show(show) => self.listing(self.show(show).await?),
            List(path) => self.listing(self.list_folder(path).await?),
            Describe { what, name } => self.listing(self.describe(*what, name).await?),
            DescribeQuery(query) => self.listing(self.describe_query(query).await?),
            DescribeObject {
                object,
                is_extended,
            } if object.kind == SecurableKind::Function => {
                self.listing(self.describe_function(object, *is_extended).await?)
            }
            DescribeObject {
                object,
                is_extended,
            } => self.listing(self.describe_container(&self.object(object)?, *is_extended)?),
            Explain(query) => self.listing(self.explain(query).await?),
            ExplainRefresh(name) => self.explain_refresh(name).await?,
            Set { key, value: None } => self.listing(self.show_settings(key.as_ref())?),
            Set { .. }
            | Reset(_)
            | Use { .. }
            | Declare(_)
            | Assign(_)
            | DropVariable { .. }
            | CreateWidget(_)
            | RemoveWidget(_)
            | Tune(_) => {
                self.change_session().await?;
                Done(String::new())
            }

            CreateContainer {
                kind,
                name,
                if_not_exists,
                spec,
            } => Done(
                self.create_container(*kind, name, *if_not_exists, spec)
                    .await?,
            ),
            DropContainer {
                kind,
                name,
                if_exists,
                cascade,
            } => Done(
                self.drop_container(*kind, name, *if_exists, *cascade)
                    .await?,
            ),
            Create(create) => self.create(create).await?,
            Immediate(_) => bail!(Invalid, "EXECUTE IMMEDIATE cannot stand here"),
            CreateFlow(_) => return Err(belongs_in_a_pipeline("flow")),
            CreateFunction(create) => Done(self.create_function(create).await?),
            DropFunction {
                name,
                if_exists,
                is_temporary,
            } => Done(self.drop_function(name, *if_exists, *is_temporary).await?),
            Drop {
                kind,
                name,
                if_exists,
                purge,
            } => {
                let disposal = if *purge {
                    Disposal::Delete
                } else {
                    Disposal::Keep
                };
                Done(self.drop(*kind, name, *if_exists, disposal).await?)
            }
            Undrop(name) => Done(self.undrop(name).await?),
            Alter { name, change } => Done(self.alter(name, change).await?),
            Annotate { object, change } => Done(self.annotate(object, change).await?),
            Convert {
                name,
                partitioned_by,
            } => Done(self.convert(name, partitioned_by).await?),

            Insert(insert) => Done(self.insert(insert).await?),
            CopyInto(copy) => self.copy_into(copy).await?,
            Merge(merge) => self.merge(merge).await?,
            Truncate(name) => Done(self.truncate(name).await?),
            Refresh { name, full } => Done(self.refresh(name, *full).await?),

            Optimize {
                name,
                filter,
                order,
            } => self.optimize(name, filter.as_ref(), order).await?,
            Vacuum {
                name,
                hours,
                dry_run,
            } if *dry_run => self.listing(self.vacuum_dry_run(name, hours.as_ref()).await?),
            Vacuum { name, hours, .. } => self.vacuum(name, hours.as_ref()).await?,
            Restore { name, as_of } => self.restore(name, as_of).await?,
        })
    }

    /// Runs a statement that changes only the session, if anything.
    async fn change_session(&mut self) -> Result<()> {
        use StatementKind::*;

        match &self.statement.kind {
            Set {
                key: Some(key),
                value: Some(value),
            } => drop(self.session.conf.insert(key.clone(), value.clone())),
            Reset(key) => self.session.reset(key, &self.request.settings),
            CreateWidget(create) => self.create_widget(create).await?,
            RemoveWidget(name) => self
                .session
                .remove_widget(&name.name, &self.request.settings),
            Use { kind, name } => self.session.schema = self.schema_to_use(*kind, name)?,
            Declare(declare) => self.declare(declare).await?,
            Assign(assignment) => self.assign(assignment).await?,
            DropVariable { name, if_exists } => self.drop_variable(name, *if_exists)?,
            // There is no cache, and the log has all statistics. Only the name is checked.
            Tune(Some(name)) => drop(self.columns_of(name).await?),
            _ => {}
        }
        Ok(())
    }

    /// Starts a query. Its rows may still fail after [`execute`] has returned, so the stream
    /// explains its own errors.
    async fn select(&self, query: &Query) -> Result<Rows> {
        let rows = self.resolve_for(Purpose::Peek, query).await?;
        let batches = self.compute(&rows).await?;
        let request = self.request.clone();
        let explain = move |error| {
            let request = request.clone();
            async move { Err(request.tables.explain(error).await) }
        };
        Ok(Rows {
            schema: rows.schema(),
            batches: batches.or_else(explain).boxed(),
            dialect: self.statement.dialect,
        })
    }

    async fn explain_refresh(&self, name: &Path) -> Result<Outcome> {
        let definitions = Definitions::load(&self.request).await?;
        if !definitions.python.is_empty() {
            return Err(Kind::Unsupported
                .error("a pipeline's Python cannot run while a notebook's does")
                .help("use EXPLAIN REFRESH by itself, or in a notebook without Python"));
        }
        explain_refresh(&self.request, self.session, definitions, name).await
    }

    fn listing(&self, batch: RecordBatch) -> Outcome {
        Outcome::of_batch(batch, self.statement.dialect)
    }

    /// The outcome of a change, with its one `row` of counts in these `columns`.
    pub(super) fn changed(
        &self,
        summary: String,
        columns: &str,
        row: serde_json::Value,
    ) -> Result<Outcome> {
        let counts = Rows::of_batch(rows::batch(columns, [row])?, self.statement.dialect);
        Ok(Outcome::Changed { summary, counts })
    }

    /// The table or view that a name means in this session.
    pub(super) fn full_name(&self, path: &Path) -> Result<TableName> {
        self.session.names.complete(path, &self.session.schema)
    }

    /// A binder with the session's names and the statement's dialect.
    pub(super) fn binder(&self) -> Binder<'_> {
        self.session
            .binder(&self.request, Purpose::Statement, self.statement.dialect)
    }

    /// Resolves a part of the statement that reads no table, such as a constant.
    pub(super) fn resolve_without_inputs<T>(
        &self,
        work: impl FnOnce(&mut Resolver) -> Result<T>,
    ) -> Result<T> {
        self.binder().resolve(&[], &self.session.schema, work)
    }

    /// Binds the statement's inputs, and resolves one of its queries over them.
    pub(super) async fn resolve_query(&self, query: &Query) -> Result<Relation> {
        self.resolve_for(Purpose::Statement, query).await
    }

    async fn resolve_for(&self, purpose: Purpose, query: &Query) -> Result<Relation> {
        let schema = &self.session.schema;
        let mut binder = self
            .session
            .binder(&self.request, purpose, self.statement.dialect);
        let inputs = binder
            .inputs_of(&[AstNode::Query(query)], &self.statement.inputs, schema)
            .await?;
        binder.resolve(&inputs, schema, |resolver| resolver.query(query))
    }

    /// Starts to compute a relation's rows.
    pub(super) async fn compute(&self, rows: &Relation) -> Result<Batches> {
        // Rows that only pass through keep their order, in which a reader or a CDC flow will see
        // them.
        let engine = if engine::holds_rows(&rows.plan)? {
            &self.request.engine
        } else {
            &self.request.ordered_engine
        };
        engine.run(&rows.plan).await
    }

    /// The same rows, computed now, so that every later read finds the same.
    pub(super) async fn materialize(&self, rows: &Relation) -> Result<Relation> {
        let batches = self.compute(rows).await?;
        self.request.engine.spool(rows, batches).await
    }
}
