//! Tables that have lost a file: which one it is, and how to get on.

use std::collections::HashMap;

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::ObjectKind;

use crate::storage::catalog::{Entry, Storage};
use crate::storage::tables::Tables;

enum Damage {
    /// With the cause.
    Log(String),
    /// By its path in the table's folder.
    File(String),
    Progress,
}

impl Tables {
    /// An error means that the store itself fails, which is no damage.
    async fn damage_of(&self, entry: &Entry) -> Result<Option<Damage>> {
        let Some(storage) = entry.storage.as_ref().filter(|_| entry.spark.is_none()) else {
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
        let sizes: HashMap<_, _> = listed
            .iter()
            .map(|file| (root.relative(&file.location), file.size))
            .collect();
        for file in table
            .files
            .iter()
            .filter(|file| sizes.get(&Some(file.path.as_str())) != Some(&file.size))
        {
            // Another writer may have added it since the listing.
            if root
                .join(&file.path)?
                .metadata()
                .await?
                .is_none_or(|found| found.size != file.size)
            {
                return Ok(Some(Damage::File(file.path.clone())));
            }
        }
        let lacks_progress = self
            .progress(Some(&table))
            .await
            .is_err_and(|error| error.kind == Kind::NotFound);
        Ok(lacks_progress.then_some(Damage::Progress))
    }

    pub(crate) async fn is_damaged(&self, entry: &Entry) -> bool {
        matches!(self.damage_of(entry).await, Ok(Some(_)))
    }

    /// If `error` comes from a damaged table, one that names the table in its place.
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

    /// Before a full refresh: a dataset whose log cannot be read gets a new folder. The old one stays, to be looked at.
    pub(crate) async fn abandon_unreadable(
        &self,
        name: &TableName,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let entry = self.lakehouse.entry(name)?;
        let Some(storage @ Storage::Managed(_)) = &entry.storage else {
            return Ok(());
        };
        if self.rows_of(&entry).await.is_ok()
            || !matches!(self.damage_of(&entry).await?, Some(Damage::Log(_)))
        {
            return Ok(());
        }
        let fresh = Storage::choose(name, None);
        self.lakehouse
            .update_catalog(|catalog| {
                catalog
                    .tables
                    .entry(name.clone())
                    .and_modify(|entry| entry.storage = Some(fresh.clone()));
                Ok(())
            })
            .await?;
        let warning = Kind::Storage.warning(format!(
            "the log of `{name}` cannot be read, so it starts over in a new folder"
        ));
        diagnostics.push(warning.help(format!(
            "its old files stay in {}",
            self.lakehouse.paths.shown(&self.lakehouse.root(storage)?)
        )));
        Ok(())
    }
}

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
