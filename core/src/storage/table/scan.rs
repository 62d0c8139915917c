//! Reads a table's files as a relation.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::logical_expr::Operator;
use datafusion::parquet::arrow::RowNumber;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::cast::{CastMode, cast};
use lakeloom_sql::kernels::variant;
use lakeloom_sql::plan::scan::scan_table;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::types;
use lakeloom_sql::value::Value;

use super::address::RowAddress;
use super::provider::Files;
use super::{ColumnMeta, DataFile, Metadata, Snapshot, schema_of};
use crate::location::Location;

/// The label that has the address of a file's first row.
const FIRST_ADDRESS: &str = "_lakeloom_first_address";
/// The one label that has no value for a file: the Parquet reader fills it with each row's position.
const POSITION: &str = "_lakeloom_position";

/// A file, with its value for each label.
type LabelledFile = (DataFile, Vec<ScalarValue>);

impl Snapshot {
    /// All rows of this version.
    pub fn read(&self) -> Result<Relation> {
        read(&self.root, &self.metadata, &self.files)
    }
}

impl Metadata {
    /// A table of only the partition columns.
    pub(crate) fn partitions(&self) -> Self {
        let columns = self
            .partitioned_by
            .iter()
            .flat_map(|name| self.column(name));
        Self::new(columns.cloned().collect())
    }

    /// The values that those have in a file.
    pub(crate) fn partition_of(&self, file: &DataFile) -> Result<Vec<ScalarValue>> {
        let value = |name: &String| partition_value(file, self.column(name)?);
        self.partitioned_by.iter().map(value).collect()
    }

    /// The same for many files, with a row for each.
    pub(crate) fn partition_rows(&self, files: &[DataFile]) -> Result<RecordBatch> {
        let partitions = self.partitions();
        if files.is_empty() {
            return Ok(RecordBatch::new_empty(partitions.schema()));
        }
        let mut columns = Vec::new();
        for column in &partitions.columns {
            let values: Vec<_> = files
                .iter()
                .map(|file| partition_value(file, column))
                .try_collect()?;
            columns.push(ScalarValue::iter_to_array(values)?);
        }
        let rows = RecordBatchOptions::new().with_row_count(Some(files.len()));
        Ok(RecordBatch::try_new_with_options(
            partitions.schema(),
            columns,
            &rows,
        )?)
    }
}

/// The rows of these files of the table at `root`.
pub(crate) fn read(root: &Location, metadata: &Metadata, files: &[DataFile]) -> Result<Relation> {
    let unlabelled = files.iter().map(|file| (file.clone(), Vec::new()));
    read_labelled(root, metadata, &[], unlabelled.collect())
}

/// The rows of `files`, each of which comes with its index. A hidden last column has the number of
/// each row's [`RowAddress`].
pub(crate) fn read_with_addresses<'a>(
    root: &Location,
    metadata: &Metadata,
    files: impl Iterator<Item = (usize, &'a DataFile)>,
) -> Result<Relation> {
    let with_first_address = |(file, stored): (usize, &DataFile)| {
        let first = RowAddress { file, position: 0 };
        (stored.clone(), vec![first.number().into()])
    };
    let extras = [FIRST_ADDRESS, POSITION].map(|name| ColumnMeta::new(name, DataType::Int64));
    let rows = read_labelled(
        root,
        metadata,
        &extras,
        files.map(with_first_address).collect(),
    )?;
    let (own, extras) = rows.columns.split_at(metadata.columns.len());
    let address = Column {
        hidden: true,
        ..Column::new("_lakeloom_address", DataType::Int64)
    };
    let number = extras[0].value().apply(Operator::Plus, extras[1].value());
    let own = own.iter().map(|column| (column.clone(), column.value()));
    let outputs = own.chain([(address, number)]).collect_vec();
    rows.project(outputs)
}

/// The rows of `files`, with the further columns `labels`, which have one value for each file.
pub(crate) fn read_labelled(
    root: &Location,
    metadata: &Metadata,
    labels: &[ColumnMeta],
    files: Vec<LabelledFile>,
) -> Result<Relation> {
    let declared = metadata.columns.iter().chain(labels);
    if metadata.is_mapped() || metadata.has_variants() {
        let rows = read_labelled(root, &metadata.physical(), labels, files)?;
        let mut renamed = Vec::new();
        for (column, value) in declared.zip(rows.values()) {
            let value = if types::has_variant(&column.ty) {
                let ty = column.ty.clone();
                Value::kernel_with("variant", ty.clone(), [value], ty, |ty, stored| {
                    variant::from_stored(&stored[0], ty)
                })
            } else {
                value.cast(&column.ty, Dialect::STORAGE)
            };
            let mut output = Column::new(&column.name, column.ty.clone());
            output.padded_length = column.restrictions.padded_length();
            renamed.push((output, value));
        }
        return rows.project(renamed);
    }
    let provider = provider_of(root, metadata, labels, files)?;
    let rows = Relation::of(scan_table(Arc::new(provider))?)?;
    // The scan has the partition columns after the stored ones.
    let mut in_order = Vec::new();
    for column in declared {
        if let Some(scanned) = rows.find(&column.name) {
            in_order.push(Column {
                padded_length: column.restrictions.padded_length(),
                ..scanned.clone()
            });
        }
    }
    rows.keep(&in_order)
}

/// The files for DataFusion, to which the labels are further partition columns.
fn provider_of(
    root: &Location,
    metadata: &Metadata,
    labels: &[ColumnMeta],
    labelled: Vec<LabelledFile>,
) -> Result<Files> {
    let is_partition = |column: &ColumnMeta| metadata.partitioned_by.contains(&column.name);
    let (partitions, stored): (Vec<_>, Vec<_>) =
        metadata.columns.iter().cloned().partition(is_partition);
    let mut constants = schema_of(&[&partitions, labels].concat()).fields().to_vec();
    let position = constants.pop_if(|label| label.name() == POSITION);
    let position = position.map(|label| Field::clone(&label).with_extension_type(RowNumber));
    let schema = TableSchema::builder(schema_of(&stored))
        .with_table_partition_cols(constants)
        .with_virtual_columns(Vec::from_iter(position))
        .build();
    let mut files = Vec::with_capacity(labelled.len());
    let mut located = Vec::with_capacity(labelled.len());
    for (file, label_values) in labelled {
        let mut values = Vec::new();
        for column in &partitions {
            values.push(partition_value(&file, column)?);
        }
        values.extend(label_values);
        let mut partitioned = PartitionedFile::new("", file.size).with_partition_values(values);
        partitioned.object_meta.location = root.follow(&file.path)?.path;
        located.push(partitioned);
        files.push(file);
    }
    Ok(Files {
        root: root.clone(),
        schema,
        files,
        located,
        statistics: OnceLock::new(),
    })
}

/// The value that a partition column has in all rows of a file. Empty text stands for NULL.
pub(crate) fn partition_value(file: &DataFile, column: &ColumnMeta) -> Result<ScalarValue> {
    let text = match file.partition_values.get(column.stored_name()) {
        Some(Some(text)) if !text.is_empty() => Some(text.as_str()),
        _ => None,
    };
    let text: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let mode = CastMode::Strict {
        column: column.name.clone(),
    };
    let typed = cast(&text, &column.ty, &mode, Dialect::STORAGE)?;
    Ok(ScalarValue::try_from_array(&typed, 0)?)
}
