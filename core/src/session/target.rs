//! The steps that the statements which change a table share: to open it, to begin and to commit.

use lakeloom_sql::diagnostic::{At, Kind, Result};
use lakeloom_sql::syntax::ast::{ObjectKind, Path};
use lakeloom_sql::user::DEFAULT_USER;

use super::Execution;
use crate::location::Location;
use crate::storage::about::{About, Object};
use crate::storage::reference::TableRef;
use crate::storage::table::{Metadata, Snapshot, Transaction};

/// The setting whose text goes into the history with each commit.
const USER_METADATA: &str = "spark.databricks.delta.commitInfo.userMetadata";

/// The table that a statement changes.
#[derive(Clone)]
pub(super) struct TargetTable {
    pub name: TableRef,
    pub kind: ObjectKind,
    /// Its latest version.
    pub table: Snapshot,
}

impl Execution<'_> {
    /// The table that a name or `` delta.`folder` `` stands for.
    pub(super) fn reference(&self, path: &Path) -> Result<TableRef> {
        self.binder()
            .reference(path, &self.session.schema)
            .at(&path.span)
    }

    /// Fails unless the current user has a privilege.
    pub(super) fn authorize(&self, privilege: &str, object: &Object) -> Result<()> {
        let lakehouse = &self.request.lakehouse;
        lakehouse.authorize(&self.session.user(), privilege, object)
    }

    /// Finds a path whose files the current user may write.
    pub(super) fn locate_for_writing(&self, path: &str) -> Result<Location> {
        let lakehouse = &self.request.lakehouse;
        lakehouse.authorize_path(&self.session.user(), "WRITE VOLUME", path)?;
        lakehouse.locate_for_writing(path)
    }

    /// The catalog's notes about a table.
    pub(super) fn about(&self, table: &TableRef) -> About {
        match table {
            TableRef::Named(name) => {
                let catalog = self.request.lakehouse.catalog();
                catalog.about(&Object::Table(name.clone()))
            }
            TableRef::At(_) => About::default(),
        }
    }

    /// Opens a table of any kind, for a statement that looks after its files or versions.
    pub(super) async fn open_for_upkeep(&self, path: &Path) -> Result<TargetTable> {
        self.open_target(self.reference(path)?).await.at(&path.span)
    }

    async fn open_target(&self, name: TableRef) -> Result<TargetTable> {
        let table = self.request.tables.open_to_change(&name).await?;
        let mut kind = ObjectKind::Table;
        match &name {
            TableRef::Named(name) => {
                self.authorize("MODIFY", &Object::Table(name.clone()))?;
                kind = self.request.lakehouse.entry(name)?.kind;
            }
            TableRef::At(path) => drop(self.locate_for_writing(path)?),
        }
        Ok(TargetTable { name, kind, table })
    }

    /// Opens a table whose rows a statement may change. A streaming table allows that, as on
    /// Databricks.
    pub(super) async fn open_for_write(&self, table: TableRef) -> Result<TargetTable> {
        use ObjectKind::{FileTable, StreamingTable, Table, TemporaryView};
        if let TableRef::Named(name) = &table {
            let kind = if self.session.names.views.contains_key(name) {
                TemporaryView
            } else {
                self.request.lakehouse.entry(name)?.kind
            };
            if !matches!(kind, Table | FileTable | StreamingTable) {
                let error = Kind::Invalid.error(format!(
                    "`{}` is a {kind}, so only its query decides its rows",
                    name.table
                ));
                return Err(error.help("change the tables that it reads"));
            }
        }
        self.open_target(table).await
    }

    /// Begins the version after `base`, or a new table, in the current user's name.
    pub(super) fn begin(
        &self,
        root: &Location,
        base: Option<Snapshot>,
        metadata: Metadata,
        operation: &str,
    ) -> Transaction {
        let mut transaction = self.request.tables.begin(root, base, metadata, operation);
        transaction.dialect = self.statement.dialect.at(self.request.now);
        let user = self.session.user().name;
        if user != DEFAULT_USER {
            transaction.set_user(user);
        }
        if let Some(text) = self.session.conf.get(USER_METADATA) {
            transaction.set_user_metadata(self.without_secrets(text));
        }
        transaction
    }

    /// Begins the next version of a table, which then has this `metadata`.
    pub(super) fn begin_with(
        &self,
        table: &Snapshot,
        metadata: Metadata,
        operation: &str,
    ) -> Transaction {
        self.begin(&table.root, Some(table.clone()), metadata, operation)
    }

    /// Begins the next version of a table, which keeps its metadata.
    pub(super) fn begin_on(&self, table: &Snapshot, operation: &str) -> Transaction {
        self.begin_with(table, Metadata::clone(&table.metadata), operation)
    }

    /// A text of the user's as a table's history may keep it.
    pub(super) fn without_secrets(&self, text: &str) -> String {
        self.request.settings.secrets.redacted(text)
    }

    /// Commits a change of rows. The progress of a streaming table follows it.
    pub(super) async fn commit_rows(
        &self,
        target: &TargetTable,
        transaction: Transaction,
    ) -> Result<()> {
        if target.kind == ObjectKind::StreamingTable {
            return self.commit_with_state(&target.table, transaction).await;
        }
        self.request.tables.commit(transaction).await?;
        Ok(())
    }
}
