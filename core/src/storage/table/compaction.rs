//! Which small files are worth merging.

use itertools::Itertools;

use super::writer::{MAX_FILE_BYTES, MAX_FILE_ROWS};
use super::{DataFile, statistics};

/// The fewest small files that are worth merging.
const MIN_FILES_TO_MERGE: usize = 16;
/// The size below which a file's rows cost less to copy than the file does to open.
const TINY_FILE_ROWS: u64 = 1024;

/// Whether a file is worth keeping by itself.
pub(crate) fn is_large(file: &DataFile) -> bool {
    let rows = statistics::stored_rows(file).unwrap_or(u64::MAX);
    file.size >= MAX_FILE_BYTES as u64 / 4 || rows >= MAX_FILE_ROWS as u64 / 4
}

/// The latest small files of each partition that has enough of them, in the order of `files`.
pub(crate) fn due_for_merging(files: &[DataFile]) -> Vec<DataFile> {
    if files.len() < MIN_FILES_TO_MERGE {
        return Vec::new();
    }
    let partitions = (0..files.len()).into_group_map_by(|index| &files[*index].partition_values);
    let rows_in = |index: &usize| statistics::row_count(&files[*index]).unwrap_or(u64::MAX);
    let mut due = Vec::new();
    for partition in partitions.into_values() {
        let newest_first = partition.into_iter().rev();
        let small = newest_first.take_while(|index| !is_large(&files[*index]));
        let small = small.collect_vec();
        let count = count_worth_merging(small.iter().map(rows_in));
        if count >= MIN_FILES_TO_MERGE {
            due.extend_from_slice(&small[..count]);
        }
    }
    due.sort_unstable();
    due.into_iter().map(|index| files[index].clone()).collect()
}

/// How many files or runs to merge, given the rows of each from the newest on.
///
/// One is taken only with newer ones that outweigh it, so a row is copied a logarithmic number of
/// times.
pub(crate) fn count_worth_merging(newest_first: impl Iterator<Item = u64>) -> usize {
    let mut count = 0;
    let mut newer_rows = 0;
    for (position, rows) in newest_first.enumerate() {
        if rows <= TINY_FILE_ROWS.max(newer_rows) {
            count = position + 1;
        }
        newer_rows += rows;
    }
    count
}
