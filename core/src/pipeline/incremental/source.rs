//! What happened to a source table since a view last read it.

use std::collections::HashSet;

use datafusion::logical_expr::LogicalPlan;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};

use super::Change;
use crate::storage::table::changes::{self, ChangeType};
use crate::storage::table::{Commit, DataFile, Snapshot, TableStore, row_count, scan};

/// Stands in for the statistics that a log does not keep for a change file.
const BYTES_PER_ROW: u64 = 20;

pub(crate) struct SourceChange {
    /// With the names that its columns have in its files.
    pub table: Snapshot,
    /// Files that hold the rows which the table had.
    old_files: Vec<DataFile>,
    /// Those that changed rows.
    commits: Vec<Commit>,
}

impl SourceChange {
    /// None if the table has the rows that it had at `version`.
    pub(crate) async fn since(
        store: &dyn TableStore,
        table: &Snapshot,
        version: u64,
    ) -> Result<Option<Self>> {
        let table = &Snapshot {
            metadata: table.metadata.physical().into(),
            ..table.clone()
        };
        let all = changes::commits(store, table, version + 1..=table.version).await?;
        let commits = all
            .iter()
            .map(|(_, commit)| commit)
            .filter(|commit| commit.changes_rows())
            .cloned()
            .collect_vec();
        if commits.is_empty() {
            return Ok(None);
        }
        let old_files = if all.iter().all(|(_, commit)| commit.removed.is_empty()) {
            let added: HashSet<_> = commits
                .iter()
                .flat_map(|commit| &commit.added)
                .map(|file| &file.path)
                .collect();
            table
                .files
                .iter()
                .filter(|file| !added.contains(&file.path))
                .cloned()
                .collect()
        } else {
            let forgotten =
                || Kind::Progress.error(format!("the table's log has forgotten version {version}"));
            let old = store
                .snapshot(&table.root, Some(version))
                .await?
                .ok_or_else(forgotten)?;
            if !old.metadata.physical().reads_as(&table.metadata) {
                bail!(Progress, "its columns are not what they were");
            }
            old.files.to_vec()
        };
        Ok(Some(Self {
            table: table.clone(),
            old_files,
            commits,
        }))
    }

    pub(crate) fn only_adds(&self) -> bool {
        self.commits.iter().all(|commit| commit.removed.is_empty())
    }

    /// How many rows have to be read to know the change.
    pub(crate) fn rows(&self) -> u64 {
        let rows = |file: &DataFile| match &file.stats {
            Some(_) => row_count(std::slice::from_ref(file)),
            None => file.size / BYTES_PER_ROW,
        };
        let (added, removed, recorded) = self.files();
        [added, removed, recorded].iter().flatten().map(rows).sum()
    }

    /// Whole files that were added, whole files that were removed, and files of changed rows.
    fn files(&self) -> (Vec<DataFile>, Vec<DataFile>, Vec<DataFile>) {
        let (mut added, mut removed, mut recorded) =
            (Vec::<DataFile>::new(), Vec::new(), Vec::new());
        for commit in &self.commits {
            if !commit.changes.is_empty() && !commit.removed.is_empty() {
                recorded.extend(commit.changes.iter().cloned());
                continue;
            }
            // A file that came and went is not read, which matters where the columns were different meanwhile.
            for file in &commit.removed {
                match added.iter().position(|it| it.is(file)) {
                    Some(index) => drop(added.remove(index)),
                    None => removed.push(
                        self.old_files
                            .iter()
                            .find(|it| it.is(file))
                            .unwrap_or(file)
                            .clone(),
                    ),
                }
            }
            added.extend(commit.added.iter().cloned());
        }
        (added, removed, recorded)
    }

    pub(crate) fn old(&self) -> Result<LogicalPlan> {
        Ok(scan::read(&self.table.root, &self.table.metadata, &self.old_files)?.plan)
    }

    /// With the table's columns, in their order.
    pub(crate) fn change(&self) -> Result<Change> {
        let (added, removed, recorded) = self.files();
        let read = |files: &[DataFile]| {
            let rows = (!files.is_empty())
                .then(|| scan::read(&self.table.root, &self.table.metadata, files));
            rows.transpose().map(|rows| rows.map(|rows| rows.plan))
        };
        let of_type = |types: [ChangeType; 2]| {
            let rows =
                (!recorded.is_empty()).then(|| changes::recorded(&self.table, &recorded, types));
            rows.transpose().map(|rows| rows.map(|rows| rows.plan))
        };
        let parts = [
            Change {
                added: read(&added)?,
                removed: read(&removed)?,
            },
            Change {
                added: of_type(ChangeType::ARRIVING)?,
                removed: of_type(ChangeType::LEAVING)?,
            },
        ];
        Change::sum(parts, self.old()?.schema())
    }
}
