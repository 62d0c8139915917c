//! The lakehouse as one statement or update sees it: one reading of the clock, and each table opened once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::StreamExt;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result, closest};
use lakeloom_sql::functions::UserFunctions;
use lakeloom_sql::name::{SchemaName, TableName};
use object_store::ObjectMeta;
use parking_lot::Mutex;
use url::Url;

use crate::catalog::{Catalog, Entry, OnSpark, Storage};
use crate::engine::Engine;
use crate::files::Inferred;
use crate::host::Host;
use crate::location::Location;
use crate::progress::Progress;
use crate::settings::Settings;
use crate::table::rewrite::{Rewriter, due_for_merging};
use crate::table::{DataFile, Snapshot, TableStore, Transaction, conflict, discard};

/// Folders that exist only on a vendor's platform.
const PLATFORM_FOLDERS: [&str; 7] = [
    "/mnt/",
    "/dbfs/",
    "/FileStore/",
    "/databricks-datasets/",
    "/Workspace/",
    "/lakehouse/",
    "/Repos/",
];

const TABLES_AT_ONCE: usize = 6;

/// What stays the same for as long as a project is open.
pub struct Project {
    pub host: Arc<dyn Host>,
    pub folder: Location,
    pub settings: Settings,
    pub engine: Engine,
    /// Keeps rows in the order in which they are stored.
    pub ordered_engine: Engine,
    pub diagnostics: Diagnostics,
    /// Updates follow each other without end.
    pub continuous: bool,
    /// Fixes the clock.
    pub now: Option<DateTime<Utc>>,
    pub functions: UserFunctions,
    /// The columns that were found in files.
    pub inferred: Memo<Inferred>,
}

impl Project {
    /// Finds a path that is not in a volume.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let mappings = self.settings.paths.iter().filter_map(|(prefix, target)| {
            let rest = path.strip_prefix(prefix.trim_end_matches('/'))?;
            (rest.is_empty() || rest.starts_with('/')).then_some((rest, target))
        });
        match mappings.min_by_key(|(rest, _)| rest.len()) {
            Some((rest, target)) => self
                .locate_unmapped(target)?
                .join(rest.trim_start_matches('/')),
            None => self.locate_unmapped(path),
        }
    }

    fn locate_unmapped(&self, path: &str) -> Result<Location> {
        let unmapped = |prefix: &str| {
            let error = Kind::NotFound.error(format!("{path} is not a path on this machine"));
            error.help(format!(
                "add a folder for it to pipeline.yml:\npaths:\n  \"{prefix}\": data/"
            ))
        };
        if let Some(folder) = PLATFORM_FOLDERS
            .iter()
            .find(|folder| path.starts_with(*folder))
        {
            return Err(unmapped(folder));
        }
        match path
            .split_once(":/")
            .filter(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric()))
        {
            None => self.folder.join(path),
            // It would be shown in messages, and stored with progress.
            Some(_)
                if Url::parse(path).is_ok_and(|url| {
                    url.password().is_some() || url.query().is_some_and(|it| it.contains('='))
                }) =>
            {
                Err(Kind::Invalid
                    .error("a URL cannot hold credentials")
                    .help("put them in environment variables"))
            }
            Some((scheme, rest)) => {
                let authority = rest
                    .strip_prefix('/')
                    .map(|rest| format!("/{}/", rest.split('/').next().unwrap_or_default()));
                let prefix = format!("{scheme}:/{}", authority.unwrap_or_default());
                let url = Url::parse(path).map_err(|_| unmapped(&prefix))?;
                self.host.locate(&url).map_err(|error| match error.kind {
                    Kind::Unsupported => error
                        .help
                        .into_iter()
                        .fold(unmapped(&prefix), |error, help| error.help(help)),
                    _ => error,
                })
            }
        }
    }

    /// From the project's folder if it lies in that, and else whole.
    pub fn shown(&self, place: &Location) -> String {
        let inside = self
            .folder
            .relative(&place.path)
            .filter(|_| self.folder.holds(place));
        inside.map_or_else(|| place.to_string(), str::to_owned)
    }

    pub fn storage(&self) -> Result<Location> {
        self.locate(self.settings.storage.as_deref().unwrap_or("lakehouse"))
    }

    pub fn tables(&self) -> &dyn TableStore {
        self.host.tables()
    }
}

pub struct Lakehouse {
    pub project: Arc<Project>,
    pub storage: Location,
    pub now: DateTime<Utc>,
    catalog: Mutex<Arc<Catalog>>,
    snapshots: Memo<Option<Snapshot>>,
    progress: Memo<Option<(i64, Progress)>>,
    /// An update reads the files that were there when it first looked.
    pub listings: Memo<Arc<[ObjectMeta]>>,
}

/// Remembers results by key.
pub struct Memo<T>(Mutex<HashMap<String, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub async fn get(&self, key: String, make: impl Future<Output = Result<T>>) -> Result<T> {
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let made = make.await?;
        Ok(self.0.lock().entry(key).or_insert(made).clone())
    }
}

impl Lakehouse {
    pub async fn open(project: Arc<Project>) -> Result<Arc<Self>> {
        let (storage, now) = (
            project.storage()?,
            project.now.unwrap_or_else(|| project.host.now()),
        );
        let catalog = Mutex::new(Arc::new(
            Catalog::load(&storage, &project.settings.secrets).await?.0,
        ));
        let (snapshots, progress, listings) = Default::default();
        Ok(Arc::new(Self {
            project,
            storage,
            now,
            catalog,
            snapshots,
            progress,
            listings,
        }))
    }

    pub fn report(&self, diagnostic: Error) {
        self.project.diagnostics.push(diagnostic);
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub async fn update_catalog<T>(&self, change: impl Fn(&mut Catalog) -> Result<T>) -> Result<T> {
        let (catalog, outcome) =
            Catalog::update(&self.storage, &self.project.settings.secrets, change).await?;
        *self.catalog.lock() = Arc::new(catalog);
        Ok(outcome)
    }

    pub fn require_schema(&self, name: &SchemaName) -> Result<()> {
        self.catalog()
            .require_schema(name, &self.project.settings.schema)
    }

    pub fn entry(&self, name: &TableName) -> Result<Entry> {
        self.catalog()
            .tables
            .get(name)
            .cloned()
            .ok_or_else(|| self.no_such_table(name, []))
    }

    /// `others` are further names that the user may have meant.
    pub fn no_such_table(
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
        let is_mapped = self
            .project
            .settings
            .paths
            .keys()
            .any(|prefix| prefix.contains("/Volumes") && path.starts_with(prefix));
        let Some(rest) = plain.strip_prefix("/Volumes/").filter(|_| !is_mapped) else {
            return self.project.locate(path);
        };
        let parts: Vec<_> = rest.splitn(4, '/').collect();
        let volume = TableName::try_from(parts[..parts.len().min(3)].join(".").to_lowercase()).ok();
        match volume.and_then(|volume| self.catalog().volumes.get(&volume).cloned().flatten()) {
            Some(location) => self
                .project
                .locate(&location)?
                .join(parts.get(3).map_or("", |rest| rest.trim_start_matches('/'))),
            None => self.project.folder.join(&format!("volumes/{rest}")),
        }
    }

    /// Whether `path` is the top of a volume that the catalog has.
    pub fn is_volume(&self, path: &str) -> bool {
        let name = path
            .trim_start_matches("dbfs:")
            .trim_end_matches('/')
            .strip_prefix("/Volumes/");
        let name =
            name.and_then(|name| TableName::try_from(name.replace('/', ".").to_lowercase()).ok());
        name.is_some_and(|name| self.catalog().volumes.contains_key(&name))
    }

    /// Finds a path whose files may be replaced or removed.
    pub fn locate_for_writing(&self, path: &str) -> Result<Location> {
        let found = self.locate(path)?;
        if found.holds(&self.project.folder) || found.overlaps(&self.storage) {
            let error = Kind::Invalid.error(format!(
                "'{path}' is or holds the project or its lakehouse, or lies in that"
            ));
            return Err(error.help("choose a folder of its own, such as Files/out"));
        }
        Ok(found)
    }

    /// Fails if a table of the catalog lies at `root`, above it or below it: each would take the other's files for its own.
    pub fn check_no_table_around(&self, root: &Location) -> Result<()> {
        for (name, entry) in &self.catalog().tables {
            if self
                .folder_of(entry)
                .is_some_and(|other| other.overlaps(root))
            {
                let error = Kind::Duplicate.error(format!(
                    "the location {} overlaps with that of `{name}`",
                    self.project.shown(root)
                ));
                return Err(error.help("give each table a folder of its own"));
            }
        }
        Ok(())
    }

    /// Fails if the folder of a new table has files, which VACUUM would take for the table's.
    pub async fn check_empty(&self, root: &Location) -> Result<()> {
        let files = root.list().await?;
        let mut names = files
            .iter()
            .filter_map(|file| root.relative(&file.location));
        let Some(name) = names.find(|name| !name.starts_with(['.', '_']) || name.contains('='))
        else {
            return Ok(());
        };
        let shown = self.project.shown(root);
        let error = Kind::Duplicate.error(format!(
            "the location {shown} has files that are no Delta table, such as {name}"
        ));
        Err(error.help("choose an empty folder, and read those files with `read_files`"))
    }

    /// None for a view, and for a LOCATION that leads nowhere on this machine.
    pub fn folder_of(&self, entry: &Entry) -> Option<Location> {
        self.root(entry.storage.as_ref()?).ok()
    }

    pub fn root(&self, storage: &Storage) -> Result<Location> {
        match storage {
            Storage::Managed(folder) => self.storage.join(folder),
            Storage::External(location) => self.locate(location),
        }
    }

    pub async fn snapshot(&self, root: &Location) -> Result<Option<Snapshot>> {
        self.snapshots
            .get(root.to_string(), self.project.tables().snapshot(root, None))
            .await
    }

    /// Reads the logs of these tables at once. An error comes again where the table is needed.
    pub async fn open_all(&self, names: impl IntoIterator<Item = TableName>) {
        let open = async |name: TableName| self.table(&name).await.map(drop).unwrap_or_default();
        futures::stream::iter(names)
            .for_each_concurrent(TABLES_AT_ONCE, open)
            .await;
    }

    /// None for a view, and for a dataset that no update has completed.
    pub async fn rows_of(&self, entry: &Entry) -> Result<Option<Snapshot>> {
        match (&entry.spark, &entry.storage) {
            _ if !entry.kind.has_rows() => Ok(None),
            (
                Some(OnSpark {
                    folder, held_at, ..
                }),
                _,
            ) => {
                let root = self.storage.join(folder)?;
                self.snapshots
                    .get(
                        format!("{root}@{held_at:?}"),
                        self.project.tables().snapshot(&root, *held_at),
                    )
                    .await
            }
            (None, Some(storage)) => self.snapshot(&self.root(storage)?).await,
            (None, None) => Ok(None),
        }
    }

    /// How far a dataset has come, on the engine that has its rows.
    pub async fn progress_of(&self, entry: &Entry) -> Result<Progress> {
        match &entry.spark {
            Some(OnSpark {
                folder,
                progress: Some(id),
                ..
            }) => {
                Progress::file(&self.storage.join(folder)?, *id)?
                    .read_json()
                    .await
            }
            _ => self.progress(self.rows_of(entry).await?.as_ref()).await,
        }
    }

    pub async fn table_to_change(&self, name: &TableName) -> Result<Snapshot> {
        self.entry(name)?.check_local(name)?;
        self.table(name).await
    }

    pub async fn table(&self, name: &TableName) -> Result<Snapshot> {
        let entry = self.entry(name)?;
        self.rows_of(&entry)
            .await?
            .ok_or_else(|| match (entry.kind.has_rows(), &entry.owner) {
                (false, _) => {
                    Kind::Invalid.error(format!("`{name}` is a view, and this needs a table"))
                }
                (true, Some(_)) => Kind::NotFound.error(format!(
                    "`{name}` has no rows yet: no update has completed it"
                )),
                (true, None) => Kind::Storage
                    .error(format!("the files of `{name}` are gone"))
                    .help("drop it, and create it again"),
            })
    }

    /// Whether another writer has committed since. It then removes the progress and state that it has replaced.
    pub async fn is_overtaken(&self, table: &Snapshot) -> bool {
        matches!(
            self.project
                .tables()
                .commit_at(&table.root, table.version + 1)
                .await,
            Ok(Some(_))
        )
    }

    async fn stored_progress(&self, table: &Snapshot) -> Result<Option<(i64, Progress)>> {
        let load = async {
            let Some(id) = self.project.tables().progress(table).await? else {
                return Ok(None);
            };
            match Progress::file(&table.root, id)?.read_json().await {
                Ok(progress) => Ok(Some((id, progress))),
                Err(_) if self.is_overtaken(table).await => Err(conflict()),
                Err(error) => Err(error.help(
                    "the dataset's progress cannot be read; a full refresh of it starts over",
                )),
            }
        };
        self.progress
            .get(format!("{}@{}", table.root, table.version), load)
            .await
    }

    pub async fn progress(&self, table: Option<&Snapshot>) -> Result<Progress> {
        let Some(table) = table else {
            return Ok(Progress::default());
        };
        Ok(self
            .stored_progress(table)
            .await?
            .map(|(_, progress)| progress)
            .unwrap_or_default())
    }

    /// Later reads see the new version. A further commit may follow, which merges the table's small files.
    pub async fn commit(&self, transaction: &mut Transaction) -> Result<Snapshot> {
        let committed = self.commit_once(transaction).await?;
        let small = due_for_merging(&committed.files, &transaction.rows);
        if !small.is_empty() && committed.metadata.merges_small_files() {
            let mut merge = Transaction::on(&committed, "OPTIMIZE");
            merge.rows.max_file_rows = transaction.rows.max_file_rows;
            // The rows are safe either way, and the next commit tries again.
            self.merge_files(&mut merge, small).await.ok();
        }
        Ok(committed)
    }

    async fn merge_files(
        &self,
        transaction: &mut Transaction,
        files: Vec<DataFile>,
    ) -> Result<Snapshot> {
        let (engine, metadata) = (&self.project.ordered_engine, &transaction.metadata);
        let merged = Rewriter {
            engine,
            metadata,
            writer: &mut transaction.rows,
        }
        .merge(&files)
        .await;
        transaction.unless_failed(merged).await?;
        (transaction.commit.removed, transaction.commit.keeps_rows) = (files, true);
        self.commit_once(transaction).await
    }

    async fn commit_once(&self, transaction: &mut Transaction) -> Result<Snapshot> {
        let committed = transaction.commit(self.project.tables(), self.now).await?;
        self.snapshots
            .0
            .lock()
            .insert(committed.root.to_string(), Some(committed.clone()));
        Ok(committed)
    }

    /// The progress is written first, as a file that only the commit gives a meaning.
    pub async fn commit_with_progress(
        &self,
        transaction: &mut Transaction,
        progress: &Progress,
    ) -> Result<Snapshot> {
        let before = match &transaction.base {
            Some(base) => self.stored_progress(base).await.ok().flatten(),
            None => None,
        };
        transaction.commit.progress = Some(progress.save(&transaction.root).await?);
        let committed = self.commit(transaction).await?;
        if let Some((id, before)) = before {
            let used: HashSet<_> = progress.state_files().map(|file| &file.path).collect();
            let unused: Vec<_> = before
                .state_files()
                .filter(|file| !used.contains(&file.path))
                .cloned()
                .collect();
            discard(&committed.root, &unused).await;
            Progress::file(&committed.root, id)?.delete().await.ok();
        }
        Ok(committed)
    }
}
