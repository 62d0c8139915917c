//! Tells a version of a table from another of the same number, as when its log was cut back and
//! written anew.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::{Commit, Snapshot};

impl Snapshot {
    /// A digest of the names of its files.
    pub fn mark(&self) -> String {
        self.mark_before(&[])
    }

    /// The mark that the table had before these commits, which are its last.
    pub(crate) fn mark_before(&self, commits: &[(u64, Commit)]) -> String {
        let mut paths: HashSet<&str> = self.files.iter().map(|file| file.path.as_str()).collect();
        for (_, commit) in commits.iter().rev() {
            // An engine that only renews statistics adds files that are already there.
            if commit.keeps_rows && commit.removed.is_empty() {
                continue;
            }
            for file in &commit.added {
                paths.remove(file.path.as_str());
            }
            paths.extend(commit.removed.iter().map(|file| file.path.as_str()));
        }
        let mut digest = 0;
        for path in paths {
            digest ^= xxh3_64(path.as_bytes());
        }
        format!("{digest:016x}")
    }
}
