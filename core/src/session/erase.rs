//! What DELETE and VACUUM take from Lakeloom's own files, so that a deleted row is in none of them.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::TableName;

use super::Command;
use crate::pipeline::refresh;
use crate::report::Report;
use crate::storage::progress::Progress;
use crate::storage::table::{Snapshot, Transaction, changes, row_count};

impl Command<'_> {
    /// Gives the table as it is afterwards.
    pub(super) async fn erase_from_state(
        &self,
        name: &TableName,
        table: Snapshot,
    ) -> Result<Snapshot> {
        let mut progress = self.request.tables.progress(Some(&table)).await?;
        let operators = progress.flows.values().flat_map(|flow| &flow.operators);
        let kept_rows = operators
            .filter(|operator| operator.layout.is_none())
            .map(|operator| row_count(&operator.files))
            .sum::<u64>();
        if kept_rows > 0 && self.has_had_a_delete(&table).await? {
            let warning = Kind::Progress.warning(format!(
                "`{name}` also keeps rows of its source, for its aggregate or DISTINCT"
            ));
            self.request.report(warning.remedy(
                "to erase them, build it again from the source",
                Fix::full_refresh(name),
            ));
        }
        let Some(state) = &mut progress.cdc else {
            return Ok(table);
        };
        if state.layout.is_none() {
            let warning = Kind::Progress.warning(format!(
                "`{name}` keeps the events of deleted rows until it has been updated once more"
            ));
            self.request
                .report(warning.remedy("update it, and VACUUM again", Fix::Run));
        }
        if !refresh::erase_events(&self.request.ordered_engine, &table, state).await? {
            return Ok(table);
        }
        self.request
            .tables
            .commit_with_progress(&mut Transaction::on(&table, "VACUUM"), &progress)
            .await
    }

    /// Commits a DELETE from a streaming table, together with the loss of all that its flows keep of the deleted rows.
    pub(super) async fn commit_erasure(
        &self,
        table: &Snapshot,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let mut progress = self.request.tables.progress(Some(table)).await?;
        if progress.cdc.is_none() && progress.state_files().next().is_none() {
            return self.request.tables.commit(transaction).await.map(drop);
        }
        let files = [transaction.files(), transaction.rows.finish().await?].concat();
        let after = Snapshot {
            files: files.into(),
            ..table.clone()
        };
        let erased = self.erase_deleted_rows(table, &after, &mut progress).await;
        transaction.unless_failed(erased).await?;
        self.request
            .tables
            .commit_with_progress(transaction, &progress)
            .await
            .map(drop)
    }

    async fn erase_deleted_rows(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        progress: &mut Progress,
    ) -> Result<()> {
        let engine = &self.request.ordered_engine;
        if let Some(state) = &mut progress.cdc {
            if state.layout.is_none() {
                let error = Kind::Invalid
                    .error("this CDC target takes a DELETE only after one more update");
                return Err(error.remedy("update it", Fix::Run));
            }
            refresh::check_whole_keys(engine, before, after, state).await?;
            refresh::erase_events(engine, after, state).await?;
        }
        for state in progress
            .flows
            .values_mut()
            .flat_map(|flow| &mut flow.operators)
        {
            refresh::erase_groups(engine, before, after, state).await?;
        }
        Ok(())
    }

    async fn has_had_a_delete(&self, table: &Snapshot) -> Result<bool> {
        let history = changes::history(self.request.tables.store(), table, usize::MAX).await?;
        Ok(history
            .iter()
            .any(|(_, commit)| commit.operation == "DELETE"))
    }

    /// A row passes through many datasets, and may be sampled at any, so this takes the reports of all pipelines.
    pub(super) async fn erase_from_reports(&self, until: DateTime<Utc>) -> Result<()> {
        let folder = Report::all_folders(&self.request.lakehouse)?;
        let old = folder
            .list()
            .await?
            .into_iter()
            .filter(|file| file.last_modified <= until)
            .collect_vec();
        for file in old {
            let file = folder.at(file.location);
            let mut report: Report = file.read_json().await?;
            if report.forget_rows() {
                file.replace_json(&report).await?;
            }
        }
        Ok(())
    }
}
