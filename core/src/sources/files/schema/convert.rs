//! Gives a decoded column the type that the schema has for it.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, StringArray, TimestampMicrosecondArray, new_null_array,
};
use datafusion::arrow::compute::is_null;
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::cast::{CastMode, cast};
use lakeloom_sql::kernels::json::{self, FileRules, Typed};
use lakeloom_sql::kernels::nested;

use lakeloom_sql::types;

use crate::sources::files::options::{Format, ReadOptions};
use crate::sources::files::xml;
use crate::storage::progress::Point;

/// The values as the type `to`, with NULL and a mark for each that does not fit.
pub(super) fn convert(values: &ArrayRef, to: &DataType, options: &ReadOptions) -> Result<Typed> {
    let from = values.data_type();
    if from.is_null() {
        return Ok(Typed {
            column: new_null_array(to, values.len()),
            misfits: Vec::new(),
        });
    }
    let column = match options.format {
        Format::Json => return from_json(values.as_string(), to, options),
        Format::Xml => {
            let shaped = |json: &str| {
                Some(xml::shaped(serde_json::from_str(json).ok()?, to, &options.xml).to_string())
            };
            let texts = values.as_string::<i32>().iter().map(|json| shaped(json?));
            return from_json(&texts.collect(), to, options);
        }
        Format::Parquet | Format::Binary if cast_keeps_values(from, to) => {
            nested::by_name(values, to, &|leaf, to| try_cast(leaf, to, options))?
        }
        // By way of JSON, 1.5 does not pass for 1.
        Format::Parquet => return from_json(&to_json(values, options)?, to, options),
        _ if types::can_cast(from, to, options.dialect) => from_text(values, to, options)?,
        _ => new_null_array(to, values.len()),
    };
    let misfits = find_misfits(values, &column);
    Ok(Typed { column, misfits })
}

/// Each value as JSON text.
pub(super) fn to_json(values: &ArrayRef, options: &ReadOptions) -> Result<StringArray> {
    let keep_nulls = false;
    json::write(values, keep_nulls, options.dialect)
}

/// For each row, whether a value that was not blank has become NULL. It is empty if no value has.
fn find_misfits(values: &ArrayRef, converted: &ArrayRef) -> Vec<bool> {
    if converted.null_count() <= values.null_count() {
        return Vec::new();
    }
    let texts = values.as_string_opt::<i32>();
    let is_blank =
        |row| values.is_null(row) || texts.is_some_and(|texts| texts.value(row).trim().is_empty());
    (0..values.len())
        .map(|row| converted.is_null(row) && !is_blank(row))
        .collect()
}

fn cast_keeps_values(from: &DataType, to: &DataType) -> bool {
    *to == DataType::Utf8
        || types::evolve(to, from).as_ref() == Some(to)
        || (types::is_datetime(to) && types::is_datetime(from))
}

fn try_cast(values: &ArrayRef, to: &DataType, options: &ReadOptions) -> Result<ArrayRef> {
    cast(values, to, &CastMode::Try, options.dialect)
}

fn from_json(values: &StringArray, to: &DataType, options: &ReadOptions) -> Result<Typed> {
    let rules = FileRules {
        minds_new_keys: options.rescued_column.is_some(),
        from_strings: &|texts, to| from_json_strings(texts, to, options),
    };
    let values = values.iter().collect_vec();
    json::read(&values, to, Some(&rules), options.dialect)
}

/// Converts the contents of JSON strings, in which numbers may be spelt as in some country.
fn from_json_strings(texts: &ArrayRef, to: &DataType, options: &ReadOptions) -> Result<ArrayRef> {
    let point = match options.point {
        Some(stated) if to.is_numeric() => stated,
        None if matches!(to, DataType::Decimal128(..)) => Point::Dot,
        _ => return from_text(texts, to, options),
    };
    let to_plain = |text: &str| point.plain(text).unwrap_or_else(|| text.into());
    let plain = texts
        .as_string::<i32>()
        .iter()
        .map(|text| text.map(to_plain));
    let plain: ArrayRef = Arc::new(plain.collect::<StringArray>());
    from_text(&plain, to, options)
}

/// Converts texts by the pattern that is given for the type, or else as TRY_CAST does.
fn from_text(texts: &ArrayRef, to: &DataType, options: &ReadOptions) -> Result<ArrayRef> {
    let Some(pattern) = options.pattern_for(to) else {
        return try_cast(texts, to, options);
    };
    let parsed = try_cast(&parse_times(texts, pattern, options)?, to, options)?;
    if !options.falls_back_to_cast {
        return Ok(parsed);
    }
    let is_unparsed = is_null(&parsed)?;
    Ok(zip(&is_unparsed, &try_cast(texts, to, options)?, &parsed)?)
}

/// The timestamps that `pattern` reads in the texts.
fn parse_times(texts: &ArrayRef, pattern: &str, options: &ReadOptions) -> Result<ArrayRef> {
    let parser = options.dialect.patterns().for_files().compile(pattern)?;
    let parse = |text: Option<&str>| {
        let text = text?.trim();
        // A pattern whose parts are all optional would take no text for 1970.
        if text.is_empty() {
            return None;
        }
        let text = options.months.in_english(text, pattern);
        parser.parse(&text, options.dialect.zone)
    };
    let times: TimestampMicrosecondArray = texts.as_string::<i32>().iter().map(parse).collect();
    Ok(Arc::new(times.with_data_type(types::timestamp())))
}
