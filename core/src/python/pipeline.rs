//! Has Python run a pipeline's files, and then lower each dataset that they declare.
//!
//! A dataset's function may ask for the columns of one that is not lowered yet. It is then called again after that one.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use lakeloom_sql::conf::{Conf, check_spark_setting};
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result, Severity, bail};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::syntax::ast::{ObjectKind, Source, Statement, StatementKind};
use lakeloom_sql::syntax::{parser, script};
use serde_json::{Value, json};

use super::link::{Answerer, Link};
use super::messages::{Body, Declared, DeclaredKind, Lowered};
use super::{places, questions};
use crate::bind::Names;
use crate::pipeline::graph::{self, Dataset, Definitions, Partial, Readiness};
use crate::project::code::{self, Language};
use crate::report::Event;
use crate::request::Request;
use crate::session::{self, Outcome, Output, Rows, Session};

/// A dataset or a flow that Python has declared.
#[derive(Clone)]
struct Item {
    declared: Declared,
    target: TableName,
    /// As they stood at the end of its file.
    schema: SchemaName,
    conf: Conf,
}

struct Pipeline<'a> {
    request: &'a Arc<Request>,
    link: Arc<Link>,
    definitions: &'a mut Definitions,
    partial: Partial<'a>,
    session: Session,
    undefined: Vec<Item>,
    /// The items that are being defined. Each but the last waits for the next.
    stack: Vec<Item>,
    awaited: Option<Item>,
    /// The item reads a dataset that has an error.
    is_blocked: bool,
}

/// All that the project defines, in SQL and in Python.
pub(crate) async fn definitions(
    request: &Arc<Request>,
    is_reset: &dyn Fn(&TableName) -> bool,
) -> Result<Definitions> {
    let mut definitions = Definitions::load(request).await?;
    add_definitions(request, &mut definitions, is_reset)
        .await
        .map(|()| definitions)
}

/// Completes the definitions with Python's datasets and the catalog's lake views. Python starts only if it is needed.
async fn add_definitions(
    request: &Arc<Request>,
    definitions: &mut Definitions,
    is_reset: &dyn Fn(&TableName) -> bool,
) -> Result<()> {
    let mut stored = Default::default();
    graph::add_stored(&mut stored, &request.lakehouse.catalog())?;
    let lake_views = stored
        .into_values()
        .filter(|view| view.notebook().is_some())
        .collect_vec();
    let files = std::mem::take(&mut definitions.python);
    if !files.is_empty() || !lake_views.is_empty() {
        let mut pipeline = Pipeline {
            request,
            link: Link::start(&request.context, "pipeline", &BTreeMap::new()).await?,
            definitions,
            partial: Partial::new(request, is_reset),
            session: Session::new(&request.settings),
            undefined: Vec::new(),
            stack: Vec::new(),
            awaited: None,
            is_blocked: false,
        };
        pipeline.add_files(files).await?;
        for view in lake_views {
            if let Err(mut warning) = pipeline.lower_again(&view).await {
                warning.severity = Severity::Warning;
                request.report(warning.help(format!(
                    "`{}` keeps the SQL that it was created with",
                    view.name
                )));
            }
        }
    }
    definitions.finish(&request.diagnostics)?;
    graph::add_stored(&mut definitions.datasets, &request.lakehouse.catalog())
}

impl Pipeline<'_> {
    async fn add_files(&mut self, files: Vec<(String, Vec<Span>)>) -> Result<()> {
        for dataset in self.definitions.datasets.values() {
            self.session
                .names
                .announce(&dataset.name, dataset.is_local());
        }
        for (path, cells) in files {
            let (items, error) = self.load(&path, &cells, None).await?;
            for item in items {
                self.session
                    .names
                    .announce(&item.target, item.declared.local);
                match error {
                    Some(_) => drop(self.definitions.left_out.insert(item.target, None)),
                    None => self.undefined.push(item),
                }
            }
            self.definitions.is_incomplete |= error.is_some();
            error
                .into_iter()
                .for_each(|error| self.request.report(error));
        }
        let declared = self
            .undefined
            .iter()
            .filter(|item| item.declared.kind == DeclaredKind::Dataset)
            .count();
        Definitions::check_count(self.definitions.datasets.len() + declared)?;
        while let Some(item) = self.stack.pop().or_else(|| self.undefined.first().cloned()) {
            let added = match self.define(&item).await? {
                None => continue,
                Some(statements) => {
                    statements.and_then(|all| self.definitions.add_series(all, &item.schema))
                }
            };
            self.undefined
                .retain(|other| other.declared.id != item.declared.id);
            match added {
                Ok(()) => {}
                Err(error) if self.is_blocked => {
                    drop(self.definitions.left_out.insert(item.target, Some(error)))
                }
                Err(error) => {
                    self.request.report(error);
                    self.definitions.left_out.insert(item.target, None);
                }
            }
        }
        Ok(())
    }

    /// Runs a file. What it has declared comes also if it has failed.
    async fn load(
        &mut self,
        path: &str,
        cells: &[Span],
        lake_view: Option<&TableName>,
    ) -> Result<(Vec<Item>, Option<Error>)> {
        let (link, settings) = (self.link.clone(), &self.request.settings);
        (self.session.schema, self.session.conf) = (settings.schema.clone(), settings.conf.clone());
        let cells = cells.iter().map(|cell| link.places.add(cell)).collect_vec();
        let done = link
            .order(
                json!({"type": "load", "path": path, "cells": cells, "lake_view": lake_view}),
                self,
            )
            .await?;
        let mut error = match done.error {
            Some(problem) => Some(link.error(problem).await),
            None => None,
        };
        let mut items = Vec::new();
        for declared in done.declared {
            let Session { schema, conf, .. } = &self.session;
            match parser::table_name(&declared.target).and_then(|parts| schema.complete(&parts)) {
                Ok(target) => items.push(Item {
                    declared,
                    target,
                    schema: schema.clone(),
                    conf: conf.clone(),
                }),
                Err(mut bad_name) => {
                    bad_name.span = declared.place.and_then(|place| link.places.find(&place));
                    error.get_or_insert(bad_name);
                }
            }
        }
        Ok((items, error))
    }

    /// The item's statements, or its error. None if it now waits on the stack for another.
    async fn define(&mut self, item: &Item) -> Result<Option<Result<Vec<Statement>>>> {
        (self.session.schema, self.session.conf, self.is_blocked) =
            (item.schema.clone(), item.conf.clone(), false);
        let mut order = json!({"type": "define", "id": item.declared.id});
        if item.declared.kind == DeclaredKind::Snapshots {
            let flows = self.partial.progress(&item.target).await?.flows;
            order["latest"] = json!(flows.into_values().find_map(|flow| flow.snapshot_version));
        }
        self.stack.push(item.clone());
        let link = self.link.clone();
        let done = link.order(order, self).await?;
        if let Some(awaited) = self.awaited.take().filter(|_| done.waiting) {
            self.stack.push(awaited);
            return Ok(None);
        }
        self.stack.pop();
        if let Some(problem) = done.error {
            return Ok(Some(Err(link.error(problem).await)));
        }
        let mut statements = Vec::new();
        for lowered in done.statements {
            statements.push(self.parse(lowered, item).await);
        }
        Ok(Some(statements.into_iter().collect()))
    }

    async fn parse(&mut self, Lowered { parts, conf }: Lowered, item: &Item) -> Result<Statement> {
        let places = &self.link.places;
        let all_places = parts
            .iter()
            .flat_map(|(_, place)| place)
            .chain(&item.declared.place);
        places.load(&self.request.paths.folder, all_places).await;
        let parts = parts.iter().map(|(text, place)| {
            (
                text.as_str(),
                place
                    .as_ref()
                    .or(item.declared.place.as_ref())
                    .and_then(|place| places.find(place)),
            )
        });
        let text = places::generated(&parts.collect_vec());
        self.definitions
            .generated
            .entry(item.target.clone())
            .or_default()
            .push(text.text().to_owned());
        let mut own = conf.iter().flatten();
        own.try_for_each(|(key, value)| check_spark_setting(key, value))
            .at(&code::first_line(&text))?;
        let mut all = self.session.conf.clone();
        all.extend(conf.clone().unwrap_or_default());
        script::statement(text, &all)
    }

    /// A lake view's function runs at each update, as on Fabric, so that its edits and its UDFs take effect.
    async fn lower_again(&mut self, view: &Dataset) -> Result<()> {
        let (folder, path) = (
            &self.request.paths.folder,
            view.notebook().map_or("", String::as_str),
        );
        let cells = code::with_included(
            folder,
            code::cells(code::read_document(folder, path).await?)?,
        )
        .await?;
        let cells = cells
            .into_iter()
            .filter(|cell| cell.language == Language::Python)
            .map(|cell| cell.code);
        let (items, error) = self
            .load(path, &cells.collect_vec(), Some(&view.name))
            .await?;
        let gone =
            || Kind::NotFound.error(format!("{path} does not define `{}` any more", view.name));
        let item = error.map_or_else(|| items.into_iter().next_back().ok_or_else(gone), Err)?;
        let item = Item {
            schema: view.schema.clone(),
            target: view.name.clone(),
            ..item
        };
        let statement = self
            .define(&item)
            .await?
            .ok_or_else(gone)??
            .pop()
            .ok_or_else(gone)?;
        let StatementKind::Create(create) = &statement.kind else {
            return Err(gone());
        };
        let lowered = Dataset::new(create, &statement.inputs, &view.schema)?;
        self.definitions.datasets.insert(
            view.name.clone(),
            Dataset {
                name: view.name.clone(),
                body: None,
                ..lowered
            },
        );
        Ok(())
    }

    fn tables_read(&self, statement: &Statement) -> Vec<TableName> {
        graph::tables_named(&statement.inputs, &self.session.schema, &self.session.names)
            .map(|(name, _)| name)
            .collect()
    }

    async fn describe(&mut self, statement: &Statement) -> Result<Value> {
        let (wanted, undefined) = (self.tables_read(statement), &self.undefined);
        let is_undefined = |name: &TableName| undefined.iter().any(|item| item.target == *name);
        let planned = self
            .partial
            .plan(
                wanted,
                self.definitions,
                is_undefined,
                &mut self.session.names,
            )
            .await;
        self.is_blocked |= planned.is_err();
        if let Readiness::Awaits(name) = planned? {
            return self.wait_for(&name).map(|()| json!({"waiting": true}));
        }
        let reads_files = statement
            .inputs
            .iter()
            .any(|it| it.stream && matches!(it.source, Source::Function { .. }));
        // A view reads its files for whichever table reads the view.
        let readers = match self.stack.last().filter(|_| reads_files) {
            Some(item) if item.declared.local => self
                .session
                .names
                .stored_as
                .keys()
                .sorted()
                .chain([&item.target])
                .cloned()
                .collect(),
            item => Vec::from_iter(item.map(|item| item.target.clone())),
        };
        questions::describe(
            self.request,
            &self.session,
            statement,
            self.partial.offsets(&readers).await?,
        )
        .await
    }

    fn wait_for(&mut self, name: &TableName) -> Result<()> {
        if self.stack.is_empty() {
            let error = Kind::Invalid.error(format!(
                "`{}` is a dataset of the pipeline, and is not defined yet",
                name.table
            ));
            return Err(error.help("read it inside the function of a table or view"));
        }
        if let Some(start) = self.stack.iter().position(|item| item.target == *name) {
            let cycle = self.stack[start..]
                .iter()
                .map(|item| &item.target.table)
                .chain([&name.table])
                .join(" -> ");
            bail!(Invalid, "datasets read each other in a cycle: {cycle}");
        }
        self.awaited = self
            .undefined
            .iter()
            .find(|item| item.target == *name)
            .cloned();
        Ok(())
    }

    /// Reads what lies outside the pipeline, or changes the session.
    async fn execute(&mut self, statement: &Statement) -> Result<Option<Rows>> {
        use StatementKind::{Describe, DescribeQuery, Query, Set, Show, Use};
        if !matches!(
            statement.kind,
            Query(_) | Show(_) | Describe { .. } | DescribeQuery(_) | Set { .. } | Use { .. }
        ) {
            return Err(questions::cannot_write());
        }
        let is_lake_view = |name: &TableName| {
            self.request
                .lakehouse
                .entry(name)
                .is_ok_and(|it| it.kind == ObjectKind::MaterializedLakeView)
        };
        let is_ours = |name: &TableName| {
            self.session.names.stored_as.contains_key(name) && !is_lake_view(name)
        };
        if let Some(name) = self.tables_read(statement).into_iter().find(is_ours) {
            let message = format!(
                "`{}` has no rows while the pipeline is being defined",
                name.table
            );
            return Err(Kind::Invalid
                .error(message)
                .help("use a join or an aggregate in place of `collect`, `count` or `show`"));
        }
        let mut outside = Session {
            names: Names::default(),
            schema: self.session.schema.clone(),
            conf: self.session.conf.clone(),
        };
        let outcome = session::execute(self.request.clone(), &mut outside, statement).await?;
        (self.session.schema, self.session.conf) = (outside.schema, outside.conf);
        Ok(if let Outcome::Rows(rows) = outcome {
            Some(rows)
        } else {
            None
        })
    }
}

#[async_trait(?Send)]
impl Output for Pipeline<'_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        if let Outcome::Printed(text) = outcome {
            (self.link.observer)(Event::Printed { text });
        }
        Ok(())
    }
}

impl Answerer for Pipeline<'_> {
    async fn answer(&mut self, question: Body, place: Option<Span>) -> Result<Value> {
        match question {
            Body::Describe { sql } => {
                self.describe(&questions::statement(&sql, place, &self.session)?)
                    .await
            }
            Body::Execute { sql, utc } => {
                let statement = questions::statement(&sql, place, &self.session)?;
                questions::collect(self.execute(&statement).await?, utc).await
            }
            Body::Display { .. } => {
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
