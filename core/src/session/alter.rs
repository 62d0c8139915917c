//! ALTER of tables and views.

use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{Alteration, ColumnDef, ObjectKind, Path};

use super::Execution;
use crate::storage::catalog::Catalog;
use crate::storage::table::{ColumnMeta, Metadata, Transaction};

impl Execution<'_> {
    pub(super) async fn alter(&self, path: &Path, change: &Alteration) -> Result<String> {
        let name = self.full_name(path)?;
        let entry = self.request.lakehouse.entry(&name).at(&path.span)?;
        let kind = entry.kind;
        let adds_columns = matches!(change, Alteration::AddColumns(_));
        if entry.owner.is_some() || (adds_columns && kind != ObjectKind::Table) {
            bail!(Invalid at path.span, "`{name}` is a {kind}; change its definition instead");
        }
        entry.check_local(&name).at(&path.span)?;

        let mut transaction;
        match change {
            Alteration::Rename(new) => return self.rename(&name, new).await.at(&new.span),
            Alteration::SetProperties(properties) => {
                transaction = self.begin(&name, "SET TBLPROPERTIES").await?;
                transaction.metadata.set_properties(properties)?;
            }
            Alteration::UnsetProperties(keys) => {
                transaction = self.begin(&name, "UNSET TBLPROPERTIES").await?;
                transaction
                    .metadata
                    .properties
                    .retain(|key, _| !keys.contains(key));
            }
            Alteration::AddColumns(columns) => {
                transaction = self.begin(&name, "ADD COLUMNS").await?;
                add_columns(&mut transaction.metadata, columns)?;
            }
        }
        self.request.tables.commit(&mut transaction).await?;
        Ok(format!("Altered {kind} {name}"))
    }

    /// Begins a transaction on a table's latest version.
    async fn begin(&self, name: &TableName, operation: &str) -> Result<Transaction> {
        let table = self.request.tables.table(name).await?;
        Ok(Transaction::on(&table, operation))
    }

    async fn rename(&self, old: &TableName, new: &Path) -> Result<String> {
        let new = new.table_in(&old.schema)?;
        self.request.lakehouse.require_schema(&new.schema)?;
        let move_entry = |catalog: &mut Catalog| {
            let Some(entry) = catalog.tables.remove(old) else {
                bail!(Conflict, "another writer has just dropped `{old}`")
            };
            if let Some(taken) = catalog.tables.insert(new.clone(), entry) {
                bail!(Duplicate, "`{new}` already exists, as a {}", taken.kind);
            }
            Ok(())
        };
        self.request.lakehouse.update_catalog(move_entry).await?;
        Ok(format!("Renamed {old} to {new}"))
    }
}

fn add_columns(metadata: &mut Metadata, columns: &[ColumnDef]) -> Result<()> {
    for column in columns {
        if column.not_null || column.generated.is_some() {
            bail!(
                Invalid at column.name.span,
                "a new column is NULL in the rows that are there, \
                 so it cannot be NOT NULL or GENERATED"
            );
        }
        metadata.columns.push(ColumnMeta::declared(column)?);
        metadata.check_columns().at(&column.name.span)?;
    }
    Ok(())
}
