//! A streaming table takes what is new in its sources.

use itertools::Itertools;
use lakeloom_sql::relation::Delivery;

use super::{ASKED, Decision, FIRST, decide, sentence};
use crate::digest::digest;
use crate::pipeline::graph::{Checkpoint, Prepared, PreparedFlow};
use crate::report::Refresh;
use crate::storage::progress::FlowProgress;

pub(crate) const NOTHING_NEW: &str = "its sources have nothing new";

pub(crate) fn for_stream(prepared: &Prepared, checkpoint: &Checkpoint, exists: bool) -> Decision {
    if checkpoint.metadata.is_none() {
        return decide(Refresh::Full, if exists { ASKED } else { FIRST });
    }
    let changes = prepared
        .flows
        .iter()
        .filter(|flow| has_work(flow, checkpoint))
        .flat_map(|it| match &it.reads.news[..] {
            _ if !checkpoint.progress.flows.contains_key(&it.flow.name) => {
                vec![format!("the flow {} is new", it.flow.name)]
            }
            [] if it.events.is_some() => vec!["the snapshot has changed".to_owned()],
            [] => vec!["its definition changed".to_owned()],
            changes => changes.to_vec(),
        });
    match &changes.unique().collect_vec()[..] {
        [] => decide(Refresh::None, NOTHING_NEW),
        changes => decide(Refresh::Incremental, sentence(changes)),
    }
}

pub(crate) fn has_work(prepared: &PreparedFlow, checkpoint: &Checkpoint) -> bool {
    let from_snapshot = prepared
        .flow
        .cdc
        .as_ref()
        .is_some_and(|cdc| cdc.from_snapshot);
    let is_same = |done: &FlowProgress| done.complete_definition == complete_definition(prepared);
    from_snapshot
        || !prepared.reads.news.is_empty()
        || !checkpoint
            .progress
            .flows
            .get(&prepared.flow.name)
            .is_some_and(is_same)
}

pub(crate) fn complete_definition(flow: &PreparedFlow) -> Option<String> {
    (flow.rows.delivery == Delivery::Complete).then(|| digest(&flow.reads.definition))
}
