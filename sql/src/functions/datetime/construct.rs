//! Making dates, timestamps and intervals from their parts.

use chrono::NaiveDate;
use datafusion::arrow::datatypes::DataType::Date32;
use datafusion::arrow::datatypes::IntervalMonthDayNano;

use crate::diagnostic::{Result, bail};
use crate::functions::operators::OVERFLOW;
use crate::functions::{Args, Function, rowwise, scalar};
use crate::kernels::calendar::{self, DAY, HOUR, MINUTE, Zone};
use crate::kernels::interval::Extent;
use crate::types;
use crate::value::Value;

const NO_SUCH_TIME: &str = "there is no such date or time";
/// The limit on the seconds of `make_interval`, which takes them as a `decimal(18, 6)`.
const MAX_SECONDS: f64 = 1e12;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("make_date", 3..=3, make_date),
        scalar("make_timestamp try_make_timestamp", 1..=7, make_timestamp),
        scalar("make_timestamp_ltz try_make_timestamp_ltz", 1..=7, make_timestamp),
        scalar("make_timestamp_ntz try_make_timestamp_ntz", 1..=6, make_local),
        scalar("make_ym_interval", 0..=2, make_year_month_interval),
        scalar("make_dt_interval", 0..=4, make_day_time_interval),
        scalar("make_interval try_make_interval", 0..=7, make_calendar_interval),
    ]
}

fn make_date(args: Args) -> Result<Value> {
    let args = args.or_fail_in_ansi(NO_SUCH_TIME);
    rowwise!(args, fn(year: Int, month: Int, day: Int) -> Date {
        NaiveDate::from_ymd_opt(year, month as u32, day as u32).map(calendar::days)
    })
}

/// An instant, from what the clock shows in the zone of a seventh argument or of the session.
fn make_timestamp(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    if args.count() < 6 {
        return Ok(make_local(args)?.cast(&types::timestamp(), dialect));
    }
    let args = args.or(6, dialect.zone.to_string().as_str());
    let local = make_local(args.with(args.values[..6].to_vec()))?;
    let args = args.call("in_zone", [local, args.value(6)]);
    let args = args.checked(1, Zone::named)?;
    rowwise!(args, fn(time: Local, zone: Text) -> Result<Timestamp> {
        Ok(Zone::named(zone)?.to_utc(time))
    })
}

/// A timestamp without a time zone, from a date or from six parts.
fn make_local(args: Args) -> Result<Value> {
    let name = &args.name;
    match args.count() {
        1 => {
            let date = args.get(0, &Date32)?;
            Ok(date.cast(&types::TIMESTAMP_NTZ, args.dialect))
        }
        2 | 3 => bail!(
            Unsupported,
            "`{name}` of a date and a TIME is not supported"
        ),
        4 | 5 => bail!(
            Invalid,
            "`{name}` takes a date, or its six parts down to the second"
        ),
        _ => local_from_parts(args),
    }
}

fn local_from_parts(args: Args) -> Result<Value> {
    let args = args.or_fail_in_ansi(NO_SUCH_TIME);
    rowwise!(args, fn(
        year: Int, month: Int, day: Int, hour: Int, minute: Int, second: Double
    ) -> Local {
        let date = NaiveDate::from_ymd_opt(year, month as u32, day as u32)?;
        let minute_start = calendar::micros(date.and_hms_opt(hour as u32, minute as u32, 0)?);
        let micros = clock_micros(0, 0, second)?;
        if (0..=MINUTE).contains(&micros) { Some(minute_start + micros) } else { None }
    })
}

fn make_year_month_interval(args: Args) -> Result<Value> {
    let args = pad_with_zeros(args, 2).or_fail(OVERFLOW);
    rowwise!(args, fn(years: Int, months: Int) -> Months {
        Extent::MONTHS.fit(i64::from(years) * 12 + i64::from(months))
    })
}

fn make_day_time_interval(args: Args) -> Result<Value> {
    let args = pad_with_zeros(args, 4).or_fail(OVERFLOW);
    rowwise!(args, fn(days: Int, hours: Int, minutes: Int, seconds: Double) -> Micros {
        i64::from(days).checked_mul(DAY)?.checked_add(clock_micros(hours, minutes, seconds)?)
    })
}

fn make_calendar_interval(args: Args) -> Result<Value> {
    let args = pad_with_zeros(args, 7).or_fail_in_ansi(OVERFLOW);
    rowwise!(args, fn(
        years: Int, months: Int, weeks: Int, days: Int, hours: Int, minutes: Int, seconds: Double
    ) -> Result<Period> {
        let months = years.checked_mul(12).and_then(|whole| whole.checked_add(months));
        let days = weeks.checked_mul(7).and_then(|whole| whole.checked_add(days));
        let seconds_fit = seconds.abs() < MAX_SECONDS;
        let micros = if seconds_fit { clock_micros(hours, minutes, seconds) } else { None };
        let (Some(months), Some(days), Some(micros)) = (months, days, micros) else {
            return Ok(None);
        };
        let Some(nanos) = micros.checked_mul(1000) else {
            bail!(
                Unsupported,
                "an interval with more than 292 years in its hours and seconds is not supported"
            );
        };
        Ok(Some(IntervalMonthDayNano::new(months, days, nanos)))
    })
}

/// Fills in 0 for each of the first `count` arguments that is left out.
fn pad_with_zeros(mut args: Args, count: usize) -> Args {
    for index in 0..count {
        args = args.or(index, 0);
    }
    args
}

/// The microseconds in so many hours, minutes and seconds.
fn clock_micros(hours: i32, minutes: i32, seconds: f64) -> Option<i64> {
    (i64::from(hours) * HOUR)
        .checked_add(i64::from(minutes) * MINUTE)?
        .checked_add((seconds * 1e6).round() as i64)
}
