//! Where a row of a CSV file ends and what its quotes mean, if no option says.
//!
//! Spark writes a quote inside a value as `\"`, and spreadsheets write it twice. A row is read in
//! the first way in which it is well formed, and only then may it span lines. Any other row is one
//! line, as on Spark, so a stray quote costs no row.

use super::plain::has_character;
use lakeloom_sql::kernels::csv_syntax::{Flaw, Reach, Row, Syntax};

use crate::sources::files::decode::MAX_COLUMNS;
use crate::sources::files::options::{ReadOptions, Reader};

/// How many fields a row that spans lines may have, before the file's width is known.
const MAX_SPANNING_FIELDS: usize = MAX_COLUMNS;

/// The syntaxes that the rows of a file may have.
#[derive(Clone)]
pub(crate) struct Grammar {
    /// The syntax that is tried first.
    pub preferred: Syntax,
    /// The other way to write a quote, unless `escape` is given.
    other: Option<Syntax>,
    multi_line: Option<bool>,
    /// The number of fields that a row should have, once that is known.
    pub width: Option<usize>,
}

/// A row, and how the grammar came by it.
pub(crate) struct ParsedRow<'a> {
    pub row: Row<'a>,
    /// Whether it took the syntax that is not the preferred one.
    pub is_other: bool,
    /// Whether more text might close a quote, and so make it another row.
    pub is_open: bool,
}

impl Grammar {
    pub(super) fn new(separator: &str, options: &ReadOptions) -> Self {
        let preferred = Syntax {
            separator: separator.to_owned(),
            ..options.csv.syntax.clone()
        };
        let doubling = Syntax {
            escape: preferred.quote,
            ..preferred.clone()
        };
        Self {
            preferred,
            other: (!options.csv.has_escape).then_some(doubling),
            multi_line: options.multi_line,
            width: None,
        }
    }

    /// The row at the start of `text`.
    pub(super) fn row<'a>(&self, text: &'a str) -> ParsedRow<'a> {
        let mut is_open = false;
        // The first reading whose only fault is its width.
        let mut ragged = None;
        for (syntax, is_other) in [(Some(&self.preferred), false), (self.other.as_ref(), true)] {
            let Some(syntax) = syntax else { continue };
            let row = syntax.row(text, self.reach());
            is_open |= row.flaw == Some(Flaw::UnclosedQuote) && row.length == text.len();
            if self.fits(&row) {
                return ParsedRow {
                    row,
                    is_other,
                    is_open,
                };
            }
            if row.flaw.is_none() && ragged.is_none() && !self.joins_rows(&row) {
                ragged = Some((row, is_other));
            }
        }
        if let Some((row, is_other)) = ragged {
            return ParsedRow {
                row,
                is_other,
                is_open,
            };
        }
        ParsedRow {
            row: self.preferred.row(text, self.reach_of_flawed_rows()),
            is_other: false,
            is_open,
        }
    }

    pub(crate) fn rows<'a>(&self, mut text: &'a str) -> impl Iterator<Item = ParsedRow<'a>> {
        std::iter::from_fn(move || {
            if text.is_empty() {
                return None;
            }
            let parsed = self.row(text);
            text = &text[parsed.row.length..];
            Some(parsed)
        })
    }

    /// How far a quoted value may go in a row that is well formed.
    fn reach(&self) -> Reach {
        if self.multi_line == Some(false) {
            return Reach::Line;
        }
        let max_fields = match self.width {
            Some(width) => 2 * width + 16,
            None => MAX_SPANNING_FIELDS,
        };
        Reach::WellFormed { max_fields }
    }

    fn reach_of_flawed_rows(&self) -> Reach {
        if self.multi_line == Some(true) {
            Reach::File
        } else {
            Reach::Line
        }
    }

    /// Whether a row is well formed, and has the file's width.
    fn fits(&self, row: &Row) -> bool {
        row.flaw.is_none() && self.width.is_none_or(|width| row.fields.len() == width)
    }

    /// Whether a row of the wrong width ends with a line that is a row by itself.
    fn joins_rows(&self, row: &Row) -> bool {
        let last_line = &row.source[row.last_line..];
        row.last_line > 0
            && self.multi_line.is_none()
            && self.fits(&self.preferred.row(last_line, Reach::Line))
    }

    /// Whether the two syntaxes could both take a row of `text`, and give different values.
    pub(crate) fn is_unsure_of(&self, text: &str) -> bool {
        let Some(quote) = self.other.as_ref().and_then(|other| other.quote) else {
            return false;
        };
        let could_escape = |backslash: usize| text[backslash + 1..].starts_with(['\\', quote]);
        has_character(text, quote) && text.match_indices('\\').any(|(at, _)| could_escape(at))
    }

    /// Counts the rows of `text` that speak for one of the syntaxes.
    pub(super) fn count_votes(&self, text: &str, votes: &mut QuoteVotes) {
        let Some(doubling) = &self.other else { return };
        for ParsedRow { row, .. } in self.rows(text) {
            let with_backslash = self.preferred.row(row.source, self.reach());
            let with_doubling = doubling.row(row.source, self.reach());
            match (self.fits(&with_backslash), self.fits(&with_doubling)) {
                (true, false) => votes.backslash += 1,
                (false, true) => votes.doubling += 1,
                _ => votes.has_idle_backslash |= with_backslash.has_idle_escape,
            }
        }
    }

    pub(crate) fn prefer_other(&mut self) {
        if let Some(other) = &mut self.other {
            std::mem::swap(&mut self.preferred, other);
        }
    }

    /// Whether there are two syntaxes, and the preferred one doubles quotes.
    pub(crate) fn prefers_doubling(&self) -> bool {
        self.other.is_some() && self.preferred.escape == self.preferred.quote
    }

    /// Whether there are two syntaxes, and only the other one doubles quotes.
    pub(super) fn falls_back_to_doubling(&self) -> bool {
        self.other.is_some() && self.preferred.escape != self.preferred.quote
    }
}

/// How many rows of a file are well formed in only one syntax.
#[derive(Default)]
pub(super) struct QuoteVotes {
    backslash: u64,
    doubling: u64,
    /// Whether a backslash escapes nothing. Spark would have written two.
    has_idle_backslash: bool,
}

impl QuoteVotes {
    pub(super) fn are_for_doubling(&self, reader: Reader) -> bool {
        let is_not_from_spark =
            self.backslash == 0 && self.has_idle_backslash && reader != Reader::Spark;
        self.doubling > self.backslash || is_not_from_spark
    }
}
