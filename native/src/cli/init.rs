//! `init`, and a new project's set-up script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use include_dir::{Dir, include_dir};
use lakeloom_core::{ExecOptions, SETUP};
use lakeloom_sql::diagnostic::{Kind, Result};

use super::Invocation;
use super::arguments::RowFormat;
use super::screen::Screen;
use crate::embedded;
use crate::machine::io_error;

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../examples");
pub(super) const LESSON: &str = "lesson.md";
/// What a new project keeps out of Git.
const IGNORED: &str =
    "# Tables, and files that notebooks write.\nlakehouse/\ndbfs/\n\n__pycache__/\n";

/// The contents of a project's files, by their paths in it.
type ExampleFiles = BTreeMap<PathBuf, Vec<u8>>;

/// The names that `--example` takes.
pub(super) fn examples() -> PossibleValuesParser {
    let names = EXAMPLES.dirs().filter_map(|folder| folder.path().to_str());
    PossibleValuesParser::new(names)
}

/// Writes an example into a folder, and sets it up. It overwrites no file.
pub(super) async fn init(
    invocation: &Invocation,
    dir: &Path,
    example: &str,
    in_python: bool,
) -> Result<()> {
    let folder = invocation.folder.join(dir);
    let files = example_files(example, in_python);
    let mut paths = files.keys().map(|path| folder.join(path));
    if let Some(taken) = paths.find(|path| path.exists()) {
        let error = Kind::Duplicate.error(format!("{} already exists", taken.display()));
        return Err(error.help("name a new folder, as in `lakeloom init shop`"));
    }
    for (path, contents) in files {
        embedded::write(&folder.join(path), &contents).map_err(io_error)?;
    }
    let ignore_file = folder.join(".gitignore");
    if !ignore_file.exists() {
        embedded::write(&ignore_file, IGNORED.as_bytes()).map_err(io_error)?;
    }
    let in_project = Invocation {
        folder,
        ..invocation.clone()
    };
    set_up(&in_project).await?;
    let hint = next_step(&in_project.folder);
    let message = format!("Made the {example} example; its {LESSON} is a tour. {hint}");
    invocation.terminal.say(&message);
    Ok(())
}

/// Runs a project's setup.sql, if it has one and no lakehouse yet.
pub(super) async fn set_up(invocation: &Invocation) -> Result<()> {
    if !invocation.folder.join(SETUP).is_file() {
        return Ok(());
    }
    let mut workspace = invocation.open().await?;
    if !workspace.begin_setup().await? {
        return Ok(());
    }
    let message = format!("Running {SETUP}, because there is no lakehouse yet");
    invocation.terminal.say(&message);
    let mut screen = Screen::new(&invocation.terminal, RowFormat::Table);
    workspace
        .exec(SETUP, ExecOptions::default(), &mut screen)
        .await?;
    if screen.failed.is_empty() {
        return Ok(());
    }
    let error = Kind::Invalid.error("the set-up stopped here and does not run by itself again");
    Err(error.help("mend it, delete the lakehouse folder, and retry"))
}

/// An example's files. Its `python` folder has those that stand in for SQL files, as
/// docs/guide/lessons.md describes.
fn example_files(example: &str, in_python: bool) -> ExampleFiles {
    let mut project = ExampleFiles::new();
    let Some(folder) = EXAMPLES.get_dir(example) else {
        return project;
    };
    let mut python_files = Vec::new();
    for file in embedded::files(folder, "lakehouse") {
        let path = file.path().strip_prefix(example).unwrap_or(file.path());
        if let Ok(path) = path.strip_prefix("python") {
            python_files.push((path, file.contents()));
        } else {
            project.insert(path.to_owned(), file.contents().to_vec());
        }
    }
    if in_python {
        for (path, contents) in python_files {
            replace_sql_file(&mut project, path, contents);
        }
    }
    project
}

/// Puts a Python file in place of the SQL file of its name, in the project and in its lesson.
fn replace_sql_file(project: &mut ExampleFiles, python_path: &Path, contents: &[u8]) {
    let sql_path = python_path.with_extension("sql");
    project.remove(&sql_path);
    project.insert(python_path.to_owned(), contents.to_vec());
    if let Some(lesson) = project.get_mut(Path::new(LESSON)) {
        let text = String::from_utf8_lossy(lesson);
        let text = text.replace(&*sql_path.to_string_lossy(), &python_path.to_string_lossy());
        *lesson = text.into_bytes();
    }
}

/// What the user should do with the new project.
fn next_step(folder: &Path) -> String {
    // Lake views exist only once a step of the lesson has created them.
    if !folder.join("transformations").is_dir() {
        return "Follow it from the top".into();
    }
    let shown = folder.strip_prefix(".").unwrap_or(folder);
    if shown.as_os_str().is_empty() {
        return "Run it with: lakeloom run".into();
    }
    let shown = shown.to_string_lossy();
    let is_plain = |letter: char| letter.is_alphanumeric() || "/._-".contains(letter);
    if shown.chars().all(is_plain) {
        format!("Run it with: lakeloom -C {shown} run")
    } else {
        // Shells do not agree on how to quote such a name.
        "Run it with `lakeloom run` in its folder".into()
    }
}
