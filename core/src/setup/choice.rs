//! Picks the likeliest of several readings, or leaves that to the user.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind};
use serde::Serialize;
use ts_rs::TS;

/// The option that the user has chosen for each question, by its text.
pub type Answers = BTreeMap<String, String>;

/// A choice between readings that are as likely.
#[derive(Clone, PartialEq, Serialize, TS)]
#[ts(rename = "SetupQuestion")]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
}

impl Question {
    /// The error for a set-up that has no one to ask.
    pub fn unanswered(&self) -> Error {
        let options = self.options.join(" and ");
        Kind::Invalid.error(format!("{} {options} are as likely", self.text))
    }
}

pub(super) struct Candidate<T> {
    pub label: String,
    /// Higher is likelier.
    pub rank: i64,
    pub value: T,
}

/// Folders whose files are seldom the real ones.
const DOUBTFUL: [&str; 12] = [
    "test",
    "tests",
    "fixtures",
    "old",
    "backup",
    "bak",
    "archive",
    "copy",
    "draft",
    "scratch",
    "deprecated",
    "docs",
];

pub(super) struct Chooser<'a> {
    pub answers: &'a Answers,
    /// The questions that have no answer yet.
    pub open: Vec<Question>,
}

impl Chooser<'_> {
    /// The best candidate. While a question is open, that is the first of the best.
    pub(super) fn choose<T>(&mut self, text: String, candidates: Vec<Candidate<T>>) -> Option<T> {
        let best = candidates.into_iter().max_set_by_key(|it| it.rank);
        let best = best
            .into_iter()
            .unique_by(|it| it.label.clone())
            .collect_vec();
        let options = best.iter().map(|it| it.label.clone()).collect_vec();
        let answer = options
            .iter()
            .position(|it| self.answers.get(&text) == Some(it));
        let question = Question { text, options };
        if best.len() > 1 && answer.is_none() && !self.open.contains(&question) {
            self.open.push(question);
        }
        best.into_iter().nth(answer.unwrap_or(0)).map(|it| it.value)
    }
}

/// The runs of letters and of digits in a text, in lower case. A capital starts a new one.
pub(super) fn words_of(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, character) in " ".chars().chain(text.chars()).tuple_windows() {
        let changes_kind = before.is_numeric() != character.is_numeric();
        if changes_kind || (before.is_lowercase() && character.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub(super) fn has_any(text: &str, words: &[&str]) -> bool {
    words_of(text)
        .iter()
        .any(|word| words.contains(&word.as_str()))
}

/// A rank that only tells the paths of tests, drafts and copies from the others.
pub(super) fn standing(path: &str) -> i64 {
    if has_any(path, &DOUBTFUL) { -10 } else { 0 }
}
