//! Outcomes as Jupyter has them: a notebook of format 4, and the bundles of its outputs.

use comfy_table::{Table, presets};
use itertools::Itertools;
use lakeloom_core::protocol::ShownOutcome;
use lakeloom_core::report::{Status, word};
use lakeloom_sql::diagnostic::{Diagnostic, count};
use serde_json::{Value, json};

use super::exec::RecordedCell;
use super::terminal::harmless;

/// The notebook with the outputs of its `cells`. If the `original` file is a notebook of this
/// format, all else in it stays as it is.
pub(super) fn notebook(original: &[u8], cells: &[RecordedCell]) -> Value {
    let parsed = serde_json::from_slice::<Value>(original).ok();
    let mut notebook = match parsed.filter(|notebook| notebook["cells"].is_array()) {
        Some(notebook) => notebook,
        None => blank_notebook(cells),
    };
    let saved_cells = notebook["cells"].as_array_mut().into_iter().flatten();
    let mut executed = 0;
    for (saved, cell) in saved_cells.zip(cells) {
        if saved["cell_type"] != "code" {
            continue;
        }
        let has_run = cell.report.status != Status::Skipped;
        executed += usize::from(has_run);
        saved["execution_count"] = json!(has_run.then_some(executed));
        let outcomes = cell.outcomes.iter().map(output);
        saved["outputs"] = outcomes
            .chain(cell.report.diagnostics.iter().map(problem))
            .collect();
    }
    notebook
}

/// A Python notebook with the text of these cells.
fn blank_notebook(cells: &[RecordedCell]) -> Value {
    let blank = |RecordedCell { report, .. }: &RecordedCell| {
        let mut source = report.source.clone();
        if report.language == "sql" && !source.trim_start().starts_with('%') {
            source.insert_str(0, "%sql\n");
        }
        let kind = if report.language == "markdown" {
            "markdown"
        } else {
            "code"
        };
        json!({"cell_type": kind, "metadata": {}, "source": source})
    };
    json!({
        "cells": cells.iter().map(blank).collect_vec(),
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
        "nbformat": 4,
        "nbformat_minor": 4,
    })
}

fn output(outcome: &ShownOutcome) -> Value {
    let message = outcome.message.as_ref().map(|text| format!("{text}\n"));
    match outcome.printed.as_ref().or(message.as_ref()) {
        Some(text) => json!({"output_type": "stream", "name": "stdout", "text": text}),
        None => json!({"output_type": "display_data", "data": bundle(outcome), "metadata": {}}),
    }
}

fn problem(diagnostic: &Diagnostic) -> Value {
    let colour = false;
    let text = diagnostic.render(colour);
    if !diagnostic.is_error() {
        return json!({"output_type": "stream", "name": "stderr", "text": text + "\n"});
    }
    json!({
        "output_type": "error",
        "ename": word(diagnostic.kind),
        "evalue": diagnostic.message,
        "traceback": text.lines().collect_vec(),
    })
}

/// Rows or media in each form that they have, by media type.
pub(super) fn bundle(outcome: &ShownOutcome) -> Value {
    let Some(media) = &outcome.media else {
        return json!({"text/plain": plain_table(outcome), "text/html": html_table(outcome)});
    };
    let mut bundle = json!({"text/plain": media.text});
    for (media_type, content) in [("text/html", &media.html), ("image/png", &media.png)] {
        if let Some(content) = content {
            bundle[media_type] = json!(content);
        }
    }
    bundle
}

fn plain_table(outcome: &ShownOutcome) -> String {
    let mut table = Table::new();
    table.load_preset(presets::UTF8_FULL_CONDENSED);
    table.set_header(outcome.columns.iter().map(|column| harmless(&column.name)));
    for row in &outcome.rows {
        table.add_row(
            row.iter()
                .map(|value| harmless(value.as_deref().unwrap_or("NULL"))),
        );
    }
    format!("{table}\n{}", total(outcome))
}

fn html_table(outcome: &ShownOutcome) -> String {
    let mut html = String::from("<table>\n<thead><tr>");
    for column in &outcome.columns {
        html += &format!(
            "<th title=\"{}\">{}</th>",
            escape(&column.ty),
            escape(&column.name)
        );
    }
    html += "</tr></thead>\n<tbody>\n";
    for row in &outcome.rows {
        html += "<tr>";
        for value in row {
            html += &match value {
                Some(text) => format!("<td>{}</td>", escape(text)),
                None => "<td><em>NULL</em></td>".to_owned(),
            };
        }
        html += "</tr>\n";
    }
    format!("{html}</tbody>\n</table>\n<p>{}</p>", total(outcome))
}

fn total(outcome: &ShownOutcome) -> String {
    let total = count(outcome.total_rows as u64, "row");
    match outcome.rows.len() {
        shown if shown < outcome.total_rows => format!("{total}, of which {shown} are shown"),
        _ => total,
    }
}

/// Text as HTML, in an element or in an attribute between double quotes.
fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}
