//! What happened to a table between two versions.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::lit;
use datafusion::scalar::ScalarValue;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;
use lakeloom_sql::value::Value;

use super::scan::{self, read_labelled};
use super::{ColumnMeta, Commit, DataFile, Metadata, Snapshot, TableStore};

pub(crate) const CHANGE_TYPE: &str = "_change_type";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeType {
    Insert,
    Delete,
    UpdatePreimage,
    UpdatePostimage,
}

impl ChangeType {
    pub(crate) const ARRIVING: [Self; 2] = [Self::Insert, Self::UpdatePostimage];
    pub(crate) const LEAVING: [Self; 2] = [Self::Delete, Self::UpdatePreimage];

    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Delete => "delete",
            Self::UpdatePreimage => "update_preimage",
            Self::UpdatePostimage => "update_postimage",
        }
    }
}

/// The columns that a change feed has after those of its table.
pub(crate) fn feed_columns() -> [ColumnMeta; 3] {
    [
        ColumnMeta::new(CHANGE_TYPE, DataType::Utf8),
        ColumnMeta::new("_commit_version", DataType::Int64),
        ColumnMeta::new("_commit_timestamp", types::timestamp()),
    ]
}

pub(crate) async fn commits(
    store: &dyn TableStore,
    table: &Snapshot,
    versions: RangeInclusive<u64>,
) -> Result<Vec<(u64, Commit)>> {
    let mut commits = Vec::new();
    for version in versions {
        match store.commit_at(&table.root, version).await? {
            Some(commit) => commits.push((version, commit)),
            None => bail!(
                Progress,
                "the table's log has been cleaned up, and version {version} with it"
            ),
        }
    }
    Ok(commits)
}

/// Every commit that the log still has, newest first.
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

fn of_change_files(table: &Snapshot) -> Result<Metadata> {
    if let Some(column) = feed_columns()
        .iter()
        .find(|column| table.metadata.column(&column.name).is_ok())
    {
        bail!(
            Duplicate,
            "the table has a column `{}` of its own, which its change feed needs",
            column.name
        );
    }
    let columns = [&table.metadata.columns[..], &feed_columns()[..1]].concat();
    Ok(Metadata {
        columns,
        ..(*table.metadata).clone()
    })
}

/// The rows of change files that have one of these types, with the table's columns.
pub(crate) fn recorded(
    table: &Snapshot,
    files: &[DataFile],
    types: [ChangeType; 2],
) -> Result<Relation> {
    let rows = scan::read(&table.root, &of_change_files(table)?, files)?;
    let (columns, label) = (
        rows.columns[..rows.columns.len() - 1].to_vec(),
        rows.columns[rows.columns.len() - 1].expr(),
    );
    rows.filter(label.in_list(types.map(|change| lit(change.name())).to_vec(), false))?
        .keep(&columns)
}

/// The change feed of these commits, in their order.
pub(crate) fn feed(table: &Snapshot, commits: &[(u64, Commit)]) -> Result<Relation> {
    let ([_, labels @ ..], recorded) = (feed_columns(), of_change_files(table)?);
    let read = |metadata: &Metadata, (version, commit): &(u64, Commit), files: &[DataFile]| {
        let values = vec![
            ScalarValue::from(*version as i64),
            types::timestamp_value(commit.timestamp.timestamp_micros()),
        ];
        read_labelled(
            &table.root,
            metadata,
            &labels,
            files
                .iter()
                .map(|file| (file.clone(), values.clone()))
                .collect(),
        )
    };
    let typed = |rows: Relation, change: ChangeType| {
        let mut values = rows.values();
        values.insert(table.metadata.columns.len(), Value::literal(change.name()));
        rows.select(values.into_iter().map(|value| ("", value)))
    };
    let mut parts = Vec::new();
    for entry @ (_, commit) in commits.iter().filter(|(_, commit)| commit.changes_rows()) {
        if !commit.changes.is_empty() {
            // Rows that go come before rows that arrive, so that CDC by commit version ends on the new row.
            let changes = read(&recorded, entry, &commit.changes)?;
            let leaving = ChangeType::LEAVING.map(|change| lit(change.name()));
            for arrives in [false, true] {
                let label = changes.columns[table.metadata.columns.len()].expr();
                parts.push(
                    changes
                        .clone()
                        .filter(label.in_list(leaving.to_vec(), arrives))?,
                );
            }
            continue;
        }
        // Another engine kept the untouched rows of the files that it changed, as copies or in place, and recorded nothing.
        let is_edit = ["UPDATE", "DELETE", "MERGE"].contains(&commit.operation.as_str());
        let split = |files: &[DataFile], others: &[DataFile]| -> (Vec<_>, Vec<_>) {
            let paths: HashSet<_> = others.iter().map(|file| &file.path).collect();
            files
                .iter()
                .cloned()
                .partition(|file| (is_edit && !paths.is_empty()) || paths.contains(&file.path))
        };
        let (removed, added) = (
            split(&commit.removed, &commit.added),
            split(&commit.added, &commit.removed),
        );
        let rows = |files: &[DataFile]| read(&table.metadata, entry, files);
        for ((edited, whole), (others, _), change) in [
            (&removed, &added, ChangeType::Delete),
            (&added, &removed, ChangeType::Insert),
        ] {
            if !edited.is_empty() {
                parts.push(typed(rows(edited)?.except_all(rows(others)?)?, change)?);
            }
            if !whole.is_empty() {
                parts.push(typed(rows(whole)?, change)?);
            }
        }
    }
    read_labelled(&table.root, &recorded, &labels, Vec::new())?.union(parts)
}
