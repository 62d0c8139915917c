//! How to read dates and numbers that are spelled as in some country. Each way is first tried on the values themselves.

use itertools::{Itertools, iproduct};

use crate::error::Error;
use crate::name::quote;
use crate::remedy::Fix;
use crate::sql::kernels::calendar::{self, Zone};
use crate::sql::kernels::pattern::Pattern;
use crate::sql::lexer::escape;

const SPELLED_DATES: [&str; 6] = ["d MMM yyyy", "d MMMM yyyy", "d-MMM-yyyy", "d-MMM-yy", "MMM d, yyyy", "MMMM d, yyyy"];
const ORDERS: [[&str; 3]; 5] =
    [["d", "M", "yyyy"], ["M", "d", "yyyy"], ["yyyy", "M", "d"], ["d", "M", "yy"], ["M", "d", "yy"]];
const CLOCKS: [&str; 5] = ["", " H:mm", " H:mm:ss", " h:mm a", " h:mm:ss a"];

/// The mark between thousands, and the one before the fraction.
const NUMBER_MARKS: [(char, char); 6] =
    [(',', '.'), ('.', ','), (' ', ','), ('\u{a0}', ','), ('\u{202f}', ','), ('\'', '.')];

/// A pattern that reads all of some values.
pub struct DateReading {
    pub pattern: String,
    pub has_clock: bool,
    /// What it makes of the first value.
    pub result: String,
}

impl DateReading {
    /// Readings that agree on all values count as one.
    pub fn all(values: &[&str]) -> Vec<Self> {
        let numeric = iproduct!(ORDERS, ["/", ".", "-"]).map(|(order, separator)| order.join(separator));
        let dates = numeric.chain(SPELLED_DATES.map(String::from));
        let read = |(date, clock): (String, &str)| {
            let text = date + clock;
            let pattern = Pattern::get(&text).ok()?;
            let times: Vec<_> =
                values.iter().map(|value| pattern.parse(value, Zone::default())).collect::<Option<_>>()?;
            let shown = Pattern::get(if clock.is_empty() { "d MMMM yyyy" } else { "d MMMM yyyy, HH:mm" }).ok()?;
            let result = shown.format(*times.first()?, Zone::default())?;
            Some((Self { pattern: text, has_clock: !clock.is_empty(), result }, times))
        };
        let is_iso = values.iter().all(|value| calendar::parse_local_timestamp(value).is_some());
        let readings = iproduct!(dates, CLOCKS).filter(|_| !is_iso).filter_map(read);
        readings.unique_by(|(_, times)| times.clone()).map(|(reading, _)| reading).collect()
    }

    pub fn offer(&self, problem: Error, option: &str) -> Error {
        let fix = Fix::ReadOption { option: format!("{option} => {}", escape(&self.pattern)) };
        problem.remedy(format!("read it as {}", self.result), fix)
    }
}

/// SQL that turns all of some values into numbers.
pub struct NumberReading {
    sql: String,
    /// What it makes of the first value.
    result: String,
}

impl NumberReading {
    /// Readings that agree on all values count as one.
    pub fn all(column: &str, values: &[&str]) -> Vec<Self> {
        let read = |(thousands, point): (char, char)| {
            let numbers: Vec<_> = values.iter().map(|value| plain(value, thousands, point)).collect::<Option<_>>()?;
            let scale = numbers.iter().filter_map(|number| Some(number.split_once('.')?.1.len())).max().unwrap_or(0);
            let precision = (numbers.iter().map(String::len).max()? + scale).max(18);
            let mut sql = quote(column);
            if values.iter().any(|value| value.contains(thousands)) {
                sql = format!("replace({sql}, {}, '')", escape(&thousands.to_string()));
            }
            if point != '.' {
                sql = format!("replace({sql}, '{point}', '.')");
            }
            let sql = format!("CAST({sql} AS DECIMAL({precision}, {scale}))");
            (precision <= 38).then(|| (Self { sql, result: numbers[0].clone() }, numbers))
        };
        let readings = NUMBER_MARKS.into_iter().filter_map(read);
        readings.unique_by(|(_, numbers)| numbers.clone()).map(|(reading, _)| reading).collect()
    }

    pub fn offer(&self, problem: Error) -> Error {
        problem.help(format!("to read it as {}, convert it in the query: {}", self.result, self.sql))
    }
}

/// The number as SQL spells it, if its marks stand where such marks can.
fn plain(text: &str, thousands: char, point: char) -> Option<String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = text.split_once(point).unwrap_or((text, "0"));
    let groups = whole.strip_prefix(['-', '+']).unwrap_or(whole).split(thousands).collect_vec();
    let is_grouped = match &groups[..] {
        [first, rest @ ..] if !rest.is_empty() => {
            first.len() <= 3 && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    let is_number = is_grouped && is_digits(fraction) && groups.into_iter().all(is_digits);
    is_number.then(|| text.replace(thousands, "").replace(point, "."))
}
