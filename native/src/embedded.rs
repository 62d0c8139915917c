//! Folders that are built into the binary.

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, DirEntry, File};

/// All files below a folder, but for those in folders named `left_out`, which a run in the
/// checkout may have left behind.
pub(crate) fn files(folder: &'static Dir, left_out: &str) -> Vec<&'static File<'static>> {
    let mut found = Vec::new();
    for entry in folder.entries() {
        match entry {
            DirEntry::File(file) => found.push(file),
            DirEntry::Dir(inner) if inner.path().ends_with(left_out) => {}
            DirEntry::Dir(inner) => found.extend(files(inner, left_out)),
        }
    }
    found
}

/// Writes a file, and makes the folders above it.
pub(crate) fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, contents)
}
