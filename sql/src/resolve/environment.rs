//! What a statement can name besides its inputs: the clock, the user, functions and variables.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use datafusion::scalar::ScalarValue;

use super::OutputMode;
use super::{Effects, Resolver, Routine};
use crate::conf::Conf;
use crate::diagnostic::{Diagnostics, Result};
use crate::dialect::Dialect;
use crate::functions::UserFunctions;
use crate::name::SchemaName;
use crate::user::User;

/// The surroundings of a statement.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub now: DateTime<Utc>,
    /// The current catalog and schema.
    pub schema: &'a SchemaName,
    pub user: &'a User,
    /// The functions that Python has registered.
    pub python: &'a UserFunctions,
    pub routines: &'a dyn Routines,
    pub variables: &'a Variables,
    /// Whether variables and temporary functions count. They do not in what the catalog keeps.
    pub sees_session: bool,
    pub output_mode: OutputMode,
}

/// The functions that are written in SQL.
pub trait Routines {
    /// The function that a `name`, which may have periods, means to its `caller`.
    fn find(&self, name: &str, caller: &Environment) -> Result<Option<Arc<Routine>>>;

    /// The names by which functions can be called while `schema` is in use, to suggest one.
    fn names(&self, schema: &SchemaName) -> Vec<String>;
}

/// A session's variables, by their names in lower case.
pub type Variables = HashMap<String, Variable>;

/// What `DECLARE` makes. Both values have its type.
#[derive(Debug, Clone)]
pub struct Variable {
    pub value: ScalarValue,
    pub default: ScalarValue,
}

struct NoRoutines;

impl Routines for NoRoutines {
    fn find(&self, _: &str, _: &Environment) -> Result<Option<Arc<Routine>>> {
        Ok(None)
    }

    fn names(&self, _: &SchemaName) -> Vec<String> {
        Vec::new()
    }
}

impl Resolver<'_> {
    /// Runs `work` with the built-in functions alone, for an expression that a table keeps and
    /// that other engines must understand.
    pub fn standalone<T>(
        dialect: Dialect,
        work: impl FnOnce(&mut Resolver) -> Result<T>,
    ) -> Result<T> {
        let schema = SchemaName {
            catalog: "main".into(),
            schema: "default".into(),
        };
        let environment = Environment {
            now: dialect.now(),
            schema: &schema,
            user: &User::of(&Conf::new()),
            python: &UserFunctions::default(),
            routines: &NoRoutines,
            variables: &Variables::new(),
            sees_session: false,
            output_mode: OutputMode::default(),
        };
        let mut effects = Effects::default();
        let resolver = Resolver::new(&[], environment, &mut effects, dialect);
        resolver.run(&Diagnostics::default(), work)
    }
}
