//! `export`, which replaces only what an earlier export has written.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::{fs, io};

use itertools::Itertools;
use lakeloom_core::{GENERATED, SPARK_SPEC};
use lakeloom_sql::diagnostic::{Kind, Result, count};

use super::{Invocation, terminal};
use crate::embedded;
use crate::machine::io_error;

/// The file that lists those of the last export. Their first line does not tell them apart, since
/// a user's copy of one has it too.
const MANIFEST: &str = ".exported";

/// The text of each file of an export, by its path.
type ExportedFiles = BTreeMap<String, String>;

pub(super) async fn export(invocation: &Invocation, dir: &Path) -> Result<()> {
    let (lineage, files) = invocation.open().await?.export().await?;
    invocation.terminal.flush();
    if invocation.terminal.has_shown_errors() {
        invocation.terminal.say("Nothing was written.");
        return Ok(());
    }
    if lineage.nodes.is_empty() {
        return Err(lakeloom_core::nothing_defined());
    }
    let folder = invocation.folder.join(dir);
    let dir = dir.display();
    if !is_empty(&folder) && !can_replace(&folder, &files) {
        let error = Kind::Duplicate.error(format!("{dir} has files that no export has written"));
        return Err(error.help("name a new folder"));
    }
    remove_last_export(&folder).map_err(io_error)?;
    write(&folder, &files).map_err(io_error)?;
    let written = count(files.len() as u64, "file");
    terminal::print(&format!(
        "Wrote {written} to {dir}. Its README.md says how to run it.\n"
    ))
}

/// Whether a folder has nothing in it, or is not there at all.
fn is_empty(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => true,
    }
}

/// Whether a folder holds an export, and none of `files` would overwrite a file of the user's.
fn can_replace(folder: &Path, files: &ExportedFiles) -> bool {
    let mut paths = files.keys().map(|path| folder.join(path));
    is_generated(&folder.join(SPARK_SPEC))
        && paths.all(|path| !path.exists() || is_generated(&path))
}

/// Whether a file's first line says that an export has written it.
fn is_generated(file: &Path) -> bool {
    let Ok(text) = fs::read_to_string(file) else {
        return false;
    };
    let first_line = text.lines().next();
    first_line.is_some_and(|line| line.contains(GENERATED))
}

fn remove_last_export(folder: &Path) -> io::Result<()> {
    let manifest = fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default();
    for path in manifest.lines() {
        let mut parts = Path::new(path).components();
        let is_inside = parts.all(|part| matches!(part, Component::Normal(_)));
        let file = folder.join(path);
        if is_inside && is_generated(&file) {
            fs::remove_file(file)?;
        }
    }
    Ok(())
}

fn write(folder: &Path, files: &ExportedFiles) -> io::Result<()> {
    let manifest = files.keys().join("\n");
    embedded::write(&folder.join(MANIFEST), manifest.as_bytes())?;
    for (path, text) in files {
        embedded::write(&folder.join(path), text.as_bytes())?;
    }
    Ok(())
}
