//! The operators that must remember a stream's earlier rows.
//!
//! The plan is cut below each such operator. A refresh runs the lower part, brings its rows together
//! with those that it has kept, and puts what comes of them into a [`Slot`], which the upper part
//! reads.

mod aggregate;
mod join;
mod slot;
mod watermark;

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use itertools::Itertools;

pub(super) use self::aggregate::Cut;
pub use self::aggregate::{Groups, OutputMode, Sessions, Totals};
pub(super) use self::join::TimeBound;
pub use self::join::{JoinSide, StreamJoin};
pub use self::slot::Slot;
pub use self::watermark::{Deadline, Watermark};
use super::Resolver;
use super::distinct::first_of_each;
use crate::diagnostic::{Kind, Result};
use crate::plan::scan::scan_table;
use crate::relation::{Column, Relation};
use crate::types;

/// An operator that remembers a stream's earlier rows, with the table that the rest of the plan
/// reads its result from.
#[derive(Clone)]
pub struct Stateful {
    pub operator: Operator,
    pub slot: Arc<Slot>,
}

/// What is done with a stream's rows, and the rows themselves.
#[derive(Clone)]
pub enum Operator {
    Aggregate(Groups),
    Distinct(Firsts),
    Sessions(Sessions),
    Join(Box<StreamJoin>),
}

/// The new rows that reach an operator from one side.
#[derive(Clone)]
pub struct Arrivals {
    pub rows: Relation,
    /// What the kept rows mean. If it changes, they are of no use.
    pub signature: String,
    pub watermark: Option<Watermark>,
    /// When a kept row is no longer needed.
    pub expiry: Option<Deadline>,
}

/// DISTINCT, which passes on the first row of each key.
#[derive(Clone)]
pub struct Firsts {
    pub input: Arrivals,
    pub keys: Vec<Column>,
    /// The id under which each key goes on through the query.
    pub key_ids: Vec<String>,
    /// The keys, and the event time if they expire by that.
    pub kept: Vec<Column>,
}

impl Firsts {
    /// The first of each key among some of the input's `rows`.
    pub fn among(&self, rows: Relation) -> Result<Relation> {
        let columns = &self.input.rows.columns;
        if self.keys.len() == columns.len() {
            return rows.then(|plan| plan.distinct());
        }
        first_of_each(rows, &self.keys)?.keep(columns)
    }
}

impl Stateful {
    pub fn inputs(&self) -> Vec<&Arrivals> {
        match &self.operator {
            Operator::Aggregate(Groups { input, .. })
            | Operator::Distinct(Firsts { input, .. })
            | Operator::Sessions(Sessions { input, .. }) => vec![input],
            Operator::Join(join) => vec![&join.left.input, &join.right.input],
        }
    }

    /// The plans that compute what the slot gets, to trace its columns through.
    pub fn plans(&self) -> Result<Vec<LogicalPlan>> {
        if let Operator::Aggregate(groups) = &self.operator
            && let Some(totals) = &groups.totals
        {
            return Ok(vec![totals.of(groups.input.rows.clone())?.plan]);
        }
        let inputs = self.inputs().into_iter();
        Ok(inputs.map(|input| input.rows.plan.clone()).collect())
    }
}

impl Resolver<'_> {
    /// Cuts the plan below DISTINCT. The `keys` are the first columns of `rows`. With
    /// `is_within_watermark`, a key is forgotten once the watermark is a delay past its first row.
    pub(super) fn remember_keys(
        &mut self,
        rows: Relation,
        keys: Vec<Column>,
        key_ids: Vec<String>,
        is_within_watermark: bool,
    ) -> Result<Relation> {
        let mut kept = keys.clone();
        let by_key = Watermark::of_groups(&keys, &keys, self.dialect)?;
        let signature = self.signature("Distinct", &keys, by_key.is_some());
        let mut expiry = by_key.as_ref().map(|watermark| watermark.lateness.clone());
        let watermark = match by_key {
            Some(watermark) => Some(watermark),
            None => Watermark::of_rows(&rows.columns, self.dialect)?,
        };
        if is_within_watermark {
            let Some(Watermark {
                event_time, delay, ..
            }) = &watermark
            else {
                let error = Kind::Invalid
                    .error("to drop duplicates within a watermark, the stream needs one");
                return Err(error.help_in(
                    "add WATERMARK after its source",
                    "call `withWatermark` first",
                ));
            };
            expiry = Some(Deadline::of(event_time, *delay, self.dialect)?);
            if keys.iter().all(|key| key.id != event_time.id) {
                kept.push(event_time.clone());
            }
        }
        let input = Arrivals {
            rows: rows.clone(),
            signature,
            watermark,
            expiry,
        };
        self.cut_plan(
            Operator::Distinct(Firsts {
                input,
                keys,
                key_ids,
                kept,
            }),
            &rows,
        )
    }

    /// Records an operator, and gives the columns of its `result` as read from its slot.
    fn cut_plan(&mut self, operator: Operator, result: &Relation) -> Result<Relation> {
        let slot = Arc::new(Slot::new(&result.columns));
        let rows = result.with_rows_of(scan_table(slot.clone())?)?;
        self.effects.stateful.push(Stateful { operator, slot });
        Ok(rows)
    }

    /// A text that tells whether the rows that an operator has kept still mean the same.
    fn signature(&self, operator: &str, columns: &[Column], has_watermark: bool) -> String {
        let describe =
            |column: &Column| format!("{} {}", column.name.to_lowercase(), types::name(&column.ty));
        format!(
            "{operator}({}) windows={:?} watermark={has_watermark}",
            columns.iter().map(describe).join(", "),
            self.effects.window_sizes,
        )
    }
}
