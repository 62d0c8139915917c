//! How a file would be read with no options, for the page to show before it is used.

use std::sync::Arc;

use futures::TryStreamExt;

use super::{Detected, Given, Options, Reading, infer_columns, list};
use crate::error::{Result, bail};
use crate::lakehouse::Lakehouse;
use crate::span::{Document, Span};
use crate::sql::dialect::Dialect;

pub async fn detect(lakehouse: &Lakehouse, path: &str) -> Result<Vec<Detected>> {
    let (place, diagnostics) = (Span::whole(Document::new("file", path)), &lakehouse.project.diagnostics);
    let options = Arc::new(Options::new(
        Given::new([]).or("format", &super::extension(path), &place),
        false,
        Dialect::of(&lakehouse.project.settings.conf)?,
        &place,
    )?);
    let files = list(lakehouse, path, &options).await?;
    let [file] = &files[..] else { bail!(NotFound, "there is no file with content at {path}") };
    let reading = Reading::new(file, &options, diagnostics);
    reading.decode().await?.try_for_each(async |_| Ok(())).await?;
    // It warns of dates and numbers that can mean two things.
    infer_columns(&files, &options, &[], diagnostics).await?;
    Ok(std::mem::take(&mut reading.detected.lock()))
}
