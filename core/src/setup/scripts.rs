//! Finds the script that makes a table or writes a folder, and how much of it has to run.

use std::collections::BTreeSet;

use itertools::Itertools;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::name::{SchemaName, TableName};

use super::choice::{Candidate, has_any, standing};
use super::reading::{CodeFile, Name, Reading, Statement, UNKNOWN, last};

const SET_UP_WORDS: [&str; 8] = [
    "setup",
    "init",
    "create",
    "seed",
    "generate",
    "prepare",
    "bootstrap",
    "initial",
];
/// The words of a comment that announces later rows.
const LATER_WORDS: [&str; 9] = [
    "day",
    "next",
    "later",
    "incremental",
    "new",
    "second",
    "more",
    "after",
    "simulate",
];

/// A file that is no source of the pipeline's.
#[derive(Clone, Copy)]
pub(super) struct Script<'a> {
    pub reading: &'a Reading<'a>,
    /// The schema that completes its names.
    pub default: &'a SchemaName,
}

impl<'a> Script<'a> {
    pub(super) fn has(&self, names: &[Name], table: &TableName) -> bool {
        names
            .iter()
            .any(|name| self.default.complete(name).is_ok_and(|it| it == *table))
    }

    /// Itself as a candidate. A set-up by its name goes first.
    pub(super) fn candidate<T>(self, value: T) -> Candidate<(Self, T)> {
        let path = self.reading.path();
        let rank = standing(path) + i64::from(has_any(path, &SET_UP_WORDS));
        Candidate {
            label: path.to_owned(),
            rank,
            value: (self, value),
        }
    }

    /// The step that creates a table or a lake view.
    pub(super) fn creation_of(&self, table: &TableName) -> Option<usize> {
        let mut statements = self.reading.statements.iter();
        let creation = statements
            .find(|it| self.has(&it.creates, table) || self.has(&it.lake_views, table))?;
        Some(self.step_that_runs(creation))
    }

    /// The step at which a table has its first rows: the last of a run of INSERTs in one cell.
    pub(super) fn first_load_of(&self, table: &TableName) -> Option<usize> {
        let statements = &self.reading.statements;
        let fills = |it: &Statement| self.has(&it.fills, table) || self.has(&it.lake_views, table);
        let first = statements.iter().position(fills)?;
        let cell = |it: &Statement| self.reading.steps[it.step].source.origin();
        let goes_on = |it: &&Statement| {
            fills(it) && cell(it) == cell(&statements[first]) && !self.is_announced_as_later(it)
        };
        let last = statements[first + 1..].iter().take_while(goes_on).last();
        Some(self.step_that_runs(last.unwrap_or(&statements[first])))
    }

    /// Whether the comments between a statement and the one before it speak of later rows.
    fn is_announced_as_later(&self, statement: &Statement) -> bool {
        let step = &self.reading.steps[statement.step];
        let before = &step.source.text()[..step.code.range_in(&step.source).start];
        let comments = before.rsplit(';').next().unwrap_or_default();
        let own_comments = step
            .code
            .text()
            .lines()
            .take_while(|it| it.trim().is_empty() || it.trim().starts_with("--"));
        own_comments
            .chain([comments])
            .any(|text| has_any(text, &LATER_WORDS))
    }

    /// The first step that writes into a folder.
    pub(super) fn writing_of(&self, folder: &str) -> Option<usize> {
        let plain = |path: &'_ str| {
            path.trim_start_matches("dbfs:")
                .trim_start_matches("/dbfs")
                .to_owned()
        };
        let folder = plain(folder);
        let reaches = |path: &String| {
            let path = plain(path);
            match path.split_once(UNKNOWN) {
                Some((start, _)) if start.len() > 1 && folder.starts_with(start) => true,
                _ => format!("{path}/").starts_with(&format!("{folder}/")),
            }
        };
        let writes = |it: &&Statement| {
            let is_indirect = it
                .paths_written
                .iter()
                .any(|path| path.starts_with(UNKNOWN));
            it.paths_written.iter().any(reaches)
                || (is_indirect && self.reading.all(|it| &it.paths_named).any(reaches))
        };
        self.reading
            .statements
            .iter()
            .find(writes)
            .map(|it| self.step_that_runs(it))
    }

    /// A statement's own step, or if that only defines a function, the next one that calls it.
    fn step_that_runs(&self, statement: &Statement) -> usize {
        let code = self.reading.steps[statement.step]
            .code
            .text()
            .to_lowercase();
        let is_called_there =
            |function: &&String| code.matches(&format!("{function}(")).count() > 1;
        let uncalled = statement
            .functions
            .iter()
            .filter(|it| !is_called_there(it))
            .collect_vec();
        let mut later = self
            .reading
            .statements
            .iter()
            .filter(|it| it.step > statement.step);
        let call = later.find(|it| {
            uncalled
                .iter()
                .any(|function| it.vocabulary.contains(*function))
        });
        call.unwrap_or(statement).step
    }

    /// The steps up to `last`, without those that only undo or add to the first load of a table.
    pub(super) fn steps_up_to(&self, last: usize, tables: &BTreeSet<TableName>) -> Vec<usize> {
        let loads = tables
            .iter()
            .filter_map(|table| Some((table, self.first_load_of(table)?)))
            .collect_vec();
        let is_load = |step: usize| loads.iter().any(|(_, load)| *load == step);
        let comes_later = |it: &Statement| {
            let touches = |table| self.has(&it.fills, table) || self.has(&it.changes, table);
            loads
                .iter()
                .any(|(table, load)| it.step > *load && touches(table))
        };
        let later = self
            .reading
            .statements
            .iter()
            .filter(|it| comes_later(it) && !is_load(it.step));
        let left_out: BTreeSet<usize> = later.map(|it| it.step).collect();
        (0..=last).filter(|step| !left_out.contains(step)).collect()
    }
}

/// Has each script start where others look for its tables. Its author chose that schema in a menu.
pub(super) fn choose_starts(files: &mut [CodeFile], conf: &Conf, default: &SchemaName) {
    let readings = files.iter().map(|file| file.read(conf)).collect_vec();
    let starts = readings
        .iter()
        .map(|script| start_of(script, &readings, default))
        .collect_vec();
    for (file, start) in files.iter_mut().zip(starts) {
        file.start = file.start.take().or(start);
    }
}

fn start_of(script: &Reading, readings: &[Reading], default: &SchemaName) -> Option<SchemaName> {
    let others = readings
        .iter()
        .filter(|other| other.path() != script.path());
    let defined = readings
        .iter()
        .flat_map(|it| it.all(|it| &it.defines))
        .filter_map(|name| default.complete(name).ok())
        .collect_vec();
    let reads = others
        .flat_map(|it| it.all(|it| &it.reads))
        .filter_map(|name| default.complete(name).ok());
    let reads = reads.filter(|table| !defined.contains(table)).collect_vec();
    let plain_names = script
        .all(|it| &it.creates)
        .filter(|name| name.len() == 1)
        .map(last)
        .collect_vec();
    let theirs = reads
        .iter()
        .filter(|table| plain_names.contains(&table.table.as_str()));
    let schema = theirs.map(|table| &table.schema).all_equal_value().ok()?;
    (schema != default).then(|| schema.clone())
}
