//! What a query depends on and must remember, which its plan alone does not show.

use std::collections::{BTreeSet, HashMap};

use chrono::NaiveDate;

use super::Stateful;
use crate::diagnostic::span::Span;

/// The finest reading of the clock that a query takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    #[default]
    Unread,
    Date,
    Instant,
}

/// What resolving a query found out, besides its plan.
#[derive(Default)]
pub struct Effects {
    pub clock: Clock,
    /// Today's date, in each time zone in which it was asked for.
    pub dates: BTreeSet<NaiveDate>,
    /// The fingerprints of the user's functions that the query calls.
    pub fingerprints: BTreeSet<String>,
    /// The place of each VARIANT that `:` reads.
    pub variant_paths: Vec<Span>,
    /// The operators that remember a stream's earlier rows, innermost first.
    pub stateful: Vec<Stateful>,
    /// The length, slide and start of the latest `window`, in microseconds.
    pub(super) window_sizes: Vec<i64>,
    /// The input's index and the column's name, by the id of each column read from an input.
    pub origins: HashMap<String, (usize, String)>,
}
