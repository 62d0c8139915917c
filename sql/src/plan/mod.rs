//! What DataFusion's plans need in order to read our rows and to give Spark's answers.

pub mod correlation;
pub mod evaluate;
pub(crate) mod guard;
pub mod null_lists;
pub mod position;
pub(crate) mod row_order;
pub mod scan;
pub(crate) mod sliding;
