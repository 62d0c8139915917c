//! The Lakeloom engine: everything that decides a result, the same natively and in a browser.
//!
//! Data moves one way through it:
//!
//! 1. [`source`] finds a project's files and cuts them into cells.
//! 2. [`sql`] parses statements, and resolves queries into DataFusion plans. [`bind`] supplies their inputs.
//! 3. [`graph`] orders the datasets and gives each its columns, or reports every error.
//! 4. [`plan`] decides for each dataset whether to refresh it, and says why.
//! 5. [`refresh`] makes one commit for each, and a [`report`]. [`incremental`] computes what changes in a view.
//!
//! [`commands`] runs the statements of scripts, and [`python`] takes both kinds of SQL from Python code.
//! [`spark`] translates a graph for Apache Spark, and runs it there.
//! Under all of them lie [`table`], [`catalog`] and [`files`],
//! reached through a [`lakehouse::Lakehouse`]. On top is the [`workspace::Workspace`], and a
//! [`host::Host`] passes in what differs between platforms.

pub mod bind;
pub mod catalog;
pub mod commands;
mod damage;
pub mod engine;
pub mod files;
pub mod graph;
pub mod host;
pub mod incremental;
pub mod lakehouse;
pub mod location;
pub mod plan;
pub mod progress;
pub mod protocol;
pub mod python;
pub mod refresh;
pub mod report;
pub mod settings;
pub mod source;
pub mod spark;
pub mod table;
pub mod testing;
pub mod workspace;
