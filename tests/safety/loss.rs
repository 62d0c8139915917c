//! No row, table or file is lost, or left out without a word.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::thread::{self, sleep};
use std::time::{Duration, SystemTime};

use super::{ORDERS, eventually};
use crate::support::assert_contains;
use crate::support::binary::Shell;

/// Makes a file look as if it was last written so many days ago.
fn backdate(path: &Path, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 86_400);
    File::open(path).unwrap().set_modified(then).unwrap();
}

#[test]
fn projects_in_folders_of_one_name_keep_their_own_tables() {
    let shell = Shell::new();
    for (folder, table) in [("ann/shop", "a"), ("bob/shop", "b"), ("moved/shop", "a")] {
        let settings = "storage: ../../lakehouse";
        let view = format!("CREATE MATERIALIZED VIEW {table} AS SELECT 1 AS n");
        shell.write(&format!("{folder}/pipeline.yml"), settings);
        shell.write(&format!("{folder}/transformations/x.sql"), &view);
    }
    shell.ok(&["-C", "ann/shop", "run"]);
    assert!(!shell.ok(&["-C", "bob/shop", "run"]).contains("inactive"));
    shell.ok(&["-C", "bob/shop", "destroy", "--yes"]);
    assert_eq!(shell.csv("SELECT * FROM a"), "n\n1\n");
    let summary = shell.ok(&["-C", "moved/shop", "run"]);
    assert_contains(&summary, &["nothing that it reads has changed"]);
}

#[test]
fn a_second_export_removes_only_what_the_first_wrote() {
    let shell = Shell::new();
    let exported = |name: &str| shell.path("out/transformations").join(name);
    let view = "CREATE MATERIALIZED VIEW a AS SELECT 1 AS n";
    shell.write("transformations/a.sql", view);
    shell.ok(&["export", "--to", "spark", "out"]);
    fs::copy(exported("a.sql"), exported("mine.sql")).unwrap();
    shell.rename("transformations/a.sql", "transformations/b.sql");
    shell.ok(&["export", "--to", "spark", "out"]);
    let expected = ["b.sql", "mine.sql"].map(exported);
    assert_eq!(shell.files("out/transformations"), expected);
}

#[test]
fn vacuum_goes_by_when_a_commit_was_stored() {
    let shell = Shell::new();
    shell.sql("CREATE TABLE t AS SELECT 1 AS n");
    backdate(&shell.file_of("t", "part-"), 30);
    shell.sql("DELETE FROM t");
    shell.ok(&["--now", "2001-01-01", "sql", "INSERT INTO t VALUES 2"]);
    shell.sql("VACUUM t");
    assert_eq!(shell.csv("SELECT * FROM t VERSION AS OF 0"), "n\n1\n");
}

#[test]
fn vacuum_refuses_a_protocol_that_it_does_not_know() {
    let shell = Shell::new();
    shell.sql("CREATE TABLE t (n INT) LOCATION 't'");
    let protocol = concat!(
        r#"{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"#,
        r#""writerFeatures":["fromTheFuture"]}}"#,
    );
    shell.write("t/_delta_log/00000000000000000001.json", protocol);
    assert_contains(&shell.fails(&["sql", "VACUUM t"]), &["fromTheFuture"]);
}

#[test]
fn the_log_is_kept_for_as_long_as_the_table_says() {
    let shell = Shell::new();
    let properties =
        "('delta.logRetentionDuration' = '365 days', 'delta.checkpointInterval' = '1')";
    let inserts = "INSERT INTO t VALUES 1;".repeat(5);
    shell.sql(&format!(
        "CREATE TABLE t TBLPROPERTIES {properties} AS SELECT 0 AS n; {inserts}"
    ));
    let files = shell.files("lakehouse/main");
    assert!(!files.is_empty());
    for file in files {
        backdate(&file, 60);
    }
    shell.sql(&inserts);
    assert_eq!(shell.csv("SELECT * FROM t VERSION AS OF 0"), "n\n0\n");
}

#[test]
fn a_log_that_was_written_anew_is_noticed() {
    let shell = Shell::new();
    shell.write(
        "transformations/a.sql",
        "CREATE STREAMING TABLE s AS SELECT * FROM STREAM t;
         CREATE MATERIALIZED VIEW v AS SELECT * FROM t",
    );
    shell.sql("CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES 2");
    shell.ok(&["run"]);
    fs::remove_file(shell.file_of("t", "00000000000000000001.json")).unwrap();
    shell.sql("INSERT INTO t VALUES 3; INSERT INTO t VALUES 4");
    let error = shell.fails(&["run"]);
    assert_contains(&error, &["was written anew", "--full-refresh"]);
    assert_eq!(shell.csv("SELECT * FROM v ORDER BY n"), "n\n1\n3\n4\n");
}

#[test]
fn a_streaming_table_without_its_log_does_not_start_over_by_itself() {
    let shell = Shell::new();
    let table = "CREATE STREAMING TABLE s AS SELECT * FROM STREAM t";
    shell.write("transformations/a.sql", table);
    shell.sql("CREATE TABLE t AS SELECT 1 AS n");
    shell.ok(&["run"]);
    fs::remove_file(shell.file_of("s", "00000000000000000000.json")).unwrap();
    for _ in 0..2 {
        let error = shell.fails(&["run"]);
        assert_contains(&error, &["its log is gone", "--full-refresh"]);
    }
    shell.ok(&["run", "--full-refresh", "s"]);
}

#[test]
fn no_mode_takes_a_file_that_is_still_being_written() {
    let modes: [&[&str]; 4] = [&["--every", "1s"], &["--watch"], &["--continuous"], &[]];
    thread::scope(|scope| {
        for mode in modes {
            scope.spawn(move || run_beside_a_slow_writer(mode));
        }
    });
}

fn run_beside_a_slow_writer(mode: &[&str]) {
    let shell = Shell::new();
    shell.write("transformations/a.sql", ORDERS);
    shell.write("landing/b.csv.crdownload", "id\n99\n");
    shell.write("landing/a.csv", "id\n0\n");
    let _run = shell.start(&[&["run"], mode].concat());

    let path = shell.path("landing/a.csv");
    let mut file = File::options().append(true).open(path).unwrap();
    for id in 1..=10 {
        sleep(Duration::from_millis(250));
        writeln!(file, "{id}").unwrap();
    }

    let total = || shell.lakeloom(&["sql", "--format", "csv", "SELECT sum(id) AS n FROM orders"]);
    eventually("the table was made", || total().status == 0);
    assert_eq!(total().stdout, "n\n55\n", "{mode:?}");
}

/// Such a writer has the file open only for an instant, so its pace is all that gives it away.
#[test]
fn a_single_run_waits_for_a_writer_that_opens_its_file_for_each_line() {
    let shell = Shell::new();
    shell.write("transformations/a.sql", ORDERS);
    shell.write("landing/a.csv", "id\n");
    let append = |id: u32| {
        sleep(Duration::from_millis(300));
        let file = File::options()
            .append(true)
            .open(shell.path("landing/a.csv"));
        writeln!(file.unwrap(), "{id}").unwrap();
    };
    (1..=2).for_each(append);
    let mut run = shell.start(&["run"]);
    (3..=6).for_each(append);
    assert_eq!(run.wait(), Some(0));
    assert_eq!(shell.csv("SELECT sum(id) AS n FROM orders"), "n\n21\n");
}

#[test]
fn a_large_file_that_is_replaced_by_one_of_its_size_is_noticed() {
    const WARNING: &str = "has changed since it was read";
    let shell = Shell::new();
    let filler = format!("{}\n", "1".repeat(50)).repeat(40_000);
    let land =
        |middle: u8| shell.write("landing/a.csv", &format!("id\n{filler}{middle}\n{filler}"));
    shell.write("transformations/a.sql", ORDERS);
    land(1);
    shell.ok(&["run"]);

    land(1);
    assert!(!shell.lakeloom(&["run"]).stderr.contains(WARNING));
    land(2);
    assert_contains(&shell.lakeloom(&["run"]).stderr, &[WARNING]);
}

#[test]
fn a_file_that_is_renamed_is_not_read_again_and_a_new_one_like_it_is() {
    const NOTE: &str = "was read when its name was a.csv";
    let shell = Shell::new();
    let orders = || shell.csv("SELECT count(*) AS n FROM orders");
    shell.write("transformations/a.sql", ORDERS);
    shell.write("landing/a.csv", "id\n1\n");
    backdate(&shell.path("landing/a.csv"), 2);
    shell.ok(&["run"]);

    shell.rename("landing/a.csv", "landing/done.csv");
    assert_contains(&shell.lakeloom(&["run"]).stderr, &[NOTE]);
    assert!(!shell.lakeloom(&["run"]).stderr.contains(NOTE));
    assert_eq!(orders(), "n\n1\n");

    fs::remove_file(shell.path("landing/done.csv")).unwrap();
    shell.write("landing/b.csv", "id\n1\n");
    backdate(&shell.path("landing/b.csv"), 1);
    shell.ok(&["run"]);
    assert_eq!(orders(), "n\n2\n");
}

#[test]
fn a_folder_that_is_not_there_is_no_empty_one() {
    let shell = Shell::new();
    let with_schema = ORDERS.replace("'csv'", "'csv', schema => 'id INT'");
    shell.write("transformations/a.sql", &with_schema);
    assert_contains(&shell.fails(&["run"]), &["make the folder landing"]);
    shell.write("make.py", "dbutils.fs.mkdirs('landing')");
    shell.ok(&["exec", "make.py"]);
    shell.ok(&["run"]);
}

#[test]
fn files_are_read_whatever_they_are_called() {
    let shell = Shell::new();
    shell.write("transformations/a.sql", ORDERS);
    shell.write("Icon\r", "x");
    shell.write("landing/export #2", "id\n1\n");
    shell.write("landing/a\tb/c\rd.csv", "id\n2\n");
    shell.ok(&["run"]);
    assert_eq!(shell.csv("SELECT sum(id) AS n FROM orders"), "n\n3\n");
}

#[test]
fn a_closed_pipe_neither_hides_a_failure_nor_ends_a_script() {
    let shell = Shell::new();
    let script = "SELECT 1; CREATE TABLE t AS SELECT 1 AS n";
    assert_eq!(status_with_closed_pipe(&shell, &["sql", script]), Some(0));
    assert_eq!(shell.csv("SELECT * FROM t"), "n\n1\n");

    let failing = "CREATE MATERIALIZED VIEW a AS SELECT n, assert_true(n > 1) IS NULL AS ok FROM t";
    shell.write("transformations/a.sql", failing);
    assert_eq!(status_with_closed_pipe(&shell, &["run"]), Some(1));
}

fn status_with_closed_pipe(shell: &Shell, arguments: &[&str]) -> Option<i32> {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = shell.command("lakeloom");
    command.args(arguments).stdout(writer);
    command.output().unwrap().status.code()
}

#[test]
fn vacuum_spares_a_file_that_the_disk_lists_under_another_spelling() {
    let shell = Shell::new();
    shell.sql(
        "CREATE TABLE t (n INT, k STRING) PARTITIONED BY (k); INSERT INTO t VALUES (1, 'Inc.')",
    );
    let file = shell.file_of("t", "k=Inc.");
    // Windows would list it so, if a partition `inc` had come first.
    let folder = file.parent().unwrap();
    let as_listed = folder.with_file_name("k=inc");
    std::fs::rename(folder, &as_listed).unwrap();
    shell.sql("SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS");
    assert!(as_listed.join(file.file_name().unwrap()).exists());
}
