//! Look-alikes of folders in `/databricks-datasets`, which are written when they are first used.
//!
//! Each is a view of sample_files.sql with its folder for a comment, and a row for each line.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::rows;

use super::samples::views_of;
use super::{Binder, Names, Purpose, View};
use crate::location::Location;
use crate::request::Request;

const VIEWS: &str = include_str!("sample_files.sql");
const TOP: &str = "/databricks-datasets/";
/// The file that tells our folder from the user's. It is empty until the others are all there.
const MARKER: &str = "_made_up";
const EXPLANATION: &str =
    "Lakeloom made up these files. Delete the folder before you add real ones.\n";

/// The look-alikes that a path or a glob reaches, or that lie below it.
pub(crate) fn samples_at(path: &str) -> Result<Vec<View>> {
    let path = path.trim_start_matches("dbfs:").trim_start_matches("/dbfs");
    let path = format!("{}/", path.trim_end_matches('/'));
    let Some(inner) = path.strip_prefix(TOP) else {
        return Ok(Vec::new());
    };
    let fixed = inner.split(['*', '?', '[', '{']).next().unwrap_or(inner);
    let mut views = views_of(VIEWS)?;
    views.retain(|view| {
        let folder = format!("{}/", folder_of(view));
        folder.starts_with(fixed) || fixed.starts_with(&folder)
    });
    Ok(views)
}

fn folder_of(view: &View) -> &str {
    view.spec.comment.as_deref().unwrap_or_default()
}

/// Writes the look-alikes at a path that are not there yet, and warns that they are made up. A
/// folder with the user's own files is left alone.
pub(crate) async fn supply_samples(
    request: &Request,
    path: &str,
    place: Option<&Span>,
) -> Result<()> {
    let mut is_made_up = false;
    for view in samples_at(path)? {
        let folder = request
            .lakehouse
            .locate(&format!("{TOP}{}", folder_of(&view)))?;
        let marker = folder.join(MARKER)?;
        let found = marker.metadata().await?;
        if found.is_none() && !is_free(request, &folder).await? {
            continue;
        }
        if found.is_none_or(|file| file.size == 0) {
            marker.write("").await?;
            write_files(request, &view, &folder).await?;
            marker.write(EXPLANATION).await?;
        }
        is_made_up = true;
    }
    if is_made_up {
        let mut warning = Kind::Data.warning(format!(
            "the files at {path} are made up; only their columns are Databricks'"
        ));
        warning.span = place.cloned();
        request.report(warning);
    }
    Ok(())
}

/// Whether a folder lies in the project, and has no file.
async fn is_free(request: &Request, folder: &Location) -> Result<bool> {
    Ok(request.paths.folder.holds(folder) && folder.list().await?.is_empty())
}

async fn write_files(request: &Request, view: &View, folder: &Location) -> Result<()> {
    let names = Names::default();
    let mut binder = Binder::new(request, &names, Purpose::Statement);
    let lines = binder.query(view).await?;
    let mut files = IndexMap::<String, String>::new();
    for batch in request.ordered_engine.collect(&lines.plan).await? {
        for row in rows::texts(&batch, Dialect::STORAGE)? {
            if let [Some(file), Some(line), ..] = &row[..] {
                let text = files.entry(file.clone()).or_default();
                text.push_str(line);
                text.push('\n');
            }
        }
    }
    for (name, text) in files {
        let bytes = if name.ends_with(".gz") {
            gzip(&text).map_err(|error| Kind::Storage.error(error.to_string()))?
        } else {
            text.into_bytes()
        };
        folder.join(&name)?.write(bytes).await?;
    }
    Ok(())
}

fn gzip(text: &str) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}
