//! Refreshes a materialized view. Whether that is incremental or full, its commit tells the net
//! change to the views below.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use lakeloom_sql::diagnostic::{Error, Result};

use super::batches::rows_in;
use super::job::Job;
use crate::bind::TableRead;
use crate::pipeline::decide::{self, Goal, ViewPlan};
use crate::pipeline::graph::{Prepared, PreparedFlow};
use crate::pipeline::incremental::{Change, Derivation, NetChange, SourceChange, Step};
use crate::report::Refresh;
use crate::storage::progress::{Basis, InputState, Offset, Progress, Steps};
use crate::storage::table::{DataFile, Snapshot, changes, find, row_count};

/// A view that is left alone still moves on after so many commits of a source, or it would read
/// them again and again.
const MAX_COMMITS_BEHIND: u64 = 8;

impl Job<'_> {
    /// Brings a view's rows up to date, and gives its new progress.
    pub(super) async fn refresh_view(
        &mut self,
        prepared: &Prepared,
        stored: &Progress,
    ) -> Result<Progress> {
        let flow = &prepared.flows[0];
        let goal = match (self.goal, self.rewritten_source(flow, stored).await) {
            (Goal::UpToDate, Some(error)) => Goal::FullAfter(error),
            (goal, _) => goal.clone(),
        };
        let policy = self.dataset.spec.policy;
        let plan = decide::for_view(self.request, prepared, policy, stored, &goal).await?;
        self.start(plan.decision.clone());
        if plan.decision.refresh == Refresh::None {
            return Ok(progress_when_left_alone(flow, stored, plan.basis));
        }

        let root = self.transaction.root().clone();
        let vectors = self.transaction.metadata().vectors();
        let engine = match plan.decision.refresh {
            Refresh::Incremental => self.engine.without_stages(),
            _ => self.engine.clone(),
        };
        let mut derivation = Derivation::new(&engine, &root, vectors);
        if let Err(error) = self.carry_out(flow, &plan, stored, &mut derivation).await {
            self.spare_paths.extend(derivation.written_paths());
            return Err(error);
        }
        let steps = plan.steps.as_ref().map(|steps| Steps {
            signature: steps.signature(),
            kept: derivation.kept_files(),
        });
        Ok(Progress {
            basis: Some(plan.basis),
            steps,
            tables: table_offsets(flow),
            ..Progress::default()
        })
    }

    /// The error for a source whose log was written anew, so that a version that the view has read
    /// is another one now. [`decide::for_view`] deals with any other gap.
    async fn rewritten_source(&self, flow: &PreparedFlow, stored: &Progress) -> Option<Error> {
        let store = self.tables.store();
        for TableRead { name, snapshot, .. } in &flow.reads.tables {
            if let Some(offset @ Offset::Table { id, version, .. }) = stored.tables.get(name)
                && *id == snapshot.metadata.id
                && let Ok(later) =
                    changes::commits(store, snapshot, version + 1..=snapshot.version).await
                && let Err(error) = offset.check_history(name, snapshot, &later)
            {
                return Some(error);
            }
        }
        None
    }

    /// Writes the rows in the way that was decided.
    async fn carry_out<'p>(
        &mut self,
        flow: &PreparedFlow,
        plan: &'p ViewPlan,
        stored: &Progress,
        derivation: &mut Derivation<'p>,
    ) -> Result<()> {
        if plan.decision.refresh == Refresh::Incremental
            && let (Some(steps), Some(before)) = (&plan.steps, &stored.steps)
        {
            count_only_changed_rows(flow, &plan.sources);
            let change = derivation
                .change(steps, &plan.sources, &before.kept)
                .await?;
            return self.apply_change(flow, change).await;
        }
        match &plan.steps {
            Some(steps) if steps.keeps_rows() => {
                let rows = derivation.rows(steps).await?;
                self.append(flow, &rows).await?;
            }
            Some(steps) if let Some(source) = self.table_to_copy(flow, steps) => {
                self.copy_files(flow, source).await?;
            }
            _ => self.append(flow, &flow.rows.plan).await?,
        }
        // With only the net change in the feed, the views below stay incremental.
        self.transaction.record_difference(self.engine).await
    }

    /// Applies the change of an incremental refresh. Rows that only arrive are streamed.
    async fn apply_change(&mut self, flow: &PreparedFlow, change: Change) -> Result<()> {
        if let (Some(added), None) = (&change.added, &change.removed) {
            return self.append(flow, added).await;
        }
        let engine = self.engine.without_stages();
        let net = change.net(&engine, flow.rows.plan.schema()).await?;
        self.report.rows_written = rows_in(&net.added);
        self.report.rows_deleted = rows_in(&net.removed);
        self.report_flow(flow, self.report.rows_written)?;
        self.write_net_change(&net).await
    }

    async fn write_net_change(&mut self, net: &NetChange) -> Result<()> {
        let transaction = &mut self.transaction;
        let stored = transaction.rows_with_addresses()?;
        for rows in find::rows_like(self.engine, stored, &net.removed).await? {
            transaction.delete(&rows).await?;
        }
        for batch in &net.added {
            transaction.insert(batch).await?;
        }
        Ok(())
    }

    /// The table whose files would do for the view as they are.
    fn table_to_copy<'f>(&self, flow: &'f PreparedFlow, steps: &Step) -> Option<&'f Snapshot> {
        let name = steps.passes_on()?;
        let read = flow.reads.tables.iter().find(|table| table.name == name)?;
        let source = &read.snapshot;
        let view = self.transaction.metadata();
        let lakehouse = &self.request.lakehouse.folder;
        let is_plain = |file: &DataFile| file.stats.is_some() && file.deleted.is_none();
        let fits = source.metadata.physical().schema() == view.schema()
            && lakehouse.holds(&source.root)
            && lakehouse.holds(self.transaction.root())
            && source.metadata.partitioned_by.is_empty()
            && view.partitioned_by.is_empty()
            && view.clustered_by.is_empty()
            && view.columns.iter().all(|column| !column.not_null)
            && source.files.iter().all(is_plain);
        fits.then_some(source)
    }

    async fn copy_files(&mut self, flow: &PreparedFlow, source: &Snapshot) -> Result<()> {
        for file in source.files.iter() {
            self.transaction.copy(&source.root, file).await?;
        }
        self.report.rows_written = row_count(&source.files);
        self.report_flow(flow, self.report.rows_written)
    }
}

/// Has the report show, for each input, the rows of its change instead of all its rows.
fn count_only_changed_rows(flow: &PreparedFlow, sources: &BTreeMap<String, SourceChange>) {
    for (name, counter) in &flow.reads.rows {
        let rows = sources.get(name).map(SourceChange::rows);
        counter.store(rows.unwrap_or(0), Ordering::Relaxed);
    }
}

/// Each table as the view reads it now, by name.
fn table_offsets(flow: &PreparedFlow) -> BTreeMap<String, Offset> {
    let offset = |table: &TableRead| (table.name.clone(), Offset::of(&table.snapshot));
    flow.reads.tables.iter().map(offset).collect()
}

/// The stored progress, which spares a commit, unless that has fallen far behind the sources.
fn progress_when_left_alone(flow: &PreparedFlow, stored: &Progress, basis: Basis) -> Progress {
    let mut progress = stored.clone();
    if let Some(before) = &stored.basis
        && is_far_behind(before, &basis)
    {
        progress.basis = Some(basis);
        progress.tables = table_offsets(flow);
    }
    progress
}

fn is_far_behind(before: &Basis, now: &Basis) -> bool {
    let mut inputs = before.inputs.values().zip(now.inputs.values());
    inputs.any(|states| match states {
        (InputState::Table { version: from, .. }, InputState::Table { version: to, .. }) => {
            *to > from + MAX_COMMITS_BEHIND
        }
        _ => false,
    })
}
