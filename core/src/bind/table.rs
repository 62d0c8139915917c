//! Tables as inputs, by their name or by their path.

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{AsOf, Input};

use super::stream::delivery_of;
use super::{Binder, BoundInput, TableRead};
use crate::storage::progress::InputState;
use crate::storage::table::changes::feed_columns;
use crate::storage::table::{ColumnMeta, Snapshot, row_count, schema_of};

impl Binder<'_> {
    /// Binds a table of the catalog, or one that the pipeline is going to put there.
    pub(super) async fn table(
        &mut self,
        name: &TableName,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<Relation> {
        let options = self.stream_options(as_of, input, schema)?;
        let mut rows = match self.names.planned.get(name) {
            Some(columns) if options.change_feed => empty_feed(columns)?,
            Some(columns) => empty_table(columns)?,
            None => {
                let table = self.open(name).await?;
                let name = name.to_string();
                if input.stream {
                    self.stream(&name, table, &options).await?
                } else {
                    self.read_whole(&name, table, as_of, schema).await?
                }
            }
        };
        rows.delivery = delivery_of(input);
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
        let root = self.request.lakehouse.locate(path)?;
        let Some(table) = self.request.tables.snapshot(&root).await? else {
            bail!(NotFound, "there is no Delta table at {path}");
        };
        let options = self.stream_options(as_of, input, schema)?;
        let rows = if input.stream {
            let rows = self.stream(path, table, &options).await?;
            let delivery = delivery_of(input);
            Relation { delivery, ..rows }
        } else {
            self.read_whole(path, table, as_of, schema).await?
        };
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

    async fn read_whole(
        &mut self,
        name: &str,
        table: Snapshot,
        as_of: Option<&AsOf>,
        schema: &SchemaName,
    ) -> Result<Relation> {
        let snapshot = self.travel(table, as_of, schema).await?;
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

/// A stand-in for a dataset that is only planned: no rows, and the columns that it will have.
fn empty_table(columns: &[ColumnMeta]) -> Result<Relation> {
    let mut rows = Relation::of_batches(schema_of(columns), Vec::new())?;
    for (column, planned) in rows.columns.iter_mut().zip(columns) {
        column.padded_length = planned.restrictions.padded_length();
    }
    Ok(rows)
}

/// A stand-in for the change feed of a dataset that is only planned.
pub(super) fn empty_feed(columns: &[ColumnMeta]) -> Result<Relation> {
    empty_table(&[columns, &feed_columns()].concat())
}
