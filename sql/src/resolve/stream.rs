//! Watermarks, and the operators that must remember a stream's earlier rows.
//!
//! The plan is cut below each such operator. A refresh runs the lower part, joins its rows with
//! those that it has kept, and puts what the operator should see into a [`Slot`].

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::{TableType, ViewTable};
use datafusion::logical_expr::{Expr as Plain, LogicalPlan, lit};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::Resolver;
use super::select::orderable;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::functions::{Args, structs};
use crate::kernels::interval;
use crate::plan::scan::scan_table;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{Expr, SelectItem, Table};
use crate::syntax::lexer;
use crate::types;
use crate::value::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Aggregate,
    Distinct,
}

#[derive(Clone)]
pub struct Stateful {
    pub operator: Operator,
    /// What the kept rows mean. If it changes, they are of no use.
    pub signature: String,
    /// The new rows, with only the columns that the operator reads.
    pub input: Relation,
    /// How many of those columns, from the first, are kept for later updates.
    pub kept: usize,
    /// For each kept column that identifies a group, the id under which its value goes on through the query.
    pub key_ids: Vec<String>,
    pub watermark: Option<Watermark>,
    pub slot: Arc<Slot>,
}

/// Indexes into the operator's input.
#[derive(Clone)]
pub struct Watermark {
    pub event_time: usize,
    /// The event time, or a window of it, that the operator groups by.
    pub key: usize,
    pub delay: i64,
    /// Makes an instant of a time without a zone.
    pub dialect: Dialect,
}

impl Watermark {
    /// The time after which no more rows are awaited for a row's group.
    pub fn closing_time(&self, rows: &Relation) -> Result<Value> {
        let key = rows.columns[self.key].value();
        Ok(if key.ty.is_nested() {
            structs::member(key, "end", self.dialect)?
        } else {
            key
        }
        .cast(&types::timestamp(), self.dialect))
    }
}

/// A table whose rows are decided after the plan that reads it is made.
#[derive(Debug)]
pub struct Slot {
    schema: SchemaRef,
    rows: OnceLock<LogicalPlan>,
}

impl Slot {
    pub fn fill(&self, rows: Relation) -> Result<()> {
        let named = rows
            .columns
            .iter()
            .zip(self.schema.fields())
            .map(|(column, field)| column.expr().alias(field.name()))
            .collect_vec();
        let plan = rows.then(|plan| plan.project(named))?.plan;
        self.rows
            .set(plan)
            .map_err(|_| Kind::Engine.error("a stream's state was supplied twice"))
    }
}

#[async_trait]
impl TableProvider for Slot {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Plain],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let rows = self
            .rows
            .get()
            .ok_or_else(|| Kind::Engine.error("a stream was read outside an update"))?;
        ViewTable::new(rows.clone(), None)
            .scan(session, projection, filters, limit)
            .await
    }
}

impl Resolver<'_> {
    pub(super) fn watermark(
        &mut self,
        input: &Table,
        time: &SelectItem,
        delay: &Expr,
    ) -> Result<Relation> {
        let mut rows = self.table(input)?;
        let value = self.scalar(&time.value, &rows.columns, "WATERMARK")?;
        if !types::is_timestamp(&value.ty) && !value.ty.is_null() {
            bail!(Type at time.value.span, "a watermark needs a timestamp, not {}", types::name(&value.ty));
        }
        let delay = Some(self.duration(delay)?);
        match (
            time.names.first(),
            rows.columns
                .iter_mut()
                .find(|column| column.value() == value),
        ) {
            (None, Some(column)) => column.delay = delay,
            (Some(name), _) => {
                rows = rows.extend([(
                    Column {
                        delay,
                        ..Column::new(&name.name, value.ty.clone())
                    },
                    value,
                )])?
            }
            (None, None) => {
                bail!(Invalid at time.value.span, "name this event time: WATERMARK ... AS name DELAY OF ...")
            }
        }
        Ok(rows)
    }

    /// Microseconds, from an interval or from text such as `'10 minutes'`.
    pub(super) fn duration(&mut self, expr: &Expr) -> Result<i64> {
        let value = self.scalar(expr, &[], "a length of time")?;
        if value.ty == DataType::Utf8 {
            return interval::parse_duration(&value.constant_text(self.dialect)?).at(&expr.span);
        }
        match Args::new("", [value], self.dialect)
            .get(0, &types::micros())
            .and_then(|value| value.constant())
        {
            Ok(ScalarValue::TimestampNanosecond(Some(micros @ 0..), _)) => Ok(micros),
            _ => {
                bail!(Invalid at expr.span, "this must be a length of time, such as INTERVAL 10 MINUTES")
            }
        }
    }

    pub(super) fn distinct(&mut self, rows: Relation) -> Result<Relation> {
        if let Some(column) = rows
            .columns
            .iter()
            .find(|column| !types::is_orderable(&column.ty))
        {
            bail!(
                Type,
                "`{}` has type {}, whose values cannot be compared",
                column.name,
                types::name(&column.ty)
            );
        }
        let rows = rows.then(|plan| plan.distinct())?;
        if rows.delivery != Delivery::Append {
            return Ok(rows);
        }
        let watermark = watermark_of(self.dialect, &rows.columns, &rows.columns);
        let key_ids = rows
            .columns
            .iter()
            .map(|column| column.id.clone())
            .collect();
        self.cut(Operator::Distinct, key_ids, rows, watermark)
    }

    /// The first row for each value of the keys, in the order in which the rows came.
    pub(super) fn distinct_on(&mut self, rows: Relation, keys: &[Expr]) -> Result<Relation> {
        let mut outputs = Vec::new();
        let mut key_ids = Vec::new();
        for key in keys {
            let value = orderable(self.scalar(key, &rows.columns, "DISTINCT ON")?, &key.span)?;
            let column = match rows.columns.iter().find(|column| column.value() == value) {
                Some(column) => column.clone(),
                None => Column::new(lexer::normalize(&key.span), value.ty.clone()),
            };
            outputs.push((column.copy(), value));
            key_ids.push(column.id);
        }
        let (keys, columns) = (
            outputs.iter().map(|(key, _)| key.clone()).collect_vec(),
            rows.columns.clone(),
        );
        let (rows, order) = rows.extend(outputs)?.with_order()?;
        let (rows, arrival) = rows.numbered(&[], order)?;
        let by_arrival = vec![arrival.expr().sort(true, true)];
        let (rows, rank) = rows.numbered(&keys, by_arrival.clone())?;
        let rows = rows
            .filter(rank.expr().eq(lit(1u64)))?
            .sort(by_arrival)?
            .keep(&[&keys[..], &columns].concat())?;
        match rows.delivery {
            Delivery::Append => self.cut(
                Operator::Distinct,
                key_ids,
                rows,
                watermark_of(self.dialect, &keys, &keys),
            )?,
            _ => rows,
        }
        .keep(&columns)
    }

    /// With a watermark among its keys, an aggregate appends each group once it is closed. Otherwise it gives them all.
    pub(super) fn remember_for_aggregate(
        &mut self,
        rows: Relation,
        keys: &[Column],
        calls: &[(Column, Plain)],
    ) -> Result<Relation> {
        if rows.delivery != Delivery::Append {
            return Ok(rows);
        }
        let read = calls
            .iter()
            .flat_map(|(_, call)| call.column_refs())
            .map(|column| &column.name)
            .collect_vec();
        let by_time = keys.iter().any(|key| key.delay.is_some());
        let others = rows
            .columns
            .iter()
            .filter(|column| read.contains(&&column.id) || (by_time && column.delay.is_some()));
        let mut needed = keys
            .iter()
            .chain(others)
            .unique_by(|column| &column.id)
            .map(|it| (it.clone(), it.value()))
            .collect_vec();
        if needed.is_empty() {
            needed.push((Column::new("", DataType::Boolean), Value::literal(true)));
        }
        let rows = rows.project(needed)?;
        let watermark = watermark_of(self.dialect, &rows.columns, keys);
        let delivery = if watermark.is_some() {
            Delivery::Append
        } else {
            Delivery::Complete
        };
        let key_ids = keys.iter().map(|key| key.id.clone()).unique().collect();
        Ok(Relation {
            delivery,
            ..self.cut(Operator::Aggregate, key_ids, rows, watermark)?
        })
    }

    fn cut(
        &mut self,
        operator: Operator,
        key_ids: Vec<String>,
        input: Relation,
        watermark: Option<Watermark>,
    ) -> Result<Relation> {
        let kept = match operator {
            Operator::Aggregate => input.columns.len(),
            Operator::Distinct => key_ids.len(),
        };
        let fields = types::fields(
            input
                .columns
                .iter()
                .enumerate()
                .map(|(index, column)| (format!("_{index}"), column.ty.clone())),
        );
        let slot = Arc::new(Slot {
            schema: Arc::new(datafusion::arrow::datatypes::Schema::new(fields)),
            rows: OnceLock::new(),
        });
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

/// `keys` are the first of `columns`.
fn watermark_of(dialect: Dialect, columns: &[Column], keys: &[Column]) -> Option<Watermark> {
    let (event_time, column) = columns
        .iter()
        .find_position(|column| column.delay.is_some() && !column.ty.is_nested())?;
    Some(Watermark {
        event_time,
        key: keys.iter().position(|key| key.delay.is_some())?,
        delay: column.delay?,
        dialect,
    })
}
