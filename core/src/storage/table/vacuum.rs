//! Which of a table's files nothing needs any more.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::Result;
use object_store::path::Path;

use super::{DataFile, PRIVATE_FOLDER, Snapshot, TableStore, is_vector_file};
use crate::location::Location;

/// The files that VACUUM may delete. It spares those that are `needed`, and those that were
/// written or removed `since` then, by the store's clock.
pub(crate) async fn obsolete(
    store: &dyn TableStore,
    table: &Snapshot,
    needed: &[Location],
    since: DateTime<Utc>,
) -> Result<Vec<Location>> {
    let root = &table.root;
    let mut kept: HashSet<_> = needed.iter().map(|file| identity(&file.path)).collect();
    for file in files_in_use(store, table, since).await? {
        for path in file.paths() {
            kept.insert(identity(&root.follow(&path)?.path));
        }
    }
    let listed = root.list().await?;
    let nested_tables: HashSet<_> = listed
        .iter()
        .filter_map(|file| root.relative(&file.location)?.split_once("/_delta_log/"))
        .map(|(folder, _)| folder)
        .collect();
    let mut obsolete = Vec::new();
    for file in &listed {
        let Some(path) = root.relative(&file.location) else {
            continue;
        };
        let is_nested = nested_tables.iter().any(|folder| lies_in(path, folder));
        let is_ours = (holds_rows(path) || path.starts_with(PRIVATE_FOLDER)) && !is_nested;
        if is_ours && file.last_modified <= since && !kept.contains(&identity(&file.location)) {
            obsolete.push(root.at(file.location.clone()));
        }
    }
    Ok(obsolete)
}

/// What all spellings of a file's path share. The disks of Windows and macOS keep the partitions
/// `k=a` and `k=A` in one folder, and Windows drops a period at the end of a folder's name.
fn identity(path: &Path) -> String {
    let parts = path.as_ref().split('/');
    let parts = parts.map(|part| part.trim_end_matches(['.', ' ']));
    parts.collect::<Vec<_>>().join("/").to_lowercase()
}

/// The table's files, and those that its commits `since` then have removed or recorded changes in.
async fn files_in_use(
    store: &dyn TableStore,
    table: &Snapshot,
    since: DateTime<Utc>,
) -> Result<Vec<DataFile>> {
    let mut files = table.files.to_vec();
    for version in (0..=table.version).rev() {
        let stored_at = store.stored_at(&table.root, version).await?;
        if stored_at.is_none_or(|time| time <= since) {
            break;
        }
        let Some(commit) = store.commit_at(&table.root, version).await? else {
            break;
        };
        files.extend(commit.removed);
        files.extend(commit.changes);
    }
    Ok(files)
}

/// Whether a path in a table's folder is that of a data file, a change file or deletion vectors. Any
/// folder that is not a partition's is someone's own.
fn holds_rows(path: &str) -> bool {
    let mut parts = path.trim_start_matches("_change_data/").rsplit('/');
    let name = parts.next().unwrap_or_default();
    let is_hidden = name.starts_with(['_', '.']);
    let has_known_name = name.ends_with(".parquet") || is_vector_file(name);
    has_known_name && !is_hidden && parts.all(|folder| folder.contains('='))
}

fn lies_in(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder);
    rest.is_some_and(|rest| rest.starts_with('/'))
}
