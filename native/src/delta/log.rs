//! The folder `_delta_log`, and which of its files make a version.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use futures::TryStreamExt;
use lakeloom_core::host::Location;
use lakeloom_sql::diagnostic::{Kind, Result};
use serde::Deserialize;

/// The files that make one version of a table.
pub(super) struct Segment {
    pub version: u64,
    /// The parts of the checkpoint to start from, if there is one.
    pub checkpoint: Vec<Location>,
    /// The versions of the commits after that.
    pub commits: Range<u64>,
}

/// The file `_last_checkpoint`, which spares a listing of the whole log.
#[derive(Deserialize)]
struct Hint {
    version: u64,
}

/// What a log has from some version on.
#[derive(Default)]
struct Listing {
    latest: Option<u64>,
    /// The parts of a whole checkpoint, by its version.
    checkpoints: BTreeMap<u64, Vec<Location>>,
}

pub(super) fn commit_file(root: &Location, version: u64) -> Result<Location> {
    root.join(&format!("_delta_log/{version:020}.json"))
}

/// The lines of a commit, or None if the log does not have it.
pub(super) async fn read_commit(root: &Location, version: u64) -> Result<Option<Bytes>> {
    read_if_there(&commit_file(root, version)?).await
}

async fn read_if_there(file: &Location) -> Result<Option<Bytes>> {
    match file.read().await {
        Err(error) if error.kind == Kind::NotFound => Ok(None),
        bytes => bytes.map(Some),
    }
}

/// The files of a version, or of the latest. None if the log is empty.
pub(super) async fn segment(root: &Location, version: Option<u64>) -> Result<Option<Segment>> {
    let log = root.join("_delta_log")?;
    let hint = read_if_there(&log.join("_last_checkpoint")?).await?;
    let start = match hint.map(|bytes| serde_json::from_slice::<Hint>(&bytes)) {
        Some(Ok(hint)) if version.is_none_or(|version| hint.version <= version) => hint.version,
        _ => 0,
    };
    let mut listing = list(&log, start).await?;
    if start > 0 && !listing.checkpoints.contains_key(&start) {
        listing = list(&log, 0).await?;
    }
    let Some(latest) = listing.latest else {
        return Ok(None);
    };
    let version = version.unwrap_or(latest);
    let (checkpoint, first_commit) = match listing.checkpoints.range(..=version).next_back() {
        Some((covered, parts)) => (parts.clone(), covered.saturating_add(1)),
        None => (Vec::new(), 0),
    };
    Ok(Some(Segment {
        version,
        checkpoint,
        commits: first_commit..version.saturating_add(1),
    }))
}

/// Lists the log from the version `start` on. A checkpoint that lacks a part does not count.
async fn list(log: &Location, start: u64) -> Result<Listing> {
    let offset = log.join(&format!("{start:020}"))?;
    let mut files = log.store.list_with_offset(Some(&log.path), &offset.path);
    let mut listing = Listing::default();
    let mut in_parts = BTreeMap::<_, Vec<Location>>::new();
    while let Some(file) = files.try_next().await? {
        let name = log.relative(&file.location).unwrap_or_default();
        let Some((version, kind)) = parse_name(name) else {
            continue;
        };
        let location = log.at(file.location.clone());
        match kind {
            FileKind::Commit => {}
            // An empty one is what a writer left when it failed.
            _ if file.size == 0 => continue,
            FileKind::Checkpoint => {
                listing.checkpoints.insert(version, vec![location]);
            }
            FileKind::CheckpointPart { parts } => {
                let found = in_parts.entry((version, parts)).or_default();
                found.push(location);
                if found.len() < parts {
                    continue;
                }
                listing.checkpoints.insert(version, found.clone());
            }
        }
        listing.latest = listing.latest.max(Some(version));
    }
    Ok(listing)
}

enum FileKind {
    Commit,
    Checkpoint,
    CheckpointPart { parts: usize },
}

/// The version and the kind of a file that a reader needs.
fn parse_name(name: &str) -> Option<(u64, FileKind)> {
    let (version, ending) = name.split_once('.')?;
    let kind = match ending.split('.').collect::<Vec<_>>()[..] {
        ["json"] => FileKind::Commit,
        ["checkpoint", "parquet"] => FileKind::Checkpoint,
        ["checkpoint", _uuid, "parquet" | "json"] => FileKind::Checkpoint,
        ["checkpoint", _part, parts, "parquet"] => FileKind::CheckpointPart {
            parts: parts.parse().ok()?,
        },
        _ => return None,
    };
    Some((version.parse().ok()?, kind))
}
