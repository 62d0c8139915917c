//! A file or folder in an object store.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

/// How the name of a document ends which only says that an update had nothing to do. A disk need not
/// sync it, so a loss of power may leave it cut short.
pub const IDLE_SUFFIX: &str = ".idle.json";

/// A kind of JSON document that Lakeloom stores. docs/reference/storage.md describes them.
pub(crate) trait Document: Serialize + DeserializeOwned {
    /// The version of its format. An earlier release refuses a later one.
    const FORMAT: u32;

    /// Brings a document of an earlier format up to the present one.
    fn migrate(_document: &mut Value) {}
}

/// A stored JSON document, with the version of its format.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

/// A path, together with the store that serves it.
#[derive(Debug, Clone)]
pub struct Location {
    pub store: Arc<dyn ObjectStore>,
    /// The scheme and host that `store` serves.
    pub origin: Url,
    pub path: Path,
}

impl Location {
    pub fn new(store: Arc<dyn ObjectStore>, url: &Url) -> Result<Self> {
        let path = Path::from_url_path(url.path())
            .map_err(|error| Kind::Invalid.error(error.to_string()))?;
        let mut origin = url.clone();
        origin.set_path("/");
        Ok(Self {
            store,
            origin,
            path,
        })
    }

    pub fn url(&self) -> Url {
        let mut url = self.origin.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(self.path.as_ref().split('/'));
        }
        url
    }

    /// Another path of the same store.
    pub fn at(&self, path: Path) -> Self {
        Self {
            path,
            ..self.clone()
        }
    }

    /// The drive, such as `C:`, of a place on a disk of Windows.
    pub fn drive(&self) -> Option<&str> {
        drive_of(self.path.as_ref()).filter(|_| self.origin.scheme() == "file")
    }

    /// Follows a path as a shell would from this folder.
    pub fn join(&self, path: &str) -> Result<Self> {
        let mut parts = Vec::new();
        match self.drive() {
            Some(_) if drive_of(path).is_some() => {}
            Some(drive) if path.starts_with('/') => parts.push(drive),
            _ if path.starts_with('/') => {}
            _ => parts.extend(self.path.as_ref().split('/')),
        }
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => {
                    parts.pop();
                }
                name => parts.push(name),
            }
        }
        let joined = Path::parse(parts.join("/"))
            .map_err(|_| Kind::Invalid.error(format!("{path:?} is not a path")))?;
        Ok(self.at(joined))
    }

    /// Finds a file that a log in this folder names: by its path from here, or by a URL of the same
    /// store, as the log of a shallow clone does.
    pub fn follow(&self, path: &str) -> Result<Self> {
        let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric());
        let Some((scheme, rest)) = path.split_once(":/").filter(|(start, _)| is_scheme(start))
        else {
            return self.join(path);
        };
        let url = match scheme {
            "file" => format!("file:///{}", rest.trim_start_matches('/')),
            "s3a" => format!("s3:/{rest}"),
            _ => path.to_owned(),
        };
        match url.strip_prefix(self.origin.as_str()) {
            Some(inner) => self.join(&format!("/{inner}")),
            None => bail!(
                Unsupported,
                "a table with a file in another store is not supported: {path}"
            ),
        }
    }

    /// Whether both are the same place.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.origin == other.origin && self.path == other.path
    }

    /// The rest of `path`, if it is this folder or lies below it.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a str> {
        if !path.prefix_matches(&self.path) {
            return None;
        }
        let rest = &path.as_ref()[self.path.as_ref().len()..];
        Some(rest.trim_start_matches('/'))
    }

    /// Whether `inner` is this folder or lies below it.
    pub fn holds(&self, inner: &Self) -> bool {
        self.origin == inner.origin && self.relative(&inner.path).is_some()
    }

    /// Whether either is or holds the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.holds(other) || other.holds(self)
    }

    pub async fn read(&self) -> Result<Bytes> {
        Ok(self.store.get(&self.path).await?.bytes().await?)
    }

    pub(crate) async fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        Ok(self.store.get_range(&self.path, range).await?)
    }

    /// The file's size and time, or None if there is no such file.
    pub async fn metadata(&self) -> Result<Option<ObjectMeta>> {
        match self.store.head(&self.path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    /// Every file below this folder, by path.
    pub async fn list(&self) -> Result<Vec<ObjectMeta>> {
        let mut files: Vec<_> = self.store.list(Some(&self.path)).try_collect().await?;
        files.sort_by(|left, right| left.location.cmp(&right.location));
        Ok(files)
    }

    pub async fn write(&self, bytes: impl Into<Bytes>) -> Result<()> {
        self.store.put(&self.path, bytes.into().into()).await?;
        Ok(())
    }

    /// Writes a new file. Fails with [`Kind::Conflict`] if there is one.
    pub async fn create(&self, bytes: Vec<u8>) -> Result<()> {
        let if_absent = PutMode::Create.into();
        self.store
            .put_opts(&self.path, bytes.into(), if_absent)
            .await?;
        Ok(())
    }

    /// Copies the file within its store. A disk makes a hard link, and a cloud copies on its side.
    pub(crate) async fn copy_to(&self, target: &Self) -> Result<()> {
        Ok(self.store.copy(&self.path, &target.path).await?)
    }

    pub async fn delete(&self) -> Result<()> {
        Ok(self.store.delete(&self.path).await?)
    }

    pub(crate) async fn delete_folder(&self) -> Result<()> {
        let paths = self.list().await?.into_iter().map(|file| Ok(file.location));
        let deleted = self.store.delete_stream(stream::iter(paths).boxed());
        deleted.try_collect::<Vec<_>>().await?;
        Ok(())
    }

    /// Reads a stored document, unless its format is newer than this release.
    pub(crate) async fn read_json<T: Document>(&self) -> Result<T> {
        self.decode(&self.read().await?)
    }

    /// The same, or None for a document of an idle update that is gone or cut short.
    pub(crate) async fn read_json_unless_lost<T: Document>(&self) -> Result<Option<T>> {
        if !self.path.as_ref().ends_with(IDLE_SUFFIX) {
            return self.read_json().await.map(Some);
        }
        let bytes = match self.store.get(&self.path).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            found => found?.bytes().await?,
        };
        if serde_json::from_slice::<IgnoredAny>(&bytes).is_err() {
            return Ok(None);
        }
        self.decode(&bytes).map(Some)
    }

    fn decode<T: Document>(&self, bytes: &[u8]) -> Result<T> {
        let damaged = |error| Kind::Storage.error(format!("{self} is damaged: {error}"));
        let Versioned { format, .. } =
            serde_json::from_slice::<Versioned<()>>(bytes).map_err(damaged)?;
        if format > T::FORMAT {
            bail!(
                Storage,
                "{self} has format {format}, which needs a newer Lakeloom: \
                 this one reads format {}",
                T::FORMAT
            );
        }
        if format == T::FORMAT {
            return serde_json::from_slice(bytes).map_err(damaged);
        }
        let mut document = serde_json::from_slice(bytes).map_err(damaged)?;
        T::migrate(&mut document);
        serde_json::from_value(document).map_err(damaged)
    }

    /// Stores a new document. Fails with [`Kind::Conflict`] if the file exists.
    pub(crate) async fn create_json(&self, content: &impl Document) -> Result<()> {
        self.create(versioned(content)?).await
    }

    pub(crate) async fn replace_json(&self, content: &impl Document) -> Result<()> {
        self.write(versioned(content)?).await
    }
}

/// The drive with which a path starts, as in `C:/data` or `/C:/data`.
pub(crate) fn drive_of(path: &str) -> Option<&str> {
    let first = path.trim_start_matches('/').split('/').next()?;
    let is_drive = matches!(first.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
    is_drive.then_some(first)
}

/// The error for a path of Windows that starts with the name of a server.
pub fn share_has_no_drive(path: &str) -> Error {
    let error = Kind::Unsupported.error(format!("{path} is a network share without a drive"));
    error.help("map the share to a drive letter, and use that")
}

/// The bytes of a document in the present format.
fn versioned<T: Document>(content: &T) -> Result<Vec<u8>> {
    let document = Versioned {
        format: T::FORMAT,
        content,
    };
    serde_json::to_vec(&document).map_err(|error| Kind::Storage.error(error.to_string()))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin.scheme() {
            "file" if self.drive().is_some() => write!(f, "{}", self.path),
            "file" => write!(f, "/{}", self.path),
            _ => write!(f, "{}", self.url()),
        }
    }
}

/// The object stores that a host can reach.
pub trait Locator: Send + Sync {
    /// Finds the object store that serves `url`.
    fn locate(&self, url: &Url) -> Result<Location>;

    /// Whether there is a disk with a folder of this name at its top.
    fn has_top_folder(&self, _name: &str) -> bool {
        false
    }
}
