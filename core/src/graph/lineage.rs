//! The graph as plain data, down to where each column comes from.

use std::collections::{BTreeSet, HashMap};

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::Expr;
use itertools::Itertools;
use serde::Serialize;

use crate::bind::{FileReader, Reads};
use crate::error::Result;
use crate::span::Position;
use crate::sql::ast::Action;
use crate::sql::relation::Relation;
use crate::sql::resolve::Effects;
use crate::sql::types;
use crate::table::ColumnMeta;

#[derive(Debug, Clone, Serialize)]
pub struct Lineage {
    pub pipeline: String,
    pub files: Vec<String>,
    /// Each comes after those that it reads.
    pub nodes: Vec<Node>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Node {
    pub name: String,
    /// A dataset's kind, or `table` or `files` for a source.
    pub kind: String,
    pub comment: Option<String>,
    pub position: Option<Position>,
    /// What its Python code has become.
    pub sql: Option<String>,
    /// Its name for SQL outside the pipeline.
    pub table: Option<String>,
    pub columns: Vec<Column>,
    pub inputs: Vec<Edge>,
    pub readers: Vec<FileReader>,
    pub expectations: Vec<Expectation>,
    pub cdc: Option<Scd>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub sources: BTreeSet<Origin>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Origin {
    pub node: String,
    pub column: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Edge {
    pub node: String,
    pub flow: String,
    pub streaming: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Expectation {
    pub name: String,
    pub action: Action,
    pub condition: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Scd {
    pub scd_type: u8,
    pub keys: Vec<String>,
}

impl From<&ColumnMeta> for Column {
    fn from(column: &ColumnMeta) -> Self {
        Self { name: column.name.clone(), ty: types::name(&column.ty), sources: BTreeSet::new() }
    }
}

/// Follows a flow's columns back to its inputs. Every column has an id of its own, so the plan is a graph of ids.
pub struct Tracer<'a> {
    computed_from: HashMap<String, Vec<String>>,
    effects: &'a Effects,
    reads: &'a Reads,
}

impl<'a> Tracer<'a> {
    pub fn new(rows: &Relation, effects: &'a Effects, reads: &'a Reads) -> Result<Self> {
        let mut computed_from = HashMap::<_, Vec<_>>::new();
        for plan in [&rows.plan].into_iter().chain(effects.stateful.iter().map(|operator| &operator.input.plan)) {
            plan.apply_with_subqueries(|step| {
                step.apply_expressions(|expr| {
                    if let Expr::Alias(alias) = expr {
                        computed_from.entry(alias.name.clone()).or_default().extend(read_by(&alias.expr));
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })?;
        }
        Ok(Self { computed_from, effects, reads })
    }

    pub fn origins(&self, expr: &Expr) -> BTreeSet<Origin> {
        let (mut pending, mut seen, mut origins) = (read_by(expr), BTreeSet::new(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            match self.effects.origins.get(&id) {
                Some((input, column)) => origins.extend(
                    self.reads.direct.get(*input).map(|it| Origin { node: it.name.clone(), column: column.clone() }),
                ),
                None if seen.insert(id.clone()) => {
                    pending.extend(self.computed_from.get(&id).into_iter().flatten().cloned())
                }
                None => {}
            }
        }
        origins
    }
}

fn read_by(expr: &Expr) -> Vec<String> {
    use datafusion::common::tree_node::TreeNode;
    let mut ids = Vec::new();
    let mut note = |part: &Expr| {
        match part {
            Expr::Column(column) => ids.push(column.name.clone()),
            Expr::ScalarSubquery(inner) => {
                ids.extend(inner.subquery.schema().fields().iter().map(|field| field.name().clone()))
            }
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    };
    expr.apply(&mut note).ok();
    ids.into_iter().unique().collect()
}
