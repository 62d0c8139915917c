//! Gives each input of a statement its rows, and then has the statement resolved.
//!
//! The resolver does no I/O: all reading of the catalog, of logs and of folders happens here. A
//! [`Binder`] looks each input up in [`Names`] and the catalog, and notes in [`Reads`] what the
//! query depends on. Each kind of input has a module:
//!
//! | Module | Input |
//! | --- | --- |
//! | [`view`] | A view, whose query is bound in turn and checked by its [`expectations`] |
//! | [`table`] | The latest version of a table, as far as its [`guard`]s let the user see it |
//! | [`file_table`] | A table that is only files |
//! | [`function`] | What a function in SQL reads |
//! | [`description`] | A table's history or details |
//! | [`information_schema`] | The catalog itself |
//! | [`history`] | An earlier version of a table, or its changes |
//! | [`stream`] | Any stream's next batch, and topics and rates |
//! | [`table_stream`] | The rows of a table that a flow has not read yet |
//! | [`files`] | Files, whose columns [`file_schema`] decides |
//! | [`auto_loader`] | The files that a flow has not read yet, after their [`settling`] |
//! | [`samples`], [`sample_files`] | Made-up stand-ins for Databricks' sample data |
//! | [`python_source`] | A Python data source |
//! | [`event_log`] | The reports of past updates |
//!
//! In a [`replay`], tables and files give the rows that they gave for an earlier commit.

mod auto_loader;
mod binder;
mod description;
mod event_log;
mod expectations;
mod file_schema;
mod file_table;
mod files;
mod function;
mod guard;
mod history;
mod information_schema;
mod names;
mod python_source;
mod reads;
mod replay;
mod sample_files;
mod samples;
mod settling;
mod stream;
mod table;
mod table_stream;
mod view;

use binder::BoundInput;
pub(crate) use binder::{Binder, LOG_FUNCTIONS, Purpose};
pub(crate) use event_log::events_of;
pub(crate) use expectations::Check;
pub(crate) use function::Function;
pub(crate) use information_schema::INFORMATION_SCHEMA;
pub(crate) use names::Names;
pub(crate) use reads::{DirectInput, FileReader, Reads, TableRead};
pub(crate) use replay::{Leaf, Origin, Replay};
pub(crate) use sample_files::{samples_at, supply_samples};
pub(crate) use stream::{misplaced_stream, missing_stream};
pub(crate) use view::{DefinedQuery, View, renamed, stored_statement};
