//! One transaction on one dataset: what views and streaming tables have in common.

use std::sync::atomic::Ordering;

use datafusion::logical_expr::LogicalPlan;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use serde_json::json;

use crate::engine::Engine;
use crate::pipeline::decide::{self, Decision, Goal};
use crate::pipeline::graph::{self, Checkpoint, Dataset, Prepared, PreparedFlow};
use crate::report::{
    DatasetReport, Event, ExpectationReport, FlowReport, InputReport, Refresh, add_expectations,
};
use crate::request::Request;
use crate::storage::progress::{Intake, Intakes, Misfit, Progress};
use crate::storage::table::{Transaction, conflict, discard};
use crate::storage::tables::Tables;

/// One dataset's refresh while it runs. Nobody sees any of it before the commit.
pub(super) struct Job<'a> {
    pub request: &'a Request,
    pub engine: &'a Engine,
    /// The engine that keeps rows in the order in which they are stored.
    pub ordered_engine: &'a Engine,
    pub tables: &'a Tables,
    pub dataset: &'a Dataset,
    pub goal: &'a Goal,
    pub transaction: Transaction,
    pub report: &'a mut DatasetReport,
    /// The paths of files that are needed only until the commit.
    pub spare_paths: Vec<String>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        request: &'a Request,
        dataset: &'a Dataset,
        goal: &'a Goal,
        transaction: Transaction,
        report: &'a mut DatasetReport,
    ) -> Self {
        Self {
            request,
            engine: &request.engine,
            ordered_engine: &request.ordered_engine,
            tables: &request.tables,
            dataset,
            goal,
            transaction,
            report,
            spare_paths: Vec::new(),
        }
    }

    /// Writes the dataset's rows, and commits them together with its new progress.
    pub(super) async fn run(mut self, prepared: &Prepared, checkpoint: &Checkpoint) -> Result<()> {
        let base = self.transaction.base().cloned();
        let stored = match self.tables.progress(base.as_ref()).await {
            // A full refresh must work even if the stored progress is lost.
            Err(_) if matches!(self.goal, Goal::Full) => Progress::default(),
            stored => stored?,
        };
        let result = if self.dataset.is_streamed() {
            self.refresh_stream(prepared, checkpoint, &stored).await
        } else {
            self.refresh_view(prepared, &stored).await
        };
        discard(self.transaction.root(), self.spare_paths.clone()).await;
        let result = self.transaction.unless_failed(result).await;
        if result.is_err()
            && let Some(base) = &base
            && self.tables.is_overtaken(base).await
        {
            return Err(conflict());
        }
        let mut progress = result?;
        progress.misfits = self.misfits(prepared, &stored);
        let intakes = self.intakes(prepared, checkpoint);
        self.transaction.set_intakes(json!(intakes));
        self.commit(&progress, &stored).await
    }

    /// What each flow has read.
    fn intakes(&self, prepared: &Prepared, checkpoint: &Checkpoint) -> Intakes {
        let mut intakes = Intakes::new();
        for PreparedFlow { flow, reads, .. } in &prepared.flows {
            let before = checkpoint.progress.flows.get(&flow.name);
            let intake = Intake {
                clock: self.request.now.timestamp_micros(),
                whole: reads.inputs.clone(),
                ..Intake::between(before, &reads.offsets)
            };
            intakes.insert(flow.name.clone(), intake);
        }
        intakes
    }

    /// Announces what was decided. A full refresh starts from an empty table.
    pub(super) fn start(&mut self, Decision { refresh, reason }: Decision) {
        self.report.refresh = refresh;
        self.report.reason = reason.clone();
        self.request.announce(Event::DatasetStarted {
            name: self.report.name.clone(),
            refresh,
            reason,
        });
        if refresh != Refresh::None {
            self.request.expect_commit();
        }
        if refresh == Refresh::Full {
            self.report.rows_deleted = self.transaction.remove_all();
            self.transaction.count_on_from(None);
        }
    }

    /// Adds `rows` to the table as those of a flow, and reports the flow.
    pub(super) async fn append(&mut self, flow: &PreparedFlow, rows: &LogicalPlan) -> Result<()> {
        let before = self.report.rows_written;
        let mut batches = flow.engine.run(rows).await?;
        while let Some(batch) = batches.try_next().await? {
            self.transaction.insert(&batch).await?;
            self.report.rows_written += batch.num_rows() as u64;
            self.request.announce(Event::RowsWritten {
                name: self.report.name.clone(),
                rows: self.report.rows_written,
            });
        }
        self.report_flow(flow, self.report.rows_written - before)
    }

    /// Reports what a flow read and what its rules found, and only then fails if one of them says
    /// so. `rows` is the number that passed.
    pub(super) fn report_flow(&mut self, prepared: &PreparedFlow, rows: u64) -> Result<()> {
        let reads = &prepared.reads;
        let counts = reads.checks.iter().map(|check| check.tally.counts());
        // A view that is read twice is checked twice.
        let counts = counts.unique_by(|counts| Some(counts.rules.first()?.dataset.clone()));
        let mut expectations = Vec::new();
        let mut dropped = 0;
        for counts in counts {
            dropped += counts.dropped;
            for rule in counts.rules {
                add_expectations(&mut self.report.expectations, [rule.clone()]);
                expectations.push(ExpectationReport {
                    samples: Vec::new(),
                    ..rule
                });
            }
        }
        self.report.rows_dropped += dropped;
        for (node, rows) in &reads.rows {
            self.report.inputs.push(InputReport {
                node: node.clone(),
                rows: rows.load(Ordering::Relaxed),
            });
        }
        let inputs = reads.direct.iter().map(|input| input.name.clone());
        self.report.flows.push(FlowReport {
            name: prepared.flow.name.clone(),
            rows,
            dropped,
            is_cdc: prepared.events.is_some(),
            is_complete: decide::complete_definition(prepared).is_some(),
            inputs: inputs.unique().collect(),
            expectations,
        });
        for check in &reads.checks {
            check.tally.verdict()?;
        }
        Ok(())
    }

    /// The values of files that the rows lack after this refresh. Reading has warned of the new
    /// ones, and this warns of the others.
    fn misfits(&self, prepared: &Prepared, stored: &Progress) -> Vec<Misfit> {
        let earlier: &[Misfit] = match self.report.refresh {
            Refresh::Full => &[],
            Refresh::Incremental | Refresh::None => &stored.misfits,
        };
        graph::warn_of_misfits(self.dataset, earlier, self.request);
        let readers = prepared.flows.iter().flat_map(|flow| &flow.reads.files);
        let new = readers.flat_map(|(_, layout)| layout.misfits.lock().clone());
        let all = earlier.iter().cloned().chain(new);
        all.unique_by(|misfit| misfit.column.clone()).collect()
    }

    /// Makes the table's next version, unless that would be the same as the last.
    async fn commit(self, progress: &Progress, stored: &Progress) -> Result<()> {
        let report = self.report;
        let mut transaction = self.transaction;
        transaction.count("numOutputRows", report.rows_written);
        transaction.count("numDeletedRows", report.rows_deleted);
        let is_unchanged = report.rows_written + report.rows_deleted == 0
            && progress == stored
            && !transaction.changes_metadata();
        let table = match transaction.base() {
            Some(base) if is_unchanged => base.clone(),
            _ => {
                self.tables
                    .commit_with_progress(transaction, progress)
                    .await?
            }
        };
        report.version = Some(table.version);
        Ok(())
    }
}
