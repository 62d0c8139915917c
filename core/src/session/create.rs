//! CREATE of tables and views: the steps that all kinds share, and views.
//!
//! The rows are committed first and the catalog is told last, so a failure leaves no half-made
//! table.

use std::sync::Arc;

use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail, count};
use lakeloom_sql::name::{SchemaName, TableName, check_distinct_columns};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Create, ObjectKind, Source};

use super::execution::belongs_in_a_pipeline;
use super::{Execution, Outcome};
use crate::bind::{self, Binder, Names, Purpose, View};
use crate::location::Location;
use crate::project::code;
use crate::storage::about::{About, Object};
use crate::storage::access::MANAGE;
use crate::storage::catalog::{Catalog, Definition, Entry, Storage};
use crate::storage::reference::TableRef;

/// The rows that a new table starts with.
pub(super) struct NewRows {
    pub rows: Relation,
    pub user_metadata: Option<String>,
}

/// Where a new table or view goes.
pub(super) struct Site {
    pub name: TableRef,
    pub root: Location,
    /// Whether it takes the place of one that has its name.
    pub replaces: bool,
}

impl Execution<'_> {
    pub(super) async fn create(&mut self, create: &Create) -> Result<Outcome> {
        self.check_allowed_in_script(create).await?;
        if create.kind == ObjectKind::TemporaryView {
            self.create_temporary_view(create).await?;
            return Ok(Outcome::Done(String::new()));
        }
        self.create_stored(create, None).await
    }

    async fn check_allowed_in_script(&self, create: &Create) -> Result<()> {
        let kind = create.kind;
        if let ObjectKind::MaterializedView | ObjectKind::StreamingTable = kind
            && (create.is_live
                || create.private
                || create.flow.is_none()
                || self.is_in_pipeline_file().await)
        {
            return Err(belongs_in_a_pipeline(kind));
        }
        if kind == ObjectKind::FileTable && !create.spec.rules.is_empty() {
            bail!(Invalid, "only a Delta table has constraints");
        }
        if !kind.has_rows() && !create.spec.rules.is_empty() {
            return Err(belongs_in_a_pipeline("view with expectations"));
        }
        Ok(())
    }

    /// Whether the statement stands in one of the pipeline's own files, whose next update would find
    /// its name taken.
    async fn is_in_pipeline_file(&self) -> bool {
        let request = &self.request;
        let found = code::discover(
            &request.paths.folder,
            &request.lakehouse.folder,
            &request.settings.libraries,
        );
        let own = self.statement.span.document().path.trim_start_matches("./");
        found
            .await
            .is_ok_and(|sources| !sources.guessed && sources.paths.iter().any(|path| path == own))
    }

    /// Creates what outlasts the session. `given` are rows from Python, in place of a query.
    pub(super) async fn create_stored(
        &self,
        create: &Create,
        given: Option<NewRows>,
    ) -> Result<Outcome> {
        let name = match create.name.folder_in("delta") {
            Some(folder) => match self.reference(&create.name)? {
                TableRef::Named(name) => name,
                TableRef::At(_) => return self.create_at(folder, create, given).await,
            },
            None => create.name.table_in(&self.session.schema)?,
        };
        let lakehouse = &self.request.lakehouse;
        lakehouse
            .require_schema(&name.schema)
            .at(&create.name.span)?;
        let old = lakehouse.catalog().tables.get(&name).cloned();
        if let Some(old) = &old {
            if create.if_not_exists && !create.replace {
                return Ok(Outcome::Done(format!(
                    "The {} {name} already exists",
                    old.kind
                )));
            }
            check_replaceable(create, &name, old)?;
            self.authorize(MANAGE, &Object::Table(name.clone()))?;
        } else {
            self.authorize("CREATE TABLE", &Object::Schema(name.schema.clone()))?;
        }
        let storage = self.choose_storage(create, &name, old.as_ref())?;
        let site = Site {
            name: TableRef::Named(name.clone()),
            root: lakehouse.root(&storage)?,
            replaces: old.is_some(),
        };
        let reads_own_files =
            create.kind == ObjectKind::FileTable && create.spec.location.is_some();
        let is_view = create.kind == ObjectKind::View;
        if !site.replaces && !reads_own_files && !is_view && !matches!(storage, Storage::Managed(_))
        {
            self.check_location(create, given.is_some(), &site.root)
                .await?;
        }

        let mut entry = self.new_entry(create, &storage);
        let about = self.notes_after(create, &name)?;
        let outcome = match create.kind {
            ObjectKind::View => {
                self.check_stored_query(create, &name).await?;
                created(create, &site, None)
            }
            ObjectKind::Table => self.create_table(create, &site, given, &about).await?,
            ObjectKind::FileTable => {
                let (files, rows) = self
                    .create_file_table(create, &site, &storage, given)
                    .await?;
                entry.files = Some(files);
                created(create, &site, rows)
            }
            _ => {
                let rows = self.create_dataset(create, &name, &site.root, site.replaces);
                created(create, &site, Some(rows.await?))
            }
        };
        self.register(&name, old.as_ref(), &entry, &about).await?;
        Ok(outcome)
    }

    /// Creates a table that has only a folder.
    async fn create_at(
        &self,
        folder: &str,
        create: &Create,
        given: Option<NewRows>,
    ) -> Result<Outcome> {
        let mut about = About::default();
        about.add_guards(&create.spec, &self.session.schema)?;
        if create.kind != ObjectKind::Table
            || create.spec.location.is_some()
            || about != About::default()
        {
            bail!(Invalid at create.name.span, "this needs a name in the catalog, and not only a folder");
        }
        let root = self.locate_for_writing(folder)?;
        let site = Site {
            name: TableRef::At(folder.to_owned()),
            replaces: self.request.tables.snapshot(&root).await?.is_some(),
            root,
        };
        if !site.replaces {
            self.check_location(create, given.is_some(), &site.root)
                .await?;
        } else if create.if_not_exists && !create.replace {
            return Ok(Outcome::Done(format!(
                "The table at {folder} already exists"
            )));
        } else if !create.replace {
            return Err(already_exists(create, &site.name));
        }
        self.create_table(create, &site, given, &about).await
    }

    /// Fails if writing in a folder of the user's could damage what is there.
    async fn check_location(&self, create: &Create, has_rows: bool, root: &Location) -> Result<()> {
        let has_table = self.request.tables.snapshot(root).await?.is_some();
        if has_table && create.spec.location.is_none() {
            let shown = self.request.paths.shown(root);
            let error = Kind::Duplicate.error(format!("there is another table at {shown}"));
            return Err(error.help("to use it, give that folder as the LOCATION"));
        }
        // A statement that only gives a name to the table that is there writes nothing.
        let only_names_it = has_table
            && !has_rows
            && create.kind == ObjectKind::Table
            && create.flow.is_none()
            && create.spec.model.is_none()
            && (!create.replace || create.spec.columns.is_empty());
        if !only_names_it {
            self.request.lakehouse.check_no_table_around(root)?;
        }
        if !has_table {
            self.request.lakehouse.check_empty(root).await?;
        }
        Ok(())
    }

    /// Where the rows go. What is replaced stays where it is.
    fn choose_storage(
        &self,
        create: &Create,
        name: &TableName,
        old: Option<&Entry>,
    ) -> Result<Storage> {
        let location = create.spec.location.as_ref();
        let storage = match old.and_then(|old| old.storage.as_ref()) {
            Some(storage) => storage.clone(),
            None => self.request.lakehouse.catalog().storage_for(name, location),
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

    fn new_entry(&self, create: &Create, storage: &Storage) -> Entry {
        let mut entry = Entry::new(create.kind);
        if create.kind != ObjectKind::View {
            entry.storage = Some(storage.clone());
        }
        if !matches!(create.kind, ObjectKind::Table | ObjectKind::FileTable) {
            entry.definition = Some(Definition {
                body: create.body.text().to_owned(),
                schema: self.session.schema.clone(),
                dialect: self.statement.dialect,
            });
        }
        entry
    }

    /// The notes that the catalog is to have. What is replaced keeps its grants and its guards.
    fn notes_after(&self, create: &Create, name: &TableName) -> Result<About> {
        let mut about = self.about(&TableRef::Named(name.clone()));
        about.add_guards(&create.spec, &self.session.schema)?;
        if !create.kind.has_rows() {
            about.comment.clone_from(&create.spec.comment);
            if about.guards().next().is_some() {
                bail!(Invalid, "a {} takes no row filter and no mask", create.kind);
            }
        }
        Ok(about)
    }

    /// Puts the `new` entry in the catalog, provided that the catalog still has the `old` one.
    async fn register(
        &self,
        name: &TableName,
        old: Option<&Entry>,
        new: &Entry,
        about: &About,
    ) -> Result<()> {
        let object = Object::Table(name.clone());
        let swap = |catalog: &mut Catalog| {
            let replaced = catalog.tables.insert(name.clone(), new.clone());
            if replaced.as_ref() != old {
                bail!(Conflict, "another writer has just changed `{name}`");
            }
            catalog.about_mut(&object).clone_from(about);
            if old.is_none() {
                catalog.set_creator(&object, &self.session.user());
            }
            Ok(())
        };
        self.request.lakehouse.update_catalog(swap).await
    }

    async fn create_temporary_view(&mut self, create: &Create) -> Result<()> {
        let name = &create.name.table_in(&self.session.schema)?.table;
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
        let full_name = self.session.temporary_name(name);
        let view = self.view_of(create, &full_name)?;

        // The session gets the view only once its query is known to resolve.
        let mut names = self.session.names.clone();
        names.local.insert(name.to_owned(), full_name.clone());
        names
            .views
            .insert(full_name.clone(), Arc::new(view.clone()));
        self.binder_over(&names, Purpose::Planning)
            .inside(&full_name)
            .view(&view)
            .await?;
        self.session.names = names;
        Ok(())
    }

    /// A binder for the current user, with other names than the session's.
    pub(super) fn binder_over<'b>(&'b self, names: &'b Names, purpose: Purpose) -> Binder<'b> {
        let mut binder = Binder::new(&self.request, names, purpose);
        binder.user = self.session.user();
        binder
    }

    /// Fails if a definition of `what`, which the catalog is to keep, reads a temporary view.
    pub(super) fn check_reads_no_temporary_view(&self, what: &str) -> Result<()> {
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
                    "a {what} outlives the session, so it cannot read a temporary view"
                );
            }
        }
        Ok(())
    }

    /// Checks a query that the catalog is to keep. It must not read itself. Unless it is a global
    /// temporary view's, it must make sense without this session.
    pub(super) async fn check_stored_query(&self, create: &Create, name: &TableName) -> Result<()> {
        let no_names = Names::default();
        let mut names = &self.session.names;
        if name.schema != SchemaName::global_temp() {
            self.check_reads_no_temporary_view(&create.kind.to_string())?;
            names = &no_names;
        }
        let view = self.view_of(create, name)?;
        let mut rows = self
            .binder_over(names, Purpose::Statement)
            .inside(name)
            .query(&view)
            .await?;
        if create.kind == ObjectKind::View {
            rows = bind::renamed(rows, &view.spec, view.defined.dialect)?;
        }
        check_distinct_columns(rows.visible().map(|column| &column.name))
    }

    fn view_of(&self, create: &Create, name: &TableName) -> Result<View> {
        let inputs = &self.statement.inputs;
        View::new(name.clone(), create, inputs, &self.session.schema)
    }
}

/// The outcome of a CREATE that has written so many `rows`, if it has a query.
pub(super) fn created(create: &Create, site: &Site, rows: Option<u64>) -> Outcome {
    let what = format!("{} {}", create.kind, site.name);
    Outcome::Done(match rows {
        Some(rows) => format!("Created {what} with {}", count(rows, "row")),
        None => format!("Created {what}"),
    })
}

/// Fails unless the statement may take the place of the `old` entry of the same name.
fn check_replaceable(create: &Create, name: &TableName, old: &Entry) -> Result<()> {
    if old.kind != create.kind || old.owner.is_some() {
        bail!(Duplicate at create.name.span, "`{name}` already exists, as a {}", old.kind);
    }
    if !create.replace {
        return Err(already_exists(create, &TableRef::Named(name.clone())));
    }
    Ok(())
}

fn already_exists(create: &Create, name: &TableRef) -> Error {
    Kind::Duplicate
        .error(format!("the {} `{name}` already exists", create.kind))
        .at(&create.name.span)
        .help("write CREATE OR REPLACE, or add IF NOT EXISTS")
}
