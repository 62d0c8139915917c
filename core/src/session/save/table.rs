//! Saves rows in a Delta table, which may be new.

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::ObjectKind;

use super::SaveMode;
use crate::location::Location;
use crate::session::Execution;
use crate::sources::files::StatedOptions;
use crate::storage::catalog::Entry;
use crate::storage::table::{ColumnMeta, Metadata};

impl Execution<'_> {
    /// Commits the rows to the table at `root`. `wanted` is the definition that a new one gets.
    pub(super) async fn save_table(
        &self,
        rows: Relation,
        wanted: Metadata,
        root: &Location,
        mode: SaveMode,
        mut options: StatedOptions,
    ) -> Result<()> {
        let overwrites = mode == SaveMode::Overwrite;
        let overwrites_schema = options.flag("overwriteSchema")? == Some(true) && overwrites;
        let merges_schema = options.flag("mergeSchema")? == Some(true);
        options.finish("compression maxRecordsPerFile optimizeWrite userMetadata")?;

        let base = self.request.tables.snapshot(root).await?;
        let mut metadata = match &base {
            Some(base) => Metadata::clone(&base.metadata),
            None => {
                self.check_room_for_table(root, mode).await?;
                wanted.clone()
            }
        };
        let has_other_partitions =
            !wanted.partitioned_by.is_empty() && wanted.partitioned_by != metadata.partitioned_by;
        if overwrites_schema {
            metadata.columns = wanted.columns;
            metadata.partitioned_by = wanted.partitioned_by;
        } else if has_other_partitions {
            bail!(Invalid, "the table at {root} has other partition columns");
        } else if merges_schema {
            metadata.take_on(&wanted.columns)?;
        }
        metadata.check_holds(&ColumnMeta::all_of(&rows))?;
        let help = "the option `mergeSchema` adds columns, and `overwriteSchema` replaces them all";
        let rows = self
            .conform(rows, &metadata)
            .map_err(|error| error.help(help))?;

        let mut transaction = self.request.tables.begin(root, base, metadata, "WRITE");
        if overwrites {
            transaction.remove_all();
        }
        self.write(transaction, &rows).await?;
        Ok(())
    }

    /// Fails if a new table at `root` would be mixed up with another table, or with other files.
    async fn check_room_for_table(&self, root: &Location, mode: SaveMode) -> Result<()> {
        let lakehouse = &self.request.lakehouse;
        // A plain table whose files were removed gets new ones.
        let is_table_at_root = |entry: &Entry| {
            let folder = lakehouse.folder_of(entry);
            entry.kind == ObjectKind::Table
                && folder.is_some_and(|folder| folder.holds(root) && root.holds(&folder))
        };
        if !lakehouse.catalog().tables.values().any(is_table_at_root) {
            lakehouse.check_no_table_around(root)?;
        }
        if mode != SaveMode::Overwrite {
            lakehouse.check_empty(root).await?;
        }
        Ok(())
    }
}
