//! From a path as the code spells it to a place in a store.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::user::User;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::location::{Location, Locator, drive_of, share_has_no_drive};
use crate::project::settings::Settings;

/// Databricks' file system, as Python's own functions and a shell see it.
const DBFS: &str = "/dbfs";
/// The folders at the top of DBFS that are meant even where this machine has one of their name.
const DBFS_FOLDERS: [&str; 3] = ["mnt", "FileStore", "databricks-datasets"];
/// The files of Fabric's default lakehouse, seen in the same way.
const LAKEHOUSE_FILES: &str = "/lakehouse/default/Files";
/// Other folders that exist only on a vendor's platform.
const PLATFORM_FOLDERS: [&str; 3] = ["/Workspace/", "/lakehouse/", "/Repos/"];

/// Finds the paths that a project names.
pub struct Paths {
    /// The project's own folder, at which relative paths start.
    pub folder: Location,
    /// The setting `paths`: what each prefix stands for.
    mappings: BTreeMap<String, String>,
    /// The platforms' folders that stand for one of the project, unless `paths` says otherwise.
    mounts: BTreeMap<String, String>,
    locator: Arc<dyn Locator>,
}

impl Paths {
    pub fn new(folder: Location, settings: &Settings, locator: Arc<dyn Locator>) -> Self {
        // Not the project's own folder: a lab's cleaning up must not reach that.
        let home = format!("/Workspace/Users/{}", User::of(&settings.conf).name);
        let mounts = [
            (DBFS, "dbfs"),
            (LAKEHOUSE_FILES, "Files"),
            (&home, "dbfs/home"),
        ];
        Self {
            folder,
            mappings: settings.paths.clone(),
            mounts: mounts
                .map(|(prefix, own)| (prefix.into(), own.into()))
                .into(),
            locator,
        }
    }

    /// A path with slashes between its parts. Only on Windows does a backslash stand for one.
    pub(crate) fn with_slashes<'a>(&self, path: &'a str) -> Cow<'a, str> {
        match self.folder.drive() {
            Some(_) => path.replace('\\', "/").into(),
            None => path.into(),
        }
    }

    /// The prefixes that the setting `paths` has, without a slash at their end.
    pub(crate) fn mapped_prefixes(&self) -> impl Iterator<Item = &str> {
        self.mappings
            .keys()
            .map(|prefix| prefix.trim_end_matches('/'))
    }

    /// Each prefix that leads elsewhere, as Python's own functions spell it.
    pub(crate) fn mount_points(&self) -> impl Iterator<Item = String> {
        let prefixes = self.mappings.keys().chain(self.mounts.keys());
        prefixes.map(|prefix| self.as_mounted(prefix))
    }

    /// Whether the setting `paths` leads this path of a volume elsewhere.
    pub(crate) fn maps_volume(&self, path: &str) -> bool {
        let path = self.as_mounted(path);
        let holds_it = |prefix: &str| below(&self.as_mounted(prefix), &path).is_some();
        let mut prefixes = self.mappings.keys();
        prefixes.any(|prefix| prefix.contains("/Volumes") && holds_it(prefix))
    }

    /// Finds a path of the user's code that is not in a volume.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let mounted = self.as_mounted(path);
        match self.mapping(path, &mounted) {
            Some((target, rest)) => self.locate_unmapped(target)?.join(rest),
            None => self.locate_unmapped(&mounted),
        }
    }

    /// Whether the setting `paths` leads this path elsewhere.
    pub(crate) fn maps(&self, path: &str) -> bool {
        self.mapping(path, &self.as_mounted(path)).is_some()
    }

    /// Adds to the `error` about a missing path how `paths` can lead it elsewhere, if it is DBFS's.
    pub(crate) fn advise_mapping(&self, path: &str, error: Error) -> Error {
        if self.maps(path) || below(DBFS, &self.as_mounted(path)).is_none() {
            return error;
        }
        error.help("or add its folder to pipeline.yml:\npaths:\n  \"dbfs:/\": data/")
    }

    /// The target in `paths` for a path in either of its spellings, and the rest of the path.
    fn mapping<'a>(&'a self, path: &'a str, mounted: &'a str) -> Option<(&'a str, &'a str)> {
        longest_match(&self.mappings, path, str::to_owned)
            .or_else(|| longest_match(&self.mappings, mounted, |prefix| self.as_mounted(prefix)))
    }

    /// Finds a path of the settings, which may well be a new folder at the top of this machine.
    pub(crate) fn locate_setting(&self, path: &str) -> Result<Location> {
        match longest_match(&self.mappings, path, str::to_owned) {
            Some((target, rest)) => self.locate_unmapped(target)?.join(rest),
            None => self.locate_unmapped(path),
        }
    }

    /// The one spelling of a platform's path that Python's own functions take. Any other path stays
    /// as it is.
    fn as_mounted(&self, path: &str) -> String {
        let (scheme, rest) = path.split_once(":/").unwrap_or(("", path));
        let inner = rest.trim_start_matches('/');
        let top = inner.split('/').next().unwrap_or_default();
        let is_mounted = matches!(
            top,
            "Volumes" | "Workspace" | "Repos" | "dbfs" | "lakehouse"
        );
        match scheme {
            "dbfs" if top == "Volumes" => format!("/{inner}"),
            "dbfs" => format!("{DBFS}/{inner}"),
            "file" if is_mounted && top != "Volumes" => format!("/{inner}"),
            "" if path.starts_with("//") && self.folder.drive().is_some() => path.to_owned(),
            "" if path.starts_with('/') && !is_mounted && self.is_in_dbfs(top) => {
                format!("{DBFS}/{inner}")
            }
            _ => path.to_owned(),
        }
    }

    /// Whether a folder at the top is DBFS's, as on Databricks, and not this machine's.
    fn is_in_dbfs(&self, top: &str) -> bool {
        // On Windows, a path of the machine starts with its drive.
        if self.folder.drive().is_some() {
            return true;
        }
        let holds_project = self.folder.path.as_ref().split('/').next() == Some(top);
        DBFS_FOLDERS.contains(&top) || !(holds_project || self.locator.has_top_folder(top))
    }

    fn locate_unmapped(&self, path: &str) -> Result<Location> {
        let path = &*self.with_slashes(path);
        if self.folder.drive().is_some()
            && let Some(place) = self.locate_on_windows(path)
        {
            return place;
        }
        if let Some((own, rest)) = longest_match(&self.mounts, path, str::to_owned) {
            return self.folder.join(own)?.join(rest);
        }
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

    /// Finds a path that starts with a drive or a server, or is a `file:` URL, which may lack both.
    fn locate_on_windows(&self, path: &str) -> Option<Result<Location>> {
        if path.starts_with("//") {
            return Some(Err(share_has_no_drive(path)));
        }
        if let Some(drive) = drive_of(path) {
            // Both letter cases name one place, which must be known as one.
            let path = path.replacen(drive, &drive.to_uppercase(), 1);
            return Some(self.folder.join(&path));
        }
        let inner = path.strip_prefix("file:")?;
        let inner = percent_decode_str(inner.trim_start_matches('/')).decode_utf8_lossy();
        Some(self.locate_unmapped(&format!("/{inner}")))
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

/// The target of the longest of the prefixes, each `spelt` like `path`, that holds it, and the rest of
/// the path.
fn longest_match<'a>(
    targets: &'a BTreeMap<String, String>,
    path: &'a str,
    spelt: impl Fn(&str) -> String,
) -> Option<(&'a str, &'a str)> {
    let pairs = targets.iter();
    let matches = pairs.filter_map(|(prefix, target)| Some((target, below(&spelt(prefix), path)?)));
    let (target, rest) = matches.min_by_key(|(_, rest)| rest.len())?;
    Some((target, rest.trim_start_matches('/')))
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
