//! Statements, and the parts of those that change or describe tables.

use std::collections::BTreeMap;

use super::{
    AsOf, ColumnDef, Create, CreateFlow, Expr, Ident, Input, ObjectKind, Path, Query, Table,
};
use crate::diagnostic::span::Span;
use crate::dialect::Dialect;

/// One statement of a script.
#[derive(Debug, Clone)]
pub struct Statement {
    pub kind: StatementKind,
    /// Everything that it reads. Its tables refer to these by index.
    pub inputs: Vec<Input>,
    /// The dialect that was in force where it was written.
    pub dialect: Dialect,
    pub span: Span,
}

/// The forms of statement.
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
        /// The columns of `ZORDER BY`.
        order: Vec<Ident>,
    },
    Vacuum {
        name: Path,
        /// The period of `RETAIN ... HOURS`.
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
    /// A change of the current catalog or schema. Plain `USE x` has no kind.
    Use {
        kind: Option<Container>,
        name: Path,
    },
    /// `SET key = value`. Without a value, it shows the setting, or all of them.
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

/// Something that holds tables or files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Catalog,
    Schema,
    Volume,
}

/// The change that `ALTER` makes.
#[derive(Debug, Clone)]
pub enum Alteration {
    Rename(Path),
    SetProperties(BTreeMap<String, String>),
    UnsetProperties(Vec<String>),
    AddColumns(Vec<ColumnDef>),
}

/// An `INSERT INTO` or `INSERT OVERWRITE`.
#[derive(Debug, Clone)]
pub struct Insert {
    pub table: Path,
    pub overwrite: bool,
    /// The fixed values of `PARTITION (column = value)`.
    pub partition: Vec<(Ident, Expr)>,
    /// The columns that the query fills, or an empty list for all.
    pub columns: Vec<Ident>,
    pub by_name: bool,
    /// Whether the table takes on the columns and fields that it lacks, as it does `WITH SCHEMA
    /// EVOLUTION`.
    pub evolves: bool,
    pub query: Query,
}

/// A `MERGE`. `UPDATE` and `DELETE` are merges without a source, with one clause.
#[derive(Debug, Clone)]
pub struct Merge {
    pub target: Path,
    pub alias: Option<Ident>,
    /// The table after `USING`, and the condition after `ON`.
    pub source: Option<(Table, Expr)>,
    pub clauses: Vec<MergeClause>,
}

/// One `WHEN ... THEN ...` of a merge.
#[derive(Debug, Clone)]
pub struct MergeClause {
    pub when: Match,
    pub condition: Option<Expr>,
    pub action: MergeAction,
    pub span: Span,
}

/// The rows that a clause of a merge is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Match {
    /// `WHEN MATCHED`.
    Both,
    /// `WHEN NOT MATCHED`.
    SourceOnly,
    /// `WHEN NOT MATCHED BY SOURCE`.
    TargetOnly,
}

/// What a clause of a merge does to a row.
#[derive(Debug, Clone)]
pub enum MergeAction {
    Delete,
    /// An update or insert of these columns.
    Assign(Vec<(Path, Expr)>),
    /// `UPDATE SET *` or `INSERT *`.
    AssignAll,
}

/// What `SHOW` asks for.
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

/// What `SHOW` can list.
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

/// What `DESCRIBE` asks about a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Describe {
    Columns,
    Extended,
    Detail,
    History { limit: Option<usize> },
}
