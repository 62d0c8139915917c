//! What `ALTER` changes in a table itself.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;

use super::{ColumnDef, Expr, Ident, Path};
use crate::restriction::Restrictions;

/// The change that `ALTER` makes.
#[derive(Debug, Clone)]
pub enum Alteration {
    Rename(Path),
    SetProperties(BTreeMap<String, String>),
    UnsetProperties(Vec<String>),
    AddColumns(Vec<NewColumn>),
    /// Changes to columns or to fields of structs, in their order.
    ChangeColumns(Vec<(Path, ColumnChange)>),
    DropColumns {
        columns: Vec<Path>,
        if_exists: bool,
    },
    AddCheck {
        name: Ident,
        condition: Expr,
    },
    /// A primary or foreign key, which is documentation. `text` is its clause.
    AddKey {
        name: Ident,
        text: String,
    },
    DropConstraint {
        name: Ident,
        if_exists: bool,
    },
    ClusterBy(Vec<Path>),
}

/// A column or a struct's field in `ADD COLUMNS`.
#[derive(Debug, Clone)]
pub struct NewColumn {
    /// The way to the struct that gets it. It is empty for a column of the table.
    pub parent: Vec<String>,
    pub definition: ColumnDef,
    /// Its place, unless that is the end.
    pub position: Option<Position>,
}

/// Where a column stands among the others.
#[derive(Debug, Clone)]
pub enum Position {
    First,
    After(Ident),
}

/// One change to a column.
#[derive(Debug, Clone)]
pub enum ColumnChange {
    Rename(Ident),
    Type(DataType, Restrictions),
    Comment(Option<String>),
    SetNotNull,
    DropNotNull,
    Default(Option<Expr>),
    Move(Position),
}
