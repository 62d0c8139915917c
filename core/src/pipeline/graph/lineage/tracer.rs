//! Finds the columns of a flow's inputs that a value is computed from.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{Clock, Effects};
use lakeloom_sql::types;

use super::ColumnOrigin;
use crate::bind::Reads;

/// What stands for the clock among the ids of columns.
const CLOCK: &str = "clock";

/// Follows a flow's columns back to its inputs. Every column has an id of its own, so the plan is a
/// graph of ids.
pub(super) struct Tracer<'a> {
    /// The ids that the expression of each id reads.
    computed_from: HashMap<String, Vec<String>>,
    /// What `current_timestamp()` has become, if the flow calls it.
    now: Option<Expr>,
    effects: &'a Effects,
    reads: &'a Reads,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(
        rows: &Relation,
        effects: &'a Effects,
        reads: &'a Reads,
        now: DateTime<Utc>,
    ) -> Result<Self> {
        let mut tracer = Self {
            computed_from: HashMap::new(),
            now: None,
            effects,
            reads,
        };
        if effects.clock == Clock::Instant {
            tracer.now = Some(lit(types::timestamp_value(now.timestamp_micros())));
        }
        tracer.add_plan(&rows.plan)?;
        for operator in &effects.stateful {
            for plan in operator.plans()? {
                tracer.add_plan(&plan)?;
            }
        }
        Ok(tracer)
    }

    /// Notes what each column that a plan computes is computed from.
    fn add_plan(&mut self, plan: &LogicalPlan) -> Result<()> {
        plan.apply_with_subqueries(|step| {
            step.apply_expressions(|expr| {
                if let Expr::Alias(alias) = expr {
                    let read = self.ids_read_by(&alias.expr);
                    let sources = self.computed_from.entry(alias.name.clone()).or_default();
                    sources.extend(read);
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        Ok(())
    }

    /// The columns of the flow's inputs that a value is computed from.
    pub(super) fn origins(&self, expr: &Expr) -> BTreeSet<ColumnOrigin> {
        let reached = self.reached_from(expr);
        reached.iter().filter_map(|id| self.origin_of(id)).collect()
    }

    /// Whether a value comes from the clock and from nothing else, here or by way of the columns
    /// `from_clock`.
    pub(super) fn is_only_clock(&self, expr: &Expr, from_clock: &BTreeSet<ColumnOrigin>) -> bool {
        if self.now.is_none() && from_clock.is_empty() {
            return false;
        }
        let origins = self.origins(expr);
        if origins.is_empty() {
            return self.reached_from(expr).contains(CLOCK);
        }
        origins.is_subset(from_clock)
    }

    /// The column of an input that has this id, if there is one.
    fn origin_of(&self, id: &str) -> Option<ColumnOrigin> {
        let (input, column) = self.effects.origins.get(id)?;
        Some(ColumnOrigin {
            node: self.reads.direct.get(*input)?.name.clone(),
            column: column.clone(),
        })
    }

    /// The ids of the columns that a value is computed from, down to those of the inputs.
    fn reached_from(&self, expr: &Expr) -> BTreeSet<String> {
        let mut pending = self.ids_read_by(expr);
        let mut reached = BTreeSet::new();
        while let Some(id) = pending.pop() {
            let is_new = reached.insert(id.clone());
            if is_new
                && !self.effects.origins.contains_key(&id)
                && let Some(sources) = self.computed_from.get(&id)
            {
                pending.extend_from_slice(sources);
            }
        }
        reached
    }

    /// The ids that an expression itself reads, with [`CLOCK`] if it reads that.
    fn ids_read_by(&self, expr: &Expr) -> Vec<String> {
        let mut ids = Vec::new();
        let note = |part: &Expr| {
            match part {
                Expr::Column(column) => ids.push(column.name.clone()),
                Expr::Literal(..) if self.now.as_ref() == Some(part) => ids.push(CLOCK.to_owned()),
                Expr::ScalarSubquery(inner) => {
                    let outputs = inner.subquery.schema().fields();
                    ids.extend(outputs.iter().map(|field| field.name().clone()));
                }
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        };
        // The walk fails only if `note` does.
        expr.apply(note).ok();
        ids.into_iter().unique().collect()
    }
}
