//! Lines of CSV as Spark has them, and the types of their values.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType::{self, *};
use itertools::Itertools;

use super::csv_syntax::{CsvField, Reach, Syntax};
use super::scan::is_all_digits;
use super::text::{self, to_iso_text, to_text};
use super::{calendar, number};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::name::same;
use crate::types;

/// The options of the lines that Spark's CSV functions and writer handle.
#[derive(Debug, PartialEq, Hash)]
pub struct Style {
    pub separator: String,
    /// The text that stands for NULL.
    pub null_value: String,
}

impl Style {
    /// The values of one line. An empty one is NULL.
    pub fn fields(&self, line: &str) -> Vec<Option<String>> {
        let syntax = Syntax {
            separator: self.separator.clone(),
            ..Syntax::default()
        };
        let value = |field: CsvField| {
            let is_null = field.text.is_empty() || field.text == self.null_value;
            (!is_null).then(|| field.text.into_owned())
        };
        let row = syntax.row(line, Reach::File);
        row.fields.into_iter().map(value).collect()
    }

    /// The line that holds these values, without a line end.
    pub fn line<'a>(&self, fields: impl IntoIterator<Item = Option<&'a str>>) -> String {
        let mut written = fields.into_iter().map(|value| self.field(value));
        written.join(&self.separator)
    }

    /// One value as it stands in a line. Spark trims each value that it writes.
    fn field(&self, value: Option<&str>) -> String {
        let Some(text) = value.map(number::trim) else {
            return self.null_value.clone();
        };
        let needs_quotes =
            text.is_empty() || text.contains(['"', '\n', '\r']) || text.contains(&self.separator);
        if needs_quotes {
            format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
        } else {
            text.to_owned()
        }
    }

    /// The line of each row of these columns.
    pub fn lines(
        &self,
        columns: &[ArrayRef],
        rows: usize,
        dialect: Dialect,
    ) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for column in columns {
            if types::is_timestamp(column.data_type()) {
                texts.push(to_iso_text(column, dialect)?);
            } else {
                texts.push(to_text(column, dialect)?);
            }
        }
        let line = |row| self.line(texts.iter().map(|column| text::at(column, row)));
        Ok((0..rows).map(line).collect())
    }
}

/// Whether a value is a code such as `007` or `+4912345`, which a number would damage.
pub fn is_code(text: &str) -> bool {
    let unsigned = text.trim_start_matches('-');
    matches!(unsigned.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..])
}

/// The type that Spark infers, to which a code is a number.
pub fn spark_type_of(text: &str) -> DataType {
    if let Some(integer) = integer_type_of(text) {
        integer
    } else if text.len() <= 38 && text.parse::<u128>().is_ok() {
        types::decimal(text.len() as i32, 0)
    } else if matches!(text, "Inf" | "-Inf") || (is_code(text) && is_finite_double(text)) {
        Float64
    } else {
        type_of(text)
    }
}

/// The narrowest type that holds a value unharmed.
pub fn type_of(text: &str) -> DataType {
    if text.is_empty() {
        Null
    } else if let Some(time) = time_type_of(text) {
        time
    } else if is_code(text) {
        Utf8
    } else if let Some(number) = number_type_of(text) {
        number
    } else if same(text, "true") || same(text, "false") {
        Boolean
    } else {
        Utf8
    }
}

/// The type of a date or timestamp that starts as in ISO 8601.
fn time_type_of(text: &str) -> Option<DataType> {
    let is_iso = text.splitn(3, '-').count() == 3 && text.find('-') == Some(4);
    if !is_iso {
        None
    } else if text.len() <= 10 && calendar::parse_date(text).is_some() {
        Some(Date32)
    } else if calendar::parse_local_timestamp(text).is_some() {
        Some(types::timestamp())
    } else {
        None
    }
}

/// The type of a number, if one holds it unharmed.
fn number_type_of(text: &str) -> Option<DataType> {
    if let Some(integer) = integer_type_of(text) {
        return Some(integer);
    }
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits.is_empty() && is_all_digits(digits) {
        return (digits.len() <= 38).then(|| types::decimal(38, 0));
    }
    let is_double = matches!(text, "NaN" | "Infinity" | "-Infinity")
        || (text.ends_with(|c: char| c.is_ascii_digit()) && is_finite_double(text));
    is_double.then_some(Float64)
}

fn integer_type_of(text: &str) -> Option<DataType> {
    if text.parse::<i32>().is_ok() {
        Some(Int32)
    } else if text.parse::<i64>().is_ok() {
        Some(Int64)
    } else {
        None
    }
}

fn is_finite_double(text: &str) -> bool {
    text.parse().is_ok_and(f64::is_finite)
}
