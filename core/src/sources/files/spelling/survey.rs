//! What a whole CSV file tells of how its numbers and dates are spelt.
//!
//! `1.200` and `01/02/2025` can each mean two things. Another value of the column, or another
//! column, may rule one out.

use std::hash::{DefaultHasher, Hash, Hasher};

use datafusion::arrow::array::{Array, AsArray, StringArray};
use futures::TryStreamExt;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Result};

use super::dates::is_iso;
use crate::sources::files::decode;
use crate::sources::files::reading::Reading;
use crate::storage::progress::{DateStyle, Point, Spelling};

/// The evidence of all columns of a file.
pub(crate) struct Survey {
    columns: IndexMap<String, Evidence>,
    /// Whether the separator is a semicolon, which spreadsheets save where the comma is the point.
    pub(super) has_semicolons: bool,
}

/// How a column is spelt.
pub(super) enum SpellingVerdict {
    Settled {
        spelling: Spelling,
        /// Whether it is proven, and not just one of several that happen to give the same values.
        is_certain: bool,
    },
    /// It may be any of these, and nothing decides.
    Open(Vec<Spelling>),
}

impl SpellingVerdict {
    /// The verdict that leaves the `spellings` open, unless there are none.
    fn open(spellings: Vec<Spelling>) -> Option<Self> {
        if spellings.is_empty() {
            return None;
        }
        Some(Self::Open(spellings))
    }
}

impl Survey {
    /// Reads the file once more, without repeating its warnings.
    pub(super) async fn of(reading: &Reading) -> Result<Self> {
        let quiet = Reading::new(&reading.file, &reading.options, &Diagnostics::default());
        let mut batches = decode::batches(&quiet).await?;
        let has_semicolons = quiet.separator.get().is_some_and(|text| text == ";");
        let mut columns = IndexMap::<String, Evidence>::new();
        while let Some(batch) = batches.try_next().await? {
            for column in batch.columns {
                let evidence = columns.entry(column.name).or_default();
                evidence.add(column.values.as_string());
            }
        }
        Ok(Self {
            columns,
            has_semicolons,
        })
    }

    /// How the column's numbers are spelt. None means that SQL's own rules hold.
    ///
    /// `known` is how other files spelt the column. It decides what this one leaves open.
    pub(super) fn numbers(
        &self,
        column: &str,
        known: Option<&Spelling>,
    ) -> Option<SpellingVerdict> {
        let evidence = self.columns.get(column)?;
        let possible = evidence.possible_points();
        let proven = self.columns.values().filter_map(Evidence::proven_point);
        let proven_in_file = proven.dedup().collect_vec();
        let as_in_file = proven_in_file.iter().copied().exactly_one().ok();
        let as_elsewhere = match known {
            Some(Spelling::Number(point)) => Some(*point),
            _ => None,
        };
        if let Some(point) = evidence.proven_point().or(as_in_file).or(as_elsewhere)
            && possible.contains(&point)
        {
            return Some(SpellingVerdict::Settled {
                spelling: Spelling::Number(point),
                is_certain: true,
            });
        }
        let may_have_decimal_commas = self.has_semicolons || proven_in_file.len() > 1;
        if evidence.has_comma || (evidence.has_dot && may_have_decimal_commas) {
            return SpellingVerdict::open(possible.into_iter().map(Spelling::Number).collect());
        }
        None
    }

    /// How the column's dates are spelt, in the same way as [`Self::numbers`].
    pub(super) fn dates(&self, column: &str, known: Option<&Spelling>) -> Option<SpellingVerdict> {
        let candidates = self.columns.get(column)?.date_styles.as_deref()?;
        let styles = || candidates.iter().map(|candidate| &candidate.style);
        let proven = self.columns.values().filter_map(Evidence::proven_date);
        let proven_in_file = proven.collect_vec();
        let as_in_file = styles()
            .filter(|style| proven_in_file.contains(&style.date.as_str()))
            .exactly_one()
            .ok();
        let as_elsewhere = match known {
            Some(Spelling::Date(known)) => styles().find(|style| *style == known),
            _ => None,
        };
        let certain = as_in_file.or(as_elsewhere);

        // Styles that make the same of every value count as one.
        let distinct = candidates
            .iter()
            .unique_by(|candidate| candidate.times.finish())
            .map(|candidate| &candidate.style)
            .collect_vec();
        let only = distinct.iter().copied().exactly_one().ok();
        if let Some(style) = certain.or(only)
            && style.has_full_year()
        {
            return Some(SpellingVerdict::Settled {
                spelling: Spelling::Date(style.clone()),
                is_certain: certain.is_some(),
            });
        }
        SpellingVerdict::open(distinct.into_iter().cloned().map(Spelling::Date).collect())
    }
}

/// What the values of a column say that have a digit. Others, such as `n/a`, say nothing.
#[derive(Default)]
struct Evidence {
    /// How many are a number with some point.
    numbers: u64,
    /// How many are no number with any point.
    others: u64,
    /// The points with which one of the numbers cannot be read.
    ruled_out: Vec<Point>,
    has_comma: bool,
    has_dot: bool,
    /// The styles that read all dates so far. None until a value has come that is no ISO date.
    date_styles: Option<Vec<CandidateStyle>>,
}

impl Evidence {
    fn add(&mut self, values: &StringArray) {
        for text in with_digits(values) {
            self.add_number(text);
        }
        let mut dates = with_digits(values).filter(|text| !is_iso(text)).peekable();
        let Some(first) = dates.peek() else { return };
        let candidates = self
            .date_styles
            .get_or_insert_with(|| CandidateStyle::all_of(first));
        candidates.retain_mut(|candidate| candidate.read_all(dates.clone()));
    }

    fn add_number(&mut self, text: &str) {
        let fits_dot = Point::Dot.plain(text).is_some();
        let fits_comma = Point::Comma.plain(text).is_some();
        if !fits_dot && !fits_comma {
            self.others += 1;
            return;
        }
        self.numbers += 1;
        self.has_comma |= text.contains(',');
        self.has_dot |= text.contains('.');
        if !fits_dot {
            self.rule_out(Point::Dot);
        }
        if !fits_comma {
            self.rule_out(Point::Comma);
        }
    }

    fn rule_out(&mut self, point: Point) {
        if !self.ruled_out.contains(&point) {
            self.ruled_out.push(point);
        }
    }

    /// The points with which the column is one of numbers.
    fn possible_points(&self) -> Vec<Point> {
        let is_numeric = self.numbers > 2 * self.others;
        Point::ALL
            .into_iter()
            .filter(|point| is_numeric && !self.ruled_out.contains(point))
            .collect()
    }

    /// The point that the column proves. Dots or spaces alone do not prove a decimal comma:
    /// addresses and phone numbers have them too.
    fn proven_point(&self) -> Option<Point> {
        match self.possible_points()[..] {
            [Point::Dot] => Some(Point::Dot),
            [Point::Comma] if self.has_comma => Some(Point::Comma),
            _ => None,
        }
    }

    /// The pattern of the date in the only style that reads the column.
    fn proven_date(&self) -> Option<&str> {
        match self.date_styles.as_deref() {
            Some([only]) => Some(&only.style.date),
            _ => None,
        }
    }
}

/// A style that a column's dates may have.
struct CandidateStyle {
    style: DateStyle,
    /// A hash of what the style has made of the dates so far.
    times: DefaultHasher,
}

impl CandidateStyle {
    /// A candidate for each style that can read `text`.
    fn all_of(text: &str) -> Vec<Self> {
        let candidate = |style| Self {
            style,
            times: DefaultHasher::new(),
        };
        DateStyle::all_of(text).into_iter().map(candidate).collect()
    }

    /// Adds the `dates` to the hash, and says whether it could read them all.
    fn read_all<'a>(&mut self, dates: impl Iterator<Item = &'a str>) -> bool {
        let parse = self.style.parser();
        for text in dates {
            let Some(time) = parse(text) else {
                return false;
            };
            time.hash(&mut self.times);
        }
        true
    }
}

/// The trimmed values that have a digit.
pub(super) fn with_digits(values: &StringArray) -> impl Iterator<Item = &str> + Clone {
    (0..values.len())
        .map(|row| values.value(row).trim())
        .filter(|text| text.bytes().any(|byte| byte.is_ascii_digit()))
}
