//! A host in which every path and URL leads into memory. Only Python still runs in the project's real folder.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakeloom_core::error::Result;
use lakeloom_core::host::{Host, Interpreter};
use lakeloom_core::location::Location;
use lakeloom_core::table::{Journal, TableStore};
use object_store::memory::InMemory;
use object_store::prefix::PrefixStore;
use url::{Position, Url};

use crate::python::Subprocess;

pub struct Sandbox {
    files: Arc<InMemory>,
    folder: PathBuf,
}

impl Sandbox {
    pub fn new(folder: PathBuf) -> Self {
        Self { files: Arc::default(), folder }
    }
}

impl Host for Sandbox {
    fn tables(&self) -> &dyn TableStore {
        &Journal
    }

    fn locate(&self, url: &Url) -> Result<Location> {
        Location::new(Arc::new(PrefixStore::new(self.files.clone(), &url[..Position::BeforePath])), url)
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

    fn python(&self, _: &Location) -> Result<Box<dyn Interpreter>> {
        Ok(Box::new(Subprocess::start(&self.folder, false)?))
    }
}
