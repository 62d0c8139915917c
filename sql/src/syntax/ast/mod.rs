//! Spark SQL as the user wrote it, with a place for everything that an error may point at.

mod definition;
mod expr;
mod query;
mod statement;
mod walk;

pub use definition::*;
pub use expr::*;
pub use query::*;
pub use statement::*;
pub use walk::Node;

use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Result};
use crate::name::{SchemaName, TableName};

#[derive(Debug, Clone)]
pub struct Ident {
    pub name: String,
    pub span: Span,
}

/// A name with periods, such as `main.raw.orders`.
#[derive(Debug, Clone)]
pub struct Path {
    pub parts: Vec<String>,
    pub span: Span,
}

impl Path {
    pub fn last(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    pub fn table_in(&self, current: &SchemaName) -> Result<TableName> {
        current.complete(&self.parts).at(&self.span)
    }

    pub fn schema_in(&self, current: &SchemaName) -> Result<SchemaName> {
        current.complete_schema(&self.parts).at(&self.span)
    }
}
