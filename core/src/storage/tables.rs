//! The tables as one request sees them: each is opened once, and shows the request's own commits.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::StreamExt;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::TableName;
use parking_lot::Mutex;

use super::catalog::Entry;
use super::lakehouse::Lakehouse;
use super::metrics;
use super::progress::Progress;
use super::table::compaction::due_for_merging;
use super::table::{
    DELETION_VECTORS, Metadata, Snapshot, TableStore, Transaction, conflict, discard,
};
use crate::engine::Engine;
use crate::location::Location;
use crate::memo::Memo;

/// How many logs are read at the same time.
const TABLES_AT_ONCE: usize = 6;

/// Opens tables and their progress, and commits to them.
pub(crate) struct Tables {
    pub(super) lakehouse: Arc<Lakehouse>,
    store: Arc<dyn TableStore>,
    /// The engine that rewrites files. It keeps the order of their rows.
    pub(super) engine: Engine,
    pub(super) diagnostics: Diagnostics,
    /// The time of each commit.
    pub(super) now: DateTime<Utc>,
    /// The dialect in which checks are tested, unless a statement has its own.
    dialect: Dialect,
    snapshots: Memo<Option<Snapshot>>,
    progress: Memo<Option<StoredProgress>>,
    /// The version that the latest commit has made.
    last_commit: Mutex<Option<u64>>,
}

/// A dataset's progress, with the id of its file.
#[derive(Clone)]
struct StoredProgress {
    id: i64,
    progress: Progress,
}

impl Tables {
    pub(crate) fn new(
        lakehouse: Arc<Lakehouse>,
        store: Arc<dyn TableStore>,
        engine: Engine,
        diagnostics: Diagnostics,
        now: DateTime<Utc>,
        dialect: Dialect,
    ) -> Self {
        Self {
            lakehouse,
            store,
            engine,
            diagnostics,
            now,
            dialect: dialect.at(now),
            snapshots: Memo::default(),
            progress: Memo::default(),
            last_commit: Mutex::default(),
        }
    }

    /// The logs themselves, for other versions than the latest.
    pub(crate) fn store(&self) -> &dyn TableStore {
        self.store.as_ref()
    }

    /// The latest version of the table at `root`, if there is one.
    pub(crate) async fn snapshot(&self, root: &Location) -> Result<Option<Snapshot>> {
        let load = async {
            if metrics::lies_at(root) {
                Box::pin(self.catch_up_metrics(root)).await?;
            }
            self.store().snapshot(root, None).await
        };
        self.snapshots.get(root.to_string(), load).await
    }

    /// Reads the logs of these tables at once. An error comes again where the table is needed.
    pub(crate) async fn open_all(&self, names: impl IntoIterator<Item = TableName>) {
        let open = async |name: TableName| {
            self.table(&name).await.ok();
        };
        futures::stream::iter(names)
            .for_each_concurrent(TABLES_AT_ONCE, open)
            .await;
    }

    /// The table with an entry's rows, on the engine that wrote them. A view has none, nor has a
    /// dataset that no update has completed.
    pub(crate) async fn rows_of(&self, entry: &Entry) -> Result<Option<Snapshot>> {
        if !entry.kind.has_rows() {
            return Ok(None);
        }
        if let Some(spark) = &entry.spark {
            let root = self.lakehouse.folder.join(&spark.folder)?;
            let key = format!("{root}@{:?}", spark.held_at);
            let load = self.store().snapshot(&root, spark.held_at);
            return self.snapshots.get(key, load).await;
        }
        match &entry.storage {
            Some(storage) => self.snapshot(&self.lakehouse.root(storage)?).await,
            None => Ok(None),
        }
    }

    /// How far a dataset has come, on the engine that has its rows.
    pub(crate) async fn progress_of(&self, entry: &Entry) -> Result<Progress> {
        if let Some(spark) = &entry.spark
            && let Some(id) = spark.progress
        {
            let root = self.lakehouse.folder.join(&spark.folder)?;
            return Progress::load(&root, id).await;
        }
        let table = self.rows_of(entry).await?;
        self.progress(table.as_ref()).await
    }

    /// The table of this name, which must have rows.
    pub(crate) async fn table(&self, name: &TableName) -> Result<Snapshot> {
        let entry = self.lakehouse.entry(name)?;
        let table = self.rows_of(&entry).await?;
        table.ok_or_else(|| has_no_rows(name, &entry))
    }

    /// Whether another writer has committed since. That writer removes the progress and state that
    /// it has replaced.
    pub(crate) async fn is_overtaken(&self, table: &Snapshot) -> bool {
        let next = self.store().commit_at(&table.root, table.version + 1).await;
        matches!(next, Ok(Some(_)))
    }

    async fn stored_progress(&self, table: &Snapshot) -> Result<Option<StoredProgress>> {
        let key = format!("{}@{}", table.root, table.version);
        self.progress.get(key, self.load_progress(table)).await
    }

    async fn load_progress(&self, table: &Snapshot) -> Result<Option<StoredProgress>> {
        const HELP: &str =
            "the dataset's progress cannot be read; a full refresh of it starts over";
        let Some(id) = self.store().progress(table).await? else {
            return Ok(None);
        };
        match Progress::load(&table.root, id).await {
            Ok(progress) => Ok(Some(StoredProgress { id, progress })),
            Err(_) if self.is_overtaken(table).await => Err(conflict()),
            Err(error) => Err(error.help(HELP)),
        }
    }

    /// The progress that was last committed to a table. It is blank if there is none.
    pub(crate) async fn progress(&self, table: Option<&Snapshot>) -> Result<Progress> {
        if let Some(table) = table
            && let Some(stored) = self.stored_progress(table).await?
        {
            return Ok(stored.progress);
        }
        Ok(Progress::default())
    }

    /// Begins the version after `base`, or a new table. Afterwards it has this `metadata`.
    pub(crate) fn begin(
        &self,
        root: &Location,
        base: Option<Snapshot>,
        metadata: Metadata,
        operation: &str,
    ) -> Transaction {
        let store = self.store.clone();
        let mut transaction =
            Transaction::new(store, &self.engine, root, base, metadata, operation);
        transaction.dialect = self.dialect;
        transaction
    }

    /// Begins the version after `base`, which keeps its metadata.
    pub(crate) fn begin_on(&self, base: &Snapshot, operation: &str) -> Transaction {
        let metadata = Metadata::clone(&base.metadata);
        self.begin(&base.root, Some(base.clone()), metadata, operation)
    }

    /// Commits, so that later reads see the new version. A further commit may follow, which merges
    /// the table's small files.
    pub(crate) async fn commit(&self, mut transaction: Transaction) -> Result<Snapshot> {
        let order = transaction.order().clone();
        let committed = self.commit_once(transaction).await?;
        if committed.metadata.merges_small_files() {
            // The rows are safe either way, and the next commit tries again.
            self.merge_small_files(&committed, order).await.ok();
        }
        Ok(committed)
    }

    /// Merges the files that are due, and sorts their rows by the columns of `order`.
    async fn merge_small_files(&self, table: &Snapshot, order: Vec<usize>) -> Result<()> {
        let small = due_for_merging(&table.files);
        if small.is_empty() {
            return Ok(());
        }
        let mut transaction = self.begin_on(table, "OPTIMIZE");
        *transaction.order() = order;
        let merged = transaction.rewrite(&small).await;
        transaction.unless_failed(merged).await?;
        self.commit_once(transaction).await?;
        Ok(())
    }

    /// Commits, and merges no files.
    async fn commit_once(&self, mut transaction: Transaction) -> Result<Snapshot> {
        let settled = transaction.settle().await;
        transaction.unless_failed(settled).await?;
        let takes_vectors = transaction.takes_vectors();
        let committed = transaction.commit(self.now).await?;
        *self.last_commit.lock() = Some(committed.version);
        if takes_vectors {
            self.note_vectors(&committed.root);
        }
        let key = committed.root.to_string();
        self.snapshots.set(key, Some(committed.clone()));
        Ok(committed)
    }

    /// The version that this request's latest commit has made.
    pub(crate) fn last_commit(&self) -> Option<u64> {
        *self.last_commit.lock()
    }

    /// Tells the user that the table at `root` now needs a newer reader.
    fn note_vectors(&self, root: &Location) {
        let lakehouse = &self.lakehouse;
        let catalog = lakehouse.catalog();
        let lies_there = |entry| {
            lakehouse
                .folder_of(entry)
                .is_some_and(|own| own.path == root.path)
        };
        let table = match catalog.tables.iter().find(|(_, entry)| lies_there(entry)) {
            Some((name, _)) => format!("`{name}`"),
            None => format!("the table at {}", lakehouse.paths.shown(root)),
        };
        let note = Kind::Storage.note(format!(
            "{table} now has deletion vectors, so that a small change no longer rewrites large files"
        ));
        self.diagnostics.push(note.help(format!(
            "other engines need Delta's reader version 3 for it; \
             a table with `{DELETION_VECTORS} = false` never takes them"
        )));
    }

    /// Commits rows and progress as one, and deletes the state that this replaces. The progress is
    /// written first, as a file that only the commit gives a meaning.
    pub(crate) async fn commit_with_progress(
        &self,
        mut transaction: Transaction,
        progress: &Progress,
    ) -> Result<Snapshot> {
        let before = match transaction.base() {
            Some(base) => self.stored_progress(base).await.ok().flatten(),
            None => None,
        };
        let mut progress = progress.clone();
        let id = progress.save(transaction.root()).await?;
        transaction.set_progress(id);
        let committed = self.commit(transaction).await?;
        if let Some(before) = before {
            let unused = &before.progress.state_paths() - &progress.state_paths();
            discard(&committed.root, Vec::from_iter(unused)).await;
            let old_file = Progress::file(&committed.root, before.id)?;
            old_file.delete().await.ok();
        }
        Ok(committed)
    }
}

/// The error that says why an entry has no table.
fn has_no_rows(name: &TableName, entry: &Entry) -> Error {
    if let Some(files) = &entry.files {
        let format = files.format.to_uppercase();
        let message =
            format!("`{name}` is a table of {format} files, and this needs a Delta table");
        let help = format!(
            "make one with CREATE TABLE ... AS SELECT * FROM {}",
            name.table
        );
        return Kind::Invalid.error(message).help(help);
    }
    if !entry.kind.has_rows() {
        return Kind::Invalid.error(format!("`{name}` is a view, and this needs a table"));
    }
    if entry.owner.is_some() {
        let message = format!("`{name}` has no rows yet: no update has completed it");
        return Kind::NotFound.error(message);
    }
    let error = Kind::Storage.error(format!("the files of `{name}` are gone"));
    error.help("drop it, and create it again")
}
