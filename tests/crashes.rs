//! Whatever stops an update, the next one gives the tables that an undisturbed one gives. Whatever
//! stops a statement, its table has all of the change or none of it.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use itertools::Itertools;
use lakeloom::delta::Delta;
use lakeloom::machine::{Machine, block_on};
use lakeloom::store::{Watched, Watcher};
use lakeloom_core::host::{Host, Interpreter, Location, Locator};
use lakeloom_core::protocol::Sessions;
use lakeloom_core::table_log::TableStore;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::secrets::Secrets;
use object_store::ObjectMeta;
use object_store::memory::InMemory;
use serde_json::{Value, json};
use url::Url;

use crate::support::binary::Shell;
use crate::support::{ALLOW_ANY_RETENTION, Vectors, errors, items, text};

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

/// The path and content of a source file, which shares keys with the one before it. The first has
/// more, so that a later change leaves most of its rows alone.
fn source_file(number: usize) -> (String, String) {
    let mut content = "id,at,value\n".to_owned();
    let keys = if number == 1 { 8 } else { 3 };
    for id in number..number + keys {
        content += &format!("{id},{number},{}\n", id * number);
    }
    (format!("landing/{number}.csv"), content)
}

/// What goes wrong in the object store, with the number of the call that it strikes.
#[derive(Debug, Clone, Copy)]
enum Fault {
    None,
    /// This call has no effect, and nor has any later one, as with a full disk or a lost
    /// connection.
    Before(usize),
    /// This call takes effect, and its answer is lost.
    After(usize),
    /// This call takes effect, and the client sends it again and finds its own file in the way.
    Repeated(usize),
}

/// Counts the calls to an object store, and makes a fault happen.
struct FaultInjector {
    fault: Fault,
    calls: AtomicUsize,
}

impl FaultInjector {
    fn new(fault: Fault) -> Arc<Self> {
        let calls = AtomicUsize::new(0);
        Arc::new(Self { fault, calls })
    }
}

impl Watcher for FaultInjector {
    async fn watch<T: Send>(
        &self,
        call: impl Future<Output = object_store::Result<T>> + Send,
    ) -> object_store::Result<T> {
        use object_store::Error::{AlreadyExists, Generic};

        let number = self.calls.fetch_add(1, SeqCst);
        let store = "test";
        let source = "the store has failed".into();
        match self.fault {
            Fault::Before(first) if number >= first => Err(Generic { store, source }),
            Fault::After(only) if number == only => {
                call.await?;
                Err(Generic { store, source })
            }
            Fault::Repeated(only) if number == only => {
                call.await?;
                let path = String::new();
                Err(AlreadyExists { path, source })
            }
            _ => call.await,
        }
    }
}

/// Delta tables in a store that can be copied. The project's code is in another, whose calls do not
/// count.
struct Bucket {
    code: Arc<InMemory>,
    store: Arc<InMemory>,
    injector: Arc<FaultInjector>,
}

impl Locator for Bucket {
    fn locate(&self, url: &Url) -> Result<Location> {
        if url.scheme() == "file" {
            return Location::new(self.code.clone(), url);
        }
        let watched = Watched {
            store: self.store.clone(),
            watcher: self.injector.clone(),
        };
        Location::new(Arc::new(watched), url)
    }
}

impl Host for Bucket {
    fn tables(&self) -> Arc<dyn TableStore> {
        Arc::new(Delta)
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn parallelism(&self) -> usize {
        1
    }

    fn can_spill(&self) -> bool {
        false
    }

    fn python(&self, _: &Location, secrets: &Secrets) -> Result<Box<dyn Interpreter>> {
        let machine = Machine::with_tables(self.tables());
        machine.python(&machine.folder(&std::env::temp_dir())?, secrets)
    }
}

impl Bucket {
    fn new(pipeline: &str) -> Arc<Self> {
        let bucket = Arc::new(Self {
            code: Arc::default(),
            store: Arc::default(),
            injector: FaultInjector::new(Fault::None),
        });
        bucket.put(
            "file:///pipeline.yml",
            "{name: p, storage: 's3://b/lake', paths: {landing: 's3://b/landing'}}",
        );
        bucket.put("file:///transformations/p.sql", pipeline);
        bucket
    }

    fn at(&self, url: &str) -> Location {
        self.locate(&url.parse().unwrap()).unwrap()
    }

    fn put(&self, url: &str, text: &str) {
        let write = || async { self.at(url).write(text.to_owned()).await };
        block_on(write).unwrap().unwrap();
    }

    fn land(&self, number: usize) {
        let (path, content) = source_file(number);
        self.put(&format!("s3://b/{path}"), &content);
    }

    fn copy(&self, fault: Fault) -> Arc<Self> {
        Arc::new(Self {
            code: self.code.clone(),
            store: Arc::new(self.store.fork()),
            injector: FaultInjector::new(fault),
        })
    }

    fn request(self: &Arc<Self>, request: Value) -> Value {
        let folder = self.at("file:///");
        let request = request.to_string();
        let mut sessions = Sessions::default();
        let respond = || sessions.respond(self.clone(), folder, &request, Arc::new(|_| {}));
        serde_json::from_str(&block_on(respond).unwrap()).unwrap()
    }

    /// The answer to a request that must meet no error.
    fn answer(self: &Arc<Self>, request: Value) -> Value {
        let mut response = self.request(request);
        assert!(errors(&response).next().is_none(), "{response}");
        response["answer"].take()
    }

    /// Runs an update that has to succeed, and gives its report.
    fn update(self: &Arc<Self>) -> Value {
        let report = self.answer(run());
        assert_eq!(report["status"], "completed", "{report}");
        report
    }

    /// The rows of each of some queries.
    fn rows(self: &Arc<Self>, queries: &str) -> Vec<Vec<String>> {
        let rows_of = |outcome: &Value| {
            let rows = items(&outcome["rows"]);
            rows.map(|row| items(row).map(text).join(", ")).collect()
        };
        items(&self.answer(sql(queries))).map(rows_of).collect()
    }

    fn calls(&self) -> usize {
        self.injector.calls.load(SeqCst)
    }

    fn files(&self) -> Vec<ObjectMeta> {
        let list = || async { self.at("s3://b/").list().await };
        block_on(list).unwrap().unwrap()
    }

    /// How many files have all these parts in their paths.
    fn count_files(&self, parts: &[&str]) -> usize {
        let has_parts = |path: &str| parts.iter().all(|part| path.contains(part));
        let mut files = self.files();
        files.retain(|file| has_parts(file.location.as_ref()));
        files.len()
    }

    /// Makes a request under each fault, in a copy. Where that has left the store as it was, it
    /// must have failed, and there is nothing to make good. The other copies are given.
    fn disturb(&self, request: &Value, faults: &[Fault]) -> Vec<Disturbed> {
        let files = self.files();
        let mut failures = 0;
        let mut changed = Vec::new();
        for &fault in faults {
            let copy = self.copy(fault);
            let response = copy.request(request.clone());
            let has_failed = errors(&response).next().is_some();
            failures += usize::from(has_failed);
            let story = format!("{fault:?}: {}", response["diagnostics"]);
            let bucket = copy.copy(Fault::None);
            if bucket.files() == files {
                assert!(has_failed, "{story}");
            } else {
                changed.push(Disturbed {
                    bucket,
                    has_failed,
                    story,
                });
            }
        }
        let tried = faults.len();
        let traces = changed.len();
        println!(
            "{tried} faults, {failures} of which failed the request, and {traces} left traces"
        );
        assert!(failures > tried / 3);
        assert!(changed.iter().any(|disturbed| disturbed.has_failed));
        changed
    }
}

/// What a request with a fault has left.
struct Disturbed {
    /// The store, which works again.
    bucket: Arc<Bucket>,
    has_failed: bool,
    /// The fault and the diagnostics, for a failing test to show.
    story: String,
}

fn run() -> Value {
    json!({"type": "run"})
}

fn sql(statements: &str) -> Value {
    json!({"type": "sql", "text": statements})
}

/// The faults to try in so many calls. Each call gets one of the three, and from `all_from` on it
/// gets all. With `EVERY_FAULT`, every call does.
fn faults(calls: usize, all_from: usize) -> Vec<Fault> {
    let tries_all = std::env::var_os("EVERY_FAULT").is_some();
    let mut faults = Vec::new();
    for call in 0..calls {
        let all = [Fault::Before, Fault::After, Fault::Repeated].map(|fault| fault(call));
        if tries_all || call >= all_from {
            faults.extend(all);
        } else {
            faults.push(all[call % 3]);
        }
    }
    faults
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
