//! Takes a group out of an operator's state, when a DELETE has taken it out of the table.

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::Operator;

use super::kept::by_position;
use crate::engine::Engine;
use crate::storage::progress::{GroupLayout, OperatorState};
use crate::storage::table::{Metadata, Snapshot, Writer, scan};

/// Drops the kept rows of each group that a DELETE has taken from the table.
pub(crate) async fn erase_groups(
    engine: &Engine,
    before: &Snapshot,
    after: &Snapshot,
    state: &mut OperatorState,
) -> Result<()> {
    let Some(layout) = &state.layout else {
        return Ok(());
    };
    let keys_of = |table: &Snapshot| {
        let rows = table.read()?;
        let keys = layout.keys.iter().filter_map(|key| rows.find(key));
        let keys = keys.cloned().collect_vec();
        rows.keep(&keys)
    };
    let old_keys = keys_of(before)?;
    if old_keys.columns.len() < layout.keys.len() {
        return Ok(());
    }
    let new_keys = keys_of(after)?;
    let erased_keys = old_keys.clone().anti_join(&old_keys.columns, new_keys)?;

    let metadata = Metadata::new(layout.columns.clone());
    let kept = scan::read(&before.root, &metadata, &state.files)?;
    let key_columns = kept.columns[..layout.keys.len()].to_vec();
    let survivors = kept.anti_join(&key_columns, erased_keys)?;
    let mut writer = Writer::for_state(&before.root, &metadata);
    writer.write_all(engine.run(&survivors.plan).await?).await?;
    state.files = writer.finish().await?;
    Ok(())
}

/// What [`erase_groups`] needs to know of an operator. There is such a layout only if each of its
/// keys reaches a column of the table unchanged.
pub(super) fn group_layout(
    operator: &Operator,
    table_rows: &Relation,
) -> Result<Option<GroupLayout>> {
    let (key_ids, kept) = match operator {
        Operator::Distinct(firsts) => (firsts.key_ids.clone(), firsts.kept.clone()),
        Operator::Aggregate(groups) => {
            let mut kept = groups.input.rows.clone();
            if let Some(totals) = &groups.totals {
                kept = totals.of(kept)?;
            }
            (
                groups.keys.iter().map(|key| key.id.clone()).collect(),
                kept.columns,
            )
        }
        Operator::Sessions(_) | Operator::Join(_) => return Ok(None),
    };
    let mut keys = Vec::new();
    for id in &key_ids {
        let Some(column) = table_rows.copy_of(id)? else {
            return Ok(None);
        };
        keys.push(column.name.clone());
    }
    if keys.is_empty() {
        return Ok(None);
    }
    let columns = by_position(kept.iter().map(|column| &column.ty)).columns;
    Ok(Some(GroupLayout { columns, keys }))
}
