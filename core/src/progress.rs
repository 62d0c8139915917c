//! How far a dataset has come. It is stored beside the table and named by the commit that holds the rows.

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::kernels::number;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::Xxh3;

use crate::files::{InputFile, Misfit, Spellings};
use crate::location::Location;
use crate::table::{ColumnMeta, Commit, DataFile, PRIVATE_FOLDER, Snapshot};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Of a materialized view.
    pub basis: Option<Basis>,
    /// Of one that can be refreshed incrementally.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Steps>,
    /// Of a streaming table, by flow. A removed flow stays, so that it goes on if it comes back.
    pub flows: BTreeMap<String, FlowProgress>,
    pub cdc: Option<CdcState>,
    /// The values of files that the dataset's rows lack.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub misfits: Vec<Misfit>,
    /// Of a materialized view: each table as it was read, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, Offset>,
}

/// What an incremental refresh goes on from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Steps {
    /// A digest of the view's plan.
    pub signature: String,
    /// The rows of each step that keeps them.
    pub kept: Vec<Vec<DataFile>>,
}

/// Everything that a view's rows depend on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// A digest of the queries, rules and column types.
    pub definition: String,
    pub inputs: BTreeMap<String, InputState>,
    /// The date or time that the query read.
    pub clock: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputState {
    Table {
        id: String,
        version: u64,
    },
    /// A digest of the names, sizes and times of files.
    Files(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FlowProgress {
    /// By source: a table's name, a path, or a Python data source's name.
    pub offsets: BTreeMap<String, Offset>,
    pub operators: Vec<OperatorState>,
    /// A digest of the query, for an aggregate that is rewritten whole and so must follow an edit at once.
    pub complete_definition: Option<String>,
    pub snapshot_version: Option<SnapshotVersion>,
    /// A digest of the flow's own text, by which it is known under a new name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A digest of all that it last ran with, its views and rules included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// Its SEQUENCE BY. Events that were numbered in another way cannot be ordered among those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<String>,
}

/// The version of a CDC target's last snapshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SnapshotVersion {
    #[serde(rename = "type")]
    pub ty: serde_json::Value,
    pub value: serde_json::Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Offset {
    Table {
        id: String,
        version: u64,
        /// See [`Snapshot::mark`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mark: Option<String>,
    },
    Files(Ingested),
    /// A Python data source's own offset, as JSON.
    Python(String),
}

impl Offset {
    pub fn of(table: &Snapshot) -> Self {
        Self::Table {
            id: table.metadata.id.clone(),
            version: table.version,
            mark: Some(table.mark()),
        }
    }

    /// Fails if the version that was read is not the one that the `later` commits of `table` go on from.
    pub fn check_history(
        &self,
        name: &str,
        table: &Snapshot,
        later: &[(u64, Commit)],
    ) -> Result<()> {
        match self {
            Self::Table {
                version,
                mark: Some(mark),
                ..
            } if *mark != table.mark_before(later) => {
                bail!(
                    Progress,
                    "the log of `{name}` was written anew: its version {version} is not the one that was read"
                )
            }
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ingested {
    /// The path up to its first glob or its file's name.
    pub folder: String,
    /// The schema as it has been inferred so far.
    pub columns: Vec<ColumnMeta>,
    pub partitions: Vec<ColumnMeta>,
    /// As the files so far have settled them.
    #[serde(default, skip_serializing_if = "Spellings::is_empty")]
    pub spellings: Spellings,
    /// Where `folder` led: a path from the project's folder, or a URL. Empty in what earlier releases stored.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub place: String,
    /// Found from the first files' names, where no option gives it.
    pub format: Option<String>,
    /// By path below `folder`.
    pub files: BTreeMap<String, Stamp>,
}

/// A file as it was when it was read. Its time would not do, because copying a project changes that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// Its time in microseconds, and a digest for when that has changed. Earlier releases mostly stored none.
    pub content: Option<(i64, String)>,
}

/// A file above this size gets a quicker digest, which starts with [`QUICK`].
pub const SMALL_FILE_BYTES: u64 = 1 << 20;
const QUICK: &str = "xxh3:";

/// Of a disk's file, all of it. Fetching a bucket's twice costs too much, so there it is the start and the end.
async fn quick_digest(file: &Location, size: u64) -> Result<String> {
    let mut hasher = Xxh3::new();
    let is_wanted = |start: &u64| {
        file.origin.scheme() == "file" || *start == 0 || start + 2 * SMALL_FILE_BYTES > size
    };
    for start in (0..size)
        .step_by(SMALL_FILE_BYTES as usize)
        .filter(is_wanted)
    {
        hasher.update(
            &file
                .read_range(start..size.min(start + SMALL_FILE_BYTES))
                .await?,
        );
    }
    Ok(format!("{QUICK}{:032x}", hasher.digest128()))
}

impl Stamp {
    /// With `is_exact`, every byte counts wherever the file lies.
    pub async fn of(file: &InputFile, is_exact: bool) -> Result<Self> {
        let content = if is_exact || file.size <= SMALL_FILE_BYTES {
            digest([file.location.read().await?])
        } else {
            quick_digest(&file.location, file.size).await?
        };
        Ok(Self {
            size: file.size,
            content: Some((file.modified_micros, content)),
        })
    }
    /// Whether `file`, which now has this size and time, is no longer what it was.
    pub async fn differs_from(
        &self,
        file: &Location,
        size: u64,
        modified_micros: i64,
    ) -> Result<bool> {
        let is_untouched = size == self.size
            && self
                .content
                .as_ref()
                .is_some_and(|(time, _)| *time == modified_micros);
        Ok(!is_untouched && !self.has_content_of(file, size).await?)
    }

    pub async fn has_content_of(&self, file: &Location, size: u64) -> Result<bool> {
        Ok(match &self.content {
            _ if size != self.size => false,
            Some((_, content)) if content.starts_with(QUICK) => {
                quick_digest(file, size).await? == *content
            }
            Some((_, content)) => digest([file.read().await?]) == *content,
            None => true,
        })
    }
}

/// The rows that a streaming aggregate or DISTINCT still needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OperatorState {
    pub signature: String,
    pub files: Vec<DataFile>,
    /// In microseconds.
    pub watermark: Option<i64>,
    /// Absent where the table does not show all of the operator's keys.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<GroupLayout>,
}

/// What it takes to find a table row's group among the kept rows, without the flow's definition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GroupLayout {
    /// The columns of the kept rows. The keys come first.
    pub columns: Vec<ColumnMeta>,
    /// The table's column for each key.
    pub keys: Vec<String>,
}

/// The events that a late one may have to be placed among.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CdcState {
    pub signature: String,
    pub events: Vec<DataFile>,
    /// Holds the latest truncate event, if there was one.
    pub truncate: Vec<DataFile>,
    /// Missing in what earlier releases stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<EventLayout>,
}

/// What it takes to read the stored events without the flow's definition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventLayout {
    pub keys: Vec<String>,
    pub sequence: ColumnMeta,
    pub keeps_history: bool,
}

impl Progress {
    pub fn file(root: &Location, id: i64) -> Result<Location> {
        root.join(&format!("{PRIVATE_FOLDER}progress-{id}.json"))
    }

    /// Gives the id of a new file.
    pub async fn save(&self, root: &Location) -> Result<i64> {
        // Below 2^53, so that any reader of JSON keeps it exact.
        let id = (uuid::Uuid::new_v4().as_u64_pair().1 & ((1 << 53) - 1)) as i64;
        Self::file(root, id)?.create_json(self).await.map(|()| id)
    }

    pub fn state_files(&self) -> impl Iterator<Item = &DataFile> {
        let operators = self
            .flows
            .values()
            .flat_map(|flow| &flow.operators)
            .flat_map(|operator| &operator.files);
        let kept = self
            .steps
            .iter()
            .flat_map(|steps| steps.kept.iter().flatten());
        operators.chain(kept).chain(
            self.cdc
                .iter()
                .flat_map(|cdc| cdc.events.iter().chain(&cdc.truncate)),
        )
    }
}

pub fn digest(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| {
        hash.chain_update(part.as_ref()).chain_update([0])
    });
    number::hex(&hash.finalize()[..16])
}
