//! Follows each example's lesson.md on the command line: runs each step's commands, and then its check.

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

fn follow(init: &[&str]) -> Shell {
    let shell = Shell::new();
    shell.ok(init);
    follow_in(&shell, &init.join(" "));
    shell
}

pub fn follow_in(shell: &Shell, name: &str) {
    let lesson = std::fs::read_to_string(shell.path("lesson.md")).unwrap();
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
        if let Some(check) = &step.check {
            assert_eq!(
                rows(shell, check.query),
                check.rows,
                "{name}: {}",
                check.query
            );
        }
        for outcome in &step.outcomes {
            assert!(
                has_outcome(&last_update, outcome),
                "{name}: expected `{outcome}` in {last_update}"
            );
        }
    }
}

struct Step<'a> {
    commands: Vec<&'a str>,
    check: Option<Check<'a>>,
    /// What the last update must have done, such as "payments failed".
    outcomes: Vec<&'a str>,
}

struct Check<'a> {
    query: &'a str,
    rows: Vec<Vec<String>>,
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
                    let table = after
                        .trim_start()
                        .lines()
                        .take_while(|line| line.starts_with('|'));
                    step.check = Some(Check {
                        query,
                        rows: table.skip(2).map(cells).collect(),
                    });
                }
                _ => {}
            }
        }
        for list in markdown
            .lines()
            .filter_map(|line| line.strip_prefix("<!-- check-update:"))
        {
            step.outcomes
                .extend(list.trim_end_matches("-->").split(',').map(str::trim));
        }
        step
    }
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
    let output = shell.call("sh", &["-c", &line]);
    assert_eq!(
        output.status,
        i32::from(command.contains("# fails")),
        "{example}: {command}\n{}",
        output.stderr
    );
    if !command.starts_with("lakeloom run") {
        return None;
    }
    Some(serde_json::from_str(&output.stdout).unwrap())
}

fn has_outcome(report: &Value, expected: &str) -> bool {
    let (name, outcome) = expected.split_once(' ').unwrap();
    let ending = format!(".{name}");
    let Some(dataset) =
        items(&report["datasets"]).find(|dataset| text(&dataset["name"]).ends_with(&ending))
    else {
        return false;
    };
    dataset["status"] == outcome
        || (dataset["status"] == "completed" && dataset["refresh"] == outcome)
}

/// Each dataset's name, kind, columns and rows.
fn tables(shell: &Shell) -> Vec<Vec<String>> {
    let report: Value = serde_json::from_str(&shell.ok(&["run", "--json"])).unwrap();
    let describe = |dataset: &Value| {
        let name = dataset["name"].as_str().unwrap();
        let contents = shell.csv(&format!("DESCRIBE {name}; SELECT * FROM {name}"));
        [name, dataset["kind"].as_str().unwrap()]
            .into_iter()
            .chain(contents.lines().sorted())
            .map(String::from)
            .collect()
    };
    report["datasets"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .sorted()
        .collect()
}
