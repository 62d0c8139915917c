//! What a dataset remembers of the files that it has read.

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::diagnostic::remedy::Remedy;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::digest::digest;
use crate::location::Location;
use crate::storage::table::ColumnMeta;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ingested {
    /// The path up to its first glob or its file's name.
    pub folder: String,
    /// The schema as it has been inferred so far.
    pub columns: Vec<ColumnMeta>,
    pub partitions: Vec<ColumnMeta>,
    /// As the files so far have settled them.
    #[serde(default, skip_serializing_if = "Spellings::is_empty")]
    pub spellings: Spellings,
    /// Where `folder` led: a path from the project's folder, or a URL. Empty in what earlier releases stored.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub place: String,
    /// Found from the first files' names, where no option gives it.
    pub format: Option<String>,
    /// By path below `folder`.
    pub files: BTreeMap<String, Stamp>,
}

/// A file as it was when it was read. Its time would not do, because copying a project changes that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// Its time in microseconds, and a digest for when that has changed. Earlier releases mostly stored none.
    pub content: Option<(i64, String)>,
}

/// A file above this size gets a quicker digest, which starts with [`QUICK`].
pub(crate) const SMALL_FILE_BYTES: u64 = 1 << 20;
const QUICK: &str = "xxh3:";

/// Of a disk's file, all of it. Fetching a bucket's twice costs too much, so there it is the start and the end.
async fn quick_digest(file: &Location, size: u64) -> Result<String> {
    let mut hasher = Xxh3::new();
    let is_wanted = |start: &u64| {
        file.origin.scheme() == "file" || *start == 0 || start + 2 * SMALL_FILE_BYTES > size
    };
    for start in (0..size)
        .step_by(SMALL_FILE_BYTES as usize)
        .filter(is_wanted)
    {
        hasher.update(
            &file
                .read_range(start..size.min(start + SMALL_FILE_BYTES))
                .await?,
        );
    }
    Ok(format!("{QUICK}{:032x}", hasher.digest128()))
}

impl Stamp {
    /// With `is_exact`, every byte counts wherever the file lies.
    pub async fn of(
        file: &Location,
        size: u64,
        modified_micros: i64,
        is_exact: bool,
    ) -> Result<Self> {
        let content = if is_exact || size <= SMALL_FILE_BYTES {
            digest([file.read().await?])
        } else {
            quick_digest(file, size).await?
        };
        Ok(Self {
            size,
            content: Some((modified_micros, content)),
        })
    }
    /// Whether `file`, which now has this size and time, is no longer what it was.
    pub(crate) async fn differs_from(
        &self,
        file: &Location,
        size: u64,
        modified_micros: i64,
    ) -> Result<bool> {
        let is_untouched = size == self.size
            && self
                .content
                .as_ref()
                .is_some_and(|(time, _)| *time == modified_micros);
        Ok(!is_untouched && !self.has_content_of(file, size).await?)
    }

    pub(crate) async fn has_content_of(&self, file: &Location, size: u64) -> Result<bool> {
        Ok(match &self.content {
            _ if size != self.size => false,
            Some((_, content)) if content.starts_with(QUICK) => {
                quick_digest(file, size).await? == *content
            }
            Some((_, content)) => digest([file.read().await?]) == *content,
            None => true,
        })
    }
}

/// The first such value of a column. It is stored with the dataset's progress, and so holds no text of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    pub file: String,
    pub line: u64,
    pub column: String,
    /// The option that reads the column as a type that holds the value.
    pub remedy: Remedy,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    Number(Point),
    Date(DateStyle),
}

/// By the column's name in lower case.
pub(crate) type Spellings = BTreeMap<String, Spelling>;

/// The mark before a number's fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Point {
    Dot,
    Comma,
}

/// A Spark pattern, in its two parts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DateStyle {
    pub date: String,
    /// Empty for a date alone.
    pub clock: String,
}
