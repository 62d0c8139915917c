//! The choice between rewriting a file that loses rows, and giving it a deletion vector.

use super::{DataFile, compaction, statistics};

/// Fewer rows are copied in a few hundredths of a second, which is not worth a newer protocol.
const MANY_ROWS: u64 = 100_000;
/// The same for wide rows.
const MANY_BYTES: u64 = 32 << 20;
/// How many rows a rewrite must copy for each one that goes, to cost far more than the change.
const COPIES_PER_DELETION: u64 = 10;

/// When files get deletion vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vectors {
    Always,
    Never,
    WhereTheyPay,
}

/// What becomes of a file that loses rows.
#[derive(PartialEq, Eq)]
pub(super) enum Fate {
    /// It stays, with a vector of those rows.
    Marked,
    /// Its other rows are copied to a new file.
    Rewritten,
    /// It has no other rows.
    Dropped,
}

impl Fate {
    /// The fate of a file from which so many further rows go.
    pub(super) fn of(file: &DataFile, going: u64, may_mark: bool) -> Self {
        // Delta allows a vector only where the log has the number of rows.
        let (Some(stored), Some(counting)) =
            (statistics::stored_rows(file), statistics::row_count(file))
        else {
            return Self::Rewritten;
        };
        let staying = counting.saturating_sub(going);
        if staying == 0 {
            return Self::Dropped;
        }
        // Every scan still decodes the deleted rows, so a large file may have fewer of them.
        let most_deleted = if compaction::is_large(file) {
            stored / 4
        } else {
            stored / 2
        };
        if may_mark && stored - staying <= most_deleted {
            Self::Marked
        } else {
            Self::Rewritten
        }
    }
}

/// Whether vectors would spare far more work than it is to change the rows. Each file comes with
/// the number of rows that it loses.
pub(super) fn vectors_pay<'a>(losses: impl Iterator<Item = (&'a DataFile, u64)>) -> bool {
    let mut deleted_rows = 0;
    let mut spared_rows = 0;
    let mut spared_bytes = 0;
    for (file, going) in losses {
        deleted_rows += going;
        let may_mark = true;
        if Fate::of(file, going, may_mark) == Fate::Marked {
            spared_rows += statistics::row_count(file).unwrap_or(going) - going;
            spared_bytes += file.size;
        }
    }
    let is_much = spared_rows >= MANY_ROWS || spared_bytes >= MANY_BYTES;
    is_much && spared_rows >= COPIES_PER_DELETION * deleted_rows
}
