//! Finds the columns of files and their types. Every row is read, so no late value comes as a surprise.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType::{self, *};
use futures::TryStreamExt;
use indexmap::IndexMap;

use super::advice::{DateReading, NumberReading};
use super::{Format, InputFile, MAX_COLUMNS, Options, Reading, SURPLUS};
use crate::error::{Diagnostics, Error, Kind, Result, bail};
use crate::name::same;
use crate::sql::kernels::pattern::Pattern;
use crate::sql::kernels::{csv, json};
use crate::sql::types;
use crate::table::ColumnMeta;

/// The `known` columns in their order, and then the new ones. Types start from those that are known.
pub async fn infer_columns(
    files: &[InputFile],
    options: &Arc<Options>,
    known: &[ColumnMeta],
    diagnostics: &Diagnostics,
) -> Result<Vec<ColumnMeta>> {
    let mut columns: IndexMap<_, _> = known.iter().map(|column| (column.name.to_lowercase(), column.clone())).collect();
    let mut doubts = IndexMap::new();
    for file in files {
        let mut batches = Reading::new(file, options, diagnostics).decode().await?;
        while let Some(raw) = batches.try_next().await? {
            for (name, values) in raw.columns.into_iter().filter(|(name, _)| !name.starts_with(SURPLUS)) {
                let column = columns.entry(name.to_lowercase()).or_insert_with(|| ColumnMeta::new(&name, Null));
                column.ty =
                    infer(&values, &column.ty, options).map_err(|error| error.help(format!("in {}", file.shown)))?;
                if options.format == Format::Csv && options.infer_types && column.ty == Utf8 {
                    doubts.entry(column.name.clone()).or_insert_with(|| doubt(&column.name, &values));
                }
            }
            if columns.len() > MAX_COLUMNS {
                bail!(Limit, "the files have more than {MAX_COLUMNS} columns");
            }
            // The header, or the footer, has told all that there is to know.
            if options.format != Format::Json && !(options.format == Format::Csv && options.infer_types) {
                break;
            }
        }
    }
    for (name, doubt) in doubts {
        let is_settled = options.hints.iter().chain(known).any(|column| same(&column.name, &name));
        if let Some(warning) = doubt.filter(|_| !is_settled) {
            diagnostics.push(warning.at(&options.place));
        }
    }
    let mut columns: Vec<_> =
        columns.into_values().map(|column| ColumnMeta { ty: json::settle(&column.ty), ..column }).collect();
    if options.format == Format::Json {
        columns[known.len()..].sort_by(|a, b| a.name.cmp(&b.name));
    }
    Ok(columns)
}

fn infer(values: &ArrayRef, so_far: &DataType, options: &Options) -> Result<DataType> {
    if options.format == Format::Parquet {
        let own = values.data_type();
        return Ok(types::evolve(so_far, own)
            .or_else(|| types::common(so_far, own, options.dialect))
            .unwrap_or_else(|| so_far.clone()));
    }
    let mut texts = values.as_string::<i32>().iter().flatten();
    match options.format {
        Format::Json if options.infer_types => texts.try_fold(so_far.clone(), |ty, text| json::infer(text, &ty, 0)),
        Format::Csv if options.infer_types => texts.try_fold(so_far.clone(), |ty, text| widen(ty, text, options)),
        _ => Ok(if so_far.is_null() { Utf8 } else { so_far.clone() }),
    }
}

fn widen(so_far: DataType, text: &str, options: &Options) -> Result<DataType> {
    if so_far == Utf8 {
        return Ok(Utf8);
    }
    Ok(types::common(&so_far, &type_of(text.trim(), options)?, options.dialect).unwrap_or(Utf8))
}

fn type_of(text: &str, options: &Options) -> Result<DataType> {
    for (pattern, ty) in [(&options.date_format, Date32), (&options.timestamp_format, types::timestamp())] {
        if let Some(pattern) = pattern
            && !text.is_empty()
            && Pattern::get(pattern)?.parse(text, options.dialect.zone).is_some()
        {
            return Ok(ty);
        }
    }
    Ok(csv::type_of(text))
}

/// Why values that look like dates or numbers of some country stay text, and what to do about it.
fn doubt(column: &str, values: &ArrayRef) -> Option<Error> {
    let texts = values.as_string::<i32>().iter().flatten().map(str::trim);
    let mut texts: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
    let warning = |example: &str, readings: usize, what: &str| {
        let reason = if readings > 1 { "can mean two things".into() } else { format!("are not {what}") };
        Kind::Data.warning(format!("`{column}` is read as text, because values such as '{example}' {reason}"))
    };
    let dates = DateReading::all(&texts);
    if !dates.is_empty() {
        let offer = |warning, reading: &DateReading| {
            reading.offer(warning, if reading.has_clock { "timestampFormat" } else { "dateFormat" })
        };
        return Some(dates.iter().fold(warning(texts[0], dates.len(), "ISO dates"), offer));
    }
    let example = texts.iter().position(|text| text.contains(','))?;
    texts.swap(0, example);
    let numbers = NumberReading::all(column, &texts);
    if numbers.is_empty() {
        return None;
    }
    Some(
        numbers
            .iter()
            .fold(warning(texts[0], numbers.len(), "plain numbers"), |warning, reading| reading.offer(warning)),
    )
}

/// The columns that `key=value` folders stand for.
pub fn infer_partitions(files: &[InputFile], options: &Options) -> Result<Vec<ColumnMeta>> {
    let mut found = IndexMap::new();
    for (key, value) in files.iter().flat_map(InputFile::partitions) {
        let ty = found.entry(key.to_owned()).or_insert(Null);
        *ty = if options.infer_types { widen(ty.clone(), &value.unwrap_or_default(), options)? } else { Utf8 };
    }
    let names = options.partition_columns.clone().unwrap_or_else(|| found.keys().cloned().collect());
    Ok(names.iter().map(|name| ColumnMeta::new(name, json::settle(found.get(name).unwrap_or(&Null)))).collect())
}
