//! The real binary, in a scratch folder.

use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use tempfile::TempDir;

pub struct Shell {
    folder: TempDir,
    pub environment: Vec<(String, String)>,
}

/// Killed with signal 9 when it is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Shell {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            environment: Vec::new(),
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        super::write_file(&self.path(path), text);
    }

    /// A command that finds `lakeloom` on its PATH.
    pub fn command(&self, program: &str) -> Command {
        let binary = PathBuf::from(env!("CARGO_BIN_EXE_lakeloom"));
        let path = format!(
            "{}:{}",
            binary.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .envs(self.environment.clone())
            .env("PATH", path)
            .stdin(Stdio::null());
        command
    }

    pub fn call(&self, program: &str, arguments: &[&str]) -> Output {
        let output = self.command(program).args(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output {
            status: output.status.code().unwrap(),
            stdout,
            stderr,
        }
    }

    /// The standard output of a command that must succeed.
    pub fn ok(&self, arguments: &[&str]) -> String {
        let output = self.call("lakeloom", arguments);
        assert_eq!(
            output.status, 0,
            "lakeloom {arguments:?}\n{}",
            output.stderr
        );
        output.stdout
    }

    /// Copies the files of a folder of the repository.
    pub fn copy(&self, folder: &str, to: &str) {
        std::fs::create_dir_all(self.path(to)).unwrap();
        let from = super::repository().join(folder).join(".");
        assert_eq!(
            self.call("cp", &["-R", from.to_str().unwrap(), to]).status,
            0
        );
    }

    /// A command that goes on running, and the lines of its standard output.
    pub fn start(&self, arguments: &[&str]) -> (Running, Lines<BufReader<ChildStdout>>) {
        let mut child = self
            .command("lakeloom")
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (Running(child), lines)
    }

    /// Each dataset's kind of refresh, in an update that must succeed and be verified.
    pub fn refreshes(&self) -> Vec<String> {
        let report: serde_json::Value =
            serde_json::from_str(&self.ok(&["run", "--verify", "--json"])).unwrap();
        assert_ne!(report["datasets"], serde_json::json!([]));
        super::items(&report["datasets"])
            .map(|dataset| super::text(&dataset["refresh"]))
            .collect()
    }

    pub fn csv(&self, query: &str) -> String {
        self.ok(&["sql", "--format", "csv", query])
    }
}
