//! Which catalogs, schemas, volumes, tables and views there are.
//!
//! Each change writes the whole catalog as the next numbered file, and only if that file does not
//! exist. So two writers cannot lose each other's changes, and no lock can go stale.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::ObjectKind;
use serde::{Deserialize, Serialize};

use super::on_spark::OnSpark;
use crate::location::Location;
use crate::project::settings::Settings;

const KEPT_VERSIONS: u64 = 100;
const ATTEMPTS: usize = 50;
/// Every catalog has these: Databricks' default schema, and Fabric's.
const BUILT_IN_SCHEMAS: [&str; 2] = ["default", "dbo"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub catalogs: BTreeSet<String>,
    pub schemas: BTreeSet<SchemaName>,
    /// With the LOCATION of each external one.
    pub volumes: BTreeMap<TableName, Option<String>>,
    pub tables: BTreeMap<TableName, Entry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: ObjectKind,
    pub storage: Option<Storage>,
    /// Of a view or a lake view.
    pub definition: Option<Definition>,
    /// The pipeline that writes it.
    pub owner: Option<String>,
    /// The [`Settings::home`] of the project that last defined it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
    /// Its pipeline has stopped defining it.
    pub inactive: bool,
    pub private: bool,
    /// Set while the dataset's rows are those that Spark has written. `storage` keeps the last local ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spark: Option<OnSpark>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    /// A folder below the lakehouse's, which goes when the table is dropped.
    Managed(String),
    /// A LOCATION, as the user wrote it.
    External(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The CREATE statement from after its name.
    pub body: String,
    /// Completes the names in it.
    pub schema: SchemaName,
    pub dialect: Dialect,
}

impl Entry {
    pub fn new(kind: ObjectKind) -> Self {
        Self {
            kind,
            storage: None,
            definition: None,
            owner: None,
            home: None,
            inactive: false,
            private: false,
            spark: None,
        }
    }

    pub(crate) fn is_owned_by(&self, settings: &Settings) -> bool {
        let is_elsewhere =
            self.home.is_some() && settings.home.is_some() && self.home != settings.home;
        self.owner
            .as_ref()
            .is_some_and(|owner| settings.owns(owner))
            && !is_elsewhere
    }

    /// Fails unless this pipeline may write the entry.
    pub(crate) fn check_owner(&self, name: &TableName, settings: &Settings) -> Result<()> {
        let (message, help) = match &self.owner {
            Some(_) if self.is_owned_by(settings) => return Ok(()),
            Some(owner) if settings.owns(owner) => (
                format!(
                    "`{name}` belongs to a project in another folder that is also called '{owner}'"
                ),
                format!("if this is that project, set `name: {owner}` in pipeline.yml"),
            ),
            Some(owner) => (
                format!("`{name}` belongs to the pipeline '{owner}'"),
                format!("if this is that pipeline, set `name: {owner}` in pipeline.yml"),
            ),
            None => (
                format!(
                    "`{name}` already exists, as a {} outside the pipeline",
                    self.kind
                ),
                "drop it, or choose another name".into(),
            ),
        };
        Err(Kind::Duplicate.error(message).help(help))
    }

    /// Fails while Spark writes the table, whose files and checkpoints must stay as it has left them.
    pub(crate) fn check_local(&self, name: &TableName) -> Result<()> {
        if self.spark.is_none() {
            return Ok(());
        }
        let error = Kind::Invalid.error(format!(
            "Spark has written the rows of `{name}`, and only Spark can change them"
        ));
        Err(error.remedy("build it here again", Fix::full_refresh(name)))
    }

    /// The statement that makes this view under its present name.
    pub fn statement(&self, name: &TableName) -> Option<String> {
        let kind = self.kind.to_string().to_uppercase();
        Some(format!(
            "CREATE {kind} {} {}",
            name.quoted(),
            self.definition.as_ref()?.body
        ))
    }
}

impl Storage {
    /// The random part keeps a new table clear of what a dropped or renamed one left behind.
    pub(crate) fn choose(name: &TableName, location: Option<&String>) -> Self {
        let id = &uuid::Uuid::new_v4().simple().to_string()[..8];
        let managed = || {
            Self::Managed(format!(
                "{}/{}/{}-{id}",
                name.schema.catalog, name.schema.schema, name.table
            ))
        };
        location.cloned().map_or_else(managed, Self::External)
    }
}

impl Catalog {
    /// The catalogs that were created, and those that exist without that.
    pub(crate) fn catalog_names(&self, default: &SchemaName) -> BTreeSet<String> {
        self.catalogs
            .iter()
            .cloned()
            .chain(["main".to_owned(), default.catalog.clone()])
            .collect()
    }

    pub(crate) fn schema_names(&self, default: &SchemaName) -> BTreeSet<SchemaName> {
        let built_in = |catalog: String| {
            BUILT_IN_SCHEMAS.map(|schema| SchemaName {
                catalog: catalog.clone(),
                schema: schema.into(),
            })
        };
        self.catalog_names(default)
            .into_iter()
            .flat_map(built_in)
            .chain(self.schemas.iter().chain([default]).cloned())
            .collect()
    }

    pub(crate) fn require_catalog(&self, name: &str, default: &SchemaName) -> Result<()> {
        let known = self.catalog_names(default);
        if known.contains(name) {
            return Ok(());
        }
        let error = Kind::NotFound
            .error(format!("there is no catalog `{name}`"))
            .suggest(name, known);
        Err(error.help(format!(
            "run `CREATE CATALOG {name}`, or make it the default with `catalog: {name}` in pipeline.yml"
        )))
    }

    pub(crate) fn require_schema(&self, name: &SchemaName, default: &SchemaName) -> Result<()> {
        self.require_catalog(&name.catalog, default)?;
        let known = self.schema_names(default);
        if known.contains(name) {
            return Ok(());
        }
        let siblings = known
            .iter()
            .filter(|known| known.catalog == name.catalog)
            .map(|known| &known.schema);
        let error = Kind::NotFound
            .error(format!("there is no schema `{name}`"))
            .suggest(&name.schema, siblings);
        Err(error.help(format!("`CREATE SCHEMA {}` makes it", name.schema)))
    }

    pub(crate) fn owned_by(&self, settings: &Settings) -> Vec<TableName> {
        self.tables
            .iter()
            .filter(|(_, entry)| entry.is_owned_by(settings))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// A project of the same name in another folder is this one, moved, if this one `defines` all its active datasets.
    pub(crate) fn adopt(&mut self, settings: &Settings, defines: &HashSet<TableName>) {
        let is_namesake = |entry: &Entry| {
            entry.owner.as_ref() == Some(&settings.name) && !entry.is_owned_by(settings)
        };
        let active = self
            .tables
            .iter()
            .filter(|(_, entry)| is_namesake(entry) && !entry.inactive);
        let mut moved = active
            .map(|(name, entry)| (entry.home.clone(), name.clone()))
            .into_group_map();
        moved.retain(|_, names| names.iter().all(|name| defines.contains(name)));
        for entry in self
            .tables
            .values_mut()
            .filter(|entry| is_namesake(entry) && moved.contains_key(&entry.home))
        {
            entry.home.clone_from(&settings.home);
        }
    }

    /// The same with each stored query rewritten.
    fn with_bodies(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        for definition in self
            .tables
            .values_mut()
            .filter_map(|entry| entry.definition.as_mut())
        {
            definition.body = rewrite(&definition.body);
        }
        self
    }

    pub(crate) fn add_schema(&mut self, name: &SchemaName) {
        self.catalogs.insert(name.catalog.clone());
        self.schemas.insert(name.clone());
    }

    /// The newest catalog, and the number that the next one gets.
    pub async fn load(storage: &Location, secrets: &Secrets) -> Result<(Self, u64)> {
        let files = storage.join("_catalog")?.list().await?;
        let versions = files.iter().filter_map(|file| {
            file.location
                .filename()?
                .strip_suffix(".json")?
                .parse::<u64>()
                .ok()
        });
        match versions.max() {
            Some(version) => {
                let stored: Self = file(storage, version)?.read_json().await?;
                Ok((stored.with_bodies(|body| secrets.opened(body)), version + 1))
            }
            None => Ok((Self::default(), 0)),
        }
    }

    /// Applies `change` to the newest catalog, again if another writer came first.
    pub async fn update<T>(
        storage: &Location,
        secrets: &Secrets,
        change: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<(Self, T)> {
        for _ in 0..ATTEMPTS {
            let (before, version) = Self::load(storage, secrets).await?;
            let mut after = before.clone();
            let outcome = change(&mut after)?;
            if after == before {
                return Ok((after, outcome));
            }
            match file(storage, version)?
                .create_json(&after.clone().with_bodies(|body| secrets.sealed(body)))
                .await
            {
                Err(error) if error.kind == Kind::Conflict => continue,
                written => written?,
            }
            if let Some(old) = version.checked_sub(KEPT_VERSIONS) {
                file(storage, old)?.delete().await.ok();
            }
            return Ok((after, outcome));
        }
        bail!(
            Conflict,
            "other writers keep changing the catalog; try again"
        )
    }
}

fn file(storage: &Location, version: u64) -> Result<Location> {
    storage.join(&format!("_catalog/{version:020}.json"))
}
