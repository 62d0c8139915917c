//! CREATE of tables, views and lake views, and REFRESH.
//!
//! The rows are committed first and the catalog is told last, so a failure leaves no half-made table.

use std::sync::Arc;

use indexmap::IndexMap;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::name::{TableName, check_distinct_columns};
use lakeloom_sql::syntax::ast::{Create, ObjectKind, Path, Source};

use super::{Command, belongs_in_a_pipeline};
use crate::bind::{self, Binder, Names, Purpose, View};
use crate::location::Location;
use crate::pipeline::graph::{self, Dataset};
use crate::pipeline::refresh::{self, Update};
use crate::report::{DatasetReport, Refresh, Report};
use crate::storage::catalog::{Definition, Entry, Storage};
use crate::storage::table::{ColumnMeta, Metadata, Transaction};

impl Command<'_> {
    pub(super) async fn create(&mut self, create: &Create) -> Result<String> {
        let (kind, name) = (create.kind, create.name.table_in(&self.session.schema)?);
        match kind {
            ObjectKind::MaterializedView | ObjectKind::StreamingTable => {
                return Err(belongs_in_a_pipeline(kind));
            }
            _ if !kind.has_rows() && !create.spec.rules.is_empty() => {
                return Err(belongs_in_a_pipeline("view with expectations"));
            }
            ObjectKind::TemporaryView => {
                return self.create_temporary_view(create, &name.table).await;
            }
            _ => self
                .request
                .lakehouse
                .require_schema(&name.schema)
                .at(&create.name.span)?,
        }
        let old = self.request.lakehouse.catalog().tables.get(&name).cloned();
        match &old {
            Some(old) if create.if_not_exists && !create.replace => {
                return Ok(format!("The {} {name} already exists", old.kind));
            }
            Some(old) if old.kind != kind || old.owner.is_some() => {
                bail!(Duplicate at create.name.span, "`{name}` already exists, as a {}", old.kind)
            }
            Some(_) if !create.replace => {
                let error = Kind::Duplicate
                    .error(format!("the {kind} `{name}` already exists"))
                    .at(&create.name.span);
                return Err(error.help("write CREATE OR REPLACE, or add IF NOT EXISTS"));
            }
            _ => {}
        }
        let storage = old
            .as_ref()
            .and_then(|old| old.storage.clone())
            .unwrap_or_else(|| Storage::choose(&name, create.spec.location.as_ref()));
        if create
            .spec
            .location
            .as_ref()
            .is_some_and(|location| storage != Storage::External(location.clone()))
        {
            bail!(
                Invalid,
                "the LOCATION of `{name}` cannot change; drop it first"
            );
        }
        let root = self.request.lakehouse.root(&storage)?;
        let is_bare_name = kind == ObjectKind::Table
            && create.flow.is_none()
            && (!create.replace || create.spec.columns.is_empty());
        if old.is_none() && create.spec.location.is_some() {
            self.check_location(&root, is_bare_name).await?;
        }
        let definition = (kind != ObjectKind::Table).then(|| Definition {
            body: create.body.text().to_owned(),
            schema: self.session.schema.clone(),
            dialect: self.statement.dialect,
        });
        let entry = Entry {
            storage: kind.has_rows().then_some(storage),
            definition,
            ..Entry::new(kind)
        };
        let register = self.register(&name, old.as_ref(), &entry);
        let rows = match kind {
            ObjectKind::View => self.check_stored_query(create, &name).await.and(Ok(None))?,
            ObjectKind::Table => self.create_table(create, &root, old.is_some()).await?,
            _ => {
                let report = self
                    .create_lake_view(create, &name, &root, old.is_some())
                    .await?;
                register.await?;
                return Ok(format!(
                    "Created {kind} {name} with {}",
                    count(report.rows_written, "row")
                ));
            }
        };
        register.await?;
        Ok(format!(
            "Created {kind} {name}{}",
            rows.map(|rows| format!(" with {}", count(rows, "row")))
                .unwrap_or_default()
        ))
    }

    /// A statement that `only_names` a table that is there writes nothing.
    async fn check_location(&self, root: &Location, only_names: bool) -> Result<()> {
        let has_table = self.request.tables.snapshot(root).await?.is_some();
        if !(has_table && only_names) {
            self.request.lakehouse.check_no_table_around(root)?;
        }
        if !has_table {
            self.request.lakehouse.check_empty(root).await?;
        }
        Ok(())
    }

    async fn register(&self, name: &TableName, old: Option<&Entry>, new: &Entry) -> Result<()> {
        self.request
            .lakehouse
            .update_catalog(
                |catalog| match catalog.tables.insert(name.clone(), new.clone()) {
                    replaced if replaced.as_ref() == old => Ok(()),
                    _ => bail!(Conflict, "another writer has just changed `{name}`"),
                },
            )
            .await
    }

    async fn create_temporary_view(&mut self, create: &Create, name: &str) -> Result<String> {
        if create.name.parts.len() > 1 {
            bail!(Invalid at create.name.span, "a temporary view belongs to no schema, so its name has no periods");
        }
        let full = self.session.schema.sibling("(temporary)").table(name);
        if self.session.names.local.contains_key(name) && !create.replace {
            bail!(Duplicate at create.name.span, "the temporary view `{name}` already exists; write CREATE OR REPLACE");
        }
        let view = View::new(
            full.clone(),
            create,
            &self.statement.inputs,
            &self.session.schema,
        )?;
        let mut names = self.session.names.clone();
        names.local.insert(name.to_owned(), full.clone());
        names.views.insert(full.clone(), Arc::new(view.clone()));
        Binder::new(&self.request, &names, Purpose::Statement)
            .inside(&full)
            .view(&view)
            .await?;
        self.session.names = names;
        Ok(String::new())
    }

    /// What the catalog keeps must make sense without this session, and must not read itself.
    async fn check_stored_query(&self, create: &Create, name: &TableName) -> Result<()> {
        for input in &self.statement.inputs {
            if let Source::Table { name, .. } = &input.source
                && self.session.names.views.contains_key(&self.name(name)?)
            {
                bail!(
                    Invalid at input.span,
                    "a {} outlives the session, so it cannot read a temporary view",
                    create.kind
                );
            }
        }
        let view = View::new(
            name.clone(),
            create,
            &self.statement.inputs,
            &self.session.schema,
        )?;
        let rows = Binder::new(&self.request, &Names::default(), Purpose::Statement)
            .inside(name)
            .query(&view)
            .await?;
        let rows = if create.kind == ObjectKind::View {
            bind::renamed(rows, &view.spec, view.defined.dialect)?
        } else {
            rows
        };
        check_distinct_columns(rows.visible().map(|column| &column.name))
    }

    /// Gives the number of rows, if there is a query.
    async fn create_table(
        &self,
        create: &Create,
        root: &Location,
        replaces: bool,
    ) -> Result<Option<u64>> {
        let declared = create
            .spec
            .columns
            .iter()
            .map(ColumnMeta::declared)
            .collect::<Result<Vec<_>>>()?;
        let base = self.request.tables.snapshot(root).await?;
        let rows = match &create.flow {
            Some(flow) if flow.cdc.is_some() || flow.once => {
                return Err(belongs_in_a_pipeline("flow"));
            }
            Some(flow) => {
                let rows = self.query(&flow.query).await?;
                Some(bind::renamed(rows, &create.spec, flow.dialect)?)
            }
            None => None,
        };
        // A LOCATION that holds a table already only gets a name.
        if let Some(base) = base
            .as_ref()
            .filter(|_| !replaces && (!create.replace || (rows.is_none() && declared.is_empty())))
        {
            if rows.is_some()
                || (!declared.is_empty()
                    && crate::storage::table::schema_of(&declared) != base.metadata.schema())
            {
                bail!(
                    Duplicate,
                    "there is another table at {root}; to use it, leave out the columns and the query"
                );
            }
            return Ok(None);
        }
        let columns = match &rows {
            Some(rows) if declared.is_empty() => ColumnMeta::all_of(rows),
            None if declared.is_empty() => {
                bail!(
                    Invalid,
                    "a table needs columns, `AS` and a query, or the LOCATION of a Delta table"
                )
            }
            _ => declared,
        };
        let operation = format!(
            "CREATE {}TABLE{}",
            if base.is_some() { "OR REPLACE " } else { "" },
            if rows.is_some() { " AS SELECT" } else { "" }
        );
        self.binder()
            .resolve(&[], &self.session.schema, |resolver| {
                resolver.check_generated(&create.spec.columns)
            })?;
        let mut transaction = Transaction::new(
            root,
            base,
            Metadata::define(columns, &create.spec)?,
            &operation,
        );
        let rows = rows
            .map(|rows| self.conform(rows, &transaction.metadata))
            .transpose()?;
        transaction.metadata.count_on_from(None);
        transaction.remove_all();
        self.write(&mut transaction, rows.as_ref())
            .await
            .map(|written| rows.and(Some(written)))
    }

    async fn create_lake_view(
        &self,
        create: &Create,
        name: &TableName,
        root: &Location,
        replaces: bool,
    ) -> Result<DatasetReport> {
        self.check_stored_query(create, name).await?;
        let dataset = Dataset::new(create, &self.statement.inputs, &self.session.schema)?;
        graph::warn_of_inputs(&dataset, &IndexMap::new(), &Names::default(), &self.request);
        if replaces {
            let mut datasets = IndexMap::from([(name.clone(), dataset.clone())]);
            graph::add_stored(&mut datasets, &self.request.lakehouse.catalog())?;
            graph::check_for_cycles(datasets)?;
        } else if self.request.tables.snapshot(root).await?.is_some() {
            bail!(Duplicate, "there is another table at {root}");
        }
        self.refresh_lake_view(&dataset, root, replaces).await
    }

    async fn refresh_lake_view(
        &self,
        dataset: &Dataset,
        root: &Location,
        full: bool,
    ) -> Result<DatasetReport> {
        let update = Update::new(self.request.clone());
        let (report, result) = update.only(dataset, root, full).await;
        // A definition that could not even be resolved is no refresh, and leaves no trace.
        if result.is_ok() || report.refresh != Refresh::None {
            let blank = Report::new(&self.request.settings.name, self.request.now);
            update
                .finish(Report {
                    datasets: vec![report.clone()],
                    ..blank
                })
                .await?;
        }
        result.map(|()| report)
    }

    pub(super) async fn refresh(&self, path: &Path, full: bool) -> Result<String> {
        let name = self.name(path)?;
        if full
            && self
                .request
                .lakehouse
                .entry(&name)
                .is_ok_and(|entry| entry.kind == ObjectKind::MaterializedLakeView)
        {
            self.request
                .tables
                .abandon_unreadable(&name, &self.request.diagnostics)
                .await?;
        }
        let entry = self.request.lakehouse.entry(&name).at(&path.span)?;
        let (ObjectKind::MaterializedLakeView, Some(storage)) = (entry.kind, &entry.storage) else {
            return match entry.owner {
                Some(_) => {
                    let error = Kind::Invalid
                        .error(format!("only its pipeline refreshes `{name}`"))
                        .at(&path.span);
                    Err(error.remedy(
                        "have the pipeline refresh it",
                        Fix::Refresh {
                            dataset: name.quoted(),
                        },
                    ))
                }
                None => Ok(format!("The {} {name} is always up to date", entry.kind)),
            };
        };
        let dataset = Dataset::stored(&name, &entry)?;
        if let Some(notebook) = dataset.notebook() {
            let note =
                format!("REFRESH uses the SQL that {notebook} gave when it created `{name}`");
            self.request.report(
                Kind::Portability
                    .note(note)
                    .at(&path.span)
                    .remedy("an update runs its function again", Fix::Run),
            );
        }
        let report = self
            .refresh_lake_view(&dataset, &self.request.lakehouse.root(storage)?, full)
            .await?;
        refresh::take_back(&self.request, &name).await?;
        Ok(match report.refresh {
            Refresh::None => format!("{name} is up to date"),
            _ => format!(
                "Refreshed {name} with {}: {}",
                count(report.rows_written, "row"),
                report.reason
            ),
        })
    }
}
