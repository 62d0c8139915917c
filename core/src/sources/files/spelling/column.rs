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
use super::survey::{SpellingVerdict, Survey, with_digits};
use crate::sources::files::options::{ReadOptions, Reader};
use crate::sources::files::reading::Reading;
use crate::storage::progress::{DateStyle, Point, Spelling};

/// Some values of a column of a CSV file.
pub(in crate::sources::files) struct CsvColumn<'a> {
    pub name: &'a str,
    pub values: &'a ArrayRef,
    /// How other files spelt it.
    pub known: Option<&'a Spelling>,
    pub reading: &'a Reading,
}

/// What inference is to go by.
pub(crate) enum InferenceInput {
    /// The values in plain spelling.
    Values {
        values: ArrayRef,
        /// The spelling that they had, if it is certain enough to hold for other files.
        learned: Option<Spelling>,
    },
    /// The column stays text, for the reason in this warning.
    Doubt(Error),
}

/// The survey's verdict on a column, and the value that made the column ask for it.
struct Finding<'a> {
    verdict: SpellingVerdict,
    example: &'a str,
}

impl<'a> CsvColumn<'a> {
    /// The values, ready to be cast to `ty`.
    pub(crate) async fn plain_as(&self, ty: &DataType) -> Result<ArrayRef> {
        let options = &self.reading.options;
        if ty.is_numeric() {
            let values = self.plain_numbers(ty).await?;
            return Ok(as_stated(&values, options));
        }
        if types::is_datetime(ty)
            && options.pattern_for(ty).is_none()
            && let Some(Finding { verdict, example }) = self.survey_dates().await?
            && let SpellingVerdict::Settled { spelling, .. } = verdict
        {
            spelling.note(example, self.reading);
            return Ok(spelling.to_plain(self.values));
        }
        Ok(self.values.clone())
    }

    async fn plain_numbers(&self, ty: &DataType) -> Result<ArrayRef> {
        let Some(Finding { verdict, example }) = self.survey_numbers().await? else {
            return Ok(self.values.clone());
        };
        let spellings = match verdict {
            SpellingVerdict::Settled { spelling, .. } => {
                spelling.note(example, self.reading);
                return Ok(spelling.to_plain(self.values));
            }
            SpellingVerdict::Open(spellings) => spellings,
        };
        if self.survey().await?.has_semicolons {
            let name = self.name;
            let message = format!("values of `{name}` such as '{example}' can mean two things");
            let warning = self.warning(message, &spellings, example);
            self.reading.diagnostics.push(warning);
        }
        // Spark takes the commas of a decimal for those between thousands.
        if matches!(ty, DataType::Decimal128(..)) {
            return Ok(Spelling::Number(Point::Dot).to_plain(self.values));
        }
        Ok(self.values.clone())
    }

    /// The values for a column whose type is not known yet.
    pub(crate) async fn for_inference(&self) -> Result<InferenceInput> {
        let mut finding = self.survey_numbers().await?;
        if finding.is_none() && !self.has_stated_pattern() {
            finding = self.survey_dates().await?;
        }
        let options = &self.reading.options;
        let without_survey = || InferenceInput::Values {
            values: as_stated(self.values, options),
            learned: None,
        };
        let Some(Finding { verdict, example }) = finding else {
            return Ok(without_survey());
        };
        let is_spark = options.reader == Reader::Spark;
        // Code for Spark's reader expects such a column as text, and converts it by itself.
        let stays_text = is_spark && !is_plain_number(example);
        Ok(match verdict {
            SpellingVerdict::Settled { spelling, .. } if stays_text => {
                self.doubt(&[spelling], example)
            }
            SpellingVerdict::Settled {
                spelling,
                is_certain,
            } => InferenceInput::Values {
                values: spelling.to_plain(self.values),
                learned: is_certain.then_some(spelling),
            },
            SpellingVerdict::Open(spellings) if stays_text || !is_spark => {
                self.doubt(&spellings, example)
            }
            SpellingVerdict::Open(_) => without_survey(),
        })
    }

    /// Says why the column stays text, which might have any of the `spellings`.
    fn doubt(&self, spellings: &[Spelling], example: &str) -> InferenceInput {
        let name = self.name;
        let reason = match spellings {
            [Spelling::Number(_)] => "are not plain numbers",
            [Spelling::Date(_)] => "are not ISO dates",
            _ => "can mean two things",
        };
        let message =
            format!("`{name}` is read as text, because values such as '{example}' {reason}");
        InferenceInput::Doubt(self.warning(message, spellings, example))
    }

    /// A warning that offers to read `example` in each of the `spellings`.
    fn warning(&self, message: String, spellings: &[Spelling], example: &str) -> Error {
        let mut warning = Kind::Data.warning(message).at(&self.reading.options.place);
        for spelling in spellings {
            warning = match spelling {
                Spelling::Number(point) => point.offer(warning, example),
                Spelling::Date(style) => style.offer(warning, example, style.option()),
            };
        }
        warning
    }

    /// The trimmed values that have a digit.
    fn texts(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        with_digits(self.values.as_string())
    }

    /// Whether a pattern that the user gave reads the first value.
    fn has_stated_pattern(&self) -> bool {
        let first = self.texts().next();
        first.is_some_and(|text| self.reading.options.time_type_of(text).is_some())
    }

    async fn survey(&self) -> Result<&'a Survey> {
        let survey = &self.reading.survey;
        survey.get_or_try_init(|| Survey::of(self.reading)).await
    }

    /// Asks the survey, unless these values are plainly SQL's numbers. Most files are so read only
    /// once. None means that SQL's own rules hold.
    async fn survey_numbers(&self) -> Result<Option<Finding<'a>>> {
        let Some(example) = self.doubtful_number() else {
            return Ok(None);
        };
        if self.reading.options.point.is_some() {
            return Ok(None);
        }
        let Some(verdict) = self.survey().await?.numbers(self.name, self.known) else {
            return Ok(None);
        };
        if let SpellingVerdict::Settled { spelling, .. } = &verdict
            && *spelling == Spelling::Number(Point::Dot)
            && is_plain_number(example)
        {
            return Ok(None);
        }
        Ok(Some(Finding { verdict, example }))
    }

    /// A number that SQL cannot read, or else one such as `1.200` if all with a dot are like it.
    fn doubtful_number(&self) -> Option<&'a str> {
        let bytes = self.values.as_string::<i32>().value_data();
        let has_marks = memchr3(b',', b'\'', b' ', bytes).is_some() || !bytes.is_ascii();
        if has_marks && let Some(local) = self.texts().find(|text| is_local_number(text)) {
            return Some(local);
        }
        memchr(b'.', bytes)?;
        let mut dotted = self.texts().filter(|text| text.contains('.'));
        let first = dotted.clone().next()?;
        let may_be_thousands = dotted.all(|text| Point::Comma.plain(text).is_some());
        may_be_thousands.then_some(first)
    }

    /// Asks the survey, if the first value that is no ISO date is a date in some other style.
    async fn survey_dates(&self) -> Result<Option<Finding<'a>>> {
        let Some(example) = self.texts().find(|text| !is_iso(text)) else {
            return Ok(None);
        };
        if DateStyle::all_of(example).is_empty() {
            return Ok(None);
        }
        let verdict = self.survey().await?.dates(self.name, self.known);
        Ok(verdict.map(|verdict| Finding { verdict, example }))
    }
}

fn is_plain_number(text: &str) -> bool {
    text.parse::<f64>().is_ok()
}

/// Whether `text` is a number in some country, but not in SQL.
fn is_local_number(text: &str) -> bool {
    !is_plain_number(text) && Point::ALL.iter().any(|point| point.plain(text).is_some())
}

impl Spelling {
    /// The values in SQL's spelling. A value that is not spelt in this way stays as it is.
    fn to_plain(&self, values: &ArrayRef) -> ArrayRef {
        let style = match self {
            Self::Number(point) => return rewrite(values, |text| point.plain(text)),
            Self::Date(style) => style,
        };
        let parse = style.parser();
        let length = if style.has_clock() {
            usize::MAX
        } else {
            "2025-01-31".len()
        };
        rewrite(values, |text| {
            let timestamp = calendar::format_timestamp(parse(text)?);
            Some(timestamp.chars().take(length).collect())
        })
    }

    /// Notes that `example` is read in this spelling, with the option that says so.
    fn note(&self, example: &str, reading: &Reading) {
        match self {
            Self::Number(point) => {
                let number = point.plain(example).unwrap_or_default();
                let finding = format!("'{example}' is read as the number {number}");
                reading.note("Numbers", finding, Some(point.option()));
            }
            Self::Date(style) => {
                let label = if style.has_clock() { "Times" } else { "Dates" };
                let finding = format!("'{example}' is read as {}", style.pattern());
                reading.note(label, finding, Some(&style.option()));
            }
        }
    }
}

/// The numbers as the options `locale`, `nanValue`, `positiveInf` and `negativeInf` have them read.
fn as_stated(values: &ArrayRef, options: &ReadOptions) -> ArrayRef {
    let non_numbers = &options.csv.non_numbers;
    if options.point.is_none() && non_numbers.is_empty() {
        return values.clone();
    }
    rewrite(values, |text| {
        match non_numbers.iter().find(|(stated, _)| stated == text) {
            Some((_, plain)) => Some((*plain).to_owned()),
            None => options.point?.plain(text),
        }
    })
}

/// Replaces each value by what `plain` makes of its trimmed text, if that is anything.
fn rewrite(values: &ArrayRef, plain: impl Fn(&str) -> Option<String>) -> ArrayRef {
    let rewritten = values.as_string::<i32>().iter().map(|text| {
        let text = text?;
        match plain(text.trim()) {
            Some(plain) => Some(Cow::Owned(plain)),
            None => Some(Cow::Borrowed(text)),
        }
    });
    Arc::new(rewritten.collect::<StringArray>())
}
