//! Writes batches as Parquet files, a set of them for each partition.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet, VecDeque};

use datafusion::arrow::array::{
    RecordBatch, RecordBatchOptions, StringArray, UInt32Array, make_array,
};
use datafusion::arrow::compute::take_record_batch;
use datafusion::arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::text::to_text;
use lakeloom_sql::kernels::variant;
use lakeloom_sql::plan::scan::Batches;

use super::encoder::{Encoder, ROW_GROUP_ROWS};
use super::folders::{partition_folders, table_folders};
use super::mapping::retyped;
use super::{DataFile, Metadata, PRIVATE_FOLDER, statistics};
use crate::location::Location;

/// The number of rows at which a file ends. Small files are quick to rewrite, and can be skipped
/// and shared among cores.
pub(super) const MAX_FILE_ROWS: usize = 4 * ROW_GROUP_ROWS;
pub(super) const MAX_FILE_BYTES: usize = 64 << 20;
/// The most memory for the rows that wait for their row group to fill, in all open files.
const MAX_WAITING_BYTES: usize = 64 << 20;
/// The most memory for the row groups of all open files.
const MAX_ENCODED_BYTES: usize = 256 << 20;
/// How many row groups are encoded at once, while the next rows are computed.
const ROW_GROUPS_AT_ONCE: usize = 4;

const MAX_PIECE_ROWS: usize = ROW_GROUP_ROWS / 4;

/// The value of each partition column, as text.
type Partition = Vec<Option<String>>;

/// The writer of one set of files, such as the data files of a commit.
pub(crate) struct Writer {
    pub root: Location,
    /// The folder below `root`. It is empty, or ends with a slash.
    pub(super) folder: String,
    /// The start of each file's name, by which names sort as the files were written.
    prefix: String,
    schema: SchemaRef,
    partition_columns: Vec<usize>,

    /// The dialect that spells the values of partitions.
    dialect: Dialect,
    /// Whether a log holds the values of partitions. For plain files, the folders alone do.
    has_log: bool,
    /// The file that takes the next rows of each partition.
    open: IndexMap<Partition, Encoder>,
    /// Files that take no more rows, but may still be encoding some.
    full: VecDeque<(Partition, Encoder)>,
    /// The files that have been stored.
    pub written: Vec<DataFile>,
}

impl Writer {
    /// A writer of files that lie in a table's folder, but belong to its progress.
    pub(crate) fn for_state(root: &Location, metadata: &Metadata) -> Self {
        let folder = format!("{PRIVATE_FOLDER}state/");
        let unpartitioned = Metadata::new(metadata.columns.clone());
        Self::new(root, &folder, 0, &unpartitioned)
    }

    pub(crate) fn new(root: &Location, folder: &str, version: u64, table: &Metadata) -> Self {
        let schema = table.schema();
        let partitions = table.partitioned_by.iter();
        Self {
            root: root.clone(),
            folder: folder.to_owned(),
            prefix: format!("part-{version:08}"),
            partition_columns: partitions
                .filter_map(|name| schema.index_of(name).ok())
                .collect(),
            schema: table.file_schema(),

            dialect: Dialect::STORAGE,
            has_log: true,
            full: VecDeque::new(),
            open: IndexMap::new(),
            written: Vec::new(),
        }
    }

    /// A writer of files outside a table. A reader takes values from their folders' names, in its
    /// session's zone.
    pub(crate) fn plain(root: &Location, metadata: &Metadata, dialect: Dialect) -> Self {
        Self {
            dialect,
            has_log: false,
            ..Self::new(root, "", 0, metadata)
        }
    }

    pub(crate) fn written_paths(&self) -> Vec<String> {
        self.written.iter().map(|file| file.path.clone()).collect()
    }

    /// The positions of the columns that the files store. Delta leaves out those of type VOID.
    fn data_columns(&self) -> Vec<usize> {
        let fields = self.schema.fields().iter();
        let has_values = fields.clone().any(|field| !field.data_type().is_null());
        fields
            .positions(|field| !field.data_type().is_null() || !has_values)
            .filter(|index| !self.partition_columns.contains(index))
            .collect()
    }

    pub(crate) async fn write_all(&mut self, mut batches: Batches) -> Result<()> {
        while let Some(batch) = batches.try_next().await? {
            self.write(&batch).await?;
        }
        Ok(())
    }

    pub(crate) async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = self.as_stored(batch)?;
        // Row groups and files end between pieces.
        for start in (0..batch.num_rows()).step_by(MAX_PIECE_ROWS) {
            let rows = MAX_PIECE_ROWS.min(batch.num_rows() - start);
            self.write_piece(batch.slice(start, rows))?;
            self.stay_within_memory().await?;
        }
        Ok(())
    }

    /// The rows under the names that the files have for their columns and fields.
    fn as_stored(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (values, field) in batch.columns().iter().zip(self.schema.fields()) {
            if values.data_type() == field.data_type() {
                columns.push(values.clone());
            } else {
                let values = variant::to_stored(values)?;
                columns.push(make_array(retyped(values.to_data(), field.data_type())?));
            }
        }
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            columns,
            &rows,
        )?)
    }

    fn write_piece(&mut self, batch: RecordBatch) -> Result<()> {
        let data = batch.project(&self.data_columns())?;
        if self.partition_columns.is_empty() {
            return self.write_partition(Vec::new(), data);
        }
        let mut texts = Vec::new();
        for index in &self.partition_columns {
            texts.push(to_text(batch.column(*index), self.dialect)?);
        }
        let partitions = rows_by_partition(&texts, batch.num_rows());
        for (values, rows) in partitions {
            let partition = values.into_iter().map(|value| value.map(str::to_owned));
            let rows = take_record_batch(&data, &UInt32Array::from(rows))?;
            self.write_partition(partition.collect(), rows)?;
        }
        Ok(())
    }

    fn write_partition(&mut self, partition: Partition, batch: RecordBatch) -> Result<()> {
        let file = self
            .open
            .entry(partition.clone())
            .or_insert_with(|| Encoder::new(batch.schema()));
        file.write(batch)?;
        if file.rows >= MAX_FILE_ROWS || file.bytes() >= MAX_FILE_BYTES {
            file.end_row_group()?;
            self.full.extend(self.open.shift_remove_entry(&partition));
        }
        Ok(())
    }

    /// Ends the fullest row groups, and then the largest files, if there is no room for them all.
    async fn stay_within_memory(&mut self) -> Result<()> {
        let fullest = self.largest(MAX_WAITING_BYTES, |file| file.waiting_bytes);
        for (partition, file) in &mut self.open {
            if fullest.contains(partition) {
                file.end_row_group()?;
            }
        }
        self.catch_up(ROW_GROUPS_AT_ONCE).await?;

        let largest = self.largest(MAX_ENCODED_BYTES, Encoder::bytes);
        let is_large = |partition: &Partition, _: &mut Encoder| largest.contains(partition);
        let ending = self.open.extract_if(.., is_large).collect();
        self.end_files(ending).await
    }

    /// If the open files take over `most` bytes, the partitions of the largest, which take half.
    fn largest(&self, most: usize, bytes_of: fn(&Encoder) -> usize) -> HashSet<Partition> {
        let mut bytes: usize = self.open.values().map(bytes_of).sum();
        let mut partitions = HashSet::new();
        if bytes <= most {
            return partitions;
        }
        let files = self.open.iter();
        for (partition, file) in files.sorted_by_key(|(_, file)| Reverse(bytes_of(file))) {
            if bytes > most / 2 {
                bytes -= bytes_of(file);
                partitions.insert(partition.clone());
            }
        }
        partitions
    }

    /// Waits until at most so many row groups are being encoded, and stores the files that are
    /// complete.
    async fn catch_up(&mut self, most: usize) -> Result<()> {
        let full = self.full.iter_mut().map(|(_, file)| file);
        let files = full.chain(self.open.values_mut()).collect_vec();
        let mut busy: usize = files.iter().map(|file| file.busy()).sum();
        for file in files {
            while busy > most && file.busy() > 0 {
                file.take_row_group().await?;
                busy -= 1;
            }
        }
        while let Some((partition, file)) = self.full.pop_front_if(|(_, file)| file.busy() == 0) {
            self.store(partition, file).await?;
        }
        Ok(())
    }

    async fn store(&mut self, partition: Partition, file: Encoder) -> Result<()> {
        let finite = file.finite_columns.clone();
        let (bytes, footer) = file.finish().await?;
        let name_of = |index: &usize| self.schema.field(*index).name().clone();
        let names = self.partition_columns.iter().map(name_of);
        let partition_values: IndexMap<_, _> = names.zip(partition).collect();
        let stored_schema = self.schema.project(&self.data_columns())?;
        let stats = statistics::describe(&footer, &stored_schema, &finite)?;
        let folders = if self.has_log {
            table_folders(&partition_values)
        } else {
            partition_folders(&self.root, &partition_values)?
        };
        let written = DataFile {
            path: self.next_path(&folders),
            size: bytes.len() as u64,
            partition_values: BTreeMap::from_iter(partition_values),
            stats: Some(stats),
            deleted: None,
            added_at: None,
        };
        self.root.join(&written.path)?.write(bytes).await?;
        self.written.push(written);
        Ok(())
    }

    /// Takes a file of another table, which has the same columns and partitions. Within a disk that
    /// is a hard link, so it takes no room, and outlasts the other table's.
    pub(crate) async fn copy(&mut self, root: &Location, file: &DataFile) -> Result<()> {
        let partition_values = IndexMap::from_iter(file.partition_values.clone());
        let written = DataFile {
            path: self.next_path(&table_folders(&partition_values)),
            added_at: None,
            ..file.clone()
        };
        let source = root.follow(&file.path)?;
        let target = self.root.join(&written.path)?;
        // No link leads to another store or to another disk.
        if source.origin != target.origin || source.copy_to(&target).await.is_err() {
            target.write(source.read().await?).await?;
        }
        self.written.push(written);
        Ok(())
    }

    fn next_path(&self, partition_folders: &str) -> String {
        let Self { folder, prefix, .. } = self;
        let number = self.written.len();
        let id = uuid::Uuid::new_v4().simple();
        format!("{folder}{partition_folders}{prefix}-{number:05}-{id}.parquet")
    }

    /// Ends files that are no longer among the open ones.
    async fn end_files(&mut self, files: Vec<(Partition, Encoder)>) -> Result<()> {
        for (partition, mut file) in files {
            file.end_row_group()?;
            self.full.push_back((partition, file));
            self.catch_up(ROW_GROUPS_AT_ONCE).await?;
        }
        Ok(())
    }

    /// Closes the open files, and gives all that were written.
    pub(crate) async fn finish(&mut self) -> Result<Vec<DataFile>> {
        let open = self.open.drain(..).collect();
        self.end_files(open).await?;
        self.catch_up(0).await?;
        Ok(self.written.clone())
    }
}

/// The positions of the rows of each partition, given the `texts` of the partition columns.
fn rows_by_partition(texts: &[StringArray], rows: usize) -> IndexMap<Vec<Option<&str>>, Vec<u32>> {
    let columns: Vec<Vec<_>> = texts.iter().map(|column| column.iter().collect()).collect();
    let mut partitions = IndexMap::<_, Vec<u32>>::new();
    for row in 0..rows {
        let values = columns.iter().map(|column| column[row]);
        // Delta reads an empty partition value as NULL.
        let partition = values.map(|value| value.filter(|text| !text.is_empty()));
        let positions = partitions.entry(partition.collect()).or_default();
        positions.push(row as u32);
    }
    partitions
}
