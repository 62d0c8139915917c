//! DROP of tables and views.

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{ObjectKind, Path};

use super::Execution;
use crate::request::Request;
use crate::storage::catalog::{Catalog, Storage};
use crate::storage::on_spark;

impl Execution<'_> {
    pub(super) async fn drop(
        &mut self,
        kind: ObjectKind,
        path: &Path,
        if_exists: bool,
    ) -> Result<String> {
        let name = self.full_name(path)?;
        if self.session.names.views.remove(&name).is_some() {
            self.session.names.local.remove(&name.table);
            return Ok(String::new());
        }
        let entry = match self.request.lakehouse.entry(&name) {
            Err(_) if if_exists => return Ok(format!("There is no {kind} {name}")),
            entry => entry.at(&path.span)?,
        };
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
        // DROP TABLE serves for everything that has rows.
        let fits = kind == actual_kind || (kind == ObjectKind::Table && actual_kind.has_rows());
        if !fits {
            let keywords = actual_kind.to_string().to_uppercase();
            bail!(Invalid at path.span, "`{name}` is a {actual_kind}: write DROP {keywords}");
        }
        drop_entries(&self.request, |_| Ok(vec![name.clone()])).await?;
        Ok(format!("Dropped {actual_kind} {name}"))
    }
}

/// Removes the entries that `choose` names, and then the files of the managed tables among them.
/// Gives the names of those that were there.
pub(crate) async fn drop_entries(
    request: &Request,
    choose: impl Fn(&mut Catalog) -> Result<Vec<TableName>>,
) -> Result<Vec<TableName>> {
    let remove = |catalog: &mut Catalog| {
        let mut removed = Vec::new();
        for name in choose(catalog)? {
            removed.extend(catalog.tables.remove_entry(&name));
        }
        Ok(removed)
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
