//! AUTO CDC. A target's rows for a key are a function of that key's events, in order of their
//! sequence.
//!
//! So the events are kept. An update folds the keys that its new events touch, and applies the
//! difference. With `S` for the stored events, `N` for the new ones, and `S[K]` for those of `S`
//! whose keys are in `K`:
//!
//! ```text
//! target  = rows(live(S))
//! Δtarget = rows(live(S[K] + N)) − target[K]    where K = keys(N), or all keys after a new truncate
//! ```
//!
//! Batching cannot matter, and the order of arrival only between events that tie.
//!
//! Most rows are made of one event. That event is *shown*: it is stored with only its key and its
//! sequence, and the row has the rest.
//!
//! 1. [`receive`] hands a flow's rows to a sorter, as [`records`] with the same [`columns`].
//!    [`snapshot`] first makes events of what has changed in a snapshot.
//! 2. [`recall`] adds the rows and the stored events of the same keys.
//! 3. A task for each range of keys does the [`fold`]. It makes [`versions`] of the live events,
//!    and compares them with the rows.
//! 4. The transaction takes the changed rows, and the new events become one more of the [`runs`].
//!
//! [`erase`] keeps the events in step with a DELETE of whole keys from the target, and [`restate`]
//! with any other statement.

mod columns;
mod erase;
mod fold;
mod recall;
mod receive;
mod records;
mod restate;
mod runs;
mod snapshot;
mod versions;

use columns::EventColumns;
pub(crate) use erase::{erase_events, has_lost_whole_keys};
use fold::Fold;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result, bail, count};
use lakeloom_sql::syntax::ast::Cdc;
use lakeloom_sql::types;
use receive::Intake;
pub(crate) use restate::restate_events;
use runs::Runs;
use versions::Versioning;

use super::job::Job;
use crate::engine::Sorter;
use crate::pipeline::graph::{Checkpoint, Prepared, PreparedFlow, cdc};
use crate::storage::progress::{CdcState, Progress, Run};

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
        let layout = columns::layout(self.transaction.metadata(), cdc, events)?;
        let columns = EventColumns::new(self.transaction.metadata(), &layout);
        let state = state_that_fits(&mut progress.cdc, cdc, &columns)?;
        state.layout = Some(layout);
        if flows.is_empty() {
            return Ok(());
        }

        let root = self.transaction.root().clone();
        let runs = Runs {
            engine: self.engine,
            root: &root,
            columns: &columns,
        };
        let truncate = runs.read_truncate(&state.truncate).await?;
        let mut intake = Intake::new(self.ordered_engine, &columns, cdc, truncate);
        for flow in flows {
            let before = intake.count;
            if let Some(events) = &flow.events
                && let Some(done) = progress.flows.get_mut(&flow.flow.name)
            {
                if cdc.from_snapshot {
                    self.receive_snapshot(flow, events, done, &mut intake)
                        .await?;
                } else {
                    let sequence = events.sequence.clone();
                    let operation = events.operation.clone();
                    let rows = flow.rows.clone();
                    let events = columns.events_from(rows, sequence, operation, flow.dialect)?;
                    intake.receive(&events, flow.dialect).await?;
                }
            }
            self.report_flow(flow, intake.count - before)?;
        }
        if intake.count == 0 {
            return Ok(());
        }
        self.apply_events(intake, &runs, cdc, state).await
    }

    /// Changes the target and its `state` by the events that have been taken in.
    async fn apply_events(
        &mut self,
        mut intake: Intake<'_>,
        runs: &Runs<'_>,
        cdc: &Cdc,
        state: &mut CdcState,
    ) -> Result<()> {
        if let Some(warning) = intake.null_key_warning(&self.report.name) {
            self.request.report(warning);
        }
        if !state.runs.is_empty() {
            runs.compact(state).await?;
            let rows = self.transaction.rows_with_addresses()?;
            intake.recall(runs, runs.read(&state.runs)?, rows).await?;
        }
        if intake.has_new_truncate
            && let Some(event) = &intake.truncate
        {
            let mut writer = runs.writer();
            writer.write(event).await?;
            state.truncate = writer.finish().await?;
        }
        let columns = runs.columns;
        let fold = Fold {
            columns: columns.clone(),
            versioning: Versioning::new(columns, cdc),
            truncate: intake
                .truncate
                .map(|event| columns.sequences(&event).clone()),
            touches_all_keys: intake.has_new_truncate,
        };
        let run = self.fold_ranges(intake.sorter, fold, runs, cdc).await?;
        if !run.is_empty() {
            state.runs.push(run);
        }
        Ok(())
    }

    /// Folds all that the `sorter` has, applies that to the target, and gives the update's run.
    async fn fold_ranges(
        &mut self,
        sorter: Sorter,
        fold: Fold,
        runs: &Runs<'_>,
        cdc: &Cdc,
    ) -> Result<Run> {
        let transaction = &mut self.transaction;
        if transaction.order().is_empty() {
            *transaction.order() = runs.columns.primary_key();
        }
        let mut writer = runs.writer();
        let mut ties = 0;
        let mut ranges = sorter.finish(move |range| fold.apply(&range)).await?;
        while let Some(folded) = ranges.try_next().await? {
            transaction.delete(&folded.deleted).await?;
            transaction.update(&folded.updated, &folded.updates).await?;
            transaction.insert(&folded.inserted).await?;
            writer.write(&folded.events).await?;
            let written = folded.updates.num_rows() + folded.inserted.num_rows();
            self.report.rows_written += written as u64;
            self.report.rows_deleted += folded.deleted.values.num_rows() as u64;
            ties += folded.ties;
        }
        if ties > 0 {
            self.warn_of_ties(ties as u64, cdc);
        }
        writer.finish().await
    }

    fn warn_of_ties(&self, ties: u64, cdc: &Cdc) {
        let message = format!(
            "{} for {} had the key and the sequence of an earlier one; the later arrival wins",
            count(ties, "event"),
            self.dataset.name
        );
        let warning = Kind::Data.warning(message).at(sequence_span(cdc));
        let help = "to decide it yourself, add a tie-breaker: SEQUENCE BY STRUCT(a, b)";
        self.request.report(warning.help(help));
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
    let sequence_type = types::name(&columns.layout.sequence.ty);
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
