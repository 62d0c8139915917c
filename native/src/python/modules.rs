//! Lakeloom's own Python modules, which are built into the binary and unpacked on first use.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process, thread};

use include_dir::{Dir, File, include_dir};
use lakeloom_sql::diagnostic::{Kind, Result};

use crate::embedded;

static MODULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../python");

pub(crate) fn files() -> Vec<&'static File<'static>> {
    embedded::files(&MODULES, "__pycache__")
}

/// The folder of the modules, which only the Python that is to use them is told of. Python keeps
/// compiled modules there, so it outlives the command.
pub(crate) fn folder() -> Result<PathBuf> {
    if let Some(folder) = env::var_os("LAKELOOM_MODULES") {
        return Ok(folder.into());
    }
    let files = files();
    let folder = cache_folder().join(format!("lakeloom/modules-{:016x}", digest(&files)));
    if folder.is_dir() {
        return Ok(folder);
    }
    // Renamed into place, so that no other command finds it half written.
    let draft = folder.with_extension(format!("{}-{:?}", process::id(), thread::current().id()));
    let placed = unpack(&files, &draft).and_then(|()| fs::rename(&draft, &folder));
    fs::remove_dir_all(draft).ok();
    if let Err(error) = placed
        && !folder.is_dir()
    {
        let folder = folder.display();
        let message = format!("the Python modules cannot be written to {folder}: {error}");
        let help = "name a folder that can be written in the environment variable XDG_CACHE_HOME";
        return Err(Kind::Storage.error(message).help(help));
    }
    Ok(folder)
}

fn cache_folder() -> PathBuf {
    if let Some(folder) = env::var_os("XDG_CACHE_HOME") {
        return folder.into();
    }
    match env::home_dir() {
        Some(home) => home.join(".cache"),
        None => PathBuf::new(),
    }
}

fn digest(files: &[&File]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for file in files {
        (file.path(), file.contents()).hash(&mut hasher);
    }
    hasher.finish()
}

fn unpack(files: &[&File], folder: &Path) -> io::Result<()> {
    for file in files {
        embedded::write(&folder.join(file.path()), file.contents())?;
    }
    Ok(())
}
