//! Carries out a write to plain files: Parquet, CSV, JSON or text.

use std::collections::HashSet;

use datafusion::arrow::array::RecordBatch;
use futures::TryStreamExt;
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::csv;
use lakeloom_sql::kernels::text::to_text;
use lakeloom_sql::name::TableName;
use lakeloom_sql::plan::scan::{Batches, relabel};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::rows;
use uuid::Uuid;

use super::{Replaces, Written};
use crate::location::Location;
use crate::session::Execution;
use crate::sources::files::{Format, StatedOptions};
use crate::storage::about::Object;
use crate::storage::catalog::{FileTable, Storage};
use crate::storage::table::{self, Metadata, Writer, row_count};

/// A folder of files in one format.
pub(in crate::session) struct FileSet {
    /// The table that they are, if they are one.
    pub name: Option<TableName>,
    pub root: Location,
    pub table: FileTable,
}

/// The files that a write has added.
struct NewFiles {
    /// Their paths in the folder.
    paths: Vec<String>,
    rows: u64,
}

impl Execution<'_> {
    /// The files of a table, if it is only files.
    pub(super) async fn files_of_table(&self, name: &TableName) -> Result<Option<FileSet>> {
        let Ok(entry) = self.request.lakehouse.entry(name) else {
            return Ok(None);
        };
        let (Some(table), Some(storage)) = (entry.files, entry.storage) else {
            return Ok(None);
        };
        self.authorize("MODIFY", &Object::Table(name.clone()))?;
        let root = match &storage {
            Storage::External(path) => self.locate_for_writing(path)?,
            _ => self.request.lakehouse.root(&storage)?,
        };
        if root.metadata().await.ok().flatten().is_some()
            || root.path.as_ref().contains(['*', '?', '{'])
        {
            bail!(
                Invalid,
                "the LOCATION of `{name}` is no folder, so it takes no rows"
            );
        }
        let name = Some(name.clone());
        Ok(Some(FileSet { name, root, table }))
    }

    pub(in crate::session) async fn check_holds_no_table(&self, root: &Location) -> Result<()> {
        if self.request.tables.snapshot(root).await?.is_some() {
            let path = self.request.paths.shown(root);
            bail!(
                Duplicate,
                "there is a Delta table at {path}, which plain files would damage"
            );
        }
        Ok(())
    }

    pub(super) async fn write_files(
        &self,
        files: &FileSet,
        replaces: &Replaces,
        rows: &Relation,
    ) -> Result<Written> {
        let root = &files.root;
        self.check_holds_no_table(root).await?;
        let mut old_files = Vec::new();
        match replaces {
            Replaces::Nothing => {}
            Replaces::Where(_) => bail!(
                Unsupported,
                "only a Delta table replaces rows by a condition"
            ),
            _ => {
                self.request
                    .lakehouse
                    .check_no_other_table_around(root, files.name.as_ref())?;
                old_files = root.list().await?;
            }
        }
        let new = self.add_files(files, rows).await?;

        // The old files go last, because the query may read them.
        let written_folders: HashSet<_> = new.paths.iter().map(|path| folder_of(path)).collect();
        let fixed_folders = self.folders_of_partitions(root, replaces)?;
        for file in &old_files {
            let folder = folder_of(root.relative(&file.location).unwrap_or_default());
            let is_replaced = match replaces {
                Replaces::WrittenPartitions => written_folders.contains(folder),
                _ => fixed_folders
                    .iter()
                    .all(|fixed| folder.split_inclusive('/').any(|own| own == fixed)),
            };
            if is_replaced {
                root.at(file.location.clone()).delete().await?;
            }
        }
        Ok(Written {
            added: new.rows,
            removed: None,
        })
    }

    /// The name of the folder of each static partition, with its slash.
    fn folders_of_partitions(&self, root: &Location, replaces: &Replaces) -> Result<Vec<String>> {
        let Replaces::Partitions(values) = replaces else {
            return Ok(Vec::new());
        };
        let mut folders = Vec::new();
        for (column, value) in values {
            let texts = to_text(&value.to_array()?, self.statement.dialect)?;
            let value = texts.iter().next().flatten().map(str::to_owned);
            folders.push(table::partition_folders(root, [(&column.name, &value)])?);
        }
        Ok(folders)
    }

    async fn add_files(&self, files: &FileSet, rows: &Relation) -> Result<NewFiles> {
        let FileSet { root, table, .. } = files;
        let dialect = self.statement.dialect;
        let format = Format::parse(&table.format)?;
        let options = self.stated(&table.options);
        match format {
            Format::Parquet => options.finish("compression maxRecordsPerFile mergeSchema")?,
            Format::Csv | Format::Json | Format::Text => {
                let mut texts = TextFiles::new(&table.metadata, format, options, dialect)?;
                let rows = texts.add_all(self.compute(rows).await?).await?;
                let paths = texts.write(root).await?;
                return Ok(NewFiles { paths, rows });
            }
            _ => bail!(
                Unsupported,
                "the format `{}` can be read, and not written",
                table.format
            ),
        }
        let mut writer = Writer::plain(root, &table.metadata, dialect);
        let written = async {
            writer.write_all(self.compute(rows).await?).await?;
            writer.finish().await
        };
        match written.await {
            Ok(written) => Ok(NewFiles {
                paths: writer.written_paths(),
                rows: row_count(&written),
            }),
            Err(error) => {
                table::discard(root, writer.written_paths()).await;
                Err(error)
            }
        }
    }
}

/// The start of a path, with its last slash.
fn folder_of(path: &str) -> &str {
    path.trim_end_matches(|letter| letter != '/')
}

/// Files with a line for each row, one for each partition. They are put together in memory.
struct TextFiles<'a> {
    metadata: &'a Metadata,
    format: Format,
    style: csv::Style,
    dialect: Dialect,
    /// The positions of the columns that name a file's folders.
    partition_columns: Vec<usize>,
    /// The positions of the columns that go into its lines.
    data_columns: Vec<usize>,
    /// What each file starts with: a line of names, or nothing.
    header: String,
    /// The text of each file, by the values of its partition.
    texts: IndexMap<Vec<Option<String>>, String>,
}

impl<'a> TextFiles<'a> {
    fn new(
        metadata: &'a Metadata,
        format: Format,
        mut options: StatedOptions,
        dialect: Dialect,
    ) -> Result<Self> {
        let has_header = options.flag("header")? == Some(true) && format == Format::Csv;
        let separator = options.text("sep delimiter")?.unwrap_or(",".into());
        let style = csv::Style {
            separator: separator.replace(r"\t", "\t"),
            null_value: options.text("nullValue")?.unwrap_or_default(),
        };
        options.finish("inferSchema maxRecordsPerFile mergeSchema mode multiLine")?;

        let name_at = |position: &usize| &metadata.columns[*position].name;
        let (partition_columns, data_columns): (Vec<_>, Vec<_>) = (0..metadata.columns.len())
            .partition(|position| metadata.partitioned_by.contains(name_at(position)));
        let mut header = String::new();
        if has_header {
            let names = data_columns.iter().map(name_at);
            header = style.line(names.map(|name| Some(name.as_str()))) + "\n";
        }
        // Without partitions there is one file, even for no rows.
        let mut texts = IndexMap::new();
        if partition_columns.is_empty() {
            texts.insert(Vec::new(), header.clone());
        }
        Ok(Self {
            metadata,
            format,
            style,
            dialect,
            partition_columns,
            data_columns,
            header,
            texts,
        })
    }

    /// Adds the lines of all rows, and says how many there were.
    async fn add_all(&mut self, mut batches: Batches) -> Result<u64> {
        let mut count = 0;
        let schema = self.metadata.schema();
        while let Some(batch) = batches.try_next().await? {
            let batch = relabel(&schema, &batch)?;
            let data = batch.project(&self.data_columns)?;
            let partitions = rows::texts(&batch.project(&self.partition_columns)?, self.dialect)?;
            for (partition, line) in partitions.into_iter().zip(self.lines(&data)?) {
                let file = self.texts.entry(partition);
                let text = file.or_insert_with(|| self.header.clone());
                text.push_str(&line);
                text.push('\n');
                count += 1;
            }
        }
        Ok(count)
    }

    /// The line of each row.
    fn lines(&self, data: &RecordBatch) -> Result<Vec<String>> {
        let dialect = self.dialect;
        match self.format {
            Format::Json => rows::objects(data, dialect.json_keeps_nulls, dialect),
            Format::Csv => {
                let columns = data.columns();
                if columns.iter().any(|column| column.data_type().is_nested()) {
                    bail!(
                        Type,
                        "CSV cannot hold arrays, maps or structs; \
                         turn them into text with `to_json`"
                    );
                }
                self.style.lines(columns, data.num_rows(), dialect)
            }
            _ => {
                let width = self.data_columns.len();
                if width > 1 {
                    bail!(
                        Invalid,
                        "a text file holds one column, and these rows have {width}"
                    );
                }
                let rows = rows::texts(data, dialect)?.into_iter();
                Ok(rows
                    .map(|row| row.into_iter().flatten().collect())
                    .collect())
            }
        }
    }

    /// Writes the files, and gives their paths.
    async fn write(self, root: &Location) -> Result<Vec<String>> {
        let extension = match self.format {
            Format::Text => "txt".into(),
            format => format!("{format:?}").to_lowercase(),
        };
        // A name that is too long must fail before any file is written.
        let mut files = Vec::new();
        for (values, text) in self.texts {
            let positions = self.partition_columns.iter();
            let names = positions.map(|position| &self.metadata.columns[*position].name);
            files.push((table::partition_folders(root, names.zip(&values))?, text));
        }
        let mut paths = Vec::new();
        for (folders, text) in files {
            let path = format!("{folders}part-00000-{}.{extension}", Uuid::new_v4());
            root.join(&path)?.write(text).await?;
            paths.push(path);
        }
        Ok(paths)
    }
}
