//! Folders that are built into the binary.

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, DirEntry, File};

/// Without the folders named `left_out`, which a run in the checkout may have left behind.
pub(crate) fn files(folder: &'static Dir, left_out: &str) -> Vec<&'static File<'static>> {
    let of_entry = |entry: &'static DirEntry| match entry {
        DirEntry::File(file) => vec![file],
        DirEntry::Dir(folder) if folder.path().ends_with(left_out) => Vec::new(),
        DirEntry::Dir(folder) => files(folder, left_out),
    };
    folder.entries().iter().flat_map(of_entry).collect()
}

pub(crate) fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, contents)
}
