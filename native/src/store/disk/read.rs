//! Reads and lists the disk, where the `object_store` crate would be slow or would refuse a name.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path as FilePath, PathBuf};

use bytes::Bytes;
use futures::{StreamExt, stream};
use object_store::path::Path;
use object_store::{GetOptions, GetResult, GetResultPayload, ListResult, ObjectMeta};

use super::names;

const SMALL_FILE_BYTES: u64 = 256 << 10;
/// The most links that a listing follows down one path. A folder that links to one above it has no
/// end.
const MAX_LINKS: usize = 40;

/// Reads a whole file on this thread, if it is small.
pub(super) fn small_file(path: &Path, file: &FilePath) -> io::Result<Option<GetResult>> {
    let found = file.metadata()?;
    if found.len() > SMALL_FILE_BYTES {
        return Ok(None);
    }
    let bytes = Bytes::from(fs::read(file)?);
    let size = bytes.len() as u64;
    let meta = describe(path.clone(), &found)?;
    Ok(Some(GetResult {
        payload: GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed()),
        meta: ObjectMeta { size, ..meta },
        range: 0..size,
        attributes: Default::default(),
    }))
}

/// Opens a file whose name [`names::is_odd`].
pub(super) fn odd_file(path: &Path, file: PathBuf, options: &GetOptions) -> io::Result<GetResult> {
    let opened = File::open(&file)?;
    let found = opened.metadata()?;
    if !found.is_file() {
        return Err(ErrorKind::NotFound.into());
    }
    let meta = describe(path.clone(), &found)?;
    let range = match &options.range {
        Some(range) => range.as_range(meta.size).map_err(io::Error::other)?,
        None => 0..meta.size,
    };
    Ok(GetResult {
        payload: GetResultPayload::File(opened, file),
        meta,
        range,
        attributes: Default::default(),
    })
}

/// What lies directly in the `folder` that `prefix` stands for.
pub(super) fn children(folder: &FilePath, prefix: &Path) -> io::Result<ListResult> {
    let mut listing = ListResult {
        common_prefixes: Vec::new(),
        objects: Vec::new(),
    };
    let entries = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(listing);
        }
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        let name = names::escape(&entry.file_name());
        let location = Path::parse(format!("{prefix}/{name}")).map_err(io::Error::other)?;
        let found = match fs::metadata(entry.path()) {
            Ok(found) => found,
            // A file may be gone by now, and a link lead nowhere.
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(_) if entry.path().is_symlink() => continue,
            Err(error) => return Err(error),
        };
        if found.is_dir() {
            listing.common_prefixes.push(location);
        } else if found.is_file() && !names::is_draft(&name) {
            listing.objects.push(describe(location, &found)?);
        }
    }
    Ok(listing)
}

/// All files below the `folder` that `prefix` stands for.
pub(super) fn descendants(folder: &FilePath, prefix: &Path) -> io::Result<Vec<ObjectMeta>> {
    let mut files = Vec::new();
    add_descendants(folder, prefix, 0, &mut files)?;
    Ok(files)
}

fn add_descendants(
    folder: &FilePath,
    prefix: &Path,
    links_followed: usize,
    files: &mut Vec<ObjectMeta>,
) -> io::Result<()> {
    let listing = children(folder, prefix)?;
    files.extend(listing.objects);
    for inner in listing.common_prefixes {
        let path = names::unescape(folder.join(inner.filename().unwrap_or_default()));
        let is_link = path.is_symlink();
        let is_loop = is_link && folder.canonicalize()?.starts_with(path.canonicalize()?);
        if is_loop || links_followed > MAX_LINKS {
            let message = format!("{} leads back to a folder above it", path.display());
            return Err(io::Error::other(message));
        }
        add_descendants(&path, &inner, links_followed + usize::from(is_link), files)?;
    }
    Ok(())
}

fn describe(location: Path, file: &Metadata) -> io::Result<ObjectMeta> {
    Ok(ObjectMeta {
        location,
        last_modified: file.modified()?.into(),
        size: file.len(),
        e_tag: None,
        version: None,
    })
}
