//! A table's files as DataFusion scans them, without those that cannot hold the wanted keys.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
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
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::number::hex;
use lakeloom_sql::value::balanced;

use super::DataFile;
use super::keys::Wanted;
use super::older_files::OlderFiles;
use super::statistics::{has_range, may_hold, row_count};
use crate::location::Location;

/// Some files of the table at `root`, as a table of DataFusion's.
#[derive(Debug)]
pub(super) struct Files {
    pub root: Location,
    pub schema: TableSchema,
    pub files: Vec<DataFile>,
    /// The same files, with the values that they do not store.
    pub located: Vec<PartitionedFile>,
}

impl Files {
    /// The positions of the files that may hold the wanted values.
    fn candidates(&self, wanted: &[Wanted]) -> Result<Vec<usize>> {
        let mut candidates = (0..self.files.len()).collect_vec();
        for keys in wanted {
            let possible = self.may_hold(keys)?;
            candidates.retain(|index| possible[*index]);
        }
        Ok(candidates)
    }

    /// For each file, whether it may hold one of `keys`: by its partition, or by its statistics.
    fn may_hold(&self, keys: &Wanted) -> Result<Vec<bool>> {
        let mut constants = self.schema.table_partition_cols().iter();
        if let Some(index) = constants.position(|field| *field.name() == keys.column) {
            let files = self.located.iter();
            return keys.holds(files.map(|file| file.partition_values[index].clone()));
        }
        let keys = RecordBatch::try_from_iter([(&keys.column, keys.values.clone())])?;
        may_hold(&self.files, &keys)
    }

    /// The number of rows in these files. The planner builds a join's hash table from the side with
    /// fewer rows.
    fn statistics_of<'a>(&self, files: impl Iterator<Item = &'a DataFile>) -> Statistics {
        let rows: u64 = files.filter_map(row_count).sum();
        Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(rows as usize))
    }

    /// The file at `index`, set to skip its deleted rows.
    async fn without_deleted(&self, index: usize) -> Result<PartitionedFile> {
        let file = self.located[index].clone();
        let Some(deleted) = &self.files[index].deleted else {
            return Ok(file);
        };
        let reader = DFParquetMetadata::new(&*self.root.store, &file.object_meta);
        let footer = reader.fetch_metadata().await?;
        let rows = footer.file_metadata().num_rows() as usize;
        let kept = all_rows_but(&deleted.rows, rows);
        Ok(file.with_extension(ParquetRowSelection::new(kept)))
    }

    /// The values that a condition allows, if files can be skipped by them.
    fn wanted(&self, condition: &Expr) -> Option<Wanted> {
        let wanted = Wanted::of(condition)?;
        let schema = self.schema.table_schema();
        let ty = schema.field_with_name(&wanted.column).ok()?.data_type();
        if !has_range(ty) {
            return None;
        }
        wanted.in_column_of(ty)
    }

    /// Makes the table's object store known to the session, and gives its URL there.
    fn register_store(&self, session: &dyn Session) -> datafusion::error::Result<ObjectStoreUrl> {
        // DataFusion tells stores apart by their hosts, which the containers of an Azure account
        // share.
        let host = hex(self.root.origin.as_str().as_bytes());
        let url = ObjectStoreUrl::parse(format!("store://{host}"))?;
        let runtime = session.runtime_env();
        runtime.register_object_store(url.as_ref(), self.root.store.clone());
        Ok(url)
    }

    /// Deals the `candidates` out to at most `most` groups, which are read in parallel.
    async fn groups(&self, candidates: &[usize], most: usize) -> Result<Vec<FileGroup>> {
        let mut groups = vec![FileGroup::default(); most.min(candidates.len())];
        for (index, group) in candidates.iter().zip((0..groups.len()).cycle()) {
            groups[group].push(self.without_deleted(*index).await?);
        }
        Ok(groups)
    }

    /// A reader of Parquet that skips the row groups without any of the `wanted` values.
    fn source(
        &self,
        session: &dyn Session,
        wanted: &[Wanted],
    ) -> datafusion::error::Result<ParquetSource> {
        // Spark writes instants as INT96, which overflows as nanoseconds.
        let mut options = TableParquetOptions::default();
        options.global.coerce_int96 = Some("us".into());
        let source = ParquetSource::new(self.schema.clone()).with_table_parquet_options(options);
        if wanted.is_empty() {
            return Ok(source);
        }
        let ranges = wanted.iter().map(Wanted::ranges).try_collect()?;
        let condition = balanced(ranges, Operator::And);
        let predicate = session.create_physical_expr(condition, &self.schema().try_into()?)?;
        Ok(source.with_predicate(predicate))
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
        let statistics = self.statistics_of(self.files.iter());
        Some(statistics.with_total_byte_size(Precision::Inexact(bytes as usize)))
    }

    fn supports_filters_pushdown(
        &self,
        conditions: &[&Expr],
    ) -> datafusion::error::Result<Vec<Pushdown>> {
        let support = |condition: &&Expr| match self.wanted(condition) {
            Some(_) => Pushdown::Inexact,
            None => Pushdown::Unsupported,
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
            let schema = match projection {
                Some(columns) => Arc::new(self.schema().project(columns)?),
                None => self.schema(),
            };
            return Ok(Arc::new(EmptyExec::new(schema)));
        }
        let store = self.register_store(session)?;
        let threads = session.config().target_partitions();
        let groups = self.groups(&candidates, threads).await?;
        let source = self.source(session, &wanted)?;
        let statistics = self.statistics_of(candidates.iter().map(|index| &self.files[*index]));
        let scan = FileScanConfigBuilder::new(store, Arc::new(source))
            .with_file_groups(groups)
            .with_expr_adapter(Some(Arc::new(OlderFiles)))
            .with_statistics(statistics)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

/// Selects all of a file's `rows` but the `deleted` ones, whose positions are in order.
fn all_rows_but(deleted: &[u64], rows: usize) -> RowSelection {
    let gaps = deleted.iter().map(|row| rows.min(*row as usize));
    let starts = [0].into_iter().chain(gaps.clone().map(|row| row + 1));
    let ends = gaps.chain([rows]);
    let runs = starts.zip(ends).map(|(start, end)| start..end);
    RowSelection::from_consecutive_ranges(runs.filter(|run| !run.is_empty()), rows)
}
