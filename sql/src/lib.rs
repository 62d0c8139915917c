//! Spark SQL: from text to DataFusion plans with Spark's names, types and values. It does no I/O.
//!
//! 1. [`syntax`] cuts a script into statements, and parses each into a tree.
//! 2. [`resolve`] turns a query's tree and the rows of its inputs into a [`relation::Relation`]: a
//!    plan, with Spark's column names beside it. Each expression is a [`value::Value`], which
//!    carries one of the [`types`].
//! 3. [`functions`] has an entry for each of Spark's functions. Where DataFusion's would give
//!    another answer, the entry is a [`formula`] over the [`kernels`].
//!
//! An [`outline`] is what a tree says by itself, for Python to build its queries by.
//!
//! ANSI mode and the time zone are a [`dialect::Dialect`]. Every failure, here and in the crates
//! above, is a [`diagnostic::Diagnostic`].

mod assignment;
pub mod conf;
pub mod constraint;
pub mod diagnostic;
pub mod dialect;
pub mod formula;
pub mod functions;
pub mod kernels;
pub mod name;
pub mod outline;
pub mod plan;
pub mod relation;
pub mod resolve;
pub mod restriction;
pub mod rows;
pub mod secrets;
pub mod syntax;
pub mod types;
pub mod user;
pub mod value;
