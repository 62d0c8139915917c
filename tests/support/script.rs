//! Plays a golden script.
//!
//! A step starts with `> verb`, and may add JSON to the request. What it prints follows `----`.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{Project, items, text};

/// Settings that each request gets besides its own.
pub type Conf = BTreeMap<String, String>;

const NOW: &str = "2025-01-31 09:00:00";
/// A column is not padded beyond this, so that one long value does not widen every row.
const WIDEST_COLUMN: usize = 40;

/// The script again, with the output that each step really gave.
pub fn play(script: &str, conf: &Conf, project: &mut Project) -> String {
    let mut steps = script.split("\n> ");
    let mut played = steps.next().unwrap().to_owned();
    for step in steps {
        // Prose about the next step comes after an empty line.
        let (step, prose) = match step.split_once("\n\n# ") {
            Some((step, prose)) => (step, Some(prose)),
            None => (step, None),
        };
        let input = step.split("\n----\n").next().unwrap().trim_end();
        played += &format!("\n> {input}\n");
        let output = perform(input, conf, project);
        if !output.is_empty() {
            played += &format!("----\n{output}\n");
        }
        if let Some(prose) = prose {
            played += &format!("\n# {prose}");
        }
    }
    played
}

fn perform(input: &str, conf: &Conf, project: &mut Project) -> String {
    let (head, body) = input.split_once('\n').unwrap_or((input, ""));
    let (verb, argument) = head.split_once(' ').unwrap_or((head, ""));
    match verb {
        "file" => project.put(argument, format!("{body}\n")),
        "remove" => project.remove(argument),
        _ => return describe(verb, &project.request(request(verb, argument, body, conf))),
    }
    String::new()
}

fn request(verb: &str, fields: &str, body: &str, conf: &Conf) -> Value {
    let mut request = json!({"type": verb, "now": NOW, "text": body});
    if verb == "run_cell" {
        request = json!({
            "type": verb, "now": NOW, "session": "one", "code": body, "language": "sql",
            "path": "console", "cell": 1,
        });
    }
    if verb == "why" || verb == "where_to" {
        let (dataset, condition) = body.split_once(" WHERE ").unwrap();
        request = json!({"type": verb, "dataset": dataset, "condition": condition});
    }
    if verb == "why_not" {
        let (names, condition) = body.split_once(" WHERE ").unwrap();
        let (dataset, source) = names.split_once(" FROM ").unwrap();
        request =
            json!({"type": verb, "dataset": dataset, "source": source, "condition": condition});
    }
    if !fields.is_empty() {
        let fields: Map<_, _> = serde_json::from_str(fields).unwrap();
        request.as_object_mut().unwrap().extend(fields);
    }
    for (key, value) in conf {
        request["conf"][key] = json!(value);
    }
    request
}

/// The answer and then the diagnostics, without empty lines.
fn describe(verb: &str, response: &Value) -> String {
    let answer = &response["answer"];
    let mut parts = match verb {
        _ if answer.is_null() => Vec::new(),
        "sql" | "exec" => items(answer).map(outcome).collect(),
        "run_cell" => items(&answer["outcomes"]).map(outcome).collect(),
        "run" => update(answer),
        "validate" => items(&answer["nodes"]).filter_map(node).collect(),
        "why" => traced(answer, "layers", layer),
        "why_not" | "where_to" => traced(answer, "fates", fate),
        _ => items(answer).map(text).collect(),
    };
    let mut diagnostics = super::rendered(response);
    if verb == "run" {
        // Datasets that run at once may report in any order.
        diagnostics.sort();
    }
    parts.extend(diagnostics);
    let lines = parts
        .iter()
        .flat_map(|part| part.lines())
        .map(str::trim_end);
    lines.filter(|line| !line.is_empty()).join("\n")
}

/// What a statement said, or its rows as a table.
fn outcome(outcome: &Value) -> String {
    if let Some(html) = outcome["media"]["html"].as_str() {
        return format!("{html}\nas text: {}", text(&outcome["media"]["text"]));
    }
    if let Some(line) = outcome["message"].as_str().or(outcome["printed"].as_str()) {
        return line.to_owned();
    }
    let header = items(&outcome["columns"]).map(|column| text(&column["name"]));
    let mut rows = vec![header.collect_vec()];
    rows.extend(items(&outcome["rows"]).map(|row| items(row).map(text).collect()));

    let pad = |(column, value): (usize, &String)| {
        let widest = rows.iter().map(|row| row[column].chars().count()).max();
        let width = widest.unwrap().min(WIDEST_COLUMN);
        format!("{value:width$}")
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(pad).join(" | "))
        .join("\n")
}

fn update(report: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for dataset in items(&report["datasets"]) {
        lines.push(summary(dataset));
        lines.extend(items(&dataset["expectations"]).map(expectation));
    }
    for name in items(&report["inactive"]) {
        lines.push(format!("{}: inactive", text(name)));
    }
    lines
}

fn summary(dataset: &Value) -> String {
    let name = short_name(&dataset["name"]);
    let reason = text(&dataset["reason"]);
    let mut counts = String::new();
    for what in ["written", "deleted", "dropped", "late"] {
        let rows = &dataset[format!("rows_{what}")];
        if *rows != 0 {
            counts += &format!(", {rows} {what}");
        }
    }
    match text(&dataset["status"]).as_str() {
        "completed" => format!("{name}: {}{counts} ({reason})", text(&dataset["refresh"])),
        "skipped" => format!("{name}: skipped ({reason})"),
        status => format!("{name}: {status}"),
    }
}

fn expectation(rule: &Value) -> String {
    let [name, action, passed, failed] =
        ["name", "action", "passed", "failed"].map(|field| text(&rule[field]));
    format!("  {name} ({action}): {passed} passed, {failed} failed")
}

/// A dataset with the lineage of its columns. Sources and datasets with an error are left out.
fn node(node: &Value) -> Option<String> {
    if node["position"].is_null() || node["columns"] == json!([]) {
        return None;
    }
    let origin = |source: &Value| {
        format!(
            "{}.{}",
            short_name(&source["node"]),
            text(&source["column"])
        )
    };
    let mut lines = format!("{} {}", text(&node["kind"]), short_name(&node["name"]));
    for column in items(&node["columns"]) {
        lines += &format!("\n  {} {}", text(&column["name"]), text(&column["type"]));
        let origins = items(&column["sources"]).map(origin).join(", ");
        if !origins.is_empty() {
            lines += &format!(" <- {origins}");
        }
    }
    Some(lines)
}

/// Each of an answer's `parts` with its rows, in the order of their text, and then its gaps.
fn traced(answer: &Value, parts: &str, heading: fn(&Value) -> String) -> Vec<String> {
    let line = |row: &Value| {
        let values = items(&row["values"]).map(text).join(" | ");
        match row["file"].as_str() {
            Some(file) => format!("  {file}:{}: {values}", row["line"]),
            None => format!("  {values}"),
        }
    };
    let mut lines = Vec::new();
    for part in items(&answer[parts]) {
        lines.push(heading(part).replace("main.default.", ""));
        lines.extend(items(&part["sample"]["rows"]).map(line).sorted());
    }
    lines.extend(items(&answer["gaps"]).map(|gap| format!("gap: {}", short_name(gap))));
    lines
}

fn layer(layer: &Value) -> String {
    let mut heading = text(&layer["node"]);
    for (word, field) in [("version", "version"), ("for", "reader"), ("which", "role")] {
        if !layer[field].is_null() {
            heading += &format!(", {word} {}", text(&layer[field]));
        }
    }
    heading
}

fn fate(fate: &Value) -> String {
    let heading = format!("{}: {}", text(&fate["dataset"]), text(&fate["reason"]));
    match fate["position"]["line"].as_u64() {
        Some(line) => format!("{heading} (line {line})"),
        None => heading,
    }
}

fn short_name(name: &Value) -> String {
    text(name).replace("main.default.", "")
}
