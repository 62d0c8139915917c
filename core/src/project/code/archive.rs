//! Databricks' `.dbc` archives, which count as folders: `course.dbc/intro/views.sql` is a notebook.
//!
//! An archive is a zip of notebooks in JSON. Each is read as if it had been exported as source.

use std::io::{Cursor, Read};

use bytes::Bytes;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use serde::Deserialize;
use zip::ZipArchive;

use super::MAX_FILE_BYTES;
use super::notebook::DATABRICKS_HEADING;
use crate::location::Location;

const EXTENSION: &str = ".dbc";

pub(super) struct Archive {
    path: String,
    zip: ZipArchive<Cursor<Bytes>>,
}

#[derive(Deserialize)]
struct Notebook {
    commands: Vec<Command>,
}

#[derive(Deserialize)]
struct Command {
    position: f64,
    command: String,
}

pub(super) fn is_archive(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(EXTENSION)
}

/// The archive that a path leads into, if it leads into one.
pub(super) fn archive_of(path: &str) -> Option<&str> {
    let start = path.to_ascii_lowercase().find(&format!("{EXTENSION}/"))?;
    Some(&path[..start + EXTENSION.len()])
}

impl Archive {
    pub(super) async fn open(project: &Location, path: &str) -> Result<Self> {
        let file = project.join(path)?;
        if file.metadata().await?.is_none() {
            bail!(NotFound, "there is no file {path}");
        }
        let zip = ZipArchive::new(Cursor::new(file.read().await?));
        Ok(Self {
            path: path.to_owned(),
            zip: zip.map_err(|error| damaged(path, error))?,
        })
    }

    /// The paths of its notebooks in SQL and in Python, from the project's folder.
    pub(super) fn notebooks(&self) -> Vec<String> {
        let paths = self
            .zip
            .file_names()
            .filter_map(|entry| self.path_of(entry));
        paths.sorted().collect()
    }

    fn path_of(&self, entry: &str) -> Option<String> {
        match entry.trim_start_matches('/').rsplit_once('.')? {
            (stem, "python") => Some(format!("{}/{stem}.py", self.path)),
            (stem, "sql") => Some(format!("{}/{stem}.sql", self.path)),
            _ => None,
        }
    }

    /// The source of one of its [`Self::notebooks`].
    pub(super) fn source(&mut self, path: &str) -> Result<String> {
        let is_it = |entry: &&str| self.path_of(entry).as_deref() == Some(path);
        let Some(entry) = self.zip.file_names().find(is_it).map(str::to_owned) else {
            let error = Kind::NotFound.error(format!("there is no notebook {path}"));
            return Err(error.suggest(path, self.notebooks()));
        };
        let file = self
            .zip
            .by_name(&entry)
            .map_err(|error| damaged(path, error))?;
        if file.size() > MAX_FILE_BYTES {
            bail!(Limit, "{path} is larger than {} MB", MAX_FILE_BYTES >> 20);
        }
        let mut json = Vec::new();
        file.take(MAX_FILE_BYTES)
            .read_to_end(&mut json)
            .map_err(|error| damaged(path, error))?;
        let mut notebook: Notebook =
            serde_json::from_slice(&json).map_err(|error| damaged(path, error))?;
        notebook
            .commands
            .sort_by(|left, right| left.position.total_cmp(&right.position));
        let comment = if path.ends_with(".py") { "#" } else { "--" };
        let mut cells = notebook.commands.iter().map(|it| &it.command);
        let code = cells.join(&format!("\n\n{comment} COMMAND ----------\n\n"));
        Ok(format!("{comment} {DATABRICKS_HEADING}\n{code}\n"))
    }
}

fn damaged(path: &str, why: impl std::fmt::Display) -> Error {
    Kind::Data.error(format!("{path} is not as Databricks exports it: {why}"))
}
