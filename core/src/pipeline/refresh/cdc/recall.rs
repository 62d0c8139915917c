//! Adds to an update's events all that is stored of their keys: the target's rows, and the events
//! in its runs.
//!
//! In type 2, a row that ended before the earliest new event cannot change. So a key's long history
//! is not read for an event that comes after it.

use datafusion::arrow::array::RecordBatch;
use datafusion::logical_expr::{Expr, lit};
use datafusion::scalar::ScalarValue;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::{Column, Relation};

use super::receive::Intake;
use super::runs::Runs;
use crate::storage::table::keys::are_among;
use crate::storage::table::statistics::has_range;

impl Intake<'_> {
    /// `rows` are the target's, with their addresses.
    pub(super) async fn recall(
        &mut self,
        runs: &Runs<'_>,
        stored: Relation,
        rows: Relation,
    ) -> Result<()> {
        let columns = self.columns;
        let keys = self.touched_keys()?;

        let addresses = rows.columns[columns.target.columns.len()].value();
        let mut rows = self.with_keys(columns.records_of_rows(rows, addresses)?, keys.as_ref())?;
        if let Some(horizon) = self.horizon()? {
            let end = rows.columns[columns.end_index()].expr();
            rows = rows.filter(end.clone().is_null().or(end.gt_eq(horizon)))?;
        }
        let mut batches = runs.engine.run(&rows.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            // The events of these rows are needed too.
            self.earliest.note(columns.sequences(&batch))?;
            self.sorter.push(&batch).await?;
        }

        let mut events = self.with_keys(stored, keys.as_ref())?;
        if let Some(horizon) = self.horizon()? {
            let sequence = events.columns[columns.sequence_index()].expr();
            events = events.filter(sequence.gt_eq(horizon))?;
        }
        runs.push_events(&events, &mut self.sorter).await
    }

    /// Those of the `records` that have one of the `keys`.
    fn with_keys(&self, records: Relation, keys: Option<&RecordBatch>) -> Result<Relation> {
        let Some(keys) = keys else {
            return Ok(records);
        };
        let own_keys = self.columns.keys_of(&records);
        let own_keys = own_keys.iter().map(Column::expr).collect();
        records.filter(are_among(own_keys, keys.columns())?)
    }

    /// The sequence before which nothing matters. With IGNORE NULL UPDATES there is none, since any
    /// earlier event may supply a value.
    fn horizon(&self) -> Result<Option<Expr>> {
        let layout = &self.columns.layout;
        let has_horizon =
            layout.keeps_history && !layout.ignores_nulls && has_range(&layout.sequence.ty);
        match &self.earliest.0 {
            Some(least) if has_horizon => Ok(Some(lit(ScalarValue::try_from_array(least, 0)?))),
            _ => Ok(None),
        }
    }
}
