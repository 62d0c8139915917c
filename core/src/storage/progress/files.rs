//! What a dataset remembers of the files that it has read.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::diagnostic::remedy::Remedy;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::digest::digest;
use crate::location::{Document, Location};
use crate::storage::table::{ColumnMeta, PRIVATE_FOLDER};

/// What a stream of files has read, and what it has learnt from them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ingested {
    /// The path up to its first glob or its file's name.
    pub folder: String,
    /// The schema as it has been inferred so far.
    pub columns: Vec<ColumnMeta>,
    /// The columns that the names of folders give.
    pub partitions: Vec<ColumnMeta>,
    /// How columns write their numbers and dates, as the files so far have settled it.
    #[serde(default, skip_serializing_if = "Spellings::is_empty")]
    pub spellings: Spellings,
    /// Where `folder` led: a path from the project's folder, or a URL. It is empty in what earlier
    /// releases stored.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub place: String,
    /// The format that the first files' names show, where no option gives it.
    pub format: Option<String>,
    /// How many commits have taken files.
    #[serde(default)]
    pub batches: u32,
    /// The files that were read, by path below `folder`.
    #[serde(flatten)]
    pub files: FileList,
}

/// Files with their stamps. All but the latest lie in segments, so that a commit does not write the
/// whole list again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileList {
    #[serde(rename = "files")]
    latest: Stamps,
    /// The oldest comes first. A name may be in several, and the last stamp counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    segments: Vec<Segment>,
}

type Stamps = BTreeMap<String, Stamp>;

/// How many stamps make a segment.
const SEGMENT_STAMPS: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Segment {
    path: String,
    #[serde(skip)]
    content: Arc<SegmentFile>,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct SegmentFile {
    files: Stamps,
}

impl Document for SegmentFile {
    const FORMAT: u32 = 1;
}

impl FileList {
    pub(crate) fn is_empty(&self) -> bool {
        self.latest.is_empty() && self.segments.is_empty()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Stamp> {
        self.parts().rev().find_map(|part| part.get(name))
    }

    pub(crate) fn all(&self) -> BTreeMap<&String, &Stamp> {
        self.parts().flatten().collect()
    }

    pub(crate) fn extend(&mut self, stamps: impl IntoIterator<Item = (String, Stamp)>) {
        self.latest.extend(stamps);
    }

    fn parts(&self) -> impl DoubleEndedIterator<Item = &Stamps> {
        let sealed = self.segments.iter().map(|segment| &segment.content.files);
        sealed.chain([&self.latest])
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        self.segments.iter().map(|segment| segment.path.clone())
    }

    /// Makes a segment of the latest files, if there are enough. It takes in the segments that are
    /// no larger, so that a stamp is written a logarithmic number of times.
    pub(super) async fn seal(&mut self, root: &Location) -> Result<()> {
        if self.latest.len() < SEGMENT_STAMPS {
            return Ok(());
        }
        let mut files = std::mem::take(&mut self.latest);
        while let Some(older) = self
            .segments
            .pop_if(|older| older.content.files.len() <= files.len())
        {
            let mut merged = older.content.files.clone();
            merged.append(&mut files);
            files = merged;
        }
        let path = format!("{PRIVATE_FOLDER}state/files-{}.json", uuid::Uuid::new_v4());
        let content = SegmentFile { files };
        root.join(&path)?.create_json(&content).await?;
        self.segments.push(Segment {
            path,
            content: Arc::new(content),
        });
        Ok(())
    }

    /// Takes the segments back in, for a progress that is going to lie in another folder.
    pub(super) fn unseal(&mut self) {
        let all = self
            .parts()
            .flatten()
            .map(|(name, stamp)| (name.clone(), stamp.clone()));
        self.latest = all.collect();
        self.segments.clear();
    }

    pub(super) async fn load_segments(&mut self, root: &Location) -> Result<()> {
        for segment in &mut self.segments {
            segment.content = Arc::new(root.join(&segment.path)?.read_json().await?);
        }
        Ok(())
    }
}

/// A file as it was when it was read. Its time would not do, because copying a project changes
/// that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    /// Its time in microseconds, and a digest for when that has changed. Earlier releases mostly
    /// stored none.
    pub content: Option<(i64, String)>,
    /// Which of the stream's [`Ingested::batches`] took it, from 1. Earlier releases have left 0.
    #[serde(default)]
    pub batch: u32,
}

/// The size above which a file gets a quicker digest.
pub(crate) const SMALL_FILE_BYTES: u64 = 1 << 20;
/// The start of such a digest.
const QUICK: &str = "xxh3:";

/// A digest of a large file. On a disk it covers all of the file. Fetching one from a bucket twice
/// costs too much, so there it covers the start and the end.
async fn quick_digest(file: &Location, size: u64) -> Result<String> {
    let is_on_disk = file.origin.scheme() == "file";
    let mut hasher = Xxh3::new();
    for start in (0..size).step_by(SMALL_FILE_BYTES as usize) {
        if is_on_disk || start == 0 || start + 2 * SMALL_FILE_BYTES > size {
            let end = size.min(start + SMALL_FILE_BYTES);
            hasher.update(&file.read_range(start..end).await?);
        }
    }
    Ok(format!("{QUICK}{:032x}", hasher.digest128()))
}

impl Stamp {
    /// The batch of a file that was passed over, for being there before the stream began.
    pub(crate) const NO_BATCH: u32 = u32::MAX;

    /// Stamps a file. With `is_exact`, every byte counts wherever the file lies.
    pub(crate) async fn of(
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
            batch: 0,
        })
    }

    /// Whether `file`, which now has this size and time, is no longer what it was.
    pub(crate) async fn differs_from(
        &self,
        file: &Location,
        size: u64,
        modified_micros: i64,
    ) -> Result<bool> {
        if let Some((stamped_micros, _)) = &self.content
            && *stamped_micros == modified_micros
            && size == self.size
        {
            return Ok(false);
        }
        Ok(!self.has_content_of(file, size).await?)
    }

    /// Whether `file` has the content that was stamped. Without a digest, the size decides.
    pub(crate) async fn has_content_of(&self, file: &Location, size: u64) -> Result<bool> {
        if size != self.size {
            return Ok(false);
        }
        let Some((_, stamped)) = &self.content else {
            return Ok(true);
        };
        let present = if stamped.starts_with(QUICK) {
            quick_digest(file, size).await?
        } else {
            digest([file.read().await?])
        };
        Ok(present == *stamped)
    }
}

/// The first value of a column that did not fit its type. It is stored with the dataset's progress,
/// and so holds no text of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Misfit {
    pub file: String,
    pub line: u64,
    pub column: String,
    /// The option that reads the column as a type that holds the value.
    pub remedy: Remedy,
}

/// How a column of text writes its numbers or dates.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Spelling {
    Number(Point),
    Date(DateStyle),
}

/// The spelling of each column, by its name in lower case.
pub(crate) type Spellings = BTreeMap<String, Spelling>;

/// The mark before a number's fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Point {
    Dot,
    Comma,
}

/// A Spark pattern, in its two parts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DateStyle {
    pub date: String,
    /// The pattern of the time of day, which is empty for a date alone.
    pub clock: String,
}
