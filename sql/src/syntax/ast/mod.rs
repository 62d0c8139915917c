//! Spark SQL as the user wrote it, with a place for everything that an error may point at.
//!
//! A [`Statement`] holds a [`Query`] or a definition such as [`Create`], and those hold [`Expr`]s.
//! No name is looked up and no type is known yet. [`AstNode`] walks over the parts of a query.

mod alter;
mod definition;
mod expr;
mod function;
mod governance;
mod query;
mod statement;
mod walk;

pub use alter::{Alteration, ColumnChange, NewColumn, Position};
pub use definition::{
    Action, Cdc, ColumnDef, ColumnSet, Create, CreateFlow, FlowBody, Generated, Identity, Model,
    ModelUse, ObjectKind, Policy, Replace, Rule, Spec,
};
pub use expr::{BinaryOp, Bound, Call, Expr, ExprKind, Frame, LogicOp, SortKey, UnaryOp, Window};
pub use function::{CreateFunction, FunctionResult, Parameter};
pub use governance::{Annotation, GuardCall, Privileges, Securable, SecurableKind};
pub use query::{
    Alias, AsOf, GroupBy, Input, JoinOn, Query, QueryBody, Recursion, SampleSize, Select,
    SelectItem, SetOp, Source, Table, TableKind,
};
pub use statement::{
    Assignment, Container, ContainerSpec, CopyInto, CreateWidget, Declare, Describe, FunctionScope,
    Immediate, Insert, Listing, Match, Merge, MergeAction, MergeClause, Show, Statement,
    StatementKind, WidgetKind,
};
pub use walk::AstNode;

use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Result};
use crate::name::{SchemaName, TableName, same};

/// One name, without its backticks.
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
    /// The name itself, without its catalog and schema.
    pub fn last(&self) -> &str {
        self.parts.last().map(String::as_str).unwrap_or_default()
    }

    /// The folder, if this is a path of files in a `format`, as in `` delta.`folder` ``.
    pub fn folder_in(&self, format: &str) -> Option<&str> {
        let [prefix, folder] = &self.parts[..] else {
            return None;
        };
        let is_quoted = self.span.text().ends_with(['`', '\'', '"']);
        let is_folder = is_quoted || folder.contains(['/', '\\']);
        (same(prefix, format) && is_folder).then_some(folder)
    }

    /// The full name of the table that this means while `current` is in use.
    pub fn table_in(&self, current: &SchemaName) -> Result<TableName> {
        current.complete(&self.parts).at(&self.span)
    }

    /// The full name of the schema that this means while `current` is in use.
    pub fn schema_in(&self, current: &SchemaName) -> Result<SchemaName> {
        current.complete_schema(&self.parts).at(&self.span)
    }
}
