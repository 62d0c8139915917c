//! One update: every chosen dataset after those that it reads, independent ones at once.
//!
//! 1. [`update`] resolves the graph, with the datasets that the [`selection`] chooses, and enters
//!    them in the [`catalog`].
//! 2. The [`scheduler`] starts each dataset once those that it reads are done.
//! 3. [`dataset`] prepares one dataset's flows, and hands them to a [`job::Job`]. That ends in one
//!    commit, which holds the rows together with the progress.
//! 4. The job of a [`view`] applies a change, or replaces all rows. That of a [`streaming`] table
//!    appends what is new, with the help of [`cdc`] for AUTO CDC and [`replace`] for REPLACE.
//! 5. [`verify`] checks views if it is asked to. The update goes on record, also in [`metrics`].
//!
//! [`mod@explain`] tells what an update would do, without doing it.

mod batches;
mod catalog;
mod cdc;
mod dataset;
mod edits;
mod explain;
mod job;
mod metrics;
mod replace;
mod rounding;
mod scheduler;
mod selection;
mod selector;

mod streaming;
mod update;
mod verify;
mod view;

pub(crate) use catalog::{register, take_back};
pub(crate) use cdc::{erase_events, has_lost_whole_keys, restate_events};
pub(crate) use explain::explain;
pub(crate) use selection::Chosen;
pub use selection::Selection;

pub use update::nothing_defined;
pub(crate) use update::{Update, resolve, run};
