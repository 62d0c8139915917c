//! The operators of arithmetic, where an operand is a date, a timestamp or an interval.

use datafusion::arrow::datatypes::DataType::{self, Date32, Int32, Int64, Null, Utf8};

use crate::diagnostic::Result;
use crate::functions::operators::{self, BY_ZERO_OR_OVERFLOW, OVERFLOW, mismatch, negate};
use crate::functions::{Args, rowwise};
use crate::kernels::calendar::{self, DAY, Zone};
use crate::kernels::interval::{Extent, IntervalField};
use crate::syntax::ast::BinaryOp::{self, Add, Divide, IntegerDivide, Multiply, Subtract};
use crate::types::{self, CALENDAR_INTERVAL, TIMESTAMP_NTZ};
use crate::value::Value;

const CONVERT_TEXT: &str = "convert the text with `to_date` or `to_timestamp`";

/// Applies an operator to the two operands in `args`.
pub(crate) fn apply(args: Args, op: BinaryOp) -> Result<Value> {
    let left = args.ty(0);
    let right = args.ty(1);
    let is_factor = right.is_numeric() || matches!(right, Utf8 | Null);
    match op {
        Add => add(args),
        Subtract => subtract(args),
        Multiply if !types::is_interval(left) && types::is_interval(right) => {
            apply(swapped(&args), op)
        }
        Multiply | Divide if types::is_interval(left) && is_factor => scale(args, op),
        IntegerDivide if let Some(ty) = common_interval(&args) => {
            let dividend = args.value(0).count();
            let divisor = args.value(1).cast(&ty, args.dialect).count();
            operators::arithmetic(args.with([dividend, divisor]), op)
        }
        _ => Err(mismatch(left, op, right)),
    }
}

fn add(args: Args) -> Result<Value> {
    let left = args.ty(0);
    let right = args.ty(1);
    let error = mismatch(left, Add, right);
    let is_interval = types::is_interval(right) || *right == CALENDAR_INTERVAL;
    match (left, right) {
        _ if is_point(right) && !is_point(left) => add(swapped(&args)),
        (Date32, Null) => Ok(Value::null(&types::timestamp())),
        (ty, Null) | (Null, ty) => Ok(Value::null(ty)),
        (Utf8, _) if types::counts_months(right) => Err(error.help(CONVERT_TEXT)),
        (Date32, _) if counts_days(right) => add_days(args),
        _ if is_point(left) && is_interval => add_interval(args),
        _ if let Some(ty) = common_interval(&args) => combine_intervals(args, Add, &ty),
        _ => Err(error),
    }
}

fn subtract(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let left = args.ty(0);
    let right = args.ty(1);
    let error = mismatch(left, Subtract, right);
    match (left, right) {
        (_, Null) if is_point(left) => subtract(args.with([args.value(0), Value::null(left)])),
        (Null, _) if is_point(right) => subtract(args.with([Value::null(right), args.value(1)])),
        (ty, Null) | (Null, ty) => Ok(Value::null(ty)),
        (Date32, Utf8) if !dialect.ansi => Err(error.help("convert the text with `to_date`")),
        (Utf8, other) | (other, Utf8) if types::is_timestamp(other) && !dialect.ansi => {
            Err(error.help("convert the text with `to_timestamp`"))
        }
        (Utf8, _) if types::counts_months(right) => Err(error.help(CONVERT_TEXT)),
        (Date32 | Utf8, Date32) | (Date32, Utf8) => subtract_dates(args),
        _ if is_point(left) && is_point(right) => {
            rowwise!(args, fn(end: Local, start: Local) -> Micros { end.checked_sub(start) })
        }
        _ if is_point(left) => {
            let negated = negate(args.value(1), dialect)?;
            add(args.with([args.value(0), negated]).named("-")).map_err(|_| error)
        }
        _ if let Some(ty) = common_interval(&args) => combine_intervals(args, Subtract, &ty),
        _ => Err(error),
    }
}

/// Whether a value of this type is a point in time, or text that may name one.
fn is_point(ty: &DataType) -> bool {
    types::is_datetime(ty) || *ty == Utf8
}

/// Whether a value of this type moves a date by whole days.
fn counts_days(ty: &DataType) -> bool {
    (ty.is_integer() && *ty != Int64) || types::extent(ty) == Some(Extent::of(IntervalField::Day))
}

/// The type that holds both operands, if it is an interval.
fn common_interval(args: &Args) -> Option<DataType> {
    types::common(args.ty(0), args.ty(1), args.dialect).filter(types::is_interval)
}

fn swapped(args: &Args) -> Args {
    args.with([args.value(1), args.value(0)])
}

fn add_days(args: Args) -> Result<Value> {
    let days = args.value(1).cast(&Int32, args.dialect);
    let args = args.call("date_add", [args.value(0), days]);
    rowwise!(args, fn(date: Date, days: Int) -> Date { date.checked_add(days) })
}

fn subtract_dates(args: Args) -> Result<Value> {
    let micros = rowwise!(args, fn(end: Date, start: Date) -> Micros {
        (i64::from(end) - i64::from(start)).checked_mul(DAY)
    })?;
    Ok(micros.cast(
        &types::interval(Extent::of(IntervalField::Day)),
        args.dialect,
    ))
}

/// A date, timestamp or text, plus an interval.
fn add_interval(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let point = args.ty(0).clone();
    let step = args.ty(1).clone();
    let args = args.named(&format!("plus {}", types::name(&step)));
    let sum = in_zone_of(&point, args, shift_by_interval)?;
    let becomes_timestamp =
        point == Date32 && types::is_interval(&step) && !types::counts_months(&step);
    if becomes_timestamp {
        return Ok(sum);
    }
    Ok(sum.cast(&point, dialect))
}

fn shift_by_interval(args: Args) -> Result<Value> {
    let zone = args.dialect.zone;
    if *args.ty(1) == CALENDAR_INTERVAL {
        rowwise!(args, [zone] fn(time: Timestamp, step: Period) -> Timestamp {
            shift(time, step.months.into(), step.days.into(), step.nanoseconds / 1000, zone)
        })
    } else if types::counts_months(args.ty(1)) {
        rowwise!(args, [zone] fn(time: Timestamp, months: Months) -> Timestamp {
            shift(time, months, 0, 0, zone)
        })
    } else {
        rowwise!(args, [zone] fn(time: Timestamp, micros: Micros) -> Timestamp {
            shift(time, 0, micros / DAY, micros % DAY, zone)
        })
    }
}

/// Moves an instant. Months and days move the clock on the wall, and the rest is time that passes.
pub(super) fn shift(time: i64, months: i64, days: i64, micros: i64, zone: Zone) -> Option<i64> {
    if months == 0 && days == 0 {
        return time.checked_add(micros);
    }
    let local = calendar::add_months(zone.to_local(time)?, months)?;
    let local = local.checked_add(days.checked_mul(DAY)?)?;
    zone.to_utc(local)?.checked_add(micros)
}

/// Runs `work` on the instants that values of the type `point` stand for. A value without a time
/// zone is computed as if it were in UTC.
pub(super) fn in_zone_of(
    point: &DataType,
    args: Args,
    work: impl FnOnce(Args) -> Result<Value>,
) -> Result<Value> {
    if *point != TIMESTAMP_NTZ {
        return work(args);
    }
    let in_utc = args.dialect.in_zone(Zone::UTC);
    Ok(work(args.in_dialect(in_utc))?.cast(point, in_utc))
}

/// The sum or the difference of two intervals, as one of type `ty`.
fn combine_intervals(args: Args, op: BinaryOp, ty: &DataType) -> Result<Value> {
    let dialect = args.dialect;
    let left = args.value(0).cast(ty, dialect);
    let right = args.value(1).cast(ty, dialect);
    // An interval that overflows is an error in any mode.
    let strict = args.in_dialect(dialect.with_ansi());
    left.map_count(ty, |count| {
        let result = operators::arithmetic(strict.with([count, right.count()]), op)?;
        fit_count(&strict, result, ty)
    })
}

/// An interval multiplied or divided by a number.
pub(crate) fn scale(args: Args, op: BinaryOp) -> Result<Value> {
    let ty = widest_interval(args.ty(0));
    let cause = if op == Divide {
        BY_ZERO_OR_OVERFLOW
    } else {
        OVERFLOW
    };
    args.value(0).map_count(&ty, |count| {
        let operands = args.with([count, args.value(1)]).or_fail(cause);
        fit_count(&args, scale_count(operands, op)?, &ty)
    })
}

fn scale_count(args: Args, op: BinaryOp) -> Result<Value> {
    if args.ty(1).is_integer() {
        return rowwise!(args, [op] fn(count: Long, by: Long) -> Long {
            if op == Multiply { count.checked_mul(by) } else { divide_half_up(count, by) }
        });
    }
    rowwise!(args, [op] fn(count: Double, by: Double) -> Long {
        let scaled = if op == Multiply { count * by } else { count / by };
        let rounded = scaled.round();
        let fits = (i64::MIN as f64..i64::MAX as f64).contains(&rounded);
        if fits { Some(rounded as i64) } else { None }
    })
}

fn divide_half_up(count: i64, by: i64) -> Option<i64> {
    let mut quotient = count.checked_div(by)?;
    let rounds_away = (count % by).unsigned_abs() >= by.unsigned_abs().div_ceil(2);
    if rounds_away {
        quotient += count.signum() * by.signum();
    }
    Some(quotient)
}

/// Makes sure that a count of months or microseconds fits an interval of type `ty`.
pub(crate) fn fit_count(args: &Args, count: Value, ty: &DataType) -> Result<Value> {
    match types::extent(ty) {
        Some(extent) if extent.counts_months() => {
            let args = args.with([count]).or_fail(OVERFLOW);
            rowwise!(args, [extent] fn(count: Long) -> Long { extent.fit(count) })
        }
        _ => Ok(count),
    }
}

/// YEAR TO MONTH or DAY TO SECOND, whichever holds an interval of type `ty`.
pub(crate) fn widest_interval(ty: &DataType) -> DataType {
    if types::counts_months(ty) {
        types::months()
    } else {
        types::micros()
    }
}
