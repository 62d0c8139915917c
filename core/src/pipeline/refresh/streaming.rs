//! A streaming table: each flow takes what is new in its sources, and all of it is committed together.

use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Concern, Kind, Platform, Result, bail, count};
use lakeloom_sql::relation::Delivery;

use super::dataset::Job;
use crate::digest::digest;
use crate::pipeline::decide;
use crate::pipeline::graph::{self, Checkpoint, Flow, Prepared, PreparedFlow};
use crate::report::{DatasetReport, Refresh, Report};
use crate::storage::progress::{FlowProgress, Offset, Progress};
use crate::storage::table::{Transaction, scan};

const LOST_LOG: &str = "it has data files, and its log is gone";

impl Job<'_> {
    pub(super) async fn streaming_table(
        &mut self,
        prepared: &Prepared,
        checkpoint: &Checkpoint,
        stored: &Progress,
    ) -> Result<Progress> {
        self.check_log_is_not_lost().await?;
        self.widen_columns(checkpoint).await?;
        self.start(decide::for_stream(
            prepared,
            checkpoint,
            !stored.flows.is_empty(),
        ));
        if self.report.refresh == Refresh::Full && self.transaction.base.is_some() {
            self.transaction.commit.operation = "FULL REFRESH".into();
            self.warn_of_lost_files(prepared, stored);
        }
        let mut progress = checkpoint.progress.clone();
        let mut cdc_flows = Vec::new();
        for flow in &self.dataset.flows {
            if let Some(done) = progress.flows.get_mut(&flow.name) {
                done.text = Some(flow.text());
                self.note_renaming(flow, stored);
            }
        }
        for flow in &prepared.flows {
            let before = checkpoint.progress.flows.get(&flow.flow.name);
            match before {
                Some(before) => check_shape(flow, before)?,
                None => self.check_against_removed_flows(flow, checkpoint)?,
            }
            let after = progress.flows.entry(flow.flow.name.clone()).or_default();
            after.offsets.clone_from(&flow.reads.offsets);
            after.complete_definition = decide::complete_definition(flow);
            after.sequence = flow.flow.sequence();
            after.text = Some(flow.flow.text());
            let definition = definition_of(flow);
            if after.definition.is_some() && definition.is_some() && after.definition != definition
            {
                self.note_edit(flow);
            }
            after.definition = definition;
            if !decide::has_work(flow, checkpoint) {
                continue;
            }
            after.operators = self.run_stateful(flow, &after.operators).await?;
            if flow.rows.delivery == Delivery::Complete {
                self.report.rows_deleted += self.transaction.remove_all();
            }
            if flow.events.is_some() {
                cdc_flows.push(flow)
            } else {
                self.append(flow, &flow.rows.plan).await?
            }
        }
        self.apply_changes(prepared, &cdc_flows, checkpoint, &mut progress)
            .await?;
        // Whether a snapshot has changed is known only once it is compared.
        if progress == checkpoint.progress
            && self.report.rows_written + self.report.rows_deleted == 0
        {
            (self.report.refresh, self.report.reason) = (Refresh::None, decide::NOTHING_NEW.into());
        }
        Ok(progress)
    }

    /// Starting over would lose the rows that the sources no longer have. A first refresh that was cut off leaves files
    /// too, but its log is not lost, and it has no report.
    async fn check_log_is_not_lost(&self) -> Result<()> {
        let request = &self.update.request;
        if self.transaction.base.is_some()
            || self.is_reset
            || self.transaction.root.list().await?.is_empty()
        {
            return Ok(());
        }
        let reports = Report::load(&request.lakehouse, &request.settings.name, 1).await?;
        let mut datasets = reports.iter().flat_map(|report| &report.datasets);
        let is_lost = |earlier: &DatasetReport| {
            earlier.version.is_some() || earlier.reason.contains(LOST_LOG)
        };
        if datasets.any(|earlier| earlier.name == self.report.name && is_lost(earlier)) {
            bail!(Progress, "`{}` is damaged: {LOST_LOG}", self.dataset.name);
        }
        Ok(())
    }

    /// Delta has one type for a column in all files, so a wider type takes a commit that rewrites them.
    async fn widen_columns(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let wanted = self.transaction.metadata.clone();
        let is_retyped = checkpoint
            .metadata
            .iter()
            .flat_map(|checkpoint| checkpoint.columns.iter().zip(&wanted.columns))
            .any(|(old, new)| old.ty != new.ty);
        let Some(base) = self.transaction.base.clone().filter(|_| is_retyped) else {
            return Ok(());
        };
        let (request, mut rewrite) = (
            &self.update.request,
            Transaction::new(&base.root, Some(base.clone()), wanted, "CHANGE COLUMN"),
        );
        rewrite.commit.keeps_rows = true;
        rewrite.remove_all();
        rewrite
            .add_all(
                request
                    .ordered_engine
                    .run(&scan::read(&base.root, &rewrite.metadata, &base.files)?.plan)
                    .await?,
            )
            .await?;
        self.transaction = Transaction::on(
            &request.tables.commit(&mut rewrite).await?,
            &self.transaction.commit.operation,
        );
        Ok(())
    }

    fn note_renaming(&self, flow: &Flow, stored: &Progress) {
        if stored.flows.contains_key(&flow.name) {
            return;
        }
        let message = format!(
            "the flow `{}` has only a new name, so it goes on where it stopped",
            flow.name
        );
        let note = Concern::DiffersOn(&[Platform::Databricks])
            .note(message)
            .at(&flow.place);
        self.update
            .request
            .report(note.help("Databricks would start it over, and add its rows again"));
    }

    fn note_edit(&self, flow: &PreparedFlow) {
        let name = &self.dataset.name;
        let note = Kind::Progress.note(format!(
            "`{}` was edited, and keeps the rows that it made before",
            name.table
        ));
        let note = note.at(&flow.flow.place).remedy(
            "to make all of them anew, read its sources again",
            Fix::full_refresh(name),
        );
        self.update.request.report(note);
    }

    /// A flow with a new name and a new text is a new flow, as on Databricks.
    fn check_against_removed_flows(
        &self,
        new: &PreparedFlow,
        checkpoint: &Checkpoint,
    ) -> Result<()> {
        let removed = checkpoint
            .progress
            .flows
            .iter()
            .filter(|(name, _)| self.dataset.flows.iter().all(|flow| flow.name != **name));
        for (old_name, old) in removed {
            let Some(source) = old
                .offsets
                .keys()
                .find(|source| new.reads.offsets.contains_key(*source))
            else {
                continue;
            };
            check_sequence(new, old)?;
            if new.events.is_none() {
                let message = format!(
                    "the new flow `{}` reads {source} from the start, so the rows that `{old_name}` took are added again",
                    new.flow.name
                );
                let warning = Kind::Progress.warning(message).at(&new.flow.place);
                self.update
                    .request
                    .report(graph::needs_full_refresh(warning, self.dataset));
            }
        }
        Ok(())
    }

    fn warn_of_lost_files(&self, prepared: &Prepared, stored: &Progress) {
        let files_of = |offset: &Offset| {
            if let Offset::Files(ingested) = offset {
                ingested.files.keys().cloned().collect_vec()
            } else {
                Vec::new()
            }
        };
        for (path, offset) in stored.flows.values().flat_map(|flow| &flow.offsets) {
            let present: std::collections::HashSet<_> = prepared
                .flows
                .iter()
                .filter_map(|flow| flow.reads.offsets.get(path))
                .flat_map(files_of)
                .collect();
            let lost = files_of(offset)
                .into_iter()
                .filter(|file| !present.contains(file))
                .collect_vec();
            if !lost.is_empty() {
                let (files, more) = (
                    count(lost.len() as u64, "file"),
                    if lost.len() > 10 { ", ..." } else { "" },
                );
                let message = format!(
                    "{} loses the rows of {files} that cannot be read again from {path}: {}{more}",
                    self.dataset.name,
                    lost.iter().take(10).join(", ")
                );
                let version = self.report.version.unwrap_or_default();
                self.update
                    .request
                    .report(Kind::Progress.warning(message).help(format!(
                        "they can still be queried with VERSION AS OF {version}"
                    )));
            }
        }
    }
}

/// None for a flow that makes all its rows anew by itself.
fn definition_of(flow: &PreparedFlow) -> Option<String> {
    let is_snapshot = flow.flow.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot);
    let parts = flow
        .reads
        .definition
        .iter()
        .chain(&flow.effects.fingerprints)
        .cloned()
        .chain([flow.flow.text()]);
    (flow.rows.delivery != Delivery::Complete && !is_snapshot).then(|| digest(parts))
}

fn check_sequence(flow: &PreparedFlow, before: &FlowProgress) -> Result<()> {
    let name = &flow.flow.name;
    if let Some((old, new)) = before
        .sequence
        .as_ref()
        .zip(flow.flow.sequence())
        .filter(|(old, new)| *old != new)
    {
        bail!(Progress at flow.flow.place, "the flow `{name}` has ordered its events by `{old}`, and now does by `{new}`");
    }
    Ok(())
}

/// What a flow has stored fits only the sources and the stateful steps that it had then.
fn check_shape(flow: &PreparedFlow, before: &FlowProgress) -> Result<()> {
    let name = &flow.flow.name;
    if !before.offsets.keys().eq(flow.reads.offsets.keys()) {
        let (old, new) = (
            before.offsets.keys().join(", "),
            flow.reads.offsets.keys().join(", "),
        );
        bail!(Progress at flow.flow.place, "the flow `{name}` has been reading {old}, and now reads {new}");
    }
    check_sequence(flow, before)?;
    if !before
        .operators
        .iter()
        .map(|state| &state.signature)
        .eq(flow
            .effects
            .stateful
            .iter()
            .map(|operator| &operator.signature))
    {
        bail!(
            Progress at flow.flow.place,
            "the aggregation or DISTINCT of the flow `{name}` has changed, so what it has kept does not fit"
        );
    }
    Ok(())
}
