//! The local disk, written so that a loss of power leaves every table at a committed version.
//!
//! A data file means nothing until a commit names it, so it is synced in the background. Any other file first waits for
//! those, is then synced under a temporary name, and only then gets its own.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::{BoxFuture, Shared};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload,
    ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload,
    PutResult, Result,
};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::names;

const DELETES_AT_ONCE: usize = 10;
const SMALL_FILE_BYTES: u64 = 256 << 10;

type Syncing = Shared<BoxFuture<'static, Result<(), String>>>;

#[derive(Debug)]
pub struct Disk {
    files: LocalFileSystem,
    /// Of data files. One that failed stays, and so stops every later commit of this process.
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
    pub fn path_of(&self, path: &Path) -> Result<PathBuf> {
        // The crate refuses a file, but not a folder, whose name ends in `#` and digits.
        let mut file = self
            .files
            .path_to_filesystem(&path.clone().join("inside"))?;
        file.pop();
        Ok(names::real(file))
    }

    fn sync_later(&self, file: PathBuf) {
        let task = spawn_blocking(move || {
            let synced = File::open(&file)
                .and_then(|it| it.sync_all())
                .and_then(|()| sync_folder_of(&file));
            // A file that is gone was given up.
            synced.or_else(|error| {
                if error.kind() == ErrorKind::NotFound {
                    Ok(())
                } else {
                    Err(error.to_string())
                }
            })
        });
        self.syncs.lock().push(
            task.map(|done| done.map_err(|error| error.to_string())?)
                .boxed()
                .shared(),
        );
    }

    async fn finish_syncs(&self) -> Result<()> {
        let pending = self.syncs.lock().clone();
        futures::future::try_join_all(pending)
            .await
            .map_err(failure)?;
        self.syncs
            .lock()
            .retain(|sync| sync.peek() != Some(&Ok(())));
        Ok(())
    }
}

fn failure(cause: impl fmt::Display) -> Error {
    Error::Generic {
        store: "disk",
        source: cause.to_string().into(),
    }
}

fn sync_folder_of(path: &FilePath) -> io::Result<()> {
    // Windows cannot open a folder as a file.
    path.parent()
        .filter(|_| cfg!(unix))
        .map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

fn create_folder_of(path: &FilePath) -> io::Result<()> {
    let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) else {
        return Ok(());
    };
    create_folder_of(folder)?;
    fs::create_dir_all(folder).and_then(|()| sync_folder_of(folder))
}

fn write(path: &FilePath, payload: &PutPayload, replaces: bool, syncs: bool) -> io::Result<()> {
    // Listings leave out a name that ends in `#` and so many digits.
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!("#{:020}", uuid::Uuid::new_v4().as_u64_pair().1));
    let place = || {
        create_folder_of(path)?;
        let mut file = File::create_new(&draft)?;
        payload.iter().try_for_each(|bytes| file.write_all(bytes))?;
        if syncs {
            file.sync_all()?;
        }
        if replaces {
            fs::rename(&draft, path)
        } else {
            fs::hard_link(&draft, path)
        }
    };
    let placed = place();
    fs::remove_file(&draft).ok();
    placed.and_then(|()| if syncs { sync_folder_of(path) } else { Ok(()) })
}

fn read_small(path: &Path, file: &FilePath) -> io::Result<Option<GetResult>> {
    let found = file.metadata()?;
    if found.len() > SMALL_FILE_BYTES {
        return Ok(None);
    }
    let (bytes, last_modified) = (Bytes::from(fs::read(file)?), found.modified()?.into());
    let size = bytes.len() as u64;
    let meta = ObjectMeta {
        location: path.clone(),
        last_modified,
        size,
        e_tag: None,
        version: None,
    };
    let payload = GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed());
    Ok(Some(GetResult {
        payload,
        meta,
        range: 0..size,
        attributes: Default::default(),
    }))
}

fn open_odd(path: &Path, file: PathBuf, options: &GetOptions) -> io::Result<GetResult> {
    let opened = File::open(&file)?;
    let found = Some(opened.metadata()?)
        .filter(|found| found.is_file())
        .ok_or(ErrorKind::NotFound)?;
    let meta = names::describe(path.clone(), &found)?;
    let range = options
        .range
        .as_ref()
        .map_or(Ok(0..meta.size), |range| range.as_range(meta.size))
        .map_err(io::Error::other)?;
    Ok(GetResult {
        payload: GetResultPayload::File(opened, file),
        meta,
        range,
        attributes: Default::default(),
    })
}

fn about(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => Error::NotFound {
            path: path.to_string(),
            source: error.into(),
        },
        _ => failure(format!("/{path}: {error}")),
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
        let is_data = path
            .filename()
            .is_some_and(|name| name.starts_with("part-") && name.ends_with(".parquet"));
        if !is_data {
            self.finish_syncs().await?;
        }
        let (file, replaces) = (self.path_of(path)?, options.mode == PutMode::Overwrite);
        let target = file.clone();
        match spawn_blocking(move || write(&target, &payload, replaces, !is_data)).await? {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && !replaces => {
                return Err(Error::AlreadyExists {
                    path: path.to_string(),
                    source: error.into(),
                });
            }
            Err(error) => {
                return Err(failure(format!(
                    "{} cannot be written: {error}",
                    file.display()
                )));
            }
            Ok(()) if is_data => self.sync_later(file),
            Ok(()) => {}
        }
        Ok(PutResult {
            e_tag: None,
            version: None,
        })
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        let file = self.path_of(to)?;
        create_folder_of(&file).map_err(failure)?;
        self.files.copy_opts(from, to, options).await?;
        // A hard link has the time of its original, and VACUUM spares only young files that no commit names yet.
        File::open(&file)
            .and_then(|it| it.set_modified(SystemTime::now()))
            .ok();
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
            return open_odd(path, self.path_of(path)?, &options)
                .map_err(|error| about(path, error));
        }
        // An update reads a hundred of these, each in less time than it takes to wake another thread.
        let is_log =
            path.extension() == Some("json") || path.filename() == Some("_last_checkpoint");
        if is_log
            && options.range.is_none()
            && !options.head
            && let Ok(Some(small)) = read_small(path, &self.path_of(path)?)
        {
            return Ok(small);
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
        let disk = Self {
            files: self.files.clone(),
            syncs: Mutex::default(),
        };
        let disk = Arc::new(disk);
        let delete = move |path: Result<Path>| {
            let disk = disk.clone();
            async move {
                let path = path?;
                if names::is_odd(&path) {
                    fs::remove_file(disk.path_of(&path)?).map_err(|error| about(&path, error))?;
                } else {
                    disk.files.delete(&path).await?;
                }
                Ok(path)
            }
        };
        paths.map(delete).buffered(DELETES_AT_ONCE).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let prefix = prefix.cloned().unwrap_or_default();
        let folder = self.path_of(&prefix);
        let walk = move || {
            let mut files = Vec::new();
            names::descendants(&folder?, &prefix, 0, &mut files)
                .map_err(|error| about(&prefix, error))?;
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
        names::children(&self.path_of(&prefix)?, &prefix).map_err(|error| about(&prefix, error))
    }
}

impl fmt::Display for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.fmt(f)
    }
}
