//! Tables as inputs, by their name or by their path.

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{AsOf, Input};

use super::{Binder, BoundInput, Origin, TableRead};
use crate::storage::about::Object;
use crate::storage::catalog::Entry;
use crate::storage::progress::InputState;
use crate::storage::reference::TableRef;
use crate::storage::table::changes::feed_columns;
use crate::storage::table::{ColumnMeta, Metadata, Snapshot, row_count};

/// Where Databricks keeps a pipeline's event log, below its `storage`.
const EVENTS: &str = "system/events";

impl Binder<'_> {
    /// Binds a table of the catalog, or one that the pipeline is going to put there.
    pub(super) async fn table(
        &mut self,
        name: &TableName,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<Relation> {
        if let Some(function) = self.open_functions.last()
            && self.names.stored_as.contains_key(name)
        {
            bail!(
                Unsupported,
                "`{function}` reads the dataset `{name}`, so its own pipeline cannot call it; \
                 join the dataset"
            );
        }
        let options = self.stream_options(as_of, input, schema)?;
        let mut rows = match self.names.planned.get(name) {
            Some(columns) if options.change_feed => empty_feed(columns)?,
            Some(columns) => Metadata::new(columns.clone()).no_rows()?,
            None if let Ok(Entry {
                files: Some(table),
                storage: Some(storage),
                ..
            }) = self.request.lakehouse.entry(name)
                && !input.stream
                && as_of.is_none() =>
            {
                let saw_session = std::mem::replace(&mut self.sees_session, false);
                let read = self.file_table(&table, &storage, &input.span, schema).await;
                self.sees_session = saw_session;
                let (_, rows) = read?;
                rows
            }
            None => {
                if as_of.is_some() {
                    self.refuse_guarded(name, "time travel")?;
                }
                let label = name.to_string();
                let table = self.open(name).await?;
                let table = self
                    .version_for(&label, table, as_of, input, schema)
                    .await?;
                let rows = if input.stream {
                    self.stream(&label, table.clone(), &options).await?
                } else {
                    self.read_whole(&label, table.clone(), as_of)?
                };
                let rows = self.guarded(&self.about(name), rows).await?;
                self.note_leaf(&label, &rows, input.stream, Origin::Table(table));
                rows
            }
        };
        if input.stream {
            rows.delivery = self.stream_delivery();
        }
        Ok(rows)
    }

    /// Binds `` delta.`path` ``.
    pub(super) async fn delta_path(
        &mut self,
        path: &str,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        let lakehouse = &self.request.lakehouse;
        let is_event_log = lakehouse.locate(path)?.is(&lakehouse.folder.join(EVENTS)?);
        if is_event_log && !input.stream && as_of.is_none() {
            return self
                .log_of("event_log", &self.request.settings.name, None)
                .await;
        }
        let table = self.open_reference(&TableRef::At(path.to_owned())).await?;
        let options = self.stream_options(as_of, input, schema)?;
        let table = self.version_for(path, table, as_of, input, schema).await?;
        let rows = if input.stream {
            self.stream(path, table.clone(), &options).await?
        } else {
            self.read_whole(path, table.clone(), as_of)?
        };
        self.note_leaf(path, &rows, input.stream, Origin::Table(table));
        let name = path.to_owned();
        Ok(BoundInput { name, rows })
    }

    /// The latest version of a table of the catalog.
    pub(super) async fn open(&self, name: &TableName) -> Result<Snapshot> {
        let lakehouse = &self.request.lakehouse;
        let stored = self.names.stored_as.get(name).unwrap_or(name);
        if !lakehouse.catalog().tables.contains_key(stored) {
            let own_names = self.names.views.keys().chain(self.names.stored_as.keys());
            return Err(lakehouse.no_such_table(name, own_names.cloned()));
        }
        self.request.tables.table(stored).await
    }

    /// The latest version of a table that the user may read.
    pub(crate) async fn open_reference(&self, table: &TableRef) -> Result<Snapshot> {
        match table {
            TableRef::Named(name) => {
                let found = self.open(name).await?;
                self.authorize("SELECT", &Object::Table(name.clone()))?;
                Ok(found)
            }
            TableRef::At(path) => {
                self.authorize_path(path)?;
                self.request.tables.open(table).await
            }
        }
    }

    /// The version of a table that an input asks for.
    async fn version_for(
        &mut self,
        name: &str,
        table: Snapshot,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<Snapshot> {
        match as_of {
            Some(_) => self.travel(table, as_of, schema).await,
            None => self.version_read(name, table, input.stream).await,
        }
    }

    fn read_whole(
        &mut self,
        name: &str,
        snapshot: Snapshot,
        as_of: Option<&AsOf>,
    ) -> Result<Relation> {
        if snapshot.metadata.columns.is_empty() {
            bail!(
                Invalid,
                "`{name}` has no columns yet; COPY INTO with `mergeSchema` gives it some"
            );
        }
        self.depend_on(name, &snapshot);
        self.reads.set_row_count(name, row_count(&snapshot.files));
        let rows = snapshot.read()?;
        if as_of.is_some() {
            self.reads.histories.insert(name.to_owned());
        } else {
            self.reads.tables.push(TableRead {
                name: name.to_owned(),
                snapshot,
                rows: rows.plan.clone(),
            });
        }
        Ok(rows)
    }

    /// Notes that the query's result depends on this version of a table.
    pub(super) fn depend_on(&mut self, name: &str, table: &Snapshot) {
        self.reads.definition.push(name.to_owned());
        // A query may read two versions of a table, and only the later one can change.
        if let Some(InputState::Table { version, .. }) = self.reads.inputs.get(name)
            && *version > table.version
        {
            return;
        }
        let state = InputState::Table {
            id: table.metadata.id.clone(),
            version: table.version,
        };
        self.reads.inputs.insert(name.to_owned(), state);
    }
}

/// A stand-in for the change feed of a dataset that is only planned.
pub(super) fn empty_feed(columns: &[ColumnMeta]) -> Result<Relation> {
    Metadata::new([columns, &feed_columns()].concat()).no_rows()
}
