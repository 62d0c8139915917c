//! The Lakeloom engine: everything that decides a result, the same natively and in a browser.
//!
//! A front end implements a [`host::Host`], opens a [`Workspace`] on it, and gets a
//! [`report::Report`] from each update. The page and the tests do so through the JSON messages of
//! [`protocol`]. A host that keeps tables in a format of its own implements [`table_log`].
//!
//! Inside, each area imports only from those above it here, which `tests/layers.rs` checks:
//!
//! | Area | Holds |
//! | --- | --- |
//! | `engine` | DataFusion's set-up, memory and ordering |
//! | `project` | Settings, source files and paths |
//! | `storage` | The catalog, tables and progress |
//! | `sources` | Input files |
//! | `request` | What one statement or update works with |
//! | `bind` | Rows for each input of a query |
//! | `pipeline` | The graph of datasets, and their refresh |
//! | `session` | The statements of scripts |
//! | `python` | The link to Python code |
//! | `export` | The translation for Apache Spark |
//! | `explain` | Which rows have made a row, and which step has lost one |
//! | `setup` | What a found project needs before its first run |
//! | `shake` | Replays of a project's input in other orders |
//!
//! docs/internals/tour.md follows one statement through them.

mod bind;
pub mod broker;
mod digest;
mod engine;
pub mod explain;
mod export;
pub mod host;
mod location;
mod memo;
mod pipeline;
mod project;
pub mod protocol;
mod python;
pub mod report;
mod request;
mod session;
pub mod setup;
pub mod shake;
mod sources;
mod storage;
pub mod table_log;
pub mod user_tests;
mod workspace;

pub use export::GENERATED;
pub use pipeline::graph::lineage;
pub use pipeline::refresh::{Selection, nothing_defined};
pub use project::settings::SPARK_SPEC;
pub use session::{Media, Outcome, Output, Rows};
pub use workspace::{CellOutput, CellReport, ExecOptions, Options, SETUP, Workspace};
