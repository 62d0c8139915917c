//! Writes a file so that it is either whole or not there, and syncs it to the disk.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread;

use object_store::PutPayload;

/// How a file gets its name.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    /// Whether a file of that name is replaced. If not, it is an error.
    pub replaces: bool,
    pub syncs: Syncs,
}

/// When a file and its name have to be on the disk.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syncs {
    /// By the time the write returns.
    AtOnce,
    /// After a call of [`sync`].
    Later,
    Never,
}

/// Writes a file under a temporary name, and then gives it its own.
pub(super) fn write(path: &Path, payload: &PutPayload, placement: Placement) -> io::Result<()> {
    // Listings leave out a name that ends in `#` and so many digits.
    let (_, random) = uuid::Uuid::new_v4().as_u64_pair();
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!("#{random:020}"));
    let placed = write_through(Path::new(&draft), path, payload, placement);
    fs::remove_file(&draft).ok();
    placed?;
    if placement.syncs == Syncs::AtOnce {
        sync_folder_of(path)?;
    }
    Ok(())
}

fn write_through(
    draft: &Path,
    path: &Path,
    payload: &PutPayload,
    placement: Placement,
) -> io::Result<()> {
    match path.parent() {
        Some(folder) if placement.syncs == Syncs::Never => fs::create_dir_all(folder)?,
        _ => create_folder_of(path)?,
    }
    let mut file = File::create_new(draft)?;
    for bytes in payload {
        file.write_all(bytes)?;
    }
    if placement.syncs == Syncs::AtOnce {
        file.sync_all()?;
    }
    if placement.replaces {
        fs::rename(draft, path)
    } else {
        // Unlike a rename, a link fails if the name is taken.
        fs::hard_link(draft, path)
    }
}

/// Syncs a file that was written earlier, and its name.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    let synced = open_to_touch(path).and_then(|file| file.sync_all());
    match synced.and_then(|()| sync_folder_of(path)) {
        // A file that is gone was given up.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Starts to empty the cache of the disk that has this folder, and does not wait.
///
/// A sync also waits for all that other programs have left there, such as input that was just
/// copied. Begun early, that wait passes while the first commit is still being computed.
pub(crate) fn flush_early(folder: PathBuf) {
    let flush = move || File::open(folder)?.sync_all();
    // Each commit syncs by itself, so a failure here loses nothing.
    thread::Builder::new().spawn(flush).ok();
}

/// Opens a file to sync it or to set its time, for which Windows asks the right to write.
pub(super) fn open_to_touch(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .write(cfg!(windows))
        .open(path)
}

/// Makes the folders above a path, and syncs the name of each new one.
pub(super) fn create_folder_of(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent()
        && !folder.is_dir()
    {
        create_folder_of(folder)?;
        fs::create_dir_all(folder)?;
        sync_folder_of(folder)?;
    }
    Ok(())
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent() {
        // Windows cannot open a folder as a file.
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
