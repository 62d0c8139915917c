//! Spark's functions, by family. A name that is not listed here does not exist.
//!
//! Each file of a family opens with its table: the names of each function, how many arguments it
//! takes, and the code that builds a call. [`lookup`] finds an entry in any of the tables.
//!
//! That code runs once, while a query is resolved. It is given the call's [`Args`], checks their
//! types, and gives the [`Value`](crate::value::Value) that computes the result. It does so in one
//! of three ways:
//!
//! - [`Args::library`] calls a function of DataFusion's, where that gives Spark's answer.
//! - `rowwise!` turns a formula for one row into a loop over columns.
//! - [`Args::kernel`] runs code of our own over whole columns.
//!
//! An aggregate or a window function is also given an [`Aggregator`], which places DataFusion's
//! aggregates in the plan.

mod aggregates;
mod args;
mod arrays;
mod bitwise;
mod ciphers;
mod conditional;
mod csv;
mod datetime;
mod encoding;
mod formatting;
mod hashes;
pub(crate) mod higher_order;
mod json;
pub mod maps;
mod matching;
mod math;
pub mod operators;
mod random;
mod ranking;
mod rounding;
mod rowwise;
mod string;
pub mod structs;
mod table;
mod text_options;
mod url;
mod user;
mod variants;
mod xpath;

pub use aggregates::{Aggregator, OrderKey};
pub use args::Args;
pub use arrays::zip as zip_arrays;
pub(crate) use arrays::{contains as array_contains, element, make_array};
pub use conditional::cast;
pub(crate) use json::{path as json_path, tuple as json_tuple};
pub(crate) use random::{fractions as random_fractions, position_of_seed};
use rowwise::rowwise;
pub use table::{Function, Implementation, by_family, lookup, names};
use table::{MANY, aggregate, scalar, window};
pub use user::{UserFunction, UserFunctions};
pub(crate) use variants::entries as variant_entries;
