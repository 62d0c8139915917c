//! ALTER of tables and views.

use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{Alteration, ColumnDef, ObjectKind, Path};

use super::Execution;
use crate::storage::catalog::Catalog;
use crate::storage::table::{ColumnMeta, Metadata};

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

        let operation = match change {
            Alteration::Rename(new) => return self.rename(&name, new).await.at(&new.span),
            Alteration::SetProperties(_) => "SET TBLPROPERTIES",
            Alteration::UnsetProperties(_) => "UNSET TBLPROPERTIES",
            Alteration::AddColumns(_) => "ADD COLUMNS",
        };
        let tables = &self.request.tables;
        let table = tables.table(&name).await?;
        let metadata = altered(Metadata::clone(&table.metadata), change)?;
        let transaction = tables.begin(&table.root, Some(table.clone()), metadata, operation);
        tables.commit(transaction).await?;
        Ok(format!("Altered {kind} {name}"))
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

fn altered(mut metadata: Metadata, change: &Alteration) -> Result<Metadata> {
    match change {
        Alteration::Rename(_) => {}
        Alteration::SetProperties(properties) => metadata.set_properties(properties)?,
        Alteration::UnsetProperties(keys) => {
            metadata.properties.retain(|key, _| !keys.contains(key));
        }
        Alteration::AddColumns(columns) => add_columns(&mut metadata, columns)?,
    }
    Ok(metadata)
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
