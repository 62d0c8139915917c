//! Numbers to and from text in a given format.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType::{Binary, Utf8};
use itertools::Itertools;

use super::{Args, Function, MANY, datetime, encoding, rowwise, scalar};
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::kernels::decimal::{self, Rounding};
use crate::kernels::number_format::{self, Template, grouped};
use crate::kernels::printf;
use crate::kernels::text::to_text;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("format_number", 2..=2, format_number),
        scalar("format_string printf", 1..=MANY, format_string),
        scalar("to_char to_varchar", 2..=2, to_char),
        scalar("to_number try_to_number", 2..=2, to_number),
    ]
}

/// A number as text, by a pattern of Java's or to a number of places.
fn format_number(args: Args) -> Result<Value> {
    if !args.ty(0).is_numeric() && !args.ty(0).is_null() {
        return Err(args.mismatch(0, "a number"));
    }
    let mut number = args.value(0);
    if number.ty.is_floating() {
        // A double counts with its exact binary value, so 2.675 lies below the half.
        number = rowwise!(args.call("exact", [number]), fn(x: Double) -> Text {
            let places = if x.abs() < 1e15 { 22 } else { 0 };
            Some(format!("{x:.places$}"))
        })?;
    }
    let args = args.with([number, args.value(1)]);
    if *args.ty(1) == Utf8 {
        return rowwise!(args, fn(number: Text, pattern: Text) -> Result<Text> {
            number_format::java_format(number, pattern)
        });
    }
    rowwise!(args, fn(number: Text, places: Int) -> Text { with_thousands(number, places) })
}

/// A number rounded to `places`, with its whole digits in groups of three.
fn with_thousands(number: &str, places: i32) -> Option<String> {
    let rounded = number_format::rounded(number, places.try_into().ok()?, Rounding::HalfEven);
    let Some((whole, fraction)) = rounded else {
        return Some(number.replace("inf", "∞"));
    };
    let sign = if number.starts_with('-') { "-" } else { "" };
    let point = if places > 0 { "." } else { "" };
    Some(format!("{sign}{}{point}{fraction}", grouped(&whole, 3)))
}

fn format_string(args: Args) -> Result<Value> {
    let mut takes = vec![Utf8];
    takes.extend(args.values[1..].iter().map(|value| value.ty.clone()));
    args.kernel_with(args.dialect, &takes, Utf8, format_rows)
}

/// Fills the patterns of the first column with the values of the others.
fn format_rows(dialect: &Dialect, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = columns.iter().map(|column| to_text(column, *dialect));
    let texts: Vec<StringArray> = texts.try_collect()?;
    let formatted = texts[0].iter().enumerate().map(|(row, pattern)| {
        let Some(pattern) = pattern else {
            return Ok(None);
        };
        let mut values = Vec::with_capacity(columns.len() - 1);
        for (text, column) in texts.iter().zip(columns).skip(1) {
            let text = text.is_valid(row).then(|| text.value(row).to_owned());
            values.push((text, column.data_type().clone()));
        }
        printf::format(pattern, &values).map(Some)
    });
    Ok(Arc::new(formatted.collect::<Result<StringArray>>()?))
}

fn to_char(args: Args) -> Result<Value> {
    match args.ty(0) {
        ty if types::is_datetime(ty) => datetime::format(args),
        Binary => bytes_to_char(args),
        _ => number_to_char(args),
    }
}

fn bytes_to_char(args: Args) -> Result<Value> {
    match args.constant_text(1)?.to_lowercase().as_str() {
        "hex" => encoding::to_hex(args.call("hex", [args.value(0)])),
        "base64" => encoding::to_base64(args.call("base64", [args.value(0)])),
        _ => encoding::decode(args.named("decode")),
    }
}

fn number_to_char(args: Args) -> Result<Value> {
    let template = template(&args)?;
    let args = args.with([args.number(0)?, args.value(1)]);
    args.kernel_with(template, &[Utf8], Utf8, |template, columns| {
        let numbers = columns[0].as_string::<i32>();
        let texts = numbers.iter().map(|number| template.format(number?));
        Ok(Arc::new(texts.collect::<StringArray>()))
    })
}

fn to_number(args: Args) -> Result<Value> {
    let template = template(&args)?;
    let ty = types::decimal(template.precision() as i32, template.scale() as i32);
    let args = args.or_fail("the text does not fit the format");
    let held = (template, ty.clone());
    args.kernel_with(held, &[Utf8], ty, |(template, ty), columns| {
        let texts = columns[0].as_string::<i32>();
        let numbers = texts.iter().map(|text| template.read(text?));
        Ok(decimal::collect(numbers, ty))
    })
}

/// The format in the second argument, such as `$9,999.00`.
fn template(args: &Args) -> Result<Template> {
    args.place(1, Template::parse(&args.constant_text(1)?))
}
