use std::collections::BTreeMap;
use std::fmt;

use datafusion::arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use super::{Expr, Ident, Path, Query};
use crate::diagnostic::span::Span;
use crate::dialect::Dialect;
use crate::name::same;
use crate::restriction::Restrictions;

/// `CREATE` of anything with columns.
#[derive(Debug, Clone)]
pub struct Create {
    pub kind: ObjectKind,
    pub name: Path,
    pub replace: bool,
    pub if_not_exists: bool,
    /// Stored, yet hidden outside the pipeline.
    pub private: bool,
    pub spec: Spec,
    /// `AS query`, or an inline `FLOW`.
    pub flow: Option<FlowBody>,
    /// Everything after the name, which is what the catalog keeps of a view.
    pub body: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectKind {
    Table,
    View,
    TemporaryView,
    MaterializedView,
    MaterializedLakeView,
    StreamingTable,
}

impl ObjectKind {
    pub fn has_rows(self) -> bool {
        !matches!(self, Self::View | Self::TemporaryView)
    }
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Table => "table",
            Self::View => "view",
            Self::TemporaryView => "temporary view",
            Self::MaterializedView => "materialized view",
            Self::MaterializedLakeView => "materialized lake view",
            Self::StreamingTable => "streaming table",
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Spec {
    pub columns: Vec<ColumnDef>,
    pub rules: Vec<Rule>,
    pub partitioned_by: Vec<Ident>,
    pub location: Option<String>,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
    pub policy: Policy,
}

/// `REFRESH POLICY`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Policy {
    #[default]
    Auto,
    /// Whatever it costs.
    Incremental,
    /// And a refresh fails where it would have to be full.
    Strict,
    Full,
}

#[derive(Debug, Clone)]
pub struct ColumnDef {
    pub name: Ident,
    /// A view may list bare names.
    pub data_type: Option<DataType>,
    pub restrictions: Restrictions,
    pub not_null: bool,
    pub comment: Option<String>,
    pub generated: Option<Generated<Expr>>,
}

/// How a column fills itself. A table stores the expression as text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Generated<Formula = String> {
    Expression(Formula),
    Identity(Identity),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub start: i64,
    pub step: i64,
    /// `BY DEFAULT`: a row may bring its own value.
    pub takes_values: bool,
    /// The last value that was handed out.
    pub last: Option<i64>,
}

impl Generated<Expr> {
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

/// A pipeline's `EXPECT` or a lake view's `CHECK`.
#[derive(Debug, Clone)]
pub struct Rule {
    pub name: Ident,
    pub condition: Expr,
    pub action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Warn,
    Drop,
    Fail,
}

/// `CREATE FLOW`, or `APPLY CHANGES INTO`, which has no name.
#[derive(Debug, Clone)]
pub struct CreateFlow {
    pub name: Option<Ident>,
    pub target: Path,
    pub body: FlowBody,
}

#[derive(Debug, Clone)]
pub struct FlowBody {
    pub query: Query,
    pub once: bool,
    pub cdc: Option<Box<Cdc>>,
    pub dialect: Dialect,
}

#[derive(Debug, Clone)]
pub struct Cdc {
    /// The source is a whole table each time, and not a feed of changes.
    pub from_snapshot: bool,
    pub keys: Vec<Ident>,
    pub ignore_null_updates: Option<ColumnSet>,
    pub delete_when: Option<Expr>,
    pub truncate_when: Option<Expr>,
    /// Optional only for snapshots, where it is the snapshot's version.
    pub sequence_by: Option<Expr>,
    pub columns: ColumnSet,
    /// Whether this is SCD type 2.
    pub keeps_history: bool,
    pub track_history: Option<ColumnSet>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum ColumnSet {
    Only(Vec<Ident>),
    Except(Vec<Ident>),
}

impl ColumnSet {
    pub const ALL: Self = Self::Except(Vec::new());

    pub fn names(&self) -> &[Ident] {
        let (Self::Only(names) | Self::Except(names)) = self;
        names
    }

    pub fn contains(&self, column: &str) -> bool {
        self.names().iter().any(|name| same(&name.name, column)) == matches!(self, Self::Only(_))
    }
}
