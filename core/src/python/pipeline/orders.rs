//! The orders of a pipeline: `load` runs a file, and `define` lowers one of its declarations.

use itertools::Itertools;
use lakeloom_sql::conf::check_spark_setting;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{Statement, StatementKind};
use lakeloom_sql::syntax::{parser, script};
use serde_json::json;

use super::{Declaration, PythonPipeline, needed_for};
use crate::pipeline::graph::{self, Dataset, Definitions};
use crate::project::code::{self, Language};
use crate::python::messages::{DeclaredKind, Lowered};
use crate::python::notebook::read_cells;
use crate::python::places::generated_sql;
use crate::session::Session;

/// What running a file has given. What it has declared comes also if it has failed.
struct LoadedFile {
    declarations: Vec<Declaration>,
    error: Option<Error>,
}

/// How the order `define` has ended.
enum Lowering {
    Statements(Vec<Statement>),
    Failed(Error),
    /// The declaration now waits on the stack for another.
    Waiting,
}

impl PythonPipeline<'_> {
    /// Runs the files, each given by its path and its cells, and collects their declarations.
    pub(super) async fn load_files(&mut self, files: Vec<(String, Vec<Span>)>) -> Result<()> {
        for dataset in self.definitions.datasets.values() {
            self.session
                .names
                .announce(&dataset.name, dataset.is_local());
        }
        for (path, cells) in files {
            let file = self.load(&path, &cells, None).await?;
            for declaration in file.declarations {
                let catalog = self.request.lakehouse.catalog();
                if self.focus.is_some() && graph::has_stand_in(&declaration.target, &catalog) {
                    continue;
                }
                let is_local = declaration.declared.local;
                self.session.names.announce(&declaration.target, is_local);
                if file.error.is_some() {
                    self.definitions.left_out.insert(declaration.target, None);
                } else {
                    self.undefined.push(declaration);
                }
            }
            if let Some(error) = file.error {
                self.definitions.is_incomplete = true;
                self.request.report(error);
            }
        }
        let kinds = self.undefined.iter().map(|other| other.declared.kind);
        let declared = kinds.filter(|kind| *kind == DeclaredKind::Dataset).count();
        Definitions::check_count(self.definitions.datasets.len() + declared)
    }

    /// Adds each declaration to the definitions, or leaves it out if it has an error.
    pub(super) async fn define_all(&mut self) -> Result<()> {
        while let Some(declaration) = self.next_to_define() {
            let added = match self.define(&declaration).await? {
                Lowering::Statements(all) => self.definitions.add_series(all, &declaration.schema),
                Lowering::Failed(error) => Err(error),
                Lowering::Waiting => continue,
            };
            let id = &declaration.declared.id;
            self.undefined.retain(|other| other.declared.id != *id);
            if let Err(error) = added {
                self.leave_out(declaration.target, error);
            }
        }
        // What a test does not need is left, and its flows must not be missed.
        let left = &self.undefined;
        self.definitions
            .retain(|name| left.iter().all(|other| other.target != *name));
        Ok(())
    }

    fn next_to_define(&mut self) -> Option<Declaration> {
        if let Some(waiting) = self.stack.pop() {
            return Some(waiting);
        }
        let needed = needed_for(
            self.focus,
            self.definitions,
            &self.session.names,
            self.request,
        );
        let is_needed = |declaration: &&Declaration| match &needed {
            Some(needed) => needed.contains(&declaration.target),
            None => true,
        };
        self.undefined.iter().find(is_needed).cloned()
    }

    /// Leaves out a dataset. Its error is held back if it may only repeat that of an input.
    fn leave_out(&mut self, target: TableName, error: Error) {
        if self.is_blocked {
            self.definitions.left_out.insert(target, Some(error));
        } else {
            self.request.report(error);
            self.definitions.left_out.insert(target, None);
        }
    }

    /// Runs a lake view's function again. It runs at each update, as on Fabric, so that its edits
    /// and its UDFs take effect.
    pub(super) async fn lower_again(&mut self, view: &Dataset) -> Result<()> {
        let name = &view.name;
        let path = view.notebook().map(String::as_str).unwrap_or_default();
        let gone = || Kind::NotFound.error(format!("{path} does not define `{name}` any more"));
        let cells = read_cells(&self.request.paths.folder, path).await?;
        let python_cells = cells
            .into_iter()
            .filter(|cell| cell.language == Language::Python)
            .map(|cell| cell.code)
            .collect_vec();

        let mut file = self.load(path, &python_cells, Some(name)).await?;
        if let Some(error) = file.error {
            return Err(error);
        }
        let mut declaration = file.declarations.pop().ok_or_else(gone)?;
        declaration.schema = view.schema.clone();
        declaration.target = name.clone();

        let statement = match self.define(&declaration).await? {
            Lowering::Statements(mut all) => all.pop().ok_or_else(gone)?,
            Lowering::Failed(error) => return Err(error),
            Lowering::Waiting => return Err(gone()),
        };
        let StatementKind::Create(create) = &statement.kind else {
            return Err(gone());
        };
        let lowered = Dataset {
            name: name.clone(),
            body: None,
            ..Dataset::new(create, &statement.inputs, &view.schema)?
        };
        self.definitions.datasets.insert(name.clone(), lowered);
        Ok(())
    }

    /// Runs a file. For a `lake_view`, it runs only as far as is needed to declare that.
    async fn load(
        &mut self,
        path: &str,
        cells: &[Span],
        lake_view: Option<&TableName>,
    ) -> Result<LoadedFile> {
        self.session.schema = self.request.settings.schema.clone();
        self.session.conf = self.request.settings.conf.clone();
        let link = self.link.clone();
        let cells = cells.iter().map(|cell| link.places.add(cell)).collect_vec();
        let order = json!({"type": "load", "path": path, "cells": cells, "lake_view": lake_view});
        let done = link.order(order, self).await?;

        self.has_hooks |= done.has_hooks;
        let mut error = match done.error {
            Some(problem) => Some(link.error(problem).await),
            None => None,
        };
        let mut declarations = Vec::new();
        let Session { schema, conf, .. } = &self.session;
        for declared in done.declared {
            match parser::table_name(&declared.target).and_then(|parts| schema.complete(&parts)) {
                Ok(target) => declarations.push(Declaration {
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
        Ok(LoadedFile {
            declarations,
            error,
        })
    }

    /// Has Python call the declaration's function, and parses the SQL that comes of it.
    async fn define(&mut self, declaration: &Declaration) -> Result<Lowering> {
        self.session.schema = declaration.schema.clone();
        self.session.conf = declaration.conf.clone();
        self.is_blocked = false;
        let mut order = json!({"type": "define", "id": declaration.declared.id});
        if declaration.declared.kind == DeclaredKind::Snapshots {
            let flows = self.partial.progress(&declaration.target).await?.flows;
            order["latest"] = json!(flows.into_values().find_map(|flow| flow.snapshot_version));
        }

        self.stack.push(declaration.clone());
        let link = self.link.clone();
        let done = link.order(order, self).await?;
        if let Some(awaited) = self.awaited.take()
            && done.waiting
        {
            self.stack.push(awaited);
            return Ok(Lowering::Waiting);
        }
        self.stack.pop();

        if let Some(problem) = done.error {
            return Ok(Lowering::Failed(link.error(problem).await));
        }
        // All are parsed, also after an error, so that the text of each is kept.
        let mut parsed = Vec::new();
        for lowered in done.statements {
            parsed.push(self.parse(lowered, declaration).await);
        }
        match parsed.into_iter().collect() {
            Ok(statements) => Ok(Lowering::Statements(statements)),
            Err(error) => Ok(Lowering::Failed(error)),
        }
    }

    /// Parses a statement with its dataset's settings, and keeps its text in the definitions.
    async fn parse(&mut self, lowered: Lowered, declaration: &Declaration) -> Result<Statement> {
        let sql = self.sql_of(&lowered, declaration).await;
        let generated = self.definitions.generated.entry(declaration.target.clone());
        generated.or_default().push(sql.text().to_owned());

        let mut conf = self.session.conf.clone();
        for (key, value) in lowered.conf.unwrap_or_default() {
            check_spark_setting(&key, &value).at(&code::first_line(&sql))?;
            conf.insert(key, value);
        }
        script::statement(sql, &conf)
    }

    /// Joins the parts of a statement. One without a place points at the declaration.
    async fn sql_of(&self, lowered: &Lowered, declaration: &Declaration) -> Span {
        let places = &self.link.places;
        let declared_at = declaration.declared.place.as_ref();
        let own_places = lowered.parts.iter().flat_map(|(_, place)| place);
        let folder = &self.request.paths.folder;
        places.load(folder, own_places.chain(declared_at)).await;

        let mut parts = Vec::new();
        for (text, place) in &lowered.parts {
            let place = place.as_ref().or(declared_at);
            parts.push((text.as_str(), place.and_then(|place| places.find(place))));
        }
        generated_sql(&parts)
    }
}
