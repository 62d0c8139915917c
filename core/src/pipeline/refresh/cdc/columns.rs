//! The columns of events, and where each of them is.
//!
//! | Columns | Hold |
//! | --- | --- |
//! | The payload | The target's columns, keys included, without `__START_AT` and `__END_AT` |
//! | The sequence | The value of SEQUENCE BY, or the version of a snapshot |
//! | The operation | Whether the event is an upsert, a delete or a truncate |
//! | The arrival | The event's number in this update, from 1. It is never stored. |

use datafusion::arrow::array::{ArrayRef, AsArray, Int8Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Int64Type, SchemaRef};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::syntax::ast::Cdc;
use lakeloom_sql::value::Value;

use crate::pipeline::graph::cdc::{self, Events, START_AT};
use crate::storage::progress::EventLayout;
use crate::storage::table::{ColumnMeta, Metadata, schema_of};

/// The arrival of an event that an earlier update has stored.
pub(super) const STORED: i64 = 0;

/// The columns of the events of one target.
pub(super) struct EventColumns {
    /// The columns that files have: the payload, the sequence, and the operation.
    pub stored: Metadata,
    /// The positions of the keys, which are among the payload.
    pub keys: Vec<usize>,
    /// The number of columns in the payload.
    payload_width: usize,
}

/// What the progress has to say of a target's events, for them to be read without the flow.
pub(super) fn layout(target: &Metadata, cdc: &Cdc, events: &Events) -> Result<EventLayout> {
    let sequence_type = if cdc.keeps_history {
        &target.column(START_AT)?.ty
    } else {
        &events.sequence.ty
    };
    let keys = cdc.keys.iter().map(|key| key.name.to_lowercase());
    Ok(EventLayout {
        keys: keys.sorted().collect(),
        sequence: ColumnMeta::new("__lakeloom_sequence", sequence_type.clone()),
        keeps_history: cdc.keeps_history,
    })
}

impl EventColumns {
    pub(super) fn new(target: &Metadata, layout: &EventLayout) -> Self {
        let mut columns = target.columns.clone();
        if layout.keeps_history {
            columns.retain(|column| !cdc::is_history_column(&column.name));
        }
        let is_key = |column: &ColumnMeta| layout.keys.iter().any(|key| same(&column.name, key));
        let keys = columns.iter().positions(is_key).collect();
        let payload_width = columns.len();
        columns.push(layout.sequence.clone());
        columns.push(ColumnMeta::new("__lakeloom_operation", DataType::Int8));
        Self {
            stored: Metadata::new(columns),
            keys,
            payload_width,
        }
    }

    pub(super) fn sequence_index(&self) -> usize {
        self.payload_width
    }

    pub(super) fn operation_index(&self) -> usize {
        self.payload_width + 1
    }

    pub(super) fn arrival_index(&self) -> usize {
        self.payload_width + 2
    }

    pub(super) fn payload(&self) -> &[ColumnMeta] {
        &self.stored.columns[..self.payload_width]
    }

    pub(super) fn sequence_column(&self) -> &ColumnMeta {
        &self.stored.columns[self.sequence_index()]
    }

    /// The schema of events in memory, which have their arrival after the stored columns.
    pub(super) fn with_arrival(&self) -> SchemaRef {
        let mut columns = self.stored.columns.clone();
        columns.push(ColumnMeta::new("__lakeloom_arrival", DataType::Int64));
        schema_of(&columns)
    }

    /// The key columns of rows that start with the payload.
    pub(super) fn keys_of(&self, rows: &Relation) -> Vec<Column> {
        self.keys
            .iter()
            .map(|key| rows.columns[*key].clone())
            .collect()
    }

    pub(super) fn sequences<'a>(&self, events: &'a RecordBatch) -> &'a ArrayRef {
        events.column(self.sequence_index())
    }

    /// The [`cdc::Operation`] of each event, as its number.
    pub(super) fn operations<'a>(&self, events: &'a RecordBatch) -> &'a Int8Array {
        events.column(self.operation_index()).as_primitive()
    }

    /// Whether an event came in this update.
    pub(super) fn is_new(&self, events: &RecordBatch, row: usize) -> bool {
        let arrivals = events.column(self.arrival_index());
        arrivals.as_primitive::<Int64Type>().value(row) != STORED
    }

    /// The events with nothing but their payload.
    pub(super) fn only_payload(&self, events: &RecordBatch) -> Result<RecordBatch> {
        Ok(events.project(&(0..self.payload_width).collect_vec())?)
    }

    /// The events as they are stored.
    pub(super) fn without_arrival(&self, events: &RecordBatch) -> Result<RecordBatch> {
        Ok(events.project(&(0..self.arrival_index()).collect_vec())?)
    }

    /// The values of the payload's columns in `rows`, with their names.
    pub(super) fn payload_from(
        &self,
        rows: &Relation,
        dialect: Dialect,
    ) -> Result<Vec<(String, Value)>> {
        Metadata::new(self.payload().to_vec()).values_from(rows, dialect)
    }

    /// The rows of `source` as events, with the stored columns.
    pub(super) fn events_from(
        &self,
        source: Relation,
        sequence: Value,
        operation: Value,
        dialect: Dialect,
    ) -> Result<Relation> {
        let mut values = self.payload_from(&source, dialect)?;
        let ColumnMeta { name, ty, .. } = self.sequence_column();
        let sequence = sequence.assign_by_position("SEQUENCE BY", ty, dialect)?;
        values.push((name.clone(), sequence));
        values.push((String::new(), operation));
        source.select(values)
    }
}
