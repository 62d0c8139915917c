//! The first rows of a CSV file, from which its shape is guessed. Empty rows do not count.

use itertools::Itertools;
use lakeloom_sql::kernels::csv_syntax::{CsvField, Row};

use super::grammar::Grammar;
use crate::sources::files::options::ReadOptions;

const SAMPLE_ROWS: usize = 100;

/// The first rows of a file after those that the option `skipRows` passes over.
pub(super) struct Sample {
    pub rows: Vec<SampleRow>,
    /// The byte at which the skipped rows end.
    pub skipped_end: usize,
}

/// One of the first rows of a file that has something in it.
pub(super) struct SampleRow {
    pub cells: Vec<String>,
    /// Whether an empty row stands above it.
    pub follows_gap: bool,
    /// The byte at which it ends, after its line end.
    pub end: usize,
}

impl Sample {
    /// Samples `text`, which is the start of a file.
    pub(super) fn of(text: &str, grammar: &Grammar, options: &ReadOptions) -> Self {
        let mut rows = filled_rows(text, grammar);
        let mut skipped_end = 0;
        for skipped in rows.by_ref().take(options.csv.skip_rows.unwrap_or(0)) {
            skipped_end = skipped.end;
        }
        Self {
            rows: rows.take(SAMPLE_ROWS).collect(),
            skipped_end,
        }
    }
}

fn filled_rows(text: &str, grammar: &Grammar) -> impl Iterator<Item = SampleRow> {
    let mut end = 0;
    let mut is_after_gap = false;
    grammar.rows(text).filter_map(move |parsed| {
        end += parsed.row.length;
        if has_no_values(&parsed.row) {
            is_after_gap = true;
            return None;
        }
        let fields = parsed.row.fields.into_iter();
        Some(SampleRow {
            cells: fields.map(|field| field.text.into_owned()).collect(),
            follows_gap: std::mem::take(&mut is_after_gap),
            end,
        })
    })
}

impl SampleRow {
    /// How many cells it has without the empty ones at its end.
    pub(super) fn filled(&self) -> usize {
        let empty_end = self.cells.iter().rev().take_while(|cell| is_blank(cell));
        self.cells.len() - empty_end.count()
    }
}

/// The most usual number of cells in some rows.
#[derive(Default)]
pub(super) struct UsualWidth {
    pub cells: usize,
    /// How many of the rows have it.
    pub rows: usize,
}

impl UsualWidth {
    pub(super) fn of(rows: &[SampleRow]) -> Self {
        let rows_by_width = rows.iter().map(|row| row.cells.len()).counts();
        rows_by_width
            .into_iter()
            .map(|(cells, rows)| Self { cells, rows })
            .max_by_key(Self::rank)
            .unwrap_or_default()
    }

    /// The key by which the width with the most rows wins, and then that with the most cells.
    pub(super) fn rank(&self) -> (usize, usize) {
        (self.rows, self.cells)
    }
}

pub(super) fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

/// Whether a field is blank, and has no quotes either.
pub(super) fn is_empty(field: &CsvField) -> bool {
    !field.is_quoted && is_blank(&field.text)
}

/// Whether a row has nothing but separators and spaces.
pub(super) fn has_no_values(row: &Row) -> bool {
    row.fields.iter().all(is_empty)
}

/// Whether a row is a blank line or a comment.
pub(super) fn is_blank_line(row: &Row) -> bool {
    row.fields.len() <= 1 && has_no_values(row)
}
