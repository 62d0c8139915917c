//! RESTORE, which adds a version with the rows, columns and properties of an earlier one.

use std::collections::HashMap;

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::syntax::ast::{AsOf, ObjectKind, Path};

use super::Execution;
use super::modify::TargetTable;
use crate::storage::table::{DataFile, Metadata, Snapshot};

impl Execution<'_> {
    pub(super) async fn restore(&self, path: &Path, as_of: &AsOf) -> Result<String> {
        let TargetTable { name, table } = self.open_for_upkeep(path).await?;
        let kind = self.request.lakehouse.entry(&name)?.kind;
        if kind != ObjectKind::Table {
            let error = Kind::Invalid.error(format!(
                "`{name}` is a {kind}, whose progress would not go back with its rows"
            ));
            let help = "restore its sources, or give it a full refresh";
            return Err(error.at(&path.span).help(help));
        }
        let schema = &self.session.schema;
        let old = self
            .binder()
            .travel(table.clone(), Some(as_of), schema)
            .await?;
        let version = old.version;

        let metadata = Metadata::clone(&old.metadata);
        let base = Some(table.clone());
        let returning = files_only_in(&old, &table);
        for path in returning.iter().flat_map(DataFile::paths) {
            if table.root.join(&path)?.metadata().await?.is_none() {
                bail!(
                    NotFound,
                    "VACUUM has removed files of version {version} of `{name}`"
                );
            }
        }
        let tables = &self.request.tables;
        let mut transaction = tables.begin(&table.root, base, metadata, "RESTORE");
        transaction.replace_files(&files_only_in(&table, &old), returning);
        tables.commit(transaction).await?;
        Ok(format!("Restored {name} to version {version}"))
    }
}

/// The files of one version that the `other` lacks.
fn files_only_in(version: &Snapshot, other: &Snapshot) -> Vec<DataFile> {
    let by_path: HashMap<_, _> = other.files.iter().map(|file| (&file.path, file)).collect();
    let is_shared = |file: &DataFile| by_path.get(&file.path).is_some_and(|twin| twin.is(file));
    let files = version.files.iter();
    files.filter(|file| !is_shared(file)).cloned().collect()
}
