//! RESTORE, which adds a version with the rows, columns and properties of an earlier one.

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::syntax::ast::{AsOf, ObjectKind, Path};
use serde_json::json;

use super::target::TargetTable;
use super::{Execution, Outcome};
use crate::storage::table::{DataFile, Metadata, bytes_of};

const RESULT: &str = "table_size_after_restore BIGINT, num_of_files_after_restore BIGINT, \
    num_removed_files BIGINT, num_restored_files BIGINT, removed_files_size BIGINT, \
    restored_files_size BIGINT";

impl Execution<'_> {
    pub(super) async fn restore(&self, path: &Path, as_of: &AsOf) -> Result<Outcome> {
        let TargetTable { name, kind, table } = self.open_for_upkeep(path).await?;
        if kind != ObjectKind::Table {
            let error = Kind::Invalid.error(format!(
                "`{name}` is a {kind}, whose progress would not go back with its rows"
            ));
            let help = "restore its sources, or give it a full refresh";
            return Err(error.at(&path.span).help(help));
        }
        let mut binder = self.binder();
        // A mask knows its column by the name that it has now.
        if let Some(name) = name.name() {
            binder.refuse_guarded(name, "RESTORE")?;
        }
        let old = binder
            .travel(table.clone(), Some(as_of), &self.session.schema)
            .await?;
        let version = old.version;

        let returning = old.files_not_in(&table);
        let leaving = table.files_not_in(&old);
        for path in returning.iter().flat_map(DataFile::paths) {
            if table.root.follow(&path)?.metadata().await?.is_none() {
                bail!(
                    NotFound,
                    "VACUUM has removed files of version {version} of `{name}`"
                );
            }
        }
        let mut metadata = Metadata::clone(&old.metadata);
        if table.metadata.is_mapped() {
            metadata.start_mapping();
        }
        let counts = json!([
            bytes_of(&old.files),
            old.files.len(),
            leaving.len(),
            returning.len(),
            bytes_of(&leaving),
            bytes_of(&returning),
        ]);
        let mut transaction = self.begin_with(&table, metadata, "RESTORE");
        transaction.describe("version", version);
        transaction.count("numOfFilesAfterRestore", old.files.len() as u64);
        transaction.count("tableSizeAfterRestore", bytes_of(&old.files));
        transaction.replace_files(&leaving, returning);
        self.request.tables.commit(transaction).await?;
        self.changed(
            format!("Restored {name} to version {version}"),
            RESULT,
            counts,
        )
    }
}
