//! Reading one part of a date, a time or an interval.

use chrono::{Datelike, NaiveDate};
use datafusion::arrow::datatypes::DataType::{self, Decimal128, Float64, Int8, Int32};

use crate::diagnostic::{Result, bail};
use crate::formula::Trend;
use crate::functions::{Args, Function, rowwise, scalar, structs};
use crate::kernels::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use crate::kernels::interval::IntervalField;
use crate::kernels::pattern::{MONTHS, WEEKDAYS};
use crate::types;
use crate::value::Value;

/// The type in which `extract` gives the seconds of a minute, with their fraction.
const EXACT_SECONDS: DataType = Decimal128(8, 6);

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("year quarter month weekofyear", 1..=1, part),
        scalar("day dayofmonth dayofyear dayofweek weekday", 1..=1, part),
        scalar("hour minute second", 1..=1, part),
        scalar("extract date_part datepart", 2..=2, extract),
        scalar("monthname", 1..=1, month_name),
        scalar("dayname", 1..=1, day_name),
        scalar("window_time", 1..=1, window_time),
    ]
}

/// The part of a date or a time that the function's name says.
fn part(args: Args) -> Result<Value> {
    let of_date: fn(NaiveDate) -> i32 = match args.name.as_str() {
        "hour" => return clock_part(args, HOUR, DAY),
        "minute" => return clock_part(args, MINUTE, HOUR),
        "second" => return clock_part(args, SECOND, MINUTE),
        "year" => |date| date.year(),
        "yearofweek" => |date| date.iso_week().year(),
        "quarter" => |date| date.quarter() as i32,
        "month" => |date| date.month() as i32,
        "weekofyear" => |date| date.iso_week().week() as i32,
        "day" | "dayofmonth" => |date| date.day() as i32,
        "dayofyear" => |date| date.ordinal() as i32,
        "dayofweek" => |date| date.weekday().number_from_sunday() as i32,
        "dayofweek_iso" => |date| date.weekday().number_from_monday() as i32,
        "weekday" => |date| date.weekday().num_days_from_monday() as i32,
        other => bail!(NotFound, "a date has no part `{other}`"),
    };
    let args = match args.name.as_str() {
        "year" => args.with_trend(Trend::Rising),
        _ => args,
    };
    rowwise!(args, [of_date] fn(days: Date) -> Int { calendar::date(days).map(of_date) })
}

/// How many of a `unit` have passed `within` the next larger one.
fn clock_part(args: Args, unit: i64, within: i64) -> Result<Value> {
    rowwise!(args, [unit, within] fn(time: Local) -> Int {
        Some((time.rem_euclid(within) / unit) as i32)
    })
}

fn extract(args: Args) -> Result<Value> {
    if args.is_null_constant(0) {
        return Ok(Value::null(&Float64));
    }
    let spelling = args.constant_text(0)?.to_lowercase();
    let name = part_name(&spelling);
    let source = args.value(1);
    if types::is_interval(&source.ty) {
        return args.place(0, interval_part(args.call(name, [source])));
    }
    if name == "second" {
        let args = args.call("seconds", [source]);
        let within_minute = rowwise!(args, fn(time: Timestamp) -> Timestamp {
            Some(time.rem_euclid(MINUTE))
        })?;
        return Ok(within_minute.cast(&EXACT_SECONDS, args.dialect));
    }
    args.place(0, part(args.call(name, [source])))
}

/// The usual name of a part that `extract` takes in several spellings.
fn part_name(spelling: &str) -> &str {
    match spelling {
        "y" | "years" | "yr" | "yrs" => "year",
        "qtr" => "quarter",
        "mon" | "mons" | "months" => "month",
        "w" | "week" | "weeks" => "weekofyear",
        "d" | "days" => "day",
        "dow" => "dayofweek",
        "dow_iso" => "dayofweek_iso",
        "doy" => "dayofyear",
        "h" | "hours" | "hr" | "hrs" => "hour",
        "m" | "min" | "mins" | "minutes" => "minute",
        "s" | "sec" | "secs" | "seconds" => "second",
        other => other,
    }
}

/// The part of an interval that the function's name says.
fn interval_part(args: Args) -> Result<Value> {
    let name = args.name.as_str();
    let interval = args.value(0);
    let field = match IntervalField::parse(name) {
        Some(field) if field.counts_months() == types::counts_months(&interval.ty) => field,
        _ => bail!(
            Invalid,
            "an {} has no part `{name}`",
            types::name(&interval.ty)
        ),
    };
    let args = args.call(name, [interval.count()]);
    let (within, ty) = match field {
        IntervalField::Year | IntervalField::Day => (i64::MAX, Int32),
        IntervalField::Month => (12, Int8),
        IntervalField::Hour => (DAY, Int8),
        IntervalField::Minute => (HOUR, Int8),
        IntervalField::Second => {
            let micros = rowwise!(args, fn(count: Long) -> Micros { Some(count % MINUTE) })?;
            return Ok(micros.cast(&EXACT_SECONDS, args.dialect));
        }
    };
    let part = rowwise!(args, [within, field] fn(count: Long) -> Long {
        Some(count % within / field.size())
    })?;
    Ok(part.cast(&ty, args.dialect))
}

fn month_name(args: Args) -> Result<Value> {
    rowwise!(args, fn(date: Date) -> Text {
        let month = calendar::date(date)?.month0();
        Some(&MONTHS[month as usize][..3])
    })
}

fn day_name(args: Args) -> Result<Value> {
    rowwise!(args, fn(date: Date) -> Text {
        // Day 0 is a Thursday, three days after a Monday.
        let weekday = (i64::from(date) + 3).rem_euclid(7);
        Some(&WEEKDAYS[weekday as usize][..3])
    })
}

/// The last microsecond of a time window.
fn window_time(args: Args) -> Result<Value> {
    let end = structs::member(args.value(0), "end", args.dialect)?;
    rowwise!(args.with([end]), fn(end: Timestamp) -> Timestamp { Some(end - 1) })
}
