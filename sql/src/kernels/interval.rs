//! Intervals: counts of months or of microseconds, and the ways to write them.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{
    DataType, Int64Type, IntervalMonthDayNano, TimestampNanosecondType,
};
use itertools::Itertools;

use super::calendar::{DAY, HOUR, MINUTE, SECOND};
use super::number::parse_decimal;
use crate::diagnostic::{Kind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Field {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// Each field's name, its size in months or microseconds, and what stands before it in `1-2` or `1 02:03:04`.
const FIELDS: [(Field, &str, i64, char); 6] = [
    (Field::Year, "year", 12, ' '),
    (Field::Month, "month", 1, '-'),
    (Field::Day, "day", DAY, ' '),
    (Field::Hour, "hour", HOUR, ' '),
    (Field::Minute, "minute", MINUTE, ':'),
    (Field::Second, "second", SECOND, ':'),
];

impl Field {
    pub fn parse(word: &str) -> Option<Self> {
        FIELDS
            .iter()
            .find(|(_, name, ..)| name.eq_ignore_ascii_case(word))
            .map(|(field, ..)| *field)
    }

    pub fn nth(index: u8) -> Option<Self> {
        Some(FIELDS.get(usize::from(index))?.0)
    }

    pub fn size(self) -> i64 {
        FIELDS[self as usize].2
    }

    pub(crate) fn counts_months(self) -> bool {
        self <= Self::Month
    }

    /// Only seconds have a fraction, of up to nine digits. What is finer than a microsecond is cut off.
    fn amount(self, text: &str, size: i64) -> Option<i64> {
        match size {
            SECOND if self == Self::Second => {
                let digits = text
                    .split_once('.')
                    .map_or(0, |(_, fraction)| fraction.len());
                let nanos = parse_decimal(text, 22, 9)
                    .filter(|_| digits <= 9 && !text.contains(['e', 'E']))?;
                (nanos / 1000).try_into().ok()
            }
            _ => text.parse::<i64>().ok()?.checked_mul(size),
        }
    }
}

/// The fields that an interval's type has, as in DAY TO MINUTE.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Extent {
    pub first: Field,
    pub last: Field,
}

impl Extent {
    pub(crate) const MONTHS: Self = Self {
        first: Field::Year,
        last: Field::Month,
    };
    pub(crate) const MICROS: Self = Self {
        first: Field::Day,
        last: Field::Second,
    };

    pub fn of(field: Field) -> Self {
        Self {
            first: field,
            last: field,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let (first, last) = text.split_once(" to ").unwrap_or((&text, &text));
        let (first, last) = (Field::parse(first)?, Field::parse(last)?);
        Self::of(first)
            .join(Self::of(last))
            .filter(|extent| extent.first == first)
    }

    pub(crate) fn counts_months(self) -> bool {
        self.first.counts_months()
    }

    /// None if one counts months and the other does not.
    pub fn join(self, other: Self) -> Option<Self> {
        let joined = Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        };
        (self.counts_months() == other.counts_months()).then_some(joined)
    }

    fn fields(self) -> &'static [(Field, &'static str, i64, char)] {
        &FIELDS[self.first as usize..=self.last as usize]
    }

    /// The count, if an interval can hold it. Months are a 32-bit number.
    pub fn fit(self, count: i64) -> Option<i64> {
        (!self.counts_months() || i32::try_from(count).is_ok()).then_some(count)
    }

    /// Drops what is finer than the last field.
    pub fn truncate(self, count: i64) -> i64 {
        if self.last == Field::Second {
            count
        } else {
            count - count % self.last.size()
        }
    }

    /// `1 02:30` for DAY TO MINUTE, or all of what [`Self::format`] gives.
    pub fn read(self, text: &str) -> Option<i64> {
        let text = text.trim();
        let (outer_sign, text) = match text.splitn(3, '\'').collect_tuple() {
            Some((before, quoted, extent)) if Self::parse(extent.trim()) == Some(self) => (
                if before.trim_end().ends_with('-') {
                    -1
                } else {
                    1
                },
                quoted,
            ),
            _ => (1, text),
        };
        let sign = if text.starts_with('-') {
            -outer_sign
        } else {
            outer_sign
        };
        let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
        let mut count = 0i128;
        let mut limit = u64::MAX;
        for (index, (field, _, size, _)) in self.fields().iter().enumerate() {
            let digits = match self.fields().get(index + 1) {
                Some((.., separator)) => {
                    rest.split_once(*separator)
                        .inspect(|(_, after)| rest = after)?
                        .0
                }
                None => rest,
            };
            count += i128::from(
                u64::try_from(field.amount(digits, *size)?)
                    .ok()
                    .filter(|amount| *amount < limit)?,
            );
            limit = *size as u64;
        }
        self.fit((sign * count).try_into().ok()?)
    }

    pub fn format(self, count: i64) -> String {
        let (mut rest, mut text) = (
            count.unsigned_abs(),
            String::from(if count < 0 { "-" } else { "" }),
        );
        for (field, _, size, separator) in self.fields() {
            text.extend((*field != self.first).then_some(*separator));
            text += &format!(
                "{:01$}",
                rest / *size as u64,
                if *field > Field::Day { 2 } else { 1 }
            );
            rest %= *size as u64;
        }
        if self.last == Field::Second && rest > 0 {
            text += format!(".{rest:06}").trim_end_matches('0');
        }
        format!("INTERVAL '{text}' {}", self.to_string().to_uppercase())
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}",
            [self.first, self.last]
                .into_iter()
                .dedup()
                .map(|field| FIELDS[field as usize].1)
                .format(" to ")
        )
    }
}

/// A unit of time, as the field that holds it and its size.
pub fn unit(word: &str) -> Option<(Field, i64)> {
    let singular = word.strip_suffix(['s', 'S']).unwrap_or(word).to_lowercase();
    match singular.as_str() {
        "week" => Some((Field::Day, 7 * DAY)),
        "millisecond" => Some((Field::Second, 1000)),
        "microsecond" => Some((Field::Second, 1)),
        other => Field::parse(other).map(|field| (field, field.size())),
    }
}

/// Each amount of `1 day 2 hours`, in months or microseconds, with the field that holds it.
fn parts(text: &str) -> Option<Vec<(i64, Field)>> {
    // A sign may stand apart from its amount.
    let joined = text
        .split_whitespace()
        .join(" ")
        .replace("- ", "-")
        .replace("+ ", "+");
    let words = joined
        .split(' ')
        .skip_while(|word| word.eq_ignore_ascii_case("interval"))
        .collect_vec();
    let part = |pair: &[&str]| {
        let (field, size) = unit(pair.get(1)?)?;
        Some((field.amount(pair[0], size)?, field))
    };
    words
        .chunks(2)
        .map(part)
        .collect::<Option<Vec<_>>>()
        .filter(|parts| !parts.is_empty())
}

/// Amounts and units that may mix months, days and times.
pub(crate) fn parse_period(text: &str) -> Option<IntervalMonthDayNano> {
    let mut period = IntervalMonthDayNano::ZERO;
    for (amount, field) in parts(text)? {
        match field {
            Field::Year | Field::Month => {
                period.months = period.months.checked_add(amount.try_into().ok()?)?
            }
            Field::Day => period.days = period.days.checked_add((amount / DAY).try_into().ok()?)?,
            _ => period.nanoseconds = period.nanoseconds.checked_add(amount.checked_mul(1000)?)?,
        }
    }
    Some(period)
}

/// Amounts and units, such as `1 day 2 hours`.
pub fn parse(text: &str) -> Result<(i64, Extent)> {
    let malformed = || {
        let error = Kind::Data.error(format!("'{text}' is not an interval"));
        error.help("write amounts and units, such as `1 day 2 hours`")
    };
    let mixed = || Kind::Invalid.error("an interval cannot mix years or months with days or times");
    let parts = parts(text).ok_or_else(malformed)?;
    let mut count = 0i64;
    let mut extent = Extent::of(parts[0].1);
    for (amount, field) in parts {
        count = count.checked_add(amount).ok_or_else(malformed)?;
        extent = extent.join(Extent::of(field)).ok_or_else(mixed)?;
    }
    Ok((extent.fit(count).ok_or_else(malformed)?, extent))
}

/// A positive length of time, as windows and watermarks take it.
pub fn parse_duration(text: &str) -> Result<i64> {
    match parse(text)? {
        (micros @ 0.., extent) if !extent.counts_months() => Ok(micros),
        _ => Err(Kind::Invalid.error(format!(
            "'{text}' must be a positive length of time, in weeks or smaller units"
        ))),
    }
}

/// Intervals as plain 64-bit integers.
pub fn counts(intervals: &ArrayRef) -> ArrayRef {
    Arc::new(
        intervals
            .as_primitive::<TimestampNanosecondType>()
            .reinterpret_cast::<Int64Type>(),
    )
}

pub(crate) fn of_counts(counts: &ArrayRef, ty: &DataType) -> ArrayRef {
    Arc::new(
        counts
            .as_primitive::<Int64Type>()
            .reinterpret_cast::<TimestampNanosecondType>()
            .with_data_type(ty.clone()),
    )
}
