//! Computes what has changed in a view from what has changed in its sources.
//!
//! A view's optimized plan becomes a tree of [`step::Step`]s. For each of them, [`derive`] gives the rows that it had,
//! those that it has, and the change between the two, from the same for its inputs. docs/incremental.md has the rules.

mod aggregate;
mod change;
mod derive;
mod join;
mod kept;
mod keys;
mod plans;
mod source;
mod step;

pub use change::{Change, Net};
pub use derive::Derivation;
pub use source::SourceChange;
pub use step::{Obstacle, Step, varying_function};
