//! Refreshes a streaming table: each flow takes what is new in its sources, and all of it is
//! committed together.

use std::collections::HashSet;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::relation::Delivery;

use super::job::Job;
use crate::pipeline::decide::{self, Goal};
use crate::pipeline::graph::{Checkpoint, Prepared, PreparedFlow};
use crate::pipeline::state;
use crate::report::{DatasetReport, Refresh, Report};
use crate::storage::progress::{FlowProgress, Offset, Progress};

/// The end of the error for a table without a log, by which the next update knows that error.
const LOST_LOG: &str = "it has data files, and its log is gone";
/// How many lost files a warning names.
const FILES_SHOWN: usize = 10;

impl Job<'_> {
    /// Runs each flow that has work, and gives the table's new progress. The `checkpoint` is what
    /// the flows go on from, which in a full refresh is not what is `stored`.
    pub(super) async fn refresh_stream(
        &mut self,
        prepared: &Prepared,
        checkpoint: &Checkpoint,
        stored: &Progress,
    ) -> Result<Progress> {
        self.check_log_is_not_lost().await?;
        self.widen_columns(checkpoint).await?;
        let has_run_before = !stored.flows.is_empty();
        self.start(decide::for_stream(
            self.request,
            prepared,
            checkpoint,
            has_run_before,
        ));
        if self.report.refresh == Refresh::Full && self.transaction.base().is_some() {
            self.transaction.set_operation("FULL REFRESH");
            self.warn_of_lost_files(prepared, stored);
        }

        let mut progress = checkpoint.progress.clone();
        for flow in &self.dataset.flows {
            if let Some(done) = progress.flows.get_mut(&flow.name) {
                done.text = Some(flow.text());
                self.note_if_renamed(flow, stored);
            }
        }
        let mut cdc_flows = Vec::new();
        for flow in &prepared.flows {
            self.check_fits_checkpoint(flow, checkpoint)?;
            let done = progress.flows.entry(flow.flow.name.clone()).or_default();
            done.offsets.clone_from(&flow.reads.offsets);
            self.record_definition(flow, done);
            if decide::has_work(self.request, flow, checkpoint) {
                self.run_flow(flow, done).await?;
                if flow.events.is_some() {
                    cdc_flows.push(flow);
                }
            }
        }
        self.apply_cdc(prepared, &cdc_flows, checkpoint, &mut progress)
            .await?;

        // Whether a snapshot has changed is known only once it is compared.
        let changed_rows = self.report.rows_written + self.report.rows_deleted;
        if progress == checkpoint.progress && changed_rows == 0 {
            self.report.refresh = Refresh::None;
            self.report.reason = decide::NOTHING_NEW.into();
        }
        Ok(progress)
    }

    /// Runs a flow's stateful operators, and appends its rows. The rows of a CDC flow are events,
    /// which wait to be applied together with those of the others.
    async fn run_flow(&mut self, flow: &PreparedFlow, done: &mut FlowProgress) -> Result<()> {
        let root = self.transaction.root().clone();
        let mut batch = state::Batch::new(self.request, &root);
        let states = batch
            .run(&flow.effects.stateful, &done.operators, &flow.unchecked)
            .await;
        self.spare_paths.append(&mut batch.spare_paths);
        self.report.rows_late += batch.rows_late;
        done.operators = states.at(&flow.flow.place)?;
        if flow.rows.delivery == Delivery::Complete {
            self.report.rows_deleted += self.transaction.remove_all();
        }
        if let Some(replacement) = &flow.replacement {
            self.replace(flow, replacement).await?;
        } else if flow.events.is_none() {
            self.append(flow, &flow.rows.plan).await?;
        }
        Ok(())
    }

    /// Fails if the table has lost its log, because starting over would lose the rows that the
    /// sources no longer have. A first refresh that was cut off leaves files too, but its log is
    /// not lost, and it has no report.
    async fn check_log_is_not_lost(&self) -> Result<()> {
        if self.transaction.base().is_some()
            || matches!(self.goal, Goal::Full)
            || self.transaction.root().list().await?.is_empty()
        {
            return Ok(());
        }
        let latest = Report::load(&self.request.lakehouse, &self.request.settings.name, 1).await?;
        let mut datasets = latest.iter().flat_map(|report| &report.datasets);
        let had_log = |earlier: &DatasetReport| {
            earlier.version.is_some() || earlier.reason.contains(LOST_LOG)
        };
        if datasets.any(|earlier| earlier.name == self.report.name && had_log(earlier)) {
            bail!(Progress, "`{}` is damaged: {LOST_LOG}", self.dataset.name);
        }
        Ok(())
    }

    /// Rewrites all files, in a commit of its own, if a column has got a wider type. Delta has one
    /// type for a column in all files.
    async fn widen_columns(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let (Some(base), Some(before)) = (self.transaction.base(), &checkpoint.metadata) else {
            return Ok(());
        };
        let wanted = self.transaction.metadata().clone();
        let mut columns = before.columns.iter().zip(&wanted.columns);
        if columns.all(|(old, new)| old.ty == new.ty) {
            return Ok(());
        }
        let tables = self.tables;
        let mut widening = tables.begin(&base.root, Some(base.clone()), wanted, "CHANGE COLUMN");
        let rewritten = widening.rewrite(&base.files).await;
        widening.unless_failed(rewritten).await?;
        let table = tables.commit(widening).await?;
        self.transaction = tables.begin_on(&table, self.transaction.operation());
        Ok(())
    }

    /// Warns of the files that the table has ingested, and that a full refresh no longer finds.
    fn warn_of_lost_files(&self, prepared: &Prepared, stored: &Progress) {
        for (path, offset) in stored.flows.values().flat_map(|flow| &flow.offsets) {
            // A limit leaves files for later batches, so which are gone cannot be told yet.
            let flows = prepared.flows.iter();
            if flows.clone().any(|flow| flow.reads.has_more) {
                return;
            }
            let offsets_now = flows.filter_map(|flow| flow.reads.offsets.get(path));
            let present: HashSet<_> = offsets_now.flat_map(ingested_files).collect();
            let mut lost = ingested_files(offset);
            lost.retain(|file| !present.contains(file));
            if lost.is_empty() {
                continue;
            }
            let files = count(lost.len() as u64, "file");
            let shown = lost.iter().take(FILES_SHOWN).join(", ");
            let more = if lost.len() > FILES_SHOWN {
                ", ..."
            } else {
                ""
            };
            let message = format!(
                "{} loses the rows of {files} that cannot be read again from {path}: {shown}{more}",
                self.dataset.name
            );
            let version = self.report.version.unwrap_or_default();
            let help = format!("they can still be queried with VERSION AS OF {version}");
            self.request
                .report(Kind::Progress.warning(message).help(help));
        }
    }
}

fn ingested_files(offset: &Offset) -> Vec<&String> {
    match offset {
        Offset::Files(ingested) => ingested.files.all().into_keys().collect(),
        _ => Vec::new(),
    }
}
