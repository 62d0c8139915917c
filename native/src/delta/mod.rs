//! The native table store: Delta Lake's log.
//!
//! The core writes and reads the data files itself. This module finds the files of a version in
//! the `log`, and replays them into a `state`, from a `checkpoint` on. The rest only translates: a
//! commit to and from `actions` that name `files`, and a table's `metadata` with its `schema` and
//! `protocol`.
//!
//! The `deltalake` crate gives the types of actions, and writes checkpoints. Its own replay takes
//! milliseconds for each table, which would be most of a small update.

mod actions;
mod checkpoint;
mod errors;
mod files;
mod log;
mod metadata;
mod protocol;
mod schema;
mod spellings;
mod state;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use deltalake::logstore::get_actions;
use errors::{in_table, invalid, unreadable};
use lakeloom_core::host::Location;
use lakeloom_core::table_log::{Commit, Protocol, Snapshot, TableStore};
use lakeloom_sql::diagnostic::Result;
use state::{Replay, State};

/// The store of tables that any other reader of Delta Lake can open.
pub struct Delta;

#[async_trait]
impl TableStore for Delta {
    async fn snapshot(&self, root: &Location, version: Option<u64>) -> Result<Option<Snapshot>> {
        let snapshot = match Replay::of_log(root, version).await {
            Ok(Some(replay)) => replay.finish(root).map(Some),
            Ok(None) => Ok(None),
            Err(error) => Err(unreadable(&error)),
        };
        snapshot.map_err(|error| in_table(error, root))
    }

    async fn progress(&self, snapshot: &Snapshot) -> Result<Option<i64>> {
        Ok(State::of(snapshot)?.progress)
    }

    async fn commit_at(&self, root: &Location, version: u64) -> Result<Option<Commit>> {
        let Some(bytes) = log::read_commit(root, version).await? else {
            return Ok(None);
        };
        // Spark says that a new clone has read version -1, which `deltalake` does not parse.
        let lines =
            String::from_utf8_lossy(&bytes).replace(r#""readVersion":-1"#, r#""readVersion":null"#);
        let actions = get_actions(version, &lines.into()).map_err(invalid)?;
        Ok(Some(actions::read(actions)?))
    }

    async fn stored_at(&self, root: &Location, version: u64) -> Result<Option<DateTime<Utc>>> {
        let file = log::commit_file(root, version)?.metadata().await?;
        Ok(file.map(|file| file.last_modified))
    }

    fn check_writable(&self, snapshot: &Snapshot) -> Result<()> {
        protocol::check_writable(&State::of(snapshot)?.protocol)
    }

    fn protocol(&self, snapshot: &Snapshot) -> Option<Protocol> {
        Some(protocol::summary(&State::of(snapshot).ok()?.protocol))
    }

    async fn commit(
        &self,
        root: &Location,
        base: Option<&Snapshot>,
        commit: Commit,
    ) -> Result<Snapshot> {
        let before = base.map(State::of).transpose()?;
        if let Some(before) = before {
            metadata::check_writable(&before.metadata)?;
            protocol::check_writable(&before.protocol)?;
        }
        let mut actions = actions::write(&commit, base.map(|base| base.version));
        if let Some(wanted) = &commit.metadata {
            actions.extend(metadata::write(wanted, before)?);
        } else if let (Some(base), Some(state)) = (base, before)
            && commit.added.iter().any(|file| file.deleted.is_some())
            && !metadata::allows_vectors(&state.metadata)
        {
            actions.extend(metadata::write(&base.metadata, before)?);
        }
        let mut replay = Replay::after(base)?;
        let lines = actions::as_lines(&actions, &replay.spellings)?;

        // Replaying comes first, so that a commit that cannot be read is not made.
        replay.apply(&lines)?;
        let committed = replay.finish(root)?;
        let file = log::commit_file(root, committed.version)?;
        file.create(lines).await?;
        // The commit stands without a checkpoint, and a later one makes up for it.
        checkpoint::write_if_due(&committed).await.ok();
        Ok(committed)
    }
}
