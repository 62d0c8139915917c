//! How a file would be read with no options, for the page to show before it is used.

use std::sync::Arc;

use futures::TryStreamExt;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;

use super::decode;
use super::listing::{Finder, extension, list};
use super::options::{ReadOptions, Reader, StatedOptions};
use super::reading::{Detected, Reading};
use super::schema::{Inferred, Layout, infer_columns};

/// Reads the file at `path` as `read_files` would, and gives all that it had to find out.
pub(crate) async fn detect(finder: &Finder, path: &str, dialect: Dialect) -> Result<Vec<Detected>> {
    let diagnostics = &finder.diagnostics;
    let place = Span::whole(Document::new("file", path));
    let given = StatedOptions::new([]).or("format", &extension(path), &place);
    let options = Arc::new(ReadOptions::new(given, Reader::ReadFiles, dialect, &place)?);
    let files = list(finder, path, &options).await?;
    let [file] = &files[..] else {
        bail!(NotFound, "there is no file with content at {path}")
    };
    let reading = Reading::new(file, &options, diagnostics);
    let mut batches = decode::batches(&reading).await?;
    // Inference warns of dates and numbers that can mean two things.
    let inferred = infer_columns(&files, &options, &Inferred::default(), diagnostics).await?;
    let layout = Layout::new(options, inferred.columns, Vec::new(), inferred.spellings);
    while let Some(batch) = batches.try_next().await? {
        layout.in_plain_spelling(&batch, &reading).await?;
    }
    Ok(reading.take_detected())
}
