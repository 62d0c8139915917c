//! Whatever stops an update, the next one gives the tables that an undisturbed one gives. Whatever
//! stops a statement, its table has all of the change or none of it.

mod bucket;

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;

use self::bucket::{Bucket, Disturbed, Fault, faults, run, source_file, sql};
use crate::support::binary::Shell;
use crate::support::{ALLOW_ANY_RETENTION, Vectors};

/// In a later update, `history` has a file rewritten, and `totals` and its state get vectors.
const PIPELINE: &str = "
    CREATE STREAMING TABLE events AS SELECT *
    FROM STREAM read_files('landing', format => 'csv', schema => 'id INT, at INT, value INT');

    CREATE STREAMING TABLE history;
    APPLY CHANGES INTO history FROM STREAM events KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2;

    CREATE MATERIALIZED VIEW totals TBLPROPERTIES (delta.enableDeletionVectors = true) AS
    SELECT id % 8 AS bucket, sum(value) AS total FROM history WHERE __END_AT IS NULL GROUP BY 1";

const TABLES: &str = "
    SELECT * FROM events ORDER BY ALL;
    SELECT * FROM history ORDER BY ALL;
    SELECT * FROM totals ORDER BY ALL";

/// A CDC target with vectors. Its checkpoint spares the ninth update from reading all commits.
const MARKED_HISTORY: &str = "
    CREATE STREAMING TABLE marked
    TBLPROPERTIES (delta.enableDeletionVectors = true, delta.checkpointInterval = 7);
    APPLY CHANGES INTO marked
    FROM STREAM read_files('landing', format => 'csv', schema => 'id INT, at INT, value INT')
    KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2";

const MARKED_ROWS: &str = "SELECT * FROM marked ORDER BY ALL";

/// Statements that change the table `t` each time that they run.
const UPDATE: &str = "UPDATE t SET n = n + 1 WHERE id IN (1, 2)";
const DELETE: &str = "DELETE FROM t WHERE id IN (SELECT max(id) FROM t)";
const MERGE: &str = "
    MERGE INTO t USING VALUES (3, 5), (4, 0), (-1, 7) AS s(id, n) ON t.id = s.id
    WHEN MATCHED AND s.n = 0 THEN DELETE
    WHEN MATCHED THEN UPDATE SET n = t.n + s.n
    WHEN NOT MATCHED THEN INSERT *";

const ROWS_AND_CHANGES: &str = "
    SELECT * FROM t ORDER BY ALL;
    SELECT id, n, _change_type, _commit_version FROM table_changes('t', 1) ORDER BY ALL";

fn create_t(vectors: Vectors) -> String {
    let clause = vectors.clause();
    format!("CREATE TABLE t {clause} AS SELECT id, id * 10 AS n FROM range(20)")
}

/// Disturbs an update in each call, and compares the rows of `queries` after the next. Gives the
/// store that an undisturbed update leaves.
fn fail_each_call_of_an_update(start: &Bucket, queries: &str) -> Arc<Bucket> {
    let calm = start.copy(Fault::None);
    calm.update();
    let calls = calm.calls();
    let tables = calm.rows(queries);
    assert!(tables.iter().all(|rows| !rows.is_empty()), "{tables:?}");

    for Disturbed { bucket, story, .. } in start.disturb(&run(), &faults(calls, calls)) {
        bucket.update();
        assert_eq!(bucket.rows(queries), tables, "{story}");
    }
    calm
}

#[test]
fn a_fault_in_any_call_of_a_first_update_is_made_good() {
    let start = Bucket::new(PIPELINE);
    start.land(1);
    fail_each_call_of_an_update(&start, TABLES);
}

#[test]
fn a_fault_in_any_call_of_a_later_update_is_made_good() {
    let start = Bucket::new(PIPELINE);
    start.land(1);
    start.update();
    let idle = start.copy(Fault::None);
    idle.update();
    println!("an idle update: {} calls", idle.calls());
    assert!(
        idle.calls() <= 30,
        "docs/reference/storage.md has this number"
    );

    start.land(2);
    let calm = fail_each_call_of_an_update(&start, TABLES);
    let of_rows_and_state = calm.count_files(&["/totals-", "deletion_vector_"]);
    assert_eq!(of_rows_and_state, 2);
}

#[test]
fn a_fault_in_any_call_of_an_update_that_merges_runs_and_writes_vectors_is_made_good() {
    const RUNS: [&str; 1] = ["/_lakeloom/state/"];
    const VECTORS: [&str; 1] = ["deletion_vector_"];
    let start = Bucket::new(MARKED_HISTORY);
    for number in 1..=8 {
        start.land(number);
        start.update();
    }
    // A late event has to find its place among the merged ones.
    start.put("s3://b/landing/9.csv", "id,at,value\n1,9,0\n8,4,0\n");
    let calm = fail_each_call_of_an_update(&start, MARKED_ROWS);

    assert_eq!(start.count_files(&RUNS), 8);
    assert_eq!(calm.count_files(&RUNS), 2);
    assert_eq!(calm.count_files(&VECTORS), start.count_files(&VECTORS) + 1);
    let versions = calm.rows("SELECT __START_AT, __END_AT FROM marked WHERE id = 8 ORDER BY 1");
    assert_eq!(versions, [["1, 4", "4, 6", "6, 7", "7, 8", "8, NULL"]]);
}

/// Disturbs a notebook's stream in each call. `sink` starts it, and `query` reads what it wrote.
fn fail_each_call_of_a_stream(sink: &str, query: &str) {
    let script = format!(
        "rows = spark.readStream.schema('id INT, at INT').csv('landing', header=True)\n\
         writer = rows.dropDuplicates(['id']).writeStream.trigger(availableNow=True)\n\
         writer.option('checkpointLocation', 's3://b/marks').{sink}"
    );
    let exec = json!({"type": "exec", "path": "stream.py"});
    let start = Bucket::new("");
    start.put("file:///stream.py", &script);
    start.put("s3://b/landing/1.csv", "id,at\n1,1\n2,1\n");
    start.answer(exec.clone());
    start.put("s3://b/landing/2.csv", "id,at\n2,2\n3,2\n");
    let calm = start.copy(Fault::None);
    calm.answer(exec.clone());

    let faults = faults(calm.calls(), calm.calls());
    for Disturbed { bucket, story, .. } in start.disturb(&exec, &faults) {
        // The batch that is taken again is then no longer the same.
        bucket.put("s3://b/landing/3.csv", "id,at\n3,2\n4,3\n");
        bucket.answer(exec.clone());
        let rows = [["1, 1", "2, 1", "3, 2", "4, 3"]];
        assert_eq!(bucket.rows(query), rows, "{story}");
    }
}

#[test]
fn a_fault_in_any_call_of_a_stream_into_a_table_loses_and_doubles_no_row() {
    fail_each_call_of_a_stream("toTable('t')", "SELECT * FROM t ORDER BY id");
}

#[test]
fn a_fault_in_any_call_of_a_stream_into_files_loses_and_doubles_no_row() {
    fail_each_call_of_a_stream(
        "start('s3://b/out', 'parquet')",
        "SELECT * FROM parquet.`s3://b/out` ORDER BY id",
    );
}

fn fail_each_call_of_a_statement(statement: &str) {
    /// A statement writes in its last calls, so those get all three faults.
    const LAST_CALLS: usize = 5;
    for vectors in Vectors::BOTH {
        let start = Bucket::new("");
        start.answer(sql(&create_t(vectors)));
        // With vectors, the statement has an earlier one to add to.
        start.answer(sql("DELETE FROM t WHERE id = 0"));
        let before = start.rows(ROWS_AND_CHANGES);

        let calm = start.copy(Fault::None);
        calm.answer(sql(statement));
        let faults = faults(calm.calls(), calm.calls() - LAST_CALLS);
        let after = calm.rows(ROWS_AND_CHANGES);
        assert_ne!(before, after);
        let vector_files = calm.count_files(&["deletion_vector_"]);
        assert_eq!(vector_files, if vectors == Vectors::Forced { 2 } else { 0 });

        let mut retries = 0;
        for disturbed in start.disturb(&sql(statement), &faults) {
            let Disturbed { bucket, story, .. } = &disturbed;
            let mut found = bucket.rows(ROWS_AND_CHANGES);
            if disturbed.has_failed && found == before {
                retries += 1;
                bucket.answer(sql(statement));
                found = bucket.rows(ROWS_AND_CHANGES);
            }
            assert_eq!(found, after, "{vectors:?}, {story}");
        }
        assert!(retries > 0);
    }
}

#[test]
fn a_fault_in_any_call_of_update_leaves_all_of_it_or_nothing() {
    fail_each_call_of_a_statement(UPDATE);
}

#[test]
fn a_fault_in_any_call_of_delete_leaves_all_of_it_or_nothing() {
    fail_each_call_of_a_statement(DELETE);
}

#[test]
fn a_fault_in_any_call_of_merge_leaves_all_of_it_or_nothing() {
    fail_each_call_of_a_statement(MERGE);
}

/// VACUUM purges a view's rows and its state in one commit, and then deletes their old files.
#[test]
fn a_fault_in_any_call_of_vacuum_loses_no_row_and_the_next_one_purges() {
    const VIEW: &str = "SELECT * FROM v ORDER BY ALL";
    let clause = Vectors::Forced.clause();
    let start = Bucket::new(&format!(
        "CREATE MATERIALIZED VIEW v {clause} AS SELECT id % 4 AS k, sum(n) AS n FROM t GROUP BY k"
    ));
    start.answer(sql(&create_t(Vectors::Unasked)));
    start.update();
    start.answer(sql("DELETE FROM t WHERE id % 4 = 0"));
    start.update();
    assert_eq!(start.count_files(&["deletion_vector_"]), 2);
    // The next refresh needs the state of this group.
    start.answer(sql("INSERT INTO t VALUES (21, 1)"));

    let vacuum = sql(&format!("{ALLOW_ANY_RETENTION}; VACUUM v RETAIN 0 HOURS"));
    let calm = start.copy(Fault::None);
    calm.answer(vacuum.clone());
    let faults = faults(calm.calls(), calm.calls());
    for Disturbed { bucket, story, .. } in start.disturb(&vacuum, &faults) {
        let rows = bucket.rows(VIEW);
        assert_eq!(rows, [["1, 450", "2, 500", "3, 550"]], "{story}");

        bucket.answer(vacuum.clone());
        assert_eq!(bucket.count_files(&["deletion_vector_"]), 0, "{story}");
        let of_rows_and_state = bucket.count_files(&["/v-", ".parquet"]);
        assert_eq!(of_rows_and_state, 2, "{story}");

        let report = bucket.update();
        assert_eq!(report["datasets"][0]["refresh"], "incremental", "{story}");
        let rows = bucket.rows(VIEW);
        assert_eq!(rows, [["1, 451", "2, 500", "3, 550"]], "{story}");
    }
}

/// The refresh of a second view commits the metrics that idle updates of the first have left.
#[test]
fn a_fault_in_any_call_of_recording_metrics_loses_and_doubles_no_idle_row() {
    const POLICIES: &str = "SELECT RefreshPolicy, count(*) FROM dbo.sys_dq_metrics
        WHERE MLVName = 'first' GROUP BY ALL ORDER BY ALL";
    let start = Bucket::new("");
    start.answer(sql("CREATE MATERIALIZED LAKE VIEW first AS SELECT 1 AS id"));
    start.update();
    start.update();
    assert_eq!(start.count_files(&["/sys_dq_metrics-", ".idle.json"]), 2);

    let create = sql("CREATE MATERIALIZED LAKE VIEW second AS SELECT 2 AS id");
    let calm = start.copy(Fault::None);
    calm.answer(create.clone());
    let faults = faults(calm.calls(), calm.calls());
    for Disturbed { bucket, story, .. } in start.disturb(&create, &faults) {
        let rows = [["FullRefresh, 1", "NoRefresh, 2"]];
        assert_eq!(bucket.rows(POLICIES), rows, "{story}");
    }
}

fn project() -> Shell {
    let shell = Shell::new();
    shell.write("transformations/p.sql", PIPELINE);
    shell
}

fn land(shells: [&Shell; 2], number: usize) {
    let (path, content) = source_file(number);
    for shell in shells {
        shell.write(&path, &content);
    }
}

/// How long a command takes, which has to succeed.
fn time_of(shell: &Shell, arguments: &[&str]) -> Duration {
    let start = Instant::now();
    shell.ok(arguments);
    start.elapsed()
}

fn kill_after(time: Duration, shell: &Shell, arguments: &[&str]) {
    let running = shell.start(arguments);
    std::thread::sleep(time);
    drop(running);
}

/// So many updates also merge runs of events, and small files.
#[test]
fn after_kill_9_at_any_moment_the_next_update_completes_the_work() {
    const KILLS: u32 = 24;
    let calm = project();
    let killed = project();
    for shell in [&calm, &killed] {
        shell.write("transformations/marked.sql", MARKED_HISTORY);
    }
    let tables = format!("{TABLES}; {MARKED_ROWS}");
    let mut unfinished = 0;
    for round in 0..KILLS {
        land([&calm, &killed], round as usize + 1);
        let whole_update = time_of(&calm, &["run"]);
        kill_after(whole_update * (round + 1) / (KILLS + 1), &killed, &["run"]);
        if killed.refreshes() != ["none"; 4] {
            unfinished += 1;
        }
        assert_eq!(killed.csv(&tables), calm.csv(&tables));
    }
    println!("{KILLS} kills, {unfinished} of which left work undone");
    assert!(unfinished > 0);
    assert!(!killed.folder_of("marked").vector_files().is_empty());
    assert!(calm.folder_of("marked").state_files().len() <= 8);
}

#[test]
fn after_kill_9_a_table_has_all_of_a_statement_or_nothing() {
    const ROWS: &str = "SELECT * FROM t ORDER BY ALL";
    const KILLS: u32 = 7;
    let vacuum = format!("{ALLOW_ANY_RETENTION}; VACUUM t RETAIN 0 HOURS");
    let statements = [MERGE, UPDATE, DELETE, &vacuum, DELETE, MERGE, UPDATE];
    let mut unfinished = 0;
    for vectors in Vectors::BOTH {
        let calm = Shell::new();
        let killed = Shell::new();
        for shell in [&calm, &killed] {
            shell.sql(&create_t(vectors));
        }
        let mut before = calm.csv(ROWS);
        for (round, statement) in (0..KILLS).zip_eq(statements) {
            let command = ["sql", statement];
            let whole_statement = time_of(&calm, &command);
            let after = calm.csv(ROWS);
            // The first part of that time goes to starting and planning.
            let moment = whole_statement * (KILLS + round + 1) / (2 * KILLS);
            kill_after(moment, &killed, &command);

            let mut found = killed.csv(ROWS);
            if found == before {
                unfinished += usize::from(before != after);
                killed.ok(&command);
                found = killed.csv(ROWS);
            }
            assert_eq!(found, after, "{vectors:?}: {statement}");
            before = after;
        }
        let has_vectors = !killed.folder_of("t").vector_files().is_empty();
        assert_eq!(has_vectors, vectors == Vectors::Forced);
    }
    println!(
        "{} kills, {unfinished} of which came before the commit",
        2 * KILLS
    );
    assert!(unfinished > 0);
}

#[test]
fn of_two_updates_at_once_one_may_stop_and_says_why() {
    const CONFLICT: &str = "error: another writer changed the table first";
    let calm = project();
    let shared = project();
    let mut rounds = 0;
    let mut conflicts = 0;
    while rounds < 6 || conflicts == 0 {
        rounds += 1;
        assert!(rounds < 100, "the two updates never met");
        land([&calm, &shared], rounds);
        let update = || shared.lakeloom(&["run"]);
        let outputs = std::thread::scope(|scope| {
            let rival = scope.spawn(update);
            [update(), rival.join().unwrap()]
        });
        for output in outputs.iter().filter(|output| output.status != 0) {
            let stderr = &output.stderr;
            let errors = stderr.lines().filter(|line| line.starts_with("error"));
            assert_eq!(errors.unique().collect_vec(), [CONFLICT], "{stderr}");
            conflicts += 1;
        }
    }
    calm.refreshes();
    shared.refreshes();
    assert_eq!(shared.csv(TABLES), calm.csv(TABLES));
}
