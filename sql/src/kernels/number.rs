//! Numbers to and from text, as Spark and Java have them.
//!
//! A decimal is its unscaled value beside its scale: 1.50 is 150 at the scale 2.

use std::fmt::{Display, LowerExp};
use std::str::FromStr;

use super::scan::{is_all_digits, split_at_point, without_sign};

/// So many digits always fit 64 bits.
const SHORT_DIGITS: usize = 18;
const POWERS_OF_TEN: [i64; SHORT_DIGITS + 1] = {
    let mut powers = [1; SHORT_DIGITS + 1];
    let mut exponent = 1;
    while exponent <= SHORT_DIGITS {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Trims as Spark does before it parses: control characters as well as spaces.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c <= ' ' || c == '\x7f')
}

/// Reads an integer. With `drops_fraction`, digits after a point are allowed and dropped.
#[inline]
pub(super) fn parse_integer(text: &str, drops_fraction: bool) -> Option<i64> {
    parse_short_digits(text.as_bytes()).or_else(|| parse_integer_of_any_form(text, drops_fraction))
}

/// The usual case: nothing but digits, and too few of them to overflow.
#[inline]
fn parse_short_digits(digits: &[u8]) -> Option<i64> {
    if digits.is_empty() || digits.len() > SHORT_DIGITS {
        return None;
    }
    let mut value = 0;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        value = value * 10 + i64::from(digit - b'0');
    }
    Some(value)
}

fn parse_integer_of_any_form(text: &str, drops_fraction: bool) -> Option<i64> {
    let text = trim(text);
    if let Ok(value) = text.parse() {
        return Some(value);
    }
    let (whole, fraction) = text.split_once('.')?;
    if !drops_fraction || !is_all_digits(fraction) {
        return None;
    }
    match whole {
        "" | "+" | "-" => Some(0),
        _ => whole.parse().ok(),
    }
}

/// Reads a float or a double, also in Java's forms `1.5d` and `0x1.8p3`.
pub fn parse_float<T: FromStr>(text: &str) -> Option<T> {
    let mut text = trim(text);
    if let Ok(value) = text.parse() {
        return Some(value);
    }
    if let Some(unsuffixed) = text.strip_suffix(['d', 'D', 'f', 'F'])
        && unsuffixed.ends_with(|c: char| c.is_ascii_digit() || c == '.')
    {
        if let Ok(value) = unsuffixed.parse() {
            return Some(value);
        }
        text = unsuffixed;
    }
    parse_hexadecimal(text)?.to_string().parse().ok()
}

/// Reads Java's `0x1.8p3`, which is 1.5 times 2 to the power of 3.
fn parse_hexadecimal(text: &str) -> Option<f64> {
    let unprefixed = without_sign(text)
        .strip_prefix('0')?
        .strip_prefix(['x', 'X'])?;
    let (mantissa, exponent) = unprefixed.split_once(['p', 'P'])?;
    let (whole, fraction) = split_at_point(mantissa);
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent: i32 = exponent.parse().ok()?;
    let fraction_bits = 4 * fraction.len() as i32;
    let value = libm::ldexp(digits as f64, exponent.checked_sub(fraction_bits)?);
    Some(if text.starts_with('-') { -value } else { value })
}

pub(super) fn parse_boolean(text: &str) -> Option<bool> {
    let text = trim(text);
    let is_one_of = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_one_of(["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else if is_one_of(["false", "f", "no", "n", "0"]) {
        Some(false)
    } else {
        None
    }
}

/// The parts of a number as it is written, such as `-12.5e3`.
struct Numeral<'a> {
    is_negative: bool,
    /// The digits before the point.
    whole: &'a str,
    /// The digits after the point.
    fraction: &'a str,
    exponent: i64,
}

impl<'a> Numeral<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let unsigned = without_sign(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = split_at_point(mantissa);
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        if !has_digits || !is_all_digits(whole) || !is_all_digits(fraction) {
            return None;
        }
        Some(Self {
            is_negative: text.starts_with('-'),
            whole,
            fraction,
            exponent: exponent.into(),
        })
    }

    /// The unscaled value at `scale`, without its sign and rounded half up.
    fn magnitude(&self, scale: i8) -> Option<i128> {
        let wanted = self.whole.len() as i64 + self.exponent + i64::from(scale);
        // A value that is still zero 40 places past its last digit stays zero.
        let worthwhile = (self.whole.len() + self.fraction.len() + 40) as i64;
        let bytes = self.whole.bytes().chain(self.fraction.bytes());
        let mut digits = bytes.map(|byte| i128::from(byte - b'0'));
        let mut value = 0i128;
        for _ in 0..wanted.min(worthwhile) {
            let digit = digits.next().unwrap_or(0);
            value = value.checked_mul(10)?.checked_add(digit)?;
        }
        if wanted >= 0 && digits.next().is_some_and(|digit| digit >= 5) {
            value = value.checked_add(1)?;
        }
        Some(value)
    }
}

/// Reads a decimal's unscaled value, rounded half up. None if it needs over `precision` digits.
#[inline]
pub(super) fn parse_decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    if let Some(value) = parse_short_decimal(text, scale) {
        let limit = POWERS_OF_TEN.get(usize::from(precision));
        return limit
            .is_none_or(|limit| value < *limit)
            .then_some(value.into());
    }
    parse_decimal_of_any_form(text, precision, scale)
}

#[inline(never)]
fn parse_decimal_of_any_form(text: &str, precision: u8, scale: i8) -> Option<i128> {
    let numeral = Numeral::parse(trim(text))?;
    let value = numeral.magnitude(scale)?;
    if value >= 10i128.pow(precision.into()) {
        return None;
    }
    Some(if numeral.is_negative { -value } else { value })
}

/// The usual case of [`parse_decimal`], in one pass: a few digits, perhaps with a point, that need
/// no rounding.
#[inline]
fn parse_short_decimal(text: &str, scale: i8) -> Option<i64> {
    if text.len() > SHORT_DIGITS {
        return None;
    }
    let mut value = 0;
    let mut point = None;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() && text.len() > 1 => point = Some(index),
            _ => return None,
        }
    }
    let last = text.len().checked_sub(1)?;
    let places = last - point.unwrap_or(last);
    let missing_places = usize::try_from(scale).ok()?.checked_sub(places)?;
    POWERS_OF_TEN.get(missing_places)?.checked_mul(value)
}

/// A literal's unscaled value, with the least precision and scale that hold it.
pub(crate) fn exact_decimal(text: &str) -> Option<(i128, u8, i8)> {
    let numeral = Numeral::parse(text)?;
    let places = numeral.fraction.len() as i64 - numeral.exponent;
    if places > 38 {
        return None;
    }
    let scale = places.max(0) as i8;
    let value = parse_decimal(text, 38, scale)?;
    let precision = digit_count(value).max(scale as u8);
    Some((value, precision, scale))
}

pub(crate) fn digit_count(value: i128) -> u8 {
    value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1
}

/// Writes a decimal with all of its places, and without an exponent.
pub(super) fn format_decimal(value: i128, scale: i8) -> String {
    let scale = scale.max(0) as usize;
    let digits = format!("{:0width$}", value.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if value < 0 { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction}")
}

/// Writes a decimal as Java's `BigDecimal.toString` does: with an exponent if there would be more
/// than six zeros after the point.
pub(super) fn format_big_decimal(value: i128, scale: i8) -> String {
    let digits_after_first = digit_count(value) as i8 - 1;
    let exponent = digits_after_first - scale;
    if exponent < -6 {
        format!("{}E{exponent}", format_decimal(value, digits_after_first))
    } else {
        format_decimal(value, scale)
    }
}

/// The double that is nearest to a decimal.
pub(super) fn decimal_to_double(value: i128, scale: i8) -> f64 {
    // One division is correctly rounded only while both of its sides are exact.
    if value.unsigned_abs() < 1 << 53 && scale <= 22 {
        return value as f64 / 10i128.pow(scale.max(0) as u32) as f64;
    }
    format_decimal(value, scale).parse().unwrap_or(f64::NAN)
}

/// Turns any NaN into the only one that Spark knows, which sorts last. Arrow sorts a NaN with its
/// sign bit set first.
pub(crate) fn one_nan(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

/// Writes a float as Java's `Double.toString` does: plain from 0.001 to 10,000,000, and with an
/// exponent beyond.
pub(super) fn format_float<T: Copy + Into<f64> + Display + LowerExp>(value: T) -> String {
    match value.into() {
        number if number.is_nan() => "NaN".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        number if number == 0.0 || (1e-3..1e7).contains(&number.abs()) => {
            with_point(&value.to_string())
        }
        _ => {
            let mut text = format!("{value:e}");
            // Java writes two digits at least, and in the tiniest numbers the second is not 0.
            if !text.contains('.') {
                text = format!("{value:.1e}");
            }
            text.replace('e', "E")
        }
    }
}

fn with_point(digits: &str) -> String {
    if digits.contains('.') {
        digits.to_owned()
    } else {
        format!("{digits}.0")
    }
}

/// Whether a number that was cast to text is `NaN`, `Infinity` or `-Infinity`.
pub(super) fn is_nan_or_infinity(number: &str) -> bool {
    number.ends_with(['N', 'y'])
}

/// Bytes as hexadecimal digits in lower case.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The bytes of hexadecimal digits. Of an odd number of digits, the first is a byte by itself.
pub(crate) fn unhex(text: &str) -> Option<Vec<u8>> {
    let digits = text.chars().map(|c| Some(c.to_digit(16)? as u8));
    let digits: Vec<u8> = digits.collect::<Option<_>>()?;
    let byte = |pair: &[u8]| pair.iter().fold(0, |byte, digit| byte * 16 + digit);
    Some(digits.rchunks(2).rev().map(byte).collect())
}
