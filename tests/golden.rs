//! Runs the scripts in golden/ on both table stores and in the wasm build. All three must give the script's output.
//!
//! They must also give it in another time zone and in ANSI mode, except that a script keeps a setting that it names.
//!
//! A step starts with `> verb`, and may add JSON to the request. What it prints follows `----`.
//! `UPDATE=1` rewrites that from the Delta run, and `ONLY=name` chooses scripts.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::{Value, json};
use similar::TextDiff;

use crate::support::{Host, OTHER_DIALECT, Project, entries, items, text};

type Conf = serde_json::Map<String, Value>;

const NOW: &str = "2025-01-31 09:00:00";

#[test]
fn on_delta() {
    check(Host::Delta, &[]);
}

#[test]
fn on_the_journal() {
    check(Host::Journal, &[]);
}

#[test]
fn in_another_dialect() {
    check(Host::Journal, &OTHER_DIALECT);
}

#[test]
fn in_wasm() {
    check(Host::Wasm, &[]);
}

fn check(host: Host, settings: &[(&str, &str)]) {
    let only = std::env::var("ONLY").unwrap_or_default();
    let scripts = entries("tests/golden")
        .into_iter()
        .filter(|path| path.file_name().unwrap().to_string_lossy().contains(&only))
        .collect_vec();
    assert!(!scripts.is_empty());
    // The page's own tests run Python on Pyodide.
    let needs_python = |path: &&PathBuf| {
        path.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with("python-")
    };
    let scripts = scripts
        .iter()
        .filter(|path| host != Host::Wasm || !needs_python(path));
    let mut differences = String::new();
    for path in scripts {
        let script = std::fs::read_to_string(path).unwrap();
        let unnamed = settings.iter().filter(|(key, _)| !script.contains(key));
        let conf = unnamed
            .map(|(key, value)| (key.to_string(), json!(value)))
            .collect();
        let played = play(&script, &conf, &mut Project::new(host));
        if host == Host::Delta && std::env::var_os("UPDATE").is_some() {
            std::fs::write(path, played).unwrap();
        } else if played != script {
            differences += &TextDiff::from_lines(&script, &played)
                .unified_diff()
                .header(&path.to_string_lossy(), &format!("{host:?}"))
                .to_string();
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// The script again, with the output that each step really gave.
fn play(script: &str, conf: &Conf, project: &mut Project) -> String {
    let mut steps = script.split("\n> ");
    let mut played = steps.next().unwrap().to_owned();
    for step in steps {
        // Prose about the next step comes after an empty line.
        let (step, prose) = step
            .split_once("\n\n# ")
            .map_or((step, String::new()), |(step, prose)| {
                (step, format!("\n# {prose}"))
            });
        let input = step.split("\n----\n").next().unwrap().trim_end();
        let (head, body) = input.split_once('\n').unwrap_or((input, ""));
        let output = perform(head, body, conf, project);
        played += &format!(
            "\n> {input}\n{}{prose}",
            if output.is_empty() {
                output
            } else {
                format!("----\n{output}\n")
            }
        );
    }
    played
}

fn perform(head: &str, body: &str, conf: &Conf, project: &mut Project) -> String {
    let (verb, argument) = head.split_once(' ').unwrap_or((head, ""));
    let mut request = json!({"type": verb, "now": NOW, "text": body});
    match verb {
        "file" => project.put(argument, format!("{body}\n")),
        "remove" => project.remove(argument),
        _ => {
            let extra: serde_json::Map<_, _> = if argument.is_empty() {
                Default::default()
            } else {
                serde_json::from_str(argument).unwrap()
            };
            request.as_object_mut().unwrap().extend(extra);
            for (key, value) in conf {
                request["conf"][key] = value.clone();
            }
            let response = project.request(request);
            // Datasets that run at once may report in any order.
            let diagnostics = items(&response["diagnostics"]).map(|it| text(&it["rendered"]));
            let diagnostics = if verb == "run" {
                diagnostics.sorted().collect_vec()
            } else {
                diagnostics.collect()
            };
            return describe(verb, &response["answer"])
                .into_iter()
                .chain(diagnostics)
                .join("\n")
                .lines()
                .map(str::trim_end)
                .filter(|it| !it.is_empty())
                .join("\n");
        }
    }
    String::new()
}

fn describe(verb: &str, answer: &Value) -> Vec<String> {
    match verb {
        "sql" | "exec" => items(answer).flat_map(outcome).collect(),
        "run" => items(&answer["datasets"])
            .flat_map(dataset)
            .chain(items(&answer["inactive"]).map(|name| format!("{}: inactive", text(name))))
            .collect(),
        "validate" => items(&answer["nodes"])
            .filter(|node| !node["position"].is_null() && node["columns"] != json!([]))
            .map(node)
            .collect(),
        _ => items(answer).map(text).collect(),
    }
}

fn outcome(outcome: &Value) -> Vec<String> {
    if let Some(line) = outcome["message"].as_str().or(outcome["printed"].as_str()) {
        return vec![line.to_owned()];
    }
    let header = items(&outcome["columns"])
        .map(|column| text(&column["name"]))
        .collect_vec();
    let rows = [header]
        .into_iter()
        .chain(items(&outcome["rows"]).map(|row| items(row).map(text).collect()))
        .collect_vec();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap()
            .min(40)
    };
    rows.iter()
        .map(|row| {
            row.iter()
                .enumerate()
                .map(|(column, value)| format!("{value:0$}", width(column)))
                .join(" | ")
        })
        .collect()
}

fn dataset(report: &Value) -> Vec<String> {
    let name = text(&report["name"]).replace("main.default.", "");
    let counts = ["written", "deleted", "dropped", "late"]
        .map(|what| (what, &report[format!("rows_{what}")]));
    let counts = counts
        .iter()
        .filter(|(_, rows)| **rows != 0)
        .map(|(what, rows)| format!(", {rows} {what}"))
        .join("");
    let summary = match text(&report["status"]).as_str() {
        "completed" => format!(
            "{name}: {}{counts} ({})",
            text(&report["refresh"]),
            text(&report["reason"])
        ),
        "skipped" => format!("{name}: skipped ({})", text(&report["reason"])),
        status => format!("{name}: {status}"),
    };
    let rules = items(&report["expectations"]).map(|it| {
        format!(
            "  {} ({}): {} passed, {} failed",
            text(&it["name"]),
            text(&it["action"]),
            it["passed"],
            it["failed"]
        )
    });
    [summary].into_iter().chain(rules).collect()
}

fn node(node: &Value) -> String {
    let short = |name: &Value| text(name).replace("main.default.", "");
    let column = |column: &Value| {
        let sources = items(&column["sources"])
            .map(|it| format!("{}.{}", short(&it["node"]), text(&it["column"])))
            .join(", ");
        format!(
            "\n  {} {}{}{sources}",
            text(&column["name"]),
            text(&column["type"]),
            if sources.is_empty() { "" } else { " <- " }
        )
    };
    format!(
        "{} {}{}",
        text(&node["kind"]),
        short(&node["name"]),
        items(&node["columns"]).map(column).join("")
    )
}
