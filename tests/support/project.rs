//! A project in each of the places where the engine runs, behind the one protocol that they share.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use itertools::Itertools;
use lakeloom::machine::{Machine, block_on};
use lakeloom_core::host::Host as _;
use lakeloom_core::protocol::Sessions;
use lakeloom_core::table_log::{DataFile, Journal};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::{TableFolder, errors, items, repository, text, write_file};

/// Where the engine runs, and how it stores tables.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Host {
    Delta,
    /// The browser's table store, natively.
    Journal,
    /// The wasm build, in Node.
    Wasm,
}

/// A project that starts empty, and the engine that answers requests about it.
pub enum Project {
    Native {
        folder: TempDir,
        machine: Arc<Machine>,
        sessions: Box<Sessions>,
    },
    Wasm(Bridge),
}

impl Project {
    pub fn new(host: Host) -> Self {
        let mut machine = match host {
            Host::Delta => Machine::default(),
            Host::Journal => Machine::with_tables(Arc::new(Journal)),
            Host::Wasm => return Self::Wasm(Bridge::start()),
        };
        machine.waits_for_files = false;
        Self::on(machine)
    }

    pub fn on(machine: Machine) -> Self {
        Self::Native {
            folder: TempDir::new().unwrap(),
            machine: Arc::new(machine),
            sessions: Box::default(),
        }
    }

    pub fn put(&mut self, path: &str, bytes: impl AsRef<[u8]>) {
        match self {
            Self::Native { folder, .. } => write_file(&folder.path().join(path), bytes),
            Self::Wasm(bridge) => _ = bridge.send(json!({"put": path, "bytes": bytes.as_ref()})),
        }
    }

    pub fn remove(&mut self, path: &str) {
        match self {
            Self::Native { folder, .. } => std::fs::remove_file(folder.path().join(path)).unwrap(),
            Self::Wasm(bridge) => _ = bridge.send(json!({"remove": path})),
        }
    }

    /// Writes a pipeline.yml that has only these settings.
    pub fn configure(&mut self, settings: &[(&str, &str)]) {
        let settings: Map<_, _> = settings
            .iter()
            .map(|(key, value)| (key.to_string(), json!(value)))
            .collect();
        let file = json!({"configuration": settings});
        self.put("pipeline.yml", file.to_string());
    }

    /// The response to a request: its answer, if it has one, and its diagnostics.
    pub fn request(&mut self, request: Value) -> Value {
        match self {
            Self::Native {
                folder,
                machine,
                sessions,
            } => {
                let location = machine.folder(folder.path()).unwrap();
                let request = request.to_string();
                let ignore_events = Arc::new(|_| {});
                let respond =
                    || sessions.respond(machine.clone(), location, &request, ignore_events);
                let Ok(response) = block_on(respond) else {
                    panic!("the engine panicked on {request}");
                };
                serde_json::from_str(&response).unwrap()
            }
            Self::Wasm(bridge) => bridge.send(json!({"request": request})),
        }
    }

    /// The answer to a request that must meet no error.
    pub fn answer(&mut self, request: Value) -> Value {
        let mut response = self.request(request);
        let errors = errors(&response)
            .map(|error| text(&error["rendered"]))
            .collect_vec();
        assert!(errors.is_empty(), "{}", errors.join("\n"));
        response["answer"].take()
    }

    /// The report of an update that must meet no error.
    pub fn run(&mut self) -> Value {
        self.answer(json!({"type": "run"}))
    }

    /// The response to statements that may fail.
    pub fn sql_response(&mut self, statements: &str) -> Value {
        self.request(json!({"type": "sql", "text": statements}))
    }

    /// The rows of the last statement, each as its values with commas between.
    pub fn sql(&mut self, statements: &str) -> Vec<String> {
        let outcomes = self.answer(json!({"type": "sql", "text": statements}));
        let last = items(&outcomes).last().unwrap();
        items(&last["rows"])
            .map(|row| items(row).map(text).join(", "))
            .collect()
    }

    /// What the first statement says that it has done.
    pub fn message(&mut self, statements: &str) -> String {
        let outcomes = self.answer(json!({"type": "sql", "text": statements}));
        text(&outcomes[0]["message"])
    }

    /// The rows that [`Self::sql`] gives, sorted as text.
    pub fn sorted_rows(&mut self, query: &str) -> Vec<String> {
        self.sql(query).into_iter().sorted().collect()
    }
}

/// What the tables of a native project have on the disk.
impl Project {
    pub fn folder_of(&self, table: &str) -> TableFolder {
        let Self::Native { folder, .. } = self else {
            panic!("the wasm build has no disk");
        };
        TableFolder::find(folder.path(), table)
    }

    /// The files of a table's latest version, oldest first.
    pub fn current_files(&self, table: &str) -> Vec<DataFile> {
        let Self::Native { machine, .. } = self else {
            panic!("the wasm build has no disk");
        };
        let root = machine.folder(&self.folder_of(table).path).unwrap();
        let store = machine.tables();
        let load = || async {
            let latest = store.snapshot(&root, None).await.unwrap();
            latest.unwrap().files.to_vec()
        };
        block_on(load).unwrap()
    }

    /// How many rows the vector of each of those files deletes. It is 0 for a file without one.
    pub fn marked_rows(&self, table: &str) -> Vec<u64> {
        let cardinality = |file: &DataFile| match &file.deleted {
            Some(vector) => json!(vector)["cardinality"].as_u64().unwrap(),
            None => 0,
        };
        self.current_files(table).iter().map(cardinality).collect()
    }
}

/// A Node process that holds the wasm build, and answers each line of JSON with another.
pub struct Bridge {
    node: Child,
    answers: BufReader<ChildStdout>,
}

impl Bridge {
    fn start() -> Self {
        // The baseline compiler starts at once, where optimizing 30 MB for each script would take
        // seconds.
        let mut node = Command::new("node")
            .args(["--no-wasm-tier-up", "--no-wasm-dynamic-tiering"])
            .arg(repository().join("web/tests/support/bridge.js"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(node.stdout.take().unwrap());
        Self { node, answers }
    }

    fn send(&mut self, message: Value) -> Value {
        writeln!(self.node.stdin.as_mut().unwrap(), "{message}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let Ok(answer) = serde_json::from_str(&line) else {
            panic!("the wasm build crashed on {message:.500}; `make wasm` builds it");
        };
        answer
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        super::kill(&mut self.node);
    }
}
