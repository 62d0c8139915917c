//! Gives the numbers and dates of a CSV column the spelling that SQL reads.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::kernels::calendar;
use lakeloom_sql::types;
use memchr::{memchr, memchr3};

use super::dates::is_iso;
use super::options::Reader;
use super::survey::{Survey, Verdict, with_digits};
use super::{ReadOptions, Reading};
use crate::storage::progress::{DateStyle, Point, Spelling};

impl Spelling {
    /// A value that is not spelt so stays as it is.
    fn apply(&self, values: &ArrayRef) -> ArrayRef {
        match self {
            Self::Number(point) => rewrite(values, |text| point.plain(text)),
            Self::Date(style) => {
                let parse = style.parser();
                let length = if style.clock.is_empty() {
                    "2025-01-31".len()
                } else {
                    usize::MAX
                };
                rewrite(values, |text| {
                    Some(
                        calendar::format_timestamp(parse(text)?)
                            .chars()
                            .take(length)
                            .collect(),
                    )
                })
            }
        }
    }

    fn offer(&self, problem: Error, example: &str) -> Error {
        match self {
            Self::Number(point) => point.offer(problem, example),
            Self::Date(style) => style.offer(problem, example, style.option()),
        }
    }

    fn note(&self, example: &str, reading: &Reading) {
        match self {
            Self::Number(point) => {
                let number = point.plain(example).unwrap_or_default();
                reading.found(
                    "Numbers",
                    format!("'{example}' is read as the number {number}"),
                    Some(point.option()),
                );
            }
            Self::Date(style) => {
                let label = if style.clock.is_empty() {
                    "Dates"
                } else {
                    "Times"
                };
                reading.found(
                    label,
                    format!("'{example}' is read as {}", style.pattern()),
                    Some(&style.option()),
                );
            }
        }
    }
}

fn rewrite(values: &ArrayRef, plain: impl Fn(&str) -> Option<String>) -> ArrayRef {
    let texts = values.as_string::<i32>().iter();
    let texts = texts
        .map(|text| text.map(|text| plain(text.trim()).map_or(Cow::Borrowed(text), Cow::Owned)));
    Arc::new(texts.collect::<StringArray>())
}

/// Some values of a column of a CSV file.
pub(super) struct Column<'a> {
    pub name: &'a str,
    pub values: &'a ArrayRef,
    /// How other files spelt it.
    pub known: Option<&'a Spelling>,
    pub reading: &'a Reading,
}

/// What inference is to go by.
pub(super) enum Respelt {
    Values {
        values: ArrayRef,
        learned: Option<Spelling>,
    },
    /// The column stays text, for the reason in this warning.
    Doubt(Error),
}

impl<'a> Column<'a> {
    /// The values, ready to be cast to `ty`.
    pub(crate) async fn plain_as(&self, ty: &DataType) -> Result<ArrayRef> {
        let options = &self.reading.options;
        let is_time = types::is_datetime(ty);
        let doubt = match ty {
            _ if ty.is_numeric() => self.doubt_of_numbers().await?,
            _ if is_time && options.pattern_for(ty).is_none() => self.doubt_of_dates().await?,
            _ => None,
        };
        let values = match doubt {
            Some((Verdict::Settled { spelling, .. }, example)) => {
                spelling.note(example, self.reading);
                spelling.apply(self.values)
            }
            Some((Verdict::Open(spellings), example)) if !is_time => {
                if self.survey().await?.has_semicolons {
                    let message = format!(
                        "values of `{}` such as '{example}' can mean two things",
                        self.name
                    );
                    self.reading
                        .diagnostics
                        .push(self.warning(message, &spellings, example));
                }
                // Spark takes the commas of a decimal for those between thousands.
                let is_decimal = matches!(ty, DataType::Decimal128(..));
                if is_decimal {
                    Spelling::Number(Point::Dot).apply(self.values)
                } else {
                    self.values.clone()
                }
            }
            _ => self.values.clone(),
        };
        Ok(if ty.is_numeric() {
            as_stated(&values, options)
        } else {
            values
        })
    }

    pub(crate) async fn for_inference(&self) -> Result<Respelt> {
        let options = &self.reading.options;
        let mut doubt = self
            .doubt_of_numbers()
            .await?
            .filter(|(verdict, _)| !matches!(verdict, Verdict::Plain));
        if doubt.is_none() && !self.has_stated_pattern() {
            doubt = self.doubt_of_dates().await?;
        }
        // Code for Spark's reader expects such a column as text, and converts it by itself.
        let stays_text =
            |example: &str| options.reader == Reader::Spark && example.parse::<f64>().is_err();
        let (spellings, example) = match doubt {
            Some((Verdict::Settled { spelling, .. }, example)) if stays_text(example) => {
                (vec![spelling], example)
            }
            Some((
                Verdict::Settled {
                    spelling,
                    is_certain,
                },
                _,
            )) => {
                return Ok(Respelt::Values {
                    values: spelling.apply(self.values),
                    learned: is_certain.then_some(spelling),
                });
            }
            Some((Verdict::Open(spellings), example))
                if options.reader != Reader::Spark || stays_text(example) =>
            {
                (spellings, example)
            }
            _ => {
                return Ok(Respelt::Values {
                    values: as_stated(self.values, options),
                    learned: None,
                });
            }
        };
        let reason = match spellings[..] {
            [Spelling::Number(_)] => "are not plain numbers",
            [Spelling::Date(_)] => "are not ISO dates",
            _ => "can mean two things",
        };
        let message = format!(
            "`{}` is read as text, because values such as '{example}' {reason}",
            self.name
        );
        Ok(Respelt::Doubt(self.warning(message, &spellings, example)))
    }

    fn warning(&self, message: String, spellings: &[Spelling], example: &str) -> Error {
        let warning = Kind::Data.warning(message).at(&self.reading.options.place);
        spellings.iter().fold(warning, |warning, spelling| {
            spelling.offer(warning, example)
        })
    }

    fn texts(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        with_digits(self.values.as_string())
    }

    fn has_stated_pattern(&self) -> bool {
        self.texts()
            .next()
            .is_some_and(|text| self.reading.options.time_type_of(text).is_some())
    }

    async fn survey(&self) -> Result<&'a Survey> {
        self.reading
            .survey
            .get_or_try_init(|| Survey::of(self.reading))
            .await
    }

    /// The file's verdict and an example, if these values are not plainly SQL's numbers. Most files are so read only once.
    async fn doubt_of_numbers(&self) -> Result<Option<(Verdict, &'a str)>> {
        let Some(example) = self
            .marked_number()
            .filter(|_| self.reading.options.point.is_none())
        else {
            return Ok(None);
        };
        Ok(match self.survey().await?.numbers(self.name, self.known) {
            Verdict::Settled {
                spelling: Spelling::Number(Point::Dot),
                ..
            } if example.parse::<f64>().is_ok() => None,
            verdict => Some((verdict, example)),
        })
    }

    /// A number that SQL cannot read, or else one such as `1.200` if all with a dot are like it.
    fn marked_number(&self) -> Option<&'a str> {
        let bytes = self.values.as_string::<i32>().value_data();
        let is_local = |text: &&str| {
            text.parse::<f64>().is_err() && Point::ALL.iter().any(|it| it.plain(text).is_some())
        };
        let has_marks = memchr3(b',', b'\'', b' ', bytes).is_some() || !bytes.is_ascii();
        if let Some(local) = has_marks.then(|| self.texts().find(is_local)).flatten() {
            return Some(local);
        }
        memchr(b'.', bytes)?;
        let mut dotted = self.texts().filter(|text| text.contains('.'));
        dotted
            .clone()
            .next()
            .filter(|_| dotted.all(|text| Point::Comma.plain(text).is_some()))
    }

    async fn doubt_of_dates(&self) -> Result<Option<(Verdict, &'a str)>> {
        let example = self.texts().find(|text| !is_iso(text));
        let Some(example) = example.filter(|text| !DateStyle::all_of(text).is_empty()) else {
            return Ok(None);
        };
        Ok(Some((
            self.survey().await?.dates(self.name, self.known),
            example,
        )))
    }
}

/// With the options `locale`, `nanValue`, `positiveInf` and `negativeInf`.
fn as_stated(values: &ArrayRef, options: &ReadOptions) -> ArrayRef {
    if options.point.is_none() && options.csv.non_numbers.is_empty() {
        return values.clone();
    }
    rewrite(values, |text| {
        match options
            .csv
            .non_numbers
            .iter()
            .find(|(stated, _)| stated == text)
        {
            Some((_, plain)) => Some((*plain).to_owned()),
            None => options.point?.plain(text),
        }
    })
}
