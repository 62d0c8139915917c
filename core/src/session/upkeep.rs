//! OPTIMIZE, VACUUM and RESTORE.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::name::TableName;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{AsOf, Expr, Ident, ObjectKind, Path};
use serde_json::json;

use super::Command;
use crate::location::Location;
use crate::storage::progress::Progress;
use crate::storage::table::{DataFile, Snapshot, Transaction, scan, vacuum};

const RETENTION_CHECK: &str = "spark.databricks.delta.retentionDurationCheck.enabled";

impl Command<'_> {
    async fn table(&self, path: &Path) -> Result<(TableName, Snapshot)> {
        let name = self.name(path)?;
        Ok((
            name.clone(),
            self.request
                .tables
                .table_to_change(&name)
                .await
                .at(&path.span)?,
        ))
    }

    /// Merges each partition's small files, or with an `order` sorts all rows. Readers of changes see none.
    pub(super) async fn optimize(&self, path: &Path, order: &[Ident]) -> Result<String> {
        let (name, table) = self.table(path).await?;
        let mut transaction = Transaction::on(&table, "OPTIMIZE");
        let is_due = |file: &&DataFile| {
            !order.is_empty() || file.deleted.is_some() || !transaction.rows.is_large(file)
        };
        let sizes = table
            .files
            .iter()
            .filter(is_due)
            .counts_by(|file| &file.partition_values);
        let gains = |file: &&DataFile| {
            !order.is_empty() || file.deleted.is_some() || sizes[&file.partition_values] > 1
        };
        let files = table
            .files
            .iter()
            .filter(is_due)
            .filter(gains)
            .cloned()
            .collect_vec();
        let rows = scan::read(&table.root, &table.metadata, &files)?;
        let keys = order
            .iter()
            .map(|name| Ok(rows.column(name)?.expr().sort(true, true)))
            .collect::<Result<_>>()?;
        if files.is_empty() {
            return Ok(format!("{name} has no files to merge"));
        }
        let rows = self
            .request
            .ordered_engine
            .run(&rows.sort(keys)?.plan)
            .await?;
        let written = transaction.rows.write_all(rows).await;
        transaction.unless_failed(written).await?;
        let (before, after) = (
            count(files.len() as u64, "file"),
            transaction.rows.finish().await?.len(),
        );
        (transaction.commit.removed, transaction.commit.keeps_rows) = (files, true);
        self.request.tables.commit(&mut transaction).await?;
        Ok(format!("Rewrote {before} of {name} as {after}"))
    }

    /// With the time from which VACUUM spares all. None if that is before all time.
    async fn to_vacuum(
        &self,
        path: &Path,
        hours: Option<&Expr>,
    ) -> Result<(TableName, Snapshot, Option<DateTime<Utc>>)> {
        let (name, table) = self.table(path).await?;
        self.request
            .tables
            .store()
            .check_writable(&table)
            .at(&path.span)?;
        let safe = table.metadata.file_retention()?;
        let retention = hours.map_or(Ok(safe), |hours| {
            self.retention(hours, safe).at(&hours.span)
        })?;
        // The statement's own time may be fixed.
        Ok((
            name,
            table,
            self.request.host.now().checked_sub_signed(retention),
        ))
    }

    async fn obsolete(
        &self,
        table: &Snapshot,
        since: Option<DateTime<Utc>>,
    ) -> Result<Vec<Location>> {
        let Some(since) = since else {
            return Ok(Vec::new());
        };
        let store = self.request.tables.store();
        let progress = self.request.tables.progress(Some(table)).await?;
        let mut needed: Vec<_> = progress
            .state_files()
            .map(|file| table.root.join(&file.path))
            .try_collect()?;
        needed.extend(
            store
                .progress(table)
                .await?
                .map(|id| Progress::file(&table.root, id))
                .transpose()?,
        );
        vacuum::obsolete(store, table, &needed, since).await
    }

    fn retention(&self, hours: &Expr, safe: TimeDelta) -> Result<TimeDelta> {
        let hours = self
            .binder()
            .resolve(&[], &self.session.schema, |resolver| {
                resolver.constant_text(hours)
            })?;
        let seconds = hours
            .parse::<f64>()
            .ok()
            .filter(|hours| *hours >= 0.0)
            .map(|hours| (hours * 3600.0) as i64);
        let Some(retention) = seconds.and_then(TimeDelta::try_seconds) else {
            bail!(
                Invalid,
                "RETAIN takes a number of hours that is not negative"
            );
        };
        if retention < safe
            && self
                .session
                .conf
                .get(RETENTION_CHECK)
                .is_none_or(|it| !it.eq_ignore_ascii_case("false"))
        {
            let message = format!(
                "below {}, VACUUM may delete files that are being read or written",
                count(safe.num_hours() as u64, "hour")
            );
            return Err(Kind::Invalid.error(message).help(format!(
                "if nothing else uses the table, run `SET {RETENTION_CHECK} = false` first"
            )));
        }
        Ok(retention)
    }

    pub(super) async fn list_obsolete(
        &self,
        path: &Path,
        hours: Option<&Expr>,
    ) -> Result<RecordBatch> {
        let (_, table, since) = self.to_vacuum(path, hours).await?;
        rows::batch(
            "path STRING",
            self.obsolete(&table, since)
                .await?
                .iter()
                .map(|file| json!([file.to_string()])),
        )
    }

    pub(super) async fn vacuum(&self, path: &Path, hours: Option<&Expr>) -> Result<String> {
        let (name, table, since) = self.to_vacuum(path, hours).await?;
        let table = self.erase_from_state(&name, table).await?;
        if let Some(since) = since {
            self.erase_from_reports(since).await?;
        }
        let files = self.obsolete(&table, since).await?;
        for file in &files {
            file.delete().await?;
        }
        Ok(format!(
            "Deleted {} of {name}",
            count(files.len() as u64, "old file")
        ))
    }

    /// Adds a version with the rows, columns and properties of an earlier one.
    pub(super) async fn restore(&self, path: &Path, as_of: &AsOf) -> Result<String> {
        let (name, table) = self.table(path).await?;
        let kind = self.request.lakehouse.entry(&name)?.kind;
        if kind != ObjectKind::Table {
            let error = Kind::Invalid.error(format!(
                "`{name}` is a {kind}, whose progress would not go back with its rows"
            ));
            return Err(error
                .at(&path.span)
                .help("restore its sources, or give it a full refresh"));
        }
        let old = self
            .binder()
            .travel(table.clone(), Some(as_of), &self.session.schema)
            .await?;
        let only_in = |these: &Snapshot, those: &Snapshot| {
            let by_path: HashMap<_, _> =
                those.files.iter().map(|file| (&file.path, file)).collect();
            these
                .files
                .iter()
                .filter(|file| !by_path.get(&file.path).is_some_and(|it| it.is(file)))
                .cloned()
                .collect_vec()
        };
        let mut transaction = Transaction::new(
            &table.root,
            Some(table.clone()),
            (*old.metadata).clone(),
            "RESTORE",
        );
        (transaction.commit.added, transaction.commit.removed) =
            (only_in(&old, &table), only_in(&table, &old));
        for file in &transaction.commit.added {
            if table.root.join(&file.path)?.metadata().await?.is_none() {
                bail!(
                    NotFound,
                    "VACUUM has removed files of version {} of `{name}`",
                    old.version
                );
            }
        }
        self.request.tables.commit(&mut transaction).await?;
        Ok(format!("Restored {name} to version {}", old.version))
    }
}
