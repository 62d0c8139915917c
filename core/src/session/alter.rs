//! ALTER of a table's name, properties and constraints, and the commit of any new definition.

use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::syntax::ast::{Alteration, ColumnChange, Ident, ObjectKind, Path};
use serde_json::json;

use super::Execution;
use super::target::TargetTable;
use crate::storage::about::Object;
use crate::storage::access::MANAGE;
use crate::storage::catalog::Catalog;
use crate::storage::reference::TableRef;
use crate::storage::table::{CHECK_PREFIX, Metadata, Transaction};

/// The start of the property of a primary or foreign key. Its name in lower case follows it.
const KEY_PREFIX: &str = "lakeloom.constraints.";

impl Execution<'_> {
    pub(super) async fn alter(&self, path: &Path, change: &Alteration) -> Result<String> {
        let reference = self.reference(path)?;
        if let TableRef::Named(name) = &reference {
            self.check_alterable(name, change).at(&path.span)?;
        }
        match (change, &reference) {
            (Alteration::Rename(new), TableRef::Named(old)) => {
                return self.rename(old, new).await.at(&new.span);
            }
            (Alteration::Rename(_), _) => {
                bail!(Invalid at path.span, "a folder cannot be renamed here")
            }
            _ => {}
        }
        let TargetTable { name, kind, table } = self.open_for_upkeep(path).await?;
        let mut metadata = Metadata::clone(&table.metadata);
        let mut about = self.about(&name);
        self.change_definition(change, &mut metadata)?;
        self.change_columns(change, &mut metadata, &mut about)?;

        if matches!(change, Alteration::DropColumns { .. }) && metadata == *table.metadata {
            return Ok(format!("There is no such column in {name}"));
        }
        let retypes = |change: &ColumnChange| matches!(change, ColumnChange::Type(..));
        let has_new_types =
            changes_a_column(change, retypes) && metadata.schema() != table.metadata.schema();
        let mut transaction = self.begin_with(&table, metadata, operation(change));
        self.describe_alteration(change, &mut transaction);
        let is_stricter =
            |change: &ColumnChange| retypes(change) || matches!(change, ColumnChange::SetNotNull);
        if matches!(change, Alteration::AddCheck { .. }) || changes_a_column(change, is_stricter) {
            self.check_rows(&mut transaction).await?;
        }
        if has_new_types {
            // So the table needs no reader that knows Delta's type widening.
            let rewritten = transaction.rewrite(&table.files).await;
            transaction.unless_failed(rewritten).await?;
        }
        self.request.tables.commit(transaction).await?;
        if let TableRef::Named(own) = &name
            && about != self.about(&name)
        {
            let object = Object::Table(own.clone());
            self.note(&object, |notes| notes.columns.clone_from(&about.columns))
                .await?;
        }
        Ok(format!("Altered {kind} {name}"))
    }

    fn check_alterable(&self, name: &TableName, change: &Alteration) -> Result<()> {
        use Alteration::{Rename, SetProperties, UnsetProperties};
        let entry = self.request.lakehouse.entry(name)?;
        let kind = entry.kind;
        let is_defined_by_query = entry.definition.is_some();
        let keeps_definition = matches!(change, Rename(_) | SetProperties(_) | UnsetProperties(_));
        if entry.owner.is_some() || (is_defined_by_query && !keeps_definition) {
            bail!(
                Invalid,
                "`{name}` is a {kind}; change its definition instead"
            );
        }
        entry.check_local(name)?;
        self.authorize(MANAGE, &Object::Table(name.clone()))
    }

    async fn rename(&self, old: &TableName, new: &Path) -> Result<String> {
        let new = new.table_in(&old.schema)?;
        self.request.lakehouse.require_schema(&new.schema)?;
        if old.schema != new.schema
            && [&old.schema, &new.schema].contains(&&SchemaName::global_temp())
        {
            bail!(
                Invalid,
                "a global temporary view stays in `global_temp`, and nothing else goes there"
            );
        }
        let move_entry = |catalog: &mut Catalog| {
            let Some(entry) = catalog.tables.remove(old) else {
                bail!(Conflict, "another writer has just dropped `{old}`")
            };
            if let Some(taken) = catalog.tables.insert(new.clone(), entry) {
                bail!(Duplicate, "`{new}` already exists, as a {}", taken.kind);
            }
            let about = catalog.about(&Object::Table(old.clone()));
            *catalog.about_mut(&Object::Table(new.clone())) = about;
            Ok(())
        };
        self.request.lakehouse.update_catalog(move_entry).await?;
        Ok(format!("Renamed {old} to {new}"))
    }

    /// Makes a change that is about no column.
    fn change_definition(&self, change: &Alteration, table: &mut Metadata) -> Result<()> {
        match change {
            Alteration::SetProperties(properties) => table.set_properties(properties)?,
            Alteration::UnsetProperties(keys) => table.unset_properties(keys)?,
            Alteration::ClusterBy(columns) => table.cluster_by(columns)?,
            Alteration::AddCheck { name, condition } => {
                table.add_check(name, condition, self.statement.dialect)?
            }
            Alteration::AddKey { name, text } => {
                let old = table
                    .properties
                    .insert(property(KEY_PREFIX, name), text.clone());
                if old.is_some() {
                    bail!(Duplicate at name.span, "there is a constraint `{}` already", name.name);
                }
            }
            Alteration::DropConstraint { name, if_exists } => {
                let check = table.properties.remove(&property(CHECK_PREFIX, name));
                let key = table.properties.remove(&property(KEY_PREFIX, name));
                if check.or(key).is_none() && !if_exists {
                    bail!(NotFound at name.span, "there is no constraint `{}`", name.name);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn describe_alteration(&self, change: &Alteration, transaction: &mut Transaction) {
        match change {
            Alteration::SetProperties(properties) => {
                transaction.describe(
                    "properties",
                    self.without_secrets(&json!(properties).to_string()),
                );
            }
            Alteration::UnsetProperties(keys) => transaction.describe("properties", json!(keys)),
            Alteration::AddCheck { name, condition } => {
                transaction.describe("name", &name.name);
                transaction.describe("expr", condition.span.text());
            }
            Alteration::DropConstraint { name, .. } => transaction.describe("name", &name.name),
            _ => {}
        }
    }

    /// Fails unless the rows that are there meet the new definition.
    async fn check_rows(&self, transaction: &mut Transaction) -> Result<()> {
        let mut batches = self.compute(&transaction.rows()?).await?;
        while let Some(batch) = batches.try_next().await? {
            transaction.checked(&batch)?;
        }
        Ok(())
    }

    /// Gives a Delta table of the user's own another comment.
    pub(super) async fn comment_on_table(
        &self,
        path: &Path,
        comment: Option<&String>,
    ) -> Result<()> {
        let TargetTable { name, kind, table } = self.open_for_upkeep(path).await?;
        if kind != ObjectKind::Table {
            bail!(Invalid at path.span, "`{name}` is a {kind}; change its definition instead");
        }
        let metadata = Metadata {
            comment: comment.cloned(),
            ..Metadata::clone(&table.metadata)
        };
        let transaction = self.begin_with(&table, metadata, "SET TBLPROPERTIES");
        self.request.tables.commit(transaction).await?;
        Ok(())
    }
}

fn property(prefix: &str, constraint: &Ident) -> String {
    format!("{prefix}{}", constraint.name.to_lowercase())
}

fn changes_a_column(change: &Alteration, is_it: impl Fn(&ColumnChange) -> bool) -> bool {
    matches!(change, Alteration::ChangeColumns(changes) if changes.iter().any(|(_, change)| is_it(change)))
}

/// The change's name in the table's history.
fn operation(change: &Alteration) -> &'static str {
    let renames = |change: &ColumnChange| matches!(change, ColumnChange::Rename(_));
    match change {
        Alteration::Rename(_) | Alteration::SetProperties(_) => "SET TBLPROPERTIES",
        Alteration::UnsetProperties(_) => "UNSET TBLPROPERTIES",
        Alteration::AddColumns(_) => "ADD COLUMNS",
        Alteration::ChangeColumns(_) if changes_a_column(change, renames) => "RENAME COLUMN",
        Alteration::ChangeColumns(_) => "CHANGE COLUMN",
        Alteration::DropColumns { .. } => "DROP COLUMNS",
        Alteration::AddCheck { .. } | Alteration::AddKey { .. } => "ADD CONSTRAINT",
        Alteration::DropConstraint { .. } => "DROP CONSTRAINT",
        Alteration::ClusterBy(_) => "CLUSTER BY",
    }
}
