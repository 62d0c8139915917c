//! What a log records about each file, in Delta's form, and which files that lets a search skip.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, make_comparator};
use datafusion::arrow::compute::{SortOptions, sort};
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::json;
use lakeloom_sql::types;

use super::DataFile;

/// Delta's default.
const COLUMNS_WITH_STATISTICS: usize = 32;

/// Parquet leaves NaN out of a float's range, and Delta has no range for booleans and bytes.
pub(crate) fn has_range(ty: &DataType) -> bool {
    (types::digits(ty).is_some() && !is_wide_amount(ty))
        || types::is_datetime(ty)
        || *ty == DataType::Utf8
}

/// Such a decimal is stored as bytes, whose range is slow to find. Unlike a whole one, it is hardly ever a key.
pub(crate) fn is_wide_amount(ty: &DataType) -> bool {
    matches!(ty, DataType::Decimal128(19.., 1..))
}

/// Some writers pass a decimal's range through a double.
fn has_exact_range(ty: &DataType) -> bool {
    has_range(ty) && !matches!(ty, DataType::Decimal128(16.., _))
}

pub(crate) fn describe(footer: &ParquetMetaData, schema: &Schema) -> Result<String> {
    let (mut least, mut greatest, mut nulls) = (Vec::new(), Vec::new(), Vec::new());
    for field in schema
        .fields()
        .iter()
        .take(COLUMNS_WITH_STATISTICS)
        .filter(|field| has_range(field.data_type()))
    {
        let column = StatisticsConverter::try_new(
            field.name(),
            schema,
            footer.file_metadata().schema_descr(),
        )?;
        let (name, groups) = (json::quoted(field.name()), footer.row_groups());
        let ends = [
            (&mut least, column.row_group_mins(groups)?, false),
            (&mut greatest, column.row_group_maxes(groups)?, true),
        ];
        for (members, values, descending) in ends {
            let first = json::write(
                &sort(
                    &values,
                    Some(SortOptions {
                        descending,
                        nulls_first: false,
                    }),
                )?,
                false,
                Dialect::STORAGE,
            )?;
            members.extend(
                first
                    .iter()
                    .next()
                    .flatten()
                    .map(|value| format!("{name}:{value}")),
            );
        }
        nulls.push(format!(
            "{name}:{}",
            column
                .row_group_null_counts(groups)?
                .iter()
                .flatten()
                .sum::<u64>()
        ));
    }
    let [least, greatest, nulls] = [least, greatest, nulls].map(|members| members.join(","));
    let rows = footer.file_metadata().num_rows();
    Ok(format!(
        r#"{{"numRecords":{rows},"minValues":{{{least}}},"maxValues":{{{greatest}}},"nullCount":{{{nulls}}}}}"#
    ))
}

fn lookup<'a>(file: &'a DataFile, path: &[&str]) -> Option<&'a str> {
    path.iter().try_fold(file.stats.as_deref()?, |json, key| {
        Some(json::object(json)?.get(*key)?.get())
    })
}

pub(crate) fn row_count(file: &DataFile) -> Option<u64> {
    let stored: u64 = lookup(file, &["numRecords"])?.parse().ok()?;
    stored.checked_sub(
        file.deleted
            .as_ref()
            .map_or(0, |deleted| deleted.rows.len() as u64),
    )
}

/// For each file, whether it may hold a row with one of these `keys`.
pub(crate) fn may_hold(files: &[DataFile], keys: &RecordBatch) -> Result<Vec<bool>> {
    let mut possible = vec![keys.num_rows() > 0; files.len()];
    for (field, values) in keys
        .schema()
        .fields()
        .iter()
        .zip(keys.columns())
        .filter(|(field, _)| has_exact_range(field.data_type()))
    {
        let read = |part| {
            let texts = files
                .iter()
                .map(|file| lookup(file, &[part, field.name()]))
                .collect_vec();
            json::read(&texts, field.data_type(), None, Dialect::STORAGE).map(|typed| typed.column)
        };
        let (least, greatest) = (read("minValues")?, past_rounding(read("maxValues")?)?);
        let sorted =
            sort(values, None)?.slice(values.null_count(), values.len() - values.null_count());
        let compare = |ends: &ArrayRef| make_comparator(&sorted, ends, SortOptions::default());
        let (to_least, to_greatest, positions) = (
            compare(&least)?,
            compare(&greatest)?,
            (0..sorted.len()).collect_vec(),
        );
        for (index, file) in files
            .iter()
            .enumerate()
            .filter(|(index, _)| least.is_valid(*index) && greatest.is_valid(*index))
        {
            let first = positions.partition_point(|key| to_least(*key, index).is_lt());
            let in_range = first < sorted.len() && to_greatest(first, index).is_le();
            possible[index] &= in_range
                || (values.null_count() > 0
                    && lookup(file, &["nullCount", field.name()]) != Some("0"));
        }
    }
    Ok(possible)
}

/// Delta cuts a timestamp in statistics down to milliseconds.
fn past_rounding(greatest: ArrayRef) -> Result<ArrayRef> {
    if !matches!(greatest.data_type(), DataType::Timestamp(..)) {
        return Ok(greatest);
    }
    let millisecond = ScalarValue::DurationMicrosecond(Some(1000)).to_scalar()?;
    Ok(Arc::new(datafusion::arrow::compute::kernels::numeric::add(
        &greatest,
        &millisecond,
    )?))
}
