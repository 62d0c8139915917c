//! DROP and ALTER of tables and views.

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{Alteration, ObjectKind, Path};

use super::Command;
use crate::request::Request;
use crate::storage::catalog::{Catalog, Storage};
use crate::storage::on_spark;
use crate::storage::table::{ColumnMeta, Transaction};

/// Removes the entries that `choose` names, and then the files of the managed tables among them.
pub(crate) async fn drop_entries(
    request: &Request,
    choose: impl Fn(&mut Catalog) -> Result<Vec<TableName>>,
) -> Result<Vec<TableName>> {
    let remove = |catalog: &mut Catalog| {
        Ok(choose(catalog)?
            .into_iter()
            .filter_map(|name| catalog.tables.remove_entry(&name))
            .collect::<Vec<_>>())
    };
    let dropped = request.lakehouse.update_catalog(remove).await?;
    for (name, entry) in &dropped {
        if let Some(storage @ Storage::Managed(_)) = &entry.storage {
            request.lakehouse.root(storage)?.delete_folder().await?;
        }
        if entry.kind != ObjectKind::Table {
            on_spark::discard(&request.lakehouse.folder, name, &request.settings.schema).await?;
        }
    }
    Ok(dropped.into_iter().map(|(name, _)| name).collect())
}

impl Command<'_> {
    pub(super) async fn drop(
        &mut self,
        kind: ObjectKind,
        path: &Path,
        if_exists: bool,
    ) -> Result<String> {
        let name = self.name(path)?;
        if self.session.names.views.remove(&name).is_some() {
            self.session.names.local.remove(&name.table);
            return Ok(String::new());
        }
        let entry = match self.request.lakehouse.entry(&name) {
            Err(_) if if_exists => return Ok(format!("There is no {kind} {name}")),
            entry => entry.at(&path.span)?,
        };
        if let (Some(owner), false) = (&entry.owner, entry.inactive)
            && !self.request.tables.is_damaged(&entry).await
        {
            let error = Kind::Invalid.error(format!(
                "`{name}` is a {} of the pipeline '{owner}', which would build it again",
                entry.kind
            ));
            return Err(error
                .at(&path.span)
                .help("remove its definition and run an update first")
                .remedy("or drop all of the pipeline's datasets", Fix::Destroy));
        }
        // DROP TABLE serves for everything that has rows.
        if entry.kind != kind && !(kind == ObjectKind::Table && entry.kind.has_rows()) {
            bail!(
                Invalid at path.span,
                "`{name}` is a {}: write DROP {}",
                entry.kind, entry.kind.to_string().to_uppercase()
            );
        }
        drop_entries(&self.request, |_| Ok(vec![name.clone()])).await?;
        Ok(format!("Dropped {} {name}", entry.kind))
    }

    pub(super) async fn alter(&self, path: &Path, change: &Alteration) -> Result<String> {
        let name = self.name(path)?;
        let entry = self.request.lakehouse.entry(&name).at(&path.span)?;
        if entry.owner.is_some()
            || (entry.kind != ObjectKind::Table && matches!(change, Alteration::AddColumns(_)))
        {
            bail!(Invalid at path.span, "`{name}` is a {}; change its definition instead", entry.kind);
        }
        entry.check_local(&name).at(&path.span)?;
        if let Alteration::Rename(new) = change {
            return self.rename(&name, new).await.at(&new.span);
        }
        let mut transaction = Transaction::on(
            &self.request.tables.table(&name).await?,
            "SET TBLPROPERTIES",
        );
        let (metadata, operation) = (&mut transaction.metadata, &mut transaction.commit.operation);
        match change {
            Alteration::Rename(_) => {}
            Alteration::SetProperties(properties) => metadata.set_properties(properties)?,
            Alteration::UnsetProperties(keys) => {
                *operation = "UNSET TBLPROPERTIES".into();
                metadata.properties.retain(|key, _| !keys.contains(key));
            }
            Alteration::AddColumns(columns) => {
                *operation = "ADD COLUMNS".into();
                for column in columns {
                    if column.not_null || column.generated.is_some() {
                        bail!(
                            Invalid at column.name.span,
                            "a new column is NULL in the rows that are there, so it cannot be NOT NULL or GENERATED"
                        );
                    }
                    metadata.columns.push(ColumnMeta::declared(column)?);
                    metadata.check_columns().at(&column.name.span)?;
                }
            }
        }
        self.request.tables.commit(&mut transaction).await?;
        Ok(format!("Altered {} {name}", entry.kind))
    }

    async fn rename(&self, old: &TableName, new: &Path) -> Result<String> {
        let new = new.table_in(&old.schema)?;
        self.request.lakehouse.require_schema(&new.schema)?;
        let rename = |catalog: &mut Catalog| match catalog
            .tables
            .remove(old)
            .map(|entry| catalog.tables.insert(new.clone(), entry))
        {
            Some(None) => Ok(format!("Renamed {old} to {new}")),
            Some(Some(taken)) => bail!(Duplicate, "`{new}` already exists, as a {}", taken.kind),
            None => bail!(Conflict, "another writer has just dropped `{old}`"),
        };
        self.request.lakehouse.update_catalog(rename).await
    }
}
