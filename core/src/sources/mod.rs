//! Inputs that are not tables of the lakehouse.

pub(crate) mod files;
