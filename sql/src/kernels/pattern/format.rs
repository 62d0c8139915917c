//! Writes a time by a date pattern.

use chrono::{Datelike, NaiveDateTime, Timelike};

use super::{Element, MONTHS, Pattern, WEEKDAYS, name_for_width};
use crate::kernels::calendar::{self, Zone};

const QUARTERS: [&str; 4] = ["1st", "2nd", "3rd", "4th"];

impl Pattern {
    /// An instant as a clock in `zone` shows it.
    pub fn format(&self, instant: i64, zone: Zone) -> Option<String> {
        let local = zone.to_local(instant)?;
        let time = calendar::datetime(local)?;
        // Before the year 1, a year has a sign unless the pattern has an era.
        let year = if time.year() < 1 && self.first_of("G").is_some() {
            time.year_ce().1 as i32
        } else {
            time.year()
        };
        let format_field = |letter, width| match letter {
            'y' => format_year(year, width),
            'V' => zone.to_string(),
            'z' => zone.abbreviation(instant),
            'O' | 'X' | 'x' | 'Z' => format_offset(local - instant, letter, width),
            _ => format_field(time, letter, width),
        };
        Some(self.fill_in(&format_field))
    }

    fn fill_in(&self, format_field: &dyn Fn(char, usize) -> String) -> String {
        let format_element = |element: &Element| match *element {
            Element::Literal(ref text) => text.clone(),
            Element::Optional(ref section) => section.fill_in(format_field),
            Element::Field { letter, width } => format_field(letter, width),
        };
        self.0.iter().map(format_element).collect()
    }
}

fn format_year(year: i32, width: usize) -> String {
    if width == 2 {
        return format!("{:02}", year.abs() % 100);
    }
    let digits = format!("{:0width$}", year.abs());
    if year < 0 {
        format!("-{digits}")
    } else if width >= 4 && digits.len() > width {
        format!("+{digits}")
    } else {
        digits
    }
}

pub(super) fn format_field(time: NaiveDateTime, letter: char, width: usize) -> String {
    match (letter, width) {
        ('G', 4) if time.year() > 0 => "Anno Domini".into(),
        ('G', 4) => "Before Christ".into(),
        ('G', _) if time.year() > 0 => "AD".into(),
        ('G', _) => "BC".into(),
        ('Q' | 'q', 3) => format!("Q{}", time.quarter()),
        ('Q' | 'q', 4..) => format!("{} quarter", QUARTERS[time.quarter() as usize - 1]),
        ('M' | 'L', 3..) => name_for_width(MONTHS[time.month0() as usize], width).into(),
        ('E', _) => {
            let weekday = WEEKDAYS[time.weekday().num_days_from_monday() as usize];
            name_for_width(weekday, width).into()
        }
        ('a', _) if time.hour() < 12 => "AM".into(),
        ('a', _) => "PM".into(),
        ('S', _) => {
            let nanos = format!("{:09}", time.nanosecond());
            format!("{nanos:0<width$.width$}")
        }
        _ => format!("{:0width$}", field_number(time, letter, width)),
    }
}

/// The value of a field that is written as a number.
fn field_number(time: NaiveDateTime, letter: char, width: usize) -> u32 {
    match letter {
        'y' if width == 2 => time.year().rem_euclid(100) as u32,
        'y' => time.year_ce().1,
        'Q' | 'q' => time.quarter(),
        'M' | 'L' => time.month(),
        'D' => time.ordinal(),
        'd' => time.day(),
        'F' => time.day0() % 7 + 1,
        'H' => time.hour(),
        'k' => (time.hour() + 23) % 24 + 1,
        'K' => time.hour() % 12,
        'h' => time.hour12().1,
        'm' => time.minute(),
        _ => time.second(),
    }
}

/// The microseconds that a zone is ahead of UTC, in the form that a letter and its width ask for.
pub(super) fn format_offset(ahead: i64, letter: char, width: usize) -> String {
    let mut plain = calendar::format_offset(ahead);
    // Before zones had standard times, their offsets had seconds.
    let seconds = ahead.abs() / calendar::SECOND % 60;
    if seconds > 0 && (letter == 'O' || width >= 4) {
        plain += &format!(":{seconds:02}");
    }
    match (letter, width) {
        ('X', _) | ('Z', 5) if ahead == 0 => "Z".into(),
        ('O', _) | ('Z', 4) if ahead == 0 => "GMT".into(),
        ('O', 1) => {
            let short = plain.trim_end_matches(":00");
            let unpadded = short.replacen("+0", "+", 1).replacen("-0", "-", 1);
            format!("GMT{unpadded}")
        }
        ('O', _) | ('Z', 4) => format!("GMT{plain}"),
        ('X' | 'x', 1) => plain.trim_end_matches(":00").replace(':', ""),
        ('X' | 'x', 3 | 5) | ('Z', 5) => plain,
        _ => plain.replace(':', ""),
    }
}
