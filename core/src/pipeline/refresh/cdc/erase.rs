//! Takes the values of deleted rows out of a target's stored events.

use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::relation::{Column, Relation};

use super::{EventColumns, FILE_ROWS};
use crate::engine::Engine;
use crate::pipeline::graph::cdc::Operation;
use crate::pipeline::refresh::stateful::state_writer;
use crate::storage::progress::CdcState;
use crate::storage::table::{Snapshot, row_count, scan};

/// Drops the upserts of each key that the target no longer has. A delete keeps only its key and its sequence, which stop
/// a late event from bringing the row back. Says whether that has changed anything.
pub(crate) async fn erase_events(
    engine: &Engine,
    target: &Snapshot,
    state: &mut CdcState,
) -> Result<bool> {
    let Some(layout) = &state.layout else {
        return Ok(false);
    };
    let shape = EventColumns::new(&target.metadata, layout);
    let events = scan::read(&target.root, &shape.stored, &state.events)?;
    let keys: Vec<Column> = shape
        .keys
        .iter()
        .map(|key| events.columns[*key].clone())
        .collect();
    let rows = target.read()?;
    let present = keys
        .iter()
        .filter_map(|key| rows.find(&key.name).cloned())
        .collect_vec();
    let present = rows.keep(&present)?;

    let is_delete = events.columns[shape.sequence() + 1]
        .expr()
        .eq(Operation::Delete.value().expr);
    let is_content = |index: usize| index < shape.sequence() && !shape.keys.contains(&index);
    let upserts = events.clone().filter(!is_delete.clone())?;
    let deletes = events.clone().filter(is_delete.clone())?;
    let mut has_work = has_rows(engine, upserts.clone().anti_join(&keys, present.clone())?).await?;
    for (_, column) in events
        .columns
        .iter()
        .enumerate()
        .filter(|(index, _)| is_content(*index))
    {
        has_work = has_work
            || has_rows(engine, deletes.clone().filter(!column.value().is_null())?).await?;
    }
    if !has_work {
        return Ok(false);
    }

    let kept = events.with_rows_of(upserts.semi_join(&keys, present)?.union([deletes])?.plan)?;
    let blanked = kept.columns.iter().enumerate().map(|(index, column)| {
        let value = if is_content(index) {
            column.value().null_if(is_delete.clone())
        } else {
            column.value()
        };
        (column.name.clone(), value)
    });
    let kept = kept.clone().select(blanked.collect_vec())?;
    let order = shape
        .keys
        .iter()
        .copied()
        .chain([shape.sequence()])
        .map(|index| kept.columns[index].expr().sort(true, true));
    let sorted = kept.clone().sort(order.collect())?;
    let mut writer = state_writer(&target.root, &shape.stored);
    writer.max_file_rows = FILE_ROWS;
    writer.write_all(engine.run(&sorted.plan).await?).await?;
    state.events = writer.finish().await?;
    Ok(true)
}

/// Fails if a key has lost some of its versions and kept others, which its events would contradict.
pub(crate) async fn check_whole_keys(
    engine: &Engine,
    before: &Snapshot,
    after: &Snapshot,
    state: &CdcState,
) -> Result<()> {
    let Some(layout) = state.layout.as_ref().filter(|layout| layout.keeps_history) else {
        return Ok(());
    };
    let keys_of = |rows: &Relation| {
        layout
            .keys
            .iter()
            .filter_map(|key| rows.find(key).cloned())
            .collect_vec()
    };
    let left = after.read()?;
    let all = before.read()?;
    let mut of_keys_left = engine
        .run(
            &all.clone()
                .semi_join(&keys_of(&all), left.clone().keep(&keys_of(&left))?)?
                .plan,
        )
        .await?;
    let mut rows = 0;
    while let Some(batch) = of_keys_left.try_next().await? {
        rows += batch.num_rows() as u64;
    }
    if rows != row_count(&after.files) {
        let error = Kind::Invalid
            .error("a DELETE from a table with history must take all versions of a key");
        return Err(error.help(format!(
            "choose the rows by {} alone",
            layout.keys.join(" and ")
        )));
    }
    Ok(())
}

async fn has_rows(engine: &Engine, rows: Relation) -> Result<bool> {
    let first = engine
        .collect(&rows.then(|plan| plan.limit(0, Some(1)))?.plan)
        .await?;
    Ok(first.iter().any(|batch| batch.num_rows() > 0))
}
