//! Whatever stops an update, the next one gives the tables that an undisturbed one gives.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use lakeloom::delta::Delta;
use lakeloom::machine::block_on;
use lakeloom::store::{Watched, Watcher};
use lakeloom_core::host::{Host, Interpreter, Location, Locator};
use lakeloom_core::protocol;
use lakeloom_core::table_log::TableStore;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::secrets::Secrets;
use object_store::memory::InMemory;
use serde_json::{Value, json};
use url::Url;

use crate::support::binary::Shell;
use crate::support::{errors, items};

const PIPELINE: &str = "
    CREATE STREAMING TABLE events AS SELECT *
    FROM STREAM read_files('landing', format => 'csv', schema => 'id INT, at INT, value INT');

    CREATE STREAMING TABLE history;
    APPLY CHANGES INTO history FROM STREAM events KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2;

    CREATE MATERIALIZED VIEW totals AS
    SELECT id % 2 AS odd, sum(value) AS total FROM history WHERE __END_AT IS NULL GROUP BY 1";

const TABLES: &str = "
    SELECT * FROM events ORDER BY ALL;
    SELECT * FROM history ORDER BY ALL;
    SELECT * FROM totals ORDER BY ALL";

/// The path and content of a source file, two of whose three keys are also in the one before it.
fn source_file(number: usize) -> (String, String) {
    let mut content = "id,at,value\n".to_owned();
    for id in number..number + 3 {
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

    fn python(&self, _: &Location, _: &Secrets) -> Result<Box<dyn Interpreter>> {
        unreachable!()
    }
}

impl Bucket {
    fn new() -> Arc<Self> {
        let bucket = Arc::new(Self {
            code: Arc::default(),
            store: Arc::default(),
            injector: FaultInjector::new(Fault::None),
        });
        bucket.put(
            "file:///pipeline.yml",
            "{name: p, storage: 's3://b/lake', paths: {landing: 's3://b/landing'}}",
        );
        bucket.put("file:///transformations/p.sql", PIPELINE);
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
        let respond = || protocol::respond(self.clone(), folder, &request, Arc::new(|_| {}));
        serde_json::from_str(&block_on(respond).unwrap()).unwrap()
    }

    /// Runs an update, which has to succeed, in a copy that has no fault.
    fn update_a_copy(&self) -> Updated {
        let copy = self.copy(Fault::None);
        let response = copy.request(json!({"type": "run"}));
        let calls = copy.injector.calls.load(SeqCst);
        assert_eq!(response["answer"]["status"], "completed", "{response}");
        let tables = copy.request(json!({"type": "sql", "text": TABLES}));
        Updated { tables, calls }
    }
}

/// What an update left, and what it took.
struct Updated {
    /// The response to [`TABLES`].
    tables: Value,
    /// The number of calls that the update made to the store.
    calls: usize,
}

/// The faults to try. Unless `EVERY_FAULT` is set, each call gets one of the three in place of all.
fn faults(calls: usize) -> Vec<Fault> {
    let tries_all = std::env::var_os("EVERY_FAULT").is_some();
    let mut faults = Vec::new();
    for call in 0..calls {
        let all = [Fault::Before, Fault::After, Fault::Repeated].map(|fault| fault(call));
        if tries_all {
            faults.extend(all);
        } else {
            faults.push(all[call % 3]);
        }
    }
    faults
}

fn fail_each_call(start: &Bucket, what: &str) {
    let Updated { tables, calls } = start.update_a_copy();
    let has_rows = |table: &&Value| items(&table["rows"]).next().is_some();
    let filled = items(&tables["answer"]).filter(has_rows);
    assert_eq!(filled.count(), 3, "{tables}");

    let faults = faults(calls);
    let mut failures = 0;
    for fault in &faults {
        let disturbed = start.copy(*fault);
        let response = disturbed.request(json!({"type": "run"}));
        if errors(&response).next().is_some() {
            failures += 1;
        }
        let diagnostics = &response["diagnostics"];
        let recovered = disturbed.update_a_copy();
        assert_eq!(recovered.tables, tables, "{fault:?}: {diagnostics}");
    }
    let tried = faults.len();
    println!("{what}: {calls} calls, {tried} faults, {failures} of which failed the update");
    assert!(failures > calls / 2);
}

#[test]
fn a_fault_in_any_call_of_a_first_update_is_made_good() {
    let start = Bucket::new();
    start.land(1);
    fail_each_call(&start, "a first update");
}

#[test]
fn a_fault_in_any_call_of_a_later_update_is_made_good() {
    let start = Bucket::new();
    start.land(1);
    start.request(json!({"type": "run"}));
    let idle = start.update_a_copy().calls;
    println!("an idle update: {idle} calls");
    assert!(idle <= 30, "docs/reference/storage.md has this number");
    start.land(2);
    fail_each_call(&start, "a later update");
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

#[test]
fn after_kill_9_at_any_moment_the_next_update_completes_the_work() {
    const KILLS: u32 = 24;
    let calm = project();
    let killed = project();
    let mut unfinished = 0;
    for round in 0..KILLS {
        land([&calm, &killed], round as usize + 1);
        let start = Instant::now();
        calm.ok(&["run"]);
        let whole_update = start.elapsed();

        let run = killed.start(&["run"]);
        std::thread::sleep(whole_update * (round + 1) / (KILLS + 1));
        drop(run);
        if killed.refreshes() != ["none"; 3] {
            unfinished += 1;
        }
        assert_eq!(killed.csv(TABLES), calm.csv(TABLES));
    }
    println!("{KILLS} kills, {unfinished} of which left work undone");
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
        let run = || shared.lakeloom(&["run"]);
        let outputs = std::thread::scope(|scope| {
            let rival = scope.spawn(run);
            [run(), rival.join().unwrap()]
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
