//! What happened to a table between two versions.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, lit};
use datafusion::scalar::ScalarValue;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;
use lakeloom_sql::value::Value;

use super::scan::{self, read_labelled};
use super::{ColumnMeta, Commit, DataFile, Metadata, Snapshot, TableStore};

/// What happened to a row, in the terms of Delta's change feed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChangeType {
    Insert,
    Delete,
    UpdatePreimage,
    UpdatePostimage,
}

impl ChangeType {
    /// The changes that bring a row into the table.
    pub(crate) const ARRIVING: [Self; 2] = [Self::Insert, Self::UpdatePostimage];
    /// The changes that take a row out of it.
    pub(crate) const LEAVING: [Self; 2] = [Self::Delete, Self::UpdatePreimage];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Delete => "delete",
            Self::UpdatePreimage => "update_preimage",
            Self::UpdatePostimage => "update_postimage",
        }
    }
}

/// The column that has each row's [`ChangeType`].
pub(super) fn change_type_column() -> ColumnMeta {
    ColumnMeta::new("_change_type", DataType::Utf8)
}

/// The columns that a change feed has after those of its table.
pub(crate) fn feed_columns() -> [ColumnMeta; 3] {
    [
        change_type_column(),
        ColumnMeta::new("_commit_version", DataType::Int64),
        ColumnMeta::new("_commit_timestamp", types::timestamp()),
    ]
}

/// The commits of these versions, all of which the log must still have.
pub(crate) async fn commits(
    store: &dyn TableStore,
    table: &Snapshot,
    versions: RangeInclusive<u64>,
) -> Result<Vec<(u64, Commit)>> {
    let mut commits = Vec::new();
    for version in versions {
        let Some(commit) = store.commit_at(&table.root, version).await? else {
            bail!(
                Progress,
                "the table's log has been cleaned up, and version {version} with it"
            );
        };
        commits.push((version, commit));
    }
    Ok(commits)
}

/// Up to `limit` of the commits that the log still has, newest first.
pub(crate) async fn history(
    store: &dyn TableStore,
    table: &Snapshot,
    limit: usize,
) -> Result<Vec<(u64, Commit)>> {
    let mut commits = Vec::new();
    for version in (0..=table.version).rev().take(limit) {
        let Some(commit) = store.commit_at(&table.root, version).await? else {
            break;
        };
        commits.push((version, commit));
    }
    Ok(commits)
}

/// Whether Lakeloom has made a table. Once the log has forgotten that, it goes by who has written
/// to it since.
pub(crate) async fn is_ours(store: &dyn TableStore, table: &Snapshot) -> Result<bool> {
    if let Some(first) = store.commit_at(&table.root, 0).await? {
        return Ok(first.foreign_engine.is_none());
    }
    let commits = history(store, table, usize::MAX).await?;
    Ok(commits
        .iter()
        .all(|(_, commit)| commit.foreign_engine.is_none()))
}

/// The metadata by which a table's change files are read: its columns, then the type of change.
fn change_file_metadata(table: &Snapshot) -> Result<Metadata> {
    for ColumnMeta { name, .. } in feed_columns() {
        if table.metadata.column(&name).is_ok() {
            bail!(
                Duplicate,
                "the table has a column `{name}` of its own, which its change feed needs"
            );
        }
    }
    let mut metadata = (*table.metadata).clone();
    metadata.columns.push(change_type_column());
    Ok(metadata)
}

/// The rows of change files that have one of these types, with the table's columns.
pub(crate) fn recorded(
    table: &Snapshot,
    files: &[DataFile],
    types: [ChangeType; 2],
) -> Result<Relation> {
    let rows = scan::read(&table.root, &change_file_metadata(table)?, files)?;
    let last = rows.columns.len() - 1;
    let table_columns = rows.columns[..last].to_vec();
    let change_type = rows.columns[last].expr();
    let negated = false;
    let is_wanted = change_type.in_list(literals(types), negated);
    rows.filter(is_wanted)?.keep(&table_columns)
}

fn literals(types: [ChangeType; 2]) -> Vec<Expr> {
    types.map(|change| lit(change.name())).to_vec()
}

/// The change feed of these commits, in their order.
pub(crate) fn feed(table: &Snapshot, commits: &[(u64, Commit)]) -> Result<Relation> {
    let [_, labels @ ..] = feed_columns();
    let of_change_files = change_file_metadata(table)?;
    let mut parts = Vec::new();
    for (version, commit) in commits {
        if !commit.changes_rows() {
            continue;
        }
        let reader = CommitReader {
            table,
            labels: &labels,
            version: *version,
            commit,
        };
        if commit.changes.is_empty() {
            parts.extend(reader.derived_changes()?);
        } else {
            parts.extend(reader.recorded_changes(&of_change_files)?);
        }
    }
    let no_rows = read_labelled(&table.root, &of_change_files, &labels, Vec::new())?;
    no_rows.union(parts)
}

/// Reads one commit's share of a change feed.
///
/// Rows that go come before rows that arrive, so that CDC by commit version ends on the new row.
struct CommitReader<'a> {
    table: &'a Snapshot,
    /// The columns for the commit's version and time.
    labels: &'a [ColumnMeta],
    version: u64,
    commit: &'a Commit,
}

impl CommitReader<'_> {
    /// The changes as the commit's change files have them.
    fn recorded_changes(&self, of_change_files: &Metadata) -> Result<Vec<Relation>> {
        let changes = self.read(of_change_files, &self.commit.changes)?;
        let mut parts = Vec::new();
        for arrives in [false, true] {
            let change_type = changes.columns[self.table.metadata.columns.len()].expr();
            let is_wanted = change_type.in_list(literals(ChangeType::LEAVING), arrives);
            parts.push(changes.clone().filter(is_wanted)?);
        }
        Ok(parts)
    }

    /// The changes as they follow from the files that the commit removed and added.
    fn derived_changes(&self) -> Result<Vec<Relation>> {
        let commit = self.commit;
        let removed = CommitSide::split(commit, &commit.removed, &commit.added);
        let added = CommitSide::split(commit, &commit.added, &commit.removed);
        let rows = |files: &[DataFile]| self.read(&self.table.metadata, files);
        let mut parts = Vec::new();
        for (change, files, opposite) in [
            (ChangeType::Delete, &removed, &added),
            (ChangeType::Insert, &added, &removed),
        ] {
            if !files.edited.is_empty() {
                let changed = rows(&files.edited)?.except_all(rows(&opposite.edited)?)?;
                parts.push(self.with_change_type(changed, change)?);
            }
            if !files.whole.is_empty() {
                parts.push(self.with_change_type(rows(&files.whole)?, change)?);
            }
        }
        Ok(parts)
    }

    /// The rows of `files`, with the commit's version and time.
    fn read(&self, metadata: &Metadata, files: &[DataFile]) -> Result<Relation> {
        let values = vec![
            ScalarValue::from(self.version as i64),
            types::timestamp_value(self.commit.timestamp.timestamp_micros()),
        ];
        let labelled = files.iter().map(|file| (file.clone(), values.clone()));
        read_labelled(&self.table.root, metadata, self.labels, labelled.collect())
    }

    fn with_change_type(&self, rows: Relation, change: ChangeType) -> Result<Relation> {
        let position = self.table.metadata.columns.len();
        let mut values = rows.values();
        values.insert(position, Value::literal(change.name()));
        rows.select(values.into_iter().map(|value| ("", value)))
    }
}

/// The files that a commit added, or those that it removed.
struct CommitSide {
    /// The files that may also hold untouched rows. Another engine keeps those, as copies or in
    /// place, and records nothing.
    edited: Vec<DataFile>,
    /// The files all of whose rows came or went.
    whole: Vec<DataFile>,
}

impl CommitSide {
    /// Sorts the `files` of one side of a commit by what the `opposite` side has.
    fn split(commit: &Commit, files: &[DataFile], opposite: &[DataFile]) -> Self {
        let is_edit = ["UPDATE", "DELETE", "MERGE"].contains(&commit.operation.as_str());
        let may_have_copies = is_edit && !opposite.is_empty();
        let opposite_paths: HashSet<_> = opposite.iter().map(|file| &file.path).collect();
        let is_edited = |file: &DataFile| may_have_copies || opposite_paths.contains(&file.path);
        let (edited, whole) = files.iter().cloned().partition(is_edited);
        Self { edited, whole }
    }
}
