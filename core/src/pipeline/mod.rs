//! From definitions to tables.
//!
//! 1. [`graph`] orders the datasets and gives each its columns, or reports every error.
//! 2. [`decide`] says for each dataset whether it needs a refresh, of which kind, and why.
//! 3. [`refresh`] makes one commit for each. [`incremental`] computes what changes in a view,
//!    and [`state`] runs the operators of a stream that remember its rows.
//!
//! [`remote`] keeps the same books for an update that runs on Apache Spark.

pub(crate) mod decide;
pub(crate) mod graph;
pub(crate) mod incremental;
pub(crate) mod refresh;
pub(crate) mod remote;
pub(crate) mod state;
