//! Makes a transaction's files the table's next version.

use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};

use super::Transaction;
use crate::storage::table::log::version_after;
use crate::storage::table::{Commit, DELETION_VECTORS, DataFile, Snapshot, Vectors, changes};

impl Transaction {
    /// Completes the data files, and gives all that the table is going to have.
    pub(crate) async fn settle(&mut self) -> Result<Vec<DataFile>> {
        if self.metadata.vectors() == Vectors::WhereTheyPay
            && self.edit.would_gain_by_vectors()
            && let Some(base) = &self.base
            && changes::is_ours(self.store.as_ref(), base).await?
        {
            let properties = &mut self.metadata.properties;
            properties.insert(DELETION_VECTORS.into(), "true".into());
            self.takes_vectors = true;
        }
        let vectors = match self.metadata.vectors() {
            Vectors::Always => Vectors::Always,
            Vectors::Never | Vectors::WhereTheyPay => Vectors::Never,
        };
        self.edit.settle(vectors).await
    }

    /// Whether settling has made the table take deletion vectors, which its readers must know.
    pub(in crate::storage) fn takes_vectors(&self) -> bool {
        self.takes_vectors
    }

    pub(in crate::storage) async fn commit(mut self, timestamp: DateTime<Utc>) -> Result<Snapshot> {
        let prepared = self.prepare(timestamp).await;
        let commit = self.unless_failed(prepared).await?;
        let id = commit.id.clone();
        match self.store.commit(self.root(), self.base(), commit).await {
            Err(error) if error.kind == Kind::Conflict => self.settle_conflict(id).await,
            // After any other error the commit may have taken effect, so its files must stay.
            result => result,
        }
    }

    /// Writes all that is left to write, and describes it.
    async fn prepare(&mut self, timestamp: DateTime<Utc>) -> Result<Commit> {
        self.settle().await?;
        let removes_rows = !self.edit.removed().is_empty() && !self.commit.keeps_rows;
        if removes_rows
            && self
                .base()
                .is_some_and(|base| base.metadata.is_append_only())
        {
            bail!(
                Violation,
                "the table has `delta.appendOnly = true`, so its rows cannot be changed or removed"
            );
        }
        let mut commit = Commit {
            id: Some(uuid::Uuid::new_v4().to_string()),
            timestamp,
            metadata: self.changes_metadata().then(|| self.metadata.clone()),
            added: self.edit.added(),
            removed: self.edit.removed().to_vec(),
            changes: self.recorder.finish().await?,
            ..self.commit.clone()
        };
        commit.count_files(&self.edit.output().writer.written);
        Ok(commit)
    }

    /// Fails unless the commit in the way has this `id`. A client that sends a request again finds
    /// its own commit in the way.
    async fn settle_conflict(&self, id: Option<String>) -> Result<Snapshot> {
        let version = version_after(self.base());
        let Some(winner) = self.store.commit_at(self.root(), version).await? else {
            return Err(conflict());
        };
        if winner.id != id {
            self.abandon().await;
            return Err(conflict());
        }
        let committed = self.store.snapshot(self.root(), Some(version)).await?;
        committed.ok_or_else(conflict)
    }
}

/// The error of a writer that another has overtaken.
pub(crate) fn conflict() -> Error {
    Kind::Conflict
        .error("another writer changed the table first")
        .help("nothing was written; try again")
}
