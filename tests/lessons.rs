//! Follows each example's lesson.md on the command line: runs each step's commands, and then its
//! check.

use itertools::Itertools;
use serde_json::Value;

use crate::support::binary::Shell;
use crate::support::{entries, items, text};

#[test]
fn every_lesson_holds_in_both_spellings() {
    for example in entries("examples") {
        let name = example.file_name().unwrap().to_str().unwrap();
        let shell = follow(&["init", "--example", name]);
        if example.join("python").is_dir() {
            let in_python = follow(&["init", "--example", name, "--python"]);
            assert_eq!(tables(&in_python), tables(&shell), "{name}");
        }
    }
}

/// The project that an `init` command makes, after its lesson.
fn follow(init: &[&str]) -> Shell {
    let shell = Shell::new();
    shell.ok(init);
    follow_in(&shell, &init.join(" "));
    shell
}

/// Follows the lesson of the project in `shell`. Failures call it `name`.
pub fn follow_in(shell: &Shell, name: &str) {
    let lesson = shell.read("lesson.md");
    let steps = lesson.split("\n## ").skip(1).map(Step::parse).collect_vec();
    assert!(
        steps.iter().any(|step| step.check.is_some()),
        "{name} checks nothing"
    );

    let mut last_update = Value::Null;
    for step in steps {
        for command in &step.commands {
            if let Some(report) = perform(shell, command, name) {
                last_update = report;
            }
        }
        // A run before each check stands in for a continuous one, which command_line.rs covers.
        if lesson.contains("--continuous") {
            shell.ok(&["run"]);
        }
        if let Some(Check { query, expected }) = &step.check {
            assert_eq!(&rows(shell, query), expected, "{name}: {query}");
        }
        for outcome in &step.outcomes {
            assert!(
                has_outcome(&last_update, outcome),
                "{name}: expected `{outcome}` in {last_update}"
            );
        }
    }
}

/// A section of a lesson.
struct Step<'a> {
    commands: Vec<&'a str>,
    check: Option<Check<'a>>,
    /// What the last update must have done, such as "payments failed".
    outcomes: Vec<&'a str>,
}

/// A query, and the rows of the table that the lesson shows below it.
struct Check<'a> {
    query: &'a str,
    expected: Vec<Vec<String>>,
}

impl<'a> Step<'a> {
    fn parse(markdown: &'a str) -> Self {
        let mut step = Self {
            commands: Vec::new(),
            check: None,
            outcomes: Vec::new(),
        };
        for (block, after) in markdown.split("```").skip(1).tuples() {
            match block.split_once('\n').unwrap() {
                ("sh", commands) => step.commands.extend(commands.lines()),
                ("sql", query) if after.trim_start().starts_with('|') => {
                    let expected = table_rows(after.trim_start());
                    step.check = Some(Check { query, expected });
                }
                _ => {}
            }
        }
        for line in markdown.lines() {
            if let Some(comment) = line.strip_prefix("<!-- check-update:") {
                let outcomes = comment.trim_end_matches("-->").split(',');
                step.outcomes.extend(outcomes.map(str::trim));
            }
        }
        step
    }
}

/// The rows of the table that `markdown` starts with, without its header and the rule below that.
fn table_rows(markdown: &str) -> Vec<Vec<String>> {
    let table = markdown.lines().take_while(|line| line.starts_with('|'));
    table.skip(2).map(cells).collect()
}

/// A row of a Markdown table, with its values as CSV has them.
fn cells(row: &str) -> Vec<String> {
    row.trim_matches('|')
        .split('|')
        .map(|cell| cell.trim().trim_matches('`').replace("NULL", ""))
        .collect()
}

fn rows(shell: &Shell, query: &str) -> Vec<Vec<String>> {
    let found = shell.csv(query);
    let records = csv::Reader::from_reader(found.as_bytes()).into_records();
    records
        .map(|row| row.unwrap().iter().map(String::from).collect())
        .collect()
}

/// Carries out a command. An update gives its report.
fn perform(shell: &Shell, command: &str, example: &str) -> Option<Value> {
    let line = command
        .replace(" --continuous", "")
        .replace("lakeloom run", "lakeloom run --json");
    let output = shell.sh(&line);
    let status = if command.contains("# fails") { 1 } else { 0 };
    let stderr = &output.stderr;
    assert_eq!(output.status, status, "{example}: {command}\n{stderr}");
    if command.starts_with("lakeloom run") {
        Some(output.json())
    } else {
        None
    }
}

/// Whether an update did as `expected` says: a dataset's name, then its status or kind of refresh.
fn has_outcome(report: &Value, expected: &str) -> bool {
    let (name, outcome) = expected.split_once(' ').unwrap();
    let ending = format!(".{name}");
    let is_named = |dataset: &&Value| text(&dataset["name"]).ends_with(&ending);
    let Some(dataset) = items(&report["datasets"]).find(is_named) else {
        return false;
    };
    dataset["status"] == outcome
        || (dataset["status"] == "completed" && dataset["refresh"] == outcome)
}

/// Each dataset's name, kind, columns and rows.
fn tables(shell: &Shell) -> Vec<Vec<String>> {
    let report = shell.json(&["run", "--json"]);
    let mut tables = Vec::new();
    for dataset in items(&report["datasets"]) {
        let name = dataset["name"].as_str().unwrap();
        let kind = dataset["kind"].as_str().unwrap();
        let contents = shell.csv(&format!("DESCRIBE {name}; SELECT * FROM {name}"));
        let mut lines = vec![name.to_owned(), kind.to_owned()];
        lines.extend(contents.lines().sorted().map(String::from));
        tables.push(lines);
    }
    assert!(!tables.is_empty(), "no dataset is in {report}");
    tables.sort();
    tables
}
