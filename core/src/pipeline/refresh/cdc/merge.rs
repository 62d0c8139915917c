//! Sorts the new events in among the stored ones, folds them, and stores those that still matter.

use datafusion::arrow::array::RecordBatch;
use datafusion::logical_expr::Expr;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Cdc;
use lakeloom_sql::value::Value;

use super::columns::STORED;
use super::difference::Difference;
use super::files::{FileSplit, ascending, event_writer, gather_keys, sorted_by};
use super::fold::Fold;
use super::{EventColumns, sequence_span};
use crate::pipeline::graph::cdc::Operation;
use crate::pipeline::refresh::job::Job;
use crate::storage::progress::CdcState;
use crate::storage::table::{DataFile, scan};

impl Job<'_> {
    /// Merges the new events into the stored ones, and gives what that changes in the target.
    pub(super) async fn merge_events(
        &self,
        new: Vec<RecordBatch>,
        columns: &EventColumns,
        cdc: &Cdc,
        state: &mut CdcState,
    ) -> Result<Difference> {
        let schema = columns.with_arrival();
        let new_keys = gather_keys(&schema, &new, &columns.keys)?;
        let new = Relation::of_batches(schema.clone(), new)?;

        // A truncate has no key, so it is stored apart. Only the latest one matters.
        let truncate = self.latest_truncate(&new, &state.truncate, columns).await?;
        let files = if let Some(truncate) = &truncate
            && columns.is_new(truncate, 0)
        {
            let mut writer = event_writer(&self.transaction.root, columns);
            writer.write(&columns.without_arrival(truncate)?).await?;
            state.truncate = writer.finish().await?;
            FileSplit {
                touched: state.events.clone(),
                untouched: Vec::new(),
            }
        } else {
            FileSplit::by_keys(&state.events, &new_keys)?
        };

        let operation = new.columns[columns.operation_index()].expr();
        let is_keyed = operation.not_eq(Operation::Truncate.value().expr);
        let events = self.with_stored(&new, is_keyed, &files.touched, columns)?;
        let mut order = columns.keys.clone();
        order.extend([columns.sequence_index(), columns.arrival_index()]);
        let events = sorted_by(events, &order)?;

        let mut fold = Fold::new(columns, cdc, &self.transaction.metadata, truncate);
        let mut batches = self.ordered_engine.run(&events.plan).await?;
        let mut writer = event_writer(&self.transaction.root, columns);
        while let Some(batch) = batches.try_next().await? {
            let live = fold.push(&relabel(&schema, &batch)?)?;
            writer.write(&live).await?;
        }
        writer.write(&fold.flush()?).await?;
        state.events = [files.untouched, writer.finish().await?].concat();
        if fold.ties > 0 {
            self.warn_of_ties(fold.ties, cdc);
        }
        Ok(fold.difference)
    }

    /// The truncate with the greatest sequence, as a batch of one event. Among equals the first to
    /// arrive is taken, so one that comes again is not new.
    async fn latest_truncate(
        &self,
        new: &Relation,
        stored: &[DataFile],
        columns: &EventColumns,
    ) -> Result<Option<RecordBatch>> {
        let operation = new.columns[columns.operation_index()].expr();
        let is_truncate = operation.eq(Operation::Truncate.value().expr);
        let truncates = self.with_stored(new, is_truncate, stored, columns)?;
        let latest_first = vec![
            ascending(&new.columns[columns.sequence_index()]).reverse(),
            ascending(&new.columns[columns.arrival_index()]),
        ];
        let sorted = truncates.sort(latest_first)?;
        let latest = sorted.then(|plan| plan.limit(0, Some(1)))?;
        let batches = self.ordered_engine.collect(&latest.plan).await?;
        Ok(batches.into_iter().find(|batch| batch.num_rows() > 0))
    }

    /// The `new` events that meet a condition, and the stored ones of `files`, in the same columns.
    fn with_stored(
        &self,
        new: &Relation,
        condition: Expr,
        files: &[DataFile],
        columns: &EventColumns,
    ) -> Result<Relation> {
        let chosen = new.clone().filter(condition)?;
        let stored = scan::read(&self.transaction.root, &columns.stored, files)?;
        let mut values = stored.values();
        values.push(Value::literal(STORED));
        let unnamed = values.into_iter().map(|value| ("", value)).collect_vec();
        let stored = new.with_rows_of(stored.select(unnamed)?.plan)?;
        new.with_rows_of(stored.union([chosen])?.plan)
    }

    fn warn_of_ties(&self, ties: u64, cdc: &Cdc) {
        let message = format!(
            "{} for {} had the key and the sequence of an earlier one; the later arrival wins",
            count(ties, "event"),
            self.dataset.name
        );
        let warning = Kind::Data.warning(message).at(sequence_span(cdc));
        let help = "to decide it yourself, add a tie-breaker: SEQUENCE BY STRUCT(a, b)";
        self.request.report(warning.help(help));
    }
}
