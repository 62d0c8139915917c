//! How a file would be read with no options, for the page to show before it is used.

use std::sync::Arc;

use futures::TryStreamExt;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;

use super::{
    Detected, Finder, Inferred, Layout, ReadOptions, Reader, Reading, StatedOptions, infer_columns,
    list,
};

pub(crate) async fn detect(finder: &Finder, path: &str, dialect: Dialect) -> Result<Vec<Detected>> {
    let (place, diagnostics) = (
        Span::whole(Document::new("file", path)),
        &finder.diagnostics,
    );
    let options = Arc::new(ReadOptions::new(
        StatedOptions::new([]).or("format", &super::extension(path), &place),
        Reader::ReadFiles,
        dialect,
        &place,
    )?);
    let files = list(finder, path, &options).await?;
    let [file] = &files[..] else {
        bail!(NotFound, "there is no file with content at {path}")
    };
    let reading = Reading::new(file, &options, diagnostics);
    let mut batches = reading.decode().await?;
    // It warns of dates and numbers that can mean two things.
    let Inferred { columns, spellings } =
        infer_columns(&files, &options, &Inferred::default(), diagnostics).await?;
    let layout = Layout::new(options, columns, Vec::new(), spellings);
    while let Some(raw) = batches.try_next().await? {
        layout.respell(&raw, &reading).await?;
    }
    Ok(std::mem::take(&mut reading.detected.lock()))
}
