//! Java's date patterns, such as `dd/MM/yyyy HH:mm`.
//!
//! A pattern's text is compiled once into a list of elements, which then formats or parses times.

mod compile;
mod format;
mod legacy;
mod parse;

use std::rc::Rc;

pub use legacy::Legacy;

use super::cache::PatternCache;
use super::calendar::Zone;
use crate::diagnostic::{Result, bail};

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(crate) const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// A compiled date pattern.
pub struct Pattern(Vec<Element>);

/// One element of a pattern.
enum Element {
    Literal(String),
    /// A run of one letter, such as `yyyy`, which stands for a field of the time.
    Field {
        letter: char,
        width: usize,
    },
    /// A section in square brackets, which a parsed text may lack.
    Optional(Pattern),
}

impl Pattern {
    /// Compiles a pattern, unless this thread has lately done so.
    pub fn get(text: &str) -> Result<Rc<Self>> {
        thread_local!(static CACHE: PatternCache<Pattern> = const { PatternCache::new() });
        CACHE.with(|cache| cache.get(text, compile::compile))
    }

    /// The first of some `letters` that it has.
    fn first_of(&self, letters: &str) -> Option<char> {
        self.0.iter().find_map(|element| match element {
            Element::Field { letter, .. } if letters.contains(*letter) => Some(*letter),
            Element::Optional(section) => section.first_of(letters),
            _ => None,
        })
    }
}

/// The rules by which a session takes the user's patterns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rules {
    Modern,
    Legacy(Legacy),
}

/// A pattern of the user's, with the rules that it was compiled by.
pub struct UserPattern {
    pattern: Rc<Pattern>,
    rules: Rules,
}

impl Rules {
    pub fn compile(self, text: &str) -> Result<UserPattern> {
        thread_local!(static CACHE: PatternCache<Pattern> = const { PatternCache::new() });
        let pattern = match self {
            Self::Modern => Pattern::get(text)?,
            Self::Legacy(_) => CACHE.with(|cache| cache.get(text, legacy::compile))?,
        };
        Ok(UserPattern {
            pattern,
            rules: self,
        })
    }

    /// Fails unless times can be read by a pattern, and not only written.
    pub(crate) fn check_reads(self, text: &str) -> Result<()> {
        let pattern = self.compile(text)?.pattern;
        match self {
            Self::Modern if let Some(letter) = pattern.first_of("EFqQ") => {
                bail!(
                    Invalid,
                    "Spark only writes {letter}, and cannot read it in the pattern '{text}'"
                )
            }
            Self::Legacy(_) if let Some(letter) = pattern.first_of(legacy::OF_WEEKS) => {
                bail!(
                    Unsupported,
                    "reading the week-based letter {letter} in the pattern '{text}' is not supported; a year is `yyyy`"
                )
            }
            _ => Ok(()),
        }
    }

    /// The rules for JSON and CSV.
    pub fn for_files(self) -> Self {
        match self {
            Self::Modern => self,
            Self::Legacy(rules) => Self::Legacy(Legacy {
                has_fractions: true,
                ..rules
            }),
        }
    }
}

impl UserPattern {
    /// An instant as a clock in `zone` shows it.
    pub fn format(&self, instant: i64, zone: Zone) -> Option<String> {
        match self.rules {
            Rules::Modern => self.pattern.format(instant, zone),
            Rules::Legacy(rules) => rules.format(&self.pattern, instant, zone),
        }
    }

    /// The instant that `text` stands for. `zone` serves unless the text has its own.
    pub fn parse(&self, text: &str, zone: Zone) -> Option<i64> {
        match self.rules {
            Rules::Modern => self.pattern.parse(text, zone),
            Rules::Legacy(rules) => rules.parse(&self.pattern, text, zone),
        }
    }
}

/// The name of a month or weekday as a field of this width has it: `MMM` is Jan and `MMMM` January.
fn name_for_width(name: &str, width: usize) -> &str {
    if width < 4 { &name[..3] } else { name }
}
