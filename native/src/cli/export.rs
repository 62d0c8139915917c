//! `export`, which replaces only what an earlier export has written.

use std::fs;
use std::path::{Component, Path};

use itertools::Itertools;
use lakeloom_core::{GENERATED, SPARK_SPEC};
use lakeloom_sql::diagnostic::{Kind, Result, count};

use super::{Invocation, terminal};
use crate::embedded;
use crate::machine::io_error;

/// Lists the files of the last export. A user's copy of one has its first line too.
const MANIFEST: &str = ".exported";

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
    let is_ours = |path: &Path| {
        fs::read_to_string(path).is_ok_and(|text| {
            text.lines()
                .next()
                .is_some_and(|line| line.contains(GENERATED))
        })
    };
    let is_new = fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none());
    let mut paths = files.keys().map(|path| folder.join(path));
    if !is_new
        && (!is_ours(&folder.join(SPARK_SPEC))
            || paths.any(|path| path.exists() && !is_ours(&path)))
    {
        let error = Kind::Duplicate.error(format!(
            "{} has files that no export has written",
            dir.display()
        ));
        return Err(error.help("name a new folder"));
    }
    let earlier = fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default();
    let is_inside = |path: &&str| {
        Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
    };
    for stale in earlier
        .lines()
        .filter(is_inside)
        .map(|path| folder.join(path))
        .filter(|path| is_ours(path))
    {
        fs::remove_file(stale).map_err(io_error)?;
    }
    embedded::write(&folder.join(MANIFEST), files.keys().join("\n").as_bytes())
        .map_err(io_error)?;
    for (path, text) in &files {
        embedded::write(&folder.join(path), text.as_bytes()).map_err(io_error)?;
    }
    terminal::print(&format!(
        "Wrote {} to {}. Its README.md says how to run it.\n",
        count(files.len() as u64, "file"),
        dir.display()
    ))
}
