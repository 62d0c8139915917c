//! What the name of a data file tells: what it is about, and when it arrives.

use itertools::Itertools;

use crate::setup::choice::{has_any, words_of};

/// The format for each extension.
const FORMATS: [(&str, &str); 10] = [
    ("csv", "csv"),
    ("tsv", "csv"),
    ("txt", "text"),
    ("log", "text"),
    ("json", "json"),
    ("jsonl", "json"),
    ("ndjson", "json"),
    ("parquet", "parquet"),
    ("xml", "xml"),
    ("xlsx", "excel"),
];
/// Words that mark a later wave.
const LATER: [&str; 12] = [
    "incremental",
    "increment",
    "incr",
    "inc",
    "update",
    "updates",
    "updated",
    "new",
    "later",
    "next",
    "second",
    "additional",
];
/// Words that, like those above and like numbers, do not say what a file is about.
const FILLERS: &str = "initial init base full historical first day week month batch wave part load run v raw data \
    dataset sample source src file files csv json parquet streaming landing bronze stg dim fact";
/// Folders with what a pipeline gives, and not with what it takes.
const RESULTS: [&str; 5] = ["expected", "output", "outputs", "result", "results"];

#[derive(Clone, PartialEq)]
pub(in crate::setup) struct DataFile {
    pub path: String,
    pub format: &'static str,
}

/// The order in which files arrive.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wave {
    is_later: bool,
    numbers: Vec<u64>,
}

impl DataFile {
    pub(in crate::setup) fn at(path: String) -> Option<Self> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let format = format_of(name).filter(|_| !has_any(folder, &RESULTS))?;
        Some(Self { path, format })
    }

    pub(super) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(&self.path)
    }

    pub(super) fn folders(&self) -> Vec<&str> {
        self.path.split('/').dropping_back(1).collect()
    }

    pub(super) fn stem(&self) -> &str {
        stem(self.name())
    }

    /// Numbers part the waves only of a stream: a table that is read whole may well lie in
    /// `2024.csv` and `2025.csv`. Those of Spark's own files, `part-00001`, never do.
    pub(super) fn wave(&self, is_streamed: bool) -> Wave {
        let mut numbered = self.folders();
        if !self.stem().starts_with("part-") {
            numbered.push(self.stem());
        }
        let words = numbered
            .into_iter()
            .filter(|_| is_streamed)
            .flat_map(words_of);
        Wave {
            is_later: has_any(&self.path, &LATER),
            numbers: words.filter_map(|word| word.parse().ok()).collect(),
        }
    }
}

pub(super) fn format_of(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
    let known = FORMATS.iter().find(|(known, _)| *known == extension);
    known.map(|(_, format)| *format)
}

pub(super) fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler == word)
}

fn marks_wave(word: &str) -> bool {
    LATER.contains(&word) || word.chars().all(char::is_numeric)
}

/// The words of a name that say what it is about, run together and in the singular.
pub(super) fn subject(name: &str) -> String {
    let words = words_of(name).into_iter();
    let subject: String = words
        .filter(|word| !is_filler(word) && !marks_wave(word))
        .collect();
    subject.trim_end_matches('s').to_owned()
}

/// Whether a file or folder of this `name` is about `wanted`, and has any mark of a wave that
/// `wanted` has itself.
pub(super) fn is_about(name: &str, wanted: &str) -> bool {
    let words = words_of(name);
    let mut marks = words_of(wanted).into_iter().filter(|word| marks_wave(word));
    let subject_wanted = subject(wanted);
    !subject_wanted.is_empty()
        && subject(name) == subject_wanted
        && marks.all(|mark| words.contains(&mark))
}
