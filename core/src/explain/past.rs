//! A dataset's flows, bound again to the rows that they had for each of its commits.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Result, bail};
use lakeloom_sql::resolve::Clock;

use super::replayed::Replayed;
use super::stateful::with_state;
use crate::bind::{Binder, Purpose, Replay};
use crate::pipeline::graph::{self, Dataset, Flow, Graph, PreparedFlow};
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
                history.replays.extend(with_state(self.request, bound)?);
            } else {
                for (_, flow) in bound {
                    history
                        .replays
                        .push(Replayed::new(self.request, flow, Vec::new())?);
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
