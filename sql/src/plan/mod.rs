//! What DataFusion's plans need in order to read our rows and to give Spark's answers.
//!
//! [`scan`] brings rows into a plan, and [`evaluate`] runs an expression without one. Each of the
//! other modules closes one gap between DataFusion and Spark, which its first lines describe.

pub mod correlation;
pub mod evaluate;
pub(crate) mod guard;
pub mod null_lists;
pub mod position;
pub mod projection;
pub mod ranges;
pub(crate) mod rounds;
pub(crate) mod row_order;
pub mod scan;
pub(crate) mod sliding;
