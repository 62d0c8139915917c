//! Refreshes one dataset, in one commit.

use std::sync::atomic::Ordering;

use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::syntax::ast::ObjectKind;

use super::Update;
use crate::bind::Purpose;
use crate::location::Location;
use crate::pipeline::decide::{self, Decision, Goal};
use crate::pipeline::graph::{self, Checkpoint, Dataset, Prepared, PreparedFlow};
use crate::report::{DatasetReport, Event, ExpectationReport, FlowReport, InputReport, Refresh};
use crate::storage::progress::{Misfit, Progress};
use crate::storage::table::{DataFile, Transaction, conflict, discard};

/// One dataset's refresh while it runs.
pub(super) struct Job<'a> {
    pub update: &'a Update,
    pub dataset: &'a Dataset,
    /// A full refresh was asked for.
    pub is_reset: bool,
    pub transaction: Transaction,
    pub report: &'a mut DatasetReport,
    /// Files that are needed only until the commit.
    pub spare_files: Vec<DataFile>,
}

impl Update {
    pub(super) async fn refresh(
        &self,
        dataset: &Dataset,
        root: &Location,
        full: bool,
    ) -> (DatasetReport, Result<()>) {
        let mut report = DatasetReport {
            started_ms: self.elapsed_ms(),
            ..DatasetReport::new(dataset.name.to_string(), dataset.kind)
        };
        let result = match Box::pin(self.refresh_in_steps(dataset, root, full, &mut report))
            .await
            .at(&dataset.place)
        {
            Err(error) if error.kind == Kind::Progress => {
                Err(graph::needs_full_refresh(error, dataset))
            }
            Err(error) => Err(self.request.tables.explain(error).await),
            Ok(()) => Ok(()),
        };
        if let Err(error) = &result {
            report.fail(error);
        }
        report.redact(&self.request.settings.secrets);
        report.duration_ms = self.elapsed_ms().saturating_sub(report.started_ms);
        self.request
            .announce(Event::DatasetFinished(Box::new(report.clone())));
        (report, result)
    }

    /// Each snapshot of a series gets a commit of its own.
    async fn refresh_in_steps(
        &self,
        dataset: &Dataset,
        root: &Location,
        full: bool,
        report: &mut DatasetReport,
    ) -> Result<()> {
        match self
            .try_refresh(
                dataset,
                root,
                &if full { Goal::Full } else { Goal::UpToDate },
                report,
            )
            .await
        {
            // Vacuumed files, say, or a change that outgrows the memory. If the query is at fault, it fails again.
            Err(error)
                if report.refresh == Refresh::Incremental
                    && dataset.kind != ObjectKind::StreamingTable
                    && !matches!(error.kind, Kind::Violation | Kind::Conflict) =>
            {
                *report = DatasetReport {
                    started_ms: report.started_ms,
                    ..DatasetReport::new(report.name.clone(), dataset.kind)
                };
                self.try_refresh(dataset, root, &Goal::Again(error), report)
                    .await?;
            }
            result => result?,
        }
        for flow in &dataset.later_snapshots {
            let mut step = DatasetReport::new(report.name.clone(), dataset.kind);
            let next = Dataset {
                flows: vec![flow.clone()],
                later_snapshots: Vec::new(),
                ..dataset.clone()
            };
            self.try_refresh(&next, root, &Goal::UpToDate, &mut step)
                .await?;
            report.rows_written += step.rows_written;
            report.rows_deleted += step.rows_deleted;
            report.version = step.version;
        }
        Ok(())
    }

    async fn try_refresh(
        &self,
        dataset: &Dataset,
        root: &Location,
        goal: &Goal,
        report: &mut DatasetReport,
    ) -> Result<()> {
        let (base, full) = (
            self.request.tables.snapshot(root).await?,
            matches!(goal, Goal::Full),
        );
        report.version = base.as_ref().map(|base| base.version);
        let entry = self
            .request
            .lakehouse
            .entry(&dataset.stored_as(&self.request.settings.name));
        if !full
            && entry.is_ok_and(|entry| entry.spark.is_some_and(|spark| spark.progress.is_some()))
        {
            bail!(
                Progress,
                "Spark has written the rows of `{}`, and only Spark knows how far it has read",
                dataset.name.table
            );
        }
        let checkpoint = if full {
            Checkpoint::default()
        } else {
            graph::checkpoint_of(&self.request, dataset).await?
        };
        let mut prepared = graph::prepare(
            &self.request,
            &self.names,
            dataset,
            &checkpoint,
            Purpose::Refresh,
        )
        .await?;
        // ALTER TABLE may have given a lake view further properties.
        for (key, value) in base
            .iter()
            .filter(|_| dataset.body.is_none())
            .flat_map(|base| &base.metadata.properties)
        {
            prepared
                .metadata
                .properties
                .insert(key.clone(), value.clone());
        }
        let is_stream = dataset.kind == ObjectKind::StreamingTable;
        let transaction = Transaction::new(
            root,
            base.clone(),
            prepared.metadata.clone(),
            if is_stream {
                "STREAMING UPDATE"
            } else {
                "REFRESH"
            },
        );
        let mut job = Job {
            update: self,
            dataset,
            is_reset: full,
            transaction,
            report,
            spare_files: Vec::new(),
        };
        // A full refresh must work even if the stored progress is lost.
        let stored = self
            .request
            .tables
            .progress(base.as_ref())
            .await
            .or_else(|error| {
                if full {
                    Ok(Progress::default())
                } else {
                    Err(error)
                }
            })?;
        let progress = if is_stream {
            job.streaming_table(&prepared, &checkpoint, &stored).await
        } else {
            job.view(&prepared, &stored, goal).await
        };
        discard(root, &job.spare_files).await;
        let mut progress = match (job.transaction.unless_failed(progress).await, &base) {
            (Err(_), Some(base)) if self.request.tables.is_overtaken(base).await => {
                return Err(conflict());
            }
            (progress, _) => progress?,
        };
        progress.misfits = job.misfits(&prepared, &stored);
        job.commit(progress, &stored).await
    }
}

impl Job<'_> {
    pub(super) fn start(&mut self, Decision { refresh, reason }: Decision) {
        (self.report.refresh, self.report.reason) = (refresh, reason.clone());
        self.update.request.announce(Event::DatasetStarted {
            name: self.report.name.clone(),
            refresh,
            reason,
        });
        if refresh == Refresh::Full {
            self.report.rows_deleted = self.transaction.remove_all();
            self.transaction.metadata.count_on_from(None);
        }
    }

    pub(super) async fn append(&mut self, flow: &PreparedFlow, rows: &LogicalPlan) -> Result<()> {
        let before = self.report.rows_written;
        let mut batches = flow.engine.run(rows).await?;
        while let Some(batch) = batches.try_next().await? {
            self.transaction.add(&batch).await?;
            self.report.rows_written += batch.num_rows() as u64;
            self.update.request.announce(Event::RowsWritten {
                name: self.report.name.clone(),
                rows: self.report.rows_written,
            });
        }
        self.account(flow, self.report.rows_written - before)
    }

    /// Reports what a flow read and what its rules found, and only then fails if one of them says so.
    pub(crate) fn account(&mut self, prepared: &PreparedFlow, rows: u64) -> Result<()> {
        // A view that is read twice is checked twice.
        let counts = prepared
            .reads
            .checks
            .iter()
            .map(|check| check.tally.counts())
            .unique_by(|counts| counts.rules.first().map(|rule| rule.dataset.clone()));
        let counts = counts.collect_vec();
        let (rules, dropped) = (
            counts.iter().flat_map(|counts| &counts.rules),
            counts.iter().map(|counts| counts.dropped).sum(),
        );
        for rule in rules.clone() {
            match self
                .report
                .expectations
                .iter_mut()
                .find(|known| (&known.name, &known.dataset) == (&rule.name, &rule.dataset))
            {
                Some(known) => {
                    (known.passed, known.failed) =
                        (known.passed + rule.passed, known.failed + rule.failed);
                    known.samples.extend_from_slice(&rule.samples);
                }
                None => self.report.expectations.push(rule.clone()),
            }
        }
        self.report.rows_dropped += dropped;
        let inputs = prepared.reads.rows.iter().map(|(node, rows)| InputReport {
            node: node.clone(),
            rows: rows.load(Ordering::Relaxed),
        });
        self.report.inputs.extend(inputs);
        self.report.flows.push(FlowReport {
            name: prepared.flow.name.clone(),
            rows,
            dropped,
            is_cdc: prepared.events.is_some(),
            is_complete: decide::complete_definition(prepared).is_some(),
            inputs: prepared
                .reads
                .direct
                .iter()
                .map(|input| input.name.clone())
                .unique()
                .collect(),
            expectations: rules
                .map(|rule| ExpectationReport {
                    samples: Vec::new(),
                    ..rule.clone()
                })
                .collect(),
        });
        prepared
            .reads
            .checks
            .iter()
            .try_for_each(|check| check.tally.verdict())
    }

    /// The values that the rows lack after this refresh. Reading has warned of the new ones, and this of the others.
    fn misfits(&self, prepared: &Prepared, stored: &Progress) -> Vec<Misfit> {
        let earlier = if self.report.refresh == Refresh::Full {
            &[][..]
        } else {
            &stored.misfits
        };
        graph::warn_of_misfits(self.dataset, earlier, &self.update.request);
        let readers = prepared.flows.iter().flat_map(|flow| &flow.reads.files);
        let new = readers.flat_map(|(_, layout)| layout.misfits.lock().clone());
        earlier
            .iter()
            .cloned()
            .chain(new)
            .unique_by(|misfit| misfit.column.clone())
            .collect()
    }

    async fn commit(mut self, progress: Progress, stored: &Progress) -> Result<()> {
        let request = &self.update.request;
        let has_rows = self.report.rows_written + self.report.rows_deleted > 0;
        self.transaction
            .count("numOutputRows", self.report.rows_written);
        self.transaction
            .count("numDeletedRows", self.report.rows_deleted);
        let table = match self.transaction.base.clone() {
            Some(base)
                if !has_rows && progress == *stored && !self.transaction.changes_metadata() =>
            {
                base
            }
            _ => {
                request
                    .tables
                    .commit_with_progress(&mut self.transaction, &progress)
                    .await?
            }
        };
        self.report.version = Some(table.version);
        Ok(())
    }
}
