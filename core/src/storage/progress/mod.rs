//! How far a dataset has come. It is stored beside the table, and named by the commit that holds
//! the rows.

mod files;
mod intake;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use files::FileList;
pub(crate) use files::{
    DateStyle, Ingested, Misfit, Point, SMALL_FILE_BYTES, Spelling, Spellings, Stamp,
};
pub(crate) use intake::{Intake, Intakes, Stretch};
use lakeloom_sql::diagnostic::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::location::{Document, Location};
use crate::storage::table::{ColumnMeta, Commit, DataFile, PRIVATE_FOLDER, Snapshot};

/// All that a dataset's next refresh goes on from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// What a materialized view was last computed from.
    pub basis: Option<Basis>,
    /// The state of a materialized view that can be refreshed incrementally.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Steps>,
    /// How far each flow of a streaming table has read. A removed flow stays, so that it goes on if
    /// it comes back.
    pub flows: BTreeMap<String, FlowProgress>,
    /// The state of a CDC target.
    pub cdc: Option<CdcState>,
    /// The values of files that the dataset's rows lack.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub misfits: Vec<Misfit>,
    /// Each table as a materialized view has read it, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<String, Offset>,
    /// The paths of the files that COPY INTO has loaded.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub copied: BTreeSet<String>,
    /// The last version that each writer with a name has given its write: a stream, or one with
    /// `txnAppId`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub applications: BTreeMap<String, i64>,
    /// The paths of the files of idle updates that a table of metrics has taken last.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub idle_files: BTreeSet<String>,
}

/// What an incremental refresh goes on from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Steps {
    /// A digest of the view's plan.
    pub signature: String,
    /// The rows of each step that keeps them.
    pub kept: Vec<Vec<DataFile>>,
}

/// Everything that a view's rows depend on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    /// A digest of the queries, rules and column types.
    pub definition: String,
    pub inputs: BTreeMap<String, InputState>,
    /// The date or time that the query read.
    pub clock: Option<String>,
}

/// What tells whether an input of a view has changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputState {
    Table {
        id: String,
        version: u64,
    },
    /// A digest of the names, sizes and times of files.
    Files(String),
}

/// How far one flow of a streaming table has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FlowProgress {
    /// How far each source was read, by a table's name, a path, or a Python data source's name.
    pub offsets: BTreeMap<String, Offset>,
    pub operators: Vec<OperatorState>,
    /// A digest of the query, for an aggregate that is rewritten whole and so must follow an edit
    /// at once.
    pub complete_definition: Option<String>,
    pub snapshot_version: Option<SnapshotVersion>,
    /// A digest of the flow's own text, by which it is known under a new name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A digest of all that it last ran with, its views and rules included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// The flow's SEQUENCE BY. Events that were numbered in another way cannot be ordered among its
    /// own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<String>,
    /// A digest of all that the rows of a REPLACE WHERE flow were last computed from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<String>,
}

impl FlowProgress {
    fn file_lists(&mut self) -> impl Iterator<Item = &mut FileList> {
        self.offsets.values_mut().filter_map(|offset| match offset {
            Offset::Files(ingested) => Some(&mut ingested.files),
            _ => None,
        })
    }

    /// Writes what a long list of files has gained, below `root`.
    pub(crate) async fn seal(&mut self, root: &Location) -> Result<()> {
        for files in self.file_lists() {
            files.seal(root).await?;
        }
        Ok(())
    }

    /// Makes it need no segment, so that it can be saved in another folder.
    pub(crate) fn unseal(&mut self) {
        self.file_lists().for_each(FileList::unseal);
    }

    pub(crate) async fn load_segments(&mut self, root: &Location) -> Result<()> {
        for files in self.file_lists() {
            files.load_segments(root).await?;
        }
        Ok(())
    }

    /// The paths of the files that it refers to.
    pub(crate) fn state_paths(&self) -> impl Iterator<Item = String> {
        let of_operators = self.operators.iter().flat_map(|state| &state.files);
        let lists = self.offsets.values().filter_map(|offset| match offset {
            Offset::Files(ingested) => Some(ingested.files.paths()),
            _ => None,
        });
        of_operators
            .flat_map(DataFile::paths)
            .chain(lists.flatten())
    }
}

/// The version of a CDC target's last snapshot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SnapshotVersion {
    #[serde(rename = "type")]
    pub ty: serde_json::Value,
    pub value: serde_json::Value,
}

/// How far a source has been read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Offset {
    Table {
        id: String,
        version: u64,
        /// The [`Snapshot::mark`] of that version.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mark: Option<String>,
        /// The files up to that version which a limit has left for later batches.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        backlog: Vec<DataFile>,
    },
    Files(Ingested),
    /// A Python data source's own offset, as JSON.
    Python(String),
    /// Where a topic or a rate stands, in a form of that source's own.
    Position(serde_json::Value),
}

impl Offset {
    /// The offset of a table that has been read up to this snapshot.
    pub(crate) fn of(table: &Snapshot) -> Self {
        Self::Table {
            id: table.metadata.id.clone(),
            version: table.version,
            mark: Some(table.mark()),
            backlog: Vec::new(),
        }
    }

    /// Fails if the version that was read is not the one that the `later` commits of `table` go on
    /// from.
    pub(crate) fn check_history(
        &self,
        name: &str,
        table: &Snapshot,
        later: &[(u64, Commit)],
    ) -> Result<()> {
        if let Self::Table { version, mark, .. } = self
            && let Some(mark) = mark
            && *mark != table.mark_before(later)
        {
            bail!(
                Progress,
                "the log of `{name}` was written anew: \
                 its version {version} is not the one that was read"
            );
        }
        Ok(())
    }
}

/// What a stateful operator still needs of one of its inputs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct OperatorState {
    pub signature: String,
    pub files: Vec<DataFile>,
    /// What the columns of the files are, if they are totals, or whole rows of a join or a session.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<ColumnMeta>,
    /// The watermark, in microseconds.
    pub watermark: Option<i64>,
    /// The layout of the kept rows. It is absent where the table does not show all of the
    /// operator's keys.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<GroupLayout>,
}

/// What it takes to find a table row's group among the kept rows, without the flow's definition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct GroupLayout {
    /// The columns of the kept rows. The keys come first.
    pub columns: Vec<ColumnMeta>,
    /// The table's column for each key.
    pub keys: Vec<String>,
}

/// The events that a late one may have to be placed among.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CdcState {
    pub signature: String,
    /// The events, oldest run first.
    pub runs: Vec<Run>,
    /// The files that hold the latest truncate event, if there was one.
    pub truncate: Vec<DataFile>,
    /// The layout of the events. After a migration, the next update fills it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<EventLayout>,
}

/// Files of events that are sorted by key.
pub(crate) type Run = Vec<DataFile>;

/// What it takes to read the stored events without the flow's definition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct EventLayout {
    pub keys: Vec<String>,
    pub sequence: ColumnMeta,
    pub keeps_history: bool,
    pub ignores_nulls: bool,
}

/// A number below 2^53, so that any reader of JSON keeps it exact.
pub(crate) fn random_id() -> i64 {
    let (_, random) = uuid::Uuid::new_v4().as_u64_pair();
    (random & ((1 << 53) - 1)) as i64
}

impl Document for Progress {
    const FORMAT: u32 = 2;

    /// Format 1 has a CDC target's events as one list of files, in which no two tie. That is a run.
    fn migrate(progress: &mut serde_json::Value) {
        if let Some(cdc) = progress
            .get_mut("cdc")
            .and_then(serde_json::Value::as_object_mut)
        {
            let runs = Vec::from_iter(cdc.remove("events"));
            cdc.insert("runs".into(), runs.into());
            cdc.remove("layout");
        }
    }
}

impl Progress {
    /// The file with this id, of the table at `root`.
    pub(crate) fn file(root: &Location, id: i64) -> Result<Location> {
        root.join(&format!("{PRIVATE_FOLDER}progress-{id}.json"))
    }

    pub(crate) async fn load(root: &Location, id: i64) -> Result<Self> {
        let mut progress: Self = Self::file(root, id)?.read_json().await?;
        for flow in progress.flows.values_mut() {
            flow.load_segments(root).await?;
        }
        Ok(progress)
    }

    /// Writes a new file, and gives its id.
    pub(crate) async fn save(&mut self, root: &Location) -> Result<i64> {
        for flow in self.flows.values_mut() {
            flow.seal(root).await?;
        }
        let id = random_id();
        Self::file(root, id)?.create_json(self).await?;
        Ok(id)
    }

    /// The paths of the state's files and of their vectors.
    pub(crate) fn state_paths(&self) -> HashSet<String> {
        let of_flows = self.flows.values().flat_map(FlowProgress::state_paths);
        self.state_files()
            .flat_map(DataFile::paths)
            .chain(of_flows)
            .collect()
    }

    /// Every Parquet file of state that this progress refers to.
    pub(crate) fn state_files(&self) -> impl Iterator<Item = &DataFile> {
        let operators = self.flows.values().flat_map(|flow| &flow.operators);
        let of_operators = operators.flat_map(|operator| &operator.files);
        let of_steps = self.steps.iter().flat_map(|steps| &steps.kept).flatten();
        let of_cdc = self
            .cdc
            .iter()
            .flat_map(|cdc| cdc.runs.iter().chain([&cdc.truncate]));
        of_operators.chain(of_steps).chain(of_cdc.flatten())
    }
}
