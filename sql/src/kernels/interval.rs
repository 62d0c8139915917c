//! Intervals: counts of months or of microseconds, and the ways to write them.
//!
//! An interval's type has an [`Extent`], which says which of the two it counts. A period is Spark's
//! older kind of interval, which may mix months, days and times.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{
    DataType, Int64Type, IntervalMonthDayNano, TimestampNanosecondType,
};
use itertools::Itertools;

use super::calendar::{DAY, HOUR, MINUTE, SECOND};
use super::number::parse_decimal;
use super::scan::{split_at_point, without_sign};
use crate::diagnostic::{Kind, Result, bail};

/// A field of an interval, from the largest to the smallest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IntervalField {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl IntervalField {
    const ALL: [Self; 6] = [
        Self::Year,
        Self::Month,
        Self::Day,
        Self::Hour,
        Self::Minute,
        Self::Second,
    ];

    /// The field of this name, in any letter case.
    pub fn parse(word: &str) -> Option<Self> {
        let has_the_name = |field: &Self| field.name().eq_ignore_ascii_case(word);
        Self::ALL.into_iter().find(has_the_name)
    }

    /// The field that `as u8` turns into `index`.
    pub fn nth(index: u8) -> Option<Self> {
        Self::ALL.get(usize::from(index)).copied()
    }

    fn name(self) -> &'static str {
        match self {
            Self::Year => "year",
            Self::Month => "month",
            Self::Day => "day",
            Self::Hour => "hour",
            Self::Minute => "minute",
            Self::Second => "second",
        }
    }

    /// Its size in months or in microseconds.
    pub fn size(self) -> i64 {
        match self {
            Self::Year => 12,
            Self::Month => 1,
            Self::Day => DAY,
            Self::Hour => HOUR,
            Self::Minute => MINUTE,
            Self::Second => SECOND,
        }
    }

    /// What stands before it in `1-2` or `1 02:03:04`.
    fn separator(self) -> char {
        match self {
            Self::Month => '-',
            Self::Minute | Self::Second => ':',
            Self::Year | Self::Day | Self::Hour => ' ',
        }
    }

    pub(crate) fn counts_months(self) -> bool {
        self <= Self::Month
    }

    /// Reads a number of units that this field holds, as months or microseconds.
    ///
    /// Only seconds have a fraction, of up to nine digits. What is finer than a microsecond is cut
    /// off.
    fn parse_amount(self, text: &str, unit_size: i64) -> Option<i64> {
        if self != Self::Second || unit_size != SECOND {
            return text.parse::<i64>().ok()?.checked_mul(unit_size);
        }
        let (_, fraction) = split_at_point(text);
        if fraction.len() > 9 || text.contains(['e', 'E']) {
            return None;
        }
        let nanos = parse_decimal(text, 22, 9)?;
        (nanos / 1000).try_into().ok()
    }
}

/// The fields that an interval's type has, as in DAY TO MINUTE.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Extent {
    pub first: IntervalField,
    pub last: IntervalField,
}

impl Extent {
    /// The widest extent that counts months.
    pub(crate) const MONTHS: Self = Self {
        first: IntervalField::Year,
        last: IntervalField::Month,
    };
    /// The widest extent that counts microseconds.
    pub(crate) const MICROS: Self = Self {
        first: IntervalField::Day,
        last: IntervalField::Second,
    };

    /// The extent of a single field.
    pub fn of(field: IntervalField) -> Self {
        Self {
            first: field,
            last: field,
        }
    }

    /// Reads an extent such as `DAY` or `DAY TO MINUTE`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let (first, last) = text.split_once(" to ").unwrap_or((&text, &text));
        let first = IntervalField::parse(first)?;
        let last = IntervalField::parse(last)?;
        if first > last {
            return None;
        }
        Self::of(first).join(Self::of(last))
    }

    pub(crate) fn counts_months(self) -> bool {
        self.first.counts_months()
    }

    /// The least extent that covers both. None if one counts months and the other does not.
    pub fn join(self, other: Self) -> Option<Self> {
        if self.counts_months() != other.counts_months() {
            return None;
        }
        Some(Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        })
    }

    fn fields(self) -> &'static [IntervalField] {
        &IntervalField::ALL[self.first as usize..=self.last as usize]
    }

    /// The count, if an interval can hold it. Months are a 32-bit number.
    pub fn fit(self, count: i64) -> Option<i64> {
        let fits = !self.counts_months() || i32::try_from(count).is_ok();
        fits.then_some(count)
    }

    /// Drops what is finer than the last field. Seconds keep their fraction.
    pub fn truncate(self, count: i64) -> i64 {
        if self.last == IntervalField::Second {
            count
        } else {
            count - count % self.last.size()
        }
    }

    /// Reads the count of `1 02:30` for DAY TO MINUTE, or of all that [`Self::format`] gives.
    pub fn read(self, text: &str) -> Option<i64> {
        let mut text = text.trim();
        let mut sign = 1;
        if let Some((before, quoted, extent)) = text.splitn(3, '\'').collect_tuple()
            && Self::parse(extent.trim()) == Some(self)
        {
            text = quoted;
            if before.trim_end().ends_with('-') {
                sign = -sign;
            }
        }
        if text.starts_with('-') {
            sign = -sign;
        }
        let count = sign * self.read_unsigned(without_sign(text))?;
        self.fit(count.try_into().ok()?)
    }

    /// Adds up the fields of `1 02:30`. Each but the first must be less than one of that before it.
    fn read_unsigned(self, mut rest: &str) -> Option<i128> {
        let fields = self.fields();
        let mut count = 0;
        let mut limit = u64::MAX;
        for (index, field) in fields.iter().enumerate() {
            let (digits, after) = match fields.get(index + 1) {
                Some(next) => rest.split_once(next.separator())?,
                None => (rest, ""),
            };
            let amount = u64::try_from(field.parse_amount(digits, field.size())?).ok()?;
            if amount >= limit {
                return None;
            }
            count += i128::from(amount);
            limit = field.size() as u64;
            rest = after;
        }
        Some(count)
    }

    /// Writes a count as in `INTERVAL '1 02:30' DAY TO MINUTE`.
    pub fn format(self, count: i64) -> String {
        let mut text = String::from(if count < 0 { "-" } else { "" });
        let mut rest = count.unsigned_abs();
        for &field in self.fields() {
            if field != self.first {
                text.push(field.separator());
            }
            let size = field.size() as u64;
            let width = if field > IntervalField::Day { 2 } else { 1 };
            text += &format!("{:0width$}", rest / size);
            rest %= size;
        }
        if self.last == IntervalField::Second && rest > 0 {
            text += format!(".{rest:06}").trim_end_matches('0');
        }
        format!("INTERVAL '{text}' {}", self.to_string().to_uppercase())
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.first.name())?;
        if self.last != self.first {
            write!(f, " to {}", self.last.name())?;
        }
        Ok(())
    }
}

/// A unit of time, as the field that holds it and its size.
pub fn unit(word: &str) -> Option<(IntervalField, i64)> {
    let singular = word.strip_suffix(['s', 'S']).unwrap_or(word).to_lowercase();
    match singular.as_str() {
        "week" => Some((IntervalField::Day, 7 * DAY)),
        "millisecond" => Some((IntervalField::Second, 1000)),
        "microsecond" => Some((IntervalField::Second, 1)),
        other => IntervalField::parse(other).map(|field| (field, field.size())),
    }
}

/// One number with its unit, such as the `2 hours` of `1 day 2 hours`.
struct Term {
    /// Its length in months or microseconds.
    amount: i64,
    /// The field that holds it.
    field: IntervalField,
}

/// Reads one or more terms.
fn parse_terms(text: &str) -> Option<Vec<Term>> {
    // A sign may stand apart from its amount.
    let spaced = text.split_whitespace().join(" ");
    let joined = spaced.replace("- ", "-").replace("+ ", "+");
    let is_keyword = |word: &&str| word.eq_ignore_ascii_case("interval");
    let mut words = joined.split(' ').skip_while(is_keyword);
    let mut terms = Vec::new();
    while let Some(number) = words.next() {
        let (field, size) = unit(words.next()?)?;
        let amount = field.parse_amount(number, size)?;
        terms.push(Term { amount, field });
    }
    if terms.is_empty() { None } else { Some(terms) }
}

/// Reads amounts and units, such as `1 day 2 hours`, as a count and its extent.
pub fn parse(text: &str) -> Result<(i64, Extent)> {
    let malformed = || {
        let error = Kind::Data.error(format!("'{text}' is not an interval"));
        error.help("write amounts and units, such as `1 day 2 hours`")
    };
    let mixed = || Kind::Invalid.error("an interval cannot mix years or months with days or times");
    let terms = parse_terms(text).ok_or_else(malformed)?;
    let mut count = 0i64;
    let mut extent = Extent::of(terms[0].field);
    for Term { amount, field } in terms {
        count = count.checked_add(amount).ok_or_else(malformed)?;
        extent = extent.join(Extent::of(field)).ok_or_else(mixed)?;
    }
    let count = extent.fit(count).ok_or_else(malformed)?;
    Ok((count, extent))
}

/// Reads a positive length of time in microseconds, as windows and watermarks take it.
pub fn parse_duration(text: &str) -> Result<i64> {
    let (micros, extent) = parse(text)?;
    if micros < 0 || extent.counts_months() {
        bail!(
            Invalid,
            "'{text}' must be a positive length of time, in weeks or smaller units"
        );
    }
    Ok(micros)
}

/// Reads amounts and units that may mix months, days and times.
pub(super) fn parse_period(text: &str) -> Option<IntervalMonthDayNano> {
    let mut months = 0i32;
    let mut days = 0i32;
    let mut nanos = 0i64;
    for Term { amount, field } in parse_terms(text)? {
        match field {
            IntervalField::Year | IntervalField::Month => {
                months = months.checked_add(amount.try_into().ok()?)?
            }
            IntervalField::Day => days = days.checked_add((amount / DAY).try_into().ok()?)?,
            _ => nanos = nanos.checked_add(amount.checked_mul(1000)?)?,
        }
    }
    Some(IntervalMonthDayNano::new(months, days, nanos))
}

/// Writes a period as in `1 years 2 days 0.5 seconds`.
pub(super) fn format_period(period: IntervalMonthDayNano) -> String {
    let months = i64::from(period.months);
    let micros = period.nanoseconds / 1000;
    let whole_units = [
        (months / 12, "years"),
        (months % 12, "months"),
        (period.days.into(), "days"),
        (micros / HOUR, "hours"),
        (micros % HOUR / MINUTE, "minutes"),
    ];
    let mut terms = Vec::new();
    for (amount, unit) in whole_units {
        if amount != 0 {
            terms.push(format!("{amount} {unit}"));
        }
    }
    if micros % MINUTE != 0 || terms.is_empty() {
        terms.push(format!("{} seconds", (micros % MINUTE) as f64 / 1e6));
    }
    terms.join(" ")
}

/// Intervals as plain 64-bit integers.
pub fn counts(intervals: &ArrayRef) -> ArrayRef {
    let intervals = intervals.as_primitive::<TimestampNanosecondType>();
    Arc::new(intervals.reinterpret_cast::<Int64Type>())
}

/// Plain 64-bit integers as intervals of the type `ty`.
pub(crate) fn of_counts(counts: &ArrayRef, ty: &DataType) -> ArrayRef {
    let counts = counts.as_primitive::<Int64Type>();
    let intervals = counts.reinterpret_cast::<TimestampNanosecondType>();
    Arc::new(intervals.with_data_type(ty.clone()))
}
