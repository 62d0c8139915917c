//! Gives a decoded batch the columns of a layout. What does not fit is rescued or reported.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray, new_null_array};
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::{filter_record_batch, is_null, not, nullif};
use datafusion::scalar::ScalarValue;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::kernels::cast::{CastMode, cast};
use lakeloom_sql::kernels::json;
use lakeloom_sql::name::same;

use super::convert::{convert, to_json};
use super::layout::{Layout, metadata_column};
use super::misfit;
use crate::sources::files::decode::{DecodedBatch, DecodedColumn};
use crate::sources::files::options::ReadOptions;
use crate::sources::files::reading::Reading;
use crate::storage::table::ColumnMeta;

/// The rows of a batch in the layout's schema. `plain` comes from [`Layout::in_plain_spelling`].
pub(in crate::sources::files) fn conform(
    batch: DecodedBatch,
    plain: &HashMap<String, ArrayRef>,
    layout: &Layout,
    reading: &Reading,
) -> Result<RecordBatch> {
    let options = &layout.options;
    let rows = batch.lines.len();
    layout.rows_read.fetch_add(rows as u64, Ordering::Relaxed);
    let mut conformer = Conformer {
        layout,
        options,
        reading,
        batch,
        plain,
        rescued: RescuedData::default(),
        is_kept: vec![true; rows],
    };
    let mut columns = Vec::new();
    for column in layout.data_columns() {
        columns.push(conformer.data_column(column)?);
    }
    if options.corrupt_column.is_some() {
        columns.push(conformer.corrupt_records());
    }
    for column in &layout.partitions {
        columns.push(conformer.partition_column(column)?);
    }
    if options.rescued_column.is_some() {
        columns.push(conformer.rescued_data()?);
    }
    if layout.has_places {
        columns.push(conformer.places());
    }
    columns.push(metadata_column(reading, rows)?);
    let all_rows = RecordBatch::try_new(layout.schema(), columns)?;
    if !conformer.is_kept.contains(&false) {
        return Ok(all_rows);
    }
    Ok(filter_record_batch(&all_rows, &conformer.is_kept.into())?)
}

/// Makes the layout's columns out of one batch.
struct Conformer<'a> {
    layout: &'a Layout,
    options: &'a ReadOptions,
    reading: &'a Reading,
    /// The batch, which gives up each column that is used. Those that are left are rescued.
    batch: DecodedBatch,
    plain: &'a HashMap<String, ArrayRef>,
    rescued: RescuedData,
    /// For each row, whether it stays in the result.
    is_kept: Vec<bool>,
}

impl Conformer<'_> {
    fn rows(&self) -> usize {
        self.batch.lines.len()
    }

    fn data_column(&mut self, column: &ColumnMeta) -> Result<ArrayRef> {
        let Some(found) = self.take_column(&column.name) else {
            self.report_missing(column);
            return Ok(new_null_array(&column.ty, self.rows()));
        };
        let name = found.name.clone();
        let mut values = found.values.clone();
        let mut origins = vec![found];
        if self.options.format.decodes_as_json() {
            origins.extend(self.fill_from_other_cases(&name, &mut values)?);
        }
        self.note_letter_case(&name, column);

        let plain = self.plain.get(&name).unwrap_or(&values);
        let typed = convert(plain, &column.ty, self.options)?;
        self.set_misfits_aside(column, &values, &origins, &typed.misfits)?;
        Ok(typed.column)
    }

    /// Takes the batch's column of exactly this name, or else one in another letter case.
    fn take_column(&mut self, name: &str) -> Option<DecodedColumn> {
        let columns = &mut self.batch.columns;
        let index = match columns.iter().position(|column| column.name == name) {
            Some(exact) => exact,
            None => columns.iter().position(|column| same(&column.name, name))?,
        };
        Some(columns.remove(index))
    }

    /// Fills `values` from the keys that JSON objects spell in other letter cases, and gives what
    /// it took from each. A row that has two such keys leaves the second in the batch.
    fn fill_from_other_cases(
        &mut self,
        name: &str,
        values: &mut ArrayRef,
    ) -> Result<Vec<DecodedColumn>> {
        let mut taken = Vec::new();
        for other in &mut self.batch.columns {
            if !same(&other.name, name) {
                continue;
            }
            let is_lacking = is_null(values)?;
            taken.push(DecodedColumn {
                name: other.name.clone(),
                values: nullif(&other.values, &not(&is_lacking)?)?,
            });
            *values = zip(&is_lacking, &other.values, values)?;
            other.values = nullif(&other.values, &is_lacking)?;
        }
        Ok(taken)
    }

    /// Notes that the file has `name` for the column, if Databricks would rescue its values.
    fn note_letter_case(&self, name: &str, column: &ColumnMeta) {
        if name != column.name && self.options.minds_case && self.options.rescued_column.is_some() {
            let finding = format!("`{name}` stands for `{}`", column.name);
            let option = Some("readerCaseSensitive => false");
            self.reading.note("Letter case", finding, option);
        }
    }

    /// Rescues the `values` that do not fit the column, under the names of the `origins` that gave
    /// them. It reports the first, and marks their rows as corrupt or as dropped.
    fn set_misfits_aside(
        &mut self,
        column: &ColumnMeta,
        values: &ArrayRef,
        origins: &[DecodedColumn],
        misfits: &[bool],
    ) -> Result<()> {
        let Some(first) = misfits.iter().position(|is_misfit| *is_misfit) else {
            return Ok(());
        };
        let texts = self.as_json(values)?;
        for origin in origins {
            let json = self.as_json(&origin.values)?;
            self.rescued.add(&origin.name, &json, |row| misfits[row]);
        }
        for (row, is_misfit) in self.batch.row_texts.iter_mut().zip(misfits) {
            row.is_corrupt |= is_misfit;
        }
        let example = texts.value(first);
        let line = self.batch.lines[first];
        let keeps_rows = misfit::report(example, line, column, self.layout, self.reading)?;
        if !keeps_rows {
            for (is_kept, is_misfit) in self.is_kept.iter_mut().zip(misfits) {
                *is_kept &= !is_misfit;
            }
        }
        Ok(())
    }

    /// Warns that the file lacks a column of the declared schema. In JSON, that is usual.
    fn report_missing(&self, column: &ColumnMeta) {
        let options = self.options;
        if options.schema.is_none() || options.format.decodes_as_json() || self.rows() == 0 {
            return;
        }
        let file = &self.reading.file.shown;
        let name = &column.name;
        let unused = self.batch.columns.iter().map(|other| &other.name);
        let warning = Kind::Data
            .warning(format!("{file} has no column `{name}`, so it is NULL"))
            .at(&options.place)
            .suggest(name, unused);
        self.reading.diagnostics.push(warning);
    }

    fn places(&self) -> ArrayRef {
        let file = &self.reading.file.shown;
        let lines = self.batch.lines.iter();
        Arc::new(StringArray::from_iter_values(
            lines.map(|line| format!("{file}:{line}")),
        ))
    }

    /// The text of each corrupt row, and NULL for the others.
    fn corrupt_records(&self) -> ArrayRef {
        let texts = (0..self.rows()).map(|index| {
            let row = self.batch.row_texts.get(index)?;
            row.is_corrupt.then_some(&row.text)
        });
        Arc::new(texts.collect::<StringArray>())
    }

    /// The value of one of the file's `key=value` folders, for every row.
    fn partition_column(&mut self, column: &ColumnMeta) -> Result<ArrayRef> {
        let name = &column.name;
        self.batch.columns.retain(|own| !same(&own.name, name));
        let mut folders = self.reading.file.partitions();
        let folder = folders.find(|(key, _)| same(key, name));
        let value = folder.and_then(|(_, value)| value);
        let texts = ScalarValue::Utf8(value).to_array_of_size(self.rows())?;
        let mode = CastMode::Strict {
            column: name.clone(),
        };
        cast(&texts, &column.ty, &mode, self.options.dialect).map_err(|error| {
            let help = format!("give it another type, as in `schemaHints => '{name} STRING'`");
            self.reading.error(1, error.message).help(help)
        })
    }

    /// The column of rescued data: the misfits, and all columns that the layout lacks.
    fn rescued_data(&mut self) -> Result<ArrayRef> {
        for column in &self.batch.columns {
            let json = self.as_json(&column.values)?;
            self.rescued.add(&column.name, &json, |_| true);
        }
        Ok(self
            .rescued
            .to_column(&self.reading.file.shown, self.rows()))
    }

    fn as_json(&self, values: &ArrayRef) -> Result<StringArray> {
        if self.options.format.decodes_as_json() {
            return Ok(values.as_string().clone());
        }
        to_json(values, self.options)
    }
}

/// The values that found no column.
#[derive(Default)]
struct RescuedData {
    /// For each row that has some, its values as members of a JSON object.
    members: HashMap<usize, Vec<String>>,
}

impl RescuedData {
    /// Adds the values of the rows that `is_rescued` picks, except for nulls.
    fn add(&mut self, name: &str, json: &StringArray, is_rescued: impl Fn(usize) -> bool) {
        for (row, value) in json.iter().enumerate() {
            if is_rescued(row)
                && let Some(value) = value
                && value != "null"
            {
                let member = format!("{}:{value}", json::quoted(name));
                self.members.entry(row).or_default().push(member);
            }
        }
    }

    /// A JSON object for each row that has rescued values, with the `path` of their file.
    fn to_column(&self, path: &str, rows: usize) -> ArrayRef {
        let path = json::quoted(path);
        let objects = (0..rows).map(|row| {
            let members = self.members.get(&row)?;
            Some(format!("{{{},\"_file_path\":{path}}}", members.join(",")))
        });
        Arc::new(objects.collect::<StringArray>())
    }
}
