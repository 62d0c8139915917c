//! The local disk, written so that a loss of power leaves every table at a committed version.
//!
//! A data file means nothing until a commit names it, so it is synced in the background. Any other
//! file first waits for those, is then synced under a temporary name, and only then gets its own.
//! What an idle update leaves is not synced at all.

mod durable;
mod names;
mod read;

use std::fmt;
use std::fs;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::PathBuf;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
pub(crate) use durable::flush_early;
use durable::{Placement, Syncs};
use futures::future::{BoxFuture, Shared, try_join_all};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use lakeloom_core::host::IDLE_SUFFIX;
use lakeloom_core::table_log::is_vector_file;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult,
    Result,
};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

const DELETES_AT_ONCE: usize = 10;

/// A sync in the background, which several writers can wait for.
type Syncing = Shared<BoxFuture<'static, Result<(), String>>>;

/// The object store of `file://` URLs.
#[derive(Debug)]
pub(crate) struct Disk {
    files: LocalFileSystem,
    /// The syncs of data files. One that failed stays, and so stops every later commit of this
    /// process.
    syncs: Mutex<Vec<Syncing>>,
}

impl Default for Disk {
    fn default() -> Self {
        Self {
            files: LocalFileSystem::new().with_automatic_cleanup(true),
            syncs: Mutex::default(),
        }
    }
}

impl Disk {
    /// The file or folder that a store's path stands for.
    pub(crate) fn path_of(&self, path: &Path) -> Result<PathBuf> {
        file_path(&self.files, path)
    }

    fn sync_later(&self, file: PathBuf) {
        let task = spawn_blocking(move || durable::sync(&file).map_err(|error| error.to_string()));
        let sync = task.map(|joined| joined.map_err(|error| error.to_string())?);
        self.syncs.lock().push(sync.boxed().shared());
    }

    /// Waits until every data file that has been written so far is on the disk.
    async fn finish_syncs(&self) -> Result<()> {
        let pending = self.syncs.lock().clone();
        try_join_all(pending).await.map_err(failure)?;
        let has_succeeded = |sync: &Syncing| sync.peek() == Some(&Ok(()));
        self.syncs.lock().retain(|sync| !has_succeeded(sync));
        Ok(())
    }
}

#[async_trait]
impl ObjectStore for Disk {
    async fn put_opts(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let syncs = syncing_of(path);
        if syncs == Syncs::AtOnce {
            self.finish_syncs().await?;
        }
        let file = self.path_of(path)?;
        let placement = Placement {
            replaces: options.mode == PutMode::Overwrite,
            syncs,
        };
        let target = file.clone();
        let written = spawn_blocking(move || durable::write(&target, &payload, placement)).await?;
        if let Err(error) = written {
            if error.kind() == ErrorKind::AlreadyExists && !placement.replaces {
                return Err(Error::AlreadyExists {
                    path: path.to_string(),
                    source: error.into(),
                });
            }
            let file = file.display();
            return Err(failure(format!("{file} cannot be written: {error}")));
        }
        if syncs == Syncs::Later {
            self.sync_later(file);
        }
        Ok(PutResult {
            e_tag: None,
            version: None,
        })
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        let file = self.path_of(to)?;
        durable::create_folder_of(&file).map_err(failure)?;
        self.files.copy_opts(from, to, options).await?;
        // A hard link has the time of its original, and VACUUM spares only young files that no
        // commit names yet.
        if let Ok(copy) = durable::open_to_touch(&file) {
            copy.set_modified(SystemTime::now()).ok();
        }
        self.sync_later(file);
        Ok(())
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.files.put_multipart_opts(path, options).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        if names::is_odd(path) {
            let opened = read::odd_file(path, self.path_of(path)?, &options);
            return opened.map_err(|error| failure_at(path, error));
        }
        // An update reads a hundred of these, each in less time than it takes to wake another
        // thread.
        if is_log_file(path) && options.range.is_none() && !options.head {
            match read::small_file(path, &self.path_of(path)?) {
                Ok(Some(small)) => return Ok(small),
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    return Err(failure_at(path, error));
                }
                _ => {}
            }
        }
        self.files.get_opts(path, options).await
    }

    async fn get_ranges(&self, path: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.files.get_ranges(path, ranges).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let files = self.files.clone();
        let deletions = paths.map(move |path| delete(files.clone(), path));
        deletions.buffered(DELETES_AT_ONCE).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let prefix = prefix.cloned().unwrap_or_default();
        let folder = self.path_of(&prefix);
        let walk = move || {
            let files = read::descendants(&folder?, &prefix);
            let files = files.map_err(|error| failure_at(&prefix, error))?;
            Ok::<_, Error>(stream::iter(files).map(Ok))
        };
        stream::once(async { spawn_blocking(walk).await? })
            .try_flatten()
            .boxed()
    }

    fn list_with_offset(
        &self,
        prefix: Option<&Path>,
        offset: &Path,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        self.files.list_with_offset(prefix, offset)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let prefix = prefix.cloned().unwrap_or_default();
        let listing = read::children(&self.path_of(&prefix)?, &prefix);
        listing.map_err(|error| failure_at(&prefix, error))
    }
}

impl fmt::Display for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.fmt(f)
    }
}

fn file_path(files: &LocalFileSystem, path: &Path) -> Result<PathBuf> {
    // The crate refuses a file, but not a folder, whose name ends in `#` and digits.
    let mut file = files.path_to_filesystem(&path.clone().join("inside"))?;
    file.pop();
    Ok(names::unescape(file))
}

fn syncing_of(path: &Path) -> Syncs {
    let name = path.filename().unwrap_or_default();
    let is_part = name.starts_with("part-") && name.ends_with(".parquet");
    if is_part || is_vector_file(name) {
        Syncs::Later
    } else if name.ends_with(IDLE_SUFFIX) {
        Syncs::Never
    } else {
        Syncs::AtOnce
    }
}

fn is_log_file(path: &Path) -> bool {
    path.extension() == Some("json") || path.filename() == Some("_last_checkpoint")
}

/// Deletes one file of a stream of paths, and gives its path back.
async fn delete(files: LocalFileSystem, path: Result<Path>) -> Result<Path> {
    let path = path?;
    if names::is_odd(&path) {
        fs::remove_file(file_path(&files, &path)?).map_err(|error| failure_at(&path, error))?;
    } else {
        files.delete(&path).await?;
    }
    Ok(path)
}

fn failure(cause: impl fmt::Display) -> Error {
    Error::Generic {
        store: "disk",
        source: cause.to_string().into(),
    }
}

/// The store's error for a failure at a path. Callers can tell a missing file by it.
fn failure_at(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => Error::NotFound {
            path: path.to_string(),
            source: error.into(),
        },
        _ => failure(format!("/{path}: {error}")),
    }
}
