//! Numbers in patterns.
//!
//! [`java_format`] takes Java's patterns, as in `#,##0.00`. A [`Template`] is a pattern of
//! `to_char` and `to_number`, as in `9,999.99MI`. A number comes to both as its cast to text.

mod template;

use itertools::Itertools;
pub(crate) use template::Template;

use super::decimal::{Rounding, round};
use super::number::{exact_decimal, format_decimal};
use super::scan::{split_at_point, split_while};
use crate::diagnostic::{Result, bail};

/// The digits before and after the point of a rounded number, without a sign. None if the number is
/// not finite.
pub(crate) fn rounded(number: &str, places: u8, rounding: Rounding) -> Option<(String, String)> {
    let fixed = match round_as_decimal(number, places, rounding) {
        Some(value) => format_decimal(value, places as i8),
        None => {
            let double = number
                .parse::<f64>()
                .ok()
                .filter(|double| double.is_finite())?;
            format!("{double:.*}", places.into())
        }
    };
    let (whole, fraction) = split_at_point(fixed.trim_start_matches('-'));
    Some((whole.to_owned(), fraction.to_owned()))
}

/// The unscaled value of a number that is rounded to `places`, if a decimal can hold it.
fn round_as_decimal(number: &str, places: u8, rounding: Rounding) -> Option<i128> {
    if places > 38 {
        return None;
    }
    let (value, _, scale) = exact_decimal(number)?;
    round(value, scale.into(), places.into(), places.into(), rounding)
}

/// The digits with a comma between groups of `size`, counted from the right.
pub(crate) fn grouped(digits: &str, size: usize) -> String {
    let groups = digits.as_bytes().rchunks(size.max(1)).rev();
    groups.map(String::from_utf8_lossy).join(",")
}

/// Formats as Java's `DecimalFormat` does, but without exponents and without a pattern of its own
/// for negative numbers.
pub(crate) fn java_format(number: &str, pattern: &str) -> Result<Option<String>> {
    let is_place = |c: char| "#0,.".contains(c);
    let (prefix, rest) = split_while(pattern, |c| !is_place(c));
    let (places, suffix) = split_while(rest, is_place);
    if suffix.contains(|c| is_place(c) || c == ';') {
        bail!(
            Unsupported,
            "the number pattern '{pattern}' is not supported: \
             it takes digits, with text before and after"
        );
    }
    let digits = if pattern.contains('%')
        && let Ok(share) = number.parse::<f64>()
    {
        fill_places(&(share * 100.0).to_string(), places)
    } else {
        fill_places(number, places)
    };
    let Some(digits) = digits else {
        return Ok(Some(number.to_owned()));
    };
    let sign = if number.starts_with('-') { "-" } else { "" };
    let text = format!("{sign}{prefix}{digits}{suffix}");
    Ok(Some(text.replace('\'', "")))
}

/// A number without its sign, in `places` such as `#,##0.0#`, where a `0` must show a digit.
fn fill_places(number: &str, places: &str) -> Option<String> {
    let (whole_places, fraction_places) = split_at_point(places);
    let scale = fraction_places.len().min(38) as u8;
    let (whole, fraction) = rounded(number, scale, Rounding::HalfEven)?;

    let fraction_width = fraction_places.matches('0').count();
    let fraction = format!("{:0<fraction_width$}", fraction.trim_end_matches('0'));
    let mut whole_width = whole_places.matches('0').count();
    if fraction_width == 0 {
        whole_width = whole_width.max(1);
    }
    let mut digits = format!("{:0>whole_width$}", whole.trim_start_matches('0'));
    if let Some((_, last_group)) = whole_places.rsplit_once(',') {
        digits = grouped(&digits, last_group.len());
    }
    if !fraction.is_empty() {
        digits.push('.');
        digits += &fraction;
    }
    Some(digits)
}
