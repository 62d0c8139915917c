//! Writes batches as Parquet files, a set of them for each partition.

use std::collections::{BTreeMap, VecDeque};

use datafusion::arrow::array::{RecordBatch, StringArray, UInt32Array};
use datafusion::arrow::compute::take_record_batch;
use datafusion::arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::text::to_text;
use lakeloom_sql::plan::scan::{Batches, relabel};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::encoder::{Encoder, ROW_GROUP_ROWS};
use super::{DataFile, Metadata, statistics};
use crate::location::Location;

/// A file is rewritten whole when one of its rows goes, so files are kept small.
const MAX_FILE_ROWS: usize = 4 * ROW_GROUP_ROWS;
const MAX_FILE_BYTES: usize = 64 << 20;
/// Of the rows that wait for their row group to fill, in all open files.
const MAX_WAITING_BYTES: usize = 64 << 20;
/// So many row groups are encoded at once, while the next rows are computed.
const ROW_GROUPS_AT_ONCE: usize = 4;
const MAX_OPEN_FILES: usize = 500;
/// What Spark escapes in the name of a partition's folder, besides control characters.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^";
/// Of a folder's name, on most disks.
const MAX_NAME_BYTES: usize = 255;

type Partition = Vec<Option<String>>;

pub struct Writer {
    pub root: Location,
    /// Empty, or ends with a slash.
    folder: String,
    /// Starts each file's name, so that names sort as the files were written.
    prefix: String,
    schema: SchemaRef,
    partition_columns: Vec<usize>,
    pub max_file_rows: usize,
    /// Spells the values of partitions.
    dialect: Dialect,
    /// Off for plain files, whose folders alone hold the values of partitions.
    has_log: bool,
    open: IndexMap<Partition, Encoder>,
    /// Files that take no more rows, but may still be encoding some.
    full: VecDeque<(Partition, Encoder)>,
    pub written: Vec<DataFile>,
}

impl Writer {
    pub fn new(
        root: &Location,
        folder: &str,
        version: u64,
        schema: SchemaRef,
        partitioned_by: &[String],
    ) -> Self {
        Self {
            root: root.clone(),
            folder: folder.to_owned(),
            prefix: format!("part-{version:08}"),
            partition_columns: partitioned_by
                .iter()
                .filter_map(|name| schema.index_of(name).ok())
                .collect(),
            schema,
            max_file_rows: MAX_FILE_ROWS,
            dialect: Dialect::STORAGE,
            has_log: true,
            full: VecDeque::new(),
            open: IndexMap::new(),
            written: Vec::new(),
        }
    }

    /// For files outside a table. A reader takes values from their folders' names, in its session's zone.
    pub fn plain(root: &Location, metadata: &Metadata, dialect: Dialect) -> Self {
        Self {
            dialect,
            has_log: false,
            ..Self::new(root, "", 0, metadata.schema(), &metadata.partitioned_by)
        }
    }

    /// Whether a file is worth keeping by itself.
    pub(crate) fn is_large(&self, file: &DataFile) -> bool {
        let rows = statistics::row_count(file).unwrap_or(u64::MAX);
        file.size >= MAX_FILE_BYTES as u64 / 4 || rows >= self.max_file_rows as u64 / 4
    }

    fn data_columns(&self) -> Vec<usize> {
        (0..self.schema.fields().len())
            .filter(|index| !self.partition_columns.contains(index))
            .collect()
    }

    pub async fn write_all(&mut self, mut batches: Batches) -> Result<()> {
        while let Some(batch) = batches.try_next().await? {
            self.write(&batch).await?;
        }
        Ok(())
    }

    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let batch = relabel(&self.schema, batch)?;
        if self.partition_columns.is_empty() {
            return self.write_partition(Vec::new(), batch).await;
        }
        let values: Vec<StringArray> = self
            .partition_columns
            .iter()
            .map(|index| to_text(batch.column(*index), self.dialect))
            .try_collect()?;
        let values = values
            .iter()
            .map(|column| column.iter().collect_vec())
            .collect_vec();
        let mut partitions = IndexMap::<Vec<_>, Vec<u32>>::new();
        for row in 0..batch.num_rows() {
            // Delta reads an empty partition value as NULL.
            let partition = values
                .iter()
                .map(|column| column[row].filter(|value| !value.is_empty()));
            partitions
                .entry(partition.collect())
                .or_default()
                .push(row as u32);
        }
        let data = batch.project(&self.data_columns())?;
        for (partition, rows) in partitions {
            let partition = partition
                .into_iter()
                .map(|value| value.map(str::to_owned))
                .collect();
            self.write_partition(
                partition,
                take_record_batch(&data, &UInt32Array::from(rows))?,
            )
            .await?;
        }
        Ok(())
    }

    async fn write_partition(&mut self, partition: Partition, batch: RecordBatch) -> Result<()> {
        if !self.open.contains_key(&partition) && self.open.len() == MAX_OPEN_FILES {
            self.end_files().await?;
        }
        let file = self
            .open
            .entry(partition.clone())
            .or_insert_with(|| Encoder::new(batch.schema()));
        file.write(batch)?;
        if file.rows >= self.max_file_rows || file.bytes() >= MAX_FILE_BYTES {
            file.end_row_group()?;
            self.full.extend(self.open.shift_remove_entry(&partition));
        }
        if self
            .open
            .values()
            .map(|file| file.waiting_bytes)
            .sum::<usize>()
            > MAX_WAITING_BYTES
            && let Some(fullest) = self.open.values_mut().max_by_key(|file| file.waiting_bytes)
        {
            fullest.end_row_group()?;
        }
        self.catch_up(ROW_GROUPS_AT_ONCE).await
    }

    /// Waits until at most so many row groups are being encoded, and stores the files that are complete.
    async fn catch_up(&mut self, most: usize) -> Result<()> {
        loop {
            if let Some((partition, file)) = self.full.pop_front_if(|(_, file)| file.busy() == 0) {
                self.store(partition, file).await?;
                continue;
            }
            let files = self
                .full
                .iter_mut()
                .map(|(_, file)| file)
                .chain(self.open.values_mut());
            let mut busy = files.filter(|file| file.busy() > 0).collect_vec();
            if busy.iter().map(|file| file.busy()).sum::<usize>() <= most {
                return Ok(());
            }
            busy[0].take_row_group().await?;
        }
    }

    async fn store(&mut self, partition: Partition, file: Encoder) -> Result<()> {
        let (bytes, footer) = file.finish().await?;
        let names = self
            .partition_columns
            .iter()
            .map(|index| self.schema.field(*index).name().clone());
        let partition_values: IndexMap<_, _> = names.zip(partition).collect();
        let stats = statistics::describe(&footer, &self.schema.project(&self.data_columns())?)?;
        let folders = if self.has_log {
            table_folders(&partition_values)
        } else {
            partition_folders(&partition_values)?
        };
        let written = DataFile {
            path: self.next_path(&folders),
            size: bytes.len() as u64,
            partition_values: BTreeMap::from_iter(partition_values),
            stats: Some(stats),
            deleted: None,
        };
        self.root.join(&written.path)?.write(bytes).await?;
        self.written.push(written);
        Ok(())
    }

    /// Takes a file of another table in the same store, which has the same columns and no partitions.
    pub async fn copy(&mut self, root: &Location, file: &DataFile) -> Result<()> {
        let written = DataFile {
            path: self.next_path(""),
            ..file.clone()
        };
        root.join(&file.path)?
            .copy_to(&self.root.join(&written.path)?)
            .await?;
        self.written.push(written);
        Ok(())
    }

    fn next_path(&self, folders: &str) -> String {
        let (number, id) = (self.written.len(), uuid::Uuid::new_v4().simple());
        format!(
            "{}{folders}{}-{number:05}-{id}.parquet",
            self.folder, self.prefix
        )
    }

    /// Later rows go to new files.
    pub(crate) async fn end_files(&mut self) -> Result<()> {
        while let Some((partition, mut file)) = self.open.shift_remove_index(0) {
            file.end_row_group()?;
            self.full.push_back((partition, file));
            self.catch_up(ROW_GROUPS_AT_ONCE).await?;
        }
        Ok(())
    }

    /// Closes the open files, and gives all that were written.
    pub async fn finish(&mut self) -> Result<Vec<DataFile>> {
        self.end_files().await?;
        self.catch_up(0).await.map(|()| self.written.clone())
    }
}

fn folder_name(column: &str, value: Option<&str>, escape: impl Fn(&str) -> String) -> String {
    let value = value.filter(|value| !value.is_empty());
    format!(
        "{}={}",
        escape(column),
        value.map_or("__HIVE_DEFAULT_PARTITION__".into(), &escape)
    )
}

/// As in `year=2025/month=1/`. They are only for people to read, because the log holds the real values.
fn table_folders(values: &IndexMap<String, Option<String>>) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let folder = |(column, value): (&String, &Option<String>)| {
        let name = folder_name(column, value.as_deref(), |text| {
            utf8_percent_encode(text, UNSAFE).to_string()
        });
        format!("{}/", &name[..name.len().min(MAX_NAME_BYTES)])
    };
    values.iter().map(folder).collect()
}

/// The folders of plain files, as Spark names them.
pub(crate) fn partition_folders<'a>(
    values: impl IntoIterator<Item = (&'a String, &'a Option<String>)>,
) -> Result<String> {
    let escape = |c: char| {
        if c.is_ascii_control() || ESCAPED.contains(c) {
            format!("%{:02X}", c as u8)
        } else {
            c.into()
        }
    };
    let mut folders = String::new();
    for (column, value) in values {
        let name = folder_name(column, value.as_deref(), |text| {
            text.chars().map(escape).collect()
        });
        if name.len() > MAX_NAME_BYTES {
            let error = Kind::Limit.error(format!(
                "a value of `{column}` makes a folder's name longer than {MAX_NAME_BYTES} bytes"
            ));
            return Err(error.help("partition by a shorter column, or save a Delta table"));
        }
        folders += &format!("{name}/");
    }
    Ok(folders)
}
