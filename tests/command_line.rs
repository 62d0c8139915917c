//! The binary, as people and scripts call it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::binary::Shell;
use crate::support::items;

fn shop() -> Shell {
    let shell = Shell::new();
    shell.ok(&[
        "sql",
        "CREATE TABLE orders (id INT, note STRING); INSERT INTO orders VALUES (1, 'a,\"b\"'), (2, NULL), (3, '')",
    ]);
    shell.write(
        "transformations/shop.sql",
        "CREATE STREAMING TABLE seen (CONSTRAINT small EXPECT (id < 9) ON VIOLATION FAIL UPDATE) AS SELECT * FROM STREAM(orders);
         CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM seen;",
    );
    shell
}

#[test]
fn rows_come_as_a_table_as_csv_and_as_json() {
    let (shell, query) = (shop(), "SELECT * FROM orders ORDER BY id");
    assert_eq!(shell.csv(query), "id,note\n1,\"a,\"\"b\"\"\"\n2,\n3,\"\"\n");
    let objects: Value =
        serde_json::from_str(&shell.ok(&["sql", "--format", "json", query])).unwrap();
    assert_eq!(
        objects,
        json!([{"id": 1, "note": "a,\"b\""}, {"id": 2, "note": null}, {"id": 3, "note": ""}])
    );
    let table = shell.ok(&["sql", query]);
    assert!(
        table.contains("│  2 ┆ NULL  │") && table.ends_with("3 rows\n"),
        "{table}"
    );
    assert_eq!(
        shell
            .call(
                "sh",
                &["-c", "echo 'SELECT 1 AS x' | lakeloom sql --format csv"]
            )
            .stdout,
        "x\n1\n"
    );
}

#[test]
fn the_exit_status_tells_failure_from_wrong_usage() {
    let shell = shop();
    let failed = shell.call("lakeloom", &["sql", "SELECT nte FROM orders"]);
    assert_eq!((failed.status, failed.stdout.as_str()), (1, ""));
    assert!(failed.stderr.contains("did you mean `note`?"));
    for usage in [
        &["runn"][..],
        &["sql", "--csv"],
        &["run", "--now", "soon"],
        &["run", "--conf", "x"],
        &["run", "--full-refresh-all", "--refresh", "a"],
        &["init", "--example", "x"],
    ] {
        assert_eq!(shell.call("lakeloom", usage).status, 2, "{usage:?}");
    }
}

#[test]
fn run_prints_a_summary_or_one_json_object_even_when_it_fails() {
    let shell = shop();
    let summary = shell.ok(&["run"]);
    assert!(
        summary.contains("✓ main.default.seen")
            && summary.contains("this is its first refresh")
            && summary.contains("Completed in"),
        "{summary}"
    );
    let report = |statuses: Value| {
        let output = shell.call("lakeloom", &["run", "--json"]);
        let report: Value = serde_json::from_str(&output.stdout).unwrap();
        assert_eq!((output.status, &report["status"]), (1, &json!("failed")));
        assert_eq!(
            report["datasets"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["status"].clone())
                .collect::<Value>(),
            statuses
        );
    };
    shell.ok(&["sql", "INSERT INTO orders VALUES (10, 'large')"]);
    report(json!(["failed", "skipped"]));
    shell.write(
        "transformations/broken.sql",
        "CREATE MATERIALISED VIEW x AS SELECT 1",
    );
    report(json!([]));
}

#[test]
fn validate_and_graph_write_nothing() {
    let shell = Shell::new();
    shell.write("a \"b\".csv", "id\n1\n");
    shell.write("shop.sql", "CREATE STREAMING TABLE a AS SELECT id FROM STREAM read_files('a \"b\".csv'); CREATE LIVE TABLE b AS SELECT * FROM a");
    assert!(
        shell
            .ok(&["validate"])
            .contains("No errors in 2 datasets, from shop.sql")
    );
    let mermaid = shell.ok(&["graph"]);
    assert!(
        mermaid.contains("n0[\"a #34;b#34;.csv<br>files\"]")
            && mermaid.ends_with("  n0 -. stream .-> n1\n  n1 --> n2\n"),
        "{mermaid}"
    );
    assert!(
        shell
            .ok(&["graph", "--format", "dot"])
            .contains(r#"n0 [label="a \"b\".csv\nfiles"];"#)
    );
    assert!(!shell.path("lakehouse").exists());
}

#[test]
fn destroy_asks_first_and_leaves_other_tables() {
    let shell = shop();
    shell.ok(&["run"]);
    assert_eq!(shell.call("lakeloom", &["destroy"]).status, 1);
    assert_eq!(shell.csv("SELECT * FROM total"), "n\n3\n");
    shell.ok(&["destroy", "--yes"]);
    assert_eq!(
        shell.csv("SHOW TABLES"),
        "database,tableName,isTemporary\ndefault,orders,false\n"
    );
    assert_eq!(
        shell
            .path("lakehouse/main/default")
            .read_dir()
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn init_overwrites_nothing_and_a_project_can_move() {
    let shell = Shell::new();
    shell.ok(&["init", "old", "--example", "auto-loader"]);
    assert_eq!(shell.call("lakeloom", &["init", "old"]).status, 1);
    shell.ok(&["-C", "old", "run"]);
    std::fs::rename(shell.path("old"), shell.path("new #1 %20")).unwrap();
    let report = shell.ok(&["-C", "new #1 %20", "run", "--json"]);
    let report: Value = serde_json::from_str(&report).unwrap();
    let refreshes = items(&report["datasets"]).map(|dataset| &dataset["refresh"]);
    assert_eq!(refreshes.dedup().collect_vec(), ["none"], "{report}");
}

#[test]
fn exec_runs_the_chosen_cells_with_parameters_and_a_fixed_clock() {
    let shell = Shell::new();
    shell.write("notes.sql", "-- Databricks notebook source\nSELECT 1 AS skipped\n-- COMMAND ----------\nSELECT ${n} AS n, current_date() AS day");
    let output = shell.ok(&[
        "exec",
        "notes.sql",
        "--cells",
        "2",
        "--conf",
        "n=5",
        "--now",
        "2025-01-31",
        "--format",
        "csv",
    ]);
    assert_eq!(output, "n,day\n5,2025-01-31\n");
}

#[test]
fn a_continuous_run_takes_new_commits_and_stops_on_interrupt() {
    let shell = shop();
    let mut run = shell
        .command("lakeloom")
        .args(["run", "--continuous", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut reports = BufReader::new(run.stdout.take().unwrap()).lines();
    let mut rows_written = || {
        serde_json::from_str::<Value>(&reports.next().unwrap().unwrap()).unwrap()["datasets"][0]["rows_written"].clone()
    };
    let first = rows_written();
    shell.ok(&["sql", "INSERT INTO orders VALUES (4, 'new')"]);
    let second = rows_written();
    shell.call("sh", &["-c", &format!("kill -INT {}", run.id())]);
    assert_eq!(
        (first, second, run.wait().unwrap().code()),
        (json!(3), json!(1), Some(0))
    );
    assert_eq!(shell.csv("SELECT * FROM total"), "n\n4\n");
}
