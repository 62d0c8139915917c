//! Lets a statement change the rows of a target. The stored events of each key that it touches are
//! replaced by events that give exactly the rows which the key has afterwards.
//!
//! | Target | The events of a row |
//! | --- | --- |
//! | Type 1 | An upsert with the key's latest sequence. A new key has none, so any event wins. |
//! | Type 2 | An upsert at its start, and a delete at its end unless the next row starts there |

use datafusion::common::JoinType;
use datafusion::functions_window::expr_fn::lead;
use datafusion::logical_expr::{Expr, ExprFunctionExt, Operator, lit};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::value::{Value, balanced};

use super::EventColumns;
use super::runs::Runs;
use crate::engine::Engine;
use crate::pipeline::graph::cdc::Operation;
use crate::storage::progress::{CdcState, Run};
use crate::storage::table::{Snapshot, discard, scan};

/// Makes the `state` agree with the target as it is `after` a statement.
pub(crate) async fn restate_events(
    engine: &Engine,
    before: &Snapshot,
    after: &Snapshot,
    state: &mut CdcState,
) -> Result<()> {
    let Some(layout) = &state.layout else {
        return Ok(());
    };
    let columns = EventColumns::new(&after.metadata, layout);
    let runs = Runs {
        engine,
        root: &after.root,
        columns: &columns,
    };
    let mut scratch = Vec::new();
    let restated = runs.restate(before, after, state, &mut scratch).await;
    let paths = scratch.into_iter().flatten().map(|file| file.path);
    discard(&after.root, paths.collect()).await;
    state.runs = vec![restated?];
    Ok(())
}

impl Runs<'_> {
    /// The one run that the target has afterwards. Those that it takes on the way go to `scratch`.
    async fn restate(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        state: &CdcState,
        scratch: &mut Vec<Run>,
    ) -> Result<Run> {
        let columns = self.columns;
        let touched = self.touched_keys(before, after)?;
        let touched = self.engine.computed(&touched).await?;
        let rows = columns.records_of_rows(after.read()?, Value::literal(0i64))?;
        let rows = rows
            .clone()
            .semi_join(&columns.keys_of(&rows), touched.copy()?)?;
        self.check_could_follow_from_events(rows.copy()?).await?;

        scratch.push(self.merge(&state.runs, &state.truncate, None).await?.run);
        let stored = scan::read(self.root, &columns.stored, &scratch[0])?;
        let keys = columns.keys_of(&stored);
        let operation = stored.columns[columns.operation_index()].expr();
        let deletes = stored
            .clone()
            .filter(operation.eq(Operation::Delete.value().expr))?;
        let keys_with_rows = rows.clone().keep(&columns.keys_of(&rows))?.copy()?;
        let mut parts = vec![
            stored.clone().anti_join(&keys, touched)?,
            deletes.anti_join(&keys, keys_with_rows)?,
        ];
        if columns.layout.keeps_history {
            let start = rows.columns[columns.sequence_index()].value();
            let end = rows.columns[columns.end_index()].value();
            let ended = rows.clone().filter(!end.is_null())?;
            parts.push(self.as_events(ended, end, Operation::Delete)?);
            parts.push(self.as_events(rows, start, Operation::Upsert)?);
        } else {
            let (rows, latest) = self.with_latest_sequence(rows, stored)?;
            parts.push(self.as_events(rows, latest, Operation::Upsert)?);
        }
        for part in parts {
            let mut writer = self.writer();
            writer.write_all(self.engine.run(&part.plan).await?).await?;
            scratch.push(writer.finish().await?);
        }
        Ok(self.merge(&scratch[1..], &[], None).await?.run)
    }

    /// The keys of the rows that only one of two versions has.
    fn touched_keys(&self, before: &Snapshot, after: &Snapshot) -> Result<Relation> {
        let only_in = |one: &Snapshot, other: &Snapshot| {
            scan::read(self.root, &after.metadata, &one.files_not_in(other))
        };
        let gone = only_in(before, after)?.except_all(only_in(after, before)?)?;
        let new = only_in(after, before)?.except_all(only_in(before, after)?)?;
        let changed = gone.union([new])?;
        let changed = self
            .columns
            .records_of_rows(changed, Value::literal(0i64))?;
        changed.clone().keep(&self.columns.keys_of(&changed))
    }

    /// Fails if no events could give the records of these `rows`.
    async fn check_could_follow_from_events(&self, rows: Relation) -> Result<()> {
        let columns = self.columns;
        let start = rows.columns[columns.sequence_index()].value();
        let keys = columns.keys_of(&rows).iter().map(Column::expr).collect();
        let place = start.clone().key();
        let next = Column::new("next", place.ty.clone());
        let next_start = lead(place.expr.clone(), Some(1), None)
            .partition_by(keys)
            .order_by(vec![place.expr.clone().sort(true, true)])
            .build()?;
        let has_next = next.expr().is_not_null();
        let (is_wrong, rule) = if columns.layout.keeps_history {
            let end = rows.columns[columns.end_index()].value();
            let is_open = end.is_null();
            let end = end.key().expr;
            let is_empty = (!is_open.clone()).and(end.clone().lt_eq(place.expr));
            let overlaps = has_next.and(is_open.or(end.gt(next.expr())));
            let rule = "each row has a `__START_AT`, ends after it, and ends before the next one of its key starts";
            (start.is_null().or(is_empty).or(overlaps), rule)
        } else {
            (has_next, "each key has one row")
        };
        let wrong = rows.window(next, next_start)?.filter(is_wrong)?;
        let wrong = wrong.select([("", Value::literal(true))])?;
        if self.engine.scalar(&wrong.plan).await?.is_null() {
            return Ok(());
        }
        let error =
            Kind::Violation.error("the statement would leave rows that no change data gives");
        Err(error.help(format!("in this CDC target, {rule}")))
    }

    /// The records of `rows`, each with the greatest sequence that the `stored` events of its key
    /// have.
    fn with_latest_sequence(&self, rows: Relation, stored: Relation) -> Result<(Relation, Value)> {
        let keys = self.columns.keys_of(&stored);
        let sequence = stored.columns[self.columns.sequence_index()].value();
        let latest_first = sequence.clone().key().expr.sort(false, false);
        let (stored, number) = stored.numbered(&keys, vec![latest_first])?;
        let latest = stored.filter(number.expr().eq(lit(1u64)))?;
        let is_equal = |(own, other): (Column, Column)| -> Expr {
            own.value().key().expr.eq(other.value().key().expr)
        };
        let pairs = self.columns.keys_of(&rows).into_iter().zip(keys);
        let on = balanced(pairs.map(is_equal).collect(), Operator::And);
        Ok((rows.join(latest, JoinType::Left, Some(on))?, sequence))
    }

    /// Events with the payload of these `records`.
    fn as_events(&self, records: Relation, sequence: Value, what: Operation) -> Result<Relation> {
        let payload = &records.columns[..self.columns.sequence_index()];
        let mut values = payload.iter().map(Column::value).collect_vec();
        values.extend([sequence, what.value()]);
        records.select(values.into_iter().map(|value| ("", value)))
    }
}
