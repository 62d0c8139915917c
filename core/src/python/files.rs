//! What `dbutils.fs` does, on the same paths as `read_files`.
//!
//! Each `path` is a location as the user spells it, for messages.

use bytes::Bytes;

use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::name::SchemaName;
use object_store::{ObjectMeta, ObjectStoreExt};
use serde_json::{Value, json};

use crate::location::Location;
use crate::storage::lakehouse::Lakehouse;

/// The folder that each of the platforms' own stands for, by its path. One that is not on this
/// machine is null.
pub(super) fn mounts(lakehouse: &Lakehouse) -> Value {
    let mut prefixes = vec!["/Volumes/".to_owned()];
    for name in lakehouse.catalog().volumes.keys() {
        let SchemaName { catalog, schema } = &name.schema;
        prefixes.push(format!("/Volumes/{catalog}/{schema}/{}", name.table));
    }
    prefixes.extend(lakehouse.paths.mount_points());
    let mut folders = json!({});
    for prefix in prefixes {
        let folder = lakehouse.locate(&prefix).ok();
        let local = folder.filter(|folder| folder.origin.scheme() == "file");
        folders[prefix.trim_end_matches('/')] =
            json!(local.map(|folder| lakehouse.paths.shown(&folder)));
    }
    folders
}

/// The text in the first `limit` bytes of a file.
pub(super) async fn read(file: &Location, path: &str, limit: u64) -> Result<Value> {
    let Some(metadata) = file_at(file).await else {
        return Err(missing(path));
    };
    let end = metadata.size.min(limit);
    let bytes = if end == 0 {
        Bytes::new()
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

/// Copies a file or a folder. A file goes into a folder that exists, or whose path ends in a slash.
pub(super) async fn copy(
    from: &Location,
    from_path: &str,
    to: &Location,
    to_path: &str,
    recurse: bool,
) -> Result<()> {
    match contents(from, from_path, recurse).await? {
        Contents::File => {
            let is_into_folder = to_path.ends_with('/') || is_folder(to).await?;
            let name = if is_into_folder {
                from.path.filename().unwrap_or_default()
            } else {
                ""
            };
            to.join(name)?.write(from.read().await?).await
        }
        Contents::Folder(files) if files.is_empty() => Err(missing(from_path)),
        Contents::Folder(files) => {
            for file in files {
                let copy = to.join(from.relative(&file.location).unwrap_or_default())?;
                copy.write(from.at(file.location).read().await?).await?;
            }
            Ok(())
        }
    }
}

/// Removes a file or a folder, and says whether any file was there.
pub(super) async fn remove(location: &Location, path: &str, recurse: bool) -> Result<bool> {
    match contents(location, path, recurse).await? {
        Contents::File => {
            location.delete().await?;
            Ok(true)
        }
        Contents::Folder(files) => {
            location.delete_folder().await?;
            Ok(!files.is_empty())
        }
    }
}

/// What lies at a path.
enum Contents {
    File,
    /// All files below a folder. A path with nothing at it counts as an empty folder.
    Folder(Vec<ObjectMeta>),
}

/// What is to be copied or removed. A folder with files needs `recurse`.
async fn contents(location: &Location, path: &str, recurse: bool) -> Result<Contents> {
    if file_at(location).await.is_some() {
        return Ok(Contents::File);
    }
    let files = location.list().await?;
    if !recurse && !files.is_empty() {
        bail!(
            Invalid,
            "{path} is a folder; pass `recurse=True` to take all that it holds"
        );
    }
    Ok(Contents::Folder(files))
}

/// The file at a location. A folder gives None too.
async fn file_at(location: &Location) -> Option<ObjectMeta> {
    location.metadata().await.ok().flatten()
}

async fn is_folder(location: &Location) -> Result<bool> {
    Ok(file_at(location).await.is_none() && !location.list().await?.is_empty())
}

fn missing(path: &str) -> Error {
    Kind::NotFound.error(format!("there is no file or folder {path}"))
}
