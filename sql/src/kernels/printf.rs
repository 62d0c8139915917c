//! Java's `String.format`, without its conversions for dates.

use datafusion::arrow::datatypes::DataType;

use super::decimal::Rounding;
use super::number::is_nan_or_infinity;
use super::number_format::{grouped, rounded};
use super::scan::{split_optional, split_while};
use crate::diagnostic::{Result, bail};
use crate::types;

const MAX_WIDTH: usize = 10_000;
/// The places after the point that `%f` and `%e` have unless a precision is given.
const DEFAULT_PLACES: usize = 6;

/// Fills in a format. Each value comes cast to text, with its own type.
pub fn format(mut pattern: &str, values: &[(Option<String>, DataType)]) -> Result<String> {
    let mut text = String::new();
    let mut unused_values = values.iter();
    while let Some((before, rest)) = pattern.split_once('%') {
        let Some((specifier, after)) = Specifier::parse(rest) else {
            bail!(Invalid, "'%{rest}' is not a format such as %s or %.2f");
        };
        text += before;
        match specifier.conversion {
            '%' => text.push('%'),
            'n' => text.push('\n'),
            _ => {
                let argument = match specifier.index {
                    Some(index) => values.get(index),
                    None => unused_values.next(),
                };
                let Some((value, ty)) = argument else {
                    let written = &rest[..rest.len() - after.len()];
                    bail!(Invalid, "the format has no value for '%{written}'");
                };
                text += &specifier.apply(value.as_deref(), ty)?;
            }
        }
        pattern = after;
    }
    Ok(text + pattern)
}

/// One place for a value in a format: `%[index$][flags][width][.precision]conversion`.
struct Specifier<'a> {
    /// The position of its value, counted from 0, if it names one.
    index: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

impl<'a> Specifier<'a> {
    /// Reads what follows a `%`, and gives the rest of the format too.
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let (body, rest) = split_while(text, |c| !c.is_ascii_alphabetic() && c != '%');
        let conversion = rest.chars().next()?;
        let (index, body) = match body.split_once('$') {
            Some((index, body)) => (Some(index.parse::<usize>().ok()?.checked_sub(1)?), body),
            None => (None, body),
        };
        let (body, precision) = split_optional(body, '.');
        let (flags, width) = split_while(body, |c| "-#+ 0,(".contains(c));
        let width = match width {
            "" => 0,
            digits => digits.parse().ok().filter(|width| *width <= MAX_WIDTH)?,
        };
        let precision = match precision {
            Some(digits) => Some(digits.parse::<u8>().ok()?.into()),
            None => None,
        };
        let specifier = Self {
            index,
            flags,
            width,
            precision,
            conversion,
        };
        Some((specifier, &rest[1..]))
    }

    /// The text that takes the specifier's place.
    fn apply(&self, value: Option<&str>, ty: &DataType) -> Result<String> {
        let Some(mut text) = self.convert(value, ty) else {
            bail!(
                Type,
                "the format %{} does not take a value of type {}",
                self.conversion,
                types::name(ty)
            );
        };
        if self.conversion.is_uppercase() {
            text = text.to_uppercase();
        }
        let width = self.width;
        Ok(if self.flags.contains('-') {
            format!("{text:<width$}")
        } else {
            format!("{text:>width$}")
        })
    }

    /// The value as the conversion writes it. None if the conversion does not take such a value.
    fn convert(&self, value: Option<&str>, ty: &DataType) -> Option<String> {
        match (self.conversion.to_ascii_lowercase(), value) {
            ('b', None) => Some(self.cut("false")),
            ('b', Some(value)) if *ty == DataType::Boolean && value != "true" => {
                Some(self.cut("false"))
            }
            ('b', Some(_)) => Some(self.cut("true")),
            (_, None) => Some(self.cut("null")),
            ('s', Some(value)) => Some(self.cut(value)),
            (_, Some(value)) if ty.is_integer() => self.convert_integer(value, ty),
            (_, Some(value)) if ty.is_floating() => self.convert_float(value),
            _ => None,
        }
    }

    fn convert_integer(&self, value: &str, ty: &DataType) -> Option<String> {
        let integer: i64 = value.parse().ok()?;
        // A negative number has only as many ones in front as its own type has room for.
        let bits = integer as u64 & (u64::MAX >> (64 - 8 * ty.primitive_width()?));
        match self.conversion.to_ascii_lowercase() {
            'c' => char::from_u32(integer.try_into().ok()?).map(String::from),
            'd' => Some(self.signed(value, &integer.unsigned_abs().to_string(), "")),
            'x' => Some(self.signed("", &format!("{bits:x}"), "")),
            'o' => Some(self.signed("", &format!("{bits:o}"), "")),
            _ => None,
        }
    }

    fn convert_float(&self, value: &str) -> Option<String> {
        let places = self.precision.unwrap_or(DEFAULT_PLACES);
        match self.conversion.to_ascii_lowercase() {
            'f' | 'e' if is_nan_or_infinity(value) => Some(value.to_owned()),
            'f' => {
                let (whole, fraction) = rounded(value, places as u8, Rounding::HalfUp)?;
                Some(self.signed(value, &whole, &fraction))
            }
            'e' => {
                let number: f64 = value.parse().ok()?;
                let scientific = format!("{:.places$e}", number.abs());
                let (mantissa, exponent) = scientific.split_once('e')?;
                let exponent: i32 = exponent.parse().ok()?;
                Some(self.signed(value, &format!("{mantissa}e{exponent:+03}"), ""))
            }
            _ => None,
        }
    }

    /// As many characters of `text` as the precision allows.
    fn cut(&self, text: &str) -> String {
        let most = self.precision.unwrap_or(usize::MAX);
        text.chars().take(most).collect()
    }

    /// The digits, with the sign of `value`, and grouped and filled with zeros as the flags say.
    fn signed(&self, value: &str, whole: &str, fraction: &str) -> String {
        let mut digits = if self.flags.contains(',') {
            grouped(whole, 3)
        } else {
            whole.to_owned()
        };
        if !fraction.is_empty() {
            digits.push('.');
            digits += fraction;
        }
        let (open, close) = self.sign_marks(value);
        let width = if self.flags.contains('0') {
            self.width.saturating_sub(open.len() + close.len())
        } else {
            0
        };
        format!("{open}{digits:0>width$}{close}")
    }

    /// What is written before and after the digits of `value`.
    fn sign_marks(&self, value: &str) -> (&'static str, &'static str) {
        let is_negative = value.starts_with('-');
        if is_negative && self.flags.contains('(') {
            ("(", ")")
        } else if is_negative {
            ("-", "")
        } else if self.flags.contains('+') {
            ("+", "")
        } else if self.flags.contains(' ') {
            (" ", "")
        } else {
            ("", "")
        }
    }
}
