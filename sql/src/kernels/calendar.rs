//! Dates as days and timestamps as microseconds since 1970, and the forms that `CAST` reads and writes.

use std::fmt;

use chrono::{
    DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone,
    Utc,
};
use serde::{Deserialize, Serialize};

use super::number::trim;
use crate::diagnostic::{Error, Kind, Result};
use crate::dialect::Dialect;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
const DAYS_BEFORE_1970: i32 = 719_163;

pub fn date(days: i32) -> Option<NaiveDate> {
    NaiveDate::from_num_days_from_ce_opt(days.checked_add(DAYS_BEFORE_1970)?)
}

pub fn days(date: NaiveDate) -> i32 {
    date.num_days_from_ce() - DAYS_BEFORE_1970
}

pub(crate) fn datetime(micros: i64) -> Option<NaiveDateTime> {
    Some(DateTime::from_timestamp_micros(micros)?.naive_utc())
}

pub fn micros(time: NaiveDateTime) -> i64 {
    time.and_utc().timestamp_micros()
}

/// The day of the month is kept, or becomes the last one if the month is too short.
pub(crate) fn add_months(time: i64, months: i64) -> Option<i64> {
    let (time, step) = (
        datetime(time)?,
        Months::new(months.unsigned_abs().try_into().ok()?),
    );
    if months < 0 {
        time.checked_sub_months(step)
    } else {
        time.checked_add_months(step)
    }
    .map(micros)
}

pub(crate) fn last_day(date: NaiveDate) -> Option<NaiveDate> {
    date.with_day(date.num_days_in_month().into())
}

#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Zone {
    /// Microseconds ahead of UTC.
    Offset(i64),
    Region(chrono_tz::Tz),
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(0) => f.write_str("UTC"),
            Self::Offset(ahead) => f.write_str(&format_offset(*ahead, ":")),
            Self::Region(region) => f.write_str(region.name()),
        }
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.to_string()
    }
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)
    }
}

impl Zone {
    pub const UTC: Self = Self::Offset(0);

    pub fn named(name: &str) -> Result<Self> {
        let unknown = || Kind::NotFound.error(format!("there is no time zone '{name}'"));
        Self::parse(name).ok_or_else(|| {
            unknown().suggest(name, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()))
        })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let offset = ["UTC", "GMT", "UT", "Z"]
            .iter()
            .find_map(|name| text.strip_prefix(name))
            .unwrap_or(text);
        let Some(digits) = offset.strip_prefix(['+', '-']) else {
            let region = match text {
                _ if offset.is_empty() && !text.is_empty() => return Some(Self::Offset(0)),
                "PST" => "America/Los_Angeles",
                "AET" => "Australia/Sydney",
                "BET" => "America/Sao_Paulo",
                "CTT" => "Asia/Shanghai",
                "ECT" => "Europe/Paris",
                "CST" => "America/Chicago",
                "IST" => "Asia/Kolkata",
                "JST" => "Asia/Tokyo",
                other => other,
            };
            return region.parse().ok().map(Self::Region);
        };

        let digits = digits
            .strip_suffix(":00")
            .filter(|rest| rest.contains(':'))
            .unwrap_or(digits);
        let digits = digits
            .strip_suffix("00")
            .filter(|rest| rest.len() == 4 && !rest.contains(':'))
            .unwrap_or(digits);
        let split = || {
            (digits.len() == 4)
                .then(|| digits.split_at_checked(2))
                .flatten()
        };
        let (hours, minutes) = digits
            .split_once(':')
            .or_else(split)
            .unwrap_or((digits, "0"));
        let ahead =
            i64::from(field(hours, 1..=2)?) * HOUR + i64::from(field(minutes, 1..=2)?) * MINUTE;
        (ahead <= 18 * HOUR).then_some(Self::Offset(if offset.starts_with('-') {
            -ahead
        } else {
            ahead
        }))
    }

    /// Such as CET or CEST. Spark calls the local mean time of old by today's standard name.
    pub(crate) fn abbreviation(self, utc: i64) -> String {
        let (Self::Region(region), Some(time)) = (self, datetime(utc)) else {
            return self.to_string();
        };
        let name = region
            .offset_from_utc_datetime(&within_tables(time))
            .to_string();
        if name != "LMT" {
            return name;
        }
        let seasons = [1, 7]
            .into_iter()
            .filter_map(|month| NaiveDate::from_ymd_opt(2025, month, 1));
        let offsets = seasons.map(|day| region.offset_from_utc_date(&day));
        offsets
            .min_by_key(|offset| offset.fix().local_minus_utc())
            .map_or(name, |standard| standard.to_string())
    }

    pub(crate) fn to_local(self, utc: i64) -> Option<i64> {
        match self {
            Self::Offset(ahead) => utc.checked_add(ahead),
            Self::Region(region) => {
                let offset = region.offset_from_utc_datetime(&within_tables(datetime(utc)?));
                Some(utc + i64::from(offset.fix().local_minus_utc()) * SECOND)
            }
        }
    }

    /// As in Java, a time that a change of clocks skips or repeats takes the offset from before the change.
    pub(crate) fn to_utc(self, local: i64) -> Option<i64> {
        match self {
            Self::Offset(ahead) => local.checked_sub(ahead),
            Self::Region(region) => {
                let time = within_tables(datetime(local)?);
                let before = || {
                    region
                        .offset_from_local_datetime(&time.checked_sub_signed(TimeDelta::days(1))?)
                        .earliest()
                };
                let offset = region
                    .offset_from_local_datetime(&time)
                    .earliest()
                    .or_else(before)?;
                Some(local - i64::from(offset.fix().local_minus_utc()) * SECOND)
            }
        }
    }
}

/// The tables of daylight saving time end with 2099. A later time takes the rules of a year with the same calendar.
fn within_tables(time: NaiveDateTime) -> NaiveDateTime {
    const LAST_CYCLE: std::ops::RangeInclusive<i32> = 2072..=2099;
    if time.year() <= *LAST_CYCLE.end() {
        return time;
    }
    let is_alike = |other: &NaiveDateTime| {
        other.weekday() == time.weekday() && other.ordinal() == time.ordinal()
    };
    LAST_CYCLE
        .rev()
        .filter_map(|year| time.with_year(year))
        .find(is_alike)
        .unwrap_or(time)
}

fn field(text: &str, digits: std::ops::RangeInclusive<usize>) -> Option<u32> {
    (digits.contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_digit()))
        .then(|| text.parse().ok())?
}

/// `yyyy`, `yyyy-m` or `yyyy-m-d`. The last may be followed by a space or `T` and the rest.
fn split_date(text: &str) -> Option<(NaiveDate, &str)> {
    // Nearly every date has this form, which takes no searching.
    if let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]
    | [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, b' ' | b'T', ..] = *text.as_bytes()
        && [y1, y2, y3, y4, m1, m2, d1, d2]
            .iter()
            .all(u8::is_ascii_digit)
    {
        let pair = |tens: u8, ones: u8| u32::from((tens - b'0') * 10 + ones - b'0');
        let date = NaiveDate::from_ymd_opt(
            (pair(y1, y2) * 100 + pair(y3, y4)) as i32,
            pair(m1, m2),
            pair(d1, d2),
        )?;
        return Some((date, text.get(11..).unwrap_or_default()));
    }
    let (date, rest) = text
        .split_once([' ', 'T'])
        .map_or((text, None), |(date, rest)| (date, Some(rest)));
    let mut parts = date.strip_prefix(['+', '-']).unwrap_or(date).splitn(3, '-');
    let year = field(parts.next()?, 4..=7)? as i32 * if date.starts_with('-') { -1 } else { 1 };
    let (month, day) = (parts.next(), parts.next());
    if rest.is_some() && day.is_none() {
        return None;
    }
    let date = NaiveDate::from_ymd_opt(
        year,
        field(month.unwrap_or("1"), 1..=2)?,
        field(day.unwrap_or("1"), 1..=2)?,
    )?;
    Some((date, rest.unwrap_or_default()))
}

pub(crate) fn parse_date(text: &str) -> Option<i32> {
    split_date(trim(text)).map(|(date, _)| days(date))
}

/// The microseconds of digits after a point. Further digits are cut off.
pub fn fraction(digits: &str) -> Option<i64> {
    let micros = digits.chars().chain(std::iter::repeat('0')).take(6);
    digits
        .bytes()
        .all(|digit| digit.is_ascii_digit())
        .then(|| micros.fold(0, |sum, digit| sum * 10 + i64::from(digit as u8 - b'0')))
}

/// The time of day in microseconds, and the zone after it, if any.
fn split_clock(text: &str) -> Option<(i64, Option<Zone>)> {
    let (clock, zone) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.')
            .unwrap_or(text.len()),
    );
    let (clock, digits) = clock.split_once('.').unwrap_or((clock, ""));
    let mut parts = clock.splitn(3, ':').filter(|_| !text.is_empty());
    let mut next = || parts.next().map_or(Some(0), |part| field(part, 1..=2));
    let time = NaiveTime::from_hms_opt(next()?, next()?, next()?)?;
    let micros = (time - NaiveTime::MIN).num_seconds() * SECOND + fraction(digits)?;
    // Spark takes a fraction and a zone only after the seconds.
    if (!zone.is_empty() || !digits.is_empty()) && clock.matches(':').count() != 2 {
        return None;
    }
    let zone = if zone.is_empty() {
        None
    } else {
        Some(Zone::parse(zone.trim_start())?)
    };
    Some((micros, zone))
}

fn split_timestamp(text: &str) -> Option<(i64, Option<Zone>)> {
    let (date, rest) = split_date(trim(text))?;
    let (time, zone) = split_clock(rest)?;
    Some((
        i64::from(days(date)).checked_mul(DAY)?.checked_add(time)?,
        zone,
    ))
}

/// A time without a date, such as `10:30` or `T10`.
fn split_time_of_day(text: &str) -> Option<(i64, Option<Zone>)> {
    let text = trim(text);
    match text.strip_prefix('T') {
        Some(clock) if !clock.is_empty() => split_clock(clock),
        None if text.contains(':') => split_clock(text),
        _ => None,
    }
}

pub(crate) fn is_time_of_day(text: &str) -> bool {
    split_time_of_day(text).is_some()
}

/// A time without a date is today's.
pub(crate) fn parse_timestamp(text: &str, dialect: Dialect) -> Option<i64> {
    if let Some((local, zone)) = split_timestamp(text) {
        return zone.unwrap_or(dialect.zone).to_utc(local);
    }
    let (time, zone) = split_time_of_day(text)?;
    let zone = zone.unwrap_or(dialect.zone);
    zone.to_utc(dialect.midnight_in(zone)? + time)
}

/// A zone in the text is ignored.
pub(crate) fn parse_local_timestamp(text: &str) -> Option<i64> {
    split_timestamp(text).map(|(local, _)| local)
}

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

pub(crate) fn format_date(days: i32) -> String {
    date(days).map_or_else(|| format!("{days} days from 1970"), |date| date.to_string())
}

pub fn format_timestamp(micros: i64) -> String {
    format!(
        "{} {}",
        format_date(micros.div_euclid(DAY) as i32),
        format_clock(micros.rem_euclid(DAY))
    )
}

/// `HH:mm:ss`, and a fraction without trailing zeros.
pub(crate) fn format_clock(micros: i64) -> String {
    let fraction = format!(".{:06}", micros % SECOND);
    let (hours, minutes, seconds) = (
        micros / HOUR,
        micros % HOUR / MINUTE,
        micros % MINUTE / SECOND,
    );
    format!(
        "{hours:02}:{minutes:02}:{seconds:02}{}",
        fraction.trim_end_matches('0').trim_end_matches('.')
    )
}

/// `+HH:mm`, with this `colon`.
pub(crate) fn format_offset(ahead: i64, colon: &str) -> String {
    format!(
        "{}{:02}{colon}{:02}",
        if ahead < 0 { '-' } else { '+' },
        ahead.abs() / HOUR,
        ahead.abs() % HOUR / MINUTE
    )
}

/// A time that the user gave outside SQL, such as in an option.
pub fn instant(text: &str, zone: Zone) -> Result<DateTime<Utc>> {
    let micros = split_timestamp(text).and_then(|(local, own)| own.unwrap_or(zone).to_utc(local));
    let time = micros.and_then(DateTime::from_timestamp_micros);
    time.ok_or_else(|| {
        Kind::Data.error(format!(
            "'{text}' is not a time such as 2025-01-31 09:00:00"
        ))
    })
}
