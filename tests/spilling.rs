//! Work that outgrows `lakeloom.memory` goes on in temporary files.

use itertools::Itertools;

use crate::support::binary::Shell;

/// A hundred megabytes, which is more than the memory.
const WIDE_ROWS: &str = "concat(repeat('x', 1000), id % 90000) AS text FROM range(100000)";

fn with_little_memory() -> Shell {
    let shell = Shell::new();
    shell.write("pipeline.yml", "configuration: {lakeloom.memory: 64m}");
    shell
}

/// The output of a command that shows its need of temporary files by failing without them.
fn spills(shell: &Shell, arguments: &[&str]) -> String {
    let mut command = shell.command("lakeloom");
    command
        .args(arguments)
        .env("TMPDIR", shell.path("no-such-folder"));
    let error = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(
        error.contains("no-such-folder"),
        "{arguments:?} did not spill: {error}"
    );
    shell.ok(arguments)
}

fn query_spills(shell: &Shell, query: &str) -> Vec<String> {
    let csv = spills(shell, &["sql", "--format", "csv", query]);
    csv.lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn joins_groups_and_windows_spill() {
    let shell = with_little_memory();
    shell.sql(&format!("CREATE TABLE t AS SELECT id, {WIDE_ROWS}"));
    let join = "SELECT count(*) FROM t a JOIN t b ON a.text = b.text";
    assert_eq!(query_spills(&shell, join), ["120000"]);
    let groups = "SELECT count(*) FROM (SELECT DISTINCT text FROM t)";
    assert_eq!(query_spills(&shell, groups), ["90000"]);
    let window =
        "SELECT sum(n) FROM (SELECT row_number() OVER (PARTITION BY text ORDER BY id) n FROM t)";
    assert_eq!(query_spills(&shell, window), ["110000"]);
}

#[test]
fn distinct_aggregates_spill() {
    let shell = with_little_memory();
    shell.sql(&format!("CREATE TABLE t AS SELECT id, {WIDE_ROWS}"));
    let single = "SELECT (SELECT count(DISTINCT text) FROM t)";
    assert_eq!(query_spills(&shell, single), ["90000"]);
    let grouped = "
        SELECT id % 2 AS odd, count(*), count(DISTINCT text),
               count(DISTINCT text) FILTER (WHERE id >= 80000), avg(DISTINCT nullif(id % 10, 1)),
               count(DISTINCT id % 2), size(collect_set(id % 6))
        FROM t GROUP BY odd ORDER BY odd";
    let expected = ["0,50000,45000,10000,4.0,1,3", "1,50000,45000,10000,6.0,1,3"];
    assert_eq!(query_spills(&shell, grouped), expected);
}

#[test]
fn a_first_load_of_cdc_events_spills() {
    let shell = with_little_memory();
    shell.write(
        "transformations/history.sql",
        "CREATE STREAMING TABLE history;
         CREATE FLOW changes AS AUTO CDC INTO history FROM STREAM events
         KEYS (k) SEQUENCE BY id STORED AS SCD TYPE 2",
    );
    let events = format!("CREATE TABLE events AS SELECT id, id % 60000 AS k, {WIDE_ROWS}");
    shell.sql(&events);
    spills(&shell, &["run"]);
    let counts = shell.csv("SELECT count(*) AS versions, count(__END_AT) AS closed FROM history");
    assert_eq!(counts, "versions,closed\n100000,40000\n");
}

/// Loads events into a target with history, and checks that against window functions.
///
/// The events come in order of `id`, and `key` is an expression of `seq`. The last sixth of them
/// tie with earlier ones, and must win. Each partition is half a megabyte, and so one sorted run.
fn check_history(partitions: usize, key: &str) -> Shell {
    let events = partitions * 150;
    let sequences = events / 6 * 5;
    let shell = with_little_memory();
    shell.write(
        "transformations/history.sql",
        "CREATE STREAMING TABLE history;
         CREATE FLOW changes AS AUTO CDC INTO history FROM STREAM events
         KEYS (k) SEQUENCE BY seq COLUMNS k, id, text STORED AS SCD TYPE 2",
    );
    shell.sql(&format!(
        "CREATE TABLE events PARTITIONED BY (part) AS
         SELECT id, seq, {key} AS k, concat(repeat('x', 3600), id % 7) AS text, id DIV 150 AS part
         FROM (SELECT id, id % {sequences} * 2 AS seq FROM range({events}))"
    ));
    spills(&shell, &["run"]);
    assert_history_follows_events(&shell, sequences);
    shell
}

#[track_caller]
fn assert_history_follows_events(shell: &Shell, versions: usize) {
    let stored = shell.csv(
        "SELECT k, id, __START_AT AS start, __END_AT AS end, int(right(text, 1)) AS digit
         FROM history ORDER BY k, start",
    );
    let computed = shell.csv(
        "SELECT k, id, seq AS start, lead(seq) OVER (PARTITION BY k ORDER BY seq) AS end,
                id % 7 AS digit
         FROM (SELECT k, seq, max(id) AS id FROM events GROUP BY k, seq) ORDER BY k, start",
    );
    assert_eq!(stored.lines().skip(1).count(), versions);
    for (stored, computed) in stored.lines().zip_eq(computed.lines()) {
        assert_eq!(stored, computed);
    }
}

/// A sorter merges some of its runs early once it has 64.
#[test]
fn cdc_events_may_make_more_runs_than_are_read_at_once() {
    check_history(72, "seq * 37 % 1001");
}

/// One key's events cannot be cut into ranges, though they are in every run.
#[test]
fn nearly_all_cdc_events_may_have_one_key() {
    let shell = check_history(48, "if(seq % 100 = 0, seq, 3000)");
    shell.sql("INSERT INTO events VALUES (7000, 3, 3000, 'late 0', 99)");
    shell.ok(&["run"]);
    assert_history_follows_events(&shell, 6001);
}
