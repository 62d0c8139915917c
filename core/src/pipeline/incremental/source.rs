//! What happened to a source table since a view last read it.
//!
//! A commit that both removes files and records its changed rows is read from that record. For any
//! other, the files that it added and removed are the change:
//!
//! ```text
//! ΔA = (added files + inserts + postimages) − (removed files + deletes + preimages)
//! ```

use std::collections::HashSet;

use datafusion::logical_expr::LogicalPlan;
use itertools::{Itertools, chain};
use lakeloom_sql::diagnostic::{Result, bail};

use super::Change;
use crate::storage::table::changes::{self, ChangeType};
use crate::storage::table::{Commit, DataFile, Snapshot, TableStore, row_count, scan};

/// A guess at the size of a row, for a change file, of which a log keeps no statistics.
const BYTES_PER_ROW: u64 = 20;

/// The commits that have changed a table's rows since some version.
pub(crate) struct SourceChange {
    /// The table as it is now, with the names that its columns have in its files.
    pub(super) table: Snapshot,
    /// Files that hold the rows which the table had.
    old_files: Vec<DataFile>,
    /// The commits that changed rows, oldest first.
    commits: Vec<Commit>,
}

/// The files that tell a table's change.
#[derive(Default)]
struct ChangedFiles {
    /// Files whose rows were all added.
    added: Vec<DataFile>,
    /// Files whose rows were all removed.
    removed: Vec<DataFile>,
    /// Change files, in which each row says what happened to it.
    recorded: Vec<DataFile>,
}

impl SourceChange {
    /// The change of a table after `version`. There is none if no commit since has changed rows.
    pub(crate) async fn since(
        store: &dyn TableStore,
        table: &Snapshot,
        version: u64,
    ) -> Result<Option<Self>> {
        let stored = Snapshot {
            metadata: table.metadata.physical().into(),
            ..table.clone()
        };
        let log = changes::commits(store, &stored, version + 1..=table.version).await?;
        let only_appends = log.iter().all(|(_, commit)| commit.removed.is_empty());
        let commits = log.into_iter().map(|(_, commit)| commit);
        let commits = commits.filter(Commit::changes_rows).collect_vec();
        if commits.is_empty() {
            return Ok(None);
        }
        let old_files = if only_appends {
            files_before(table, &commits)
        } else {
            files_at(store, table, version).await?
        };
        Ok(Some(Self {
            table: stored,
            old_files,
            commits,
        }))
    }

    pub(crate) fn only_adds(&self) -> bool {
        self.commits.iter().all(|commit| commit.removed.is_empty())
    }

    /// How many rows have to be read to know the change.
    pub(crate) fn rows(&self) -> u64 {
        let rows_in = |file: &DataFile| match &file.stats {
            Some(_) => row_count(std::slice::from_ref(file)),
            None => file.size / BYTES_PER_ROW,
        };
        let files = self.changed_files();
        let all = chain!(&files.added, &files.removed, &files.recorded);
        all.map(rows_in).sum()
    }

    /// The rows `A` that the table had.
    pub(super) fn old_rows(&self) -> Result<LogicalPlan> {
        self.read(&self.old_files)
    }

    /// The change `ΔA`, with the table's columns in their order.
    pub(super) fn change(&self) -> Result<Change> {
        let files = self.changed_files();
        let mut whole = Change::default();
        if !files.added.is_empty() {
            whole.added = Some(self.read(&files.added)?);
        }
        if !files.removed.is_empty() {
            whole.removed = Some(self.read(&files.removed)?);
        }
        let mut recorded = Change::default();
        if !files.recorded.is_empty() {
            let of_types = |types| changes::recorded(&self.table, &files.recorded, types);
            recorded.added = Some(of_types(ChangeType::ARRIVING)?.plan);
            recorded.removed = Some(of_types(ChangeType::LEAVING)?.plan);
        }
        Change::sum([whole, recorded], self.old_rows()?.schema())
    }

    fn read(&self, files: &[DataFile]) -> Result<LogicalPlan> {
        Ok(scan::read(&self.table.root, &self.table.metadata, files)?.plan)
    }

    fn changed_files(&self) -> ChangedFiles {
        let mut files = ChangedFiles::default();
        for commit in &self.commits {
            if !commit.changes.is_empty() && !commit.removed.is_empty() {
                files.recorded.extend(commit.changes.iter().cloned());
                continue;
            }
            for file in &commit.removed {
                // A file that came and went is not read, which matters where the columns were
                // different meanwhile.
                if let Some(index) = files.added.iter().position(|added| added.is(file)) {
                    files.added.remove(index);
                } else {
                    let as_it_was = self.old_files.iter().find(|old| old.is(file));
                    files.removed.push(as_it_was.unwrap_or(file).clone());
                }
            }
            files.added.extend(commit.added.iter().cloned());
        }
        files
    }
}

/// The files that a table had before these commits, which have only appended to it.
fn files_before(table: &Snapshot, appends: &[Commit]) -> Vec<DataFile> {
    let added = appends.iter().flat_map(|commit| &commit.added);
    let added: HashSet<_> = added.map(|file| &file.path).collect();
    let mut files = table.files.to_vec();
    files.retain(|file| !added.contains(&file.path));
    files
}

/// The files of an earlier version of a table, which must read as its present columns.
async fn files_at(store: &dyn TableStore, table: &Snapshot, version: u64) -> Result<Vec<DataFile>> {
    let Some(old) = store.snapshot(&table.root, Some(version)).await? else {
        bail!(Progress, "the table's log has forgotten version {version}");
    };
    if !old.metadata.reads_as(&table.metadata) {
        bail!(Progress, "its columns are not what they were");
    }
    Ok(old.files.to_vec())
}
