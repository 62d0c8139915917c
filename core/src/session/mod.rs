//! Runs the statements of a script, one after another.
//!
//! [`execute()`] takes one statement and gives its [`Outcome`]. All that the statement leaves for
//! the next, outside the lakehouse, is in the [`Session`]. `execution` picks the method that runs
//! each kind of statement, and the other modules hold those methods, by keyword. Those that change
//! a table open their `target`, and all that add a query's rows make a `write`.

mod alter;
mod alter_columns;
mod annotate;
mod clone;
mod containers;
mod convert;
mod copy;
mod create;
mod create_table;
mod describe;
mod drop;
mod erase;
mod execution;
mod function;
mod immediate;
mod insert;
mod lake_view;
mod merge;
mod optimize;
mod outcome;
mod restore;
mod save;
mod show;
mod show_create;
mod stream;
mod target;
mod vacuum;
mod variable;
mod widget;
mod write;

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::IndexMap;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Statement;
use lakeloom_sql::syntax::script;
use lakeloom_sql::user::User;

pub(crate) use self::drop::{Disposal, drop_entries};
use self::execution::Execution;
pub(crate) use self::execution::{execute, explain_refresh, snapshot};
pub use self::outcome::{Media, Outcome, Output, Rows};
pub(crate) use self::save::{Destination, save};
pub(crate) use self::stream::{StreamQuery, commit_stream, step_stream};
pub(crate) use self::widget::Widget;
use crate::bind::{Binder, Names, Purpose};
use crate::location::Location;
use crate::project::settings::Settings;
use crate::request::Request;

/// The setting that tells which version the session has committed last.
const LAST_COMMIT: &str = "spark.databricks.delta.lastCommitVersionInSession";

/// What one statement leaves for the next.
#[derive(Clone)]
pub(crate) struct Session {
    /// The current schema, which USE changes.
    pub schema: SchemaName,
    /// The settings, which SET changes.
    pub conf: Conf,
    /// The temporary views, functions and variables, and the rows that [`snapshot`] has kept.
    pub names: Names,
    /// The checkpoint of each stream that has been started, by the id of that start.
    pub checkpoints: HashMap<String, Location>,
    /// The notebook's widgets, by their names.
    pub widgets: IndexMap<String, Widget>,
}

impl Session {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            schema: settings.schema.clone(),
            conf: settings.conf.clone(),
            names: Names::default(),
            checkpoints: HashMap::new(),
            widgets: IndexMap::new(),
        }
    }

    /// Takes over what has changed in the project's settings.
    pub(crate) fn follow(&mut self, old: &Settings, new: &Settings) {
        if old.schema != new.schema {
            self.schema = new.schema.clone();
        }
        for key in old.conf.keys().chain(new.conf.keys()) {
            if old.conf.get(key) != new.conf.get(key) {
                self.reset(key, new);
            }
        }
    }

    /// Gives a setting the value that the project has for it, if any.
    fn reset(&mut self, key: &str, settings: &Settings) {
        match settings.conf.get(key) {
            Some(value) => self.conf.insert(key.to_owned(), value.clone()),
            None => self.conf.remove(key),
        };
    }

    /// Keeps rows for as long as the session lasts, and gives the name to read them by.
    pub(crate) fn keep(&mut self, rows: Relation) -> String {
        let name = format!("__checkpoint_{}", self.names.snapshots.len());
        self.names.snapshots.insert(name.clone(), rows);
        name
    }

    /// Records the last version that a request has committed.
    pub(crate) fn note_commits(&mut self, request: &Request) {
        if let Some(version) = request.tables.last_commit() {
            self.conf.insert(LAST_COMMIT.into(), version.to_string());
        }
    }

    /// Who runs the statements, as far as the settings say.
    pub(crate) fn user(&self) -> User {
        User::of(&self.conf)
    }

    /// The full name of a temporary view or function.
    fn temporary_name(&self, name: &str) -> TableName {
        self.schema.temporary().table(name)
    }

    /// A binder with the session's names and user.
    pub(crate) fn binder<'a>(
        &'a self,
        request: &'a Request,
        purpose: Purpose,
        dialect: Dialect,
    ) -> Binder<'a> {
        let mut binder = Binder::new(request, &self.names, purpose);
        binder.dialect = dialect;
        binder.user = self.user();
        binder
    }

    /// The statement with the name that each `IDENTIFIER(...)` gives now.
    pub(crate) fn with_names<'s>(
        &self,
        request: &Request,
        statement: &'s Statement,
    ) -> Result<Cow<'s, Statement>> {
        if statement.computed_names.is_empty() {
            return Ok(Cow::Borrowed(statement));
        }
        let mut binder = self.binder(request, Purpose::Statement, statement.dialect);
        let mut names = Vec::new();
        for name in &statement.computed_names {
            names.push(binder.text(name, &self.schema)?);
        }
        Ok(Cow::Owned(script::with_names(
            statement, &names, &self.conf,
        )?))
    }
}
