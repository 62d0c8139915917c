//! Finds the project's data files for a path or a table that the code reads.

mod names;

use std::collections::{BTreeMap, BTreeSet};

use globset::{GlobBuilder, GlobMatcher};
use itertools::Itertools;

pub(super) use self::names::DataFile;
use self::names::{format_of, is_about, stem, subject};
use super::choice::{Candidate, has_any, standing, words_of};
use super::reading::UNKNOWN;
use crate::location::Location;
use crate::project::glob;

const DATA_FOLDERS: [&str; 8] = [
    "data", "dataset", "datasets", "sample", "samples", "raw", "input", "landing",
];
const HEADER_BYTES: u64 = 4096;
const HEADER_LINES: usize = 8;

/// Files that belong together, in the order of their waves.
pub(super) type Waves = Vec<Vec<DataFile>>;

/// What the code wants to read.
pub(super) struct Wanted {
    /// The path up to the first part with a wildcard, or a table's name with slashes for periods.
    pub folder: String,
    /// What the name of a file must match.
    pub pattern: Option<Pattern>,
    pub formats: Vec<&'static str>,
    pub is_streamed: bool,
    /// The words of the queries that use it, among which are its columns.
    pub vocabulary: BTreeSet<String>,
}

/// The name of a file, perhaps with wildcards.
#[derive(Clone)]
pub(super) struct Pattern {
    text: String,
    /// None if the text is no pattern, which the update then reports.
    matcher: Option<GlobMatcher>,
}

impl Pattern {
    fn new(text: String) -> Self {
        let matcher = glob::compile(GlobBuilder::new(&text).case_insensitive(true)).ok();
        Self { text, matcher }
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        self.matcher.as_ref().is_some_and(|it| it.is_match(name))
    }
}

/// A path's folder, and the name or pattern of its files if it has one.
pub(super) fn split_path(path: &str) -> (String, Option<Pattern>) {
    let parts = path.trim_end_matches('/').split('/').collect_vec();
    let is_pattern = |part: &&str| part.contains(['*', '?', '[', '{']) || format_of(part).is_some();
    let fixed = parts.iter().position(is_pattern).unwrap_or(parts.len());
    let pattern = parts[fixed..]
        .last()
        .map(|name| Pattern::new(name.replace(UNKNOWN, "*")));
    (parts[..fixed].join("/"), pattern)
}

/// The paths that one with an unknown part may stand for: those with one of the `items` there, if the
/// project has data of that name.
pub(super) fn spell_out(path: &str, items: &BTreeSet<&String>, files: &[DataFile]) -> Vec<String> {
    let names = |file: &DataFile, item: &str| {
        let mut names = file.folders().into_iter().chain([file.stem()]);
        names.any(|name| is_about(name, stem(item)))
    };
    let mut paths = Vec::new();
    if path.matches(UNKNOWN).count() == 1 {
        let fitting = items
            .iter()
            .filter(|item| files.iter().any(|file| names(file, item)));
        paths.extend(fitting.map(|item| path.replace(UNKNOWN, item)));
    }
    if paths.is_empty() {
        paths.push(path.to_owned());
    }
    paths
}

impl Wanted {
    /// The files that would have a table's rows.
    pub(super) fn table(name: &[String]) -> Self {
        Self {
            folder: name.join("/"),
            pattern: None,
            formats: vec!["csv", "json", "parquet"],
            is_streamed: false,
            vocabulary: BTreeSet::new(),
        }
    }

    /// The name that its files or their folder should have.
    pub(super) fn name(&self) -> &str {
        match self.pattern.as_ref().map(|it| stem(&it.text)) {
            Some(stem) if !subject(stem).is_empty() => stem,
            _ => {
                let mut parts = self.folder.rsplit('/').take(2);
                parts
                    .find(|part| !subject(part).is_empty())
                    .unwrap_or_default()
            }
        }
    }

    fn accepts(&self, file: &DataFile) -> bool {
        let is_table_in_text = file.format == "text" && self.formats.contains(&"csv");
        let fits_format =
            self.formats.is_empty() || self.formats.contains(&file.format) || is_table_in_text;
        fits_format
            && self
                .pattern
                .as_ref()
                .is_none_or(|pattern| pattern.matches(file.name()))
    }

    /// Whether the file, or a folder of it, is named for this.
    pub(super) fn names(&self, file: &DataFile) -> bool {
        let has_own_name = self
            .pattern
            .as_ref()
            .is_some_and(|it| stem(&it.text).contains(char::is_alphanumeric));
        let in_folder = file
            .folders()
            .iter()
            .any(|folder| is_about(folder, self.name()));
        self.accepts(file) && (has_own_name || in_folder || is_about(file.stem(), self.name()))
    }

    /// Groups files into those that differ only in their wave, and ranks each group.
    pub(super) fn candidates<'a>(
        &self,
        files: impl Iterator<Item = &'a DataFile>,
    ) -> Vec<Candidate<Waves>> {
        let mut groups = BTreeMap::<_, Vec<DataFile>>::new();
        for file in files {
            let folders = file.folders().into_iter().filter(|it| !it.contains('='));
            let mut subjects = folders
                .map(subject)
                .filter(|it| !it.is_empty())
                .collect_vec();
            let is_in_own_folder = subjects.contains(&subject(self.name()));
            if !is_in_own_folder && self.pattern.is_none() {
                subjects.push(subject(file.stem()));
            }
            groups
                .entry((subjects, file.format, standing(&file.path)))
                .or_default()
                .push(file.clone());
        }
        groups
            .into_values()
            .map(|files| self.candidate(files))
            .collect()
    }

    fn candidate(&self, mut files: Vec<DataFile>) -> Candidate<Waves> {
        files.sort_by_key(|file| file.wave(self.is_streamed));
        let label = files
            .first()
            .map(|file| file.path.clone())
            .unwrap_or_default();
        let own_words = words_of(&self.folder);
        let shared = words_of(&label)
            .into_iter()
            .unique()
            .filter(|word| own_words.contains(word));
        let rank =
            standing(&label) + shared.count() as i64 + i64::from(has_any(&label, &DATA_FOLDERS));
        let waves = files.chunk_by(|a, b| a.wave(self.is_streamed) == b.wave(self.is_streamed));
        Candidate {
            label,
            rank,
            value: waves.map(<[_]>::to_vec).collect(),
        }
    }

    /// The files whose headers have most of the columns that the queries name.
    pub(super) async fn by_header<'a>(
        &self,
        project: &Location,
        files: Vec<&'a DataFile>,
    ) -> Vec<&'a DataFile> {
        let mut scored = Vec::new();
        for file in files.into_iter().filter(|file| self.accepts(file)) {
            for columns in headers(project, file).await.unwrap_or_default() {
                let known = columns.intersection(&self.vocabulary).count();
                if known >= 2 && known * 2 >= columns.len() {
                    scored.push((known, file));
                    break;
                }
            }
        }
        let best = scored.into_iter().max_set_by_key(|(known, _)| *known);
        best.into_iter().map(|(_, file)| file).collect()
    }

    /// Where in the wanted folder each file of the `waves` goes.
    pub(super) fn destinations(&self, waves: &Waves) -> Vec<Vec<String>> {
        let own_name = self
            .pattern
            .as_ref()
            .filter(|it| !it.text.contains(['*', '?', '[', '{']));
        let mut taken = BTreeSet::new();
        let mut place = |file: &DataFile| {
            let partitions = file.folders().into_iter().filter(|it| it.contains('='));
            let folder: String = partitions.map(|it| format!("{it}/")).collect();
            let name = own_name.map_or(file.name(), |it| &it.text);
            let (stem, ending) = name.split_at(stem(name).len());
            let mut path = format!("{folder}{name}");
            if !taken.insert(path.clone()) {
                path = format!(
                    "{folder}{stem}_{}{ending}",
                    words_of(&file.folders().join("/")).join("_")
                );
            }
            path
        };
        let count = if own_name.is_some() { 1 } else { waves.len() };
        let waves = waves.iter().take(count);
        waves
            .map(|wave| wave.iter().map(&mut place).collect())
            .collect()
    }
}

/// Each list of names, in lower case, that may be a text file's columns. A title may stand above them.
async fn headers(project: &Location, file: &DataFile) -> Option<Vec<BTreeSet<String>>> {
    let place = project.join(&file.path).ok()?;
    let size = place.metadata().await.ok()??.size;
    let bytes = place.read_range(0..size.min(HEADER_BYTES)).await.ok()?;
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    let name = |text: &str| {
        text.trim_matches(|c: char| !c.is_alphanumeric() && c != '_')
            .to_owned()
    };
    match file.format {
        "csv" => {
            let lines = text.split(['\n', '\r']).filter(|line| !line.is_empty());
            let names = |line: &str| line.split([',', ';', '\t', '|']).map(name).collect();
            Some(lines.take(HEADER_LINES).map(names).collect())
        }
        "json" => {
            let pairs = text.split('"').tuple_windows();
            let keys = pairs.filter(|(_, after)| after.trim_start().starts_with(':'));
            Some(vec![keys.map(|(key, _)| name(key)).collect()])
        }
        _ => None,
    }
}
