//! `why` and `why-not`.

use comfy_table::{Table, presets};
use itertools::Itertools;
use lakeloom_core::explain::{Fate, Layer, Question, Sample};
use lakeloom_sql::diagnostic::{Kind, Result, count};
use serde::Serialize;

use super::Invocation;
use super::arguments::QuestionArguments;
use super::terminal::{harmless, print};

/// How many rows of each kind are shown.
const SHOWN_ROWS: usize = 10;

impl QuestionArguments {
    fn question(&self) -> Question {
        Question {
            dataset: self.dataset.clone(),
            condition: self.condition.clone(),
            max_rows: (!self.json).then_some(SHOWN_ROWS),
        }
    }
}

pub(super) async fn why(invocation: &Invocation, asked: &QuestionArguments) -> Result<()> {
    let answer = invocation.open().await?.why(&asked.question()).await?;
    if asked.json {
        return print_json(&answer);
    }
    let parts = answer
        .layers
        .iter()
        .map(|layer| section(&layer_heading(layer), &layer.sample));
    print_parts(parts, &answer.gaps)
}

pub(super) async fn why_not(
    invocation: &Invocation,
    asked: &QuestionArguments,
    source: &str,
) -> Result<()> {
    let answer = invocation
        .open()
        .await?
        .why_not(&asked.question(), source)
        .await?;
    if asked.json {
        return print_json(&answer);
    }
    let parts = answer
        .fates
        .iter()
        .map(|fate| section(&fate_heading(fate), &fate.sample));
    print_parts(parts, &answer.gaps)
}

fn print_json(answer: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(answer)
        .map_err(|error| Kind::Engine.error(error.to_string()))?;
    print(&format!("{json}\n"))
}

fn print_parts(parts: impl Iterator<Item = String>, gaps: &[String]) -> Result<()> {
    let gaps = gaps
        .iter()
        .map(|gap| format!("Not known: {}\n", harmless(gap)));
    print(&parts.chain(gaps).join("\n"))
}

fn layer_heading(layer: &Layer) -> String {
    let mut heading = format!(
        "{} of {}",
        count(layer.sample.total_rows as u64, "row"),
        layer.node
    );
    if let Some(reader) = &layer.reader {
        if let Some(version) = layer.version {
            heading += &format!(" at version {version}");
        }
        heading += &format!(", read by {reader}");
    }
    if let Some(role) = &layer.role {
        heading += &format!(": {role}");
    }
    heading
}

fn fate_heading(fate: &Fate) -> String {
    let rows = count(fate.sample.total_rows as u64, "row");
    let Some(place) = &fate.position else {
        return format!("{rows} arrived in {}", fate.dataset);
    };
    let cell = place
        .cell
        .map(|cell| format!(" (cell {cell})"))
        .unwrap_or_default();
    format!(
        "{rows} lost in {}: {}\n --> {}{cell}:{}:{}",
        fate.dataset, fate.reason, place.path, place.line, place.column
    )
}

/// A heading, and a table of rows. Those of files start with their `FILE:LINE`.
fn section(heading: &str, sample: &Sample) -> String {
    let has_places = sample.rows.iter().any(|row| row.file.is_some());
    let names = has_places
        .then_some("from")
        .into_iter()
        .chain(sample.columns.iter().map(String::as_str));
    let mut table = Table::new();
    table
        .load_preset(presets::UTF8_FULL_CONDENSED)
        .set_header(names.map(harmless));
    for row in &sample.rows {
        let place = row
            .file
            .as_ref()
            .zip(row.line)
            .map(|(file, line)| format!("{file}:{line}"));
        let values = row
            .values
            .iter()
            .map(|value| value.as_deref().unwrap_or("NULL"));
        table.add_row(place.as_deref().into_iter().chain(values).map(harmless));
    }
    let mut text = format!("{}\n{table}\n", harmless(heading));
    if sample.rows.len() < sample.total_rows {
        text += &format!(
            "and {} more; --json gives them all\n",
            sample.total_rows - sample.rows.len()
        );
    }
    text
}
