//! Tables that have lost a file: which one it is, and how to get on.

use std::collections::HashMap;

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;
use object_store::ObjectMeta;

use super::catalog::{Catalog, Entry, Storage};
use super::table::Snapshot;
use super::tables::Tables;
use crate::location::Location;

/// What a table has lost.
enum Damage {
    /// Its log cannot be read, for this cause.
    Log(String),
    /// The data file at this path in the table's folder is missing or cut short.
    File(String),
    /// Its progress file is missing.
    Progress,
}

impl Tables {
    /// Looks for what a table has lost. An error means that the store itself fails, which is no
    /// damage.
    async fn damage_of(&self, entry: &Entry) -> Result<Option<Damage>> {
        if entry.spark.is_some() {
            return Ok(None);
        }
        let Some(storage) = &entry.storage else {
            return Ok(None);
        };
        let root = self.lakehouse.root(storage)?;
        let listed = root.list().await?;
        let table = match self.store().snapshot(&root, None).await {
            Ok(Some(table)) => table,
            Ok(None) => return Ok(None),
            // A store that failed for a moment has answered since.
            Err(error) if error.kind == Kind::Storage && root.list().await.is_ok() => {
                let again = self.store().snapshot(&root, None).await;
                return Ok(again.err().map(|error| Damage::Log(error.message)));
            }
            Err(error) => return Err(error),
        };
        if let Some(file) = first_lost_file(&root, &table, &listed).await? {
            return Ok(Some(Damage::File(file)));
        }
        match self.progress(Some(&table)).await {
            Err(error) if error.kind == Kind::NotFound => Ok(Some(Damage::Progress)),
            _ => Ok(None),
        }
    }

    pub(crate) async fn is_damaged(&self, entry: &Entry) -> bool {
        matches!(self.damage_of(entry).await, Ok(Some(_)))
    }

    /// Replaces an error that comes from a damaged table with one that names the table.
    pub(crate) async fn explain(&self, error: Error) -> Error {
        if ![Kind::Storage, Kind::NotFound, Kind::Engine].contains(&error.kind) {
            return error;
        }
        let text = format!("{} {}", error.message, error.help.concat());
        for (name, entry) in &self.lakehouse.catalog().tables {
            let Some(root) = self.lakehouse.folder_of(entry) else {
                continue;
            };
            if text.contains(root.path.as_ref())
                && let Ok(Some(damage)) = self.damage_of(entry).await
            {
                let mut named = damaged(name, entry, &damage, &self.lakehouse.paths.shown(&root));
                named.span = error.span;
                return named;
            }
        }
        error
    }

    /// Gives a dataset whose log cannot be read a new folder, before a full refresh. The old one
    /// stays, to be looked at.
    pub(crate) async fn abandon_unreadable(
        &self,
        name: &TableName,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let entry = self.lakehouse.entry(name)?;
        let Some(storage @ Storage::Managed(_)) = &entry.storage else {
            return Ok(());
        };
        if self.rows_of(&entry).await.is_ok() {
            return Ok(());
        }
        let Some(Damage::Log(_)) = self.damage_of(&entry).await? else {
            return Ok(());
        };
        let fresh = Storage::choose(name, None);
        let move_table = |catalog: &mut Catalog| {
            if let Some(entry) = catalog.tables.get_mut(name) {
                entry.storage = Some(fresh.clone());
            }
            Ok(())
        };
        self.lakehouse.update_catalog(move_table).await?;
        let old_folder = self.lakehouse.paths.shown(&self.lakehouse.root(storage)?);
        let warning = Kind::Storage.warning(format!(
            "the log of `{name}` cannot be read, so it starts over in a new folder"
        ));
        diagnostics.push(warning.help(format!("its old files stay in {old_folder}")));
        Ok(())
    }
}

/// The error for a damaged table in `folder`, with the ways to mend it.
fn damaged(name: &TableName, entry: &Entry, damage: &Damage, folder: &str) -> Error {
    let cause = match damage {
        Damage::Log(cause) => cause.clone(),
        Damage::Progress => "its progress file, in _lakeloom, is missing".into(),
        Damage::File(path) => format!("its data file {path} is missing or cut short"),
    };
    let error = Kind::Storage.error(format!("`{name}` is damaged: {cause}"));
    let error = error.help(format!(
        "put the file back into {folder} if you have a copy"
    ));
    match (entry.kind, &entry.storage, damage) {
        (ObjectKind::Table, ..) => error.help(format!(
            "or run `DROP TABLE {}`, and make it again",
            name.quoted()
        )),
        (_, Some(Storage::External(_)), Damage::Log(_)) => {
            error.help("or empty that folder, and the next update builds it again")
        }
        _ => error.remedy(
            "or build it again from its sources",
            Fix::full_refresh(name),
        ),
    }
}

/// The path of the first file of `table` that is missing or has another size. `listed` is all that
/// lay in its folder `root` a moment ago.
async fn first_lost_file(
    root: &Location,
    table: &Snapshot,
    listed: &[ObjectMeta],
) -> Result<Option<String>> {
    let sizes: HashMap<_, _> = listed
        .iter()
        .map(|file| (root.relative(&file.location), file.size))
        .collect();
    for file in table.files.iter() {
        for path in file.paths() {
            // The log does not have the size of a file of vectors.
            let is_whole = |size: u64| path != file.path || size == file.size;
            if sizes
                .get(&Some(path.as_str()))
                .is_some_and(|size| is_whole(*size))
            {
                continue;
            }
            // Another writer may have added it since the listing.
            let found = root.follow(&path)?.metadata().await?;
            if !found.is_some_and(|found| is_whole(found.size)) {
                return Ok(Some(path));
            }
        }
    }
    Ok(None)
}
