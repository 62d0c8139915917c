//! Which catalogs, schemas, volumes, tables, views and functions there are.
//!
//! Each change writes the whole catalog as the next numbered file, and only if that file does not
//! exist. So two writers cannot lose each other's changes, and no lock can go stale.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::{ObjectKind, SecurableKind};
use lakeloom_sql::user::{DEFAULT_USER, User};
use object_store::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::about::{About, Object};
use super::on_spark::OnSpark;
use super::table::Metadata;
use crate::location::{Document, Location};
use crate::project::settings::Settings;

/// How many versions of the catalog stay in the lakehouse.
const KEPT_VERSIONS: u64 = 100;
/// How often a change is tried while other writers come first.
const ATTEMPTS: usize = 50;
/// The schemas that every catalog has: Databricks' default schema, and Fabric's.
const BUILT_IN_SCHEMAS: [&str; 2] = ["default", "dbo"];
/// The catalogs that a platform has from the start. They are listed once they hold something.
const PLATFORM_CATALOGS: [&str; 4] = ["samples", "hive_metastore", "spark_catalog", "workspace"];

/// Everything that has a name in a lakehouse.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub catalogs: BTreeSet<String>,
    pub schemas: BTreeSet<SchemaName>,
    /// The volumes, with the LOCATION of each external one.
    pub volumes: BTreeMap<TableName, Option<String>>,
    pub tables: BTreeMap<TableName, Entry>,
    #[serde(default)]
    pub functions: BTreeMap<TableName, Definition>,
    /// The notes about each object that has any.
    #[serde(default)]
    pub about: BTreeMap<Object, About>,
    /// The tables that UNDROP can bring back, in the order in which they were dropped.
    #[serde(default)]
    pub dropped: Vec<Dropped>,
}

/// A table that has been dropped, and whose files are still there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub name: TableName,
    pub entry: Entry,
    pub about: About,
    pub at: DateTime<Utc>,
}

/// A table whose files are not Delta's, and so say nothing of the table themselves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileTable {
    pub format: String,
    pub options: BTreeMap<String, String>,
    pub metadata: Metadata,
}

/// What the catalog knows of a table or view.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: ObjectKind,
    /// Where its rows lie, if it has any.
    pub storage: Option<Storage>,
    /// The query of a view or a lake view.
    pub definition: Option<Definition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<FileTable>,
    /// The pipeline that writes it.
    pub owner: Option<String>,
    /// The [`Settings::home`] of the project that last defined it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
    /// Whether its pipeline has stopped defining it.
    pub inactive: bool,
    /// Whether only its own pipeline sees it.
    pub private: bool,
    /// Spark's table, while the dataset's rows are those that Spark has written. `storage` keeps
    /// the last local ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spark: Option<OnSpark>,
}

/// The folder of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    /// A folder below the lakehouse's, which goes when the table is dropped.
    Managed(String),
    /// A folder below its schema's LOCATION, which goes when the table is dropped.
    InSchema(String),
    /// A LOCATION, as the user wrote it.
    External(String),
}

/// The stored text of a view or a function, with what it takes to resolve it again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The CREATE statement from after its name.
    pub body: String,
    /// The schema that completes the names in it.
    pub schema: SchemaName,
    pub dialect: Dialect,
}

impl Document for Catalog {
    /// Format 1 has no functions, notes, dropped tables or tables of files.
    const FORMAT: u32 = 2;
}

impl Entry {
    pub fn new(kind: ObjectKind) -> Self {
        Self {
            kind,
            storage: None,
            definition: None,
            files: None,
            owner: None,
            home: None,
            inactive: false,
            private: false,
            spark: None,
        }
    }

    /// Whether the entry belongs to this project, and not to a namesake in another folder.
    pub(crate) fn is_owned_by(&self, settings: &Settings) -> bool {
        let Some(owner) = &self.owner else {
            return false;
        };
        let is_elsewhere =
            self.home.is_some() && settings.home.is_some() && self.home != settings.home;
        settings.owns(owner) && !is_elsewhere
    }

    /// Fails unless this pipeline may write the entry.
    pub(crate) fn check_owner(&self, name: &TableName, settings: &Settings) -> Result<()> {
        let Some(owner) = &self.owner else {
            let kind = self.kind;
            let message = format!("`{name}` already exists, as a {kind} outside the pipeline");
            let error = Kind::Duplicate.error(message);
            return Err(error.help("drop it, or choose another name"));
        };
        if self.is_owned_by(settings) {
            return Ok(());
        }
        let rename = format!("set `name: {owner}` in pipeline.yml");
        if settings.owns(owner) {
            let error = Kind::Duplicate.error(format!(
                "`{name}` belongs to a project in another folder that is also called '{owner}'"
            ));
            return Err(error.help(format!("if this is that project, {rename}")));
        }
        let error = Kind::Duplicate.error(format!("`{name}` belongs to the pipeline '{owner}'"));
        Err(error.help(format!("if this is that pipeline, {rename}")))
    }

    /// Fails while Spark writes the table, whose files and checkpoints must stay as it has left
    /// them.
    pub(crate) fn check_local(&self, name: &TableName) -> Result<()> {
        if self.spark.is_none() {
            return Ok(());
        }
        let error = Kind::Invalid.error(format!(
            "Spark has written the rows of `{name}`, and only Spark can change them"
        ));
        Err(error.remedy("build it here again", Fix::full_refresh(name)))
    }

    /// Whether it is a dataset that a statement has made: a lake view, or a materialized view or
    /// streaming table outside a pipeline.
    pub(crate) fn is_stored_dataset(&self) -> bool {
        self.kind.has_rows() && self.definition.is_some()
    }

    /// What Unity Catalog calls its kind.
    pub(crate) fn table_type(&self) -> String {
        match (self.kind, &self.storage) {
            (ObjectKind::Table | ObjectKind::FileTable, Some(Storage::External(_))) => {
                "EXTERNAL".into()
            }
            (ObjectKind::Table | ObjectKind::FileTable, _) => "MANAGED".into(),
            (kind, _) => kind.to_string().to_uppercase().replace(' ', "_"),
        }
    }

    /// The format of its files, if it has any.
    pub(crate) fn format(&self) -> Option<&str> {
        match &self.files {
            Some(files) => Some(&files.format),
            None => self.kind.has_rows().then_some("delta"),
        }
    }

    /// The statement that makes this view under its present name.
    pub fn statement(&self, name: &TableName) -> Option<String> {
        let body = &self.definition.as_ref()?.body;
        let kind = self.kind.to_string().to_uppercase();
        Some(format!("CREATE {kind} {} {body}", name.quoted()))
    }
}

impl Storage {
    /// The folder for a new table: its LOCATION, or else a managed one.
    pub(crate) fn choose(name: &TableName, location: Option<&String>) -> Self {
        if let Some(location) = location {
            return Self::External(location.clone());
        }
        // The random part keeps a new table clear of what a dropped or renamed one left behind.
        let id = random_suffix();
        let SchemaName { catalog, schema } = &name.schema;
        Self::Managed(format!("{catalog}/{schema}/{}-{id}", name.table))
    }
}

impl Catalog {
    /// The notes about an object. They are blank if it has none.
    pub(crate) fn about(&self, object: &Object) -> About {
        self.about.get(object).cloned().unwrap_or_default()
    }

    /// The notes about an object, to change them.
    pub(crate) fn about_mut(&mut self, object: &Object) -> &mut About {
        self.about.entry(object.clone()).or_default()
    }

    /// What the platforms call a volume, by whether it has a location of its own.
    pub(crate) fn volume_type(&self, name: &TableName) -> &'static str {
        match self.volumes.get(name) {
            Some(Some(_)) => "EXTERNAL",
            _ => "MANAGED",
        }
    }

    /// The function that a call of `name` means while `schema` is in use.
    pub(crate) fn function_called(&self, name: &str, schema: &SchemaName) -> Option<TableName> {
        let parts: Vec<_> = name.split('.').map(str::to_owned).collect();
        let name = schema.complete(&parts).ok()?;
        self.functions.contains_key(&name).then_some(name)
    }

    /// Makes `user` the owner of an object that they have just created.
    pub(crate) fn set_creator(&mut self, object: &Object, user: &User) {
        if user.name != DEFAULT_USER {
            self.about_mut(object).owner = Some(user.name.clone());
        }
    }

    /// Forgets the notes that are blank, and those about what a schema no longer holds.
    fn tidy_notes(&mut self) {
        self.about.retain(|object, about| {
            let exists = match object {
                Object::Catalog(_) | Object::Schema(_) => true,
                Object::Table(name) => self.tables.contains_key(name),
                Object::Volume(name) => self.volumes.contains_key(name),
                Object::Function(name) => self.functions.contains_key(name),
            };
            exists && *about != About::default()
        });
    }

    /// The folder for a new table: its LOCATION, one in its schema's, or else a managed one.
    pub(crate) fn storage_for(&self, name: &TableName, location: Option<&String>) -> Storage {
        match self.about(&Object::Schema(name.schema.clone())).location {
            Some(folder) if location.is_none() => {
                let mut folder = format!("{}/{}", folder.trim_end_matches('/'), name.table);
                // A table that has been renamed keeps its folder.
                let wanted = Some(Storage::InSchema(folder.clone()));
                if self.tables.values().any(|entry| entry.storage == wanted) {
                    folder = format!("{folder}-{}", random_suffix());
                }
                Storage::InSchema(folder)
            }
            _ => Storage::choose(name, location),
        }
    }

    /// The catalogs that were created, and those that exist without that.
    pub(crate) fn catalog_names(&self, default: &SchemaName) -> BTreeSet<String> {
        let mut names = self.catalogs.clone();
        names.insert("main".to_owned());
        names.insert(default.catalog.clone());
        let schemas = self
            .schemas
            .iter()
            .chain(self.tables.keys().map(|name| &name.schema));
        let used = schemas.map(|schema| &schema.catalog);
        names.extend(
            used.filter(|name| PLATFORM_CATALOGS.contains(&name.as_str()))
                .cloned(),
        );
        names
    }

    /// The schemas that were created, and those that exist without that.
    pub(crate) fn schema_names(&self, default: &SchemaName) -> BTreeSet<SchemaName> {
        let mut names = self.schemas.clone();
        names.insert(default.clone());
        for catalog in self.catalog_names(default) {
            for schema in BUILT_IN_SCHEMAS {
                names.insert(SchemaName {
                    catalog: catalog.clone(),
                    schema: schema.into(),
                });
            }
        }
        names
    }

    /// All objects of one kind, but for private tables and global temporary views.
    pub(crate) fn objects(&self, kind: SecurableKind, default: &SchemaName) -> Vec<Object> {
        match kind {
            SecurableKind::Catalog => {
                let names = self.catalog_names(default).into_iter();
                names.map(Object::Catalog).collect()
            }
            SecurableKind::Schema => {
                let names = self.schema_names(default).into_iter();
                names.map(Object::Schema).collect()
            }
            SecurableKind::Table => self
                .tables
                .iter()
                .filter(|(name, entry)| !entry.private && name.schema != SchemaName::global_temp())
                .map(|(name, _)| Object::Table(name.clone()))
                .collect(),
            SecurableKind::Volume => self.volumes.keys().cloned().map(Object::Volume).collect(),
            SecurableKind::Function => self
                .functions
                .keys()
                .cloned()
                .map(Object::Function)
                .collect(),
        }
    }

    pub(crate) fn require_catalog(&self, name: &str, default: &SchemaName) -> Result<()> {
        let known = self.catalog_names(default);
        if known.contains(name) || PLATFORM_CATALOGS.contains(&name) {
            return Ok(());
        }
        let error = Kind::NotFound
            .error(format!("there is no catalog `{name}`"))
            .suggest(name, known);
        Err(error.help(format!(
            "run `CREATE CATALOG {name}`, or make it the default with \
             `catalog: {name}` in pipeline.yml"
        )))
    }

    pub(crate) fn require_schema(&self, name: &SchemaName, default: &SchemaName) -> Result<()> {
        if *name == SchemaName::global_temp() {
            return Ok(());
        }
        self.require_catalog(&name.catalog, default)?;
        let known = self.schema_names(default);
        if known.contains(name)
            || is_sample_schema(name)
            || BUILT_IN_SCHEMAS.contains(&name.schema.as_str())
        {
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

    /// Takes over the entries of a project of the same name in another folder. That project is
    /// this one, moved, if this one `defines` all its active datasets.
    pub(crate) fn adopt(&mut self, settings: &Settings, defines: &HashSet<TableName>) {
        let is_namesake = |entry: &Entry| {
            entry.owner.as_ref() == Some(&settings.name) && !entry.is_owned_by(settings)
        };
        let mut is_moved_from = HashMap::new();
        for (name, entry) in &self.tables {
            if is_namesake(entry) && !entry.inactive {
                let defines_all = is_moved_from.entry(entry.home.clone()).or_insert(true);
                *defines_all &= defines.contains(name);
            }
        }
        for entry in self.tables.values_mut() {
            if is_namesake(entry) && is_moved_from.get(&entry.home) == Some(&true) {
                entry.home.clone_from(&settings.home);
            }
        }
    }

    /// This catalog with each stored query and option rewritten.
    fn with_bodies(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        for entry in self.tables.values_mut() {
            if let Some(definition) = &mut entry.definition {
                definition.body = rewrite(&definition.body);
            }
            for value in entry
                .files
                .iter_mut()
                .flat_map(|files| files.options.values_mut())
            {
                *value = rewrite(value);
            }
        }
        for definition in self.functions.values_mut() {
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
        let Some(newest) = files.iter().filter_map(version_of).max() else {
            return Ok((Self::default(), 0));
        };
        let stored: Self = file(storage, newest)?.read_json().await?;
        Ok((stored.with_bodies(|body| secrets.opened(body)), newest + 1))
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
            after.tidy_notes();
            if after == before {
                return Ok((after, outcome));
            }
            let sealed = after.clone().with_bodies(|body| secrets.sealed(body));
            match file(storage, version)?.create_json(&sealed).await {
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

fn random_suffix() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()
}

/// The file that holds a version of the catalog.
fn file(storage: &Location, version: u64) -> Result<Location> {
    storage.join(&format!("_catalog/{version:020}.json"))
}

/// The version that a file holds, if it is one of the catalog's.
fn version_of(file: &ObjectMeta) -> Option<u64> {
    let name = file.location.filename()?;
    name.strip_suffix(".json")?.parse().ok()
}

/// Whether the schema is one of Databricks' samples whose tables have look-alikes.
pub(crate) fn is_sample_schema(name: &SchemaName) -> bool {
    name.catalog == "samples" && ["nyctaxi", "tpch"].contains(&name.schema.as_str())
}
