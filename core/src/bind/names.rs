//! The names that a query may use besides those of the catalog.

use std::collections::HashMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::Variables;
use lakeloom_sql::syntax::ast::Path;

use super::{Function, View};
use crate::storage::catalog::Catalog;
use crate::storage::table::ColumnMeta;
use lakeloom_sql::functions;

/// The names that a session or a pipeline has besides the catalog's, or in place of them.
#[derive(Clone, Default)]
pub(crate) struct Names {
    /// Temporary views and private tables, which a name without periods means first.
    pub local: HashMap<String, TableName>,
    pub views: HashMap<TableName, Arc<View>>,
    /// The catalog's name for each dataset with rows. It differs only for a private one.
    pub stored_as: HashMap<TableName, TableName>,
    /// The columns that the datasets of a graph are going to have, while it is resolved.
    pub planned: HashMap<TableName, Vec<ColumnMeta>>,
    /// The rows that `checkpoint` has kept of a DataFrame, by the names that Python was told.
    pub snapshots: HashMap<String, Relation>,
    /// The temporary functions.
    pub functions: HashMap<String, Function>,
    pub variables: Variables,
}

impl Names {
    /// Whether a call of `name` means a function in SQL.
    pub(crate) fn is_sql_function(
        &self,
        name: &str,
        schema: &SchemaName,
        catalog: &Catalog,
    ) -> bool {
        let is_defined =
            self.functions.contains_key(name) || catalog.function_called(name, schema).is_some();
        is_defined && !functions::names().contains(&name)
    }
    /// Makes a dataset's name known before its definition is.
    pub(crate) fn announce(&mut self, name: &TableName, is_local: bool) {
        if is_local {
            self.local.insert(name.table.clone(), name.clone());
        }
        self.stored_as.insert(name.clone(), name.clone());
    }

    /// Whether the session or the pipeline itself has a view or a table of this name.
    pub(crate) fn defines(&self, name: &TableName) -> bool {
        self.views.contains_key(name) || self.stored_as.contains_key(name)
    }

    /// The full name that `path` means in the schema `current`.
    pub(crate) fn complete(&self, path: &Path, current: &SchemaName) -> Result<TableName> {
        let name = path.table_in(current)?;
        let is_bare = match &path.parts[..] {
            [_] => true,
            [schema, _] => schema.eq_ignore_ascii_case("live"),
            _ => false,
        };
        match self.local.get(&name.table) {
            Some(local) if is_bare => Ok(local.clone()),
            _ => Ok(name),
        }
    }
}
