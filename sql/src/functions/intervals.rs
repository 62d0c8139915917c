//! Arithmetic on dates, timestamps and intervals, and the functions that make intervals.

use datafusion::arrow::datatypes::DataType::{self, Date32, Decimal128, Int8, Int32, Null, Utf8};
use datafusion::arrow::datatypes::IntervalMonthDayNano;

use super::operators::{self, OVERFLOW, negate};
use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::kernels::calendar::{self, DAY, HOUR, MINUTE, Zone};
use crate::kernels::interval::{Extent, Field};
use crate::syntax::ast::BinaryOp::{self, Add, Divide, IntegerDivide, Multiply, Subtract};
use crate::types::{self, CALENDAR_INTERVAL, TIMESTAMP_NTZ};
use crate::value::Value;

/// `make_interval` takes its seconds as a `decimal(18, 6)`.
const MAX_SECONDS: f64 = 1e12;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("make_ym_interval", 0..=2, |args| {
            rowwise!(
                zeros_up_to(2, args).or_fail(OVERFLOW),
                |years: Int, months: Int| -> Months {
                    Extent::MONTHS.fit(i64::from(years) * 12 + i64::from(months))
                }
            )
        }),
        scalar("make_dt_interval", 0..=4, |args| {
            rowwise!(
                zeros_up_to(4, args).or_fail(OVERFLOW),
                |days: Int, hours: Int, minutes: Int, seconds: Double| -> Micros {
                    i64::from(days)
                        .checked_mul(DAY)?
                        .checked_add(clock(hours, minutes, seconds)?)
                }
            )
        }),
        scalar("make_interval try_make_interval", 0..=7, |args| {
            let args = zeros_up_to(7, args).or_fail_in_ansi(OVERFLOW);
            rowwise!(args, |years: Int,
                            months: Int,
                            weeks: Int,
                            days: Int,
                            h: Int,
                            m: Int,
                            s: Double|
             -> Result<Period> {
                let months = years
                    .checked_mul(12)
                    .and_then(|whole| whole.checked_add(months));
                let days = weeks
                    .checked_mul(7)
                    .and_then(|whole| whole.checked_add(days));
                let micros = clock(h, m, s).filter(|_| s.abs() < MAX_SECONDS);
                let (Some(months), Some(days), Some(micros)) = (months, days, micros) else {
                    return Ok(None);
                };
                match micros.checked_mul(1000) {
                    Some(nanos) => Ok(Some(IntervalMonthDayNano::new(months, days, nanos))),
                    None => bail!(
                        Unsupported,
                        "an interval with more than 292 years in its hours and seconds is not supported"
                    ),
                }
            })
        }),
    ]
}

fn zeros_up_to(count: usize, args: Args) -> Args {
    (0..count).fold(args, |args, index| args.or(index, 0))
}

pub(super) fn clock(hours: i32, minutes: i32, seconds: f64) -> Option<i64> {
    (i64::from(hours) * HOUR)
        .checked_add(i64::from(minutes) * MINUTE)?
        .checked_add((seconds * 1e6).round() as i64)
}

/// Months and days move the clock on the wall, and the rest is time that passes.
pub(crate) fn shift(time: i64, months: i64, days: i64, micros: i64, zone: Zone) -> Option<i64> {
    if (months, days) == (0, 0) {
        return time.checked_add(micros);
    }
    let local =
        calendar::add_months(zone.to_local(time)?, months)?.checked_add(days.checked_mul(DAY)?)?;
    zone.to_utc(local)?.checked_add(micros)
}

/// Runs `work` on the instants that `point` stands for. A value without a time zone is computed as if it were in UTC.
pub(crate) fn in_zone_of(
    point: &DataType,
    args: Args,
    work: impl FnOnce(Args) -> Result<Value>,
) -> Result<Value> {
    if *point != TIMESTAMP_NTZ {
        return work(args);
    }
    let in_utc = args.dialect.in_zone(Zone::UTC);
    Ok(work(Args {
        dialect: in_utc,
        ..args
    })?
    .cast(point, in_utc))
}

/// Makes sure that a count of months or microseconds fits an interval of type `ty`.
pub(crate) fn fitted(args: &Args, count: Value, ty: &DataType) -> Result<Value> {
    let Some(extent) = types::extent(ty).filter(|extent| extent.counts_months()) else {
        return Ok(count);
    };
    rowwise!(args.with([count]).or_fail(OVERFLOW), [extent] |count: Long| -> Long { extent.fit(count) })
}

pub(crate) fn arithmetic(args: Args, op: BinaryOp) -> Result<Value> {
    let dialect = args.dialect;
    let (left, right) = (args.value(0), args.value(1));
    let (error, ty, other) = (
        operators::mismatch(&left, op, &right),
        left.ty.clone(),
        right.ty.clone(),
    );
    let is_point = |ty: &DataType| types::is_datetime(ty) || *ty == Utf8;
    let is_days = |ty: &DataType| ty.is_integer() && *ty != DataType::Int64;
    match (&ty, op, &other) {
        (_, Add, _) if is_point(&other) && !is_point(&ty) => {
            arithmetic(args.with([right, left]), op)
        }
        (_, Multiply, _) if !types::is_interval(&ty) && types::is_interval(&other) => {
            arithmetic(args.with([right, left]), op)
        }
        (_, Subtract, Null) if is_point(&ty) => arithmetic(args.with([left, Value::null(&ty)]), op),
        (Null, Subtract, _) if is_point(&other) => {
            arithmetic(args.with([Value::null(&other), right]), op)
        }
        (Date32, Add, Null) => Ok(Value::null(&types::timestamp())),
        (_, Add | Subtract, Null) => Ok(Value::null(&ty)),
        (Null, Add | Subtract, _) => Ok(Value::null(&other)),
        (Date32, Subtract, Utf8) if !dialect.ansi => {
            Err(error.help("convert the text with `to_date`"))
        }
        (Utf8, Subtract, stamp) | (stamp, Subtract, Utf8)
            if types::is_timestamp(stamp) && !dialect.ansi =>
        {
            Err(error.help("convert the text with `to_timestamp`"))
        }
        (Utf8, Add | Subtract, _) if types::counts_months(&other) => {
            Err(error.help("convert the text with `to_date` or `to_timestamp`"))
        }
        (Date32 | Utf8, Subtract, Date32) | (Date32, Subtract, Utf8) => {
            let micros = rowwise!(args, |a: Date, b: Date| -> Micros {
                (i64::from(a) - i64::from(b)).checked_mul(DAY)
            })?;
            Ok(micros.cast(&types::interval(Extent::of(Field::Day)), dialect))
        }
        (_, Subtract, _) if is_point(&ty) && is_point(&other) => {
            rowwise!(args, |a: Local, b: Local| -> Micros { a.checked_sub(b) })
        }

        (_, Subtract, _) if is_point(&ty) => {
            arithmetic(args.with([left, negate(right, dialect)?]).named("-"), Add)
                .map_err(|_| error)
        }
        (Date32, Add, _)
            if is_days(&other) || types::extent(&other) == Some(Extent::of(Field::Day)) =>
        {
            rowwise!(
                args.call("date_add", [left, right.cast(&Int32, dialect)]),
                |date: Date, days: Int| -> Date { date.checked_add(days) }
            )
        }
        (_, Add, _)
            if is_point(&ty) && (types::is_interval(&other) || other == CALENDAR_INTERVAL) =>
        {
            add(args)
        }
        (_, Add | Subtract, _)
            if let Some(ty) = types::common(&ty, &other, dialect).filter(types::is_interval) =>
        {
            // An interval that overflows is an error in any mode.
            let strict = Args {
                dialect: dialect.with_ansi(),
                ..args
            };
            left.cast(&ty, dialect).map_count(&ty, |count| {
                let counts = strict.with([count, right.cast(&ty, dialect).count()]);
                fitted(&strict, operators::arithmetic(counts, op)?, &ty)
            })
        }
        (_, IntegerDivide, _)
            if types::common(&ty, &other, dialect).is_some_and(|ty| types::is_interval(&ty)) =>
        {
            operators::arithmetic(
                args.with([
                    left.count(),
                    right
                        .cast(&types::common(&ty, &other, dialect).unwrap_or(ty), dialect)
                        .count(),
                ]),
                op,
            )
        }
        (_, Multiply | Divide, _)
            if types::is_interval(&ty) && (other.is_numeric() || matches!(other, Utf8 | Null)) =>
        {
            scale(args, op)
        }
        _ => Err(error),
    }
}

/// A date, timestamp or text, plus an interval.
fn add(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let (ty, step) = (args.ty(0).clone(), args.ty(1).clone());
    let args = args.named(&format!("plus {}", types::name(&step)));
    let sum = in_zone_of(&ty, args, |args| {
        let zone = args.dialect.zone;
        match &step {
            &CALENDAR_INTERVAL => {
                rowwise!(args, [zone] |time: Timestamp, step: Period| -> Timestamp {
                    shift(time, step.months.into(), step.days.into(), step.nanoseconds / 1000, zone)
                })
            }
            step if types::counts_months(step) => {
                rowwise!(args, [zone] |time: Timestamp, months: Months| -> Timestamp { shift(time, months, 0, 0, zone) })
            }
            _ => rowwise!(args, [zone] |time: Timestamp, micros: Micros| -> Timestamp {
                shift(time, 0, micros / DAY, micros % DAY, zone)
            }),
        }
    })?;
    let becomes_timestamp =
        ty == Date32 && types::is_interval(&step) && !types::counts_months(&step);
    Ok(if becomes_timestamp {
        sum
    } else {
        sum.cast(&ty, dialect)
    })
}

pub(crate) fn scale(args: Args, op: BinaryOp) -> Result<Value> {
    let ty = if types::counts_months(args.ty(0)) {
        types::months()
    } else {
        types::micros()
    };
    args.value(0).map_count(&ty, |count| {
        let cause = if op == Divide {
            "a division by zero, or a result that does not fit its type"
        } else {
            OVERFLOW
        };
        let operands = args.with([count, args.value(1)]).or_fail(cause);
        let scaled = if args.ty(1).is_integer() {
            rowwise!(operands, [op] |count: Long, by: Long| -> Long {
                if op == Multiply { count.checked_mul(by) } else { divide_half_up(count, by) }
            })
        } else {
            rowwise!(operands, [op] |count: Double, by: Double| -> Long {
                let scaled = if op == Multiply { count * by } else { count / by }.round();
                (i64::MIN as f64..i64::MAX as f64).contains(&scaled).then_some(scaled as i64)
            })
        };
        fitted(&args, scaled?, &ty)
    })
}

fn divide_half_up(count: i64, by: i64) -> Option<i64> {
    let quotient = count.checked_div(by)?;
    let rounds_away = (count % by).unsigned_abs() >= by.unsigned_abs().div_ceil(2);
    Some(if rounds_away {
        quotient + count.signum() * by.signum()
    } else {
        quotient
    })
}

/// `extract` from an interval.
pub(super) fn part(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let interval = args.value(0);
    let name = args.name.as_str();
    let Some(field) = Field::parse(name)
        .filter(|field| field.counts_months() == types::counts_months(&interval.ty))
    else {
        bail!(
            Invalid,
            "an {} has no part `{name}`",
            types::name(&interval.ty)
        );
    };
    let args = args.call(name, [interval.count()]);
    let (within, ty) = match field {
        Field::Year | Field::Day => (i64::MAX, Int32),
        Field::Month => (12, Int8),
        Field::Hour => (DAY, Int8),
        Field::Minute => (HOUR, Int8),
        Field::Second => {
            return Ok(
                rowwise!(args, |count: Long| -> Micros { Some(count % MINUTE) })?
                    .cast(&Decimal128(8, 6), dialect),
            );
        }
    };
    Ok(rowwise!(args, [within, field] |count: Long| -> Long { Some(count % within / field.size()) })?
        .cast(&ty, dialect))
}
