//! VACUUM, which deletes the files that no recent version of a table needs.

use chrono::{DateTime, TimeDelta, Utc};
use datafusion::arrow::array::RecordBatch;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};

use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Expr, Path};
use serde_json::json;

use super::target::TargetTable;
use super::{Execution, Outcome};
use crate::location::Location;
use crate::storage::progress::Progress;
use crate::storage::reference::TableRef;
use crate::storage::table::{Snapshot, vacuum};

/// The setting that, while it is not `false`, forbids a retention below the table's own.
const RETENTION_CHECK: &str = "spark.databricks.delta.retentionDurationCheck.enabled";

impl Execution<'_> {
    pub(super) async fn vacuum(&self, path: &Path, hours: Option<&Expr>) -> Result<Outcome> {
        let TargetTable {
            name, mut table, ..
        } = self.open_for_vacuum(path).await?;
        let retention = self.retention(&table, hours)?;
        if let TableRef::Named(name) = &name {
            table = self.erase_from_state(name, table).await?;
        }
        let table = self.purge(&name, table, retention).await?;
        let cutoff = self.cutoff(retention);
        if let Some(cutoff) = cutoff {
            self.erase_from_reports(cutoff).await?;
        }
        let files = self.obsolete_files(&table, cutoff).await?;
        for file in &files {
            file.delete().await?;
        }
        let deleted = count(files.len() as u64, "old file");
        let folder = json!([table.root.to_string()]);
        self.changed(
            format!("Deleted {deleted} of {name}"),
            "path STRING",
            folder,
        )
    }

    /// Lists the files that VACUUM would delete.
    pub(super) async fn vacuum_dry_run(
        &self,
        path: &Path,
        hours: Option<&Expr>,
    ) -> Result<RecordBatch> {
        let table = self.open_for_vacuum(path).await?.table;
        let cutoff = self.cutoff(self.retention(&table, hours)?);
        let files = self.obsolete_files(&table, cutoff).await?;
        let paths = files.iter().map(|file| json!([file.to_string()]));
        rows::batch("path STRING", paths)
    }

    async fn open_for_vacuum(&self, path: &Path) -> Result<TargetTable> {
        let target = self.open_for_upkeep(path).await?;
        let store = self.request.tables.store();
        store.check_writable(&target.table).at(&path.span)?;
        Ok(target)
    }

    /// Gets the rows that vectors have deleted out of the table's files. Gives the table as it is
    /// afterwards.
    async fn purge(
        &self,
        name: &TableRef,
        table: Snapshot,
        retention: TimeDelta,
    ) -> Result<Snapshot> {
        let had_vectors = table.files.iter().any(|file| file.deleted.is_some());
        let version = table.version;
        let purged = self.request.tables.purge(table).await?;
        if had_vectors && purged.version != version && !retention.is_zero() {
            let note = Kind::Storage.note(format!(
                "files of `{name}` still held deleted rows, and have been rewritten without them"
            ));
            let hours = count(retention.num_hours() as u64, "hour");
            let help = format!("to erase those rows, VACUUM again in {hours}");
            self.request.report(note.help(help));
        }
        Ok(purged)
    }

    /// How long VACUUM spares a file.
    fn retention(&self, table: &Snapshot, hours: Option<&Expr>) -> Result<TimeDelta> {
        let safe = table.metadata.file_retention()?;
        match hours {
            Some(hours) => self.stated_retention(hours, safe).at(&hours.span),
            None => Ok(safe),
        }
    }

    /// The time from which VACUUM spares everything, or `None` if that is before all time.
    fn cutoff(&self, retention: TimeDelta) -> Option<DateTime<Utc>> {
        // The statement's own time may be fixed, so this asks the host's clock.
        self.request.host.now().checked_sub_signed(retention)
    }

    /// The time that `RETAIN n HOURS` states. Less than the `safe` one takes a setting.
    fn stated_retention(&self, hours: &Expr, safe: TimeDelta) -> Result<TimeDelta> {
        let hours = self.resolve_without_inputs(|resolver| resolver.constant_text(hours))?;
        let Some(retention) = parse_hours(&hours) else {
            bail!(
                Invalid,
                "RETAIN takes a number of hours that is not negative"
            );
        };
        let setting = self.session.conf.get(RETENTION_CHECK);
        let is_unchecked = setting.is_some_and(|value| value.eq_ignore_ascii_case("false"));
        if retention >= safe || is_unchecked {
            return Ok(retention);
        }
        let safe = count(safe.num_hours() as u64, "hour");
        let message =
            format!("below {safe}, VACUUM may delete files that are being read or written");
        let help =
            format!("if nothing else uses the table, run `SET {RETENTION_CHECK} = false` first");
        Err(Kind::Invalid.error(message).help(help))
    }

    /// The files that no version since the `cutoff` needs, nor the table's progress, nor a clone.
    async fn obsolete_files(
        &self,
        table: &Snapshot,
        cutoff: Option<DateTime<Utc>>,
    ) -> Result<Vec<Location>> {
        let Some(cutoff) = cutoff else {
            return Ok(Vec::new());
        };
        let store = self.request.tables.store();
        let progress = self.request.tables.progress(Some(table)).await?;
        let mut needed = Vec::new();
        for path in progress.state_paths() {
            needed.push(table.root.join(&path)?);
        }
        if let Some(id) = store.progress(table).await? {
            needed.push(Progress::file(&table.root, id)?);
        }
        for loan in self.request.tables.loans_from(&table.root).await {
            needed.extend(loan.files);
        }
        vacuum::obsolete(store, table, &needed, cutoff).await
    }
}

fn parse_hours(text: &str) -> Option<TimeDelta> {
    match text.parse::<f64>() {
        Ok(hours) if hours >= 0.0 => TimeDelta::try_seconds((hours * 3600.0) as i64),
        _ => None,
    }
}
