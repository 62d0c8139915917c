//! Functions that are written in SQL.

use datafusion::arrow::datatypes::DataType;

use super::{Expr, Ident, Path, Query};
use crate::diagnostic::span::Span;

/// A `CREATE FUNCTION`.
#[derive(Debug, Clone)]
pub struct CreateFunction {
    pub name: Path,
    pub replace: bool,
    pub if_not_exists: bool,
    pub is_temporary: bool,
    pub parameters: Vec<Parameter>,
    pub result: FunctionResult,
    pub comment: Option<String>,
    /// The text after the name, which is what the catalog keeps.
    pub body: Span,
}

/// A parameter of a function, or a column of its result.
#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: Ident,
    pub data_type: DataType,
    pub default: Option<Expr>,
    pub comment: Option<String>,
}

/// What a function gives.
#[derive(Debug, Clone)]
pub enum FunctionResult {
    Scalar {
        /// The type after `RETURNS`. Without one, the value keeps its own.
        data_type: Option<DataType>,
        value: Expr,
    },
    Table {
        /// The columns after `RETURNS TABLE`. Without any, the query's stay.
        columns: Vec<Parameter>,
        query: Query,
    },
}

impl FunctionResult {
    /// The text after `RETURN`.
    pub fn span(&self) -> &Span {
        match self {
            Self::Scalar { value, .. } => &value.span,
            Self::Table { query, .. } => &query.span,
        }
    }
}
