//! Look-alikes of the tables in Databricks' catalog `samples`, which are the views of samples.sql.

use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Input, StatementKind};
use lakeloom_sql::syntax::{parser, script};

use super::{Binder, View};
use crate::storage::catalog::is_sample_schema;

const VIEWS: &str = include_str!("samples.sql");

/// The look-alike of a table, if it has one.
pub(super) fn look_alike(name: &TableName) -> Result<Option<View>> {
    if !is_sample_schema(&name.schema) {
        return Ok(None);
    }
    let mut views = views_of(VIEWS)?.into_iter();
    Ok(views.find(|view| view.name == *name))
}

/// The views that a script of ours creates.
pub(super) fn views_of(script: &str) -> Result<Vec<View>> {
    let schema = SchemaName::global_temp();
    let mut views = Vec::new();
    for code in script::split(&Span::whole(Document::new("samples", script))) {
        let statement = parser::statement(code, Dialect::default())?;
        if let StatementKind::Create(create) = &statement.kind {
            let name = create.name.table_in(&schema)?;
            views.push(View::new(name, create, &statement.inputs, &schema)?);
        }
    }
    Ok(views)
}

impl Binder<'_> {
    /// The rows of a look-alike, with the warning that they are not the real ones.
    pub(super) async fn sample(&mut self, view: &View, input: &Input) -> Result<Relation> {
        let name = &view.name;
        if input.stream {
            let error =
                Kind::Unsupported.error(format!("the look-alike of `{name}` cannot be streamed"));
            return Err(error.help(format!(
                "make it a table: CREATE TABLE {name} AS SELECT * FROM {name}"
            )));
        }
        let warning = Kind::Data.warning(format!(
            "the rows of `{name}` are made up; only its columns are Databricks'"
        ));
        self.request.report(warning.at(&input.span));
        self.view_as_input(view, input).await
    }
}
