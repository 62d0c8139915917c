//! Finds the columns of files and their types. Every row is read, so no late value comes as a
//! surprise.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType;
use futures::TryStreamExt;
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result, bail};
use lakeloom_sql::kernels::{csv, json};
use lakeloom_sql::name::same;

use super::value_types::{widen_for_text, widen_for_values, without_nulls};
use crate::sources::files::decode::{self, DecodedColumn, MAX_COLUMNS, SURPLUS_PREFIX};
use crate::sources::files::listing::InputFile;
use crate::sources::files::options::{Format, ReadOptions, Reader};
use crate::sources::files::reading::{Reading, Subject};
use crate::sources::files::spelling::{CsvColumn, InferenceInput};
use crate::storage::progress::Spellings;
use crate::storage::table::ColumnMeta;

/// What some files have told of their columns.
#[derive(Debug, Clone, Default)]
pub(crate) struct Inferred {
    pub columns: Vec<ColumnMeta>,
    /// The spellings of the columns whose numbers or dates are spelt as in some country.
    pub spellings: Spellings,
}

/// The `known` columns in their order, and then the new ones. Types start from the known ones.
pub(crate) async fn infer_columns(
    mut files: &[InputFile],
    options: &Arc<ReadOptions>,
    known: &Inferred,
    diagnostics: &Diagnostics,
) -> Result<Inferred> {
    if !options.merges_schemas && files.len() > 1 {
        files = &files[..1];
    }
    let mut pass = InferencePass::over(files, options, known, diagnostics).await?;
    if pass.has_settled_a_doubt() {
        let learned = Inferred {
            columns: known.columns.clone(),
            spellings: pass.spellings,
        };
        pass = InferencePass::over(files, options, &learned, diagnostics).await?;
    }
    for (name, doubt) in pass.doubts {
        let mut decided = options.hints.iter().chain(&known.columns);
        if !decided.any(|column| same(&column.name, &name)) {
            diagnostics.push(doubt);
        }
    }
    let mut columns: Vec<_> = pass
        .columns
        .into_values()
        .filter_map(|column| with_final_type(column, options))
        .collect();
    if options.format.decodes_as_json() {
        columns[known.columns.len()..].sort_by(|a, b| a.name.cmp(&b.name));
    }
    Ok(Inferred {
        columns,
        spellings: pass.spellings,
    })
}

/// The column once no more values will come. None if it is dropped for having had only nulls.
fn with_final_type(mut column: ColumnMeta, options: &ReadOptions) -> Option<ColumnMeta> {
    if options.json.drops_null_fields {
        column.ty = without_nulls(&column.ty)?;
    }
    column.ty = json::settle(&column.ty);
    Some(column)
}

/// One reading of all files. Columns are keyed by their names in lower case.
struct InferencePass {
    columns: IndexMap<String, ColumnMeta>,
    spellings: Spellings,
    /// The warning for each column that stays text because of its spelling.
    doubts: IndexMap<String, Error>,
}

impl InferencePass {
    async fn over(
        files: &[InputFile],
        options: &Arc<ReadOptions>,
        known: &Inferred,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let keyed = |column: &ColumnMeta| (column.name.to_lowercase(), column.clone());
        let mut pass = Self {
            columns: known.columns.iter().map(keyed).collect(),
            spellings: known.spellings.clone(),
            doubts: IndexMap::new(),
        };
        let needs_every_row = options.format.decodes_as_json() || infers_csv_types(options);
        for file in files {
            let reading = Reading::new(file, options, diagnostics);
            let mut batches = decode::batches(&reading).await?;
            while let Some(batch) = batches.try_next().await? {
                for DecodedColumn { name, values } in &batch.columns {
                    if !name.starts_with(SURPLUS_PREFIX) {
                        pass.add(name, values, &reading).await?;
                    }
                }
                if pass.columns.len() > MAX_COLUMNS {
                    bail!(Limit, "the files have more than {MAX_COLUMNS} columns");
                }
                // The header, or the footer, has told all that there is to know.
                if !needs_every_row {
                    break;
                }
            }
        }
        Ok(pass)
    }

    /// Widens the type of the column `name`, so that it holds these values too.
    async fn add(&mut self, name: &str, values: &ArrayRef, reading: &Reading) -> Result<()> {
        let options = &reading.options;
        let key = name.to_lowercase();
        let entry = self.columns.entry(key.clone());
        let column = entry.or_insert_with(|| ColumnMeta::new(name, DataType::Null));
        let is_surely_text = column.ty == DataType::Utf8 && !self.doubts.contains_key(&key);
        if !infers_csv_types(options) || is_surely_text {
            column.ty = widen_for_values(&column.ty, values, options)
                .map_err(|error| error.help(format!("in {}", reading.file.shown)))?;
            return Ok(());
        }
        let csv_column = CsvColumn {
            name,
            values,
            known: self.spellings.get(&key),
            reading,
        };
        match csv_column.for_inference().await? {
            InferenceInput::Values { values, learned } => {
                column.ty = widen_for_values(&column.ty, &values, options)?;
                if let Some(spelling) = learned {
                    self.spellings.insert(key, spelling);
                }
                if options.reader == Reader::Spark && column.ty.is_numeric() {
                    note_lost_zeros(name, &values, reading);
                }
            }
            InferenceInput::Doubt(warning) => {
                column.ty = DataType::Utf8;
                self.doubts.entry(key).or_insert(warning);
            }
        }
        Ok(())
    }

    /// Whether a later file has settled what an earlier one left open.
    fn has_settled_a_doubt(&self) -> bool {
        self.doubts
            .keys()
            .any(|key| self.spellings.contains_key(key))
    }
}

fn infers_csv_types(options: &ReadOptions) -> bool {
    options.format == Format::Csv && options.infer_types
}

/// Notes that a column of numbers has a code such as `007`, if it has.
fn note_lost_zeros(name: &str, values: &ArrayRef, reading: &Reading) {
    let mut texts = values.as_string::<i32>().iter().flatten();
    let Some(code) = texts.find(|text| csv::is_code(text)) else {
        return;
    };
    let shown = &reading.file.shown;
    let message =
        format!("{shown}: as on Spark, `{name}` is a number, so '{code}' loses its start");
    let note = Kind::Data
        .note(message)
        .at(&reading.options.place)
        .help("to keep such codes, give a schema in which the column is a STRING");
    reading.warn_once(Subject::Column(name.to_owned()), note);
}

/// The columns that `key=value` folders stand for. Spark's reader always infers their types, but
/// never BOOLEAN.
pub(crate) fn infer_partitions(files: &[InputFile], options: &ReadOptions) -> Vec<ColumnMeta> {
    let is_spark = options.reader == Reader::Spark;
    let mut found = IndexMap::new();
    for (key, value) in files.iter().flat_map(InputFile::partitions) {
        let ty = found.entry(key.to_owned()).or_insert(DataType::Null);
        *ty = if options.infer_types || is_spark {
            widen_for_text(ty.clone(), &value.unwrap_or_default(), options)
        } else {
            DataType::Utf8
        };
        if is_spark && *ty == DataType::Boolean {
            *ty = DataType::Utf8;
        }
    }
    let column = |name: &String| {
        let ty = found.get(name).unwrap_or(&DataType::Null);
        ColumnMeta::new(name, json::settle(ty))
    };
    match &options.partition_columns {
        Some(stated) => stated.iter().map(column).collect(),
        None => found.keys().map(column).collect(),
    }
}
