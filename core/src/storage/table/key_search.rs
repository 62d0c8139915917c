//! Chooses the files, and their pages, that may hold wanted keys, which DataFusion cannot see into.

use datafusion::arrow::array::{Array, ArrayRef, UInt64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::arrow::arrow_reader::{RowSelection, RowSelector};
use datafusion::parquet::arrow::parquet_to_arrow_schema;
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::parquet::file::page_index::column_index::ColumnIndexMetaData;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

use super::keys::Wanted;
use super::sorted_keys::{Ranges, SortedKeys};
use super::{DataFile, statistics};

/// The search for the values that a condition allows in one column.
pub(super) struct KeySearch {
    column: String,
    ty: DataType,
    keys: SortedKeys,
}

/// What a footer says of one column, in each page or else in each row group.
struct Parts {
    least: ArrayRef,
    greatest: ArrayRef,
    nulls: UInt64Array,
    rows: Option<UInt64Array>,
}

impl KeySearch {
    pub(super) fn of(wanted: &Wanted) -> Result<Self> {
        Ok(Self {
            column: wanted.column.clone(),
            ty: wanted.values.data_type().clone(),
            keys: SortedKeys::of(&wanted.values)?,
        })
    }

    /// For each file, whether it is worth reading.
    pub(super) fn files_among(&self, files: &[DataFile]) -> Result<Vec<bool>> {
        if self.keys.is_empty() {
            return Ok(vec![false; files.len()]);
        }
        let field = Field::new(&self.column, self.ty.clone(), true);
        statistics::may_hold(files, &field, &self.keys)
    }

    /// The rows that are worth reading, unless the file's footer does not tell.
    pub(super) fn rows_in(&self, footer: &ParquetMetaData) -> Result<Option<RowSelection>> {
        let leaves = footer.file_metadata().schema_descr();
        let schema = parquet_to_arrow_schema(leaves, None)?;
        if !self.compares_with(&schema) {
            return Ok(None);
        }
        let statistics = StatisticsConverter::try_new(&self.column, &schema, leaves)?;
        let parts = parts_of(footer, statistics.with_missing_null_counts_as_zero(false))?;
        let Some(rows) = &parts.rows else {
            return Ok(None);
        };
        let ranges = Ranges {
            least: cast(&parts.least, &self.ty)?,
            greatest: cast(&parts.greatest, &self.ty)?,
        };
        let may_have_null = |part| parts.nulls.is_null(part) || parts.nulls.value(part) > 0;
        let verdicts = self.keys.may_lie_in(&ranges, may_have_null)?;
        let selector = |(rows, may_hold_key): (&u64, bool)| RowSelector {
            row_count: *rows as usize,
            skip: !may_hold_key,
        };
        Ok(Some(
            rows.values().iter().zip(verdicts).map(selector).collect(),
        ))
    }

    /// Whether a file has the column, in a type that keeps its order as that of the keys.
    fn compares_with(&self, file: &Schema) -> bool {
        let Ok(field) = file.field_with_name(&self.column) else {
            return false;
        };
        match (field.data_type(), &self.ty) {
            (DataType::Timestamp(_, stored), DataType::Timestamp(_, wanted)) => {
                stored.is_some() == wanted.is_some()
            }
            (stored, wanted) => stored == wanted,
        }
    }
}

fn parts_of(footer: &ParquetMetaData, column: StatisticsConverter) -> Result<Parts> {
    let groups = footer.row_groups();
    if let Some(leaf) = column.parquet_column_index()
        && let Some(index) = footer.column_index()
        && let Some(offsets) = footer.offset_index()
        && offsets
            .iter()
            .all(|group| !group[leaf].page_locations().is_empty())
        && index
            .iter()
            .all(|group| group[leaf] != ColumnIndexMetaData::NONE)
    {
        let all = (0..groups.len()).collect_vec();
        return Ok(Parts {
            least: column.data_page_mins(index, offsets, &all)?,
            greatest: column.data_page_maxes(index, offsets, &all)?,
            nulls: column.data_page_null_counts(index, offsets, &all)?,
            rows: column.data_page_row_counts(offsets, groups, &all)?,
        });
    }
    Ok(Parts {
        least: column.row_group_mins(groups)?,
        greatest: column.row_group_maxes(groups)?,
        nulls: column.row_group_null_counts(groups)?,
        rows: column.row_group_row_counts(groups)?,
    })
}
