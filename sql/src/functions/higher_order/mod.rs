//! Functions that take a lambda. Its body runs once over the items of all arrays of a batch.

mod fold;
mod lambda;
mod per_item;
mod sort;

pub(crate) use fold::fold;
pub(crate) use lambda::Lambda;
pub(crate) use per_item::{exists, filter, transform};
pub(crate) use sort::sort;
