//! Dates as days and timestamps as microseconds since 1970.
//!
//! A count of microseconds is either an instant or a local time, which is what a clock on the wall
//! shows. A [`Zone`] converts between the two. The `parse_` and `format_` functions have the forms
//! that `CAST` reads and writes.

mod format;
mod parse;
mod zone;

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime};
pub use format::format_timestamp;
pub(super) use format::{format_date, format_offset};
pub(super) use parse::parse_fraction;
pub use parse::{SpecialDate, instant};
pub(crate) use parse::{is_time_of_day, parse_date, parse_local_timestamp, parse_timestamp};
pub use zone::Zone;

// Lengths of time, in microseconds.
pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The number that chrono, which counts from the year 1, gives to the first day of 1970.
const DAYS_BEFORE_1970: i32 = 719_163;

/// The date so many days after the start of 1970.
pub fn date(days: i32) -> Option<NaiveDate> {
    NaiveDate::from_num_days_from_ce_opt(days.checked_add(DAYS_BEFORE_1970)?)
}

/// The days from the start of 1970 to a date.
pub fn days(date: NaiveDate) -> i32 {
    date.num_days_from_ce() - DAYS_BEFORE_1970
}

/// The date and time so many microseconds after the start of 1970.
pub(crate) fn datetime(micros: i64) -> Option<NaiveDateTime> {
    Some(DateTime::from_timestamp_micros(micros)?.naive_utc())
}

/// The microseconds from the start of 1970 to a time.
pub fn micros(time: NaiveDateTime) -> i64 {
    time.and_utc().timestamp_micros()
}

/// Moves a time by months. The day is kept, or becomes the last one if the month is too short.
pub(crate) fn add_months(time: i64, months: i64) -> Option<i64> {
    let time = datetime(time)?;
    let step = Months::new(months.unsigned_abs().try_into().ok()?);
    let moved = if months < 0 {
        time.checked_sub_months(step)?
    } else {
        time.checked_add_months(step)?
    };
    Some(micros(moved))
}

/// The last day of a date's month.
pub(crate) fn last_day(date: NaiveDate) -> Option<NaiveDate> {
    date.with_day(date.num_days_in_month().into())
}
