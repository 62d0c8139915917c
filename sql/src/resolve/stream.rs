//! Watermarks, and the operators that must remember a stream's earlier rows.
//!
//! The plan is cut below each such operator. A refresh runs the lower part, joins its rows with
//! those that it has kept, and puts what the operator should see into a [`Slot`].

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::columns::ids_read_by;
use super::scope::DeferredCall;
use super::{Resolver, Slot};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::functions::structs;
use crate::plan::scan::scan_table;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{Expr, SelectItem, Table};
use crate::types;
use crate::value::Value;

/// The kind of a stateful operator. Its name is part of the stored [`Stateful::signature`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StatefulKind {
    Aggregate,
    Distinct,
}

/// An operator that remembers a stream's earlier rows, with the two ends of the cut below it.
#[derive(Clone)]
pub struct Stateful {
    pub operator: StatefulKind,
    /// What the kept rows mean. If it changes, they are of no use.
    pub signature: String,
    /// The new rows, with only the columns that the operator reads.
    pub input: Relation,
    /// How many of those columns, from the first, are kept for later updates.
    pub kept: usize,
    /// The id under which each kept column that identifies a group goes on through the query.
    pub key_ids: Vec<String>,
    pub watermark: Option<Watermark>,
    /// The table that the rest of the plan reads in place of `input`.
    pub slot: Arc<Slot>,
}

/// What tells a stateful operator that no more rows will come for a group.
#[derive(Clone)]
pub struct Watermark {
    /// The index of the event time in the operator's input.
    pub event_time: usize,
    /// The index of the event time, or of a window of it, that the operator groups by.
    pub key: usize,
    /// How late a row may come, in microseconds.
    pub delay: i64,
    /// The dialect that makes an instant of a time without a zone.
    pub dialect: Dialect,
}

impl Watermark {
    /// The watermark of an operator that reads `columns`, of which `keys` are the first.
    pub(super) fn find(columns: &[Column], keys: &[Column], dialect: Dialect) -> Option<Self> {
        let is_event_time = |column: &Column| column.delay.is_some() && !column.ty.is_nested();
        let event_time = columns.iter().position(is_event_time)?;
        Some(Self {
            event_time,
            key: keys.iter().position(|key| key.delay.is_some())?,
            delay: columns[event_time].delay?,
            dialect,
        })
    }

    /// The time after which no more rows are awaited for a row's group.
    pub fn closing_time(&self, rows: &Relation) -> Result<Value> {
        let key = rows.columns[self.key].value();
        let is_window = key.ty.is_nested();
        let end = if is_window {
            structs::member(key, "end", self.dialect)?
        } else {
            key
        };
        Ok(end.cast(&types::timestamp(), self.dialect))
    }
}

impl Resolver<'_> {
    /// Resolves a WATERMARK clause, which marks a column as the event time, or adds one.
    pub(super) fn watermark(
        &mut self,
        input: &Table,
        time: &SelectItem,
        delay: &Expr,
    ) -> Result<Relation> {
        let mut rows = self.table(input)?;
        let place = &time.value.span;
        let value = self.scalar(&time.value, &rows.columns, "WATERMARK")?;
        if !types::is_timestamp(&value.ty) && !value.ty.is_null() {
            bail!(Type at place, "a watermark needs a timestamp, not {}", types::name(&value.ty));
        }
        let delay = self.duration(delay)?;
        if let Some(alias) = time.names.first() {
            let mut column = Column::new(&alias.name, value.ty.clone());
            column.delay = Some(delay);
            return rows.extend([(column, value)]);
        }
        let mut columns = rows.columns.iter_mut();
        let Some(column) = columns.find(|column| column.value() == value) else {
            bail!(Invalid at place, "name this event time: WATERMARK ... AS name DELAY OF ...")
        };
        column.delay = Some(delay);
        Ok(rows)
    }

    /// Cuts the plan below an aggregate, if `rows` are a stream. With a watermark among its keys,
    /// the aggregate appends each group once it is closed. Otherwise it gives them all.
    pub(super) fn remember_for_aggregate(
        &mut self,
        rows: Relation,
        keys: &[Column],
        calls: &[DeferredCall],
    ) -> Result<Relation> {
        if rows.delivery != Delivery::Append {
            return Ok(rows);
        }
        let input = aggregate_input(rows, keys, calls)?;
        let watermark = Watermark::find(&input.columns, keys, self.dialect);
        let delivery = match watermark {
            Some(_) => Delivery::Append,
            None => Delivery::Complete,
        };
        let key_ids = keys.iter().map(|key| key.id.clone()).unique().collect();
        let rows = self.cut_plan(StatefulKind::Aggregate, key_ids, input, watermark)?;
        Ok(Relation { delivery, ..rows })
    }

    /// Records a stateful operator over `input`, and gives the same columns as read from its slot.
    pub(super) fn cut_plan(
        &mut self,
        operator: StatefulKind,
        key_ids: Vec<String>,
        input: Relation,
        watermark: Option<Watermark>,
    ) -> Result<Relation> {
        let kept = match operator {
            StatefulKind::Aggregate => input.columns.len(),
            StatefulKind::Distinct => key_ids.len(),
        };
        let slot = Arc::new(Slot::new(&input.columns));
        let rows = input.with_rows_of(scan_table(slot.clone())?)?;
        let columns = input.columns[..kept]
            .iter()
            .map(|column| format!("{} {}", column.name.to_lowercase(), types::name(&column.ty)))
            .join(", ");
        let signature = format!(
            "{operator:?}({columns}) windows={:?} watermark={}",
            self.effects.window_sizes,
            watermark.is_some()
        );
        self.effects.stateful.push(Stateful {
            operator,
            signature,
            input,
            kept,
            key_ids,
            watermark,
            slot,
        });
        Ok(rows)
    }
}

/// The rows with only what an aggregate needs: its keys, what its calls read, and the event time.
fn aggregate_input(rows: Relation, keys: &[Column], calls: &[DeferredCall]) -> Result<Relation> {
    let read = ids_read_by(calls.iter().map(|call| &call.expr));
    let groups_by_time = keys.iter().any(|key| key.delay.is_some());
    let others = rows
        .columns
        .iter()
        .filter(|column| read.contains(&&column.id) || (groups_by_time && column.delay.is_some()));
    let needed = keys.iter().chain(others).unique_by(|column| &column.id);
    let needed = needed.cloned().collect_vec();
    if needed.is_empty() {
        // `count(*)` reads no column, and its rows must still be kept.
        let placeholder = Column::new("", DataType::Boolean);
        return rows.project([(placeholder, Value::literal(true))]);
    }
    rows.keep(&needed)
}
