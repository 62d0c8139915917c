//! CDC from snapshots: the difference from the target's present rows becomes events.

use datafusion::arrow::array::{RecordBatch, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{LogicalPlanBuilder, col, lit};
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::text::to_text;
use lakeloom_sql::kernels::wire;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::value::Value;
use lakeloom_sql::{rows, types};

use super::{EventColumns, rows_in};
use crate::pipeline::graph::PreparedFlow;
use crate::pipeline::graph::cdc::{END_AT, Events, Operation};
use crate::pipeline::refresh::dataset::Job;
use crate::storage::progress::{FlowProgress, SnapshotVersion};
use crate::storage::table::{Metadata, scan};

impl Job<'_> {
    pub(super) async fn compare_snapshot(
        &self,
        flow: &PreparedFlow,
        events: &Events,
        shape: &EventColumns,
        done: &mut FlowProgress,
        new: &mut Vec<RecordBatch>,
    ) -> Result<()> {
        let version = Relation::one_row()?.select([("", events.sequence.clone())])?;
        let version = Value::literal(self.update.request.engine.scalar(&version.plan).await?);
        let payload = Metadata::new(shape.payload().to_vec());
        let snapshot = flow
            .rows
            .clone()
            .select(payload.values_from(&flow.rows, flow.dialect)?)?;
        // It is read several times, and its rules must count each row once.
        let engine = &self.update.request.ordered_engine;
        let snapshot = engine
            .spool(&snapshot, engine.run(&snapshot.plan).await?)
            .await?;
        self.check_keys(&snapshot, shape, flow).await?;
        let mut present = scan::read(
            &self.transaction.root,
            &self.transaction.metadata,
            &self.transaction.files(),
        )?;
        if let Some(end) = present
            .find(END_AT)
            .filter(|_| payload.column(END_AT).is_err())
            .map(Column::value)
        {
            present = present.filter(end.is_null())?;
        }
        let present = present
            .clone()
            .select(payload.values_from(&present, flow.dialect)?)?;

        let keys_of = |rows: &Relation| {
            shape
                .keys
                .iter()
                .map(|key| rows.columns[*key].clone())
                .collect::<Vec<_>>()
        };
        let upserts = match snapshot
            .columns
            .iter()
            .all(|column| types::is_orderable(&column.ty))
        {
            true => snapshot
                .clone()
                .anti_join(&snapshot.columns, present.clone())?,
            false => snapshot.clone(),
        };

        let deletes = present.clone().anti_join(
            &keys_of(&present),
            snapshot.clone().keep(&keys_of(&snapshot))?,
        )?;
        for (rows, operation) in [(upserts, Operation::Upsert), (deletes, Operation::Delete)] {
            self.receive(
                shape.events(rows, version.clone(), operation.value(), flow.dialect)?,
                shape,
                new,
            )
            .await?;
        }
        let has_changed = rows_in(new) > 0;
        let (now, ty) = (version.constant()?.to_array()?, &version.ty);
        let last = done
            .snapshot_version
            .as_ref()
            .map(|last| wire::read(&[&last.value], ty, Dialect::STORAGE))
            .transpose()?;
        let is_newer = match &last {
            Some(last) => make_comparator(&now, last, SortOptions::default())?(0, 0).is_gt(),
            None => true,
        };
        if let (Some(last), true, false) = (last, has_changed, is_newer) {
            bail!(
                Data at flow.flow.place,
                "the snapshot has changed, but its version {} is not above the last one, {}",
                to_text(&now, flow.dialect)?.value(0), to_text(&last, flow.dialect)?.value(0)
            );
        }
        // A version of the user's own is kept even without a change, so that its snapshot is not asked for again.
        if has_changed
            || (is_newer
                && flow
                    .flow
                    .cdc
                    .as_ref()
                    .is_some_and(|cdc| cdc.sequence_by.is_some()))
        {
            done.snapshot_version = Some(SnapshotVersion {
                ty: wire::of_type(ty),
                value: wire::write(&now, Dialect::STORAGE)?.remove(0),
            });
        }
        Ok(())
    }

    /// Nothing says which of two rows with one key is the right one.
    async fn check_keys(
        &self,
        snapshot: &Relation,
        shape: &EventColumns,
        flow: &PreparedFlow,
    ) -> Result<()> {
        let keys: Vec<Column> = shape
            .keys
            .iter()
            .map(|key| snapshot.columns[*key].clone())
            .collect();
        let counted = LogicalPlanBuilder::from(snapshot.plan.clone())
            .aggregate(keys.iter().map(Column::expr), [count(lit(1)).alias("rows")])?
            .filter(col("rows").gt(lit(1i64)))?
            .sort(keys.iter().map(|key| key.expr().sort(true, true)))?
            .limit(0, Some(1))?;
        let repeated = self
            .update
            .request
            .engine
            .collect(&counted.build()?)
            .await?;
        let Some(first) = repeated.iter().find(|batch| batch.num_rows() > 0) else {
            return Ok(());
        };
        let named = RecordBatch::try_from_iter(
            keys.iter()
                .map(|key| &key.name)
                .zip(first.columns().iter().cloned()),
        )?;
        let key = rows::objects(&named, true, flow.dialect)?.concat();
        let error = Kind::Data
            .error(format!(
                "the snapshot has more than one row for the key {key}"
            ))
            .at(&flow.flow.place);
        Err(error
            .help("keep one row for each key, or add the column that tells them apart to the keys"))
    }
}
