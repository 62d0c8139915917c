//! What a table has on the disk, which no statement shows.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use lakeloom_core::table_log::{PRIVATE_FOLDER, is_vector_file};
use serde_json::Value;

use super::{files_below, has_extension};

/// Whether a table asks for deletion vectors. Most tables of tests are too small to take them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Vectors {
    Unasked,
    Forced,
}

impl Vectors {
    pub const BOTH: [Self; 2] = [Self::Unasked, Self::Forced];

    /// The clause for a table's definition.
    pub fn clause(self) -> &'static str {
        match self {
            Self::Unasked => "",
            Self::Forced => "TBLPROPERTIES (delta.enableDeletionVectors = true)",
        }
    }
}

/// The folder of a table. Its lists have old files too, until VACUUM deletes them.
pub struct TableFolder {
    pub path: PathBuf,
}

impl TableFolder {
    /// The folder of a table in a project's default schema.
    pub(super) fn find(project: &Path, table: &str) -> Self {
        let prefix = format!("{table}-");
        let schema = project.join("lakehouse/main/default");
        let entries = schema.read_dir().unwrap().map(|entry| entry.unwrap());
        let own = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
        let path = own.exactly_one().unwrap().path();
        Self { path }
    }

    /// The Parquet files of its rows, oldest first.
    pub fn data_files(&self) -> Vec<PathBuf> {
        let mut files = self.public_files();
        files.retain(|path| has_extension(path, "parquet"));
        files.sort_by(|left, right| left.file_name().cmp(&right.file_name()));
        files
    }

    /// The files with the deletion vectors of its rows.
    pub fn vector_files(&self) -> Vec<PathBuf> {
        let mut files = self.public_files();
        files.retain(|path| holds_vectors(path));
        files
    }

    /// The files of its CDC events or of its view's steps, and those of their vectors.
    pub fn state_files(&self) -> Vec<PathBuf> {
        files_below(&self.path.join(PRIVATE_FOLDER).join("state"))
    }

    /// The files with the deletion vectors of its state.
    pub fn state_vector_files(&self) -> Vec<PathBuf> {
        let mut files = self.state_files();
        files.retain(|path| holds_vectors(path));
        files
    }

    /// The latest `protocol` in its Delta log.
    pub fn protocol(&self) -> Value {
        let mut commits = files_below(&self.path.join("_delta_log"));
        commits.retain(|path| has_extension(path, "json"));
        let mut protocol = Value::Null;
        for commit in commits {
            for line in fs::read_to_string(commit).unwrap().lines() {
                let action: Value = serde_json::from_str(line).unwrap();
                if let Some(stated) = action.get("protocol") {
                    protocol = stated.clone();
                }
            }
        }
        protocol
    }

    /// The files outside the log, the change feed and Lakeloom's own folder.
    fn public_files(&self) -> Vec<PathBuf> {
        let mut files = files_below(&self.path);
        files.retain(|path| {
            let inner = path.strip_prefix(&self.path).unwrap();
            !inner.to_string_lossy().starts_with('_')
        });
        files
    }
}

fn holds_vectors(path: &Path) -> bool {
    is_vector_file(&path.file_name().unwrap().to_string_lossy())
}
