//! What a stream asks of its source: the rows after an offset, a bounded batch at a time.

use std::sync::Arc;

use async_trait::async_trait;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::relation::Relation;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::files::{Layout, StatedOptions};
use crate::storage::progress::Offset;

/// Tables, files, topics, the clock, or Python code.
#[async_trait]
pub(crate) trait StreamSource: Sync {
    /// The columns that the batch after an offset would have. This consumes nothing.
    async fn preview(&self, from: Option<&Offset>) -> Result<StreamBatch>;

    /// The batch after an offset. A new stream has none.
    async fn next_batch(&self, from: Option<&Offset>) -> Result<StreamBatch>;
}

/// Some of a source's rows.
pub(crate) struct StreamBatch {
    pub rows: Relation,
    /// The offset after them, if the source has been asked for it.
    pub end: Option<Offset>,
    /// All that is new, as in "3 new files", even if this is only a part of it.
    pub news: Option<String>,
    pub size: Size,
    /// Whether a limit has left rows for the next batch.
    pub has_more: bool,
}

/// How many rows a batch has.
pub(crate) enum Size {
    Known(u64),
    /// They are counted while files of this layout are read.
    OfFiles(Arc<Layout>),
}

impl StreamBatch {
    /// A batch of so many `rows`, each of which is a new `thing`, such as a message.
    pub(crate) fn of(rows: Relation, size: u64, thing: &str, end: Option<Offset>) -> Self {
        Self {
            rows,
            end,
            news: (size > 0).then(|| count(size, &format!("new {thing}"))),
            size: Size::Known(size),
            has_more: false,
        }
    }
}

/// The offset for a source's own record of where it stands.
pub(crate) fn offset_at(position: &impl Serialize) -> Option<Offset> {
    Some(Offset::Position(json!(position)))
}

/// The record that [`offset_at`] was given.
pub(crate) fn position_in<T: DeserializeOwned>(offset: Option<&Offset>) -> Result<Option<T>> {
    let position = match offset {
        None => return Ok(None),
        Some(Offset::Position(position)) => T::deserialize(position).ok(),
        Some(_) => None,
    };
    let changed =
        || Kind::Progress.error("this source was of another kind when the stream last read it");
    position.map(Some).ok_or_else(changed)
}

/// How many files one batch takes at most.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FileLimit {
    pub files: Option<u64>,
    pub bytes: Option<u64>,
}

impl FileLimit {
    pub(crate) fn take(given: &mut StatedOptions) -> Result<Self> {
        Ok(Self {
            files: given.positive("maxFilesPerTrigger")?,
            bytes: given.take("maxBytesPerTrigger", parse_bytes)?,
        })
    }

    pub(crate) fn is_set(self) -> bool {
        self.files.is_some() || self.bytes.is_some()
    }

    /// How many of the files with these `sizes` fit. The first always does.
    pub(crate) fn admits(self, sizes: impl Iterator<Item = u64>) -> usize {
        let mut admitted = 0;
        let mut total = 0;
        for size in sizes {
            total += size;
            let is_full =
                self.files == Some(admitted) || self.bytes.is_some_and(|most| total > most);
            if is_full && admitted > 0 {
                break;
            }
            admitted += 1;
        }
        admitted as usize
    }
}

/// A size as Spark writes it: `100`, `10k`, `1mb` or `2g`.
fn parse_bytes(text: &str) -> Result<u64> {
    let lower = text.trim().to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let unit = lower[number.len()..].trim_end_matches('b');
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|known| *known == unit);
    match (number.parse::<u64>(), power) {
        (Ok(number @ 1..), Some(power)) => Ok(number.saturating_mul(1 << (10 * power))),
        _ => Err(Kind::Type.error(format!("'{text}' is no size, such as 10m or 1g"))),
    }
}
