//! What `dbutils.fs` does, on the same paths as `read_files`.

use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use object_store::{ObjectMeta, ObjectStoreExt};
use serde_json::{Value, json};

use crate::location::Location;

fn missing(path: &str) -> Error {
    Kind::NotFound.error(format!("there is no file or folder {path}"))
}

/// None for a folder too.
async fn file_at(location: &Location) -> Option<ObjectMeta> {
    location.metadata().await.ok().flatten()
}

pub(super) async fn list(folder: &Location, path: &str) -> Result<Value> {
    let entry = |file: &ObjectMeta| {
        let modified = file.last_modified.timestamp_millis();
        json!({"name": file.location.filename(), "size": file.size, "modified": modified, "folder": false})
    };
    if let Some(file) = file_at(folder).await {
        return Ok(json!([entry(&file)]));
    }
    let listing = folder.store.list_with_delimiter(Some(&folder.path)).await?;
    let folders = listing.common_prefixes.iter();
    let folders = folders
        .map(|folder| json!({"name": folder.filename(), "size": 0, "modified": 0, "folder": true}));
    let mut entries: Vec<_> = folders.chain(listing.objects.iter().map(entry)).collect();
    entries.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    if entries.is_empty() {
        Err(missing(path))
    } else {
        Ok(entries.into())
    }
}

pub(super) async fn read(file: &Location, path: &str, limit: u64) -> Result<Value> {
    let end = file_at(file)
        .await
        .ok_or_else(|| missing(path))?
        .size
        .min(limit);
    let bytes = if end == 0 {
        Default::default()
    } else {
        file.store.get_range(&file.path, 0..end).await?
    };
    Ok(String::from_utf8_lossy(&bytes).into())
}

pub(super) async fn write(
    file: &Location,
    path: &str,
    text: String,
    overwrite: bool,
) -> Result<()> {
    if !overwrite && file_at(file).await.is_some() {
        bail!(
            Duplicate,
            "there is already a file {path}; pass `overwrite=True` to replace it"
        );
    }
    file.write(text).await
}

/// The files below a folder, or None if the path names one file.
async fn contents(
    location: &Location,
    path: &str,
    recurse: bool,
) -> Result<Option<Vec<ObjectMeta>>> {
    if file_at(location).await.is_some() {
        return Ok(None);
    }
    let files = location.list().await?;
    if !recurse && !files.is_empty() {
        bail!(
            Invalid,
            "{path} is a folder; pass `recurse=True` to take all that it holds"
        );
    }
    Ok(Some(files))
}

/// A file goes into a folder that exists, or whose path ends in a slash.
pub(super) async fn copy(
    from: &Location,
    path: &str,
    to: &Location,
    into_folder: bool,
    recurse: bool,
) -> Result<()> {
    let Some(files) = contents(from, path, recurse).await? else {
        let into_folder =
            into_folder || (file_at(to).await.is_none() && !to.list().await?.is_empty());
        let name = from
            .path
            .filename()
            .filter(|_| into_folder)
            .unwrap_or_default();
        return to.join(name)?.write(from.read().await?).await;
    };
    if files.is_empty() {
        return Err(missing(path));
    }
    for file in files {
        let copy = to.join(from.relative(&file.location).unwrap_or_default())?;
        copy.write(from.at(file.location).read().await?).await?;
    }
    Ok(())
}

pub(super) async fn remove(location: &Location, path: &str, recurse: bool) -> Result<bool> {
    match contents(location, path, recurse).await? {
        None => location.delete().await.map(|()| true),
        Some(files) => location.delete_folder().await.map(|()| !files.is_empty()),
    }
}
