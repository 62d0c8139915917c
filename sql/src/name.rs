//! Names of schemas and tables. They are kept in lower case, as the vendors keep them.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Error, Kind, Result, bail};

/// The schema of global temporary views.
pub const GLOBAL_TEMP: &str = "global_temp";

/// The full name of a schema.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SchemaName {
    pub catalog: String,
    pub schema: String,
}

/// The full name of a table, view or volume.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TableName {
    pub schema: SchemaName,
    pub table: String,
}

/// The schema of a session's own views and functions, which nothing in the catalog can have.
const TEMPORARY: &str = "(temporary)";

impl SchemaName {
    /// The schema of a session's own views and functions, in this one's catalog.
    pub fn temporary(&self) -> Self {
        self.sibling(TEMPORARY)
    }

    pub fn is_temporary(&self) -> bool {
        self.schema == TEMPORARY
    }
    /// The schema of global temporary views, which is the same from every catalog.
    pub fn global_temp() -> Self {
        Self {
            catalog: "system".into(),
            schema: GLOBAL_TEMP.into(),
        }
    }

    /// The name of a table in this schema.
    pub fn table(&self, table: &str) -> TableName {
        TableName {
            schema: self.clone(),
            table: table.to_owned(),
        }
    }

    /// The name of another schema in the same catalog.
    pub fn sibling(&self, schema: &str) -> Self {
        Self {
            catalog: self.catalog.clone(),
            schema: schema.to_owned(),
        }
    }

    /// Completes a schema's name with this one's catalog.
    pub(crate) fn complete_schema(&self, parts: &[String]) -> Result<Self> {
        match parts {
            [schema] if same(schema, GLOBAL_TEMP) => Ok(Self::global_temp()),
            [schema] => Ok(self.sibling(&identifier(schema)?)),
            [catalog, schema] => Ok(Self {
                catalog: identifier(catalog)?,
                schema: identifier(schema)?,
            }),
            _ => bail!(
                Invalid,
                "a schema's name has the form `schema` or `catalog.schema`"
            ),
        }
    }

    /// Completes a table's name with this catalog and schema.
    pub fn complete(&self, parts: &[String]) -> Result<TableName> {
        match parts {
            [table] => Ok(self.table(&identifier(table)?)),
            [live, table] if live.eq_ignore_ascii_case("live") => {
                Ok(self.table(&identifier(table)?))
            }
            [delta, path] if delta.eq_ignore_ascii_case("delta") && path.contains(['/', '\\']) => {
                let error = Kind::Unsupported.error("a path cannot stand for a table here");
                Err(error.help("give the table a name, with CREATE TABLE t LOCATION 'path'"))
            }
            // In a Fabric lakehouse without schemas, its own name comes right before a table's.
            [lakehouse, table] if self.schema == "dbo" && same(lakehouse, &self.catalog) => {
                Ok(self.table(&identifier(table)?))
            }
            // Fabric puts a workspace before the lakehouse. There is only one here.
            [_, rest @ ..] if rest.len() == 3 => self.complete(rest),
            [schema @ .., table] if schema.len() <= 2 => {
                let schema = self.complete_schema(schema)?;
                Ok(schema.table(&identifier(table)?))
            }
            _ => bail!(
                Invalid,
                "a table's name has the form `table`, `schema.table` or `catalog.schema.table`"
            ),
        }
    }
}

/// Checks one part of a name, and gives it in lower case. Names become folders, and are joined with
/// periods.
pub fn identifier(part: &str) -> Result<String> {
    let is_forbidden = |c: char| matches!(c, '.' | '/' | '\\') || c.is_control();
    if part.is_empty() || part.len() > 200 || part.contains(is_forbidden) {
        let message = format!("`{part}` cannot be the name of a catalog, schema or table");
        let error = Kind::Invalid.error(message);
        return Err(error.help("a name has 1 to 200 bytes, and no period or slash"));
    }
    Ok(part.to_lowercase())
}

/// Whether two column names are the same to Spark.
pub fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// The first name that is there twice, in any letter case.
pub fn repeated<'a>(names: impl IntoIterator<Item = &'a String>) -> Option<&'a String> {
    names
        .into_iter()
        .duplicates_by(|name| name.to_lowercase())
        .next()
}

pub fn check_distinct_columns<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let Some(name) = repeated(names) else {
        return Ok(());
    };
    let error = Kind::Duplicate.error(format!("there are two columns named `{name}`"));
    Err(error.help("give one an alias"))
}

/// One part of a name as SQL must spell it.
pub fn quote(part: &str) -> String {
    let is_plain = !part.starts_with(|c: char| c.is_ascii_digit())
        && part.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain {
        part.to_owned()
    } else {
        format!("`{}`", part.replace('`', "``"))
    }
}

impl TableName {
    /// The full name as SQL must spell it.
    pub fn quoted(&self) -> String {
        [&self.schema.catalog, &self.schema.schema, &self.table]
            .map(|part| quote(part))
            .join(".")
    }
}

impl fmt::Display for SchemaName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.catalog, self.schema)
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.table)
    }
}

impl From<TableName> for String {
    fn from(name: TableName) -> Self {
        name.to_string()
    }
}

impl TryFrom<String> for TableName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        let parts = name.split('.').map(str::to_owned);
        let Some((catalog, schema, table)) = parts.collect_tuple() else {
            bail!(Invalid, "`{name}` is not a full name");
        };
        let schema = SchemaName { catalog, schema };
        Ok(Self { schema, table })
    }
}
