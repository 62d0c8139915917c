//! The graph as plain data, down to where each column comes from.

mod builder;
mod tracer;

use std::collections::BTreeSet;

pub(super) use builder::{LineageBuilder, TracedFlow, outline};
use lakeloom_sql::diagnostic::span::Position;
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::Action;
use lakeloom_sql::types;
use serde::Serialize;
use tracer::Tracer;
use ts_rs::TS;

use crate::bind::FileReader;
use crate::storage::table::ColumnMeta;

/// A pipeline's datasets and their sources, for a front end to draw.
#[derive(Debug, Clone, Serialize, TS)]
#[ts(rename = "Graph")]
pub struct Lineage {
    pub pipeline: String,
    /// The pipeline's source files.
    pub files: Vec<String>,
    /// The datasets and sources, each after those that it reads.
    pub nodes: Vec<Node>,
}

impl Lineage {
    /// Hides secrets wherever a parameter may have put them.
    pub(crate) fn redact(&mut self, secrets: &Secrets) {
        for node in &mut self.nodes {
            secrets.redact(node.sql.iter_mut().chain(&mut node.comment));
            secrets.redact(node.columns.iter_mut().map(|column| &mut column.name));
            secrets.redact(node.expectations.iter_mut().map(|rule| &mut rule.condition));
            for reader in &mut node.readers {
                secrets.redact(reader.options.iter_mut().map(|(_, value)| value));
            }
        }
    }
}

/// A dataset, or a source outside the pipeline.
#[derive(Debug, Clone, Default, Serialize, TS)]
#[ts(rename = "GraphNode")]
pub struct Node {
    pub name: String,
    /// A dataset's kind, or `table` or `files` for a source.
    #[ts(type = "ObjectKind | \"files\"")]
    pub kind: String,
    pub comment: Option<String>,
    /// Where the pipeline's files define it.
    pub position: Option<Position>,
    /// What its Python code has become.
    pub sql: Option<String>,
    /// Its name for SQL outside the pipeline.
    pub table: Option<String>,
    pub columns: Vec<NodeColumn>,
    pub inputs: Vec<Edge>,
    pub readers: Vec<FileReader>,
    pub expectations: Vec<Expectation>,
    pub cdc: Option<Scd>,
}

impl Node {
    /// Gives the node these columns, as yet without their sources.
    pub(super) fn set_columns(&mut self, columns: &[ColumnMeta]) {
        self.columns = columns.iter().map(NodeColumn::from).collect();
    }
}

/// A column of a [`Node`].
#[derive(Debug, Clone, Serialize, TS)]
pub struct NodeColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    /// The columns of the node's inputs that it is computed from.
    pub sources: BTreeSet<ColumnOrigin>,
}

impl From<&ColumnMeta> for NodeColumn {
    fn from(column: &ColumnMeta) -> Self {
        Self {
            name: column.name.clone(),
            ty: types::name(&column.ty),
            sources: BTreeSet::new(),
        }
    }
}

/// A column that values come from, by its node's name and its own.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
pub struct ColumnOrigin {
    pub node: String,
    pub column: String,
}

/// An input of a node: the node that is read, and the flow that reads it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, TS)]
pub struct Edge {
    pub node: String,
    pub flow: String,
    pub streaming: bool,
}

/// A rule of a dataset, with its condition as it is written.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Expectation {
    pub name: String,
    pub action: Action,
    pub condition: String,
}

/// How a CDC target keeps its rows: as a slowly changing dimension of type 1 or 2.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Scd {
    #[ts(type = "1 | 2")]
    pub scd_type: u8,
    pub keys: Vec<String>,
}
