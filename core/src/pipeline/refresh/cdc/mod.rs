//! AUTO CDC. A target's rows for a key are a function of that key's events, in order of their
//! sequence.
//!
//! So the events are kept, sorted by key. An update adds the new ones, folds the keys that they
//! touch with and without them, and applies the difference. With `S` for the stored events, `N` for
//! the new ones, and `S[K]` for those of `S` whose keys are in `K`:
//!
//! ```text
//! target  = rows(S)
//! S'      = live(S + N)
//! Δtarget = rows(S'[K]) − rows(S[K])    where K = keys(N), or all keys after a new truncate
//! ```
//!
//! Batching cannot matter, and the order of arrival only between events that tie.
//!
//! 1. [`receive`] takes a flow's rows as events, with the [`columns`] that all events have.
//!    [`snapshot`] first makes events of what has changed in a snapshot.
//! 2. [`merge`] sorts them in among the stored ones, and passes all through the [`fold`], which
//!    defines `live` and `rows`.
//! 3. [`difference`] applies the result to the target.
//!
//! [`erase`] keeps the events in step with a DELETE from the target.

mod columns;
mod difference;
mod erase;
mod files;
mod fold;
mod merge;
mod receive;
mod snapshot;

use columns::EventColumns;
pub(crate) use erase::{check_whole_keys, erase_events};
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::syntax::ast::Cdc;
use lakeloom_sql::types;

use super::batches::rows_in;
use super::job::Job;
use crate::pipeline::graph::{Checkpoint, Prepared, PreparedFlow, cdc};
use crate::storage::progress::{CdcState, Progress};

impl Job<'_> {
    /// Applies the events of `flows`, which are the table's CDC flows that have work.
    pub(super) async fn apply_cdc(
        &mut self,
        prepared: &Prepared,
        flows: &[&PreparedFlow],
        checkpoint: &Checkpoint,
        progress: &mut Progress,
    ) -> Result<()> {
        self.check_kind_of_flows(checkpoint)?;
        // All flows into one target agree on what follows, so the first speaks for them.
        let Some(first) = prepared.flows.first() else {
            return Ok(());
        };
        let (Some(cdc), Some(events)) = (&first.flow.cdc, &first.events) else {
            return Ok(());
        };
        let layout = columns::layout(&self.transaction.metadata, cdc, events)?;
        let columns = EventColumns::new(&self.transaction.metadata, &layout);
        let state = state_that_fits(&mut progress.cdc, cdc, &columns)?;
        state.layout = Some(layout);

        let mut new = Vec::new();
        for flow in flows {
            let Some(events) = &flow.events else {
                continue;
            };
            let before = rows_in(&new);
            if cdc.from_snapshot
                && let Some(done) = progress.flows.get_mut(&flow.flow.name)
            {
                self.receive_snapshot(flow, events, &columns, done, &mut new)
                    .await?;
            } else {
                self.receive_feed(flow, events, &columns, &mut new).await?;
            }
            self.report_flow(flow, rows_in(&new) - before)?;
        }
        if new.is_empty() {
            return Ok(());
        }
        self.check_events(&new, &columns, cdc)?;
        let difference = self.merge_events(new, &columns, cdc, state).await?;
        self.apply_difference(difference, &columns, cdc).await
    }

    /// Fails if a table of appended rows has become a CDC target, or the other way round.
    fn check_kind_of_flows(&self, checkpoint: &Checkpoint) -> Result<()> {
        let is_cdc = self.dataset.flows.iter().any(|flow| flow.cdc.is_some());
        let was_cdc = checkpoint.progress.cdc.is_some();
        if checkpoint.metadata.is_some() && is_cdc != was_cdc {
            let kind = if was_cdc { "a CDC" } else { "an append" };
            bail!(Progress, "the table's rows came from {kind} flow so far");
        }
        Ok(())
    }
}

/// The target's state, which is blank at first. It fails if the stored events were folded under
/// other clauses.
fn state_that_fits<'a>(
    state: &'a mut Option<CdcState>,
    cdc: &Cdc,
    columns: &EventColumns,
) -> Result<&'a mut CdcState> {
    let sequence_type = types::name(&columns.sequence_column().ty);
    let signature = format!("{}, sequence of type {sequence_type}", cdc::signature(cdc));
    let state = state.get_or_insert_with(|| CdcState {
        signature: signature.clone(),
        ..CdcState::default()
    });
    if state.signature != signature {
        bail!(
            Progress at cdc.span,
            "the table was built with {}, and the flow now has {signature}",
            state.signature
        );
    }
    Ok(state)
}

/// Where a message about the sequence points: at SEQUENCE BY, or else at all the clauses.
fn sequence_span(cdc: &Cdc) -> &Span {
    match &cdc.sequence_by {
        Some(expr) => &expr.span,
        None => &cdc.span,
    }
}
