//! What an unlucky user does to real files and processes loses nothing, leaks nothing, and leaves nothing stuck.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::thread::{self, sleep};
use std::time::Duration;

use itertools::Itertools;
use walkdir::WalkDir;

use crate::support::binary::{Running, Shell};

const VACUUM_ALL: &str = "SET spark.databricks.delta.retentionDurationCheck.enabled = false";
const ORDERS: &str =
    "CREATE STREAMING TABLE orders AS SELECT * FROM STREAM read_files('landing', format => 'csv');";

impl Shell {
    fn sql(&self, statements: &str) -> String {
        self.ok(&["sql", statements])
    }

    /// What a command that must fail has said.
    fn fails(&self, arguments: &[&str]) -> String {
        let output = self.call("lakeloom", arguments);
        assert_eq!(
            output.status, 1,
            "lakeloom {arguments:?}\n{}",
            output.stderr
        );
        output.stderr
    }

    fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.path(folder))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| entry.into_path())
            .collect()
    }

    /// The one file of `table` whose path has `part`.
    fn file_of(&self, table: &str, part: &str) -> PathBuf {
        let is_it = |path: &PathBuf| {
            [&format!("/{table}-"), part]
                .iter()
                .all(|it| path.to_string_lossy().contains(*it))
        };
        self.files("lakehouse")
            .into_iter()
            .filter(is_it)
            .exactly_one()
            .unwrap()
    }

    /// Parquet files are read, because they are compressed.
    fn files_with(&self, folder: &str, text: &str) -> Vec<PathBuf> {
        let content = |path: &PathBuf| match path.extension() {
            Some(ending) if ending == "parquet" => {
                self.csv(&format!("SELECT * FROM parquet.`{}`", path.display()))
            }
            _ => fs::read_to_string(path).unwrap(),
        };
        self.files(folder)
            .into_iter()
            .filter(|path| content(path).contains(text))
            .collect()
    }

    fn signal(&self, name: &str, process: u32) -> bool {
        self.call("sh", &["-c", &format!("kill -{name} {process}")])
            .status
            == 0
    }
}

fn has(text: &str, parts: &[&str]) {
    assert!(
        parts.iter().all(|part| text.contains(part)),
        "{parts:?} are not all in:\n{text}"
    );
}

fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        sleep(Duration::from_millis(50));
    }
    panic!("it never came true that {what}");
}

#[test]
fn projects_in_folders_of_one_name_keep_their_own_tables() {
    let shell = Shell::new();
    for (folder, table) in [("ann/shop", "a"), ("bob/shop", "b"), ("moved/shop", "a")] {
        shell.write(
            &format!("{folder}/pipeline.yml"),
            "storage: ../../lakehouse",
        );
        shell.write(
            &format!("{folder}/transformations/x.sql"),
            &format!("CREATE MATERIALIZED VIEW {table} AS SELECT 1 AS n"),
        );
    }
    shell.ok(&["-C", "ann/shop", "run"]);
    assert!(!shell.ok(&["-C", "bob/shop", "run"]).contains("inactive"));
    shell.ok(&["-C", "bob/shop", "destroy", "--yes"]);
    assert_eq!(shell.csv("SELECT * FROM a"), "n\n1\n");
    has(
        &shell.ok(&["-C", "moved/shop", "run"]),
        &["nothing that it reads has changed"],
    );
}

#[test]
fn a_second_export_removes_only_what_the_first_wrote() {
    let shell = Shell::new();
    shell.write(
        "transformations/a.sql",
        "CREATE MATERIALIZED VIEW a AS SELECT 1 AS n",
    );
    shell.ok(&["export", "--to", "spark", "out"]);
    fs::copy(
        shell.path("out/transformations/a.sql"),
        shell.path("out/transformations/mine.sql"),
    )
    .unwrap();
    fs::rename(
        shell.path("transformations/a.sql"),
        shell.path("transformations/b.sql"),
    )
    .unwrap();
    shell.ok(&["export", "--to", "spark", "out"]);
    let expected = ["b.sql", "mine.sql"].map(|name| shell.path("out/transformations").join(name));
    assert_eq!(shell.files("out/transformations"), expected);
}

#[test]
fn vacuum_goes_by_when_a_commit_was_stored() {
    let shell = Shell::new();
    shell.sql("CREATE TABLE t AS SELECT 1 AS n");
    let long_ago = std::time::SystemTime::now() - Duration::from_secs(30 * 86_400);
    File::open(shell.file_of("t", "part-"))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    shell.sql("DELETE FROM t");
    shell.ok(&["--now", "2001-01-01", "sql", "INSERT INTO t VALUES 2"]);
    shell.sql("VACUUM t");
    assert_eq!(shell.csv("SELECT * FROM t VERSION AS OF 0"), "n\n1\n");
}

#[test]
fn vacuum_refuses_a_protocol_that_it_does_not_know() {
    let shell = Shell::new();
    shell.sql("CREATE TABLE t (n INT) LOCATION 't'");
    let protocol = r#"{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["fromTheFuture"]}}"#;
    shell.write("t/_delta_log/00000000000000000001.json", protocol);
    has(&shell.fails(&["sql", "VACUUM t"]), &["fromTheFuture"]);
}

#[test]
fn the_log_is_kept_for_as_long_as_the_table_says() {
    let shell = Shell::new();
    let properties =
        "('delta.logRetentionDuration' = '365 days', 'delta.checkpointInterval' = '1')";
    shell.sql(&format!(
        "CREATE TABLE t TBLPROPERTIES {properties} AS SELECT 0 AS n; {}",
        "INSERT INTO t VALUES 1;".repeat(5)
    ));
    for file in shell.files("lakehouse/main") {
        File::open(file)
            .unwrap()
            .set_modified(std::time::SystemTime::now() - Duration::from_secs(60 * 86_400))
            .unwrap();
    }
    shell.sql(&"INSERT INTO t VALUES 1;".repeat(5));
    assert_eq!(shell.csv("SELECT * FROM t VERSION AS OF 0"), "n\n0\n");
}

#[test]
fn a_log_that_was_written_anew_is_noticed() {
    let shell = Shell::new();
    let datasets = "CREATE STREAMING TABLE s AS SELECT * FROM STREAM t; CREATE MATERIALIZED VIEW v AS SELECT * FROM t";
    shell.write("transformations/a.sql", datasets);
    shell.sql("CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES 2");
    shell.ok(&["run"]);
    fs::remove_file(shell.file_of("t", "00000000000000000001.json")).unwrap();
    shell.sql("INSERT INTO t VALUES 3; INSERT INTO t VALUES 4");
    has(
        &shell.fails(&["run"]),
        &["was written anew", "--full-refresh"],
    );
    assert_eq!(shell.csv("SELECT * FROM v ORDER BY n"), "n\n1\n3\n4\n");
}

#[test]
fn no_mode_takes_a_file_that_is_still_being_written() {
    let modes: [&[&str]; 4] = [&["--every", "1s"], &["--watch"], &["--continuous"], &[]];
    thread::scope(|scope| {
        for mode in modes {
            scope.spawn(move || {
                let shell = Shell::new();
                shell.write("transformations/a.sql", ORDERS);
                shell.write("landing/b.csv.crdownload", "id\n99\n");
                shell.write("landing/a.csv", "id\n0\n");
                let _run = shell.start(&[&["run"], mode].concat());
                let mut file = File::options()
                    .append(true)
                    .open(shell.path("landing/a.csv"))
                    .unwrap();
                for id in 1..=10 {
                    sleep(Duration::from_millis(250));
                    writeln!(file, "{id}").unwrap();
                }
                let total = || {
                    shell.call(
                        "lakeloom",
                        &["sql", "--format", "csv", "SELECT sum(id) AS n FROM orders"],
                    )
                };
                eventually("the table was made", || total().status == 0);
                assert_eq!(total().stdout, "n\n55\n", "{mode:?}");
            });
        }
    });
}

#[test]
fn a_large_file_that_is_replaced_by_one_of_its_size_is_noticed() {
    let shell = Shell::new();
    let content = |middle: u8| {
        format!(
            "id\n{0}{middle}\n{0}",
            format!("{}\n", "1".repeat(50)).repeat(40_000)
        )
    };
    shell.write("transformations/a.sql", ORDERS);
    shell.write("landing/a.csv", &content(1));
    shell.ok(&["run"]);
    for (middle, is_changed) in [(1, false), (2, true)] {
        shell.write("landing/a.csv", &content(middle));
        assert_eq!(
            shell
                .call("lakeloom", &["run"])
                .stderr
                .contains("has changed since it was read"),
            is_changed
        );
    }
}

#[test]
fn a_folder_that_is_not_there_is_no_empty_one() {
    let shell = Shell::new();
    shell.write(
        "transformations/a.sql",
        &ORDERS.replace("'csv'", "'csv', schema => 'id INT'"),
    );
    has(&shell.fails(&["run"]), &["make the folder landing"]);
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
    let status = |arguments: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        shell
            .command("lakeloom")
            .args(arguments)
            .stdout(writer)
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(
        status(&["sql", "SELECT 1; CREATE TABLE t AS SELECT 1 AS n"]),
        Some(0)
    );
    assert_eq!(shell.csv("SELECT * FROM t"), "n\n1\n");
    shell.write(
        "transformations/a.sql",
        "CREATE MATERIALIZED VIEW a AS SELECT n, assert_true(n > 1) IS NULL AS ok FROM t",
    );
    assert_eq!(status(&["run"]), Some(1));
}

#[test]
fn a_set_up_counts_as_done_only_at_its_end() {
    let shell = Shell::new();
    shell.write(
        "transformations/a.sql",
        "CREATE MATERIALIZED VIEW a AS SELECT n FROM t",
    );
    shell.write(
        "setup.sql",
        "CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t SELECT n FROM nowhere",
    );
    shell.fails(&["run"]);
    has(
        &shell.fails(&["run"]),
        &["has not reached its end", "lakeloom exec setup.sql"],
    );
    shell.write(
        "setup.sql",
        "CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t VALUES 1",
    );
    shell.ok(&["exec", "setup.sql"]);
    shell.ok(&["run"]);
}

#[test]
fn a_secret_is_in_no_output_and_no_file() {
    const SECRET: &str = "made-up-salt";
    let shell = Shell::new();
    shell.write(
        "pipeline.yml",
        &format!("configuration:\n  secrets.shop.salt: {SECRET}"),
    );
    let datasets = "CREATE VIEW salted AS SELECT '${secrets.shop.salt}' AS salt;
        CREATE MATERIALIZED VIEW checked (CONSTRAINT never EXPECT (salt = '') ON VIOLATION DROP ROW) AS SELECT * FROM salted;
        CREATE MATERIALIZED VIEW broken AS SELECT raise_error(salt) IS NULL AS x FROM salted";
    shell.write("transformations/a.sql", datasets);
    let job = "import sys\ns = dbutils.secrets.get('shop', 'salt')\nprint(s)\nprint(s, file=sys.stderr)\nraise ValueError(s)";
    shell.write("job.py", job);
    let commands: [&[&str]; 4] = [
        &["run", "--json"],
        &["exec", "job.py"],
        &["sql", "SET; SELECT array(salt) FROM salted"],
        &["export", "--to", "spark", "out"],
    ];
    for command in commands {
        let output = shell.call("lakeloom", command);
        let said = output.stdout + &output.stderr;
        assert!(
            !said.contains(SECRET) && (said.contains("[REDACTED]") || said.contains("Wrote")),
            "{said}"
        );
    }
    assert_eq!(
        [
            shell.files_with("lakehouse", SECRET),
            shell.files_with("out", SECRET)
        ]
        .concat(),
        Vec::<PathBuf>::new()
    );
    assert_eq!(shell.csv("SELECT length(salt) AS n FROM salted"), "n\n12\n");
    shell.write("pipeline.yml", "");
    has(
        &shell.fails(&["sql", "SELECT * FROM salted"]),
        &["secrets.shop.salt", "has no value"],
    );
}

#[test]
fn delete_and_vacuum_erase_a_person_from_all_but_the_log() {
    let shell = Shell::new();
    let flow = |table: &str, scd: u8| {
        format!(
            "CREATE STREAMING TABLE {table} (CONSTRAINT adult EXPECT (age >= 18));
             CREATE FLOW into_{table} AS AUTO CDC INTO {table} FROM STREAM events WITH (skipChangeCommits = true)
             KEYS (id) APPLY AS DELETE WHEN age = 0 SEQUENCE BY seq STORED AS SCD TYPE {scd};"
        )
    };
    shell.write(
        "transformations/a.sql",
        &(flow("people", 1) + &flow("history", 2)),
    );
    let rows =
        "(1, 'Ann', 30, 1), (2, 'Zelda', 9, 1), (3, 'Zelda II', 9, 1), (3, 'Zelda II', 0, 5)";
    shell.sql(&format!(
        "CREATE TABLE events AS SELECT * FROM VALUES {rows} AS t(id, name, age, seq)"
    ));
    shell.ok(&["run"]);
    shell.sql("INSERT INTO events VALUES (2, 'Zelda', 10, 2)");
    shell.ok(&["run"]);
    has(
        &shell.fails(&["sql", "DELETE FROM history WHERE age = 10"]),
        &["all versions of a key"],
    );
    for table in ["events", "people", "history"] {
        shell.sql(&format!(
            "{VACUUM_ALL}; DELETE FROM {table} WHERE id > 1; VACUUM {table} RETAIN 0 HOURS"
        ));
    }
    assert_ne!(shell.files_with("lakehouse", "Ann"), Vec::<PathBuf>::new());
    let mut left = shell.files_with("lakehouse", "Zelda");
    left.retain(|path| !path.to_string_lossy().contains("_delta_log/"));
    assert_eq!(left, Vec::<PathBuf>::new());

    // The delete still holds against a late event.
    shell.sql("INSERT INTO events VALUES (3, 'late', 20, 2), (1, 'Anna', 31, 2)");
    shell.ok(&["run"]);
    assert_eq!(shell.csv("SELECT name FROM people"), "name\nAnna\n");
    assert_eq!(
        shell.csv("SELECT name FROM history WHERE id = 1 ORDER BY __START_AT"),
        "name\nAnn\nAnna\n"
    );
}

#[test]
fn delete_and_vacuum_erase_a_person_from_the_state_of_distinct_and_of_an_aggregate() {
    let shell = Shell::new();
    let stream = "FROM STREAM visits WITH (skipChangeCommits = true)";
    let datasets = format!(
        "CREATE STREAMING TABLE people (CONSTRAINT named EXPECT (who IS NOT NULL)) AS SELECT DISTINCT name AS who, city {stream};
         CREATE STREAMING TABLE totals AS SELECT name AS who, sum(n) AS n {stream} GROUP BY name"
    );
    shell.write("transformations/a.sql", &datasets);
    let python = "import dlt\n@dlt.table\ndef firsts():\n    \
        visits = spark.readStream.option('skipChangeCommits', True).table('visits')\n    \
        return visits.dropDuplicates(['name']).withColumnRenamed('name', 'who')";
    shell.write("transformations/b.py", python);
    let rows = "('Ann', 'Oslo', 1), ('Zelda', NULL, 2), ('Zelda', 'Rome', 3)";
    shell.sql(&format!(
        "CREATE TABLE visits AS SELECT * FROM VALUES {rows} AS t(name, city, n)"
    ));
    shell.ok(&["run"]);
    for (table, name) in [
        ("visits", "name"),
        ("people", "who"),
        ("totals", "who"),
        ("firsts", "who"),
    ] {
        shell.sql(&format!("{VACUUM_ALL}; DELETE FROM {table} WHERE {name} = 'Zelda'; VACUUM {table} RETAIN 0 HOURS"));
    }
    assert_ne!(shell.files_with("lakehouse", "Ann"), Vec::<PathBuf>::new());
    let mut left = shell.files_with("lakehouse", "Zelda");
    left.retain(|path| !path.to_string_lossy().contains("_delta_log/"));
    assert_eq!(left, Vec::<PathBuf>::new());

    // The others' state is whole.
    shell.sql("INSERT INTO visits VALUES ('Ann', 'Oslo', 10)");
    shell.ok(&["run"]);
    assert_eq!(shell.csv("SELECT * FROM people"), "who,city\nAnn,Oslo\n");
    assert_eq!(shell.csv("SELECT * FROM totals"), "who,n\nAnn,11\n");
    assert_eq!(
        shell.csv("SELECT * FROM firsts"),
        "who,city,n\nAnn,Oslo,1\n"
    );
}

#[test]
fn a_table_that_has_lost_a_file_is_named_and_can_be_rebuilt_or_dropped() {
    for lost in ["part-00000000", "00000000000000000000.json"] {
        let shell = Shell::new();
        let datasets = "CREATE STREAMING TABLE s AS SELECT * FROM STREAM t; CREATE MATERIALIZED VIEW v AS SELECT * FROM s";
        shell.write("transformations/a.sql", datasets);
        shell.sql("CREATE TABLE t AS SELECT 1 AS n");
        shell.ok(&["run"]);
        shell.sql("INSERT INTO t VALUES 2");
        shell.ok(&["run"]);
        fs::remove_file(shell.file_of("s", lost)).unwrap();
        fs::remove_file(shell.file_of("v", lost)).unwrap();
        has(
            &shell.fails(&["sql", "SELECT * FROM s"]),
            &["`main.default.s` is damaged", lost, "--full-refresh"],
        );
        shell.sql("DROP MATERIALIZED VIEW v");
        has(&shell.fails(&["run"]), &["`main.default.s` is damaged"]);
        shell.ok(&["run", "--full-refresh", "s", "--refresh", "v"]);
        assert_eq!(shell.csv("SELECT * FROM v ORDER BY n"), "n\n1\n2\n");
    }
}

#[test]
fn a_streaming_table_without_its_log_does_not_start_over_by_itself() {
    let shell = Shell::new();
    shell.write(
        "transformations/a.sql",
        "CREATE STREAMING TABLE s AS SELECT * FROM STREAM t",
    );
    shell.sql("CREATE TABLE t AS SELECT 1 AS n");
    shell.ok(&["run"]);
    fs::remove_file(shell.file_of("s", "00000000000000000000.json")).unwrap();
    for _ in 0..2 {
        has(
            &shell.fails(&["run"]),
            &["its log is gone", "--full-refresh"],
        );
    }
    shell.ok(&["run", "--full-refresh", "s"]);
}

#[test]
fn the_deepest_column_that_is_allowed_can_be_read_again() {
    let shell = Shell::new();
    let nested = |levels: usize| {
        format!(
            "{}1{}",
            "{\"a\":".repeat(levels + 1),
            "}".repeat(levels + 1)
        )
    };
    shell.write("transformations/a.sql", &ORDERS.replace("csv", "json"));
    shell.write("landing/1.json", &nested(41));
    has(&shell.fails(&["run"]), &["more than 40 levels"]);
    shell.write("landing/1.json", &nested(40));
    shell.ok(&["run"]);
    assert_eq!(
        shell.csv(&format!("SELECT {} AS n FROM orders", ["a"; 41].join("."))),
        "n\n1\n"
    );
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
    let stuck = "import fcntl, time, dlt\n\
        lock = open('lock', 'w')\n\
        fcntl.flock(lock, fcntl.LOCK_EX)\n\
        open('started', 'w').close()\n\
        time.sleep(600)";
    shell.write("transformations/a.py", stuck);
    let (Running(run), _lines) = &mut shell.start(&["run", "--continuous"]);
    eventually("Python has started", || shell.path("started").exists());
    assert!(File::open(shell.path("lock")).unwrap().try_lock().is_err());
    eventually("the run has ended", || {
        shell.signal("INT", run.id()) && run.try_wait().unwrap().is_some()
    });
    assert_eq!(run.wait().unwrap().code(), Some(130));
    eventually("Python has ended", || {
        File::open(shell.path("lock")).unwrap().try_lock().is_ok()
    });
}

#[test]
fn a_thread_of_python_does_not_hold_up_the_command() {
    let shell = Shell::new();
    shell.write(
        "job.py",
        "import threading\nthreading.Thread(target=threading.Event().wait).start()",
    );
    let (Running(run), _lines) = &mut shell.start(&["exec", "job.py"]);
    eventually("the command has ended", || {
        run.try_wait().unwrap().is_some()
    });
}
