//! AUTO CDC. A target's rows for a key are a function of that key's events, in order of their sequence.
//!
//! So the events are kept, sorted by key. An update adds the new ones, folds the keys that they touch
//! with and without them, and applies the difference. Arrival order and batching cannot matter.

mod erase;
mod fold;
mod snapshot;

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, Int64Array, RecordBatch};
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::{DataType, Int8Type, Schema, SchemaRef};
pub(crate) use erase::{check_whole_keys, erase_events};
use fold::{Difference, Fold};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Cdc;
use lakeloom_sql::value::Value;
use lakeloom_sql::{rows, types};

use super::dataset::Job;
use super::stateful::state_writer;
use crate::pipeline::graph::cdc::{self, Events, Operation, START_AT};
use crate::pipeline::graph::{Checkpoint, Prepared, PreparedFlow};
use crate::storage::progress::{CdcState, EventLayout, Progress};
use crate::storage::table::changes::ChangeType;
use crate::storage::table::{
    ColumnMeta, DataFile, Metadata, row_count, scan, schema_of, statistics,
};

/// A change to one key rewrites one file of events and one of rows, so files are kept small.
const FILE_ROWS: usize = 32 << 10;
/// Files below a quarter of that are merged once there are this many.
const MAX_SMALL_FILES: usize = 8;

/// The columns of stored events: the payload, the sequence, and the operation.
struct EventColumns {
    stored: Metadata,
    keys: Vec<usize>,
}

impl EventColumns {
    fn new(target: &Metadata, layout: &EventLayout) -> Self {
        let is_history =
            |column: &&ColumnMeta| layout.keeps_history && cdc::is_history_column(&column.name);
        let mut columns = target
            .columns
            .iter()
            .filter(|column| !is_history(column))
            .cloned()
            .collect_vec();
        let keys = columns
            .iter()
            .positions(|column| layout.keys.iter().any(|key| same(&column.name, key)))
            .collect();
        columns.extend([
            layout.sequence.clone(),
            ColumnMeta::new("__lakeloom_operation", DataType::Int8),
        ]);
        Self {
            stored: Metadata::new(columns),
            keys,
        }
    }

    fn payload(&self) -> &[ColumnMeta] {
        &self.stored.columns[..self.sequence()]
    }

    fn sequence(&self) -> usize {
        self.stored.columns.len() - 2
    }

    /// The rows of `source` as events.
    fn events(
        &self,
        source: Relation,
        sequence: Value,
        operation: Value,
        dialect: Dialect,
    ) -> Result<Relation> {
        let ColumnMeta { name, ty, .. } = &self.stored.columns[self.sequence()];
        let mut values = Metadata::new(self.payload().to_vec()).values_from(&source, dialect)?;
        values.extend([
            (
                name.clone(),
                sequence.assign_by_position("SEQUENCE BY", ty, dialect)?,
            ),
            (String::new(), operation),
        ]);
        source.select(values)
    }

    /// Events in memory have one more column: the order of their arrival, which is 0 once they are stored.
    fn arriving(&self) -> SchemaRef {
        schema_of(
            &[
                &self.stored.columns[..],
                &[ColumnMeta::new("__lakeloom_arrival", DataType::Int64)],
            ]
            .concat(),
        )
    }
}

fn layout(target: &Metadata, cdc: &Cdc, events: &Events) -> Result<EventLayout> {
    let sequence = if cdc.keeps_history {
        &target.column(START_AT)?.ty
    } else {
        &events.sequence.ty
    };
    Ok(EventLayout {
        keys: cdc
            .keys
            .iter()
            .map(|key| key.name.to_lowercase())
            .sorted()
            .collect(),
        sequence: ColumnMeta::new("__lakeloom_sequence", sequence.clone()),
        keeps_history: cdc.keeps_history,
    })
}

impl Job<'_> {
    pub(super) async fn apply_changes(
        &mut self,
        prepared: &Prepared,
        flows: &[&PreparedFlow],
        checkpoint: &Checkpoint,
        progress: &mut Progress,
    ) -> Result<()> {
        let is_cdc = self.dataset.flows.iter().any(|flow| flow.cdc.is_some());
        if checkpoint.metadata.is_some() && is_cdc != checkpoint.progress.cdc.is_some() {
            bail!(
                Progress,
                "the table's rows came from {} flow so far",
                if is_cdc { "an append" } else { "a CDC" }
            );
        }
        let Some((cdc, events)) = prepared
            .flows
            .first()
            .and_then(|first| first.flow.cdc.as_ref().zip(first.events.as_ref()))
        else {
            return Ok(());
        };
        let layout = layout(&self.transaction.metadata, cdc, events)?;
        let shape = EventColumns::new(&self.transaction.metadata, &layout);
        let signature = format!(
            "{}, sequence of type {}",
            cdc::signature(cdc),
            types::name(&shape.stored.columns[shape.sequence()].ty)
        );
        let state = progress.cdc.get_or_insert_with(|| CdcState {
            signature: signature.clone(),
            ..CdcState::default()
        });
        if state.signature != signature {
            bail!(
                Progress at cdc.span,
                "the table was built with {}, and the flow now has {signature}",
                state.signature
            );
        }
        state.layout = Some(layout);
        let mut new = Vec::new();
        for (flow, events) in flows
            .iter()
            .filter_map(|flow| Some((flow, flow.events.as_ref()?)))
        {
            let before = rows_in(&new);
            match progress
                .flows
                .get_mut(&flow.flow.name)
                .filter(|_| cdc.from_snapshot)
            {
                Some(done) => {
                    self.compare_snapshot(flow, events, &shape, done, &mut new)
                        .await?
                }
                None => {
                    self.receive(
                        shape.events(
                            flow.rows.clone(),
                            events.sequence.clone(),
                            events.operation.clone(),
                            flow.dialect,
                        )?,
                        &shape,
                        &mut new,
                    )
                    .await?
                }
            }
            self.account(flow, rows_in(&new) - before)?;
        }
        if new.is_empty() {
            return Ok(());
        }
        self.check_events(&new, &shape, cdc, self.dataset.flows[0].defined.dialect)?;
        let difference = self.fold_events(new, &shape, cdc, state).await?;
        self.apply_difference(difference, &shape, cdc).await
    }

    /// Adds events to `new`, numbered as they arrive.
    async fn receive(
        &self,
        events: Relation,
        shape: &EventColumns,
        new: &mut Vec<RecordBatch>,
    ) -> Result<()> {
        let mut batches = self.update.request.ordered_engine.run(&events.plan).await?;
        let mut arrived = rows_in(new) as i64;
        while let Some(batch) = batches.try_next().await? {
            let arrival = Arc::new(Int64Array::from_iter_values(
                (arrived + 1..).take(batch.num_rows()),
            ));
            arrived += batch.num_rows() as i64;
            if batch.num_rows() > 0 {
                new.push(RecordBatch::try_new(
                    shape.arriving(),
                    [batch.columns(), &[arrival as _]].concat(),
                )?);
            }
        }
        Ok(())
    }

    fn check_events(
        &self,
        new: &[RecordBatch],
        shape: &EventColumns,
        cdc: &Cdc,
        dialect: Dialect,
    ) -> Result<()> {
        let mut null_keys = 0;
        for batch in new {
            let (sequence, operations) = (
                batch.column(shape.sequence()),
                batch
                    .column(shape.sequence() + 1)
                    .as_primitive::<Int8Type>(),
            );
            if let Some(row) = (0..batch.num_rows()).find(|row| sequence.is_null(*row)) {
                let row = rows::objects(
                    &batch
                        .slice(row, 1)
                        .project(&(0..shape.sequence()).collect_vec())?,
                    true,
                    dialect,
                )?
                .concat();
                let error = Kind::Data.error(
                    "an event's sequence is NULL, so it has no place in the order of changes",
                );
                return Err(error
                    .at(cdc
                        .sequence_by
                        .as_ref()
                        .map_or(&cdc.span, |expr| &expr.span))
                    .help(format!("the row: {row}")));
            }
            let has_null_key = |row: &usize| {
                shape
                    .keys
                    .iter()
                    .any(|key| batch.column(*key).is_null(*row))
            };
            null_keys += (0..batch.num_rows())
                .filter(has_null_key)
                .filter(|row| operations.value(*row) != Operation::Truncate as i8)
                .count();
        }
        if null_keys > 0 {
            let message = format!(
                "{} for {} had a NULL key; NULL keys match each other",
                count(null_keys as u64, "event"),
                self.dataset.name
            );
            self.update
                .request
                .report(Kind::Data.warning(message).at(&cdc.keys[0].span));
        }
        Ok(())
    }

    /// Merges the new events into the stored ones, and gives what that changes in the target.
    async fn fold_events(
        &self,
        new: Vec<RecordBatch>,
        shape: &EventColumns,
        cdc: &Cdc,
        state: &mut CdcState,
    ) -> Result<Difference> {
        let engine = &self.update.request.ordered_engine;
        let keys = gather(&shape.arriving(), &new, &shape.keys)?;
        let new = Relation::of_batches(shape.arriving(), new)?;
        let (sequence, operation) = (
            new.columns[shape.sequence()].expr(),
            new.columns[shape.sequence() + 1].expr(),
        );
        let stored = |files: &[DataFile]| {
            let events = scan::read(&self.transaction.root, &shape.stored, files)?;
            let values = events
                .values()
                .into_iter()
                .chain([Value::literal(0i64)])
                .map(|value| ("", value))
                .collect_vec();
            new.with_rows_of(events.select(values)?.plan)
        };
        let merged = |files: &[DataFile], new_ones: Relation| {
            new.with_rows_of(stored(files)?.union([new_ones])?.plan)
        };

        let truncates = merged(
            &state.truncate,
            new.clone()
                .filter(operation.clone().eq(Operation::Truncate.value().expr))?,
        )?;
        let latest_first = vec![
            sequence.clone().sort(false, false),
            new.columns[shape.sequence() + 2].expr().sort(true, true),
        ];
        let truncate = engine
            .collect(
                &truncates
                    .sort(latest_first)?
                    .then(|plan| plan.limit(0, Some(1)))?
                    .plan,
            )
            .await?;
        let truncate = truncate.into_iter().find(|batch| batch.num_rows() > 0);
        let mut fold = Fold::new(shape, cdc, &self.transaction.metadata, truncate.as_ref());
        if let Some(truncate) = truncate.filter(|_| fold.truncates()) {
            let mut writer = state_writer(&self.transaction.root, &shape.stored);
            writer
                .write(&truncate.project(&(0..shape.stored.columns.len()).collect_vec())?)
                .await?;
            state.truncate = writer.finish().await?;
        }

        let (touched, untouched) = if fold.truncates() {
            (state.events.clone(), Vec::new())
        } else {
            to_rewrite(&state.events, &keys)?
        };
        let order = shape
            .keys
            .iter()
            .copied()
            .chain([shape.sequence(), shape.sequence() + 2])
            .map(|index| new.columns[index].expr().sort(true, true));
        let events = merged(
            &touched,
            new.clone()
                .filter(operation.not_eq(Operation::Truncate.value().expr))?,
        )?
        .sort(order.collect())?;
        let mut batches = engine.run(&events.plan).await?;
        let mut writer = state_writer(&self.transaction.root, &shape.stored);
        writer.max_file_rows = FILE_ROWS;
        while let Some(batch) = batches.try_next().await? {
            writer
                .write(&fold.push(&relabel(&shape.arriving(), &batch)?)?)
                .await?;
        }
        writer.write(&fold.flush()?).await?;
        state.events = [untouched, writer.finish().await?].concat();
        if fold.ties > 0 {
            let message = format!(
                "{} for {} had the key and the sequence of an earlier one; the later arrival wins",
                count(fold.ties, "event"),
                self.dataset.name
            );
            let place = cdc
                .sequence_by
                .as_ref()
                .map_or(&cdc.span, |expr| &expr.span);
            self.update.request.report(
                Kind::Data
                    .warning(message)
                    .at(place)
                    .help("to decide it yourself, add a tie-breaker: SEQUENCE BY STRUCT(a, b)"),
            );
        }
        Ok(fold.difference)
    }

    /// Rewrites the files that hold a changed row, sorted by key so that their statistics stay narrow.
    async fn apply_difference(
        &mut self,
        difference: Difference,
        shape: &EventColumns,
        cdc: &Cdc,
    ) -> Result<()> {
        let metadata = self.transaction.metadata.clone();
        let Difference([deleted, before, after, inserted]) = difference;
        let (gone, come) = (
            [&deleted[..], &before].concat(),
            [&after[..], &inserted].concat(),
        );
        self.report.rows_written += rows_in(&come);
        self.report.rows_deleted += rows_in(&deleted);
        let key_names = shape
            .keys
            .iter()
            .map(|key| shape.stored.columns[*key].name.as_str());
        let identity = key_names
            .chain(cdc.keeps_history.then_some(START_AT))
            .map(|name| Ok(metadata.schema().index_of(&metadata.column(name)?.name)?));
        let identity = identity.collect::<Result<Vec<_>>>()?;
        let gone = gather(&metadata.schema(), &gone, &identity)?;

        let touched = if gone.num_rows() == 0 {
            Vec::new()
        } else {
            to_rewrite(&self.transaction.files(), &gone)?.0
        };
        let kept = scan::read(&self.transaction.root, &metadata, &touched)?;
        let keys = identity
            .iter()
            .map(|index| kept.columns[*index].clone())
            .collect_vec();
        let kept = kept.anti_join(&keys, Relation::of_batches(gone.schema(), vec![gone])?)?;
        let rows = kept.union([Relation::of_batches(metadata.schema(), come)?])?;
        let order = identity
            .iter()
            .map(|index| rows.columns[*index].expr().sort(true, true))
            .collect();
        self.transaction.rows.max_file_rows = FILE_ROWS;
        self.transaction
            .add_all(
                self.update
                    .request
                    .ordered_engine
                    .run(&rows.sort(order)?.plan)
                    .await?,
            )
            .await?;
        if !touched.is_empty() {
            let changes = [
                (ChangeType::Delete, deleted),
                (ChangeType::UpdatePreimage, before),
                (ChangeType::UpdatePostimage, after),
                (ChangeType::Insert, inserted),
            ];
            for (change, batches) in changes {
                for rows in &batches {
                    self.transaction.record(change, rows).await?;
                }
            }
        }
        self.transaction.commit.removed.extend(touched);
        Ok(())
    }
}

fn rows_in(batches: &[RecordBatch]) -> u64 {
    batches.iter().map(|batch| batch.num_rows() as u64).sum()
}

/// These columns of all the batches, as one batch.
fn gather(schema: &Schema, batches: &[RecordBatch], columns: &[usize]) -> Result<RecordBatch> {
    let parts: Vec<_> = batches
        .iter()
        .map(|batch| batch.project(columns))
        .try_collect()?;
    Ok(concat_batches(&Arc::new(schema.project(columns)?), &parts)?)
}

/// The files that may hold one of `keys`, with the small ones if those are many; and the other files.
fn to_rewrite(files: &[DataFile], keys: &RecordBatch) -> Result<(Vec<DataFile>, Vec<DataFile>)> {
    let is_small = |file: &DataFile| {
        row_count(std::slice::from_ref(file)) < FILE_ROWS as u64 / 4
            && file.partition_values.is_empty()
    };
    let merges = files.iter().filter(|file| is_small(file)).count() > MAX_SMALL_FILES;
    let sides = files
        .iter()
        .cloned()
        .zip(statistics::may_hold(files, keys)?);
    Ok(sides.partition_map(|(file, holds)| {
        if holds || (merges && is_small(&file)) {
            itertools::Either::Left(file)
        } else {
            itertools::Either::Right(file)
        }
    }))
}
