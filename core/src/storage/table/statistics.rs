//! What a log records about each file, in Delta's form, and which files that lets a search skip.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::compute::{SortOptions, cast, sort};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::json;
use lakeloom_sql::types;

use super::DataFile;
use super::sorted_keys::{Ranges, SortedKeys};

/// How many of a table's first columns get statistics. This is Delta's default.
const COLUMNS_WITH_STATISTICS: usize = 32;

/// About how many files an estimate looks at.
const SAMPLED_FILES: usize = 8;

/// The member that names the floating-point columns which have neither NaN nor an infinity. Parquet
/// leaves NaN out of a range, and so do some writers of logs, so no other float's range is trusted.
const FINITE: &str = "lakeloomFinite";

/// Some logs have this for a time in the year 0, where the first day of the year 1 begins in a zone
/// ahead of UTC.
const AMBIGUOUS_DAY: &str = "\"0001-12-31T";

/// Whether every file's least and greatest value of this type are recorded. Delta has no range for
/// booleans and bytes.
pub(crate) fn has_range(ty: &DataType) -> bool {
    let is_exact_number = types::digits(ty).is_some() && !is_wide_amount(ty);
    is_exact_number || types::is_datetime(ty) || *ty == DataType::Utf8
}

/// Whether `ty` is a decimal with a fraction and over 18 digits. It is stored as bytes, whose range
/// is slow to find. Unlike a whole one, it is hardly ever a key.
pub(crate) fn is_wide_amount(ty: &DataType) -> bool {
    matches!(ty, DataType::Decimal128(19.., 1..))
}

/// Whether a recorded range can be trusted. Some writers pass a decimal's range through a double.
fn has_exact_range(ty: &DataType) -> bool {
    has_range(ty) && !matches!(ty, DataType::Decimal128(16.., _))
}

/// The statistics of the file that has this footer, as Delta's JSON. `finite` has the positions of
/// the floating-point columns that have only finite numbers.
pub(crate) fn describe(
    footer: &ParquetMetaData,
    schema: &Schema,
    finite: &[usize],
) -> Result<String> {
    let groups = footer.row_groups();
    let parquet_schema = footer.file_metadata().schema_descr();
    let mut least = Vec::new();
    let mut greatest = Vec::new();
    let mut nulls = Vec::new();
    let mut floats = Vec::new();
    let fields = schema.fields().iter().take(COLUMNS_WITH_STATISTICS);
    for (index, field) in fields.enumerate() {
        let name = json::quoted(field.name());
        if finite.contains(&index) {
            floats.push(format!("{name}:true"));
        } else if !has_range(field.data_type()) {
            continue;
        }
        let column = StatisticsConverter::try_new(field.name(), schema, parquet_schema)?;
        let minima = column.row_group_mins(groups)?;
        let maxima = column.row_group_maxes(groups)?;
        if let Some(value) = first_as_json(&minima, SortOptions::default().asc())? {
            least.push(format!("{name}:{value}"));
        }
        if let Some(value) = first_as_json(&maxima, SortOptions::default().desc())? {
            greatest.push(format!("{name}:{value}"));
        }
        let null_counts = column.row_group_null_counts(groups)?;
        let null_count: u64 = null_counts.iter().flatten().sum();
        nulls.push(format!("{name}:{null_count}"));
    }
    let mut members = vec![
        format!(r#""numRecords":{}"#, footer.file_metadata().num_rows()),
        format!(r#""minValues":{{{}}}"#, least.join(",")),
        format!(r#""maxValues":{{{}}}"#, greatest.join(",")),
        format!(r#""nullCount":{{{}}}"#, nulls.join(",")),
    ];
    if !floats.is_empty() {
        members.push(format!(r#""{FINITE}":{{{}}}"#, floats.join(",")));
    }
    Ok(format!("{{{}}}", members.join(",")))
}

/// The first of `values` in this order that is not NULL, as JSON.
fn first_as_json(values: &ArrayRef, order: SortOptions) -> Result<Option<String>> {
    let mut sorted = sort(values, Some(order.nulls_last()))?;
    // The column may be widened later, and the double 0.1 lies below the float 0.1.
    if *sorted.data_type() == DataType::Float32 {
        sorted = cast(&sorted, &DataType::Float64)?;
    }
    let keep_nulls = false;
    let texts = json::write(&sorted, keep_nulls, Dialect::STORAGE)?;
    Ok(texts.iter().next().flatten().map(str::to_owned))
}

/// The JSON at this path in a file's statistics.
fn lookup<'a>(file: &'a DataFile, path: &[&str]) -> Option<&'a str> {
    let mut found = file.stats.as_deref()?;
    for key in path {
        found = json::object(found)?.get(*key)?.get();
    }
    Some(found)
}

/// How many rows a file stores, deleted ones included, if its statistics say so.
pub(super) fn stored_rows(file: &DataFile) -> Option<u64> {
    lookup(file, &["numRecords"])?.parse().ok()
}

/// A file with no statistics but the number of its rows.
pub(crate) fn without_values(file: &DataFile) -> DataFile {
    DataFile {
        stats: stored_rows(file).map(|rows| format!(r#"{{"numRecords":{rows}}}"#)),
        added_at: None,
        ..file.clone()
    }
}

/// How many rows of a file count, if its statistics say so.
pub(crate) fn row_count(file: &DataFile) -> Option<u64> {
    let stored = stored_rows(file)?;
    match &file.deleted {
        Some(deleted) => stored.checked_sub(deleted.cardinality),
        None => Some(stored),
    }
}

pub(super) fn null_count(file: &DataFile, column: &str) -> Option<u64> {
    lookup(file, &["nullCount", column])?.parse().ok()
}

/// Whether a file is known to have only finite numbers in a floating-point column.
pub(super) fn is_finite(file: &DataFile, column: &str) -> bool {
    lookup(file, &[FINITE, column]).is_some()
}

/// The range of each column whose bounds are whole numbers, in a sample of the files.
pub(super) fn integer_ranges(files: &[DataFile]) -> HashMap<String, RangeInclusive<i64>> {
    let sample = files.iter().step_by(files.len() / SAMPLED_FILES + 1);
    let mut ranges = HashMap::<_, RangeInclusive<i64>>::new();
    for file in sample.chain(files.last()) {
        let bounds = ["minValues", "maxValues"].map(|end| json::object(lookup(file, &[end])?));
        for (column, bound) in bounds.into_iter().flatten().flatten() {
            if let Ok(bound) = bound.get().parse::<i64>() {
                let range = ranges.entry(column).or_insert(bound..=bound);
                *range = bound.min(*range.start())..=bound.max(*range.end());
            }
        }
    }
    ranges
}

/// A file's statistics, with Delta's mark that its least and greatest values may have been deleted.
pub(super) fn with_wide_bounds(file: &DataFile) -> Option<String> {
    const TIGHT: &str = "tightBounds";
    let members = json::object(file.stats.as_deref()?)?;
    let others = members.iter().filter(|(name, _)| *name != TIGHT);
    let mut others = others.map(|(name, value)| format!("{}:{value}", json::quoted(name)));
    Some(format!(r#"{{{},"{TIGHT}":false}}"#, others.join(",")))
}

/// One end of a column's range.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Least,
    Greatest,
}

/// For each file, a value that none of a column's lies beyond. It is NULL where that is unknown.
pub(super) fn bounds(files: &[DataFile], bound: Bound, field: &Field) -> Result<Option<ArrayRef>> {
    if !has_exact_range(field.data_type()) && !field.data_type().is_floating() {
        return Ok(None);
    }
    Ok(Some(match bound {
        Bound::Least => statistic(files, "minValues", field)?,
        Bound::Greatest => past_rounding(statistic(files, "maxValues", field)?)?,
    }))
}

/// For each file, whether its statistics of a column leave room for one of these `keys`.
pub(super) fn may_hold(files: &[DataFile], field: &Field, keys: &SortedKeys) -> Result<Vec<bool>> {
    let least = bounds(files, Bound::Least, field)?;
    let greatest = bounds(files, Bound::Greatest, field)?;
    let (Some(least), Some(greatest)) = (least, greatest) else {
        return Ok(vec![true; files.len()]);
    };
    let may_have_null = |index: usize| null_count(&files[index], field.name()) != Some(0);
    keys.may_lie_in(&Ranges { least, greatest }, may_have_null)
}

/// One end of a column's range, with a value for each file. It is NULL where none can be trusted.
fn statistic(files: &[DataFile], name: &str, field: &Field) -> Result<ArrayRef> {
    let path = [name, field.name()];
    let text_of = |file| {
        let text = lookup(file, &path)?;
        let may_hide_nan = field.data_type().is_floating() && !is_finite(file, field.name());
        (!may_hide_nan && !text.starts_with(AMBIGUOUS_DAY)).then_some(text)
    };
    let texts = files.iter().map(text_of).collect_vec();
    Ok(json::read(&texts, field.data_type(), None, Dialect::STORAGE)?.column)
}

/// Raises the greatest timestamps by a millisecond, since Delta cuts those in statistics down to
/// milliseconds.
fn past_rounding(greatest: ArrayRef) -> Result<ArrayRef> {
    if !matches!(greatest.data_type(), DataType::Timestamp(..)) {
        return Ok(greatest);
    }
    let millisecond = ScalarValue::DurationMicrosecond(Some(1000)).to_scalar()?;
    Ok(numeric::add(&greatest, &millisecond)?)
}
