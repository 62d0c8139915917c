//! What the catalog notes about an object: its comment, tags, owner, privileges, filter and masks.

use std::collections::BTreeMap;
use std::fmt;

use super::{Container, Expr, Ident, Path};

/// An object of the catalog, as a statement names it.
#[derive(Debug, Clone)]
pub struct Securable {
    pub kind: SecurableKind,
    pub name: Path,
}

/// The kinds of object that have names of their own. A view is a table here.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecurableKind {
    Catalog,
    Schema,
    Table,
    Volume,
    Function,
}

impl From<Container> for SecurableKind {
    fn from(container: Container) -> Self {
        match container {
            Container::Catalog => Self::Catalog,
            Container::Schema => Self::Schema,
            Container::Volume => Self::Volume,
        }
    }
}

impl fmt::Display for SecurableKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Catalog => "catalog",
            Self::Schema => "schema",
            Self::Table => "table",
            Self::Volume => "volume",
            Self::Function => "function",
        })
    }
}

/// A change to what is noted about an object.
#[derive(Debug, Clone)]
pub enum Annotation {
    Comment(Option<String>),
    Owner(String),
    /// Properties of a schema.
    SetProperties(BTreeMap<String, String>),
    SetTags {
        column: Option<Ident>,
        tags: BTreeMap<String, String>,
    },
    UnsetTags {
        column: Option<Ident>,
        keys: Vec<String>,
    },
    RowFilter(Option<GuardCall>),
    Mask {
        column: Ident,
        mask: Option<GuardCall>,
    },
    Grant(Privileges),
    Revoke(Privileges),
}

/// The function of a row filter or of a mask.
#[derive(Debug, Clone)]
pub struct GuardCall {
    pub function: Path,
    /// The columns and constants that it is given. A mask gets its own column before them.
    pub arguments: Vec<Expr>,
}

/// What `GRANT` gives and `REVOKE` takes.
#[derive(Debug, Clone)]
pub struct Privileges {
    /// Their names in upper case, such as `USE SCHEMA`.
    pub names: Vec<Ident>,
    /// A user or a group.
    pub principal: String,
}
