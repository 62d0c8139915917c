//! The real binary, in a scratch folder.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use super::{TableFolder, files_below, has_extension, refreshes, repository, write_file};

/// A scratch folder, and the environment of the commands that run in it.
pub struct Shell {
    folder: TempDir,
    pub environment: Vec<(String, String)>,
}

/// What a command that has ended left behind.
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A command that goes on running. It is killed with signal 9 when it is dropped.
pub struct Running {
    process: Child,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl Shell {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            environment: Vec::new(),
        }
    }

    pub fn set_variable(&mut self, name: &str, value: impl ToString) {
        self.environment.push((name.to_owned(), value.to_string()));
    }
}

/// Files.
impl Shell {
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        write_file(&self.path(path), text);
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Copies the files of a folder of the repository.
    pub fn copy(&self, folder: &str, to: &str) {
        fs::create_dir_all(self.path(to)).unwrap();
        let from = repository().join(folder).join(".");
        let output = self.call("cp", &["-R", from.to_str().unwrap(), to]);
        output.assert_status(0);
    }

    /// The files in and below `folder`, by name.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        files_below(&self.path(folder))
    }

    pub fn folder_of(&self, table: &str) -> TableFolder {
        TableFolder::find(self.folder.path(), table)
    }

    /// The one file of `table` whose path has `part`.
    pub fn file_of(&self, table: &str, part: &str) -> PathBuf {
        let table_folder = format!("/{table}-");
        let mut files = self.files("lakehouse");
        files.retain(|path| {
            let path = path.to_string_lossy();
            path.contains(&table_folder) && path.contains(part)
        });
        files.into_iter().exactly_one().unwrap()
    }

    /// The files in and below `folder` that hold `text`.
    pub fn files_with(&self, folder: &str, text: &str) -> Vec<PathBuf> {
        let mut files = self.files(folder);
        files.retain(|path| self.content(path).contains(text));
        files
    }

    /// A file as text. A Parquet file is queried, because it is compressed.
    fn content(&self, path: &Path) -> String {
        if has_extension(path, "parquet") {
            self.csv(&format!("SELECT * FROM parquet.`{}`", path.display()))
        } else {
            fs::read_to_string(path).unwrap()
        }
    }
}

/// Commands.
impl Shell {
    /// A command that finds `lakeloom` on its PATH.
    pub fn command(&self, program: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_lakeloom")).parent().unwrap();
        let inherited = std::env::var("PATH").unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .envs(self.environment.clone())
            .env("PATH", format!("{}:{inherited}", binaries.display()))
            .stdin(Stdio::null());
        command
    }

    /// Runs a program to its end, whether or not it succeeds.
    pub fn call(&self, program: &str, arguments: &[&str]) -> Output {
        let output = self.command(program).args(arguments).output().unwrap();
        Output {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn sh(&self, script: &str) -> Output {
        self.call("sh", &["-c", script])
    }

    pub fn lakeloom(&self, arguments: &[&str]) -> Output {
        self.call("lakeloom", arguments)
    }

    #[track_caller]
    fn exits_with(&self, status: i32, arguments: &[&str]) -> Output {
        let output = self.lakeloom(arguments);
        let stderr = &output.stderr;
        assert_eq!(output.status, status, "lakeloom {arguments:?}\n{stderr}");
        output
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.exits_with(0, arguments).stdout
    }

    /// The standard error of a command that must fail.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        self.exits_with(1, arguments).stderr
    }

    #[track_caller]
    pub fn assert_wrong_usage(&self, arguments: &[&str]) {
        self.exits_with(2, arguments);
    }

    /// The JSON that a command prints, which must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(arguments)).unwrap()
    }

    /// What statements print, which must succeed.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        self.ok(&["sql", statements])
    }

    #[track_caller]
    pub fn csv(&self, query: &str) -> String {
        self.ok(&["sql", "--format", "csv", query])
    }

    /// Each dataset's kind of refresh, in an update that must succeed and be verified.
    #[track_caller]
    pub fn refreshes(&self) -> Vec<String> {
        refreshes(&self.json(&["run", "--verify", "--json"]))
    }

    /// Starts `lakeloom`, and does not wait for it.
    pub fn start(&self, arguments: &[&str]) -> Running {
        let mut process = self
            .command("lakeloom")
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap()).lines();
        Running { process, stdout }
    }
}

impl Output {
    #[track_caller]
    pub fn assert_status(&self, status: i32) {
        assert_eq!(self.status, status, "{}", self.both_streams());
    }

    pub fn both_streams(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Running {
    pub fn next_line(&mut self) -> String {
        self.stdout.next().unwrap().unwrap()
    }

    /// The report of the next update of `run --json`.
    pub fn next_report(&mut self) -> Value {
        serde_json::from_str(&self.next_line()).unwrap()
    }

    /// Sends the signal of Ctrl-C, and says whether it was delivered.
    pub fn interrupt(&self) -> bool {
        let kill = format!("kill -INT {}", self.process.id());
        let output = Command::new("sh").args(["-c", &kill]).output().unwrap();
        output.status.success()
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    /// Waits for the exit status. A process that a signal has killed has none.
    pub fn wait(&mut self) -> Option<i32> {
        self.process.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        super::kill(&mut self.process);
    }
}
