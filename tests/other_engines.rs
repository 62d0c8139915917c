//! Python's `deltalake` package reads our tables, and we read its.

use std::fs;

use serde_json::{Value, json};

use crate::support::binary::Shell;
use crate::support::{Host, Project, assert_contains};

/// The value that a Python script leaves in `result`.
fn python(shell: &Shell, script: &str) -> Value {
    let python =
        std::env::var("LAKELOOM_PYTHON").expect("`make test` sets up a Python with deltalake");
    // The package can abort while the interpreter shuts down, after its work is done.
    let script = format!(
        "import json, os, pyarrow\n\
         from deltalake import *\n\
         {script}\n\
         print(json.dumps(result, default=str), flush=True)\n\
         os._exit(0)"
    );
    let output = shell.call(&python, &["-c", &script]);
    output.assert_status(0);
    output.json()
}

/// The Python expression that opens one of our tables.
fn open(shell: &Shell, table: &str) -> String {
    let describe = format!("DESCRIBE DETAIL {table}");
    let detail = shell.json(&["sql", "--format", "json", &describe]);
    format!("DeltaTable({})", detail[0]["location"])
}

/// A table `t` with columns of many types and five commits, and a view `v` of it.
const VARIED_TABLES: &str = "
    CREATE TABLE t (
      id INT NOT NULL, `unit price (net)` DECIMAL(19,4), day DATE, at TIMESTAMP,
      local TIMESTAMP_NTZ, tags ARRAY<STRING>, counts MAP<STRING, BIGINT>,
      place STRUCT<`post code`: STRING, flat: BOOLEAN>, share DOUBLE, region STRING)
    PARTITIONED BY (region)
    TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name');
    INSERT INTO t VALUES (
      1, 1.5, '2025-01-31', '2025-01-31 09:00:00.000123', '2025-01-31 09:00:00',
      array('a', NULL), map('k', 1), struct('N1', true), 0.25, 'a b/c%');
    INSERT INTO t (id) VALUES (2), (3);
    UPDATE t SET `unit price (net)` = 2 WHERE id = 2;
    DELETE FROM t WHERE id = 3;
    CREATE MATERIALIZED LAKE VIEW v AS SELECT count(*) AS n FROM t";

#[test]
fn deltalake_finds_the_same_rows() {
    let shell = Shell::new();
    shell.sql(VARIED_TABLES);
    let table = open(&shell, "t");
    let view = open(&shell, "v");
    let script = format!(
        "t = {table}\n\
         v = {view}\n\
         changes = pyarrow.table(t.load_cdf(starting_version=3).read_all()).to_pylist()\n\
         result = dict(
             rows=sorted(t.to_pyarrow_table().to_pylist(), key=lambda row: row['id']),
             filtered=t.to_pyarrow_table(filters=[('id', '=', 2)]).num_rows,
             changes=sorted(change['_change_type'] for change in changes),
             history=[commit['operation'] for commit in t.history()],
             view=v.to_pyarrow_table().to_pylist())"
    );
    let first = json!({
        "id": 1, "unit price (net)": "1.5000", "day": "2025-01-31",
        "at": "2025-01-31 09:00:00.000123+00:00", "local": "2025-01-31 09:00:00",
        "tags": ["a", null], "counts": [["k", 1]], "place": {"post code": "N1", "flat": true},
        "share": 0.25, "region": "a b/c%",
    });
    let second = json!({
        "id": 2, "unit price (net)": "2.0000", "day": null, "at": null, "local": null,
        "tags": null, "counts": null, "place": null, "share": null, "region": null,
    });
    let expected = json!({
        "rows": [first, second],
        "filtered": 1,
        "changes": ["delete", "update_postimage", "update_preimage"],
        "history": ["DELETE", "UPDATE", "WRITE", "WRITE", "CREATE TABLE"],
        "view": [{"n": 2}],
    });
    assert_eq!(python(&shell, &script), expected);
}

/// Of the package's readers, only those on DataFusion know deletion vectors.
#[test]
fn deltalake_reads_our_deletion_vectors_and_the_change_feed_beside_them() {
    let shell = Shell::new();
    shell.sql(
        "CREATE TABLE t PARTITIONED BY (odd)
         TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true,
                        delta.checkpointInterval = 2)
         AS SELECT id, id * 10 AS n, id % 2 AS odd FROM range(8);
         DELETE FROM t WHERE id IN (0, 7);
         UPDATE t SET n = -1 WHERE id = 2;
         MERGE INTO t USING VALUES (3, 0, 1), (9, 90, 1) AS s(id, n, odd) ON t.id = s.id
         WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *",
    );
    let table = open(&shell, "t");
    let script = format!(
        "t = {table}\n\
         rows_of = lambda reader: pyarrow.table(reader.read_all()).to_pylist()\n\
         query = lambda sql: rows_of(QueryBuilder().register('t', t).execute(sql))\n\
         result = dict(
             rows=[[row['id'], row['n']] for row in query('SELECT * FROM t ORDER BY id')],
             count=query('SELECT count(*) AS n FROM t'),
             deleted=[file['selection_vector'].count(False)
                      for file in rows_of(t.deletion_vectors())],
             changes=sorted([row['_commit_version'], row['_change_type'], row['id'], row['n']]
                            for row in rows_of(t.load_cdf(starting_version=1))))\n\
         t.load_as_version(1)\n\
         result['earlier'] = [row['id'] for row in query('SELECT id FROM t ORDER BY id')]"
    );
    let expected = json!({
        "rows": [[1, 10], [2, -1], [4, 40], [5, 50], [6, 60], [9, 90]],
        "count": [{"n": 6}],
        "deleted": [2, 2],
        "changes": [
            [1, "delete", 0, 0], [1, "delete", 7, 70],
            [2, "update_postimage", 2, -1], [2, "update_preimage", 2, 20],
            [3, "delete", 3, 30], [3, "insert", 9, 90],
        ],
        "earlier": [1, 2, 3, 4, 5, 6],
    });
    assert_eq!(python(&shell, &script), expected);
}

#[test]
fn a_table_of_deltalake_takes_no_deletion_vectors_unasked() {
    let shell = Shell::new();
    let write = "write_deltalake('theirs', pyarrow.table({'id': range(110000)}))\nresult = None";
    python(&shell, write);
    shell.sql("CREATE TABLE theirs LOCATION 'theirs'; DELETE FROM theirs WHERE id = 5");
    let script = "t = DeltaTable('theirs')\n\
                  result = [t.protocol().min_reader_version, t.to_pyarrow_table().num_rows]";
    assert_eq!(python(&shell, script), json!([1, 109_999]));
}

#[test]
fn a_table_of_deltalake_can_be_named_streamed_and_changed() {
    let shell = Shell::new();
    python(
        &shell,
        "rows = pyarrow.table({'id': [1, 2, 3], 'part': ['x y', 'x y', None]})\n\
         write_deltalake('theirs', rows, partition_by=['part'])\n\
         t = DeltaTable('theirs')\n\
         t.delete('id = 2')\n\
         t.create_checkpoint()\n\
         result = None",
    );
    shell.sql("CREATE TABLE theirs LOCATION 'theirs'; INSERT INTO theirs VALUES (4, 'z')");
    let changes = shell.csv("SELECT id, _change_type FROM table_changes('theirs', 1, 1)");
    assert_eq!(changes, "id,_change_type\n2,delete\n");

    let table = "CREATE STREAMING TABLE ours AS SELECT * FROM STREAM(theirs)";
    shell.write("transformations/a.sql", table);
    shell.ok(&["run"]);
    let streamed = shell.csv("SELECT * FROM ours ORDER BY id");
    assert_eq!(streamed, "id,part\n1,x y\n3,\n4,z\n");

    shell.sql("DROP TABLE theirs");
    let script = "result = sorted(DeltaTable('theirs').to_pyarrow_table()['id'].to_pylist())";
    assert_eq!(python(&shell, script), json!([1, 3, 4]));
}

#[test]
fn deltalake_reads_generated_and_identity_columns() {
    let shell = Shell::new();
    shell.sql(
        "CREATE TABLE t (
           id BIGINT GENERATED ALWAYS AS IDENTITY, n INT, twice INT GENERATED ALWAYS AS (n * 2));
         INSERT INTO t (n) VALUES (5)",
    );
    let table = open(&shell, "t");
    let script = format!(
        "t = {table}\n\
         result = dict(
             rows=t.to_pyarrow_table().to_pylist(),
             writer_version=t.protocol().min_writer_version,
             metadata=t.schema().fields[2].metadata)"
    );
    let expected = json!({
        "rows": [{"id": 1, "n": 5, "twice": 10}],
        "writer_version": 4,
        "metadata": {"delta.generationExpression": "n * 2"},
    });
    assert_eq!(python(&shell, &script), expected);
}

/// Spark wrote these, and read `expected.csv` from them. `make test-engines` has further checks.
#[test]
fn tables_with_deletion_vectors_or_mapped_columns_are_read_and_streamed() {
    for name in ["deletion-vectors", "column-mapping"] {
        let shell = Shell::new();
        shell.copy(&format!("tests/fixtures/written_by_spark/{name}"), "theirs");
        shell.sql("CREATE TABLE theirs LOCATION 'theirs'");
        shell.write(
            "transformations/a.sql",
            "CREATE STREAMING TABLE streamed AS SELECT * FROM STREAM theirs;
             CREATE MATERIALIZED VIEW copied AS SELECT * FROM theirs",
        );
        shell.refreshes();
        let expected = shell.read("theirs/expected.csv");
        for table in ["theirs", "streamed", "copied"] {
            let rows = shell.csv(&format!("SELECT * FROM {table} ORDER BY 1"));
            assert_eq!(rows, expected, "{name}: {table}");
        }
    }
}

/// Lakeloom encodes these itself. The rows fill several pages, with and without NULLs.
#[test]
fn pyarrow_reads_our_wide_amounts() {
    let shell = Shell::new();
    let rows = "SELECT id,
                  CAST((id - 5000) * 1.0001 AS DECIMAL(19, 4)) AS least,
                  CAST(if(id > 4100 AND id % 3 = 0, NULL, concat('-', id, '9999999999999999999.5'))
                       AS DECIMAL(38, 10)) AS most,
                  CAST(NULL AS DECIMAL(25, 2)) AS none
                FROM range(9001)";
    shell.sql(&format!(
        "CREATE TABLE t (
           id BIGINT, least DECIMAL(19, 4) NOT NULL, most DECIMAL(38, 10), none DECIMAL(25, 2));
         INSERT INTO t {rows}"
    ));
    check_own_encoding(&shell, rows);
}

/// The same for integers, with differences of every width, and some that wrap around.
#[test]
fn pyarrow_reads_our_integers() {
    let shell = Shell::new();
    let rows = "SELECT id,
                  shiftright(xxhash64(id), CAST(id / 140 AS INT)) AS any_long,
                  shiftright(hash(id), CAST(id / 280 AS INT)) AS any_int,
                  if(id % 2 = 0, 9223372036854775807, -9223372036854775808) AS long_ends,
                  if(id % 3 = 0, 2147483647, -2147483648) AS int_ends,
                  CAST(hash(id) AS TINYINT) AS tiny,
                  if(id < 4096 OR id % 7 = 0, NULL, CAST(-id AS SMALLINT)) AS sparse,
                  if(id = 5000, 7, NULL) AS single,
                  CAST(NULL AS BIGINT) AS none,
                  date_add(DATE '1969-12-01', hash(id) % 999) AS day,
                  CAST(TIMESTAMP '1969-12-31 23:00:00' + make_interval(0, 0, 0, 0, 0, 0, id)
                       AS TIMESTAMP_NTZ) AS time,
                  CAST((id - 4000) / 8 AS DECIMAL(9, 3)) AS price,
                  CAST(xxhash64(id) / 100000 AS DECIMAL(18, 2)) AS amount
                FROM range(8449)";
    shell.sql(&format!("CREATE TABLE t AS {rows}"));
    check_own_encoding(&shell, rows);
    let conditions = [
        "sparse < -8000",
        "sparse IS NULL",
        "single = 7",
        "any_int BETWEEN -9 AND -2",
        "any_long > 4000000000",
        "price < -499",
        "time < '1969-12-31 23:00:05'",
    ];
    check_ranges(&shell, rows, &conditions);
}

/// The same for texts, with dictionaries of several widths and without one.
#[test]
fn pyarrow_reads_our_texts() {
    let shell = Shell::new();
    let rows = "SELECT id,
                  concat('é', id) AS unique,
                  if(id < 4096 OR id % 7 = 0, NULL, concat('n', id)) AS sparse,
                  'same' AS one,
                  concat('few ', pmod(hash(id), 5)) AS few,
                  concat('many ', pmod(hash(id), 700)) AS many,
                  concat('stretch ', id DIV 20) AS stretches,
                  concat('long stretch ', 300 - id DIV 1000) AS long_stretches,
                  if(id = 5000, '🐕', NULL) AS single,
                  CAST(NULL AS STRING) AS none,
                  repeat('x', CAST(id % 70 AS INT) + 1) AS long
                FROM range(12345)";
    shell.sql(&format!("CREATE TABLE t AS {rows}"));
    check_own_encoding(&shell, rows);
    let conditions = [
        "unique = 'é9999'",
        "unique > 'z'",
        "sparse IS NULL",
        "sparse < 'n11'",
        "stretches = 'stretch 99'",
        "long_stretches < 'long stretch 290'",
        "single > 'z'",
    ];
    check_ranges(&shell, rows, &conditions);
}

/// Each condition skips pages of `t` by their ranges, and must lose none of its `rows` by that.
fn check_ranges(shell: &Shell, rows: &str, conditions: &[&str]) {
    let count = |from: &str, condition: &str| {
        shell.csv(&format!(
            "SELECT count(*) AS n FROM {from} WHERE {condition}"
        ))
    };
    for condition in conditions {
        assert_eq!(
            count("t", condition),
            count(&format!("({rows})"), condition),
            "{condition}"
        );
    }
}

/// Both Lakeloom and pyarrow must read the table `t` as these `rows`, which have a serial `id`.
fn check_own_encoding(shell: &Shell, rows: &str) {
    let expected = shell.csv(&format!("{rows} ORDER BY id"));
    assert_eq!(shell.csv("SELECT * FROM t ORDER BY id"), expected);
    // This reads one page of each column, by the file's index.
    let one_row = shell.csv("SELECT * FROM t WHERE id = 8200");
    assert_eq!(one_row.lines().nth(1), expected.lines().nth(8201));

    let table = open(shell, "t");
    let script = format!(
        "rows = {table}.to_pyarrow_table().sort_by('id').to_pylist()\n\
         text = lambda value: '' if value is None else str(value)\n\
         result = [','.join(map(text, row.values())) for row in rows]"
    );
    let expected: Vec<_> = expected.lines().skip(1).collect();
    assert_eq!(python(shell, &script), json!(expected));
}

/// Makes the table `theirs`, whose log has a checkpoint of version 1 and one commit after that.
const WITH_A_CHECKPOINT: &str = "
import glob, pyarrow.parquet as parquet
def append(id, part):
    rows = pyarrow.table({'id': [id], 'part': pyarrow.array([part], 'string')})
    write_deltalake('theirs', rows, mode='append', partition_by=['part'], configuration=properties)
append(1, 'a b')
append(2, None)
DeltaTable('theirs').create_checkpoint()
append(3, 'c')
log = 'theirs/_delta_log/'
checkpoint = log + '%020d.checkpoint.parquet' % 1
def forget_commits():
    for version in (0, 1):
        os.remove(log + '%020d.json' % version)
def split(kept):
    rows = parquet.read_table(checkpoint)
    os.remove(checkpoint)
    for part, piece in list(enumerate([rows[:2], rows[2:]], 1))[:kept]:
        parquet.write_table(piece, log + '%020d.checkpoint.%010d.%010d.parquet' % (1, part, 2))
result = None
";

#[test]
fn a_log_is_read_whatever_form_its_checkpoint_has() {
    let forms = [
        "forget_commits()",
        "forget_commits(); os.remove(log + '_last_checkpoint')",
        "forget_commits(); open(log + '_last_checkpoint', 'w').write('{\"version\": 2}')",
        "forget_commits(); split(kept=2)",
        "split(kept=1)",
        "open(checkpoint, 'w').close()",
    ];
    for form in forms {
        let shell = Shell::new();
        python(
            &shell,
            &format!("properties = None{WITH_A_CHECKPOINT}{form}"),
        );
        let rows = shell.csv("SELECT * FROM delta.`theirs` ORDER BY id");
        assert_eq!(rows, "id,part\n1,a b\n2,\n3,c\n", "{form}");
    }
}

#[test]
fn statistics_that_a_checkpoint_has_only_as_structs_skip_files() {
    let shell = Shell::new();
    let script = format!(
        "properties = {{'delta.checkpoint.writeStatsAsJson': 'false',
                        'delta.checkpoint.writeStatsAsStruct': 'true'}}\
         {WITH_A_CHECKPOINT}\
         os.remove(glob.glob('theirs/part=a*/*.parquet')[0])\n\
         result = [field.name for field in parquet.read_schema(checkpoint).field('add').type
                   if field.name.startswith('stats')]"
    );
    assert_eq!(python(&shell, &script), json!(["stats_parsed"]));
    let rows = shell.csv("SELECT id FROM delta.`theirs` WHERE id = 2");
    assert_eq!(rows, "id\n2\n");
}

#[test]
fn a_feature_that_is_unknown_is_refused_by_name() {
    let shell = Shell::new();
    shell.sql("CREATE TABLE t LOCATION 'ours' AS SELECT 1 AS id");
    let require = |for_readers: Value| {
        let protocol = json!({"protocol": {
            "minReaderVersion": 3, "readerFeatures": for_readers,
            "minWriterVersion": 7, "writerFeatures": ["invented"],
        }});
        shell.write(
            &format!("ours/_delta_log/{:020}.json", 1),
            &protocol.to_string(),
        );
    };
    require(json!([]));
    assert_eq!(shell.csv("SELECT * FROM t"), "id\n1\n");
    let refusal = shell.fails(&["sql", "INSERT INTO t VALUES (2)"]);
    assert!(
        refusal.contains("writing to a table with Delta's `invented`"),
        "{refusal}"
    );
    require(json!(["invented"]));
    let refusal = shell.fails(&["sql", "SELECT * FROM t"]);
    assert!(
        refusal.contains("reading a table with Delta's `invented`"),
        "{refusal}"
    );
}

/// Spark compares paths as they are spelled, and leaves letters such as `é` unescaped.
#[test]
fn a_file_is_removed_under_the_spelling_that_added_it() {
    for spelling in ["é.parquet", "%C3%A9.parquet"] {
        let mut project = Project::new(Host::Delta);
        project.sql("CREATE TABLE t AS SELECT id FROM range(3)");
        let file = project.folder_of("t").data_files().remove(0);
        let commit = |version: u64| file.with_file_name(format!("_delta_log/{version:020}.json"));
        fs::rename(&file, file.with_file_name("é.parquet")).unwrap();
        let name = file.file_name().unwrap().to_str().unwrap();
        let first = fs::read_to_string(commit(0)).unwrap();
        fs::write(commit(0), first.replace(name, spelling)).unwrap();

        project.sql("DELETE FROM t WHERE id = 1");
        let second = fs::read_to_string(commit(1)).unwrap();
        assert_contains(&second, &[&format!(r#"{{"remove":{{"path":"{spelling}""#)]);
        assert_eq!(project.sorted_rows("SELECT id FROM t"), ["0", "2"]);
    }
}

#[test]
fn parquet_is_read_in_each_codec() {
    const CODECS: [&str; 6] = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"];
    let shell = Shell::new();
    let script = format!(
        "import pyarrow.parquet\n\
         rows = pyarrow.table(dict(word=[f'the word {{n}}' for n in range(1000)]))\n\
         result = [pyarrow.parquet.write_table(rows, codec, compression=codec) for codec in {CODECS:?}]"
    );
    python(&shell, &script);
    for host in [Host::Delta, Host::Wasm] {
        let mut project = Project::new(host);
        for codec in CODECS {
            let file = format!("{codec}.parquet");
            project.put(&file, fs::read(shell.path(codec)).unwrap());
            let query = format!("SELECT count(DISTINCT word), max(word) FROM read_files('{file}')");
            assert_eq!(
                project.sorted_rows(&query),
                ["1000, the word 999"],
                "{host:?}, {codec}"
            );
        }
    }
}
