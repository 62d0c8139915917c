//! This machine as the core's host.

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, fs, io, thread};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_core::broker::{Broker, Connection};
use lakeloom_core::host::{Host, Interpreter, Location, Locator, share_has_no_drive};
use lakeloom_core::table_log::TableStore;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::secrets::Secrets;
use url::Url;
use walkdir::WalkDir;

use crate::delta::Delta;
use crate::interrupt::Interrupt;
use crate::kafka::Kafka;
use crate::python::{CtrlC, Subprocess};
use crate::store::{Clouds, Disk, flush_early};
use crate::writers;

/// The size of each thread's stack. Queries are resolved and planned by recursion, and pages that
/// are never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;

/// Asked once, because Linux answers from several files.
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// The host that has this machine's disk, clock and Python, and reaches the clouds.
pub struct Machine {
    disk: Arc<Disk>,
    clouds: Clouds,
    tables: Arc<dyn TableStore>,
    pub(crate) ctrl_c: CtrlC,
    pub interrupt: Interrupt,
    /// Whether standard input is the user's, for a debugger to read.
    pub(crate) has_keyboard: bool,
    /// Whether a file on the disk may still be being written. It can be off where nothing else
    /// writes the project's files.
    pub waits_for_files: bool,
    /// Whether updates go on by themselves. They then meet files as those are written, and nobody
    /// minds a wait.
    pub(crate) is_unattended: bool,
}

impl Default for Machine {
    fn default() -> Self {
        Self::with_tables(Arc::new(Delta))
    }
}

impl Machine {
    /// A machine that keeps its tables in another format than Delta's.
    pub fn with_tables(tables: Arc<dyn TableStore>) -> Self {
        Self {
            disk: Arc::default(),
            clouds: Clouds::default(),
            tables,
            ctrl_c: CtrlC::EndsWork,
            interrupt: Interrupt::default(),
            has_keyboard: false,
            waits_for_files: true,
            is_unattended: false,
        }
    }

    /// The path on the disk of a location, which must not be in a cloud.
    pub fn path_of(&self, location: &Location) -> Result<PathBuf> {
        if location.origin.scheme() != "file" {
            bail!(Invalid, "{location} is not on this machine");
        }
        Ok(self.disk.path_of(&location.path)?)
    }

    /// The location of a folder on the disk, which must exist.
    pub fn folder(&self, path: &Path) -> Result<Location> {
        let url = path.canonicalize().ok().filter(|found| found.is_dir());
        let Some(url) = url.and_then(url_of_folder) else {
            bail!(NotFound, "there is no folder {}", path.display());
        };
        if !url.has_host() {
            return self.locate(&url);
        }
        // The canonical path of a mapped drive is that of its share.
        match path::absolute(path).ok().and_then(url_of_folder) {
            Some(mapped) if !mapped.has_host() => self.locate(&mapped),
            _ => Err(share_has_no_drive(&path.to_string_lossy())),
        }
    }
}

fn url_of_folder(folder: PathBuf) -> Option<Url> {
    Url::from_directory_path(folder).ok()
}

impl Locator for Machine {
    fn locate(&self, url: &Url) -> Result<Location> {
        match url.scheme() {
            "file" => Location::new(self.disk.clone(), url),
            _ => Location::new(self.clouds.store(url)?, url),
        }
    }

    fn has_top_folder(&self, name: &str) -> bool {
        Path::new("/").join(name).exists()
    }
}

#[async_trait]
impl Host for Machine {
    fn tables(&self) -> Arc<dyn TableStore> {
        self.tables.clone()
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn has_folder(&self, folder: &Location) -> bool {
        match self.path_of(folder) {
            Ok(path) => path.is_dir(),
            // A cloud has no folders that could be missing.
            Err(_) => true,
        }
    }

    fn set_empty_folder(&self, folder: &Location, exists: bool) -> Result<()> {
        let Ok(path) = self.path_of(folder) else {
            return Ok(());
        };
        if exists {
            return fs::create_dir_all(path).map_err(io_error);
        }
        // A folder that still has a file stays.
        let deepest_first = WalkDir::new(path).contents_first(true);
        for inner in deepest_first.into_iter().flatten() {
            fs::remove_dir(inner.path()).ok();
        }
        Ok(())
    }

    fn expect_commit(&self, lakehouse: &Location) {
        if let Ok(folder) = self.path_of(lakehouse) {
            flush_early(folder);
        }
    }

    fn shows_unfinished(&self, file: &Location) -> bool {
        self.waits_for_files && file.origin.scheme() == "file"
    }

    fn settling_time(&self, file: &Location) -> Option<Duration> {
        if self.is_unattended {
            return None;
        }
        writers::settling_time(&self.path_of(file).ok()?)
    }

    async fn wait(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    async fn broker(&self, connection: Connection) -> Result<Box<dyn Broker>> {
        Ok(Box::new(Kafka::connect(connection).await?))
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_requested()
    }

    fn read_line(&self) -> Option<String> {
        if !self.has_keyboard {
            return None;
        }
        io::stdin().lines().next()?.ok()
    }

    fn parallelism(&self) -> usize {
        *CORES
    }

    fn can_spill(&self) -> bool {
        true
    }

    fn python(&self, folder: &Location, secrets: &Secrets) -> Result<Box<dyn Interpreter>> {
        let mut python = Subprocess::start(&self.path_of(folder)?, self.ctrl_c, secrets)?;
        python.interrupt = self.interrupt.clone();
        Ok(Box::new(python))
    }
}

/// The names and values of those of the environment's variables that are text.
pub(crate) fn variables() -> impl Iterator<Item = (String, String)> {
    env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

pub(crate) fn io_error(error: io::Error) -> Error {
    Kind::Storage.error(error.to_string())
}

/// Runs the future that `work` makes, on threads with stacks that suit the engine. A panic becomes
/// an error.
pub fn block_on<F: Future<Output: Send>>(work: impl FnOnce() -> F + Send) -> Result<F::Output> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
        .map_err(io_error)?;
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || runtime.block_on(work()))
            .map_err(io_error)?;
        let fault = "Lakeloom has hit a fault of its own; no table was left half written";
        worker.join().map_err(|_| Kind::Engine.error(fault))
    })
}
