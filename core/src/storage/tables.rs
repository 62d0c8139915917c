//! The tables as one request sees them: each is opened once, and shows the request's own commits.

use std::collections::HashSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::StreamExt;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::name::TableName;

use super::catalog::Entry;
use super::lakehouse::Lakehouse;
use super::progress::Progress;
use super::table::rewrite::{Rewriter, due_for_merging};
use super::table::{DataFile, Snapshot, TableStore, Transaction, conflict, discard};
use crate::engine::Engine;
use crate::location::Location;
use crate::memo::Memo;

/// How many logs are read at the same time.
const TABLES_AT_ONCE: usize = 6;

/// Opens tables and their progress, and commits to them.
pub(crate) struct Tables {
    pub(super) lakehouse: Arc<Lakehouse>,
    store: Arc<dyn TableStore>,
    /// The engine that merges small files. It keeps the order of their rows.
    engine: Engine,
    /// The time of each commit.
    now: DateTime<Utc>,
    snapshots: Memo<Option<Snapshot>>,
    progress: Memo<Option<StoredProgress>>,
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
        now: DateTime<Utc>,
    ) -> Self {
        Self {
            lakehouse,
            store,
            engine,
            now,
            snapshots: Memo::default(),
            progress: Memo::default(),
        }
    }

    /// The logs themselves, for other versions than the latest.
    pub(crate) fn store(&self) -> &dyn TableStore {
        self.store.as_ref()
    }

    /// The latest version of the table at `root`, if there is one.
    pub(crate) async fn snapshot(&self, root: &Location) -> Result<Option<Snapshot>> {
        let load = self.store().snapshot(root, None);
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
            return Progress::file(&root, id)?.read_json().await;
        }
        let table = self.rows_of(entry).await?;
        self.progress(table.as_ref()).await
    }

    /// The latest version of a table that a statement may write to.
    pub(crate) async fn table_to_change(&self, name: &TableName) -> Result<Snapshot> {
        self.lakehouse.entry(name)?.check_local(name)?;
        self.table(name).await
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
        match Progress::file(&table.root, id)?.read_json().await {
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

    /// Commits, so that later reads see the new version. A further commit may follow, which merges
    /// the table's small files.
    pub(crate) async fn commit(&self, transaction: &mut Transaction) -> Result<Snapshot> {
        let committed = self.commit_once(transaction).await?;
        let small = due_for_merging(&committed.files, &transaction.rows);
        if !small.is_empty() && committed.metadata.merges_small_files() {
            let mut merge = Transaction::on(&committed, "OPTIMIZE");
            merge.rows.max_file_rows = transaction.rows.max_file_rows;
            // The rows are safe either way, and the next commit tries again.
            self.merge_files(&mut merge, small).await.ok();
        }
        Ok(committed)
    }

    async fn merge_files(
        &self,
        transaction: &mut Transaction,
        files: Vec<DataFile>,
    ) -> Result<Snapshot> {
        let mut rewriter = Rewriter {
            engine: &self.engine,
            metadata: &transaction.metadata,
            writer: &mut transaction.rows,
        };
        let merged = rewriter.merge(&files).await;
        transaction.unless_failed(merged).await?;
        transaction.commit.removed = files;
        transaction.commit.keeps_rows = true;
        self.commit_once(transaction).await
    }

    /// Commits, and merges no files.
    async fn commit_once(&self, transaction: &mut Transaction) -> Result<Snapshot> {
        let committed = transaction.commit(self.store(), self.now).await?;
        let key = committed.root.to_string();
        self.snapshots.set(key, Some(committed.clone()));
        Ok(committed)
    }

    /// Commits rows and progress as one, and deletes the state that this replaces. The progress is
    /// written first, as a file that only the commit gives a meaning.
    pub(crate) async fn commit_with_progress(
        &self,
        transaction: &mut Transaction,
        progress: &Progress,
    ) -> Result<Snapshot> {
        let before = match &transaction.base {
            Some(base) => self.stored_progress(base).await.ok().flatten(),
            None => None,
        };
        transaction.commit.progress = Some(progress.save(&transaction.root).await?);
        let committed = self.commit(transaction).await?;
        if let Some(before) = before {
            let unused = unused_state(&before.progress, progress);
            discard(&committed.root, &unused).await;
            let old_file = Progress::file(&committed.root, before.id)?;
            old_file.delete().await.ok();
        }
        Ok(committed)
    }
}

/// The files of state that `before` needs and `after` does not.
fn unused_state(before: &Progress, after: &Progress) -> Vec<DataFile> {
    let used: HashSet<_> = after.state_files().map(|file| &file.path).collect();
    let is_unused = |file: &&DataFile| !used.contains(&file.path);
    before.state_files().filter(is_unused).cloned().collect()
}

/// The error that says why an entry has no table.
fn has_no_rows(name: &TableName, entry: &Entry) -> Error {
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
