//! The lakehouse by name: what the catalog says of each table, and where paths and tables lie.

use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, closest};
use lakeloom_sql::name::{SchemaName, TableName};
use parking_lot::Mutex;

use super::about::Object;
use super::catalog::{Catalog, Entry, Storage};
use super::warehouse::below_warehouse;
use crate::digest::digest;
use crate::location::Location;
use crate::project::paths::Paths;
use crate::project::settings::Settings;

/// The catalog as one request sees it, with its own changes.
pub struct Lakehouse {
    /// Where the catalog and the managed tables lie.
    pub folder: Location,
    pub paths: Arc<Paths>,
    settings: Arc<Settings>,
    catalog: Mutex<Arc<Catalog>>,
}

impl Lakehouse {
    /// Where a project's lakehouse lies, or is to be made.
    pub(crate) fn folder_for(settings: &Settings, paths: &Paths) -> Result<Location> {
        let chosen = settings.scratch.as_ref().or(settings.storage.as_ref());
        paths.locate_setting(chosen.map_or("lakehouse", String::as_str))
    }

    /// Reads the catalog.
    pub async fn open(settings: Arc<Settings>, paths: Arc<Paths>) -> Result<Self> {
        let folder = Self::folder_for(&settings, &paths)?;
        let (catalog, _) = Catalog::load(&folder, &settings.secrets).await?;
        Ok(Self {
            folder,
            paths,
            settings,
            catalog: Mutex::new(Arc::new(catalog)),
        })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    /// Stores a change of the catalog, which this request sees from then on.
    pub(crate) async fn update_catalog<T>(
        &self,
        change: impl Fn(&mut Catalog) -> Result<T>,
    ) -> Result<T> {
        let (catalog, outcome) =
            Catalog::update(&self.folder, &self.settings.secrets, change).await?;
        *self.catalog.lock() = Arc::new(catalog);
        Ok(outcome)
    }

    pub(crate) fn require_schema(&self, name: &SchemaName) -> Result<()> {
        if self.settings.scratch.is_some() {
            return Ok(());
        }
        self.catalog().require_schema(name, &self.settings.schema)
    }

    /// Creates a schema and its catalog, unless it is there.
    pub(crate) async fn ensure_schema(&self, name: &SchemaName) -> Result<()> {
        if self.require_schema(name).is_ok() {
            return Ok(());
        }
        let add_schema = |catalog: &mut Catalog| {
            catalog.add_schema(name);
            Ok(())
        };
        self.update_catalog(add_schema).await
    }

    /// The schema in which a session of this project starts.
    pub(crate) fn default_schema(&self) -> &SchemaName {
        &self.settings.schema
    }

    /// Fails unless the catalog has the object.
    pub(crate) fn require(&self, object: &Object) -> Result<()> {
        let catalog = self.catalog();
        let (name, known) = match object {
            Object::Catalog(name) => return catalog.require_catalog(name, self.default_schema()),
            Object::Schema(name) => return self.require_schema(name),
            Object::Table(name) => return self.entry(name).map(drop),
            Object::Volume(name) => (name, catalog.volumes.keys().collect_vec()),
            Object::Function(name) => (name, catalog.functions.keys().collect_vec()),
        };
        if known.contains(&name) {
            return Ok(());
        }
        let error = Kind::NotFound.error(format!("there is no {} `{name}`", object.kind()));
        Err(error.suggest(&name.table, known.iter().map(|other| &other.table)))
    }

    pub fn entry(&self, name: &TableName) -> Result<Entry> {
        match self.catalog().tables.get(name) {
            Some(entry) => Ok(entry.clone()),
            None => Err(self.no_such_table(name, [])),
        }
    }

    /// The error for an unknown table. `others` are further names that the user may have meant.
    pub(crate) fn no_such_table(
        &self,
        name: &TableName,
        others: impl IntoIterator<Item = TableName>,
    ) -> Error {
        let mut error = Kind::NotFound.error(format!("there is no table or view `{name}`"));
        if let Some(meant) = self.closest_table(name, others) {
            if meant.schema == name.schema {
                return error.help(format!("did you mean `{}`?", meant.table));
            }
            return error.help(format!("did you mean `{meant}`?"));
        }
        if let Err(no_schema) = self.require_schema(&name.schema) {
            error = error.help(no_schema.message);
            for help in no_schema.help {
                error = error.help(help);
            }
        }
        error
    }

    /// The table that `name` may be a misspelling of. One of the same schema goes first.
    fn closest_table(
        &self,
        name: &TableName,
        others: impl IntoIterator<Item = TableName>,
    ) -> Option<TableName> {
        let catalog = self.catalog();
        let public = catalog.tables.iter().filter(|(_, entry)| !entry.private);
        let mut known: Vec<_> = public.map(|(name, _)| name.clone()).chain(others).collect();
        known.sort_by_key(|other| other.schema != name.schema);
        let close = closest(&name.table, known.iter().map(|other| &other.table))?;
        known.into_iter().find(|other| other.table == close)
    }

    /// Finds a path as the user wrote it, which may lead into a volume or a table of the catalog.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let path = &*self.paths.with_slashes(path);
        if let Some(rest) = below_warehouse(path) {
            return match self.locate_in_warehouse(rest) {
                Some(found) => Ok(found),
                None if self.paths.maps(path) => self.paths.locate(path),
                None => self.paths.folder.join(&format!("spark-warehouse/{rest}")),
            };
        }
        let plain = path.strip_prefix("dbfs:").unwrap_or(path);
        match plain.strip_prefix("/Volumes/") {
            Some(rest) if !self.paths.maps_volume(path) => self.locate_in_volume(rest),
            _ => self.paths.locate(path),
        }
    }

    /// Finds `catalog/schema/volume/path`: below the volume's LOCATION, or else in the project.
    fn locate_in_volume(&self, path: &str) -> Result<Location> {
        let mut parts = path.splitn(4, '/');
        let volume = parts.by_ref().take(3).join(".");
        let inner = parts.next().unwrap_or("").trim_start_matches('/');
        if let Ok(volume) = TableName::try_from(volume.to_lowercase())
            && let Some(Some(location)) = self.catalog().volumes.get(&volume)
        {
            return self.paths.locate(location)?.join(inner);
        }
        self.paths.folder.join(&format!("volumes/{path}"))
    }

    /// The volume of the catalog in which a `path` lies, if there is one.
    pub(super) fn volume_of(&self, path: &str) -> Option<TableName> {
        let inner = path.trim_start_matches("dbfs:").strip_prefix("/Volumes/")?;
        let name = TableName::try_from(inner.split('/').take(3).join(".").to_lowercase()).ok()?;
        self.catalog().volumes.contains_key(&name).then_some(name)
    }

    /// Whether `path` is the top of a volume that the catalog has.
    pub(crate) fn is_volume(&self, path: &str) -> bool {
        let slashes = path.trim_end_matches('/').matches('/').count();
        slashes == "/Volumes/catalog/schema/volume".matches('/').count()
            && self.volume_of(path).is_some()
    }

    /// Finds a path whose files may be replaced or removed.
    pub(crate) fn locate_for_writing(&self, path: &str) -> Result<Location> {
        let found = self.locate(path)?;
        if found.holds(&self.paths.folder) || found.overlaps(&self.folder) {
            let error = Kind::Invalid.error(format!(
                "'{path}' is or holds the project or its lakehouse, or lies in that"
            ));
            return Err(error.help("choose a folder of its own, such as Files/out"));
        }
        Ok(found)
    }

    /// The folder with the checkpoint of each of the pipeline's flows into a sink.
    pub(crate) fn sink_checkpoints(&self) -> Result<Location> {
        let Settings { name, home, .. } = self.settings.as_ref();
        let owner = digest([name].into_iter().chain(home));
        self.folder.join(&format!("_sinks/{owner}"))
    }

    /// The tables whose own folder is `root`, lies above it or lies below it.
    pub(crate) fn tables_around(&self, root: &Location) -> Vec<TableName> {
        let catalog = self.catalog();
        let is_around = |entry| self.folder_of(entry).is_some_and(|own| own.overlaps(root));
        let tables = catalog.tables.iter().filter(|(_, entry)| is_around(entry));
        tables.map(|(name, _)| name.clone()).collect()
    }

    /// The same for the tables that only read the user's files, each with its LOCATION.
    pub(crate) fn file_tables_around(&self, root: &Location) -> Vec<(TableName, Location)> {
        let mut tables = Vec::new();
        for (name, entry) in &self.catalog().tables {
            if let (Some(_), Some(storage)) = (&entry.files, &entry.storage)
                && let Ok(own) = self.root(storage)
                && own.overlaps(root)
            {
                tables.push((name.clone(), own));
            }
        }
        tables
    }

    /// Fails if a table lies around `root`: each would take the other's files for its own.
    pub(crate) fn check_no_table_around(&self, root: &Location) -> Result<()> {
        self.check_no_other_table_around(root, None)
    }

    /// The same, for any table but `own`.
    pub(crate) fn check_no_other_table_around(
        &self,
        root: &Location,
        own: Option<&TableName>,
    ) -> Result<()> {
        let mut tables = self.tables_around(root).into_iter();
        let Some(name) = tables.find(|name| Some(name) != own) else {
            return Ok(());
        };
        let shown = self.paths.shown(root);
        let message = format!("the location {shown} overlaps with that of `{name}`");
        Err(Kind::Duplicate
            .error(message)
            .help("give each table a folder of its own"))
    }

    /// Fails if the folder of a new table has files, which VACUUM would take for the table's.
    pub(crate) async fn check_empty(&self, root: &Location) -> Result<()> {
        let files = root.list().await?;
        let mut names = files
            .iter()
            .filter_map(|file| root.relative(&file.location));
        let Some(name) = names.find(|name| !name.starts_with(['.', '_']) || name.contains('='))
        else {
            return Ok(());
        };
        let shown = self.paths.shown(root);
        let error = Kind::Duplicate.error(format!(
            "the location {shown} has files that are no Delta table, such as {name}"
        ));
        Err(error.help("choose an empty folder, and read those files with `read_files`"))
    }

    /// The folder that belongs to an entry's table. A view has none, nor has a table that only
    /// reads the user's files, nor a LOCATION that leads nowhere on this machine.
    pub(crate) fn folder_of(&self, entry: &Entry) -> Option<Location> {
        match entry.storage.as_ref()? {
            Storage::External(_) if entry.files.is_some() => None,
            storage => self.root(storage).ok(),
        }
    }

    /// The folder that `storage` stands for.
    pub fn root(&self, storage: &Storage) -> Result<Location> {
        match storage {
            Storage::Managed(folder) => self.folder.join(folder),
            Storage::InSchema(location) | Storage::External(location) => self.locate(location),
        }
    }
}
