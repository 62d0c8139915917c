//! All that Lakeloom stores.
//!
//! The [`catalog`] gives each name a folder, and the [`lakehouse`] finds that folder. A [`table`]
//! is a log of commits over Parquet files, and a dataset's [`progress`] commits with its rows. A
//! request opens each table once, through its [`tables`].
//!
//! The catalog also keeps notes [`about`] each object, by which [`access`] is granted. A statement
//! has a [`reference`] to a table, by its name or by a path, which may be in the Hive [`warehouse`].
//! Any [`folder`] can be listed.
//!
//! [`damage`] explains a table that has lost a file, and [`on_spark`] places the tables that
//! Apache Spark writes. The tables of [`metrics`] record the refreshes of lake views.

pub(crate) mod about;
pub(crate) mod access;
pub(crate) mod catalog;
mod damage;
mod folder;
pub(crate) mod lakehouse;
pub(crate) mod metrics;
pub(crate) mod on_spark;
pub(crate) mod progress;
mod purge;
pub(crate) mod reference;
pub(crate) mod table;
pub(crate) mod tables;
pub(crate) mod warehouse;
