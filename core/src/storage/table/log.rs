//! A table's log: the commits that go into it, and the snapshots that come out.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::Result;
use serde::{Deserialize, Serialize};

use super::{DeletionVector, Metadata, statistics};
use crate::location::Location;

/// The folder of Lakeloom's own files in a table's. Delta's VACUUM leaves names with a leading
/// underscore alone.
pub const PRIVATE_FOLDER: &str = "_lakeloom/";

/// The keeper of the logs of tables, in a format of its own.
#[async_trait]
pub trait TableStore: Send + Sync {
    /// The table at a version, or at its latest. None if there is no table at `root`.
    async fn snapshot(&self, root: &Location, version: Option<u64>) -> Result<Option<Snapshot>>;

    /// The last [`Commit::progress`] up to this snapshot.
    async fn progress(&self, snapshot: &Snapshot) -> Result<Option<i64>>;

    /// The commit that made a version. None if the log has forgotten it.
    async fn commit_at(&self, root: &Location, version: u64) -> Result<Option<Commit>>;

    /// When the store got that commit. The time in a commit is its writer's word, and may be fixed
    /// or missing.
    async fn stored_at(&self, root: &Location, version: u64) -> Result<Option<DateTime<Utc>>>;

    /// Fails if the table has features that a writer must know, and Lakeloom does not.
    fn check_writable(&self, _snapshot: &Snapshot) -> Result<()> {
        Ok(())
    }

    /// What other engines need for the table, if the store's format has versions.
    fn protocol(&self, _snapshot: &Snapshot) -> Option<Protocol> {
        None
    }

    /// Makes the version after `base`, whole or not at all. Fails with a conflict if there is one
    /// already.
    async fn commit(
        &self,
        root: &Location,
        base: Option<&Snapshot>,
        commit: Commit,
    ) -> Result<Snapshot>;
}

/// The versions and the features of Delta Lake that a table needs.
#[derive(Clone)]
pub struct Protocol {
    pub reader_version: i32,
    pub writer_version: i32,
    pub features: Vec<String>,
}

/// One version of a table.
#[derive(Clone)]
pub struct Snapshot {
    pub root: Location,
    pub version: u64,
    pub metadata: Arc<Metadata>,
    /// The files that hold its rows, oldest first.
    pub files: Arc<[DataFile]>,
    /// What the store needs to go on from here without reading the log again.
    pub handle: Arc<dyn Any + Send + Sync>,
}

impl Snapshot {
    /// The files of this version that an `other` lacks, or has with other rows deleted.
    pub(crate) fn files_not_in(&self, other: &Self) -> Vec<DataFile> {
        let by_path: HashMap<_, _> = other.files.iter().map(|file| (&file.path, file)).collect();
        let is_shared = |file: &DataFile| by_path.get(&file.path).is_some_and(|twin| twin.is(file));
        let files = self.files.iter();
        files.filter(|file| !is_shared(file)).cloned().collect()
    }
}

/// A Parquet file of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// Its path from the table's root, or its URL if it lies in another table's folder.
    pub path: String,
    pub size: u64,
    pub partition_values: BTreeMap<String, Option<String>>,
    /// Delta's JSON: `numRecords`, `minValues`, `maxValues` and `nullCount`.
    pub stats: Option<String>,
    /// Its rows that no longer count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted: Option<DeletionVector>,
    /// When it was first added, in milliseconds, if the log orders its files by that. With a new
    /// vector it keeps its place among them.
    #[serde(skip)]
    pub added_at: Option<i64>,
}

impl DataFile {
    /// Its path, and that of the file with its vector.
    pub(crate) fn paths(&self) -> impl Iterator<Item = String> + use<> {
        let of_vector = self.deleted.as_ref().and_then(DeletionVector::path);
        [self.path.clone()].into_iter().chain(of_vector)
    }

    /// Whether both stand for the same rows. A log may have a path twice in one commit, with
    /// different rows deleted.
    pub fn is(&self, other: &Self) -> bool {
        self.path == other.path && self.deleted == other.deleted
    }
}

/// What turns one version of a table into the next.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commit {
    /// A random id, which tells its writer that a commit in the way is its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub timestamp: DateTime<Utc>,
    pub operation: String,
    /// What the operation was asked to do, such as its `predicate`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    pub metrics: BTreeMap<String, u64>,
    /// Who made it, if the settings named anyone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// A text of the user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_metadata: Option<String>,
    /// The new metadata, when the table is created and when its columns or properties change.
    pub metadata: Option<Metadata>,
    pub added: Vec<DataFile>,
    pub removed: Vec<DataFile>,
    /// Whether the added files hold the same rows as the removed ones.
    pub keeps_rows: bool,
    /// The changed rows themselves, where the added and removed files also hold others.
    pub changes: Vec<DataFile>,
    /// The id of the file with the pipeline's progress, which so takes effect together with the
    /// rows.
    pub progress: Option<i64>,
    /// What each flow of a dataset has read for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intakes: Option<serde_json::Value>,
    /// What another engine calls itself, if one has made it.
    #[serde(skip)]
    pub foreign_engine: Option<String>,
}

impl Commit {
    pub(crate) fn changes_rows(&self) -> bool {
        !self.keeps_rows && (!self.added.is_empty() || !self.removed.is_empty())
    }
}

/// How many rows these files have, as far as their statistics say.
pub(crate) fn row_count(files: &[DataFile]) -> u64 {
    files.iter().filter_map(statistics::row_count).sum()
}

/// Deletes files that nothing refers to. One that is left behind is harmless, so errors are
/// ignored.
pub(crate) async fn discard(root: &Location, paths: Vec<String>) {
    for path in paths {
        if let Ok(file) = root.join(&path) {
            file.delete().await.ok();
        }
    }
}

/// The version that a commit on `base` makes. A new table starts at 0.
pub(super) fn version_after(base: Option<&Snapshot>) -> u64 {
    match base {
        Some(base) => base.version + 1,
        None => 0,
    }
}
