//! A table's log: how it is opened, read into a snapshot, and kept short.

use std::sync::Arc;

use chrono::Utc;
use deltalake::DeltaTable;
use deltalake::checkpoints::{cleanup_expired_logs_for, create_checkpoint};
use deltalake::kernel::EagerSnapshot;
use deltalake::logstore::{LogStoreRef, StorageConfig, logstore_with};
use deltalake::table::config::TablePropertiesExt;
use deltalake::table::state::DeltaTableState;
use futures::TryStreamExt;
use lakeloom_core::host::Location;
use lakeloom_core::table_log::Snapshot;
use lakeloom_sql::diagnostic::{Kind, Result};
use object_store::prefix::PrefixStore;
use url::Url;

use super::errors::{failure, in_table};
use super::files::LoggedFile;
use super::metadata;

/// The commits from one checkpoint to the next, as is Spark's default. Opening a table replays
/// those since its last checkpoint.
const CHECKPOINT_INTERVAL: u64 = 10;
/// The checkpoints from one clean-up to the next. A clean-up lists the whole log.
const CLEANUP_INTERVAL: u64 = 10;

/// The log of the table at `root`.
///
/// Delta's kernel misreads a `%` in a table's own path, so it gets a store that starts at the
/// table. Whatever that store is, it can create a file on condition that there is none, as the
/// disk can.
pub(super) fn open(root: &Location) -> Result<LogStoreRef> {
    let store = Arc::new(PrefixStore::new(root.store.clone(), root.path.clone()));
    let start = Url::parse("file:///").map_err(|error| Kind::Engine.error(error.to_string()))?;
    logstore_with(store, &start, StorageConfig::default()).map_err(failure)
}

/// The state of `deltalake` that a snapshot was made of.
pub(super) fn state_of(snapshot: &Snapshot) -> Result<&EagerSnapshot> {
    let state = snapshot.handle.downcast_ref();
    state.ok_or_else(|| Kind::Engine.error("the snapshot is not of a Delta table"))
}

/// The core's snapshot of a state of `deltalake`, with the oldest files first.
pub(super) async fn snapshot_of(root: &Location, state: EagerSnapshot) -> Result<Snapshot> {
    let log = open(root)?;
    let views = state.file_views(&*log, None);
    let mut views: Vec<_> = views.try_collect().await.map_err(failure)?;
    views.sort_by_cached_key(|file| {
        let name = file.path().rsplit('/').next().map(str::to_owned);
        (file.modification_time(), name)
    });
    let metadata = metadata::read(state.metadata()).map_err(|error| in_table(error, root))?;
    let files = views.iter().map(|view| LoggedFile::from(view).for_core());
    let files: Result<Vec<_>> = files.collect();
    let files = files.map_err(|error| in_table(error, root))?;
    Ok(Snapshot {
        root: root.clone(),
        version: state.version(),
        metadata: Arc::new(metadata),
        files: files.into(),
        handle: Arc::new(state),
    })
}

/// Writes a checkpoint if one is due, and now and then deletes the log's expired files.
pub(super) async fn keep_short(table: &Snapshot) -> Result<()> {
    let interval = table.metadata.properties.get("delta.checkpointInterval");
    let interval = interval.and_then(|text| text.parse().ok());
    let interval = interval.unwrap_or(CHECKPOINT_INTERVAL);
    if table.version == 0 || !table.version.is_multiple_of(interval) {
        return Ok(());
    }
    let log = open(&table.root)?;
    let state = state_of(table)?;
    let mut delta = DeltaTable::new(log.clone());
    delta.state = Some(DeltaTableState::new(state.clone()));
    create_checkpoint(&delta, None).await.map_err(failure)?;

    let commits_per_cleanup = interval.saturating_mul(CLEANUP_INTERVAL);
    let is_cleanup_due = table.version.is_multiple_of(commits_per_cleanup);
    if is_cleanup_due && state.table_properties().enable_expired_log_cleanup() {
        // `deltalake` would take a retention that it cannot parse for 30 days.
        let retention = table.metadata.log_retention()?.num_milliseconds();
        let cutoff = Utc::now().timestamp_millis().saturating_sub(retention);
        let cleanup = cleanup_expired_logs_for(table.version, &*log, cutoff, None);
        cleanup.await.map_err(failure)?;
    }
    Ok(())
}
