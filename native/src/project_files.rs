//! The files that a person keeps in a project's folder: not its lakehouse, and nothing that tools put there.

use std::fs::Metadata;
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::Serialize;
use walkdir::WalkDir;

const OF_TOOLS: [&str; 4] = ["node_modules", "venv", "__pycache__", "_delta_log"];

pub(crate) struct ProjectFiles {
    /// Both without symbolic links.
    pub folder: PathBuf,
    lakehouse: Option<PathBuf>,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct ProjectFile {
    pub path: String,
    pub size: u64,
    /// In milliseconds.
    pub modified: u128,
}

pub(crate) fn modified(file: &Metadata) -> std::time::Duration {
    file.modified()
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .unwrap_or_default()
}

impl ProjectFiles {
    pub(crate) fn new(folder: PathBuf, lakehouse: Option<PathBuf>) -> Self {
        Self {
            folder,
            lakehouse: lakehouse.map(|path| path.canonicalize().unwrap_or(path)),
        }
    }

    fn counts(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // The catalog gives away a lakehouse that the settings have named since, or under another letter case.
        let is_lakehouse =
            self.lakehouse.as_deref() == Some(path) || path.join("_catalog").is_dir();
        !(name.starts_with('.') || OF_TOOLS.contains(&&*name) || is_lakehouse || path.is_symlink())
    }

    pub(crate) fn list(&self) -> Vec<ProjectFile> {
        let walk = WalkDir::new(&self.folder)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        let files = walk
            .filter_entry(|entry| self.counts(entry.path()))
            .flatten()
            .filter(|it| it.file_type().is_file());
        let describe = |entry: walkdir::DirEntry| {
            let (path, file) = (
                entry.path().strip_prefix(&self.folder).ok()?.to_str()?,
                entry.metadata().ok()?,
            );
            let path = path.replace(std::path::MAIN_SEPARATOR, "/");
            Some(ProjectFile {
                path,
                size: file.len(),
                modified: modified(&file).as_millis(),
            })
        };
        files.filter_map(describe).collect()
    }

    /// None unless [`Self::list`] would name a file at this path, or it lies in the `hidden` folder.
    pub(crate) fn find(&self, path: &str, hidden: &str) -> Option<PathBuf> {
        let step = |folder: PathBuf, part: Component| {
            let Component::Normal(name) = part else {
                return None;
            };
            let next = folder.join(name);
            (self.counts(&next) || (next == self.folder.join(hidden) && !next.is_symlink()))
                .then_some(next)
        };
        Path::new(path)
            .components()
            .try_fold(self.folder.clone(), step)
            .filter(|found| *found != self.folder)
    }
}
