//! Numbers, strings, dates and intervals.

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use super::Parser;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::kernels::calendar::SpecialDate;
use crate::kernels::interval::Extent;
use crate::kernels::{calendar, interval, number};
use crate::syntax::ast::ExprKind;
use crate::syntax::lexer::{TokenKind, unquote};
use crate::types;

impl Parser {
    /// `DATE 'today'` or `TIMESTAMP '10:30'`, whose value depends on the clock.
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

    pub(super) fn literal(&mut self) -> Result<Option<ScalarValue>> {
        if self.is("TIME") && self.kind(1) == TokenKind::String {
            bail!(Unsupported at self.here(), "the type TIME is not supported");
        }
        let start = self.here();
        Ok(Some(match (self.kind(0), self.kind(1)) {
            (TokenKind::String, _) => self.string()?.into(),
            (TokenKind::Number, _) => parse_number(self.advance().text()).at(&start)?,
            (_, TokenKind::Number) if self.eat("-") => {
                parse_number(&format!("-{}", self.advance().text())).at(&start)?
            }
            (_, next)
                if self.is("INTERVAL")
                    && (["-", "+"].contains(&self.peek(1))
                        || matches!(next, TokenKind::Number | TokenKind::String)) =>
            {
                self.advance();
                self.interval().at(&self.since(&start))?
            }
            (_, TokenKind::String)
                if ["DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "X"]
                    .iter()
                    .any(|word| self.is(word)) =>
            {
                let (keyword, text) = (self.advance().text().to_uppercase(), self.string()?);
                let invalid =
                    || Kind::Data.error(format!("'{text}' is not a valid {keyword} literal"));
                typed(&keyword, &text, self.dialect)
                    .ok_or_else(invalid)
                    .at(&self.since(&start))?
            }
            _ if self.eat("NULL") => ScalarValue::Null,
            _ => {
                return Ok(self
                    .choose(&[("TRUE", true), ("FALSE", false)])
                    .map(ScalarValue::from));
            }
        }))
    }

    /// `1 DAY 2 HOURS`, `'90' MINUTE`, `'1 day'` or `'1-2' YEAR TO MONTH`.
    fn interval(&mut self) -> Result<ScalarValue> {
        let mut words = Vec::new();
        loop {
            let sign = usize::from(self.is("-") || self.is("+"));
            let is_amount = matches!(self.kind(sign), TokenKind::Number | TokenKind::String);
            if !is_amount || !(words.is_empty() || interval::unit(self.peek(sign + 1)).is_some()) {
                break;
            }
            let sign = self.choose(&[("-", "-"), ("+", "")]).unwrap_or_default();
            let amount = if self.kind(0) == TokenKind::String {
                self.string()?
            } else {
                self.advance().text().to_owned()
            };
            let has_unit = interval::unit(self.peek(0)).is_some();
            if has_unit
                && amount.contains(char::is_alphabetic)
                && !self.peek(1).eq_ignore_ascii_case("to")
            {
                bail!(Data, "'{amount}' is not a number of {}", self.peek(0));
            }
            words.push(format!("{sign}{amount}").replace("--", ""));
            if self.peek(1).eq_ignore_ascii_case("to") {
                let (extent, amounts) = (self.extent()?, words.concat());
                let unfit =
                    || Kind::Data.error(format!("'{amounts}' is not an interval from {extent}"));
                return Ok(types::interval_value(
                    extent.read(&amounts).ok_or_else(unfit)?,
                    extent,
                ));
            }
            words.extend(interval::unit(self.peek(0)).map(|_| self.advance().text().to_owned()));
        }
        interval::parse(&words.join(" "))
            .map(|(count, extent)| types::interval_value(count, extent))
    }

    /// `DAY`, or `DAY TO MINUTE`.
    pub(super) fn extent(&mut self) -> Result<Extent> {
        let (start, first) = (self.here(), self.ident()?.name);
        let text = self
            .after("TO", Self::ident)?
            .map_or(first.clone(), |last| format!("{first} to {}", last.name));
        Extent::parse(&text).ok_or_else(|| {
            Kind::Syntax
                .error(format!("there is no INTERVAL {text}"))
                .at(&self.since(&start))
        })
    }
}

fn typed(keyword: &str, text: &str, dialect: Dialect) -> Option<ScalarValue> {
    Some(match keyword {
        "DATE" => ScalarValue::Date32(Some(calendar::parse_date(text)?)),
        "TIMESTAMP_NTZ" => {
            ScalarValue::TimestampMicrosecond(Some(calendar::parse_local_timestamp(text)?), None)
        }
        "X" => ScalarValue::Binary(Some(number::unhex(text)?)),
        _ => types::timestamp_value(calendar::parse_timestamp(text, dialect)?),
    })
}

/// The suffix, or else the size and the form, decides the type.
fn parse_number(text: &str) -> Result<ScalarValue> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let is_whole = !digits.contains(['.', 'e', 'E']);
    let decimal = || {
        let (value, precision, scale) = number::exact_decimal(digits)?;
        Some(ScalarValue::Decimal128(Some(value), precision, scale))
    };
    let double = || {
        digits
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite())
            .map(ScalarValue::from)
    };
    let value = match text[digits.len()..].to_uppercase().as_str() {
        "Y" => digits.parse::<i8>().ok().map(ScalarValue::from),
        "S" => digits.parse::<i16>().ok().map(ScalarValue::from),
        "L" => digits.parse::<i64>().ok().map(ScalarValue::from),
        "F" => digits
            .parse::<f32>()
            .ok()
            .filter(|value| value.is_finite())
            .map(ScalarValue::from),
        "D" => double(),
        "BD" => decimal(),
        _ if is_whole => {
            let int = digits.parse::<i32>().map(ScalarValue::from);
            int.or_else(|_| digits.parse::<i64>().map(ScalarValue::from))
                .ok()
                .or_else(decimal)
        }
        _ if digits.contains(['e', 'E']) => double(),
        _ => decimal(),
    };
    value.ok_or_else(|| Kind::Data.error(format!("the number {text} does not fit its type")))
}
