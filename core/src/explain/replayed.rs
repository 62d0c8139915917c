//! A flow that is bound again, and how its rows are compared with stored ones.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{Mark, Slot};
use lakeloom_sql::value::Value;

use super::fingerprint::Precision;
use super::steps;
use crate::bind::Leaf;
use crate::engine::Engine;
use crate::pipeline::graph::cdc::Events;
use crate::pipeline::graph::{Flow, PreparedFlow};
use crate::request::Request;
use crate::storage::table::Metadata;

/// One flow, over the rows that it had for one commit or several.
pub(crate) struct Replayed {
    pub flow: Flow,
    /// What it gave its table, or its events.
    pub rows: Relation,
    pub events: Option<Events>,
    pub leaves: Vec<Leaf>,
    pub marks: Vec<Mark>,
    /// The plan behind each stateful operator's slot.
    slots: Vec<(Arc<Slot>, LogicalPlan)>,
    /// Whether a watermark holds its rows back until their groups are complete.
    pub(super) waits: bool,
    pub(super) engine: Engine,
    pub(super) precision: Precision,
}

pub(super) fn plan_behind<'a>(
    slots: &'a [(Arc<Slot>, LogicalPlan)],
    step: &LogicalPlan,
) -> Option<&'a LogicalPlan> {
    let LogicalPlan::TableScan(scan) = step else {
        return None;
    };
    let table = source_as_provider(&scan.source).ok()?;
    let mut slots = slots.iter();
    let (_, plan) =
        slots.find(|(slot, _)| std::ptr::addr_eq(Arc::as_ptr(slot), Arc::as_ptr(&table)))?;
    Some(plan)
}

/// The columns by which stored rows are found among those of a flow.
pub(super) struct Match {
    /// As the flow has them, in the stored types.
    pub values: Vec<Value>,
    /// Their positions among the stored columns.
    pub positions: Vec<usize>,
    /// Whether a column is left out for coming out differently each time.
    pub is_partial: bool,
}

impl Match {
    pub(super) fn of(&self, stored: &RecordBatch) -> Vec<ArrayRef> {
        self.positions
            .iter()
            .map(|index| stored.column(*index).clone())
            .collect()
    }
}

impl Replayed {
    pub(super) fn new(
        request: &Request,
        flow: PreparedFlow,
        slots: Vec<(Arc<Slot>, LogicalPlan)>,
    ) -> Result<Self> {
        let has_state = !slots.is_empty();
        let plan = &flow.rows.plan;
        let picks = plan.exists(|step| {
            Ok(matches!(
                step,
                LogicalPlan::Window(_) | LogicalPlan::Limit(_)
            ))
        })?;
        let sums = plan.exists(|step| {
            Ok(matches!(
                step,
                LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)
            ))
        })?;
        let needs_order = has_state
            || picks
            || flow.events.is_some()
            || !steps::unsteady_columns(plan)?.is_empty();
        let engine = if needs_order {
            &request.ordered_engine
        } else {
            &request.engine
        };
        let mut inputs = flow
            .effects
            .stateful
            .iter()
            .flat_map(|stateful| stateful.inputs());
        Ok(Self {
            waits: inputs.any(|input| input.watermark.is_some()),
            flow: flow.flow,
            rows: flow.rows,
            events: flow.events,
            leaves: flow.reads.leaves,
            marks: flow.effects.marks.clone().unwrap_or_default(),
            slots,
            engine: engine.searching(),
            precision: if sums || has_state {
                Precision::Rounded
            } else {
                Precision::Exact
            },
        })
    }

    /// The plan that a step stands for, if it reads a stateful operator's slot.
    pub(super) fn plan_behind(&self, step: &LogicalPlan) -> Option<&LogicalPlan> {
        plan_behind(&self.slots, step)
    }

    pub(super) fn leaf_at(&self, step: &LogicalPlan) -> Option<&Leaf> {
        self.leaves.iter().rfind(|leaf| leaf.rows.plan == *step)
    }

    /// The names of the inputs that a step reads, other than in subqueries.
    pub(super) fn inputs_below<'p>(&'p self, plan: &'p LogicalPlan) -> BTreeSet<&'p str> {
        let mut names = BTreeSet::new();
        let mut pending = vec![plan];
        while let Some(step) = pending.pop() {
            match self.leaf_at(step) {
                Some(leaf) => _ = names.insert(leaf.name.as_str()),
                None => pending.extend(step.inputs().into_iter().chain(self.plan_behind(step))),
            }
        }
        names
    }

    /// How to compare its rows with `stored` ones of the `table`.
    pub(super) fn matching(&self, stored: &RecordBatch, table: &Metadata) -> Result<Match> {
        let unsteady = steps::unsteady_columns(&self.rows.plan)?;
        let is_identity = |name: &str| {
            table
                .columns
                .iter()
                .any(|column| same(&column.name, name) && column.identity().is_some())
        };
        let mut found = Match {
            values: Vec::new(),
            positions: Vec::new(),
            is_partial: false,
        };
        for (index, field) in stored.schema_ref().fields().iter().enumerate() {
            let Some(column) = self.rows.find(field.name()) else {
                continue;
            };
            if unsteady.contains(&column.id) || is_identity(&column.name) {
                found.is_partial = true;
            } else {
                found
                    .values
                    .push(column.value().cast(field.data_type(), Dialect::STORAGE));
                found.positions.push(index);
            }
        }
        Ok(found)
    }
}
