//! Calls of aggregates and window functions. Each becomes a column that a later step of the plan computes.

use std::ops::RangeInclusive;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_aggregate::grouping::grouping_udaf;
use datafusion::functions_window::nth_value::{first_value_udwf, last_value_udwf};
use datafusion::logical_expr::expr::{
    AggregateFunction, NullTreatment, WindowFunction, WindowFunctionParams,
};
use datafusion::logical_expr::{
    AggregateUDF, Expr, Operator, WindowFrame, WindowFrameBound, WindowFrameUnits,
    WindowFunctionDefinition, WindowUDF,
};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::Resolver;
use super::scope::Scope;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::functions::{Aggregator, Args, Ordering, operators, structs};
use crate::kernels::interval::Field;
use crate::plan::sliding;
use crate::relation::Column;
use crate::syntax::ast::{self, BinaryOp, Bound, Call, Frame, Window};
use crate::types;
use crate::value::Value;

/// Spark computes these only over all rows of a partition.
const NEEDS_WHOLE_PARTITION: [&str; 3] = ["median", "percentile_cont", "percentile_disc"];

const MAX_FRAME_ROWS: i64 = i32::MAX as i64;

struct Placement<'a> {
    scope: &'a mut Scope,
    distinct: bool,
    filter: Option<Box<Expr>>,
    nulls: Option<NullTreatment>,
    over: Option<WindowFunctionParams>,
    within: Vec<Ordering>,
}

impl Aggregator for Placement<'_> {
    fn add(
        &mut self,
        function: Arc<AggregateUDF>,
        args: Vec<Value>,
        ty: DataType,
    ) -> Result<Value> {
        if let Some(over) = &self.over {
            let slides = !over.window_frame.start_bound.is_unbounded();
            let (function, args) = match function.name() {
                "first_value" => return self.at_end_of_frame(first_value_udwf(), args, ty),
                "last_value" => return self.at_end_of_frame(last_value_udwf(), args, ty),
                "count" | "min" | "max" => (function.into(), args),
                "sum" if !ty.is_floating() => (function.into(), args),
                // These pass over NULLs, which so stand in for a FILTER.
                _ if slides => {
                    let fails = self
                        .filter
                        .as_ref()
                        .map(|filter| !operators::holds(*filter.clone()));
                    let kept = args
                        .into_iter()
                        .map(|arg| fails.clone().into_iter().fold(arg, Value::null_if));
                    (sliding::for_each_frame(function).into(), kept.collect())
                }
                _ => (function.into(), args),
            };
            return Ok(self.over_window(function, args, ty));
        }
        let distinct = match function.name() {
            "min" | "max" | "first_value" | "last_value" | "bool_and" | "bool_or" | "bit_and"
            | "bit_or" => false,
            "count" | "sum" | "array_agg" => self.distinct,
            _ if self.distinct => {
                bail!(
                    Unsupported,
                    "DISTINCT is not supported here; use SELECT DISTINCT in a subquery"
                )
            }
            _ => false,
        };
        let args = args.into_iter().map(|arg| arg.expr).collect();
        let call = AggregateFunction::new_udf(
            function,
            args,
            distinct,
            self.filter.clone(),
            Vec::new(),
            self.nulls,
        );
        Ok(stand_in(
            &mut self.scope.aggregates,
            Expr::AggregateFunction(call),
            ty,
        ))
    }

    fn ignore_nulls(&mut self) {
        self.nulls = Some(NullTreatment::IgnoreNulls);
    }

    fn is_distinct(&self) -> bool {
        self.distinct
    }

    fn add_window(&mut self, function: Arc<WindowUDF>, args: Vec<Value>, ty: DataType) -> Value {
        self.over_window(function.into(), args, ty)
    }

    fn take_order(&mut self) -> Vec<Ordering> {
        std::mem::take(&mut self.within)
    }
}

impl Placement<'_> {
    /// DataFusion's `first_value` and `last_value` ignore a FILTER. So a row that fails it becomes a NULL, which they
    /// are told to pass over, and every other value is wrapped, so that its own NULL still counts.
    fn at_end_of_frame(
        &mut self,
        function: Arc<WindowUDF>,
        mut args: Vec<Value>,
        ty: DataType,
    ) -> Result<Value> {
        let Some(filter) = self.filter.take() else {
            return Ok(self.over_window(function.into(), args, ty));
        };
        let value = args.remove(0);
        let mut fails = !operators::holds(*filter);
        if self.nulls.replace(NullTreatment::IgnoreNulls).is_some() {
            fails = fails.or(value.is_null());
        }
        let wrapped = structs::make(vec![("value".into(), value)]).null_if(fails);
        let found = self.over_window(function.into(), vec![wrapped.clone()], wrapped.ty);
        Ok(structs::members(&found)?.remove(0).1)
    }

    fn over_window(
        &mut self,
        fun: WindowFunctionDefinition,
        args: Vec<Value>,
        ty: DataType,
    ) -> Value {
        let mut call = WindowFunction::new(fun, args.into_iter().map(|arg| arg.expr).collect());
        if let Some(over) = self.over.clone() {
            call.params = WindowFunctionParams {
                args: call.params.args,
                filter: self.filter.clone(),
                null_treatment: self.nulls,
                ..over
            };
        }
        stand_in(&mut self.scope.windows, call.into(), ty)
    }
}

/// Equal calls share one column.
fn stand_in(calls: &mut Vec<(Column, Expr)>, call: Expr, ty: DataType) -> Value {
    let index = calls
        .iter()
        .position(|(_, known)| *known == call)
        .unwrap_or_else(|| {
            calls.push((
                Column {
                    hidden: true,
                    ..Column::new("", ty.clone())
                },
                call,
            ));
            calls.len() - 1
        });
    Value::retyped(calls[index].0.expr(), ty)
}

impl Resolver<'_> {
    pub(super) fn aggregate_call(
        &mut self,
        call: &Call,
        arity: &RangeInclusive<usize>,
        body: fn(Args, &mut dyn Aggregator) -> Result<Value>,
        scope: &mut Scope,
    ) -> Result<Value> {
        let name = call.function.name.as_str();
        let is_sorted_text = matches!(name, "listagg" | "string_agg") && !call.within.is_empty();
        if let Some(window) = call
            .over
            .as_ref()
            .filter(|_| is_sorted_text || NEEDS_WHOLE_PARTITION.contains(&name))
        {
            let window = scope.window(window)?;
            let is_whole = |frame: &Frame| {
                matches!(
                    (&frame.start, &frame.end),
                    (Bound::Preceding(None), Bound::Following(None))
                )
            };
            if !window.order_by.is_empty() || !window.frame.as_ref().is_none_or(is_whole) {
                bail!(
                    Invalid,
                    "the window of `{}` takes no ORDER BY and no frame",
                    call.function.name
                );
            }
        }
        let (args, mut placement) = self.place(call, arity, scope)?;
        let value = body(args, &mut placement)?;
        if !placement.within.is_empty() {
            bail!(Invalid, "`{}` takes no WITHIN GROUP", call.function.name);
        }
        Ok(value)
    }

    pub(super) fn window_call(
        &mut self,
        call: &Call,
        arity: &RangeInclusive<usize>,
        body: fn(Args, &mut dyn Aggregator) -> Result<Value>,
        scope: &mut Scope,
    ) -> Result<Value> {
        if call
            .over
            .as_ref()
            .map(|window| scope.window(window))
            .transpose()?
            .is_none_or(|it| it.order_by.is_empty())
        {
            bail!(
                Invalid,
                "`{}` needs OVER (ORDER BY ...)",
                call.function.name
            );
        }
        self.aggregate_call(call, arity, body, scope)
    }

    /// A bit for each key, which is set where the row is a total over that key. No keys stand for all of them.
    pub(super) fn grouping_id(&mut self, keys: &[ast::Expr], scope: &mut Scope) -> Result<Value> {
        let Some(all_keys) = scope
            .grouping_keys
            .clone()
            .filter(|_| scope.allows_aggregates)
        else {
            bail!(
                Invalid,
                "`grouping` and `grouping_id` need ROLLUP, CUBE or GROUPING SETS"
            );
        };
        if all_keys.is_empty() && !keys.is_empty() {
            bail!(
                Invalid,
                "`grouping` takes a key of the grouping sets, and these have none"
            );
        }
        let mut id = Value::literal(0i64);
        for key in if keys.is_empty() {
            all_keys
        } else {
            keys.to_vec()
        } {
            let args = vec![self.expr(&key, scope)?.expr];
            let call =
                AggregateFunction::new_udf(grouping_udaf(), args, false, None, Vec::new(), None);
            let bit = stand_in(
                &mut scope.aggregates,
                Expr::AggregateFunction(call),
                DataType::Int64,
            );
            id = operators::binary(
                id.apply(Operator::Multiply, Value::literal(2i64)),
                BinaryOp::Add,
                bit,
                self.dialect,
            )?;
        }
        Ok(id)
    }

    fn place<'s>(
        &mut self,
        call: &Call,
        arity: &RangeInclusive<usize>,
        scope: &'s mut Scope,
    ) -> Result<(Args, Placement<'s>)> {
        let name = &call.function.name;
        let is_window = call.over.is_some();
        if !(if is_window {
            scope.allows_windows
        } else {
            scope.allows_aggregates
        }) {
            let what = if is_window {
                "window function"
            } else {
                "aggregate"
            };
            let error = Kind::Invalid.error(format!(
                "the {what} `{name}` cannot stand in {}",
                scope.clause
            ));
            return Err(match scope.clause {
                "WHERE" => error.help(format!(
                    "use {}",
                    if is_window { "QUALIFY" } else { "HAVING" }
                )),
                _ => error,
            });
        }
        if is_window && call.distinct {
            bail!(
                Invalid,
                "Spark has no DISTINCT over a window; try size(collect_set(...) OVER (...))"
            );
        }
        // A window may look at aggregates. Nothing else nests.
        let outside = (
            scope.clause,
            scope.allows_aggregates,
            scope.allows_windows,
            scope.aliases_first,
        );
        scope.clause = if is_window {
            "a window function"
        } else {
            "another aggregate"
        };
        (scope.allows_aggregates, scope.allows_windows) =
            (scope.allows_aggregates && is_window, false);
        scope.aliases_first &= is_window;
        let args = self.args(call, arity, scope)?;
        let filter = call
            .filter
            .as_ref()
            .map(|filter| self.boolean(filter, scope))
            .transpose()?;
        let over = call
            .over
            .as_ref()
            .map(|window| self.window(window, scope))
            .transpose()?;
        let within = call.within.iter().map(|key| {
            Ok(Ordering {
                value: self.expr(&key.value, scope)?,
                ascending: key.ascending,
                nulls_first: key.nulls_first,
            })
        });
        let within = within.collect::<Result<_>>()?;
        (
            scope.clause,
            scope.allows_aggregates,
            scope.allows_windows,
            scope.aliases_first,
        ) = outside;
        let nulls = call.ignore_nulls.then_some(NullTreatment::IgnoreNulls);
        Ok((
            args,
            Placement {
                scope,
                distinct: call.distinct,
                filter: filter.map(|it| Box::new(it.expr)),
                nulls,
                over,
                within,
            },
        ))
    }

    fn window(&mut self, window: &Window, scope: &mut Scope) -> Result<WindowFunctionParams> {
        let window = scope.window(window)?.clone();
        let partition_by = window
            .partition_by
            .iter()
            .map(|key| Ok(self.expr(key, scope)?.one_zero().expr))
            .collect::<Result<_>>()?;
        let keys: Vec<_> = window
            .order_by
            .iter()
            .map(|key| self.expr(&key.value, scope))
            .try_collect()?;
        let window_frame = match &window.frame {
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
            Some(frame) => {
                let [start, end] =
                    [&frame.start, &frame.end].map(|bound| self.bound(bound, frame.units, &keys));
                WindowFrame::new_bounds(frame.units, start?, end?)
            }
        };
        let mut order_by = keys
            .into_iter()
            .zip(&window.order_by)
            // A range is measured in the key's own type.
            .map(|(key, order)| {
                key.clone()
                    .one_zero()
                    .cast(&key.ty, self.dialect)
                    .expr
                    .sort(order.ascending, order.nulls_first)
            })
            .collect_vec();
        window_frame.regularize_order_bys(&mut order_by)?;
        Ok(WindowFunctionParams {
            args: Vec::new(),
            partition_by,
            order_by,
            window_frame,
            filter: None,
            null_treatment: None,
            distinct: false,
        })
    }

    fn bound(
        &mut self,
        bound: &Bound,
        units: WindowFrameUnits,
        keys: &[Value],
    ) -> Result<WindowFrameBound> {
        let (Bound::Preceding(offset) | Bound::Following(offset)) = bound else {
            return Ok(WindowFrameBound::CurrentRow);
        };
        let size = match (offset, units, keys) {
            (None, ..) => ScalarValue::UInt64(None),
            (Some(rows), WindowFrameUnits::Rows, _) => match self.constant_integer(rows)? {
                count @ 0..=MAX_FRAME_ROWS => count.unsigned_abs().into(),
                _ => {
                    bail!(Invalid at rows.span, "a number of rows lies between 0 and {MAX_FRAME_ROWS}")
                }
            },
            // DataFusion reads a range's size from text, in the type that suits the key.
            (Some(size), _, [key]) => {
                let value = self.scalar(size, &[], "a window frame")?;
                let is_whole_days =
                    types::extent(&value.ty).is_some_and(|extent| extent.last <= Field::Day);
                let text = match (
                    value.constant().at(&size.span)?,
                    types::is_datetime(&key.ty),
                ) {
                    (ScalarValue::Utf8(_), _) => {
                        bail!(Unsupported at size.span, "text as a RANGE's size is not supported")
                    }
                    (ScalarValue::TimestampNanosecond(Some(count), _), true)
                        if is_whole_days || key.ty != DataType::Date32 =>
                    {
                        format!(
                            "{count} {}",
                            if types::counts_months(&value.ty) {
                                "months"
                            } else {
                                "microseconds"
                            }
                        )
                    }
                    (days, true) if key.ty == DataType::Date32 && value.ty.is_integer() => {
                        format!("{days} days")
                    }
                    (_, false) if key.ty.is_integer() && value.ty.is_numeric() => value
                        .cast(&key.ty, self.dialect)
                        .constant_text(self.dialect)?,
                    (_, false) if key.ty.is_numeric() && value.ty.is_numeric() => {
                        value.constant_text(self.dialect)?
                    }
                    _ => {
                        bail!(Type at size.span, "this size does not suit a key of type {}", types::name(&key.ty))
                    }
                };
                text.into()
            }
            (Some(size), ..) => {
                bail!(Invalid at size.span, "a RANGE with a size needs exactly one key in ORDER BY")
            }
        };
        Ok(if matches!(bound, Bound::Preceding(_)) {
            WindowFrameBound::Preceding(size)
        } else {
            WindowFrameBound::Following(size)
        })
    }
}
