//! Finds the columns of files and their types. Every row is read, so no late value comes as a surprise.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType::{self, *};
use futures::TryStreamExt;
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Result, bail};
use lakeloom_sql::kernels::{csv, json};
use lakeloom_sql::name::same;
use lakeloom_sql::types;

use super::options::Reader;
use super::spelling::{Column, Respelt};
use super::{Format, InputFile, MAX_COLUMNS, ReadOptions, Reading, SURPLUS};
use crate::storage::progress::Spellings;
use crate::storage::table::ColumnMeta;

#[derive(Debug, Clone, Default)]
pub(crate) struct Inferred {
    pub columns: Vec<ColumnMeta>,
    /// Of the columns whose numbers or dates are spelt as in some country.
    pub spellings: Spellings,
}

/// The `known` columns in their order, and then the new ones. Types start from those that are known.
pub(crate) async fn infer_columns(
    files: &[InputFile],
    options: &Arc<ReadOptions>,
    known: &Inferred,
    diagnostics: &Diagnostics,
) -> Result<Inferred> {
    let files = if options.merges_schemas {
        files
    } else {
        &files[..files.len().min(1)]
    };
    let mut pass = Pass::over(files, options, known, diagnostics).await?;
    // A later file may settle what an earlier one left open.
    if pass
        .doubts
        .keys()
        .any(|name| pass.spellings.contains_key(name))
    {
        let learned = Inferred {
            columns: known.columns.clone(),
            spellings: pass.spellings,
        };
        pass = Pass::over(files, options, &learned, diagnostics).await?;
    }
    for (name, doubt) in pass.doubts {
        if !options
            .hints
            .iter()
            .chain(&known.columns)
            .any(|column| same(&column.name, &name))
        {
            diagnostics.push(doubt);
        }
    }
    let mut columns = Vec::new();
    for column in pass.columns.into_values() {
        let ty = if options.json.drops_null_fields {
            without_nulls(&column.ty)
        } else {
            Some(column.ty.clone())
        };
        columns.extend(ty.map(|ty| ColumnMeta {
            ty: json::settle(&ty),
            ..column
        }));
    }
    if options.format == Format::Json {
        columns[known.columns.len()..].sort_by(|a, b| a.name.cmp(&b.name));
    }
    Ok(Inferred {
        columns,
        spellings: pass.spellings,
    })
}

/// One reading of all files. Columns are keyed by their names in lower case.
struct Pass {
    columns: IndexMap<String, ColumnMeta>,
    spellings: Spellings,
    doubts: IndexMap<String, Error>,
}

impl Pass {
    async fn over(
        files: &[InputFile],
        options: &Arc<ReadOptions>,
        known: &Inferred,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let columns = known
            .columns
            .iter()
            .map(|column| (column.name.to_lowercase(), column.clone()))
            .collect();
        let mut pass = Self {
            columns,
            spellings: known.spellings.clone(),
            doubts: IndexMap::new(),
        };
        for file in files {
            let reading = Reading::new(file, options, diagnostics);
            let mut batches = reading.decode().await?;
            while let Some(raw) = batches.try_next().await? {
                for (name, values) in raw
                    .columns
                    .iter()
                    .filter(|(name, _)| !name.starts_with(SURPLUS))
                {
                    pass.add(name, values, &reading).await?;
                }
                if pass.columns.len() > MAX_COLUMNS {
                    bail!(Limit, "the files have more than {MAX_COLUMNS} columns");
                }
                // The header, or the footer, has told all that there is to know.
                if options.format != Format::Json
                    && !(options.format == Format::Csv && options.infer_types)
                {
                    break;
                }
            }
        }
        Ok(pass)
    }

    async fn add(&mut self, name: &str, values: &ArrayRef, reading: &Reading) -> Result<()> {
        let options = &reading.options;
        let key = name.to_lowercase();
        let column = self
            .columns
            .entry(key.clone())
            .or_insert_with(|| ColumnMeta::new(name, Null));
        let is_open = column.ty != Utf8 || self.doubts.contains_key(&key);
        if options.format != Format::Csv || !options.infer_types || !is_open {
            column.ty = infer(values, &column.ty, options)
                .map_err(|error| error.help(format!("in {}", reading.file.shown)))?;
            return Ok(());
        }
        match (Column {
            name,
            values,
            known: self.spellings.get(&key),
            reading,
        })
        .for_inference()
        .await?
        {
            Respelt::Values { values, learned } => {
                column.ty = infer(&values, &column.ty, options)?;
                self.spellings
                    .extend(learned.map(|spelling| (key, spelling)));
                if options.reader == Reader::Spark && column.ty.is_numeric() {
                    note_lost_zeros(name, &values, reading);
                }
            }
            Respelt::Doubt(warning) => {
                column.ty = Utf8;
                self.doubts.entry(key).or_insert(warning);
            }
        }
        Ok(())
    }
}

fn note_lost_zeros(name: &str, values: &ArrayRef, reading: &Reading) {
    if let Some(code) = values
        .as_string::<i32>()
        .iter()
        .flatten()
        .find(|text| csv::is_code(text))
    {
        let shown = &reading.file.shown;
        let message =
            format!("{shown}: as on Spark, `{name}` is a number, so '{code}' loses its start");
        let note = lakeloom_sql::diagnostic::Kind::Data
            .note(message)
            .at(&reading.options.place);
        reading.warn_once(
            name,
            note.help("to keep such codes, give a schema in which the column is a STRING"),
        );
    }
}

fn infer(values: &ArrayRef, so_far: &DataType, options: &ReadOptions) -> Result<DataType> {
    if options.format == Format::Parquet {
        let own = values.data_type();
        let wider =
            types::evolve(so_far, own).or_else(|| types::common(so_far, own, options.dialect));
        return Ok(wider.unwrap_or_else(|| so_far.clone()));
    }
    let mut texts = values.as_string::<i32>().iter().flatten();
    let rules = json::Inference {
        type_of: &|json| type_of_json(json, options),
        ignores_case: true,
    };
    match options.format {
        Format::Json if options.infer_types => {
            texts.try_fold(so_far.clone(), |ty, text| rules.widen(text, &ty, 0))
        }
        Format::Csv if options.infer_types => {
            Ok(texts.fold(so_far.clone(), |ty, text| widen(ty, text, options)))
        }
        _ => Ok(if so_far.is_null() {
            Utf8
        } else {
            so_far.clone()
        }),
    }
}

fn widen(so_far: DataType, text: &str, options: &ReadOptions) -> DataType {
    if so_far == Utf8 {
        return Utf8;
    }
    types::common(&so_far, &type_of(text.trim(), options), options.dialect).unwrap_or(Utf8)
}

fn type_of(text: &str, options: &ReadOptions) -> DataType {
    let ty = options
        .time_type_of(text)
        .unwrap_or_else(|| match options.reader {
            Reader::Spark => csv::spark_type_of(text),
            _ => csv::type_of(text),
        });
    if ty == Date32 && !options.csv.prefers_dates {
        types::timestamp()
    } else {
        ty
    }
}

/// Of a value that is no array and no object.
fn type_of_json(text: &str, options: &ReadOptions) -> DataType {
    let wanted = &options.json;
    let is_time = || {
        let text = json::unquoted(text).unwrap_or_default();
        types::is_datetime(
            &options
                .time_type_of(&text)
                .unwrap_or_else(|| csv::type_of(&text)),
        )
    };
    match json::type_of(text) {
        _ if wanted.drops_null_fields && text == "\"\"" => Null,
        _ if wanted.primitives_as_text => Utf8,
        Utf8 if wanted.infers_timestamps && is_time() => types::timestamp(),
        Float64 if wanted.prefers_decimals => decimal_of(text).unwrap_or(Float64),
        ty => ty,
    }
}

/// The narrowest that holds a number with a point and no exponent.
fn decimal_of(number: &str) -> Option<DataType> {
    let (whole, fraction) = number.trim_start_matches(['-', '0']).split_once('.')?;
    let precision = whole.len() + fraction.len();
    let fits = precision <= 38 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    fits.then(|| types::decimal(precision as i32, fraction.len() as i32))
}

/// The parts of a type that some value has filled.
fn without_nulls(ty: &DataType) -> Option<DataType> {
    match ty {
        Null => None,
        List(item) => without_nulls(item.data_type()).map(types::array),
        Struct(fields) => {
            let filled: Vec<_> = fields
                .iter()
                .filter_map(|it| Some((it.name(), without_nulls(it.data_type())?)))
                .collect();
            (!filled.is_empty()).then(|| types::structure(filled))
        }
        other => Some(other.clone()),
    }
}

/// The columns that `key=value` folders stand for. Spark's reader always infers their types, but never BOOLEAN.
pub(crate) fn infer_partitions(files: &[InputFile], options: &ReadOptions) -> Vec<ColumnMeta> {
    let is_spark = options.reader == Reader::Spark;
    let mut found = IndexMap::new();
    for (key, value) in files.iter().flat_map(InputFile::partitions) {
        let ty = found.entry(key.to_owned()).or_insert(Null);
        *ty = if options.infer_types || is_spark {
            widen(ty.clone(), &value.unwrap_or_default(), options)
        } else {
            Utf8
        };
        if is_spark && *ty == Boolean {
            *ty = Utf8;
        }
    }
    let names = options
        .partition_columns
        .clone()
        .unwrap_or_else(|| found.keys().cloned().collect());
    names
        .iter()
        .map(|name| ColumnMeta::new(name, json::settle(found.get(name).unwrap_or(&Null))))
        .collect()
}
