//! There is always a way on: a project can be mended, a table can be read, and a process ends.

use std::fs::{self, File};

use super::{ORDERS, eventually};
use crate::support::assert_contains;
use crate::support::binary::Shell;

#[test]
fn a_set_up_counts_as_done_only_at_its_end() {
    let shell = Shell::new();
    let view = "CREATE MATERIALIZED VIEW a AS SELECT n FROM t";
    shell.write("transformations/a.sql", view);
    let broken = "CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t SELECT n FROM nowhere";
    shell.write("setup.sql", broken);
    shell.fails(&["run"]);
    let error = shell.fails(&["run"]);
    assert_contains(
        &error,
        &["has not reached its end", "lakeloom exec setup.sql"],
    );

    let mended = "CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t VALUES 1";
    shell.write("setup.sql", mended);
    shell.ok(&["exec", "setup.sql"]);
    shell.ok(&["run"]);
}

#[test]
fn a_table_that_has_lost_a_file_is_named_and_can_be_rebuilt_or_dropped() {
    const DAMAGED: &str = "`main.default.s` is damaged";
    for lost in ["part-00000000", "00000000000000000000.json"] {
        let shell = Shell::new();
        shell.write(
            "transformations/a.sql",
            "CREATE STREAMING TABLE s AS SELECT * FROM STREAM t;
             CREATE MATERIALIZED VIEW v AS SELECT * FROM s",
        );
        shell.sql("CREATE TABLE t AS SELECT 1 AS n");
        shell.ok(&["run"]);
        shell.sql("INSERT INTO t VALUES 2");
        shell.ok(&["run"]);
        fs::remove_file(shell.file_of("s", lost)).unwrap();
        fs::remove_file(shell.file_of("v", lost)).unwrap();

        let error = shell.fails(&["sql", "SELECT * FROM s"]);
        assert_contains(&error, &[DAMAGED, lost, "--full-refresh"]);
        shell.sql("DROP MATERIALIZED VIEW v");
        assert_contains(&shell.fails(&["run"]), &[DAMAGED]);
        shell.ok(&["run", "--full-refresh", "s", "--refresh", "v"]);
        assert_eq!(shell.csv("SELECT * FROM v ORDER BY n"), "n\n1\n2\n");
    }
}

/// A JSON row whose column `a` has so many levels of structs.
fn nested_row(levels: usize) -> String {
    let objects = levels + 1;
    format!("{}1{}", "{\"a\":".repeat(objects), "}".repeat(objects))
}

#[test]
fn the_deepest_column_that_is_allowed_can_be_read_again() {
    let shell = Shell::new();
    shell.write("transformations/a.sql", &ORDERS.replace("csv", "json"));
    shell.write("landing/1.json", &nested_row(41));
    assert_contains(&shell.fails(&["run"]), &["more than 40 levels"]);

    shell.write("landing/1.json", &nested_row(40));
    shell.ok(&["run"]);
    let query = format!("SELECT {} AS n FROM orders", ["a"; 41].join("."));
    assert_eq!(shell.csv(&query), "n\n1\n");
}

#[test]
fn wide_text_goes_in_smaller_batches() {
    let shell = Shell::new();
    for text in [
        "concat(repeat('x', 300000), 'y', id % 2)",
        "repeat(CAST(id % 2 AS STRING), 300002)",
    ] {
        let query = format!("SELECT sum(octet_length({text})) AS n FROM range(8192)");
        assert_eq!(shell.csv(&query), format!("n\n{}\n", 8192 * 300_002u64));
    }
}

#[test]
fn a_second_ctrl_c_ends_a_run_and_its_python() {
    let shell = Shell::new();
    // Python holds the lock for as long as it lives.
    let python = "import fcntl, time, dlt\n\
        lock = open('lock', 'w')\n\
        fcntl.flock(lock, fcntl.LOCK_EX)\n\
        open('started', 'w').close()\n\
        time.sleep(600)";
    let lock_is_free = || File::open(shell.path("lock")).unwrap().try_lock().is_ok();
    shell.write("transformations/a.py", python);
    let mut run = shell.start(&["run", "--continuous"]);
    eventually("Python has started", || shell.path("started").exists());
    assert!(!lock_is_free());

    eventually("the run has ended", || run.interrupt() && run.has_ended());
    assert_eq!(run.wait(), Some(130));
    eventually("Python has ended", lock_is_free);
}

#[test]
fn a_thread_of_python_does_not_hold_up_the_command() {
    let shell = Shell::new();
    let job = "import threading\nthreading.Thread(target=threading.Event().wait).start()";
    shell.write("job.py", job);
    let mut run = shell.start(&["exec", "job.py"]);
    eventually("the command has ended", || run.has_ended());
}
