//! Inputs that are not tables of the lakehouse, and what all sources of a stream share.

pub(crate) mod files;
pub(crate) mod rate;
pub(crate) mod stream;
pub(crate) mod topic;
