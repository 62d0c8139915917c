//! The user's own `python3` as a subprocess: with Lakeloom's [`modules`] on its path, or as
//! Spark's client.
//!
//! Python prints a line once it is ready. From then on it answers each line of its input with one
//! line of output, apart from an interrupt.

pub(crate) mod modules;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use async_trait::async_trait;
use lakeloom_core::host::Interpreter;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::secrets::Secrets;
use parking_lot::Mutex;

use crate::interrupt::Interrupt;
use crate::machine::io_error;

const SPARK_CLIENT: &str = include_str!("../../../core/src/export/python/client.py");

/// How long Python may take to end by itself before it is killed.
const TIME_TO_LEAVE: Duration = Duration::from_secs(2);

/// The line that interrupts the other side's work. It may come at any time, and gets no reply.
pub(crate) const INTERRUPT: &str = r#"{"type":"interrupt"}"#;
/// How often the wait for a reply looks for an interrupt to pass on.
const PATIENCE: Duration = Duration::from_millis(50);

/// What Ctrl-C does to the work under way.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CtrlC {
    EndsWork,
    /// The work goes on to its end, so the signal must not reach Python.
    LetsWorkFinish,
}

/// A running Python, which takes one message at a time.
pub(crate) struct Subprocess {
    connection: Mutex<Connection>,
    pub interrupt: Interrupt,
}

/// The process, which holds its own input, and the lines of its output.
struct Connection {
    child: Child,
    replies: Receiver<String>,
}

impl Connection {
    fn send(&mut self, mut line: String) -> Option<()> {
        line.push('\n');
        self.child.stdin.as_mut()?.write_all(line.as_bytes()).ok()
    }

    /// Python's reply to a message, unless it ends first.
    fn exchange(&mut self, message: String, interrupt: &Interrupt) -> Option<String> {
        let mut unsent = Some(message);
        loop {
            if interrupt.take_news() {
                self.send(INTERRUPT.into())?;
            }
            if let Some(message) = unsent.take() {
                self.send(message)?;
            }
            match self.replies.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => {}
                reply => return reply.ok(),
            }
        }
    }
}

/// The lines of a process's output, which a thread reads so that a wait for one can end.
fn lines_of(output: ChildStdout) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let mut lines = BufReader::new(output).lines().map_while(io::Result::ok);
    thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    receiver
}

impl Subprocess {
    /// Starts the Python that runs a project's code, in the project's folder.
    pub(crate) fn start(project: &Path, ctrl_c: CtrlC, secrets: &Secrets) -> Result<Self> {
        let modules = modules::folder()?;
        let errors = if secrets.is_empty() {
            Stdio::inherit()
        } else {
            redacted_errors(secrets.clone()).map_err(io_error)?
        };
        let mut command = Command::new(program());
        command.arg(modules).current_dir(project).stderr(errors);
        Self::spawn(command, ctrl_c)
    }

    /// Starts a Python that imports the real PySpark, and talks to the cluster at `address`.
    pub(crate) fn spark_client(address: &str, ctrl_c: CtrlC) -> Result<Self> {
        let mut command = Command::new(program());
        command.args(["-B", "-c", SPARK_CLIENT]);
        // The address may hold a token, so it is no argument, which others could see.
        command.env("SPARK_REMOTE", address);
        command.env("PYTHONSAFEPATH", "1");
        Self::spawn(command, ctrl_c)
    }

    /// Runs the command, and waits until Python is ready.
    fn spawn(mut command: Command, ctrl_c: CtrlC) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        if ctrl_c == CtrlC::LetsWorkFinish {
            shield_from_ctrl_c(&mut command);
        }
        // Code from the platforms counts on UTF-8, which is not the default of Windows.
        command.env("PYTHONUTF8", "1");
        let mut child = command.spawn().map_err(cannot_start)?;
        let Some(output) = child.stdout.take() else {
            return Err(cannot_start("it has no output"));
        };
        let replies = lines_of(output);
        if replies.recv().is_err() {
            return Err(cannot_start("it ended at once"));
        }
        Ok(Self {
            connection: Mutex::new(Connection { child, replies }),
            interrupt: Interrupt::default(),
        })
    }
}

#[async_trait]
impl Interpreter for Subprocess {
    async fn exchange(&self, message: String) -> Result<String> {
        self.call(message)
    }

    fn call(&self, message: String) -> Result<String> {
        let mut connection = self.connection.lock();
        if let Some(reply) = connection.exchange(message, &self.interrupt) {
            return Ok(reply);
        }
        let status = match connection.child.wait() {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        bail!(
            Python,
            "Python has ended in the middle of its work ({status})"
        )
    }
}

impl Drop for Subprocess {
    /// Closes Python's input, at which it flushes the user's open files and leaves. A thread that
    /// it waits for must not hold us up.
    fn drop(&mut self) {
        let child = &mut self.connection.get_mut().child;
        drop(child.stdin.take());
        let deadline = Instant::now() + TIME_TO_LEAVE;
        while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        if child.kill().is_ok() {
            child.wait().ok();
        }
    }
}

/// Ctrl-C goes to a group of processes, so this one gets a group of its own.
#[cfg(unix)]
fn shield_from_ctrl_c(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

#[cfg(windows)]
fn shield_from_ctrl_c(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
}

/// The name or path of the user's Python. On Windows, `python3` only opens the Store.
fn program() -> OsString {
    let usual = if cfg!(windows) { "python" } else { "python3" };
    env::var_os("PYSPARK_PYTHON").unwrap_or(usual.into())
}

fn cannot_start(cause: impl Display) -> Error {
    let message = format!(
        "this needs Python, and {} cannot start: {cause}",
        program().display()
    );
    let help = "install Python 3.9 or later, or name it in the environment variable PYSPARK_PYTHON";
    Kind::Python.error(message).help(help)
}

/// A pipe whose lines go on to this process's standard error, with the secrets hidden.
fn redacted_errors(secrets: Secrets) -> io::Result<Stdio> {
    let (reader, writer) = io::pipe()?;
    thread::spawn(move || {
        let lines = BufReader::new(reader).split(b'\n');
        for line in lines.map_while(io::Result::ok) {
            let line = String::from_utf8_lossy(&line);
            writeln!(io::stderr(), "{}", secrets.redacted(&line)).ok();
        }
    });
    Ok(writer.into())
}
