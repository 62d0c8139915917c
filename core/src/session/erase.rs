//! What DELETE and VACUUM take from Lakeloom's own files, so that a deleted row is in none of them.

use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::TableName;

use super::Execution;
use crate::pipeline::refresh;
use crate::report::Report;
use crate::storage::progress::Progress;
use crate::storage::table::{Snapshot, Transaction, changes, row_count};

impl Execution<'_> {
    /// Commits a DELETE from a streaming table, together with the loss of all that its flows keep
    /// of the deleted rows.
    pub(super) async fn commit_erasure(
        &self,
        table: &Snapshot,
        mut transaction: Transaction,
    ) -> Result<()> {
        let tables = &self.request.tables;
        let mut progress = tables.progress(Some(table)).await?;
        if progress.cdc.is_none() && progress.state_files().next().is_none() {
            tables.commit(transaction).await?;
            return Ok(());
        }
        let settled = transaction.settle().await;
        let files = transaction.unless_failed(settled).await?;
        let after = Snapshot {
            files: files.into(),
            ..table.clone()
        };
        let erased = self.erase_deleted_rows(table, &after, &mut progress).await;
        transaction.unless_failed(erased).await?;
        tables.commit_with_progress(transaction, &progress).await?;
        Ok(())
    }

    /// Takes the events and groups of the rows that are gone `after` a DELETE out of `progress`.
    async fn erase_deleted_rows(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        progress: &mut Progress,
    ) -> Result<()> {
        let engine = &self.request.ordered_engine;
        if let Some(state) = &mut progress.cdc {
            if state.layout.is_none() {
                return Err(Kind::Invalid
                    .error("this CDC target takes a DELETE only after one more update")
                    .remedy("update it", Fix::Run));
            }
            refresh::check_whole_keys(engine, before, after, state).await?;
            refresh::erase_events(engine, after, state).await?;
        }
        for flow in progress.flows.values_mut() {
            for state in &mut flow.operators {
                refresh::erase_groups(engine, before, after, state).await?;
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
                "`{name}` also keeps rows of its source, for its aggregate or DISTINCT"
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
            let mut report: Report = file.read_json().await?;
            if report.forget_rows() {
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
