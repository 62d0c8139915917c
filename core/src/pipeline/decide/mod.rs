//! Decides, before any work, how each dataset is refreshed and why.
//!
//! Nothing here writes, so an update and `EXPLAIN REFRESH` share the same decisions. [`stream`]
//! makes them for streaming tables, and [`view`] for materialized views.

mod inputs;
mod stream;
mod view;

pub(crate) use stream::{NOTHING_NEW, complete_definition, for_stream, has_work, replace_basis};
pub(crate) use view::{Goal, ViewPlan, for_view, steps};

use crate::report::Refresh;

/// The reason for a full refresh that the user has chosen.
pub(crate) const ASKED: &str = "a full refresh was asked for";
/// The reason for the full refresh of a new dataset.
pub(crate) const FIRST: &str = "this is its first refresh";

/// The kind of refresh that a dataset gets, and the reason that its report gives.
#[derive(Clone)]
pub(crate) struct Decision {
    pub refresh: Refresh,
    pub reason: String,
}

impl Decision {
    pub(crate) fn full(reason: impl Into<String>) -> Self {
        Self::new(Refresh::Full, reason)
    }

    pub(crate) fn incremental(reason: impl Into<String>) -> Self {
        Self::new(Refresh::Incremental, reason)
    }

    fn leave_alone(reason: &str) -> Self {
        Self::new(Refresh::None, reason)
    }

    fn new(refresh: Refresh, reason: impl Into<String>) -> Self {
        Self {
            refresh,
            reason: reason.into(),
        }
    }
}

/// Joins phrases into one reason. Of four or more, it names the first two and counts the rest.
fn sentence(phrases: &[String]) -> String {
    match phrases {
        [first, second, _, _, ..] => format!("{first}, {second}, and {} more", phrases.len() - 2),
        _ => phrases.join(", and "),
    }
}
