//! What the catalog notes about an object besides its name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use lakeloom_sql::diagnostic::{Error, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::syntax::ast::{GuardCall, Ident, SecurableKind, Spec};
use lakeloom_sql::user::DEFAULT_USER;
use serde::{Deserialize, Serialize};

/// Anything that the catalog has a name for. A view is a table here.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Object {
    Catalog(String),
    Schema(SchemaName),
    Table(TableName),
    Volume(TableName),
    Function(TableName),
}

/// The notes about one object. A Delta table has its comment and properties in its own log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub comment: Option<String>,
    /// The folder of a schema's managed tables, as the user wrote it.
    pub location: Option<String>,
    pub properties: BTreeMap<String, String>,
    /// Who owns it, unless that is the default user.
    pub owner: Option<String>,
    /// The privileges of each user or group.
    pub grants: BTreeMap<String, BTreeSet<String>>,
    pub tags: BTreeMap<String, String>,
    pub row_filter: Option<Guard>,
    /// The notes about a table's columns, by their names in lower case.
    pub columns: BTreeMap<String, AboutColumn>,
}

/// The notes about one column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AboutColumn {
    pub tags: BTreeMap<String, String>,
    pub mask: Option<Guard>,
}

/// A row filter or a mask.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    pub function: TableName,
    /// Its arguments in SQL. A mask gets its own column before them.
    pub arguments: Vec<String>,
}

impl Guard {
    /// The guard that a statement names while `schema` is in use.
    pub(crate) fn of(call: &GuardCall, schema: &SchemaName) -> Result<Self> {
        let arguments = call.arguments.iter();
        Ok(Self {
            function: call.function.table_in(schema)?,
            arguments: arguments.map(|one| one.span.text().to_owned()).collect(),
        })
    }

    /// The call in SQL, with a mask's own column as its `first` argument.
    pub(crate) fn call(&self, first: Option<String>) -> String {
        let arguments = [Vec::from_iter(first), self.arguments.clone()].concat();
        format!("{}({})", self.function.quoted(), arguments.join(", "))
    }
}

impl About {
    pub(crate) fn owner(&self) -> &str {
        self.owner.as_deref().unwrap_or(DEFAULT_USER)
    }

    /// The notes about a column, to change them.
    pub(crate) fn column(&mut self, name: &str) -> &mut AboutColumn {
        self.columns.entry(name.to_lowercase()).or_default()
    }

    /// The tags of a column, or else of the object itself.
    pub(crate) fn tags_of(&mut self, column: Option<&Ident>) -> &mut BTreeMap<String, String> {
        match column {
            Some(column) => &mut self.column(&column.name).tags,
            None => &mut self.tags,
        }
    }

    /// Each masked column, with its mask.
    pub(crate) fn masks(&self) -> impl Iterator<Item = (&String, &Guard)> {
        let columns = self.columns.iter();
        columns.filter_map(|(name, column)| Some((name, column.mask.as_ref()?)))
    }

    /// The row filter and all masks.
    pub(crate) fn guards(&self) -> impl Iterator<Item = &Guard> {
        let masks = self.masks().map(|(_, mask)| mask);
        self.row_filter.iter().chain(masks)
    }

    /// Takes the row filter and the masks that a definition has, and keeps any others.
    pub(crate) fn add_guards(&mut self, spec: &Spec, schema: &SchemaName) -> Result<()> {
        if let Some(filter) = &spec.row_filter {
            self.row_filter = Some(Guard::of(filter, schema)?);
        }
        for column in &spec.columns {
            if let Some(mask) = &column.mask {
                self.column(&column.name.name).mask = Some(Guard::of(mask, schema)?);
            }
        }
        Ok(())
    }

    pub(crate) fn remove_guards(&mut self) {
        self.row_filter = None;
        for column in self.columns.values_mut() {
            column.mask = None;
        }
    }
}

impl Object {
    pub(crate) fn kind(&self) -> SecurableKind {
        match self {
            Self::Catalog(_) => SecurableKind::Catalog,
            Self::Schema(_) => SecurableKind::Schema,
            Self::Table(_) => SecurableKind::Table,
            Self::Volume(_) => SecurableKind::Volume,
            Self::Function(_) => SecurableKind::Function,
        }
    }

    /// Its full name.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Catalog(name) => name.clone(),
            Self::Schema(name) => name.to_string(),
            Self::Table(name) | Self::Volume(name) | Self::Function(name) => name.to_string(),
        }
    }

    /// The object itself, then its schema, and then its catalog.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |object| match object {
            Self::Catalog(_) => None,
            Self::Schema(name) => Some(Self::Catalog(name.catalog.clone())),
            Self::Table(name) | Self::Volume(name) | Self::Function(name) => {
                Some(Self::Schema(name.schema.clone()))
            }
        })
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind(), self.name())
    }
}

impl From<Object> for String {
    fn from(object: Object) -> Self {
        object.to_string()
    }
}

impl TryFrom<String> for Object {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let (kind, name) = text.split_once(' ').unwrap_or_default();
        Ok(match kind {
            "catalog" => Self::Catalog(name.to_owned()),
            "schema" if let Some((catalog, schema)) = name.split_once('.') => {
                Self::Schema(SchemaName {
                    catalog: catalog.to_owned(),
                    schema: schema.to_owned(),
                })
            }
            "table" => Self::Table(name.to_owned().try_into()?),
            "volume" => Self::Volume(name.to_owned().try_into()?),
            "function" => Self::Function(name.to_owned().try_into()?),
            _ => bail!(Invalid, "`{text}` is no object of a catalog"),
        })
    }
}
