//! Takes new events into memory, and checks that they can be put in order.

use std::sync::Arc;

use datafusion::arrow::array::{Array, Int64Array, RecordBatch};
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Cdc;

use super::{EventColumns, sequence_span};
use crate::pipeline::graph::PreparedFlow;
use crate::pipeline::graph::cdc::{Events, Operation};
use crate::pipeline::refresh::batches::{as_json, rows_in};
use crate::pipeline::refresh::job::Job;

impl Job<'_> {
    /// Adds to `new` the rows of a feed of changes, each of which is an event.
    pub(super) async fn receive_feed(
        &self,
        flow: &PreparedFlow,
        events: &Events,
        columns: &EventColumns,
        new: &mut Vec<RecordBatch>,
    ) -> Result<()> {
        let sequence = events.sequence.clone();
        let operation = events.operation.clone();
        let events = columns.events_from(flow.rows.clone(), sequence, operation, flow.dialect)?;
        self.receive(events, columns, new).await
    }

    /// Adds events to `new`, numbered as they arrive.
    pub(super) async fn receive(
        &self,
        events: Relation,
        columns: &EventColumns,
        new: &mut Vec<RecordBatch>,
    ) -> Result<()> {
        let mut batches = self.ordered_engine.run(&events.plan).await?;
        let mut next_arrival = rows_in(new) as i64 + 1;
        while let Some(batch) = batches.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            let arrivals = Int64Array::from_iter_values((next_arrival..).take(batch.num_rows()));
            next_arrival += batch.num_rows() as i64;
            let values = [batch.columns(), &[Arc::new(arrivals) as _]].concat();
            new.push(RecordBatch::try_new(columns.with_arrival(), values)?);
        }
        Ok(())
    }

    /// Fails if an event has no sequence, and warns of those that have a NULL key.
    pub(super) fn check_events(
        &self,
        new: &[RecordBatch],
        columns: &EventColumns,
        cdc: &Cdc,
    ) -> Result<()> {
        let mut null_keys = 0;
        for events in new {
            let sequences = columns.sequences(events);
            if let Some(row) = (0..events.num_rows()).find(|row| sequences.is_null(*row)) {
                let payload = columns.only_payload(&events.slice(row, 1))?;
                let shown = as_json(&payload, self.dataset.flows[0].defined.dialect)?.concat();
                return Err(Kind::Data
                    .error(
                        "an event's sequence is NULL, so it has no place in the order of changes",
                    )
                    .at(sequence_span(cdc))
                    .help(format!("the row: {shown}")));
            }
            null_keys += count_null_keys(events, columns);
        }
        if null_keys > 0 {
            let message = format!(
                "{} for {} had a NULL key; NULL keys match each other",
                count(null_keys as u64, "event"),
                self.dataset.name
            );
            self.request
                .report(Kind::Data.warning(message).at(&cdc.keys[0].span));
        }
        Ok(())
    }
}

/// How many events have a NULL in their key. A truncate needs no key, and does not count.
fn count_null_keys(events: &RecordBatch, columns: &EventColumns) -> usize {
    let operations = columns.operations(events);
    let is_truncate = |row| operations.value(row) == Operation::Truncate as i8;
    let has_null_key = |row| {
        columns
            .keys
            .iter()
            .any(|key| events.column(*key).is_null(row))
    };
    let rows = 0..events.num_rows();
    rows.filter(|row| has_null_key(*row) && !is_truncate(*row))
        .count()
}
