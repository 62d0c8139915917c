//! DROP of tables and views, and UNDROP.

use chrono::TimeDelta;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{ObjectKind, Path};

use super::Execution;
use crate::request::Request;
use crate::storage::about::Object;
use crate::storage::access::MANAGE;
use crate::storage::catalog::{Catalog, Dropped, Entry, Storage};
use crate::storage::on_spark;
use crate::storage::reference::TableRef;
use crate::storage::warehouse::HIVE_CATALOG;

/// How long UNDROP can bring a table back, as in Unity Catalog.
const GRACE: TimeDelta = TimeDelta::days(7);

/// What becomes of the files of a dropped table.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Disposal {
    Delete,
    /// They stay for a while, where UNDROP could use them.
    Keep,
}

impl Execution<'_> {
    pub(super) async fn drop(
        &mut self,
        kind: ObjectKind,
        path: &Path,
        if_exists: bool,
        disposal: Disposal,
    ) -> Result<String> {
        let name = match self.reference(path)? {
            TableRef::Named(name) => name,
            TableRef::At(_) => {
                bail!(Invalid at path.span, "the catalog has no table there; to delete a folder, use `dbutils.fs.rm`")
            }
        };
        if self.session.names.views.remove(&name).is_some() {
            self.session.names.local.remove(&name.table);
            return Ok(String::new());
        }
        let entry = match self.request.lakehouse.entry(&name) {
            Err(_) if if_exists => return Ok(format!("There is no {kind} {name}")),
            entry => entry.at(&path.span)?,
        };
        self.authorize(MANAGE, &Object::Table(name.clone()))?;
        let actual_kind = entry.kind;
        if let Some(owner) = &entry.owner
            && !entry.inactive
            && !self.request.tables.is_damaged(&entry).await
        {
            let error = Kind::Invalid.error(format!(
                "`{name}` is a {actual_kind} of the pipeline '{owner}', which would build it again"
            ));
            return Err(error
                .at(&path.span)
                .help("remove its definition and run an update first")
                .remedy("or drop all of the pipeline's datasets", Fix::Destroy));
        }
        // DROP TABLE serves for everything but a view.
        let is_view = actual_kind == ObjectKind::View;
        if kind != actual_kind && (kind != ObjectKind::Table || is_view) {
            let keywords = actual_kind
                .to_string()
                .to_uppercase()
                .replace(" OF FILES", "");
            bail!(Invalid at path.span, "`{name}` is a {actual_kind}: write DROP {keywords}");
        }
        drop_entries(&self.request, disposal, |_| Ok(vec![name.clone()])).await?;
        Ok(format!("Dropped {actual_kind} {name}"))
    }

    /// Brings back the table that was last dropped under a name.
    pub(super) async fn undrop(&self, path: &Path) -> Result<String> {
        let name = path.table_in(&self.session.schema)?;
        self.authorize("CREATE TABLE", &Object::Schema(name.schema.clone()))?;
        let bring_back = |catalog: &mut Catalog| {
            let Some(index) = catalog.dropped.iter().rposition(|table| table.name == name) else {
                let error = Kind::NotFound
                    .error(format!("there is no dropped table `{name}` to bring back"));
                return Err(error.help("SHOW TABLES DROPPED lists those that there are"));
            };
            let table = catalog.dropped.remove(index);
            if catalog.tables.insert(name.clone(), table.entry).is_some() {
                bail!(Duplicate, "there is a new `{name}`; rename that first");
            }
            *catalog.about_mut(&Object::Table(name.clone())) = table.about;
            Ok(())
        };
        self.request
            .lakehouse
            .update_catalog(bring_back)
            .await
            .at(&path.span)?;
        Ok(format!("Brought back table {name}"))
    }
}

/// Removes the entries that `choose` names, and then the files that nothing can bring back: theirs,
/// and those of tables that were dropped long ago. Gives the names of those that were there.
pub(crate) async fn drop_entries(
    request: &Request,
    disposal: Disposal,
    choose: impl Fn(&mut Catalog) -> Result<Vec<TableName>>,
) -> Result<Vec<TableName>> {
    // The statement's own time may be fixed, so this asks the host's clock.
    let now = request.host.now();
    let remove = |catalog: &mut Catalog| {
        let mut names = Vec::new();
        let mut gone = Vec::new();
        for name in choose(catalog)? {
            let Some(entry) = catalog.tables.remove(&name) else {
                continue;
            };
            names.push(name.clone());
            let about = catalog.about(&Object::Table(name.clone()));
            let table = Dropped {
                name,
                entry,
                about,
                at: now,
            };
            if disposal == Disposal::Keep && can_come_back(&table) {
                catalog.dropped.push(table);
            } else {
                gone.push(table);
            }
        }
        let schemas = catalog.schema_names(&request.settings.schema);
        let has_expired =
            |table: &mut Dropped| table.at + GRACE < now || !schemas.contains(&table.name.schema);
        gone.extend(catalog.dropped.extract_if(.., has_expired));
        Ok((names, gone))
    };
    let (names, gone) = request.lakehouse.update_catalog(remove).await?;
    for Dropped { name, entry, .. } in &gone {
        delete_files(request, name, entry).await?;
    }
    Ok(names)
}

fn can_come_back(table: &Dropped) -> bool {
    table.entry.kind == ObjectKind::Table
        && table.name.schema.catalog != HIVE_CATALOG
        && !matches!(table.entry.storage, Some(Storage::InSchema(_)))
}

/// Deletes the folder of a managed table, unless another table has files in it.
async fn delete_files(request: &Request, name: &TableName, entry: &Entry) -> Result<()> {
    let lakehouse = &request.lakehouse;
    if let Some(storage @ (Storage::Managed(_) | Storage::InSchema(_))) = &entry.storage {
        let root = lakehouse.root(storage)?;
        let borrower = request
            .tables
            .loans_from(&root)
            .await
            .into_iter()
            .map(|loan| loan.borrower);
        match borrower.chain(lakehouse.tables_around(&root)).next() {
            None => root.delete_folder().await?,
            Some(other) => request.report(Kind::Storage.note(format!(
                "the files of `{name}` stay in {}, since `{other}` reads them",
                request.paths.shown(&root)
            ))),
        }
    }
    if !matches!(entry.kind, ObjectKind::Table | ObjectKind::FileTable) {
        on_spark::discard(&lakehouse.folder, name, &request.settings.schema).await?;
    }
    Ok(())
}
