//! What differs between the native binary and the browser.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use url::Url;

use crate::error::Result;
use crate::location::Location;
use crate::table::TableStore;

/// The core reads no disk, environment or clock by itself.
pub trait Host: Send + Sync {
    fn tables(&self) -> &dyn TableStore;

    /// Finds the object store that serves `url`.
    fn locate(&self, url: &Url) -> Result<Location>;

    fn now(&self) -> DateTime<Utc>;

    /// How many threads can work at once.
    fn parallelism(&self) -> usize;

    /// Whether a query can put rows into temporary files.
    fn can_spill(&self) -> bool;

    /// Starts Python for the project in `folder`.
    fn python(&self, folder: &Location) -> Result<Box<dyn Interpreter>>;
}

/// Carries the JSON messages of docs/python-protocol.md.
#[async_trait]
pub trait Interpreter: Send + Sync {
    /// Sends an order or an answer, and gives Python's next message.
    async fn exchange(&self, message: String) -> Result<String>;

    /// The same for a UDF's batch, which comes from the middle of a query and cannot wait.
    fn call(&self, message: String) -> Result<String>;
}
