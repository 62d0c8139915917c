//! The names of months in other languages. Patterns read only English ones.

use std::borrow::Cow;

use itertools::Itertools;

const ENGLISH: &str =
    "January February March April May June July August September October November December";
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
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Months {
    English,
    Other(&'static str),
    Unknown,
}

impl Months {
    /// Of a tag such as `de-DE`.
    pub(crate) fn of_locale(locale: &str) -> Self {
        let language = locale
            .split(['-', '_'])
            .next()
            .unwrap_or_default()
            .to_lowercase();
        match LANGUAGES.iter().find(|(known, _)| *known == language) {
            Some((_, names)) => Self::Other(names),
            None if language == "en" => Self::English,
            None => Self::Unknown,
        }
    }

    /// `text` with its month, or the start of that, as `pattern` reads it.
    pub(crate) fn in_english<'a>(self, text: &'a str, pattern: &str) -> Cow<'a, str> {
        let Self::Other(names) = self else {
            return text.into();
        };
        for word in text
            .split(|c: char| !c.is_alphabetic())
            .filter(|word| word.chars().count() >= 3)
        {
            // The only short name that is not the start of its long one.
            let start = word.to_lowercase().replace("mrt", "maa");
            let pairs = names.split(' ').zip(ENGLISH.split(' '));
            let Ok((_, english)) = pairs
                .filter(|(name, _)| name.starts_with(&start))
                .exactly_one()
            else {
                continue;
            };
            let english = if pattern.contains("MMMM") {
                english
            } else {
                &english[..3]
            };
            let with_period = format!("{word}.");
            let owns_period = text.contains(&with_period) && !pattern.contains("MMM.");
            return text
                .replacen(if owns_period { &with_period } else { word }, english, 1)
                .into();
        }
        text.into()
    }
}
