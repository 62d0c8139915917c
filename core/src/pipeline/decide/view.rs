//! A materialized view is left alone, follows the changes of its sources, or is computed in full.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::resolve::Clock;
use lakeloom_sql::syntax::ast::Policy;

use super::inputs::InputChanges;
use super::{ASKED, Decision, FIRST, sentence};
use crate::bind::Reads;
use crate::digest::digest;
use crate::pipeline::graph::{Prepared, PreparedFlow};
use crate::pipeline::incremental::{Obstacle, SourceChange, Step};
use crate::request::Request;
use crate::storage::progress::{Basis, Progress};
use crate::storage::table::Metadata;

/// The reason for leaving a view alone.
const NOTHING_CHANGED: &str = "nothing that it reads has changed";

/// What an update asks of a dataset.
#[derive(Clone)]
pub(crate) enum Goal {
    /// The least work that makes its rows right.
    UpToDate,
    /// A full refresh, which the user has chosen.
    Full,
    /// A full refresh, because an incremental one has met this error.
    FullAfter(Error),
}

/// The decision for a view, with what it takes to carry that out.
pub(crate) struct ViewPlan {
    pub decision: Decision,
    /// Everything that the view's rows depend on, as it is now.
    pub basis: Basis,
    /// The view's query as steps. It is absent if the basis is the stored one, or if no refresh of
    /// the view can be incremental.
    pub steps: Option<Step>,
    /// The change of each source table by its name, for an incremental refresh.
    pub sources: BTreeMap<String, SourceChange>,
}

/// Decides how a view is refreshed, by comparing its basis with the `stored` one.
pub(crate) async fn for_view(
    request: &Request,
    prepared: &Prepared,
    policy: Policy,
    stored: &Progress,
    goal: &Goal,
) -> Result<ViewPlan> {
    let flow = &prepared.flows[0];
    let basis = Basis {
        definition: definition_digest(&prepared.metadata, flow),
        inputs: flow.reads.inputs.clone(),
        clock: clock_reading(request, flow),
    };
    if matches!(goal, Goal::UpToDate) && stored.basis.as_ref() == Some(&basis) {
        return Ok(ViewPlan {
            decision: Decision::leave_alone(NOTHING_CHANGED),
            basis,
            steps: None,
            sources: BTreeMap::new(),
        });
    }
    let steps = steps(prepared, policy);
    if let (Err(obstacle), Policy::Incremental | Policy::Strict) = (&steps, policy) {
        let message = format!("the view cannot be refreshed incrementally: {obstacle}");
        let error = Kind::Invalid.error(message);
        return Err(error.help("leave out its refresh policy, or make that AUTO"));
    }
    let mut changes = InputChanges::default();
    let decision = match (&stored.basis, goal) {
        (None, _) => Decision::full(FIRST),
        (_, Goal::Full) => Decision::full(ASKED),
        (_, Goal::FullAfter(error)) => {
            full_unless_strict(policy, format!("an incremental refresh stopped: {error}"))?
        }
        (Some(before), Goal::UpToDate) if before.definition != basis.definition => {
            Decision::full("its definition changed")
        }
        (Some(before), Goal::UpToDate) => {
            let store = request.tables.store();
            changes = InputChanges::between(store, &flow.reads, before, &basis).await;
            for_changed_inputs(&changes, &steps, &flow.reads, policy, stored)?
        }
    };
    Ok(ViewPlan {
        decision,
        basis,
        steps: steps.ok(),
        sources: changes.sources,
    })
}

/// Decides for a view whose definition is as it was. The first reason that applies is given.
fn for_changed_inputs(
    changes: &InputChanges,
    steps: &Result<Step, Obstacle>,
    reads: &Reads,
    policy: Policy,
    stored: &Progress,
) -> Result<Decision> {
    if let Some(obstacle) = &changes.obstacle {
        return full_unless_strict(policy, obstacle.clone());
    }
    if let (Some(before), Ok(steps)) = (&stored.steps, steps)
        && before.signature != steps.signature()
    {
        let reason = "the columns that it reads, or its plan, have changed";
        return Ok(Decision::full(reason));
    }
    if changes.phrases.is_empty() {
        return Ok(Decision::leave_alone(NOTHING_CHANGED));
    }
    let phrase = sentence(&changes.phrases);
    let reason_for_full = if let Err(obstacle) = steps {
        format!("{phrase}, and {obstacle}")
    } else if stored.steps.is_none() {
        format!("{phrase}, and its last refresh kept nothing to go on from")
    } else if policy == Policy::Auto && changes.costs_more_than_starting_over(reads) {
        format!("{phrase}, which is so much that starting over costs less")
    } else if let (Policy::Auto, Ok(steps)) = (policy, steps)
        && changes.repeat_too_many_joins(steps, reads)
    {
        format!("{phrase}, and it has so many joins that starting over costs less")
    } else {
        return Ok(Decision::incremental(phrase));
    };
    Ok(Decision::full(reason_for_full))
}

fn full_unless_strict(policy: Policy, reason: String) -> Result<Decision> {
    if policy == Policy::Strict {
        bail!(
            Progress,
            "the refresh policy is INCREMENTAL STRICT, but {reason}"
        );
    }
    Ok(Decision::full(reason))
}

/// A view's query as steps, or why no refresh of the view can be incremental.
pub(crate) fn steps(prepared: &Prepared, policy: Policy) -> Result<Step, Obstacle> {
    let flow = &prepared.flows[0];
    if policy == Policy::Full {
        return Err("its refresh policy is FULL".into());
    }
    if flow.effects.clock == Clock::Instant {
        return Err("it reads the time of day".into());
    }
    let columns = &prepared.metadata.columns;
    if let Some(column) = columns.iter().find(|column| column.identity().is_some()) {
        let name = &column.name;
        return Err(format!("its identity column `{name}` numbers all rows"));
    }
    Step::of_query(&flow.rows.plan, &flow.engine, &flow.reads)
}

/// A digest of all in a view's definition that decides its rows. Comments, layout and properties
/// are no part of it, so editing them recomputes nothing.
fn definition_digest(metadata: &Metadata, flow: &PreparedFlow) -> String {
    let mut parts = flow.reads.definition.clone();
    parts.extend(flow.effects.fingerprints.iter().cloned());
    for column in &metadata.columns {
        let type_name = column.type_name();
        parts.push(format!("{} {type_name} {}", column.name, column.not_null));
    }
    for column in &metadata.columns {
        if let Some(generated) = &column.generated {
            parts.push(generated.to_string());
        }
    }
    parts.extend(metadata.partitioned_by.iter().cloned());
    digest(parts)
}

/// The date or time that a view's query reads, if it reads any.
pub(super) fn clock_reading(request: &Request, flow: &PreparedFlow) -> Option<String> {
    match flow.effects.clock {
        Clock::Unread => None,
        Clock::Date => Some(flow.effects.dates.iter().join(" ")),
        // Only the minute counts, or a continuous run would never rest.
        Clock::Instant if request.context.is_continuous => {
            Some(request.now.format("%F %R").to_string())
        }
        Clock::Instant => Some(request.now.to_rfc3339()),
    }
}
