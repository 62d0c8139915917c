//! CONVERT TO DELTA, which gives a folder of Parquet files a log. The files stay as they are.

use std::collections::BTreeMap;

use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{TableName, same};
use lakeloom_sql::syntax::ast::{ColumnDef, ObjectKind, Path};
use lakeloom_sql::value::Value;
use serde_json::json;

use super::Execution;
use crate::location::Location;
use crate::sources::files::InputFile;
use crate::storage::about::Object;
use crate::storage::access::MANAGE;
use crate::storage::catalog::{Catalog, FileTable, Storage};
use crate::storage::table::{ColumnMeta, DataFile, Metadata};

/// The Parquet files to convert.
struct Source {
    /// The table that has them, if the catalog has one.
    name: Option<TableName>,
    storage: Storage,
    table: FileTable,
}

impl Execution<'_> {
    pub(super) async fn convert(&self, path: &Path, partitions: &[ColumnDef]) -> Result<String> {
        let Some(source) = self.source_to_convert(path).await.at(&path.span)? else {
            return Ok(format!("{} is a Delta table already", path.last()));
        };
        let root = self.request.lakehouse.root(&source.storage)?;
        self.check_alone(&root, source.name.as_ref())?;
        let mut binder = self.binder();
        let read = binder.file_table(
            &source.table,
            &source.storage,
            &path.span,
            &self.session.schema,
        );
        let (files, rows) = read.await?;

        let mut metadata = source.table.metadata;
        if metadata.columns.is_empty() {
            if files.is_empty() {
                bail!(NotFound at path.span, "there is no Parquet file at {}", path.last());
            }
            metadata.columns = ColumnMeta::all_of(&rows);
            declare_partitions(&mut metadata, partitions)?;
        }
        metadata.check_columns()?;
        let mut added = Vec::new();
        for file in &files {
            added.push(self.data_file(file, &metadata).await?);
        }
        let mut transaction = self.begin(&root, None, metadata, "CONVERT");
        transaction.count("numConvertedFiles", added.len() as u64);
        transaction.replace_files(&[], added);
        self.request.tables.commit(transaction).await?;

        let make_delta = |catalog: &mut Catalog| {
            if let Some(entry) = source
                .name
                .as_ref()
                .and_then(|name| catalog.tables.get_mut(name))
            {
                entry.kind = ObjectKind::Table;
                entry.files = None;
            }
            Ok(())
        };
        self.request.lakehouse.update_catalog(make_delta).await?;
        Ok(format!(
            "Converted {} of {}",
            count(files.len() as u64, "file"),
            path.last()
        ))
    }

    /// What a name or `` parquet.`folder` `` stands for, unless that is a Delta table.
    async fn source_to_convert(&self, path: &Path) -> Result<Option<Source>> {
        let lakehouse = &self.request.lakehouse;
        let name = match path.folder_in("parquet").or(path.folder_in("delta")) {
            None => self.full_name(path)?,
            Some(folder) => {
                let root = self.locate_for_writing(folder)?;
                if self.request.tables.snapshot(&root).await?.is_some() {
                    return Ok(None);
                }
                let mut readers = lakehouse.file_tables_around(&root).into_iter();
                match readers.find(|(_, own)| own.is(&root)) {
                    Some((name, _)) => name,
                    None => return Ok(Some(Source::of_folder(folder))),
                }
            }
        };
        let entry = lakehouse.entry(&name)?;
        self.authorize(MANAGE, &Object::Table(name.clone()))?;
        match (entry.files, entry.storage) {
            (Some(table), Some(storage)) if table.format == "parquet" => {
                if let Storage::External(folder) = &storage {
                    self.locate_for_writing(folder)?;
                }
                let name = Some(name);
                Ok(Some(Source {
                    name,
                    storage,
                    table,
                }))
            }
            _ if entry.kind.has_rows() => Ok(None),
            _ => Err(Kind::Invalid
                .error(format!(
                    "only Parquet files can be converted, and `{name}` has none"
                ))
                .help(format!(
                    "copy its rows with CREATE TABLE ... AS SELECT * FROM {}",
                    name.table
                ))),
        }
    }

    /// Fails if any table but `own` has files in the folder, which VACUUM would one day delete.
    fn check_alone(&self, root: &Location, own: Option<&TableName>) -> Result<()> {
        let lakehouse = &self.request.lakehouse;
        lakehouse.check_no_other_table_around(root, own)?;
        let mut readers = lakehouse.file_tables_around(root).into_iter();
        match readers.find(|(name, _)| Some(name) != own) {
            Some((name, _)) => bail!(Duplicate, "`{name}` reads these files too; drop it first"),
            None => Ok(()),
        }
    }

    /// What the log is to say of a file.
    async fn data_file(&self, file: &InputFile, table: &Metadata) -> Result<DataFile> {
        let found = file.partitions().map(|(name, _)| name).join(", ");
        let declared = table.partitioned_by.join(", ");
        if !same(&found, &declared) {
            let error = Kind::Invalid.error(format!(
                "{} lies in the partitions ({found}), and the table has ({declared})",
                file.shown
            ));
            return Err(error.help("name them with their types, as in PARTITIONED BY (day DATE)"));
        }
        let mut partition_values = BTreeMap::new();
        for (name, text) in file.partitions() {
            let column = table.column(name)?;
            let value =
                Value::literal(text.as_deref()).assign(name, &column.ty, self.statement.dialect)?;
            // A folder has a time in the session's zone, and the log has it in UTC.
            let stored = text.map(|_| value.constant_text(Dialect::STORAGE));
            partition_values.insert(column.name.clone(), stored.transpose()?);
        }
        let Some(listed) = file.location.metadata().await? else {
            bail!(NotFound, "{} is gone", file.shown);
        };
        let footer = DFParquetMetadata::new(&*file.location.store, &listed)
            .fetch_metadata()
            .await?;
        Ok(DataFile {
            path: file.name.clone(),
            size: file.size,
            partition_values,
            stats: Some(json!({"numRecords": footer.file_metadata().num_rows()}).to_string()),
            deleted: None,
            added_at: None,
        })
    }
}

impl Source {
    fn of_folder(folder: &str) -> Self {
        Self {
            name: None,
            storage: Storage::External(folder.to_owned()),
            table: FileTable {
                format: "parquet".into(),
                options: BTreeMap::from([("mergeSchema".into(), "true".into())]),
                metadata: Metadata::new(Vec::new()),
            },
        }
    }
}

/// Makes partitions of the columns that the folders have given, with the types that are declared.
fn declare_partitions(table: &mut Metadata, partitions: &[ColumnDef]) -> Result<()> {
    for definition in partitions {
        let declared = ColumnMeta::declared(definition)?;
        table
            .columns
            .retain(|column| !same(&column.name, &declared.name));
        table.partitioned_by.push(declared.name.clone());
        table.columns.push(declared);
    }
    Ok(())
}
