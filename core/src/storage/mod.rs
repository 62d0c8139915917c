//! All that Lakeloom stores.
//!
//! The [`catalog`] gives each name a folder, and the [`lakehouse`] finds that folder. A [`table`]
//! is a log of commits over Parquet files, and a dataset's [`progress`] commits with its rows. A
//! request opens each table once, through its [`tables`].
//!
//! [`damage`] explains a table that has lost a file, and [`on_spark`] places the tables that
//! Apache Spark writes.

pub(crate) mod catalog;
mod damage;
pub(crate) mod lakehouse;
pub(crate) mod on_spark;
pub(crate) mod progress;
mod purge;
pub(crate) mod table;
pub(crate) mod tables;
