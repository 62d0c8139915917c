//! The names of months in other languages. Patterns read only English ones.

use std::borrow::Cow;

use itertools::Itertools;

const ENGLISH: &str =
    "January February March April May June July August September October November December";
/// The names of the months in lower case, by the code of their language.
const LANGUAGES: [(&str, &str); 9] = [
    (
        "da",
        "januar februar marts april maj juni juli august september oktober november december",
    ),
    (
        "de",
        "januar februar märz april mai juni juli august september oktober november dezember",
    ),
    (
        "es",
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    ),
    (
        "fr",
        "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    ),
    (
        "it",
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre \
         novembre dicembre",
    ),
    (
        "nb",
        "januar februar mars april mai juni juli august september oktober november desember",
    ),
    (
        "nl",
        "januari februari maart april mei juni juli augustus september oktober november december",
    ),
    (
        "pt",
        "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    ),
    (
        "sv",
        "januari februari mars april maj juni juli augusti september oktober november december",
    ),
];

/// The language in which files name months.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Months {
    English,
    /// A language that has these names.
    Other(&'static str),
    /// A language whose names are not known here.
    Unknown,
}

impl Months {
    /// The language of a locale such as `de-DE`.
    pub(crate) fn of_locale(locale: &str) -> Self {
        let language = locale.split(['-', '_']).next().unwrap_or_default();
        let language = language.to_lowercase();
        match LANGUAGES.iter().find(|(known, _)| *known == language) {
            Some((_, names)) => Self::Other(names),
            None if language == "en" => Self::English,
            None => Self::Unknown,
        }
    }

    /// `text` with the name of its month, whole or short, in the English that `pattern` reads.
    pub(crate) fn in_english<'a>(self, text: &'a str, pattern: &str) -> Cow<'a, str> {
        let Self::Other(names) = self else {
            return text.into();
        };
        for word in text.split(|c: char| !c.is_alphabetic()) {
            let Some(english) = english_month(word, names) else {
                continue;
            };
            let english = if pattern.contains("MMMM") {
                english
            } else {
                &english[..3]
            };
            // The period of an abbreviation goes with it, unless the pattern expects one.
            let with_period = format!("{word}.");
            let owns_period = text.contains(&with_period) && !pattern.contains("MMM.");
            let foreign = if owns_period { &with_period } else { word };
            return text.replacen(foreign, english, 1).into();
        }
        text.into()
    }
}

/// The English for the only one of the `names` that starts with `word`, of three letters or more.
fn english_month(word: &str, names: &str) -> Option<&'static str> {
    if word.chars().count() < 3 {
        return None;
    }
    // The only short name that is not the start of its long one.
    let start = word.to_lowercase().replace("mrt", "maa");
    let pairs = names.split(' ').zip(ENGLISH.split(' '));
    let matching = pairs.filter(|(name, _)| name.starts_with(&start));
    let (_, english) = matching.exactly_one().ok()?;
    Some(english)
}
