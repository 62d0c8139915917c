//! Literals: numbers, strings, dates and intervals.

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::kernels::calendar::SpecialDate;
use crate::kernels::interval::Extent;
use crate::kernels::{calendar, interval, number};
use crate::syntax::ast::ExprKind;
use crate::syntax::lexer::{TokenKind, unquote};
use crate::types;

/// The keywords that give a type to the string after them. `X` is for bytes in hexadecimal.
const LITERAL_TYPES: [&str; 5] = ["DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "X"];

impl Parser {
    /// A literal such as `DATE 'today'` or `TIMESTAMP '10:30'`, if one comes next. Its value
    /// depends on the clock, so it becomes a cast.
    pub(super) fn relative_time(&mut self) -> Result<Option<ExprKind>> {
        if self.kind(1) != TokenKind::String {
            return Ok(None);
        }
        let text = unquote(self.peek(1));
        let is_special = SpecialDate::parse(text).is_some();
        let to = match self.peek(0).to_uppercase().as_str() {
            "DATE" if is_special => DataType::Date32,
            "TIMESTAMP_NTZ" if is_special => types::TIMESTAMP_NTZ,
            "TIMESTAMP" | "TIMESTAMP_LTZ" if is_special || calendar::is_time_of_day(text) => {
                types::timestamp()
            }
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(ExprKind::Cast {
            value: self.operand()?,
            to,
            or_null: false,
        }))
    }

    /// `[string | [-] number | INTERVAL interval | typed_string | NULL | TRUE | FALSE]`
    pub(super) fn literal(&mut self) -> Result<Option<ScalarValue>> {
        let string_follows = self.kind(1) == TokenKind::String;
        if string_follows && self.is("TIME") {
            bail!(Unsupported at self.here(), "the type TIME is not supported");
        }
        let start = self.here();
        let value = if self.kind(0) == TokenKind::String {
            self.string()?.into()
        } else if self.kind(0) == TokenKind::Number {
            parse_number(self.advance().text()).at(&start)?
        } else if self.kind(1) == TokenKind::Number && self.eat("-") {
            parse_number(&format!("-{}", self.advance().text())).at(&start)?
        } else if self.is("INTERVAL") && (self.is_sign(1) || self.is_amount(1)) {
            self.advance();
            self.interval().at(&self.since(&start))?
        } else if string_follows && self.is_any(&LITERAL_TYPES) {
            self.typed_string(&start)?
        } else if self.eat("NULL") {
            ScalarValue::Null
        } else if let Some(truth) = self.choose(&[("TRUE", true), ("FALSE", false)]) {
            truth.into()
        } else {
            return Ok(None);
        };
        Ok(Some(value))
    }

    /// `keyword string`, with one of the [`LITERAL_TYPES`].
    fn typed_string(&mut self, start: &Span) -> Result<ScalarValue> {
        let keyword = self.advance().text().to_uppercase();
        let text = self.string()?;
        match parse_typed(&keyword, &text, self.dialect) {
            Some(value) => Ok(value),
            None => bail!(Data at self.since(start), "'{text}' is not a valid {keyword} literal"),
        }
    }

    /// After `INTERVAL`: `{amount [unit]}... | amount extent`
    ///
    /// For example `1 DAY 2 HOURS`, `'90' MINUTE`, `'1 day'` or `'1-2' YEAR TO MONTH`.
    fn interval(&mut self) -> Result<ScalarValue> {
        let mut words = Vec::new();
        loop {
            let past_sign = usize::from(self.is_sign(0));
            // Only the first amount may lack a unit, so `INTERVAL 1 DAY - 1` is a subtraction.
            if !self.is_amount(past_sign) || !(words.is_empty() || self.is_unit(past_sign + 1)) {
                break;
            }
            words.push(self.amount()?);
            if self.starts_unit_range() {
                return self.interval_in_extent(&words.concat());
            }
            if self.is_unit(0) {
                words.push(self.advance().text().to_owned());
            }
        }
        let (count, extent) = interval::parse(&words.join(" "))?;
        Ok(types::interval_value(count, extent))
    }

    /// `[- | +] {number | string}`, as text. Two minus signs cancel out.
    fn amount(&mut self) -> Result<String> {
        let sign = self.choose(&[("-", "-"), ("+", "")]).unwrap_or_default();
        let amount = if self.kind(0) == TokenKind::String {
            self.string()?
        } else {
            self.advance().text().to_owned()
        };
        if self.is_unit(0) && amount.contains(char::is_alphabetic) && !self.starts_unit_range() {
            bail!(Data, "'{amount}' is not a number of {}", self.peek(0));
        }
        Ok(format!("{sign}{amount}").replace("--", ""))
    }

    /// `extent`, which says how to read the `amounts` before it.
    fn interval_in_extent(&mut self, amounts: &str) -> Result<ScalarValue> {
        let extent = self.extent()?;
        match extent.read(amounts) {
            Some(count) => Ok(types::interval_value(count, extent)),
            None => bail!(Data, "'{amounts}' is not an interval from {extent}"),
        }
    }

    /// `unit [TO unit]`, such as `DAY` or `DAY TO MINUTE`.
    pub(super) fn extent(&mut self) -> Result<Extent> {
        let start = self.here();
        let mut text = self.ident()?.name;
        if self.eat("TO") {
            text = format!("{text} to {}", self.ident()?.name);
        }
        match Extent::parse(&text) {
            Some(extent) => Ok(extent),
            None => bail!(Syntax at self.since(&start), "there is no INTERVAL {text}"),
        }
    }

    fn is_sign(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), "-" | "+")
    }

    fn is_amount(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), TokenKind::Number | TokenKind::String)
    }

    /// Whether the token `ahead` is a unit of an interval.
    pub(super) fn is_unit(&self, ahead: usize) -> bool {
        interval::unit(self.peek(ahead)).is_some()
    }

    /// Whether `unit TO` comes next.
    fn starts_unit_range(&self) -> bool {
        self.peek(1).eq_ignore_ascii_case("to")
    }
}

/// The value of `keyword 'text'`, if the text is valid.
fn parse_typed(keyword: &str, text: &str, dialect: Dialect) -> Option<ScalarValue> {
    Some(match keyword {
        "DATE" => ScalarValue::Date32(Some(calendar::parse_date(text)?)),
        "TIMESTAMP_NTZ" => {
            ScalarValue::TimestampMicrosecond(Some(calendar::parse_local_timestamp(text)?), None)
        }
        "X" => ScalarValue::Binary(Some(number::unhex(text)?)),
        _ => types::timestamp_value(calendar::parse_timestamp(text, dialect)?),
    })
}

/// The value of a number token. The suffix, or else the size and the form, decides the type.
fn parse_number(text: &str) -> Result<ScalarValue> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let suffix = text[digits.len()..].to_uppercase();
    let value = match suffix.as_str() {
        "Y" => digits.parse::<i8>().ok().map(ScalarValue::from),
        "S" => digits.parse::<i16>().ok().map(ScalarValue::from),
        "L" => digits.parse::<i64>().ok().map(ScalarValue::from),
        "F" => parse_float(digits),
        "D" => parse_double(digits),
        "BD" => parse_decimal(digits),
        _ if digits.contains(['e', 'E']) => parse_double(digits),
        _ if digits.contains('.') => parse_decimal(digits),
        _ => parse_whole(digits),
    };
    value.ok_or_else(|| Kind::Data.error(format!("the number {text} does not fit its type")))
}

/// A whole number in the first of INT, BIGINT and DECIMAL that holds it.
fn parse_whole(digits: &str) -> Option<ScalarValue> {
    if let Ok(int) = digits.parse::<i32>() {
        Some(int.into())
    } else if let Ok(long) = digits.parse::<i64>() {
        Some(long.into())
    } else {
        parse_decimal(digits)
    }
}

fn parse_decimal(digits: &str) -> Option<ScalarValue> {
    let (value, precision, scale) = number::exact_decimal(digits)?;
    Some(ScalarValue::Decimal128(Some(value), precision, scale))
}

fn parse_float(digits: &str) -> Option<ScalarValue> {
    let value: f32 = digits.parse().ok()?;
    value.is_finite().then_some(value.into())
}

fn parse_double(digits: &str) -> Option<ScalarValue> {
    let value: f64 = digits.parse().ok()?;
    value.is_finite().then_some(value.into())
}
