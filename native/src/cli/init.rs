//! `init`, and a new project's set-up script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use include_dir::{Dir, include_dir};
use lakeloom_core::SETUP;
use lakeloom_sql::diagnostic::{Kind, Result};

use super::arguments::RowFormat;
use super::{Invocation, sql};
use crate::embedded;
use crate::machine::io_error;

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../examples");
const LESSON: &str = "lesson.md";

pub(super) fn examples() -> PossibleValuesParser {
    PossibleValuesParser::new(
        EXAMPLES
            .dirs()
            .filter_map(|example| example.path().to_str()),
    )
}

/// An example's files by their paths in a project. docs/guide/lessons.md describes the Python spelling.
fn project(example: &str, in_python: bool) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut project, mut pythons) = (BTreeMap::new(), Vec::new());
    for file in EXAMPLES
        .get_dir(example)
        .map(|folder| embedded::files(folder, "lakehouse"))
        .unwrap_or_default()
    {
        let path = file.path().strip_prefix(example).unwrap_or(file.path());
        match path.strip_prefix("python") {
            Ok(path) => pythons.extend(in_python.then_some((path, file))),
            Err(_) => drop(project.insert(path.to_owned(), file.contents().to_vec())),
        }
    }
    for (path, file) in pythons {
        let replaced = path.with_extension("sql");
        project.remove(&replaced);
        project.insert(path.to_owned(), file.contents().to_vec());
        if let Some(lesson) = project.get_mut(Path::new(LESSON)) {
            let (old, new) = (replaced.display().to_string(), path.display().to_string());
            *lesson = String::from_utf8_lossy(lesson.as_slice())
                .replace(&old, &new)
                .into_bytes();
        }
    }
    project
}

pub(super) async fn init(
    invocation: &Invocation,
    dir: &Path,
    example: &str,
    in_python: bool,
) -> Result<()> {
    let folder = invocation.folder.join(dir);
    let files = project(example, in_python);
    if let Some(taken) = files
        .keys()
        .map(|path| folder.join(path))
        .find(|path| path.exists())
    {
        return Err(Kind::Duplicate
            .error(format!("{} already exists", taken.display()))
            .help("name a new folder, as in `lakeloom init shop`"));
    }
    for (path, contents) in files {
        embedded::write(&folder.join(path), &contents).map_err(io_error)?;
    }
    set_up(&Invocation {
        folder: folder.clone(),
        ..invocation.clone()
    })
    .await?;
    let shown = folder
        .strip_prefix(".")
        .unwrap_or(&folder)
        .display()
        .to_string();
    let next = if shown.is_empty() {
        String::new()
    } else {
        format!("-C {shown} ")
    };
    // Lake views exist only once a step of the lesson has created them.
    let runs = folder.join("transformations").is_dir();
    let hint = if runs {
        format!("Run it with: lakeloom {next}run")
    } else {
        "Follow it from the top".into()
    };
    invocation.terminal.say(&format!(
        "Made the {example} example; its {LESSON} is a tour. {hint}"
    ));
    Ok(())
}

/// Runs a project's setup.sql, if it has one and no lakehouse yet.
pub(super) async fn set_up(invocation: &Invocation) -> Result<()> {
    if !invocation.folder.join(SETUP).is_file() {
        return Ok(());
    }
    let workspace = invocation.open().await?;
    if workspace.begin_setup().await? {
        invocation.terminal.say(&format!(
            "Running {SETUP}, because there is no lakehouse yet"
        ));
        let help = "the set-up stopped here and does not run by itself again: mend it, delete the lakehouse folder, and retry";
        sql::exec(invocation, SETUP, None, Vec::new(), RowFormat::Table)
            .await
            .map_err(|error| error.help(help))?;
    }
    Ok(())
}
