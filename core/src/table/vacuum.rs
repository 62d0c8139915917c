//! Which of a table's files nothing needs any more.

use std::collections::HashSet;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;

use super::{Metadata, PRIVATE_FOLDER, Snapshot, TableStore};
use crate::error::{Result, bail};
use crate::location::Location;
use crate::sql::kernels::interval::{self, Field};

const RETENTION: &str = "delta.deletedFileRetentionDuration";

/// How long a removed file is kept: a week, unless the table says otherwise.
pub fn retention(table: &Metadata) -> Result<TimeDelta> {
    let Some(text) = table.properties.get(RETENTION) else { return Ok(TimeDelta::weeks(1)) };
    let micros = |(number, unit): (&str, &str)| match interval::unit(unit)? {
        (Field::Year | Field::Month, _) => None,
        (_, size) => size.checked_mul(number.parse::<u32>().ok()?.into()),
    };
    let words = text.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("interval"));
    match words.collect_tuple().and_then(micros) {
        Some(micros) => Ok(TimeDelta::microseconds(micros)),
        None => bail!(Invalid, "`{RETENTION}` is a time such as 'interval 7 days', not '{text}'"),
    }
}

/// Spares the files of each version since `commits_since`, those that are `needed`, and all written since `files_since`.
pub async fn obsolete(
    store: &dyn TableStore,
    table: &Snapshot,
    needed: &[Location],
    commits_since: DateTime<Utc>,
    files_since: DateTime<Utc>,
) -> Result<Vec<Location>> {
    let mut named = table.files.to_vec();
    for version in (0..=table.version).rev() {
        let commit = store.commit_at(&table.root, version).await?;
        let Some(commit) = commit.filter(|commit| commit.timestamp > commits_since) else { break };
        named.extend(commit.removed.into_iter().chain(commit.changes));
    }
    let mut kept: HashSet<_> = named.iter().map(|file| table.root.join(&file.path).map(|it| it.path)).try_collect()?;
    kept.extend(needed.iter().map(|file| file.path.clone()));

    let listed = table.root.list().await?;
    let paths = listed.iter().filter_map(|file| Some((table.root.relative(&file.location)?, file)));
    let other_tables: HashSet<_> =
        paths.clone().filter_map(|(path, _)| Some(path.split_once("/_delta_log/")?.0)).collect();
    let is_ours = |path: &str| {
        let is_hidden = path.starts_with(['_', '.']) && !path.split('/').next().is_some_and(|it| it.contains('='));
        let is_rows = path.ends_with(".parquet") && (!is_hidden || path.starts_with("_change_data/"));
        let is_nested =
            other_tables.iter().any(|folder| path.strip_prefix(folder).is_some_and(|it| it.starts_with('/')));
        (is_rows || path.starts_with(PRIVATE_FOLDER)) && !is_nested
    };
    let old = paths
        .filter(|(path, file)| is_ours(path) && file.last_modified <= files_since && !kept.contains(&file.location));
    Ok(old.map(|(_, file)| table.root.at(file.location.clone())).collect())
}
