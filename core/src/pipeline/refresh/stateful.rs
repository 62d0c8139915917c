//! Streaming aggregation and DISTINCT. Each keeps the rows that it may still need in files of its
//! own.
//!
//! The plan above such an operator reads a slot, which is filled here. With `S` for the stored rows
//! and `N` for the new ones that are not late:
//!
//! | Operator | Its slot gets | It stores |
//! | --- | --- | --- |
//! | DISTINCT | The rows of `N` whose keys are not in `S` | `S`, and those rows |
//! | Aggregate | `S + N`, to be aggregated whole | `S + N` |
//! | Aggregate with a watermark | The closed groups of `S + N` | The others |
//!
//! A watermark is the greatest event time so far, less a delay. A group that it has passed is
//! closed: no operator stores its rows any longer, and a new row for it is late.

use datafusion::functions_aggregate::expr_fn::max;
use datafusion::logical_expr::{Expr, lit};
use datafusion::scalar::ScalarValue;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::functions::operators::holds;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{Stateful, StatefulKind, Watermark};
use lakeloom_sql::types;

use super::job::Job;
use crate::engine::Engine;
use crate::pipeline::graph::PreparedFlow;
use crate::storage::progress::{GroupLayout, OperatorState};
use crate::storage::table::{ColumnMeta, DataFile, Metadata, Snapshot, Writer, scan};

/// Above this many, a state's files are rewritten as one.
const MAX_FILES: usize = 16;

impl Job<'_> {
    /// Fills the slot of each operator, and gives their new states.
    pub(super) async fn run_stateful(
        &mut self,
        flow: &PreparedFlow,
        states: &[OperatorState],
    ) -> Result<Vec<OperatorState>> {
        let mut new_states = Vec::new();
        for (index, operator) in flow.effects.stateful.iter().enumerate() {
            let old = states.get(index).cloned().unwrap_or_default();
            let mut new = self.run_operator(operator, &old).await?;
            new.layout = group_layout(operator, &flow.unchecked)?;
            new_states.push(new);
        }
        Ok(new_states)
    }

    async fn run_operator(
        &mut self,
        operator: &Stateful,
        state: &OperatorState,
    ) -> Result<OperatorState> {
        let input = &operator.input;
        let kept = input.clone().keep(&input.columns[..operator.kept])?;

        // Store the new rows.
        let mut new = input.clone();
        if let (Some(watermark), Some(time)) = (&operator.watermark, state.watermark) {
            new = self
                .drop_late_rows(new, is_closed(watermark, &kept, time)?)
                .await?;
        }
        if operator.operator == StatefulKind::Distinct {
            new = new.anti_join(&kept.columns, self.read_state(&kept, &state.files)?)?;
        }
        let new_files = self.write_state(new).await?;
        let mut files = [&state.files[..], &new_files].concat();

        // Advance the watermark.
        let mut time = None;
        let mut closed = lit(false);
        if let Some(watermark) = &operator.watermark {
            let new = self.read_state(&kept, &new_files)?;
            time = self
                .watermark_of(new, watermark)
                .await?
                .max(state.watermark);
            if let Some(time) = time {
                closed = is_closed(watermark, &kept, time)?;
            }
        }

        operator
            .slot
            .fill(match (operator.operator, &operator.watermark) {
                (StatefulKind::Distinct, _) => self.read_state(input, &new_files)?,
                (StatefulKind::Aggregate, None) => self.read_state(&kept, &files)?,
                (StatefulKind::Aggregate, Some(_)) => {
                    self.read_state(&kept, &files)?.filter(closed.clone())?
                }
            })?;

        // Forget the closed groups, which also merges the files.
        if time.is_some() || files.len() > MAX_FILES {
            self.spare_paths
                .extend(new_files.into_iter().map(|file| file.path));
            let open = self.read_state(&kept, &files)?.filter(!closed)?;
            files = self.write_state(open).await?;
        }
        Ok(OperatorState {
            signature: operator.signature.clone(),
            files,
            watermark: time,
            layout: None,
        })
    }

    /// Counts the late rows in the report, and gives the others.
    async fn drop_late_rows(&mut self, rows: Relation, is_late: Expr) -> Result<Relation> {
        let engine = self.ordered_engine;
        // The input must run once, or its rules would count each row twice.
        let arrived = engine.spool(&rows, engine.run(&rows.plan).await?).await?;
        let late = arrived.clone().filter(is_late.clone())?;
        let mut batches = engine.run(&late.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            self.report.rows_late += batch.num_rows() as u64;
        }
        arrived.filter(!is_late)
    }

    /// The greatest event time of these rows, less the delay.
    async fn watermark_of(&self, rows: Relation, watermark: &Watermark) -> Result<Option<i64>> {
        let time = rows.columns[watermark.event_time].expr();
        let greatest = rows.then(|plan| plan.aggregate(Vec::<Expr>::new(), [max(time)]))?;
        let greatest = self.engine.scalar(&greatest.plan).await?;
        let ScalarValue::TimestampMicrosecond(Some(time), _) = greatest else {
            return Ok(None);
        };
        Ok(Some(time.saturating_sub(watermark.delay)))
    }

    /// The rows of state files, as the columns of `shape`.
    fn read_state(&self, shape: &Relation, files: &[DataFile]) -> Result<Relation> {
        let stored = scan::read(self.transaction.root(), &state_columns(shape), files)?;
        shape.with_rows_of(stored.plan)
    }

    async fn write_state(&self, rows: Relation) -> Result<Vec<DataFile>> {
        let mut writer = Writer::for_state(self.transaction.root(), &state_columns(&rows));
        let batches = self.ordered_engine.run(&rows.plan).await?;
        writer.write_all(batches).await?;
        writer.finish().await
    }
}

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
fn group_layout(operator: &Stateful, table_rows: &Relation) -> Result<Option<GroupLayout>> {
    let mut keys = Vec::new();
    for id in &operator.key_ids {
        let Some(column) = table_rows.copy_of(id)? else {
            return Ok(None);
        };
        keys.push(column.name.clone());
    }
    if keys.is_empty() {
        return Ok(None);
    }
    let mut columns = state_columns(&operator.input).columns;
    columns.truncate(operator.kept);
    Ok(Some(GroupLayout { columns, keys }))
}

/// The condition that the watermark, standing at `time`, has passed a row's group.
fn is_closed(watermark: &Watermark, rows: &Relation, time: i64) -> Result<Expr> {
    let closing_time = watermark.closing_time(rows)?.expr;
    Ok(holds(closing_time.lt_eq(lit(types::timestamp_value(time)))))
}

/// The columns of `rows` as state files have them, named by their positions.
fn state_columns(rows: &Relation) -> Metadata {
    let mut columns = Vec::new();
    for (index, column) in rows.columns.iter().enumerate() {
        columns.push(ColumnMeta::new(format!("_{index}"), column.ty.clone()));
    }
    Metadata::new(columns)
}
