//! `window` and `session_window`, which give each row a hidden column for its stretch of time.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StructArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::{DataType, TimestampMicrosecondType};
use datafusion::functions_aggregate::min_max::max_udaf;
use datafusion::functions_window::expr_fn::lag;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr as Plain, ExprFunctionExt, WindowFrame, lit};
use itertools::Itertools;

use super::Resolver;
use super::generator::Generator;
use crate::diagnostic::{At, Result, bail};
use crate::functions::{Args, structs};
use crate::kernels::nested;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{Call, Expr, ExprKind, GroupBy, Node, Select};
use crate::syntax::lexer;
use crate::types;
use crate::value::Value;

/// How many sliding windows one row may fall into.
const MAX_OVERLAP: i64 = 10_000;

fn as_time_window(expr: &Expr) -> Option<&Call> {
    let ExprKind::Call(call) = &*expr.kind else {
        return None;
    };
    matches!(call.function.name.as_str(), "window" | "session_window").then_some(call)
}

impl Resolver<'_> {
    /// `window(time, length)` adds a column `window`, and repeats a row for each window that holds it.
    pub(super) fn add_time_window(&mut self, rows: Relation, select: &Select) -> Result<Relation> {
        let keys = if let Some(GroupBy::Keys(keys)) = &select.group_by {
            &keys[..]
        } else {
            &[]
        };
        let exprs = keys
            .iter()
            .chain(select.items.iter().map(|item| &item.value));
        let parts =
            exprs.flat_map(|expr| Node::Expr(expr).all_where(|node| matches!(node, Node::Expr(_))));
        let mut calls = parts.filter_map(|part| match part {
            Node::Expr(expr) => Some((as_time_window(expr)?, &expr.span)),
            _ => None,
        });
        let Some((call, place)) = calls.next() else {
            return Ok(rows);
        };
        if let Some((_, other)) =
            calls.find(|(_, other)| lexer::normalize(other) != lexer::normalize(place))
        {
            bail!(Invalid at other, "a SELECT can have only one time window");
        }
        if call.function.name == "window" {
            self.time_window(rows, call)
        } else {
            self.session_window(rows, call, keys)
        }
        .at(place)
    }

    fn time_window(&mut self, rows: Relation, call: &Call) -> Result<Relation> {
        let Some((time, sizes @ ([_] | [_, _] | [_, _, _]))) = call.args.split_first() else {
            bail!(
                Invalid,
                "`window` takes a time, a length, and optionally a slide and a start"
            );
        };
        let time = self.scalar(time, &rows.columns, "`window`")?;
        let sizes: Vec<_> = sizes.iter().map(|size| self.duration(size)).try_collect()?;
        let (length, slide, start) = (
            sizes[0],
            *sizes.get(1).unwrap_or(&sizes[0]),
            *sizes.get(2).unwrap_or(&0),
        );
        if slide == 0 || slide > length || length / slide > MAX_OVERLAP {
            bail!(
                Invalid,
                "a window's slide lies between its length and a {MAX_OVERLAP}th of it"
            );
        }
        self.effects.window_sizes = vec![length, slide, start];
        let delay = rows
            .columns
            .iter()
            .find(|column| column.value() == time)
            .and_then(|column| column.delay);
        let time = Args::new("window", [time], self.dialect).get(0, &types::timestamp())?;
        let fields = types::fields([("start", types::timestamp()), ("end", types::timestamp())]);
        let column = Column {
            hidden: true,
            delay,
            ..Column::new("window", DataType::Struct(fields.clone()))
        };
        let held = (fields, [length, slide, start]);
        let ty = types::array(column.ty.clone());
        let windows = Value::kernel_with(
            format!("window{sizes:?}"),
            held,
            [time],
            ty,
            |(fields, sizes), columns| {
                let [length, slide, start] = *sizes;
                let starts_for = |time: i64| {
                    let latest = time - time.saturating_sub(start).rem_euclid(slide);
                    (0..)
                        .map(|back| latest.saturating_sub(back * slide))
                        .take_while(|start| start.saturating_add(length) > time)
                        .collect_vec()
                };
                let starts = columns[0]
                    .as_primitive::<TimestampMicrosecondType>()
                    .iter()
                    .map(|time| time.map(starts_for))
                    .collect_vec();
                let edge = |offset: i64| -> ArrayRef {
                    let times = starts
                        .iter()
                        .flatten()
                        .flatten()
                        .map(|start| start.saturating_add(offset));
                    Arc::new(
                        TimestampMicrosecondArray::from_iter_values(times)
                            .with_data_type(types::timestamp()),
                    )
                };
                let windows =
                    StructArray::try_new(fields.clone(), vec![edge(0), edge(length)], None)?;
                nested::lists(
                    Arc::new(windows),
                    &starts
                        .iter()
                        .map(|row| row.as_ref().map(Vec::len))
                        .collect_vec(),
                )
            },
        );
        Generator::explode(windows, column).apply(rows)
    }

    /// A session goes on for as long as a row of its group follows within the gap.
    fn session_window(&mut self, rows: Relation, call: &Call, keys: &[Expr]) -> Result<Relation> {
        let ([time, gap], Delivery::Batch) = (&call.args[..], rows.delivery) else {
            bail!(
                Unsupported,
                "`session_window` takes a time and a gap, and does not work on a stream"
            );
        };
        let reads_a_column = |node: &Node| matches!(node, Node::Expr(expr) if matches!(*expr.kind, ExprKind::Name(_)));
        if Node::Expr(gap)
            .all()
            .into_iter()
            .any(|node| reads_a_column(&node))
        {
            bail!(Unsupported at gap.span, "a gap that differs from row to row is not supported");
        }
        let time = Args::new(
            "session_window",
            [self.scalar(time, &rows.columns, "GROUP BY")?],
            self.dialect,
        );
        let time = Value::retyped(time.get(0, &types::timestamp())?.expr, DataType::Int64).expr;
        let keys = keys.iter().filter(|key| as_time_window(key).is_none());
        let keys = keys
            .map(|key| Ok(self.scalar(key, &rows.columns, "GROUP BY")?.expr))
            .collect::<Result<Vec<_>>>()?;
        let (columns, gap) = (rows.columns.clone(), lit(self.duration(gap)?));
        let [before, start, last] = [(); 3].map(|()| Column::new("", DataType::Int64));
        let in_order = |call: Plain| {
            call.partition_by(keys.clone())
                .order_by(vec![time.clone().sort(true, true)])
        };
        let max = |value| Plain::from(WindowFunction::new(max_udaf(), vec![value]));
        let opening = Value::new(time.clone(), DataType::Int64)
            .null_if(time.clone().lt_eq(before.expr() + gap.clone()));
        let rows = rows
            .filter(time.clone().is_not_null())?
            .window(before, in_order(lag(time.clone(), Some(1), None)).build()?)?
            .window(
                start.clone(),
                in_order(max(opening.expr))
                    .window_frame(WindowFrame::new(Some(false)))
                    .build()?,
            )?
            .window(
                last.clone(),
                max(time.clone())
                    .partition_by([keys.clone(), vec![start.expr()]].concat())
                    .build()?,
            )?;
        let edge =
            |name: &str, micros| (name.to_owned(), Value::retyped(micros, types::timestamp()));
        let session = structs::make(vec![
            edge("start", start.expr()),
            edge("end", last.expr() + gap),
        ]);
        let column = Column {
            hidden: true,
            ..Column::new("session_window", session.ty.clone())
        };
        rows.project(
            columns
                .into_iter()
                .map(|kept| (kept.clone(), kept.value()))
                .chain([(column, session)]),
        )
    }
}
