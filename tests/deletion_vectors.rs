//! When a table gets deletion vectors, and what they leave in its files.
//!
//! golden/deletion-vectors.test shows what a user sees of them.

use std::fs;

use itertools::Itertools;
use serde_json::json;

use crate::support::binary::Shell;
use crate::support::{
    ALLOW_ANY_RETENTION, Host, Project, Vectors, assert_contains, refreshes, rendered,
};

const STORES: [Host; 2] = [Host::Delta, Host::Journal];

/// A table takes vectors once they spare it from copying 100,000 rows.
const LARGE: &str = "SELECT id FROM range(110000)";

fn reader_version(project: &Project, table: &str) -> u64 {
    let protocol = project.folder_of(table).protocol();
    protocol["minReaderVersion"].as_u64().unwrap()
}

/// The diagnostics of statements, as one text.
fn remarks(project: &mut Project, statements: &str) -> String {
    rendered(&project.sql_response(statements)).join("\n")
}

/// A project whose table `t` has vectors, and the numbers below `rows` in one file.
fn with_numbers(host: Host, rows: usize) -> Project {
    let mut project = Project::new(host);
    let clause = Vectors::Forced.clause();
    project.sql(&format!(
        "CREATE TABLE t {clause} AS SELECT id FROM range({rows})"
    ));
    project
}

/// Deletes rows of a new table `t`, which must get rewritten and stay readable by every engine.
#[track_caller]
fn assert_is_rewritten(definition: &str, condition: &str, rows_left: &str) {
    let mut project = Project::new(Host::Delta);
    let statements = format!("CREATE TABLE t {definition}; DELETE FROM t WHERE {condition}");
    assert_eq!(remarks(&mut project, &statements), "");
    assert_eq!(project.marked_rows("t"), [0]);
    assert_eq!(reader_version(&project, "t"), 1);
    assert_eq!(project.sql("SELECT count(id) FROM t"), [rows_left]);
}

#[test]
fn a_small_table_keeps_reader_version_1() {
    assert_is_rewritten("AS SELECT id FROM range(100000)", "id = 5", "99999");
}

#[test]
fn so_does_a_large_table_that_refuses_vectors() {
    let definition = format!("TBLPROPERTIES (delta.enableDeletionVectors = false) AS {LARGE}");
    assert_is_rewritten(&definition, "id = 5", "109999");
}

/// Over 100,000 rows stay, but they are fewer than ten for each that goes.
#[test]
fn so_does_a_large_table_whose_change_is_large_too() {
    assert_is_rewritten("AS SELECT id FROM range(120000)", "id % 10 = 0", "108000");
}

#[test]
fn a_large_table_takes_vectors_by_itself_and_says_so_once() {
    let mut project = Project::new(Host::Delta);
    project.sql(&format!("CREATE TABLE t AS {LARGE}"));
    assert_eq!(reader_version(&project, "t"), 1);

    let note = remarks(&mut project, "UPDATE t SET id = -5 WHERE id = 5");
    assert_contains(&note, &["note: `main.default.t` now has deletion vectors"]);
    let protocol = project.folder_of("t").protocol();
    assert_eq!(protocol["minReaderVersion"], 3);
    assert_eq!(protocol["readerFeatures"], json!(["deletionVectors"]));

    assert_eq!(remarks(&mut project, "DELETE FROM t WHERE id = 6"), "");
    assert_eq!(project.marked_rows("t"), [2, 0]);
    let rows = project.sql("SELECT id FROM t WHERE id < 0 OR id BETWEEN 4 AND 7 ORDER BY id");
    assert_eq!(rows, ["-5", "4", "7"]);
}

/// The view's definition does not name the property, and must not take it away again.
#[test]
fn a_large_view_takes_vectors_and_keeps_them() {
    let mut project = Project::new(Host::Delta);
    let view = "CREATE MATERIALIZED VIEW v AS SELECT id + 1 AS n FROM t";
    project.put("transformations/v.sql", view);
    project.sql(&format!("CREATE TABLE t AS {LARGE}"));
    project.run();

    project.sql("DELETE FROM t WHERE id = 5");
    let notes = rendered(&project.request(json!({"type": "run"}))).join("\n");
    assert_contains(&notes, &["`main.default.v` now has deletion vectors"]);
    assert_eq!(refreshes(&project.run()), ["none"]);

    project.sql("DELETE FROM t WHERE id = 6");
    let response = project.request(json!({"type": "run"}));
    assert_eq!(rendered(&response).join("\n"), "");
    assert_eq!(refreshes(&response["answer"]), ["incremental"]);
    assert_eq!(project.marked_rows("v"), [2]);
    let rows = project.sql("SELECT n FROM v WHERE n BETWEEN 5 AND 8 ORDER BY n");
    assert_eq!(rows, ["5", "8"]);
}

#[test]
fn a_file_is_rewritten_once_most_of_it_is_deleted() {
    for host in STORES {
        let mut project = with_numbers(host, 10);
        project.sql("DELETE FROM t WHERE id < 2; DELETE FROM t WHERE id < 5");
        assert_eq!(project.marked_rows("t"), [5]);

        project.sql("DELETE FROM t WHERE id = 5");
        assert_eq!(project.marked_rows("t"), [0]);
        assert_eq!(project.sql("SELECT * FROM t"), ["6", "7", "8", "9"]);

        project.sql("DELETE FROM t WHERE id = 6; DELETE FROM t WHERE id > 6");
        assert!(project.current_files("t").is_empty());
    }
}

/// A file is large from 131,072 rows on.
#[test]
fn a_large_file_is_rewritten_once_a_quarter_is_deleted() {
    let mut project = with_numbers(Host::Journal, 132_000);
    project.sql("DELETE FROM t WHERE id < 33000");
    assert_eq!(project.marked_rows("t"), [33_000]);

    project.sql("DELETE FROM t WHERE id = 131999");
    assert_eq!(project.marked_rows("t"), [0]);
    let bounds = project.sql("SELECT count(id), min(id), max(id) FROM t");
    assert_eq!(bounds, ["98999, 33000, 131998"]);
}

#[test]
fn a_table_that_turns_vectors_off_keeps_its_deleted_rows_out() {
    for host in STORES {
        let mut project = with_numbers(host, 6);
        project.sql(
            "DELETE FROM t WHERE id = 1;
             ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = false)",
        );
        assert_eq!(project.sql("SELECT * FROM t"), ["0", "2", "3", "4", "5"]);

        project.sql("DELETE FROM t WHERE id = 3");
        assert_eq!(project.marked_rows("t"), [0]);
        assert_eq!(project.sql("SELECT * FROM t"), ["0", "2", "4", "5"]);
    }
}

#[test]
fn each_version_has_its_own_vector_also_after_a_checkpoint() {
    for host in STORES {
        let mut project = with_numbers(host, 8);
        project.sql(
            "ALTER TABLE t SET TBLPROPERTIES (delta.checkpointInterval = 3);
             DELETE FROM t WHERE id = 0;
             DELETE FROM t WHERE id IN (3, 7);
             RESTORE t VERSION AS OF 2;
             DELETE FROM t WHERE id = 4;
             OPTIMIZE t;
             RESTORE t VERSION AS OF 3",
        );
        let versions = [
            "01234567", "01234567", "1234567", "12456", "1234567", "123567", "123567", "12456",
        ];
        for (version, expected) in versions.into_iter().enumerate() {
            let rows = project.sql(&format!("SELECT * FROM t VERSION AS OF {version}"));
            assert_eq!(rows.concat(), expected, "{host:?}, version {version}");
        }
        assert_eq!(project.marked_rows("t"), [3]);
    }
}

/// Makes the same changes to a table with vectors and to one without, which must stay equal.
/// `query` has a column `id` from 0 to 19. Gives what each file with a vector has lost.
fn check_against_rewrites(layout: &str, query: &str, assignments: &str) -> Vec<u64> {
    let mut project = Project::new(Host::Delta);
    for (table, vectors) in [("plain", Vectors::Unasked), ("marked", Vectors::Forced)] {
        let clause = vectors.clause();
        project.sql(&format!(
            "CREATE TABLE {table} {layout} {clause} AS {query};
             DELETE FROM {table} WHERE id IN (0, 7);
             UPDATE {table} SET {assignments} WHERE id IN (3, 8);
             MERGE INTO {table} t USING (SELECT * FROM ({query}) WHERE id IN (7, 19)) s
             ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *"
        ));
    }
    let rows = project.sorted_rows("SELECT * FROM marked");
    assert_eq!(rows.len(), 18);
    assert_eq!(rows, project.sorted_rows("SELECT * FROM plain"));

    let changes_of = |table: &str| {
        format!("SELECT * EXCEPT (_commit_timestamp) FROM table_changes('{table}', 1)")
    };
    let changes = project.sorted_rows(&changes_of("marked"));
    assert_eq!(changes.len(), 8);
    assert_eq!(changes, project.sorted_rows(&changes_of("plain")));

    let mut marked = project.marked_rows("marked");
    marked.retain(|rows| *rows > 0);
    marked.sort_unstable();
    marked
}

#[test]
fn vectors_skip_the_right_nested_values_and_nulls() {
    let query = "
        SELECT id, nullif(id % 3, 0) AS n, CAST(NULL AS STRING) AS nothing,
               if(id % 4 = 0, NULL, array_repeat(nullif(id, 5), int(id % 3))) AS list,
               map(string(id), array(id, NULL)) AS lookup,
               if(id % 5 = 1, NULL, named_struct('x', id, 'inner', array(struct(id)))) AS place
        FROM range(20)";
    let assignments = "n = NULL, list = array(), place.x = -1";
    assert_eq!(check_against_rewrites("", query, assignments), [5]);
}

#[test]
fn each_partition_has_a_vector_and_an_update_may_move_a_row_to_another() {
    let query = "SELECT id, if(id % 2 = 0, NULL, 'a b/c%') AS part FROM range(20)";
    let marked = check_against_rewrites("PARTITIONED BY (part)", query, "part = 'new'");
    assert_eq!(marked, [2, 3]);
}

/// Only the first 32 columns have statistics, and `id` is not among them.
#[test]
fn a_wide_table_has_vectors() {
    let columns = (0..40).map(|n| format!("id + {n} AS c{n}")).join(", ");
    let query = format!("SELECT {columns}, id FROM range(20)");
    assert_eq!(
        check_against_rewrites("", &query, "c0 = 0, c39 = NULL"),
        [5]
    );
}

/// The Parquet files that hold a text. Delta's log may keep it, as the end of a range.
fn count_files_with(shell: &Shell, text: &str) -> usize {
    let mut count = 0;
    for file in shell.files("lakehouse") {
        // Compression leaves the first occurrence of a text as it is.
        let bytes = fs::read(&file).unwrap();
        let has_text = String::from_utf8_lossy(&bytes).contains(text);
        if has_text && !file.to_string_lossy().contains("_delta_log/") {
            count += 1;
        }
    }
    count
}

#[test]
fn delete_and_vacuum_leave_the_text_in_no_file_of_a_table_a_view_or_a_cdc_target() {
    const TABLES: [&str; 3] = ["visits", "totals", "history"];
    let shell = Shell::new();
    let clause = Vectors::Forced.clause();
    let datasets = format!(
        "CREATE MATERIALIZED VIEW totals {clause} AS
         SELECT name, count(*) AS n FROM visits GROUP BY name;
         CREATE STREAMING TABLE history {clause};
         APPLY CHANGES INTO history FROM STREAM visits WITH (skipChangeCommits = true)
         KEYS (name) SEQUENCE BY id STORED AS SCD TYPE 2"
    );
    shell.write("transformations/a.sql", &datasets);
    shell.sql(&format!(
        "CREATE TABLE visits {clause} AS
         SELECT * FROM VALUES (1, 'Ann'), (2, 'Mildred'), (3, 'Zoe') AS t(id, name)"
    ));
    shell.ok(&["run"]);
    shell.sql("DELETE FROM visits WHERE id = 2; DELETE FROM history WHERE name = 'Mildred'");
    shell.ok(&["run"]);
    for table in TABLES {
        assert_eq!(shell.folder_of(table).vector_files().len(), 1, "{table}");
    }
    assert_eq!(shell.folder_of("totals").state_vector_files().len(), 1);
    // Three files of rows, three of changes, and the view's state.
    assert_eq!(count_files_with(&shell, "Mildred"), 7);

    let vacuums = TABLES.map(|table| format!("VACUUM {table} RETAIN 0 HOURS"));
    shell.sql(&format!("{ALLOW_ANY_RETENTION}; {}", vacuums.join(";")));
    assert_eq!(count_files_with(&shell, "Mildred"), 0);

    // The others' state is whole.
    shell.sql("INSERT INTO visits VALUES (4, 'Ann')");
    assert_eq!(shell.refreshes(), ["incremental"; 2]);
    let totals = shell.csv("SELECT * FROM totals ORDER BY name");
    assert_eq!(totals, "name,n\nAnn,2\nZoe,1\n");
    let history = shell.csv("SELECT name, __END_AT FROM history ORDER BY id");
    assert_eq!(history, "name,__END_AT\nAnn,4\nZoe,\nAnn,\n");
}

/// Without its vector, a file would bring its deleted rows back.
#[test]
fn a_lost_or_damaged_vector_is_an_error_that_names_its_file() {
    for host in STORES {
        let mut project = with_numbers(host, 4);
        project.sql("DELETE FROM t WHERE id = 1");
        let file = project.folder_of("t").vector_files().remove(0);
        let name = file.file_name().unwrap().to_str().unwrap();
        let whole = fs::read(&file).unwrap();
        let mut assert_is_refused = |cause: &str| {
            for statement in [
                "SELECT * FROM t",
                "DELETE FROM t WHERE id = 2",
                "OPTIMIZE t",
            ] {
                let error = remarks(&mut project, statement);
                assert_contains(&error, &["error: ", name, cause]);
            }
        };

        // The last position lies before the checksum, which takes four bytes.
        let mut other_row = whole.clone();
        other_row[whole.len() - 6] ^= 2;
        fs::write(&file, other_row).unwrap();
        assert_is_refused("is damaged");

        fs::write(&file, &whole[..whole.len() / 2]).unwrap();
        assert_is_refused("is damaged");

        fs::remove_file(&file).unwrap();
        assert_is_refused("is missing");

        fs::write(&file, whole).unwrap();
        assert_eq!(project.sql("SELECT * FROM t"), ["0", "2", "3"]);
    }
}
