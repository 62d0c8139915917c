//! The binary, as people and scripts call it.

use itertools::Itertools;
use serde_json::json;

use crate::support::binary::Shell;
use crate::support::{assert_contains, items, refreshes, text};

/// Three orders, a streaming table of them that fails on an id of 9 or more, and their count.
fn shop() -> Shell {
    let shell = Shell::new();
    shell.sql(
        r#"CREATE TABLE orders (id INT, note STRING);
           INSERT INTO orders VALUES (1, 'a,"b"'), (2, NULL), (3, '')"#,
    );
    shell.write(
        "transformations/shop.sql",
        "CREATE STREAMING TABLE seen (CONSTRAINT small EXPECT (id < 9) ON VIOLATION FAIL UPDATE) AS
         SELECT * FROM STREAM(orders);
         CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM seen;",
    );
    shell
}

#[test]
fn rows_come_as_a_table_as_csv_and_as_json() {
    let shell = shop();
    let query = "SELECT * FROM orders ORDER BY id";
    assert_eq!(shell.csv(query), "id,note\n1,\"a,\"\"b\"\"\"\n2,\n3,\"\"\n");
    assert_eq!(
        shell.json(&["sql", "--format", "json", query]),
        json!([{"id": 1, "note": "a,\"b\""}, {"id": 2, "note": null}, {"id": 3, "note": ""}])
    );
    let table = shell.sql(query);
    assert_contains(&table, &["│  2 ┆ NULL  │"]);
    assert!(table.ends_with("3 rows\n"), "{table}");
    let piped = shell.sh("echo 'SELECT 1 AS x' | lakeloom sql --format csv");
    assert_eq!(piped.stdout, "x\n1\n");
}

#[test]
fn the_exit_status_tells_failure_from_wrong_usage() {
    let shell = shop();
    let failed = shell.lakeloom(&["sql", "SELECT nte FROM orders"]);
    failed.assert_status(1);
    assert_eq!(failed.stdout, "");
    assert_contains(&failed.stderr, &["did you mean `note`?"]);

    shell.assert_wrong_usage(&["runn"]);
    shell.assert_wrong_usage(&["sql", "--csv"]);
    shell.assert_wrong_usage(&["run", "--now", "soon"]);
    shell.assert_wrong_usage(&["run", "--conf", "x"]);
    shell.assert_wrong_usage(&["run", "--full-refresh-all", "--refresh", "a"]);
    shell.assert_wrong_usage(&["init", "--example", "x"]);
}

/// Each dataset's status, in an update that must fail.
fn statuses_of_failed_update(shell: &Shell) -> Vec<String> {
    let output = shell.lakeloom(&["run", "--json"]);
    output.assert_status(1);
    let report = output.json();
    assert_eq!(report["status"], "failed");
    items(&report["datasets"])
        .map(|dataset| text(&dataset["status"]))
        .collect()
}

#[test]
fn run_prints_a_summary_or_one_json_object_even_when_it_fails() {
    let shell = shop();
    assert_contains(
        &shell.ok(&["run"]),
        &[
            "✓ main.default.seen",
            "this is its first refresh",
            "Completed in",
        ],
    );

    shell.sql("INSERT INTO orders VALUES (10, 'large')");
    assert_eq!(statuses_of_failed_update(&shell), ["failed", "skipped"]);

    let misspelt = "CREATE MATERIALISED VIEW x AS SELECT 1";
    shell.write("transformations/broken.sql", misspelt);
    assert_eq!(statuses_of_failed_update(&shell), Vec::<String>::new());
}

#[test]
fn validate_and_graph_write_nothing() {
    let shell = Shell::new();
    shell.write(r#"a "b".csv"#, "id\n1\n");
    shell.write(
        "shop.sql",
        r#"CREATE STREAMING TABLE a AS SELECT id FROM STREAM read_files('a "b".csv');
           CREATE LIVE TABLE b AS SELECT * FROM a"#,
    );
    let verdict = shell.ok(&["validate"]);
    assert_contains(&verdict, &["No errors in 2 datasets, from shop.sql"]);

    let mermaid = shell.ok(&["graph"]);
    assert_contains(&mermaid, &[r#"n0["a #34;b#34;.csv<br>files"]"#]);
    let edges = "  n0 -. stream .-> n1\n  n1 --> n2\n";
    assert!(mermaid.ends_with(edges), "{mermaid}");

    let dot = shell.ok(&["graph", "--format", "dot"]);
    assert_contains(&dot, &[r#"n0 [label="a \"b\".csv\nfiles"];"#]);
    assert!(!shell.path("lakehouse").exists());
}

#[test]
fn destroy_asks_first_and_leaves_other_tables() {
    let shell = shop();
    shell.ok(&["run"]);
    shell.fails(&["destroy"]);
    assert_eq!(shell.csv("SELECT * FROM total"), "n\n3\n");

    shell.ok(&["destroy", "--yes"]);
    assert_eq!(
        shell.csv("SHOW TABLES"),
        "database,tableName,isTemporary\ndefault,orders,false\n"
    );
    let table_folders = shell.path("lakehouse/main/default").read_dir().unwrap();
    assert_eq!(table_folders.count(), 1);
}

#[test]
fn init_overwrites_nothing_and_a_project_can_move() {
    let shell = Shell::new();
    shell.ok(&["init", "old", "--example", "auto-loader"]);
    shell.fails(&["init", "old"]);
    shell.ok(&["-C", "old", "run"]);

    shell.rename("old", "new #1 %20");
    let report = shell.json(&["-C", "new #1 %20", "run", "--json"]);
    let kinds = refreshes(&report).into_iter().dedup().collect_vec();
    assert_eq!(kinds, ["none"], "{report}");
}

#[test]
fn exec_runs_the_chosen_cells_with_parameters_and_a_fixed_clock() {
    let shell = Shell::new();
    shell.write(
        "notes.sql",
        "-- Databricks notebook source\n\
         SELECT 1 AS skipped\n\
         -- COMMAND ----------\n\
         SELECT ${n} AS n, current_date() AS day",
    );
    let command = "exec notes.sql --cells 2 --conf n=5 --now 2025-01-31 --format csv";
    let output = shell.ok(&command.split(' ').collect_vec());
    assert_eq!(output, "n,day\n5,2025-01-31\n");
}

#[test]
fn a_continuous_run_takes_new_commits_and_stops_on_interrupt() {
    let shell = shop();
    let mut run = shell.start(&["run", "--continuous", "--json"]);
    assert_eq!(run.next_report()["datasets"][0]["rows_written"], 3);
    shell.sql("INSERT INTO orders VALUES (4, 'new')");
    assert_eq!(run.next_report()["datasets"][0]["rows_written"], 1);

    run.interrupt();
    assert_eq!(run.wait(), Some(0));
    assert_eq!(shell.csv("SELECT * FROM total"), "n\n4\n");
}
