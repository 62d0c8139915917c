//! Gives raw columns the types of a schema. What does not fit is rescued or reported.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::arrow::array::*;
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::{filter_record_batch, is_null, not, nullif};
use datafusion::arrow::datatypes::{DataType, Fields, SchemaRef};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::kernels::cast::{CastMode, cast};
use lakeloom_sql::kernels::json::{self, Typed};
use lakeloom_sql::name::same;
use lakeloom_sql::types;

use super::convert::convert;
use super::spelling::Column;
use super::{Format, Raw, ReadOptions, Reading, misfit};
use crate::storage::progress::{Misfit, Spellings};
use crate::storage::table::{ColumnMeta, schema_of};

pub(crate) const RESCUED_DATA: &str = "_rescued_data";

/// The columns that a reader gives: data, partitions, the rescued data if any, and `_metadata`.
pub struct Layout {
    pub options: Arc<ReadOptions>,
    pub columns: Vec<ColumnMeta>,
    pub partitions: Vec<ColumnMeta>,
    /// For a file that does not settle them by itself.
    pub spellings: Spellings,
    pub rows_read: Arc<AtomicU64>,
    /// Those that reading has found so far, one for a column.
    pub misfits: parking_lot::Mutex<Vec<Misfit>>,
}

fn metadata_fields() -> Fields {
    use DataType::{Int64, Utf8};
    let names = [
        "file_path",
        "file_name",
        "file_size",
        "file_block_start",
        "file_block_length",
        "file_modification_time",
    ];
    types::fields(
        names
            .into_iter()
            .zip([Utf8, Utf8, Int64, Int64, Int64, types::timestamp()]),
    )
}

fn metadata(reading: &Reading, rows: usize) -> Result<ArrayRef> {
    let (file, mut known) = (&reading.file, reading.metadata.lock());
    if let Some(column) = known.as_ref().filter(|column| column.len() >= rows) {
        return Ok(column.slice(0, rows));
    }
    let (name, size) = (
        file.name.rsplit('/').next().unwrap_or_default(),
        file.size as i64,
    );
    let values: [ScalarValue; 6] = [
        file.shown.as_str().into(),
        name.into(),
        size.into(),
        0i64.into(),
        size.into(),
        types::timestamp_value(file.modified_micros),
    ];
    let members = values
        .iter()
        .map(|value| value.to_array_of_size(rows))
        .try_collect()?;
    Ok(known
        .insert(Arc::new(StructArray::try_new(
            metadata_fields(),
            members,
            None,
        )?))
        .clone())
}

impl Layout {
    pub fn new(
        options: Arc<ReadOptions>,
        columns: Vec<ColumnMeta>,
        partitions: Vec<ColumnMeta>,
        spellings: Spellings,
    ) -> Self {
        Self {
            options,
            columns,
            partitions,
            spellings,
            rows_read: Arc::default(),
            misfits: Default::default(),
        }
    }

    /// A folder's value beats a column of the same name in the file.
    pub(crate) fn data_columns(&self) -> impl Iterator<Item = &ColumnMeta> {
        let taken = self
            .partitions
            .iter()
            .map(|column| &column.name)
            .chain(&self.options.rescued_column);
        self.columns.iter().filter(move |column| {
            !taken.clone().any(|name| same(name, &column.name)) && column.name != "_metadata"
        })
    }

    pub fn schema(&self) -> SchemaRef {
        let rescued = self
            .options
            .rescued_column
            .iter()
            .map(|name| ColumnMeta::new(name, DataType::Utf8));
        let metadata = ColumnMeta::new("_metadata", DataType::Struct(metadata_fields()));
        let columns = self
            .data_columns()
            .chain(&self.options.corrupt_column)
            .chain(&self.partitions)
            .cloned();
        schema_of(&columns.chain(rescued).chain([metadata]).collect_vec())
    }

    /// The raw columns that are to be numbers or times, by name, spelt as SQL reads them.
    pub(super) async fn respell(
        &self,
        raw: &Raw,
        reading: &Reading,
    ) -> Result<HashMap<String, ArrayRef>> {
        let mut respelt = HashMap::new();
        if self.options.format != Format::Csv {
            return Ok(respelt);
        }
        let typed = self
            .columns
            .iter()
            .filter(|column| column.ty != DataType::Utf8);
        let types: HashMap<String, &DataType> = typed
            .map(|column| (column.name.to_lowercase(), &column.ty))
            .collect();
        for (name, values) in &raw.columns {
            let key = name.to_lowercase();
            let Some(ty) = types.get(&key) else { continue };
            let column = Column {
                name,
                values,
                known: self.spellings.get(&key),
                reading,
            };
            respelt.insert(name.clone(), column.plain_as(ty).await?);
        }
        Ok(respelt)
    }

    pub(super) fn conform(
        &self,
        mut raw: Raw,
        respelt: HashMap<String, ArrayRef>,
        reading: &Reading,
    ) -> Result<RecordBatch> {
        let rows = raw.lines.len();
        self.rows_read.fetch_add(rows as u64, Ordering::Relaxed);
        let mut columns = Vec::new();
        let mut leftovers = Leftovers {
            members: vec![Vec::new(); rows],
            keep: vec![true; rows],
        };
        for column in self.data_columns() {
            let exact = raw
                .columns
                .iter()
                .position(|(name, _)| *name == column.name);
            let Some(index) = exact.or_else(|| {
                raw.columns
                    .iter()
                    .position(|(name, _)| same(name, &column.name))
            }) else {
                self.report_missing(column, &raw, reading);
                columns.push(new_null_array(&column.ty, rows));
                continue;
            };
            let (name, mut values) = raw.columns.remove(index);
            let mut sources = vec![(name.clone(), values.clone())];
            if self.options.format == Format::Json {
                sources.extend(take_other_spellings(&name, &mut values, &mut raw)?);
            }
            if name != column.name
                && self.options.minds_case
                && self.options.rescued_column.is_some()
            {
                reading.found(
                    "Letter case",
                    format!("`{name}` stands for `{}`", column.name),
                    Some("readerCaseSensitive => false"),
                );
            }
            let Typed {
                column: typed,
                misfits,
            } = convert(
                respelt.get(&name).unwrap_or(&values),
                &column.ty,
                &self.options,
            )?;
            if let Some(first) = misfits.iter().position(|misfit| *misfit) {
                let texts = self.as_json(&values)?;
                for (key, given) in &sources {
                    leftovers.add(key, &self.as_json(given)?, |row| misfits[row]);
                }
                raw.sources
                    .iter_mut()
                    .zip(&misfits)
                    .for_each(|((_, is_corrupt), misfit)| *is_corrupt |= misfit);
                if !self.report_misfit(column, texts.value(first), raw.lines[first], reading)? {
                    leftovers
                        .keep
                        .iter_mut()
                        .zip(misfits)
                        .for_each(|(keep, misfit)| *keep &= !misfit);
                }
            }
            columns.push(typed);
        }
        if self.options.corrupt_column.is_some() {
            let texts = raw
                .sources
                .iter()
                .map(|(text, is_corrupt)| is_corrupt.then_some(text));
            columns.push(Arc::new(
                texts
                    .chain(std::iter::repeat(None))
                    .take(rows)
                    .collect::<StringArray>(),
            ));
        }
        let mut from_folders = Vec::new();
        for column in &self.partitions {
            raw.columns.retain(|(name, _)| !same(name, &column.name));
            let value = reading
                .file
                .partitions()
                .find(|(key, _)| same(key, &column.name))
                .and_then(|(_, value)| value);
            let values = cast(
                &ScalarValue::Utf8(value).to_array_of_size(rows)?,
                &column.ty,
                &CastMode::Strict {
                    column: column.name.clone(),
                },
                self.options.dialect,
            );
            from_folders.push(values.map_err(|error| {
                reading.error(1, error.message).help(format!(
                    "give it another type, as in `schemaHints => '{} STRING'`",
                    column.name
                ))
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
        Ok(filter_record_batch(
            &RecordBatch::try_new(self.schema(), columns)?,
            &leftovers.keep.into(),
        )?)
    }

    fn as_json(&self, values: &ArrayRef) -> Result<StringArray> {
        if self.options.format == Format::Json {
            Ok(values.as_string().clone())
        } else {
            json::write(values, false, self.options.dialect)
        }
    }

    /// Says whether to keep the rows with such values.
    fn report_misfit(
        &self,
        column: &ColumnMeta,
        value: &str,
        line: u64,
        reading: &Reading,
    ) -> Result<bool> {
        let text = json::unquoted(value).unwrap_or_default();
        let shown = &value[..value.floor_char_boundary(80)];
        let message = format!(
            "{shown} does not fit the column `{}`, of type {}",
            column.name,
            types::name(&column.ty)
        );
        let misfit = Misfit::new(
            &reading.file.shown,
            line,
            column,
            text.trim(),
            &self.options,
        );
        let problem = misfit::with_readings(
            reading.error(line, message),
            column,
            text.trim(),
            &self.options,
        )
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
        if self.options.schema.is_some()
            && self.options.format != Format::Json
            && !raw.lines.is_empty()
        {
            let warning = Kind::Data.warning(format!(
                "{} has no column `{}`, so it is NULL",
                reading.file.shown, column.name
            ));
            reading.diagnostics.push(
                warning
                    .at(&self.options.place)
                    .suggest(&column.name, raw.columns.iter().map(|(name, _)| name)),
            );
        }
    }
}

/// JSON objects may spell a key in several ways. Fills `values` from the others, and gives what it took from each.
/// A row that has two of them leaves the second in `raw`.
fn take_other_spellings(
    name: &str,
    values: &mut ArrayRef,
    raw: &mut Raw,
) -> Result<Vec<(String, ArrayRef)>> {
    let mut taken = Vec::new();
    for (key, other) in raw.columns.iter_mut().filter(|(key, _)| same(key, name)) {
        let lacks = is_null(values)?;
        taken.push((key.clone(), nullif(other, &not(&lacks)?)?));
        *values = zip(&lacks, other, values)?;
        *other = nullif(other, &lacks)?;
    }
    Ok(taken)
}

/// For each row, the values that found no column, as members of a JSON object.
struct Leftovers {
    members: Vec<Vec<String>>,
    keep: Vec<bool>,
}

impl Leftovers {
    fn add(&mut self, name: &str, json: &StringArray, applies: impl Fn(usize) -> bool) {
        for (row, value) in json.iter().enumerate().filter(|(row, _)| applies(*row)) {
            self.members[row].extend(
                value
                    .filter(|value| *value != "null")
                    .map(|value| format!("{}:{value}", json::quoted(name))),
            );
        }
    }

    fn column(&self, path: &str) -> ArrayRef {
        let object = |members: &Vec<String>| {
            (!members.is_empty()).then(|| {
                format!(
                    "{{{},\"_file_path\":{}}}",
                    members.join(","),
                    json::quoted(path)
                )
            })
        };
        Arc::new(self.members.iter().map(object).collect::<StringArray>())
    }
}
