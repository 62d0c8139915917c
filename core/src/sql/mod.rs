//! Spark SQL: from text to statements, and from queries to DataFusion plans with Spark's names, types and values.

pub mod ast;
pub mod correlation;
pub mod dialect;
pub mod functions;
mod guard;
pub mod kernels;
pub mod lexer;
pub mod parser;
pub mod relation;
pub mod resolve;
mod row_order;
pub mod script;
mod sliding;
pub mod types;
pub mod value;
