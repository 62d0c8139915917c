//! Time zones, as Java names and applies them.

use std::fmt;
use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::{Tz, TzOffset};
use serde::{Deserialize, Serialize};

use super::parse::parse_digits;
use super::{HOUR, MINUTE, SECOND, datetime, format_offset};
use crate::diagnostic::{Error, Kind, Result};

/// A time zone.
#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Zone {
    /// A fixed number of microseconds ahead of UTC.
    Offset(i64),
    /// A region such as `Europe/Paris`, whose offset changes over time.
    Region(Tz),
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
            Self::Offset(ahead) => f.write_str(&format_offset(*ahead)),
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

    /// The zone that the user named. An unknown name is an error.
    pub fn named(name: &str) -> Result<Self> {
        if let Some(zone) = Self::parse(name) {
            return Ok(zone);
        }
        let known = chrono_tz::TZ_VARIANTS.iter().map(|region| region.name());
        let error = Kind::NotFound.error(format!("there is no time zone '{name}'"));
        Err(error.suggest(name, known))
    }

    /// Reads a region, or an offset such as `Z`, `+01:00` or `GMT-8`.
    pub fn parse(text: &str) -> Option<Self> {
        let offset = ["UTC", "GMT", "UT", "Z"]
            .iter()
            .find_map(|name| text.strip_prefix(name))
            .unwrap_or(text);
        if let Some(digits) = offset.strip_prefix('+') {
            Some(Self::Offset(parse_offset(digits)?))
        } else if let Some(digits) = offset.strip_prefix('-') {
            Some(Self::Offset(-parse_offset(digits)?))
        } else if offset.is_empty() && !text.is_empty() {
            Some(Self::UTC)
        } else {
            expand_short_id(text).parse().ok().map(Self::Region)
        }
    }

    /// The zone's short name at an instant, such as CET or CEST.
    pub(in crate::kernels) fn abbreviation(self, utc: i64) -> String {
        let Self::Region(region) = self else {
            return self.to_string();
        };
        let Some(time) = datetime(utc) else {
            return self.to_string();
        };
        let name = offset_at_instant(region, time).to_string();
        // Spark calls the local mean time of old by today's standard name.
        if name == "LMT"
            && let Some(standard) = standard_offset(region)
        {
            return standard.to_string();
        }
        name
    }

    /// The local time at an instant.
    pub(crate) fn to_local(self, utc: i64) -> Option<i64> {
        match self {
            Self::Offset(ahead) => utc.checked_add(ahead),
            Self::Region(region) => {
                let offset = offset_at_instant(region, datetime(utc)?);
                Some(utc + micros_ahead(&offset))
            }
        }
    }

    /// The instant of a local time.
    pub(crate) fn to_utc(self, local: i64) -> Option<i64> {
        match self {
            Self::Offset(ahead) => local.checked_sub(ahead),
            Self::Region(region) => {
                let offset = offset_at_local_time(region, datetime(local)?)?;
                Some(local - micros_ahead(&offset))
            }
        }
    }
}

/// The region that one of Java's three-letter ids stands for. Any other id stays as it is.
fn expand_short_id(id: &str) -> &str {
    match id {
        "PST" => "America/Los_Angeles",
        "AET" => "Australia/Sydney",
        "BET" => "America/Sao_Paulo",
        "CTT" => "Asia/Shanghai",
        "ECT" => "Europe/Paris",
        "CST" => "America/Chicago",
        "IST" => "Asia/Kolkata",
        "JST" => "Asia/Tokyo",
        other => other,
    }
}

/// Reads `h`, `h:m` or `hhmm` as microseconds. Seconds may follow if they are zero.
fn parse_offset(mut digits: &str) -> Option<i64> {
    if let Some(rest) = digits.strip_suffix(":00")
        && rest.contains(':')
    {
        digits = rest;
    }
    if let Some(rest) = digits.strip_suffix("00")
        && rest.len() == 4
        && !rest.contains(':')
    {
        digits = rest;
    }
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let hours = i64::from(parse_digits(hours, 1..=2)?);
    let minutes = i64::from(parse_digits(minutes, 1..=2)?);
    let micros = hours * HOUR + minutes * MINUTE;
    (minutes < 60 && micros <= 18 * HOUR).then_some(micros)
}

fn micros_ahead(offset: &TzOffset) -> i64 {
    i64::from(offset.fix().local_minus_utc()) * SECOND
}

fn offset_at_instant(region: Tz, utc: NaiveDateTime) -> TzOffset {
    region.offset_from_utc_datetime(&within_tables(utc))
}

/// The offset of a local time. As in Java, a time that a change of clocks skips or repeats takes
/// the offset from before the change.
fn offset_at_local_time(region: Tz, local: NaiveDateTime) -> Option<TzOffset> {
    let local = within_tables(local);
    if let Some(offset) = region.offset_from_local_datetime(&local).earliest() {
        return Some(offset);
    }
    let day_before = local.checked_sub_signed(TimeDelta::days(1))?;
    region.offset_from_local_datetime(&day_before).earliest()
}

/// Today's offset without daylight saving time, which is the lesser of January's and July's.
fn standard_offset(region: Tz) -> Option<TzOffset> {
    [1, 7]
        .into_iter()
        .filter_map(|month| NaiveDate::from_ymd_opt(2025, month, 1))
        .map(|day| region.offset_from_utc_date(&day))
        .min_by_key(micros_ahead)
}

/// The time whose rules apply to `time`. The tables of daylight saving time end with 2099, so a
/// later time takes the rules of a year with the same calendar.
fn within_tables(time: NaiveDateTime) -> NaiveDateTime {
    const LAST_CYCLE: RangeInclusive<i32> = 2072..=2099;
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
