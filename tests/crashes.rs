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
use crate::support::{errors, items, text};

const PIPELINE: &str = "
    CREATE STREAMING TABLE events AS
    SELECT * FROM STREAM read_files('landing', format => 'csv', schema => 'id INT, at INT, value INT');
    CREATE STREAMING TABLE history;
    APPLY CHANGES INTO history FROM STREAM events KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2;
    CREATE MATERIALIZED VIEW totals AS SELECT id % 2 AS odd, sum(value) AS total FROM history WHERE __END_AT IS NULL GROUP BY 1";
const TABLES: &str = "SELECT * FROM events ORDER BY ALL; SELECT * FROM history ORDER BY ALL; SELECT * FROM totals ORDER BY ALL";

fn batch(number: usize) -> (String, String) {
    let rows = (number..number + 3)
        .map(|id| format!("{id},{number},{}\n", id * number))
        .join("");
    (
        format!("landing/{number}.csv"),
        format!("id,at,value\n{rows}"),
    )
}

#[derive(Debug, Clone, Copy)]
enum Fault {
    None,
    /// This call has no effect, and nor has any later one, as with a full disk or a lost connection.
    Before(usize),
    /// This call takes effect, and its answer is lost.
    After(usize),
    /// This call takes effect, and the client sends it again and finds its own file in the way.
    Repeated(usize),
}

struct Faulty {
    fault: Fault,
    calls: AtomicUsize,
}

impl Watcher for Faulty {
    async fn watch<T: Send>(
        &self,
        call: impl Future<Output = object_store::Result<T>> + Send,
    ) -> object_store::Result<T> {
        let (number, source) = (
            self.calls.fetch_add(1, SeqCst),
            "the store has failed".into(),
        );
        match self.fault {
            Fault::Before(first) if number >= first => Err(object_store::Error::Generic {
                store: "test",
                source,
            }),
            Fault::After(only) if number == only => {
                call.await.and(Err(object_store::Error::Generic {
                    store: "test",
                    source,
                }))
            }
            Fault::Repeated(only) if number == only => {
                call.await.and(Err(object_store::Error::AlreadyExists {
                    path: String::new(),
                    source,
                }))
            }
            _ => call.await,
        }
    }
}

/// Delta tables in a store that can be copied. Source files are in another, whose calls do not count.
struct Bucket {
    code: Arc<InMemory>,
    store: Arc<InMemory>,
    faulty: Arc<Faulty>,
}

impl Locator for Bucket {
    fn locate(&self, url: &Url) -> Result<Location> {
        match url.scheme() {
            "file" => Location::new(self.code.clone(), url),
            _ => Location::new(
                Arc::new(Watched {
                    store: self.store.clone(),
                    watcher: self.faulty.clone(),
                }),
                url,
            ),
        }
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
        let faulty = Arc::new(Faulty {
            fault: Fault::None,
            calls: 0.into(),
        });
        let bucket = Arc::new(Self {
            code: Arc::default(),
            store: Arc::default(),
            faulty,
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
        block_on(|| async { self.at(url).write(text.to_owned()).await })
            .unwrap()
            .unwrap();
    }

    fn land(&self, number: usize) {
        let (path, rows) = batch(number);
        self.put(&format!("s3://b/{path}"), &rows);
    }

    fn copy(&self, fault: Fault) -> Arc<Self> {
        let faulty = Arc::new(Faulty {
            fault,
            calls: 0.into(),
        });
        Arc::new(Self {
            code: self.code.clone(),
            store: Arc::new(self.store.fork()),
            faulty,
        })
    }

    fn ask(self: &Arc<Self>, request: Value) -> Value {
        let (folder, request) = (self.at("file:///"), request.to_string());
        serde_json::from_str(
            &block_on(|| protocol::respond(self.clone(), folder, &request, Arc::new(|_| {})))
                .unwrap(),
        )
        .unwrap()
    }

    /// After an update, which has to succeed. Says how many calls that made.
    fn tables_after_update(&self) -> (Value, usize) {
        let copy = self.copy(Fault::None);
        let (response, calls) = (
            copy.ask(json!({"type": "run"})),
            copy.faulty.calls.load(SeqCst),
        );
        assert_eq!(response["answer"]["status"], "completed", "{response}");
        (copy.ask(json!({"type": "sql", "text": TABLES})), calls)
    }
}

/// Unless `EVERY_FAULT` is set, each call gets one of the three faults in place of all.
fn fail_each_call(start: &Bucket, what: &str) {
    let (expected, calls) = start.tables_after_update();
    let has_rows = |table: &Value| items(&table["rows"]).next().is_some();
    let filled = items(&expected["answer"]).filter(|table| has_rows(table));
    assert_eq!(filled.count(), 3, "{expected}");
    let faults = (0..calls).flat_map(|call| {
        let all = [
            Fault::Before(call),
            Fault::After(call),
            Fault::Repeated(call),
        ];
        if std::env::var_os("EVERY_FAULT").is_some() {
            all.to_vec()
        } else {
            vec![all[call % 3]]
        }
    });
    let mut failures = 0;
    for fault in faults.clone() {
        let disturbed = start.copy(fault);
        let response = disturbed.ask(json!({"type": "run"}));
        failures += usize::from(errors(&response).next().is_some());
        assert_eq!(
            disturbed.tables_after_update().0,
            expected,
            "{fault:?}: {}",
            text(&response["diagnostics"])
        );
    }
    println!(
        "{what}: {calls} calls, {} faults, {failures} of which failed the update",
        faults.count()
    );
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
    start.ask(json!({"type": "run"}));
    let idle = start.tables_after_update().1;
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
    let (path, rows) = batch(number);
    shells.iter().for_each(|shell| shell.write(&path, &rows));
}

#[test]
fn after_kill_9_at_any_moment_the_next_update_completes_the_work() {
    const KILLS: u32 = 24;
    let (calm, killed) = (project(), project());
    let mut unfinished = 0;
    for round in 0..KILLS {
        land([&calm, &killed], round as usize + 1);
        let start = Instant::now();
        calm.ok(&["run"]);
        let (whole, (run, _output)) = (start.elapsed(), killed.start(&["run"]));
        std::thread::sleep(whole * (round + 1) / (KILLS + 1));
        drop(run);
        unfinished += u32::from(killed.refreshes() != ["none"; 3]);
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
        let run = || shared.call("lakeloom", &["run"]);
        let outputs = std::thread::scope(|scope| {
            let rival = scope.spawn(run);
            [run(), rival.join().unwrap()]
        });
        for output in outputs.iter().filter(|output| output.status != 0) {
            let errors = output
                .stderr
                .lines()
                .filter(|line| line.starts_with("error"));
            assert_eq!(
                errors.unique().collect_vec(),
                [CONFLICT],
                "{}",
                output.stderr
            );
            conflicts += 1;
        }
    }
    calm.refreshes();
    shared.refreshes();
    assert_eq!(shared.csv(TABLES), calm.csv(TABLES));
}
