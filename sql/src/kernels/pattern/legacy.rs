//! The patterns of Java's `SimpleDateFormat`, which `timeParserPolicy = LEGACY` brings back.
//!
//! A number may have any count of digits, and a text may go on after the pattern has ended.

use chrono::{Datelike, Days, NaiveDateTime, Timelike};
use itertools::Itertools;

use super::compile::read_quoted;
use super::format::{format_field, format_offset};
use super::parse::{ParsedTime, read_name, split_digits};
use super::{Element, Pattern, WEEKDAYS};
use crate::diagnostic::{Result, bail};
use crate::kernels::calendar::{self, Zone};

/// The letters that stand for a field.
const LETTERS: &str = "GyYMLwWDdFEuaHkKhmsSzZX";
/// Those that count in weeks, and are only written here.
pub(super) const OF_WEEKS: &str = "YwWFu";
const MAX_DIGITS: usize = 9;
const HOUR: i64 = 3600 * calendar::SECOND;

/// What reading a text depends on, besides its pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Legacy {
    /// The first of the hundred years that two digits can stand for.
    pub(crate) first_year: i32,
    /// Whether `S` is a fraction of a second, as in files, and not a number of milliseconds.
    pub(crate) has_fractions: bool,
}

pub(super) fn compile(text: &str) -> Result<Pattern> {
    let mut elements = Vec::new();
    let mut chars = text.chars().peekable();
    while let Some(letter) = chars.next() {
        elements.push(match letter {
            '\'' => Element::Literal(read_quoted(&mut chars)),
            _ if LETTERS.contains(letter) => {
                let width = 1 + chars.peeking_take_while(|next| *next == letter).count();
                Element::Field { letter, width }
            }
            _ if letter.is_ascii_alphabetic() => {
                bail!(Invalid, "{letter} means nothing in the date pattern '{text}'; put plain text in single quotes")
            }
            _ => Element::Literal(letter.into()),
        });
    }
    Ok(Pattern(elements))
}

impl Legacy {
    pub(super) fn format(self, pattern: &Pattern, instant: i64, zone: Zone) -> Option<String> {
        let local = zone.to_local(instant)?;
        let time = calendar::datetime(local)?;
        let format_element = |element: &Element| match *element {
            Element::Literal(ref text) => Some(text.clone()),
            Element::Optional(_) => None,
            Element::Field { letter, width } => Some(match letter {
                'z' => zone.abbreviation(instant),
                'Z' => format_offset(local - instant, letter, 1),
                'X' => format_offset(local - instant, letter, width),
                'G' => format_field(time, letter, 1),
                'S' if self.has_fractions => format_field(time, letter, width),
                'S' | 'Y' | 'w' | 'W' | 'F' | 'u' => {
                    format!("{:0width$}", own_number(time, letter, width)?)
                }
                _ => format_field(time, letter, width),
            }),
        };
        pattern.0.iter().map(format_element).collect()
    }

    pub(super) fn parse(self, pattern: &Pattern, mut text: &str, zone: Zone) -> Option<i64> {
        let mut parsed = ParsedTime::default();
        for (index, element) in pattern.0.iter().enumerate() {
            let Element::Field { letter, width } = *element else {
                if let Element::Literal(literal) = element {
                    text = text.strip_prefix(literal)?;
                }
                continue;
            };
            text = text.trim_start_matches([' ', '\t']);
            if "EaGzZX".contains(letter) || ("ML".contains(letter) && width >= 3) {
                text = parsed.read_legacy_word(text, letter)?;
                continue;
            }
            let touches_next = matches!(pattern.0.get(index + 1), Some(Element::Field { .. }));
            let most_digits = if touches_next { width } else { MAX_DIGITS };
            let (digits, rest) = split_digits(text, 1..=most_digits)?;
            parsed.set_legacy_number(digits, letter, width, self)?;
            text = rest;
        }
        // A time that the clocks skip has no instant, and one that they show twice has the later.
        let local = parsed.local_time()?;
        let zone = parsed.zone.unwrap_or(zone);
        let earlier = zone.to_utc(local)?;
        [earlier + HOUR, earlier]
            .into_iter()
            .find(|instant| zone.to_local(*instant) == Some(local))
    }
}

/// A number that newer patterns lack or count otherwise. A week starts on Sunday, and the first of
/// a year is the one with 1 January.
fn own_number(time: NaiveDateTime, letter: char, width: usize) -> Option<u32> {
    let days_left = 6 - time.weekday().num_days_from_sunday();
    let saturday = time.date().checked_add_days(Days::new(days_left.into()))?;
    Some(match letter {
        'S' => time.nanosecond() / 1_000_000,
        'Y' if width == 2 => saturday.year().rem_euclid(100) as u32,
        'Y' => saturday.year_ce().1,
        'w' => saturday.ordinal0() / 7 + 1,
        'W' => (time.day0() + days_left) / 7 + 1,
        'F' => time.day0() / 7 + 1,
        _ => time.weekday().number_from_monday(),
    })
}

impl ParsedTime {
    /// Reads a field that is no number. A name may be whole or short.
    fn read_legacy_word<'t>(&mut self, text: &'t str, letter: char) -> Option<&'t str> {
        if letter != 'E' {
            return self
                .read_field(text, letter, 4, None)
                .or_else(|| self.read_field(text, letter, 3, None));
        }
        let (weekday, rest) = read_name(text, &WEEKDAYS, 4).or(read_name(text, &WEEKDAYS, 3))?;
        self.weekday = Some(weekday);
        Some(rest)
    }

    fn set_legacy_number(
        &mut self,
        digits: &str,
        letter: char,
        width: usize,
        rules: Legacy,
    ) -> Option<()> {
        match letter {
            'y' if width <= 2 && digits.len() == 2 => {
                let years_on = (digits.parse::<i32>().ok()? - rules.first_year).rem_euclid(100);
                self.set_number(letter, 4, &(rules.first_year + years_on).to_string())
            }
            'S' if !rules.has_fractions => {
                let millis = digits.parse().ok().filter(|millis: &u32| *millis < 1000)?;
                self.set_number(letter, 3, &format!("{millis:03}"))
            }
            _ => self.set_number(letter, 4, digits),
        }
    }
}
