//! From text to trees: the [`lexer`] finds tokens, [`script`] finds statements and fills in their
//! parameters and [`markers`], and the [`parser`] builds the [`ast`] of each.

pub mod ast;
pub mod lexer;
pub mod markers;
pub mod parser;
pub mod script;
