//! A host in which every path and URL leads into memory. Only Python still runs
//! in the project's real folder.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakeloom_core::host::{Host, Interpreter, Location, Locator};
use lakeloom_core::table_log::{Journal, TableStore};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::secrets::Secrets;
use object_store::memory::InMemory;
use parking_lot::Mutex;
use url::{Position, Url};

use crate::python::{CtrlC, Subprocess};

/// The host of one of a project's tests.
pub(crate) struct Sandbox {
    /// A store for each scheme and host that a URL has named.
    stores: Mutex<HashMap<String, Arc<InMemory>>>,
    /// The project's real folder.
    folder: PathBuf,
}

impl Sandbox {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self {
            stores: Mutex::default(),
            folder,
        }
    }
}

impl Locator for Sandbox {
    fn locate(&self, url: &Url) -> Result<Location> {
        let origin = url[..Position::BeforePath].to_owned();
        let store = self.stores.lock().entry(origin).or_default().clone();
        Location::new(store, url)
    }
}

impl Host for Sandbox {
    fn tables(&self) -> Arc<dyn TableStore> {
        Arc::new(Journal)
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn parallelism(&self) -> usize {
        1
    }

    fn can_spill(&self) -> bool {
        true
    }

    fn python(&self, _: &Location, secrets: &Secrets) -> Result<Box<dyn Interpreter>> {
        let python = Subprocess::start(&self.folder, CtrlC::EndsWork, secrets)?;
        Ok(Box::new(python))
    }
}
