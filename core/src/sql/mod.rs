//! Spark SQL: from text to statements, and from queries to DataFusion plans with Spark's names, types and values.

mod assignment;
pub mod ast;
pub mod correlation;
pub mod dialect;
pub mod formula;
pub mod functions;
mod guard;
pub mod kernels;
pub mod lexer;
pub mod parser;
pub mod position;
pub mod relation;
pub mod resolve;
pub mod restriction;
mod row_order;
pub mod script;
mod sliding;
pub mod types;
pub mod value;
