//! A lakehouse in an object store whose calls can be made to fail.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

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

use crate::support::{errors, items, text};

/// The path and content of a source file, which shares keys with the one before it. The first has
/// more, so that a later change leaves most of its rows alone.
pub fn source_file(number: usize) -> (String, String) {
    let mut content = "id,at,value\n".to_owned();
    let keys = if number == 1 { 8 } else { 3 };
    for id in number..number + keys {
        content += &format!("{id},{number},{}\n", id * number);
    }
    (format!("landing/{number}.csv"), content)
}

/// What goes wrong in the object store, with the number of the call that it strikes.
#[derive(Debug, Clone, Copy)]
pub enum Fault {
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
pub struct Bucket {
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
    pub fn new(pipeline: &str) -> Arc<Self> {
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

    pub fn at(&self, url: &str) -> Location {
        self.locate(&url.parse().unwrap()).unwrap()
    }

    pub fn put(&self, url: &str, text: &str) {
        let write = || async { self.at(url).write(text.to_owned()).await };
        block_on(write).unwrap().unwrap();
    }

    pub fn land(&self, number: usize) {
        let (path, content) = source_file(number);
        self.put(&format!("s3://b/{path}"), &content);
    }

    pub fn copy(&self, fault: Fault) -> Arc<Self> {
        Arc::new(Self {
            code: self.code.clone(),
            store: Arc::new(self.store.fork()),
            injector: FaultInjector::new(fault),
        })
    }

    pub fn request(self: &Arc<Self>, request: Value) -> Value {
        let folder = self.at("file:///");
        let request = request.to_string();
        let mut sessions = Sessions::default();
        let respond = || sessions.respond(self.clone(), folder, &request, Arc::new(|_| {}));
        serde_json::from_str(&block_on(respond).unwrap()).unwrap()
    }

    /// The answer to a request that must meet no error.
    pub fn answer(self: &Arc<Self>, request: Value) -> Value {
        let mut response = self.request(request);
        assert!(errors(&response).next().is_none(), "{response}");
        response["answer"].take()
    }

    /// Runs an update that has to succeed, and gives its report.
    pub fn update(self: &Arc<Self>) -> Value {
        let report = self.answer(run());
        assert_eq!(report["status"], "completed", "{report}");
        report
    }

    /// The rows of each of some queries.
    pub fn rows(self: &Arc<Self>, queries: &str) -> Vec<Vec<String>> {
        let rows_of = |outcome: &Value| {
            let rows = items(&outcome["rows"]);
            rows.map(|row| items(row).map(text).join(", ")).collect()
        };
        items(&self.answer(sql(queries))).map(rows_of).collect()
    }

    pub fn calls(&self) -> usize {
        self.injector.calls.load(SeqCst)
    }

    pub fn files(&self) -> Vec<ObjectMeta> {
        let list = || async { self.at("s3://b/").list().await };
        block_on(list).unwrap().unwrap()
    }

    /// How many files have all these parts in their paths.
    pub fn count_files(&self, parts: &[&str]) -> usize {
        let has_parts = |path: &str| parts.iter().all(|part| path.contains(part));
        let mut files = self.files();
        files.retain(|file| has_parts(file.location.as_ref()));
        files.len()
    }

    /// Makes a request under each fault, in a copy. Where that has left the store as it was, it
    /// must have failed, and there is nothing to make good. The other copies are given.
    pub fn disturb(&self, request: &Value, faults: &[Fault]) -> Vec<Disturbed> {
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
pub struct Disturbed {
    /// The store, which works again.
    pub bucket: Arc<Bucket>,
    pub has_failed: bool,
    /// The fault and the diagnostics, for a failing test to show.
    pub story: String,
}

pub fn run() -> Value {
    json!({"type": "run"})
}

pub fn sql(statements: &str) -> Value {
    json!({"type": "sql", "text": statements})
}

/// The faults to try in so many calls. Each call gets one of the three, and from `all_from` on it
/// gets all. With `EVERY_FAULT`, every call does.
pub fn faults(calls: usize, all_from: usize) -> Vec<Fault> {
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
