//! CREATE of tables and views.
//!
//! The rows are committed first and the catalog is told last, so a failure leaves no half-made
//! table.

use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::name::{TableName, check_distinct_columns};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Create, ObjectKind, Source};

use super::Execution;
use super::execution::belongs_in_a_pipeline;
use crate::bind::{self, Binder, Names, Purpose, View};
use crate::location::Location;
use crate::storage::catalog::{Catalog, Definition, Entry, Storage};
use crate::storage::table::{self, ColumnMeta, Metadata};

impl Execution<'_> {
    pub(super) async fn create(&mut self, create: &Create) -> Result<String> {
        let kind = create.kind;
        let name = create.name.table_in(&self.session.schema)?;
        check_allowed_in_script(create)?;
        if kind == ObjectKind::TemporaryView {
            self.create_temporary_view(create, &name.table).await?;
            return Ok(String::new());
        }

        let lakehouse = &self.request.lakehouse;
        lakehouse
            .require_schema(&name.schema)
            .at(&create.name.span)?;
        let old = lakehouse.catalog().tables.get(&name).cloned();
        if let Some(old) = &old {
            if create.if_not_exists && !create.replace {
                return Ok(format!("The {} {name} already exists", old.kind));
            }
            check_replaceable(create, &name, old)?;
        }
        let replaces = old.is_some();
        let storage = choose_storage(create, &name, old.as_ref())?;
        let root = lakehouse.root(&storage)?;
        if !replaces && create.spec.location.is_some() {
            self.check_location(create, &root).await?;
        }

        let rows_written = match kind {
            ObjectKind::View => {
                self.check_stored_query(create, &name).await?;
                None
            }
            ObjectKind::Table => self.create_table(create, &root, replaces).await?,
            _ => Some(
                self.create_lake_view(create, &name, &root, replaces)
                    .await?,
            ),
        };
        let entry = self.new_entry(create, storage);
        self.register(&name, old.as_ref(), &entry).await?;
        Ok(match rows_written {
            Some(rows) => format!("Created {kind} {name} with {}", count(rows, "row")),
            None => format!("Created {kind} {name}"),
        })
    }

    /// Fails if writing at a LOCATION could damage what is there.
    async fn check_location(&self, create: &Create, root: &Location) -> Result<()> {
        let has_table = self.request.tables.snapshot(root).await?.is_some();
        // A statement that only gives a name to the table that is there writes nothing.
        let only_names_it = has_table
            && create.kind == ObjectKind::Table
            && create.flow.is_none()
            && (!create.replace || create.spec.columns.is_empty());
        if !only_names_it {
            self.request.lakehouse.check_no_table_around(root)?;
        }
        if !has_table {
            self.request.lakehouse.check_empty(root).await?;
        }
        Ok(())
    }

    fn new_entry(&self, create: &Create, storage: Storage) -> Entry {
        let mut entry = Entry::new(create.kind);
        if create.kind.has_rows() {
            entry.storage = Some(storage);
        }
        if create.kind != ObjectKind::Table {
            entry.definition = Some(Definition {
                body: create.body.text().to_owned(),
                schema: self.session.schema.clone(),
                dialect: self.statement.dialect,
            });
        }
        entry
    }

    /// Puts the `new` entry in the catalog, provided that the catalog still has the `old` one.
    async fn register(&self, name: &TableName, old: Option<&Entry>, new: &Entry) -> Result<()> {
        let swap = |catalog: &mut Catalog| {
            let replaced = catalog.tables.insert(name.clone(), new.clone());
            if replaced.as_ref() != old {
                bail!(Conflict, "another writer has just changed `{name}`");
            }
            Ok(())
        };
        self.request.lakehouse.update_catalog(swap).await
    }

    async fn create_temporary_view(&mut self, create: &Create, name: &str) -> Result<()> {
        if create.name.parts.len() > 1 {
            bail!(
                Invalid at create.name.span,
                "a temporary view belongs to no schema, so its name has no periods"
            );
        }
        if self.session.names.local.contains_key(name) && !create.replace {
            bail!(
                Duplicate at create.name.span,
                "the temporary view `{name}` already exists; write CREATE OR REPLACE"
            );
        }
        let full_name = self.session.schema.sibling("(temporary)").table(name);
        let view = self.view_of(create, &full_name)?;

        // The session gets the view only once its query is known to resolve.
        let mut names = self.session.names.clone();
        names.local.insert(name.to_owned(), full_name.clone());
        names
            .views
            .insert(full_name.clone(), Arc::new(view.clone()));
        let mut binder = Binder::new(&self.request, &names, Purpose::Statement).inside(&full_name);
        binder.view(&view).await?;
        self.session.names = names;
        Ok(())
    }

    /// Checks a query that the catalog is to keep. It must make sense without this session, and
    /// must not read itself.
    pub(super) async fn check_stored_query(&self, create: &Create, name: &TableName) -> Result<()> {
        for input in &self.statement.inputs {
            if let Source::Table { name, .. } = &input.source
                && self
                    .session
                    .names
                    .views
                    .contains_key(&self.full_name(name)?)
            {
                bail!(
                    Invalid at input.span,
                    "a {} outlives the session, so it cannot read a temporary view",
                    create.kind
                );
            }
        }
        let view = self.view_of(create, name)?;
        let no_names = Names::default();
        let mut binder = Binder::new(&self.request, &no_names, Purpose::Statement).inside(name);
        let mut rows = binder.query(&view).await?;
        if create.kind == ObjectKind::View {
            rows = bind::renamed(rows, &view.spec, view.defined.dialect)?;
        }
        check_distinct_columns(rows.visible().map(|column| &column.name))
    }

    fn view_of(&self, create: &Create, name: &TableName) -> Result<View> {
        let inputs = &self.statement.inputs;
        View::new(name.clone(), create, inputs, &self.session.schema)
    }

    /// Commits a table's definition and rows. Gives the number of rows, if there is a query.
    async fn create_table(
        &self,
        create: &Create,
        root: &Location,
        replaces: bool,
    ) -> Result<Option<u64>> {
        let spec = &create.spec;
        let declared: Vec<_> = spec
            .columns
            .iter()
            .map(ColumnMeta::declared)
            .try_collect()?;
        let base = self.request.tables.snapshot(root).await?;
        let rows = self.initial_rows(create).await?;

        // A LOCATION that holds a table already only gets a name.
        let is_bare_name = rows.is_none() && declared.is_empty();
        let overwrites = replaces || (create.replace && !is_bare_name);
        if !overwrites && let Some(base) = &base {
            let has_other_columns =
                || !declared.is_empty() && table::schema_of(&declared) != base.metadata.schema();
            if rows.is_some() || has_other_columns() {
                bail!(
                    Duplicate,
                    "there is another table at {root}; \
                     to use it, leave out the columns and the query"
                );
            }
            return Ok(None);
        }

        let columns = columns_of_table(declared, rows.as_ref())?;
        self.resolve_without_inputs(|resolver| resolver.check_generated(&spec.columns))?;
        let or_replace = if base.is_some() { "OR REPLACE " } else { "" };
        let as_select = if rows.is_some() { " AS SELECT" } else { "" };
        let operation = format!("CREATE {or_replace}TABLE{as_select}");
        let metadata = Metadata::define(columns, spec)?;
        let mut transaction = self.request.tables.begin(root, base, metadata, &operation);
        let rows = match rows {
            Some(rows) => Some(self.conform(rows, transaction.metadata())?),
            None => None,
        };
        transaction.restart_identities();
        transaction.remove_all();
        let Some(rows) = rows else {
            self.request.tables.commit(transaction).await?;
            return Ok(None);
        };
        Ok(Some(self.write(transaction, &rows).await?))
    }

    /// The rows of the query after `AS`, if there is one.
    async fn initial_rows(&self, create: &Create) -> Result<Option<Relation>> {
        let Some(flow) = &create.flow else {
            return Ok(None);
        };
        if flow.cdc.is_some() || flow.once {
            return Err(belongs_in_a_pipeline("flow"));
        }
        let rows = self.resolve_query(&flow.query).await?;
        Ok(Some(bind::renamed(rows, &create.spec, flow.dialect)?))
    }
}

fn check_allowed_in_script(create: &Create) -> Result<()> {
    let kind = create.kind;
    if let ObjectKind::MaterializedView | ObjectKind::StreamingTable = kind {
        return Err(belongs_in_a_pipeline(kind));
    }
    if !kind.has_rows() && !create.spec.rules.is_empty() {
        return Err(belongs_in_a_pipeline("view with expectations"));
    }
    Ok(())
}

/// Fails unless the statement may take the place of the `old` entry of the same name.
fn check_replaceable(create: &Create, name: &TableName, old: &Entry) -> Result<()> {
    let kind = create.kind;
    if old.kind != kind || old.owner.is_some() {
        bail!(Duplicate at create.name.span, "`{name}` already exists, as a {}", old.kind);
    }
    if !create.replace {
        return Err(Kind::Duplicate
            .error(format!("the {kind} `{name}` already exists"))
            .at(&create.name.span)
            .help("write CREATE OR REPLACE, or add IF NOT EXISTS"));
    }
    Ok(())
}

/// Where the rows go. What is replaced stays where it is.
fn choose_storage(create: &Create, name: &TableName, old: Option<&Entry>) -> Result<Storage> {
    let location = create.spec.location.as_ref();
    let storage = match old.and_then(|old| old.storage.as_ref()) {
        Some(storage) => storage.clone(),
        None => Storage::choose(name, location),
    };
    if let Some(location) = location
        && storage != Storage::External(location.clone())
    {
        bail!(
            Invalid,
            "the LOCATION of `{name}` cannot change; drop it first"
        );
    }
    Ok(storage)
}

/// The columns that the statement declares, or else those of its query.
fn columns_of_table(declared: Vec<ColumnMeta>, rows: Option<&Relation>) -> Result<Vec<ColumnMeta>> {
    if !declared.is_empty() {
        return Ok(declared);
    }
    let Some(rows) = rows else {
        bail!(
            Invalid,
            "a table needs columns, `AS` and a query, or the LOCATION of a Delta table"
        )
    };
    Ok(ColumnMeta::all_of(rows))
}
