//! CDC from snapshots: the difference from the target's current rows becomes events.
//!
//! ```text
//! upserts = the rows of the snapshot that are no current row
//! deletes = the current rows whose key is not in the snapshot
//! ```
//!
//! All of them have the snapshot's version as their sequence.

use datafusion::arrow::array::{RecordBatch, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{LogicalPlanBuilder, SortExpr, col, lit};
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::text::to_text;
use lakeloom_sql::kernels::wire;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::types;
use lakeloom_sql::value::Value;

use super::EventColumns;
use super::receive::Intake;
use crate::pipeline::graph::PreparedFlow;
use crate::pipeline::graph::cdc::{END_AT, Events, Operation};
use crate::pipeline::refresh::batches::as_json;
use crate::pipeline::refresh::job::Job;
use crate::storage::progress::{FlowProgress, SnapshotVersion};
use crate::storage::table::Metadata;

impl Job<'_> {
    /// Takes in the events that turn the target's current rows into the flow's snapshot.
    pub(super) async fn receive_snapshot(
        &self,
        flow: &PreparedFlow,
        events: &Events,
        done: &mut FlowProgress,
        intake: &mut Intake<'_>,
    ) -> Result<()> {
        let columns = intake.columns;
        let version = Relation::one_row()?.select([("", events.sequence.clone())])?;
        let version = Value::literal(self.engine.scalar(&version.plan).await?);
        let snapshot = self.read_snapshot(flow, columns).await?;
        self.check_keys_are_unique(&snapshot, columns, flow).await?;
        let current = self.current_rows(columns, flow.dialect)?;

        let mut upserts = snapshot.clone();
        // Where a join cannot compare the rows, the fold finds those that are as they were.
        let can_compare = |column: &Column| types::is_orderable(&column.ty);
        if snapshot.columns.iter().all(can_compare) {
            upserts = upserts.anti_join(&snapshot.columns, current.clone())?;
        }
        let current_keys = columns.keys_of(&current);
        let snapshot_keys = snapshot.clone().keep(&columns.keys_of(&snapshot))?;
        let deletes = current.anti_join(&current_keys, snapshot_keys)?;

        for (rows, operation) in [(upserts, Operation::Upsert), (deletes, Operation::Delete)] {
            let events =
                columns.events_from(rows, version.clone(), operation.value(), flow.dialect)?;
            intake.receive(&events, flow.dialect).await?;
        }
        let has_changed = intake.count > 0;
        record_version(flow, &version, has_changed, done)
    }

    /// The payload of the snapshot, spooled: it is read several times, and its rules must count
    /// each row once.
    async fn read_snapshot(&self, flow: &PreparedFlow, columns: &EventColumns) -> Result<Relation> {
        let payload = columns.payload_from(&flow.rows, flow.dialect)?;
        let snapshot = flow.rows.clone().select(payload)?;
        let batches = self.ordered_engine.run(&snapshot.plan).await?;
        self.ordered_engine.spool(&snapshot, batches).await
    }

    /// The payload of the target's rows. In type 2, those are the versions that have not ended.
    fn current_rows(&self, columns: &EventColumns, dialect: Dialect) -> Result<Relation> {
        let payload = Metadata::new(columns.payload().to_vec());
        let mut rows = self.transaction.rows()?;
        // In type 1, a column of that name is the source's own.
        if let Some(end) = rows.find(END_AT).map(Column::value)
            && payload.column(END_AT).is_err()
        {
            rows = rows.filter(end.is_null())?;
        }
        let values = payload.values_from(&rows, dialect)?;
        rows.select(values)
    }

    /// Fails if two rows have one key, because nothing says which of them is the right one.
    async fn check_keys_are_unique(
        &self,
        snapshot: &Relation,
        columns: &EventColumns,
        flow: &PreparedFlow,
    ) -> Result<()> {
        let keys = columns.keys_of(snapshot);
        let first_repeated = LogicalPlanBuilder::from(snapshot.plan.clone())
            .aggregate(keys.iter().map(Column::expr), [count(lit(1)).alias("rows")])?
            .filter(col("rows").gt(lit(1i64)))?
            .sort(keys.iter().map(ascending))?
            .limit(0, Some(1))?
            .build()?;
        let batches = self.engine.collect(&first_repeated).await?;
        let Some(repeated) = batches.iter().find(|batch| batch.num_rows() > 0) else {
            return Ok(());
        };
        let names = keys.iter().map(|key| &key.name);
        let key = RecordBatch::try_from_iter(names.zip(repeated.columns().iter().cloned()))?;
        let key = as_json(&key, flow.dialect)?.concat();
        let message = format!("the snapshot has more than one row for the key {key}");
        let help = "keep one row for each key, or add the column that tells them apart to the keys";
        Err(Kind::Data.error(message).at(&flow.flow.place).help(help))
    }
}

fn ascending(column: &Column) -> SortExpr {
    SortExpr {
        expr: column.expr(),
        asc: true,
        nulls_first: true,
    }
}

/// Records a snapshot's version in the flow's progress. A snapshot that `has_changed` must have a
/// greater one than the last.
fn record_version(
    flow: &PreparedFlow,
    version: &Value,
    has_changed: bool,
    done: &mut FlowProgress,
) -> Result<()> {
    let now = version.constant()?.to_array()?;
    if let Some(last) = &done.snapshot_version {
        let last = wire::read(&[&last.value], &version.ty, Dialect::STORAGE)?;
        let compare = make_comparator(&now, &last, SortOptions::default())?;
        if compare(0, 0).is_le() {
            if !has_changed {
                return Ok(());
            }
            bail!(
                Data at flow.flow.place,
                "the snapshot has changed, but its version {} is not above the last one, {}",
                to_text(&now, flow.dialect)?.value(0),
                to_text(&last, flow.dialect)?.value(0)
            );
        }
    }
    // A version of the user's own is kept even without a change, so that its snapshot is not asked
    // for again.
    let cdc = flow.flow.cdc.as_ref();
    let is_users_own = cdc.is_some_and(|cdc| cdc.sequence_by.is_some());
    if has_changed || is_users_own {
        done.snapshot_version = Some(SnapshotVersion {
            ty: wire::of_type(&version.ty),
            value: wire::write(&now, Dialect::STORAGE)?.remove(0),
        });
    }
    Ok(())
}
