//! Numbers to and from text, as Spark and Java have them.

use std::fmt::{Display, LowerExp};

/// Spark trims control characters as well as spaces before it parses.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c <= ' ' || c == '\x7f')
}

/// With `truncate`, digits after a point are allowed and dropped.
pub(crate) fn parse_integer(text: &str, truncate: bool) -> Option<i64> {
    if let Ok(plain) = text.parse() {
        return Some(plain);
    }
    let text = trim(text);
    text.parse().ok().or_else(|| match text.split_once('.')? {
        (_, fraction) if !truncate || !fraction.bytes().all(|digit| digit.is_ascii_digit()) => None,
        ("" | "+" | "-", _) => Some(0),
        (whole, _) => whole.parse().ok(),
    })
}

pub fn parse_float<T: std::str::FromStr>(text: &str) -> Option<T> {
    let text = trim(text);
    let unsuffixed = || {
        text.strip_suffix(['d', 'D', 'f', 'F'])
            .filter(|it| it.ends_with(|c: char| c.is_ascii_digit() || c == '.'))
    };
    let hexadecimal = || {
        parse_hexadecimal(unsuffixed().unwrap_or(text))?
            .to_string()
            .parse()
            .ok()
    };
    text.parse()
        .ok()
        .or_else(|| unsuffixed()?.parse().ok())
        .or_else(hexadecimal)
}

/// Java's `0x1.8p3`, which is 1.5 times 2 to the power of 3.
fn parse_hexadecimal(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = unsigned
        .strip_prefix('0')?
        .strip_prefix(['x', 'X'])?
        .split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let value = libm::ldexp(
        digits as f64,
        exponent
            .parse::<i32>()
            .ok()?
            .checked_sub(4 * fraction.len() as i32)?,
    );
    Some(if text.starts_with('-') { -value } else { value })
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    let is_one_of = |words: [&str; 5]| {
        words
            .iter()
            .any(|word| word.eq_ignore_ascii_case(trim(text)))
    };
    let truth = is_one_of(["true", "t", "yes", "y", "1"]);
    (truth || is_one_of(["false", "f", "no", "n", "0"])).then_some(truth)
}

/// The sign, the digits around the point, and the exponent.
fn decimal_parts(text: &str) -> Option<(bool, &str, &str, i64)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
        None => (unsigned, 0),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_number = whole.len() + fraction.len() > 0
        && whole
            .bytes()
            .chain(fraction.bytes())
            .all(|it| it.is_ascii_digit());
    is_number.then_some((text.starts_with('-'), whole, fraction, exponent.into()))
}

/// The usual case of [`parse_decimal`], in one pass: a few digits, perhaps with a point, that need no rounding.
fn parse_short_decimal(text: &str, scale: i8) -> Option<u64> {
    let (mut value, mut point) = (0u64, None);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => value = value.checked_mul(10)?.checked_add(u64::from(byte - b'0'))?,
            b'.' if point.is_none() && text.len() > 1 => point = Some(index),
            _ => return None,
        }
    }
    let places = text.len().checked_sub(1)? - point.unwrap_or(text.len() - 1);
    value.checked_mul(10u64.checked_pow(usize::try_from(scale).ok()?.checked_sub(places)? as u32)?)
}

/// The unscaled value, rounded half up. None if it needs more than `precision` digits.
pub(crate) fn parse_decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    if let Some(value) = parse_short_decimal(text, scale) {
        return (value.checked_ilog10().unwrap_or(0) < precision.into()).then_some(value.into());
    }
    let (negative, whole, fraction, exponent) = decimal_parts(trim(text))?;
    let wanted = whole.len() as i64 + exponent + i64::from(scale);
    let mut digits = whole
        .bytes()
        .chain(fraction.bytes())
        .map(|digit| i128::from(digit - b'0'));
    let mut value = 0i128;
    // A value that is still zero 40 places past its last digit stays zero.
    for _ in 0..wanted.min((whole.len() + fraction.len() + 40) as i64) {
        value = value
            .checked_mul(10)?
            .checked_add(digits.next().unwrap_or(0))?;
    }
    if wanted >= 0 && digits.next().is_some_and(|digit| digit >= 5) {
        value = value.checked_add(1)?;
    }
    (value < 10i128.pow(precision.into())).then_some(if negative { -value } else { value })
}

/// A literal's unscaled value, with the least precision and scale that hold it.
pub(crate) fn exact_decimal(text: &str) -> Option<(i128, u8, i8)> {
    let (_, _, fraction, exponent) = decimal_parts(text)?;
    let scale = i8::try_from((fraction.len() as i64 - exponent).max(0))
        .ok()
        .filter(|scale| *scale <= 38)?;
    let value = parse_decimal(text, 38, scale)?;
    Some((value, digit_count(value).max(scale as u8), scale))
}

pub(crate) fn digit_count(value: i128) -> u8 {
    value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1
}

pub(crate) fn format_decimal(value: i128, scale: i8) -> String {
    let scale = scale.max(0) as usize;
    let digits = format!("{:0width$}", value.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!(
        "{}{whole}{}{fraction}",
        if value < 0 { "-" } else { "" },
        if scale > 0 { "." } else { "" }
    )
}

/// Java's `BigDecimal.toString`: with an exponent if there would be more than six zeros after the point.
pub(crate) fn format_big_decimal(value: i128, scale: i8) -> String {
    let after_first = digit_count(value) as i8 - 1;
    match after_first - scale {
        exponent @ ..-6 => format!("{}E{exponent}", format_decimal(value, after_first)),
        _ => format_decimal(value, scale),
    }
}

pub(crate) fn decimal_to_double(value: i128, scale: i8) -> f64 {
    // One division is correctly rounded only while both of its sides are exact.
    if value.unsigned_abs() < 1 << 53 && scale <= 22 {
        return value as f64 / 10i128.pow(scale.max(0) as u32) as f64;
    }
    format_decimal(value, scale).parse().unwrap_or(f64::NAN)
}

/// Arrow sorts a NaN with its sign bit set first, and Spark knows only one NaN, which comes last.
pub(crate) fn one_nan(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

/// Java's `Double.toString`: plain from 0.001 to 10,000,000, and with an exponent beyond.
pub(crate) fn format_float<T: Copy + Into<f64> + Display + LowerExp>(value: T) -> String {
    let with_point = |digits: &str| {
        if digits.contains('.') {
            digits.to_owned()
        } else {
            format!("{digits}.0")
        }
    };
    match value.into() {
        number if number.is_nan() => "NaN".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        number if number == 0.0 || (1e-3..1e7).contains(&number.abs()) => {
            with_point(&value.to_string())
        }
        _ => {
            let text = format!("{value:e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            format!("{}E{exponent}", with_point(mantissa))
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn unhex(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<u8> = text
        .chars()
        .map(|c| c.to_digit(16).map(|digit| digit as u8))
        .collect::<Option<_>>()?;
    Some(
        digits
            .rchunks(2)
            .rev()
            .map(|pair| pair.iter().fold(0, |byte, digit| byte * 16 + digit))
            .collect(),
    )
}
