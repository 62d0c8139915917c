//! Functions of dates and timestamps.

use chrono::{Datelike, NaiveDate, Weekday};
use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::DataType::*;
use datafusion::arrow::datatypes::{Decimal128Type, TimestampMicrosecondType};

use super::intervals::{self, in_zone_of, shift};
use super::operators::{OVERFLOW, as_decimal};
use super::{Args, Function, conditional, rowwise, scalar, structs};
use crate::diagnostic::{Kind, Result, bail};
use crate::kernels::calendar::{self, DAY, HOUR, MINUTE, SECOND, Zone};
use crate::kernels::interval::{self, Field};
use crate::kernels::pattern::{MONTHS, Pattern, WEEKDAYS};
use crate::kernels::{build, decimal};
use crate::types;
use crate::value::Value;

const NO_SUCH_TIME: &str = "there is no such date or time";
const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar(
            "year quarter month day dayofmonth dayofyear dayofweek weekday weekofyear hour minute second",
            1..=1,
            part,
        ),
        scalar("extract date_part datepart", 2..=2, extract),
        scalar("monthname", 1..=1, |args| {
            rowwise!(args, |date: Date| -> Text {
                Some(&MONTHS[calendar::date(date)?.month0() as usize][..3])
            })
        }),
        scalar("dayname", 1..=1, |args| {
            rowwise!(args, |date: Date| -> Text {
                Some(&WEEKDAYS[(date as i64 + 3).rem_euclid(7) as usize][..3])
            })
        }),
        scalar("date_add dateadd", 2..=2, |args| {
            rowwise!(whole_days(args)?, |date: Date, days: Int| -> Date {
                date.checked_add(days)
            })
        }),
        scalar("date_sub", 2..=2, |args| {
            rowwise!(whole_days(args)?, |date: Date, days: Int| -> Date {
                date.checked_sub(days)
            })
        }),
        scalar("datediff date_diff", 2..=2, |args| {
            rowwise!(args, |end: Date, start: Date| -> Int {
                end.checked_sub(start)
            })
        }),
        scalar("add_months", 2..=2, |args| {
            rowwise!(args, |date: Date, months: Int| -> Date {
                Some(
                    calendar::add_months(i64::from(date) * DAY, months.into())?.div_euclid(DAY)
                        as i32,
                )
            })
        }),
        scalar("months_between", 2..=3, |args| {
            rowwise!(args.or(2, true), |end: Local,
                                        start: Local,
                                        round: Bool|
             -> Double {
                months_between(end, start).map(|months| {
                    if round {
                        (months * 1e8).round() / 1e8
                    } else {
                        months
                    }
                })
            })
        }),
        scalar("timestampadd", 3..=3, add_units),
        scalar("timestampdiff", 3..=3, count_units),
        scalar("last_day", 1..=1, |args| {
            rowwise!(args, |date: Date| -> Date {
                calendar::last_day(calendar::date(date)?).map(calendar::days)
            })
        }),
        scalar("next_day", 2..=2, |args| {
            rowwise!(
                args.or_fail_in_ansi("there is no such day of the week"),
                |date: Date, name: Text| -> Date {
                    let is_named = |day: &&str| {
                        [2, 3, day.len()]
                            .iter()
                            .any(|length| day[..*length].eq_ignore_ascii_case(name.trim()))
                    };
                    let wanted = WEEKDAYS.iter().position(is_named)? as i32;
                    date.checked_add(1 + (wanted - 4 - date % 7).rem_euclid(7))
                }
            )
        }),
        scalar("trunc", 2..=2, |args| {
            rowwise!(args, |date: Date, unit: Text| -> Date {
                truncate_date(date, Grain::named(unit)?)
            })
        }),
        scalar("date_trunc", 2..=2, |args| {
            let zone = args.dialect.zone;
            let constant = args
                .constant_text(0)
                .ok()
                .and_then(|unit| Some((Grain::named(&unit)?, unit)));
            let Some((grain, unit)) = constant else {
                return rowwise!(args, [zone] |unit: Text, time: Timestamp| -> Timestamp {
                    truncate(time, Grain::named(unit)?, zone)
                });
            };
            let (name, time) = (
                format!("date_trunc {unit}"),
                args.get(1, &types::timestamp())?,
            );
            rowwise!(args.call(&name, [time]), [grain, zone] |time: Timestamp| -> Timestamp { truncate(time, grain, zone) })
        }),
        scalar("make_date", 3..=3, |args| {
            rowwise!(args.or_fail_in_ansi(NO_SUCH_TIME), |year: Int,
                                                          month: Int,
                                                          day: Int|
             -> Date {
                NaiveDate::from_ymd_opt(year, month as u32, day as u32).map(calendar::days)
            })
        }),
        scalar(
            "make_timestamp make_timestamp_ltz try_make_timestamp try_make_timestamp_ltz",
            1..=7,
            |args| {
                if args.count() < 6 {
                    return Ok(make_local(args.clone())?.cast(&types::timestamp(), args.dialect));
                }
                let zone = args.dialect.zone.to_string();
                let args = args.or(6, zone.as_str());
                let local = make_local(args.with(args.values[..6].to_vec()))?;
                rowwise!(
                    args.call("in_zone", [local, args.value(6)])
                        .checked(1, Zone::named)?,
                    |time: Local, name: Text| -> Result<Timestamp> {
                        Ok(Zone::named(name)?.to_utc(time))
                    }
                )
            },
        ),
        scalar(
            "make_timestamp_ntz try_make_timestamp_ntz",
            1..=6,
            make_local,
        ),
        scalar("time_bucket", 2..=3, time_bucket),
        scalar("window_time", 1..=1, |args| {
            rowwise!(
                args.with([structs::member(args.value(0), "end", args.dialect)?]),
                |end: Timestamp| -> Timestamp { Some(end - 1) }
            )
        }),
        scalar("date_format", 2..=2, format),
        scalar("to_date try_to_date", 1..=2, |args| match args.count() {
            1 if args.ty(0).is_numeric() => {
                conditional::cast(args.with([args.get(0, &Utf8)?]), Date32)
            }
            1 => conditional::cast(args, Date32),
            _ => Ok(parse(args.clone())?.cast(&Date32, args.dialect)),
        }),
        scalar(
            "to_timestamp try_to_timestamp to_timestamp_ltz",
            1..=2,
            parse,
        ),
        scalar("to_timestamp_ntz", 1..=2, |args| match args.count() {
            1 => conditional::cast(args, types::TIMESTAMP_NTZ),
            _ => in_zone_of(&types::TIMESTAMP_NTZ, args, parse),
        }),
        scalar("unix_timestamp to_unix_timestamp", 1..=2, |args| {
            rowwise!(
                args.call(
                    "unix_timestamp",
                    [parse(args.clone().or(1, DEFAULT_PATTERN))?]
                ),
                |time: Timestamp| -> Long { Some(time / SECOND) }
            )
        }),
        scalar("from_unixtime", 1..=2, |mut args| {
            args.values[0] = args.get(0, &Int64)?.cast(&types::timestamp(), args.dialect);
            format(args.or(1, DEFAULT_PATTERN))
        }),
        scalar("timestamp_seconds", 1..=1, |args| match args.ty(0) {
            Utf8 => Err(args.mismatch(0, "a number")),
            ty if ty.is_integer() || ty.is_decimal() => from_exact_seconds(args),
            _ => Ok(args.number(0)?.cast(&types::timestamp(), args.dialect)),
        }),
        scalar("timestamp_millis", 1..=1, |args| {
            rowwise!(args.or_fail(OVERFLOW), |millis: Long| -> Timestamp {
                millis.checked_mul(1000)
            })
        }),
        scalar("timestamp_micros", 1..=1, |args| {
            rowwise!(args, |micros: Long| -> Timestamp { Some(micros) })
        }),
        scalar("unix_seconds", 1..=1, |args| {
            rowwise!(args, |time: Timestamp| -> Long {
                Some(time.div_euclid(SECOND))
            })
        }),
        scalar("unix_millis", 1..=1, |args| {
            rowwise!(args, |time: Timestamp| -> Long {
                Some(time.div_euclid(1000))
            })
        }),
        scalar("unix_micros", 1..=1, |args| {
            rowwise!(args, |time: Timestamp| -> Long { Some(time) })
        }),
        scalar("unix_date", 1..=1, |args| {
            rowwise!(args, |date: Date| -> Int { Some(date) })
        }),
        scalar("date_from_unix_date", 1..=1, |args| {
            rowwise!(args, |days: Int| -> Date { Some(days) })
        }),
        scalar("from_utc_timestamp", 2..=2, |args| {
            rowwise!(
                args.checked(1, Zone::named)?,
                |time: Timestamp, name: Text| -> Result<Timestamp> {
                    Ok(Zone::named(name)?.to_local(time))
                }
            )
        }),
        scalar("to_utc_timestamp", 2..=2, |args| {
            rowwise!(
                args.checked(1, Zone::named)?,
                |time: Timestamp, name: Text| -> Result<Timestamp> {
                    Ok(Zone::named(name)?.to_utc(time))
                }
            )
        }),
        scalar("convert_timezone", 2..=3, |mut args| {
            if args.count() == 2 {
                args = args.call(
                    &args.name,
                    [
                        Value::literal(args.dialect.zone.to_string()),
                        args.value(0),
                        args.value(1),
                    ],
                );
            }
            rowwise!(
                args.checked(0, Zone::named)?.checked(1, Zone::named)?,
                |from: Text, to: Text, time: Local| -> Result<Local> {
                    let (from, to) = (Zone::named(from)?, Zone::named(to)?);
                    Ok(from.to_utc(time).and_then(|instant| to.to_local(instant)))
                }
            )
        }),
        scalar("current_timezone", 0..=0, |args| {
            Ok(Value::literal(args.dialect.zone.to_string()))
        }),
    ]
}

fn from_exact_seconds(args: Args) -> Result<Value> {
    let seconds = as_decimal(args.value(0));
    let args = args
        .with([seconds.clone()])
        .or_fail("the time is out of range, or finer than a microsecond");
    args.kernel(&[seconds.ty], types::timestamp(), |columns| {
        let seconds = columns[0].as_primitive::<Decimal128Type>();
        let scale = i32::from(seconds.scale());
        let exact_micros = |seconds: i128| {
            let micros = decimal::truncate(seconds, scale, 6)?;
            i64::try_from(micros)
                .ok()
                .filter(|_| decimal::truncate(micros, 6, scale) == Some(seconds))
        };
        Ok(build::<TimestampMicrosecondType>(
            seconds.iter().map(|seconds| exact_micros(seconds?)),
            &types::timestamp(),
        ))
    })
}

fn whole_days(args: Args) -> Result<Args> {
    match args.ty(1) {
        Int8 | Int16 | Int32 | Null => Ok(args),
        Utf8 if args.dialect.ansi || args.constant_integer(1).is_ok() => Ok(args),
        _ => Err(args
            .mismatch(1, "a number of days of type int")
            .help("convert it with CAST(... AS INT)")),
    }
}

fn make_local(args: Args) -> Result<Value> {
    match args.count() {
        1 => {
            return Ok(args
                .get(0, &Date32)?
                .cast(&types::TIMESTAMP_NTZ, args.dialect));
        }
        2 | 3 => bail!(
            Unsupported,
            "`{}` of a date and a TIME is not supported",
            args.name
        ),
        4 | 5 => bail!(
            Invalid,
            "`{}` takes a date, or its six parts down to the second",
            args.name
        ),
        _ => {}
    }
    let args = args.or_fail_in_ansi(NO_SUCH_TIME);
    rowwise!(args, |year: Int,
                    month: Int,
                    day: Int,
                    hour: Int,
                    minute: Int,
                    second: Double|
     -> Local {
        let date = NaiveDate::from_ymd_opt(year, month as u32, day as u32)?;
        let time = calendar::micros(date.and_hms_opt(hour as u32, minute as u32, 0)?);
        Some(time + intervals::clock(0, 0, second).filter(|micros| (0..=MINUTE).contains(micros))?)
    })
}

fn time_bucket(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let by_months = types::counts_months(args.ty(0));
    let ty = types::common(args.ty(1), &types::TIMESTAMP_NTZ, dialect);
    if !types::is_interval(args.ty(0)) {
        return Err(args.mismatch(0, "an interval"));
    }
    let args = args.or(2, "1970-01-01");
    let args = args
        .with([args.value(0).count(), args.value(1), args.value(2)])
        .named(&format!("time_bucket_{by_months}"));
    let start = rowwise!(args.clone().or_fail("the size must be positive"), [by_months] |size: Long, time: Local, origin: Local| -> Local {
        match size {
            ..=0 => None,
            _ if by_months => {
                let months = whole_months(origin, time)?;
                let months = months - i64::from(calendar::add_months(origin, months)? > time);
                calendar::add_months(origin, months - months.rem_euclid(size))
            }
            _ => Some(time - time.checked_sub(origin)?.rem_euclid(size)),
        }
    })?;
    Ok(start.cast(
        &ty.filter(types::is_timestamp)
            .unwrap_or_else(types::timestamp),
        dialect,
    ))
}

/// The function's name says which part.
fn part(args: Args) -> Result<Value> {
    let of_clock = |args: Args, unit: i64, within: i64| rowwise!(args, [unit, within] |time: Local| -> Int { Some((time.rem_euclid(within) / unit) as i32) });
    let of_date: fn(NaiveDate) -> i32 = match args.name.as_str() {
        "hour" => return of_clock(args, HOUR, DAY),
        "minute" => return of_clock(args, MINUTE, HOUR),
        "second" => return of_clock(args, SECOND, MINUTE),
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
    rowwise!(args, [of_date] |days: Date| -> Int { calendar::date(days).map(of_date) })
}

fn extract(args: Args) -> Result<Value> {
    if args.is_null_constant(0) {
        return Ok(Value::null(&Float64));
    }
    let field = args.constant_text(0)?.to_lowercase();
    let name = match field.as_str() {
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
    };
    match name {
        _ if types::is_interval(args.ty(1)) => {
            args.place(0, intervals::part(args.call(name, [args.value(1)])))
        }
        "second" => {
            let within_minute = rowwise!(
                args.call("seconds", [args.value(1)]),
                |time: Timestamp| -> Timestamp { Some(time.rem_euclid(MINUTE)) }
            );
            Ok(within_minute?.cast(&Decimal128(8, 6), args.dialect))
        }
        _ => args.place(0, part(args.call(name, [args.value(1)]))),
    }
}

pub(super) fn format(args: Args) -> Result<Value> {
    let zone = args.dialect.zone;
    rowwise!(args.checked(1, Pattern::get)?, [zone] |time: Timestamp, pattern: Text| -> Result<Text> {
        Ok(Pattern::get(pattern)?.format(time, zone))
    })
}

fn parse(args: Args) -> Result<Value> {
    if args.count() == 1 || types::is_datetime(args.ty(0)) {
        return conditional::cast(args, types::timestamp());
    }
    let args = args
        .checked(1, Pattern::for_parsing)?
        .or_fail_in_ansi("the text does not fit the pattern");
    let zone = args.dialect.zone;
    rowwise!(args, [zone] |text: Text, pattern: Text| -> Result<Timestamp> {
        Ok(Pattern::get(pattern)?.parse(text, zone))
    })
}

fn is_one_of(unit: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(unit))
}

/// What a time can be cut down to.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Grain {
    /// In microseconds, up to a day.
    Fixed(i64),
    Week,
    Months(u32),
}

impl Grain {
    fn named(unit: &str) -> Option<Self> {
        Some(
            match interval::unit(if is_one_of(unit, &["dd"]) {
                "day"
            } else {
                unit
            }) {
                Some(
                    (Field::Day, size @ DAY) | (Field::Hour | Field::Minute | Field::Second, size),
                ) => Self::Fixed(size),
                _ if is_one_of(unit, &["month", "mm", "mon"]) => Self::Months(1),
                _ if is_one_of(unit, &["quarter"]) => Self::Months(3),
                _ if is_one_of(unit, &["year", "yyyy", "yy"]) => Self::Months(12),
                _ if is_one_of(unit, &["week"]) => Self::Week,
                _ => return None,
            },
        )
    }
}

fn truncate_date(days: i32, grain: Grain) -> Option<i32> {
    let date = calendar::date(days)?;
    match grain {
        Grain::Months(months) => date
            .with_day(1)?
            .with_month0(date.month0() / months * months)
            .map(calendar::days),
        Grain::Week => Some(days - date.weekday().days_since(Weekday::Mon) as i32),
        Grain::Fixed(_) => None,
    }
}

fn truncate(time: i64, grain: Grain, zone: Zone) -> Option<i64> {
    let local = zone.to_local(time)?;
    let days = match grain {
        Grain::Fixed(DAY) => local.div_euclid(DAY),
        Grain::Fixed(size) => return Some(time - local.rem_euclid(size)),
        _ => truncate_date(local.div_euclid(DAY) as i32, grain)?.into(),
    };
    zone.to_utc(days * DAY)
}

/// Whole months between the same days of the month, or between last days. Otherwise a month has 31 days.
fn months_between(end: i64, start: i64) -> Option<f64> {
    let (to, from) = (
        calendar::datetime(end)?.date(),
        calendar::datetime(start)?.date(),
    );
    let months =
        f64::from((to.year() - from.year()) * 12 + to.month() as i32 - from.month() as i32);
    if to.day() == from.day()
        || [to, from]
            .iter()
            .all(|date| calendar::last_day(*date) == Some(*date))
    {
        return Some(months);
    }
    let into_month =
        |date: NaiveDate, time: i64| (i64::from(date.day()) * DAY + time.rem_euclid(DAY)) / SECOND;
    Some(
        months
            + (into_month(to, end) - into_month(from, start)) as f64 / (31 * DAY / SECOND) as f64,
    )
}

fn unit(name: &str) -> Result<(Field, i64)> {
    match name {
        _ if is_one_of(name, &["quarter"]) => Ok((Field::Month, 3)),
        _ if is_one_of(name, &["dayofyear"]) => Ok((Field::Day, DAY)),
        _ => interval::unit(name)
            .ok_or_else(|| Kind::NotFound.error(format!("`{name}` is not a unit of time"))),
    }
}

fn add_units(args: Args) -> Result<Value> {
    in_zone_of(&args.ty(2).clone(), args, |args| {
        let zone = args.dialect.zone;
        let args = args.checked(0, unit)?.or_fail(OVERFLOW);
        rowwise!(args, [zone] |name: Text, amount: Long, time: Timestamp| -> Result<Timestamp> {
            let (field, size) = unit(name)?;
            Ok(amount.checked_mul(size).and_then(|count| match field {
                Field::Year | Field::Month => shift(time, count, 0, 0, zone),
                Field::Day => shift(time, 0, count / DAY, 0, zone),
                _ => time.checked_add(count),
            }))
        })
    })
}

/// Rounded towards zero.
fn whole_months(start: i64, end: i64) -> Option<i64> {
    let (from, to) = (
        calendar::datetime(start.min(end))?,
        calendar::datetime(start.max(end))?,
    );
    let months = (to.year() - from.year()) * 12 + to.month() as i32 - from.month() as i32;
    let months = i64::from(months) - i64::from((to.day(), to.time()) < (from.day(), from.time()));
    Some(if start > end { -months } else { months })
}

fn count_units(args: Args) -> Result<Value> {
    rowwise!(args.checked(0, unit)?, |name: Text,
                                      start: Local,
                                      end: Local|
     -> Result<Long> {
        let (field, size) = unit(name)?;
        Ok(if field.counts_months() {
            whole_months(start, end)
        } else {
            end.checked_sub(start)
        }
        .map(|count| count / size))
    })
}
