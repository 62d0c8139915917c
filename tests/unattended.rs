//! Updates on a schedule, and on each save.

use crate::support::binary::{Running, Shell};
use crate::support::{assert_contains, text};

fn project() -> Shell {
    let shell = Shell::new();
    save_view(&shell, "SELECT n FROM t");
    shell.sql("CREATE TABLE t AS SELECT 1 AS n");
    shell
}

fn save_view(shell: &Shell, query: &str) {
    let view = format!("CREATE MATERIALIZED VIEW a AS {query}");
    shell.write("transformations/a.sql", &view);
}

/// The view's kind of refresh in the next update.
fn next_refresh(run: &mut Running) -> String {
    text(&run.next_report()["datasets"][0]["refresh"])
}

#[test]
fn scheduled_updates_follow_each_other_and_take_what_is_new() {
    for (option, schedule) in [("--every", "1s"), ("--cron", "* * * * * ?")] {
        let shell = project();
        let mut run = shell.start(&["run", "--json", option, schedule]);
        assert_eq!(next_refresh(&mut run), "full");

        shell.sql("INSERT INTO t VALUES 2");
        let mut later = (0..60).map(|_| next_refresh(&mut run));
        let first_with_work = later.find(|refresh| refresh != "none");
        assert_eq!(first_with_work.unwrap(), "incremental");

        run.interrupt();
        assert_eq!(run.wait(), Some(0));
    }
}

#[test]
fn a_schedule_that_makes_no_sense_is_wrong_usage() {
    let wrong: [&[&str]; 5] = [
        &["run", "--every", "15"],
        &["run", "--every", "0s"],
        &["run", "--cron", "0 0 30 2 *"],
        &["run", "--cron", "daily"],
        &["run", "--watch", "--every", "1m"],
    ];
    for arguments in wrong {
        Shell::new().assert_wrong_usage(arguments);
    }
}

#[test]
fn a_watch_updates_on_each_save_and_outlives_errors() {
    let shell = project();
    let mut run = shell.start(&["run", "--json", "--watch"]);
    assert_eq!(run.next_report()["status"], "completed");
    save_view(&shell, "SELECT m FROM t");
    assert_eq!(run.next_report()["status"], "failed");
    save_view(&shell, "SELECT n + 1 AS n FROM t");
    assert_eq!(run.next_report()["status"], "completed");
    assert_eq!(shell.csv("SELECT * FROM a"), "n\n2\n");
}

#[test]
fn completions_know_the_options() {
    let completions = Shell::new().ok(&["completions", "bash"]);
    assert_contains(&completions, &["--full-refresh-all"]);
}

#[test]
fn ctrl_c_ends_a_script_that_waits_for_a_stream_and_the_stream_goes_on_later() {
    let shell = Shell::new();
    let start = "rows = spark.readStream.format('rate-micro-batch').load(rowsPerBatch=10)\n\
                 query = rows.writeStream.toTable('t', checkpointLocation='marks')\n";
    let wait = "print('started')\nquery.awaitTermination()";
    shell.write("endless.py", &format!("{start}{wait}"));
    let mut script = shell.start(&["exec", "endless.py"]);
    assert_eq!(script.next_line(), "started");
    assert!(script.interrupt());
    script.wait();

    shell.write("again.py", start);
    shell.ok(&["exec", "again.py"]);
    let is_whole =
        "count(*) > 10 AND count(*) = count(DISTINCT value) AND count(*) = max(value) + 1";
    let query = format!("SELECT {is_whole} AS is_whole FROM t");
    assert_eq!(shell.csv(&query), "is_whole\ntrue\n");
}
