//! `window` and `session_window`, which give each row a hidden column for its stretch of time.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StructArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::{DataType, Fields, TimestampMicrosecondType};
use datafusion::functions_aggregate::min_max::max_udaf;
use datafusion::functions_window::expr_fn::lag;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr as PlanExpr, ExprFunctionExt, lit};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::Resolver;
use super::columns::as_column;
use super::expr::subexpressions;
use super::generator::Generator;
use super::order::ascending;
use super::window::running_frame;
use crate::diagnostic::{At, Result, bail};
use crate::functions::{Args, structs};
use crate::kernels::{interval, nested};
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{AstNode, Call, Expr, ExprKind, GroupBy, Select};
use crate::syntax::lexer;
use crate::types;
use crate::value::Value;

/// How many sliding windows one row may fall into.
const MAX_OVERLAP: i64 = 10_000;

/// The windows that a call of `window` lays over time. All sizes are in microseconds.
#[derive(PartialEq, Hash)]
struct WindowGrid {
    /// The fields of one window: `start` and `end`.
    fields: Fields,
    length: i64,
    /// The distance from the start of one window to that of the next.
    slide: i64,
    /// A time at which some window starts.
    start: i64,
}

impl WindowGrid {
    /// The starts of the windows that hold `time`, latest first.
    fn starts_for(&self, time: i64) -> Vec<i64> {
        let latest = time - time.saturating_sub(self.start).rem_euclid(self.slide);
        (0..)
            .map(|back| latest.saturating_sub(back * self.slide))
            .take_while(|start| start.saturating_add(self.length) > time)
            .collect()
    }

    /// The kernel that gives, for each time in its one argument, the array of its windows.
    fn windows(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let times = columns[0].as_primitive::<TimestampMicrosecondType>();
        let starts_of_row = |time: Option<i64>| Some(self.starts_for(time?));
        let starts = times.iter().map(starts_of_row).collect_vec();
        let edges_at = |offset: i64| -> ArrayRef {
            let all_starts = starts.iter().flatten().flatten();
            let edges = all_starts.map(|start| start.saturating_add(offset));
            let edges = TimestampMicrosecondArray::from_iter_values(edges);
            Arc::new(edges.with_data_type(types::timestamp()))
        };
        let edges = vec![edges_at(0), edges_at(self.length)];
        let windows = StructArray::try_new(self.fields.clone(), edges, None)?;
        let lengths = starts.iter().map(|row| row.as_ref().map(Vec::len));
        nested::lists(Arc::new(windows), &lengths.collect_vec())
    }
}

impl Resolver<'_> {
    /// Adds the column for the time window that GROUP BY or the SELECT list has, if there is one.
    pub(super) fn add_time_window(&mut self, rows: Relation, select: &Select) -> Result<Relation> {
        let keys = match &select.group_by {
            Some(GroupBy::Keys(keys)) => &keys[..],
            _ => &[],
        };
        let items = select.items.iter().map(|item| &item.value);
        let parts = keys.iter().chain(items).flat_map(subexpressions);
        let mut calls = parts.filter_map(|part| Some((as_time_window(part)?, &part.span)));
        let Some((call, place)) = calls.next() else {
            return Ok(rows);
        };
        for (_, other) in calls {
            if lexer::normalize(other) != lexer::normalize(place) {
                bail!(Invalid at other, "a SELECT can have only one time window");
            }
        }
        if call.function.name == "window" {
            self.fixed_window(rows, call).at(place)
        } else {
            self.session_window(rows, call, keys).at(place)
        }
    }

    /// Adds a column `window`, and repeats a row for each window that holds it.
    fn fixed_window(&mut self, rows: Relation, call: &Call) -> Result<Relation> {
        if !(2..=4).contains(&call.args.len()) {
            bail!(
                Invalid,
                "`window` takes a time, a length, and optionally a slide and a start"
            );
        }
        let time = self.scalar(&call.args[0], &rows.columns, "`window`")?;
        let mut sizes = Vec::new();
        for size in &call.args[1..] {
            sizes.push(self.duration(size)?);
        }
        let length = sizes[0];
        let slide = sizes.get(1).copied().unwrap_or(length);
        let start = sizes.get(2).copied().unwrap_or(0);
        if slide == 0 || slide > length || length / slide > MAX_OVERLAP {
            bail!(
                Invalid,
                "a window's slide lies between its length and a {MAX_OVERLAP}th of it"
            );
        }
        self.effects.window_sizes = vec![length, slide, start];

        let event_time = as_column(&time, &rows.columns).and_then(|column| column.event_time);
        let time = Args::new("window", [time], self.dialect).get(0, &types::timestamp())?;
        let fields = types::fields([("start", types::timestamp()), ("end", types::timestamp())]);
        let mut column = Column::new_hidden("window", DataType::Struct(fields.clone()));
        column.event_time = event_time;

        let name = format!("window{sizes:?}");
        let grid = WindowGrid {
            fields,
            length,
            slide,
            start,
        };
        let ty = types::array(column.ty.clone());
        let windows = Value::kernel_with(name, grid, [time], ty, WindowGrid::windows);
        Generator::explode(windows, column).apply(rows)
    }

    /// Adds a column `session_window`. The other `group_keys` say which rows can share a session.
    fn session_window(
        &mut self,
        mut rows: Relation,
        call: &Call,
        group_keys: &[Expr],
    ) -> Result<Relation> {
        let [time, gap] = &call.args[..] else {
            bail!(Invalid, "`session_window` takes a time and a gap");
        };
        let is_stream = rows.delivery == Delivery::Append;
        if is_stream && !group_keys.iter().any(|key| as_time_window(key).is_some()) {
            bail!(Invalid, "on a stream, `session_window` belongs in GROUP BY");
        }
        if names_a_column(gap) {
            bail!(Unsupported at gap.span, "a gap that differs from row to row is not supported");
        }
        let time = self.scalar(time, &rows.columns, "GROUP BY")?;
        let time_column = as_column(&time, &rows.columns).cloned();
        let time = Args::new("session_window", [time], self.dialect).get(0, &types::timestamp())?;
        let micros = Value::retyped(time.expr, DataType::Int64);
        let mut keys = Vec::new();
        for key in group_keys {
            if as_time_window(key).is_none() {
                keys.push(self.scalar(key, &rows.columns, "GROUP BY")?.expr);
            }
        }
        let rule = SessionRule {
            time: micros.expr,
            keys,
            gap: self.duration(gap)?,
        };
        if is_stream {
            rows = self.remember_for_sessions(rows, &rule, time_column.as_ref())?;
        }
        let (rows, _) = rule.add_to(rows)?;
        Ok(rows)
    }

    /// Microseconds, from an interval or from text such as `'10 minutes'`.
    pub(super) fn duration(&mut self, expr: &Expr) -> Result<i64> {
        let value = self.scalar(expr, &[], "a length of time")?;
        if value.ty == DataType::Utf8 {
            return interval::parse_duration(&value.constant_text(self.dialect)?).at(&expr.span);
        }
        if let Ok(interval) = Args::new("", [value], self.dialect).get(0, &types::micros())
            && let Ok(ScalarValue::TimestampNanosecond(Some(micros @ 0..), _)) = interval.constant()
        {
            return Ok(micros);
        }
        bail!(Invalid at expr.span, "this must be a length of time, such as INTERVAL 10 MINUTES")
    }
}

pub(super) fn is_time_window(function: &str) -> bool {
    matches!(function, "window" | "session_window")
}

fn as_time_window(expr: &Expr) -> Option<&Call> {
    match &*expr.kind {
        ExprKind::Call(call) if is_time_window(&call.function.name) => Some(call),
        _ => None,
    }
}

/// Whether there is a name anywhere in `expr`, its subqueries included.
pub(super) fn names_a_column(expr: &Expr) -> bool {
    AstNode::Expr(expr).all().any(|node| match node {
        AstNode::Expr(part) => matches!(*part.kind, ExprKind::Name(_)),
        _ => false,
    })
}

/// A session goes on for as long as a row with the same keys follows within the gap.
#[derive(Clone)]
pub(super) struct SessionRule {
    /// A row's time, in microseconds.
    time: PlanExpr,
    keys: Vec<PlanExpr>,
    pub gap: i64,
}

impl SessionRule {
    /// Gives each row its session, in a hidden column that it also gives.
    pub(super) fn add_to(&self, rows: Relation) -> Result<(Relation, Column)> {
        let Self { time, keys, gap } = self.clone();
        let kept = rows.columns.iter().cloned();
        let mut outputs = kept.zip(rows.values()).collect_vec();
        let previous = Column::new("", DataType::Int64);
        let first = Column::new("", DataType::Int64);
        let last = Column::new("", DataType::Int64);
        let max = |value| PlanExpr::from(WindowFunction::new(max_udaf(), vec![value]));
        let in_time_order = |call: PlanExpr| {
            let by_time = vec![ascending(time.clone())];
            call.partition_by(keys.clone()).order_by(by_time)
        };

        // A row opens a session unless it follows the previous one within the gap.
        let rows = rows.filter(time.clone().is_not_null())?;
        let previous_time = in_time_order(lag(time.clone(), Some(1), None));
        let continues = time.clone().lt_eq(previous.expr() + lit(gap));
        let opening = Value::new(time.clone(), DataType::Int64).null_if(continues);
        let rows = rows.window(previous, previous_time.build()?)?;

        // Its session starts at the latest opening so far, and has all rows with that start.
        let latest_opening = in_time_order(max(opening.expr)).window_frame(running_frame());
        let rows = rows.window(first.clone(), latest_opening.build()?)?;
        let session_keys = [keys, vec![first.expr()]].concat();
        let latest_time = max(time).partition_by(session_keys);
        let rows = rows.window(last.clone(), latest_time.build()?)?;

        let start = Value::retyped(first.expr(), types::timestamp());
        let end = Value::retyped(last.expr() + lit(gap), types::timestamp());
        let session = structs::make(vec![("start".into(), start), ("end".into(), end)]);
        let column = Column::new_hidden("session_window", session.ty.clone());
        outputs.push((column.clone(), session));
        Ok((rows.project(outputs)?, column))
    }
}
