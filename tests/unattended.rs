//! Updates on a schedule, and on each save.

use std::io::{BufReader, Lines};
use std::process::ChildStdout;

use serde_json::Value;

use crate::support::binary::Shell;
use crate::support::text;

fn project() -> Shell {
    let shell = Shell::new();
    shell.write(
        "transformations/a.sql",
        "CREATE MATERIALIZED VIEW a AS SELECT n FROM t",
    );
    shell.ok(&["sql", "CREATE TABLE t AS SELECT 1 AS n"]);
    shell
}

fn next(reports: &mut Lines<BufReader<ChildStdout>>) -> Value {
    serde_json::from_str(&reports.next().unwrap().unwrap()).unwrap()
}

#[test]
fn scheduled_updates_follow_each_other_and_take_what_is_new() {
    for schedule in [["--every", "1s"], ["--cron", "* * * * * ?"]] {
        let shell = project();
        let (mut run, mut reports) = shell.start(&["run", "--json", schedule[0], schedule[1]]);
        let first = next(&mut reports);
        shell.ok(&["sql", "INSERT INTO t VALUES 2"]);
        let later = std::iter::repeat_with(|| next(&mut reports))
            .take(60)
            .find(|it| it["datasets"][0]["refresh"] != "none");
        assert_eq!(
            [&first, &later.unwrap()].map(|it| text(&it["datasets"][0]["refresh"])),
            ["full", "incremental"]
        );
        shell.call("sh", &["-c", &format!("kill -INT {}", run.0.id())]);
        assert_eq!(run.0.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn a_schedule_that_makes_no_sense_is_wrong_usage() {
    let wrong: [&[&str]; 5] = [
        &["--every", "15"],
        &["--every", "0s"],
        &["--cron", "0 0 30 2 *"],
        &["--cron", "daily"],
        &["--watch", "--every", "1m"],
    ];
    for arguments in wrong {
        assert_eq!(
            Shell::new()
                .call("lakeloom", &[&["run"], arguments].concat())
                .status,
            2,
            "{arguments:?}"
        );
    }
}

#[test]
fn a_watch_updates_on_each_save_and_outlives_errors() {
    let shell = project();
    let (_run, mut reports) = shell.start(&["run", "--json", "--watch"]);
    assert_eq!(next(&mut reports)["status"], "completed");
    for (query, status) in [
        ("SELECT m FROM t", "failed"),
        ("SELECT n + 1 AS n FROM t", "completed"),
    ] {
        shell.write(
            "transformations/a.sql",
            &format!("CREATE MATERIALIZED VIEW a AS {query}"),
        );
        assert_eq!(next(&mut reports)["status"], status);
    }
    assert_eq!(shell.csv("SELECT * FROM a"), "n\n2\n");
}

#[test]
fn completions_know_the_options() {
    assert!(
        Shell::new()
            .ok(&["completions", "bash"])
            .contains("--full-refresh-all")
    );
}
