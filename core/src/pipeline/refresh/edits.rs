//! What an edit to the flows of a streaming table means for the rows and the progress that it has.
//!
//! A streaming table never reads a row twice, so an edit applies only to new rows. Most edits get a
//! note. One that the stored progress does not fit is an error, which a full refresh mends.

use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Concern, Kind, Platform, Result, bail};
use lakeloom_sql::relation::Delivery;

use super::job::Job;
use crate::digest::digest;
use crate::pipeline::graph::{Checkpoint, Flow, PreparedFlow};
use crate::pipeline::{decide, state};
use crate::storage::progress::{FlowProgress, Progress};

impl Job<'_> {
    /// Tells the user if a flow's checkpoint was stored under another name.
    pub(super) fn note_if_renamed(&self, flow: &Flow, stored: &Progress) {
        let name = &flow.name;
        if stored.flows.contains_key(name) {
            return;
        }
        let message =
            format!("the flow `{name}` has only a new name, so it goes on where it stopped");
        let note = Concern::DiffersOn(&[Platform::Databricks])
            .note(message)
            .at(&flow.place)
            .help("Databricks would start it over, and add its rows again");
        self.request.report(note);
    }

    /// Records in a flow's progress how it is defined now, and tells the user if that is an edit.
    pub(super) fn record_definition(&self, flow: &PreparedFlow, done: &mut FlowProgress) {
        done.complete_definition = decide::complete_definition(flow);
        done.basis = decide::replace_basis(self.request, flow);
        done.sequence = flow.flow.sequence();
        done.text = Some(flow.flow.text());
        let definition = definition_digest(flow);
        if let (Some(old), Some(new)) = (&done.definition, &definition)
            && old != new
        {
            self.note_edit(&flow.flow);
        }
        done.definition = definition;
    }

    fn note_edit(&self, flow: &Flow) {
        let name = &self.dataset.name;
        let table = &name.table;
        let message = format!("`{table}` was edited, and keeps the rows that it made before");
        let note = Kind::Progress.note(message).at(&flow.place);
        let remedy = "to make all of them anew, read its sources again";
        self.request
            .report(note.remedy(remedy, Fix::full_refresh(name)));
    }

    /// Fails if a flow cannot go on from the table's checkpoint.
    pub(super) fn check_fits_checkpoint(
        &self,
        flow: &PreparedFlow,
        checkpoint: &Checkpoint,
    ) -> Result<()> {
        let Some(before) = checkpoint.progress.flows.get(&flow.flow.name) else {
            return self.check_against_removed_flows(flow, &checkpoint.progress);
        };
        check_same_sources(flow, before)?;
        check_same_sequence(&flow.flow, before)?;
        state::check_fit(&flow.effects.stateful, &before.operators).at(&flow.flow.place)
    }

    /// Checks a new flow against the removed ones that read one of its sources. It may be one of them
    /// with a new name and a new text, and would then add that one's rows again.
    fn check_against_removed_flows(&self, new: &PreparedFlow, progress: &Progress) -> Result<()> {
        for (old_name, old) in &progress.flows {
            if self.dataset.flows.iter().any(|flow| flow.name == *old_name) {
                continue;
            }
            let is_shared = |source: &&String| new.reads.offsets.contains_key(*source);
            let Some(source) = old.offsets.keys().find(is_shared) else {
                continue;
            };
            check_same_sequence(&new.flow, old)?;
            if new.events.is_none() {
                let Flow { name, place, .. } = &new.flow;
                let error = Kind::Progress.error(format!(
                    "the new flow `{name}` would read {source} from the start, \
                     and add the rows that `{old_name}` took again"
                ));
                return Err(error.at(place).help(format!(
                    "to go on where that stopped, call it `{old_name}`; \
                     to add the rows anyway, keep both flows for one update"
                )));
            }
        }
        Ok(())
    }
}

/// A digest of all that a flow runs with. A flow that makes all its rows anew by itself has none.
fn definition_digest(flow: &PreparedFlow) -> Option<String> {
    let is_snapshot = flow.flow.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot);
    if is_snapshot || flow.flow.replaced().is_some() || flow.rows.delivery == Delivery::Complete {
        return None;
    }
    let mut parts = flow.reads.definition.clone();
    parts.extend(flow.effects.fingerprints.iter().cloned());
    parts.push(flow.flow.text());
    Some(digest(parts))
}

/// Fails if a flow has other sources than those that its offsets are for.
fn check_same_sources(flow: &PreparedFlow, before: &FlowProgress) -> Result<()> {
    if before.offsets.keys().eq(flow.reads.offsets.keys()) {
        return Ok(());
    }
    let Flow { name, place, .. } = &flow.flow;
    let old = before.offsets.keys().join(", ");
    let new = flow.reads.offsets.keys().join(", ");
    bail!(Progress at *place, "the flow `{name}` has been reading {old}, and now reads {new}")
}

/// Fails if a flow's new events could not be ordered among the stored ones.
fn check_same_sequence(flow: &Flow, before: &FlowProgress) -> Result<()> {
    if let (Some(old), Some(new)) = (&before.sequence, &flow.sequence())
        && old != new
    {
        bail!(
            Progress at flow.place,
            "the flow `{}` has ordered its events by `{old}`, and now does by `{new}`",
            flow.name
        );
    }
    Ok(())
}
