//! Compares with the answers that sql_answers/record.py took from Apache Spark.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Host, Project, entries, items, text};

#[test]
fn natively() {
    check(Host::Journal);
}

#[test]
fn in_wasm() {
    check(Host::Wasm);
}

/// `ANSWERS` names another folder of recorded files.
fn check(host: Host) {
    let (mut project, mut differences, mut cases) = (Project::new(host), Vec::new(), 0);
    let folder = std::env::var("ANSWERS").unwrap_or("tests/sql_answers".into());
    for path in entries(&folder)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|it| it == "txt"))
    {
        let mut conf = json!({});
        for line in std::fs::read_to_string(path)
            .unwrap()
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            if let Some((key, value)) = line
                .strip_prefix("SET ")
                .and_then(|setting| setting.split_once('='))
            {
                conf[key.trim()] = value.trim().into();
                continue;
            }
            let (question, wanted) = line
                .split_once("  ==>  ")
                .unwrap_or_else(|| panic!("no answer is recorded for {line}"));
            let asked = catch_unwind(AssertUnwindSafe(|| answer(question, &conf, &mut project)));
            let (got, why) = asked.unwrap_or_else(|_| ("a panic".into(), String::new()));
            differences.extend(
                (got != wanted)
                    .then(|| format!("{question}\n  Spark: {wanted}\n  ours:  {got} {why}")),
            );
            cases += 1;
        }
    }
    assert!(
        cases > 0 && differences.is_empty(),
        "{}\n{} of {cases} differ",
        differences.join("\n"),
        differences.len()
    );
}

/// As record.py writes it: column names count only for whole queries, and row order only with ORDER BY.
fn answer(question: &str, conf: &Value, project: &mut Project) -> (String, String) {
    let is_query = question.starts_with("SELECT") || question.starts_with("WITH");
    let query = if is_query {
        question.to_owned()
    } else {
        format!("SELECT {question}")
    };
    let response = project.request(json!({"type": "sql", "text": query, "conf": conf}));
    let Some(outcome) = items(&response["answer"]).next() else {
        let error = &response["diagnostics"][0];
        // Spark's error counts as matched only by one of our own.
        return (
            if error["kind"] == "engine" {
                "engine fault"
            } else {
                "error"
            }
            .into(),
            text(&error["message"]),
        );
    };
    let name = |column: &Value| {
        if is_query {
            format!("{} ", text(&column["name"]))
        } else {
            String::new()
        }
    };
    let columns = items(&outcome["columns"])
        .map(|column| name(column) + &text(&column["type"]))
        .join(", ");
    let mut rows = items(&outcome["rows"])
        .map(|row| items(row).map(text).join(", "))
        .collect_vec();
    if !question.rsplit(')').next().unwrap().contains("ORDER BY") {
        rows.sort();
    }
    (
        format!("{columns}: [{}]", rows.join("; "))
            .replace('\n', "\\n")
            .replace('\r', "\\r"),
        String::new(),
    )
}
