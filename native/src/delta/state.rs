//! Replays a log's actions into the state of a table.

use std::collections::HashMap;
use std::sync::Arc;

use deltalake::kernel::{self, Add, Protocol, Remove, Transaction};
use futures::{StreamExt, stream};
use itertools::Itertools;
use lakeloom_core::host::Location;
use lakeloom_core::table_log::{DataFile, Snapshot};
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::actions::APPLICATION;
use super::errors::invalid;
use super::files::LoggedFile;
use super::spellings::Spellings;
use super::{checkpoint, log, metadata, protocol};

/// How many commits are read at the same time.
const COMMITS_AT_ONCE: usize = 16;

/// What the log says of a table besides its files. It is the handle of a snapshot.
pub(super) struct State {
    pub protocol: Protocol,
    pub metadata: kernel::Metadata,
    /// The id of the last progress.
    pub progress: Option<i64>,
    pub spellings: Spellings,
}

impl State {
    pub(super) fn of(snapshot: &Snapshot) -> Result<&Self> {
        let state = snapshot.handle.downcast_ref();
        state.ok_or_else(|| Kind::Engine.error("the snapshot is not of a Delta table"))
    }
}

/// A line of a commit or a row of a checkpoint, which has one action. Other kinds of action do not
/// bear on the state.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    add: Option<Box<RawValue>>,
    remove: Option<Remove>,
    meta_data: Option<kernel::Metadata>,
    protocol: Option<Protocol>,
    txn: Option<Transaction>,
    sidecar: Option<Sidecar>,
}

/// A further file of a checkpoint.
#[derive(Deserialize)]
struct Sidecar {
    path: String,
}

/// A version of a table, while the actions that make it are applied.
#[derive(Default)]
pub(super) struct Replay {
    version: u64,
    protocol: Option<Protocol>,
    metadata: Option<kernel::Metadata>,
    progress: Option<i64>,
    files: HashMap<String, DataFile>,
    pub spellings: Spellings,
    /// The sidecars that have been named, and not read.
    sidecars: Vec<Sidecar>,
}

impl Replay {
    /// Replays a log up to a version, or to its end. None if there is no table at `root`, or if
    /// its log has forgotten that version.
    pub(super) async fn of_log(root: &Location, wanted: Option<u64>) -> Result<Option<Self>> {
        let Some(segment) = log::segment(root, wanted).await? else {
            return Ok(None);
        };
        let mut replay = Self {
            version: segment.version,
            ..Self::default()
        };
        for part in &segment.checkpoint {
            replay.apply(&checkpoint::read(part).await?)?;
        }
        for Sidecar { path } in std::mem::take(&mut replay.sidecars) {
            replay.apply(&checkpoint::read_sidecar(root, &path).await?)?;
        }
        let read = |version| async move { (version, log::read_commit(root, version).await) };
        let mut commits = stream::iter(segment.commits)
            .map(read)
            .buffered(COMMITS_AT_ONCE);
        while let Some((version, lines)) = commits.next().await {
            match lines? {
                Some(lines) => replay.apply(&lines)?,
                None if wanted.is_some() => return Ok(None),
                None => bail!(
                    NotFound,
                    "its log lacks the file _delta_log/{version:020}.json"
                ),
            }
        }
        Ok(Some(replay))
    }

    /// Starts the version after `base`, or a new table.
    pub(super) fn after(base: Option<&Snapshot>) -> Result<Self> {
        let Some(base) = base else {
            return Ok(Self::default());
        };
        let state = State::of(base)?;
        let by_path = |file: &DataFile| (file.path.clone(), file.clone());
        Ok(Self {
            version: base.version + 1,
            protocol: Some(state.protocol.clone()),
            metadata: Some(state.metadata.clone()),
            progress: state.progress,
            files: base.files.iter().map(by_path).collect(),
            spellings: state.spellings.clone(),
            sidecars: Vec::new(),
        })
    }

    /// Applies actions, of which each is a line of JSON.
    pub(super) fn apply(&mut self, lines: &[u8]) -> Result<()> {
        for line in serde_json::Deserializer::from_slice(lines).into_iter() {
            self.apply_line(line.map_err(invalid)?)?;
        }
        Ok(())
    }

    fn apply_line(&mut self, line: Line) -> Result<()> {
        if let Some(json) = line.add {
            let add: Add = serde_json::from_str(json.get()).map_err(invalid)?;
            self.spellings.note(&add.path, json.get())?;
            let file = LoggedFile::from(add).for_core()?;
            self.files.insert(file.path.clone(), file);
        }
        if let Some(remove) = line.remove {
            let file = LoggedFile::from(remove).for_core()?;
            // The same commit may have added it with another vector.
            if self.files.get(&file.path).is_some_and(|own| own.is(&file)) {
                self.files.remove(&file.path);
            }
        }
        if line.meta_data.is_some() {
            self.metadata = line.meta_data;
        }
        if line.protocol.is_some() {
            self.protocol = line.protocol;
        }
        if let Some(txn) = line.txn
            && txn.app_id == APPLICATION
        {
            self.progress = Some(txn.version);
        }
        self.sidecars.extend(line.sidecar);
        Ok(())
    }

    /// The core's snapshot, with the oldest files first.
    pub(super) fn finish(self, root: &Location) -> Result<Snapshot> {
        let (Some(protocol), Some(metadata)) = (self.protocol, self.metadata) else {
            bail!(Storage, "its log has no protocol or no metadata");
        };
        protocol::check_readable(&protocol)?;

        let table = metadata::read(&metadata)?;
        protocol::check_variants(&protocol, &table)?;
        let files = self.files.into_values();
        let files = files.sorted_unstable_by(|left, right| age(left).cmp(&age(right)));
        Ok(Snapshot {
            root: root.clone(),
            version: self.version,
            metadata: Arc::new(table),
            files: files.collect(),
            handle: Arc::new(State {
                protocol,
                metadata,
                progress: self.progress,
                spellings: self.spellings,
            }),
        })
    }
}

/// What orders files: their time, and then their names, which sort as they were written.
fn age(file: &DataFile) -> impl Ord {
    (file.added_at, file.path.rsplit('/').next(), &file.path)
}
