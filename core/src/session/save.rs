//! A query's rows into a folder, as a Delta table or as files. Only Python's `df.write.save` asks for this.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use futures::TryStreamExt;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::kernels::csv;
use lakeloom_sql::name::same;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Ident, ObjectKind, Spec, Statement, StatementKind};
use lakeloom_sql::{conf, rows};
use serde::Deserialize;

use super::{Command, Session};
use crate::location::Location;
use crate::request::Request;
use crate::sources::files::{Format, StatedOptions};
use crate::storage::catalog::Entry;
use crate::storage::table::{self, ColumnMeta, Metadata, Transaction, Writer};

#[derive(Deserialize)]
pub(crate) struct Destination {
    path: String,
    format: String,
    mode: SaveMode,
    options: BTreeMap<String, String>,
    partition_by: Vec<String>,
}

#[derive(Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
enum SaveMode {
    Append,
    Overwrite,
    Ignore,
    Error,
}

pub(crate) async fn save(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
    to: Destination,
) -> Result<()> {
    let StatementKind::Query(query) = &statement.kind else {
        bail!(Invalid, "only a query's rows can be saved")
    };
    let (root, place) = (
        request.lakehouse.locate_for_writing(&to.path)?,
        &statement.span,
    );
    let command = Command {
        request,
        session,
        statement,
    };
    let (rows, old_files) = (command.query(query).await?, root.list().await?);
    match to.mode {
        SaveMode::Ignore if !old_files.is_empty() => return Ok(()),
        SaveMode::Error if !old_files.is_empty() => {
            let error = Kind::Duplicate.error(format!("there are already files at {}", to.path));
            return Err(error.help(r#"add `.mode("overwrite")` or `.mode("append")`"#));
        }
        _ => {}
    }
    let partitioned_by = to
        .partition_by
        .into_iter()
        .map(|name| Ident {
            name,
            span: place.clone(),
        })
        .collect();
    let properties = conf::default_properties(&command.session.conf).collect();
    let metadata = Metadata::define(
        ColumnMeta::all_of(&rows),
        &Spec {
            partitioned_by,
            properties,
            ..Spec::default()
        },
    )?;
    let options = StatedOptions::new(
        to.options
            .into_iter()
            .map(|(key, value)| (key, value, place.clone())),
    );
    if same(&to.format, "delta") {
        return command
            .save_table(rows, metadata, &root, to.mode, options)
            .await;
    }
    if command.request.tables.snapshot(&root).await?.is_some() {
        bail!(
            Duplicate,
            "there is a Delta table at {}, which plain files would damage",
            to.path
        );
    }
    if to.mode == SaveMode::Overwrite {
        command.request.lakehouse.check_no_table_around(&root)?;
    }
    match Format::parse(&to.format)? {
        Format::Parquet => {
            command
                .save_parquet(&rows, &metadata, &root, options)
                .await?
        }
        format => {
            command
                .save_text(&rows, &metadata, &root, format, options)
                .await?
        }
    }
    // The old files go last, because the query may read them.
    for file in old_files
        .into_iter()
        .filter(|_| to.mode == SaveMode::Overwrite)
    {
        root.at(file.location).delete().await?;
    }
    Ok(())
}

impl Command<'_> {
    async fn save_table(
        &self,
        rows: Relation,
        wanted: Metadata,
        root: &Location,
        mode: SaveMode,
        mut options: StatedOptions,
    ) -> Result<()> {
        let replaces =
            options.flag("overwriteSchema")?.unwrap_or(false) && mode == SaveMode::Overwrite;
        let merges = options.flag("mergeSchema")?.unwrap_or(false);
        options.finish("compression maxRecordsPerFile optimizeWrite userMetadata")?;
        let base = self.request.tables.snapshot(root).await?;
        // A plain table whose files were removed gets new ones.
        let is_its_table = |entry: &Entry| {
            let place = self.request.lakehouse.folder_of(entry);
            entry.kind == ObjectKind::Table
                && place.is_some_and(|place| place.holds(root) && root.holds(&place))
        };
        if base.is_none()
            && !self
                .request
                .lakehouse
                .catalog()
                .tables
                .values()
                .any(is_its_table)
        {
            self.request.lakehouse.check_no_table_around(root)?;
        }
        if base.is_none() && mode != SaveMode::Overwrite {
            self.request.lakehouse.check_empty(root).await?;
        }
        let mut metadata = base
            .as_ref()
            .map_or_else(|| wanted.clone(), |base| (*base.metadata).clone());
        if replaces {
            (metadata.columns, metadata.partitioned_by) = (wanted.columns, wanted.partitioned_by);
        } else if !wanted.partitioned_by.is_empty()
            && wanted.partitioned_by != metadata.partitioned_by
        {
            bail!(Invalid, "the table at {root} has other partition columns");
        } else if merges {
            metadata.take_on(&wanted.columns)?;
        }
        metadata.check_holds(&ColumnMeta::all_of(&rows))?;
        let rows = self.conform(rows, &metadata).map_err(|error| {
            error.help(
                "the option `mergeSchema` adds columns, and `overwriteSchema` replaces them all",
            )
        })?;
        let mut transaction = Transaction::new(root, base, metadata, "WRITE");
        if mode == SaveMode::Overwrite {
            transaction.remove_all();
        }
        self.write(&mut transaction, Some(&rows)).await.map(drop)
    }

    async fn save_parquet(
        &self,
        rows: &Relation,
        metadata: &Metadata,
        root: &Location,
        options: StatedOptions,
    ) -> Result<()> {
        options.finish("compression maxRecordsPerFile mergeSchema overwriteSchema")?;
        let mut writer = Writer::plain(root, metadata, self.statement.dialect);
        let mut batches = self.rows(rows).await?;
        let written = async {
            while let Some(batch) = batches.try_next().await? {
                writer.write(&batch).await?;
            }
            writer.finish().await
        };
        let written = written.await;
        if written.is_err() {
            table::discard(root, &writer.written).await;
        }
        written.map(drop)
    }

    /// One file for each partition.
    async fn save_text(
        &self,
        rows: &Relation,
        metadata: &Metadata,
        root: &Location,
        format: Format,
        mut options: StatedOptions,
    ) -> Result<()> {
        let has_header = options.flag("header")?.unwrap_or(false) && format == Format::Csv;
        let style = csv::Style {
            separator: options
                .text("sep delimiter")?
                .unwrap_or(",".into())
                .replace(r"\t", "\t"),
            null_value: options.text("nullValue")?.unwrap_or_default(),
        };
        options.finish("inferSchema maxRecordsPerFile mergeSchema multiLine overwriteSchema")?;
        let (partitions, data): (Vec<_>, Vec<_>) = (0..metadata.columns.len()).partition(|at| {
            metadata
                .partitioned_by
                .contains(&metadata.columns[*at].name)
        });
        let header = style.line(
            data.iter()
                .map(|at| Some(metadata.columns[*at].name.as_str())),
        ) + "\n";
        let dialect = self.statement.dialect;
        let lines = |batch: &RecordBatch| match format {
            Format::Json => rows::objects(batch, dialect.json_keeps_nulls, dialect),
            Format::Csv
                if batch
                    .columns()
                    .iter()
                    .any(|column| column.data_type().is_nested()) =>
            {
                bail!(
                    Type,
                    "CSV cannot hold arrays, maps or structs; turn them into text with `to_json`"
                )
            }
            Format::Csv => style.lines(batch.columns(), batch.num_rows(), dialect),
            _ if data.len() > 1 => bail!(
                Invalid,
                "a text file holds one column, and these rows have {}",
                data.len()
            ),
            _ => Ok(rows::texts(batch, dialect)?
                .into_iter()
                .map(|row| row.into_iter().flatten().collect())
                .collect()),
        };
        let blank = || {
            if has_header {
                header.clone()
            } else {
                String::new()
            }
        };
        let mut files =
            IndexMap::<_, _>::from_iter(partitions.is_empty().then(|| (Vec::new(), blank())));
        let (mut batches, schema) = (self.rows(rows).await?, metadata.schema());
        while let Some(batch) = batches.try_next().await? {
            let batch = relabel(&schema, &batch)?;
            let data = batch.project(&data)?;
            let values = rows::texts(&batch.project(&partitions)?, dialect)?;
            for (partition, line) in values.into_iter().zip(lines(&data)?) {
                files
                    .entry(partition)
                    .or_insert_with(blank)
                    .extend([&line, "\n"]);
            }
        }
        let extension = if format == Format::Text {
            "txt".into()
        } else {
            format!("{format:?}").to_lowercase()
        };
        // A name that is too long must fail before any file is written.
        let names = || partitions.iter().map(|at| &metadata.columns[*at].name);
        let folders: Vec<_> = files
            .keys()
            .map(|values| table::partition_folders(names().zip(values)))
            .try_collect()?;
        for (folders, text) in folders.into_iter().zip(files.into_values()) {
            root.join(&format!(
                "{folders}part-00000-{}.{extension}",
                uuid::Uuid::new_v4()
            ))?
            .write(text)
            .await?;
        }
        Ok(())
    }
}
