//! A notebook's SQL cells.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Statement, StatementKind};
use lakeloom_sql::syntax::script;
use lakeloom_sql::types;
use serde_json::Value;

use super::Notebook;
use crate::pipeline::refresh::Selection;
use crate::project::code::{self, Cell, first_line};
use crate::python::pipeline::{self, WithPython};
use crate::request::Request;
use crate::session::{self, Outcome};

/// Databricks' name for the rows of the last SQL cell.
const LAST_ROWS: &str = "_sqldf";

impl Notebook<'_> {
    /// Runs a cell's statements. With any syntax error, none runs. The `parameters` come before the
    /// settings.
    pub(super) async fn run_sql(&mut self, cell: &Cell, parameters: Conf) -> Result<()> {
        let statements = self.parse(cell, parameters);
        if self.context.diagnostics.has_errors() {
            return Ok(());
        }
        if code::mentions(cell.code.text(), LAST_ROWS) {
            self.keep_last_rows().await.at(&first_line(&cell.code))?;
        }
        for statement in statements {
            self.context.engine.interrupt().check()?;
            let outcome = self.execute_typed(&statement).await?;
            let has_rows = matches!(outcome, Outcome::Rows(_));
            self.show(outcome).await.at(&first_line(&statement.span))?;
            if has_rows && statement.only_reads() {
                self.kernel.last_query = Some(statement);
            }
        }
        Ok(())
    }

    fn parse(&mut self, cell: &Cell, parameters: Conf) -> Vec<Statement> {
        self.note_variables_in(cell);
        let mut conf = self.session.conf.clone();
        conf.extend(self.kernel.variables.clone());
        conf.extend(parameters);
        for (name, value) in &cell.arguments.values {
            let text = match value {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            conf.insert(name.clone(), text);
        }
        script::parse_script(&cell.code, &mut conf, &self.context.diagnostics)
    }

    /// Runs a statement that the user has typed. As a query, it may read the pipeline's own views.
    async fn execute_typed(&mut self, statement: &Statement) -> Result<Outcome> {
        let with_python = match self.kernel.python {
            None if self.kernel.reads_pipeline_views => WithPython::Yes,
            _ => WithPython::No,
        };
        let request = self.request().await?;
        if let Some(mut inside) =
            pipeline::session_inside(&request, self.session, statement, with_python).await?
        {
            return session::execute(request, &mut inside, statement).await;
        }
        self.execute_in(request, statement).await
    }

    pub(super) async fn execute(&mut self, statement: &Statement) -> Result<Outcome> {
        self.execute_in(self.request().await?, statement).await
    }

    async fn execute_in(
        &mut self,
        request: Arc<Request>,
        statement: &Statement,
    ) -> Result<Outcome> {
        match &statement.kind {
            StatementKind::ExplainRefresh(name) if self.kernel.python.is_none() => {
                let (definitions, _) = pipeline::load(&request, &Selection::default()).await?;
                session::explain_refresh(&request, self.session, definitions, name).await
            }
            _ => session::execute(request, self.session, statement).await,
        }
    }

    /// Makes `_sqldf` stand for the rows of the last SQL cell, and gives a name that always will.
    pub(super) async fn keep_last_rows(&mut self) -> Result<String> {
        if let Some(query) = self.kernel.last_query.clone()
            && let Outcome::Rows(rows) = self.execute_typed(&query).await?
        {
            let columns = without_rows(&rows.schema)?;
            let rows = self.context.engine.spool(&columns, rows.batches).await?;
            self.session.names.snapshots.insert(LAST_ROWS.into(), rows);
            self.kernel.last_query = None;
        }
        let Some(rows) = self.session.names.snapshots.get(LAST_ROWS).cloned() else {
            bail!(
                NotFound,
                "there is no `{LAST_ROWS}`, because no SQL cell has given rows yet"
            );
        };
        Ok(self.session.keep(rows))
    }
}

/// A relation with these columns, whose names may repeat.
fn without_rows(schema: &Schema) -> Result<Relation> {
    let fields = schema.fields().iter().enumerate();
    let numbered =
        types::fields(fields.map(|(at, field)| (at.to_string(), field.data_type().clone())));
    let mut rows = Relation::of_batches(Arc::new(Schema::new(numbered)), Vec::new())?;
    for (column, field) in rows.columns.iter_mut().zip(schema.fields()) {
        column.name.clone_from(field.name());
    }
    Ok(rows)
}
