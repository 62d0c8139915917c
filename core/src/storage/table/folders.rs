//! The names of the folders of partitions, as in `year=2025/month=1/`.

use indexmap::IndexMap;
use lakeloom_sql::diagnostic::{Kind, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::location::Location;

/// What Spark escapes in the name of a partition's folder, besides control characters.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^";
/// What it escapes on Windows as well.
const ESCAPED_ON_WINDOWS: &str = " <>|";
/// The longest name that a folder can have, on most disks.
const MAX_NAME_BYTES: usize = 255;

/// The folders of a table's partition. They are only for people to read, because the log holds the
/// real values.
pub(super) fn table_folders(values: &IndexMap<String, Option<String>>) -> String {
    let mut folders = String::new();
    for (column, value) in values {
        let name = folder_name(column, value.as_deref(), escape_to_ascii);
        folders += &name[..name.len().min(MAX_NAME_BYTES)];
        folders.push('/');
    }
    folders
}

/// The folders of plain files, as Spark names them.
pub(crate) fn partition_folders<'a>(
    root: &Location,
    values: impl IntoIterator<Item = (&'a String, &'a Option<String>)>,
) -> Result<String> {
    let mut folders = String::new();
    for (column, value) in values {
        let mut name = folder_name(column, value.as_deref(), escape_as_spark);
        if root.drive().is_some() {
            name = escape_for_windows(&name);
        }
        if name.len() > MAX_NAME_BYTES {
            let error = Kind::Limit.error(format!(
                "a value of `{column}` makes a folder's name longer than {MAX_NAME_BYTES} bytes"
            ));
            return Err(error.help("partition by a shorter column, or save a Delta table"));
        }
        folders += &name;
        folders.push('/');
    }
    Ok(folders)
}

fn folder_name(column: &str, value: Option<&str>, escape: fn(&str) -> String) -> String {
    let value = match value {
        None | Some("") => "__HIVE_DEFAULT_PARTITION__".into(),
        Some(text) => escape(text),
    };
    format!("{}={value}", escape(column))
}

fn escape_to_ascii(text: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, UNSAFE).to_string()
}

fn escape_as_spark(text: &str) -> String {
    escape(text, ESCAPED)
}

/// Windows would also drop a period at the end of a name, and so change the value.
fn escape_for_windows(name: &str) -> String {
    let escaped = escape(name, ESCAPED_ON_WINDOWS);
    match escaped.strip_suffix('.') {
        Some(start) => format!("{start}%2E"),
        None => escaped,
    }
}

fn escape(text: &str, special: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_ascii_control() || special.contains(character) {
            escaped += &format!("%{:02X}", character as u8);
        } else {
            escaped.push(character);
        }
    }
    escaped
}
