//! The errors of a table's log.

use std::fmt::Display;

use lakeloom_core::host::Location;
use lakeloom_sql::diagnostic::{Error, Kind};

/// The error for something in a log that cannot be converted.
pub(super) fn invalid(error: impl Display) -> Error {
    Kind::Storage.error(error.to_string())
}

/// Adds the table's place to an error.
pub(super) fn in_table(error: Error, root: &Location) -> Error {
    error.help(format!("the table is at {root}"))
}

/// The error for a log that cannot be replayed. One that lacks a file says so itself.
pub(super) fn unreadable(cause: &Error) -> Error {
    if cause.kind == Kind::NotFound {
        return Kind::Storage.error(&cause.message);
    }
    Kind::Storage.error(format!("its log cannot be read: {}", cause.message))
}
