//! Java's date patterns, such as `dd/MM/yyyy HH:mm`.

use std::rc::Rc;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use itertools::Itertools;

use super::Latest;
use super::calendar::{self, Zone};
use crate::diagnostic::{Kind, Result, bail, count};

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(crate) const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

pub struct Pattern(Vec<Part>);

enum Part {
    Literal(String),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    Optional(Pattern),
}

#[derive(Clone, Default)]
struct Fields {
    year: Option<i32>,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    hour: u32,
    afternoon: bool,
    minute: u32,
    second: u32,
    micros: i64,
    zone: Option<Zone>,
    /// Each letter that was read, with its number. A letter that comes again must agree.
    numbers: Vec<(char, i64)>,
}

impl Pattern {
    pub fn get(text: &str) -> Result<Rc<Self>> {
        thread_local!(static LATEST: Latest<Pattern> = const { Latest::new() });
        LATEST.with(|latest| latest.get(text, Self::compile))
    }

    fn compile(text: &str) -> Result<Self> {
        let (mut parts, mut outer) = (Vec::new(), Vec::new());
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\'' => {
                    let quoted: String = chars.by_ref().take_while(|c| *c != '\'').collect();
                    let doubled = quoted.is_empty() || chars.peek() == Some(&'\'');
                    parts.push(Part::Literal(quoted + if doubled { "'" } else { "" }));
                }
                '[' if outer.len() < 16 => outer.push(std::mem::take(&mut parts)),
                ']' if let Some(before) = outer.pop() => {
                    let optional = std::mem::replace(&mut parts, before);
                    parts.push(Part::Optional(Self(optional)));
                }
                'Y' | 'w' | 'W' | 'u' | 'e' | 'c' => {
                    let error = Kind::Invalid.error(format!(
                        "Spark refuses the week-based letter {c} in the pattern '{text}'"
                    ));
                    return Err(error
                        .help("a year is `yyyy`, and `weekofyear` and `dayofweek` give the rest"));
                }
                _ if "GyDMLdQqEFaHkKhmsSVzOXxZ".contains(c) => {
                    let width = 1 + chars.peeking_take_while(|next| *next == c).count();
                    let most = match c {
                        'a' | 'F' => 1,
                        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' | 'V' => 2,
                        'D' => 3,
                        'X' | 'x' | 'Z' => 5,
                        'y' => 6,
                        'S' => 9,
                        _ => 4,
                    };
                    if width > most {
                        bail!(
                            Invalid,
                            "{c} stands at most {} in a row in the date pattern '{text}'",
                            count(most as u64, "time")
                        );
                    }
                    if (c, width) == ('z', 4) {
                        let error = Kind::Unsupported
                            .error("the long name of a time zone, zzzz, is not supported");
                        return Err(error.help("z gives its short name, and VV its id"));
                    }
                    if matches!((c, width), ('V', 1) | ('O', 2 | 3)) {
                        let widths = if c == 'V' {
                            "twice"
                        } else {
                            "once or four times"
                        };
                        bail!(
                            Invalid,
                            "{c} stands {widths} in a row in a date pattern, unlike in '{text}'"
                        );
                    }
                    parts.push(Part::Field(c, width));
                }
                _ if c.is_ascii_alphabetic() || c == '[' || c == ']' => {
                    bail!(
                        Invalid,
                        "{c} means nothing in the date pattern '{text}'; put plain text in single quotes"
                    )
                }
                _ => parts.push(Part::Literal(c.into())),
            }
        }
        if !outer.is_empty() {
            bail!(
                Invalid,
                "a `[` is never closed in the date pattern '{text}'"
            );
        }
        Ok(Self(parts))
    }

    /// An instant as a clock in `zone` shows it.
    pub fn format(&self, instant: i64, zone: Zone) -> Option<String> {
        let local = zone.to_local(instant)?;
        let time = calendar::datetime(local)?;
        let part = |part: &Part| match part {
            Part::Literal(text) => Some(text.clone()),
            Part::Field('V', _) => Some(zone.to_string()),
            Part::Field('z', _) => Some(zone.abbreviation(instant)),
            Part::Field(letter @ ('O' | 'X' | 'x' | 'Z'), width) => {
                Some(format_offset(local - instant, *letter, *width))
            }
            Part::Field(letter, width) => Some(format_field(time, *letter, *width)),
            Part::Optional(inner) => inner.format(instant, zone),
        };
        self.0.iter().map(part).collect()
    }

    /// A pattern that only formats cannot be used to parse.
    pub(crate) fn for_parsing(text: &str) -> Result<Rc<Self>> {
        let pattern = Self::get(text)?;
        match pattern
            .0
            .iter()
            .find(|part| matches!(part, Part::Field('E' | 'F' | 'q' | 'Q', _)))
        {
            Some(Part::Field(letter, _)) => {
                bail!(
                    Invalid,
                    "Spark only writes {letter}, and cannot read it in the pattern '{text}'"
                )
            }
            _ => Ok(pattern),
        }
    }

    /// An instant, or None if the whole text does not fit. `zone` serves unless the text has its own.
    pub fn parse(&self, text: &str, zone: Zone) -> Option<i64> {
        let mut found = Fields::default();
        self.read(text, &mut found).filter(|rest| rest.is_empty())?;
        let year = found.year.unwrap_or(1970);
        let date = match found.day_of_year {
            Some(day) => {
                let date = NaiveDate::from_yo_opt(year, day)?;
                let agrees = |given: Option<u32>, own: u32| given.is_none_or(|given| given == own);
                (agrees(found.month, date.month()) && agrees(found.day, date.day()))
                    .then_some(date)?
            }
            None => {
                NaiveDate::from_ymd_opt(year, found.month.unwrap_or(1), found.day.unwrap_or(1))?
            }
        };
        let hour = if found.afternoon && found.hour < 12 {
            found.hour + 12
        } else {
            found.hour
        };
        let local =
            calendar::micros(date.and_hms_opt(hour, found.minute, found.second)?) + found.micros;
        found.zone.unwrap_or(zone).to_utc(local)
    }

    fn read<'a>(&self, mut text: &'a str, found: &mut Fields) -> Option<&'a str> {
        for (index, part) in self.0.iter().enumerate() {
            text = match part {
                Part::Literal(literal) => strip_any_case(text, literal)?,
                Part::Optional(inner) => {
                    let mut more = found.clone();
                    inner
                        .read(text, &mut more)
                        .inspect(|_| *found = more)
                        .unwrap_or(text)
                }
                Part::Field(letter, width) => {
                    let touches_next = matches!(self.0.get(index + 1), Some(Part::Field(..)));
                    read_field(text, *letter, *width, touches_next, found)?
                }
            };
        }
        Some(text)
    }
}

fn name_of(name: &str, width: usize) -> &str {
    if width < 4 { &name[..3] } else { name }
}

fn format_field(time: NaiveDateTime, letter: char, width: usize) -> String {
    let quarter = time.quarter();
    let number = match (letter, width) {
        ('M' | 'L', 3..) => return name_of(MONTHS[time.month0() as usize], width).into(),
        ('E', _) => {
            return name_of(
                WEEKDAYS[time.weekday().num_days_from_monday() as usize],
                width,
            )
            .into();
        }
        ('Q' | 'q', 3) => return format!("Q{quarter}"),
        ('Q' | 'q', 4..) => {
            return format!(
                "{} quarter",
                ["1st", "2nd", "3rd", "4th"][quarter as usize - 1]
            );
        }
        ('S', _) => return format!("{:0<width$.width$}", format!("{:09}", time.nanosecond())),
        ('a', _) => return if time.hour() < 12 { "AM" } else { "PM" }.into(),
        ('G', 4) => {
            return if time.year() > 0 {
                "Anno Domini"
            } else {
                "Before Christ"
            }
            .into();
        }
        ('G', _) => return if time.year() > 0 { "AD" } else { "BC" }.into(),
        ('y', 2) => time.year().rem_euclid(100) as u32,
        ('y', 4) if time.year() > 9999 => return format!("+{}", time.year()),
        ('y', _) => time.year_ce().1,
        ('M' | 'L', _) => time.month(),
        ('Q' | 'q', _) => quarter,
        ('D', _) => time.ordinal(),
        ('d', _) => time.day(),
        ('F', _) => time.day0() % 7 + 1,
        ('H', _) => time.hour(),
        ('k', _) => (time.hour() + 23) % 24 + 1,
        ('K', _) => time.hour() % 12,
        ('h', _) => time.hour12().1,
        ('m', _) => time.minute(),
        _ => time.second(),
    };
    format!("{number:0width$}")
}

fn format_offset(ahead: i64, letter: char, width: usize) -> String {
    let mut plain = calendar::format_offset(ahead, ":");
    // Before zones had standard times, their offsets had seconds.
    let seconds = ahead.abs() / calendar::SECOND % 60;
    if seconds > 0 && (letter == 'O' || width >= 4) {
        plain += &format!(":{seconds:02}");
    }
    match (letter, width) {
        ('X', _) | ('Z', 5) if ahead == 0 => "Z".into(),
        ('O', _) | ('Z', 4) if ahead == 0 => "GMT".into(),
        ('O', 1) => format!(
            "GMT{}",
            plain
                .trim_end_matches(":00")
                .replacen("+0", "+", 1)
                .replacen("-0", "-", 1)
        ),
        ('O', _) | ('Z', 4) => format!("GMT{plain}"),
        ('X' | 'x', 1) => plain.trim_end_matches(":00").replace(':', ""),
        ('X' | 'x', 3 | 5) | ('Z', 5) => plain,
        _ => plain.replace(':', ""),
    }
}

fn strip_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}

fn read_field<'a>(
    text: &'a str,
    letter: char,
    width: usize,
    touches_next: bool,
    found: &mut Fields,
) -> Option<&'a str> {
    let one_of = |names: &[&str]| {
        let shortened = names.iter().map(|name| {
            if name.len() > 2 {
                name_of(name, width)
            } else {
                name
            }
        });
        (1..)
            .zip(shortened)
            .find_map(|(number, name)| Some((number, strip_any_case(text, name)?)))
    };
    match (letter, width) {
        ('M' | 'L', 3..) => {
            return one_of(&MONTHS)
                .inspect(|(month, _)| found.month = Some(*month))
                .map(|it| it.1);
        }
        ('a', _) => {
            return one_of(&["AM", "PM"])
                .inspect(|(half, _)| found.afternoon = *half == 2)
                .map(|it| it.1);
        }
        ('E', _) => return one_of(&WEEKDAYS).map(|it| it.1),
        ('G', _) => return strip_any_case(text, "AD"),
        ('V' | 'z' | 'O' | 'X' | 'x' | 'Z', _) => {
            let (zone, rest) = text.split_at(text.find([' ', ']', ')', ',']).unwrap_or(text.len()));
            found.zone = Some(Zone::parse(zone)?);
            return Some(rest);
        }
        _ => {}
    }
    let (least, most) = match (letter, width) {
        ('S', _) => (1, width),
        ('y', 1 | 3) if !touches_next => (width, 6),
        ('D', _) => (width, 3),
        (_, 1) => (1, 2),
        _ => (width, width),
    };
    let (digits, rest) = text.split_at(
        text.bytes()
            .take(most)
            .take_while(u8::is_ascii_digit)
            .count(),
    );
    let number: u32 = digits.parse().ok().filter(|_| digits.len() >= least)?;
    let amount = if letter == 'S' {
        calendar::fraction(digits)?
    } else {
        number.into()
    };
    if found
        .numbers
        .iter()
        .any(|earlier| earlier.0 == letter && earlier.1 != amount && letter != 'y')
    {
        return None;
    }
    found.numbers.push((letter, amount));
    match letter {
        'y' => {
            let year = number as i32 + if width == 2 { 2000 } else { 0 };
            if found
                .year
                .replace(year)
                .is_some_and(|earlier| earlier != year)
            {
                return None;
            }
        }
        'M' | 'L' => found.month = Some(number),
        'd' => found.day = Some(number),
        'D' => found.day_of_year = Some(number),
        'H' => found.hour = number,
        'k' if (1..=24).contains(&number) => found.hour = number % 24,
        'K' if number < 12 => found.hour = number,
        'h' if (1..=12).contains(&number) => found.hour = number % 12,
        'm' => found.minute = number,
        's' => found.second = number,
        'S' => found.micros = amount,
        _ => return None,
    }
    Some(rest)
}
