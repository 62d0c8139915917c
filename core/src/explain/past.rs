//! A dataset's flows, bound again to the rows that they had for each of its commits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{Arrivals, Clock, Code, Firsts, Mark, Operator, Slot};
use lakeloom_sql::value::Value;

use super::fingerprint::Precision;
use super::steps;
use crate::bind::{Binder, Leaf, Purpose, Replay};
use crate::engine::Engine;
use crate::pipeline::graph::cdc::Events;
use crate::pipeline::graph::{self, Dataset, Flow, Graph, PreparedFlow};
use crate::pipeline::state::shared_watermark;
use crate::request::Request;
use crate::storage::progress::{InputState, Intake, Offset, Progress, Stretch};
use crate::storage::table::{Metadata, Snapshot};

/// The most commits of one flow that are bound one by one.
const MAX_REPLAYS: usize = 1000;

/// A pipeline, for looking back at its updates.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    pub request: &'a Request,
    pub graph: &'a Graph,
}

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

/// All that has made one version of a dataset, oldest first.
#[derive(Default)]
pub(super) struct History {
    pub replays: Vec<Replayed>,
    /// The reasons for which some commits are not among them.
    pub obstacles: Vec<Error>,
}

impl Past<'_> {
    /// A flow over all that its sources have now. The pipeline's own datasets give no rows, so they
    /// need not exist yet.
    pub(crate) async fn over_sources(
        &self,
        dataset: &Dataset,
        flow: &Flow,
    ) -> Result<PreparedFlow> {
        self.bind(dataset, flow, Replay::Everything, BTreeMap::new())
            .await
    }

    async fn bind(
        &self,
        dataset: &Dataset,
        flow: &Flow,
        replay: Replay,
        offsets: BTreeMap<String, Offset>,
    ) -> Result<PreparedFlow> {
        let names = match replay {
            Replay::Everything => &self.graph.planned,
            Replay::Of(_) => &self.graph.names,
        };
        let mut binder = Binder::new(self.request, names, Purpose::Refresh);
        binder.engine = self.request.ordered_engine.clone();
        binder.start_replay(replay, offsets);
        let columns = self.graph.planned.planned.get(&dataset.name);
        let table = Metadata::new(columns.cloned().unwrap_or_default());
        graph::prepare_again(self.request, binder, dataset, flow, &table).await
    }

    /// Binds the flows that have made this version of a dataset's table.
    pub(super) async fn history(&self, dataset: &Dataset, table: &Snapshot) -> Result<History> {
        let tables = &self.request.tables;
        let latest = tables.snapshot(&table.root).await?;
        let progress = tables.progress(latest.as_ref()).await?;
        let mut history = History::default();
        for flow in &dataset.flows {
            let mut intakes = self.recorded(flow, table).await?;
            if intakes.first().is_none_or(|first| first.goes_on) {
                let unrecorded = before_records(flow, intakes.first(), &progress);
                intakes.splice(..0, unrecorded);
            }
            let done = progress.flows.get(&flow.name);
            let offsets = done.map(|done| done.offsets.clone()).unwrap_or_default();
            let bound = self
                .bind_each(dataset, flow, intakes, &offsets, &mut history.obstacles)
                .await;
            if bound
                .iter()
                .any(|(_, flow)| !flow.effects.stateful.is_empty())
            {
                history.replays.extend(self.with_state(bound)?);
            } else {
                for (_, flow) in bound {
                    history.replays.push(self.replayed(flow, Vec::new())?);
                }
            }
        }
        Ok(history)
    }

    /// The intakes of a flow that the log still has, from its last fresh start to this version.
    async fn recorded(&self, flow: &Flow, table: &Snapshot) -> Result<Vec<Intake>> {
        let mut intakes = Vec::new();
        for version in (0..=table.version).rev() {
            let Some(commit) = self
                .request
                .tables
                .store()
                .commit_at(&table.root, version)
                .await?
            else {
                break;
            };
            intakes.extend(Intake::of(&commit).remove(&flow.name));
            if intakes
                .last()
                .is_some_and(|intake: &Intake| !intake.goes_on)
            {
                break;
            }
        }
        intakes.reverse();
        Ok(intakes)
    }

    /// Binds a flow for each intake. Those that differ only in their streams are bound as one.
    async fn bind_each(
        &self,
        dataset: &Dataset,
        flow: &Flow,
        mut intakes: Vec<Intake>,
        offsets: &BTreeMap<String, Offset>,
        obstacles: &mut Vec<Error>,
    ) -> Vec<(Intake, PreparedFlow)> {
        intakes.retain(|intake| !intake.goes_on || !intake.is_idle());
        let mut bound = Vec::new();
        let mut reads_clock = true;
        while let Some(mut intake) = intakes.pop() {
            while !reads_clock
                && let Some(earlier) = intakes.pop_if(|earlier| can_join(earlier, &intake))
            {
                for (key, stretch) in &mut intake.streams {
                    stretch.after = earlier.streams.get(key).and_then(|before| before.after);
                }
            }
            match self
                .bind_once(dataset, flow, &intake, offsets, bound.len())
                .await
            {
                Ok(prepared) => {
                    let is_snapshot = flow.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot);
                    reads_clock = is_snapshot || prepared.effects.clock != Clock::Unread;
                    bound.push((intake, prepared));
                }
                Err(error) => obstacles.push(error),
            }
        }
        bound.reverse();
        bound
    }

    async fn bind_once(
        &self,
        dataset: &Dataset,
        flow: &Flow,
        intake: &Intake,
        offsets: &BTreeMap<String, Offset>,
        so_far: usize,
    ) -> Result<PreparedFlow> {
        if so_far == MAX_REPLAYS {
            bail!(Limit, "only the last {MAX_REPLAYS} updates are searched");
        }
        let prepared = self
            .bind(dataset, flow, Replay::Of(intake.clone()), offsets.clone())
            .await?;
        for (name, state) in &prepared.reads.inputs {
            if matches!(state, InputState::Files(_)) && intake.whole.get(name) != Some(state) {
                bail!(Progress, "{name} has changed since it was read");
            }
        }
        Ok(prepared)
    }

    /// One plan for a flow that remembers rows: its last, whose operators get the rows of all commits.
    fn with_state(&self, mut bound: Vec<(Intake, PreparedFlow)>) -> Result<Option<Replayed>> {
        let Some((_, last)) = bound.last() else {
            return Ok(None);
        };
        let operators = last.effects.stateful.clone();
        let mut slots = Vec::new();
        let mut first_input = 0;
        for (index, stateful) in operators.iter().enumerate() {
            let mut inputs = Vec::new();
            for (side, input) in stateful.inputs().into_iter().enumerate() {
                let is_lowest = !input
                    .rows
                    .plan
                    .exists(|step| Ok(plan_behind(&slots, step).is_some()))?;
                let from = if is_lowest { 0 } else { bound.len() - 1 };
                let mut parts = Vec::new();
                for (intake, flow) in &mut bound[from..] {
                    let watermarks = intake.watermarks.get(first_input..).filter(|_| is_lowest);
                    parts.push(on_time(flow, index, side, watermarks.unwrap_or_default())?);
                }
                inputs.push(parts);
            }
            first_input += inputs.len();
            let result = result_of(&stateful.operator, inputs)?;
            slots.push((stateful.slot.clone(), result.plan.clone()));
            stateful.slot.fill(result)?;
        }
        let Some((_, mut last)) = bound.pop() else {
            return Ok(None);
        };
        for (_, earlier) in bound {
            last.reads.leaves.extend(earlier.reads.leaves);
            last.effects
                .marks
                .get_or_insert_default()
                .extend(earlier.effects.marks.into_iter().flatten());
        }
        self.replayed(last, slots).map(Some)
    }

    fn replayed(
        &self,
        flow: PreparedFlow,
        slots: Vec<(Arc<Slot>, LogicalPlan)>,
    ) -> Result<Replayed> {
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
            &self.request.ordered_engine
        } else {
            &self.request.engine
        };
        let mut inputs = flow
            .effects
            .stateful
            .iter()
            .flat_map(|stateful| stateful.inputs());
        Ok(Replayed {
            waits: inputs.any(|input| input.watermark.is_some()),
            flow: flow.flow,
            rows: flow.rows,
            events: flow.events,
            leaves: flow.reads.leaves,
            marks: flow.effects.marks.clone().unwrap_or_default(),
            slots,
            engine: engine.clone(),
            precision: if sums || has_state {
                Precision::Rounded
            } else {
                Precision::Exact
            },
        })
    }
}

/// What a flow's progress tells of the commits that have no record, and came before the `first`
/// that has. It cannot tell which versions a stream was joined with.
fn before_records(flow: &Flow, first: Option<&Intake>, progress: &Progress) -> Option<Intake> {
    if let Some(basis) = &progress.basis {
        return Some(Intake {
            whole: basis.inputs.clone(),
            ..Intake::default()
        });
    }
    let mut intake = Intake::between(None, &progress.flows.get(&flow.name)?.offsets);
    for (key, stretch) in first.iter().flat_map(|first| &first.streams) {
        intake.streams.insert(
            key.clone(),
            Stretch {
                after: None,
                last: stretch.after?,
            },
        );
    }
    Some(intake)
}

/// Whether two intakes can be bound as one. A stream starts with its table as that stands, and not
/// with its commits, so the first stays apart.
fn can_join(earlier: &Intake, later: &Intake) -> bool {
    earlier.goes_on
        && earlier.whole == later.whole
        && earlier.watermarks == later.watermarks
        && earlier.streams.keys().eq(later.streams.keys())
}

/// The rows that came in time to one side of the operator at `index`. `watermarks` start with those
/// of that operator.
fn on_time(
    flow: &mut PreparedFlow,
    index: usize,
    side: usize,
    watermarks: &[Option<i64>],
) -> Result<Relation> {
    let Some(stateful) = flow.effects.stateful.get(index) else {
        bail!(Progress, "the flow's operators have changed");
    };
    let own = |side: usize| watermarks.get(side).copied().flatten();
    let passed = match &stateful.operator {
        Operator::Join(join) => shared_watermark(join, own(0), own(1)),
        _ => own(0),
    };
    let Arrivals {
        rows, watermark, ..
    } = stateful.inputs()[side].clone();
    let Some((watermark, time)) = watermark.zip(passed) else {
        return Ok(rows);
    };
    let rows = rows.filter(!watermark.lateness.is_passed_by(time))?;
    let place = flow
        .effects
        .watermark
        .clone()
        .unwrap_or(flow.flow.place.clone());
    flow.effects.mark(&rows, Code::Watermark, &place);
    Ok(rows)
}

/// What an operator makes of all its rows, which are given for each side and each commit.
fn result_of(operator: &Operator, mut inputs: Vec<Vec<Relation>>) -> Result<Relation> {
    let first = inputs.remove(0);
    match operator {
        Operator::Aggregate(groups) => {
            let rows = united(&groups.input.rows, first)?;
            match &groups.totals {
                Some(totals) => totals.of(rows),
                None => Ok(rows),
            }
        }
        Operator::Sessions(sessions) => united(&sessions.input.rows, first),
        Operator::Distinct(firsts) => earliest(firsts, first),
        Operator::Join(join) => {
            let left = united(&join.left.input.rows, first)?;
            let right = united(&join.right.input.rows, inputs.remove(0))?;
            left.join(right, join.kind, Some(join.on.clone()))
        }
    }
}

/// The rows of all `parts`, in the columns of `shape`.
fn united(shape: &Relation, mut parts: Vec<Relation>) -> Result<Relation> {
    let first = parts.remove(0);
    shape.with_rows_of(first.union(parts)?.plan)
}

/// The row of each key that came first, by commit and by its place in that.
fn earliest(firsts: &Firsts, parts: Vec<Relation>) -> Result<Relation> {
    let mut numbered = Vec::new();
    for (index, part) in parts.into_iter().enumerate() {
        let commit = Value::literal(index as i64);
        let (part, _) = part.numbered(&[], Vec::new())?;
        numbered.push(part.extend([(Column::new("", commit.ty.clone()), commit)])?);
    }
    let own = &firsts.input.rows.columns;
    let mut shape = numbered[0].copy()?;
    shape.columns.splice(..own.len(), own.iter().cloned());
    let order = shape.columns[own.len()..].iter().rev();
    let order = order.map(|column| column.expr().sort(true, true)).collect();
    let (rows, rank) = united(&shape, numbered)?.numbered(&firsts.keys, order)?;
    rows.filter(rank.expr().eq(Value::literal(1u64).expr))?
        .keep(own)
}

fn plan_behind<'a>(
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

impl History {
    /// The sentence for rows of a dataset that no replay gives.
    pub(super) fn gap(&self, rows: &str, dataset: &Dataset) -> String {
        let mut reasons = self.obstacles.iter().map(|error| &error.message).unique();
        let reason = match reasons.join("; ") {
            none if none.is_empty() => "its code, its rows or its files have changed since, or a value comes out differently each time".into(),
            reasons => reasons,
        };
        format!("{rows} of {} cannot be traced: {reason}", dataset.name)
    }
}
