//! Runs the statements of a script, one after another.
//!
//! [`execute()`] takes one statement and gives its [`Outcome`]. All that the statement leaves for
//! the next, outside the lakehouse, is in the [`Session`]. `execution` picks the method that runs
//! each kind of statement, and the other modules hold those methods, by keyword.

mod alter;
mod containers;
mod create;
mod describe;
mod drop;
mod erase;
mod execution;
mod insert;
mod lake_view;
mod merge;
mod modify;
mod optimize;
mod outcome;
mod restore;
mod save;
mod show;
mod show_create;
mod vacuum;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::name::SchemaName;

pub(crate) use self::drop::drop_entries;
use self::execution::Execution;
pub(crate) use self::execution::{execute, explain_refresh, snapshot};
pub use self::outcome::{Outcome, Output, Rows};
pub(crate) use self::save::{Destination, save};
use crate::bind::Names;
use crate::project::settings::Settings;

/// What one statement leaves for the next.
#[derive(Clone)]
pub(crate) struct Session {
    /// The current schema, which USE changes.
    pub schema: SchemaName,
    /// The settings, which SET changes.
    pub conf: Conf,
    /// The temporary views, and the rows that [`snapshot`] has kept.
    pub names: Names,
}

impl Session {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            schema: settings.schema.clone(),
            conf: settings.conf.clone(),
            names: Names::default(),
        }
    }
}
