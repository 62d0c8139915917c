//! SHOW CREATE TABLE: the statement that would define a table or a view again.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::name::{TableName, quote};
use lakeloom_sql::syntax::ast::Path;
use lakeloom_sql::syntax::lexer::escape;

use super::Execution;
use crate::storage::catalog::Storage;
use crate::storage::table::{CHECK_PREFIX, ColumnMeta, MAX_COLUMN_ID, Metadata};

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
        let Some(files) = &entry.files else {
            let table = self.request.tables.table(&name).await?;
            return Ok(table_definition(&name, &table.metadata, "DELTA"));
        };
        let mut sql = table_definition(&name, &files.metadata, &files.format.to_uppercase());
        if !files.options.is_empty() {
            sql += &format!("\nOPTIONS ({})", pairs(files.options.iter()));
        }
        if let Some(Storage::External(location)) = &entry.storage {
            sql += &format!("\nLOCATION {}", escape(location));
        }
        Ok(sql)
    }
}

fn table_definition(name: &TableName, table: &Metadata, format: &str) -> String {
    let check = |(name, text)| format!("  CONSTRAINT {} CHECK ({text})", quote(name));
    let columns = table.columns.iter().map(column_definition);
    let items = columns.chain(table.checks().map(check)).join(",\n");
    let mut sql = format!("CREATE TABLE {} (\n{items})\nUSING {format}", name.quoted());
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
    let properties = table.properties.iter();
    let properties = pairs(
        properties.filter(|(key, _)| !key.starts_with(CHECK_PREFIX) && *key != MAX_COLUMN_ID),
    );
    if !properties.is_empty() {
        sql += &format!("\nTBLPROPERTIES ({properties})");
    }
    sql
}

fn pairs<'a>(pairs: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    pairs
        .map(|(key, value)| format!("{} = {}", escape(key), escape(value)))
        .join(", ")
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
    if let Some(default) = &column.default {
        sql += &format!(" DEFAULT {default}");
    }
    if let Some(comment) = &column.comment {
        sql += &format!(" COMMENT {}", escape(comment));
    }
    sql
}
