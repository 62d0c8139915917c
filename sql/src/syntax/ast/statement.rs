use std::collections::BTreeMap;

use super::{
    AsOf, ColumnDef, Create, CreateFlow, Expr, Ident, Input, ObjectKind, Path, Query, Table,
};
use crate::diagnostic::span::Span;
use crate::dialect::Dialect;

#[derive(Debug, Clone)]
pub struct Statement {
    pub kind: StatementKind,
    pub inputs: Vec<Input>,
    pub dialect: Dialect,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum StatementKind {
    Query(Query),
    Create(Box<Create>),
    CreateFlow(Box<CreateFlow>),
    CreateContainer {
        kind: Container,
        name: Path,
        if_not_exists: bool,
        location: Option<String>,
    },
    Drop {
        kind: ObjectKind,
        name: Path,
        if_exists: bool,
    },
    DropContainer {
        kind: Container,
        name: Path,
        if_exists: bool,
        cascade: bool,
    },
    Alter {
        name: Path,
        change: Alteration,
    },
    Insert(Insert),
    Merge(Box<Merge>),
    Truncate(Path),
    ExplainRefresh(Path),
    Optimize {
        name: Path,
        order: Vec<Ident>,
    },
    Vacuum {
        name: Path,
        hours: Option<Expr>,
        dry_run: bool,
    },
    Restore {
        name: Path,
        as_of: AsOf,
    },
    Refresh {
        name: Path,
        full: bool,
    },
    /// Plain `USE x` has no kind.
    Use {
        kind: Option<Container>,
        name: Path,
    },
    Set {
        key: Option<String>,
        value: Option<String>,
    },
    Show(Show),
    Describe {
        what: Describe,
        name: Path,
    },
    DescribeQuery(Query),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Catalog,
    Schema,
    Volume,
}

#[derive(Debug, Clone)]
pub enum Alteration {
    Rename(Path),
    SetProperties(BTreeMap<String, String>),
    UnsetProperties(Vec<String>),
    AddColumns(Vec<ColumnDef>),
}

#[derive(Debug, Clone)]
pub struct Insert {
    pub table: Path,
    pub overwrite: bool,
    /// `PARTITION (column = value)`.
    pub partition: Vec<(Ident, Expr)>,
    pub columns: Vec<Ident>,
    pub by_name: bool,
    /// `WITH SCHEMA EVOLUTION`: the table takes on the columns and fields that it lacks.
    pub evolves: bool,
    pub query: Query,
}

/// MERGE. UPDATE and DELETE are merges without a source, with one clause.
#[derive(Debug, Clone)]
pub struct Merge {
    pub target: Path,
    pub alias: Option<Ident>,
    pub source: Option<(Table, Expr)>,
    pub clauses: Vec<MergeClause>,
}

#[derive(Debug, Clone)]
pub struct MergeClause {
    pub when: Match,
    pub condition: Option<Expr>,
    pub action: MergeAction,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Match {
    Both,
    SourceOnly,
    TargetOnly,
}

#[derive(Debug, Clone)]
pub enum MergeAction {
    Delete,
    /// Updates or inserts these columns.
    Assign(Vec<(Path, Expr)>),
    /// `UPDATE SET *` or `INSERT *`.
    AssignAll,
}

#[derive(Debug, Clone)]
pub enum Show {
    List {
        what: Listing,
        within: Option<Path>,
        like: Option<String>,
    },
    Columns(Path),
    Properties(Path),
    Create(Path),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Catalogs,
    Schemas,
    Tables,
    Views,
    LakeViews,
    Volumes,
    Functions,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Describe {
    Columns,
    Extended,
    Detail,
    History { limit: Option<usize> },
}
