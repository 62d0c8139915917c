//! The lakehouse by name: what the catalog says of each table, and where paths and tables lie.

use std::sync::Arc;

use lakeloom_sql::diagnostic::{Error, Kind, Result, closest};
use lakeloom_sql::name::{SchemaName, TableName};
use parking_lot::Mutex;

use crate::location::Location;
use crate::project::paths::Paths;
use crate::project::settings::Settings;
use crate::storage::catalog::{Catalog, Entry, Storage};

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
        paths.locate(settings.storage.as_deref().unwrap_or("lakehouse"))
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
        self.catalog().require_schema(name, &self.settings.schema)
    }

    pub fn entry(&self, name: &TableName) -> Result<Entry> {
        self.catalog()
            .tables
            .get(name)
            .cloned()
            .ok_or_else(|| self.no_such_table(name, []))
    }

    /// `others` are further names that the user may have meant.
    pub(crate) fn no_such_table(
        &self,
        name: &TableName,
        others: impl IntoIterator<Item = TableName>,
    ) -> Error {
        let catalog = self.catalog();
        let listed = catalog
            .tables
            .iter()
            .filter(|(_, entry)| !entry.private)
            .map(|(name, _)| name.clone());
        let mut known: Vec<_> = listed.chain(others).collect();
        known.sort_by_key(|other| other.schema != name.schema);
        let error = Kind::NotFound.error(format!("there is no table or view `{name}`"));
        let close = closest(&name.table, known.iter().map(|other| &other.table));
        match known
            .iter()
            .find(|other| Some(&other.table) == close.as_ref())
        {
            Some(other) if other.schema == name.schema => {
                error.help(format!("did you mean `{}`?", other.table))
            }
            Some(other) => error.help(format!("did you mean `{other}`?")),
            None => match self.require_schema(&name.schema) {
                Err(missing) => missing
                    .help
                    .into_iter()
                    .fold(error.help(missing.message), |error, help| error.help(help)),
                Ok(()) => error,
            },
        }
    }

    pub fn locate(&self, path: &str) -> Result<Location> {
        let plain = path.strip_prefix("dbfs:").unwrap_or(path);
        let is_mapped = self.paths.maps_volume(path);
        let Some(rest) = plain.strip_prefix("/Volumes/").filter(|_| !is_mapped) else {
            return self.paths.locate(path);
        };
        let parts: Vec<_> = rest.splitn(4, '/').collect();
        let volume = TableName::try_from(parts[..parts.len().min(3)].join(".").to_lowercase()).ok();
        match volume.and_then(|volume| self.catalog().volumes.get(&volume).cloned().flatten()) {
            Some(location) => self
                .paths
                .locate(&location)?
                .join(parts.get(3).map_or("", |rest| rest.trim_start_matches('/'))),
            None => self.paths.folder.join(&format!("volumes/{rest}")),
        }
    }

    /// Whether `path` is the top of a volume that the catalog has.
    pub(crate) fn is_volume(&self, path: &str) -> bool {
        let name = path
            .trim_start_matches("dbfs:")
            .trim_end_matches('/')
            .strip_prefix("/Volumes/");
        let name =
            name.and_then(|name| TableName::try_from(name.replace('/', ".").to_lowercase()).ok());
        name.is_some_and(|name| self.catalog().volumes.contains_key(&name))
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

    /// Fails if a table of the catalog lies at `root`, above it or below it: each would take the other's files for its own.
    pub(crate) fn check_no_table_around(&self, root: &Location) -> Result<()> {
        for (name, entry) in &self.catalog().tables {
            if self
                .folder_of(entry)
                .is_some_and(|other| other.overlaps(root))
            {
                let error = Kind::Duplicate.error(format!(
                    "the location {} overlaps with that of `{name}`",
                    self.paths.shown(root)
                ));
                return Err(error.help("give each table a folder of its own"));
            }
        }
        Ok(())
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

    /// None for a view, and for a LOCATION that leads nowhere on this machine.
    pub(crate) fn folder_of(&self, entry: &Entry) -> Option<Location> {
        self.root(entry.storage.as_ref()?).ok()
    }

    pub fn root(&self, storage: &Storage) -> Result<Location> {
        match storage {
            Storage::Managed(folder) => self.folder.join(folder),
            Storage::External(location) => self.locate(location),
        }
    }
}
