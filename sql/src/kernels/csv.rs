//! Lines of CSV as Spark has them, and the types of their values.

use datafusion::arrow::array::{Array, ArrayRef, StringArray};
use datafusion::arrow::datatypes::DataType::{self, *};
use itertools::Itertools;

use super::csv_syntax::{Reach, Syntax};
use super::text::{to_iso_text, to_text};
use super::{calendar, number};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::name::same;
use crate::types;

#[derive(Debug, PartialEq, Hash)]
pub struct Style {
    pub separator: String,
    pub null_value: String,
}

impl Style {
    /// The values of one line. An empty one is NULL.
    pub fn fields(&self, line: &str) -> Vec<Option<String>> {
        let syntax = Syntax {
            separator: self.separator.clone(),
            ..Syntax::default()
        };
        let fields = syntax
            .row(line, Reach::File)
            .fields
            .into_iter()
            .map(|field| field.text.into_owned());
        fields
            .map(|text| (!text.is_empty() && text != self.null_value).then_some(text))
            .collect()
    }

    /// Spark trims each value that it writes.
    pub fn line<'a>(&self, fields: impl IntoIterator<Item = Option<&'a str>>) -> String {
        let field = |field: Option<&str>| match field {
            Some(text)
                if text.is_empty()
                    || text.contains(['"', '\n', '\r'])
                    || text.contains(&self.separator) =>
            {
                format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
            }
            other => other.unwrap_or(&self.null_value).to_owned(),
        };
        fields
            .into_iter()
            .map(|text| field(text.map(number::trim)))
            .join(&self.separator)
    }

    pub fn lines(
        &self,
        columns: &[ArrayRef],
        rows: usize,
        dialect: Dialect,
    ) -> Result<Vec<String>> {
        let text = |column: &ArrayRef| {
            if types::is_timestamp(column.data_type()) {
                to_iso_text(column, dialect)
            } else {
                to_text(column, dialect)
            }
        };
        let columns: Vec<StringArray> = columns.iter().map(text).try_collect()?;
        Ok((0..rows)
            .map(|row| {
                self.line(
                    columns
                        .iter()
                        .map(|it| it.is_valid(row).then(|| it.value(row))),
                )
            })
            .collect())
    }
}

/// `007` and `+4912345` are codes, which a number would damage.
pub fn is_code(text: &str) -> bool {
    matches!(
        text.trim_start_matches('-').as_bytes(),
        [b'+', ..] | [b'0', b'0'..=b'9', ..]
    )
}

/// The type that Spark infers, to which a code is a number.
pub fn spark_type_of(text: &str) -> DataType {
    match text {
        _ if text.parse::<i32>().is_ok() => Int32,
        _ if text.parse::<i64>().is_ok() => Int64,
        _ if text.len() <= 38 && text.parse::<u128>().is_ok() => {
            types::decimal(text.len() as i32, 0)
        }
        "Inf" | "-Inf" => Float64,
        _ if is_code(text) && text.parse::<f64>().is_ok_and(f64::is_finite) => Float64,
        _ => type_of(text),
    }
}

/// The narrowest type that holds a value unharmed.
pub fn type_of(text: &str) -> DataType {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_whole = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());

    let is_iso = text.splitn(3, '-').count() == 3 && text.find('-') == Some(4);
    match text {
        "" => Null,
        _ if is_iso && text.len() <= 10 && calendar::parse_date(text).is_some() => Date32,
        _ if is_iso && calendar::parse_local_timestamp(text).is_some() => types::timestamp(),
        _ if is_code(text) => Utf8,
        _ if text.parse::<i32>().is_ok() => Int32,
        _ if text.parse::<i64>().is_ok() => Int64,
        _ if is_whole => {
            if digits.len() <= 38 {
                types::decimal(38, 0)
            } else {
                Utf8
            }
        }
        "NaN" | "Infinity" | "-Infinity" => Float64,
        _ if text.ends_with(|c: char| c.is_ascii_digit())
            && text.parse::<f64>().is_ok_and(f64::is_finite) =>
        {
            Float64
        }
        _ if same(text, "true") || same(text, "false") => Boolean,
        _ => Utf8,
    }
}
