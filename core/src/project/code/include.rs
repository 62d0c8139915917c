//! `%run`, which stands for the cells of another notebook.

use itertools::iproduct;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail};
use serde::Serialize;
use serde_json::{Map, Value};

use super::archive::{Archive, archive_of, is_archive};
use super::{Cell, Language, cells, first_line, read_document};
use crate::location::Location;

/// The limit on `%run` for one file. Without it, a notebook that runs itself would never end.
const MAX_RUNS: usize = 200;
/// What may follow a notebook's name in the path of its file.
const SUFFIXES: [&str; 6] = [
    "",
    ".py",
    ".sql",
    ".ipynb",
    ".Notebook/notebook-content.py",
    ".Notebook/notebook-content.sql",
];

/// The values that `%run` gives to a notebook.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Arguments {
    pub values: Map<String, Value>,
    /// Whether they take the place of variables, as on Fabric, and do not only fill widgets.
    pub sets_variables: bool,
}

/// Replaces each `%run` cell with the cells of the notebook that it names, at any depth.
pub(crate) async fn with_included(project: &Location, mut pending: Vec<Cell>) -> Result<Vec<Cell>> {
    let mut expanded = Vec::new();
    let mut runs = 0;
    pending.reverse();
    while let Some(cell) = pending.pop() {
        if cell.language != Language::Run {
            expanded.push(cell);
            continue;
        }
        let place = first_line(&cell.code);
        runs += 1;
        if runs > MAX_RUNS {
            bail!(
                Limit at place,
                "`%run` is used more than {MAX_RUNS} times; does a notebook run itself?"
            );
        }
        let included = cells_run_by(project, &cell).await.at(&place)?;
        pending.extend(included.into_iter().rev());
    }
    Ok(expanded)
}

/// The cells of the notebook that a `%run` cell names, with their arguments.
async fn cells_run_by(project: &Location, cell: &Cell) -> Result<Vec<Cell>> {
    let (name, rest) = split_name(cell.code.text().trim());
    let own = parse_arguments(rest)?;
    let mut arguments = cell.arguments.clone();
    arguments.sets_variables |= own.sets_variables;
    arguments.values.extend(own.values);

    let path = find_notebook(project, name, &cell.code.document().path).await?;
    let mut included = cells(read_document(project, &path).await?)?;
    for cell in &mut included {
        cell.arguments = arguments.clone();
    }
    Ok(included)
}

/// The notebook's name at the start of `text`, and what follows it.
fn split_name(text: &str) -> (&str, &str) {
    if let Some(quoted) = split_quoted(text) {
        return quoted;
    }
    let (name, rest) = text.split_at(text.find(['$', '{', '\n']).unwrap_or(text.len()));
    (name.trim_end(), rest)
}

/// The text between the quotes that `text` starts with, and what follows them.
fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text
        .chars()
        .next()
        .filter(|first| matches!(first, '"' | '\''))?;
    text[1..].split_once(quote)
}

/// Reads Fabric's `{"name": value}`, or any number of Databricks' `$name="value"`.
fn parse_arguments(text: &str) -> Result<Arguments> {
    let mut rest = text.trim();
    if rest.starts_with('{') {
        return Ok(Arguments {
            values: serde_json::from_str(rest).map_err(|_| malformed())?,
            sets_variables: true,
        });
    }
    let mut arguments = Arguments::default();
    while !rest.is_empty() {
        let assignment = rest.strip_prefix('$').and_then(|text| text.split_once('='));
        let (name, after) = assignment.ok_or_else(malformed)?;
        let after = after.trim_start();
        let bare = || after.split_once(char::is_whitespace).unwrap_or((after, ""));
        let (value, after) = split_quoted(after).unwrap_or_else(bare);
        arguments
            .values
            .insert(name.trim().to_owned(), value.into());
        rest = after.trim_start();
    }
    Ok(arguments)
}

fn malformed() -> Error {
    Kind::Syntax
        .error("`%run` takes a path and its arguments, and nothing else in its cell")
        .help("write them as in: %run ./other $name=\"value\"")
}

/// The path of the notebook that the file `here` calls `name`.
///
/// Databricks names a notebook from the folder of the one that runs it, and Fabric by its name
/// alone. A path in a workspace means the project's file that has the most of its end.
pub(crate) async fn find_notebook(project: &Location, name: &str, here: &str) -> Result<String> {
    let mut stems = Vec::new();
    if name.starts_with('/') {
        stems.extend(
            name.match_indices('/')
                .map(|(at, _)| format!(".{}", &name[at..])),
        );
    } else {
        stems.extend(["..", "../.."].map(|up| format!("{here}/{up}/{name}")));
    }
    for (stem, suffix) in iproduct!(stems, SUFFIXES) {
        let file = project.join(&format!("{stem}{suffix}"))?;
        let Some(path) = project.relative(&file.path) else {
            continue;
        };
        let exists = match archive_of(path) {
            Some(_) => read_document(project, path).await.is_ok(),
            None => matches!(file.metadata().await, Ok(Some(_))),
        };
        if exists {
            return Ok(path.to_owned());
        }
    }
    let error = Kind::NotFound.error(format!("the project has no notebook {name}"));
    Err(error.help("give its path from this notebook's folder, as in `./setup`"))
}

/// The file that `path` stands for: itself, the one notebook of an archive, or the code in one of
/// Fabric's `.Notebook` folders.
pub(crate) async fn notebook_file(project: &Location, path: &str) -> Result<String> {
    let folder = path.trim_end_matches('/');
    if is_archive(folder) {
        return match &Archive::open(project, folder).await?.notebooks()[..] {
            [only] => Ok(only.clone()),
            [] => bail!(NotFound, "{folder} has no notebook in SQL or Python"),
            several => {
                let error = Kind::Invalid.error(format!("{folder} has several notebooks"));
                Err(error.help(format!("name one of them:\n{}", several.join("\n"))))
            }
        };
    }
    if folder.ends_with(".Notebook") {
        for extension in ["py", "sql", "ipynb"] {
            let file = format!("{folder}/notebook-content.{extension}");
            if project.join(&file)?.metadata().await?.is_some() {
                return Ok(file);
            }
        }
    }
    Ok(path.to_owned())
}
