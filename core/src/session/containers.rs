//! Catalogs, schemas and volumes.

use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName, identifier};
use lakeloom_sql::syntax::ast::{Container, Path};

use super::{Command, drop_entries};
use crate::storage::catalog::Catalog;

fn catalog_name(name: &Path) -> Result<String> {
    identifier(&name.parts.join(".")).at(&name.span)
}

impl Command<'_> {
    pub(super) fn use_container(&mut self, kind: Option<Container>, name: &Path) -> Result<String> {
        let as_catalog = || {
            Ok::<_, lakeloom_sql::diagnostic::Error>(SchemaName {
                catalog: catalog_name(name)?,
                schema: "default".into(),
            })
        };
        let exists = |schema: SchemaName| {
            self.request
                .lakehouse
                .require_schema(&schema)
                .at(&name.span)
                .map(|()| schema)
        };
        self.session.schema = match kind {
            Some(Container::Catalog) => exists(as_catalog()?)?,
            Some(_) => exists(name.schema_in(&self.session.schema)?)?,
            None => exists(name.schema_in(&self.session.schema)?)
                .or_else(|error| as_catalog().and_then(exists).map_err(|_| error))?,
        };
        Ok(String::new())
    }

    /// What exists without being created, such as `main`, can still be created once.
    pub(super) async fn create_container(
        &self,
        kind: Container,
        name: &Path,
        if_not_exists: bool,
        location: Option<&String>,
    ) -> Result<String> {
        let (current, default) = (&self.session.schema, &self.request.settings.schema);
        match location {
            Some(location) if kind == Container::Volume => {
                drop(self.request.paths.locate(location)?)
            }
            Some(_) => self.request.report(
                Kind::Portability
                    .note("this LOCATION is ignored: managed tables live under `storage`")
                    .at(&name.span),
            ),
            None => {}
        }
        let create = |catalog: &mut Catalog| {
            Ok(match kind {
                Container::Catalog => (
                    format!("catalog {}", catalog_name(name)?),
                    catalog.catalogs.insert(catalog_name(name)?),
                ),
                Container::Schema => {
                    let schema = name.schema_in(current)?;
                    catalog.require_catalog(&schema.catalog, default)?;
                    (format!("schema {schema}"), catalog.schemas.insert(schema))
                }
                Container::Volume => {
                    let volume = name.table_in(current)?;
                    catalog.require_schema(&volume.schema, default)?;
                    let is_new = !catalog.volumes.contains_key(&volume);
                    catalog
                        .volumes
                        .entry(volume.clone())
                        .or_insert(location.cloned());
                    (format!("volume {volume}"), is_new)
                }
            })
        };
        match self
            .request
            .lakehouse
            .update_catalog(create)
            .await
            .at(&name.span)?
        {
            (what, true) => Ok(format!("Created {what}")),
            (what, false) if if_not_exists => Ok(format!("The {what} already exists")),
            (what, false) => Err(Kind::Duplicate
                .error(format!("the {what} already exists"))
                .at(&name.span)
                .help("add IF NOT EXISTS")),
        }
    }

    pub(super) async fn drop_container(
        &self,
        kind: Container,
        name: &Path,
        if_exists: bool,
        cascade: bool,
    ) -> Result<String> {
        let (current, default) = (&self.session.schema, &self.request.settings.schema);
        let catalog = self.request.lakehouse.catalog();
        let (dropped, only_schema) = match kind {
            Container::Volume => {
                return self
                    .drop_volume(&name.table_in(current)?, if_exists)
                    .await
                    .at(&name.span);
            }
            Container::Catalog => (catalog_name(name)?, None),
            Container::Schema => name
                .schema_in(current)
                .map(|schema| (schema.catalog.clone(), Some(schema)))?,
        };
        let within = |schema: &SchemaName| {
            only_schema
                .as_ref()
                .map_or(schema.catalog == dropped, |only| only == schema)
        };
        let (what, found) = match &only_schema {
            Some(schema) => (
                format!("schema {schema}"),
                catalog.require_schema(schema, default),
            ),
            None => (
                format!("catalog {dropped}"),
                catalog.require_catalog(&dropped, default),
            ),
        };
        match found {
            Err(_) if if_exists => return Ok(format!("There is no {what}")),
            found => found.at(&name.span)?,
        }
        let remove = |catalog: &mut Catalog| {
            let contents = catalog
                .tables
                .keys()
                .chain(catalog.volumes.keys())
                .filter(|it| within(&it.schema))
                .map(TableName::to_string);
            let schemas = catalog
                .schemas
                .iter()
                .filter(|schema| kind == Container::Catalog && within(schema))
                .map(SchemaName::to_string);
            if let (Some(first), false) = (contents.chain(schemas).next(), cascade) {
                bail!(
                    Invalid at name.span,
                    "the {what} is not empty: it has {first}; add CASCADE to drop all that it holds"
                );
            }
            catalog.volumes.retain(|volume, _| !within(&volume.schema));
            catalog.schemas.retain(|schema| !within(schema));
            catalog
                .catalogs
                .retain(|known| kind != Container::Catalog || *known != dropped);
            Ok(catalog
                .tables
                .keys()
                .filter(|table| within(&table.schema))
                .cloned()
                .collect())
        };
        drop_entries(&self.request, remove).await?;
        Ok(format!("Dropped {what}"))
    }

    /// A volume's files are the user's own, so they stay.
    async fn drop_volume(&self, name: &TableName, if_exists: bool) -> Result<String> {
        match self
            .request
            .lakehouse
            .update_catalog(|catalog| Ok(catalog.volumes.remove(name)))
            .await?
        {
            Some(_) => Ok(format!(
                "Dropped volume {name}; its files stay where they are"
            )),
            None if if_exists => Ok(format!("There is no volume {name}")),
            None => {
                let error = Kind::NotFound.error(format!("there is no volume `{name}`"));
                Err(error.suggest(
                    &name.table,
                    self.request
                        .lakehouse
                        .catalog()
                        .volumes
                        .keys()
                        .map(|known| &known.table),
                ))
            }
        }
    }
}
