//! Java's `String.format`, without its conversions for dates.

use datafusion::arrow::datatypes::DataType;

use super::decimal::Rounding;
use super::number_format::{grouped, rounded};
use crate::diagnostic::{Kind, Result, bail};
use crate::types;

const MAX_WIDTH: usize = 10_000;

/// `%[index$][flags][width][.precision]conversion`
struct Specifier<'a> {
    index: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

/// Each value comes cast to text, with its own type.
pub fn format(mut pattern: &str, values: &[(Option<String>, DataType)]) -> Result<String> {
    let (mut text, mut next) = (String::new(), 0..);
    while let Some((before, rest)) = pattern.split_once('%') {
        let (specifier, after) = parse(rest).ok_or_else(|| {
            Kind::Invalid.error(format!("'%{rest}' is not a format such as %s or %.2f"))
        })?;
        text += before;
        text += &match specifier.conversion {
            '%' => "%".into(),
            'n' => "\n".into(),
            _ => match specifier
                .index
                .or_else(|| next.next())
                .and_then(|index| values.get(index))
            {
                Some((value, ty)) => specifier.apply(value.as_deref(), ty)?,
                None => bail!(
                    Invalid,
                    "the format has no value for '%{}'",
                    &rest[..rest.len() - after.len()]
                ),
            },
        };
        pattern = after;
    }
    Ok(text + pattern)
}

fn parse(text: &str) -> Option<(Specifier<'_>, &str)> {
    let (body, rest) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic() || c == '%')?);
    let (index, body) = match body.split_once('$') {
        Some((index, body)) => (Some(index.parse::<usize>().ok()?.checked_sub(1)?), body),
        None => (None, body),
    };
    let (body, precision) = body
        .split_once('.')
        .map_or((body, None), |(body, precision)| (body, Some(precision)));
    let (flags, width) = body.split_at(body.find(|c| !"-#+ 0,(".contains(c)).unwrap_or(body.len()));
    let width = if width.is_empty() {
        0
    } else {
        width.parse().ok().filter(|width| *width <= MAX_WIDTH)?
    };
    let precision = precision
        .map(str::parse::<u8>)
        .transpose()
        .ok()?
        .map(usize::from);
    Some((
        Specifier {
            index,
            flags,
            width,
            precision,
            conversion: rest.chars().next()?,
        },
        &rest[1..],
    ))
}

impl Specifier<'_> {
    fn apply(&self, value: Option<&str>, ty: &DataType) -> Result<String> {
        let whole = || {
            value
                .and_then(|value| value.parse::<i64>().ok())
                .filter(|_| ty.is_integer())
        };
        let bits = || Some(whole()? as u64 & (u64::MAX >> (64 - 8 * ty.primitive_width()?)));
        let cut = |text: &str| {
            text.chars()
                .take(self.precision.unwrap_or(usize::MAX))
                .collect::<String>()
        };
        let places = self.precision.unwrap_or(6);
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', _) => Some(cut(&(value.is_some()
                && (*ty != DataType::Boolean || value == Some("true")))
            .to_string())),
            (_, None) => Some(cut("null")),
            ('s', Some(value)) => Some(cut(value)),
            ('c', _) => whole()
                .and_then(|code| char::from_u32(code.try_into().ok()?))
                .map(String::from),
            ('d', Some(value)) => {
                whole().map(|it| self.signed(value, &it.unsigned_abs().to_string(), ""))
            }
            ('x', _) => bits().map(|bits| self.signed("", &format!("{bits:x}"), "")),
            ('o', _) => bits().map(|bits| self.signed("", &format!("{bits:o}"), "")),
            ('f' | 'e', Some(value)) if ty.is_floating() && value.ends_with(['N', 'y']) => {
                Some(value.to_owned())
            }
            ('f', Some(value)) if ty.is_floating() => {
                rounded(value, places as u8, Rounding::HalfUp)
                    .map(|(whole, fraction)| self.signed(value, &whole, &fraction))
            }
            ('e', Some(value)) if ty.is_floating() => {
                value.parse::<f64>().ok().and_then(|number| {
                    let text = format!("{:.places$e}", number.abs());
                    let (mantissa, exponent) = text.split_once('e')?;
                    Some(self.signed(
                        value,
                        &format!("{mantissa}e{:+03}", exponent.parse::<i32>().ok()?),
                        "",
                    ))
                })
            }
            _ => None,
        };
        let Some(text) = text else {
            bail!(
                Type,
                "the format %{} does not take a value of type {}",
                self.conversion,
                types::name(ty)
            )
        };
        let text = if self.conversion.is_uppercase() {
            text.to_uppercase()
        } else {
            text
        };
        Ok(if self.flags.contains('-') {
            format!("{text:<0$}", self.width)
        } else {
            format!("{text:>0$}", self.width)
        })
    }

    /// The digits, with the sign of `value`, and grouped and filled with zeros as the flags say.
    fn signed(&self, value: &str, whole: &str, fraction: &str) -> String {
        let (open, close) = match (value.starts_with('-'), self.flags) {
            (true, flags) => {
                if flags.contains('(') {
                    ("(", ")")
                } else {
                    ("-", "")
                }
            }
            (false, flags) => (
                ["+", " "]
                    .into_iter()
                    .find(|sign| flags.contains(sign))
                    .unwrap_or(""),
                "",
            ),
        };
        let whole = if self.flags.contains(',') {
            grouped(whole, 3)
        } else {
            whole.to_owned()
        };
        let digits = format!(
            "{whole}{}{fraction}",
            if fraction.is_empty() { "" } else { "." }
        );
        let width = if self.flags.contains('0') {
            self.width.saturating_sub(open.len() + close.len())
        } else {
            0
        };
        format!("{open}{digits:0>width$}{close}")
    }
}
