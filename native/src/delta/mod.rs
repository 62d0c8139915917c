//! The native table store: Delta Lake's log, through the `deltalake` crate.
//!
//! The core writes and reads the data files itself. This module only translates: a commit to and
//! from `actions` that name `files`, and a table's `metadata` with its `schema` and `protocol`.

mod actions;
mod errors;
mod files;
mod log;
mod metadata;
mod protocol;
mod schema;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use deltalake::DeltaTableError;
use deltalake::kernel::EagerSnapshot;
use deltalake::kernel::transaction::{CommitBuilder, CommitProperties, PROTOCOL, TableReference};
use deltalake::logstore::get_actions;
use deltalake::protocol::{DeltaOperation, SaveMode};
use errors::{failure, in_table, unreadable};
use lakeloom_core::host::Location;
use lakeloom_core::table_log::{Commit, Snapshot, TableStore};
use lakeloom_sql::diagnostic::Result;

/// The store of tables that any other reader of Delta Lake can open.
pub struct Delta;

#[async_trait]
impl TableStore for Delta {
    async fn snapshot(&self, root: &Location, version: Option<u64>) -> Result<Option<Snapshot>> {
        let log = log::open(root)?;
        match EagerSnapshot::try_new(&*log, version).await {
            Ok(state) => Ok(Some(log::snapshot_of(root, state).await?)),
            Err(DeltaTableError::NotATable(_)) => Ok(None),
            Err(error) => Err(in_table(unreadable(root, error).await, root)),
        }
    }

    async fn progress(&self, snapshot: &Snapshot) -> Result<Option<i64>> {
        // It is nearly always in the last commit, which saves replaying the log again.
        if let Some(last) = self.commit_at(&snapshot.root, snapshot.version).await?
            && last.progress.is_some()
        {
            return Ok(last.progress);
        }
        let state = log::state_of(snapshot)?;
        let log = log::open(&snapshot.root)?;
        let version = state.transaction_version(&*log, actions::APPLICATION).await;
        version.map_err(failure)
    }

    async fn commit_at(&self, root: &Location, version: u64) -> Result<Option<Commit>> {
        let log = log::open(root)?;
        let Some(bytes) = log.read_commit_entry(version).await.map_err(failure)? else {
            return Ok(None);
        };
        let actions = get_actions(version, &bytes).map_err(failure)?;
        Ok(Some(actions::read(actions)?))
    }

    async fn stored_at(&self, root: &Location, version: u64) -> Result<Option<DateTime<Utc>>> {
        let entry = root.join(&format!("_delta_log/{version:020}.json"))?;
        Ok(entry.metadata().await?.map(|file| file.last_modified))
    }

    fn check_writable(&self, snapshot: &Snapshot) -> Result<()> {
        let checked = PROTOCOL.can_write_to(log::state_of(snapshot)?);
        checked.map_err(|error| failure(error.into()))
    }

    async fn commit(
        &self,
        root: &Location,
        base: Option<&Snapshot>,
        commit: Commit,
    ) -> Result<Snapshot> {
        let before = base.map(log::state_of).transpose()?;
        if let Some(before) = before {
            metadata::check_writable(before)?;
        }
        let mut actions = actions::write(&commit, base.map(|base| base.version));
        if let Some(wanted) = &commit.metadata {
            actions.extend(metadata::write(wanted, before)?);
        } else if let (Some(base), Some(state)) = (base, before)
            && commit.added.iter().any(|file| file.deleted.is_some())
            && !metadata::allows_vectors(state)
        {
            actions.extend(metadata::write(&base.metadata, before)?);
        }
        // With retries, a writer that lost the race would commit on top of the winner, from a
        // stale plan.
        let properties = CommitProperties::default()
            .with_max_retries(0)
            .with_create_checkpoint(false)
            .with_cleanup_expired_logs(Some(false));
        let builder = CommitBuilder::from(properties).with_actions(actions);
        let operation = DeltaOperation::Write {
            mode: SaveMode::Append,
            partition_by: None,
            predicate: None,
        };
        let table = before.map(|state| state as &dyn TableReference);
        let pending = builder.build(table, log::open(root)?, operation);
        let done = pending.await.map_err(failure)?;
        let committed = log::snapshot_of(root, done.snapshot.snapshot().clone()).await?;
        // The commit stands without a checkpoint, and a later one makes up for it.
        log::keep_short(&committed).await.ok();
        Ok(committed)
    }
}
