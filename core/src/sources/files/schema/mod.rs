//! From the columns that files have to the columns that a query sees, alike for every format.
//!
//! Before the query is planned, [`infer`] reads the files to find their columns, and
//! [`value_types`] gives each a type. The result is a [`Layout`].
//!
//! While the query runs, [`mod@conform`] fits each batch to that layout. It has [`convert`] give
//! each column its type, and [`misfit`] explain a value that cannot have it.

mod conform;
mod convert;
mod infer;
mod layout;
mod misfit;
mod value_types;

pub(super) use conform::conform;
pub(crate) use infer::{Inferred, infer_columns, infer_partitions};
pub(crate) use layout::Layout;
