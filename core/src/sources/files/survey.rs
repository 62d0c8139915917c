//! What a whole CSV file tells of how its numbers and dates are spelt.
//!
//! `1.200` and `01/02/2025` can each mean two things. Another value of the column, or another column, may rule one out.

use std::hash::{DefaultHasher, Hash, Hasher};

use datafusion::arrow::array::{AsArray, StringArray};
use futures::TryStreamExt;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Result};

use super::Reading;
use super::dates::is_iso;
use crate::storage::progress::{DateStyle, Point, Spelling};

#[derive(Default)]
pub(super) struct Survey {
    columns: IndexMap<String, Evidence>,
    /// Spreadsheets save semicolons where the comma is the point.
    pub has_semicolons: bool,
}

pub(super) enum Verdict {
    /// SQL's own rules hold.
    Plain,
    /// `is_certain` unless other spellings happen to give the same values.
    Settled {
        spelling: Spelling,
        is_certain: bool,
    },
    Open(Vec<Spelling>),
}

/// What the values with a digit in them say. Others, such as `n/a`, say nothing.
#[derive(Default)]
struct Evidence {
    numbers: u64,
    others: u64,
    ruled_out: Vec<Point>,
    has_comma: bool,
    has_dot: bool,
    /// The styles that read all dates so far, each with a hash of what it made of them.
    styles: Option<Vec<(DateStyle, DefaultHasher)>>,
}

/// The trimmed values that have a digit.
pub(crate) fn with_digits(values: &StringArray) -> impl Iterator<Item = &str> + Clone {
    (0..values.offsets().len() - 1)
        .map(|row| values.value(row).trim())
        .filter(|text| text.bytes().any(|byte| byte.is_ascii_digit()))
}

impl Evidence {
    fn add(&mut self, values: &StringArray) {
        for text in with_digits(values) {
            self.add_number(text);
        }
        let mut dates = with_digits(values).filter(|text| !is_iso(text)).peekable();
        let Some(first) = dates.peek() else { return };
        let fresh = || {
            DateStyle::all_of(first)
                .into_iter()
                .map(|style| (style, DefaultHasher::new()))
                .collect()
        };
        self.styles
            .get_or_insert_with(fresh)
            .retain_mut(|(style, hash)| {
                let parse = style.parser();
                dates
                    .clone()
                    .all(|text| parse(text).inspect(|time| time.hash(hash)).is_some())
            });
    }

    fn add_number(&mut self, text: &str) {
        let misfits = Point::ALL
            .into_iter()
            .filter(|point| point.plain(text).is_none())
            .collect_vec();
        if misfits.len() == Point::ALL.len() {
            self.others += 1;
            return;
        }
        self.numbers += 1;
        self.has_comma |= text.contains(',');
        self.has_dot |= text.contains('.');
        if let Some(point) = misfits
            .first()
            .filter(|point| !self.ruled_out.contains(point))
        {
            self.ruled_out.push(*point);
        }
    }

    /// Those with which the column is one of numbers.
    fn points(&self) -> Vec<Point> {
        let is_numeric = self.numbers > 2 * self.others;
        Point::ALL
            .into_iter()
            .filter(|point| is_numeric && !self.ruled_out.contains(point))
            .collect()
    }

    /// Dots or spaces alone do not prove a decimal comma: addresses and phone numbers have them too.
    fn proven_point(&self) -> Option<Point> {
        let only = self.points().into_iter().exactly_one().ok()?;
        (self.has_comma || only == Point::Dot).then_some(only)
    }

    fn proven_date(&self) -> Option<&str> {
        let (style, _) = self.styles.iter().flatten().exactly_one().ok()?;
        Some(&style.date)
    }
}

impl Survey {
    pub(super) async fn of(reading: &Reading) -> Result<Self> {
        let quiet = Reading::new(&reading.file, &reading.options, &Diagnostics::default());
        let mut batches = quiet.decode().await?;
        let mut survey = Self {
            has_semicolons: quiet.separator.get().is_some_and(|it| it == ";"),
            ..Self::default()
        };
        while let Some(raw) = batches.try_next().await? {
            for (name, values) in raw.columns {
                survey
                    .columns
                    .entry(name)
                    .or_default()
                    .add(values.as_string());
            }
        }
        Ok(survey)
    }

    /// `known` is how other files spelt the column. It decides what this one leaves open.
    pub(super) fn numbers(&self, column: &str, known: Option<&Spelling>) -> Verdict {
        let Some(evidence) = self.columns.get(column) else {
            return Verdict::Plain;
        };
        let possible = evidence.points();
        let in_file = self
            .columns
            .values()
            .filter_map(Evidence::proven_point)
            .dedup()
            .collect_vec();
        let elsewhere = if let Some(Spelling::Number(point)) = known {
            Some(*point)
        } else {
            None
        };
        let point = evidence
            .proven_point()
            .or(in_file.iter().copied().exactly_one().ok())
            .or(elsewhere);
        if let Some(point) = point.filter(|point| possible.contains(point)) {
            return Verdict::Settled {
                spelling: Spelling::Number(point),
                is_certain: true,
            };
        }
        let may_have_decimal_commas = self.has_semicolons || in_file.len() > 1;
        if evidence.has_comma || (evidence.has_dot && may_have_decimal_commas) {
            return open(possible.into_iter().map(Spelling::Number).collect());
        }
        Verdict::Plain
    }

    pub(crate) fn dates(&self, column: &str, known: Option<&Spelling>) -> Verdict {
        let styles = self
            .columns
            .get(column)
            .and_then(|evidence| evidence.styles.as_deref())
            .unwrap_or_default();
        let in_file = self
            .columns
            .values()
            .filter_map(Evidence::proven_date)
            .collect_vec();
        let all = styles.iter().map(|(style, _)| style);
        let as_in_file = all
            .clone()
            .filter(|style| in_file.contains(&style.date.as_str()))
            .exactly_one()
            .ok();
        let as_elsewhere = all
            .clone()
            .find(|style| matches!(known, Some(Spelling::Date(known)) if known == *style));
        let distinct = styles
            .iter()
            .unique_by(|(_, hash)| hash.finish())
            .map(|(style, _)| style)
            .collect_vec();
        let certain = as_in_file.or(as_elsewhere);
        match certain
            .or(distinct.iter().copied().exactly_one().ok())
            .filter(|style| style.has_full_year())
        {
            Some(style) => Verdict::Settled {
                spelling: Spelling::Date(style.clone()),
                is_certain: certain.is_some(),
            },
            None => open(distinct.into_iter().cloned().map(Spelling::Date).collect()),
        }
    }
}

fn open(spellings: Vec<Spelling>) -> Verdict {
    if spellings.is_empty() {
        Verdict::Plain
    } else {
        Verdict::Open(spellings)
    }
}
