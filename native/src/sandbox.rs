//! A host in which every path and URL leads into memory. Only Python still runs in the project's real folder.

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

use crate::python::Subprocess;

pub(crate) struct Sandbox {
    /// By scheme and host.
    stores: Mutex<HashMap<String, Arc<InMemory>>>,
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
        Location::new(
            self.stores
                .lock()
                .entry(url[..Position::BeforePath].to_owned())
                .or_default()
                .clone(),
            url,
        )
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
        Ok(Box::new(Subprocess::start(&self.folder, false, secrets)?))
    }
}
