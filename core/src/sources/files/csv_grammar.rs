//! Where a row of a CSV file ends and what its quotes mean, if no option says.
//!
//! Spark writes a quote inside a value as `\"`, and spreadsheets write it twice. A row is read in the first way in which
//! it is well formed, and only then may it span lines. Any other row is one line, as on Spark, so a stray quote costs no row.

use lakeloom_sql::kernels::csv_syntax::{Flaw, Reach, Row, Syntax};

use super::options::{CsvOptions, Reader};

/// How many fields a row that spans lines may have, before the file's width is known.
const MAX_SPANNING_FIELDS: usize = super::MAX_COLUMNS;

#[derive(Clone)]
pub(crate) struct Grammar {
    pub preferred: Syntax,
    /// The other way to write a quote, unless `escape` is given.
    pub other: Option<Syntax>,
    multi_line: Option<bool>,
    pub width: Option<usize>,
}

pub(crate) struct Parsed<'a> {
    pub row: Row<'a>,
    /// It took the syntax that is not the preferred one.
    pub is_other: bool,
    /// More text might close a quote, and so make it another row.
    pub is_open: bool,
}

impl Grammar {
    pub(crate) fn new(options: &CsvOptions, separator: &str, multi_line: Option<bool>) -> Self {
        let preferred = Syntax {
            separator: separator.to_owned(),
            ..options.syntax.clone()
        };
        let doubling = Syntax {
            escape: preferred.quote,
            ..preferred.clone()
        };
        Self {
            other: (!options.has_escape).then_some(doubling),
            preferred,
            multi_line,
            width: None,
        }
    }

    /// The row at the start of `text`.
    pub(crate) fn row<'a>(&self, text: &'a str) -> Parsed<'a> {
        let mut is_open = false;
        let mut ragged = None;
        for (syntax, is_other) in [(Some(&self.preferred), false), (self.other.as_ref(), true)] {
            let Some(row) = syntax.map(|syntax| syntax.row(text, self.reach())) else {
                continue;
            };
            is_open |= row.flaw == Some(Flaw::UnclosedQuote) && row.length == text.len();
            if self.fits(&row) {
                return Parsed {
                    row,
                    is_other,
                    is_open,
                };
            }
            if row.flaw.is_none() && ragged.is_none() && !self.joins_rows(&row) {
                ragged = Some((row, is_other));
            }
        }
        let reach = if self.multi_line == Some(true) {
            Reach::File
        } else {
            Reach::Line
        };
        let (row, is_other) = ragged.unwrap_or_else(|| (self.preferred.row(text, reach), false));
        Parsed {
            row,
            is_other,
            is_open,
        }
    }

    pub(crate) fn rows<'a>(&self, mut text: &'a str) -> impl Iterator<Item = Parsed<'a>> {
        std::iter::from_fn(move || {
            let parsed = (!text.is_empty()).then(|| self.row(text))?;
            text = &text[parsed.row.length..];
            Some(parsed)
        })
    }

    fn reach(&self) -> Reach {
        if self.multi_line == Some(false) {
            return Reach::Line;
        }
        Reach::WellFormed {
            max_fields: self
                .width
                .map_or(MAX_SPANNING_FIELDS, |width| 2 * width + 16),
        }
    }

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
        text.contains(quote)
            && text
                .match_indices('\\')
                .any(|(at, _)| text[at + 1..].starts_with(['\\', quote]))
    }

    /// Counts the rows of `text` that speak for one of the syntaxes.
    pub(crate) fn weigh(&self, text: &str, votes: &mut Votes) {
        let Some(doubling) = &self.other else { return };
        for Parsed { row, .. } in self.rows(text) {
            let with_backslash = self.preferred.row(row.source, self.reach());
            match (
                self.fits(&with_backslash),
                self.fits(&doubling.row(row.source, self.reach())),
            ) {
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

    pub(crate) fn doubles_quotes(&self, is_other: bool) -> bool {
        self.other.is_some() && (self.preferred.escape == self.preferred.quote) != is_other
    }
}

/// How many rows of a file are well formed in only one syntax.
#[derive(Default)]
pub(crate) struct Votes {
    backslash: u64,
    doubling: u64,
    /// Spark would have written two.
    has_idle_backslash: bool,
}

impl Votes {
    pub(crate) fn are_for_doubling(&self, reader: Reader) -> bool {
        let is_not_from_spark =
            self.backslash == 0 && self.has_idle_backslash && reader != Reader::Spark;
        self.doubling > self.backslash || is_not_from_spark
    }
}
