//! What lies directly in a folder, as LIST and `dbutils.fs.ls` show it.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use object_store::ObjectMeta;
use serde::Serialize;

use super::lakehouse::Lakehouse;

/// A file or a folder.
#[derive(Serialize)]
pub(crate) struct Listed {
    pub name: String,
    pub size: u64,
    /// Its time in milliseconds. A folder has 0.
    pub modified: i64,
    #[serde(rename = "folder")]
    pub is_folder: bool,
}

impl Listed {
    fn file(file: &ObjectMeta) -> Self {
        Self {
            name: file.location.filename().unwrap_or_default().to_owned(),
            size: file.size,
            modified: file.last_modified.timestamp_millis(),
            is_folder: false,
        }
    }

    fn folder(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            size: 0,
            modified: 0,
            is_folder: true,
        }
    }
}

impl Lakehouse {
    /// The entries of the folder at `path` by name, or that of one file.
    pub(crate) async fn list(&self, path: &str) -> Result<Vec<Listed>> {
        let location = self.locate(path)?;
        if let Ok(Some(file)) = location.metadata().await {
            return Ok(vec![Listed::file(&file)]);
        }
        let listing = location
            .store
            .list_with_delimiter(Some(&location.path))
            .await?;
        let of_warehouse = self.warehouse_folders(path);
        let own_folders = listing
            .common_prefixes
            .iter()
            .flat_map(|folder| folder.filename());
        let folders = own_folders.chain(of_warehouse.iter().flatten().map(String::as_str));
        let files = listing.objects.iter().map(Listed::file);
        let mut entries = folders
            .unique()
            .map(Listed::folder)
            .chain(files)
            .collect_vec();
        if entries.is_empty() && of_warehouse.is_none() && !self.is_named_folder(path) {
            bail!(NotFound, "there is no file or folder {path}");
        }
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(entries)
    }

    /// Whether `path` is a volume, a schema's LOCATION or a top folder of DBFS, which is there even without files.
    fn is_named_folder(&self, path: &str) -> bool {
        let catalog = self.catalog();
        let mut locations = catalog.about.values().flat_map(|about| &about.location);
        let absolute = path.trim_start_matches("dbfs:").strip_prefix('/');
        let top = absolute.map(|inner| inner.trim_matches('/'));
        self.is_volume(path)
            || matches!(top, Some("" | "FileStore" | "Volumes" | "mnt"))
            || locations.any(|own| own.trim_end_matches('/') == path.trim_end_matches('/'))
    }
}
