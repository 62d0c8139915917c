//! Watermarks: the time up to which a stream is taken to be complete.

use datafusion::logical_expr::{Expr as PlanExpr, lit};

use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::functions::operators::holds;
use crate::functions::structs;
use crate::relation::{Column, EventTime, Relation};
use crate::resolve::Resolver;
use crate::syntax::ast::{Expr, SelectItem, Table};
use crate::types;

/// How an operator knows that no more rows will come before some time.
#[derive(Clone)]
pub struct Watermark {
    pub event_time: Column,
    /// How late a row may come, in microseconds.
    pub delay: i64,
    /// The index of the join that the rows come from. That may give an old row at any time, so it
    /// sets their watermark, and their own times do not.
    pub join: Option<usize>,
    /// When a new row is late.
    pub lateness: Deadline,
}

/// A time that each row has, at which the watermark passes it.
#[derive(Clone)]
pub struct Deadline {
    time: PlanExpr,
    /// The microseconds that are added to that time.
    pub grace: i64,
}

impl Deadline {
    /// Some `grace` after a column's time, or after the end of its window.
    pub(super) fn of(column: &Column, grace: i64, dialect: Dialect) -> Result<Self> {
        let mut time = column.value();
        if time.ty.is_nested() {
            time = structs::member(time, "end", dialect)?;
        }
        let time = time.cast(&types::timestamp(), dialect).expr;
        Ok(Self { time, grace })
    }

    /// The condition that a `watermark`, in microseconds, has passed a row.
    pub fn is_passed_by(&self, watermark: i64) -> PlanExpr {
        let latest = types::timestamp_value(watermark.saturating_sub(self.grace));
        holds(self.time.clone().lt_eq(lit(latest)))
    }
}

impl Watermark {
    /// The watermark of rows with these `columns`, if one of them is an event time.
    pub(super) fn of_rows(columns: &[Column], dialect: Dialect) -> Result<Option<Self>> {
        let plain = columns.iter().filter(|column| !column.ty.is_nested());
        let mut times = plain.filter_map(|column| Some((column, column.event_time?)));
        let Some((column, EventTime { delay, join })) = times.next() else {
            return Ok(None);
        };
        Ok(Some(Self {
            event_time: column.clone(),
            delay,
            join,
            lateness: Deadline::of(column, 0, dialect)?,
        }))
    }

    /// The same if one of the `keys` is that time or a window of it. A row is then late once its
    /// group is closed.
    pub(super) fn of_groups(
        columns: &[Column],
        keys: &[Column],
        dialect: Dialect,
    ) -> Result<Option<Self>> {
        let key = keys.iter().find(|key| key.event_time.is_some());
        let (Some(key), Some(watermark)) = (key, Self::of_rows(columns, dialect)?) else {
            return Ok(None);
        };
        let lateness = Deadline::of(key, 0, dialect)?;
        Ok(Some(Self {
            lateness,
            ..watermark
        }))
    }
}

impl Resolver<'_> {
    /// Resolves a WATERMARK clause, which marks a column as the event time, or adds one.
    pub(in crate::resolve) fn watermark(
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
        let event_time = Some(EventTime {
            delay: self.duration(delay)?,
            join: None,
        });
        if let Some(alias) = time.names.first() {
            let mut column = Column::new(&alias.name, value.ty.clone());
            column.event_time = event_time;
            return rows.extend([(column, value)]);
        }
        let mut columns = rows.columns.iter_mut();
        let Some(column) = columns.find(|column| column.value() == value) else {
            bail!(Invalid at place, "name this event time: WATERMARK ... AS name DELAY OF ...")
        };
        column.event_time = event_time;
        Ok(rows)
    }
}
