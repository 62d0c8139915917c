//! `%run`, which stands for the cells of another notebook.

use itertools::iproduct;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};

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
        let path = notebook_run_by(project, &cell).await.at(&place)?;
        let included = cells(read_document(project, &path).await?)?;
        pending.extend(included.into_iter().rev());
    }
    Ok(expanded)
}

/// The path of the notebook that a `%run` cell names.
async fn notebook_run_by(project: &Location, cell: &Cell) -> Result<String> {
    let text = cell.code.text().trim();
    if text.contains(['\n', '$', '{']) {
        let error = Kind::Unsupported.error("`%run` takes one path, and nothing else in its cell");
        let help = "set variables in the cell before it, which the other notebook can then read";
        return Err(error.help(help));
    }
    let name = text.trim_matches(['"', '\'']);
    find_notebook(project, name, &cell.code.document().path).await
}

/// The path of the notebook that the file `here` calls `name`.
///
/// Databricks names a notebook from the folder of the one that runs it, and Fabric by its name
/// alone.
pub(crate) async fn find_notebook(project: &Location, name: &str, here: &str) -> Result<String> {
    for (up, suffix) in iproduct!(["..", "../.."], SUFFIXES) {
        let file = project.join(&format!("{here}/{up}/{name}{suffix}"))?;
        let exists = matches!(file.metadata().await, Ok(Some(_)));
        if exists && let Some(path) = project.relative(&file.path) {
            return Ok(path.to_owned());
        }
    }
    let error = Kind::NotFound.error(format!("the project has no notebook {name}"));
    Err(error.help("give its path from this notebook's folder, as in `./setup`"))
}
