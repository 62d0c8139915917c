//! Computes what has changed in a view from what has changed in its sources.
//!
//! A view's optimized plan becomes a tree of [`step::Step`]s. For each of them, [`derive`] gives the rows that it had,
//! those that it has, and the change between the two, from the same for its inputs. docs/guide/incremental.md has the rules.

mod aggregate;
mod change;
mod derive;
mod join;
mod kept;
mod keys;
mod plans;
mod source;
mod step;

pub(crate) use change::{Change, Net};
pub(crate) use derive::Derivation;
pub(crate) use source::SourceChange;
pub(crate) use step::{Obstacle, Step, varying_function};
