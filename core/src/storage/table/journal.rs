//! The browser's table store: each commit is a JSON file. Delta's kernel does not run in WebAssembly.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::{Kind, Result, bail};

use super::{Commit, Snapshot, TableStore};
use crate::location::Location;

pub struct Journal;

fn entry(root: &Location, version: u64) -> Result<Location> {
    root.join(&format!("_journal/{version:020}.json"))
}

fn progress_of(snapshot: &Snapshot) -> Option<i64> {
    snapshot.handle.downcast_ref().copied().flatten()
}

fn apply(root: &Location, base: Option<&Snapshot>, commit: Commit) -> Result<Snapshot> {
    let Some(metadata) = commit
        .metadata
        .map(Arc::new)
        .or(base.map(|base| base.metadata.clone()))
    else {
        bail!(Storage, "the log of {root} does not start with its columns");
    };
    let before = base.iter().flat_map(|base| base.files.iter());
    let kept = before.filter(|file| {
        !commit
            .removed
            .iter()
            .any(|removed| removed.path == file.path)
    });
    Ok(Snapshot {
        root: root.clone(),
        version: base.map_or(0, |base| base.version + 1),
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
        Ok(entry(root, version)?
            .metadata()
            .await?
            .map(|file| file.last_modified))
    }

    async fn commit(
        &self,
        root: &Location,
        base: Option<&Snapshot>,
        commit: Commit,
    ) -> Result<Snapshot> {
        entry(root, base.map_or(0, |base| base.version + 1))?
            .create_json(&commit)
            .await?;
        apply(root, base, commit)
    }
}
