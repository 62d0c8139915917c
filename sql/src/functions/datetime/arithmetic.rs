//! Moving a date or a time, and measuring from one to another.

use chrono::{Datelike, NaiveDate};
use datafusion::arrow::datatypes::DataType::{Int8, Int16, Int32, Null, Utf8};

use super::interval_arithmetic::{in_zone_of, shift};
use crate::diagnostic::{Kind, Result};
use crate::functions::operators::OVERFLOW;
use crate::functions::{Args, Function, rowwise, scalar};
use crate::kernels::calendar::{self, DAY, SECOND};
use crate::kernels::interval::{self, IntervalField};
use crate::kernels::pattern::WEEKDAYS;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("date_add dateadd", 2..=2, date_add),
        scalar("date_sub", 2..=2, date_sub),
        scalar("datediff date_diff", 2..=2, date_diff),
        scalar("add_months", 2..=2, add_months),
        scalar("months_between", 2..=3, months_between),
        scalar("timestampadd", 3..=3, timestamp_add),
        scalar("timestampdiff", 3..=3, timestamp_diff),
        scalar("last_day", 1..=1, last_day),
        scalar("next_day", 2..=2, next_day),
    ]
}

fn date_add(args: Args) -> Result<Value> {
    check_days(&args)?;
    rowwise!(args, fn(date: Date, days: Int) -> Date { date.checked_add(days) })
}

fn date_sub(args: Args) -> Result<Value> {
    check_days(&args)?;
    rowwise!(args, fn(date: Date, days: Int) -> Date { date.checked_sub(days) })
}

/// Makes sure that the second argument is of a type that Spark takes for a number of days.
fn check_days(args: &Args) -> Result<()> {
    match args.ty(1) {
        Int8 | Int16 | Int32 | Null => Ok(()),
        Utf8 if args.dialect.ansi || args.constant_integer(1).is_ok() => Ok(()),
        _ => {
            let error = args.mismatch(1, "a number of days of type int");
            Err(error.help("convert it with CAST(... AS INT)"))
        }
    }
}

fn date_diff(args: Args) -> Result<Value> {
    rowwise!(args, fn(end: Date, start: Date) -> Int { end.checked_sub(start) })
}

fn add_months(args: Args) -> Result<Value> {
    rowwise!(args, fn(date: Date, months: Int) -> Date {
        let moved = calendar::add_months(i64::from(date) * DAY, months.into())?;
        Some(moved.div_euclid(DAY) as i32)
    })
}

fn months_between(args: Args) -> Result<Value> {
    let args = args.or(2, true);
    rowwise!(args, fn(end: Local, start: Local, rounds: Bool) -> Double {
        let months = fractional_months(start, end)?;
        Some(if rounds { (months * 1e8).round() / 1e8 } else { months })
    })
}

/// The months from `start` to `end`. They are whole between the same days of the month, or between
/// last days. Otherwise a month has 31 days.
fn fractional_months(start: i64, end: i64) -> Option<f64> {
    let from = calendar::datetime(start)?.date();
    let to = calendar::datetime(end)?.date();
    let months = f64::from(calendar_months(from, to));
    let is_last_day = |date| calendar::last_day(date) == Some(date);
    if to.day() == from.day() || (is_last_day(to) && is_last_day(from)) {
        return Some(months);
    }
    let seconds_into_month =
        |date: NaiveDate, time: i64| (i64::from(date.day()) * DAY + time.rem_euclid(DAY)) / SECOND;
    let seconds = seconds_into_month(to, end) - seconds_into_month(from, start);
    Some(months + seconds as f64 / (31 * DAY / SECOND) as f64)
}

/// The months from `start` to `end`, rounded towards zero.
pub(super) fn whole_months(start: i64, end: i64) -> Option<i64> {
    let from = calendar::datetime(start.min(end))?;
    let to = calendar::datetime(start.max(end))?;
    let mut months = i64::from(calendar_months(from.date(), to.date()));
    if (to.day(), to.time()) < (from.day(), from.time()) {
        months -= 1;
    }
    Some(if start > end { -months } else { months })
}

/// The months from the month of one date to that of another, whatever their days.
fn calendar_months(from: NaiveDate, to: NaiveDate) -> i32 {
    (to.year() - from.year()) * 12 + to.month() as i32 - from.month() as i32
}

fn timestamp_add(args: Args) -> Result<Value> {
    let ty = args.ty(2).clone();
    in_zone_of(&ty, args, add_units)
}

fn add_units(args: Args) -> Result<Value> {
    let zone = args.dialect.zone;
    let args = args.checked(0, parse_unit)?.or_fail(OVERFLOW);
    rowwise!(args, [zone] fn(unit: Text, amount: Long, time: Timestamp) -> Result<Timestamp> {
        let (field, size) = parse_unit(unit)?;
        let Some(count) = amount.checked_mul(size) else {
            return Ok(None);
        };
        Ok(match field {
            IntervalField::Year | IntervalField::Month => shift(time, count, 0, 0, zone),
            IntervalField::Day => shift(time, 0, count / DAY, 0, zone),
            _ => time.checked_add(count),
        })
    })
}

fn timestamp_diff(args: Args) -> Result<Value> {
    let args = args.checked(0, parse_unit)?;
    rowwise!(args, fn(unit: Text, start: Local, end: Local) -> Result<Long> {
        let (field, size) = parse_unit(unit)?;
        let count = if field.counts_months() {
            whole_months(start, end)
        } else {
            end.checked_sub(start)
        };
        Ok(count.map(|count| count / size))
    })
}

/// A unit of time, as the field that holds it and its size in months or microseconds.
fn parse_unit(name: &str) -> Result<(IntervalField, i64)> {
    if name.eq_ignore_ascii_case("quarter") {
        return Ok((IntervalField::Month, 3));
    }
    if name.eq_ignore_ascii_case("dayofyear") {
        return Ok((IntervalField::Day, DAY));
    }
    let unknown = || Kind::NotFound.error(format!("`{name}` is not a unit of time"));
    interval::unit(name).ok_or_else(unknown)
}

fn last_day(args: Args) -> Result<Value> {
    rowwise!(args, fn(date: Date) -> Date {
        calendar::last_day(calendar::date(date)?).map(calendar::days)
    })
}

fn next_day(args: Args) -> Result<Value> {
    let args = args.or_fail_in_ansi("there is no such day of the week");
    rowwise!(args, fn(date: Date, name: Text) -> Date {
        let wanted = parse_weekday(name.trim())? as i32;
        // Day 0 is a Thursday, so the day after it is weekday 4.
        let tomorrow = 4 + date % 7;
        date.checked_add(1 + (wanted - tomorrow).rem_euclid(7))
    })
}

/// The day of the week, from 0 for Monday, by its name or its first two or three letters.
fn parse_weekday(name: &str) -> Option<usize> {
    WEEKDAYS.iter().position(|day| {
        let spellings = [&day[..2], &day[..3], day];
        spellings
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    })
}
