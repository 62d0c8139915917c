//! The names of files as a store's paths, whatever those files are called.
//!
//! A store's path is UTF-8 without control characters. Any other byte of a name is escaped as `�`
//! and two hex digits.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path as FilePath, PathBuf};

use object_store::path::Path;

const MARK: char = char::REPLACEMENT_CHARACTER;

/// A file's name as a part of a store's path.
pub(super) fn escape(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() {
                text += &format!("{MARK}{:02X}", character as u8);
            } else {
                text.push(character);
            }
        }
        for byte in chunk.invalid() {
            text += &format!("{MARK}{byte:02X}");
        }
    }
    text
}

/// The real path of one with escaped names. Each is looked up in its folder.
pub(super) fn unescape(escaped: PathBuf) -> PathBuf {
    if !escaped.to_string_lossy().contains(MARK) {
        return escaped;
    }
    let mut real = PathBuf::new();
    for name in &escaped {
        match find_entry(&real, name) {
            Some(entry) => real = entry,
            None => real.push(name),
        }
    }
    real
}

fn find_entry(folder: &FilePath, escaped_name: &OsStr) -> Option<PathBuf> {
    let mut entries = fs::read_dir(folder).ok()?.flatten();
    let entry = entries.find(|entry| *escaped_name == *escape(&entry.file_name()))?;
    Some(entry.path())
}

/// Whether the `object_store` crate cannot open the file at a path.
pub(super) fn is_odd(path: &Path) -> bool {
    path.as_ref().contains(MARK) || path.filename().and_then(number_at_end).is_some()
}

/// Whether a name is that of a file that is being written, and gets its own only when it is whole.
pub(super) fn is_draft(name: &str) -> bool {
    number_at_end(name).is_some_and(|digits| digits.len() > 12 || name.contains(".parquet#"))
}

/// What follows the `#` at the end of a name, if that is digits.
fn number_at_end(name: &str) -> Option<&str> {
    let (_, digits) = name.rsplit_once('#')?;
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then_some(digits)
}
