//! Folders that are built into the binary.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

use include_dir::{Dir, DirEntry, File};

use crate::project_files::ProjectFiles;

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

/// The contents of a web build's files, by their paths: those in the folder that the environment
/// `variable` names, or else those that are built in.
pub(crate) fn web_build(
    built_in: &'static Dir,
    variable: &str,
) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let mut contents = BTreeMap::new();
    if let Some(folder) = env::var_os(variable) {
        for file in ProjectFiles::new(folder.clone().into(), None).list() {
            let bytes = fs::read(Path::new(&folder).join(&file.path))?;
            contents.insert(file.path, bytes);
        }
        return Ok(contents);
    }
    for file in files(built_in, "node_modules") {
        contents.insert(file.path().to_string_lossy().into(), file.contents().into());
    }
    Ok(contents)
}

/// Writes a file, and makes the folders above it.
pub(crate) fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, contents)
}
