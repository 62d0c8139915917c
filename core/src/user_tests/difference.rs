//! How the rows of a table differ from the expected ones, as lines of text.

use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::rows;

use crate::session::Rows;

/// How many missing rows are shown, and how many surplus ones.
const SHOWN_ROWS: usize = 20;

/// The difference between two bags of rows.
#[derive(Default)]
pub(crate) struct RowDifference {
    /// The rows that were expected and not found.
    pub missing: Vec<String>,
    /// The rows that were found and not expected.
    pub surplus: Vec<String>,
    /// How many rows are in both.
    pub matched: usize,
}

impl RowDifference {
    pub(crate) fn between(expected: Vec<String>, found: Vec<String>) -> Self {
        let mut difference = Self::default();
        let mut unmatched = expected.into_iter().counts();
        for row in found {
            match unmatched.get_mut(&row) {
                Some(copies) if *copies > 0 => {
                    *copies -= 1;
                    difference.matched += 1;
                }
                _ => difference.surplus.push(row),
            }
        }
        for (row, copies) in unmatched {
            difference.missing.extend(std::iter::repeat_n(row, copies));
        }
        difference
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.surplus.is_empty()
    }

    /// The first missing rows, each after a `-`, and the first surplus ones, each after a `+`.
    pub(crate) fn listing(&self) -> String {
        let mut lines = Vec::new();
        for (mark, rows) in [('-', &self.missing), ('+', &self.surplus)] {
            for row in rows.iter().sorted().take(SHOWN_ROWS) {
                lines.push(format!("{mark} {row}"));
            }
        }
        lines.join("\n")
    }
}

/// Each row as a line that no other row has.
pub(super) async fn lines(mut result: Rows) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    while let Some(batch) = result.batches.try_next().await? {
        for row in rows::texts(&batch, result.dialect)? {
            lines.push(row.into_iter().map(field).join(", "));
        }
    }
    Ok(lines)
}

/// A value in such a line. It is quoted where it could be taken for another.
fn field(value: Option<String>) -> String {
    let Some(text) = value else {
        return "NULL".to_owned();
    };
    let needs_quotes =
        text.is_empty() || text == "NULL" || text.trim() != text || text.contains([',', '"', '\n']);
    if needs_quotes {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
