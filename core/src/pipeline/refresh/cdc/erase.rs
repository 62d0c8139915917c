//! Takes the values of deleted rows out of a target's stored events.

use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::value::Value;

use super::EventColumns;
use super::runs::Runs;
use crate::engine::Engine;
use crate::storage::progress::CdcState;
use crate::storage::table::{Snapshot, discard, row_count};

/// Drops the upserts of each key that the target no longer has, and all events that no longer
/// matter. A delete stays, as its key and its sequence stop a late event from bringing the row back.
/// Says whether that has changed anything.
pub(crate) async fn erase_events(
    engine: &Engine,
    target: &Snapshot,
    state: &mut CdcState,
) -> Result<bool> {
    let Some(layout) = &state.layout else {
        return Ok(false);
    };
    let columns = EventColumns::new(&target.metadata, layout);
    let rows = target.read()?;
    let keys = find_all(&rows, &layout.keys);
    let present = columns.records_of_rows(rows.keep(&keys)?, Value::literal(0i64))?;
    let runs = Runs {
        engine,
        root: &target.root,
        columns: &columns,
    };
    let merged = runs
        .merge(&state.runs, &state.truncate, Some(present))
        .await?;
    if merged.has_less {
        state.runs = vec![merged.run];
    } else {
        let paths = merged.run.into_iter().map(|file| file.path);
        discard(&target.root, paths.collect()).await;
    }
    Ok(merged.has_less)
}

/// Whether each key that a DELETE has taken a version of has lost them all.
pub(crate) async fn has_lost_whole_keys(
    engine: &Engine,
    before: &Snapshot,
    after: &Snapshot,
    state: &CdcState,
) -> Result<bool> {
    let keys = match &state.layout {
        Some(layout) if layout.keeps_history => &layout.keys,
        _ => return Ok(true),
    };
    let new_rows = after.read()?;
    let old_rows = before.read()?;
    let keys_left = new_rows.clone().keep(&find_all(&new_rows, keys))?;
    let old_keys = find_all(&old_rows, keys);
    let old_versions = old_rows.semi_join(&old_keys, keys_left)?;

    let mut batches = engine.run(&old_versions.plan).await?;
    let mut versions = 0;
    while let Some(batch) = batches.try_next().await? {
        versions += batch.num_rows() as u64;
    }
    Ok(versions == row_count(&after.files))
}

/// The columns of `rows` that have these names.
fn find_all<'a>(rows: &Relation, names: impl IntoIterator<Item = &'a String>) -> Vec<Column> {
    let found = names.into_iter().filter_map(|name| rows.find(name));
    found.cloned().collect_vec()
}
