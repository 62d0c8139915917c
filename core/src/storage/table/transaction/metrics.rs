//! The counts of files and bytes in a commit, under the names that Delta gives them for each
//! operation. The statements count the rows.

use crate::storage::table::{Commit, DataFile, row_count};

/// Delta's names for what an operation does to files.
struct Names {
    added_files: &'static str,
    added_bytes: &'static str,
    removed_files: &'static str,
    removed_bytes: &'static str,
}

const OF_WRITE: Names = Names {
    added_files: "numFiles",
    added_bytes: "numOutputBytes",
    removed_files: "numRemovedFiles",
    removed_bytes: "numRemovedBytes",
};
const OF_EDIT: Names = Names {
    added_files: "numAddedFiles",
    added_bytes: "numAddedBytes",
    ..OF_WRITE
};
const OF_MERGE: Names = Names {
    added_files: "numTargetFilesAdded",
    added_bytes: "numTargetBytesAdded",
    removed_files: "numTargetFilesRemoved",
    removed_bytes: "numTargetBytesRemoved",
};
const OF_RESTORE: Names = Names {
    added_files: "numRestoredFiles",
    added_bytes: "restoredFilesSize",
    removed_files: "numRemovedFiles",
    removed_bytes: "removedFilesSize",
};
const OF_CLONE: Names = Names {
    added_files: "numCopiedFiles",
    added_bytes: "copiedFilesSize",
    ..OF_RESTORE
};

pub(crate) fn bytes_of(files: &[DataFile]) -> u64 {
    files.iter().map(|file| file.size).sum()
}

impl Commit {
    /// Adds the counts that follow from the files. `written` are those that are new.
    pub(super) fn count_files(&mut self, written: &[DataFile]) {
        let (names, added) = match self.operation.as_str() {
            "UPDATE" | "DELETE" | "OPTIMIZE" | "REORG" | "TRUNCATE" => (OF_EDIT, written),
            "MERGE" => (OF_MERGE, written),
            "RESTORE" => (OF_RESTORE, &self.added[..]),
            "CLONE" => (OF_CLONE, written),
            _ if self.metrics.contains_key("numOutputRows") => (OF_WRITE, written),
            _ => return,
        };
        // A file that only gets another deletion vector is not removed.
        let comes_back = |file: &&DataFile| self.added.iter().any(|new| new.path == file.path);
        let mut removed = self.removed.clone();
        if self.added.len() > written.len() {
            removed.retain(|file| !comes_back(&file));
        }
        let mut counts = vec![
            (names.added_files, added.len() as u64),
            (names.added_bytes, bytes_of(added)),
        ];
        if names.added_files != OF_WRITE.added_files || !removed.is_empty() {
            counts.push((names.removed_files, removed.len() as u64));
            counts.push((names.removed_bytes, bytes_of(&removed)));
        }
        let rows = row_count(written);
        let copied_besides = |metrics: &[&str]| {
            let changed = metrics.iter().filter_map(|name| self.metrics.get(*name));
            rows.saturating_sub(changed.sum())
        };
        match self.operation.as_str() {
            "UPDATE" | "DELETE" => {
                counts.push(("numCopiedRows", copied_besides(&["numUpdatedRows"])))
            }
            "MERGE" => {
                let changed = ["numTargetRowsInserted", "numTargetRowsUpdated"];
                counts.push(("numTargetRowsCopied", copied_besides(&changed)));
                counts.push(("numOutputRows", rows));
            }
            _ => {}
        }
        for (name, count) in counts {
            self.metrics.insert(name.to_owned(), count);
        }
    }
}
