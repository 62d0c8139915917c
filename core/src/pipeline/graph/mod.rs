//! From definitions to a graph in which every name and column is resolved, or to every error at
//! once. Nothing here writes.
//!
//! 1. [`definitions`] reads a pipeline's files into [`Dataset`]s and their [`Flow`]s. While Python
//!    adds its own, [`partial`] tells it the columns of those so far.
//! 2. [`order`] sorts the datasets, so that each comes after those that it reads.
//! 3. [`resolve`] takes them in that order. For each, [`placement`] checks that it may be stored,
//!    [`mod@prepare`] resolves its flows from its [`checkpoint`], and [`columns`] decides its
//!    schema.
//! 4. Along the way, [`lineage`] records where each column comes from, and [`warnings`] and
//!    [`refusals`] tell of what works now and may fail later or elsewhere.

pub(crate) mod cdc;
mod checkpoint;
mod columns;
mod dataset;
mod definitions;
pub mod lineage;
mod order;
mod partial;
mod placement;
pub(crate) mod portability;
mod prepare;
mod refusals;
mod replacement;
mod resolve;
mod warnings;

pub(crate) use checkpoint::{Checkpoint, checkpoint_of, needs_full_refresh};
pub(crate) use dataset::{Dataset, Flow, private_name};
pub(crate) use definitions::{Definitions, Direction, defines_a_dataset, has_stand_in};
pub(crate) use order::{
    Ordered, Vertex, add_stored, check_for_cycles, stored_names, tables_named, tables_used,
};
pub(crate) use partial::{Partial, Readiness};
pub(crate) use prepare::{Prepared, PreparedFlow, prepare, prepare_again};
pub(crate) use replacement::Replacement;
pub(crate) use resolve::Graph;
pub(crate) use warnings::{warn_of_inputs, warn_of_misfits};
