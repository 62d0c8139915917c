//! Java's date patterns, such as `dd/MM/yyyy HH:mm`.
//!
//! A pattern's text is compiled once into a list of elements, which then formats or parses times.

mod compile;
mod format;
mod parse;

use std::rc::Rc;

use super::cache::PatternCache;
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

    /// Compiles a pattern as [`Self::get`] does, but refuses one that can only format.
    pub(crate) fn for_parsing(text: &str) -> Result<Rc<Self>> {
        let pattern = Self::get(text)?;
        if let Some(letter) = pattern.unreadable_letter() {
            bail!(
                Invalid,
                "Spark only writes {letter}, and cannot read it in the pattern '{text}'"
            );
        }
        Ok(pattern)
    }

    /// The first letter that Spark can write but not read.
    fn unreadable_letter(&self) -> Option<char> {
        self.0.iter().find_map(|element| match element {
            Element::Field {
                letter: letter @ ('E' | 'F' | 'q' | 'Q'),
                ..
            } => Some(*letter),
            Element::Optional(section) => section.unreadable_letter(),
            _ => None,
        })
    }
}

/// The name of a month or weekday as a field of this width has it: `MMM` is Jan and `MMMM` January.
fn name_for_width(name: &str, width: usize) -> &str {
    if width < 4 { &name[..3] } else { name }
}
