//! `%run`, which stands for the cells of another notebook.

use lakeloom_sql::diagnostic::{At, Kind, Result, bail};

use super::{Cell, Language, cells, first_line, read_document};
use crate::location::Location;

/// A notebook that runs itself would never end.
const MAX_RUNS: usize = 200;
const ENDINGS: [&str; 6] = [
    "",
    ".py",
    ".sql",
    ".ipynb",
    ".Notebook/notebook-content.py",
    ".Notebook/notebook-content.sql",
];

pub(crate) async fn with_included(project: &Location, mut pending: Vec<Cell>) -> Result<Vec<Cell>> {
    let (mut all, mut runs) = (Vec::new(), 0);
    pending.reverse();
    while let Some(cell) = pending.pop() {
        if cell.language != Language::Run {
            all.push(cell);
            continue;
        }
        let place = first_line(&cell.code);
        runs += 1;
        if runs > MAX_RUNS {
            bail!(Limit at place, "`%run` is used more than {MAX_RUNS} times; does a notebook run itself?");
        }
        let path = find(project, &cell).await.at(&place)?;
        pending.extend(
            cells(read_document(project, &path).await?)?
                .into_iter()
                .rev(),
        );
    }
    Ok(all)
}

async fn find(project: &Location, cell: &Cell) -> Result<String> {
    let text = cell.code.text().trim();
    if text.contains(['\n', '$', '{']) {
        let error = Kind::Unsupported.error("`%run` takes one path, and nothing else in its cell");
        return Err(error
            .help("set variables in the cell before it, which the other notebook can then read"));
    }
    find_notebook(
        project,
        text.trim_matches(['"', '\'']),
        &cell.code.document().path,
    )
    .await
}

/// Databricks names a notebook from the folder of the one that runs it, and Fabric by its name alone.
pub(crate) async fn find_notebook(project: &Location, name: &str, here: &str) -> Result<String> {
    for (up, ending) in itertools::iproduct!(["..", "../.."], ENDINGS) {
        let file = project.join(&format!("{here}/{up}/{name}{ending}"))?;
        if let (Some(path), Ok(Some(_))) = (project.relative(&file.path), file.metadata().await) {
            return Ok(path.to_owned());
        }
    }
    let error = Kind::NotFound.error(format!("the project has no notebook {name}"));
    Err(error.help("give its path from this notebook's folder, as in `./setup`"))
}
