//! The user's own `python3` as a subprocess: with Lakeloom's modules on its path, or as Spark's client.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use async_trait::async_trait;
use include_dir::{Dir, include_dir};
use lakeloom_core::host::Interpreter;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::secrets::Secrets;
use parking_lot::Mutex;

use crate::embedded;
use crate::machine::io_error;

static MODULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../python");

const SPARK_CLIENT: &str = include_str!("../../core/src/export/python/client.py");

const TIME_TO_LEAVE: Duration = Duration::from_secs(2);

pub(crate) struct Subprocess(Mutex<(Child, BufReader<ChildStdout>)>);

impl Subprocess {
    /// Ctrl-C does not reach a `shielded` one.
    pub(crate) fn start(project: &Path, shielded: bool, secrets: &Secrets) -> Result<Self> {
        let modules = modules()?;
        let errors = if secrets.is_empty() {
            Stdio::inherit()
        } else {
            redacted_errors(secrets.clone()).map_err(io_error)?
        };
        Self::spawn(shielded, |command| {
            command.arg(modules).current_dir(project).stderr(errors)
        })
    }

    /// This one imports the real PySpark. The address may hold a token, so it is no argument, which others could see.
    pub(crate) fn spark_client(address: &str, shielded: bool) -> Result<Self> {
        let environment = [
            ("SPARK_REMOTE", address),
            ("PYTHONUTF8", "1"),
            ("PYTHONSAFEPATH", "1"),
        ];
        Self::spawn(shielded, |command| {
            command.args(["-B", "-c", SPARK_CLIENT]).envs(environment)
        })
    }

    fn spawn(shielded: bool, set_up: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let program = env::var_os("PYSPARK_PYTHON").unwrap_or("python3".into());
        let cannot_start = |cause: &dyn std::fmt::Display| {
            let error = Kind::Python.error(format!(
                "this needs Python, and {} cannot start: {cause}",
                program.display()
            ));
            error.help("install Python 3.9 or later, or name it in the environment variable PYSPARK_PYTHON")
        };
        let mut command = Command::new(&program);
        set_up(&mut command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        #[cfg(unix)]
        if shielded {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        let mut child = command.spawn().map_err(|error| cannot_start(&error))?;
        let mut replies = BufReader::new(
            child
                .stdout
                .take()
                .ok_or_else(|| cannot_start(&"it has no output"))?,
        );
        match replies.read_line(&mut String::new()) {
            Ok(1..) => Ok(Self(Mutex::new((child, replies)))),
            _ => Err(cannot_start(&"it ended at once")),
        }
    }
}

#[async_trait]
impl Interpreter for Subprocess {
    async fn exchange(&self, message: String) -> Result<String> {
        self.call(message)
    }

    fn call(&self, message: String) -> Result<String> {
        let (child, replies) = &mut *self.0.lock();
        let (sent, mut reply) = (
            child
                .stdin
                .as_mut()
                .map(|input| input.write_all((message + "\n").as_bytes())),
            String::new(),
        );
        if let (Some(Ok(())), Ok(1..)) = (sent, replies.read_line(&mut reply)) {
            return Ok(reply);
        }
        let status = child
            .wait()
            .map_or_else(|error| error.to_string(), |status| status.to_string());
        Err(Kind::Python.error(format!(
            "Python has ended in the middle of its work ({status})"
        )))
    }
}

impl Drop for Subprocess {
    /// It leaves when its input closes, and flushes the user's open files. A thread that it waits for must not hold us up.
    fn drop(&mut self) {
        let child = &mut self.0.get_mut().0;
        drop(child.stdin.take());
        let deadline = Instant::now() + TIME_TO_LEAVE;
        while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        child.kill().and_then(|()| child.wait()).ok();
    }
}

/// Passes lines on to this process's standard error.
fn redacted_errors(secrets: Secrets) -> io::Result<Stdio> {
    let (reader, writer) = io::pipe()?;
    thread::spawn(move || {
        for line in BufReader::new(reader)
            .split(b'\n')
            .map_while(io::Result::ok)
        {
            writeln!(
                io::stderr(),
                "{}",
                secrets.redacted(&String::from_utf8_lossy(&line))
            )
            .ok();
        }
    });
    Ok(writer.into())
}

/// A folder that only this subprocess is told of. Python keeps compiled modules there, so it outlives the command.
fn modules() -> Result<PathBuf> {
    if let Some(folder) = env::var_os("LAKELOOM_MODULES") {
        return Ok(folder.into());
    }
    let files = embedded::files(&MODULES, "__pycache__");
    let mut hash = DefaultHasher::new();
    files
        .iter()
        .for_each(|file| (file.path(), file.contents()).hash(&mut hash));
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache
        .unwrap_or_default()
        .join(format!("lakeloom/modules-{:016x}", hash.finish()));
    if folder.is_dir() {
        return Ok(folder);
    }
    // Renamed into place, so that no other command finds it half written.
    let draft = folder.with_extension(format!(
        "{}-{:?}",
        std::process::id(),
        std::thread::current().id()
    ));
    let written = files
        .iter()
        .try_for_each(|file| embedded::write(&draft.join(file.path()), file.contents()));
    let placed = written.and_then(|()| fs::rename(&draft, &folder));
    fs::remove_dir_all(draft).ok();
    match placed {
        Err(error) if !folder.is_dir() => Err(Kind::Storage
            .error(format!(
                "the Python modules cannot be written to {}: {error}",
                folder.display()
            ))
            .help("name a folder that can be written in the environment variable XDG_CACHE_HOME")),
        _ => Ok(folder),
    }
}
