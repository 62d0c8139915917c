//! The browser's table store, since Delta's kernel does not run in WebAssembly.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::{Kind, Result, bail};

use super::log::version_after;
use super::{Commit, Snapshot, TableStore};
use crate::location::{Document, Location};

/// A log in which each commit is a JSON file.
pub struct Journal;

impl Document for Commit {
    /// In format 1, no file has a deletion vector.
    const FORMAT: u32 = 2;
}

/// The file of the commit that makes this version.
fn entry(root: &Location, version: u64) -> Result<Location> {
    root.join(&format!("_journal/{version:020}.json"))
}

/// The id of the last progress, which is all that the handle of a journal's snapshot holds.
fn progress_of(snapshot: &Snapshot) -> Option<i64> {
    snapshot.handle.downcast_ref().copied().flatten()
}

/// The table after one more commit.
fn apply(root: &Location, base: Option<&Snapshot>, commit: Commit) -> Result<Snapshot> {
    let metadata = match (commit.metadata, base) {
        (Some(changed), _) => Arc::new(changed),
        (None, Some(base)) => base.metadata.clone(),
        (None, None) => bail!(Storage, "the log of {root} does not start with its columns"),
    };
    let before = base.iter().flat_map(|base| base.files.iter());
    let mut files: IndexMap<_, _> = before.map(|file| (&file.path, Some(file))).collect();
    // A file that comes back with another vector keeps its place.
    files.extend(commit.removed.iter().map(|file| (&file.path, None)));
    files.extend(commit.added.iter().map(|file| (&file.path, Some(file))));
    Ok(Snapshot {
        root: root.clone(),
        version: version_after(base),
        metadata,
        files: files.into_values().flatten().cloned().collect(),
        handle: Arc::new(commit.progress.or(base.and_then(progress_of))),
    })
}

#[async_trait]
impl TableStore for Journal {
    async fn snapshot(&self, root: &Location, version: Option<u64>) -> Result<Option<Snapshot>> {
        let mut snapshot = None;
        for next in 0..=version.unwrap_or(u64::MAX) {
            let Some(commit) = self.commit_at(root, next).await? else {
                break;
            };
            snapshot = Some(apply(root, snapshot.as_ref(), commit)?);
        }
        Ok(snapshot)
    }

    async fn progress(&self, snapshot: &Snapshot) -> Result<Option<i64>> {
        Ok(progress_of(snapshot))
    }

    async fn commit_at(&self, root: &Location, version: u64) -> Result<Option<Commit>> {
        match entry(root, version)?.read_json().await {
            Err(error) if error.kind == Kind::NotFound => Ok(None),
            commit => commit.map(Some),
        }
    }

    async fn stored_at(&self, root: &Location, version: u64) -> Result<Option<DateTime<Utc>>> {
        let file = entry(root, version)?.metadata().await?;
        Ok(file.map(|file| file.last_modified))
    }

    async fn commit(
        &self,
        root: &Location,
        base: Option<&Snapshot>,
        commit: Commit,
    ) -> Result<Snapshot> {
        let file = entry(root, version_after(base))?;
        file.create_json(&commit).await?;
        apply(root, base, commit)
    }
}
