//! Reads a time by a date pattern.
//!
//! Each step takes the text that is left, and gives the rest after what it has read, or None if the
//! text does not fit.

use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate};

use super::{Element, MONTHS, Pattern, WEEKDAYS, name_for_width};
use crate::kernels::calendar::{self, Zone};
use crate::kernels::scan::split_while;

impl Pattern {
    /// The instant that the whole of `text` stands for. `zone` serves unless the text has its own.
    pub fn parse(&self, text: &str, zone: Zone) -> Option<i64> {
        let mut parsed = ParsedTime::default();
        let rest = self.read(text, &mut parsed)?;
        if !rest.is_empty() {
            return None;
        }
        parsed.zone.unwrap_or(zone).to_utc(parsed.local_time()?)
    }

    fn read<'a>(&self, mut text: &'a str, parsed: &mut ParsedTime) -> Option<&'a str> {
        for (index, element) in self.0.iter().enumerate() {
            match element {
                Element::Literal(literal) => text = strip_any_case(text, literal)?,
                Element::Field { letter, width } => {
                    let next = self.0.get(index + 1);
                    text = parsed.read_field(text, *letter, *width, next)?;
                }
                Element::Optional(section) => {
                    let mut attempt = parsed.clone();
                    if let Some(rest) = section.read(text, &mut attempt) {
                        *parsed = attempt;
                        text = rest;
                    }
                }
            }
        }
        Some(text)
    }
}

/// The fields of a time that have been read so far.
#[derive(Clone, Default)]
pub(super) struct ParsedTime {
    year: Option<i32>,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    /// The day of the week that the date must have, from 1 for Monday.
    pub weekday: Option<u32>,
    hour: u32,
    is_afternoon: bool,
    minute: u32,
    second: u32,
    micros: i64,
    pub zone: Option<Zone>,
    /// Each letter that was read, with its number. A letter that comes again must agree.
    numbers: Vec<(char, i64)>,
}

impl ParsedTime {
    /// Reads the field of a letter. `next` is the element that follows it in the pattern.
    pub(super) fn read_field<'a>(
        &mut self,
        text: &'a str,
        letter: char,
        width: usize,
        next: Option<&Element>,
    ) -> Option<&'a str> {
        match letter {
            'M' | 'L' if width >= 3 => {
                let (month, rest) = read_name(text, &MONTHS, width)?;
                self.month = Some(month);
                Some(rest)
            }
            'a' if let Some(rest) = strip_any_case(text, "AM") => {
                self.is_afternoon = false;
                Some(rest)
            }
            'a' => {
                let rest = strip_any_case(text, "PM")?;
                self.is_afternoon = true;
                Some(rest)
            }
            'E' => read_name(text, &WEEKDAYS, width).map(|(_, rest)| rest),
            'G' => strip_any_case(text, "AD"),
            'V' | 'z' | 'O' | 'X' | 'x' | 'Z' => {
                let (zone, rest) = split_while(text, |c| !matches!(c, ' ' | ']' | ')' | ','));
                self.zone = Some(Zone::parse(zone)?);
                Some(rest)
            }
            _ => {
                let (digits, rest) = split_digits(text, digit_counts(letter, width, next))?;
                self.set_number(letter, width, digits)?;
                Some(rest)
            }
        }
    }

    /// Keeps the digits of a field. None if they are out of range, or contradict earlier ones.
    pub(super) fn set_number(&mut self, letter: char, width: usize, digits: &str) -> Option<()> {
        let number: u32 = digits.parse().ok()?;
        let amount = match letter {
            'S' => calendar::parse_fraction(digits)?,
            _ => number.into(),
        };
        // Years are compared further down, where 25 and 2025 can agree.
        let disagrees = |&(earlier, value): &(char, i64)| earlier == letter && value != amount;
        if letter != 'y' && self.numbers.iter().any(disagrees) {
            return None;
        }
        self.numbers.push((letter, amount));
        match letter {
            'y' => {
                let century = if width == 2 { 2000 } else { 0 };
                let year = century + number as i32;
                if self.year.is_some_and(|earlier| earlier != year) {
                    return None;
                }
                self.year = Some(year);
            }
            'M' | 'L' => self.month = Some(number),
            'd' => self.day = Some(number),
            'D' => self.day_of_year = Some(number),
            'H' => self.hour = number,
            'k' if (1..=24).contains(&number) => self.hour = number % 24,
            'K' if number < 12 => self.hour = number,
            'h' if (1..=12).contains(&number) => self.hour = number % 12,
            'm' => self.minute = number,
            's' => self.second = number,
            'S' => self.micros = amount,
            _ => return None,
        }
        Some(())
    }

    /// The microseconds since 1970 on the local clock, if the fields make a time.
    pub(super) fn local_time(&self) -> Option<i64> {
        let mut hour = self.hour;
        if self.is_afternoon && hour < 12 {
            hour += 12;
        }
        let time = self.date()?.and_hms_opt(hour, self.minute, self.second)?;
        let agrees = self
            .weekday
            .is_none_or(|day| day == time.weekday().number_from_monday());
        agrees.then(|| calendar::micros(time) + self.micros)
    }

    fn date(&self) -> Option<NaiveDate> {
        let year = self.year.unwrap_or(1970);
        let Some(day_of_year) = self.day_of_year else {
            return NaiveDate::from_ymd_opt(year, self.month.unwrap_or(1), self.day.unwrap_or(1));
        };
        let date = NaiveDate::from_yo_opt(year, day_of_year)?;
        let agrees = self.month.is_none_or(|month| month == date.month())
            && self.day.is_none_or(|day| day == date.day());
        agrees.then_some(date)
    }
}

/// How many digits a field may have.
fn digit_counts(letter: char, width: usize, next: Option<&Element>) -> RangeInclusive<usize> {
    let touches_next_field = matches!(next, Some(Element::Field { .. }));
    match (letter, width) {
        ('S', _) => 1..=width,
        ('y', 1 | 3) if !touches_next_field => width..=6,
        ('D', _) => width..=3,
        (_, 1) => 1..=2,
        _ => width..=width,
    }
}

/// As many digits from the start of `text` as `counts` allows, and the rest.
pub(super) fn split_digits(text: &str, counts: RangeInclusive<usize>) -> Option<(&str, &str)> {
    let candidates = text.bytes().take(*counts.end());
    let count = candidates.take_while(u8::is_ascii_digit).count();
    if count < *counts.start() {
        return None;
    }
    Some(text.split_at(count))
}

/// Which of the `names` starts `text`, counted from 1, and the rest.
pub(super) fn read_name<'a>(text: &'a str, names: &[&str], width: usize) -> Option<(u32, &'a str)> {
    for (number, name) in (1..).zip(names) {
        if let Some(rest) = strip_any_case(text, name_for_width(name, width)) {
            return Some((number, rest));
        }
    }
    None
}

fn strip_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
