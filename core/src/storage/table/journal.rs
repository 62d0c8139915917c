//! The browser's table store, since Delta's kernel does not run in WebAssembly.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::{Kind, Result, bail};

use super::log::version_after;
use super::{Commit, DataFile, Snapshot, TableStore};
use crate::location::Location;

/// A log in which each commit is a JSON file.
pub struct Journal;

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
    let is_removed = |file: &DataFile| commit.removed.iter().any(|gone| gone.path == file.path);
    let before = base.iter().flat_map(|base| base.files.iter());
    let kept = before.filter(|file| !is_removed(file));
    Ok(Snapshot {
        root: root.clone(),
        version: version_after(base),
        metadata,
        files: kept.cloned().chain(commit.added).collect(),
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
