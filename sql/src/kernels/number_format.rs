//! Numbers in patterns: Java's, as in `#,##0.00`, and those of `to_char` and `to_number`, as in `9,999.99MI`.

use itertools::Itertools;

use super::decimal::{Rounding, round};
use super::number::{exact_decimal, format_decimal, parse_decimal};
use crate::diagnostic::{Result, bail};

/// The digits before and after the point, without a sign. `number` is a number cast to text.
pub(crate) fn rounded(number: &str, places: u8, rounding: Rounding) -> Option<(String, String)> {
    let exact = exact_decimal(number).filter(|_| places <= 38);
    let fixed = match exact.and_then(|(value, _, scale)| {
        round(value, scale.into(), places.into(), places.into(), rounding)
    }) {
        Some(value) => format_decimal(value, places as i8),
        None => format!(
            "{:.*}",
            places.into(),
            number.parse::<f64>().ok().filter(|it| it.is_finite())?
        ),
    };
    let unsigned = fixed.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    Some((whole.to_owned(), fraction.to_owned()))
}

pub(crate) fn grouped(digits: &str, size: usize) -> String {
    digits
        .as_bytes()
        .rchunks(size.max(1))
        .rev()
        .map(String::from_utf8_lossy)
        .join(",")
}

/// Java's `DecimalFormat`, without exponents and without a pattern of its own for negative numbers.
pub(crate) fn java_format(number: &str, pattern: &str) -> Result<Option<String>> {
    let is_digits = |c: char| "#0,.".contains(c);
    let (prefix, rest) = pattern.split_at(pattern.find(is_digits).unwrap_or(pattern.len()));
    let (digits, suffix) = rest.split_at(rest.find(|c| !is_digits(c)).unwrap_or(rest.len()));
    if suffix.contains(|c| is_digits(c) || c == ';') {
        bail!(
            Unsupported,
            "the number pattern '{pattern}' is not supported: it takes digits, with text before and after"
        );
    }
    let (before, after) = digits.split_once('.').unwrap_or((digits, ""));
    let scaled = number
        .parse::<f64>()
        .ok()
        .filter(|_| pattern.contains('%'))
        .map(|it| (it * 100.0).to_string());
    let Some((whole, fraction)) = rounded(
        scaled.as_deref().unwrap_or(number),
        after.len().min(38) as u8,
        Rounding::HalfEven,
    ) else {
        return Ok(Some(number.to_owned()));
    };
    let zeros = |part: &str| part.matches('0').count();
    let fraction = format!("{:0<1$}", fraction.trim_end_matches('0'), zeros(after));
    let least = if fraction.is_empty() || zeros(after) == 0 {
        zeros(before).max(1)
    } else {
        zeros(before)
    };
    let whole = format!("{:0>least$}", whole.trim_start_matches('0'));
    let whole = before.rfind(',').map_or(whole.clone(), |comma| {
        grouped(&whole, before.len() - comma - 1)
    });
    let (sign, point) = (
        if number.starts_with('-') { "-" } else { "" },
        if fraction.is_empty() { "" } else { "." },
    );
    Ok(Some(
        format!("{sign}{prefix}{whole}{point}{fraction}{suffix}").replace('\'', ""),
    ))
}

#[derive(Clone, Copy, PartialEq, Hash)]
enum Sign {
    /// `S`
    Always,
    /// `MI`
    Minus,
    /// `PR`
    Brackets,
}

#[derive(PartialEq, Hash)]
pub(crate) struct Template {
    has_dollar: bool,
    /// With whether it comes after the digits.
    sign: Option<(Sign, bool)>,
    /// Made of `0`, `9` and commas.
    whole: String,
    /// None without a point.
    scale: Option<usize>,
}

impl Template {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let format = text.to_uppercase().replace('G', ",").replace('D', ".");
        let signs = [
            ("S", Sign::Always),
            ("MI", Sign::Minus),
            ("PR", Sign::Brackets),
        ];
        let (sign, rest) = signs
            .iter()
            .find_map(|(word, sign)| {
                let after = format
                    .strip_suffix(word)
                    .map(|rest| (Some((*sign, true)), rest));
                after.or_else(|| {
                    format
                        .strip_prefix(word)
                        .map(|rest| (Some((*sign, false)), rest))
                })
            })
            .unwrap_or((None, &format));
        let digits = rest.strip_prefix('$').unwrap_or(rest);
        let (whole, fraction) = digits
            .split_once('.')
            .map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
        let template = Self {
            has_dollar: rest.starts_with('$'),
            sign,
            whole: whole.to_owned(),
            scale: fraction.map(str::len),
        };
        let is_made_of = |text: &str, allowed: &str| text.chars().all(|c| allowed.contains(c));
        if !is_made_of(whole, "09,")
            || !is_made_of(fraction.unwrap_or_default(), "09")
            || !(1..=38).contains(&template.precision())
        {
            bail!(
                Invalid,
                "'{text}' is not a number format, such as '$9,999.99' or 'S000'"
            );
        }
        Ok(template)
    }

    pub(crate) fn precision(&self) -> usize {
        self.whole.replace(',', "").len() + self.scale()
    }

    pub(crate) fn scale(&self) -> usize {
        self.scale.unwrap_or(0)
    }

    /// How many digits must be there: all from the first `0` on.
    fn least_digits(&self) -> usize {
        self.whole
            .trim_start_matches(['9', ','])
            .replace(',', "")
            .len()
    }

    /// A number that does not fit is written as `#` signs.
    pub(crate) fn format(&self, number: &str) -> Option<String> {
        let (value, _, scale) = exact_decimal(number)?;
        let text = format_decimal(value.abs(), scale);
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let (whole, fraction) = (
            whole.trim_start_matches('0'),
            fraction.trim_end_matches('0'),
        );
        let fits = whole.len() <= self.precision() - self.scale() && fraction.len() <= self.scale();
        let whole = format!(
            "{whole:0>0$}",
            self.least_digits().max(usize::from(self.scale.is_some()))
        );
        let mut digits = whole.chars().rev().peekable();
        let places = self.whole.chars().rev().map(|place| match place {
            _ if !fits => {
                if place == ',' {
                    ' '
                } else {
                    '#'
                }
            }
            ',' => {
                if digits.peek().is_some() {
                    ','
                } else {
                    ' '
                }
            }
            _ => digits.next().unwrap_or(' '),
        });
        let whole: String = places.collect_vec().into_iter().rev().collect();
        let fraction = self.scale.map(|scale| {
            if fits {
                format!(".{fraction:0<scale$}")
            } else {
                format!(".{}", "#".repeat(scale))
            }
        });
        let (padding, whole) = whole.split_at(whole.len() - whole.trim_start().len());
        let (open, close) = match (self.sign, value < 0) {
            (None, _) => ("", ""),
            (Some((Sign::Brackets, _)), negative) => {
                if negative {
                    ("<", ">")
                } else {
                    ("", "  ")
                }
            }
            (Some((sign, is_after)), negative) => {
                let mark = if negative {
                    "-"
                } else if sign == Sign::Always {
                    "+"
                } else {
                    " "
                };
                if is_after { ("", mark) } else { (mark, "") }
            }
        };
        let digits = format!("{whole}{}{close}", fraction.unwrap_or_default());
        Some(if self.has_dollar {
            format!("{open}${padding}{digits}")
        } else {
            format!("{padding}{open}{digits}")
        })
    }

    /// The unscaled value.
    pub(crate) fn read(&self, text: &str) -> Option<i128> {
        let text = text.trim();
        let without = |mark: char, is_after: bool| {
            if is_after {
                text.strip_suffix(mark)
            } else {
                text.strip_prefix(mark)
            }
        };
        let (negative, unsigned) = match self.sign {
            None => (None, None),
            Some((Sign::Brackets, _)) => (
                text.strip_prefix('<')
                    .and_then(|rest| rest.strip_suffix('>')),
                None,
            ),
            Some((sign, is_after)) => (
                without('-', is_after),
                without('+', is_after).filter(|_| sign == Sign::Always),
            ),
        };
        let rest = negative.or(unsigned).unwrap_or(text);
        let digits = if self.has_dollar {
            rest.strip_prefix('$')?
        } else {
            rest
        };
        let (whole, fraction) = digits
            .split_once('.')
            .filter(|_| self.scale.is_some())
            .unwrap_or((digits, ""));
        let fits_place = |(c, place): (char, char)| {
            if place == ',' {
                c == ','
            } else {
                c.is_ascii_digit()
            }
        };
        let plain = whole.replace(',', "");
        let fits = (whole.len() <= self.whole.len()
            && whole
                .chars()
                .rev()
                .zip(self.whole.chars().rev())
                .all(fits_place))
            && (plain.len() >= self.least_digits() && fraction.len() <= self.scale())
            && fraction.bytes().all(|digit| digit.is_ascii_digit());
        let value = parse_decimal(
            &format!("{plain}.{fraction}"),
            self.precision() as u8,
            self.scale() as i8,
        )
        .filter(|_| fits)?;
        Some(if negative.is_some() { -value } else { value })
    }
}
