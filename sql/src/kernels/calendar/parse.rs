//! Dates and times as `CAST` reads them.

use std::ops::RangeInclusive;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use super::{DAY, SECOND, Zone, days};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::number::trim;
use crate::kernels::scan::{is_all_digits, split_at_point, split_while, without_sign};

/// A word that a constant may have in place of a date.
#[derive(Clone, Copy, PartialEq)]
pub enum SpecialDate {
    Epoch,
    Now,
    DaysFromToday(i32),
}

impl SpecialDate {
    pub fn parse(text: &str) -> Option<Self> {
        match trim(text).to_lowercase().as_str() {
            "epoch" => Some(Self::Epoch),
            "now" => Some(Self::Now),
            "yesterday" => Some(Self::DaysFromToday(-1)),
            "today" => Some(Self::DaysFromToday(0)),
            "tomorrow" => Some(Self::DaysFromToday(1)),
            _ => None,
        }
    }
}

/// Reads a date as days since 1970. What follows it after a space or `T` is ignored.
pub(crate) fn parse_date(text: &str) -> Option<i32> {
    let (date, _) = split_date(trim(text))?;
    Some(days(date))
}

/// Reads an instant. A time without a date is today's.
pub(crate) fn parse_timestamp(text: &str, dialect: Dialect) -> Option<i64> {
    if let Some(time) = read_date_and_time(text) {
        return time.to_utc(dialect.zone);
    }
    let time = read_time_of_day(text)?;
    let zone = time.zone.unwrap_or(dialect.zone);
    zone.to_utc(dialect.midnight_in(zone)? + time.micros)
}

/// Reads a local time. A zone in the text is ignored.
pub(crate) fn parse_local_timestamp(text: &str) -> Option<i64> {
    Some(read_date_and_time(text)?.micros)
}

/// Whether `text` is a time without a date.
pub(crate) fn is_time_of_day(text: &str) -> bool {
    read_time_of_day(text).is_some()
}

/// Reads a time that the user gave outside SQL, such as in an option.
pub fn instant(text: &str, zone: Zone) -> Result<DateTime<Utc>> {
    let micros = read_date_and_time(text).and_then(|time| time.to_utc(zone));
    match micros.and_then(DateTime::from_timestamp_micros) {
        Some(instant) => Ok(instant),
        None => bail!(Data, "'{text}' is not a time such as 2025-01-31 09:00:00"),
    }
}

/// A local time as a text has it.
struct WrittenTime {
    /// The microseconds since 1970, or since midnight if the text has no date.
    micros: i64,
    /// The zone that the text names, if it does.
    zone: Option<Zone>,
}

impl WrittenTime {
    const MIDNIGHT: Self = Self {
        micros: 0,
        zone: None,
    };

    fn to_utc(&self, default_zone: Zone) -> Option<i64> {
        self.zone.unwrap_or(default_zone).to_utc(self.micros)
    }
}

fn read_date_and_time(text: &str) -> Option<WrittenTime> {
    let (date, rest) = split_date(trim(text))?;
    let clock = read_clock(rest)?;
    let midnight = i64::from(days(date)).checked_mul(DAY)?;
    let micros = midnight.checked_add(clock.micros)?;
    Some(WrittenTime { micros, ..clock })
}

/// Reads a time without a date, such as `10:30` or `T10`.
fn read_time_of_day(text: &str) -> Option<WrittenTime> {
    let text = trim(text);
    match text.strip_prefix('T') {
        Some(clock) if !clock.is_empty() => read_clock(clock),
        None if text.contains(':') => read_clock(text),
        _ => None,
    }
}

/// The date that `text` starts with, and what follows it after a space or `T`.
fn split_date(text: &str) -> Option<(NaiveDate, &str)> {
    // Nearly every date has this form, which takes no searching.
    if let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, ref after @ ..] = *text.as_bytes()
        && matches!(after, [] | [b' ' | b'T', ..])
        && [y1, y2, y3, y4, m1, m2, d1, d2]
            .iter()
            .all(u8::is_ascii_digit)
    {
        let pair = |tens: u8, ones: u8| u32::from((tens - b'0') * 10 + ones - b'0');
        let year = pair(y1, y2) * 100 + pair(y3, y4);
        let date = NaiveDate::from_ymd_opt(year as i32, pair(m1, m2), pair(d1, d2))?;
        return Some((date, text.get("yyyy-mm-dd ".len()..).unwrap_or_default()));
    }
    split_date_of_any_form(text)
}

/// Reads `yyyy`, `yyyy-m` or `yyyy-m-d`. Only the last may be followed by anything.
fn split_date_of_any_form(text: &str) -> Option<(NaiveDate, &str)> {
    let (date, rest) = match text.split_once([' ', 'T']) {
        Some((date, rest)) => (date, Some(rest)),
        None => (text, None),
    };
    let sign = if date.starts_with('-') { -1 } else { 1 };
    let mut parts = without_sign(date).splitn(3, '-');
    let year = sign * parse_digits(parts.next()?, 4..=7)? as i32;
    let month = parts.next();
    let day = parts.next();
    if rest.is_some() && day.is_none() {
        return None;
    }
    let month = parse_digits(month.unwrap_or("1"), 1..=2)?;
    let day = parse_digits(day.unwrap_or("1"), 1..=2)?;
    let date = NaiveDate::from_ymd_opt(year, month, day)?;
    Some((date, rest.unwrap_or_default()))
}

/// Reads as much of `h:m:s.fraction zone` as is there.
fn read_clock(text: &str) -> Option<WrittenTime> {
    if text.is_empty() {
        return Some(WrittenTime::MIDNIGHT);
    }
    let (clock, zone) = split_while(text, |c| c.is_ascii_digit() || c == ':' || c == '.');
    let (clock, fraction) = split_at_point(clock);
    let mut parts = clock.splitn(3, ':');
    let mut next_part = || match parts.next() {
        Some(digits) => parse_digits(digits, 1..=2),
        None => Some(0),
    };
    let time = NaiveTime::from_hms_opt(next_part()?, next_part()?, next_part()?)?;
    let micros = (time - NaiveTime::MIN).num_seconds() * SECOND + parse_fraction(fraction)?;
    // Spark takes a fraction and a zone only after the seconds.
    if (!zone.is_empty() || !fraction.is_empty()) && clock.matches(':').count() != 2 {
        return None;
    }
    let zone = match zone {
        "" => None,
        name => Some(Zone::parse(name.trim_start())?),
    };
    Some(WrittenTime { micros, zone })
}

/// Reads a number without a sign, whose count of digits must be among the `lengths`.
pub(super) fn parse_digits(text: &str, lengths: RangeInclusive<usize>) -> Option<u32> {
    if !lengths.contains(&text.len()) || !is_all_digits(text) {
        return None;
    }
    text.parse().ok()
}

/// Reads the digits after the point of a second as microseconds. Further digits are cut off.
pub(in crate::kernels) fn parse_fraction(digits: &str) -> Option<i64> {
    if !is_all_digits(digits) {
        return None;
    }
    let six_digits = digits.bytes().chain(std::iter::repeat(b'0')).take(6);
    Some(six_digits.fold(0, |micros, digit| micros * 10 + i64::from(digit - b'0')))
}
