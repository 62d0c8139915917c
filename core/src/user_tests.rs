//! A user's test of their pipeline: rows that go in, and rows that are expected, over one update or several.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::Schema;
use futures::TryStreamExt;
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Diagnostics, Kind, Result, bail, count};
use lakeloom_sql::name::{quote, same};
use lakeloom_sql::syntax::parser;
use lakeloom_sql::{rows, types};
use serde::Deserialize;

use crate::host::Host;
use crate::location::Location;
use crate::pipeline::refresh::Selection;
use crate::project::code::read_document;
use crate::project::settings::yaml_error;
use crate::session::{Outcome, Output, Rows};
use crate::storage::catalog::Catalog;
use crate::workspace::{Options, Workspace};

pub const EXAMPLE: &str = "updates:
  - given:
      orders: |
        id, amount
        1, 20
    expect:
      totals: |
        amount
        20";
const SHOWN_ROWS: usize = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Test {
    #[serde(default)]
    configuration: Conf,
    updates: Vec<Update>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Update {
    now: Option<String>,
    sql: String,
    /// CSV to add to a table, or under a name with a slash the text of a file.
    given: IndexMap<String, String>,
    /// A part of the error that the update has to end in.
    fails: Option<String>,
    expect: IndexMap<String, String>,
}

/// The `host` must keep what the test writes away from real data. Differences go to `diagnostics`.
pub async fn run(
    host: Arc<dyn Host>,
    folder: Location,
    options: &Options,
    path: &str,
    diagnostics: &Diagnostics,
) -> Result<()> {
    let whole = Span::whole(read_document(&folder, path).await?);
    let test: Test =
        serde_norway::from_str(whole.text()).map_err(|error| yaml_error(error, &whole))?;
    if test
        .updates
        .iter()
        .all(|update| update.expect.is_empty() && update.fails.is_none())
    {
        bail!(Invalid at whole.slice(0..0), "the test has no `expect` and no `fails`, so it checks nothing");
    }
    let conf: Conf = test
        .configuration
        .into_iter()
        .chain(options.conf.clone())
        .collect();
    for (index, update) in test.updates.iter().enumerate() {
        let options = Options {
            conf: conf.clone(),
            now: update.now.clone().or(options.now.clone()),
            continuous: false,
        };
        let workspace = Workspace::open(
            host.clone(),
            folder.clone(),
            options,
            diagnostics.clone(),
            Arc::new(|_| {}),
        )
        .await?;
        // The nth mention of a key is that of the nth update to have it.
        let place = |key: &str| {
            let has = |it: &Update| {
                it.given.contains_key(key)
                    || it.expect.contains_key(key)
                    || (key == "fails" && it.fails.is_some())
            };
            let earlier = test.updates[..index].iter().filter(|it| has(it)).count();
            let start = whole
                .text()
                .match_indices(&format!(" {key}:"))
                .nth(earlier)
                .map(|(start, _)| start + 1);
            whole.slice(start.map_or(0..0, |start| start..start + key.len()))
        };
        TestStep {
            workspace,
            number: index + 1,
            files: 0,
        }
        .play(update, place)
        .await?;
        if diagnostics.has_errors() {
            break;
        }
    }
    Ok(())
}

struct TestStep {
    workspace: Workspace,
    number: usize,
    /// How many it has written of its own.
    files: usize,
}

struct Silence;

#[async_trait(?Send)]
impl Output for Silence {
    async fn show(&mut self, _: Outcome) -> Result<()> {
        Ok(())
    }
}

impl TestStep {
    async fn play(&mut self, update: &Update, place: impl Fn(&str) -> Span) -> Result<()> {
        let diagnostics = self.workspace.context().diagnostics.clone();
        self.workspace.sql(&update.sql, &mut Silence).await?;
        for (name, text) in &update.given {
            self.give(name, text)
                .await
                .map_err(|error| error.placed(&place(name)))?;
        }
        if diagnostics.has_errors() {
            return Ok(());
        }
        diagnostics.check(self.workspace.run(&Selection::default()).await);
        match &update.fails {
            None if diagnostics.has_errors() => return Ok(()),
            None => {}
            Some(wanted) => {
                let errors = diagnostics
                    .take()
                    .into_iter()
                    .filter(|it| it.is_error())
                    .collect_vec();
                if !errors.iter().any(|error| error.message.contains(wanted)) {
                    let error = Kind::Violation.error(format!(
                        "update {} did not fail with '{wanted}'",
                        self.number
                    ));
                    return Err(errors.iter().fold(error.at(&place("fails")), |all, it| {
                        all.help(format!("it failed with: {it}"))
                    }));
                }
            }
        }
        for (name, text) in &update.expect {
            diagnostics.check(
                self.expect(name, text)
                    .await
                    .map_err(|error| error.placed(&place(name))),
            );
        }
        Ok(())
    }

    async fn give(&mut self, name: &str, text: &str) -> Result<()> {
        if name.contains('/') {
            return self
                .workspace
                .request()
                .await?
                .lakehouse
                .locate_for_writing(name)?
                .write(text.to_owned())
                .await;
        }
        let table = self
            .workspace
            .context()
            .settings
            .schema
            .complete(&parser::table_name(name)?)?;
        let request = self.workspace.request().await?;
        let statement = if request.lakehouse.entry(&table).is_ok() {
            let columns = request.tables.table(&table).await?.metadata.schema();
            format!(
                "INSERT INTO {} BY NAME {}",
                table.quoted(),
                self.query_of(text, Some(&columns)).await?
            )
        } else {
            let add_schema = |catalog: &mut Catalog| {
                catalog.add_schema(&table.schema);
                Ok(())
            };
            request.lakehouse.update_catalog(add_schema).await?;
            format!(
                "CREATE TABLE {} AS {}",
                table.quoted(),
                self.query_of(text, None).await?
            )
        };
        self.workspace.sql(&statement, &mut Silence).await
    }

    /// A query for rows that are written as CSV. With a `table`, they have the types of its columns.
    async fn query_of(&mut self, csv: &str, table: Option<&Schema>) -> Result<String> {
        self.files += 1;
        let path = format!("update-{}-rows-{}.csv", self.number, self.files);
        self.workspace
            .context()
            .paths
            .folder
            .join(&path)?
            .write(csv.to_owned())
            .await?;
        let read = |more: &str| {
            let spaces = "ignoreLeadingWhiteSpace => true, ignoreTrailingWhiteSpace => true";
            format!(
                "read_files('{path}', format => 'csv', header => true, nullValue => 'NULL', {spaces}{more})"
            )
        };
        let inferred = format!("SELECT * EXCEPT (_rescued_data) FROM {}", read(""));
        let Some(table) = table else {
            return Ok(inferred);
        };
        let declare =
            |name: &String| match table.fields().iter().find(|field| same(field.name(), name)) {
                Some(field) if field.data_type().is_nested() => {
                    Ok(format!("{} STRING", quote(name)))
                }
                Some(field) => Ok(format!("{} {}", quote(name), types::ddl(field.data_type()))),
                None => {
                    let error = Kind::NotFound.error(format!("there is no column `{name}`"));
                    Err(error.suggest(name, table.fields().iter().map(|field| field.name())))
                }
            };
        let header = self.workspace.query(&inferred).await?.schema;
        let columns: Vec<_> = header
            .fields()
            .iter()
            .map(|field| declare(field.name()))
            .try_collect()?;
        let columns = columns
            .join(", ")
            .replace('\\', "\\\\")
            .replace('\'', "\\'");
        Ok(format!(
            "SELECT * FROM {}",
            read(&format!(", schema => '{columns}'"))
        ))
    }

    /// Compares the columns that `csv` names, as bags of rows.
    async fn expect(&mut self, name: &str, csv: &str) -> Result<()> {
        let table = self
            .workspace
            .context()
            .settings
            .schema
            .complete(&parser::table_name(name)?)?
            .quoted();
        let columns = self
            .workspace
            .query(&format!("SELECT * FROM {table}"))
            .await?
            .schema;
        let query = self.query_of(csv, Some(&columns)).await?;
        let expected = self.workspace.query(&query).await?;
        let names = expected
            .schema
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .collect_vec();
        let query = format!(
            "SELECT {} FROM {table}",
            names.iter().map(|name| quote(name)).join(", ")
        );
        let (expected, mut surplus) = (
            lines(expected).await?,
            lines(self.workspace.query(&query).await?).await?,
        );
        let (mut unmatched, found) = (expected.into_iter().counts(), surplus.len());
        surplus.retain(|row| {
            unmatched
                .get_mut(row)
                .filter(|copies| **copies > 0)
                .map(|copies| *copies -= 1)
                .is_none()
        });
        let missing = unmatched
            .into_iter()
            .flat_map(|(row, copies)| vec![row; copies])
            .collect_vec();
        if missing.is_empty() && surplus.is_empty() {
            return Ok(());
        }
        let message = format!(
            "after update {}, `{name}` lacks {} (-) and has {} too many (+); {} as expected",
            self.number,
            count(missing.len() as u64, "row"),
            surplus.len(),
            found - surplus.len()
        );
        let marked = |mark, rows: Vec<String>| {
            rows.into_iter()
                .sorted()
                .take(SHOWN_ROWS)
                .map(move |row| format!("{mark} {row}"))
        };
        let difference = marked('-', missing).chain(marked('+', surplus)).join("\n");
        Err(Kind::Violation
            .error(message)
            .help(format!("  {}\n{difference}", names.join(", "))))
    }
}

/// Each row as a line that no other row has.
async fn lines(
    Rows {
        mut batches,
        dialect,
        ..
    }: Rows,
) -> Result<Vec<String>> {
    let field = |value: Option<String>| match value {
        None => "NULL".to_owned(),
        Some(text)
            if text.is_empty()
                || text == "NULL"
                || text.trim() != text
                || text.contains([',', '"', '\n']) =>
        {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        Some(text) => text,
    };
    let mut lines = Vec::new();
    while let Some(batch) = batches.try_next().await? {
        let rows = rows::texts(&batch, dialect)?;
        lines.extend(
            rows.into_iter()
                .map(|row| row.into_iter().map(field).join(", ")),
        );
    }
    Ok(lines)
}
