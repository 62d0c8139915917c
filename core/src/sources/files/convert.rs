//! Gives a raw column the type that the schema has for it.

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
use lakeloom_sql::kernels::pattern::Pattern;
use lakeloom_sql::types;

use super::{Format, ReadOptions};
use crate::storage::progress::Point;

pub(crate) fn convert(values: &ArrayRef, to: &DataType, options: &ReadOptions) -> Result<Typed> {
    let dialect = options.dialect;
    let from = values.data_type();
    let column = match options.format {
        _ if from.is_null() => {
            return Ok(Typed {
                column: new_null_array(to, values.len()),
                misfits: Vec::new(),
            });
        }
        Format::Json => return from_json(values.as_string(), to, options),
        // By way of JSON, 1.5 does not pass for 1.
        Format::Parquet if !holds(to, from) => {
            return from_json(&json::write(values, false, dialect)?, to, options);
        }
        Format::Parquet => nested::by_name(values, to, &|leaf, to| {
            cast(leaf, to, &CastMode::Try, dialect)
        })?,
        _ if types::can_cast(from, to, dialect) => from_text(values, to, options)?,
        _ => new_null_array(to, values.len()),
    };
    let is_blank = |row| {
        values.is_null(row)
            || values
                .as_string_opt::<i32>()
                .is_some_and(|it| it.value(row).trim().is_empty())
    };
    let mut misfits = Vec::new();
    if column.null_count() > values.null_count() {
        misfits.extend((0..values.len()).map(|row| column.is_null(row) && !is_blank(row)));
    }
    Ok(Typed { column, misfits })
}

/// Whether a cast from the one type to the other keeps each value.
fn holds(to: &DataType, from: &DataType) -> bool {
    *to == DataType::Utf8
        || types::evolve(to, from).as_ref() == Some(to)
        || (types::is_datetime(to) && types::is_datetime(from))
}

fn from_json(values: &StringArray, to: &DataType, options: &ReadOptions) -> Result<Typed> {
    let from_strings = |texts: &ArrayRef, to: &DataType| {
        let usual_point = matches!(to, DataType::Decimal128(..)).then_some(Point::Dot);
        let Some(point) = options.point.or(usual_point).filter(|_| to.is_numeric()) else {
            return from_text(texts, to, options);
        };
        let plain = texts
            .as_string::<i32>()
            .iter()
            .map(|text| text.map(|text| point.plain(text).unwrap_or_else(|| text.into())));
        from_text(
            &(Arc::new(plain.collect::<StringArray>()) as ArrayRef),
            to,
            options,
        )
    };
    let rules = FileRules {
        minds_new_keys: options.rescued_column.is_some(),
        from_strings: &from_strings,
    };
    json::read(
        &values.iter().collect_vec(),
        to,
        Some(&rules),
        options.dialect,
    )
}

fn from_text(texts: &ArrayRef, to: &DataType, options: &ReadOptions) -> Result<ArrayRef> {
    let dialect = options.dialect;
    let Some(pattern) = options.pattern_for(to) else {
        return cast(texts, to, &CastMode::Try, dialect);
    };
    let parser = Pattern::get(pattern)?;
    // A pattern whose parts are all optional would take no text for 1970.
    let parse = |text: &str| {
        parser
            .parse(&options.months.in_english(text, pattern), dialect.zone)
            .filter(|_| !text.is_empty())
    };
    let times: TimestampMicrosecondArray = texts
        .as_string::<i32>()
        .iter()
        .map(|text| parse(text?.trim()))
        .collect();
    let times: ArrayRef = Arc::new(times.with_data_type(types::timestamp()));
    let parsed = cast(&times, to, &CastMode::Try, dialect)?;
    if !options.falls_back_to_cast {
        return Ok(parsed);
    }
    Ok(zip(
        &is_null(&parsed)?,
        &cast(texts, to, &CastMode::Try, dialect)?,
        &parsed,
    )?)
}
