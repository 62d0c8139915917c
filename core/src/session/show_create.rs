//! SHOW CREATE TABLE: the statement that would define a table or a view again.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::name::{TableName, quote};
use lakeloom_sql::syntax::ast::Path;
use lakeloom_sql::syntax::lexer::escape;

use super::Execution;
use crate::storage::table::{ColumnMeta, Metadata};

impl Execution<'_> {
    pub(super) async fn create_statement(&self, path: &Path) -> Result<String> {
        let name = self.full_name(path)?;
        if let Some(view) = self.session.names.views.get(&name) {
            let name = quote(&name.table);
            let query = view.defined.query.span.text();
            return Ok(format!("CREATE TEMPORARY VIEW {name} AS {query}"));
        }
        let entry = self.request.lakehouse.entry(&name).at(&path.span)?;
        if let Some(statement) = entry.statement(&name) {
            return Ok(statement);
        }
        if entry.owner.is_some() {
            bail!(Invalid at path.span, "`{name}` is defined in its pipeline's files");
        }
        let table = self.request.tables.table(&name).await?;
        Ok(table_definition(&name, &table.metadata))
    }
}

fn table_definition(name: &TableName, table: &Metadata) -> String {
    let columns = table.columns.iter().map(column_definition).join(",\n");
    let mut sql = format!("CREATE TABLE {} (\n{columns})\nUSING DELTA", name.quoted());
    if !table.partitioned_by.is_empty() {
        let mut names = table.partitioned_by.iter().map(|name| quote(name));
        sql += &format!("\nPARTITIONED BY ({})", names.join(", "));
    }
    if !table.clustered_by.is_empty() {
        let mut names = table.clustered_by.iter().map(|name| quote(name));
        sql += &format!("\nCLUSTER BY ({})", names.join(", "));
    }
    if let Some(comment) = &table.comment {
        sql += &format!("\nCOMMENT {}", escape(comment));
    }
    if !table.properties.is_empty() {
        let properties = table.properties.iter();
        let mut pairs =
            properties.map(|(key, value)| format!("{} = {}", escape(key), escape(value)));
        sql += &format!("\nTBLPROPERTIES ({})", pairs.join(", "));
    }
    sql
}

fn column_definition(column: &ColumnMeta) -> String {
    let ty = column.restrictions.spell(&column.ty);
    let mut sql = format!("  {} {ty}", quote(&column.name));
    if column.not_null {
        sql += " NOT NULL";
    }
    if let Some(generated) = &column.generated {
        sql += &format!(" {generated}");
    }
    if let Some(comment) = &column.comment {
        sql += &format!(" COMMENT {}", escape(comment));
    }
    sql
}
