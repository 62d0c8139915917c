//! What differs between the native binary and the browser.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::secrets::Secrets;

use crate::broker::{Broker, Connection};
pub use crate::location::{IDLE_SUFFIX, Location, Locator, share_has_no_drive};
use crate::storage::table::TableStore;

/// The world outside the core, which reads no disk, environment or clock by itself.
#[async_trait]
pub trait Host: Locator {
    /// The keeper of the tables' logs.
    fn tables(&self) -> Arc<dyn TableStore>;

    fn now(&self) -> DateTime<Utc>;

    /// Whether a folder exists. An object store has no folders, and so lacks none.
    fn has_folder(&self, _folder: &Location) -> bool {
        true
    }

    /// Makes or removes a folder without files, where there are such.
    fn set_empty_folder(&self, _folder: &Location, _exists: bool) -> Result<()> {
        Ok(())
    }

    /// Learns that a commit below this folder is likely to follow, and may get ready for it.
    fn expect_commit(&self, _lakehouse: &Location) {}

    /// Whether the file can be seen while another program still writes it.
    fn shows_unfinished(&self, _file: &Location) -> bool {
        false
    }

    /// How long such a file must stand still to count as whole, if the host has reason to think
    /// that its writer is done.
    fn settling_time(&self, _file: &Location) -> Option<Duration> {
        None
    }

    /// Lets time pass. Only a host that shows unfinished files is asked to.
    async fn wait(&self, _time: Duration) {}

    /// Whether the user has asked to stop the work under way. It is asked after every batch.
    fn is_interrupted(&self) -> bool {
        false
    }

    /// The next line that the user types, for a debugger. None where nobody can type.
    fn read_line(&self) -> Option<String> {
        None
    }

    /// How many threads can work at once.
    fn parallelism(&self) -> usize;

    /// Whether a query can put rows into temporary files.
    fn can_spill(&self) -> bool;

    /// Connects to Kafka, where there are sockets.
    async fn broker(&self, _connection: Connection) -> Result<Box<dyn Broker>> {
        bail!(Unsupported, "no broker can be reached from here")
    }

    /// Starts Python for the project in `folder`. What it writes past the protocol must not show
    /// the `secrets`.
    fn python(&self, folder: &Location, secrets: &Secrets) -> Result<Box<dyn Interpreter>>;
}

/// A running Python, which takes the JSON messages of docs/internals/python-protocol.md.
#[async_trait]
pub trait Interpreter: Send + Sync {
    /// Sends an order or an answer, and gives Python's next message.
    async fn exchange(&self, message: String) -> Result<String>;

    /// Exchanges a UDF's batch, which comes from the middle of a query and cannot wait.
    fn call(&self, message: String) -> Result<String>;
}
