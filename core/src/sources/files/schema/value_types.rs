//! The types that values suggest. A column starts as NULL, and widens to hold each value.

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType::{self, Date32, Float64, List, Null, Struct, Utf8};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::{csv, json};
use lakeloom_sql::types;

use crate::sources::files::options::{Format, ReadOptions, Reader};
use crate::sources::files::xml;

const MAX_DECIMAL_PRECISION: usize = 38;

/// The type that holds the `values` of a decoded column, and all that `so_far` does.
pub(super) fn widen_for_values(
    so_far: &DataType,
    values: &ArrayRef,
    options: &ReadOptions,
) -> Result<DataType> {
    let texts = || values.as_string::<i32>().iter().flatten();
    let mut ty = so_far.clone();
    match options.format {
        Format::Xml => {
            let widen =
                |so_far: &DataType, text: &str| match widen_for_text(so_far.clone(), text, options)
                {
                    _ if !options.infer_types => Utf8,
                    DataType::Int32 => DataType::Int64,
                    ty => ty,
                };
            for value in texts().flat_map(serde_json::from_str) {
                ty = xml::widen_for(&ty, &value, &options.xml, &widen);
            }
        }
        Format::Parquet => {
            let own = values.data_type();
            if let Some(evolved) = types::evolve(so_far, own) {
                ty = evolved;
            } else if let Some(common) = types::common(so_far, own, options.dialect) {
                ty = common;
            }
        }
        Format::Json if options.infer_types => {
            let rules = json::Inference {
                type_of: &|json| type_of_json(json, options),
                ignores_case: true,
            };
            for text in texts() {
                ty = rules.widen(text, &ty, 0)?;
            }
        }
        Format::Csv if options.infer_types => {
            for text in texts() {
                ty = widen_for_text(ty, text, options);
            }
        }
        _ if so_far.is_null() => ty = Utf8,
        _ => {}
    }
    Ok(ty)
}

/// The type that holds a value of CSV or of a folder's name, and all that `so_far` does.
pub(super) fn widen_for_text(so_far: DataType, text: &str, options: &ReadOptions) -> DataType {
    if so_far == Utf8 {
        return Utf8;
    }
    let own = type_of_text(text.trim(), options);
    types::common(&so_far, &own, options.dialect).unwrap_or(Utf8)
}

fn type_of_text(text: &str, options: &ReadOptions) -> DataType {
    let ty = match options.time_type_of(text) {
        Some(ty) => ty,
        None if options.reader == Reader::Spark => csv::spark_type_of(text),
        None => csv::type_of(text),
    };
    if ty == Date32 && !options.csv.prefers_dates {
        return types::timestamp();
    }
    ty
}

/// The type of a JSON value that is no array and no object.
fn type_of_json(text: &str, options: &ReadOptions) -> DataType {
    let wanted = &options.json;
    if wanted.drops_null_fields && text == "\"\"" {
        return Null;
    }
    if wanted.primitives_as_text {
        return Utf8;
    }
    match json::type_of(text) {
        Utf8 if wanted.infers_timestamps && is_time(text, options) => types::timestamp(),
        Float64 if wanted.prefers_decimals => decimal_of(text).unwrap_or(Float64),
        ty => ty,
    }
}

/// Whether a JSON string holds a date or a time.
fn is_time(string: &str, options: &ReadOptions) -> bool {
    let text = json::unquoted(string).unwrap_or_default();
    let by_pattern = options.time_type_of(&text);
    types::is_datetime(&by_pattern.unwrap_or_else(|| csv::type_of(&text)))
}

/// The narrowest decimal type that holds a number with a point and no exponent.
fn decimal_of(number: &str) -> Option<DataType> {
    let (whole, fraction) = number.trim_start_matches(['-', '0']).split_once('.')?;
    let precision = whole.len() + fraction.len();
    if precision > MAX_DECIMAL_PRECISION || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    Some(types::decimal(precision as i32, fraction.len() as i32))
}

/// The parts of a type that some value has filled.
pub(super) fn without_nulls(ty: &DataType) -> Option<DataType> {
    match ty {
        Null => None,
        List(item) => without_nulls(item.data_type()).map(types::array),
        Struct(fields) => {
            let filled: Vec<_> = fields
                .iter()
                .filter_map(|field| Some((field.name(), without_nulls(field.data_type())?)))
                .collect();
            if filled.is_empty() {
                return None;
            }
            Some(types::structure(filled))
        }
        other => Some(other.clone()),
    }
}
