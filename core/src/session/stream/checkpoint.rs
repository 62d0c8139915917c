//! The folder that owns a stream's progress.
//!
//! A batch is first planned, by a [`Record`] with a random token, then delivered to its sink, and
//! then committed, by a file that names the token and is created only if it does not exist.

use std::collections::HashSet;

use lakeloom_sql::diagnostic::{Kind, Result};
use serde::{Deserialize, Serialize};

use crate::location::{Document, Location};
use crate::storage::progress::{FlowProgress, random_id};
use crate::storage::table::{ColumnMeta, DataFile, PRIVATE_FOLDER, discard};

/// A stream's folder, as one look at it has found it.
pub(super) struct Checkpoint {
    pub root: Location,
    /// The last record that is committed.
    pub committed: Record,
    /// The paths of Lakeloom's files in the folder.
    paths: Vec<String>,
}

/// Where a stream stands after one step.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// The stream's id, which stays when it is started again.
    pub id: String,
    /// The number of steps so far. One that only moves an offset is no batch.
    pub steps: u64,
    pub batches: u64,
    pub token: i64,
    pub flow: FlowProgress,
    /// The batch's rows, for a sink that must get the same ones again after a failure.
    pub output: Option<StoredOutput>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredOutput {
    /// A digest of the query that gave them.
    pub definition: String,
    pub columns: Vec<ColumnMeta>,
    /// Their files, unless they lie in [`Record::staging`].
    pub files: Vec<DataFile>,
}

#[derive(Serialize, Deserialize)]
struct Commit {
    token: i64,
}

impl Document for Record {
    const FORMAT: u32 = 1;
}

impl Document for Commit {
    const FORMAT: u32 = 1;
}

impl Record {
    /// The folder, below the checkpoint's, of plain files that wait to go to their sink.
    pub(super) fn staging(&self) -> String {
        format!("{PRIVATE_FOLDER}output-{}/", self.token)
    }

    fn path(&self) -> String {
        record_path(self.steps, self.token)
    }
}

impl Checkpoint {
    pub(super) async fn open(root: &Location) -> Result<Self> {
        let listed = root.join(PRIVATE_FOLDER)?.list().await?;
        let paths = listed
            .iter()
            .filter_map(|file| root.relative(&file.location));
        let mut checkpoint = Self {
            root: root.clone(),
            committed: Record::default(),
            paths: paths.map(str::to_owned).collect(),
        };
        let Some(steps) = checkpoint.numbers_after("commit-").max() else {
            if root.join("offsets")?.list().await?.is_empty() {
                checkpoint.committed.id = uuid::Uuid::new_v4().to_string();
                return Ok(checkpoint);
            }
            let error = Kind::Progress
                .error("this checkpoint is Spark's, and only Spark can go on from it");
            return Err(
                error.help("another folder starts the stream over, which adds its rows again")
            );
        };
        let Commit { token } = root.join(&commit_path(steps as u64))?.read_json().await?;
        checkpoint.committed = checkpoint.read(steps as u64, token).await?;
        Ok(checkpoint)
    }

    /// The tokens of the records that are planned to come next.
    pub(super) fn planned_tokens(&self) -> Vec<i64> {
        self.numbers_after(&format!("step-{}-", self.committed.steps + 1))
            .collect()
    }

    pub(super) async fn planned(&self, token: i64) -> Result<Record> {
        self.read(self.committed.steps + 1, token).await
    }

    /// The start of the next record.
    pub(super) fn next(&self) -> Record {
        Record {
            steps: self.committed.steps + 1,
            token: random_id(),
            output: None,
            ..self.committed.clone()
        }
    }

    pub(super) async fn plan(&self, record: &mut Record) -> Result<()> {
        record.flow.seal(&self.root).await?;
        self.root.join(&record.path())?.create_json(record).await
    }

    /// Gives up a planned record.
    pub(super) async fn withdraw(&self, record: &Record) -> Result<()> {
        self.root.join(&record.path())?.delete().await
    }

    /// Commits a planned record, and deletes all that it does not need.
    pub(super) async fn commit(&mut self, record: Record) -> Result<()> {
        let commit = commit_path(record.steps);
        let created = self
            .root
            .join(&commit)?
            .create_json(&Commit {
                token: record.token,
            })
            .await;
        match created {
            Err(error) if error.kind == Kind::Conflict => {
                let Commit { token } = self.root.join(&commit)?.read_json().await?;
                if token != record.token {
                    return Err(Kind::Conflict.error("another stream is using this checkpoint"));
                }
            }
            created => created?,
        }
        let mut needed: HashSet<_> = record.flow.state_paths().collect();
        needed.extend([record.path(), commit]);
        let mut spare = std::mem::take(&mut self.paths);
        spare.retain(|path| !needed.contains(path));
        discard(&self.root, spare).await;
        self.paths.extend(needed);
        self.committed = record;
        Ok(())
    }

    async fn read(&self, steps: u64, token: i64) -> Result<Record> {
        let mut record: Record = self
            .root
            .join(&record_path(steps, token))?
            .read_json()
            .await?;
        record.flow.load_segments(&self.root).await?;
        Ok(record)
    }

    /// The number in each file's name that is `prefix` and a number.
    fn numbers_after(&self, prefix: &str) -> impl Iterator<Item = i64> {
        let names = self
            .paths
            .iter()
            .filter_map(|path| path.strip_prefix(PRIVATE_FOLDER));
        names.filter_map(move |name| {
            name.strip_prefix(prefix)?
                .strip_suffix(".json")?
                .parse()
                .ok()
        })
    }
}

fn record_path(steps: u64, token: i64) -> String {
    format!("{PRIVATE_FOLDER}step-{steps}-{token}.json")
}

fn commit_path(steps: u64) -> String {
    format!("{PRIVATE_FOLDER}commit-{steps}.json")
}
