//! The tables as one request sees them: each is opened once, and shows the request's own commits.

use std::collections::HashSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::StreamExt;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::TableName;

use super::lakehouse::Lakehouse;
use crate::engine::Engine;
use crate::location::Location;
use crate::memo::Memo;
use crate::storage::catalog::Entry;
use crate::storage::on_spark::OnSpark;
use crate::storage::progress::Progress;
use crate::storage::table::rewrite::{Rewriter, due_for_merging};
use crate::storage::table::{DataFile, Snapshot, TableStore, Transaction, conflict, discard};

const TABLES_AT_ONCE: usize = 6;

/// Opens tables and their progress, and commits to them.
pub(crate) struct Tables {
    pub(super) lakehouse: Arc<Lakehouse>,
    store: Arc<dyn TableStore>,
    /// Merges small files, and keeps the order of their rows.
    engine: Engine,
    /// The time of each commit.
    now: DateTime<Utc>,
    snapshots: Memo<Option<Snapshot>>,
    /// With the id of its file.
    progress: Memo<Option<(i64, Progress)>>,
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

    pub(crate) async fn snapshot(&self, root: &Location) -> Result<Option<Snapshot>> {
        self.snapshots
            .get(root.to_string(), self.store().snapshot(root, None))
            .await
    }

    /// Reads the logs of these tables at once. An error comes again where the table is needed.
    pub(crate) async fn open_all(&self, names: impl IntoIterator<Item = TableName>) {
        let open = async |name: TableName| self.table(&name).await.map(drop).unwrap_or_default();
        futures::stream::iter(names)
            .for_each_concurrent(TABLES_AT_ONCE, open)
            .await;
    }

    /// None for a view, and for a dataset that no update has completed.
    pub(crate) async fn rows_of(&self, entry: &Entry) -> Result<Option<Snapshot>> {
        match (&entry.spark, &entry.storage) {
            _ if !entry.kind.has_rows() => Ok(None),
            (
                Some(OnSpark {
                    folder, held_at, ..
                }),
                _,
            ) => {
                let root = self.lakehouse.folder.join(folder)?;
                self.snapshots
                    .get(
                        format!("{root}@{held_at:?}"),
                        self.store().snapshot(&root, *held_at),
                    )
                    .await
            }
            (None, Some(storage)) => self.snapshot(&self.lakehouse.root(storage)?).await,
            (None, None) => Ok(None),
        }
    }

    /// How far a dataset has come, on the engine that has its rows.
    pub(crate) async fn progress_of(&self, entry: &Entry) -> Result<Progress> {
        match &entry.spark {
            Some(OnSpark {
                folder,
                progress: Some(id),
                ..
            }) => {
                Progress::file(&self.lakehouse.folder.join(folder)?, *id)?
                    .read_json()
                    .await
            }
            _ => self.progress(self.rows_of(entry).await?.as_ref()).await,
        }
    }

    pub(crate) async fn table_to_change(&self, name: &TableName) -> Result<Snapshot> {
        self.lakehouse.entry(name)?.check_local(name)?;
        self.table(name).await
    }

    pub(crate) async fn table(&self, name: &TableName) -> Result<Snapshot> {
        let entry = self.lakehouse.entry(name)?;
        self.rows_of(&entry)
            .await?
            .ok_or_else(|| match (entry.kind.has_rows(), &entry.owner) {
                (false, _) => {
                    Kind::Invalid.error(format!("`{name}` is a view, and this needs a table"))
                }
                (true, Some(_)) => Kind::NotFound.error(format!(
                    "`{name}` has no rows yet: no update has completed it"
                )),
                (true, None) => Kind::Storage
                    .error(format!("the files of `{name}` are gone"))
                    .help("drop it, and create it again"),
            })
    }

    /// Whether another writer has committed since. It then removes the progress and state that it has replaced.
    pub(crate) async fn is_overtaken(&self, table: &Snapshot) -> bool {
        matches!(
            self.store().commit_at(&table.root, table.version + 1).await,
            Ok(Some(_))
        )
    }

    async fn stored_progress(&self, table: &Snapshot) -> Result<Option<(i64, Progress)>> {
        let load = async {
            let Some(id) = self.store().progress(table).await? else {
                return Ok(None);
            };
            match Progress::file(&table.root, id)?.read_json().await {
                Ok(progress) => Ok(Some((id, progress))),
                Err(_) if self.is_overtaken(table).await => Err(conflict()),
                Err(error) => Err(error.help(
                    "the dataset's progress cannot be read; a full refresh of it starts over",
                )),
            }
        };
        self.progress
            .get(format!("{}@{}", table.root, table.version), load)
            .await
    }

    pub(crate) async fn progress(&self, table: Option<&Snapshot>) -> Result<Progress> {
        let Some(table) = table else {
            return Ok(Progress::default());
        };
        Ok(self
            .stored_progress(table)
            .await?
            .map(|(_, progress)| progress)
            .unwrap_or_default())
    }

    /// Later reads see the new version. A further commit may follow, which merges the table's small files.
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
        let (engine, metadata) = (&self.engine, &transaction.metadata);
        let merged = Rewriter {
            engine,
            metadata,
            writer: &mut transaction.rows,
        }
        .merge(&files)
        .await;
        transaction.unless_failed(merged).await?;
        (transaction.commit.removed, transaction.commit.keeps_rows) = (files, true);
        self.commit_once(transaction).await
    }

    async fn commit_once(&self, transaction: &mut Transaction) -> Result<Snapshot> {
        let committed = transaction.commit(self.store(), self.now).await?;
        self.snapshots
            .set(committed.root.to_string(), Some(committed.clone()));
        Ok(committed)
    }

    /// The progress is written first, as a file that only the commit gives a meaning.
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
        if let Some((id, before)) = before {
            let used: HashSet<_> = progress.state_files().map(|file| &file.path).collect();
            let unused: Vec<_> = before
                .state_files()
                .filter(|file| !used.contains(&file.path))
                .cloned()
                .collect();
            discard(&committed.root, &unused).await;
            Progress::file(&committed.root, id)?.delete().await.ok();
        }
        Ok(committed)
    }
}
