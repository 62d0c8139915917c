//! From a path as the code spells it to a place in a store.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::{Error, Kind, Result};
use url::Url;

use crate::location::{Location, Locator};
use crate::project::settings::Settings;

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

/// Finds the paths that a project names.
pub struct Paths {
    /// The project's own folder, at which relative paths start.
    pub folder: Location,
    /// The setting `paths`: what each prefix stands for.
    mappings: BTreeMap<String, String>,
    locator: Arc<dyn Locator>,
}

impl Paths {
    pub fn new(folder: Location, settings: &Settings, locator: Arc<dyn Locator>) -> Self {
        Self {
            folder,
            mappings: settings.paths.clone(),
            locator,
        }
    }

    /// The prefixes that the setting `paths` has, without a slash at their end.
    pub(crate) fn mapped_prefixes(&self) -> impl Iterator<Item = &str> {
        self.mappings
            .keys()
            .map(|prefix| prefix.trim_end_matches('/'))
    }

    /// Whether the setting `paths` leads this path of a volume elsewhere.
    pub(crate) fn maps_volume(&self, path: &str) -> bool {
        self.mappings
            .keys()
            .any(|prefix| prefix.contains("/Volumes") && path.starts_with(prefix))
    }

    /// Finds a path that is not in a volume. Of several mappings, the longest prefix applies.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let mappings = self.mappings.iter();
        let matches = mappings.filter_map(|(prefix, target)| Some((target, below(prefix, path)?)));
        match matches.min_by_key(|(_, rest)| rest.len()) {
            Some((target, rest)) => {
                let folder = self.locate_unmapped(target)?;
                folder.join(rest.trim_start_matches('/'))
            }
            None => self.locate_unmapped(path),
        }
    }

    fn locate_unmapped(&self, path: &str) -> Result<Location> {
        for folder in PLATFORM_FOLDERS {
            if path.starts_with(folder) {
                return Err(needs_mapping(path, folder));
            }
        }
        match url_prefix(path) {
            Some(prefix) => self.locate_url(path, &prefix),
            None => self.folder.join(path),
        }
    }

    /// Finds a path that is a URL. If this host cannot, the error proposes to map its `prefix`.
    fn locate_url(&self, path: &str, prefix: &str) -> Result<Location> {
        let url = Url::parse(path).map_err(|_| needs_mapping(path, prefix))?;
        // Credentials would be shown in messages, and stored with progress.
        if url.password().is_some() || url.query().is_some_and(|query| query.contains('=')) {
            let error = Kind::Invalid.error("a URL cannot hold credentials");
            return Err(error.help("put them in environment variables"));
        }
        match self.locator.locate(&url) {
            Err(refusal) if refusal.kind == Kind::Unsupported => {
                let mut error = needs_mapping(path, prefix);
                error.help.extend(refusal.help);
                Err(error)
            }
            located => located,
        }
    }

    /// A place as the user is told of it: from the project's folder if it lies there, else whole.
    pub fn shown(&self, place: &Location) -> String {
        match self.folder.relative(&place.path) {
            Some(relative) if self.folder.holds(place) => relative.to_owned(),
            _ => place.to_string(),
        }
    }
}

/// The rest of `path`, if that is `folder` or lies below it.
fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

/// The scheme and any authority of a path that is a URL, such as `s3://bucket/` or `dbfs:/`.
fn url_prefix(path: &str) -> Option<String> {
    let (scheme, rest) = path.split_once(":/")?;
    if !scheme.chars().all(|c| c.is_ascii_alphanumeric()) {
        return None;
    }
    let Some(rest) = rest.strip_prefix('/') else {
        return Some(format!("{scheme}:/"));
    };
    let authority = rest.split('/').next().unwrap_or_default();
    Some(format!("{scheme}://{authority}/"))
}

/// The error for a path that works only once the setting `paths` has its `prefix`.
fn needs_mapping(path: &str, prefix: &str) -> Error {
    let help = format!("add a folder for it to pipeline.yml:\npaths:\n  \"{prefix}\": data/");
    let error = Kind::NotFound.error(format!("{path} is not a path on this machine"));
    error.help(help)
}
