//! Tables as inputs: as they are, as they were, and their changes.

use std::sync::Arc;

use lakeloom_sql::diagnostic::{At, Concern, Kind, Platform, Result, bail};
use lakeloom_sql::kernels::calendar;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::syntax::ast::{AsOf, Expr, ExprKind, Input, Path};
use lakeloom_sql::syntax::parser;

use super::stream::StreamOptions;
use super::{Binder, Purpose, TableRead};
use crate::sources::files::StatedOptions;
use crate::storage::progress::InputState;
use crate::storage::table::changes::{self, feed_columns};
use crate::storage::table::{CHANGE_FEED, Snapshot, row_count, schema_of};

impl Binder<'_> {
    pub(crate) fn text(&mut self, expr: &Expr, schema: &SchemaName) -> Result<String> {
        self.resolve(&[], schema, |resolver| resolver.constant_text(expr))
    }

    pub(crate) fn options(
        &mut self,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<Vec<(String, String, lakeloom_sql::diagnostic::span::Span)>> {
        input
            .options
            .iter()
            .map(|(key, value)| {
                Ok((
                    key.name.clone(),
                    self.text(value, schema)?,
                    key.span.to(&value.span),
                ))
            })
            .collect()
    }

    /// A table that is an argument: `TABLE(t)`, or its name in a string.
    pub(super) fn table_argument(&mut self, expr: &Expr, schema: &SchemaName) -> Result<TableName> {
        let parts = match &*expr.kind {
            ExprKind::Name(parts) => parts.clone(),
            _ => parser::table_name(&self.text(expr, schema)?).at(&expr.span)?,
        };
        self.names.complete(
            &Path {
                parts,
                span: expr.span.clone(),
            },
            schema,
        )
    }

    async fn open(&self, name: &TableName) -> Result<Snapshot> {
        let stored = self.names.stored_as.get(name).unwrap_or(name);
        if !self.request.lakehouse.catalog().tables.contains_key(stored) {
            return Err(self.request.lakehouse.no_such_table(
                name,
                self.names
                    .views
                    .keys()
                    .chain(self.names.stored_as.keys())
                    .cloned(),
            ));
        }
        self.request.tables.table(stored).await
    }

    /// No rows, and the columns that a dataset is going to have.
    fn planned(&self, name: &TableName, as_feed: bool) -> Option<Result<Relation>> {
        let feed = &feed_columns()[..if as_feed { 3 } else { 0 }];
        let columns = [&self.names.planned.get(name)?[..], feed].concat();
        Some(
            Relation::of_batches(schema_of(&columns), Vec::new()).map(|mut rows| {
                for (column, planned) in rows.columns.iter_mut().zip(&columns) {
                    column.padded_length = planned.restrictions.padded_length();
                }
                rows
            }),
        )
    }

    fn stream_options(
        &mut self,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<StreamOptions> {
        if input.stream && as_of.is_some() {
            bail!(
                Invalid,
                "a stream has no AS OF; to start it at a version, use WITH (startingVersion = ...)"
            );
        }
        if !input.stream && !input.options.is_empty() {
            return Err(super::missing_stream(
                input,
                "these options are for a stream",
            ));
        }
        StreamOptions::new(
            StatedOptions::new(self.options(input, schema)?),
            &input.span,
        )
    }

    pub(super) async fn table(
        &mut self,
        name: &TableName,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<Relation> {
        let options = self.stream_options(as_of, input, schema)?;
        let delivery = if input.stream {
            Delivery::Append
        } else {
            Delivery::Batch
        };
        let rows = match self.planned(name, options.change_feed) {
            Some(planned) => planned?,
            None if input.stream => {
                self.stream(&name.to_string(), self.open(name).await?, &options)
                    .await?
            }
            None => {
                self.read_whole(&name.to_string(), self.open(name).await?, as_of, schema)
                    .await?
            }
        };
        Ok(Relation { delivery, ..rows })
    }

    /// `` delta.`path` ``.
    pub(super) async fn delta_path(
        &mut self,
        path: &str,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<(String, Relation)> {
        let Some(table) = self
            .request
            .tables
            .snapshot(&self.request.lakehouse.locate(path)?)
            .await?
        else {
            bail!(NotFound, "there is no Delta table at {path}");
        };
        let options = self.stream_options(as_of, input, schema)?;
        let rows = match input.stream {
            true => Relation {
                delivery: Delivery::Append,
                ..self.stream(path, table, &options).await?
            },
            false => self.read_whole(path, table, as_of, schema).await?,
        };
        Ok((path.to_owned(), rows))
    }

    async fn read_whole(
        &mut self,
        name: &str,
        table: Snapshot,
        as_of: Option<&AsOf>,
        schema: &SchemaName,
    ) -> Result<Relation> {
        let snapshot = self.travel(table, as_of, schema).await?;
        self.depend_on(name, &snapshot);
        self.reads
            .rows
            .insert(name.to_owned(), Arc::new(row_count(&snapshot.files).into()));
        let (name, rows) = (name.to_owned(), snapshot.read()?);
        match as_of {
            None => self.reads.tables.push(TableRead {
                name,
                snapshot,
                rows: rows.plan.clone(),
            }),
            Some(_) => self.reads.histories.extend([name]),
        }
        Ok(rows)
    }

    fn depend_on(&mut self, name: &str, table: &Snapshot) {
        self.reads.definition.push(name.to_owned());
        // A query may read two versions of a table, and only the later one can change.
        if !matches!(self.reads.inputs.get(name), Some(InputState::Table { version, .. }) if *version > table.version)
        {
            self.reads.inputs.insert(
                name.to_owned(),
                InputState::Table {
                    id: table.metadata.id.clone(),
                    version: table.version,
                },
            );
        }
    }

    pub(crate) async fn travel(
        &mut self,
        table: Snapshot,
        as_of: Option<&AsOf>,
        schema: &SchemaName,
    ) -> Result<Snapshot> {
        let version = match as_of {
            None => return Ok(table),
            Some(AsOf::Version(expr)) => {
                version_of(&table, &self.text(expr, schema)?).at(&expr.span)?
            }
            Some(AsOf::Timestamp(expr)) => {
                let time = self.text(expr, schema)?;
                self.version_at(&table, &time, false).await.at(&expr.span)?
            }
        };
        let old = self
            .request
            .tables
            .store()
            .snapshot(&table.root, Some(version))
            .await?;
        old.ok_or_else(|| {
            Kind::NotFound.error(format!("the table's log has forgotten version {version}"))
        })
    }

    /// The last version up to a time, or the first version from that time on.
    pub(super) async fn version_at(
        &self,
        table: &Snapshot,
        time: &str,
        from_then_on: bool,
    ) -> Result<u64> {
        let micros = calendar::instant(time, self.dialect.zone)?.timestamp_micros();
        let history = changes::history(self.request.tables.store(), table, usize::MAX).await?;
        let mut versions = history
            .iter()
            .map(|(version, commit)| (*version, commit.timestamp.timestamp_micros()));
        match from_then_on {
            true => Ok(versions
                .rfind(|(_, committed)| *committed >= micros)
                .map_or(table.version + 1, |(version, _)| version)),
            false => match versions.find(|(_, committed)| *committed <= micros) {
                Some((version, _)) => Ok(version),
                None => bail!(
                    NotFound,
                    "the table has no version from {time} or before; DESCRIBE HISTORY lists them"
                ),
            },
        }
    }

    /// `table_changes(table, start [, end])`, where each end is a version or a time.
    pub(super) async fn table_changes(
        &mut self,
        args: &[Expr],
        schema: &SchemaName,
    ) -> Result<(String, Relation)> {
        let Some((table, ends @ ([_] | [_, _]))) = args.split_first() else {
            bail!(
                Invalid,
                "`table_changes` takes a table, a first version, and optionally a last one"
            );
        };
        let name = self.table_argument(table, schema)?;
        if let Some(planned) = self.planned(&name, true) {
            return Ok((name.to_string(), planned?));
        }
        let table = self.open(&name).await?;
        let mut versions = [0, table.version];
        for (index, end) in ends.iter().enumerate() {
            let text = self.text(end, schema)?;
            versions[index] = match text.parse::<i64>() {
                Ok(last) if index == 1 && last >= 0 => table.version.min(last as u64),
                Ok(_) => version_of(&table, &text).at(&end.span)?,
                Err(_) => self
                    .version_at(&table, &text, index == 0)
                    .await
                    .at(&end.span)?,
            };
        }
        if versions[0] > versions[1] {
            bail!(
                Invalid,
                "the table has no version between that start and that end"
            );
        }
        self.note_missing_feed(&name.to_string(), &table);
        self.depend_on(&name.to_string(), &table);
        self.reads.histories.insert(name.to_string());
        let commits = changes::commits(
            self.request.tables.store(),
            &table,
            versions[0]..=versions[1],
        )
        .await?;
        Ok((name.to_string(), changes::feed(&table, &commits)?))
    }

    pub(super) fn note_missing_feed(&self, name: &str, table: &Snapshot) {
        if !table.metadata.is_on(CHANGE_FEED) && self.purpose != Purpose::Refresh {
            let note = Concern::RefusedBy(&[Platform::Databricks, Platform::Fabric]).note(format!(
                "on Databricks and Fabric, `{name}` has no change feed"
            ));
            self.request
                .report(note.help(format!("set its property `{CHANGE_FEED} = true`")));
        }
    }
}

fn version_of(table: &Snapshot, text: &str) -> Result<u64> {
    match text.parse() {
        Ok(version) if version <= table.version => Ok(version),
        _ => bail!(
            NotFound,
            "there is no version {text}: the table has versions 0 to {}",
            table.version
        ),
    }
}
