//! A table's files as DataFusion scans them, without their deleted rows.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::config::TableParquetOptions;
use datafusion::datasource::TableType;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion::datasource::physical_plan::parquet::{
    CachedParquetFileReaderFactory, ParquetRowSelection,
};
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::execution::cache::cache_manager::{
    DEFAULT_METADATA_CACHE_LIMIT, FileMetadataCache,
};
use datafusion::execution::cache::default_cache::DefaultCache;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, Operator, TableProviderFilterPushDown as Pushdown};
use datafusion::parquet::arrow::arrow_reader::RowSelection;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::number::hex;
use lakeloom_sql::plan::correlation::has_subquery;
use lakeloom_sql::value::balanced;
use roaring::RoaringTreemap;

use super::DataFile;
use super::key_search::KeySearch;
use super::keys::{Wanted, asks_for_whole_keys};
use super::older_files::OlderFiles;
use super::statistics::{has_range, integer_ranges, is_finite, row_count, stored_rows};
use crate::location::Location;

/// How many files have their footer or their deletion vector read at the same time.
const FILES_AT_ONCE: usize = 8;

/// Some files of the table at `root`, as a table of DataFusion's.
#[derive(Debug)]
pub(super) struct Files {
    pub root: Location,
    pub schema: TableSchema,
    pub files: Vec<DataFile>,
    /// The same files, with the values that they do not store.
    pub located: Vec<PartitionedFile>,
    /// The estimate for the planner, once it has asked.
    pub statistics: OnceLock<Statistics>,
}

/// What one scan chooses the rows of its files by.
struct Search {
    pages: Vec<KeySearch>,
    /// The footers that have been read for that, which the scan needs again.
    footers: Arc<FileMetadataCache>,
}

impl Files {
    /// The number of rows in these files. The planner builds a join's hash table from the side with
    /// fewer rows.
    fn statistics_of<'a>(&self, files: impl Iterator<Item = &'a DataFile>) -> Statistics {
        let rows: u64 = files.filter_map(row_count).sum();
        Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(rows as usize))
    }

    /// The size of all files, and about where the values of each column of integers lie.
    fn estimate(&self) -> Statistics {
        let bytes: u64 = self.files.iter().map(|file| file.size).sum();
        let mut statistics = self.statistics_of(self.files.iter());
        statistics.total_byte_size = Precision::Inexact(bytes as usize);
        for (name, range) in integer_ranges(&self.files) {
            if let Some((index, field)) = self.schema().column_with_name(&name)
                && field.data_type().is_integer()
            {
                let column = &mut statistics.column_statistics[index];
                column.min_value = Precision::Inexact((*range.start()).into());
                column.max_value = Precision::Inexact((*range.end()).into());
            }
        }
        statistics
    }

    /// The file at `index`, set to skip its deleted rows and the pages without a wanted key.
    async fn narrowed(&self, index: usize, search: &Search) -> Result<PartitionedFile> {
        let file = &self.located[index];
        let footer = DFParquetMetadata::new(&*self.root.store, &file.object_meta)
            .with_file_metadata_cache(Some(search.footers.clone()));
        let mut selections = Vec::new();
        for pages in &search.pages {
            selections.extend(pages.rows_in(&*footer.fetch_metadata().await?)?);
        }
        if let Some(deleted) = &self.files[index].deleted {
            let rows = match stored_rows(&self.files[index]) {
                Some(rows) => rows as usize,
                None => footer.fetch_metadata().await?.file_metadata().num_rows() as usize,
            };
            selections.push(all_rows_but(&deleted.read(&self.root).await?, rows));
        }
        let in_both = |one: RowSelection, other| one.intersection(&other);
        Ok(match selections.into_iter().reduce(in_both) {
            Some(rows) => file.clone().with_extension(ParquetRowSelection::new(rows)),
            None => file.clone(),
        })
    }

    /// The values that a condition allows, if files can be skipped by them.
    pub(super) fn wanted(&self, condition: &Expr) -> Option<Wanted> {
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
    async fn groups(
        &self,
        candidates: &[usize],
        search: &Search,
        most: usize,
    ) -> Result<Vec<FileGroup>> {
        let mut groups = vec![FileGroup::default(); most.min(candidates.len())];
        let files = candidates.iter().map(|index| self.narrowed(*index, search));
        let files = stream::iter(files.collect_vec()).buffered(FILES_AT_ONCE);
        let files: Vec<_> = files.try_collect().await?;
        for (file, group) in files.into_iter().zip((0..groups.len()).cycle()) {
            groups[group].push(file);
        }
        Ok(groups)
    }

    /// A reader of Parquet. DataFusion hands it the query's conditions later, to skip row groups
    /// and pages by. It cannot see into keys, so those are tested here.
    fn source(
        &self,
        session: &dyn Session,
        conditions: &[Expr],
        files: &[usize],
    ) -> datafusion::error::Result<ParquetSource> {
        let has_no_nan = |column: &str| {
            let mut files = files.iter().map(|index| &self.files[*index]);
            files.all(|file| is_finite(file, column))
        };
        let ranges = conditions
            .iter()
            .filter_map(|condition| self.range_of(condition, &has_no_nan))
            .collect_vec();
        let searches = conditions
            .iter()
            .filter_map(|condition| Some((condition, self.wanted(condition)?)));
        // A column with many wanted values has many others too, so its test leaves the fewest rows.
        let mut tests = searches
            .sorted_by_key(|(_, wanted)| Reverse(wanted.values.len()))
            .map(|(condition, _)| condition.clone())
            .collect_vec();
        let mut options = TableParquetOptions::default();
        // Spark writes instants as INT96, which overflows as nanoseconds.
        options.global.coerce_int96 = Some("us".into());
        // A search for keys or addresses finds few rows, so it decodes the other columns only for
        // those.
        options.global.pushdown_filters =
            !tests.is_empty() || !self.schema.virtual_columns().is_empty();
        let source = ParquetSource::new(self.schema.clone()).with_table_parquet_options(options);
        if tests.is_empty() && ranges.is_empty() {
            return Ok(source);
        }
        // What the first column lets through, the whole keys narrow best.
        let whole_keys = conditions.iter().filter(|test| asks_for_whole_keys(test));
        let second = tests.len().min(1);
        tests.splice(second..second, whole_keys.cloned());
        // The ranges come last, so that few rows are left to be compared with them.
        let condition = balanced([tests, ranges].concat(), Operator::And);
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
        let statistics = self.statistics.get_or_init(|| self.estimate());
        Some(statistics.clone())
    }

    fn supports_filters_pushdown(
        &self,
        conditions: &[&Expr],
    ) -> datafusion::error::Result<Vec<Pushdown>> {
        let support = |condition: &&Expr| {
            if has_subquery(condition) || condition.contains_outer() {
                Pushdown::Unsupported
            } else {
                Pushdown::Inexact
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
        let candidates = self.candidates(session, conditions)?;
        if candidates.files.is_empty() {
            let schema = match projection {
                Some(columns) => Arc::new(self.schema().project(columns)?),
                None => self.schema(),
            };
            return Ok(Arc::new(EmptyExec::new(schema)));
        }
        let store = self.register_store(session)?;
        let threads = session.config().target_partitions();
        let search = Search {
            pages: candidates.searches,
            footers: Arc::new(DefaultCache::new(DEFAULT_METADATA_CACHE_LIMIT)),
        };
        let groups = self.groups(&candidates.files, &search, threads).await?;
        let mut source = self.source(session, conditions, &candidates.files)?;
        if !search.pages.is_empty() {
            let readers =
                CachedParquetFileReaderFactory::new(self.root.store.clone(), search.footers);
            source = source.with_parquet_file_reader_factory(Arc::new(readers));
        }
        let statistics =
            self.statistics_of(candidates.files.iter().map(|index| &self.files[*index]));
        let scan = FileScanConfigBuilder::new(store, Arc::new(source))
            .with_file_groups(groups)
            .with_expr_adapter(Some(Arc::new(OlderFiles)))
            .with_statistics(statistics)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

/// Selects all of a file's `rows` but the `deleted` ones.
fn all_rows_but(deleted: &RoaringTreemap, rows: usize) -> RowSelection {
    let gaps = || deleted.iter().map(|row| rows.min(row as usize));
    let starts = [0].into_iter().chain(gaps().map(|row| row + 1));
    let ends = gaps().chain([rows]);
    let runs = starts.zip(ends).map(|(start, end)| start..end);
    RowSelection::from_consecutive_ranges(runs.filter(|run| !run.is_empty()), rows)
}
