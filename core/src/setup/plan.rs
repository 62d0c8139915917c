//! What a set-up would do, with a reason for each part.

use itertools::Itertools;
use lakeloom_sql::diagnostic::count;
use lakeloom_sql::name::{SchemaName, TableName};
use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use super::choice::Question;
use super::landing::Landing;
use crate::project::code::Cell;

/// How many paths a line names before it counts the rest.
const MAX_NAMED: usize = 3;

#[derive(Default)]
pub struct Plan {
    /// The plan holds only once these have answers.
    pub questions: Vec<Question>,
    /// What the code needs and the project does not have.
    pub missing: Vec<Line>,
    pub(super) settings: Vec<Setting>,
    pub(super) schemas: Vec<SchemaName>,
    pub(super) landings: Vec<Landing>,
    pub(super) loads: Vec<Load>,
    /// In the order in which they run.
    pub(super) runs: Vec<Run>,
}

/// A step or a lack, as the user is told of it.
#[derive(Serialize, TS)]
#[ts(rename = "SetupLine")]
pub struct Line {
    pub text: String,
    pub reason: String,
}

/// An entry of pipeline.yml.
pub(super) struct Setting {
    section: Option<&'static str>,
    key: String,
    value: Value,
    reason: String,
}

/// A table to be made of files.
pub(super) struct Load {
    pub table: TableName,
    pub paths: Vec<String>,
    pub format: &'static str,
    pub reason: String,
}

/// A part of a script.
pub(super) struct Run {
    pub path: String,
    /// The schema in which it starts, if that is not the default one.
    pub start: Option<SchemaName>,
    pub steps: Vec<Cell>,
    /// How many steps the whole script has.
    pub out_of: usize,
    pub reason: String,
}

impl Line {
    pub(super) fn new(text: String, reason: String) -> Self {
        Self { text, reason }
    }
}

impl Setting {
    pub(super) fn new(
        section: Option<&'static str>,
        key: &str,
        value: impl Serialize,
        reason: String,
    ) -> Self {
        Self {
            section,
            key: key.to_owned(),
            value: json!(value),
            reason,
        }
    }

    /// JSON is YAML too, and keeps any text a text.
    fn entry(&self) -> String {
        match self.section {
            Some(_) => format!("{}: {}", json!(self.key), self.value),
            None => format!("{}: {}", self.key, self.value),
        }
    }

    pub(super) fn line(&self, verb: &str) -> Line {
        let place = self
            .section
            .map(|it| format!(" under `{it}`"))
            .unwrap_or_default();
        Line::new(
            format!("{verb} {}{place} in pipeline.yml", self.entry()),
            self.reason.clone(),
        )
    }
}

impl Plan {
    /// All that it would do, in order. With no lines there is nothing to do.
    pub fn lines(&self) -> Vec<Line> {
        let mut lines = self.settings.iter().map(|it| it.line("Set")).collect_vec();
        for schema in &self.schemas {
            let text = format!("Create the schema {schema}");
            lines.push(Line::new(
                text,
                "a script uses it, and none creates it".into(),
            ));
        }
        lines.extend(
            self.landings
                .iter()
                .filter(|it| it.landed == 0)
                .map(Landing::line),
        );
        for Load {
            table,
            paths,
            reason,
            ..
        } in &self.loads
        {
            lines.push(Line::new(
                format!("Load {} into the table {table}", listed(paths)),
                reason.clone(),
            ));
        }
        for run in &self.runs {
            let mut text = format!("Run {}", run.path);
            if let Some(schema) = &run.start {
                text += &format!(" in {schema}");
            }
            if run.steps.len() < run.out_of {
                text += &format!(
                    ", only {} of its {} statements and cells",
                    run.steps.len(),
                    run.out_of
                );
            }
            lines.push(Line::new(text, run.reason.clone()));
        }
        lines
    }

    /// Whether it has more than a catalog and a schema, without which a pipeline may well run.
    pub fn supplies_anything(&self) -> bool {
        let names = self.settings.iter().filter(|it| it.section.is_none());
        self.lines().len() > names.count()
    }

    /// The text of pipeline.yml.
    pub(super) fn settings_file(&self) -> String {
        let mut text = "# Written by `lakeloom setup`. It is yours to edit.\n".to_owned();
        let by_section = self.settings.iter().sorted_by_key(|it| it.section);
        for (section, settings) in &by_section.chunk_by(|it| it.section) {
            text += &section.map_or("\n".into(), |name| format!("\n{name}:\n"));
            let indent = if section.is_some() { "  " } else { "" };
            for setting in settings {
                let reason = setting.reason.replace(char::is_control, " ");
                text += &format!("{indent}# Because {reason}.\n{indent}{}\n", setting.entry());
            }
        }
        text
    }
}

pub(super) fn listed(paths: &[String]) -> String {
    let named = paths.iter().take(MAX_NAMED).join(", ");
    match paths.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named} and {}", count(more as u64, "other file")),
    }
}
