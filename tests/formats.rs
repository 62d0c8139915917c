//! What an earlier release has stored must open whole.
//!
//! The projects in fixtures/ are never made anew.

use std::fs;

use serde_json::{Value, json};

use crate::support::binary::Shell;

#[test]
fn format_1_goes_on_where_it_stopped() {
    let shell = Shell::new();
    shell.copy("tests/fixtures/format-1", ".");
    assert_eq!(shell.refreshes(), ["none"; 5]);
    assert_eq!(
        shell.csv("SELECT * FROM latest; SELECT count(*) AS n FROM prices VERSION AS OF 1"),
        "at\n3\nn\n2\n"
    );
    assert_ne!(
        shell.csv("SELECT count(*) AS n FROM event_log(TABLE(totals))"),
        "n\n0\n"
    );

    shell.write("landing/3.csv", "id,at,value\n1,2,15\n2,4,25\n");
    shell.sql("UPDATE prices SET price = 7 WHERE id = 2");
    assert_eq!(shell.refreshes(), ["incremental"; 5]);
    let tables = [
        (
            "SELECT value, __START_AT AS start FROM history WHERE id = 1 ORDER BY 2",
            "value,start\n10,1\n15,2\n30,3\n",
        ),
        ("SELECT * FROM counts ORDER BY id", "id,events\n1,3\n2,2\n"),
        ("SELECT * FROM totals", "total\n235\n"),
        ("SELECT * FROM dearest", "price\n7\n"),
    ];
    for (query, rows) in tables {
        assert_eq!(shell.csv(query), rows);
    }
}

/// Lands each file of events, and has an update take it without a full refresh.
fn land_each(shell: &Shell, files: &[&str]) {
    for (number, events) in files.iter().enumerate() {
        let path = format!("landing/later-{number}.csv");
        shell.write(&path, &format!("id,at,value\n{events}"));
        let refreshes = shell.refreshes();
        assert!(!refreshes.contains(&"full".to_owned()), "{refreshes:?}");
    }
}

/// Checks the rows of a query, and that a full refresh gives the same.
#[track_caller]
fn assert_rows_as_if_fresh(shell: &Shell, query: &str, rows: &str) {
    assert_eq!(shell.csv(query), rows);
    shell.ok(&["run", "--full-refresh-all"]);
    assert_eq!(shell.csv(query), rows);
}

#[test]
fn a_history_of_format_1_takes_late_events_ties_and_deletes() {
    let shell = Shell::new();
    shell.copy("tests/fixtures/format-1", ".");
    let path = "transformations/pipeline.sql";
    let with_deletes = "KEYS (id) APPLY AS DELETE WHEN value = 0";
    shell.write(path, &shell.read(path).replace("KEYS (id)", with_deletes));

    // The stored events are (1, 1, 10), (2, 1, 20) and (1, 3, 30).
    land_each(&shell, &["1,2,0\n2,5,0\n", "1,0,5\n2,3,23\n", "1,3,31\n"]);
    assert_rows_as_if_fresh(
        &shell,
        "SELECT id, value, __START_AT AS start, __END_AT AS end FROM history ORDER BY id, start",
        "id,value,start,end\n1,5,0,1\n1,10,1,2\n1,31,3,\n2,20,1,3\n2,23,3,5\n",
    );
}

/// A project whose CDC target `t` has its events as format 1 stored them: in one list of files, and
/// each with all its values. `kept` is a QUALIFY clause, if it did not keep all.
///
/// The fixture has no target of type 1 and no delete, so this writes the state by hand.
fn with_events_in_format_1(scd_type: u8, kept: &str) -> Shell {
    let shell = Shell::new();
    let pipeline = format!(
        "CREATE STREAMING TABLE events AS SELECT *
         FROM STREAM read_files('landing', format => 'csv', schema => 'id INT, at INT, value INT');
         CREATE STREAMING TABLE t;
         APPLY CHANGES INTO t FROM STREAM events KEYS (id) APPLY AS DELETE WHEN value = 0
         SEQUENCE BY at COLUMNS id, value STORED AS SCD TYPE {scd_type}"
    );
    shell.write("transformations/pipeline.sql", &pipeline);
    let events = "id,at,value\n1,2,10\n1,4,11\n2,2,20\n2,6,0\n3,2,30\n4,2,40\n5,4,0\n";
    shell.write("landing/first.csv", events);
    shell.ok(&["run"]);

    shell.sql(&format!(
        "CREATE TABLE kept AS
         SELECT id, value, at AS __lakeloom_sequence, tinyint(value = 0) AS __lakeloom_operation
         FROM events {kept} ORDER BY id, at"
    ));
    let state = shell.file_of("t", "_lakeloom/state/");
    let size = fs::copy(shell.file_of("kept", ".parquet"), &state).unwrap();
    let commit = fs::read_to_string(shell.file_of("kept", "_delta_log/")).unwrap();
    let add = commit.lines().find(|line| line.starts_with(r#"{"add""#));
    let add: Value = serde_json::from_str(add.unwrap()).unwrap();

    let progress_file = shell.file_of("t", "_lakeloom/progress-");
    let mut progress: Value = serde_json::from_slice(&fs::read(&progress_file).unwrap()).unwrap();
    let file = json!({
        "path": progress["cdc"]["runs"][0][0]["path"],
        "size": size,
        "partition_values": {},
        "stats": add["add"]["stats"],
    });
    let cdc = json!({"signature": progress["cdc"]["signature"], "events": [file], "truncate": []});
    progress["format"] = json!(1);
    progress["cdc"] = cdc;
    fs::write(progress_file, progress.to_string()).unwrap();
    shell
}

/// Events before a stored one, before and after a stored delete, and new deletes.
const AFTER_THE_MIGRATION: [&str; 2] =
    ["1,3,12\n2,4,21\n3,4,0\n5,2,50\n", "2,8,22\n3,3,31\n4,1,0\n"];

#[test]
fn a_target_of_type_1_goes_on_from_events_in_format_1() {
    let shell = with_events_in_format_1(1, "QUALIFY at = max(at) OVER (PARTITION BY id)");
    land_each(&shell, &AFTER_THE_MIGRATION);
    let rows = "id,value\n1,11\n2,22\n4,40\n";
    assert_rows_as_if_fresh(&shell, "SELECT * FROM t ORDER BY id", rows);
}

#[test]
fn a_target_of_type_2_goes_on_from_deletes_in_format_1() {
    let shell = with_events_in_format_1(2, "");
    land_each(&shell, &AFTER_THE_MIGRATION);
    let rows = "id,value,__START_AT,__END_AT\n\
                1,10,2,3\n1,12,3,4\n1,11,4,\n\
                2,20,2,4\n2,21,4,6\n2,22,8,\n\
                3,30,2,3\n3,31,3,4\n4,40,2,\n5,50,2,4\n";
    assert_rows_as_if_fresh(&shell, "SELECT * FROM t ORDER BY id, __START_AT", rows);
}
