//! Translates a graph into a project for Apache Spark's Declarative Pipelines, and runs that on a
//! cluster.
//!
//! 1. [`translate`] takes the datasets in their order. `dataset` turns each into statements: the
//!    user's own `query`, with other names for its `inputs`, inside the SQL that stands in for
//!    `rules` and `cdc`. What cannot keep its meaning on Spark is refused.
//! 2. `project` puts the statements into files, beside Python code that reads `files` and registers
//!    the `tables`.
//! 3. [`run`] hands that project to a cluster, and reports on it as on a local update.
//!
//! The two engines never write one table: Spark keeps its own, in the folder `_spark` of the
//! lakehouse. docs/guide/scaling-out.md says what each construct becomes.

mod cdc;
mod dataset;
mod files;
mod inputs;
mod project;
mod query;
mod remote;
mod rules;
mod secrets;
mod tables;
mod text;
mod translator;

pub use project::GENERATED;
pub(crate) use remote::run;
pub(crate) use secrets::without_secrets;
pub(crate) use translator::translate;
use translator::{DatasetRead, Translated, Translation, Translator};
