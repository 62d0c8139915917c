//! Which files a path or glob stands for.

use std::sync::Arc;

use futures::future::{BoxFuture, Shared};
use globset::{GlobBuilder, GlobMatcher};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result, bail};
use object_store::ObjectMeta;
use percent_encoding::percent_decode_str;

use super::options::ReadOptions;
use crate::location::Location;
use crate::memo::Memo;
use crate::storage::lakehouse::Lakehouse;

/// How browsers and copying tools end the name of a file until it is whole.
const UNFINISHED_ENDINGS: [&str; 9] = [
    ".crdownload",
    ".download",
    ".opdownload",
    ".part",
    ".partial",
    ".filepart",
    ".tmp",
    "._copying_",
    ".crswap",
];

/// A file that a query is to read.
#[derive(Debug, Clone)]
pub(crate) struct InputFile {
    pub location: Location,
    /// Its path below the source's folder, which stays the same when the project moves.
    pub name: String,
    /// Its whole path, as the user spells the start of it.
    pub shown: String,
    /// The folders between the option `basePath` and the source's folder.
    pub above: Arc<str>,
    pub size: u64,
    pub modified_micros: i64,
    /// What a reader has to wait for, if the file may still be half written.
    pub settling: Option<Shared<BoxFuture<'static, Result<()>>>>,
}

impl InputFile {
    /// A text that changes when the file does.
    pub(crate) fn identity(&self) -> String {
        format!("{} {} {}", self.name, self.size, self.modified_micros)
    }

    /// The key and the value of each `key=value` folder above the file.
    pub(crate) fn partitions(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        let (own_folders, _) = self.name.rsplit_once('/').unwrap_or_default();
        let folders = self.above.split('/').chain(own_folders.split('/'));
        folders
            .filter_map(|folder| folder.split_once('='))
            .filter(|(key, _)| !key.is_empty())
            .map(|(key, value)| (key, partition_value(value)))
    }
}

/// The value that a folder's name has after its `=`. None stands for NULL.
fn partition_value(encoded: &str) -> Option<String> {
    if encoded.is_empty() || encoded == "__HIVE_DEFAULT_PARTITION__" {
        return None;
    }
    Some(percent_decode_str(encoded).decode_utf8_lossy().into_owned())
}

/// What a file's name says of its format.
pub(crate) fn extension(name: &str) -> String {
    let name = name.to_lowercase();
    let unpacked = name.trim_end_matches(".gz").trim_end_matches(".bz2");
    unpacked.rsplit('.').next().unwrap_or_default().to_owned()
}

/// Finds input files for one request, which reads those that were there when it first looked.
pub(crate) struct Finder {
    lakehouse: Arc<Lakehouse>,
    pub(super) diagnostics: Diagnostics,
    listings: Memo<Arc<[ObjectMeta]>>,
}

impl Finder {
    pub(crate) fn new(lakehouse: Arc<Lakehouse>, diagnostics: Diagnostics) -> Self {
        Self {
            lakehouse,
            diagnostics,
            listings: Memo::default(),
        }
    }
}

/// A path, taken apart.
pub(crate) struct Selector<'a> {
    pub folder: &'a str,
    /// What follows the folder, if that is a glob.
    pub glob: Option<&'a str>,
    /// The file, if the path names one.
    pub file: Option<ObjectMeta>,
}

impl<'a> Selector<'a> {
    pub(crate) async fn of(finder: &Finder, path: &'a str) -> Result<Self> {
        let path = path.trim_end_matches('/');
        let location = finder.lakehouse.locate(path)?;
        let file = location.metadata().await.ok().flatten();
        let mut folder = path;
        let mut glob = None;
        if file.is_some() {
            folder = up_to_last_slash(path);
        } else if let Some(special) = path.find(['*', '?', '[', '{', '\\']) {
            folder = up_to_last_slash(&path[..special]);
            glob = Some(&path[folder.len()..]);
        }
        Ok(Self { folder, glob, file })
    }

    /// The `a,b` of a glob that is only a list of names, `{a,b}`.
    fn listed_names(&self) -> Option<&'a str> {
        let names = self.glob?.strip_prefix('{')?.strip_suffix('}')?;
        if names.contains(['{', '}', '*', '?', '[', '\\']) {
            return None;
        }
        Some(names)
    }

    /// How the user spells the path of the file that has this `name` below the folder.
    fn shown(&self, name: &str) -> String {
        if self.folder.is_empty() {
            return name.to_owned();
        }
        format!("{}/{name}", self.folder.trim_end_matches('/'))
    }
}

/// The start of a path, with its last slash. It is empty if there is none.
fn up_to_last_slash(path: &str) -> &str {
    match path.rfind('/') {
        Some(slash) => &path[..=slash],
        None => "",
    }
}

/// The files that `path` names, and those in the folders that it names, by name.
pub(crate) async fn list(
    finder: &Finder,
    path: &str,
    options: &ReadOptions,
) -> Result<Vec<InputFile>> {
    let selector = Selector::of(finder, path).await?;
    let base = finder.lakehouse.locate(selector.folder)?;
    let filter = FileFilter::new(&selector, options)?;
    let above: Arc<str> = folders_above(finder, &base, options)?.into();
    let mut files = Vec::new();
    let mut left_out = Vec::new();
    for file in candidates(finder, &selector, &base, options).await?.iter() {
        let Some(name) = base.relative(&file.location) else {
            continue;
        };
        let Some(below_glob) = filter.below_glob(name) else {
            continue;
        };
        if !filter.accepts(name, file) {
            continue;
        }
        let shown = selector.shown(name);
        if let Some(omission) = filter.omission(name, below_glob) {
            left_out.push((omission, shown));
            continue;
        }
        files.push(InputFile {
            location: base.at(file.location.clone()),
            name: name.to_owned(),
            shown,
            above: above.clone(),
            size: file.size,
            modified_micros: file.last_modified.timestamp_micros(),
            settling: None,
        });
    }
    for (omission, shown) in left_out.into_iter().unique_by(|(omission, _)| *omission) {
        finder
            .diagnostics
            .push(omission.note(&shown).at(&options.place));
    }
    Ok(files)
}

/// Decides which files of a folder are read. Each `name` is a file's path below that folder.
struct FileFilter<'a> {
    options: &'a ReadOptions,
    path_glob: Option<GlobMatcher>,
    name_glob: Option<GlobMatcher>,
    /// Whether the path names one file, which is then read whatever its name says.
    is_one_file: bool,
}

impl<'a> FileFilter<'a> {
    fn new(selector: &Selector, options: &'a ReadOptions) -> Result<Self> {
        let name_pattern = options.name_pattern.as_deref();
        let is_strict_about_names = true;
        Ok(Self {
            options,
            path_glob: matcher(selector.glob, options.strict_globs)?,
            name_glob: matcher(name_pattern, is_strict_about_names)?,
            is_one_file: selector.file.is_some(),
        })
    }

    /// What is left of `name` below the deepest part that the glob matches, if it matches any.
    fn below_glob<'n>(&self, name: &'n str) -> Option<&'n str> {
        let Some(glob) = &self.path_glob else {
            return Some(name);
        };
        let slashes = name.match_indices('/').map(|(slash, _)| slash);
        let mut part_ends = slashes.chain([name.len()]);
        let end = part_ends.rfind(|end| glob.is_match(&name[..*end]))?;
        Some(name[end..].trim_start_matches('/'))
    }

    /// Whether the file has data that the options ask for. Others are passed over without a word.
    fn accepts(&self, name: &str, file: &ObjectMeta) -> bool {
        let file_name = file.location.filename().unwrap_or_default();
        let modified_micros = file.last_modified.timestamp_micros();
        let has_wanted_name = self
            .name_glob
            .as_ref()
            .is_none_or(|glob| glob.is_match(file_name));
        let has_wanted_age = self.options.modified.contains(&modified_micros);
        let is_hidden = !self.is_one_file && name.split('/').any(is_hidden);
        has_wanted_name && has_wanted_age && !is_hidden && file.size > 0
    }

    /// Why an accepted file is left out after all, if it is.
    fn omission(&self, name: &str, below_glob: &str) -> Option<Omission> {
        if !self.is_one_file && name.split('/').any(is_unfinished) {
            return Some(Omission::Unfinished);
        }
        let mut folders = below_glob.split('/').rev().skip(1);
        if !self.options.is_recursive && folders.any(|folder| !folder.contains('=')) {
            return Some(Omission::NoPartition);
        }
        None
    }
}

/// Compiles a glob, if there is one. In a strict glob, `*` does not reach into folders.
fn matcher(pattern: Option<&str>, is_strict: bool) -> Result<Option<GlobMatcher>> {
    let Some(pattern) = pattern else {
        return Ok(None);
    };
    let glob = GlobBuilder::new(pattern)
        .literal_separator(is_strict)
        .backslash_escape(true)
        .build()
        .map_err(|error| Kind::Syntax.error(error.to_string()))?;
    Ok(Some(glob.compile_matcher()))
}

/// Whether a file or folder has a name under which writers keep their logs and markers.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_']) && !name.contains('=')
}

/// Whether a file or folder has the name of one that is still being written. Excel marks an open
/// workbook with a file that starts with `~$`.
pub(crate) fn is_unfinished(name: &str) -> bool {
    let name = name.to_lowercase();
    let has_ending = UNFINISHED_ENDINGS.iter().any(|end| name.ends_with(end));
    !name.contains('=') && (name.starts_with("~$") || has_ending)
}

/// Why a file is left out that the user may expect to be read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Omission {
    Unfinished,
    NoPartition,
}

impl Omission {
    fn note(self, shown: &str) -> Error {
        let note = |reason: &str| Kind::Data.note(format!("{shown} is left out, because {reason}"));
        match self {
            Self::Unfinished => note("its name says that it is still being written")
                .help("rename it when it is whole"),
            Self::NoPartition => note("its folder is no partition")
                .help("the option `recursiveFileLookup` reads all folders"),
        }
    }
}

/// The files that may match, by path. A list such as `{a,b}` visits only its own folders.
async fn candidates(
    finder: &Finder,
    selector: &Selector<'_>,
    base: &Location,
    options: &ReadOptions,
) -> Result<Arc<[ObjectMeta]>> {
    let listings = &finder.listings;
    if let Some(file) = &selector.file {
        let only = async { Ok([file.clone()].into()) };
        return listings.get(file.location.to_string(), only).await;
    }
    let Some(listed) = selector.listed_names() else {
        let all = async { Ok(base.list().await?.into()) };
        return listings.get(base.to_string(), all).await;
    };
    let visit = async {
        let mut files = Vec::new();
        for name in listed.split(',') {
            let location = base.join(name)?;
            let found = match location.metadata().await.ok().flatten() {
                Some(file) => vec![file],
                None => location.list().await?,
            };
            if found.is_empty() {
                let message = format!("there is no file at {}{name}", selector.folder);
                let warning = Kind::NotFound.warning(message);
                finder.diagnostics.push(warning.at(&options.place));
            }
            files.extend(found);
        }
        files.sort_by(|a, b| a.location.cmp(&b.location));
        files.dedup_by(|a, b| a.location == b.location);
        Ok(files.into())
    };
    listings.get(format!("{base}/{{{listed}}}"), visit).await
}

/// The folders between the option `basePath` and `base`.
fn folders_above(finder: &Finder, base: &Location, options: &ReadOptions) -> Result<String> {
    let Some(base_path) = &options.base_path else {
        return Ok(String::new());
    };
    let Some(folders) = finder.lakehouse.locate(base_path)?.relative(&base.path) else {
        bail!(Invalid at options.place, "the `basePath` {base_path} is not above the files")
    };
    Ok(folders.to_owned())
}
