//! Keeps Lakeloom's own files in step with a statement: a CDC target's events follow its rows, and
//! after DELETE and VACUUM a deleted row is in none of them.

use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::TableName;

use super::Execution;
use crate::pipeline::{refresh, state};
use crate::report::Report;
use crate::storage::progress::Progress;
use crate::storage::table::{Snapshot, Transaction, changes, row_count};

impl Execution<'_> {
    /// Commits a change of a streaming table's rows, together with what that means for the state
    /// of its flows.
    pub(super) async fn commit_with_state(
        &self,
        table: &Snapshot,
        mut transaction: Transaction,
    ) -> Result<()> {
        let tables = &self.request.tables;
        let mut progress = tables.progress(Some(table)).await?;
        let erases_groups =
            transaction.operation() == "DELETE" && progress.state_files().next().is_some();
        // A flow with REPLACE WHERE must put its rows back, though its sources are the same.
        let bases = progress
            .flows
            .values_mut()
            .filter_map(|flow| flow.basis.take());
        if bases.count() > 0 {
            tables.commit_with_progress(transaction, &progress).await?;
            return Ok(());
        }
        if progress.cdc.is_none() && !erases_groups {
            tables.commit(transaction).await?;
            return Ok(());
        }
        let followed = self
            .follow_change(table, &mut transaction, &mut progress)
            .await;
        transaction.unless_failed(followed).await?;
        tables.commit_with_progress(transaction, &progress).await?;
        Ok(())
    }

    /// Makes the events and the groups in `progress` agree with the rows that a transaction leaves.
    async fn follow_change(
        &self,
        before: &Snapshot,
        transaction: &mut Transaction,
        progress: &mut Progress,
    ) -> Result<()> {
        if transaction.metadata().schema() != before.metadata.schema() {
            bail!(Invalid, "only its flows add columns to a CDC target");
        }
        let after = &Snapshot {
            files: transaction.settle().await?.into(),
            ..before.clone()
        };
        let is_delete = transaction.operation() == "DELETE";
        let engine = &self.request.ordered_engine;
        if let Some(state) = &mut progress.cdc {
            if state.layout.is_none() {
                return Err(Kind::Invalid
                    .error("this CDC target takes a change only after one more update")
                    .remedy("update it", Fix::Run));
            }
            if is_delete && refresh::has_lost_whole_keys(engine, before, after, state).await? {
                refresh::erase_events(engine, after, state).await?;
            } else {
                refresh::restate_events(engine, before, after, state).await?;
            }
        }
        if is_delete {
            for state in progress
                .flows
                .values_mut()
                .flat_map(|flow| &mut flow.operators)
            {
                state::erase_groups(engine, before, after, state).await?;
            }
        }
        Ok(())
    }

    /// Erases the events of deleted rows for VACUUM, and warns of any state that must stay.
    /// Gives the table as it is afterwards.
    pub(super) async fn erase_from_state(
        &self,
        name: &TableName,
        table: Snapshot,
    ) -> Result<Snapshot> {
        let request = &self.request;
        let mut progress = request.tables.progress(Some(&table)).await?;
        if keeps_source_rows(&progress) && self.has_had_a_delete(&table).await? {
            let warning = Kind::Progress.warning(format!(
                "`{name}` also keeps rows of its source, for its aggregate, DISTINCT or join"
            ));
            let advice = "to erase them, build it again from the source";
            request.report(warning.remedy(advice, Fix::full_refresh(name)));
        }
        let Some(state) = &mut progress.cdc else {
            return Ok(table);
        };
        if state.layout.is_none() {
            let warning = Kind::Progress.warning(format!(
                "`{name}` keeps the events of deleted rows until it has been updated once more"
            ));
            request.report(warning.remedy("update it, and VACUUM again", Fix::Run));
        }
        let has_erased = refresh::erase_events(&request.ordered_engine, &table, state).await?;
        if !has_erased {
            return Ok(table);
        }
        let transaction = request.tables.begin_on(&table, "VACUUM");
        request
            .tables
            .commit_with_progress(transaction, &progress)
            .await
    }

    async fn has_had_a_delete(&self, table: &Snapshot) -> Result<bool> {
        let history = changes::history(self.request.tables.store(), table, usize::MAX).await?;
        Ok(history
            .iter()
            .any(|(_, commit)| commit.operation == "DELETE"))
    }

    /// Erases the sampled rows from the reports that were written up to a time. A row passes
    /// through many datasets, and may be sampled at any, so this takes those of all pipelines.
    pub(super) async fn erase_from_reports(&self, until: DateTime<Utc>) -> Result<()> {
        let folder = Report::all_folders(&self.request.lakehouse)?;
        for listed in folder.list().await? {
            if listed.last_modified > until {
                continue;
            }
            let file = folder.at(listed.location);
            if let Some(mut report) = file.read_json_unless_lost::<Report>().await?
                && report.forget_rows()
            {
                file.replace_json(&report).await?;
            }
        }
        Ok(())
    }
}

/// Whether an operator keeps rows that a DELETE cannot trace back from the table's own.
fn keeps_source_rows(progress: &Progress) -> bool {
    let mut operators = progress.flows.values().flat_map(|flow| &flow.operators);
    operators.any(|operator| operator.layout.is_none() && row_count(&operator.files) > 0)
}
