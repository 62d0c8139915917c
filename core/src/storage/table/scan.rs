//! Reads a table's files.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::config::TableParquetOptions;
use datafusion::datasource::TableType;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::ParquetRowSelection;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, Operator, TableProviderFilterPushDown as Pushdown};
use datafusion::parquet::arrow::arrow_reader::RowSelection;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::cast::{CastMode, cast};
use lakeloom_sql::kernels::number::hex;
use lakeloom_sql::plan::scan::scan_table;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::value::balanced;

use super::keys::Wanted;
use super::older_files::OlderFiles;
use super::statistics::{has_range, may_hold, row_count};
use super::{ColumnMeta, DataFile, Metadata, Snapshot, schema_of};
use crate::location::Location;

impl Snapshot {
    pub fn read(&self) -> Result<Relation> {
        read(&self.root, &self.metadata, &self.files)
    }
}

pub(crate) fn read(root: &Location, metadata: &Metadata, files: &[DataFile]) -> Result<Relation> {
    read_labelled(
        root,
        metadata,
        &[],
        files
            .iter()
            .map(|file| (file.clone(), Vec::new()))
            .collect(),
    )
}

/// Also gives the columns `labels`, which have one value for each file.
pub(crate) fn read_labelled(
    root: &Location,
    metadata: &Metadata,
    labels: &[ColumnMeta],
    files: Vec<(DataFile, Vec<ScalarValue>)>,
) -> Result<Relation> {
    if metadata.is_mapped() {
        let rows = read_labelled(root, &metadata.physical(), labels, files)?;
        let values = metadata.columns.iter().chain(labels).zip(rows.values());
        let named = values
            .map(|(column, value)| {
                (
                    column.name.clone(),
                    value.cast(&column.ty, Dialect::STORAGE),
                )
            })
            .collect_vec();
        return rows.select(named);
    }
    let (partitions, stored): (Vec<_>, Vec<_>) = metadata
        .columns
        .iter()
        .cloned()
        .partition(|it| metadata.partitioned_by.contains(&it.name));
    let constants: Vec<FieldRef> = schema_of(&[&partitions, labels].concat()).fields().to_vec();
    let (files, labels_of_files): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    let located = files.iter().zip(labels_of_files).map(|(file, labels)| {
        let values = partitions
            .iter()
            .map(|column| partition_value(file, column))
            .chain(labels.into_iter().map(Ok));
        let mut located = PartitionedFile::new("", file.size)
            .with_partition_values(values.collect::<Result<_>>()?);
        located.object_meta.location = root.join(&file.path)?.path;
        Ok(located)
    });
    let schema = TableSchema::builder(schema_of(&stored))
        .with_table_partition_cols(constants)
        .build();
    let table = Files {
        root: root.clone(),
        schema,
        located: located.collect::<Result<_>>()?,
        files,
    };
    let rows = Relation::of(scan_table(Arc::new(table))?)?;
    let declared = |stored: &ColumnMeta| {
        Some(Column {
            padded_length: stored.restrictions.padded_length(),
            ..rows.find(&stored.name)?.clone()
        })
    };
    let in_order = metadata
        .columns
        .iter()
        .chain(labels)
        .filter_map(declared)
        .collect_vec();
    rows.keep(&in_order)
}

pub(crate) fn partition_value(file: &DataFile, column: &ColumnMeta) -> Result<ScalarValue> {
    let text = file
        .partition_values
        .get(&column.name)
        .cloned()
        .flatten()
        .filter(|text| !text.is_empty());
    let text: ArrayRef = Arc::new(StringArray::from(vec![text]));
    Ok(ScalarValue::try_from_array(
        &cast(
            &text,
            &column.ty,
            &CastMode::Strict {
                column: column.name.clone(),
            },
            Dialect::STORAGE,
        )?,
        0,
    )?)
}

/// A hidden last column holds each row's file, as an index into `files`.
pub(crate) fn read_with_file_index(snapshot: &Snapshot, files: &[DataFile]) -> Result<Relation> {
    let labelled = files
        .iter()
        .zip(0u64..)
        .map(|(file, index)| (file.clone(), vec![index.into()]))
        .collect();
    let label = ColumnMeta::new("_lakeloom_file", DataType::UInt64);
    let mut rows = read_labelled(&snapshot.root, &snapshot.metadata, &[label], labelled)?;
    rows.columns
        .last_mut()
        .into_iter()
        .for_each(|column| column.hidden = true);
    Ok(rows)
}

#[derive(Debug)]
struct Files {
    root: Location,
    schema: TableSchema,
    files: Vec<DataFile>,
    /// The same files, with the values that they do not store.
    located: Vec<PartitionedFile>,
}

impl Files {
    /// The positions of the files that may hold the wanted values.
    fn candidates(&self, wanted: &[Wanted]) -> Result<Vec<usize>> {
        let mut candidates = (0..self.files.len()).collect_vec();
        for keys in wanted {
            let constant = self
                .schema
                .table_partition_cols()
                .iter()
                .position(|field| *field.name() == keys.column);
            let possible = match constant {
                Some(index) => keys.holds(
                    self.located
                        .iter()
                        .map(|file| file.partition_values[index].clone()),
                )?,
                None => may_hold(
                    &self.files,
                    &RecordBatch::try_from_iter([(&keys.column, keys.values.clone())])?,
                )?,
            };
            candidates.retain(|index| possible[*index]);
        }
        Ok(candidates)
    }

    /// The planner builds a join's hash table from the side with fewer rows.
    fn statistics_of<'a>(&self, files: impl Iterator<Item = &'a DataFile>) -> Statistics {
        let rows: u64 = files.filter_map(row_count).sum();
        Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(rows as usize))
    }

    async fn without_deleted(&self, index: usize) -> Result<PartitionedFile> {
        let file = self.located[index].clone();
        let Some(deleted) = &self.files[index].deleted else {
            return Ok(file);
        };
        let footer = DFParquetMetadata::new(&*self.root.store, &file.object_meta)
            .fetch_metadata()
            .await?;
        let rows = footer.file_metadata().num_rows() as usize;
        let gaps = deleted.rows.iter().map(|row| rows.min(*row as usize));
        let kept = [0]
            .into_iter()
            .chain(gaps.clone().map(|row| row + 1))
            .zip(gaps.chain([rows]));
        let kept = kept
            .map(|(start, end)| start..end)
            .filter(|range| !range.is_empty());
        Ok(file.with_extension(ParquetRowSelection::new(
            RowSelection::from_consecutive_ranges(kept, rows),
        )))
    }

    fn wanted(&self, condition: &Expr) -> Option<Wanted> {
        let wanted = Wanted::of(condition)?;
        let ty = self
            .schema
            .table_schema()
            .field_with_name(&wanted.column)
            .ok()?
            .data_type();
        wanted.in_column_of(ty).filter(|_| has_range(ty))
    }
}

#[async_trait]
impl TableProvider for Files {
    fn schema(&self) -> SchemaRef {
        self.schema.table_schema().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        let bytes: u64 = self.files.iter().map(|file| file.size).sum();
        Some(
            self.statistics_of(self.files.iter())
                .with_total_byte_size(Precision::Inexact(bytes as usize)),
        )
    }

    fn supports_filters_pushdown(
        &self,
        conditions: &[&Expr],
    ) -> datafusion::error::Result<Vec<Pushdown>> {
        let support = |it: &&Expr| {
            if self.wanted(it).is_some() {
                Pushdown::Inexact
            } else {
                Pushdown::Unsupported
            }
        };
        Ok(conditions.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        conditions: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let wanted = conditions
            .iter()
            .filter_map(|condition| self.wanted(condition))
            .collect_vec();
        let candidates = self.candidates(&wanted)?;
        if candidates.is_empty() {
            let schema: Schema = projection.map_or_else(
                || Ok((*self.schema()).clone()),
                |columns| self.schema().project(columns),
            )?;
            return Ok(Arc::new(EmptyExec::new(Arc::new(schema))));
        }
        // DataFusion tells stores apart by their hosts, which the containers of an Azure account share.
        let origin = ObjectStoreUrl::parse(format!(
            "store://{}",
            hex(self.root.origin.as_str().as_bytes())
        ))?;
        session
            .runtime_env()
            .register_object_store(origin.as_ref(), self.root.store.clone());
        let mut groups =
            vec![FileGroup::default(); session.config().target_partitions().min(candidates.len())];
        for (index, group) in candidates.iter().zip((0..groups.len()).cycle()) {
            groups[group].push(self.without_deleted(*index).await?);
        }
        // Spark writes instants as INT96, which overflows as nanoseconds.
        let mut options = TableParquetOptions::default();
        options.global.coerce_int96 = Some("us".into());
        let mut source =
            ParquetSource::new(self.schema.clone()).with_table_parquet_options(options);
        if !wanted.is_empty() {
            let ranges = balanced(
                wanted.iter().map(Wanted::ranges).try_collect()?,
                Operator::And,
            );
            source = source
                .with_predicate(session.create_physical_expr(ranges, &self.schema().try_into()?)?);
        }
        let scan = FileScanConfigBuilder::new(origin, Arc::new(source))
            .with_file_groups(groups)
            .with_expr_adapter(Some(Arc::new(OlderFiles)))
            .with_statistics(self.statistics_of(candidates.iter().map(|index| &self.files[*index])))
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}
