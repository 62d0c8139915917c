//! The errors of the `deltalake` crate as Lakeloom's own.

use std::collections::BTreeSet;
use std::fmt::Display;

use deltalake::DeltaTableError;
use deltalake::kernel::transaction::TransactionError;
use lakeloom_core::host::Location;
use lakeloom_sql::diagnostic::{Error, Kind};

/// An error of `deltalake`, with the kind that tells a lost race from a broken table.
pub(super) fn failure(error: DeltaTableError) -> Error {
    use TransactionError::{MaxCommitAttempts, UnsupportedTableFeatures, VersionAlreadyExists};
    let kind = match &error {
        DeltaTableError::VersionAlreadyExists(_) => Kind::Conflict,
        DeltaTableError::Transaction { source } => match source {
            MaxCommitAttempts(_) | VersionAlreadyExists(_) => Kind::Conflict,
            UnsupportedTableFeatures(_) => Kind::Unsupported,
            _ => Kind::Storage,
        },
        _ => Kind::Storage,
    };
    kind.error(error.to_string())
}

/// The error for metadata that cannot be converted.
pub(super) fn invalid(error: impl Display) -> Error {
    Kind::Storage.error(error.to_string())
}

/// Adds the table's place to an error.
pub(super) fn in_table(error: Error, root: &Location) -> Error {
    error.help(format!("the table is at {root}"))
}

/// A short error for a log that cannot be read. The kernel's own message lists every file of it.
pub(super) async fn unreadable(root: &Location, error: DeltaTableError) -> Error {
    if let Some(lost) = missing_commit(root).await {
        return Kind::Storage.error(format!("its log lacks the file _delta_log/{lost:020}.json"));
    }
    let mut error = failure(error);
    let first_line = error.message.lines().next().unwrap_or_default();
    error.message = format!("its log cannot be read: {first_line:.300}");
    error
}

/// The first version between the last checkpoint and the last commit that has no file.
async fn missing_commit(root: &Location) -> Option<u64> {
    let files = root.join("_delta_log").ok()?.list().await.ok()?;
    let mut commits = BTreeSet::new();
    let mut last_checkpoint = None;
    for file in &files {
        let name = file.location.filename().unwrap_or_default();
        if let Some((version, ending)) = name.split_once('.')
            && let Ok(version) = version.parse::<u64>()
        {
            if ending == "json" {
                commits.insert(version);
            } else if ending.starts_with("checkpoint") {
                last_checkpoint = last_checkpoint.max(Some(version));
            }
        }
    }
    let first_needed = match last_checkpoint {
        Some(version) => version + 1,
        None => 0,
    };
    (first_needed..*commits.last()?).find(|version| !commits.contains(version))
}
