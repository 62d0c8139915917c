//! Plays one update of a test: gives it its rows, runs it, and checks its tables.

use async_trait::async_trait;
use datafusion::arrow::datatypes::Schema;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::name::{TableName, quote, same};
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;

use super::Update;
use super::difference::{RowDifference, lines};
use crate::pipeline::refresh::Selection;
use crate::session::{Outcome, Output};
use crate::storage::catalog::Catalog;
use crate::workspace::Workspace;

/// One update of a test, while it is played.
pub(super) struct TestStep {
    workspace: Workspace,
    /// The update's place in the test, from 1.
    number: usize,
    /// How many CSV files it has written for its own queries.
    files: usize,
}

/// An output that shows nothing.
struct NoOutput;

#[async_trait(?Send)]
impl Output for NoOutput {
    async fn show(&mut self, _: Outcome) -> Result<()> {
        Ok(())
    }
}

impl TestStep {
    pub(super) fn new(workspace: Workspace, number: usize) -> Self {
        Self {
            workspace,
            number,
            files: 0,
        }
    }

    /// Plays `update`. `span_of` finds one of its keys in the test's file.
    pub(super) async fn play(
        &mut self,
        update: &Update,
        selection: &Selection,
        span_of: impl Fn(&str) -> Span,
    ) -> Result<()> {
        let diagnostics = self.workspace.context().diagnostics.clone();
        self.workspace.sql(&update.sql, &mut NoOutput).await?;
        for (name, text) in &update.given {
            let given = self.give(name, text).await;
            given.map_err(|error| error.placed(&span_of(name)))?;
        }
        if diagnostics.has_errors() {
            return Ok(());
        }
        diagnostics.check(self.workspace.run(selection).await);
        if let Some(wanted) = &update.fails {
            self.expect_failure(wanted, &span_of("fails"))?;
        } else if diagnostics.has_errors() {
            return Ok(());
        }
        for (name, csv) in &update.expect {
            let compared = self.expect_rows(name, csv).await;
            diagnostics.check(compared.map_err(|error| error.placed(&span_of(name))));
        }
        Ok(())
    }

    /// Adds rows to a table, which is created if need be, or writes a file.
    async fn give(&mut self, name: &str, text: &str) -> Result<()> {
        if name.contains('/') {
            let request = self.workspace.request().await?;
            let file = request.lakehouse.locate_for_writing(name)?;
            return file.write(text.to_owned()).await;
        }
        let table = self.table_name(name)?;
        let request = self.workspace.request().await?;
        let statement = if request.lakehouse.entry(&table).is_ok() {
            let columns = request.tables.table(&table).await?.metadata.schema();
            let query = self.typed_query(text, &columns).await?;
            format!("INSERT INTO {} BY NAME {query}", table.quoted())
        } else {
            let add_schema = |catalog: &mut Catalog| {
                catalog.add_schema(&table.schema);
                Ok(())
            };
            request.lakehouse.update_catalog(add_schema).await?;
            let query = inferring_query(&self.write_csv(text).await?);
            format!("CREATE TABLE {} AS {query}", table.quoted())
        };
        self.workspace.sql(&statement, &mut NoOutput).await
    }

    /// Takes the update's diagnostics away, and fails unless an error has the `wanted` text.
    fn expect_failure(&self, wanted: &str, span: &Span) -> Result<()> {
        let mut errors = self.workspace.context().diagnostics.take();
        errors.retain(|diagnostic| diagnostic.is_error());
        if errors.iter().any(|error| error.message.contains(wanted)) {
            return Ok(());
        }
        let message = format!("update {} did not fail with '{wanted}'", self.number);
        let mut violation = Kind::Violation.error(message).at(span);
        for error in errors {
            violation = violation.help(format!("it failed with: {error}"));
        }
        Err(violation)
    }

    /// Compares the columns that `csv` names, as bags of rows.
    async fn expect_rows(&mut self, name: &str, csv: &str) -> Result<()> {
        let table = self.table_name(name)?.quoted();
        let select_all = format!("SELECT * FROM {table}");
        let columns = self.workspace.query(&select_all).await?.schema;
        let query = self.typed_query(csv, &columns).await?;
        let expected = self.workspace.query(&query).await?;
        let header = expected.schema.clone();
        let names = header.fields().iter().map(|field| field.name());
        let list = names.clone().map(|name| quote(name)).join(", ");
        let select_named = format!("SELECT {list} FROM {table}");

        let expected = lines(expected).await?;
        let found = lines(self.workspace.query(&select_named).await?).await?;
        let difference = RowDifference::between(expected, found);
        if difference.is_empty() {
            return Ok(());
        }
        let error = Kind::Violation.error(format!(
            "after update {}, `{name}` lacks {} (-) and has {} too many (+); {} as expected",
            self.number,
            count(difference.missing.len() as u64, "row"),
            difference.surplus.len(),
            difference.matched
        ));
        let heading = names.format(", ");
        Err(error.help(format!("  {heading}\n{}", difference.listing())))
    }

    fn table_name(&self, name: &str) -> Result<TableName> {
        let schema = &self.workspace.context().settings.schema;
        schema.complete(&parser::table_name(name)?)
    }

    /// Writes `csv` to a new file of the project, and gives its path.
    async fn write_csv(&mut self, csv: &str) -> Result<String> {
        self.files += 1;
        let path = format!("update-{}-rows-{}.csv", self.number, self.files);
        let file = self.workspace.context().paths.folder.join(&path)?;
        file.write(csv.to_owned()).await?;
        Ok(path)
    }

    /// A query for the rows of `csv`, with the types that their columns have in `table`.
    async fn typed_query(&mut self, csv: &str, table: &Schema) -> Result<String> {
        let path = self.write_csv(csv).await?;
        let header = self.workspace.query(&inferring_query(&path)).await?.schema;
        let mut columns = Vec::new();
        for field in header.fields() {
            columns.push(declaration(field.name(), table)?);
        }
        let ddl = columns.join(", ");
        let escaped = ddl.replace('\\', "\\\\").replace('\'', "\\'");
        let source = read_csv(&path, &format!(", schema => '{escaped}'"));
        Ok(format!("SELECT * FROM {source}"))
    }
}

/// A query for the rows of a CSV file, with the types that their values suggest.
fn inferring_query(path: &str) -> String {
    let source = read_csv(path, "");
    format!("SELECT * EXCEPT (_rescued_data) FROM {source}")
}

/// The call that reads a test's CSV. Each of the `further_options` starts with a comma.
fn read_csv(path: &str, further_options: &str) -> String {
    format!(
        "read_files('{path}', format => 'csv', header => true, nullValue => 'NULL', \
         ignoreLeadingWhiteSpace => true, ignoreTrailingWhiteSpace => true{further_options})"
    )
}

/// The name and type by which a column of `table` is read from CSV, which has nested values only
/// as text.
fn declaration(name: &str, table: &Schema) -> Result<String> {
    let fields = table.fields();
    let Some(field) = fields.iter().find(|field| same(field.name(), name)) else {
        let error = Kind::NotFound.error(format!("there is no column `{name}`"));
        return Err(error.suggest(name, fields.iter().map(|field| field.name())));
    };
    if field.data_type().is_nested() {
        return Ok(format!("{} STRING", quote(name)));
    }
    Ok(format!("{} {}", quote(name), types::ddl(field.data_type())))
}
