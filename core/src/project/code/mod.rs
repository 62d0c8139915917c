//! From the user's files to cells of SQL and Python.

mod discover;
mod include;
mod notebook;

use std::sync::Arc;

pub(crate) use discover::{discover, passed_over};
pub(crate) use include::{find_notebook, with_included};
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Kind, Result, bail};
pub(crate) use notebook::{Cell, Language, cells};

use crate::location::Location;

const MAX_BYTES: u64 = 32 << 20;

pub(crate) async fn read_document(project: &Location, path: &str) -> Result<Arc<Document>> {
    let file = project.join(path)?;
    match file.metadata().await? {
        None => bail!(NotFound, "there is no file {path}"),
        Some(found) if found.size > MAX_BYTES => {
            bail!(Limit, "{path} is larger than {} MB", MAX_BYTES >> 20)
        }
        Some(_) => {}
    }
    let bytes = file.read().await?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text
            .lines()
            .position(|line| line.contains(char::REPLACEMENT_CHARACTER))
            .unwrap_or(0)
            + 1;
        return Err(Kind::Data
            .error(format!("{path}:{line} is not UTF-8 text"))
            .help("save the file as UTF-8"));
    }
    Ok(Document::new(path, text))
}

/// Enough of a cell or statement for a diagnostic to point at.
pub(crate) fn first_line(code: &Span) -> Span {
    let start = code.text().len() - code.text().trim_start().len();
    code.slice(
        start
            ..start
                + code.text()[start..]
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .len(),
    )
}
