//! Gives raw columns the types of a schema. What does not fit is rescued or reported.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::arrow::array::*;
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::{DataType, Fields, SchemaRef};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::misfit::{self, Misfit};
use super::{Format, Options, Raw, Reading};
use crate::error::{Kind, Result};
use crate::name::same;
use crate::sql::kernels::cast::{Mode, cast};
use crate::sql::kernels::json::{self, Typed};
use crate::sql::kernels::nested;
use crate::sql::kernels::pattern::Pattern;
use crate::sql::types;
use crate::table::{ColumnMeta, schema_of};

pub const RESCUED_DATA: &str = "_rescued_data";

/// The columns that a reader gives: data, partitions, the rescued data if any, and `_metadata`.
pub struct Layout {
    pub options: Arc<Options>,
    pub columns: Vec<ColumnMeta>,
    pub partitions: Vec<ColumnMeta>,
    pub rows_read: Arc<AtomicU64>,
    /// Those that reading has found so far, one for a column.
    pub misfits: parking_lot::Mutex<Vec<Misfit>>,
}

fn metadata_fields() -> Fields {
    use DataType::{Int64, Utf8};
    let names =
        ["file_path", "file_name", "file_size", "file_block_start", "file_block_length", "file_modification_time"];
    types::fields(names.into_iter().zip([Utf8, Utf8, Int64, Int64, Int64, types::timestamp()]))
}

fn metadata(reading: &Reading, rows: usize) -> Result<ArrayRef> {
    let (file, mut known) = (&reading.file, reading.metadata.lock());
    if let Some(column) = known.as_ref().filter(|column| column.len() >= rows) {
        return Ok(column.slice(0, rows));
    }
    let (name, size) = (file.name.rsplit('/').next().unwrap_or_default(), file.size as i64);
    let values: [ScalarValue; 6] = [
        file.shown.as_str().into(),
        name.into(),
        size.into(),
        0i64.into(),
        size.into(),
        types::timestamp_value(file.modified_micros),
    ];
    let members = values.iter().map(|value| value.to_array_of_size(rows)).try_collect()?;
    Ok(known.insert(Arc::new(StructArray::try_new(metadata_fields(), members, None)?)).clone())
}

impl Layout {
    /// A folder's value beats a column of the same name in the file.
    pub fn data_columns(&self) -> impl Iterator<Item = &ColumnMeta> {
        let taken = self.partitions.iter().map(|column| &column.name).chain(&self.options.rescued_column);
        self.columns
            .iter()
            .filter(move |column| !taken.clone().any(|name| same(name, &column.name)) && column.name != "_metadata")
    }

    pub fn schema(&self) -> SchemaRef {
        let rescued = self.options.rescued_column.iter().map(|name| ColumnMeta::new(name, DataType::Utf8));
        let metadata = ColumnMeta::new("_metadata", DataType::Struct(metadata_fields()));
        let columns = self.data_columns().chain(&self.options.corrupt_column).chain(&self.partitions).cloned();
        schema_of(&columns.chain(rescued).chain([metadata]).collect_vec())
    }

    pub(super) fn conform(&self, mut raw: Raw, reading: &Reading) -> Result<RecordBatch> {
        let rows = raw.lines.len();
        self.rows_read.fetch_add(rows as u64, Ordering::Relaxed);
        let mut columns = Vec::new();
        let mut leftovers = Leftovers { members: vec![Vec::new(); rows], keep: vec![true; rows] };
        for column in self.data_columns() {
            let exact = raw.columns.iter().position(|(name, _)| *name == column.name);
            let Some(index) = exact.or_else(|| raw.columns.iter().position(|(name, _)| same(name, &column.name)))
            else {
                self.report_missing(column, &raw, reading);
                columns.push(new_null_array(&column.ty, rows));
                continue;
            };
            let (name, values) = raw.columns.remove(index);
            if name != column.name && self.options.minds_case && self.options.rescued_column.is_some() {
                reading.found(
                    "Letter case",
                    format!("`{name}` stands for `{}`", column.name),
                    Some("readerCaseSensitive => false"),
                );
            }
            let Typed { column: typed, misfits } = self.convert(&values, &column.ty)?;
            if let Some(first) = misfits.iter().position(|misfit| *misfit) {
                let texts = self.as_json(&values)?;
                leftovers.add(&name, &texts, |row| misfits[row]);
                raw.sources.iter_mut().zip(&misfits).for_each(|((_, is_corrupt), misfit)| *is_corrupt |= misfit);
                if !self.report_misfit(column, texts.value(first), raw.lines[first], reading)? {
                    leftovers.keep.iter_mut().zip(misfits).for_each(|(keep, misfit)| *keep &= !misfit);
                }
            }
            columns.push(typed);
        }
        if self.options.corrupt_column.is_some() {
            let texts = raw.sources.iter().map(|(text, is_corrupt)| is_corrupt.then_some(text));
            columns.push(Arc::new(texts.chain(std::iter::repeat(None)).take(rows).collect::<StringArray>()));
        }
        let mut from_folders = Vec::new();
        for column in &self.partitions {
            raw.columns.retain(|(name, _)| !same(name, &column.name));
            let value = reading.file.partitions().find(|(key, _)| same(key, &column.name)).and_then(|(_, value)| value);
            let values = cast(
                &ScalarValue::Utf8(value).to_array_of_size(rows)?,
                &column.ty,
                &Mode::Strict { column: column.name.clone() },
                self.options.dialect,
            );
            from_folders.push(values.map_err(|error| {
                reading
                    .error(1, error.message)
                    .help(format!("give it another type, as in `schemaHints => '{} STRING'`", column.name))
            })?);
        }
        columns.extend(from_folders);
        if self.options.rescued_column.is_some() {
            for (name, values) in &raw.columns {
                leftovers.add(name, &self.as_json(values)?, |_| true);
            }
            columns.push(leftovers.column(&reading.file.shown));
        }
        columns.push(metadata(reading, rows)?);
        Ok(filter_record_batch(&RecordBatch::try_new(self.schema(), columns)?, &leftovers.keep.into())?)
    }

    fn convert(&self, values: &ArrayRef, to: &DataType) -> Result<Typed> {
        let pattern = match to {
            DataType::Date32 => self.options.date_format.as_ref(),
            DataType::Timestamp(..) => self.options.timestamp_format.as_ref(),
            _ => None,
        };
        let texts = || values.as_string::<i32>().iter();
        let dialect = self.options.dialect;
        let column = match (self.options.format, pattern) {
            (Format::Json, None) => return json::read(&texts().collect_vec(), to, true, dialect),
            (Format::Json | Format::Csv, Some(pattern)) => {
                let (pattern, is_json) = (Pattern::get(pattern)?, self.options.format == Format::Json);
                let zone = self.options.dialect.zone;
                let parse = |text: &str| {
                    let text = if is_json { json::unquoted(text)? } else { text.trim().into() };
                    // A pattern whose parts are all optional would take no text for 1970.
                    pattern.parse(&text, zone).filter(|_| !text.is_empty())
                };
                let times = texts().map(|text| parse(text?)).collect::<TimestampMicrosecondArray>();
                let times: ArrayRef = Arc::new(times.with_data_type(types::timestamp()));
                cast(&times, to, &Mode::Try, dialect)?
            }
            (Format::Parquet, _)
                if *to != DataType::Utf8
                    && types::evolve(to, values.data_type()).as_ref() != Some(to)
                    && !(types::is_datetime(to) && types::is_datetime(values.data_type())) =>
            {
                // By way of JSON, 1.5 does not pass for 1.
                return json::read(&json::write(values, false, dialect)?.iter().collect_vec(), to, true, dialect);
            }
            (Format::Parquet, _) if to.is_nested() => {
                nested::by_name(values, to, &|leaf, to| cast(leaf, to, &Mode::Try, dialect))?
            }
            _ if types::can_cast(values.data_type(), to, dialect) => cast(values, to, &Mode::Try, dialect)?,
            _ => new_null_array(to, values.len()),
        };
        let is_blank = |row| {
            values.is_null(row)
                || values.as_string_opt::<i32>().is_some_and(|texts| {
                    texts.value(row).trim().is_empty()
                        || (self.options.format == Format::Json && texts.value(row) == "null")
                })
        };
        let lost_any = column.null_count() > values.null_count();
        let misfits = if lost_any {
            (0..values.len()).map(|row| column.is_null(row) && !is_blank(row)).collect()
        } else {
            Vec::new()
        };
        Ok(Typed { column, misfits })
    }

    fn as_json(&self, values: &ArrayRef) -> Result<StringArray> {
        if self.options.format == Format::Json {
            Ok(values.as_string().clone())
        } else {
            json::write(values, false, self.options.dialect)
        }
    }

    /// Says whether to keep the rows with such values.
    fn report_misfit(&self, column: &ColumnMeta, value: &str, line: u64, reading: &Reading) -> Result<bool> {
        let text = json::unquoted(value).unwrap_or_default();
        let shown = &value[..value.floor_char_boundary(80)];
        let message = format!("{shown} does not fit the column `{}`, of type {}", column.name, types::name(&column.ty));
        let misfit = Misfit::new(&reading.file.shown, line, column, text.trim(), &self.options);
        let problem = misfit::with_readings(reading.error(line, message), column, text.trim(), &self.options)
            .remedy(&misfit.remedy.text, misfit.remedy.fix.clone());
        let mut misfits = self.misfits.lock();
        if misfits.iter().all(|known| known.column != column.name) {
            misfits.push(misfit);
        }
        // With a column to rescue into, the vendors count no such row as malformed.
        if self.options.rescued_column.is_some() {
            reading.warn(&column.name, problem, true);
            return Ok(true);
        }
        reading.malformed(&column.name, problem, true)
    }

    fn report_missing(&self, column: &ColumnMeta, raw: &Raw, reading: &Reading) {
        if self.options.schema.is_some() && self.options.format != Format::Json && !raw.lines.is_empty() {
            let warning =
                Kind::Data.warning(format!("{} has no column `{}`, so it is NULL", reading.file.shown, column.name));
            reading
                .diagnostics
                .push(warning.at(&self.options.place).suggest(&column.name, raw.columns.iter().map(|(name, _)| name)));
        }
    }
}

/// For each row, the values that found no column, as members of a JSON object.
struct Leftovers {
    members: Vec<Vec<String>>,
    keep: Vec<bool>,
}

impl Leftovers {
    fn add(&mut self, name: &str, json: &StringArray, applies: impl Fn(usize) -> bool) {
        for (row, value) in json.iter().enumerate().filter(|(row, _)| applies(*row)) {
            self.members[row]
                .extend(value.filter(|value| *value != "null").map(|value| format!("{}:{value}", json::quoted(name))));
        }
    }

    fn column(&self, path: &str) -> ArrayRef {
        let object = |members: &Vec<String>| {
            (!members.is_empty()).then(|| format!("{{{},\"_file_path\":{}}}", members.join(","), json::quoted(path)))
        };
        Arc::new(self.members.iter().map(object).collect::<StringArray>())
    }
}
