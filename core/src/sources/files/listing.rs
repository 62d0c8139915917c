//! Which files a path or glob stands for.

use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Kind, Result, bail};
use object_store::ObjectMeta;
use percent_encoding::percent_decode_str;

use super::ReadOptions;
use crate::location::Location;
use crate::memo::Memo;
use crate::storage::lakehouse::Lakehouse;

/// How browsers and copying tools end the name of a file until it is whole.
const UNFINISHED: [&str; 9] = [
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
}

impl InputFile {
    /// Changes when the file does.
    pub(crate) fn identity(&self) -> String {
        format!("{} {} {}", self.name, self.size, self.modified_micros)
    }

    /// The `key=value` folders above the file.
    pub(crate) fn partitions(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        let folders = self
            .name
            .rsplit_once('/')
            .into_iter()
            .flat_map(|(folders, _)| folders.split('/'));
        let folders = self.above.split('/').chain(folders);
        folders
            .filter_map(|folder| folder.split_once('='))
            .filter(|(key, _)| !key.is_empty())
            .map(|(key, value)| {
                let is_null = value.is_empty() || value == "__HIVE_DEFAULT_PARTITION__";
                (
                    key,
                    (!is_null).then(|| percent_decode_str(value).decode_utf8_lossy().into_owned()),
                )
            })
    }
}

fn glob(pattern: &str, strict: bool) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern)
        .literal_separator(strict)
        .backslash_escape(true)
        .build();
    Ok(glob
        .map_err(|error| Kind::Syntax.error(error.to_string()))?
        .compile_matcher())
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
    /// If the path names one file.
    pub file: Option<ObjectMeta>,
}

impl<'a> Selector<'a> {
    pub(crate) async fn of(finder: &Finder, path: &'a str) -> Result<Self> {
        let path = path.trim_end_matches('/');
        let last_slash = |end: usize| path[..end].rfind('/').map_or(0, |slash| slash + 1);
        let file = finder
            .lakehouse
            .locate(path)?
            .metadata()
            .await
            .ok()
            .flatten();
        let (folder, glob) = match (&file, path.find(['*', '?', '[', '{', '\\'])) {
            (Some(_), _) => (&path[..last_slash(path.len())], None),
            (None, Some(special)) => (
                &path[..last_slash(special)],
                Some(&path[last_slash(special)..]),
            ),
            (None, None) => (path, None),
        };
        Ok(Self { folder, glob, file })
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
    let pattern = selector
        .glob
        .map(|pattern| glob(pattern, options.strict_globs))
        .transpose()?;
    let name_pattern = options
        .name_pattern
        .as_ref()
        .map(|pattern| glob(pattern, true))
        .transpose()?;
    let above: Arc<str> = folders_above(finder, &base, options)?.into();
    let prefix = if selector.folder.is_empty() {
        String::new()
    } else {
        format!("{}/", selector.folder.trim_end_matches('/'))
    };
    let mut files = Vec::new();
    let mut left_out = Vec::new();
    for file in candidates(finder, &selector, &base, options).await?.iter() {
        let Some(name) = base.relative(&file.location) else {
            continue;
        };
        let Some(below) = below_match(name, pattern.as_ref()) else {
            continue;
        };
        let modified_micros = file.last_modified.timestamp_micros();
        let has_its_name = name_pattern
            .as_ref()
            .is_none_or(|it| it.is_match(file.location.filename().unwrap_or_default()));
        // Writers keep their logs and markers under such names.
        let is_hidden = selector.file.is_none()
            && name
                .split('/')
                .any(|it| it.starts_with(['.', '_']) && !it.contains('='));
        if is_hidden
            || !has_its_name
            || file.size == 0
            || !options.modified.contains(&modified_micros)
        {
            continue;
        }
        let shown = format!("{prefix}{name}");
        if selector.file.is_none() && name.split('/').any(is_unfinished) {
            left_out.push((
                shown,
                "its name says that it is still being written",
                "rename it when it is whole",
            ));
        } else if !options.is_recursive
            && below
                .split('/')
                .rev()
                .skip(1)
                .any(|folder| !folder.contains('='))
        {
            left_out.push((
                shown,
                "its folder is no partition",
                "the option `recursiveFileLookup` reads all folders",
            ));
        } else {
            let location = base.at(file.location.clone());
            files.push(InputFile {
                location,
                name: name.to_owned(),
                shown,
                above: above.clone(),
                size: file.size,
                modified_micros,
            });
        }
    }
    for (shown, reason, help) in left_out.into_iter().unique_by(|(_, reason, _)| *reason) {
        finder.diagnostics.push(
            Kind::Data
                .note(format!("{shown} is left out, because {reason}"))
                .at(&options.place)
                .help(help),
        );
    }
    Ok(files)
}

/// The files that may match, by path. A list such as `{a,b}` visits only its own folders.
async fn candidates(
    finder: &Finder,
    selector: &Selector<'_>,
    base: &Location,
    options: &ReadOptions,
) -> Result<Arc<[ObjectMeta]>> {
    if let Some(file) = &selector.file {
        return finder
            .listings
            .get(file.location.to_string(), async {
                Ok([file.clone()].into())
            })
            .await;
    }
    let listed = selector
        .glob
        .and_then(|glob| glob.strip_prefix('{')?.strip_suffix('}'));
    let Some(listed) = listed.filter(|it| !it.contains(['{', '}', '*', '?', '[', '\\'])) else {
        return finder
            .listings
            .get(base.to_string(), async { Ok(base.list().await?.into()) })
            .await;
    };
    let visit = async {
        let mut files = Vec::new();
        for name in listed.split(',') {
            let place = base.join(name)?;
            let found = match place.metadata().await.ok().flatten() {
                Some(file) => vec![file],
                None => place.list().await?,
            };
            if found.is_empty() {
                let warning = Kind::NotFound
                    .warning(format!("there is no file at {}{name}", selector.folder));
                finder.diagnostics.push(warning.at(&options.place));
            }
            files.extend(found);
        }
        files.sort_by(|a, b| a.location.cmp(&b.location));
        files.dedup_by(|a, b| a.location == b.location);
        Ok(files.into())
    };
    finder
        .listings
        .get(format!("{base}/{{{listed}}}"), visit)
        .await
}

/// What is left of a file's path below the deepest part that the glob matches. None if it matches none.
fn below_match<'a>(name: &'a str, pattern: Option<&GlobMatcher>) -> Option<&'a str> {
    let Some(pattern) = pattern else {
        return Some(name);
    };
    let mut ends = name
        .match_indices('/')
        .map(|(slash, _)| slash)
        .chain([name.len()]);
    ends.rfind(|end| pattern.is_match(&name[..*end]))
        .map(|end| name[end..].trim_start_matches('/'))
}

/// Excel marks an open workbook with a file that starts with `~$`.
fn is_unfinished(name: &str) -> bool {
    let name = name.to_lowercase();
    !name.contains('=')
        && (name.starts_with("~$") || UNFINISHED.iter().any(|end| name.ends_with(end)))
}

fn folders_above(finder: &Finder, base: &Location, options: &ReadOptions) -> Result<String> {
    let Some(base_path) = &options.base_path else {
        return Ok(String::new());
    };
    match finder.lakehouse.locate(base_path)?.relative(&base.path) {
        Some(folders) => Ok(folders.to_owned()),
        None => {
            bail!(Invalid at options.place, "the `basePath` {base_path} is not above the files")
        }
    }
}
