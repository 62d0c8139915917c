//! The browser as the core's host: one thread, files in memory, and Python through JavaScript.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_core::host::{Host, Interpreter, Location, Locator};
use lakeloom_core::table_log::{Journal, TableStore};
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::secrets::Secrets;
use object_store::memory::InMemory;
use tokio::sync::{mpsc, oneshot};
use url::Url;

use crate::callbacks;

/// A message for Python, and where its reply goes.
pub(crate) struct Exchange {
    pub message: String,
    pub reply_to: oneshot::Sender<String>,
}

/// The host, which is also its own link to Python.
#[derive(Clone)]
pub(crate) struct Browser {
    files: Arc<InMemory>,
    exchanges: mpsc::UnboundedSender<Exchange>,
}

impl Browser {
    /// A host without files, which sends what it has for Python to `exchanges`.
    pub(crate) fn new(exchanges: mpsc::UnboundedSender<Exchange>) -> Self {
        let files = Arc::new(InMemory::new());
        Self { files, exchanges }
    }
}

impl Locator for Browser {
    fn locate(&self, url: &Url) -> Result<Location> {
        match url.scheme() {
            "file" => Location::new(self.files.clone(), url),
            scheme => Err(Kind::Unsupported.error(format!("a browser cannot reach {scheme}://"))),
        }
    }
}

impl Host for Browser {
    fn tables(&self) -> Arc<dyn TableStore> {
        Arc::new(Journal)
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn is_interrupted(&self) -> bool {
        callbacks::is_interrupted()
    }

    fn parallelism(&self) -> usize {
        1
    }

    fn can_spill(&self) -> bool {
        false
    }

    fn python(&self, _: &Location, _: &Secrets) -> Result<Box<dyn Interpreter>> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Interpreter for Browser {
    async fn exchange(&self, message: String) -> Result<String> {
        let (reply_to, reply) = oneshot::channel();
        self.exchanges.send(Exchange { message, reply_to }).ok();
        reply.await.map_err(|_| python_has_stopped())
    }

    fn call(&self, message: String) -> Result<String> {
        callbacks::call_python(&message).ok_or_else(python_has_stopped)
    }
}

fn python_has_stopped() -> Error {
    Kind::Python.error("Python has stopped")
}
