//! Reads a table's files as a relation.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::scalar::ScalarValue;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::cast::{CastMode, cast};
use lakeloom_sql::plan::scan::scan_table;
use lakeloom_sql::relation::{Column, Relation};

use super::provider::Files;
use super::{ColumnMeta, DataFile, Metadata, Snapshot, schema_of};
use crate::location::Location;

/// A file, with its value for each label.
type LabelledFile = (DataFile, Vec<ScalarValue>);

impl Snapshot {
    /// All rows of this version.
    pub fn read(&self) -> Result<Relation> {
        read(&self.root, &self.metadata, &self.files)
    }
}

/// The rows of these files of the table at `root`.
pub(crate) fn read(root: &Location, metadata: &Metadata, files: &[DataFile]) -> Result<Relation> {
    let unlabelled = files.iter().map(|file| (file.clone(), Vec::new()));
    read_labelled(root, metadata, &[], unlabelled.collect())
}

/// The rows of `files`, and in a hidden last column each row's file, as an index into `files`.
pub(crate) fn read_with_file_index(snapshot: &Snapshot, files: &[DataFile]) -> Result<Relation> {
    let labelled = files
        .iter()
        .zip(0u64..)
        .map(|(file, index)| (file.clone(), vec![index.into()]))
        .collect();
    let label = ColumnMeta::new("_lakeloom_file", DataType::UInt64);
    let mut rows = read_labelled(&snapshot.root, &snapshot.metadata, &[label], labelled)?;
    if let Some(file_index) = rows.columns.last_mut() {
        file_index.hidden = true;
    }
    Ok(rows)
}

/// The rows of `files`, with the further columns `labels`, which have one value for each file.
pub(crate) fn read_labelled(
    root: &Location,
    metadata: &Metadata,
    labels: &[ColumnMeta],
    files: Vec<LabelledFile>,
) -> Result<Relation> {
    let declared = metadata.columns.iter().chain(labels);
    if metadata.is_mapped() {
        let rows = read_labelled(root, &metadata.physical(), labels, files)?;
        let mut renamed = Vec::new();
        for (column, value) in declared.zip(rows.values()) {
            let value = value.cast(&column.ty, Dialect::STORAGE);
            renamed.push((column.name.clone(), value));
        }
        return rows.select(renamed);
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
    let constants = schema_of(&[&partitions, labels].concat()).fields().to_vec();
    let schema = TableSchema::builder(schema_of(&stored))
        .with_table_partition_cols(constants)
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
        partitioned.object_meta.location = root.join(&file.path)?.path;
        located.push(partitioned);
        files.push(file);
    }
    Ok(Files {
        root: root.clone(),
        schema,
        files,
        located,
    })
}

/// The value that a partition column has in all rows of a file. Empty text stands for NULL.
pub(crate) fn partition_value(file: &DataFile, column: &ColumnMeta) -> Result<ScalarValue> {
    let text = match file.partition_values.get(&column.name) {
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
