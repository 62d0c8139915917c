//! The steps that the statements which change a table share, and TRUNCATE.

use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::name::TableName;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{ObjectKind, Path};

use super::Execution;
use crate::storage::table::{Metadata, Snapshot, Transaction};

/// The table that a statement changes.
pub(super) struct TargetTable {
    pub name: TableName,
    /// Its latest version.
    pub table: Snapshot,
}

impl Execution<'_> {
    /// Opens a table of any kind, for a statement that looks after its files or versions.
    pub(super) async fn open_for_upkeep(&self, path: &Path) -> Result<TargetTable> {
        let name = self.full_name(path)?;
        let table = self
            .request
            .tables
            .table_to_change(&name)
            .await
            .at(&path.span)?;
        Ok(TargetTable { name, table })
    }

    /// Opens a table whose rows a statement may delete. A streaming table allows that, as on
    /// Databricks.
    pub(super) async fn open_for_delete(&self, path: &Path) -> Result<TargetTable> {
        let name = self.full_name(path)?;
        let kind = if self.session.names.views.contains_key(&name) {
            ObjectKind::TemporaryView
        } else {
            self.request.lakehouse.entry(&name).at(&path.span)?.kind
        };
        if !matches!(kind, ObjectKind::Table | ObjectKind::StreamingTable) {
            let error = Kind::Invalid.error(format!(
                "`{}` is a {kind}, so only its query decides its rows",
                name.table
            ));
            return Err(error.at(&path.span).help("change the tables that it reads"));
        }
        self.open_for_upkeep(path).await
    }

    /// Opens a table whose rows a statement may change in any way. The rows of a CDC target follow
    /// from its events, so it takes only DELETE, which erases those too.
    pub(super) async fn open_for_write(&self, path: &Path) -> Result<TargetTable> {
        let target = self.open_for_delete(path).await?;
        if self.is_streaming_table(&target.name)? {
            let progress = self.request.tables.progress(Some(&target.table)).await?;
            if progress.cdc.is_some() {
                bail!(
                    Invalid at path.span,
                    "`{}` is the target of a CDC flow; send the change through its source",
                    target.name.table
                );
            }
        }
        Ok(target)
    }

    pub(super) fn is_streaming_table(&self, name: &TableName) -> Result<bool> {
        Ok(self.request.lakehouse.entry(name)?.kind == ObjectKind::StreamingTable)
    }

    /// The rows with the table's own columns and types.
    pub(super) fn conform(&self, rows: Relation, table: &Metadata) -> Result<Relation> {
        self.resolve_without_inputs(|resolver| table.conform(resolver, rows))
    }

    /// Adds the rows and commits, or leaves the table as it was. Gives the number of rows.
    pub(super) async fn write(&self, mut transaction: Transaction, rows: &Relation) -> Result<u64> {
        let batches = self.compute(rows).await?;
        let added = transaction.insert_all(batches).await;
        let written = transaction.unless_failed(added).await?;
        transaction.count("numOutputRows", written);
        self.request.tables.commit(transaction).await?;
        Ok(written)
    }

    pub(super) async fn truncate(&self, path: &Path) -> Result<String> {
        let TargetTable { name, table } = self.open_for_write(path).await?;
        if self.is_streaming_table(&name)? {
            let note = Kind::Portability.note("Databricks does not truncate a streaming table");
            self.request.report(note.at(&path.span));
        }
        let mut transaction = self.request.tables.begin_on(&table, "TRUNCATE");
        let removed = transaction.remove_all();
        transaction.count("numDeletedRows", removed);
        self.request.tables.commit(transaction).await?;
        Ok(format!("Deleted {} from {name}", count(removed, "row")))
    }
}
