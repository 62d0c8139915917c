//! Statements, and the parts of those that change or describe tables.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{
    Alteration, Annotation, AsOf, AstNode, ColumnDef, Create, CreateFlow, CreateFunction, Expr,
    Ident, Input, ObjectKind, Path, Query, Securable, SelectItem, Table,
};
use crate::diagnostic::span::Span;
use crate::dialect::Dialect;

/// One statement of a script.
#[derive(Debug, Clone)]
pub struct Statement {
    pub kind: StatementKind,
    /// Everything that it reads. Its tables refer to these by index.
    pub inputs: Vec<Input>,
    /// The argument of each `IDENTIFIER(...)` that is not plain text. Until they are computed, the
    /// names in the statement are not all known.
    pub computed_names: Vec<Expr>,
    /// The dialect that was in force where it was written.
    pub dialect: Dialect,
    pub span: Span,
}

impl Statement {
    /// Whether it gives rows and changes nothing, so that it may run again.
    pub fn only_reads(&self) -> bool {
        use StatementKind::{Describe, DescribeObject, DescribeQuery, Explain, List, Query, Show};
        matches!(
            self.kind,
            Query(_)
                | Show(_)
                | Describe { .. }
                | DescribeQuery(_)
                | DescribeObject { .. }
                | Explain(_)
                | List(_)
        )
    }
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
        spec: ContainerSpec,
    },
    CreateFunction(Box<CreateFunction>),
    Drop {
        kind: ObjectKind,
        name: Path,
        if_exists: bool,
        /// Whether the files go at once, so that `UNDROP` cannot bring the table back.
        purge: bool,
    },
    Undrop(Path),
    DropFunction {
        name: Path,
        if_exists: bool,
        is_temporary: bool,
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
    Annotate {
        object: Securable,
        change: Annotation,
    },
    Insert(Box<Insert>),
    CopyInto(Box<CopyInto>),
    /// `CONVERT TO DELTA`.
    Convert {
        name: Path,
        partitioned_by: Vec<ColumnDef>,
    },
    Merge(Box<Merge>),
    Truncate(Path),
    Explain(Query),
    ExplainRefresh(Path),
    /// `CACHE`, `UNCACHE`, `CLEAR CACHE`, `ANALYZE` or `REPAIR`, with the table that it names.
    Tune(Option<Path>),
    Optimize {
        name: Path,
        /// The condition on partitions after `WHERE`.
        filter: Option<Expr>,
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
    /// `RESET key`.
    Reset(String),
    Declare(Declare),
    /// `SET VAR`.
    Assign(Assignment),
    DropVariable {
        name: Ident,
        if_exists: bool,
    },
    Immediate(Box<Immediate>),
    CreateWidget(CreateWidget),
    /// `REMOVE WIDGET name`.
    RemoveWidget(Ident),
    Show(Show),
    /// `LIST 'folder'`.
    List(String),
    /// `DESCRIBE` of anything but a table or a query.
    DescribeObject {
        object: Securable,
        is_extended: bool,
    },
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

/// What `CREATE` says of a container.
#[derive(Debug, Clone, Default)]
pub struct ContainerSpec {
    pub location: Option<String>,
    /// Whether that is a `MANAGED LOCATION`, whose files no path may reach.
    pub is_location_managed: bool,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
}

/// A `DECLARE` of variables. It has a type, a default, or both.
#[derive(Debug, Clone)]
pub struct Declare {
    pub names: Vec<Ident>,
    pub replace: bool,
    pub data_type: Option<DataType>,
    pub default: Option<Expr>,
}

/// The new values in `SET VAR`.
#[derive(Debug, Clone)]
pub enum Assignment {
    Values(Vec<(Ident, Expr)>),
    /// The one row of a query.
    Row {
        names: Vec<Ident>,
        query: Query,
    },
}

/// A `COPY INTO`. Its statement has one input, which is the files.
#[derive(Debug, Clone)]
pub struct CopyInto {
    pub table: Path,
    pub by_position: bool,
    /// The columns that the query fills by position, or an empty list for all.
    pub columns: Vec<Ident>,
    pub query: Query,
    /// The names after `FILES`.
    pub files: Vec<String>,
    /// The glob after `PATTERN`.
    pub pattern: Option<String>,
    /// The `COPY_OPTIONS`.
    pub options: BTreeMap<String, String>,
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
    /// The condition of `REPLACE WHERE`.
    pub replace_where: Option<Expr>,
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
    /// Whether the table takes on the columns and fields that the clauses assign and it lacks.
    pub evolves: bool,
}

impl Merge {
    /// Its source, and all its conditions and values.
    pub fn parts(&self) -> Vec<AstNode<'_>> {
        let mut parts = Vec::new();
        if let Some((source, on)) = &self.source {
            parts.extend([AstNode::Table(source), AstNode::Expr(on)]);
        }
        for clause in &self.clauses {
            parts.extend(clause.condition.iter().map(AstNode::Expr));
            if let MergeAction::Assign(assignments) = &clause.action {
                parts.extend(assignments.iter().map(|(_, value)| AstNode::Expr(value)));
            }
        }
        parts
    }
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
    Properties {
        table: Path,
        key: Option<String>,
    },
    Partitions(Path),
    Create(Path),
    /// The current catalog and schema.
    Current,
    Grants {
        principal: Option<String>,
        object: Securable,
    },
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
    DroppedTables,
    Functions(FunctionScope),
}

/// Whose functions `SHOW` lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FunctionScope {
    All,
    System,
    User,
}

/// What `DESCRIBE` asks about a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Describe {
    Columns,
    Extended,
    Detail,
    History { limit: Option<usize> },
}

/// `EXECUTE IMMEDIATE text INTO variables USING arguments`.
#[derive(Debug, Clone)]
pub struct Immediate {
    pub text: Expr,
    pub variables: Vec<Ident>,
    pub arguments: Vec<SelectItem>,
}

/// `CREATE WIDGET`: a parameter of a notebook, with its default.
#[derive(Debug, Clone)]
pub struct CreateWidget {
    pub name: String,
    pub kind: WidgetKind,
    pub default: String,
    /// The query whose first column has the values to choose from.
    pub choices: Option<Query>,
}

/// The control by which a widget gets its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WidgetKind {
    Text,
    Dropdown,
    /// A choice, or any other text.
    Combobox,
    /// Several choices, with commas between them.
    Multiselect,
}
