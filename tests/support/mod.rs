//! A project in each of the places where the engine runs, behind the one protocol that they share.

pub mod binary;
pub mod script;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use lakeloom::machine::{Machine, block_on};
use lakeloom_core::protocol;
use lakeloom_core::table_log::Journal;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tempfile::TempDir;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Host {
    Delta,
    /// The browser's table store, natively.
    Journal,
    /// The wasm build, in Node.
    Wasm,
}

/// Settings under which code that forgets the session's dialect gives other answers. The zone is 5:30 ahead of UTC.
pub const OTHER_DIALECT: [(&str, &str); 2] = [
    ("spark.sql.session.timeZone", "Asia/Kolkata"),
    ("spark.sql.ansi.enabled", "true"),
];

pub enum Project {
    Native {
        folder: TempDir,
        machine: Arc<Machine>,
    },
    Wasm {
        node: Child,
        answers: BufReader<ChildStdout>,
    },
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The entries of a folder of the repository, by name.
pub fn entries(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = repository()
        .join(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

/// The same cases every time, unless `SEED` asks for others, as `make soak` does.
pub fn seeded(cases: u32) -> TestRunner {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })
}

pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

impl Project {
    pub fn new(host: Host) -> Self {
        let mut machine = match host {
            Host::Delta => Machine::default(),
            Host::Journal => Machine::with_tables(std::sync::Arc::new(Journal)),
            Host::Wasm => {
                // The baseline compiler starts at once, where optimizing 30 MB for each script would take seconds.
                let mut node = Command::new("node");
                node.args(["--no-wasm-tier-up", "--no-wasm-dynamic-tiering"])
                    .arg(repository().join("web/tests/support/bridge.js"));
                let mut node = node
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .spawn()
                    .unwrap();
                return Self::Wasm {
                    answers: BufReader::new(node.stdout.take().unwrap()),
                    node,
                };
            }
        };
        machine.waits_for_files = false;
        Self::Native {
            folder: TempDir::new().unwrap(),
            machine: Arc::new(machine),
        }
    }

    pub fn put(&mut self, path: &str, bytes: impl AsRef<[u8]>) {
        match self {
            Self::Native { folder, .. } => write_file(&folder.path().join(path), bytes),
            Self::Wasm { .. } => _ = self.send(json!({"put": path, "bytes": bytes.as_ref()})),
        }
    }

    pub fn configure(&mut self, settings: &[(&str, &str)]) {
        let settings: serde_json::Map<_, _> = settings
            .iter()
            .map(|(key, value)| (key.to_string(), json!(value)))
            .collect();
        self.put(
            "pipeline.yml",
            json!({"configuration": settings}).to_string(),
        );
    }

    pub fn remove(&mut self, path: &str) {
        match self {
            Self::Native { folder, .. } => std::fs::remove_file(folder.path().join(path)).unwrap(),
            Self::Wasm { .. } => _ = self.send(json!({"remove": path})),
        }
    }

    pub fn request(&mut self, request: Value) -> Value {
        let Self::Native { folder, machine } = self else {
            return self.send(json!({"request": request}));
        };
        let (location, text) = (machine.folder(folder.path()).unwrap(), request.to_string());
        let response =
            block_on(|| protocol::respond(machine.clone(), location, &text, Arc::new(|_| {})));
        serde_json::from_str(
            &response.unwrap_or_else(|_| panic!("the engine panicked on {request}")),
        )
        .unwrap()
    }

    /// The answer to a request that must meet no error.
    pub fn answer(&mut self, request: Value) -> Value {
        let mut response = self.request(request);
        let errors: Vec<_> = errors(&response)
            .map(|error| text(&error["rendered"]))
            .collect();
        assert!(errors.is_empty(), "{}", errors.join("\n"));
        response["answer"].take()
    }

    /// The rows of the last statement, each as its values with commas between.
    pub fn sql(&mut self, statements: &str) -> Vec<String> {
        let outcomes = self.answer(json!({"type": "sql", "text": statements}));
        let last = items(&outcomes).last().unwrap();
        items(&last["rows"])
            .map(|row| items(row).map(text).collect::<Vec<_>>().join(", "))
            .collect()
    }

    fn send(&mut self, message: Value) -> Value {
        let Self::Wasm { node, answers } = self else {
            unreachable!()
        };
        writeln!(node.stdin.as_mut().unwrap(), "{message}").unwrap();
        let mut line = String::new();
        answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| {
            panic!("the wasm build crashed on {message:.500}; `make wasm` builds it")
        })
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if let Self::Wasm { node, .. } = self {
            node.kill().and_then(|()| node.wait()).ok();
        }
    }
}

/// The items of an array. Anything else fails the test, or "all of them" would hold of a lost answer.
#[track_caller]
pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    match array {
        Value::Array(items) => items.iter(),
        other => panic!("{other} is no array"),
    }
}

/// Each diagnostic of a response, as the terminal shows it.
pub fn rendered(response: &Value) -> Vec<String> {
    items(&response["diagnostics"])
        .map(|diagnostic| text(&diagnostic["rendered"]))
        .collect()
}

/// The diagnostics of a response that are errors.
pub fn errors(response: &Value) -> impl Iterator<Item = &Value> {
    items(&response["diagnostics"]).filter(|diagnostic| diagnostic["severity"] == "error")
}

pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "NULL".into(),
        other => other.to_string(),
    }
}
