//! Streaming aggregation and DISTINCT. Each keeps the rows that it may still need in files of its own.

use datafusion::functions_aggregate::expr_fn::max;
use datafusion::logical_expr::{Expr, lit};
use datafusion::scalar::ScalarValue;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::functions::operators::holds;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{Operator, Stateful, Watermark};
use lakeloom_sql::types;

use super::dataset::Job;
use crate::engine::Engine;
use crate::location::Location;
use crate::pipeline::graph::PreparedFlow;
use crate::storage::progress::{GroupLayout, OperatorState};
use crate::storage::table::{
    ColumnMeta, DataFile, Metadata, PRIVATE_FOLDER, Snapshot, Writer, scan,
};

/// Above this many, a state's files are rewritten as one.
const MAX_FILES: usize = 16;

impl Job<'_> {
    /// Fills the slot of each operator, and gives their new states.
    pub(super) async fn run_stateful(
        &mut self,
        flow: &PreparedFlow,
        states: &[OperatorState],
    ) -> Result<Vec<OperatorState>> {
        let mut next = Vec::new();
        for (index, operator) in flow.effects.stateful.iter().enumerate() {
            let mut state = self
                .step(operator, &states.get(index).cloned().unwrap_or_default())
                .await?;
            state.layout = layout_of(operator, &flow.unchecked)?;
            next.push(state);
        }
        Ok(next)
    }

    async fn step(&mut self, operator: &Stateful, state: &OperatorState) -> Result<OperatorState> {
        let (root, shape) = (
            self.transaction.root.clone(),
            &operator
                .input
                .clone()
                .keep(&operator.input.columns[..operator.kept])?,
        );
        let read_as = |shape: &Relation, files: &[DataFile]| {
            shape.with_rows_of(scan::read(&root, &stored_as(shape), files)?.plan)
        };
        let read = |files: &[DataFile]| read_as(shape, files);
        let mut new = operator.input.clone();
        if let (Some(watermark), Some(time)) = (&operator.watermark, state.watermark) {
            let engine = &self.update.request.ordered_engine;
            let is_late = is_closed(watermark, shape, time)?;
            // The input must run once, or its rules would count each row twice.
            let arrived = engine.spool(&new, engine.run(&new.plan).await?).await?;
            let mut late = engine
                .run(&arrived.clone().filter(is_late.clone())?.plan)
                .await?;
            while let Some(batch) = late.try_next().await? {
                self.report.rows_late += batch.num_rows() as u64;
            }
            new = arrived.filter(!is_late)?;
        }
        if operator.operator == Operator::Distinct {
            new = new.anti_join(&shape.columns, read(&state.files)?)?;
        }
        let new = self.store(new).await?;
        let all = [&state.files[..], &new].concat();
        let time = match &operator.watermark {
            Some(watermark) => self
                .latest(read(&new)?, watermark)
                .await?
                .max(state.watermark),
            None => None,
        };
        let closed = operator
            .watermark
            .as_ref()
            .zip(time)
            .map(|(watermark, time)| is_closed(watermark, shape, time))
            .transpose()?;
        operator
            .slot
            .fill(match (operator.operator, &operator.watermark) {
                (Operator::Distinct, _) => read_as(&operator.input, &new)?,
                (Operator::Aggregate, None) => read(&all)?,
                (Operator::Aggregate, Some(_)) => {
                    read(&all)?.filter(closed.clone().unwrap_or(lit(false)))?
                }
            })?;
        let files = match closed {
            None if all.len() <= MAX_FILES => all,
            closed => {
                self.spare_files.extend(new);
                self.store(read(&all)?.filter(!closed.unwrap_or(lit(false)))?)
                    .await?
            }
        };
        Ok(OperatorState {
            signature: operator.signature.clone(),
            files,
            watermark: time,
            layout: None,
        })
    }

    async fn store(&self, rows: Relation) -> Result<Vec<DataFile>> {
        let mut writer = state_writer(&self.transaction.root, &stored_as(&rows));
        let mut batches = self.update.request.ordered_engine.run(&rows.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            writer.write(&batch).await?;
        }
        writer.finish().await
    }

    /// The greatest event time, less the delay.
    async fn latest(&self, rows: Relation, watermark: &Watermark) -> Result<Option<i64>> {
        let time = rows.columns[watermark.event_time].expr();
        let greatest = rows.then(|plan| plan.aggregate(Vec::<Expr>::new(), [max(time)]))?;
        Ok(
            match self.update.request.engine.scalar(&greatest.plan).await? {
                ScalarValue::TimestampMicrosecond(Some(time), _) => {
                    Some(time.saturating_sub(watermark.delay))
                }
                _ => None,
            },
        )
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
        let keys = layout
            .keys
            .iter()
            .filter_map(|key| rows.find(key).cloned())
            .collect_vec();
        rows.keep(&keys)
    };
    let old_keys = keys_of(before)?;
    if old_keys.columns.len() < layout.keys.len() {
        return Ok(());
    }
    let erased_keys = old_keys
        .clone()
        .anti_join(&old_keys.columns, keys_of(after)?)?;

    let stored = Metadata::new(layout.columns.clone());
    let kept = scan::read(&before.root, &stored, &state.files)?;
    let survivors = kept
        .clone()
        .anti_join(&kept.columns[..layout.keys.len()], erased_keys)?;
    let mut writer = state_writer(&before.root, &stored);
    writer.write_all(engine.run(&survivors.plan).await?).await?;
    state.files = writer.finish().await?;
    Ok(())
}

/// None unless each of the operator's keys reaches a column of the table unchanged.
fn layout_of(operator: &Stateful, table_rows: &Relation) -> Result<Option<GroupLayout>> {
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
    let mut columns = stored_as(&operator.input).columns;
    columns.truncate(operator.kept);
    Ok(Some(GroupLayout { columns, keys }))
}

pub(super) fn state_writer(root: &Location, metadata: &Metadata) -> Writer {
    Writer::new(
        root,
        &format!("{PRIVATE_FOLDER}state/"),
        0,
        metadata.schema(),
        &[],
    )
}

/// Whether the watermark, standing at `time`, has passed a row's group.
fn is_closed(watermark: &Watermark, rows: &Relation, time: i64) -> Result<Expr> {
    Ok(holds(
        watermark
            .closing_time(rows)?
            .expr
            .lt_eq(lit(types::timestamp_value(time))),
    ))
}

fn stored_as(rows: &Relation) -> Metadata {
    Metadata::new(
        rows.columns
            .iter()
            .enumerate()
            .map(|(index, column)| ColumnMeta::new(format!("_{index}"), column.ty.clone()))
            .collect(),
    )
}
