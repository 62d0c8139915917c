//! Which of a table's files nothing needs any more.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

use super::{PRIVATE_FOLDER, Snapshot, TableStore};
use crate::location::Location;

/// Spares the files that are `needed`, and those that were written or removed `since` then, by the store's clock.
pub(crate) async fn obsolete(
    store: &dyn TableStore,
    table: &Snapshot,
    needed: &[Location],
    since: DateTime<Utc>,
) -> Result<Vec<Location>> {
    let mut named = table.files.to_vec();
    for version in (0..=table.version).rev() {
        if store
            .stored_at(&table.root, version)
            .await?
            .is_none_or(|time| time <= since)
        {
            break;
        }
        let Some(commit) = store.commit_at(&table.root, version).await? else {
            break;
        };
        named.extend(commit.removed.into_iter().chain(commit.changes));
    }
    let mut kept: HashSet<_> = named
        .iter()
        .map(|file| table.root.join(&file.path).map(|it| it.path))
        .try_collect()?;
    kept.extend(needed.iter().map(|file| file.path.clone()));

    let listed = table.root.list().await?;
    let paths = listed
        .iter()
        .filter_map(|file| Some((table.root.relative(&file.location)?, file)));
    let other_tables: HashSet<_> = paths
        .clone()
        .filter_map(|(path, _)| Some(path.split_once("/_delta_log/")?.0))
        .collect();
    let is_ours = |path: &str| {
        let mut folders = path
            .trim_start_matches("_change_data/")
            .split('/')
            .rev()
            .skip(1);
        let is_hidden = path
            .rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with(['_', '.']));
        // Any other folder is someone's own.
        let is_rows =
            path.ends_with(".parquet") && !is_hidden && folders.all(|folder| folder.contains('='));
        let is_nested = other_tables.iter().any(|folder| {
            path.strip_prefix(folder)
                .is_some_and(|it| it.starts_with('/'))
        });
        (is_rows || path.starts_with(PRIVATE_FOLDER)) && !is_nested
    };
    let old = paths.filter(|(path, file)| {
        is_ours(path) && file.last_modified <= since && !kept.contains(&file.location)
    });
    Ok(old
        .map(|(_, file)| table.root.at(file.location.clone()))
        .collect())
}
