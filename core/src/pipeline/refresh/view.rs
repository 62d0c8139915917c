//! Refreshes a materialized view. Either way, its commit tells the net change to the views below.

use std::sync::atomic::Ordering;

use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Error, Result};

use super::dataset::Job;
use crate::bind::TableRead;
use crate::pipeline::decide::{self, Goal, ViewPlan};
use crate::pipeline::graph::{Prepared, PreparedFlow};
use crate::pipeline::incremental::{Change, Derivation, SourceChange, Step};
use crate::report::Refresh;
use crate::storage::progress::{Basis, InputState, Offset, Progress, Steps};
use crate::storage::table::changes::ChangeType;
use crate::storage::table::multiset::{Multiset, Sign};
use crate::storage::table::rewrite::Rewriter;
use crate::storage::table::{Snapshot, changes, row_count, scan};

/// A view that is left alone still moves on after so many commits of a source, or it would read them again and again.
const MAX_COMMITS_BEHIND: u64 = 8;

impl Job<'_> {
    pub(super) async fn view(
        &mut self,
        prepared: &Prepared,
        stored: &Progress,
        goal: &Goal,
    ) -> Result<Progress> {
        let (request, flow, root) = (
            &self.update.request,
            &prepared.flows[0],
            self.transaction.root.clone(),
        );
        let again = self.rewritten_source(flow, stored).await.map(Goal::Again);
        let goal = again
            .as_ref()
            .filter(|_| matches!(goal, Goal::UpToDate))
            .unwrap_or(goal);
        let tables = flow
            .reads
            .tables
            .iter()
            .map(|table| (table.name.clone(), Offset::of(&table.snapshot)))
            .collect();
        let ViewPlan {
            decision,
            basis,
            steps,
            sources,
        } = decide::for_view(request, prepared, self.dataset.spec.policy, stored, goal).await?;
        self.start(decision);
        let mut derivation = Derivation::new(request, &root);
        let work = async {
            match (
                self.report.refresh,
                steps.as_ref().zip(stored.steps.as_ref()),
            ) {
                (Refresh::None, _) => Ok(()),
                (Refresh::Incremental, Some((steps, before))) => {
                    for (name, rows) in &flow.reads.rows {
                        rows.store(
                            sources.get(name).map_or(0, SourceChange::rows),
                            Ordering::Relaxed,
                        );
                    }
                    self.apply(
                        flow,
                        derivation.change(steps, &sources, &before.kept).await?,
                    )
                    .await
                }
                _ => {
                    match &steps {
                        Some(steps) if steps.keeps_rows() => {
                            self.append(flow, &derivation.rows(steps).await?).await?
                        }
                        Some(steps) if let Some(source) = self.original(flow, steps) => {
                            self.copy(flow, source).await?
                        }
                        _ => self.append(flow, &flow.rows.plan).await?,
                    }
                    self.publish_difference().await
                }
            }
        };
        if let Err(error) = work.await {
            self.spare_files.extend(derivation.written());
            return Err(error);
        }
        if self.report.refresh == Refresh::None {
            let is_far = stored
                .basis
                .as_ref()
                .is_some_and(|before| is_far_behind(before, &basis));
            return Ok(if is_far {
                Progress {
                    basis: Some(basis),
                    tables,
                    ..stored.clone()
                }
            } else {
                stored.clone()
            });
        }
        let steps = steps.as_ref().map(|steps| Steps {
            signature: steps.signature(),
            kept: derivation.kept(),
        });
        Ok(Progress {
            basis: Some(basis),
            steps,
            tables,
            ..Progress::default()
        })
    }

    /// Says so if a version that the view has read is another one now. The plan deals with any other gap.
    async fn rewritten_source(&self, flow: &PreparedFlow, stored: &Progress) -> Option<Error> {
        let store = self.update.request.tables.store();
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

    /// The table whose files would do for the view as they are.
    fn original<'f>(&self, flow: &'f PreparedFlow, steps: &Step) -> Option<&'f Snapshot> {
        let (name, view) = (steps.passes_on()?, &self.transaction.metadata);
        let source = &flow
            .reads
            .tables
            .iter()
            .find(|table| table.name == name)?
            .snapshot;
        let fits = source.metadata.physical().schema() == view.schema()
            && [&source.root, &self.transaction.root]
                .iter()
                .all(|root| self.update.request.lakehouse.folder.holds(root))
            && [&source.metadata.partitioned_by, &view.partitioned_by]
                .iter()
                .all(|columns| columns.is_empty())
            && view.columns.iter().all(|column| !column.not_null)
            && source
                .files
                .iter()
                .all(|file| file.stats.is_some() && file.deleted.is_none());
        fits.then_some(source)
    }

    async fn copy(&mut self, flow: &PreparedFlow, source: &Snapshot) -> Result<()> {
        for file in source.files.iter() {
            self.transaction.rows.copy(&source.root, file).await?;
        }
        self.report.rows_written = row_count(&source.files);
        self.account(flow, self.report.rows_written)
    }

    async fn apply(&mut self, flow: &PreparedFlow, change: Change) -> Result<()> {
        let request = &self.update.request;
        let net = match change {
            Change {
                added: Some(added),
                removed: None,
            } => return self.append(flow, &added).await,
            change => change.net(&request.engine, flow.rows.plan.schema()).await?,
        };
        self.report.rows_written = net.added.iter().map(|batch| batch.num_rows() as u64).sum();
        self.report.rows_deleted = net
            .removed
            .iter()
            .map(|batch| batch.num_rows() as u64)
            .sum();
        self.account(flow, self.report.rows_written)?;
        let (files, transaction) = (self.transaction.files(), &mut self.transaction);
        let mut rewriter = Rewriter {
            engine: &request.ordered_engine,
            metadata: &transaction.metadata,
            writer: &mut transaction.rows,
        };
        transaction.commit.removed = rewriter.without(&files, &net.removed).await?;
        for batch in &net.removed {
            transaction.record(ChangeType::Delete, batch).await?;
        }
        for batch in &net.added {
            transaction.add(batch).await?;
            // If no file is rewritten, the added files are the change.
            if !net.removed.is_empty() {
                transaction.record(ChangeType::Insert, batch).await?;
            }
        }
        Ok(())
    }

    /// Compares the rows of a full refresh with those that they replace.
    async fn publish_difference(&mut self) -> Result<()> {
        let (engine, transaction) = (&self.update.request.engine, &mut self.transaction);
        let is_comparable = |base: &Snapshot| {
            !base.files.is_empty() && base.metadata.schema() == transaction.metadata.schema()
        };
        let Some(base) = transaction.base.clone().filter(is_comparable) else {
            return Ok(());
        };
        let files = transaction.rows.finish().await?;
        let (old, new) = (
            base.read()?.plan,
            scan::read(&base.root, &transaction.metadata, &files)?.plan,
        );
        let (before, now) = (row_count(&base.files), row_count(&files));
        // A full refresh also mends a view whose files are lost. The commit's own files then tell the change.
        let Ok(Some(difference)) = Multiset::between(engine, &old, &new, before.max(now)).await
        else {
            return Ok(());
        };
        transaction.commit.keeps_rows = difference.is_empty();
        if difference.is_empty() || difference.rows() == before + now {
            return Ok(());
        }
        let mut rows = difference.into_rows(engine.run(&old).await?, engine.run(&new).await?);
        while let Some((sign, batch)) = rows.try_next().await? {
            transaction
                .record(
                    if sign == Sign::Added {
                        ChangeType::Insert
                    } else {
                        ChangeType::Delete
                    },
                    &batch,
                )
                .await?;
        }
        Ok(())
    }
}

fn is_far_behind(before: &Basis, now: &Basis) -> bool {
    before
        .inputs
        .values()
        .zip(now.inputs.values())
        .any(|versions| match versions {
            (InputState::Table { version: from, .. }, InputState::Table { version: to, .. }) => {
                *to > from + MAX_COMMITS_BEHIND
            }
            _ => false,
        })
}
