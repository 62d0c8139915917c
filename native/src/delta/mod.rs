//! The native table store: Delta Lake's log, through the `deltalake` crate.

mod actions;
mod files;
mod metadata;

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use deltalake::checkpoints::{cleanup_expired_logs_for, create_checkpoint};
use deltalake::kernel::EagerSnapshot;
use deltalake::kernel::transaction::{
    CommitBuilder, CommitProperties, PROTOCOL, TableReference, TransactionError,
};
use deltalake::logstore::{LogStoreRef, StorageConfig, get_actions, logstore_with};
use deltalake::protocol::{DeltaOperation, SaveMode};
use deltalake::table::config::TablePropertiesExt;
use deltalake::table::state::DeltaTableState;
use deltalake::{DeltaTable, DeltaTableError};
use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_core::host::Location;
use lakeloom_core::table_log::{Commit, Snapshot, TableStore};
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use object_store::prefix::PrefixStore;
use url::Url;

/// The `txn` action whose version names the file of a dataset's progress. It survives checkpoints.
const APPLICATION: &str = "lakeloom";

/// Spark's default. Opening a table replays the commits since its last checkpoint.
const CHECKPOINT_INTERVAL: u64 = 10;
const VECTORS_AT_ONCE: usize = 8;

pub struct Delta;

fn failure(error: DeltaTableError) -> Error {
    use TransactionError::{MaxCommitAttempts, UnsupportedTableFeatures, VersionAlreadyExists};
    let kind = match &error {
        DeltaTableError::VersionAlreadyExists(_) => Kind::Conflict,
        DeltaTableError::Transaction {
            source: MaxCommitAttempts(_) | VersionAlreadyExists(_),
        } => Kind::Conflict,
        DeltaTableError::Transaction {
            source: UnsupportedTableFeatures(_),
        } => Kind::Unsupported,
        _ => Kind::Storage,
    };
    kind.error(error.to_string())
}

/// Delta's kernel misreads a `%` in a table's own path, so it gets a store that starts at the table.
/// Whatever that store is, it can create a file on condition that there is none, as the disk can.
fn log(root: &Location) -> Result<LogStoreRef> {
    let store = Arc::new(PrefixStore::new(root.store.clone(), root.path.clone()));
    let start = Url::parse("file:///").map_err(|error| Kind::Engine.error(error.to_string()))?;
    logstore_with(store, &start, StorageConfig::default()).map_err(failure)
}

fn state(snapshot: &Snapshot) -> Result<&EagerSnapshot> {
    snapshot
        .handle
        .downcast_ref()
        .ok_or_else(|| Kind::Engine.error("the snapshot is not of a Delta table"))
}

async fn snapshot_of(root: &Location, state: EagerSnapshot) -> Result<Snapshot> {
    let log = log(root)?;
    let mut files: Vec<_> = state
        .file_views(&*log, None)
        .try_collect()
        .await
        .map_err(failure)?;
    files.sort_by_cached_key(|file| {
        (
            file.modification_time(),
            file.path().rsplit('/').next().map(str::to_owned),
        )
    });
    let logged = files.iter().map(|file| files::Logged {
        path: file.path().into_owned(),
        size: file.size(),
        partition_values: file.partition_values_map(),
        stats: file.stats(),
        deletion_vector: file.deletion_vector_descriptor(),
    });
    let in_table = |error: Error| error.help(format!("the table is at {root}"));
    let metadata = metadata::read(state.metadata()).map_err(in_table)?;
    let files = stream::iter(logged.collect::<Vec<_>>())
        .map(|file| file.load(&log))
        .buffered(VECTORS_AT_ONCE);
    let files: Vec<_> = files.try_collect().await.map_err(in_table)?;
    Ok(Snapshot {
        root: root.clone(),
        version: state.version(),
        metadata: Arc::new(metadata),
        files: files.into(),
        handle: Arc::new(state),
    })
}

async fn keep_log_short(table: &Snapshot) -> Result<()> {
    let interval = table
        .metadata
        .properties
        .get("delta.checkpointInterval")
        .and_then(|text| text.parse().ok());
    let interval = interval.unwrap_or(CHECKPOINT_INTERVAL);
    if table.version == 0 || !table.version.is_multiple_of(interval) {
        return Ok(());
    }
    let (log, state) = (log(&table.root)?, state(table)?);
    let mut delta = DeltaTable::new(log.clone());
    delta.state = Some(DeltaTableState::new(state.clone()));
    create_checkpoint(&delta, None).await.map_err(failure)?;
    // A clean-up lists the whole log.
    if table.version.is_multiple_of(interval.saturating_mul(10))
        && state.table_properties().enable_expired_log_cleanup()
    {
        // `deltalake` would take a retention that it cannot parse for 30 days.
        let cutoff = Utc::now()
            .timestamp_millis()
            .saturating_sub(table.metadata.log_retention()?.num_milliseconds());
        cleanup_expired_logs_for(table.version, &*log, cutoff, None)
            .await
            .map_err(failure)?;
    }
    Ok(())
}

/// The kernel's own message lists every file of the log.
async fn unreadable(root: &Location, error: DeltaTableError) -> Error {
    let files = async { root.join("_delta_log")?.list().await }
        .await
        .unwrap_or_default();
    let names = files
        .iter()
        .filter_map(|file| file.location.filename()?.split_once('.'));
    let (commits, checkpoints): (Vec<_>, Vec<_>) = names.partition(|(_, ending)| *ending == "json");
    let number = |(version, _): &(&str, &str)| version.parse::<u64>().ok();
    let commits: BTreeSet<u64> = commits.iter().filter_map(number).collect();
    let checkpoint = checkpoints
        .iter()
        .filter(|(_, ending)| ending.starts_with("checkpoint"))
        .filter_map(number)
        .max();
    let mut needed =
        checkpoint.map_or(0, |version| version + 1)..commits.last().copied().unwrap_or(0);
    if let Some(lost) = needed.find(|version| !commits.contains(version)) {
        return Kind::Storage.error(format!("its log lacks the file _delta_log/{lost:020}.json"));
    }
    let mut error = failure(error);
    error.message = format!(
        "its log cannot be read: {:.300}",
        error.message.lines().next().unwrap_or_default()
    );
    error
}

#[async_trait]
impl TableStore for Delta {
    async fn snapshot(&self, root: &Location, version: Option<u64>) -> Result<Option<Snapshot>> {
        let log = log(root)?;
        match EagerSnapshot::try_new(&*log, version).await {
            Ok(state) => snapshot_of(root, state).await.map(Some),
            Err(DeltaTableError::NotATable(_)) => Ok(None),
            Err(error) => Err(unreadable(root, error)
                .await
                .help(format!("the table is at {root}"))),
        }
    }

    async fn progress(&self, snapshot: &Snapshot) -> Result<Option<i64>> {
        // It is nearly always in the last commit, which saves replaying the log again.
        if let Some(Commit {
            progress: Some(id), ..
        }) = self.commit_at(&snapshot.root, snapshot.version).await?
        {
            return Ok(Some(id));
        }
        state(snapshot)?
            .transaction_version(&*log(&snapshot.root)?, APPLICATION)
            .await
            .map_err(failure)
    }

    async fn commit_at(&self, root: &Location, version: u64) -> Result<Option<Commit>> {
        let log = log(root)?;
        let Some(bytes) = log.read_commit_entry(version).await.map_err(failure)? else {
            return Ok(None);
        };
        actions::read(get_actions(version, &bytes).map_err(failure)?, &log)
            .await
            .map(Some)
    }

    async fn stored_at(&self, root: &Location, version: u64) -> Result<Option<DateTime<Utc>>> {
        Ok(root
            .join(&format!("_delta_log/{version:020}.json"))?
            .metadata()
            .await?
            .map(|file| file.last_modified))
    }

    fn check_writable(&self, snapshot: &Snapshot) -> Result<()> {
        PROTOCOL
            .can_write_to(state(snapshot)?)
            .map_err(|error| failure(error.into()))
    }

    async fn commit(
        &self,
        root: &Location,
        base: Option<&Snapshot>,
        commit: Commit,
    ) -> Result<Snapshot> {
        let before = base.map(state).transpose()?;
        before.map_or(Ok(()), metadata::check_writable)?;
        let mut actions = actions::write(&commit, base.map(|base| base.version));
        if let Some(wanted) = &commit.metadata {
            actions.extend(metadata::write(wanted, before)?);
        }
        // With retries, a writer that lost the race would commit on top of the winner, from a stale plan.
        let properties = CommitProperties::default().with_max_retries(0);
        let properties = properties
            .with_create_checkpoint(false)
            .with_cleanup_expired_logs(Some(false));
        let builder = CommitBuilder::from(properties).with_actions(actions);
        let operation = DeltaOperation::Write {
            mode: SaveMode::Append,
            partition_by: None,
            predicate: None,
        };
        let done = builder
            .build(
                before.map(|state| state as &dyn TableReference),
                log(root)?,
                operation,
            )
            .await
            .map_err(failure)?;
        let committed = snapshot_of(root, done.snapshot.snapshot().clone()).await?;
        // The commit stands without a checkpoint, and a later one makes up for it.
        keep_log_short(&committed).await.ok();
        Ok(committed)
    }
}
