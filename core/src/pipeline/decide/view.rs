//! A materialized view is left alone, follows the changes of its sources, or is computed in full.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, count};
use lakeloom_sql::resolve::Clock;
use lakeloom_sql::syntax::ast::Policy;

use super::{ASKED, Decision, FIRST, decide, sentence};
use crate::bind::Reads;
use crate::digest::digest;
use crate::pipeline::graph::{Prepared, PreparedFlow};
use crate::pipeline::incremental::{Obstacle, SourceChange, Step};
use crate::report::Refresh;
use crate::request::Request;
use crate::storage::progress::{Basis, InputState, Progress};
use crate::storage::table::{Metadata, row_count};

/// With so few rows in its sources, a view is quick either way.
const CHEAP_ROWS: u64 = 100_000;
/// What a row of a change costs, where a row of a full refresh costs 1. A removal also has files rewritten.
const COST_OF_ADDING: f64 = 1.25;
const COST_OF_CHANGING: f64 = 3.0;

/// What an update asks of a view.
#[derive(Clone, Default)]
pub(crate) enum Goal {
    #[default]
    UpToDate,
    Full,
    /// An incremental refresh has met this error.
    Again(Error),
}

pub(crate) struct ViewPlan {
    pub decision: Decision,
    pub basis: Basis,
    /// None if the view is left alone, or if no refresh of it can be incremental.
    pub steps: Option<Step>,
    /// By name, for an incremental refresh.
    pub sources: BTreeMap<String, SourceChange>,
}

/// What has happened to a view's inputs.
#[derive(Default)]
struct InputChanges {
    phrases: Vec<String>,
    sources: BTreeMap<String, SourceChange>,
    /// Says why one of them cannot be followed.
    obstacle: Option<String>,
}

pub(crate) async fn for_view(
    request: &Request,
    prepared: &Prepared,
    policy: Policy,
    stored: &Progress,
    goal: &Goal,
) -> Result<ViewPlan> {
    let flow = &prepared.flows[0];
    let basis = basis(request, &prepared.metadata, flow);
    let idle = decide(Refresh::None, "nothing that it reads has changed");
    if matches!(goal, Goal::UpToDate) && stored.basis.as_ref() == Some(&basis) {
        return Ok(ViewPlan {
            decision: idle,
            basis,
            steps: None,
            sources: BTreeMap::new(),
        });
    }
    let steps = steps(prepared, policy);
    if let (Err(obstacle), Policy::Incremental | Policy::Strict) = (&steps, policy) {
        let error = Kind::Invalid.error(format!(
            "the view cannot be refreshed incrementally: {obstacle}"
        ));
        return Err(error.help("leave out its refresh policy, or make that AUTO"));
    }
    let mut changes = InputChanges::default();
    let decision = match (&stored.basis, goal) {
        (None, _) => decide(Refresh::Full, FIRST),
        (_, Goal::Full) => decide(Refresh::Full, ASKED),
        (_, Goal::Again(error)) => {
            unless_strict(policy, format!("an incremental refresh stopped: {error}"))?
        }
        (Some(before), _) if before.definition != basis.definition => {
            decide(Refresh::Full, "its definition changed")
        }
        (Some(before), _) => {
            changes = InputChanges::between(request, &flow.reads, before, &basis).await;
            let signatures = stored
                .steps
                .as_ref()
                .map(|it| &it.signature)
                .zip(steps.as_ref().ok());
            let fits = signatures.map(|(stored, steps)| *stored == steps.signature());
            let (phrase, full) = (sentence(&changes.phrases), |reason: String| {
                decide(Refresh::Full, reason)
            });
            match (&changes.obstacle, &steps, fits) {
                (Some(obstacle), ..) => unless_strict(policy, obstacle.clone())?,
                (_, _, Some(false)) => {
                    full("the columns that it reads, or its plan, have changed".into())
                }
                _ if changes.phrases.is_empty() => idle,
                (_, Err(obstacle), _) => full(format!("{phrase}, and {obstacle}")),
                (_, _, None) => full(format!(
                    "{phrase}, and its last refresh kept nothing to go on from"
                )),
                _ if policy == Policy::Auto
                    && changes.costs_more_than_starting_over(&flow.reads) =>
                {
                    full(format!(
                        "{phrase}, which is so much that starting over costs less"
                    ))
                }
                _ => decide(Refresh::Incremental, phrase),
            }
        }
    };
    Ok(ViewPlan {
        decision,
        basis,
        steps: steps.ok(),
        sources: changes.sources,
    })
}

fn unless_strict(policy: Policy, reason: String) -> Result<Decision> {
    if policy == Policy::Strict {
        return Err(Kind::Progress.error(format!(
            "the refresh policy is INCREMENTAL STRICT, but {reason}"
        )));
    }
    Ok(decide(Refresh::Full, reason))
}

pub(crate) fn steps(prepared: &Prepared, policy: Policy) -> Result<Step, Obstacle> {
    let flow = &prepared.flows[0];
    match prepared
        .metadata
        .columns
        .iter()
        .find(|column| column.identity().is_some())
    {
        _ if policy == Policy::Full => Err("its refresh policy is FULL".into()),
        _ if flow.effects.clock == Clock::Instant => Err("it reads the time of day".into()),
        Some(column) => Err(format!(
            "its identity column `{}` numbers all rows",
            column.name
        )),
        None => Step::of_query(&flow.rows.plan, &flow.engine, &flow.reads),
    }
}

/// Comments, layout and properties are no part of it, so editing them recomputes nothing.
fn basis(request: &Request, metadata: &Metadata, flow: &PreparedFlow) -> Basis {
    let columns = metadata
        .columns
        .iter()
        .map(|column| format!("{} {} {}", column.name, column.type_name(), column.not_null));
    let generated = metadata
        .columns
        .iter()
        .filter_map(|column| Some(column.generated.as_ref()?.to_string()));
    let parts = flow
        .reads
        .definition
        .iter()
        .chain(&flow.effects.fingerprints)
        .cloned()
        .chain(columns)
        .chain(generated)
        .chain(metadata.partitioned_by.iter().cloned());
    let clock = match flow.effects.clock {
        Clock::Unread => None,
        Clock::Date => Some(flow.effects.dates.iter().join(" ")),
        // Or a continuous run would never rest.
        Clock::Instant if request.context.is_continuous => {
            Some(request.now.format("%F %R").to_string())
        }
        Clock::Instant => Some(request.now.to_rfc3339()),
    };
    Basis {
        definition: digest(parts),
        inputs: flow.reads.inputs.clone(),
        clock,
    }
}

impl InputChanges {
    async fn between(request: &Request, reads: &Reads, before: &Basis, now: &Basis) -> Self {
        let mut changes = Self::default();
        for (name, state) in now
            .inputs
            .iter()
            .filter(|(name, state)| before.inputs.get(*name) != Some(state))
        {
            match (before.inputs.get(name), state) {
                (
                    Some(InputState::Table { id, version: from }),
                    InputState::Table {
                        id: same,
                        version: to,
                    },
                ) if id == same && from < to => {
                    if let Err(error) = changes.add_table(request, reads, name, *from).await {
                        changes.block(format!("{name} changed, and {error}"));
                    }
                }
                (_, InputState::Table { .. }) => changes.block(format!("{name} was replaced")),
                _ => changes.block(format!(
                    "{name} changed, and only a table tells which of its rows did"
                )),
            }
        }
        if before.clock != now.clock {
            changes.block("it reads the clock, which has moved on".into());
        }
        changes
    }

    fn block(&mut self, obstacle: String) {
        self.obstacle.get_or_insert(obstacle);
    }

    async fn add_table(
        &mut self,
        request: &Request,
        reads: &Reads,
        name: &str,
        since: u64,
    ) -> Result<()> {
        let table = reads
            .tables
            .iter()
            .find(|table| table.name == name && !reads.histories.contains(name));
        let table = table.ok_or_else(|| Kind::Progress.error("the view reads its history"))?;
        let Some(source) =
            SourceChange::since(request.tables.store(), &table.snapshot, since).await?
        else {
            return Ok(());
        };
        self.phrases
            .push(match (source.only_adds(), source.rows()) {
                (true, 1) => format!("1 row was added to {name}"),
                (true, rows) => format!("{} were added to {name}", count(rows, "row")),
                _ => format!("{name} changed"),
            });
        self.sources.insert(name.to_owned(), source);
        Ok(())
    }

    fn costs_more_than_starting_over(&self, reads: &Reads) -> bool {
        let tables = reads.tables.iter().unique_by(|table| &table.name);
        let all: u64 = tables.map(|table| row_count(&table.snapshot.files)).sum();
        let cost = |it: &SourceChange| {
            it.rows() as f64
                * if it.only_adds() {
                    COST_OF_ADDING
                } else {
                    COST_OF_CHANGING
                }
        };
        let changed: u64 = self.sources.values().map(SourceChange::rows).sum();
        all.max(changed) > CHEAP_ROWS && self.sources.values().map(cost).sum::<f64>() > all as f64
    }
}
