//! The graph as plain data, down to where each column comes from.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::{Expr, lit};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::diagnostic::span::Position;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{Clock, Effects};
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::Action;
use lakeloom_sql::types;
use serde::Serialize;

use crate::bind::{FileReader, Reads};
use crate::storage::table::ColumnMeta;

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
        Self {
            name: column.name.clone(),
            ty: types::name(&column.ty),
            sources: BTreeSet::new(),
        }
    }
}

/// Follows a flow's columns back to its inputs. Every column has an id of its own, so the plan is a graph of ids.
pub struct Tracer<'a> {
    computed_from: HashMap<String, Vec<String>>,
    /// What `current_timestamp()` has become, if the flow calls it.
    now: Option<Expr>,
    effects: &'a Effects,
    reads: &'a Reads,
}

impl<'a> Tracer<'a> {
    pub fn new(
        rows: &Relation,
        effects: &'a Effects,
        reads: &'a Reads,
        now: DateTime<Utc>,
    ) -> Result<Self> {
        let now = (effects.clock == Clock::Instant)
            .then(|| lit(types::timestamp_value(now.timestamp_micros())));
        let mut computed_from = HashMap::<_, Vec<_>>::new();
        for plan in [&rows.plan]
            .into_iter()
            .chain(effects.stateful.iter().map(|operator| &operator.input.plan))
        {
            plan.apply_with_subqueries(|step| {
                step.apply_expressions(|expr| {
                    if let Expr::Alias(alias) = expr {
                        computed_from
                            .entry(alias.name.clone())
                            .or_default()
                            .extend(read_by(&alias.expr, now.as_ref()));
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })?;
        }
        Ok(Self {
            computed_from,
            now,
            effects,
            reads,
        })
    }

    pub(crate) fn origins(&self, expr: &Expr) -> BTreeSet<Origin> {
        let origin = |id: &String| {
            let (input, column) = self.effects.origins.get(id)?;
            Some(Origin {
                node: self.reads.direct.get(*input)?.name.clone(),
                column: column.clone(),
            })
        };
        self.reached_from(expr).iter().filter_map(origin).collect()
    }

    /// Whether a value comes from the clock and from nothing else, here or by way of the columns `from_clock`.
    pub(crate) fn is_only_clock(&self, expr: &Expr, from_clock: &BTreeSet<Origin>) -> bool {
        if self.now.is_none() && from_clock.is_empty() {
            return false;
        }
        let origins = self.origins(expr);
        origins.is_subset(from_clock)
            && (!origins.is_empty() || self.reached_from(expr).contains(CLOCK))
    }

    /// The ids of the columns that a value is computed from, down to those of the inputs.
    fn reached_from(&self, expr: &Expr) -> BTreeSet<String> {
        let mut pending = read_by(expr, self.now.as_ref());
        let mut reached = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if reached.insert(id.clone()) && !self.effects.origins.contains_key(&id) {
                pending.extend(self.computed_from.get(&id).into_iter().flatten().cloned());
            }
        }
        reached
    }
}

/// Stands among the ids for the clock.
const CLOCK: &str = "clock";

fn read_by(expr: &Expr, now: Option<&Expr>) -> Vec<String> {
    use datafusion::common::tree_node::TreeNode;
    let mut ids = Vec::new();
    let mut note = |part: &Expr| {
        match part {
            Expr::Column(column) => ids.push(column.name.clone()),
            Expr::Literal(..) if now == Some(part) => ids.push(CLOCK.to_owned()),
            Expr::ScalarSubquery(inner) => ids.extend(
                inner
                    .subquery
                    .schema()
                    .fields()
                    .iter()
                    .map(|field| field.name().clone()),
            ),
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    };
    expr.apply(&mut note).ok();
    ids.into_iter().unique().collect()
}

impl Lineage {
    pub(crate) fn redact(&mut self, secrets: &Secrets) {
        for node in &mut self.nodes {
            secrets.redact(node.sql.iter_mut().chain(&mut node.comment));
            secrets.redact(node.columns.iter_mut().map(|column| &mut column.name));
            secrets.redact(node.expectations.iter_mut().map(|rule| &mut rule.condition));
            secrets.redact(
                node.readers
                    .iter_mut()
                    .flat_map(|reader| &mut reader.options)
                    .map(|(_, value)| value),
            );
        }
    }
}
