//! The definitions of tables, views and flows.

use std::collections::BTreeMap;
use std::fmt;

use datafusion::arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{AsOf, Expr, GuardCall, Ident, Path, Query};
use crate::diagnostic::span::Span;
use crate::dialect::Dialect;
use crate::name::same;
use crate::restriction::Restrictions;

/// A `CREATE` of anything with columns.
#[derive(Debug, Clone)]
pub struct Create {
    pub kind: ObjectKind,
    pub name: Path,
    /// Whether it says `OR REPLACE` or `OR REFRESH`.
    pub replace: bool,
    pub if_not_exists: bool,
    /// Whether the rows are stored, yet hidden outside the pipeline.
    pub private: bool,
    /// Whether its kind has an old spelling with `LIVE`, which only a pipeline takes.
    pub is_live: bool,
    pub spec: Spec,
    /// The source of its rows: `AS query`, or an inline `FLOW`.
    pub flow: Option<FlowBody>,
    /// The text after the name, which is what the catalog keeps of a view.
    pub body: Span,
}

/// The kinds of table and view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ObjectKind {
    Table,
    /// A table `USING` a format other than Delta, whose files are read each time.
    FileTable,
    View,
    TemporaryView,
    MaterializedView,
    /// Fabric's form of a materialized view.
    MaterializedLakeView,
    StreamingTable,
}

impl ObjectKind {
    /// Whether its rows are stored in a Delta table, and not computed each time that it is read.
    pub fn has_rows(self) -> bool {
        !matches!(self, Self::View | Self::TemporaryView | Self::FileTable)
    }
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Table => "table",
            Self::FileTable => "table of files",
            Self::View => "view",
            Self::TemporaryView => "temporary view",
            Self::MaterializedView => "materialized view",
            Self::MaterializedLakeView => "materialized lake view",
            Self::StreamingTable => "streaming table",
        })
    }
}

/// What a definition says between its name and its query.
#[derive(Debug, Clone, Default)]
pub struct Spec {
    pub columns: Vec<ColumnDef>,
    pub rules: Vec<Rule>,
    pub partitioned_by: Vec<Ident>,
    pub clustered_by: Vec<Path>,
    pub location: Option<String>,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
    pub policy: Policy,
    /// The format after `USING`, in lower case, unless it is Delta.
    pub format: Option<String>,
    /// The `OPTIONS` of that format.
    pub options: BTreeMap<String, String>,
    pub model: Option<Model>,
    pub row_filter: Option<GuardCall>,
}

/// The table that a new one is made after.
#[derive(Debug, Clone)]
pub struct Model {
    pub table: Path,
    pub as_of: Option<AsOf>,
    pub usage: ModelUse,
}

/// What a new table takes of its [`Model`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelUse {
    /// Only the definition.
    Like,
    ShallowClone,
    DeepClone,
}

/// A `REFRESH POLICY`: when a materialized view is refreshed incrementally.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Policy {
    /// Incrementally where that can be done and seems worth it.
    #[default]
    Auto,
    /// Incrementally where that can be done, whatever it costs.
    Incremental,
    /// As `Incremental`, and a refresh fails where it would have to be full.
    Strict,
    /// Never incrementally.
    Full,
}

/// A column in a definition.
#[derive(Debug, Clone)]
pub struct ColumnDef {
    pub name: Ident,
    /// Its type, if one is given. A view may list bare names.
    pub data_type: Option<DataType>,
    pub restrictions: Restrictions,
    pub not_null: bool,
    pub comment: Option<String>,
    pub generated: Option<Generated<Expr>>,
    pub default: Option<Expr>,
    pub mask: Option<GuardCall>,
}

/// How a column fills itself. A table stores the expression as text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Generated<Formula = String> {
    Expression(Formula),
    Identity(Identity),
}

/// The counter of an identity column.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub start: i64,
    pub step: i64,
    /// Whether a row may bring its own value, as `BY DEFAULT` allows.
    pub takes_values: bool,
    /// The last value that was handed out.
    pub last: Option<i64>,
}

impl Generated<Expr> {
    /// The form that a table keeps.
    pub fn stored(&self) -> Generated {
        match self {
            Self::Expression(expr) => Generated::Expression(expr.span.text().to_owned()),
            Self::Identity(identity) => Generated::Identity(*identity),
        }
    }
}

impl fmt::Display for Generated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expression(text) => write!(f, "GENERATED ALWAYS AS ({text})"),
            Self::Identity(Identity {
                start,
                step,
                takes_values,
                ..
            }) => {
                let when = if *takes_values {
                    "BY DEFAULT"
                } else {
                    "ALWAYS"
                };
                write!(
                    f,
                    "GENERATED {when} AS IDENTITY (START WITH {start} INCREMENT BY {step})"
                )
            }
        }
    }
}

/// A rule on the quality of rows: a pipeline's `EXPECT`, or the `CHECK` of a lake view or a table.
#[derive(Debug, Clone)]
pub struct Rule {
    pub name: Ident,
    pub condition: Expr,
    pub action: Action,
}

/// What happens to a row that breaks a [`Rule`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The row is kept, and counted.
    Warn,
    Drop,
    Fail,
}

/// A `CREATE FLOW`, or an `APPLY CHANGES INTO`, which has no name.
#[derive(Debug, Clone)]
pub struct CreateFlow {
    pub name: Option<Ident>,
    pub target: Path,
    pub body: FlowBody,
}

/// Where a flow's rows come from, and how they go into its target.
#[derive(Debug, Clone)]
pub struct FlowBody {
    pub query: Query,
    /// Whether it runs only one time, as a backfill does.
    pub once: bool,
    /// How the rows are applied as changes. Without this, they are inserted.
    pub cdc: Option<Box<Cdc>>,
    /// The rows of the target that they take the place of.
    pub replace: Option<Replace>,
    /// The dialect that was in force where the flow was written.
    pub dialect: Dialect,
}

/// Which rows a flow replaces.
#[derive(Debug, Clone)]
pub enum Replace {
    /// Those that meet a condition. The query gives only such rows.
    Where(Expr),
    /// Those with the keys of a new row, and a lower sequence.
    Using { keys: Vec<Ident>, sequence: Ident },
}

/// The clauses of `AUTO CDC`, which applies captured changes to a table.
#[derive(Debug, Clone)]
pub struct Cdc {
    /// Whether the source is a whole table each time, and not a feed of changes.
    pub from_snapshot: bool,
    pub keys: Vec<Ident>,
    /// The columns in which a NULL leaves the old value as it is.
    pub ignore_null_updates: Option<ColumnSet>,
    pub delete_when: Option<Expr>,
    pub truncate_when: Option<Expr>,
    /// What orders the changes. It is optional only for snapshots, where it is the snapshot's
    /// version.
    pub sequence_by: Option<Expr>,
    /// The columns of the source that go into the target.
    pub columns: ColumnSet,
    /// Whether this is SCD type 2.
    pub keeps_history: bool,
    /// The columns in which a change starts a new version of the row.
    pub track_history: Option<ColumnSet>,
    pub span: Span,
}

/// A choice among the columns of a table.
#[derive(Debug, Clone)]
pub enum ColumnSet {
    Only(Vec<Ident>),
    Except(Vec<Ident>),
}

impl ColumnSet {
    pub const ALL: Self = Self::Except(Vec::new());

    /// The names that are listed, whether to take them or to leave them out.
    pub fn names(&self) -> &[Ident] {
        let (Self::Only(names) | Self::Except(names)) = self;
        names
    }

    pub fn contains(&self, column: &str) -> bool {
        let is_listed = self.names().iter().any(|name| same(&name.name, column));
        match self {
            Self::Only(_) => is_listed,
            Self::Except(_) => !is_listed,
        }
    }
}
