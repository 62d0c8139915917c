//! The files that a person keeps in a project's folder: not its lakehouse, and nothing that tools
//! put there.

use std::fs::Metadata;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

const TOOL_FOLDERS: [&str; 4] = ["node_modules", "venv", "__pycache__", "_delta_log"];

/// A project's folder, seen as the files that are the project's own.
pub(crate) struct ProjectFiles {
    /// The project's folder, without symbolic links.
    pub folder: PathBuf,
    /// The lakehouse's folder, without symbolic links, if it is on this machine.
    lakehouse: Option<PathBuf>,
}

/// One file in a listing of the project.
#[derive(PartialEq, Serialize)]
pub(crate) struct ProjectFile {
    /// The path from the project's folder, with `/` between its parts.
    pub path: String,
    pub size: u64,
    /// The time of the last change, in milliseconds since 1970.
    pub modified: u128,
}

impl ProjectFiles {
    pub(crate) fn new(folder: PathBuf, lakehouse: Option<PathBuf>) -> Self {
        let lakehouse = lakehouse.map(|path| path.canonicalize().unwrap_or(path));
        Self { folder, lakehouse }
    }

    /// The project's own files, in the order of their names.
    pub(crate) fn list(&self) -> Vec<ProjectFile> {
        let walk = WalkDir::new(&self.folder).min_depth(1).sort_by_file_name();
        walk.into_iter()
            .filter_entry(|entry| self.is_own(entry.path()))
            .flatten()
            .filter(|entry| entry.file_type().is_file())
            .filter_map(|entry| self.describe(&entry))
            .collect()
    }

    /// The place on disk of a path, if [`Self::list`] would name a file there, or if it lies in
    /// the `hidden` folder.
    pub(crate) fn find(&self, path: &str, hidden: &str) -> Option<PathBuf> {
        let hidden = self.folder.join(hidden);
        let mut found = self.folder.clone();
        for part in Path::new(path).components() {
            let Component::Normal(name) = part else {
                return None;
            };
            // There, a colon leads to another drive, or to a file's hidden stream.
            if cfg!(windows) && name.to_string_lossy().contains(':') {
                return None;
            }
            found.push(name);
            let is_allowed = self.is_own(&found) || (found == hidden && !found.is_symlink());
            if !is_allowed {
                return None;
            }
        }
        (found != self.folder).then_some(found)
    }

    /// Whether a file or folder is the project's own, given that the folder above it is.
    fn is_own(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_of_a_tool = name.starts_with('.') || TOOL_FOLDERS.contains(&&*name);
        // The catalog gives away a lakehouse that the settings have named since, or under another
        // letter case.
        let is_lakehouse =
            self.lakehouse.as_deref() == Some(path) || path.join("_catalog").is_dir();
        !(is_of_a_tool || is_lakehouse || path.is_symlink())
    }

    fn describe(&self, entry: &DirEntry) -> Option<ProjectFile> {
        let path = entry.path().strip_prefix(&self.folder).ok()?.to_str()?;
        let metadata = entry.metadata().ok()?;
        Some(ProjectFile {
            path: path.replace(MAIN_SEPARATOR, "/"),
            size: metadata.len(),
            modified: modified(&metadata).as_millis(),
        })
    }
}

/// The time from 1970 to a file's last change, or zero if that is not known.
pub(crate) fn modified(file: &Metadata) -> Duration {
    match file.modified() {
        Ok(time) => time.duration_since(UNIX_EPOCH).unwrap_or_default(),
        Err(_) => Duration::ZERO,
    }
}
