//! The events behind the rows of a CDC target.

use std::cmp::Ordering;
use std::collections::HashMap;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::Int8Type;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::plan::projection::columns;
use lakeloom_sql::syntax::ast::Cdc;
use lakeloom_sql::value::Value;

use super::fingerprint::{Precision, RowSet};
use super::replayed::Replayed;
use super::steps;
use crate::pipeline::graph::cdc::{END_AT, Operation, START_AT};
use crate::storage::table::{ColumnMeta, Metadata};

const EXACT: Precision = Precision::Exact;

/// What an event has done to a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Role {
    Opened,
    /// It is the last to change a row of type 1, or has changed a version where it stands.
    Set,
    /// It has given a value that later events had as NULL.
    LeftValue,
    Closed,
}

impl Role {
    pub(super) fn phrase(self) -> &'static str {
        match self {
            Self::Opened => "opened the version",
            Self::Set => "set the row last",
            Self::LeftValue => "gave a value that later events left alone",
            Self::Closed => "closed the version",
        }
    }
}

pub(super) struct Event {
    /// The index of the replay that has it.
    pub replay: usize,
    /// Its row in the batch of that replay.
    pub row: usize,
    /// The fingerprint of all its columns.
    pub print: u64,
    pub sequence: ScalarValue,
    pub is_upsert: bool,
    /// The fingerprint of its value for each of the target's columns. None is NULL.
    values: Vec<Option<u64>>,
}

/// All events of some keys.
pub(super) struct Changes<'a> {
    table: &'a Metadata,
    cdc: &'a Cdc,
    /// By the fingerprint of their key, in the order in which they apply.
    by_key: HashMap<u64, Vec<Event>>,
    /// Each replay's events, in the columns of its plan.
    pub batches: Vec<RecordBatch>,
}

impl<'a> Changes<'a> {
    /// Reads the events of the `keys`, which have the target's types.
    pub(super) async fn of(
        replays: &[Replayed],
        cdc: &'a Cdc,
        table: &'a Metadata,
        keys: &[ArrayRef],
    ) -> Result<Self> {
        let mut changes = Self {
            table,
            cdc,
            by_key: HashMap::new(),
            batches: Vec::new(),
        };
        for flow in replays {
            let wanted = RowSet::of(EXACT, keys, keys[0].len())?;
            changes
                .read(flow, wanted.condition(key_values(flow, cdc, table)))
                .await?;
        }
        for events in changes.by_key.values_mut() {
            events.sort_by(|one, other| {
                one.sequence
                    .partial_cmp(&other.sequence)
                    .unwrap_or(Ordering::Equal)
            });
        }
        Ok(changes)
    }

    async fn read(&mut self, flow: &Replayed, condition: Option<Expr>) -> Result<()> {
        let own = columns(flow.rows.plan.schema());
        let mut extras = Vec::new();
        if let Some(events) = &flow.events {
            let mut sequence = events.sequence.clone();
            if let Ok(start) = self.table.column(START_AT) {
                sequence = sequence.cast(&start.ty, Dialect::STORAGE);
            }
            extras.extend([sequence, events.operation.clone()]);
        }
        extras.extend(
            self.table
                .columns
                .iter()
                .map(|column| value_for(flow, column)),
        );
        let exprs = own
            .iter()
            .cloned()
            .chain(extras.into_iter().map(|value| value.expr));
        let plan = steps::filtered(
            &flow.rows.plan,
            condition.unwrap_or(Value::literal(false).expr),
        )?;
        let batch = steps::gather(&flow.engine, plan, exprs.collect()).await?;

        let rows = batch.num_rows();
        let (given, [sequences, operations, values @ ..]) = batch.columns().split_at(own.len())
        else {
            return Ok(());
        };
        let keys = EXACT.fingerprints(&self.keys_among(values), rows)?;
        let prints = flow.precision.fingerprints(given, rows)?;
        for (row, values) in by_row(values, rows)?.into_iter().enumerate() {
            self.by_key.entry(keys[row]).or_default().push(Event {
                replay: self.batches.len(),
                row,
                print: prints[row],
                sequence: ScalarValue::try_from_array(sequences, row)?,
                is_upsert: operations.as_primitive::<Int8Type>().value(row)
                    == Operation::Upsert as i8,
                values,
            });
        }
        self.batches
            .push(batch.project(&(0..own.len()).collect_vec())?);
        Ok(())
    }

    /// The keys among the target's columns.
    fn keys_among(&self, columns: &[ArrayRef]) -> Vec<ArrayRef> {
        keys_among(self.cdc, self.table, columns)
    }

    /// The events of each key, in the order in which they apply.
    pub(super) fn of_each_key(&self) -> impl Iterator<Item = &[Event]> {
        self.by_key.values().map(Vec::as_slice)
    }

    /// For each of some rows of the target, the events that have made it.
    pub(super) fn roles(&self, stored: &RecordBatch) -> Result<Vec<Vec<(Role, &Event)>>> {
        let rows = stored.num_rows();
        let keys = EXACT.fingerprints(&self.keys_among(stored.columns()), rows)?;
        let bound = |name: &str, row| {
            let column = stored
                .column_by_name(name)
                .filter(|_| self.cdc.keeps_history)?;
            ScalarValue::try_from_array(column, row)
                .ok()
                .filter(|_| column.is_valid(row))
        };
        let mut roles = Vec::new();
        for (row, values) in by_row(stored.columns(), rows)?.iter().enumerate() {
            let events = self.by_key.get(&keys[row]).map_or(&[][..], Vec::as_slice);
            roles.push(roles_in(
                events,
                values,
                bound(START_AT, row),
                bound(END_AT, row),
            ));
        }
        Ok(roles)
    }
}

/// The events of a key that have made its row with these `values`, which holds from `start` to
/// `end`. There are none unless they account for all of its values.
fn roles_in<'e>(
    events: &'e [Event],
    values: &[Option<u64>],
    start: Option<ScalarValue>,
    end: Option<ScalarValue>,
) -> Vec<(Role, &'e Event)> {
    let is_before_end = |event: &&Event| end.as_ref().is_none_or(|end| event.sequence < *end);
    let upserts = events
        .iter()
        .filter(is_before_end)
        .filter(|event| event.is_upsert)
        .collect_vec();
    let agrees = |event: &Event| {
        event
            .values
            .iter()
            .zip(values)
            .all(|(own, stored)| own.is_none() || own == stored)
    };
    let latest = upserts.last().map(|event| &event.sequence);
    let mut last_ones = upserts
        .iter()
        .rev()
        .take_while(|event| Some(&event.sequence) == latest);
    let Some(last) = last_ones.find(|event| agrees(event)).copied() else {
        return Vec::new();
    };

    let last_at = |sequence: &Option<ScalarValue>| {
        events
            .iter()
            .rfind(|event| Some(&event.sequence) == sequence.as_ref())
    };
    let mut roles = Vec::new();
    match last_at(&start) {
        Some(opener) if opener.sequence == last.sequence => roles.push((Role::Opened, last)),
        Some(opener) if opener.values == last.values => roles.push((Role::Opened, opener)),
        Some(opener) => roles.extend([(Role::Opened, opener), (Role::Set, last)]),
        None => roles.push((Role::Set, last)),
    }
    for (index, stored) in values.iter().enumerate() {
        let giver = upserts.iter().rfind(|event| event.values[index].is_some());
        if let Some(giver) = giver
            && giver.values[index] == *stored
            && last.values[index].is_none()
            && roles.iter().all(|(_, known)| known.print != giver.print)
        {
            roles.push((Role::LeftValue, *giver));
        }
    }
    roles.extend(last_at(&end).map(|closer| (Role::Closed, closer)));
    roles
}

/// The keys among the columns of a target's rows.
pub(super) fn keys_among(cdc: &Cdc, table: &Metadata, columns: &[ArrayRef]) -> Vec<ArrayRef> {
    let named = table.columns.iter().zip(columns);
    named
        .filter(|(column, _)| is_key(cdc, column))
        .map(|(_, values)| values.clone())
        .collect()
}

/// The same keys as a flow has them.
pub(super) fn key_values(flow: &Replayed, cdc: &Cdc, table: &Metadata) -> Vec<Value> {
    let keys = table.columns.iter().filter(|column| is_key(cdc, column));
    keys.map(|column| value_for(flow, column)).collect()
}

pub(super) fn is_key(cdc: &Cdc, column: &ColumnMeta) -> bool {
    cdc.keys.iter().any(|key| same(&key.name, &column.name))
}

/// What a flow's events have for a column of the target.
fn value_for(flow: &Replayed, column: &ColumnMeta) -> Value {
    let mut payload = flow.events.iter().flat_map(|events| &events.payload);
    match flow.rows.find(&column.name) {
        Some(own) if payload.any(|kept| same(&kept.name, &column.name)) => {
            own.value().cast(&column.ty, Dialect::STORAGE)
        }
        _ => Value::null(&column.ty),
    }
}

/// The fingerprint of each value, row by row. None is NULL.
fn by_row(columns: &[ArrayRef], rows: usize) -> Result<Vec<Vec<Option<u64>>>> {
    let mut all = vec![Vec::new(); rows];
    for column in columns {
        let prints = EXACT.fingerprints(std::slice::from_ref(column), rows)?;
        for (row, values) in all.iter_mut().enumerate() {
            values.push(column.is_valid(row).then_some(prints[row]));
        }
    }
    Ok(all)
}
