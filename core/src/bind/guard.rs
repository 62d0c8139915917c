//! What the current user sees of a table: privileges, the row filter and masks.

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{TableName, quote};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::syntax::ast::AstNode;
use lakeloom_sql::syntax::parser;
use lakeloom_sql::value::Value;

use super::Binder;
use crate::storage::about::{About, Object};

impl Binder<'_> {
    /// Fails unless the user has a privilege, or needs none.
    pub(super) fn authorize(&self, privilege: &str, object: &Object) -> Result<()> {
        let is_own = matches!(object, Object::Table(name) if self.names.defines(name));
        if is_own || !self.sees_session {
            return Ok(());
        }
        let lakehouse = &self.request.lakehouse;
        lakehouse.authorize(&self.user, privilege, object)
    }

    /// Fails if a path lies in a volume that the user may not read.
    pub(super) fn authorize_path(&self, path: &str) -> Result<()> {
        if !self.sees_session {
            return Ok(());
        }
        let lakehouse = &self.request.lakehouse;
        lakehouse.authorize_path(&self.user, "READ VOLUME", path)
    }

    pub(super) fn about(&self, table: &TableName) -> About {
        let stored = self.names.stored_as.get(table).unwrap_or(table);
        let catalog = self.request.lakehouse.catalog();
        catalog.about(&Object::Table(stored.clone()))
    }

    /// Fails if a table has a row filter or a mask, which `what` would get around.
    pub(crate) fn refuse_guarded(&self, table: &TableName, what: &str) -> Result<()> {
        if self.about(table).guards().next().is_some() {
            bail!(
                Invalid,
                "`{table}` has a row filter or a mask, and so allows no {what}"
            );
        }
        Ok(())
    }

    /// The rows that pass a table's row filter, with its masks applied.
    pub(crate) async fn guarded(&mut self, about: &About, rows: Relation) -> Result<Relation> {
        let mut rows = self.filtered(about, rows).await?;
        if about.masks().next().is_none() {
            return Ok(rows);
        }
        let mut values = rows.values();
        for (name, mask) in about.masks() {
            let is_masked = |column: &Column| column.name.to_lowercase() == *name;
            if let Some(index) = rows.columns.iter().position(is_masked) {
                let masked = self.guard(&mask.call(Some(quote(name))), &rows).await?;
                let ty = &rows.columns[index].ty;
                values[index] = masked.convert_for("a masked column", ty, self.dialect)?;
            }
        }
        let columns: Vec<_> = rows.columns.iter().map(Column::copy).collect();
        rows = rows.project(columns.into_iter().zip(values))?;
        Ok(rows)
    }

    /// The rows that pass a table's row filter.
    pub(crate) async fn filtered(&mut self, about: &About, rows: Relation) -> Result<Relation> {
        let Some(filter) = &about.row_filter else {
            return Ok(rows);
        };
        let passes = self.guard(&filter.call(None), &rows).await?;
        if !passes.ty.is_null() && passes.ty != Value::literal(true).ty {
            bail!(
                Type,
                "a row filter gives a boolean, and `{}` does not",
                filter.function
            );
        }
        rows.filter(passes.expr)
    }

    /// The value of a guard's `call` for each of the `rows`.
    async fn guard(&mut self, call: &str, rows: &Relation) -> Result<Value> {
        self.reads.definition.push(call.to_owned());
        let call = parser::expression(call)?;
        let schema = self.request.lakehouse.default_schema();
        let saw_session = std::mem::replace(&mut self.sees_session, false);
        let bound = self.bind_calls(&[AstNode::Expr(&call)], schema).await;
        let value = bound.and_then(|()| {
            self.resolve(&[], schema, |resolver| {
                resolver.scalar(&call, &rows.columns, "a row filter or a mask")
            })
        });
        self.sees_session = saw_session;
        value
    }
}
