//! The columns of records, which are a target's events and its rows in one form.
//!
//! | Columns | In an event | In a row |
//! | --- | --- | --- |
//! | The payload | The target's columns, without `__START_AT` and `__END_AT` | The same |
//! | The sequence | The value of SEQUENCE BY, or the version of a snapshot | `__START_AT` |
//! | The operation | What it does | [`Operation::Row`] |
//! | The place | Its arrival: the address in a run, or a greater number if it is new | Its address |
//! | The end, in type 2 | NULL | `__END_AT` |
//!
//! A run stores the first three.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, AsArray, Int8Array, Int64Array, RecordBatch, new_null_array,
};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::logical_expr::lit;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::syntax::ast::Cdc;
use lakeloom_sql::value::Value;

use crate::pipeline::graph::cdc::{self, END_AT, Events, Operation, START_AT};
use crate::storage::progress::EventLayout;
use crate::storage::table::{ColumnMeta, Metadata, schema_of};

/// The columns of the records of one target.
#[derive(Clone)]
pub(super) struct EventColumns {
    pub target: Metadata,
    pub layout: EventLayout,
    /// The columns that a run has: the payload, the sequence, and the operation.
    pub stored: Metadata,
    /// The columns of records.
    pub schema: SchemaRef,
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
        ignores_nulls: cdc.ignore_null_updates.is_some(),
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
        let stored = Metadata::new(columns.clone());
        columns.push(ColumnMeta::new("__lakeloom_place", DataType::Int64));
        if layout.keeps_history {
            columns.push(ColumnMeta::new(
                "__lakeloom_end",
                layout.sequence.ty.clone(),
            ));
        }
        Self {
            target: target.clone(),
            layout: layout.clone(),
            stored,
            schema: schema_of(&columns),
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

    pub(super) fn place_index(&self) -> usize {
        self.payload_width + 2
    }

    pub(super) fn end_index(&self) -> usize {
        self.payload_width + 3
    }

    pub(super) fn payload(&self) -> &[ColumnMeta] {
        &self.stored.columns[..self.payload_width]
    }

    /// The positions of the payload's columns that are no keys.
    pub(super) fn content(&self) -> impl Iterator<Item = usize> {
        (0..self.payload_width).filter(|index| !self.keys.contains(index))
    }

    /// For each column of the target, its position in a record.
    pub(super) fn of_target(&self) -> Vec<usize> {
        let position = |column: &ColumnMeta| match self
            .payload()
            .iter()
            .position(|own| own.name == column.name)
        {
            Some(index) => index,
            None if same(&column.name, END_AT) => self.end_index(),
            None => self.sequence_index(),
        };
        self.target.columns.iter().map(position).collect()
    }

    /// The positions of the columns that tell the target's rows apart: its keys and, in type 2, the
    /// start.
    pub(super) fn primary_key(&self) -> Vec<usize> {
        let of_target = self.of_target();
        let in_records = self.keys.iter().copied().chain([self.sequence_index()]);
        let in_target = |wanted| of_target.iter().position(|index| *index == wanted);
        in_records.filter_map(in_target).collect()
    }

    /// The key columns of rows that start with the payload.
    pub(super) fn keys_of(&self, rows: &Relation) -> Vec<Column> {
        self.keys
            .iter()
            .map(|key| rows.columns[*key].clone())
            .collect()
    }

    pub(super) fn sequences<'a>(&self, records: &'a RecordBatch) -> &'a ArrayRef {
        records.column(self.sequence_index())
    }

    /// The [`Operation`] of each record, as its number.
    pub(super) fn operations<'a>(&self, records: &'a RecordBatch) -> &'a Int8Array {
        records.column(self.operation_index()).as_primitive()
    }

    pub(super) fn places<'a>(&self, records: &'a RecordBatch) -> &'a Int64Array {
        records.column(self.place_index()).as_primitive()
    }

    /// The records with nothing but their payload.
    pub(super) fn only_payload(&self, records: &RecordBatch) -> Result<RecordBatch> {
        Ok(records.project(&(0..self.payload_width).collect_vec())?)
    }

    /// The records of `events`, which have the stored columns.
    pub(super) fn records_of(
        &self,
        events: &RecordBatch,
        places: Int64Array,
    ) -> Result<RecordBatch> {
        let mut columns = events.columns().to_vec();
        columns.push(Arc::new(places));
        if self.layout.keeps_history {
            columns.push(new_null_array(&self.layout.sequence.ty, events.num_rows()));
        }
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }

    /// The records of the target's `rows`. A column that those lack is NULL.
    pub(super) fn records_of_rows(&self, rows: Relation, places: Value) -> Result<Relation> {
        let value_of = |column: &str, ty| match rows.find(column) {
            Some(column) => column.value(),
            None => Value::null(ty),
        };
        let payload = self.payload().iter();
        let mut values = payload
            .map(|column| value_of(&column.name, &column.ty))
            .collect_vec();
        let sequence_type = &self.layout.sequence.ty;
        if self.layout.keeps_history {
            let start = value_of(START_AT, sequence_type);
            let end = value_of(END_AT, sequence_type);
            values.extend([start, Operation::Row.value(), places, end]);
        } else {
            values.extend([Value::null(sequence_type), Operation::Row.value(), places]);
        }
        rows.select(values.into_iter().map(|value| ("", value)))
    }

    /// The values of the payload's columns in `rows`, with their names, as the target stores them.
    pub(super) fn payload_from(
        &self,
        rows: &Relation,
        dialect: Dialect,
    ) -> Result<Vec<(String, Value)>> {
        let mut values = Metadata::new(self.payload().to_vec()).values_from(rows, dialect)?;
        for (name, value) in &mut values {
            // Delta reads an empty partition value as NULL.
            if value.ty == DataType::Utf8 && self.target.partitioned_by.contains(name) {
                *value = value.clone().null_if(value.expr.clone().eq(lit("")));
            }
        }
        Ok(values)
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
        let ColumnMeta { name, ty, .. } = &self.layout.sequence;
        let sequence = sequence.assign_by_position("SEQUENCE BY", ty, dialect)?;
        values.push((name.clone(), sequence));
        values.push((String::new(), operation));
        source.select(values)
    }
}
