//! This machine as the core's host.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_core::host::{Host, Interpreter, Location, Locator};
use lakeloom_core::table_log::TableStore;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::secrets::Secrets;
use url::Url;
use walkdir::WalkDir;

use crate::delta::Delta;
use crate::python::Subprocess;
use crate::store::{Clouds, Disk};

/// Queries are resolved and planned by recursion. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;

pub struct Machine {
    disk: Arc<Disk>,
    clouds: Clouds,
    tables: Arc<dyn TableStore>,
    /// Ctrl-C lets the work under way finish, and so must spare Python.
    pub finishes_work: bool,
    /// Off where nothing else writes the project's files.
    pub waits_for_files: bool,
}

impl Default for Machine {
    fn default() -> Self {
        Self::with_tables(Arc::new(Delta))
    }
}

impl Machine {
    pub fn with_tables(tables: Arc<dyn TableStore>) -> Self {
        Self {
            disk: Arc::default(),
            clouds: Clouds::default(),
            tables,
            finishes_work: false,
            waits_for_files: true,
        }
    }

    pub fn path_of(&self, location: &Location) -> Result<PathBuf> {
        if location.origin.scheme() != "file" {
            return Err(Kind::Invalid.error(format!("{location} is not on this machine")));
        }
        Ok(self.disk.path_of(&location.path)?)
    }

    pub fn folder(&self, path: &Path) -> Result<Location> {
        let not_a_folder =
            || Kind::NotFound.error(format!("there is no folder {}", path.display()));
        let absolute = path
            .canonicalize()
            .ok()
            .filter(|path| path.is_dir())
            .ok_or_else(not_a_folder)?;
        self.locate(&Url::from_directory_path(absolute).map_err(|()| not_a_folder())?)
    }
}

impl Locator for Machine {
    fn locate(&self, url: &Url) -> Result<Location> {
        match url.scheme() {
            "file" => Location::new(self.disk.clone(), url),
            _ => Location::new(self.clouds.store(url)?, url),
        }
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
        self.path_of(folder).ok().is_none_or(|path| path.is_dir())
    }

    fn set_empty_folder(&self, folder: &Location, exists: bool) -> Result<()> {
        let Ok(path) = self.path_of(folder) else {
            return Ok(());
        };
        if exists {
            return std::fs::create_dir_all(path).map_err(io_error);
        }
        // One that still has a file stays.
        for inner in WalkDir::new(path)
            .contents_first(true)
            .into_iter()
            .flatten()
        {
            std::fs::remove_dir(inner.path()).ok();
        }
        Ok(())
    }

    fn shows_unfinished(&self, file: &Location) -> bool {
        self.waits_for_files && file.origin.scheme() == "file"
    }

    async fn wait(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    fn parallelism(&self) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    fn can_spill(&self) -> bool {
        true
    }

    fn python(&self, folder: &Location, secrets: &Secrets) -> Result<Box<dyn Interpreter>> {
        Ok(Box::new(Subprocess::start(
            &self.path_of(folder)?,
            self.finishes_work,
            secrets,
        )?))
    }
}

/// Those of the environment's variables that are text.
pub fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

pub fn io_error(error: std::io::Error) -> Error {
    Kind::Storage.error(error.to_string())
}

/// Runs the future that `work` makes, on threads with stacks that suit the engine.
pub fn block_on<F: Future<Output: Send>>(work: impl FnOnce() -> F + Send) -> Result<F::Output> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
        .map_err(io_error)?;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || runtime.block_on(work()));
        thread.map_err(io_error)?.join().map_err(|_| {
            Kind::Engine
                .error("Lakeloom has hit a fault of its own; no table was left half written")
        })
    })
}
