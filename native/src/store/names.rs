//! Lists a disk, whatever its files are called.
//!
//! A store's path is UTF-8 without control characters. Any other byte of a name is spelt as `�` and two hex digits.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path as FilePath, PathBuf};

use object_store::path::Path;
use object_store::{ListResult, ObjectMeta};

const MARK: char = char::REPLACEMENT_CHARACTER;
/// A folder that links to one above it has no end.
const MAX_DEPTH: usize = 40;

fn spelt(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() {
                text += &format!("{MARK}{:02X}", character as u8);
            } else {
                text.push(character);
            }
        }
        text.extend(
            chunk
                .invalid()
                .iter()
                .map(|byte| format!("{MARK}{byte:02X}")),
        );
    }
    text
}

/// The real path of one that is spelt.
pub(super) fn real(spelling: PathBuf) -> PathBuf {
    if !spelling.to_string_lossy().contains(MARK) {
        return spelling;
    }
    spelling.iter().fold(PathBuf::new(), |folder, part| {
        let mut entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        entries
            .find(|entry| *part == *spelt(&entry.file_name()))
            .map_or_else(|| folder.join(part), |entry| entry.path())
    })
}

/// What follows the `#` at the end of a name, if that is digits.
fn number_at_end(name: &str) -> Option<&str> {
    let (_, digits) = name.rsplit_once('#')?;
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}

/// Whether the `object_store` crate cannot open it.
pub(super) fn is_odd(path: &Path) -> bool {
    path.as_ref().contains(MARK) || path.filename().and_then(number_at_end).is_some()
}

/// A file that is being written gets its name only when it is whole.
fn is_draft(name: &str) -> bool {
    number_at_end(name).is_some_and(|digits| digits.len() > 12 || name.contains(".parquet#"))
}

pub(super) fn describe(location: Path, file: &Metadata) -> io::Result<ObjectMeta> {
    Ok(ObjectMeta {
        location,
        last_modified: file.modified()?.into(),
        size: file.len(),
        e_tag: None,
        version: None,
    })
}

/// What lies directly in the `folder` that `prefix` stands for.
pub(super) fn children(folder: &FilePath, prefix: &Path) -> io::Result<ListResult> {
    let mut listing = ListResult {
        common_prefixes: Vec::new(),
        objects: Vec::new(),
    };
    let entries = match fs::read_dir(folder) {
        Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {
            return Ok(listing);
        }
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        let name = spelt(&entry.file_name());
        let location = Path::parse(format!("{prefix}/{name}")).map_err(io::Error::other)?;
        match fs::metadata(entry.path()) {
            Ok(found) if found.is_dir() => listing.common_prefixes.push(location),
            Ok(found) if found.is_file() && !is_draft(&name) => {
                listing.objects.push(describe(location, &found)?)
            }
            // A link may lead nowhere, and a file be gone by now.
            Err(error) if error.kind() != ErrorKind::NotFound && !entry.path().is_symlink() => {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(listing)
}

/// Adds all files below it.
pub(super) fn descendants(
    folder: &FilePath,
    prefix: &Path,
    depth: usize,
    files: &mut Vec<ObjectMeta>,
) -> io::Result<()> {
    let listing = children(folder, prefix)?;
    files.extend(listing.objects);
    for inner in listing.common_prefixes {
        let path = real(folder.join(inner.filename().unwrap_or_default()));
        let is_loop = path.is_symlink() && folder.canonicalize()?.starts_with(path.canonicalize()?);
        if is_loop || depth > MAX_DEPTH {
            return Err(io::Error::other(format!(
                "{} leads back to a folder above it",
                path.display()
            )));
        }
        descendants(&path, &inner, depth + usize::from(path.is_symlink()), files)?;
    }
    Ok(())
}
