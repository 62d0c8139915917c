//! Replays a flow that remembers rows from one commit to the next.

use datafusion::common::tree_node::TreeNode;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{Arrivals, Code, Firsts, Operator};
use lakeloom_sql::value::Value;

use super::replayed::{Replayed, plan_behind};
use crate::pipeline::graph::PreparedFlow;
use crate::pipeline::state::shared_watermark;
use crate::request::Request;
use crate::storage::progress::Intake;

/// One plan for a flow that remembers rows: its last, whose operators get the rows of all commits.
pub(super) fn with_state(
    request: &Request,
    mut bound: Vec<(Intake, PreparedFlow)>,
) -> Result<Option<Replayed>> {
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
    Replayed::new(request, last, slots).map(Some)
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
