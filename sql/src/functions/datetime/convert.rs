//! Dates and times to and from text, counts since 1970, and other time zones.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::DataType::{Date32, Int64, Utf8};
use datafusion::arrow::datatypes::{Decimal128Type, TimestampMicrosecondType};

use super::interval_arithmetic::in_zone_of;
use crate::diagnostic::Result;
use crate::functions::operators::{OVERFLOW, as_decimal};
use crate::functions::{Args, Function, conditional, rowwise, scalar};
use crate::kernels::calendar::{SECOND, Zone};

use crate::kernels::{build, decimal};
use crate::types;
use crate::value::Value;

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("date_format", 2..=2, format),
        scalar("to_date try_to_date", 1..=2, to_date),
        scalar("to_timestamp try_to_timestamp to_timestamp_ltz", 1..=2, to_timestamp),
        scalar("to_timestamp_ntz", 1..=2, to_timestamp_ntz),
        scalar("unix_timestamp to_unix_timestamp", 1..=2, unix_timestamp),
        scalar("from_unixtime", 1..=2, from_unixtime),

        scalar("timestamp_seconds", 1..=1, timestamp_seconds),
        scalar("timestamp_millis", 1..=1, timestamp_millis),
        scalar("timestamp_micros", 1..=1, timestamp_micros),
        scalar("unix_seconds", 1..=1, unix_seconds),
        scalar("unix_millis", 1..=1, unix_millis),
        scalar("unix_micros", 1..=1, unix_micros),
        scalar("unix_date", 1..=1, unix_date),
        scalar("date_from_unix_date", 1..=1, date_from_unix_date),

        scalar("from_utc_timestamp", 2..=2, from_utc_timestamp),
        scalar("to_utc_timestamp", 2..=2, to_utc_timestamp),
        scalar("convert_timezone", 2..=3, convert_timezone),
        scalar("current_timezone", 0..=0, |args| Ok(session_zone(&args))),
    ]
}

/// A time as text, by a pattern.
pub(crate) fn format(args: Args) -> Result<Value> {
    let zone = args.dialect.zone;
    let rules = args.dialect.patterns();
    let args = args.checked(1, |pattern| rules.compile(pattern))?;
    rowwise!(args, [zone, rules] fn(time: Timestamp, pattern: Text) -> Result<Text> {
        Ok(rules.compile(pattern)?.format(time, zone))
    })
}

fn to_date(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    if args.count() != 1 {
        return Ok(to_timestamp(args)?.cast(&Date32, dialect));
    }
    if args.ty(0).is_numeric() {
        let text = args.get(0, &Utf8)?;
        return conditional::cast(args.with([text]), Date32);
    }
    conditional::cast(args, Date32)
}

fn to_timestamp(args: Args) -> Result<Value> {
    if args.count() == 1 || types::is_datetime(args.ty(0)) {
        return conditional::cast(args, types::timestamp());
    }
    let zone = args.dialect.zone;
    let rules = args.dialect.patterns();
    let args = args.checked(1, |pattern| rules.check_reads(pattern))?;
    let args = args.or_fail_in_ansi("the text does not fit the pattern");
    rowwise!(args, [zone, rules] fn(text: Text, pattern: Text) -> Result<Timestamp> {
        Ok(rules.compile(pattern)?.parse(text, zone))
    })
}

fn to_timestamp_ntz(mut args: Args) -> Result<Value> {
    // The type is newer than the older patterns.
    args.dialect.legacy_patterns = false;
    if args.count() == 1 {
        return conditional::cast(args, types::TIMESTAMP_NTZ);
    }
    in_zone_of(&types::TIMESTAMP_NTZ, args, to_timestamp)
}

fn unix_timestamp(args: Args) -> Result<Value> {
    let time = to_timestamp(args.clone().or(1, DEFAULT_PATTERN))?;
    let args = args.call("unix_timestamp", [time]);
    rowwise!(args, fn(time: Timestamp) -> Long { Some(time / SECOND) })
}

fn from_unixtime(mut args: Args) -> Result<Value> {
    args.values[0] = args.get(0, &Int64)?.cast(&types::timestamp(), args.dialect);
    format(args.or(1, DEFAULT_PATTERN))
}

fn timestamp_seconds(args: Args) -> Result<Value> {
    match args.ty(0) {
        Utf8 => Err(args.mismatch(0, "a number")),
        ty if ty.is_integer() || ty.is_decimal() => from_exact_seconds(args),
        _ => Ok(args.number(0)?.cast(&types::timestamp(), args.dialect)),
    }
}

fn from_exact_seconds(args: Args) -> Result<Value> {
    let seconds = as_decimal(args.value(0));
    let args = args.with([seconds.clone()]);
    let args = args.or_fail("the time is out of range, or finer than a microsecond");
    args.kernel(&[seconds.ty], types::timestamp(), |columns| {
        let seconds = columns[0].as_primitive::<Decimal128Type>();
        let scale = i32::from(seconds.scale());
        let times = seconds.iter().map(|seconds| exact_micros(seconds?, scale));
        Ok(build::<TimestampMicrosecondType>(
            times,
            &types::timestamp(),
        ))
    })
}

/// A decimal number of seconds in microseconds, if that loses no digit.
fn exact_micros(seconds: i128, scale: i32) -> Option<i64> {
    let micros = decimal::truncate(seconds, scale, 6)?;
    let narrowed = i64::try_from(micros).ok()?;
    let is_exact = decimal::truncate(micros, 6, scale) == Some(seconds);
    is_exact.then_some(narrowed)
}

fn timestamp_millis(args: Args) -> Result<Value> {
    rowwise!(args.or_fail(OVERFLOW), fn(millis: Long) -> Timestamp { millis.checked_mul(1000) })
}

fn timestamp_micros(args: Args) -> Result<Value> {
    rowwise!(args, fn(micros: Long) -> Timestamp { Some(micros) })
}

fn unix_seconds(args: Args) -> Result<Value> {
    rowwise!(args, fn(time: Timestamp) -> Long { Some(time.div_euclid(SECOND)) })
}

fn unix_millis(args: Args) -> Result<Value> {
    rowwise!(args, fn(time: Timestamp) -> Long { Some(time.div_euclid(1000)) })
}

fn unix_micros(args: Args) -> Result<Value> {
    rowwise!(args, fn(time: Timestamp) -> Long { Some(time) })
}

fn unix_date(args: Args) -> Result<Value> {
    rowwise!(args, fn(date: Date) -> Int { Some(date) })
}

fn date_from_unix_date(args: Args) -> Result<Value> {
    rowwise!(args, fn(days: Int) -> Date { Some(days) })
}

fn from_utc_timestamp(args: Args) -> Result<Value> {
    let args = args.checked(1, Zone::named)?;
    rowwise!(args, fn(time: Timestamp, zone: Text) -> Result<Timestamp> {
        Ok(Zone::named(zone)?.to_local(time))
    })
}

fn to_utc_timestamp(args: Args) -> Result<Value> {
    let args = args.checked(1, Zone::named)?;
    rowwise!(args, fn(time: Timestamp, zone: Text) -> Result<Timestamp> {
        Ok(Zone::named(zone)?.to_utc(time))
    })
}

/// `convert_timezone([from,] to, time)`.
fn convert_timezone(mut args: Args) -> Result<Value> {
    if args.count() == 2 {
        let values = [session_zone(&args), args.value(0), args.value(1)];
        args = args.call(&args.name, values);
    }
    let args = args.checked(0, Zone::named)?.checked(1, Zone::named)?;
    rowwise!(args, fn(from: Text, to: Text, time: Local) -> Result<Local> {
        let from = Zone::named(from)?;
        let to = Zone::named(to)?;
        Ok(from.to_utc(time).and_then(|instant| to.to_local(instant)))
    })
}

/// The name of the session's time zone.
fn session_zone(args: &Args) -> Value {
    Value::literal(args.dialect.zone.to_string())
}
