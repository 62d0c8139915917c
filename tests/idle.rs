//! An update with nothing to do commits nothing, and is on record all the same.

use std::fs;
use std::path::PathBuf;
use std::thread;

use crate::support::assert_contains;
use crate::support::binary::Shell;

const POLICIES: &str =
    "SELECT RefreshPolicy AS policy FROM dbo.sys_dq_metrics ORDER BY RefreshTimestamp";

/// A lake view, and so many updates that have found it up to date.
fn after_idle_updates(count: usize) -> Shell {
    let shell = Shell::new();
    shell.sql(
        "CREATE TABLE t AS SELECT 1 AS id;
         CREATE MATERIALIZED LAKE VIEW v AS SELECT id FROM t",
    );
    for _ in 0..count {
        shell.ok(&["run"]);
    }
    shell
}

/// The files of the table of metrics whose names end like this.
fn files_of_metrics(shell: &Shell, suffix: &str) -> Vec<PathBuf> {
    let mut files = shell.files("lakehouse/main/dbo");
    files.retain(|path| path.to_string_lossy().ends_with(suffix));
    files
}

fn waiting(shell: &Shell) -> Vec<PathBuf> {
    files_of_metrics(shell, ".idle.json")
}

fn data_files(shell: &Shell) -> usize {
    files_of_metrics(shell, ".parquet").len()
}

fn idle_rows(shell: &Shell) -> usize {
    shell.csv(POLICIES).matches("NoRefresh").count()
}

#[test]
fn the_first_reader_commits_the_rows_that_wait() {
    let shell = after_idle_updates(2);
    assert_eq!(data_files(&shell), 1);

    let expected = "policy\nFullRefresh\nNoRefresh\nNoRefresh\n";
    assert_eq!(shell.csv(POLICIES), expected);
    assert_eq!(shell.csv(POLICIES), expected);
    assert_eq!(data_files(&shell), 2);
    assert!(waiting(&shell).is_empty());
}

#[test]
fn an_update_with_work_takes_them_along() {
    let shell = after_idle_updates(1);
    shell.sql("INSERT INTO t VALUES (2)");
    shell.ok(&["run"]);
    assert_eq!(data_files(&shell), 2);
    assert!(waiting(&shell).is_empty());
    assert_eq!(
        shell.csv(POLICIES),
        "policy\nFullRefresh\nNoRefresh\nIncrementalRefresh\n"
    );
}

#[test]
fn the_rows_of_fifty_updates_wait_at_most() {
    let shell = after_idle_updates(1);
    let first = &waiting(&shell)[0];
    for copy in 1..49 {
        fs::copy(first, first.with_file_name(format!("{copy}.idle.json"))).unwrap();
    }
    shell.ok(&["run"]);
    assert_eq!(waiting(&shell).len(), 50);
    shell.ok(&["run"]);
    assert!(waiting(&shell).is_empty());
    assert_eq!(idle_rows(&shell), 51);
}

#[test]
fn a_file_that_outlives_its_commit_counts_once() {
    let shell = after_idle_updates(1);
    let file = &waiting(&shell)[0];
    let content = fs::read(file).unwrap();
    assert_eq!(idle_rows(&shell), 1);

    fs::write(file, content).unwrap();
    shell.ok(&["run"]);
    assert_eq!(idle_rows(&shell), 2);
}

#[test]
fn readers_and_updates_at_once_count_each_update_once() {
    let shell = after_idle_updates(3);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert!(idle_rows(&shell) >= 3));
            scope.spawn(|| shell.ok(&["run"]));
        }
    });
    assert_eq!(idle_rows(&shell), 6);
}

/// A loss of power leaves a file that was not synced empty, cut short, or full of zeros.
#[test]
fn what_a_loss_of_power_has_torn_is_left_out() {
    let shell = after_idle_updates(4);
    let mut reports = shell.files("lakehouse/_updates");
    reports.retain(|path| path.to_string_lossy().ends_with(".idle.json"));
    for files in [reports, waiting(&shell)] {
        let content = fs::read(&files[2]).unwrap();
        fs::write(&files[1], "").unwrap();
        fs::write(&files[2], &content[..content.len() / 2]).unwrap();
        fs::write(&files[3], [0; 100]).unwrap();
    }

    let updates = "SELECT count(DISTINCT origin.update_id) AS n FROM event_log(TABLE(v))";
    assert_eq!(shell.csv(updates), "n\n2\n");
    assert_eq!(idle_rows(&shell), 1);
    assert!(waiting(&shell).is_empty());
    shell.sql(
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;
         VACUUM v RETAIN 0 HOURS",
    );
}

#[test]
fn a_reader_who_cannot_commit_is_told_what_the_table_lacks() {
    let shell = after_idle_updates(1);
    fs::write(&waiting(&shell)[0], r#"{"format": 2}"#).unwrap();
    let output = shell.lakeloom(&["sql", "--format", "csv", POLICIES]);
    output.assert_status(0);
    assert_eq!(output.stdout, "policy\nFullRefresh\n");
    assert_contains(&output.stderr, &["lacks the rows", "newer Lakeloom"]);
    assert_eq!(waiting(&shell).len(), 1);
}
