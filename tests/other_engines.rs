//! Python's `deltalake` package reads our tables, and we read its.

use serde_json::{Value, json};

use crate::support::binary::Shell;

fn python(shell: &Shell, script: &str) -> Value {
    let python =
        std::env::var("LAKELOOM_PYTHON").expect("`make test` sets up a Python with deltalake");
    // The package can abort while the interpreter shuts down, after its work is done.
    let script = format!(
        "import json, os, pyarrow\nfrom deltalake import *\n{script}\nprint(json.dumps(result, default=str), flush=True)\nos._exit(0)"
    );
    let output = shell.call(&python, &["-c", &script]);
    assert_eq!(output.status, 0, "{}", output.stderr);
    serde_json::from_str(&output.stdout).unwrap()
}

fn location(shell: &Shell, table: &str) -> Value {
    serde_json::from_str::<Value>(&shell.ok(&[
        "sql",
        "--format",
        "json",
        &format!("DESCRIBE DETAIL {table}"),
    ]))
    .unwrap()[0]["location"]
        .take()
}

#[test]
fn deltalake_finds_the_same_rows() {
    let shell = Shell::new();
    shell.ok(&[
        "sql",
        "CREATE TABLE t (id INT NOT NULL, `unit price (net)` DECIMAL(19,4), day DATE, at TIMESTAMP, local TIMESTAMP_NTZ, tags ARRAY<STRING>,
           counts MAP<STRING, BIGINT>, place STRUCT<`post code`: STRING, flat: BOOLEAN>, share DOUBLE, region STRING)
         PARTITIONED BY (region) TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name');
         INSERT INTO t VALUES (1, 1.5, '2025-01-31', '2025-01-31 09:00:00.000123', '2025-01-31 09:00:00', array('a', NULL), map('k', 1), struct('N1', true), 0.25, 'a b/c%');
         INSERT INTO t (id) VALUES (2), (3);
         UPDATE t SET `unit price (net)` = 2 WHERE id = 2;
         DELETE FROM t WHERE id = 3;
         CREATE MATERIALIZED LAKE VIEW v AS SELECT count(*) AS n FROM t",
    ]);
    let script = format!(
        "t, v = DeltaTable({}), DeltaTable({})
changes = pyarrow.table(t.load_cdf(starting_version=3).read_all()).to_pylist()
result = [sorted(t.to_pyarrow_table().to_pylist(), key=lambda row: row['id']), t.to_pyarrow_table(filters=[('id', '=', 2)]).num_rows,
          sorted(change['_change_type'] for change in changes), [commit['operation'] for commit in t.history()], v.to_pyarrow_table().to_pylist()]",
        location(&shell, "t"),
        location(&shell, "v"),
    );
    let first = json!({
        "id": 1, "unit price (net)": "1.5000", "day": "2025-01-31", "at": "2025-01-31 09:00:00.000123+00:00", "local": "2025-01-31 09:00:00",
        "tags": ["a", null], "counts": [["k", 1]], "place": {"post code": "N1", "flat": true}, "share": 0.25, "region": "a b/c%",
    });
    let second = json!({
        "id": 2, "unit price (net)": "2.0000", "day": null, "at": null, "local": null,
        "tags": null, "counts": null, "place": null, "share": null, "region": null,
    });
    let (changes, history) = (
        ["delete", "update_postimage", "update_preimage"],
        ["DELETE", "UPDATE", "WRITE", "WRITE", "CREATE TABLE"],
    );
    assert_eq!(
        python(&shell, &script),
        json!([[first, second], 1, changes, history, [{"n": 2}]])
    );
}

#[test]
fn a_table_of_deltalake_can_be_named_streamed_and_changed() {
    let shell = Shell::new();
    let write = "write_deltalake('theirs', pyarrow.table({'id': [1, 2, 3], 'part': ['x y', 'x y', None]}), partition_by=['part'])";
    python(
        &shell,
        &format!(
            "{write}\nt = DeltaTable('theirs')\nt.delete('id = 2')\nt.create_checkpoint()\nresult = None"
        ),
    );
    shell.ok(&[
        "sql",
        "CREATE TABLE theirs LOCATION 'theirs'; INSERT INTO theirs VALUES (4, 'z')",
    ]);
    assert_eq!(
        shell.csv("SELECT id, _change_type FROM table_changes('theirs', 1, 1)"),
        "id,_change_type\n2,delete\n"
    );
    shell.write(
        "transformations/a.sql",
        "CREATE STREAMING TABLE ours AS SELECT * FROM STREAM(theirs)",
    );
    shell.ok(&["run"]);
    assert_eq!(
        shell.csv("SELECT * FROM ours ORDER BY id"),
        "id,part\n1,x y\n3,\n4,z\n"
    );
    shell.ok(&["sql", "DROP TABLE theirs"]);
    assert_eq!(
        python(
            &shell,
            "result = sorted(DeltaTable('theirs').to_pyarrow_table()['id'].to_pylist())"
        ),
        json!([1, 3, 4])
    );
}

#[test]
fn deltalake_reads_generated_and_identity_columns() {
    let shell = Shell::new();
    shell.ok(&[
        "sql",
        "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT, twice INT GENERATED ALWAYS AS (n * 2));
         INSERT INTO t (n) VALUES (5)",
    ]);
    let script = format!(
        "t = DeltaTable({})
result = [t.to_pyarrow_table().to_pylist(), t.protocol().min_writer_version, t.schema().fields[2].metadata]",
        location(&shell, "t")
    );
    let rows = json!([{"id": 1, "n": 5, "twice": 10}]);
    assert_eq!(
        python(&shell, &script),
        json!([rows, 4, {"delta.generationExpression": "n * 2"}])
    );
}

/// Spark wrote these, and read `expected.csv` from them. `make test-engines` has further checks.
#[test]
fn tables_with_deletion_vectors_or_mapped_columns_are_read_and_streamed() {
    for name in ["deletion-vectors", "column-mapping"] {
        let shell = Shell::new();
        shell.copy(&format!("tests/fixtures/written_by_spark/{name}"), "theirs");
        shell.ok(&["sql", "CREATE TABLE theirs LOCATION 'theirs'"]);
        shell.write(
            "transformations/a.sql",
            "CREATE STREAMING TABLE streamed AS SELECT * FROM STREAM theirs; CREATE MATERIALIZED VIEW copied AS SELECT * FROM theirs",
        );
        shell.refreshes();
        let expected = std::fs::read_to_string(shell.path("theirs/expected.csv")).unwrap();
        for table in ["theirs", "streamed", "copied"] {
            assert_eq!(
                shell.csv(&format!("SELECT * FROM {table} ORDER BY 1")),
                expected,
                "{name}: {table}"
            );
        }
    }
}
