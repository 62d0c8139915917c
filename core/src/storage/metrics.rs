//! The tables `dbo.sys_dq_metrics`, which have a row for each refresh of a lake view.
//!
//! An idle update makes no commit, which would cost more than all else that it does. It leaves its
//! rows in a file beside the table. The next commit takes them along, and so does whoever opens the
//! table first.

use std::collections::BTreeSet;

use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::ObjectKind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::catalog::{Catalog, Entry, Storage};
use super::table::{ColumnMeta, Metadata, PRIVATE_FOLDER, discard};
use super::tables::Tables;
use crate::location::{Document, IDLE_SUFFIX, Location};

const NAME: &str = "sys_dq_metrics";
const COLUMNS: &str = "Namespace STRING, MLVName STRING, MLVID STRING, RefreshPolicy STRING, \
    RefreshDate DATE, RefreshTimestamp TIMESTAMP, Message STRING, TotalRowsProcessed BIGINT, \
    TotalRowsDropped BIGINT, TotalViolations BIGINT, ViolationsPerConstraint STRING";
/// How often a commit is tried while other updates get in its way.
const ATTEMPTS: usize = 20;
/// The most idle updates whose rows wait. The next one commits them all.
const MAX_WAITING: usize = 50;

/// The rows of one idle update.
#[derive(Serialize, Deserialize)]
struct IdleRows {
    rows: Vec<Value>,
}

impl Document for IdleRows {
    const FORMAT: u32 = 1;
}

/// The table for the lake views of a schema.
pub(crate) fn table_beside(schema: &SchemaName) -> TableName {
    schema.sibling("dbo").table(NAME)
}

/// Whether a folder is one that [`Storage::choose`] has given to such a table.
pub(super) fn lies_at(root: &Location) -> bool {
    let folder = root.path.filename().unwrap_or_default();
    folder
        .rsplit_once('-')
        .is_some_and(|(name, _)| name == NAME)
}

impl Tables {
    /// Commits rows, each of which has the values of [`COLUMNS`].
    pub(crate) async fn add_metrics(&self, name: &TableName, rows: &[Value]) -> Result<()> {
        let root = self.find_or_register(name).await?;
        self.commit_metrics(&root, rows).await
    }

    /// Leaves the rows of an idle update for a later commit.
    pub(crate) async fn add_idle_metrics(&self, name: &TableName, rows: &[Value]) -> Result<()> {
        let entry = self.lakehouse.entry(name).ok();
        if let Some(storage) = entry.and_then(|entry| entry.storage)
            && let root = self.lakehouse.root(&storage)?
            && lies_at(&root)
            && waiting_at(&root).await?.len() < MAX_WAITING
        {
            let time = self.now.timestamp_micros();
            let id = uuid::Uuid::new_v4();
            let file = root.join(&format!("{PRIVATE_FOLDER}{time:020}-{id}{IDLE_SUFFIX}"))?;
            return file.create_json(&IdleRows { rows: rows.into() }).await;
        }
        self.add_metrics(name, rows).await
    }

    /// Commits the rows that wait. Someone who may only read gets the table without them.
    pub(super) async fn catch_up_metrics(&self, root: &Location) -> Result<()> {
        if waiting_at(root).await?.is_empty() {
            return Ok(());
        }
        if let Err(error) = self.commit_metrics(root, &[]).await {
            let warning = Kind::Storage.warning(format!(
                "`{NAME}` lacks the rows of the latest updates that had nothing to do"
            ));
            self.diagnostics.push(warning.help(error.message));
        }
        Ok(())
    }

    /// Updates of different views meet in this table, so a conflict is no failure.
    async fn commit_metrics(&self, root: &Location, rows: &[Value]) -> Result<()> {
        let mut attempt = 1;
        loop {
            match self.try_commit_metrics(root, rows).await {
                Err(error) if error.kind == Kind::Conflict && attempt < ATTEMPTS => attempt += 1,
                ended => return ended,
            }
        }
    }

    /// Commits the rows that wait, and these. The commit names the files that it has taken, so that
    /// one which outlives it is not taken twice.
    async fn try_commit_metrics(&self, root: &Location, rows: &[Value]) -> Result<()> {
        let base = self.store().snapshot(root, None).await?;
        let mut progress = self.progress(base.as_ref()).await?;
        let waiting = waiting_at(root).await?;
        let mut all_rows = Vec::new();
        for path in waiting.difference(&progress.idle_files) {
            let idle: Option<IdleRows> = root.join(path)?.read_json_unless_lost().await?;
            all_rows.extend(idle.into_iter().flat_map(|idle| idle.rows));
        }
        all_rows.extend_from_slice(rows);

        if !all_rows.is_empty() {
            let batch = rows::batch(COLUMNS, all_rows)?;
            let columns = ColumnMeta::of_fields(batch.schema_ref().fields());
            let metadata = match &base {
                Some(base) if base.metadata.columns == columns => Metadata::clone(&base.metadata),
                Some(_) => return Err(name_is_taken()),
                None => Metadata::new(columns),
            };
            let mut transaction = self.begin(root, base, metadata, "WRITE");
            transaction.insert(&batch).await?;
            if waiting.is_empty() {
                self.commit(transaction).await?;
            } else {
                progress.idle_files = waiting.clone();
                self.commit_with_progress(transaction, &progress).await?;
            }
        }
        discard(root, Vec::from_iter(waiting)).await;
        Ok(())
    }

    /// The folder of a table of metrics, which enters the catalog at its first use.
    async fn find_or_register(&self, name: &TableName) -> Result<Location> {
        let fresh = Entry {
            storage: Some(Storage::choose(name, None)),
            ..Entry::new(ObjectKind::Table)
        };
        let register = |catalog: &mut Catalog| {
            let entry = catalog.tables.entry(name.clone()).or_insert(fresh.clone());
            Ok(entry.storage.clone())
        };
        match self.lakehouse.update_catalog(register).await? {
            Some(storage) => self.lakehouse.root(&storage),
            None => Err(name_is_taken()),
        }
    }
}

/// The paths of the files that idle updates have left, oldest first.
async fn waiting_at(root: &Location) -> Result<BTreeSet<String>> {
    let listed = root.join(PRIVATE_FOLDER)?.list().await?;
    let paths = listed
        .iter()
        .filter_map(|file| root.relative(&file.location));
    let idle = paths.filter(|path| path.ends_with(IDLE_SUFFIX));
    Ok(idle.map(str::to_owned).collect())
}

fn name_is_taken() -> Error {
    Kind::Duplicate.error(format!(
        "`dbo.{NAME}` is not the table that Lakeloom made, so refreshes cannot be recorded in it"
    ))
}
