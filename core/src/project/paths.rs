//! From a path as the code spells it to a place in a store.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::{Kind, Result};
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

    /// Whether `paths` leads this path of a volume elsewhere.
    pub(crate) fn maps_volume(&self, path: &str) -> bool {
        self.mappings
            .keys()
            .any(|prefix| prefix.contains("/Volumes") && path.starts_with(prefix))
    }

    /// Finds a path that is not in a volume.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let mappings = self.mappings.iter().filter_map(|(prefix, target)| {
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
                self.locator.locate(&url).map_err(|error| match error.kind {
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
}
