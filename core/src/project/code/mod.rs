//! From the user's files to cells of SQL and Python.
//!
//! [`discover()`] finds a pipeline's source files, [`read_document`] reads one, [`cells`] splits
//! it, and [`with_included`] replaces each `%run` with the cells that it stands for.

mod archive;
mod cell;
mod discover;
mod include;
mod metadata;
mod notebook;

use std::sync::Arc;

pub(crate) use cell::{Cell, Language};
pub(crate) use discover::{all_files, discover, is_code, passed_over};
pub(crate) use include::{Arguments, find_notebook, notebook_file, with_included};
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Kind, Result, bail};
pub(crate) use metadata::starting_schema;
pub(crate) use notebook::cells;

use self::archive::{Archive, archive_of};
use crate::location::Location;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// Reads a text file of the project.
pub(crate) async fn read_document(project: &Location, path: &str) -> Result<Arc<Document>> {
    if let Some(archive) = archive_of(path) {
        let source = Archive::open(project, archive).await?.source(path)?;
        return Ok(Document::new(path, source));
    }
    let file = project.join(path)?;
    let Some(metadata) = file.metadata().await? else {
        bail!(NotFound, "there is no file {path}");
    };
    if metadata.size > MAX_FILE_BYTES {
        bail!(Limit, "{path} is larger than {} MB", MAX_FILE_BYTES >> 20);
    }
    let bytes = file.read().await?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let is_damaged = |line: &str| line.contains(char::REPLACEMENT_CHARACTER);
        let line = text.lines().position(is_damaged).unwrap_or(0) + 1;
        let error = Kind::Data.error(format!("{path}:{line} is not UTF-8 text"));
        return Err(error.help("save the file as UTF-8"));
    }
    Ok(Document::new(path, text))
}

/// The first line of a cell or statement, which is enough for a diagnostic to point at.
pub(crate) fn first_line(code: &Span) -> Span {
    let trimmed = code.text().trim_start();
    let start = code.text().len() - trimmed.len();
    let line = trimmed.lines().next().unwrap_or_default();
    code.slice(start..start + line.len())
}

/// Whether `name` is a whole word of the code, in any letter case.
pub(crate) fn mentions(code: &str, name: &str) -> bool {
    let code = code.to_lowercase();
    let is_word_part = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(&name.to_lowercase())
        .any(|(start, found)| {
            !code[..start].ends_with(is_word_part)
                && !code[start + found.len()..].starts_with(is_word_part)
        })
}
