//! Dates and times as `CAST` writes them.

use super::{DAY, HOUR, MINUTE, SECOND, date};

/// A date as `yyyy-MM-dd`.
pub(in crate::kernels) fn format_date(days: i32) -> String {
    match date(days) {
        Some(date) => date.to_string(),
        None => format!("{days} days from 1970"),
    }
}

/// A local time as `yyyy-MM-dd HH:mm:ss`, and a fraction without trailing zeros.
pub fn format_timestamp(micros: i64) -> String {
    let date = format_date(micros.div_euclid(DAY) as i32);
    let clock = format_clock(micros.rem_euclid(DAY));
    format!("{date} {clock}")
}

fn format_clock(micros: i64) -> String {
    let hours = micros / HOUR;
    let minutes = micros % HOUR / MINUTE;
    let seconds = micros % MINUTE / SECOND;
    let fraction = format!(".{:06}", micros % SECOND);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{hours:02}:{minutes:02}:{seconds:02}{fraction}")
}

/// The microseconds that a zone is ahead of UTC, as `+HH:mm`.
pub(in crate::kernels) fn format_offset(ahead: i64) -> String {
    let sign = if ahead < 0 { '-' } else { '+' };
    let hours = ahead.abs() / HOUR;
    let minutes = ahead.abs() % HOUR / MINUTE;
    format!("{sign}{hours:02}:{minutes:02}")
}
