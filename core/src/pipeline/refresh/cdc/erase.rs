//! Takes the values of deleted rows out of a target's stored events.

use datafusion::logical_expr::Expr;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::relation::{Column, Relation};

use super::EventColumns;
use super::files::{event_writer, sorted_by};
use crate::engine::Engine;
use crate::pipeline::graph::cdc::Operation;
use crate::storage::progress::CdcState;
use crate::storage::table::{Snapshot, row_count, scan};

/// Drops the upserts of each key that the target no longer has. A delete keeps only its key and its
/// sequence, which stop a late event from bringing the row back. Says whether that has changed
/// anything.
pub(crate) async fn erase_events(
    engine: &Engine,
    target: &Snapshot,
    state: &mut CdcState,
) -> Result<bool> {
    let Some(layout) = &state.layout else {
        return Ok(false);
    };
    let columns = EventColumns::new(&target.metadata, layout);
    let events = scan::read(&target.root, &columns.stored, &state.events)?;
    let keys = columns.keys_of(&events);
    let rows = target.read()?;
    let target_keys = find_all(&rows, keys.iter().map(|key| &key.name));
    let present = rows.keep(&target_keys)?;

    let operation = events.columns[columns.operation_index()].expr();
    let is_delete = operation.eq(Operation::Delete.value().expr);
    let upserts = events.clone().filter(!is_delete.clone())?;
    let deletes = events.clone().filter(is_delete.clone())?;
    let orphans = upserts.clone().anti_join(&keys, present.clone())?;
    if !has_rows(engine, orphans).await? && !has_content(engine, &deletes, &columns).await? {
        return Ok(false);
    }

    let survivors = upserts.semi_join(&keys, present)?.union([deletes])?;
    let survivors = events.with_rows_of(survivors.plan)?;
    let blanked = blank_content(survivors, &is_delete, &columns)?;
    let mut order = columns.keys.clone();
    order.push(columns.sequence_index());
    let sorted = sorted_by(blanked, &order)?;
    let mut writer = event_writer(&target.root, &columns);
    writer.write_all(engine.run(&sorted.plan).await?).await?;
    state.events = writer.finish().await?;
    Ok(true)
}

/// Whether a column of events is content: of the payload, and no key.
fn is_content(index: usize, columns: &EventColumns) -> bool {
    index < columns.payload().len() && !columns.keys.contains(&index)
}

/// Whether any of the events has content that is not NULL.
async fn has_content(engine: &Engine, events: &Relation, columns: &EventColumns) -> Result<bool> {
    for (index, column) in events.columns.iter().enumerate() {
        if is_content(index, columns) {
            let filled = events.clone().filter(!column.value().is_null())?;
            if has_rows(engine, filled).await? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The events with NULL for the content of those that meet the condition.
fn blank_content(events: Relation, condition: &Expr, columns: &EventColumns) -> Result<Relation> {
    let mut values = Vec::new();
    for (index, column) in events.columns.iter().enumerate() {
        let mut value = column.value();
        if is_content(index, columns) {
            value = value.null_if(condition.clone());
        }
        values.push((column.name.clone(), value));
    }
    events.select(values)
}

/// Fails if a key has lost some of its versions and kept others, which its events would contradict.
pub(crate) async fn check_whole_keys(
    engine: &Engine,
    before: &Snapshot,
    after: &Snapshot,
    state: &CdcState,
) -> Result<()> {
    let keys = match &state.layout {
        Some(layout) if layout.keeps_history => &layout.keys,
        _ => return Ok(()),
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
    if versions != row_count(&after.files) {
        let message = "a DELETE from a table with history must take all versions of a key";
        let help = format!("choose the rows by {} alone", keys.join(" and "));
        return Err(Kind::Invalid.error(message).help(help));
    }
    Ok(())
}

/// The columns of `rows` that have these names.
fn find_all<'a>(rows: &Relation, names: impl IntoIterator<Item = &'a String>) -> Vec<Column> {
    let found = names.into_iter().filter_map(|name| rows.find(name));
    found.cloned().collect_vec()
}

async fn has_rows(engine: &Engine, rows: Relation) -> Result<bool> {
    let first = rows.then(|plan| plan.limit(0, Some(1)))?;
    let batches = engine.collect(&first.plan).await?;
    Ok(batches.iter().any(|batch| batch.num_rows() > 0))
}
