//! USE, CREATE and DROP of catalogs, schemas and volumes.

use std::fmt;

use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName, identifier};
use lakeloom_sql::syntax::ast::{Container, ContainerSpec, Path};

use super::{Disposal, Execution, drop_entries};
use crate::storage::about::Object;
use crate::storage::access::MANAGE;
use crate::storage::catalog::Catalog;

/// What became of a container that CREATE named.
struct Creation {
    what: Object,
    is_new: bool,
}

/// A catalog or a schema, which DROP removes with all that it holds.
enum Namespace {
    Catalog(String),
    Schema(SchemaName),
}

impl Execution<'_> {
    /// The schema that USE makes the current one. Without a `kind`, the name is a schema's if
    /// there is such a schema, and otherwise a catalog's.
    pub(super) fn schema_to_use(&self, kind: Option<Container>, name: &Path) -> Result<SchemaName> {
        if kind == Some(Container::Catalog) {
            return self.default_schema_of(name);
        }
        let schema = name.schema_in(&self.session.schema)?;
        let Err(error) = self.request.lakehouse.require_schema(&schema) else {
            return Ok(schema);
        };
        if kind.is_none()
            && let Ok(default) = self.default_schema_of(name)
        {
            return Ok(default);
        }
        Err(error.at(&name.span))
    }

    fn default_schema_of(&self, catalog: &Path) -> Result<SchemaName> {
        let schema = SchemaName {
            catalog: catalog_name(catalog)?,
            schema: "default".into(),
        };
        self.request
            .lakehouse
            .require_schema(&schema)
            .at(&catalog.span)?;
        Ok(schema)
    }

    /// Runs CREATE. What exists without being created, such as `main`, can still be created once.
    pub(super) async fn create_container(
        &self,
        kind: Container,
        name: &Path,
        if_not_exists: bool,
        spec: &ContainerSpec,
    ) -> Result<String> {
        let location = self.usable_location(kind, name, spec)?;
        let add = |catalog: &mut Catalog| {
            let creation = self.add_container(catalog, kind, name, location)?;
            if creation.is_new {
                catalog.set_creator(&creation.what, &self.session.user());
                let about = catalog.about_mut(&creation.what);
                about.comment.clone_from(&spec.comment);
                about.properties.clone_from(&spec.properties);
                if kind == Container::Schema {
                    about.location = location.cloned();
                }
            }
            Ok(creation)
        };
        let creation = self.request.lakehouse.update_catalog(add).await;
        let Creation { what, is_new } = creation.at(&name.span)?;
        if is_new {
            Ok(format!("Created {what}"))
        } else if if_not_exists {
            Ok(format!("The {what} already exists"))
        } else {
            let error = Kind::Duplicate.error(format!("the {what} already exists"));
            Err(error.at(&name.span).help("add IF NOT EXISTS"))
        }
    }

    /// The LOCATION, if files can lie there. Any other only says where a platform has its managed
    /// tables.
    fn usable_location<'s>(
        &self,
        kind: Container,
        name: &Path,
        spec: &'s ContainerSpec,
    ) -> Result<Option<&'s String>> {
        let Some(location) = &spec.location else {
            return Ok(None);
        };
        if kind == Container::Volume {
            self.request.paths.locate(location)?;
            return Ok(Some(location));
        }
        let is_reachable = self.request.lakehouse.locate_for_writing(location).is_ok()
            && !location.contains("://");
        if kind == Container::Schema && !spec.is_location_managed && is_reachable {
            return Ok(Some(location));
        }
        let note = "this LOCATION is ignored: managed tables live under `storage`";
        self.request
            .report(Kind::Portability.note(note).at(&name.span));
        Ok(None)
    }

    fn add_container(
        &self,
        catalog: &mut Catalog,
        kind: Container,
        name: &Path,
        location: Option<&String>,
    ) -> Result<Creation> {
        let current = &self.session.schema;
        let default = &self.request.settings.schema;
        match kind {
            Container::Catalog => {
                let name = catalog_name(name)?;
                let what = Object::Catalog(name.clone());
                let is_new = catalog.catalogs.insert(name);
                Ok(Creation { what, is_new })
            }
            Container::Schema => {
                let schema = name.schema_in(current)?;
                catalog.require_catalog(&schema.catalog, default)?;
                self.authorize("CREATE SCHEMA", &Object::Catalog(schema.catalog.clone()))?;
                let what = Object::Schema(schema.clone());
                let is_new = catalog.schemas.insert(schema);
                Ok(Creation { what, is_new })
            }
            Container::Volume => {
                let volume = name.table_in(current)?;
                catalog.require_schema(&volume.schema, default)?;
                self.authorize("CREATE VOLUME", &Object::Schema(volume.schema.clone()))?;
                let what = Object::Volume(volume.clone());
                let is_new = !catalog.volumes.contains_key(&volume);
                catalog.volumes.entry(volume).or_insert(location.cloned());
                Ok(Creation { what, is_new })
            }
        }
    }

    pub(super) async fn drop_container(
        &self,
        kind: Container,
        name: &Path,
        if_exists: bool,
        cascade: bool,
    ) -> Result<String> {
        let namespace = match kind {
            Container::Catalog => Namespace::Catalog(catalog_name(name)?),
            Container::Schema => Namespace::Schema(name.schema_in(&self.session.schema)?),
            Container::Volume => {
                let volume = name.table_in(&self.session.schema)?;
                return self.drop_volume(&volume, if_exists).await.at(&name.span);
            }
        };
        let catalog = self.request.lakehouse.catalog();
        let found = namespace.require(&catalog, &self.request.settings.schema);
        if found.is_err() && if_exists {
            return Ok(format!("There is no {namespace}"));
        }
        found.at(&name.span)?;
        self.authorize(MANAGE, &namespace.object())?;

        let remove = |catalog: &mut Catalog| {
            if !cascade && let Some(first) = namespace.first_member(catalog) {
                bail!(
                    Invalid at name.span,
                    "the {namespace} is not empty: it has {first}; \
                     add CASCADE to drop all that it holds"
                );
            }
            namespace.remove_containers(catalog);
            Ok(namespace.tables(catalog))
        };
        drop_entries(&self.request, Disposal::Delete, remove).await?;
        Ok(format!("Dropped {namespace}"))
    }

    /// Forgets a volume. Its files are the user's own, so they stay.
    async fn drop_volume(&self, name: &TableName, if_exists: bool) -> Result<String> {
        let lakehouse = &self.request.lakehouse;
        if lakehouse.catalog().volumes.contains_key(name) {
            self.authorize(MANAGE, &Object::Volume(name.clone()))?;
        }
        let remove = |catalog: &mut Catalog| Ok(catalog.volumes.remove(name));
        if lakehouse.update_catalog(remove).await?.is_some() {
            return Ok(format!(
                "Dropped volume {name}; its files stay where they are"
            ));
        }
        if if_exists {
            return Ok(format!("There is no volume {name}"));
        }
        let catalog = lakehouse.catalog();
        let known = catalog.volumes.keys().map(|volume| &volume.table);
        let error = Kind::NotFound.error(format!("there is no volume `{name}`"));
        Err(error.suggest(&name.table, known))
    }
}

impl Namespace {
    fn object(&self) -> Object {
        match self {
            Self::Catalog(name) => Object::Catalog(name.clone()),
            Self::Schema(name) => Object::Schema(name.clone()),
        }
    }
    /// Whether `schema` is this schema, or one of this catalog's.
    fn covers(&self, schema: &SchemaName) -> bool {
        match self {
            Self::Catalog(name) => schema.catalog == *name,
            Self::Schema(name) => schema == name,
        }
    }

    /// Fails unless it exists.
    fn require(&self, catalog: &Catalog, default: &SchemaName) -> Result<()> {
        match self {
            Self::Catalog(name) => catalog.require_catalog(name, default),
            Self::Schema(name) => catalog.require_schema(name, default),
        }
    }

    /// The name of a table, volume, function or schema that it holds, unless it is empty.
    fn first_member(&self, catalog: &Catalog) -> Option<String> {
        let mut objects = catalog
            .tables
            .keys()
            .chain(catalog.volumes.keys())
            .chain(catalog.functions.keys());
        if let Some(object) = objects.find(|object| self.covers(&object.schema)) {
            return Some(object.to_string());
        }
        let Self::Catalog(_) = self else { return None };
        let schema = catalog.schemas.iter().find(|schema| self.covers(schema))?;
        Some(schema.to_string())
    }

    /// Removes it, with its volumes, functions and schemas. Its tables have files to delete, so they are left
    /// for [`drop_entries`].
    fn remove_containers(&self, catalog: &mut Catalog) {
        catalog
            .volumes
            .retain(|volume, _| !self.covers(&volume.schema));
        catalog
            .functions
            .retain(|function, _| !self.covers(&function.schema));

        let own = self.object();
        catalog
            .about
            .retain(|object, _| object.lineage().all(|holder| holder != own));
        catalog.schemas.retain(|schema| !self.covers(schema));
        if let Self::Catalog(name) = self {
            catalog.catalogs.remove(name);
        }
    }

    fn tables(&self, catalog: &Catalog) -> Vec<TableName> {
        let all = catalog.tables.keys();
        all.filter(|table| self.covers(&table.schema))
            .cloned()
            .collect()
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object().fmt(f)
    }
}

fn catalog_name(name: &Path) -> Result<String> {
    identifier(&name.parts.join(".")).at(&name.span)
}
