//! The OVER clause with its frame, and the steps of the plan that compute window functions.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};
use datafusion::scalar::ScalarValue;

use super::Resolver;
use super::scope::{DeferredCall, Scope};
use crate::diagnostic::{At, Result, bail};
use crate::kernels::interval::IntervalField;
use crate::plan::row_order::keep_order;
use crate::relation::Relation;
use crate::syntax::ast::{Bound, Expr, Frame, Window};
use crate::types;
use crate::value::Value;

const MAX_FRAME_ROWS: i64 = i32::MAX as i64;

impl Resolver<'_> {
    /// Resolves an OVER clause. The arguments and the other clauses are left for the call to set.
    pub(super) fn window(
        &mut self,
        window: &Window,
        scope: &mut Scope,
    ) -> Result<WindowFunctionParams> {
        let window = scope.window(window)?.clone();
        let mut partition_by = Vec::new();
        for key in &window.partition_by {
            partition_by.push(self.expr(key, scope)?.without_negative_zero().expr);
        }
        let mut sort_keys = Vec::new();
        for key in &window.order_by {
            sort_keys.push(self.expr(&key.value, scope)?);
        }
        let window_frame = match &window.frame {
            Some(frame) => self.frame(frame, &sort_keys)?,
            None if sort_keys.is_empty() => WindowFrame::new(None),
            None => running_frame(),
        };
        let mut order_by = Vec::new();
        for (key, order) in sort_keys.iter().zip(&window.order_by) {
            // A range is measured in the key's own type.
            let key = key
                .clone()
                .without_negative_zero()
                .cast(&key.ty, self.dialect);
            order_by.push(key.expr.sort(order.ascending, order.nulls_first));
        }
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

    fn frame(&mut self, frame: &Frame, sort_keys: &[Value]) -> Result<WindowFrame> {
        // Both are resolved before either fails, so that unknown names are found in both.
        let start = self.frame_bound(&frame.start, frame.units, sort_keys);
        let end = self.frame_bound(&frame.end, frame.units, sort_keys);
        Ok(WindowFrame::new_bounds(frame.units, start?, end?))
    }

    fn frame_bound(
        &mut self,
        bound: &Bound,
        units: WindowFrameUnits,
        sort_keys: &[Value],
    ) -> Result<WindowFrameBound> {
        let mut size_of = |offset: &Option<Expr>| match offset {
            None => Ok(ScalarValue::UInt64(None)),
            Some(size) if units == WindowFrameUnits::Rows => self.rows_size(size),
            Some(size) => self.range_size(size, sort_keys),
        };
        let resolved = match bound {
            Bound::Preceding(offset) => WindowFrameBound::Preceding(size_of(offset)?),
            Bound::CurrentRow => WindowFrameBound::CurrentRow,
            Bound::Following(offset) => WindowFrameBound::Following(size_of(offset)?),
        };
        Ok(without_negative_size(resolved))
    }

    /// The distance from the current row to an edge of a ROWS frame.
    fn rows_size(&mut self, size: &Expr) -> Result<ScalarValue> {
        let rows = self.constant_integer(size)?;
        if !(0..=MAX_FRAME_ROWS).contains(&rows) {
            bail!(Invalid at size.span, "a number of rows lies between 0 and {MAX_FRAME_ROWS}");
        }
        Ok(rows.unsigned_abs().into())
    }

    /// The distance from the current row to an edge of a RANGE frame. It is given as text, which
    /// DataFusion reads in the type that suits the key.
    fn range_size(&mut self, size: &Expr, sort_keys: &[Value]) -> Result<ScalarValue> {
        let place = &size.span;
        let [key] = sort_keys else {
            bail!(Invalid at place, "a RANGE with a size needs exactly one key in ORDER BY")
        };
        let value = self.scalar(size, &[], "a window frame")?;
        let constant = value.constant().at(place)?;
        if matches!(constant, ScalarValue::Utf8(_)) {
            bail!(Unsupported at place, "text as a RANGE's size is not supported");
        }
        let text = if types::is_datetime(&key.ty) {
            time_range_text(&constant, &value.ty, &key.ty)
        } else if key.ty.is_integer() && value.ty.is_numeric() {
            let whole = value.cast(&key.ty, self.dialect);
            Some(whole.constant_text(self.dialect)?)
        } else if key.ty.is_numeric() && value.ty.is_numeric() {
            Some(value.constant_text(self.dialect)?)
        } else {
            None
        };
        let Some(text) = text else {
            bail!(Type at place, "this size does not suit a key of type {}", types::name(&key.ty))
        };
        Ok(text.into())
    }
}

/// The same edge of a RANGE, as DataFusion needs it: `-2 FOLLOWING` is `2 PRECEDING`.
fn without_negative_size(bound: WindowFrameBound) -> WindowFrameBound {
    use WindowFrameBound::{Following, Preceding};
    match &bound {
        Preceding(ScalarValue::Utf8(Some(size))) if let Some(size) = size.strip_prefix('-') => {
            Following(size.into())
        }
        Following(ScalarValue::Utf8(Some(size))) if let Some(size) = size.strip_prefix('-') => {
            Preceding(size.into())
        }
        _ => bound,
    }
}

/// The size of a RANGE over dates or times, such as `3 days`. None if it does not suit the key.
fn time_range_text(
    size: &ScalarValue,
    size_type: &DataType,
    key_type: &DataType,
) -> Option<String> {
    let is_date = *key_type == DataType::Date32;
    let is_whole_days =
        types::extent(size_type).is_some_and(|extent| extent.last <= IntervalField::Day);
    match size {
        ScalarValue::TimestampNanosecond(Some(count), _) if is_whole_days || !is_date => {
            let unit = if types::counts_months(size_type) {
                "months"
            } else {
                "microseconds"
            };
            Some(format!("{count} {unit}"))
        }
        days if is_date && size_type.is_integer() => Some(format!("{days} days")),
        _ => None,
    }
}

/// The frame from the start of the partition to the current row and those that tie with it.
pub(super) fn running_frame() -> WindowFrame {
    let is_order_strict = false;
    WindowFrame::new(Some(is_order_strict))
}

/// Adds a step, and a column, for each of the calls.
pub(super) fn apply_windows(rows: Relation, mut calls: Vec<DeferredCall>) -> Result<Relation> {
    let rows = rows.with_arguments_of(calls.iter_mut().map(|call| &mut call.expr))?;
    let mut rows = keep_order(rows, calls.iter_mut().map(|call| &mut call.expr))?;
    for DeferredCall { column, expr } in calls {
        rows = rows.window(column, expr)?;
    }
    Ok(rows)
}
