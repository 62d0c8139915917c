//! What a query depends on and must remember, which its plan alone does not show.

use std::collections::{BTreeSet, HashMap};

use chrono::NaiveDate;
use datafusion::logical_expr::LogicalPlan;

use super::{Resolver, Stateful};
use crate::diagnostic::span::Span;
use crate::relation::Relation;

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
    /// Which code has made which steps, if someone is going to ask. Inner ones come first.
    pub marks: Option<Vec<Mark>>,
    /// The place of the last WATERMARK.
    pub watermark: Option<Span>,
}

/// A piece of code, with the last step that it has made. The steps below are its own too, down to
/// the next that has a mark.
#[derive(Clone)]
pub struct Mark {
    pub plan: LogicalPlan,
    pub code: Code,
    pub place: Span,
}

/// The kinds of code that can lose a row.
#[derive(Debug, Clone, PartialEq)]
pub enum Code {
    /// Any that has no kind of its own.
    Query,
    /// WHERE, HAVING or QUALIFY.
    Condition,
    /// DISTINCT or DISTINCT ON.
    Distinct,
    /// The rule of this name.
    Rule(String),
    Watermark,
}

impl Effects {
    /// Notes that the code at `place` has made these rows.
    pub fn mark(&mut self, rows: &Relation, code: Code, place: &Span) {
        if let Some(marks) = &mut self.marks {
            marks.push(Mark {
                plan: rows.plan.clone(),
                code,
                place: place.clone(),
            });
        }
    }
}

impl Resolver<'_> {
    /// The same rows, with a [`Mark`].
    pub(super) fn marked(&mut self, rows: Relation, code: Code, place: &Span) -> Relation {
        self.effects.mark(&rows, code, place);
        rows
    }
}
