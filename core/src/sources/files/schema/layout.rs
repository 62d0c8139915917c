//! The columns that a reader of files gives.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use datafusion::arrow::array::{ArrayRef, StructArray};
use datafusion::arrow::datatypes::{DataType, Fields, SchemaRef};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::same;
use lakeloom_sql::types;
use parking_lot::Mutex;

use crate::sources::files::decode::{DecodedBatch, DecodedColumn};
use crate::sources::files::options::{Format, ReadOptions};
use crate::sources::files::reading::Reading;
use crate::sources::files::spelling::CsvColumn;
use crate::storage::progress::{Misfit, Spellings};
use crate::storage::table::{ColumnMeta, schema_of};

const METADATA: &str = "_metadata";
const PLACE: &str = "_lakeloom_place";

/// The columns that a reader gives, and what it has met while it read them.
pub(crate) struct Layout {
    pub options: Arc<ReadOptions>,
    /// The columns that the files have.
    pub columns: Vec<ColumnMeta>,
    /// The columns that `key=value` folders stand for.
    pub partitions: Vec<ColumnMeta>,
    /// The spellings of numbers and dates, for a file that does not settle them by itself.
    pub spellings: Spellings,
    /// Whether a column before `_metadata` has each row's `FILE:LINE`.
    pub has_places: bool,
    pub rows_read: Arc<AtomicU64>,
    /// The values that have not fitted so far, one for a column.
    pub misfits: Mutex<Vec<Misfit>>,
}

impl Layout {
    pub(crate) fn new(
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
            has_places: false,
            rows_read: Arc::default(),
            misfits: Mutex::default(),
        }
    }

    /// The columns whose values come from the files. A folder's value beats a column of the same
    /// name, and so do the columns that the reader adds.
    pub(crate) fn data_columns(&self) -> impl Iterator<Item = &ColumnMeta> {
        self.columns.iter().filter(|column| {
            let partitions = self.partitions.iter().map(|partition| &partition.name);
            let mut taken = partitions.chain(&self.options.rescued_column);
            !taken.any(|name| same(name, &column.name)) && column.name != METADATA
        })
    }

    /// All columns: data, corrupt records if any, partitions, rescued data if any, and `_metadata`.
    pub(crate) fn schema(&self) -> SchemaRef {
        let mut columns = self.data_columns().cloned().collect_vec();
        columns.extend(self.options.corrupt_column.clone());
        columns.extend_from_slice(&self.partitions);
        if let Some(name) = &self.options.rescued_column {
            columns.push(ColumnMeta::new(name, DataType::Utf8));
        }
        if self.has_places {
            columns.push(ColumnMeta::new(PLACE, DataType::Utf8));
        }
        let metadata = DataType::Struct(metadata_fields());
        columns.push(ColumnMeta::new(METADATA, metadata));
        schema_of(&columns)
    }

    /// The columns of a CSV batch that are to be numbers or times, spelt as SQL reads them. They
    /// are keyed by the file's names.
    pub(in crate::sources::files) async fn in_plain_spelling(
        &self,
        batch: &DecodedBatch,
        reading: &Reading,
    ) -> Result<HashMap<String, ArrayRef>> {
        let mut plain = HashMap::new();
        if self.options.format != Format::Csv {
            return Ok(plain);
        }
        let types: HashMap<String, &DataType> = self
            .columns
            .iter()
            .filter(|column| column.ty != DataType::Utf8)
            .map(|column| (column.name.to_lowercase(), &column.ty))
            .collect();
        for DecodedColumn { name, values } in &batch.columns {
            let key = name.to_lowercase();
            let Some(ty) = types.get(&key) else { continue };
            let column = CsvColumn {
                name,
                values,
                known: self.spellings.get(&key),
                reading,
            };
            plain.insert(name.clone(), column.plain_as(ty).await?);
        }
        Ok(plain)
    }
}

fn metadata_fields() -> Fields {
    types::fields([
        ("file_path", DataType::Utf8),
        ("file_name", DataType::Utf8),
        ("file_size", DataType::Int64),
        ("file_block_start", DataType::Int64),
        ("file_block_length", DataType::Int64),
        ("file_modification_time", types::timestamp()),
    ])
}

/// The column `_metadata` for so many `rows`. It is built anew only for a longer batch.
pub(super) fn metadata_column(reading: &Reading, rows: usize) -> Result<ArrayRef> {
    let mut cached = reading.metadata.lock();
    if let Some(column) = cached.as_ref()
        && column.len() >= rows
    {
        return Ok(column.slice(0, rows));
    }
    let file = &reading.file;
    let name = file.name.rsplit('/').next().unwrap_or_default();
    let size = file.size as i64;
    // The whole file is one block.
    let block_start = 0i64;
    let block_length = size;
    let values: [ScalarValue; 6] = [
        file.shown.as_str().into(),
        name.into(),
        size.into(),
        block_start.into(),
        block_length.into(),
        types::timestamp_value(file.modified_micros),
    ];
    let members = values.iter().map(|value| value.to_array_of_size(rows));
    let column = StructArray::try_new(metadata_fields(), members.try_collect()?, None)?;
    let column: ArrayRef = Arc::new(column);
    *cached = Some(column.clone());
    Ok(column)
}
