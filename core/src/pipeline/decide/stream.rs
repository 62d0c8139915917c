//! A streaming table takes what is new in its sources.

use itertools::Itertools;
use lakeloom_sql::relation::Delivery;

use serde_json::json;

use super::view::clock_reading;
use super::{ASKED, Decision, FIRST, sentence};
use crate::digest::digest;
use crate::pipeline::graph::{Checkpoint, Prepared, PreparedFlow};
use crate::request::Request;

/// The reason for leaving a streaming table alone.
pub(crate) const NOTHING_NEW: &str = "its sources have nothing new";

/// Decides how a streaming table is refreshed. A first and a full refresh both have an empty
/// checkpoint, and `has_run_before` tells them apart.
pub(crate) fn for_stream(
    request: &Request,
    prepared: &Prepared,
    checkpoint: &Checkpoint,
    has_run_before: bool,
) -> Decision {
    if checkpoint.metadata.is_none() {
        return Decision::full(if has_run_before { ASKED } else { FIRST });
    }
    let flows = prepared.flows.iter();
    let reasons = flows
        .filter(|flow| has_work(request, flow, checkpoint))
        .flat_map(|flow| reasons_to_run(flow, checkpoint))
        .unique()
        .collect_vec();
    if reasons.is_empty() {
        Decision::leave_alone(NOTHING_NEW)
    } else {
        Decision::incremental(sentence(&reasons))
    }
}

/// Whether a flow has to run. A snapshot always does, because only comparing it shows a change.
pub(crate) fn has_work(
    request: &Request,
    prepared: &PreparedFlow,
    checkpoint: &Checkpoint,
) -> bool {
    let cdc = prepared.flow.cdc.as_ref();
    if cdc.is_some_and(|cdc| cdc.from_snapshot) || !prepared.reads.arrivals.is_empty() {
        return true;
    }
    match checkpoint.progress.flows.get(&prepared.flow.name) {
        Some(done) => {
            done.complete_definition != complete_definition(prepared)
                || done.basis != replace_basis(request, prepared)
        }
        None => true,
    }
}

/// The phrases that say why a flow has work.
fn reasons_to_run(prepared: &PreparedFlow, checkpoint: &Checkpoint) -> Vec<String> {
    let name = &prepared.flow.name;
    if !checkpoint.progress.flows.contains_key(name) {
        vec![format!("the flow {name} is new")]
    } else if !prepared.reads.arrivals.is_empty() {
        prepared.reads.arrivals.clone()
    } else if let Some(condition) = prepared.flow.replaced() {
        vec![format!(
            "the rows with {} may have changed",
            condition.span.text()
        )]
    } else if prepared.events.is_some() {
        vec!["the snapshot has changed".to_owned()]
    } else {
        vec!["its definition changed".to_owned()]
    }
}

/// A digest of all that the rows of a flow with REPLACE WHERE depend on.
pub(crate) fn replace_basis(request: &Request, flow: &PreparedFlow) -> Option<String> {
    let condition = flow.flow.replaced()?.span.text();
    let clock = clock_reading(request, flow);
    let rest = format!("{condition} {clock:?} {}", json!(flow.reads.inputs));
    Some(digest(
        flow.reads
            .definition
            .iter()
            .chain(&flow.effects.fingerprints)
            .chain([&rest]),
    ))
}

/// A digest of a flow's query, if the flow rewrites its table whole and so follows an edit at once.
pub(crate) fn complete_definition(flow: &PreparedFlow) -> Option<String> {
    (flow.rows.delivery == Delivery::Complete).then(|| digest(&flow.reads.definition))
}
