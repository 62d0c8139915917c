//! Cutting a date or a time down to the start of a period.

use chrono::{Datelike, Weekday};

use super::arithmetic::whole_months;
use crate::diagnostic::Result;
use crate::formula::Trend;
use crate::functions::{Args, Function, rowwise, scalar};
use crate::kernels::calendar::{self, DAY, Zone};
use crate::kernels::interval::{self, IntervalField};
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("trunc", 2..=2, trunc),
        scalar("date_trunc", 2..=2, date_trunc),
        scalar("time_bucket", 2..=3, time_bucket),
    ]
}

fn trunc(args: Args) -> Result<Value> {
    let args = args.with_trend(Trend::Rising);
    rowwise!(args, fn(date: Date, unit: Text) -> Date { Grain::named(unit)?.truncate_date(date) })
}

fn date_trunc(args: Args) -> Result<Value> {
    let zone = args.dialect.zone;
    // A constant unit is read once, and not for each row.
    if let Ok(unit) = args.constant_text(0)
        && let Some(grain) = Grain::named(&unit)
    {
        let time = args.get(1, &types::timestamp())?;
        let args = args.call(&format!("date_trunc {unit}"), [time]);
        let args = args.with_trend(Trend::with_clocks_of(zone));
        return rowwise!(args, [grain, zone] fn(time: Timestamp) -> Timestamp {
            grain.truncate(time, zone)
        });
    }
    rowwise!(args, [zone] fn(unit: Text, time: Timestamp) -> Timestamp {
        Grain::named(unit)?.truncate(time, zone)
    })
}

/// What a time can be cut down to.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Grain {
    /// A number of microseconds, up to a day.
    Fixed(i64),
    Week,
    Months(u32),
}

impl Grain {
    fn named(unit: &str) -> Option<Self> {
        match interval::unit(unit) {
            Some((IntervalField::Day, DAY)) => return Some(Self::Fixed(DAY)),
            Some((IntervalField::Hour | IntervalField::Minute | IntervalField::Second, size)) => {
                return Some(Self::Fixed(size));
            }
            _ => {}
        }
        let others = [
            ("dd", Self::Fixed(DAY)),
            ("week", Self::Week),
            ("month", Self::Months(1)),
            ("mm", Self::Months(1)),
            ("mon", Self::Months(1)),
            ("quarter", Self::Months(3)),
            ("year", Self::Months(12)),
            ("yyyy", Self::Months(12)),
            ("yy", Self::Months(12)),
        ];
        let (_, grain) = others
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
        Some(*grain)
    }

    /// The first day of the period that holds a date. A day or less gives None.
    fn truncate_date(self, days: i32) -> Option<i32> {
        let date = calendar::date(days)?;
        match self {
            Self::Months(1) => Some(days - date.day0() as i32),
            Self::Months(months) => {
                let first_month = date.month0() / months * months;
                Some(calendar::days(date.with_day(1)?.with_month0(first_month)?))
            }
            Self::Week => Some(days - date.weekday().days_since(Weekday::Mon) as i32),
            Self::Fixed(_) => None,
        }
    }

    /// The first instant of the period that holds `time`, by the clocks of `zone`.
    fn truncate(self, time: i64, zone: Zone) -> Option<i64> {
        let local = zone.to_local(time)?;
        let days = match self {
            Self::Fixed(DAY) => local.div_euclid(DAY),
            Self::Fixed(size) => return Some(time - local.rem_euclid(size)),
            _ => self.truncate_date(local.div_euclid(DAY) as i32)?.into(),
        };
        zone.to_utc(days * DAY)
    }
}

/// `time_bucket(size, time[, origin])`: the start of the bucket that holds the time.
fn time_bucket(args: Args) -> Result<Value> {
    if !types::is_interval(args.ty(0)) {
        return Err(args.mismatch(0, "an interval"));
    }
    let dialect = args.dialect;
    let by_months = types::counts_months(args.ty(0));
    let ty = match types::common(args.ty(1), &types::TIMESTAMP_NTZ, dialect) {
        Some(ty) if types::is_timestamp(&ty) => ty,
        _ => types::timestamp(),
    };
    let args = args.or(2, "1970-01-01");
    let args = args
        .with([args.value(0).count(), args.value(1), args.value(2)])
        .named(&format!("time_bucket_{by_months}"))
        .or_fail("the size must be positive");
    let start = rowwise!(args, [by_months] fn(size: Long, time: Local, origin: Local) -> Local {
        if size <= 0 {
            return None;
        }
        if by_months {
            return month_bucket_start(size, time, origin);
        }
        Some(time - time.checked_sub(origin)?.rem_euclid(size))
    })?;
    Ok(start.cast(&ty, dialect))
}

fn month_bucket_start(size: i64, time: i64, origin: i64) -> Option<i64> {
    let mut months = whole_months(origin, time)?;
    // Before the origin, rounding towards zero has rounded up.
    if calendar::add_months(origin, months)? > time {
        months -= 1;
    }
    calendar::add_months(origin, months - months.rem_euclid(size))
}
