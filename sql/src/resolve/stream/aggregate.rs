//! GROUP BY on a stream. It keeps each group's totals where its calls allow that, and else its rows.

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::{AggregateUDF, Expr as PlanExpr};
use itertools::Itertools;
use serde::Deserialize;

use super::{Arrivals, Deadline, Operator, Watermark};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::relation::{Column, Delivery, Relation};
use crate::resolve::Resolver;
use crate::resolve::columns::ids_read_by;
use crate::resolve::grouping::{aggregate_step, meaning_of};
use crate::resolve::scope::DeferredCall;
use crate::resolve::time_window::SessionRule;
use crate::value::Value;

/// Which groups a batch of a stream gives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputMode {
    /// Those that the watermark has closed. A pipeline's aggregate without one gives all.
    #[default]
    Append,
    /// Those that have new rows.
    Update,
    /// All, whatever the watermark.
    Complete,
}

/// An aggregate of a stream. Its slot gets the totals of some groups, or else their rows.
#[derive(Clone)]
pub struct Groups {
    /// The keys come first in its rows.
    pub input: Arrivals,
    pub keys: Vec<Column>,
    pub mode: OutputMode,
    pub totals: Option<Totals>,
}

/// Calls whose results for parts of a group add up to those for the whole.
#[derive(Clone)]
pub struct Totals {
    keys: Vec<Column>,
    /// Each call's column is named after what it computes.
    calls: Vec<DeferredCall>,
    /// For each call, the function that makes one of several results.
    merges: Vec<AggregateUDF>,
}

impl Totals {
    fn new(
        rows: &Relation,
        keys: &[Column],
        calls: &[DeferredCall],
        dialect: Dialect,
    ) -> Option<Self> {
        let merges: Option<_> = calls.iter().map(|call| merge_of(&call.expr)).collect();
        let mut calls = calls.to_vec();
        for call in &mut calls {
            call.column.name = meaning_of(&call.expr, rows, dialect);
        }
        Some(Self {
            keys: keys.to_vec(),
            calls,
            merges: merges?,
        })
    }

    /// The keys and the totals of each group among `rows`.
    pub fn of(&self, rows: Relation) -> Result<Relation> {
        self.grouped(rows, self.calls.clone())
    }

    /// One row for each group, from any number of rows of its totals.
    pub fn merged(&self, parts: Relation) -> Result<Relation> {
        let mut merging = Vec::new();
        let mut outputs = self
            .keys
            .iter()
            .map(|key| (key.clone(), key.value()))
            .collect_vec();
        for (DeferredCall { column: total, .. }, merge) in self.calls.iter().zip(&self.merges) {
            let column = Column::new("", merge.return_type(std::slice::from_ref(&total.ty))?);
            outputs.push((
                total.clone(),
                Value::retyped(column.expr(), total.ty.clone()),
            ));
            let expr = merge.call(vec![total.expr()]);
            merging.push(DeferredCall { column, expr });
        }
        self.grouped(parts, merging)?.project(outputs)
    }

    fn grouped(&self, rows: Relation, calls: Vec<DeferredCall>) -> Result<Relation> {
        let group_by = self.keys.iter().map(Column::expr).collect();
        aggregate_step(rows, group_by, self.keys.clone(), calls)
    }
}

/// The function that makes one of several results of a `call`, if there is one.
fn merge_of(call: &PlanExpr) -> Option<AggregateUDF> {
    let PlanExpr::AggregateFunction(call) = call.clone().unalias_nested().data else {
        return None;
    };
    match call.func.name() {
        _ if call.params.distinct => None,
        "count" => Some(AggregateUDF::clone(&sum_udaf())),
        "sum" | "min" | "max" | "bool_and" | "bool_or" | "bit_and" | "bit_or" | "bit_xor" => {
            Some(AggregateUDF::clone(&call.func))
        }
        _ => None,
    }
}

/// Session windows of a stream. Its slot gets the rows of the closed sessions, or else of all.
#[derive(Clone)]
pub struct Sessions {
    pub input: Arrivals,
    rule: SessionRule,
    dialect: Dialect,
}

impl Sessions {
    /// Those of the kept `rows` whose sessions the `watermark` has closed.
    pub fn closed(&self, rows: Relation, watermark: i64) -> Result<Relation> {
        let columns = rows.columns.clone();
        let (rows, session) = self.rule.add_to(rows)?;
        let end = Deadline::of(&session, 0, self.dialect)?;
        rows.filter(end.is_passed_by(watermark))?.keep(&columns)
    }
}

/// What the cut below an aggregate leaves to do.
pub(in crate::resolve) enum Cut {
    /// These rows are yet to be grouped.
    Rows(Relation),
    /// These are the groups, with the result of each call.
    Groups(Relation),
}

impl Resolver<'_> {
    /// Cuts the plan below an aggregate, if `rows` are a stream.
    pub(in crate::resolve) fn remember_for_aggregate(
        &mut self,
        rows: Relation,
        keys: &[Column],
        calls: &[DeferredCall],
        has_subtotals: bool,
    ) -> Result<Cut> {
        match rows.delivery {
            Delivery::Append => {}
            Delivery::WholeGroups => {
                return Ok(Cut::Rows(Relation {
                    delivery: Delivery::Append,
                    ..rows
                }));
            }
            Delivery::Batch | Delivery::Complete => return Ok(Cut::Rows(rows)),
        }
        let keys = keys.iter().unique_by(|key| &key.id).cloned().collect_vec();
        let rows = aggregate_input(rows, &keys, calls)?;
        let mut mode = self.environment.output_mode;
        let mut watermark = Watermark::of_groups(&rows.columns, &keys, self.dialect)?;
        if mode == OutputMode::Complete || (mode == OutputMode::Append && watermark.is_none()) {
            mode = OutputMode::Complete;
            watermark = None;
        }
        if has_subtotals && mode == OutputMode::Update {
            bail!(
                Unsupported,
                "ROLLUP, CUBE and GROUPING SETS need the output mode `complete`"
            );
        }
        let totals = Totals::new(&rows, &keys, calls, self.dialect).filter(|_| !has_subtotals);
        let mut result = match &totals {
            Some(totals) => totals.of(rows.clone())?,
            None => rows.clone(),
        };
        if mode == OutputMode::Complete {
            result.delivery = Delivery::Complete;
        }
        let input = Arrivals {
            signature: self.signature("Aggregate", &rows.columns, watermark.is_some()),
            expiry: watermark
                .as_ref()
                .map(|watermark| watermark.lateness.clone()),
            rows,
            watermark,
        };
        let has_totals = totals.is_some();
        let result = self.cut_plan(
            Operator::Aggregate(Groups {
                input,
                keys,
                mode,
                totals,
            }),
            &result,
        )?;
        Ok(if has_totals {
            Cut::Groups(result)
        } else {
            Cut::Rows(result)
        })
    }

    /// Cuts the plan below session windows over an event `time`. The aggregate above them then
    /// gets whole sessions.
    pub(in crate::resolve) fn remember_for_sessions(
        &mut self,
        rows: Relation,
        rule: &SessionRule,
        time: Option<&Column>,
    ) -> Result<Relation> {
        let dialect = self.dialect;
        let mut watermark = match self.environment.output_mode {
            OutputMode::Append => {
                Watermark::of_rows(time.map(std::slice::from_ref).unwrap_or_default(), dialect)?
            }
            OutputMode::Complete => None,
            OutputMode::Update => bail!(
                Invalid,
                "`session_window` needs the output mode `append` or `complete`"
            ),
        };
        let mut delivery = Delivery::Complete;
        if let Some(watermark) = &mut watermark {
            watermark.lateness.grace = rule.gap;
            delivery = Delivery::WholeGroups;
        }
        let input = Arrivals {
            rows: rows.clone(),
            signature: self.signature("Sessions", &[], watermark.is_some()),
            watermark,
            expiry: None,
        };
        let sessions = Sessions {
            input,
            rule: rule.clone(),
            dialect,
        };
        self.cut_plan(Operator::Sessions(sessions), &Relation { delivery, ..rows })
    }
}

/// The rows with only what an aggregate needs: its keys, what its calls read, and the event time.
fn aggregate_input(rows: Relation, keys: &[Column], calls: &[DeferredCall]) -> Result<Relation> {
    let read = ids_read_by(calls.iter().map(|call| &call.expr));
    let groups_by_time = keys.iter().any(|key| key.event_time.is_some());
    let is_needed = |column: &&Column| {
        read.contains(&&column.id) || (groups_by_time && column.event_time.is_some())
    };
    let needed = keys.iter().chain(rows.columns.iter().filter(is_needed));
    let needed = needed.unique_by(|column| &column.id).cloned().collect_vec();
    if needed.is_empty() {
        // `count(*)` reads no column, and its rows must still be counted.
        let placeholder = Column::new("", DataType::Boolean);
        return rows.project([(placeholder, Value::literal(true))]);
    }
    rows.keep(&needed)
}
