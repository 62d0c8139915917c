//! Saves rows as plain files: Parquet, CSV, JSON or text.

use datafusion::arrow::array::RecordBatch;
use futures::TryStreamExt;
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::csv;
use lakeloom_sql::plan::scan::{Batches, relabel};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::rows;
use uuid::Uuid;

use crate::location::Location;
use crate::session::Execution;
use crate::sources::files::{Format, StatedOptions};
use crate::storage::table::{self, Metadata, Writer};

impl Execution<'_> {
    pub(super) async fn save_files(
        &self,
        rows: &Relation,
        metadata: &Metadata,
        root: &Location,
        format: Format,
        options: StatedOptions,
    ) -> Result<()> {
        let dialect = self.statement.dialect;
        if format != Format::Parquet {
            let mut files = TextFiles::new(metadata, format, options, dialect)?;
            files.add_all(self.compute(rows).await?).await?;
            return files.write(root).await;
        }
        options.finish("compression maxRecordsPerFile mergeSchema overwriteSchema")?;
        let mut writer = Writer::plain(root, metadata, dialect);
        let written = write_parquet(&mut writer, self.compute(rows).await?).await;
        if written.is_err() {
            table::discard(root, writer.written_paths()).await;
        }
        written
    }
}

async fn write_parquet(writer: &mut Writer, mut batches: Batches) -> Result<()> {
    while let Some(batch) = batches.try_next().await? {
        writer.write(&batch).await?;
    }
    writer.finish().await?;
    Ok(())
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
        options.finish("inferSchema maxRecordsPerFile mergeSchema multiLine overwriteSchema")?;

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

    async fn add_all(&mut self, mut batches: Batches) -> Result<()> {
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
            }
        }
        Ok(())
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

    async fn write(self, root: &Location) -> Result<()> {
        let extension = match self.format {
            Format::Text => "txt".into(),
            format => format!("{format:?}").to_lowercase(),
        };
        // A name that is too long must fail before any file is written.
        let mut files = Vec::new();
        for (values, text) in self.texts {
            let positions = self.partition_columns.iter();
            let names = positions.map(|position| &self.metadata.columns[*position].name);
            files.push((table::partition_folders(names.zip(&values))?, text));
        }
        for (folders, text) in files {
            let path = format!("{folders}part-00000-{}.{extension}", Uuid::new_v4());
            root.join(&path)?.write(text).await?;
        }
        Ok(())
    }
}
